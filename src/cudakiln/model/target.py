"""The cluster that an image is for."""

from dataclasses import dataclass, field
from typing import ClassVar, Literal

from cudakiln.model.site import Fabric, Site

Arch = Literal["x86_64", "aarch64"]


@dataclass(frozen=True)
class Gpu:
    __pydantic_config__: ClassVar = {"extra": "forbid"}

    name: str
    capability: str | None = None


@dataclass(frozen=True)
class Partition:
    """Nodes of one kind. What it leaves out is as the rest of its target's file says."""

    __pydantic_config__: ClassVar = {"extra": "forbid"}

    name: str
    driver: str | None = None
    # The newest CUDA that the driver runs, where a scheduler tells that and not the driver.
    cuda: str | None = None
    gpus: tuple[Gpu, ...] = ()
    arch: Arch | None = None
    kernel: str | None = None
    singularity: str | None = None
    fabric: Fabric | None = None
    # A GPU's share of its node.
    cpus_per_gpu: int | None = None
    megabytes_per_gpu: int | None = None


@dataclass(frozen=True)
class Target:
    __pydantic_config__: ClassVar = {"extra": "forbid"}

    version: int = 2
    driver: str | None = None
    gpus: tuple[Gpu, ...] = ()
    arch: Arch = "x86_64"
    kernel: str | None = None
    # As `singularity --version` prints it, such as "singularity-ce version 3.9.5".
    singularity: str | None = None
    # What `srun --mpi=list` offers, such as pmi2 and pmix.
    mpi: tuple[str, ...] = ()
    # What a message calls it: the name that it was saved under, its file or its partition.
    name: str | None = None
    # With these, the fields above sum them up: the oldest driver, and every GPU.
    partitions: tuple[Partition, ...] = ()
    # How its jobs are written. No image depends on this.
    site: Site | None = field(default=None, hash=False)
