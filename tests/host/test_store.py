import errno
import fcntl
import os
import time

import pytest

from cudakiln.host import upkeep
from cudakiln.host.cache_marks import entries
from cudakiln.host.leftovers import clear_leftovers, open_trash
from cudakiln.host.store import open_store


@pytest.fixture
def store(tmp_path):
    with open_store(tmp_path / "cache") as opened:
        yield opened


def put(store, key, data=b"contents"):
    file = store.temporary()
    file.write_bytes(data)
    return store.put("layers", key, file)


@pytest.mark.parametrize("damage", [lambda path: path.write_bytes(b"CONTENTS"), lambda path: os.truncate(path, 3)])
def test_a_damaged_entry_is_a_miss(store, damage):
    put(store, "a")
    damage(entries(store.root, "layers")[0].path)
    assert store.get("layers", "a") is None
    assert not entries(store.root, "layers")


def test_an_entry_that_was_only_touched_is_a_hit(store):
    put(store, "a").touch()
    assert store.get("layers", "a").read_bytes() == b"contents"


def test_verify_finds_damage_that_kept_the_size_and_time(store, kiln):
    path = put(store, "a")
    times = path.stat()
    path.write_bytes(b"CONTENTS")
    os.utime(path, (times.st_atime, times.st_mtime))
    assert (kiln("cache", "verify").code, kiln("cache", "verify").code) == (1, 0)


def test_a_running_build_keeps_what_a_prune_removes(store):
    put(store, "a")
    pinned = store.get("layers", "a")
    assert len(upkeep.prune(store.root, None, 0)) == 1
    assert pinned.read_bytes() == b"contents"


def test_prune_by_age_and_then_by_size(store, kiln):
    for days, key in ((40, "old"), (5, "recent"), (0, "new")):
        path = put(store, key, key.encode() * 1000)
        os.utime(path, (time.time() - days * 86400, path.stat().st_mtime))
    assert "old." in kiln("cache", "prune", "--json").json["removed"][0]
    assert kiln("cache", "prune", "--max-size", "4kB", "--json").json["sizes"]["layers"] == {"files": 1, "bytes": 3000}
    assert kiln("cache", "prune", "--max-size", "lots").code == 2


def test_clear_leaves_what_is_not_ours(store, kiln):
    put(store, "a")
    (store.root / "notes.txt").write_text("mine")
    assert kiln("cache", "clear", "--json").json["sizes"]["layers"]["files"] == 0
    assert (store.root / "notes.txt").exists()


def test_it_works_with_neither_locks_nor_hard_links(store, monkeypatch):
    def unsupported(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr(fcntl, "flock", unsupported)
    monkeypatch.setattr(os, "link", unsupported)
    with store.turn("a"), store.turn("a"):
        put(store, "a", b"one")
        put(store, "a", b"two")
    assert store.get("layers", "a").read_bytes() == b"two"


def test_an_entry_from_before_an_upgrade_is_a_miss(store):
    put(store, "a")
    assert store.get("layers", "a", written_after=time.time() - 60)
    assert store.get("layers", "a", written_after=time.time() + 60) is None


def test_a_tree_thrown_away_frees_its_name_at_once_and_is_gone_by_the_end(tmp_path):
    tree, trash = tmp_path / "tree", tmp_path / "trash"
    (tree / "locked").mkdir(parents=True)
    (tree / "locked/file").touch()
    for folder in (tree / "locked", tree):
        folder.chmod(0o555)
    trash.mkdir()
    with open_trash(trash) as throw_away:
        throw_away(tree)
        assert not tree.exists()
        throw_away(tmp_path / "absent")
    assert not list(trash.iterdir())


def test_only_a_dead_processes_leftovers_are_cleared(tmp_path):
    host = os.uname().nodename
    names = {f".partial-0000000a-{os.getpid()}@{host}", ".partial-0000000b-4194303@another-node"}
    for name in (*names, f".partial-0000000c-4194303@{host}"):
        (tmp_path / name / "read-only").mkdir(parents=True)
        (tmp_path / name).chmod(0o555)
    clear_leftovers(tmp_path)
    assert set(os.listdir(tmp_path)) == names
