import json
import os
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings
from support.building import SMALL, SMALL_NAME, cudakiln

from cudakiln.catalog import Catalog
from cudakiln.cli import main

settings.register_profile("seeded", derandomize=True, max_examples=100, deadline=None, database=None)
settings.load_profile("seeded")


@dataclass
class Outcome:
    code: int
    stdout: str
    stderr: str

    @property
    def json(self):
        return json.loads(self.stdout)


@pytest.fixture(scope="session")
def catalog():
    return Catalog()


@pytest.fixture
def kiln(capsys, monkeypatch, tmp_path):
    """Run a cudakiln command in this process, in an empty folder and with no settings of the user's."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CUDAKILN_CONFIG_DIR", str(tmp_path / "config"))
    monkeypatch.setenv("CUDAKILN_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "home-cache"))

    def run(*words):
        code = main([str(word) for word in words])
        return Outcome(code, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def small_build(tmp_path_factory):
    """The folder of a real image with a minimal CUDA 12.8 toolkit and no framework. Tests must leave it as it is."""
    folder = tmp_path_factory.mktemp("small")
    cudakiln("build", *SMALL, cwd=folder)
    return folder / "images" / SMALL_NAME


@pytest.fixture(scope="session")
def torch_image(tmp_path_factory):
    if given := os.environ.get("CUDAKILN_TEST_TORCH_IMAGE"):
        return Path(given).absolute()
    folder = tmp_path_factory.mktemp("torch")
    frameworks = "torch==2.4.1,deepspeed==0.15.1"
    cudakiln("build", "--base", "debian12", "--cuda", "12.1", "--frameworks", frameworks, "--no-smoke", cwd=folder)
    return folder / "images/debian12-cuda12.1"
