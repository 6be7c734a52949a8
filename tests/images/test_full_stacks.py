"""The multi-gigabyte images. Each takes minutes, and about 25 GB while it is built."""

import json
import re

import pytest
from support.building import ROOT, cudakiln, in_sif

from cudakiln.host.files import remove_tree

pytestmark = pytest.mark.full

OPS = {"aio-op", "gds-op", "fused-adam-op"}
TOOLKIT = {"toolkit", "link", "libaio", "cufile"}
FOUR = {"torch", "jax", "openmm", "deepspeed", "imports"}


@pytest.fixture
def build(tmp_path):
    def run(*flags):
        done = cudakiln("build", "--base", "debian12", "--name", "image", *flags, cwd=tmp_path)
        checks = json.loads((tmp_path / "images/image/smoke.json").read_text())["checks"]
        done.passed = {check["name"]: check["detail"] for check in checks if check["status"] == "pass"}
        done.image = tmp_path / "images/image/image.sif"
        return done

    yield run
    remove_tree(tmp_path / "images")


@pytest.mark.parametrize("cuda", ["11.8", "13.0"])
def test_a_toolkit_alone(build, cuda):
    done = build("--cuda", cuda, "--frameworks", "none")
    assert set(done.passed) >= TOOLKIT
    assert f"release {cuda}" in in_sif(done.image, "nvcc", "--version").stdout


@pytest.mark.parametrize(("cuda", "frameworks"), [("12.8", FOUR | {"tensorflow"}), ("13.0", FOUR)])
def test_a_shipped_stack(build, cuda, frameworks):
    assert set(build("--cuda", cuda).passed) >= TOOLKIT | OPS | frameworks


def test_the_shipped_stack_for_driver_510(build):
    passed = build("--driver", "510.85.02", "--gpu", "A100").passed
    assert set(passed) >= TOOLKIT | OPS | FOUR | {"tensorflow"}
    assert "NVRTC 11.6" in passed["openmm"]


def test_deepnvme_links(build):
    done = build("--cuda", "12.1", "--frameworks", "torch==2.4.1,deepspeed==0.15.1")
    assert set(done.passed) >= OPS
    assert "nvcc version" in in_sif(done.image, "env", "DS_ACCELERATOR=cuda", "ds_report").stdout


def test_cuda_compat_is_there_and_off_the_load_path(build):
    done = build(
        "--cuda", "13.0", "--driver", "535.104.05", "--gpu", "A100", "--frameworks", "none", "--toolkit", "minimal"
    )
    assert in_sif(done.image, "test", "-e", "/toolkit/compat/libcuda.so.1").returncode == 0
    assert "compat" not in in_sif(done.image, "printenv", "LD_LIBRARY_PATH").stdout


def test_an_extension_and_prebuilt_ops(build):
    spec = ROOT / "examples/extension/spec.yaml"
    done = build("--spec", spec)
    assert {"compiled", "prebuilt-ops", "aio-op"} <= set(done.passed)
    listing = in_sif(
        done.image, "sh", "-c", "cuobjdump --list-elf /compiled/lib/python3*/site-packages/axpy*.so"
    ).stdout
    assert set(re.findall(r"sm_\d+", listing)) == {"sm_80", "sm_90"}
    assert in_sif(done.image, "sh", "-c", "ls /usr/lib/*/libibverbs/libmlx5*").returncode == 0
    assert re.search(r"compiled +cached", build("--spec", spec, "--driver", "535.104.05").stderr)
