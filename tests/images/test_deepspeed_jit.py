"""test_cuda hurries DeepSpeed's builds. This shows that they also work as a job runs them, with nothing changed."""

import os
from pathlib import Path

import pytest
from support.building import cudakiln, in_sif

pytestmark = [pytest.mark.image, pytest.mark.full]

ROUND_TRIP = """
import torch
from deepspeed.ops.op_builder import AsyncIOBuilder

handle = AsyncIOBuilder().load().aio_handle()
written, back = (handle.new_cpu_locked_tensor(1 << 20, torch.zeros(1)) for _ in range(2))
written.copy_(torch.arange(1 << 20))
handle.sync_pwrite(written, "/mnt/swap")
handle.sync_pread(back, "/mnt/swap")
print("same:", torch.equal(written, back), "last:", int(back[-1]))
"""


def test_deepspeeds_own_jit_builds_async_io(tmp_path):
    image = os.environ.get("CUDAKILN_TEST_DEEPSPEED_IMAGE")
    if not image:
        flags = ["--base", "debian12", "--cuda", "13.0", "--frameworks", "torch==2.11.0,deepspeed==0.20.3"]
        cudakiln("build", *flags, "--name", "jit", "--no-smoke", cwd=tmp_path)
        image = tmp_path / "images/jit/image.sif"
    command = ["env", "HOME=/mnt", "TORCH_EXTENSIONS_DIR=/mnt/built", "python", "-c", ROUND_TRIP]
    done = in_sif(Path(image), *command, flags=["--no-home", "--bind", f"{tmp_path}:/mnt"])
    assert f"same: True last: {(1 << 20) - 1}" in done.stdout, done.stderr[-3000:]
    assert len(list(tmp_path.glob("built/async_io/*.o"))) > 5


def test_a_deepspeed_that_asks_for_the_gpu_on_import_passes_without_one(tmp_path):
    flags = ["--base", "debian12", "--cuda", "12.6", "--frameworks", "torch==2.7.0,deepspeed==0.16.7"]
    assert "aio-op" in cudakiln("build", *flags, cwd=tmp_path).stderr.partition("Passed:")[2].splitlines()[0]
