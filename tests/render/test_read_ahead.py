"""`import torch` has its slowest libraries loaded ahead by other processes."""

import fcntl
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

TEMPLATE = Path(__file__).parents[2] / "templates/read_ahead.py"
# By the time that this runs, all that a start and an exit need has been read.
NOTES_ITS_LOADING = """#include <stdio.h>
__attribute__((destructor)) void note(void) { puts("noise"); fflush(0); fopen(MARK, "w"); }
"""
USER = """
import os, _cudakiln_read_ahead, torch
try:
    os.wait()
except ChildProcessError:
    print(torch.inner.size)
"""

pytestmark = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="it needs a second core")


@pytest.fixture
def loaded_ahead(tmp_path):
    for name, library in (("cpu", "torch/lib/libtorch_cpu.so"), ("blas", "nvidia/cublas/lib/libcublasLt.so.12")):
        (tmp_path / library).parent.mkdir(parents=True)
        compiler = ["gcc", "-shared", "-fPIC", f'-DMARK="{tmp_path}/{name}.loaded"', "-xc", "-", "-o", library]
        subprocess.run(compiler, input=NOTES_ITS_LOADING, text=True, cwd=tmp_path, check=True)
    (tmp_path / "torch/__init__.py").write_text("from . import inner")
    (tmp_path / "torch/inner.py").write_text("size = 3")
    shutil.copy(TEMPLATE, tmp_path / "_cudakiln_read_ahead.py")

    def run(container):
        variables = {"PYTHONPATH": str(tmp_path), "SINGULARITY_CONTAINER": container}
        result = subprocess.run([sys.executable, "-c", USER], env=variables, capture_output=True, text=True)
        assert (result.stdout, result.stderr) == ("3\n", "")
        helpers = ["pgrep", "--full", f"{tmp_path}/_cudakiln_read_ahead.py"]
        while subprocess.run(helpers, capture_output=True).stdout:
            time.sleep(0.05)
        return {mark.stem for mark in tmp_path.glob("*.loaded")}

    return run


def test_the_importer_sees_nothing_of_it(loaded_ahead):
    assert loaded_ahead("/images/work.sif") == {"cpu", "blas"}


def test_an_unpacked_image_needs_none(loaded_ahead):
    assert loaded_ahead("/images/sandbox") == set()


def test_a_library_that_another_rank_is_loading_is_left_to_it(loaded_ahead, tmp_path):
    with open(tmp_path / "torch/lib/libtorch_cpu.so") as library:
        fcntl.flock(library, fcntl.LOCK_EX)
        assert loaded_ahead("work.sif") == {"blas"}
