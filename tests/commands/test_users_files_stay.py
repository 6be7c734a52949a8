"""No command replaces a file that cudakiln did not write, or one of ours that the user has changed."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from support.building import SHARED_CACHE, SMALL, apptainer

from cudakiln.engines import venv
from cudakiln.host.own_files import OwnFiles, fingerprints
from cudakiln.model.errors import Refusal

RECIPES = Path("images/recipes/lab")
MATRIX = "base: [debian12]\ncuda: [12.8]\nframeworks: [none]\n"


def write(path, text="mine"):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)
    return Path(path)


def forget_records(folder):
    """As the first release left them."""
    for record in list(filter(Path.is_file, Path(folder).rglob(".cudakiln-*"))):
        record.unlink()


def kept_copies(folder):
    return {path.name: path.read_text() for path in Path(folder).rglob(".cudakiln-replaced-*/**/*") if path.is_file()}


@pytest.fixture
def render(kiln):
    def run(*flags, **keys):
        write("spec.yaml", json.dumps(keys))
        return kiln("render", "--spec=spec.yaml", *SMALL, "--name=lab", *flags)

    return run


@pytest.fixture
def with_image(kiln, monkeypatch, small_build):
    monkeypatch.setenv("CUDAKILN_CACHE_DIR", str(SHARED_CACHE))
    return lambda command, *flags: kiln(command, small_build, *flags)


def assert_refused(run, named):
    before = fingerprints(Path())
    outcome = run()
    assert outcome.code == 2 and str(named) in outcome.stderr and "fix: " in outcome.stderr, outcome.stderr
    assert before.items() <= fingerprints(Path()).items()


@pytest.mark.parametrize("name", ["image.def", "spec.yaml", "layers/base.sh", "layers", "Dockerfile/notes"])
def test_render_refuses_a_users_file(render, name):
    write(RECIPES / name)
    assert_refused(render, RECIPES / name.removesuffix("/notes"))
    assert len(os.listdir(RECIPES)) == 1


def test_render_writes_through_no_link(render):
    RECIPES.mkdir(parents=True)
    (RECIPES / "Dockerfile").symlink_to(write("Dockerfile").absolute())
    assert_refused(render, RECIPES / "Dockerfile")


def test_render_replaces_and_removes_only_what_is_as_it_wrote_it(render):
    render(commands=["true"], system_packages=["jq"])
    theirs = [write(RECIPES / name) for name in ("layers/attention.py", "layers/packages.sh", "image.sif")]
    assert render(labels={"second": "time"}).code == 0
    assert "second" in (RECIPES / "Dockerfile").read_text() and not (RECIPES / "layers/user.sh").exists()
    assert [path.read_text() for path in theirs] == ["mine"] * 3 and not kept_copies(RECIPES)
    write(RECIPES / "Dockerfile", (RECIPES / "Dockerfile").read_text() + "USER me\n")
    assert_refused(lambda: render(labels={"second": "time"}), "Dockerfile has been changed")


def test_the_first_releases_recipes_are_replaced_and_a_copy_is_kept(render):
    render(commands=["true"])
    forget_records(RECIPES)
    edited = write(RECIPES / "Dockerfile", (RECIPES / "Dockerfile").read_text() + "USER me\n").read_text()
    write(RECIPES / "layers/mine.sh")
    assert "in case you edited it" in render().stderr
    assert kept_copies(RECIPES)["Dockerfile"] == edited and "user.sh" in kept_copies(RECIPES)
    assert (RECIPES / "layers/mine.sh").exists() and not (RECIPES / "layers/user.sh").exists()


def test_a_staged_tree_takes_the_place_of_the_last(tmp_path):
    own = OwnFiles(tmp_path / "out", "inputs", "go elsewhere")
    own.write({"a/old.whl": "1", "b/old.whl": "1", "becomes-a-folder": "1", "becomes-a-file/x": "1"})
    write(own.folder / "a/mine.whl")
    for name in ("becomes-a-folder/x", "becomes-a-file"):
        write(tmp_path / "staged" / name, "2")
    (tmp_path / "staged/link").symlink_to("nowhere")
    (tmp_path / "staged/empty").mkdir()
    wanted = set(fingerprints(tmp_path / "staged"))
    own.take(tmp_path / "staged")
    assert set(fingerprints(own.folder)) == wanted | {"a", "a/mine.whl", ".cudakiln-inputs"}


def test_a_record_never_reaches_out_of_its_folder(tmp_path):
    record = {"files": {"../notes": fingerprints(write(tmp_path / "notes").parent)["notes"]}}
    write(tmp_path / "out/.cudakiln-inputs", json.dumps(record))
    OwnFiles(tmp_path / "out", "inputs", "go elsewhere").write({})
    assert (tmp_path / "notes").exists()


def test_fetched_inputs_are_copies_and_leave_the_users_own(with_image, render, small_build, tmp_path):
    shutil.copy(small_build / "lock.yaml", tmp_path)
    write(RECIPES / ".dockerignore")
    assert_refused(lambda: render("--fetch"), ".dockerignore")
    (RECIPES / ".dockerignore").unlink()
    # What the first release fetched, for another lock.
    write(RECIPES / "inputs/smoke/cudakiln/lock.yaml", "- {name: old, file: noarch/old-1-0.conda, size: 1}\n")
    stale, mine = write(RECIPES / "inputs/conda/old-1-0.conda"), write(RECIPES / "inputs/data.bin")
    assert render("--fetch").code == 0
    assert mine.exists() and not stale.exists() and stale.name in kept_copies(RECIPES)
    archives = [path.stat() for path in RECIPES.glob("inputs/conda/*")]
    assert {(each.st_nlink, each.st_mode) for each in archives} == {(1, mine.stat().st_mode)}
    shutil.rmtree(RECIPES)


def test_a_matrix_renders_round_a_users_folder_and_keeps_off_their_summary(kiln):
    write("m.yaml", MATRIX)
    (cell,) = kiln("matrix", "m.yaml", "--render", "--json").json["cells"]
    edited = write(f"images/recipes/{cell['name']}/layers/base.sh")
    assert kiln("matrix", "m.yaml", "--render", "--json").json["cells"][0]["status"] == "failed"
    assert edited.read_text() == "mine"

    def build():
        return kiln("matrix", "m.yaml", "--build", "--locked")

    build()
    forget_records("images")
    assert build().code == 1
    write("images/m.summary.md")
    assert_refused(build, "m.summary.md")


@pytest.mark.parametrize(
    ("kind", "file"), [("jupyter", "jupyter/kernels/lab/kernel.json"), ("module", "cudakiln/modulefiles/lab.lua")]
)
def test_install_replaces_only_our_own_kernel_or_module(with_image, kind, file):
    def install(*flags):
        return with_image("job", "--format", kind, "--name=lab", "--prefix=site", *flags)

    path = write(f"site/share/{file}", '{"argv": ["python"], "display_name": "not cudakiln"}')
    assert_refused(install, path)
    path.unlink()
    first = install().stdout
    forget_records("site")
    assert install("--bind=/srv").stdout == path.read_text() != first
    assert install("--bind=/opt").code == 0 and kept_copies("site") == {path.name: first}
    write(path, path.read_text() + "\n")
    assert_refused(install, "has been changed")


def test_wrappers_and_a_versions_image_stay(with_image):
    def install(*flags):
        return with_image("job", "--format=module", "--name=lab", "--prefix=site", "--json", *flags)

    wrapper = write(install("--module-version=1").json["files"][0])
    assert_refused(lambda: install("--module-version=1"), wrapper)
    Path("site/share/cudakiln/images/lab/2.sif").symlink_to("/on/another/disk")
    assert_refused(lambda: install("--module-version=2"), "2.sif")
    assert_refused(lambda: with_image("push", "site/share/cudakiln/images/lab/1.sif"), "never changes")
    assert_refused(install, "never a module that has no version")


def test_push_replaces_only_an_image_as_we_built_it(with_image, tmp_path):
    def engine(*words):
        subprocess.run([apptainer().program, *words], env=apptainer().environment(tmp_path), check=True)

    usual = os.umask(0o077)
    try:
        assert with_image("push", "ours.sif").code == 0
    finally:
        os.umask(usual)
    assert Path("ours.sif").stat().st_mode & 0o777 == 0o700
    with Path("ours.sif").open("ab") as earlier:
        earlier.write(b"another build")
    assert with_image("push", "ours.sif").code == 0

    engine("--quiet", "build", "theirs.sif", write("root/notes").parent)
    Path("link.sif").symlink_to("ours.sif")
    Path("folder.sif").mkdir()
    engine("sif", "add", "--datatype=4", "--parttype=4", "--partfs=2", "--partarch=2", "ours.sif", write("text.sif"))
    for name in ("theirs.sif", "link.sif", "folder.sif", "text.sif", "ours.sif"):
        assert_refused(lambda name=name: with_image("push", name, "--force"), name)
    Path("ours.sif").unlink()


def test_a_saved_target_is_replaced_unless_the_user_wrote_in_it(kiln):
    def save(driver):
        return kiln("target", write("smi.txt", f"Driver Version: {driver}\n"), "--save=north")

    save("535.104.05")
    forget_records("config")
    assert save("550.54.15").code == 0 and "535.104.05" in kept_copies("config")["north.yaml"]
    path = Path("config/targets/north.yaml")
    write(path, path.read_text() + "# Ask the administrators about the old nodes.\n")
    assert_refused(lambda: save("550.54.15"), path)
    forget_records("config")
    assert_refused(lambda: save("550.54.15"), path)


def test_a_venv_that_fails_leaves_the_users_empty_folder(kiln, catalog, tmp_path):
    (tmp_path / "env").mkdir(0o751)
    for name in ("env", "new"):
        with pytest.raises(Refusal):
            venv.ensure_venv(tmp_path / name, write("no.sif"), "3.12", catalog, print)
    assert (tmp_path / "env").stat().st_mode & 0o777 == 0o751 and not (tmp_path / "new").exists()
