"""Caches that others fill are read and never changed. One's own work stays out of a cache that others read."""

import json
import os
from types import SimpleNamespace

import pytest

from cudakiln.build import room
from cudakiln.engines.session import open_context
from cudakiln.host import disks
from cudakiln.host.own_files import fingerprints
from cudakiln.host.store import open_store
from cudakiln.host.upkeep import all_entries
from cudakiln.model.lock import Package

KEY, OWN_KEY = f"stack-{'a' * 32}-gzip", f"user-{'b' * 32}-gzip"


def put(store, key, data, is_public=False):
    (file := store.temporary()).write_bytes(data)
    store.put("layers", key, file, is_public=is_public)


def contents(root):
    return {entry.path.read_bytes() for entry in all_entries(root)}


@pytest.fixture
def group(kiln, tmp_path):
    with open_store(tmp_path / "group") as store:
        put(store, KEY, b"a piece", is_public=True)
    (tmp_path / "config").mkdir()
    return tmp_path / "group"


def name_in_settings(tmp_path, *folders):
    (tmp_path / "config/settings.yaml").write_text(json.dumps({"caches": list(map(str, folders))}))


def test_only_a_named_cache_is_read_and_it_is_neither_changed_nor_copied(group, catalog, tmp_path):
    with open_context(catalog) as context:
        assert context.store.get("layers", KEY) is None
    name_in_settings(tmp_path, "../group")
    before = fingerprints(group)
    with open_context(catalog) as context:
        assert context.store.get("layers", KEY).read_bytes() == b"a piece"
        assert context.store.get("layers", KEY, written_after=2**40) is None
        context.store.drop("layers", KEY)
    assert fingerprints(group) == before and not contents(tmp_path / "cache")


def test_a_damaged_entry_or_a_missing_cache_is_named_and_passed_over(group, catalog, tmp_path, capsys):
    (entry,) = all_entries(group)
    entry.path.write_bytes(b"a piecf")
    name_in_settings(tmp_path, tmp_path / "gone", group)
    with open_context(catalog) as context:
        assert context.store.get("layers", KEY) is None
        put(context.store, KEY, b"a piece")
        assert context.store.get("layers", KEY).read_bytes() == b"a piece"
    said = capsys.readouterr().err
    assert "gone, which is missing" in said and "is damaged" in said and entry.path.exists()


@pytest.mark.parametrize("is_shared_first", [True, False])
@pytest.mark.parametrize("flags", [(), ("--everything",)])
def test_own_work_is_in_a_shared_cache_only_if_its_owner_asks(kiln, catalog, tmp_path, flags, is_shared_first):
    (root := tmp_path / "cache").mkdir(0o755)
    if is_shared_first:
        kiln("cache", "share", *flags)
    with open_context(catalog) as context:
        put(context.store, KEY, b"public", is_public=True)
        put(context.store, OWN_KEY, b"mine")
    assert kiln("cache", "share", *flags).code == 0
    assert contents(root) == ({b"public", b"mine"} if flags else {b"public"})
    assert {path.stat().st_mode & 0o005 for path in root.iterdir() if path.is_dir()} == {0o005}
    assert all(entry.path.stat().st_mode & 0o004 for entry in all_entries(root))
    with open_context(catalog) as context:
        assert context.store.get("layers", OWN_KEY).read_bytes() == b"mine"
    kiln("cache", "clear")
    assert not contents(root) and not contents(tmp_path / "home-cache/cudakiln-private")


@pytest.mark.parametrize(
    ("kind", "source", "is_public"),
    [
        ("pypi", "pypi", True),
        ("pypi", "pytorch-cu118", True),
        ("conda", "conda-forge", True),
        ("pypi", "index-1", False),
        ("pypi", "links-1", False),
        ("conda", "our-lab", False),
        ("direct", "git-12345678", False),
        ("direct", "folder", False),
    ],
)
def test_a_source_that_the_spec_names_is_private(kind, source, is_public):
    assert Package("a", "1", "extras", kind, source, "a.whl").is_public is is_public


GPFS = "mmlsquota:user:HEADER:version:::filesystemName:quotaType:id:name:blockUsage:blockQuota:blockLimit"
ROW = "\nmmlsquota:user:0:1:::fs:USR:7:a"
LISTING = "Disk quotas for user a (uid 7):\n Filesystem blocks quota limit grace files quota limit grace\n"


@pytest.mark.parametrize(
    ("kind", "program", "answer", "kilobytes"),
    [
        ("nfs4", "quota", f"{LISTING}filer:/home 100 500 600 12 0 0", 400),
        ("nfs4", "quota", f"{LISTING}filer:/home 550* 500 600 6days 12 0 0", 0),
        ("ext4", "quota", f"{LISTING}/dev/sda1 100 0 600 12 0 0", 500),
        ("ext4", "quota", f"{LISTING}/dev/sda1 100 0 0 12 50 60", None),
        ("ext4", "quota", "", None),
        ("lustre", "lfs", "/a/very/long/mount/point\n   [100] 300 400 - 12 0 0 -", 200),
        ("gpfs", "mmlsquota", f"{GPFS}{ROW}:100:900:1000", 800),
        (
            "gpfs",
            "mmlsquota",
            f"{GPFS}{ROW}:1:2:2{ROW}:1:0:0",
            None,
        ),
    ],
)
def test_a_quota_is_read_from_the_file_systems_own_tool(tmp_path, monkeypatch, kind, program, answer, kilobytes):
    (tmp_path / program).write_text(f"#!/bin/sh\ncat << 'END'\n{answer}\nEND\n")
    (tmp_path / program).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    left = disks.quota_left(disks.Mount("fs", "/home", kind, []))
    assert left == (None if kilobytes is None else kilobytes * 1024)


@pytest.mark.parametrize(("quota", "chosen", "kept"), [(None, None, 4), (0, None, 2), (0, 1, 4), (0, 0, 4)])
def test_the_cache_takes_half_of_the_room_that_a_quota_leaves_it(tmp_path, monkeypatch, quota, chosen, kept):
    monkeypatch.setattr(disks, "quota_left", lambda _: quota)
    with open_store(tmp_path) as store:
        for number in range(4):
            put(store, f"{number}{KEY}", bytes(1000))
        around = {"settings": SimpleNamespace(cache_limit_gb=chosen), "progress": SimpleNamespace(say=print)}
        room.limit_cache(SimpleNamespace(store=SimpleNamespace(main=store), **around), 2**40)
    assert len(all_entries(tmp_path)) == kept
