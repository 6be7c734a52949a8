"""Every check, in the report's order. Importing this has no side effect, so the host reads it too."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from .context import numbers

# Each has a module of its name under checks/. An overlay's framework may bring one too.
SHIPPED_FRAMEWORKS = ("torch", "jax", "tensorflow", "openmm")


@dataclass(frozen=True)
class Check:
    name: str
    function: str  # "module:function" under checks/
    gpu: bool = False  # depends on the node, so its result is never reused
    slow: bool = False  # left out by --quick
    preflight: bool = False
    frameworks: tuple[str, ...] = ()
    # The key of image.json that lists what it tests, and the reason to skip where that is empty.
    subject: tuple[str, str] | None = None
    # Roughly what it takes. The longest start first, and together they must fit the memory.
    seconds: float = 3
    gigabytes: float = 0.5
    after: tuple[str, ...] = ()  # it uses what these compile, or all ranks must take them in this order
    alone: bool = False  # it measures a speed
    # Set for one image by checks_for.
    absent: str | None = None  # why the image has nothing for this check to test
    part: str | None = None  # a check of several packages runs as one part for each
    arguments: tuple[Any, ...] = ()

    @property
    def needs_device(self) -> bool:
        return self.name.endswith("-gpu")

    @property
    def reusable(self) -> bool:
        """The user's own tests may read anything, the network included."""
        return not self.gpu and self.name != "tests"

    @property
    def label(self) -> str:
        return f"{self.name}:{self.part}" if self.part else self.name


def module_name(framework: str) -> str:
    return framework.replace("-", "_")


def _framework(name: str) -> list[Check]:
    on_cpu = Check(name, f"{module_name(name)}:on_cpu", frameworks=(name,), seconds=8, gigabytes=1.5)
    return [
        on_cpu,
        replace(on_cpu, name=f"{name}-gpu", function=f"{module_name(name)}:on_gpu", gpu=True, preflight=True),
    ]


def _build(name: str, function: str, frameworks: tuple[str, ...], seconds: float, *after: str) -> Check:
    """One that compiles against torch's headers."""
    gpu = name.endswith("-gpu")
    return Check(name, function, gpu, slow=True, frameworks=frameworks, seconds=seconds, gigabytes=4, after=after)


_TORCH, _DEEPSPEED = ("torch",), ("deepspeed", "torch")
_MPI, _PACKAGES = ("mpi", "the image has no MPI"), ("packages", "the spec names no package of its own")
# The ranks wait for each other, so all start these before any other.
_FIRST = 1000

