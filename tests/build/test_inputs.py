"""The user's files and secrets, where the copies land, and the room that a build needs."""

import os
import subprocess
from types import SimpleNamespace

import pytest

from cudakiln.build import room
from cudakiln.build.inputs.secrets import write_secrets
from cudakiln.build.inputs.user_files import list_user_files
from cudakiln.build.sif.parallel import Tasks
from cudakiln.host import upkeep
from cudakiln.host.cache_marks import entries
from cudakiln.host.process import Children
from cudakiln.host.store import open_store
from cudakiln.model.errors import KilnError, Refusal
from cudakiln.model.lock import Lock, Package
from cudakiln.model.spec import Spec
from cudakiln.packing.tree import Folder, Link, find, join, placed
from cudakiln.render.recipes import template_environment


def listed(folder, **keys):
    found = list_user_files(Spec(files={"/opt/app": str(folder)}, **keys))
    return [str(entry.source.relative_to(folder)) for entry in found.entries[2:]], found


def test_all_is_copied_but_our_output_and_what_is_excluded(tmp_path):
    for name in ("weights/model.pt", "logs/a.log", "logs/keep.log", "images/cat.png", ".git/HEAD", "empty/"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).mkdir() if name.endswith("/") else (tmp_path / name).touch()
    (tmp_path / ".gitignore").write_text("weights\n")
    patterns = ("*.log", "!keep.log", ".git/")
    names, before = listed(tmp_path, exclude=patterns)
    assert [name for name in names if "." in name or name == "empty"] == [
        *(".gitignore", "empty", "images/cat.png", "logs/keep.log", "weights/model.pt")
    ]
    for output in ("images", "out"):
        (tmp_path / output / ".builds/a@1").mkdir(parents=True)
        (tmp_path / output / "a").symlink_to(".builds/a@1")
    (tmp_path / "lock.yaml").write_text("# Written by `cudakiln lock`.\n")
    os.mkfifo(tmp_path / "pipe")
    _, after = listed(tmp_path, exclude=patterns)
    assert after.digest() == before.digest() and len(after.left_out) == 6


def test_a_link_to_its_own_folder_is_refused_unless_it_is_excluded(tmp_path):
    (tmp_path / "loop").symlink_to(".")
    with pytest.raises(Refusal, match="link to a folder that holds it"):
        listed(tmp_path)
    assert listed(tmp_path, exclude=("loop",))[0] == []


def test_a_secret_reaches_a_shell_as_it_is(tmp_path):
    value = 'a\'b $(id)\n"c" long enough'
    hidden = write_secrets(tmp_path, ["TOKEN"], {"TOKEN": value})
    script = f'. {tmp_path}/variables.sh; printf %s "$TOKEN"'
    assert subprocess.run(["sh", "-c", script], capture_output=True, text=True).stdout == value
    assert set(value.splitlines()) <= set(hidden)


@pytest.mark.parametrize(("secret", "message"), [("UNSET", "not a variable that is set"), ("/no/such", "no file")])
def test_a_missing_secret_is_named(tmp_path, secret, message):
    with pytest.raises(Refusal, match=message):
        write_secrets(tmp_path, [secret], {})


def test_a_copy_follows_the_images_links_and_keeps_its_folders_modes():
    lower = Folder(children={"bin": Link(0, "usr/bin"), "usr": Folder(children={"bin": Folder(0o40555)})})
    joined = join([lower, placed(Link(0, "x"), "/bin/tool", lower, 0)])
    assert isinstance(find(joined, "/bin"), Link) and find(joined, "/usr/bin/tool").target == "x"
    assert find(joined, "/usr/bin").mode == 0o40555


def test_too_little_room_is_found_before_the_work(tmp_path):
    huge = Package("torch", "1", "stack", "pypi", "pypi", "torch.whl", "0" * 64, size=10**15)
    (tmp_path / "images/.builds").mkdir(parents=True)
    context = SimpleNamespace(store=SimpleNamespace(main=SimpleNamespace(root=tmp_path)), scratch=tmp_path)
    job = SimpleNamespace(steps=[], lock=Lock(packages=(huge,)), context=context, folder=tmp_path / "images/.builds/a")
    with pytest.raises(KilnError, match=r"needs at least 1000000\.1 GB") as error:
        room.require_room(job, None)
    assert error.value.cause == "no-space"


def test_the_caches_limit_spares_what_a_build_has_just_used(tmp_path):
    with open_store(tmp_path) as store:
        for key, used in (("old", 100), ("new", 300)):
            (file := store.temporary()).write_text(key)
            path = store.put("layers", key, file)
            os.utime(path, (used, path.stat().st_mtime))
    upkeep.prune(tmp_path, None, 0, spare_since=200)
    assert [entry.path.name[:3] for entry in entries(tmp_path, "layers")] == ["new"]


def test_the_first_failure_stops_the_other_tasks_and_is_the_one_raised():
    children = Children()
    with pytest.raises(ZeroDivisionError), Tasks(children) as tasks:
        sleeper = tasks.start(lambda: children.stream(["sleep", "600"], print))
        tasks.start(lambda: 1 / 0)
        sleeper.result()


@pytest.mark.parametrize("name", ["rockylinux/rockylinux", "127.0.0.1:5000/base"])
def test_a_definition_file_never_has_both_a_tag_and_a_digest(catalog, name):
    without_tag = template_environment(tuple(catalog.template_folders)).filters["without_tag"]
    assert without_tag(f"{name}:9@sha256:ab") == without_tag(f"{name}@sha256:ab") == f"{name}@sha256:ab"
    assert without_tag(f"{name}:9") == f"{name}:9"
