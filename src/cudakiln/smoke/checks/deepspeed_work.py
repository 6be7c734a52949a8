"""DeepSpeed's I/O as jobs use it: a GPU tensor through gds_handle, and ZeRO stage 3 with NVMe offload."""

from __future__ import annotations

import importlib
import importlib.util
import os
import resource
import sys
import tempfile
from pathlib import Path
from typing import Any

from .. import distributions, frameworks, libraries
from ..child import Child, guard
from ..context import Context
from ..outcome import Failure, Skip
from ..programs import build
from . import deepspeed_ops, storage

_ELEMENTS = 1 << 20
# DeepSpeed swaps only a tensor of a megabyte or more.
_WIDTH, _STEPS = 1024, 3
# Either takes a few seconds, once the ops are built.
_PATIENCE = 120


def _use_built_ops(context: Context, torch: Any) -> None:
    """An op that an earlier check of this run built is loaded as it is."""
    deepspeed_ops.hurry_compiles(context, torch)
    compile_op = torch.utils.cpp_extension.load

    def load(name: str, sources: list[str], **options: Any) -> Any:
        built = Path(context.scratch, f"{name}.built")
        if not built.exists():
            return compile_op(name, sources, **options)
        specification = importlib.util.spec_from_file_location(built.resolve().name.partition(".")[0], built.resolve())
        assert specification and specification.loader
        module = importlib.util.module_from_spec(specification)
        specification.loader.exec_module(module)
        return module

    torch.utils.cpp_extension.load = load


def gds_handle_on_gpu(context: Context) -> str:
    folder = storage.try_cufile(context)
    torch = deepspeed_ops.start(context, on_gpu=True)
    builder = deepspeed_ops.builder_of("gds")
    _use_built_ops(context, torch)
    op = builder.load(False)
    with tempfile.NamedTemporaryFile(dir=folder, prefix=".test_cuda-") as file, guard(_PATIENCE, "gds_handle"):
        handle = op.gds_handle(1 << 20, 8, False, True, 1)
        expected = torch.arange(1, _ELEMENTS + 1, dtype=torch.int32, device="cuda")
        written, back = (handle.new_pinned_device_tensor(_ELEMENTS, expected) for _ in range(2))
        written.copy_(expected)
        back.zero_()
        torch.cuda.synchronize()
        offset = [0] if "file_offset" in handle.sync_pwrite.__doc__ else []
        statuses = [handle.sync_pwrite(written, file.name, *offset), handle.sync_pread(back, file.name, *offset)]
        same = torch.equal(back, expected)
        for tensor in (written, back):
            handle.free_pinned_device_tensor(tensor)
    if min(statuses) < 0:
        raise Failure(f"gds_handle's write and read returned {statuses}")
    if not same:
        raise Failure("gds_handle read back another tensor than it wrote", "wrong-result")
    return "a GPU tensor made the round trip through gds_handle"


def _model(torch: Any) -> Any:
    torch.manual_seed(0)
    return torch.nn.Sequential(torch.nn.Linear(_WIDTH, _WIDTH), torch.nn.Tanh(), torch.nn.Linear(_WIDTH, _WIDTH))


def _train(torch: Any, model: Any, device: str, step: Any) -> list[float]:
    torch.manual_seed(1)
    inputs = torch.randn(8, _WIDTH).to(device)
    losses = []
    for _ in range(_STEPS):
        loss = (model(inputs) - inputs).square().mean()
        step(loss)
        losses.append(loss.item())
    return losses


def _plain_losses(torch: Any) -> list[float]:
    model = _model(torch)
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-3, weight_decay=0)

    def step(loss: Any) -> None:
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()

    return _train(torch, model, "cpu", step)


def _be_the_only_rank(torch: Any, backend: str) -> None:
    """Also under a launcher, where each rank tests its own node."""
    os.environ.update(
        RANK="0", LOCAL_RANK="0", WORLD_SIZE="1", LOCAL_SIZE="1", MASTER_ADDR="127.0.0.1", MASTER_PORT="0"
    )
    os.environ.update(GLOO_SOCKET_IFNAME="lo", NCCL_SOCKET_IFNAME="lo")
    os.environ.pop("OMPI_COMM_WORLD_LOCAL_RANK", None)
    store = torch.distributed.FileStore(os.path.abspath("meeting"), 1)
    torch.distributed.init_process_group(backend, store=store, rank=0, world_size=1)
    sys.modules["deepspeed"].init_distributed(backend, auto_mpi_discovery=False)


