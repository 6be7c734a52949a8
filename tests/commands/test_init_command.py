"""`init`, and the commands that then find the folder's spec."""

from pathlib import Path

import pytest

from cudakiln.model.spec import Spec
from cudakiln.workflows.planning import plan_spec
from cudakiln.workflows.specs import load_spec

PROJECT = '[build-system]\nrequires = ["setuptools"]\n[project]\nname = "lab"\nversion = "1"\ndependencies = [%s]\n'
TESTED = 'lock-version = "1.0"\n[[packages]]\nname = "torch"\nversion = "2.2.2"\n'
COMPUTED = """\
import pathlib
from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension
setup(name="lab", install_requires=pathlib.Path("needs.txt").read_text().split(), extras_require={"log": ["six"]},
      ext_modules=[CUDAExtension("lab", ["a.cu"])], cmdclass={"build_ext": BuildExtension})
"""


def test_import_prints_which_extras_name_others(kiln, tmp_path):
    extras = 'optional-dependencies = {all = ["lab[web, log]"], log = ["six"], web = ["flask"]}'
    (tmp_path / "pyproject.toml").write_text(
        f'[project]\nname = "lab"\nversion = "1"\ndependencies = ["rich"]\n{extras}'
    )
    assert kiln("import", ".", "--json").json["extras_within"]["all"] == ["log", "web"]


def test_init_writes_a_spec_that_follows_the_project(kiln, tmp_path):
    (tmp_path / "pyproject.toml").write_text(PROJECT % '"torch==2.4.1"')
    outcome = kiln("init", "--base", "debian12")
    assert (outcome.code, outcome.stdout) == (0, "cudakiln.yaml\n") and "Read pyproject.toml" in outcome.stderr
    assert kiln("plan", "--json").json["frameworks"] == {"torch": "2.4.1"}
    (tmp_path / "pyproject.toml").write_text(PROJECT % '"torch==2.8.0"')
    plan = kiln("plan", "--json").json
    assert (plan["base"], plan["frameworks"]) == ("debian12", {"torch": "2.8.0"})


def test_init_replaces_a_spec_only_by_force(kiln, tmp_path):
    (tmp_path / "My Lab").mkdir()
    (tmp_path / "My Lab/requirements.txt").write_text("numpy")
    (tmp_path / "My Lab/cudakiln.yaml").write_text("mine")
    assert kiln("init", "My Lab").code == 2 and (tmp_path / "My Lab/cudakiln.yaml").read_text() == "mine"
    assert kiln("init", "My Lab", "--force").code == 0
    spec = load_spec("My Lab/cudakiln.yaml").spec
    assert (spec.version, spec.name, spec.env) == (3, "my-lab", str(tmp_path / "My Lab"))


def test_an_empty_folder_gets_a_spec_to_start_from(kiln):
    assert "List them in the spec" in kiln("init").stderr
    assert kiln("plan", "--json").json["frameworks"] == {}


def test_a_mistyped_flag_leaves_no_spec(kiln, tmp_path):
    (tmp_path / "requirements.txt").write_text("numpy")
    assert kiln("init", "--target", "nroth").code == 2 and not (tmp_path / "cudakiln.yaml").exists()


@pytest.mark.parametrize(("version", "name"), [("", "rocky9"), ("version: 1\n", "rocky9"), ("version: 2\n", "mine")])
def test_only_a_version_2_spec_is_found_unasked(kiln, tmp_path, version, name):
    (tmp_path / "spec.yaml").write_text(f"{version}name: mine\n")
    assert kiln("plan", "--json").json["name"].startswith(name)


def test_a_tested_framework_moves_only_where_it_cannot_run(kiln, tmp_path):
    (tmp_path / "pylock.toml").write_text(TESTED)
    assert kiln("plan", "--env", ".", "--gpu", "A100", "--json").json["frameworks"] == {"torch": "2.2.2"}
    moved = kiln("plan", "--env", ".", "--gpu", "B200", "--json")
    assert moved.json["frameworks"]["torch"] != "2.2.2" and "The tested torch==2.2.2 becomes" in moved.stderr


def test_a_reason_names_the_file_that_chose(kiln, tmp_path):
    (tmp_path / "requirements.txt").write_text("torch==2.4.1+cu121")
    (tmp_path / ".python-version").write_text("3.11")
    reasons = kiln("plan", "--env", ".", "--json").json["reasons"]
    assert (reasons["cuda"], reasons["python"]) == (
        "it follows from requirements.txt",
        "it follows from .python-version",
    )
    reasons = kiln("plan", "--env", "requirements.txt", "--python", "3.10", "--json").json["reasons"]
    assert (reasons["cuda"], reasons["python"]) == ("it follows from requirements.txt", "you asked for it")


def test_a_range_bounds_python(kiln, tmp_path):
    (tmp_path / "pyproject.toml").write_text(PROJECT % '"torch"' + 'requires-python = ">=3.10,<3.12"')
    assert kiln("plan", "--env", ".", "--json").json["python"] == "3.11"


def test_a_dockerfile_chooses_the_base_unless_the_user_has(kiln, tmp_path):
    (tmp_path / "Dockerfile").write_text("FROM pytorch/pytorch:2.4.1-cuda12.1-cudnn9-devel\nRUN apt install -y git")
    plan = kiln("plan", "--env", "Dockerfile", "--json").json
    assert (plan["base"], plan["cuda"], plan["frameworks"]) == ("ubuntu2204", "12.1", {"torch": "2.4.1"})
    assert kiln("plan", "--env", "Dockerfile", "--base", "rocky9", "--json").json["base"] == "rocky9"


