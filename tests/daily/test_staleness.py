"""What makes an image stale, judged with no image."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from support.projects import SPEC, committed, edit, git, pyproject, write

from cudakiln.build.publish import history
from cudakiln.build.publish.ignoring import keep_out_of_git
from cudakiln.formats.spec_file import lock_text
from cudakiln.host.files import noting_inputs
from cudakiln.host.watched import accept_rewording, checksums_of, read_watched
from cudakiln.model.lock import Asked, Lock, Package
from cudakiln.workflows.planning import Order, plan_order
from cudakiln.workflows.reading import QUIETLY
from cudakiln.workflows.watching import Watch

SETUP = (
    "from setuptools import Extension, setup\nsetup(ext_modules=[Extension('a', ['csrc/a.cu'])], scripts=['bin/go'])"
)
PROJECT = {
    "cudakiln.yaml": f"{SPEC}pip: [./tool]\n",
    "pyproject.toml": pyproject("lab", 'dependencies = ["six"]\n'),
    "setup.py": SETUP,
    "csrc/a.cu": "",
    "bin/go": "#!/bin/sh\n",
    "lab/__init__.py": "",
    "tool/pyproject.toml": pyproject("tool"),
}


def publish(catalog, lock_of="1", asked=()):
    """A build's folder with all but the image."""
    partial = Path("images/.builds/partial")
    package = Package("six", lock_of, "extras", "pypi", "pypi", "six.whl", "0" * 64)
    lock = lock_text(Lock(asked=Asked(pip=asked), packages=(package,)))
    write(Path(), {partial / "lock.yaml": lock, "cudakiln.lock.yaml": lock})
    with noting_inputs() as read:
        plan = plan_order(Order("cudakiln.yaml"), catalog, QUIETLY)
    build = history.publish(partial, "lab", {"engine": "apptainer", "tested": True})
    Watch(plan, Path("cudakiln.yaml").absolute(), Path.cwd(), read).save(build.link, {}, spec_was_saved=False)
    return build


@pytest.mark.parametrize(
    ("written", "changes", "untouched"),
    [
        ({"lab/__init__.py": "import yaml", "lab/new.py": "", "README.md": "pip install x"}, [], {"lab", "tool"}),
        ({"runs/1/model.pt": "", "slurm-1.out": "", "csrc/notes/a.txt": "", "csrc/a.cu": ""}, [], {"lab", "tool"}),
        ({"pyproject.toml": PROJECT["pyproject.toml"] + "# why\n[tool.ruff]\nfix = true"}, [], {"lab", "tool"}),
        ({"cudakiln.yaml": PROJECT["cudakiln.yaml"] + "# why\nbinds: [/scratch]"}, [], {"lab", "tool"}),
        ({"pyproject.toml": pyproject("lab")}, ["pyproject.toml"], {"tool"}),
        ({"tool/pyproject.toml": pyproject("tool", 'dependencies = ["a"]')}, ["tool/pyproject.toml"], {"lab"}),
        ({"requirements.txt": "tqdm"}, ["requirements.txt"], {"tool"}),
        ({"cudakiln.yaml": SPEC}, ["cudakiln.yaml"], {"lab", "tool"}),
        ({"cudakiln.lock.yaml": "pulled"}, ["cudakiln.lock.yaml"], {"lab", "tool"}),
        ({"csrc/a.cu": "changed"}, ["csrc/a.cu"], {"tool"}),
        ({"csrc/b.cuh": "", "csrc/more/deep/c.cu": ""}, ["csrc/b.cuh", "csrc/more"], {"tool"}),
        ({"bin/go": "#!/bin/bash\n"}, ["bin/go"], {"tool"}),
    ],
)
def test_only_what_the_environment_is_made_from_counts(kiln, catalog, tmp_path, written, changes, untouched):
    write(tmp_path, PROJECT)
    watched = read_watched(publish(catalog).link)
    assert watched.changes(tmp_path) == []
    write(tmp_path, written)
    # A file system's clock may not have ticked since.
    for folder in (tmp_path, tmp_path / "csrc"):
        os.utime(folder, ns=(1, 1))
    assert watched.changes(tmp_path) == changes
    assert watched.untouched_packages(changes) == untouched
    if not changes:
        accept_rewording(Path("images/lab"), watched, tmp_path)
        subprocess.run(["sha256sum", "--check", checksums_of(Path("images/lab"))], check=True)


@pytest.mark.parametrize(("asked", "goes_back"), [((), True), (("six>1",), False)])
def test_a_rollback_holds_against_the_newer_lock(kiln, catalog, tmp_path, monkeypatch, asked, goes_back):
    write(tmp_path, PROJECT | {"bin/docker": ""})
    (tmp_path / "bin/docker").chmod(0o755)
    good = publish(catalog, "1")
    edit(good.folder / "build.json", '"tested"', '"docker_tag": "lab:good", "tested"')
    publish(catalog, "2", asked)
    assert kiln("rollback", "lab").code == 0
    assert ("version: '1'" in Path("cudakiln.lock.yaml").read_text()) == goes_back
    edit(tmp_path / "pyproject.toml", "six", "tqdm")
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/socket")
    calls = []
    monkeypatch.setattr("cudakiln.engines.entering.hand_over", calls.append)
    assert "is rolled back" in kiln("run", "true").stderr
    assert "lab:good" in calls[0].words and json.loads(Path("images/lab/build.json").read_text())["docker_tag"]


@pytest.mark.parametrize("own", [{}, {"images/.gitignore": "*.tmp\n"}])
def test_git_ignores_the_builds_and_not_the_pictures_beside_them(kiln, catalog, tmp_path, own):
    committed(write(tmp_path, PROJECT | own))
    write(tmp_path, {"images/plot.png": ""})
    keep_out_of_git(publish(catalog).link.parent)
    assert git(tmp_path, "status", "--porcelain", "-uall").split()[1::2] == ["cudakiln.lock.yaml", "images/plot.png"]
