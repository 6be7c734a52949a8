"""A lock: what was asked, what was chosen, and every archive by source, file name and hash.

It holds no address of an index or a channel, so that it works behind any mirror, and no local folder's code, so that
an edit leaves it alone.
"""

import dataclasses
import hashlib
import json
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

from cudakiln.model.requirement import Requirement

# Each is the folder under inputs/ that an archive is staged in. A lock lists them in this order.
LAYERS = (
    *("tools", "unpacker", "toolkit", "headers", "gds", "compat", "nvrtc", "conda"),
    *("stack", "stack-build", "extras", "extras-build", "compiled", "devtools", "devtools-build"),
)
# The source of a package that is packed from a folder of this host at each build.
FOLDER = "folder"
# Among the frameworks that were asked for, it stands for the default selection.
DEFAULT = "default"
_PUBLIC_SOURCES = ("pypi", "conda-forge", "nvidia", "nvidia-pypi", "debian", "github", "pyg")
# An override with this marker takes its package away.
NEVER = "; sys_platform == 'never'"


@dataclass(frozen=True)
class Package:
    __pydantic_config__: ClassVar = {"extra": "forbid"}

    name: str
    version: str
    layer: str
    # `direct` is a git repository, URL or local path that the spec gives.
    kind: Literal["conda", "pypi", "nvidia", "debian", "direct"]
    # The channel or index, by name.
    source: str
    # The path within the source.
    file: str
    sha256: str = ""
    size: int = 0
    # The commit of a git source.
    revision: str | None = None
    # A conda package that stands in for one which pip would have compiled.
    prebuilt: bool = False

    @property
    def file_name(self) -> str:
        return self.file.rpartition("/")[2]

    @property
    def is_public(self) -> bool:
        """Whether anyone can download it. A source that the spec names itself may be closed to others."""
        return self.kind != "direct" and (self.source in _PUBLIC_SOURCES or self.source.startswith("pytorch-"))

    @property
    def build(self) -> str:
        """Of a conda package."""
        build = self.file_name.removeprefix(f"{self.name}-{self.version}-")
        return build.removesuffix(".conda").removesuffix(".tar.bz2")


def is_source(package: Package) -> bool:
    return package.kind != "conda" and not package.file.endswith(".whl")


@dataclass(frozen=True)
class BaseImage:
    __pydantic_config__: ClassVar = {"extra": "forbid"}

    # A bootstrapped base has the digest of its suite's signed release file.
    kind: Literal["registry", "bootstrap", "local"]
    reference: str
    digest: str


@dataclass(frozen=True)
class Asked:
    """What the spec, its flags and the project's files said, under the spec's keys. None of it is ours."""

    __pydantic_config__: ClassVar = {"extra": "forbid"}

    driver: str | None = None
    gpu: tuple[str, ...] = ()
    arch: str = "x86_64"
    cuda: str | None = None
    python: str | None = None
    frameworks: tuple[str, ...] = ()
    toolkit: str = "full"
    mpi: str | None = None
    deepspeed_ops: tuple[str, ...] = ()
    pip: tuple[str, ...] = ()
    conda: tuple[str, ...] = ()
    compiled: tuple[str, ...] = ()
    constraints: tuple[str, ...] = ()
    overrides: tuple[str, ...] = ()
    prefer: tuple[str, ...] = ()
    prefer_conda: tuple[str, ...] = ()
    # By name, or by a digest of the URL.
    channels: tuple[str, ...] = ()
    indexes: tuple[str, ...] = ()
    find_links: tuple[str, ...] = ()
    # For each local folder, what it needs to be built and to run.
    folders: dict[str, tuple[str, ...]] = field(default_factory=dict)


@dataclass(frozen=True)
class ChosenBuild:
    __pydantic_config__: ClassVar = {"extra": "forbid"}

    version: str
    source: str
    # Given where the source has builds for several.
    cuda: str | None = None
    why: str = ""


@dataclass(frozen=True)
class Mend:
    """Something that the project's files did not ask for, and that its code needs."""

    __pydantic_config__: ClassVar = {"extra": "forbid"}

    # The spec's key that it adds to. Under `conda` it replaces pip's package of that name, and under `prefer` that pin.
    # `without` takes a package away, and a `library` is added to `system_packages` under the base's name for it.
    # Under `aliases` is a module, whose dropped names the image puts back.
    key: Literal[
        "pip",
        "conda",
        "compiled",
        "constraints",
        "overrides",
        "prefer",
        "without",
        "library",
        "aliases",
        "skip_checks",
        "on_cpu",
        "mpi",
    ]
    package: str
    why: str


@dataclass(frozen=True)
class Chose:
    __pydantic_config__: ClassVar = {"extra": "forbid"}

    cuda: str = ""
    python: str = ""
    arch: str = "x86_64"
    # The packages load on this glibc and later ones.
    glibc: str = "0"
    toolkit_source: str = ""
    frameworks: dict[str, ChosenBuild] = field(default_factory=dict)
    # The stack has CUDA libraries that only the user's packages need, so it is solved again when those change.
    stack_serves_packages: bool = False
    # Later releases were hidden when it was first made.
    as_of: str | None = None
    # Whether it was fitted to the project's code, and what that took.
    fits_code: bool = False
    mends: tuple[Mend, ...] = ()


@dataclass(frozen=True)
class Lock:
    __pydantic_config__: ClassVar = {"extra": "forbid"}

    version: int = 2
    # None in a lock that was written without it, which is then judged by its packages alone.
    asked: Asked | None = None
    chose: Chose = field(default_factory=Chose)
    base: BaseImage | None = None
    packages: tuple[Package, ...] = ()

    def __post_init__(self) -> None:
        """One order, so that a small change is a small diff."""
        place = {layer: number for number, layer in enumerate(LAYERS)}
        ordered = sorted(self.packages, key=lambda each: (place.get(each.layer, len(place)), each.name, each.file))
        object.__setattr__(self, "packages", tuple(ordered))

    @property
    def to_compile(self) -> set[str]:
        """The packages that are compiled against torch, as no prebuilt wheel fits."""
        return {each.name for each in self.of("compiled") if is_source(each)}

    def of(self, *layers: str) -> list[Package]:
        return [package for package in self.packages if package.layer in layers]

    @property
    def installed(self) -> list[Package]:
        """What ends up in the image, as opposed to the tools that put it there."""
        return self.of(
            *("toolkit", "headers", "gds", "compat", "conda", "stack", "nvrtc"), "extras", "compiled", "devtools"
        )

    @property
    def preferences_heard(self) -> set[str]:
        """The tested versions that had their say when it was made, whether or not it could keep them."""
        let_go = (Requirement.parse(mend.package) for mend in self.chose.mends if mend.key == "prefer")
        asked = (*self.asked.prefer, *self.asked.prefer_conda) if self.asked else ()
        return {*asked, *(each.key + each.constraint for each in let_go)}

    def without_code(self) -> "Lock":
        """As it is kept between builds. A build's own copy also says what each folder held."""
        return dataclasses.replace(self, packages=tuple(map(_without_code, self.packages)))


def _without_code(package: Package) -> Package:
    if package.source != FOLDER:
        return package
    return dataclasses.replace(package, version="local", sha256="", size=0, revision=None)


def digest_of(*values: Any) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True, default=repr).encode()).hexdigest()[:32]