def _zero(context: Context, torch: Any, device: str, optimizer_class: Any) -> str:
    deepspeed_ops.builder_of("async_io").load(False)
    model = _model(torch)
    optimizer = optimizer_class(model.parameters(), lr=1e-3, weight_decay=0)
    with deepspeed_ops.direct_file(context) as file, tempfile.TemporaryDirectory(
        dir=os.path.dirname(os.path.abspath(file)), prefix=".test_cuda-"
    ) as folder, guard(_PATIENCE, "ZeRO stage 3 with NVMe offload"):
        offload = {"device": "nvme", "nvme_path": folder, "buffer_count": 5}
        config = {
            "train_micro_batch_size_per_gpu": 8,
            "zero_force_ds_cpu_optimizer": False,
            "zero_allow_untested_optimizer": True,
            "zero_optimization": {
                "stage": 3,
                "offload_optimizer": offload,
                "offload_param": {**offload, "buffer_size": 4 * _WIDTH**2, "max_in_cpu": 0},
                "sub_group_size": _WIDTH**2,
                "reduce_bucket_size": 4 * _WIDTH**2,
            },
        }
        _be_the_only_rank(torch, "gloo" if device == "cpu" else "nccl")
        engine = sys.modules["deepspeed"].initialize(model=model, optimizer=optimizer, config=config)[0]

        def step(loss: Any) -> None:
            engine.backward(loss)
            engine.step()

        losses = _train(torch, engine, device, step)
        swapped = sum(path.stat().st_size for path in Path(folder).rglob("*.swp"))
    if not swapped:
        raise Failure("ZeRO trained, but swapped nothing to disk")
    frameworks.compare({"the loss under ZeRO": losses}, {"the loss under ZeRO": _plain_losses(torch)}, device)
    return f"{_STEPS} steps of ZeRO stage 3 agree with plain torch, with {swapped >> 20} MiB swapped through async_io"


def zero_on_cpu(context: Context) -> str:
    """This tests the image, so the builder's memlock limit must not decide it."""
    # Until its I/O had pinned memory of its own, DeepSpeed pinned through the GPU's driver. Its files tell, as the
    # older of those releases don't even import for the CPU.
    installed = distributions.find("deepspeed")
    if installed and not any(file.endswith("op_builder/pin_memory.py") for file in installed.files):
        raise Skip(f"DeepSpeed {installed.version} can offload to NVMe only from a GPU")
    preload = f"{build('cc', 'no_mlock.c', '-shared', '-fPIC')} {os.environ.get('LD_PRELOAD', '')}"
    return str(Child("deepspeed_work:train_on_cpu", context, env={**os.environ, "LD_PRELOAD": preload}).result())


def zero_on_gpu(context: Context) -> str:
    """Only one who names a folder means to offload, and must hear of a low memlock limit as a failure."""
    hard_limit = resource.getrlimit(resource.RLIMIT_MEMLOCK)[1]
    resource.setrlimit(resource.RLIMIT_MEMLOCK, (hard_limit, hard_limit))
    try:
        return str(Child("deepspeed_work:train_on_gpu", context).result())
    except Failure as failure:
        if "mlock failed" not in failure.detail:
            raise
        limit = f"DeepSpeed could not lock its swap buffers under a memlock limit of {hard_limit >> 10} KiB"
        if context.io_dir:
            raise Failure(limit, "memlock-too-low") from None
        raise Skip(f"memlock-too-low: {limit}") from None


def train_on_cpu(context: Context) -> str:
    frameworks.hide_gpus()
    os.environ["DS_ACCELERATOR"] = "cpu"
    torch = frameworks.load(context, "torch")
    deepspeed = frameworks.load(context, "deepspeed")
    importlib.import_module("torch.utils.cpp_extension")
    # One rank has no use for the CPU's collectives, whose build takes a minute.
    deepspeed.ops.__compatible_ops__.update(deepspeed_shm_comm=False, deepspeed_ccl_comm=False)
    _use_built_ops(context, torch)
    libraries.load_driver_or_stub(context)
    return _zero(context, torch, "cpu", torch.optim.AdamW)


def train_on_gpu(context: Context) -> str:
    torch = deepspeed_ops.start(context, on_gpu=True)
    torch.cuda.init()
    _use_built_ops(context, torch)
    return _zero(context, torch, "cuda", importlib.import_module("deepspeed.ops.adam").DeepSpeedCPUAdam)