_BEFORE_FRAMEWORKS = (
    Check("toolkit", "toolkit:toolkit"),
    Check("link", "toolkit:link"),
    Check("cmake", "toolkit:cmake", slow=True, seconds=10),
    Check("devtools", "toolkit:devtools", subject=("devtools", "the spec has no `devtools`")),
    Check("libaio", "storage:libaio"),
    Check("cufile", "storage:cufile"),
    Check("driver", "", gpu=True, preflight=True),
    Check("all-reduce", "distributed:across_ranks", gpu=True, preflight=True, frameworks=_TORCH, seconds=_FIRST),
    Check("mpi", "mpi:across_ranks", gpu=True, preflight=True, subject=_MPI, seconds=_FIRST, after=("all-reduce",)),
    Check("network-gpu", "distributed:network", gpu=True, preflight=True),
    Check("mpi-local", "mpi:on_this_node", subject=_MPI),
    Check("link-gpu", "toolkit:link_on_gpu", gpu=True),
    Check("cufile-gpu", "storage:cufile_on_gpu", gpu=True, slow=True),
    Check("storage", "storage:storage", gpu=True, alone=True),
    Check("storage-gpu", "storage:storage_on_gpu", gpu=True, alone=True),
)
_AFTER_FRAMEWORKS = (
    Check("nccl-gpu", "distributed:across_gpus", gpu=True, preflight=True, frameworks=_TORCH, seconds=10, gigabytes=4),
    Check("imports", "together:imports", slow=True, seconds=30, gigabytes=3),
    Check("compiled", "compiled:compiled", subject=("compiled", "the image has no compiled package"), gigabytes=1.5),
    Check("packages", "packages:on_cpu", subject=_PACKAGES, gigabytes=1.5),
    Check("packages-gpu", "packages:on_gpu", gpu=True, subject=_PACKAGES, gigabytes=2),
    Check(
        "project",
        "project:resolve_all",
        slow=True,
        subject=("project", "no project's code was read"),
        gigabytes=2,
        seconds=15,
    ),
    _build("torch-compile", "torch_builds:compile_on_cpu", _TORCH, 20),
    _build("torch-compile-gpu", "torch_builds:compile_on_gpu", _TORCH, 20),
    _build("extension", "torch_builds:extension_on_cpu", _TORCH, 25),
    _build("extension-gpu", "torch_builds:extension_on_gpu", _TORCH, 25, "extension"),
    Check("deepspeed", "deepspeed_ops:deepspeed", frameworks=_DEEPSPEED, seconds=10, gigabytes=1.5),
    Check(
        "prebuilt-ops",
        "deepspeed_ops:prebuilt_ops",
        frameworks=_DEEPSPEED,
        subject=("deepspeed_ops", "the image has no prebuilt DeepSpeed op"),
        seconds=10,
        gigabytes=1.5,
    ),
    _build("aio-op", "deepspeed_ops:aio_op", _DEEPSPEED, 50),
    _build("gds-op", "deepspeed_ops:gds_op", _DEEPSPEED, 40),
    _build("gds-op-gpu", "deepspeed_work:gds_handle_on_gpu", _DEEPSPEED, 20, "gds-op"),
    _build("fused-adam-op", "deepspeed_ops:fused_adam_op", _DEEPSPEED, 45),
    _build("fused-adam-op-gpu", "deepspeed_ops:fused_adam_on_gpu", _DEEPSPEED, 40, "fused-adam-op"),
    _build("zero-nvme", "deepspeed_work:zero_on_cpu", _DEEPSPEED, 15, "aio-op"),
    _build("zero-nvme-gpu", "deepspeed_work:zero_on_gpu", _DEEPSPEED, 45, "aio-op", "zero-nvme"),
    Check("tests", "commands:run_all", slow=True, subject=("tests", "the spec has no `tests`"), alone=True),
    Check(
        "tests-gpu",
        "commands:run_all",
        gpu=True,
        slow=True,
        subject=("gpu_tests", "the spec has no `gpu_tests`"),
        alone=True,
    ),
)


def checked_frameworks(image: dict[str, Any]) -> list[str]:
    """Those with a check module, in the image or not. Any other is tested as a package."""
    folder = Path(__file__).with_name("checks")
    added = [name for name in image.get("frameworks") or {} if (folder / f"{module_name(name)}.py").exists()]
    return list(dict.fromkeys([*SHIPPED_FRAMEWORKS, *added]))


def all_checks(frameworks: list[str]) -> list[Check]:
    return [*_BEFORE_FRAMEWORKS, *(check for name in frameworks for check in _framework(name)), *_AFTER_FRAMEWORKS]


def checks_for(image: dict[str, Any]) -> list[Check]:
    """All the checks. One that has nothing to test in this image says why in `absent`, and skips at once."""
    checks = []
    for check in all_checks(checked_frameworks(image)):
        absent = _absence(check, image)
        if absent:
            checks.append(replace(check, absent=absent))
        elif check.subject == _PACKAGES:
            checks += [replace(check, part=each["name"], arguments=(each,)) for each in _packages(check, image)]
        elif check.subject and isinstance(image[check.subject[0]], list):
            checks.append(replace(check, arguments=tuple(image[check.subject[0]])))
        else:
            checks.append(check)
    return checks


def _packages(check: Check, image: dict[str, Any]) -> list[dict[str, Any]]:
    return [package for package in image["packages"] if package.get("gpu") or not check.gpu]


def _absence(check: Check, image: dict[str, Any]) -> str | None:
    frameworks = image.get("frameworks") or {}
    for name in check.frameworks:
        if name not in frameworks:
            return f"the image has no {name}"
    if check.subject and not image.get(check.subject[0]):
        return check.subject[1]
    if check.subject == _PACKAGES and not _packages(check, image):
        return "none of the spec's packages has a probe for the GPU"
    if check.name == "network-gpu" and ("torch" in frameworks or not set(frameworks) & {"jax", "tensorflow"}):
        return "it is for JAX and TensorFlow in an image with no torch"
    if check.name == "imports" and len(set(frameworks) & {"deepspeed", *checked_frameworks(image)}) < 2:
        return "the image has fewer than two frameworks"
    if check.name.startswith("torch-compile") and numbers(frameworks["torch"]) < (2,):
        return "torch.compile came with torch 2"
    return None
