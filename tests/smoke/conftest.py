import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from tiny_libraries import library

import cudakiln.smoke
from cudakiln.smoke.node import read_node

IMAGE = {
    "version": 1,
    "name": "debian12-cuda12.1",
    "cuda": "12.1",
    "toolkit": "minimal",
    "min_driver": "525.60.13",
    "capabilities": {"min": "7.0", "max": "9.0"},
    "gpus": [],
    "frameworks": {},
    "fixes": {"driver-library-mismatch": "Reboot the node."},
}


class Run:
    def __init__(self, done):
        self.code, self.stdout, self.stderr = done.returncode, done.stdout, done.stderr

    def __getitem__(self, name):
        return next(check for check in json.loads(self.stdout)["checks"] if check["name"] == name)

    @property
    def names(self):
        return [check["name"] for check in json.loads(self.stdout)["checks"]]


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    """A copy that stands alone, as in an image."""
    folder = tmp_path_factory.mktemp("cudakiln") / "smoke"
    shutil.copytree(Path(cudakiln.smoke.__file__).parent, folder)
    return folder / "__main__.py"


@pytest.fixture
def smoke(installed, tmp_path):
    def run(*words, image=None, under=(), **variables):
        (tmp_path / "image.json").write_text(json.dumps({**IMAGE, **(image or {})}))
        (tmp_path / "scratch").mkdir(exist_ok=True)
        env = {
            "PATH": "/usr/bin:/bin",
            "HOME": "/nonexistent",
            "CUDA_HOME": tmp_path / "cuda",
            "TMPDIR": tmp_path / "scratch",
            "CUDAKILN_IMAGE_JSON": tmp_path / "image.json",
            **variables,
        }
        command = [*under, sys.executable, "-I", "-B", installed, *map(str, words)]
        env = {name: str(value) for name, value in env.items()}
        return Run(subprocess.run(command, env=env, cwd=tmp_path, capture_output=True, text=True, timeout=100))

    return run


@pytest.fixture(scope="session")
def driver_library(tmp_path_factory):
    source = Path(__file__).with_name("driver.c").read_text()
    return library(tmp_path_factory.mktemp("driver") / "libcuda.so.1", source=source)


@pytest.fixture
def driver(driver_library, tmp_path):
    """The variables that put a driver of some version on the load path."""

    def install(version="535.104.05", cuda=12020, gpus="NVIDIA A100:8.0", folder="driver", **more):
        file = tmp_path / folder / f"libcuda.so.{version}"
        file.parent.mkdir()
        shutil.copy(driver_library, file)
        os.symlink(file.name, file.with_name("libcuda.so.1"))
        return {"LD_LIBRARY_PATH": file.parent, "TEST_CUDA": cuda, "TEST_GPUS": gpus, **more}

    return install


@pytest.fixture
def no_gpu():
    if read_node().has_gpus:
        pytest.skip("needs a machine with no NVIDIA GPU")
