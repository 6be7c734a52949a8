"""What an image says about itself in /cudakiln/image.json. Keys are only ever added, each with a default."""

from dataclasses import dataclass, field

from cudakiln.model.plan import Compat, Compatibility, PlanWarning
from cudakiln.model.target import Arch, Gpu

IMAGE_RECORD = "/cudakiln/image.json"


@dataclass(frozen=True)
class Capabilities:
    min: str
    max: str


@dataclass(frozen=True)
class CheckedPackage:
    """A package that the user named, with its entry in definitions/probes.yaml if it has one."""

    name: str
    modules: tuple[str, ...] = ()
    cpu: str = ""
    gpu: str = ""
    fixes: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class CheckedUse:
    """A module that the project imports, with the names that it takes from there."""

    module: str
    # For each dotted name, or "" for the module itself: a file that uses it, and the commands that it would stop.
    names: dict[str, tuple[str, ...]]
    # The package to add, if we know it.
    package: str = ""


@dataclass(frozen=True, kw_only=True)
class ImageRecord:
    version: int = 1
    name: str
    base: str
    arch: Arch
    cuda: str
    toolkit: str
    python: str
    min_driver: str
    native_driver: str
    compatibility: Compatibility | None = None
    # The target's, if one was given.
    driver: str | None = None
    gpus: tuple[Gpu, ...] = ()
    slurm_mpi: tuple[str, ...] = ()
    capabilities: Capabilities
    architectures: tuple[str, ...] = ()
    frameworks: dict[str, str] = field(default_factory=dict)
    nvrtc: str | None = None
    # The sonames of those that a full toolkit has, the runtime first.
    math_libraries: tuple[str, ...] = ()
    # Those beyond the toolkit's own that the image has, as they follow -l.
    link_libraries: tuple[str, ...] = ()
    # The commands of its profilers and debuggers.
    devtools: tuple[str, ...] = ()
    compat: Compat | None = None
    infiniband: bool = False
    mpi: str | None = None
    deepspeed_ops: tuple[str, ...] = ()
    compiled: tuple[str, ...] = ()
    packages: tuple[CheckedPackage, ...] = ()
    # What the project's code takes from other packages.
    project: tuple[CheckedUse, ...] = ()
    # If given, the `project` check fails only where none of these commands can start.
    project_commands: tuple[str, ...] = ()
    tests: tuple[str, ...] = ()
    gpu_tests: tuple[str, ...] = ()
    skip_checks: tuple[str, ...] = ()
    limits: tuple[PlanWarning, ...] = ()
    # For each cause, the fix that test_cuda gives.
    fixes: dict[str, str] = field(default_factory=dict)