def test_targets_repeat(kiln, tmp_path):
    (tmp_path / "a.txt").write_text("Tesla V100-SXM2-32GB, 535.104.05")
    (tmp_path / "b.txt").write_text("NVIDIA H100 80GB HBM3, 580.65.06")
    plan = kiln("plan", "--target", "a.txt", "--target", "b.txt", "--frameworks", "torch", "--json").json
    assert plan["architectures"] == ["7.0", "9.0"]


@pytest.mark.parametrize("words", [("plan", "--env", "."), ("render", "--env", "."), ("import", "setup.py")])
def test_only_init_lock_and_build_run_setup_py(kiln, tmp_path, words):
    (tmp_path / "setup.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')\n{COMPUTED}")
    outcome = kiln(*words)
    assert "computes its requirements" in outcome.stderr and not (tmp_path / "ran").exists()


@pytest.mark.network
@pytest.mark.slow
def test_the_back_ends_answer_holds_until_a_file_that_it_read_changes(kiln, tmp_path):
    (tmp_path / "lab").mkdir()
    (tmp_path / "lab/setup.py").write_text(COMPUTED)
    (tmp_path / "lab/needs.txt").write_text("rich")
    assert kiln("init", "lab").code == 0
    assert sorted(path.name for path in (tmp_path / "lab").iterdir()) == ["cudakiln.yaml", "needs.txt", "setup.py"]
    assert kiln("import", "lab", "--extra", "log", "--json").json["pip"] == ["rich", "six", "lab @ ."]
    (tmp_path / "lab/needs.txt").write_text("tqdm")
    assert kiln("import", "lab", "--json").json["unknown"] == ["."]


@pytest.mark.network
@pytest.mark.full
def test_the_back_end_answers_for_a_project_that_it_would_not_build(kiln, tmp_path):
    (tmp_path / "setup.py").write_text(
        "from setuptools import setup\nsetup(name='lab', install_requires='six'.split())"
    )
    for name in ("train.py", "detect.py"):
        (tmp_path / name).touch()
    assert kiln("init").code == 0
    assert kiln("import", ".", "--json").json["pip"] == ["six"]


@pytest.mark.network
@pytest.mark.full
def test_the_back_end_answers_under_a_setuptools_that_needs_wheel(kiln, tmp_path):
    (tmp_path / "pyproject.toml").write_text('[build-system]\nrequires = ["setuptools==69.5.1"]')
    (tmp_path / "setup.py").write_text(
        "import setuptools\nsetuptools.setup(name='lab', install_requires='six'.split())"
    )
    assert kiln("init").code == 0
    assert "six" in kiln("import", ".", "--json").json["pip"]


@pytest.mark.network
@pytest.mark.full
def test_the_back_end_answers_where_the_set_up_asks_torch_about_itself(kiln, tmp_path):
    asks = "import os, torch\nos.path.dirname(torch.__file__), 'OpenMP' in torch.__config__.parallel_info()\n"
    (tmp_path / "setup.py").write_text(
        f"{asks}import setuptools\nsetuptools.setup(name='lab', install_requires='six'.split())"
    )
    assert kiln("init").code == 0
    assert "six" in kiln("import", ".", "--json").json["pip"]


@pytest.mark.parametrize(("channel", "conda"), [("conda-forge", "aiohttp=3.8.5"), ("defaults", "aiohttp")])
def test_an_export_from_another_channel_is_a_preference(tmp_path, catalog, channel, conda):
    (tmp_path / "e.yml").write_text(f"channels: [{channel}]\ndependencies: [tk=8.6.12, aiohttp=3.8.5]")
    spec = plan_spec(Spec(version=2, env=str(tmp_path / "e.yml")), catalog).spec
    assert spec.conda == (conda,) and "aiohttp=3.8.5" in (*spec.conda, *spec.prefer_conda)


OLD_EXPORT = "dependencies: [python=3.6.13, pytorch=1.7.1, torchvision=0.8.2, cudatoolkit=11.0.221]\n"


def test_pins_that_are_too_old_for_the_target_get_a_spec_that_plans(kiln):
    Path("environment.yml").write_text(OLD_EXPORT)
    started = kiln("init", "--driver", "550.54.15", "--gpu", "A100")
    assert "The spec has `nearest: true`" in started.stderr and "for torch==1.7.1" in started.stderr
    assert "\nnearest: true\n" in Path("cudakiln.yaml").read_text()
    assert kiln("plan", "--json").json["frameworks"]["torch"].startswith("1.")


def test_a_version_that_the_user_gives_init_is_not_moved(kiln):
    Path("requirements.txt").write_text("torch\n")
    started = kiln("init", "--gpu", "H100", "--frameworks", "torch==1.12.1")
    assert "Pass --nearest" in started.stderr and "\nnearest" not in Path("cudakiln.yaml").read_text()


@pytest.mark.network
@pytest.mark.slow
def test_a_project_whose_back_end_fails_gets_a_spec_and_no_lock(kiln, tmp_path):
    (tmp_path / "setup.py").write_text(COMPUTED)
    started = kiln("init")
    assert started.code == 0 and "needs.txt" in started.stderr and "Mend its setup.py" in started.stderr
    assert "env: ." in (tmp_path / "cudakiln.yaml").read_text()
    locked = kiln("lock")
    assert locked.code == 2 and "Mend its setup.py" in locked.stderr
    assert not (tmp_path / "cudakiln.lock.yaml").exists()
