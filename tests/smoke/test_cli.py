import ast
import json
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

import cudakiln.smoke
from cudakiln.smoke.registry import checks_for
from cudakiln.smoke.report import format_junit, format_table

FOLDER = Path(cudakiln.smoke.__file__).parent
FAILED = {"name": "link", "status": "fail", "detail": "\x1b[31m<a>\0\nb", "seconds": 1, "cause": "why", "fix": "how"}


@pytest.mark.parametrize(
    ("words", "told"),
    [
        (["--only", "aio-opp"], "Did you mean aio-op?"),
        (["--skip", "driver,tensorflwo"], "Did you mean tensorflow?"),
        (["--only", ""], "no check named ''"),
        (["--only", "link", "--skip", "link"], "no check to run"),
        (["--timeout", "nan"], "--timeout"),
        (["--io-dir", "absent"], "--bind"),
        (["--junit", "absent/report.xml"], "--junit"),
        (["--jobs", "0"], "--jobs"),
        (["--fast"], "--fast"),
    ],
)
def test_bad_input_is_refused_before_any_check(smoke, words, told):
    run = smoke("--json", *words)
    assert run.code == 2
    assert told in run.stderr
    assert set(json.loads(run.stdout)["error"]) == {"cause", "message", "fix"}


def test_a_missing_description_is_refused(smoke):
    run = smoke(CUDAKILN_IMAGE_JSON="absent.json")
    assert (run.code, "absent.json" in run.stderr) == (2, True)


def test_names_repeat_or_take_commas_and_each_ends_with_a_progress_line(smoke):
    run = smoke("--json", "--only", "JAX, aio_op", "--only", "torch")
    assert run.names == ["torch", "jax", "aio-op"]
    assert run.stderr.splitlines()[1] == "[2/3] jax: skip (0.0s)"
    assert run["jax"] == {"name": "jax", "status": "skip", "detail": "the image has no jax", "seconds": 0}


def test_quick_leaves_out_the_compiles(smoke):
    names = smoke("--json", "--quick", "--skip", "toolkit,link,libaio,cufile,driver").names
    assert "torch" in names
    assert not {"aio-op", "gds-op", "fused-adam-op", "toolkit"} & set(names)


def test_a_failure_reaches_the_table_and_junit_and_leaves_no_scratch(smoke, tmp_path):
    run = smoke("--only", "toolkit,torch", "--junit", "report.xml")
    assert run.code == 1
    assert "cause: cuda-home-invalid" in run.stdout
    suite = ElementTree.parse(tmp_path / "report.xml").find("testsuite")
    assert [suite.get(key) for key in ("tests", "failures", "skipped")] == ["2", "1", "1"]
    assert list((tmp_path / "scratch").iterdir()) == []


def test_each_rank_writes_its_own_junit_file(smoke, tmp_path):
    smoke("--only", "torch", "--junit", "report.xml", RANK=3, WORLD_SIZE=4)
    assert (tmp_path / "report.rank3.xml").exists()


def test_junit_survives_a_compilers_colour_codes():
    assert ElementTree.fromstring(format_junit([FAILED], "x").encode()).find(".//failure").get("message") == "<a>"


def test_the_table_groups_skips_by_reason_and_ends_with_the_failures():
    skips = [{"name": name, "status": "skip", "detail": "no GPU", "seconds": 0} for name in ("a-gpu", "b-gpu")]
    lines = format_table([FAILED, *skips]).splitlines()
    assert lines[0] == "skip  a-gpu, b-gpu: no GPU"
    assert [line.strip() for line in lines[-3:]] == ["cause: why", "fix: how", "0 passed, 1 failed, 2 skipped"]


def test_no_check_of_the_node_is_ever_reused():
    checks = {check.name: check for check in checks_for({})}
    on_the_node = {name for name in checks if name.endswith("-gpu")} | {"driver", "storage", "all-reduce", "mpi"}
    assert {name for name, check in checks.items() if not check.reusable} == on_the_node | {"tests"}
    assert all(check.gpu for check in checks.values() if check.preflight)


@pytest.mark.parametrize(("flags", "variables"), [(["--preflight"], {}), (["--quick"], {"CUDAKILN_PREFLIGHT": 1})])
def test_the_preflight_repeats_no_check_of_the_build(smoke, flags, variables):
    names = set(smoke("--json", *flags, **variables).names)
    frameworks = {"torch-gpu", "jax-gpu", "tensorflow-gpu", "openmm-gpu"}
    assert names == {"driver", "all-reduce", "mpi", "network-gpu", "nccl-gpu", *frameworks}


def test_every_check_names_a_real_function():
    for check in checks_for({}):
        module, _, function = check.function.partition(":")
        assert check.name == "driver" or f"\ndef {function}(" in (FOLDER / "checks" / f"{module}.py").read_text()


def test_the_code_is_python_37_on_the_standard_library():
    for file in FOLDER.rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text(), feature_version=(3, 7))):
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
            if isinstance(node, ast.ImportFrom) and not node.level:
                names = [node.module]
            assert {name.partition(".")[0] for name in names} <= sys.stdlib_module_names, file
