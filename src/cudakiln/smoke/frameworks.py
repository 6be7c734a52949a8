"""What the frameworks' checks share: the import, the build's CUDA, and the comparison of numbers."""

from __future__ import annotations

import importlib
import importlib.util
import os
from collections.abc import Mapping
from typing import Any

from .context import Context, numbers
from .outcome import Failure
from .reuse import TRACING_FOLDER

# GPUs multiply float32 with a ten-bit mantissa by default.
TOLERANCE = 5e-3


def load(context: Context, name: str) -> Any:
    """Import a framework, and name a folder on PYTHONPATH if that is what broke or replaced it."""
    try:
        module = importlib.import_module(name)
    except Exception as error:
        # A user's own package may live on PYTHONPATH, and its faults are then its own.
        found = None if name in context.frameworks else importlib.util.find_spec(name.partition(".")[0])
        if not (found and _on_python_path(found.origin or "")):
            _blame_python_path(error)
        raise
    wanted = context.frameworks.get(name)
    leak = wanted and _on_python_path(module.__file__ or "")
    if leak and numbers(getattr(module, "__version__", None))[:2] != numbers(wanted)[:2]:
        raise Failure(f"{name} comes from {leak} on PYTHONPATH, not the image's {wanted}", "host-environment-leak")
    return module


def _on_python_path(file: str) -> str | None:
    folders = (folder for folder in os.environ.get("PYTHONPATH", "").split(":") if folder not in ("", TRACING_FOLDER))
    return next((folder for folder in folders if file.startswith(os.path.join(os.path.abspath(folder), ""))), None)


def _blame_python_path(error: BaseException) -> None:
    cause: BaseException | None = error
    while cause is not None:
        trace = cause.__traceback__
        while trace is not None:
            leak = _on_python_path(trace.tb_frame.f_code.co_filename)
            if leak:
                detail = f"{type(error).__name__}: {str(error).strip()[:300]}\nraised under {leak}, on PYTHONPATH"
                raise Failure(detail, "host-environment-leak") from None
            trace = trace.tb_next
        cause = cause.__cause__ or cause.__context__


def require_cuda_build(context: Context, described: str, cuda: object) -> None:
    if not numbers(cuda):
        raise Failure(f"{described} is not a CUDA build", "cpu-only-build")
    if numbers(cuda)[0] != context.cuda_major:
        detail = f"{described} is built for CUDA {cuda}, but the image's toolkit is {context.image['cuda']}"
        raise Failure(detail, "toolkit-framework-mismatch")


def hide_gpus() -> None:
    """For this process alone, so that a CPU check gives one result on every node."""
    os.environ.update(CUDA_VISIBLE_DEVICES="", JAX_PLATFORMS="cpu")


def share_gpus() -> None:
    """JAX and TensorFlow otherwise take nearly all of a GPU's memory at once."""
    os.environ.update(XLA_PYTHON_CLIENT_PREALLOCATE="false", TF_FORCE_GPU_ALLOW_GROWTH="true")


def flatten(value: Any) -> list[complex]:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, (list, tuple)):
        return [number for item in value for number in flatten(item)]
    return [value]


def compare(got: Mapping[str, Any], expected: Mapping[str, Any], where: str, tolerance: float = TOLERANCE) -> None:
    """Each result must be within the tolerance of the expected one, relative to its largest value."""
    for name, value in got.items():
        actual, reference = flatten(value), flatten(expected[name])
        limit = tolerance * max(map(abs, reference))
        if len(actual) != len(reference):
            raise Failure(f"{name} on {where} gave {len(actual)} numbers, not {len(reference)}", "wrong-result")
        for one, other in zip(actual, reference):
            if not abs(one - other) <= limit:  # also true of NaN
                raise Failure(f"{name} on {where} gave {one:.6g} in place of {other:.6g}", "wrong-result")
