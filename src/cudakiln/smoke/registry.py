"""Every check, in running order. Importing this has no side effect, so the host reads it too."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

_TOOLS = ("system", "toolkit", "stack")
_PYTHON = (*_TOOLS, "extras", "compiled")


@dataclass(frozen=True)
class Check:
    name: str
    function: str  # "module:function" under checks/
    layers: tuple[str, ...]  # a change in one of these could change the result
    gpu: bool = False  # depends on the node, so its result is never reused
    slow: bool = False  # left out by --quick
    frameworks: tuple[str, ...] = ()
    absent: str | None = None  # why the image has nothing for this check to test

    @property
    def needs_device(self) -> bool:
        return self.name.endswith("-gpu")


def _framework(name: str, module: str) -> tuple[Check, Check]:
    return (
        Check(name, f"{module}:on_cpu", _PYTHON, frameworks=(name,)),
        Check(f"{name}-gpu", f"{module}:on_gpu", _PYTHON, gpu=True, frameworks=(name,)),
    )


_DEEPSPEED = ("deepspeed", "torch")

CHECKS = (
    Check("toolkit", "toolkit:toolkit", _TOOLS),
    Check("link", "toolkit:link", _TOOLS),
    Check("libaio", "storage:libaio", ("system",)),
    Check("cufile", "storage:cufile", _TOOLS),
    Check("driver", "", _TOOLS, gpu=True),
    # Early, so that the ranks reach it at about the same time.
    Check("all-reduce", "distributed:across_ranks", _PYTHON, gpu=True, frameworks=("torch",)),
    Check("link-gpu", "toolkit:link_on_gpu", _TOOLS, gpu=True),
    Check("cufile-gpu", "storage:cufile_on_gpu", _TOOLS, gpu=True, slow=True),
    Check("storage", "storage:storage", ("system",), gpu=True),
    Check("storage-gpu", "storage:storage_on_gpu", _TOOLS, gpu=True),
    *_framework("torch", "pytorch"),
    Check("nccl-gpu", "distributed:across_gpus", _PYTHON, gpu=True, frameworks=("torch",)),
    *_framework("jax", "jax"),
    *_framework("tensorflow", "tensorflow"),
    *_framework("openmm", "openmm"),
    Check("imports", "together:imports", _PYTHON, slow=True),
    Check("compiled", "compiled:compiled", _PYTHON),
    Check("deepspeed", "deepspeed_ops:deepspeed", _PYTHON, frameworks=_DEEPSPEED),
    Check("prebuilt-ops", "deepspeed_ops:prebuilt_ops", _PYTHON, frameworks=_DEEPSPEED),
    Check("aio-op", "deepspeed_ops:aio_op", _TOOLS, slow=True, frameworks=_DEEPSPEED),
    Check("gds-op", "deepspeed_ops:gds_op", _TOOLS, slow=True, frameworks=_DEEPSPEED),
    Check("fused-adam-op", "deepspeed_ops:fused_adam_op", _TOOLS, slow=True, frameworks=_DEEPSPEED),
    Check("fused-adam-op-gpu", "deepspeed_ops:fused_adam_on_gpu", _PYTHON, gpu=True, slow=True, frameworks=_DEEPSPEED),
)


def checks_for(image: dict[str, Any]) -> list[Check]:
    """All the checks. One that has nothing to test in this image says why in `absent`, and skips at once."""
    return [replace(check, absent=_absence(check, image)) for check in CHECKS]


def _absence(check: Check, image: dict[str, Any]) -> str | None:
    frameworks = image.get("frameworks") or {}
    for name in check.frameworks:
        if name not in frameworks:
            return f"the image has no {name}"
    if check.name == "imports" and len(frameworks) < 2:
        return "the image has fewer than two frameworks"
    if check.name == "prebuilt-ops" and not image.get("deepspeed_ops"):
        return "the image has no prebuilt DeepSpeed op"
    if check.name == "compiled" and not image.get("compiled"):
        return "the image has no compiled package"
    return None
