"""The folder from `render --fetch` builds with the engines' own commands, and no cudakiln."""

import json
import os
import pwd
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from support.building import ROOT, SMALL, SMALL_NAME, cudakiln, in_sif, need
from support.docker_daemon import docker_build, docker_command, docker_daemon, docker_run  # noqa: F401

from cudakiln.engines.apptainer import Apptainer

pytestmark = pytest.mark.image


@pytest.fixture(scope="module")
def recipe(small_build, tmp_path_factory):
    folder = tmp_path_factory.mktemp("plain")
    cudakiln("render", "--fetch", *SMALL, "--name", "test-plain", cwd=folder)
    yield folder / "images/recipes/test-plain"
    shutil.rmtree(folder)


def passed(report):
    return {each["name"] for each in json.loads(report)["checks"] if each["status"] == "pass"}


@pytest.mark.full
def test_docker_build(recipe, docker_daemon):  # noqa: F811
    docker_command("build", "--network", "host", "--force-rm", "--tag", "cudakiln:test-by-hand", recipe)
    assert {"toolkit", "link", "libaio", "cufile"} <= passed(
        docker_run("cudakiln:test-by-hand", "test_cuda", "--json").stdout
    )
    assert "inputs/conda" not in docker_command("history", "--no-trunc", "cudakiln:test-by-hand").stdout

    docker_build(recipe.parents[2], "test-plain", *SMALL, "--no-smoke")
    images = json.loads(docker_command("inspect", "cudakiln:test-by-hand", "cudakiln:test-plain").stdout)
    for key in ("Env", "Labels", "Entrypoint", "Cmd", "User", "WorkingDir"):
        assert images[0]["Config"].get(key) == images[1]["Config"].get(key)
    docker_command("rmi", "cudakiln:test-by-hand")


@pytest.mark.full
def test_apptainer_build_with_fakeroot(recipe):
    name = os.environ.get("CUDAKILN_TEST_USER") if os.geteuid() == 0 else pwd.getpwuid(os.geteuid()).pw_name
    need(name and f"{name}:" in Path("/etc/subuid").read_text(), "CUDAKILN_TEST_USER names no user with a subuid range")
    user = pwd.getpwnam(name)
    as_user = {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []} if os.geteuid() == 0 else {}
    with tempfile.TemporaryDirectory(dir="/var/tmp") as temporary:
        folder = shutil.copytree(recipe, Path(temporary) / SMALL_NAME)
        # The one in our cache is private, so that user gets an engine of their own.
        fetching = [sys.executable, ROOT / "scripts/conda_tool.py", "apptainer"]
        fetched = subprocess.check_output(fetching, env=os.environ | {"CUDAKILN_CACHE_DIR": temporary}, text=True)
        engine = Apptainer(Path(fetched.strip()) / "apptainer")
        subprocess.run(["chown", "-R", f"{user.pw_uid}:{user.pw_gid}", temporary], check=True)
        variables = engine.environment(Path(temporary)) | {"HOME": temporary, "USER": name}
        command = [engine.program, "build", "--fakeroot", "image.sif", "image.def"]
        subprocess.run(command, cwd=folder, env=variables, check=True, **as_user)
        image = shutil.copy(folder / "image.sif", recipe)
    assert {"toolkit", "link", "libaio", "cufile"} <= passed(in_sif(image, "test_cuda", "--json").stdout)
