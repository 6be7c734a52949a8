"""DeepSpeed: its ops compiled by its own builders as on a GPU node, and the prebuilt ones used as they are."""

from __future__ import annotations

import contextlib
import importlib
import mmap
import os
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any
from unittest import mock

from .. import frameworks, libraries, scratch, single_unit, workload
from ..context import Context, numbers
from ..outcome import Failure, Skip
from ..programs import SOURCES, machine_code

_BUILDERS = "deepspeed.ops.op_builder"
_SWAP_BYTES = 1 << 20


def deepspeed(context: Context) -> str:
    package = frameworks.load(context, "deepspeed")
    importlib.import_module(f"{_BUILDERS}.builder").assert_no_cuda_mismatch()
    importlib.import_module("deepspeed.env_report").main()
    libraries.audit(context)
    return f"DeepSpeed {package.__version__} imports and accepts this nvcc; ds_report runs"


def start(context: Context, on_gpu: bool = False) -> Any:
    """Import DeepSpeed as on a GPU node, and give torch. With no GPU it would choose other builders."""
    if not on_gpu:
        frameworks.hide_gpus()
    os.environ["DS_ACCELERATOR"] = "cuda"
    torch = frameworks.load(context, "torch")
    # Some releases ask on import whether the GPU runs their Triton kernels, and a Volta does not.
    volta = mock.patch.object(torch.cuda, "get_device_capability", lambda device=None: (7, 0))
    with contextlib.nullcontext() if on_gpu else volta:
        frameworks.load(context, "deepspeed")
    importlib.import_module("torch.utils.cpp_extension")
    return torch


def _all_builders() -> dict[str, Any]:
    return dict(importlib.import_module(f"{_BUILDERS}.all_ops").ALL_OPS)


def has_pin_memory() -> bool:
    return "pin_memory" in _all_builders()


def builder_of(name: str) -> Any:
    builders = _all_builders()
    if name not in builders:
        raise Skip(f"DeepSpeed {sys.modules['deepspeed'].__version__} has no {name} op")
    return type(builders[name])()


def hurry_compiles(context: Context, torch: Any) -> None:
    """DeepSpeed's builders still choose the sources and flags. We shorten the C++ files' compile."""
    load = torch.utils.cpp_extension.load
    package = os.path.dirname(str(sys.modules["deepspeed"].__file__))

    def load_joined(name: str, sources: list[str], **options: Any) -> Any:
        options["extra_cflags"] = [*options.get("extra_cflags", []), "-O0", "-g0", "-w"]
        cpp = [Path(source) for source in sources if source.endswith(".cpp")]
        if cpp:
            folders = [Path(folder) for folder in options.get("extra_include_paths", []) if folder.startswith(package)]
            joined, own = Path(context.scratch, f"{name}.cpp"), Path(f"{name}.cpp")
            own.write_text(single_unit.join(cpp, [*folders, SOURCES / "lean"]), encoding="utf-8")
            # The first check's file stays untouched, so that an op that two checks need is built once.
            with contextlib.suppress(FileExistsError):
                os.symlink(own.absolute(), joined)
            # On a failure the joining or the lean header may be at fault, so the files get their turn as they are.
            with contextlib.suppress(RuntimeError):
                return load(name, [str(joined), *(file for file in sources if not file.endswith(".cpp"))], **options)
        return load(name, sources, **options)

    torch.utils.cpp_extension.load = load_joined
    os.environ.setdefault("MAX_JOBS", str(context.compilers))


def _build_beside_pin_memory(builder: Any) -> Any:
    """A recent DeepSpeed builds this op first, and its I/O ops after it. Two cores can do both at once."""
    if not has_pin_memory():
        return builder.jit_load(False)
    with ThreadPoolExecutor() as pool:
        first = pool.submit(builder_of("pin_memory").load)
        try:
            module = builder.jit_load(False)
        except ImportError:  # it was ready before the symbols that it needs
            module = None
        first.result()
    return module or builder.load(False)


def _leave_for_later_checks(context: Context, name: str, op: Any) -> None:
    with contextlib.suppress(FileExistsError):
        Path(context.scratch, f"{name}.built").symlink_to(op.__file__)


def _compile(context: Context, torch: Any, name: str) -> tuple[Any, str]:
    """The loaded op, and a description of the build."""
    builder = builder_of(name)
    importlib.import_module(f"{_BUILDERS}.builder").assert_no_cuda_mismatch()
    if not builder.is_compatible(True):
        aio_works = name != "async_io" and builder_of("async_io").is_compatible(False)
        cause = {"async_io": "libaio-missing", "gds": "cufile-link-probe-fails" if aio_works else "libaio-missing"}
        raise Failure(f"DeepSpeed's probe turns the {name} op down: {builder.error_log or ''}".strip(), cause.get(name))
    hurry_compiles(context, torch)
    libraries.load_driver_or_stub(context)
    os.environ["TORCH_CUDA_ARCH_LIST"] = context.architecture
    prebuilt = importlib.import_module("deepspeed.git_version_info").installed_ops
    # The builders ask torch for a GPU, and without one leave out the CUDA flags and even -laio.
    with mock.patch.dict(prebuilt, clear=True), mock.patch.multiple(
        torch.cuda,
        is_available=lambda: True,
        device_count=lambda: 1,
        get_device_capability=lambda device=None: numbers(context.architecture),
    ):
        module = _build_beside_pin_memory(builder) if name in ("async_io", "gds") else builder.jit_load(False)
        linked = [flag for flag in builder.extra_ldflags() if flag.startswith("-l")]
        if name in ("async_io", "gds") and has_pin_memory():
            _leave_for_later_checks(context, "pin_memory", builder_of("pin_memory").load())
    _leave_for_later_checks(context, name, module)
    return module, f"built {len(builder.sources())} sources" + (f" with {' '.join(linked)}" if linked else "")


