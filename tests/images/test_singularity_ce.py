"""SingularityCE 3.9, from conda-forge, which knows no zstd."""

import asyncio
import json
import platform
import re
import shlex
import subprocess
import sys

import pytest
import rattler
from support.building import SMALL, SMALL_NAME, cudakiln, cudakiln_environment

from cudakiln.catalog import Catalog
from cudakiln.engines.session import open_context
from cudakiln.resolve.conda import CondaSolver

pytestmark = pytest.mark.full


@pytest.fixture(scope="module")
def singularity(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("singularity")
    with open_context(Catalog()) as context:
        records = CondaSolver(context, platform.machine(), platform.libc_ver()[1]).records(["singularityce 3.9.*"])
        asyncio.run(rattler.install(records, prefix, context.scratch / "packages", show_progress=False))
    configuration = prefix / "etc/singularity/singularity.conf"
    text = re.sub(r"(?m)^(mksquashfs|unsquashfs) path.*", "", configuration.read_text())
    configuration.write_text(
        text + "".join(f"\n{tool} path = {prefix}/bin/{tool}" for tool in ("mksquashfs", "unsquashfs")) + "\n"
    )
    return prefix / "bin"


def without_network(singularity, script, folder):
    """Its `build` calls its maker's cloud service unasked, so it gets a network namespace with nothing in it."""
    environment = cudakiln_environment(PATH=f"{singularity}:/usr/bin:/bin:/usr/sbin", HOME=folder)
    command = ["unshare", "--user", "--map-root-user", "--net", "sh", "-ec", script]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    return done


@pytest.fixture(scope="module")
def gzip_project(small_build, tmp_path_factory):
    folder = tmp_path_factory.mktemp("gzip")
    cudakiln("build", *SMALL, "--compression", "gzip", "--no-smoke", cwd=folder)
    return folder


def test_it_inspects_runs_tests_and_execs_our_gzip_image(singularity, gzip_project):
    image = f"images/{SMALL_NAME}/image.sif"
    script = f"""
        singularity inspect {image} | grep -q 'org.cudakiln.cuda: 12.8'
        singularity test --userns {image} >&2
        singularity run --userns {image} nvcc --version | grep -q 'release 12.8'
        singularity exec --userns {image} test_cuda --json --only link
    """
    assert json.loads(without_network(singularity, script, gzip_project).stdout)["checks"][0]["status"] == "pass"


def test_it_builds_our_image_and_gets_gzip_unasked(singularity, gzip_project):
    build = shlex.join([sys.executable, "-m", "cudakiln", "build", *SMALL, "--offline", "--driver", "570.124.06"])
    errors = without_network(singularity, build, gzip_project).stderr
    assert json.loads((gzip_project / "images" / SMALL_NAME / "build.json").read_text())["compression"] == "gzip"
    assert errors.splitlines()[-1].split()[:2] == ["singularity", "exec"]
