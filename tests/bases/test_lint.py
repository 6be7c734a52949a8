"""Every valid pair of a base and a CUDA release renders, and passes shellcheck and hadolint."""

import dataclasses
import itertools
import subprocess
import sys
from pathlib import Path

import pytest
from support.building import ROOT

from cudakiln.model.errors import Refusal
from cudakiln.model.spec import Repository, Spec
from cudakiln.plan.planner import make_plan
from cudakiln.render.recipes import render_recipes, render_runtime_scripts
from cudakiln.workflows.planning import plan_spec
from cudakiln.workflows.specs import load_spec

EXAMPLE = ROOT / "examples/rocky9-science.yaml"
AWKWARD = """it's "$HOME" `id` \\ ; *"""


def every_key(base):
    vendor = Repository("vendor", "https://example.org/$releasever", "https://example.org/key", "stable", ("main",))
    return Spec(
        name="everything",
        base=base,
        from_image="docker://example.org/site/base:1",
        cuda="12.8",
        toolkit="minimal",
        toolkit_source="nvidia",
        devtools=True,
        on_cpu=("jax",),
        as_of="2025-01-01",
        python="3.12",
        frameworks=("torch", "deepspeed", "openmm"),
        target="cluster",
        driver="535.104.05",
        gpu=("A100",),
        arch="x86_64",
        compat=True,
        engine="docker",
        compression="gzip",
        plain=True,
        output="elsewhere",
        env="environment.yml",
        infiniband=False,
        mounts={"sources": "/data/sources"},
        system_packages=("git", "g++"),
        repositories=(vendor, *(("crb", "epel") if base.startswith("rocky") else ())),
        conda=("openbabel",),
        channels=("https://example.org/channel",),
        pip=("rich>=13",),
        indexes=("https://example.org/simple",),
        compiled=("flash-attn",),
        build_downloads=("Flash_Attn", "rich"),
        deepspeed_ops=("async_io", "gds", "cpu_adam", "fused_adam"),
        cpu_baseline="x86-64-v2",
        files={f"/opt/{AWKWARD}": "/data/file"},
        variables={"NOTE": AWKWARD, "PATH": "/opt/my tools"},
        binds=("/scratch",),
        labels={"org.example.note": AWKWARD},
        python_range=">=3.10",
        nearest=True,
        extra=("train",),
        group=("dev",),
        constraints=("numpy<3",),
        overrides=("rich>=12",),
        find_links=("https://example.org/wheels",),
        prefer=("rich==13.0.0",),
        prefer_conda=("openbabel==3.1.1",),
        mpi="openmpi",
        exclude=("*.ckpt",),
        secrets=("TOKEN",),
        tests=(f"echo {AWKWARD}",),
        gpu_tests=("true",),
        skip_checks=("cufile",),
        commands=(f"echo {AWKWARD}", "true\ntrue"),
    )


def valid_plans(catalog):
    releases = catalog.cuda.releases
    for base, cuda in itertools.product(catalog.bases, releases):
        # Every pair has a toolkit, though not every one has frameworks.
        try:
            yield make_plan(Spec(base=base, cuda=cuda), catalog)
        except Refusal:
            yield make_plan(Spec(base=base, cuda=cuda, frameworks=("none",)), catalog)
    for cuda, release in releases.items():
        for source in release.sources:
            yield make_plan(Spec(cuda=cuda, frameworks=("none",), toolkit_source=source), catalog)
    for base in catalog.bases:
        yield make_plan(every_key(base), catalog)
    yield plan_spec(load_spec(str(EXAMPLE)).spec, catalog)


@pytest.fixture(scope="module")
def texts(catalog):
    """Each distinct text, with the name of the first file that has it."""
    found = {}
    for number, plan in enumerate(valid_plans(catalog)):
        for name, text in (render_recipes(plan, catalog) | render_runtime_scripts(plan, catalog, "0")).items():
            found.setdefault(text, f"{number}-{plan.name}-{Path(name).name}")
    return found


def lint(program, texts, folder, *flags):
    assert texts
    for text, name in texts.items():
        (folder / name).write_text(text)
    command = [Path(sys.executable).with_name(program), *flags, *texts.values()]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


def shellcheck(texts, folder):
    return lint("shellcheck", texts, folder, "--norc", "--format=gcc")


def hadolint(texts, folder):
    return lint("hadolint", texts, folder, "--no-color", "--failure-threshold=style")


@pytest.mark.slow
def test_the_scripts_pass_shellcheck(texts, tmp_path):
    assert shellcheck({text: name for text, name in texts.items() if name.endswith(".sh")}, tmp_path) == (0, "")


@pytest.mark.slow
def test_the_dockerfiles_pass_hadolint(texts, tmp_path):
    assert hadolint({text: name for text, name in texts.items() if name.endswith("Dockerfile")}, tmp_path) == (0, "")


def test_the_linters_fail_on_a_fault(tmp_path):
    assert "SC2086" in shellcheck({"#!/bin/sh\nrm $1\n": "bad.sh"}, tmp_path)[1]
    assert "DL3006" in hadolint({"FROM example.org/base\n": "Dockerfile"}, tmp_path)[1]


def test_the_spec_with_every_key_has_every_key():
    spec, default = every_key("rocky8"), Spec()
    unset = [key.name for key in dataclasses.fields(Spec) if getattr(spec, key.name) == getattr(default, key.name)]
    assert unset == ["version"]


def test_the_science_example_is_short_and_fits_its_driver(catalog):
    plan = plan_spec(load_spec(str(EXAMPLE)).spec, catalog)
    assert len(EXAMPLE.read_text().splitlines()) < 25
    assert (plan.base.name, plan.cuda, plan.compatibility) == ("rocky9", "11.8", "minor-version")
    assert set(plan.frameworks) == {"torch", "jax", "tensorflow", "openmm"}
    assert "--enablerepo=crb" in render_recipes(plan, catalog)["layers/packages.sh"]