@contextlib.contextmanager
def direct_file(context: Context) -> Iterator[str]:
    """DeepSpeed always opens with O_DIRECT, which tmpfs may refuse."""
    with contextlib.ExitStack() as stack:
        for folder in (*filter(None, [context.io_dir]), ".", *scratch.candidates()):
            with contextlib.suppress(OSError):
                path = stack.enter_context(tempfile.NamedTemporaryFile(dir=folder, prefix=".test_cuda-")).name
                os.close(os.open(path, os.O_WRONLY | os.O_DIRECT))
                break
        else:
            raise Skip("async_io loads, but no folder here takes O_DIRECT for its round trip; name one with --io-dir")
        yield path


def _swap(context: Context, torch: Any, op: Any) -> None:
    # Whole pages are aligned, and unlike pinned memory need neither a driver nor a memlock allowance.
    written, back = (torch.frombuffer(mmap.mmap(-1, _SWAP_BYTES), dtype=torch.int32) for _ in range(2))
    written.copy_(torch.arange(1, written.numel() + 1))
    handle = op.aio_handle(_SWAP_BYTES // 8, 4, False, True, 1)
    offset = [0] if "file_offset" in handle.write.__doc__ else []
    with direct_file(context) as path:
        statuses = [handle.write(written, path, False, *offset), handle.read(back, path, False, *offset)]
    if min(statuses) < 0:
        raise Failure(f"async_io's write and read returned {statuses}")
    if not torch.equal(written, back):
        raise Failure("async_io read back another tensor than it wrote", "wrong-result")


def aio_op(context: Context) -> str:
    torch = start(context)
    op, built = _compile(context, torch, "async_io")
    _swap(context, torch, op)
    return f"{built}; a tensor made the round trip"


def gds_op(context: Context) -> str:
    op, built = _compile(context, start(context), "gds")
    # Making a handle opens the cuFile driver, and ends the process where there is none.
    return f"{built}; {op.gds_handle.__name__} imports"


def _require_math_headers(context: Context) -> None:
    if context.image.get("toolkit") == "minimal" and not (context.cuda_home / "include/cusparse.h").exists():
        raise Skip("fused_adam needs the math libraries' headers, which a minimal toolkit leaves out")


def fused_adam_op(context: Context) -> str:
    _require_math_headers(context)
    op, built = _compile(context, start(context), "fused_adam")
    target = machine_code(context, [Path(op.__file__)]) or context.architecture
    return f"{built} for {target}; {op.multi_tensor_adam.__name__} imports"


def _step(torch: Any, optimizer_class: Any, device: str) -> Any:
    first = torch.tensor(workload.OTHER)
    weights = torch.nn.Parameter(first.to(device, copy=True))
    optimizer = optimizer_class([weights], lr=0.1, weight_decay=0.1)
    for gradient in (workload.MATRIX, workload.PRODUCT):
        weights.grad = torch.tensor(gradient, device=device)
        optimizer.step()
    return weights.detach().cpu() - first


def _compare_with_torch(torch: Any, optimizer: str, device: str) -> None:
    optimizer_class = getattr(importlib.import_module("deepspeed.ops.adam"), optimizer)
    expected = _step(torch, torch.optim.AdamW, "cpu")
    frameworks.compare({optimizer: _step(torch, optimizer_class, device)}, {optimizer: expected}, device)


def fused_adam_on_gpu(context: Context) -> str:
    if "fused_adam" not in (context.image.get("deepspeed_ops") or []):
        _require_math_headers(context)
    torch = start(context, on_gpu=True)
    torch.cuda.init()
    hurry_compiles(context, torch)
    _compare_with_torch(torch, "FusedAdam", "cuda")
    return "FusedAdam agrees with torch's AdamW on the CPU"


def prebuilt_ops(context: Context, *names: str) -> str:
    torch = start(context)

    def refuse(*arguments: Any, name: str = "an op", **options: Any) -> None:
        fix = "Build the image again, and do not replace its torch or DeepSpeed afterwards."
        raise Failure(f"DeepSpeed would compile {name} at run time", "extension-abi-mismatch", fix)

    torch.utils.cpp_extension.load = refuse
    libraries.load_driver_or_stub(context)
    ops = {}
    for name in names:
        try:
            builder = builder_of(name)
        except Skip as skip:
            raise Failure(f"{skip}, though the image lists it as prebuilt") from None
        builder.jit_load = lambda *arguments, name=name, **options: refuse(name=name)
        ops[name] = builder.load(verbose=False)
    done = [f"{', '.join(ops)} load with no compile"]
    if "cpu_adam" in ops:
        _compare_with_torch(torch, "DeepSpeedCPUAdam", "cpu")
        done.append("cpu_adam agrees with torch's AdamW")
    if "async_io" in ops:
        _swap(context, torch, ops["async_io"])
        done.append("async_io swapped a tensor")
    return "; ".join(done)
