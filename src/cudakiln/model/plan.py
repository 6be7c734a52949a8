"""What will be built, and why."""

from dataclasses import dataclass
from typing import Any, Literal

from cudakiln.model.facts import Base, Build, Release
from cudakiln.model.spec import Spec
from cudakiln.model.target import Target

Compatibility = Literal["native", "minor-version", "forward"]


@dataclass(frozen=True)
class Limit:
    """Something that the image will not do on its target."""

    cause: str
    message: str
    framework: str | None = None


@dataclass(frozen=True)
class Compat:
    release: str
    branches: tuple[str, ...]


@dataclass(frozen=True)
class Plan:
    spec: Spec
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
    # None leaves it to the building host.
    compression: str | None
    reasons: dict[str, str]
    warnings: tuple[Limit, ...]

    @property
    def cuda(self) -> str:
        return self.release.name

    @property
    def frameworks(self) -> dict[str, str]:
        return {name: build.version for name, build in self.builds.items()}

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
