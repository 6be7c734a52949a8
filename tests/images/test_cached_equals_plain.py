"""The cached build must be what the engine makes of the rendered definition file."""

import hashlib
import json
import os
import stat

import pytest
from support.building import SMALL_NAME, apptainer, cudakiln, in_sif, write_spec

from cudakiln.engines import sif
from cudakiln.engines.squashfs import find_squashfs

pytestmark = pytest.mark.image

# These hold the time of the build, or the engine's own notes about it.
STAMPED = (
    ".singularity.d/labels.json",
    ".singularity.d/Singularity",
    ".singularity.d/bootstrap_history",
    "cudakiln/sbom.json",
)


@pytest.fixture(scope="module")
def images(small_build, tmp_path_factory):
    made = {}
    source = tmp_path_factory.mktemp("files") / "run me.sh"
    source.write_text("#!/bin/sh\necho ran\n")
    source.chmod(0o700)
    for way, flags in (("cached", []), ("plain", ["--plain"])):
        folder = tmp_path_factory.mktemp(way)
        write_spec(
            folder,
            pip=["tabulate==0.9.0"],
            files={"/opt/bin/": str(source)},
            variables={"NOTE": "a 'b' $(c)", "PATH": "/opt/bin"},
            labels={"owner": 'Zoë\'s "lab" $HOME'},
            commands=["tabulate --help > /opt/help.txt"],
        )
        cudakiln("build", "--spec", "spec.yaml", "--no-smoke", *flags, cwd=folder)
        made[way] = folder / "images" / SMALL_NAME / "image.sif"
    return made


def contents(image, folder):
    find_squashfs(apptainer()).unpack(image, folder, print, offset=sif.squashfs_offset(image))
    found = {}
    for path in folder.rglob("*"):
        name, mode = str(path.relative_to(folder)), path.lstat().st_mode
        data = os.readlink(path).encode() if stat.S_ISLNK(mode) else path.read_bytes() if stat.S_ISREG(mode) else b""
        if not name.startswith(STAMPED):
            found[name] = (stat.filemode(mode), hashlib.sha256(data.replace(b"plain: true\n", b"")).hexdigest())
    return found


def test_the_same_files_contents_and_modes(images, tmp_path):
    cached, plain = (contents(image, tmp_path / way) for way, image in images.items())
    assert len(cached) > 10_000
    assert sorted(name for name in cached.keys() | plain.keys() if cached.get(name) != plain.get(name)) == []


def test_the_same_environment(images):
    cached, plain = (
        {
            line
            for line in in_sif(image, "env", flags=["--cleanenv"]).stdout.splitlines()
            if not line.startswith(("APPTAINER", "SINGULARITY"))
        }
        for image in images.values()
    )
    assert cached == plain and "NOTE=a 'b' $(c)" in cached


@pytest.mark.parametrize("way", ["cached", "plain"])
def test_inspect_run_test_and_exec(images, way):
    engine, image = apptainer(), images[way]
    assert engine.labels(image)["owner"] == 'Zoë\'s "lab" $HOME'
    assert in_sif(image, "run me.sh", action="run").stdout == "ran\n"
    assert in_sif(image, action="test").returncode == 0
    checks = json.loads(in_sif(image, "test_cuda", "--json", "--only", "libaio").stdout)["checks"]
    assert checks[0]["status"] == "pass"


@pytest.mark.full
def test_a_command_that_writes_into_the_stack_takes_the_plain_path(small_build, tmp_path):
    write_spec(tmp_path, commands=["echo patched > /stack/note"])
    assert "plain build" in cudakiln("build", "--spec", "spec.yaml", cwd=tmp_path).stderr
    assert in_sif(tmp_path / "images" / SMALL_NAME / "image.sif", "cat", "/stack/note").stdout == "patched\n"
