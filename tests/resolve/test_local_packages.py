"""What a package's folder or repository gives to the image."""

import json
import os
import shutil
import subprocess
import tarfile
import zipfile

import pytest
from support.building import SMALL_SPEC
from support.projects import committed, git, write
from uv import find_uv_bin

from cudakiln.engines.session import open_context
from cudakiln.model.requirement import Requirement
from cudakiln.sources import build_backend
from cudakiln.sources.direct import archive_of
from cudakiln.sources.local_source import SourceFolder

PLAIN = '[build-system]\nrequires = ["setuptools"]\n[project]\nname = "mine"\nversion = "1"\n'
FROM_GIT = """[build-system]
requires = ["setuptools>=64", "setuptools-scm>=8"]
[project]
name = "mine"
dynamic = ["version"]
[tool.setuptools]
packages = ["mine"]
[tool.setuptools_scm]
"""


@pytest.fixture
def context(kiln, catalog):
    with open_context(catalog) as opened:
        yield opened


def wheel_of(archive, folder):
    shutil.copy(archive, folder / "mine.tar.gz")
    subprocess.run([find_uv_bin(), "build", "-q", "--wheel", "mine.tar.gz", "-o", "."], cwd=folder, check=True)
    return next(folder.glob("*.whl"))


@pytest.mark.network
@pytest.mark.slow
def test_the_working_folder_passes_locked_until_its_requirements_change(kiln, tmp_path):
    write(tmp_path, {"pyproject.toml": PLAIN, "mine.py": "", "spec.yaml": json.dumps(SMALL_SPEC | {"pip": ["."]})})
    first = kiln("lock", "--spec", "spec.yaml")
    assert first.code == 0
    assert "left out cache: cudakiln's own output" in first.stderr
    before = (tmp_path / "lock.yaml").read_text()
    write(tmp_path, {"images/.builds/a@1/image.sif": "x", "build/lib/mine.py": "", "dist/mine-1.tar.gz": ""})
    (tmp_path / "images/a").symlink_to(".builds/a@1")
    assert kiln("render", "--spec", "spec.yaml").code == 0
    assert kiln("lock", "--spec", "spec.yaml", "--locked", "--offline").code == 0
    write(tmp_path, {"mine.py": "RATE = 3", "pyproject.toml": PLAIN.replace('"1"', '"2"')})
    assert kiln("lock", "--spec", "spec.yaml").code == 0
    assert (tmp_path / "lock.yaml").read_text() == before
    write(tmp_path, {"pyproject.toml": PLAIN + 'dependencies = ["six"]'})
    assert "mine now needs six" in kiln("lock", "--spec", "spec.yaml", "--locked").stderr


def test_a_packages_own_folders_stay_whatever_they_are_called(tmp_path):
    own = ["build/__init__.py", "build/lib/__init__.py", "dist/app.js", "images/__init__.py", "recipes/soup/spec.yaml"]
    write(tmp_path, dict.fromkeys([*own, "env/pyvenv.cfg", "env/lib/a.py", "a.egg-info/PKG-INFO"], ""))
    assert list(SourceFolder.scan(tmp_path).files) == own


@pytest.mark.network
def test_a_package_builds_whatever_its_names_and_links(context, tmp_path):
    names, unfit = ["a b#?*.txt", "é" * 120], ["12:30", "Icon\r", "a\\b", os.fsdecode(b"caf\xe9.txt"), "dot."]
    folder = write(tmp_path / "p #1", {"pyproject.toml": PLAIN, "mine.py": ""} | dict.fromkeys(names + unfit, "1"))
    (folder / "gone").symlink_to("nowhere")
    (folder / "loop").symlink_to(".")
    _, archive = archive_of(Requirement("pip", "mine", url=str(folder)), context)
    with tarfile.open(archive) as tar:
        assert {f"source/{name}" for name in names} < set(tar.getnames())
    assert wheel_of(archive, tmp_path).name.startswith("mine-1-")
    assert SourceFolder.scan(folder).remarks() == [
        r"left out 12:30, 'Icon\r', a\b, 'caf\udce9.txt', dot.: a name that the installer can't unpack.",
        "left out gone: a link to nothing.",
        "left out loop: a link to a folder that holds it.",
    ]


