"""A private folder to work in. The image and the home may be read-only, and /tmp may be tiny."""

from __future__ import annotations

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path

from .outcome import Failure

ROOM = 300 << 20  # nvcc's intermediate files for a torch extension, with a margin

_CACHES = (
    "XDG_CACHE_HOME",
    "TORCH_EXTENSIONS_DIR",
    "TORCHINDUCTOR_CACHE_DIR",
    "TRITON_CACHE_DIR",
    "OPENMM_CACHE_DIR",
    "KERAS_HOME",
)


def candidates() -> list[str]:
    named = [os.environ.get(name) for name in ("_CONDOR_SCRATCH_DIR", "TMPDIR")]
    return [folder for folder in (*named, "/tmp", "/var/tmp", "/dev/shm", ".") if folder]


def make_scratch(parents: Iterable[str], room: int) -> Path:
    """A new folder under the first parent that has the room, or else under the roomiest."""
    free: dict[str, int] = {}
    refused = []
    for parent in parents:
        try:
            free[parent] = shutil.disk_usage(parent).free
        except OSError as error:
            refused.append(f"{parent}: {error.strerror}")
    for parent in sorted(free, key=lambda parent: -min(free[parent], room)):
        try:
            return _runnable_folder(parent)
        except OSError as error:
            refused.append(f"{parent}: {error.strerror}")
    raise Failure(f"found no folder to write and run programs in ({'; '.join(refused)})", "no-space")


def _runnable_folder(parent: str) -> Path:
    folder = Path(tempfile.mkdtemp(prefix="test_cuda-", dir=parent)).resolve()
    try:
        trial = folder / "trial"
        trial.write_text("#!/bin/sh\n")
        trial.chmod(0o700)
        subprocess.call([str(trial)])
    except OSError:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    return folder


def environment(scratch: Path) -> dict[str, str]:
    """The user's environment, with all that a framework or a compiler writes pointed into the scratch folder."""
    variables = dict(os.environ)
    for name in ("HOME", "TMPDIR", *_CACHES):
        folder = scratch / name.lower()
        folder.mkdir(exist_ok=True)
        variables[name] = str(folder)
    # What the driver compiles from PTX can take minutes, and the job that follows can use it.
    variables.setdefault("CUDA_CACHE_PATH", str(scratch / "driver-cache"))
    # Under `docker run --user` the user may have no name, which torch asks for.
    variables.setdefault("USER", f"user{os.getuid()}")
    return variables
