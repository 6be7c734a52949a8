"""JAX, on the CPU and on each GPU."""

from __future__ import annotations

import importlib
import os
import re
import sys
from pathlib import Path
from typing import Any

from .. import distributions, frameworks, libraries, workload
from ..context import Context
from ..outcome import Failure


def compute(jax: Any, device: Any = None) -> None:
    numpy = importlib.import_module("numpy")

    def solve_all(matrix: Any, other: Any, product: Any, weights: Any) -> dict[str, Any]:
        return {
            "matmul": matrix @ other,
            "convolution": jax.lax.conv(other[None, None], weights[None, None], (1, 1), "VALID"),
            "fft": jax.numpy.fft.fft(other),
            "solve": jax.numpy.linalg.solve(matrix, product),
            "elementwise": jax.numpy.sin(other) * jax.lax.erf(other) + jax.numpy.exp(other),
        }

    device = device or jax.devices("cpu")[0]
    inputs = [jax.device_put(numpy.array(values, "float32"), device) for values in workload.INPUTS]
    frameworks.compare(jax.jit(solve_all)(*inputs), workload.expected(), str(device))


def _cuda_modules() -> tuple[Any, Path]:
    """JAX's own probe of the CUDA libraries, and the file that holds XLA's GPU backend."""
    names = (found.name for found in distributions.installed())
    plugins = sorted({found.group(1) for found in (re.match(r"jax.(cuda\d+).plugin", name) for name in names) if found})
    if len(plugins) > 1:
        raise Failure(f"JAX has plug-ins for {' and '.join(plugins)}", "toolkit-framework-mismatch")
    if plugins:
        folder = Path(str(importlib.import_module(f"jax_plugins.xla_{plugins[0]}").__file__)).parent
        return importlib.import_module(f"jax_{plugins[0]}_plugin._versions"), folder / "xla_cuda_plugin.so"
    try:  # before the plug-ins, jaxlib itself was built for CUDA
        versions = importlib.import_module("jaxlib.cuda._versions")
    except ModuleNotFoundError:
        raise Failure("JAX has no CUDA plug-in, and jaxlib is not a CUDA build", "cpu-only-build") from None
    return versions, Path(versions.__file__ or "")


def _run_own_check(versions: Any) -> None:
    """JAX checks its libraries' versions when it starts on a GPU, and falls back to the CPU if one is too old."""
    versions.cuda_device_count = lambda: 0
    try:
        versions.cuda_runtime_get_version()
    except RuntimeError:  # CUDA 11 tells its version only where there is a driver
        versions.cuda_runtime_get_version = versions.cuda_runtime_build_version
    for name, module in list(sys.modules.items()):
        # The check has moved between releases, and the first plug-ins have none.
        may_hold_it = name.startswith(("jax._src.xla_bridge", "jax_plugins."))
        if may_hold_it and getattr(module, "cuda_versions", None) and hasattr(module, "_check_cuda_versions"):
            try:
                module._check_cuda_versions()
            except RuntimeError as error:
                lines = [line for line in str(error).splitlines() if re.match(r"Unable to load|Outdated|Found", line)]
                cause = "cuda-library-missing" if "Unable to load" in str(error) else "library-shadowed"
                raise Failure(f"JAX would not use a GPU: {' '.join(lines) or error}", cause) from None


def among_others(context: Context, jax: Any) -> None:
    compute(jax)


def on_cpu(context: Context) -> str:
    frameworks.hide_gpus()
    jax = frameworks.load(context, "jax")
    compute(jax)
    versions, backend = _cuda_modules()
    built = versions.cuda_runtime_build_version()
    cuda = f"{built // 1000}.{built % 1000 // 10}"
    frameworks.require_cuda_build(context, f"JAX {jax.__version__}", cuda)
    libraries.load_needs(backend)
    libraries.load_as(backend, [*context.image["math_libraries"], "libnccl.so.2"])
    cudnn = libraries.require_cudnn(backend, libraries.cudnn_release(versions.cudnn_build_version())[:2])
    _run_own_check(versions)
    return f"JAX {jax.__version__} for CUDA {cuda}, cuDNN {cudnn}; right on the CPU; {libraries.audit(context)}"


def on_gpu(context: Context) -> str:
    frameworks.share_gpus()
    os.environ["JAX_PLATFORMS"] = "cuda"  # raises with the reason, where the default falls back to the CPU
    jax = frameworks.load(context, "jax")
    devices = jax.local_devices()
    for device in devices:
        compute(jax, device)
    libraries.audit(context)
    return f"{workload.LIBRARIES} and XLA with libdevice agree with the CPU on {len(devices)} GPU(s)"
