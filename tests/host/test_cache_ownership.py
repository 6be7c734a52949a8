"""The cache may lie among the user's files. It deletes none of them, keeps to itself, and hands out nothing damaged."""

import hashlib
import os
import shutil
import stat
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from cudakiln.engines import host_tools
from cudakiln.engines.session import open_context
from cudakiln.host import upkeep
from cudakiln.host.cache_access import private_cache, write_in_cache
from cudakiln.host.own_files import fingerprints, write_record
from cudakiln.host.store import open_store
from cudakiln.host.tool_folders import RECORD
from cudakiln.model.errors import Refusal

KEY = f"stack-{'a' * 32}-gzip"
LONG_AGO = time.time() - 400 * 86400


def digest(data):
    return hashlib.sha256(data).hexdigest()


def write(path, data=b"mine"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    os.utime(path, (LONG_AGO, LONG_AGO))
    return path


def put(store, kind, key, data):
    (file := store.temporary()).write_bytes(data)
    store.put(kind, key, file)
    return store.root / kind / (digest(data) if kind == "downloads" else f"{key}.{digest(data)}")


def state(folder):
    """Each file's or link's contents, mode and time, and each folder's mode."""
    times = {name: (folder / name).lstat() for name in fingerprints(folder)}
    return {
        name: (each, times[name].st_mode, None if each == "folder" else times[name].st_mtime_ns)
        for name, each in fingerprints(folder).items()
    }


def files_in(folder):
    return sorted(name for name, each in fingerprints(folder).items() if each != "folder")


def as_first_release(root, name, data):
    """Sealed, with an empty receipt for a layer."""
    os.utime(write(root / name, data), (LONG_AGO, 1_000_000_000 + len(data)))
    if name.startswith("layers/"):
        write(root / "locks" / f"{Path(name).name[:-65]}.written", b"")
    return root / name


def fetched_tool(root, name="cosign"):
    folder = root / "tools" / name
    write(folder / "bin" / name, b"program")
    write(folder / "etc/tool.conf", b"usual")
    write_record(folder / RECORD, fingerprints(folder))
    os.utime(folder / RECORD, (LONG_AGO + 1, LONG_AGO + 1))
    return folder


@pytest.fixture
def root(kiln, tmp_path):
    return tmp_path / "cache"


@pytest.fixture
def users_files(root, tmp_path):
    for name in (
        *("downloads/corpus.tar", f"downloads/{digest(b'mine')}", f"downloads/{digest(b'its address')}"),
        *(f"downloads/{digest(b'a folder')}/part", f"layers/{KEY}.{digest(b'mine')}", "layers/deep/norm.py"),
        *(f"checks/audit.{'0' * 64}", "locks/run.lock", f"locks/{KEY}", f"damaged/{digest(b'scan')}", "hosts/list"),
        *("tools/apptainer/bin/apptainer", "tools/plot.sh", f"project-metadata/{'b' * 32}.json"),
        *("certificates-site.pem", "certificates-0123456789ab.pem", ".partial-results-0123abcd-4194303@elsewhere/a"),
    ):
        write(root / name)
    for name in ("locks/queue", f"locks/{digest(b'mine')}", "damaged/README"):
        write(root / name, b"")
    # An environment that the user made with the installer that we use.
    for name in ("CACHEDIR.TAG", "conda-meta/history", "bin/cosign"):
        write(root / "tools/cosign" / name)
    (root / "downloads" / digest(b"linked")).symlink_to(write(tmp_path / "elsewhere/blob", b"linked"))
    (root / "downloads/empty").mkdir()
    return state(root)


@pytest.mark.parametrize("words", ["verify", "prune", "prune --max-size 0", "clear"])
def test_upkeep_leaves_all_that_is_the_users(kiln, root, users_files, words):
    with open_store(root) as store:
        ours = put(store, "downloads", "", b"ours")
    outcome = kiln("cache", *words.split(), "--json")
    assert outcome.code == 0 and users_files.items() <= state(root).items()
    assert ours.exists() == (words in ("verify", "prune"))
    assert sum(size["bytes"] for size in outcome.json["sizes"].values()) == (4 if ours.exists() else 0)


def test_a_users_file_with_an_entrys_name_is_never_taken_over(root, users_files):
    with open_store(root) as store:
        assert store.get("downloads", digest(b"mine")).read_bytes() == b"mine"
        for data in (b"mine", b"its address", b"a folder", b"linked"):
            put(store, "downloads", "", data)
            assert store.get("downloads", digest(data)).read_bytes() == data
            store.drop("downloads", digest(data))
        put(store, "layers", KEY, b"ours")
    write_in_cache(root / f"project-metadata/{'b' * 32}.json", "{}")
    upkeep.clear(root)
    assert state(root) == users_files


def test_clear_goes_through_a_linked_folder_and_leaves_the_link(kiln, root, tmp_path):
    write(tmp_path / "large-disk/corpus.tar").parent.chmod(0o751)
    root.mkdir()
    (root / "downloads").symlink_to(tmp_path / "large-disk")
    with open_store(root) as store:
        put(store, "downloads", "", b"ours")
    kiln("cache", "clear")
    assert os.listdir(root / "downloads") == ["corpus.tar"]
    assert stat.S_IMODE((root / "downloads").stat().st_mode) == 0o751


def test_the_first_releases_cache_is_used_pruned_and_cleared(kiln, root):
    as_first_release(root, f"downloads/{digest(b'wheel')}", b"wheel")
    as_first_release(root, f"checks/{'c' * 32}.{digest(b'{}')}", b"{}")
    as_first_release(root, f"layers/{KEY}.{digest(b'piece')}", b"piece").touch()
    write(root / f"certificates-{digest(b'PEM')[:12]}.pem", b"PEM")
    write(root / f"project-metadata/{'b' * 32}.json", b'{"read": {}, "metadata": ""}')
    for name in (f"locks/{KEY}", "locks/tool-apptainer", f"damaged/{'d' * 64}"):
        write(root / name, b"")
    write(root / "tools/apptainer/bin/apptainer")
    (root / "tools/apptainer/CACHEDIR.TAG").touch()
    (root / "tools/apptainer/bin/singularity").symlink_to("apptainer")
    with open_store(root) as store:
        assert store.get("layers", KEY, written_after=LONG_AGO - 1).read_bytes() == b"piece"
        assert store.get("layers", KEY, written_after=LONG_AGO + 1) is None
    assert len(kiln("cache", "prune", "--json").json["removed"]) == 2
    kiln("cache", "clear")
    assert files_in(root) == []


def test_a_copy_of_the_cache_that_lost_its_times_is_still_ours(root, tmp_path):
    with open_store(root) as store:
        put(store, "downloads", "", b"wheel")
        put(store, "layers", KEY, b"piece")
    fetched_tool(root)
    copy = shutil.copytree(root, tmp_path / "copy", copy_function=shutil.copy)
    upkeep.clear(copy)
    assert files_in(copy) == []


@pytest.mark.parametrize("changed", ["etc/tool.conf", "bin/my-plugin"])
def test_a_tool_that_the_user_has_changed_is_not_cleared(kiln, root, changed):
    (fetched_tool(root) / changed).write_text("mine")
    assert kiln("cache", "verify").code == 0
    assert "cosign stays" in kiln("cache", "clear").stdout
    assert (root / "tools/cosign" / changed).read_text() == "mine"


def test_a_damaged_tool_is_removed_but_for_the_users_changes(kiln, root):
    tool = fetched_tool(root)
    write(tool / "bin/cosign", b"progrem")
    (tool / "etc/tool.conf").write_text("mine")
    assert kiln("cache", "verify", "--json").json["removed"] == [str(tool)]
    assert [path.read_text() for path in root.glob("tools/**/*") if path.is_file()] == ["mine"]


def test_no_tool_is_fetched_over_a_users_folder(root):
    write(root / "tools/cosign/notes.txt")
    with pytest.raises(Refusal, match="cudakiln did not write it"):
        host_tools.fetch_tool("cosign", SimpleNamespace())


@pytest.mark.network
def test_a_fetched_tool_is_private_and_is_fetched_again_once_damaged(root, catalog):
    def fetch():
        with open_context(catalog) as context:
            return host_tools.fetch_tool("squashfs-tools", context) / "unsquashfs"

    program = fetch()
    good, times = program.read_bytes(), program.stat()
    program.write_bytes(good[:-1] + bytes([good[-1] ^ 1]))
    os.utime(program, ns=(times.st_atime_ns, times.st_mtime_ns))
    fetch()
    assert program.read_bytes() == good and os.listdir(root / "tools") == ["squashfs-tools"]
    assert modes_under(root) == {0o600, 0o700}


def fill(root):
    with open_store(root) as store, store.turn(KEY):
        put(store, "layers", KEY, b"piece")
        put(store, "downloads", "", b"the user's project").write_bytes(b"damaged")
    write_in_cache(private_cache(root) / "project-metadata/a.json", "{}")
    upkeep.verify(root)


def modes_under(root):
    paths = (path for path in root.rglob("*") if not path.is_symlink() and path.name != "cudakiln-shared")
    return {path.stat().st_mode & 0o777 for path in paths}


@pytest.fixture
def open_umask():
    usual = os.umask(0)
    yield
    os.umask(usual)


@pytest.mark.parametrize("mode", [None, 0o755, 0o2770, 0o1777])
def test_what_we_create_is_private_and_a_users_folder_keeps_its_mode(root, open_umask, mode):
    if mode:
        root.mkdir()
        root.chmod(mode)
    fill(root)
    assert modes_under(root) == {0o600, 0o700}
    assert stat.S_IMODE(root.stat().st_mode) == (mode or 0o700)


@pytest.mark.parametrize(("mode", "made"), [(0o2770, {0o660, 0o770}), (0o755, {0o644, 0o755}), (0o777, {0o664, 0o775})])
def test_a_shared_cache_is_as_open_as_its_folder(kiln, root, mode, made):
    assert "chmod" in kiln("cache", "share", "--json").json["error"]["fix"]
    root.chmod(mode)
    assert kiln("cache", "share", "--json").json["shared"] is True
    fill(root)
    assert modes_under(root) == made


@pytest.mark.skipif(os.geteuid() != 0, reason="needs a second user")
def test_only_the_owner_shares_a_cache(kiln, root):
    root.mkdir(0o755)
    kiln("cache", "share")
    os.chown(root, 65534, -1)
    assert kiln("cache", "--json").json["shared"] is False
    assert "Only the owner" in kiln("cache", "share").stderr


@pytest.mark.parametrize("kind", ["layers", "downloads", "first release"])
@pytest.mark.parametrize("uses_before", [0, 1])
def test_damage_that_keeps_the_size_and_time_is_a_miss(root, kind, uses_before):
    data, said = os.urandom(3 * 2**20), []
    with open_store(root) as store:
        if kind == "first release":
            kind, path = "layers", as_first_release(root, f"layers/{KEY}.{digest(data)}", data)
        else:
            path = put(store, kind, KEY, data)
    key = KEY if kind == "layers" else digest(data)
    with open_store(root, say=said.append) as store:
        assert all(store.get(kind, key) for _ in range(uses_before))
        times = path.stat()
        path.write_bytes(data[:-9] + bytes([data[-9] ^ 1]) + data[-8:])
        os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns))
        assert store.get(kind, key) is None and "is damaged" in said[0]
        put(store, kind, key, data)
        assert store.get(kind, key).read_bytes() == path.read_bytes() == data


def test_a_damaged_receipt_costs_no_entry(root):
    with open_store(root) as store:
        put(store, "layers", KEY, b"piece")
        (root / "locks" / f"{KEY}.written").write_text(f"{digest(b'piece')} 5:00000000\n")
        assert store.get("layers", KEY).read_bytes() == b"piece"
