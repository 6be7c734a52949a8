"""What will be built, and why."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from cudakiln.model.facts import Base, Build, Release
from cudakiln.model.lock import Mend
from cudakiln.model.platform import ImagePlatform
from cudakiln.model.project_code import ProjectCode
from cudakiln.model.requirement import Requirements
from cudakiln.model.spec import Spec
from cudakiln.model.target import Target

BY_FLAG = "--as-of"

Compatibility = Literal["native", "minor-version", "forward"]


@dataclass(frozen=True)
class PlanWarning:
    """Something that the image will not do on its target."""

    cause: str
    message: str
    framework: str | None = None

    def __str__(self) -> str:
        return f"warning ({self.cause}): {self.message}"


@dataclass(frozen=True)
class Compat:
    release: str
    branches: tuple[str, ...]


@dataclass(frozen=True)
class Request:
    """Some builds of a framework, such as torch>=2.4 or torch==2.9.1+cu128."""

    name: str
    versions: str = ""
    # The release that it was built with, as in a tag such as +cu118.
    cuda: str | None = None
    # pypi, conda-forge, or pytorch for PyTorch's own index.
    source: str | None = None

    def __str__(self) -> str:
        return self.name + self.versions + (f"+cu{self.cuda.replace('.', '')}" if self.cuda else "")


@dataclass(frozen=True)
class Fixed:
    """Choices that a solver or an earlier lock made. They narrow what the spec allows, and never replace it."""

    # Shown beside each of these choices, such as "vllm 0.11.0 needs it".
    reason: str
    # A release, or a major.
    cuda: str | None = None
    python: str | None = None
    # A framework that the spec does not name is added.
    frameworks: tuple[Request, ...] = ()
    # Frameworks of the default selection to leave out. One that the spec names stays.
    without: tuple[str, ...] = ()
    toolkit_source: str | None = None


@dataclass(frozen=True)
class ProjectDate:
    """When a project was written, and so which releases its authors had."""

    day: str
    # In words, such as "its last commit".
    origin: str
    # The packages that the user added to it, which take their newest releases.
    unbound: frozenset[str] = frozenset()
    # Only a first lock hides later releases. After that the lock holds the versions, and what is added is new.
    hides: bool = True


@dataclass(frozen=True)
class Brief:
    """A request as it was understood, before anything is chosen."""

    spec: Spec
    targets: tuple[Target, ...]
    base: Base
    frameworks: dict[str, Request]
    # The spec's lists, less the frameworks among them. Nothing after the brief reads the spec's own.
    packages: Requirements
    # These are there only by default, and are left out where they have no build.
    optional: frozenset[str] = frozenset()
    # Whether the spec leaves the frameworks to the default selection.
    takes_defaults: bool = False
    # Whether a newer build of a framework beats one that we have tested.
    takes_newest: bool = False
    # The user lists a CPU variant of these, which stays among the packages.
    on_cpu: frozenset[str] = frozenset()
    # What the user must be told about how the request was read.
    warnings: tuple[PlanWarning, ...] = ()
    # Where the spec's `cuda` or `python` is from a project's file and not from the user: that file.
    chosen_by: dict[str, str] = field(default_factory=dict)
    date: ProjectDate | None = None
    code: ProjectCode | None = None
    # What was added for the sake of that code, and the request as it was before.
    mends: tuple[Mend, ...] = ()
    unmended: "Brief | None" = None

    @property
    def aliased(self) -> list[str]:
        """The modules whose dropped names the image puts back."""
        return [mend.package for mend in self.mends if mend.key == "aliases"]

    @property
    def hides_after(self) -> str | None:
        return self.date.day if self.date and self.date.hides else None


@dataclass(frozen=True)
class Plan:
    # What the user asked for. No choice is ever written into it.
    spec: Spec
    # The targets as one: the oldest driver, and every GPU.
    target: Target
    name: str
    base: Base
    release: Release
    toolkit_source: str
    python: str
    builds: dict[str, Build]
    compatibility: Compatibility | None
    min_driver: str
    # The CUDA version that the target's nvidia-smi shows.
    driver_cuda: str | None
    compat: Compat | None
    # The release of the math libraries, which is torch's where there is a torch; None if the image has none.
    libraries: str | None
    # A version range, where cuDNN is needed and torch does not bring it.
    cudnn: str | None
    held_nvrtc: str | None
    architectures: tuple[str, ...]
    capabilities: tuple[str, str]
    compression: str
    reasons: dict[str, str]
    warnings: tuple[PlanWarning, ...]
    brief: Brief
    fixed: tuple[Fixed, ...] = ()
    # The distribution's packages with the libraries that the locked wheels load.
    wheel_libraries: tuple[str, ...] = ()

    @property
    def has_moved_pins(self) -> bool:
        """Whether `nearest` took something other than what was pinned."""
        return any(each.cause == "pins-moved" for each in self.warnings)

    @property
    def system_packages(self) -> tuple[str, ...]:
        return (*self.spec.system_packages, *self.wheel_libraries)

    @property
    def cuda(self) -> str:
        return self.release.name

    @property
    def frameworks(self) -> dict[str, str]:
        return {name: build.version for name, build in self.builds.items()}

    @property
    def python_version(self) -> str:
        """What to install: the release, or the very patch release if the spec names one."""
        asked = self.spec.python or ""
        return asked if asked.startswith(f"{self.python}.") and asked.replace(".", "").isdigit() else self.python

    @cached_property
    def platform(self) -> ImagePlatform:
        return ImagePlatform(self.python_version, self.target.arch, self.base.glibc)

    @cached_property
    def packages(self) -> Requirements:
        """Those whose markers hold in the image."""
        return self.brief.packages.on(self.platform)

    @property
    def has_packages(self) -> bool:
        """If so, the lock may choose otherwise than the planner did."""
        return bool(self.brief.packages.installed or self.brief.packages.constraints)

    @property
    def unusable(self) -> set[str]:
        """The frameworks that are left out, or that can't use a GPU of the target."""
        return {limit.framework for limit in self.warnings if limit.framework and limit.cause != "ptx-only"}

    @property
    def link_name(self) -> str:
        return f"{self.name}-docker" if self.spec.engine == "docker" else self.name

    def as_json(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "base": self.base.name,
            "cuda": self.cuda,
            "python": self.python,
            "min_driver": self.min_driver,
            "compatibility": self.compatibility,
            "frameworks": self.frameworks,
            "warnings": [{"cause": limit.cause, "message": limit.message} for limit in self.warnings],
            "arch": self.target.arch,
            "engine": self.spec.engine,
            "toolkit": self.spec.toolkit,
            "toolkit_source": self.toolkit_source,
            "cuda_compat": self.compat.release if self.compat else None,
            "nvrtc": self.held_nvrtc or self.libraries,
            "architectures": list(self.architectures),
            "compression": self.compression,
            "reasons": self.reasons,
        }
