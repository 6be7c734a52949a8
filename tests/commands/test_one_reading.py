"""A project means the same, whichever way it is given."""

from pathlib import Path

import pytest
import yaml


@pytest.mark.parametrize("version", ["", "version: 1\n", "version: 2\n"])
def test_a_folders_own_spec_always_counts(kiln, version):
    Path("cudakiln.yaml").write_text(f"{version}frameworks: [jax]\n")
    assert list(kiln("plan", "--json").json["frameworks"]) == ["jax"]


def test_what_import_writes_is_used(kiln):
    Path("requirements.txt").write_text("torch==2.4.1\n")
    Path("cudakiln.yaml").write_text(kiln("import", "requirements.txt").stdout)
    assert yaml.safe_load(Path("cudakiln.yaml").read_text())["version"] == 3
    assert kiln("plan", "--json").json["frameworks"] == {"torch": "2.4.1"}


def test_another_tools_spec_is_passed_over_aloud(kiln):
    Path("spec.yaml").write_text("openapi: 3.0.0\n")
    outcome = kiln("plan")
    assert (outcome.code, "Passed over spec.yaml" in outcome.stderr) == (0, True)


def test_a_matrix_reads_a_project_as_the_flag_does(kiln):
    Path("pyproject.toml").write_text(
        '[project]\nname = "a"\ndependencies = ["six"]\noptional-dependencies = {gpu = ["jax[cuda12]"]}\n'
    )
    Path("matrix.yaml").write_text("base: [rocky9]\ndefaults: {env: pyproject.toml}\n")
    alone = kiln("plan", "--env", "pyproject.toml", "--json").json
    [cell] = kiln("matrix", "matrix.yaml", "--json").json["cells"]
    assert (cell["plan"]["cuda"], cell["plan"]["frameworks"]) == (alone["cuda"], {})


@pytest.mark.parametrize(
    ("key", "package"),
    [("pip", "jax[cpu]"), ("pip", "tensorflow-cpu"), ("pip", "torch==2.4.1+cpu"), ("conda", "pytorch-cpu")],
)
def test_a_cpu_build_that_is_named_stays_one(kiln, key, package):
    Path("a.yaml").write_text(f"version: 3\nframeworks: [none]\n{key}: ['{package}']\n")
    Path("e.yml").write_text(f"dependencies:\n- {package if key == 'conda' else {'pip': [package]}}\n")
    for flags in (("--spec", "a.yaml"), ("--env", "e.yml")):
        assert kiln("plan", *flags, "--json").json["frameworks"] == {}
    assert kiln("import", "e.yml", "--json").json[key] == [package]
