"""Another user of this host, and a cudakiln that is installed where they can reach it."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from support.building import ROOT, need
from uv import find_uv_bin

from cudakiln.host.files import remove_tree


def uv(*words):
    subprocess.run([find_uv_bin(), "--quiet", *map(str, words)], check=True)


@pytest.fixture(scope="session")
def public_folder():
    """pytest's own is closed to other users."""
    folder = Path(tempfile.mkdtemp(prefix="cudakiln-users-", dir="/var/tmp"))
    folder.chmod(0o755)
    yield folder
    remove_tree(folder)


def install(folder, requirement):
    python = "/usr/bin/python3" if os.geteuid() == 0 else sys.executable
    need(subprocess.run([python, "-c", "import tomllib"]).returncode == 0, "other users have no Python 3.11")
    uv("venv", "--python", python, folder)
    uv("pip", "install", "--link-mode", "copy", "--python", folder / "bin/python", requirement)
    return folder / "bin"


@pytest.fixture(scope="session")
def from_wheel(public_folder):
    uv("build", "--wheel", "--out-dir", public_folder / "dist", ROOT)
    return install(public_folder / "from-wheel", next(public_folder.glob("dist/*.whl")))
