"""install.py, as a login node's own Python runs it."""

import ast
import os
import subprocess
import sys

import pytest
from support.building import ROOT
from support.debian_files import shared_context

from cudakiln import __version__
from cudakiln.engines.host_tools import fetch_tool

SCRIPT = ROOT / "install.py"


def install(home, *flags, python=sys.executable):
    return subprocess.run(
        [python, SCRIPT, *flags], env=os.environ | {"HOME": str(home)}, capture_output=True, text=True
    )


def test_python_3_6_reads_it():
    assert ast.parse(SCRIPT.read_text(), feature_version=(3, 6)).body


@pytest.mark.parametrize("name", [".local/bin/cudakiln", ".local/lib/cudakiln/notes"])
def test_it_replaces_nothing_that_it_did_not_write(tmp_path, name):
    (tmp_path / name).parent.mkdir(parents=True)
    (tmp_path / name).write_text("mine")
    done = install(tmp_path)
    assert (done.returncode, "fix: " in done.stderr, (tmp_path / name).read_text()) == (1, True, "mine")


def test_an_archive_that_is_not_conda_forge_s_is_not_run(tmp_path):
    for subdir in ("linux-64", "linux-aarch64"):
        (tmp_path / subdir).mkdir()
        (tmp_path / subdir / "micromamba-2.9.0-0.tar.bz2").write_text("<html>")
    assert "is not conda-forge's" in install(tmp_path, "--channel", tmp_path.as_uri()).stderr


@pytest.mark.full
@pytest.mark.parametrize("release", ["3.6", "3.9"])
def test_it_installs_and_then_upgrades(tmp_path, monkeypatch, release):
    with shared_context() as context:
        monkeypatch.setenv("CUDAKILN_CACHE_DIR", str(tmp_path / "cache"))
        python = fetch_tool("python", context, f"python {release}.*") / "python"
    for _ in range(2):
        done = install(tmp_path, python=python)
        assert (done.returncode, f"cudakiln {__version__}" in done.stdout) == (0, True), done.stderr
    (tmp_path / "yaml.py").write_text("raise SystemExit('a module of the site')")
    plan = [tmp_path / ".local/bin/cudakiln", "plan", "--driver", "550.54.15"]
    subprocess.run(plan, env=os.environ | {"PYTHONPATH": str(tmp_path)}, cwd=tmp_path, check=True)
