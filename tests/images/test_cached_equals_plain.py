"""The cached build must be what the engine makes of the rendered definition file."""

import hashlib
import json
import os
import stat

import pytest
from support import changed_packages
from support.building import NEW_STEPS_FILE, SMALL_NAME, apptainer, cudakiln, in_sif, with_a_new_step, write_spec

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
    changing = changed_packages.spec_keys(source.parent)
    for way, flags in (("cached", []), ("plain", ["--plain"])):
        folder = tmp_path_factory.mktemp(way)
        write_spec(
            folder,
            pip=["tabulate==0.9.0", *changing["pip"]],
            secrets=changing["secrets"],
            files={"/opt/bin/": str(source), **changing["files"]},
            variables={"NOTE": "a 'b' $(c)", "PATH": "/opt/bin"},
            labels={"owner": 'Zoë\'s "lab" $HOME'},
            commands=[
                "tabulate --help > /opt/help.txt",
                "echo patched > /stack/note && rm /stack/bin/wheel",
                *changing["commands"],
            ],
        )
        overlay, program = with_a_new_step(folder)
        cudakiln("build", "--spec", "spec.yaml", "--no-smoke", *flags, *overlay, cwd=folder, program=program)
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


@pytest.mark.parametrize("way", ["cached", "plain"])
def test_a_step_that_was_added_in_one_place_has_run(images, way):
    assert in_sif(images[way], "cat", NEW_STEPS_FILE).stdout == "42\n"


@pytest.mark.parametrize("way", ["cached", "plain"])
def test_a_wheels_data_files_are_under_pythons_prefix(images, way):
    found = in_sif(images[way], "python", "-c", changed_packages.PROBE)
    assert json.loads(found.stdout) == changed_packages.FOUND


@pytest.mark.parametrize("way", ["cached", "plain"])
def test_both_copies_of_the_sbom_have_what_the_commands_left(images, way):
    sbom = (images[way].parent / "sbom.json").read_text()
    assert changed_packages.changes_in(sbom) == changed_packages.CHANGES
    assert in_sif(images[way], "cat", "/cudakiln/sbom.json").stdout == sbom


@pytest.mark.parametrize("way", ["cached", "plain"])
def test_push_knows_its_own_image(images, way):
    assert sif.is_as_we_built_it(images[way])


def test_commands_may_change_the_stack_without_a_plain_build(images):
    assert in_sif(images["cached"], "sh", "-c", "cat /stack/note; ls /stack/bin/wheel").stdout == "patched\n"
    assert "[build]" not in (images["cached"].parent / "build.log").read_text()


@pytest.mark.full
def test_large_conda_packages_and_a_wheel_in_the_place_of_a_conda_package(small_build, tmp_path):
    found = []
    for way, flags in (("cached", []), ("plain", ["--plain"])):
        (folder := tmp_path / way).mkdir()
        write_spec(folder, conda=["libcusparse", "six=1.16"], pip=["six==1.17.0"])
        cudakiln("build", "--spec", "spec.yaml", "--no-smoke", *flags, cwd=folder)
        found.append(contents(folder / "images" / SMALL_NAME / "image.sif", folder / "unpacked"))
    cached, plain = found
    assert (tmp_path / "cached/images" / SMALL_NAME / "layers/conda-large.sh").exists()
    assert [name.rpartition("/")[2] for name in cached if name.endswith("-info") and "/six-" in name] == [
        "six-1.17.0.dist-info"
    ]
    # conda's record of a package says where it was unpacked.
    differing = [name for name in cached.keys() | plain.keys() if cached.get(name) != plain.get(name)]
    assert sorted(name for name in differing if "conda-meta/libcusparse" not in name) == []
