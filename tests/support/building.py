"""Real builds for the tests. They share the user's cache, so that the small image is made once."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from cudakiln.engines.apptainer import find_apptainer
from cudakiln.host.folders import cache_folder

ROOT = Path(__file__).parents[2]
# Read before any test changes the environment.
SHARED_CACHE = cache_folder()
SMALL = ("--base", "debian12", "--cuda", "12.8", "--frameworks", "none", "--toolkit", "minimal")
SMALL_NAME = "debian12-cuda12.8"
SMALL_SPEC = {"base": "debian12", "cuda": "12.8", "frameworks": ["none"], "toolkit": "minimal"}


def cudakiln_environment(**changes):
    return (
        os.environ | {"CUDAKILN_CACHE_DIR": str(SHARED_CACHE)} | {name: str(value) for name, value in changes.items()}
    )


def cudakiln(*words, cwd, check=True, **variables):
    """Run the command as a user would, in a process of its own."""
    command = [sys.executable, "-m", "cudakiln", *map(str, words)]
    done = subprocess.run(command, cwd=cwd, env=cudakiln_environment(**variables), capture_output=True, text=True)
    assert not check or done.returncode == 0, done.stderr[-4000:]
    return done


def write_spec(folder, name="spec.yaml", **keys):
    """The small image's spec, with more keys. JSON is YAML."""
    path = Path(folder) / name
    path.write_text(json.dumps(SMALL_SPEC | keys, ensure_ascii=False))
    return path


def apptainer():
    """The engine that the builds used."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CUDAKILN_CACHE_DIR", str(SHARED_CACHE))
        return find_apptainer()


def in_sif(image, *command, flags=(), action="exec", env=None):
    engine = apptainer()
    words = [engine.program, "--quiet", action, *engine.exec_flags(Path(image)), *flags, image, *command]
    return subprocess.run(words, env=engine.environment() | (env or {}), capture_output=True, text=True)


def need(condition, reason):
    """In CI, what .ci/run should have provided must be there. Elsewhere the test skips."""
    if not condition:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def need_program(name):
    found = shutil.which(name, path=os.environ["PATH"] + ":/usr/sbin:/sbin")
    need(found, f"{name} is not installed; .ci/run installs it")
    return found
