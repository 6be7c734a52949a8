import hashlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from tiny_libraries import library, write

import cudakiln.smoke
from cudakiln.catalog import Catalog
from cudakiln.diagnose.logs.rules import recognisers
from cudakiln.smoke.node import read_node
from cudakiln.smoke.recognise import PATTERNS_FILE

IMAGE = {
    "version": 1,
    "name": "debian12-cuda12.1",
    "cuda": "12.1",
    "math_libraries": Catalog().libraries.math_sonames(12),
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
def installed(tmp_path_factory, catalog):
    """A copy that stands alone, as in an image."""
    folder = tmp_path_factory.mktemp("cudakiln") / "smoke"
    shutil.copytree(Path(cudakiln.smoke.__file__).parent, folder)
    (folder / PATTERNS_FILE).write_text(json.dumps(recognisers(catalog)))
    return folder / "__main__.py"


@pytest.fixture
def smoke(installed, tmp_path):
    def run(*words, image=None, under=(), python=sys.executable, **variables):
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
        command = [*under, python, "-I", "-B", installed, *map(str, words)]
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
def install(tmp_path):
    """Put a package in tmp_path/prefix, as an installer would. A file's name may lead out of site-packages."""
    site = tmp_path / "prefix/lib/site"
    site.mkdir(parents=True)

    def add(name, files, entry_points=""):
        rows = []
        for file, text in files.items():
            write(Path(os.path.normpath(site / file)), text, 0o755)
            rows.append(f"{file},sha256={hashlib.sha256(text.encode()).hexdigest()},{len(text)}\n")
        folder = site / f"{name.replace('-', '_')}-1.0.dist-info"
        write(folder / "METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
        write(folder / "RECORD", "".join(rows))
        write(folder / "entry_points.txt", entry_points)

    add.site = site
    add.variables = {"PYTHONPATH": site, "PATH": f"{tmp_path}/prefix/bin:/usr/bin:/bin"}
    return add


@pytest.fixture
def no_gpu():
    if read_node().has_gpus:
        pytest.skip("needs a machine with no NVIDIA GPU")
