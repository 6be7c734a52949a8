"""Builds of one project, in which a reused check must never hide a fault, and the spec's own tests count."""

import json

import pytest
from support.building import SMALL_NAME, cudakiln, in_sif, write_spec
from tiny_libraries import write

pytestmark = [pytest.mark.image, pytest.mark.usefixtures("small_build")]

PROJECT = """[build-system]
requires = ["setuptools"]
build-backend = "setuptools.build_meta"
[project]
name = "mine"
version = "1"
"""


def build(folder, **keys):
    """What the build printed, and the rows of its report."""
    write_spec(folder, **keys)
    done = cudakiln("build", "--spec", "spec.yaml", "--json", cwd=folder, check=False)
    answer = json.loads(done.stdout)
    if "error" in answer:
        return answer["error"], {}
    report = json.loads((folder / "images" / SMALL_NAME / "smoke.json").read_text())
    return report, {check["name"]: check for check in report["checks"]}


def test_a_package_is_proved_and_one_that_hides_a_program_fails_the_build(tmp_path):
    write(tmp_path / "p/pyproject.toml", PROJECT)
    write(tmp_path / "p/mine.py", f"def main(): return 'not the real one'  # {tmp_path}")
    _, checks = build(tmp_path, pip=["./p"], tests=["python -c 'import mine'"])
    assert checks["toolkit"]["reused"] and checks["link"]["reused"]
    assert checks["packages"]["detail"] == "mine 1 imports"
    assert (checks["tests"]["status"], checks["tests"].get("reused")) == ("pass", None)

    write(tmp_path / "p/pyproject.toml", PROJECT + '[project.scripts]\nreadelf="mine:main"\n')
    assert "not the real one" in build(tmp_path, pip=["./p"])[0]["message"]


@pytest.mark.full
def test_commands_that_run_again_with_another_result_are_tested_again(tmp_path):
    """The spec's text stays the same. Only what the command does differs."""
    keys = {"files": {"/opt/setup.sh": "setup.sh"}, "commands": ["sh /o*/setup.sh"]}
    write(tmp_path / "setup.sh", "true")
    assert build(tmp_path, **keys)[1]["libaio"]["status"] == "pass"
    write(tmp_path / "setup.sh", "rm /usr/include/libaio.h")
    assert build(tmp_path, **keys)[0]["cause"] == "libaio-missing"


@pytest.mark.full
def test_a_failing_test_stops_the_build_unless_it_is_waived_on_the_record(tmp_path):
    assert build(tmp_path, tests=["echo why; false"])[0]["cause"] == "test-failed"
    assert not (tmp_path / "images" / SMALL_NAME).exists()
    assert "Did you mean tests?" in build(tmp_path, tests=["false"], skip_checks=["test"])[0]["fix"]
    report, checks = build(tmp_path, tests=["false"], skip_checks=["tests"])
    assert (report["skip_checks"], checks["tests"]["status"]) == (["tests"], "skip")
    record = in_sif(tmp_path / "images" / SMALL_NAME / "image.sif", "cat", "/cudakiln/image.json").stdout
    assert json.loads(record)["skip_checks"] == ["tests"]


@pytest.mark.full
@pytest.mark.parametrize(("mpi", "name"), [("openmpi", "Open MPI"), ("mpich", "MPICH")])
def test_mpi_reduces_and_fails_where_each_rank_is_alone(tmp_path, mpi, name):
    assert name in build(tmp_path, mpi=mpi)[1]["mpi-local"]["detail"]
    # As under an srun whose plug-in this MPI does not speak.
    step = ["env", "SLURM_PROCID=0", "SLURM_STEP_NUM_TASKS=2", "SLURM_STEP_NUM_NODES=2"]
    done = in_sif(tmp_path / "images" / SMALL_NAME / "image.sif", *step, "test_cuda", "--json", "--only", "mpi")
    assert json.loads(done.stdout)["checks"][0]["cause"] == "pmix-mismatch"