def test_a_project_leaves_out_its_results_and_data(tmp_path):
    folder = committed(write(tmp_path / "p", {"pyproject.toml": PLAIN, ".gitignore": "runs/\n*.ckpt\n"}))
    before = SourceFolder.scan(folder, as_project=True).files
    write(folder, {"runs/1/log": "x", "last.ckpt": "x"})
    (folder / "data").symlink_to(write(tmp_path / "scratch", {"a": "x"}))
    assert SourceFolder.scan(folder, as_project=True).files == before
    assert {"runs/1/log", "data/a"} < set(SourceFolder.scan(folder).files)


@pytest.mark.network
@pytest.mark.parametrize("place", ["{}", "git+file://{}@v1.2"])
def test_setuptools_scm_finds_the_version_and_the_data(context, tmp_path, place):
    folder = write(tmp_path / "p", {"pyproject.toml": FROM_GIT, "mine/__init__.py": "", "mine/table.csv": "1"})
    committed(folder, "v1.2")
    package, archive = archive_of(Requirement.parse("mine @ " + place.format(folder)), context)
    wheel = wheel_of(archive, tmp_path)
    assert package.version == "1.2"
    assert wheel.name.startswith("mine-1.2-") and "mine/table.csv" in zipfile.ZipFile(wheel).namelist()


@pytest.mark.network
@pytest.mark.parametrize(
    ("tools", "backend", "settings"),
    [
        (["hatchling", "versioningit"], "hatchling.build", 'hatch.version.source = "versioningit"\nversioningit = {}'),
        (["setuptools", "versioningit"], "setuptools.build_meta", "versioningit = {}"),
        (["pdm-backend"], "pdm.backend", 'pdm.version = {source = "scm"}'),
    ],
)
def test_other_tools_that_read_git_find_the_version(context, tmp_path, tools, backend, settings):
    system = f'[build-system]\nrequires = {tools}\nbuild-backend = "{backend}"\n'
    project = f'{system}[project]\nname = "mine"\ndynamic = ["version", "dependencies"]\n[tool]\n{settings}'
    folder = committed(write(tmp_path / "p", {"pyproject.toml": project, "mine/__init__.py": ""}), "v1.2")
    package, archive = archive_of(Requirement.parse(f"mine @ {folder}"), context)
    assert package.version == "1.2" and wheel_of(archive, tmp_path).name.startswith("mine-1.2-")
    assert build_backend.ask(folder, context).name == "mine"


def test_a_repositorys_archive_can_be_made_again_and_keeps_its_test_keys(context, tmp_path):
    files = {"pyproject.toml": FROM_GIT, "mine/__init__.py": "", "tests/id_rsa": "x"}
    folder = committed(write(tmp_path / "p", files), "v1.2")
    source = Requirement.parse(f"mine @ git+file://{folder}")
    package, archive = archive_of(source, context)
    committed(write(folder, {"mine/more.py": ""}))
    git(folder, "gc", "-q")
    assert archive_of(source, context, package.revision)[0] == package
    with tarfile.open(archive) as tar:
        assert "source/tests/id_rsa" in tar.getnames()
    assert "tests/id_rsa" not in SourceFolder.scan(folder).files


@pytest.mark.parametrize("has_git", [True, False])
def test_logs_checkpoints_and_data_stay_out_with_no_word_in_gitignore(tmp_path, has_git):
    build_file = PLAIN + '[tool.setuptools.package-data]\nmine = ["*.pt"]\n'
    source = {"pyproject.toml": build_file, "mine/__init__.py": "", "mine/tiny.pt": "", "tools/plot.py": ""}
    write(tmp_path, source | ({"fixtures/golden.out": ""} if has_git else {}))
    if has_git:
        committed(tmp_path)
    before = SourceFolder.scan(tmp_path, as_project=True).files
    assert set(source) <= set(before) and ("fixtures/golden.out" in before) == has_git
    results = ["slurm-1.out", "train.o77", "runs1/model.safetensors", "runs1/metrics.json", "mine/last.ckpt"]
    results += ["wandb/run-1/files/code/train.py", "tools/checkpoint-500/state.json", "data/0001.txt"]
    write(tmp_path, dict.fromkeys(results, "x") | {"tools/table.csv": "x" * 6_000_000, "mine/new.py": ""})
    assert set(SourceFolder.scan(tmp_path, as_project=True).files) == {*before, "mine/new.py"}
