"""What the user asks for. docs/spec.md describes each key."""

import dataclasses
import posixpath
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import ClassVar, Literal

from cudakiln.model.requirement import Kind, Requirement, Requirements
from cudakiln.model.target import Arch

ARCH_NAMES = {"amd64": "x86_64", "x86-64": "x86_64", "x64": "x86_64", "arm64": "aarch64"}

DeepSpeedOp = Literal["async_io", "gds", "cpu_adam", "fused_adam"]
# As `as_of`, it turns the project's own date off.
NO_DATE = "none"
# Where `commands` find each entry of `mounts`.
MOUNTS_FOLDER = "/mnt/inputs/mounts"
# As chmod takes it: 755, or u+x,go-w.
MODE = re.compile(r"0?[0-7]{3}|[ugoa]*[-+=][rwxX]*(?:,[ugoa]*[-+=][rwxX]*)*")

_RESERVED = re.compile(r"/(?:(?:toolkit|stack|extras|compiled|cudakiln|mnt|tmp|proc|sys|dev|usr/local/cuda)(?:/.*)?)?")


def is_reserved(place: str) -> bool:
    """Whether a path in the image is ours or the engine's, so that none of the user's files can go there."""
    return bool(_RESERVED.fullmatch("/" + posixpath.normpath(place).lstrip("/")))


@dataclass(frozen=True)
class Entry:
    """An item of `pip` or `compiled` that says more than its requirement."""

    __pydantic_config__: ClassVar = {"extra": "forbid"}

    package: str
    # For a folder: install it without its own requirements, and without what git ignores.
    project: bool = False
    # False insists on compiling it here.
    prebuilt: bool = True
    # The version that it had as a conda package. It holds like a pin wherever PyPI has it.
    tested: str = ""


def as_requirement(item: str | Entry, kind: Kind = "pip") -> Requirement:
    if isinstance(item, str):
        return Requirement.parse(item, kind)
    parsed = Requirement.parse(item.package, kind)
    return dataclasses.replace(parsed, is_project=item.project, may_be_prebuilt=item.prebuilt, tested=item.tested)


def as_item(requirement: Requirement, text: str | None = None) -> str | Entry:
    """The reverse, in the shortest form."""
    entry = Entry(text or requirement.in_full, requirement.is_project, requirement.may_be_prebuilt, requirement.tested)
    return entry.package if entry == Entry(entry.package) else entry


def text_of(item: str | Entry) -> str:
    return item if isinstance(item, str) else item.package


@dataclass(frozen=True)
class Copy:
    """A file or folder of this host."""

    __pydantic_config__: ClassVar = {"extra": "forbid"}

    source: str
    # With a context it is copied as Docker would: less what the context's .dockerignore names, and links as links.
    context: str | None = None
    # In place of that .dockerignore.
    ignore_file: str | None = None
    # As for COPY: patterns from the top of `source`, and a mode for all that is copied.
    exclude: tuple[str, ...] = ()
    chmod: str | None = None


@dataclass(frozen=True)
class Repository:
    """A signed dnf or apt repository."""

    __pydantic_config__: ClassVar = {"extra": "forbid"}

    name: str
    # Without a URL the name is one that the base knows, such as crb or epel.
    url: str | None = None
    key: str | None = None
    suite: str = "/"
    components: tuple[str, ...] = ()


@dataclass(frozen=True)
class Spec:
    __pydantic_config__: ClassVar = {"extra": "forbid"}

    version: int = 3
    name: str | None = None
    base: str = "rocky9"
    # Written `from` in a file, which Python keeps for itself.
    from_image: str | None = None
    cuda: str | None = None
    toolkit: Literal["full", "minimal"] = "full"
    toolkit_source: Literal["conda-forge", "nvidia", "debian"] | None = None
    # Profilers and debuggers.
    devtools: bool = False
    python: str | None = None
    # Such as ">=3.9,<3.12". It bounds the choice where `python` is not set.
    python_range: str | None = None
    # None is the default selection; ("none",) is no framework.
    frameworks: tuple[str, ...] | None = None
    # Frameworks that are installed as ordinary packages, with no CUDA chosen for them.
    on_cpu: tuple[str, ...] = ()
    # A date, after which releases are hidden from a first lock; or `none`. Without it, that of `env`.
    as_of: str | None = None
    target: tuple[str, ...] | str | None = None
    driver: str | None = None
    gpu: tuple[str, ...] = ()
    arch: Arch | None = None
    # Where a pinned framework can't run on the target, take the nearest version that can.
    nearest: bool = False
    compat: bool | None = None
    engine: Literal["apptainer", "docker"] = "apptainer"
    compression: Literal["zstd", "gzip"] | None = None
    plain: bool = False
    output: str = "images"
    env: str | None = None
    # The optional sets of `env` to install.
    extra: tuple[str, ...] = ()
    group: tuple[str, ...] = ()
    infiniband: bool = True
    system_packages: tuple[str, ...] = ()
    repositories: tuple[Repository | str, ...] = ()
    conda: tuple[str, ...] = ()
    channels: tuple[str, ...] = ()
    pip: tuple[str | Entry, ...] = ()
    indexes: tuple[str, ...] = ()
    compiled: tuple[str | Entry, ...] = ()
    # Packages that may download what they need while they are built from source, though no lock holds that.
    build_downloads: tuple[str, ...] = ()
    # Bounds on packages that others bring in, and requirements that replace what any package asks for.
    constraints: tuple[str, ...] = ()
    overrides: tuple[str, ...] = ()
    # Pages or folders that list wheels, as for pip's -f.
    find_links: tuple[str, ...] = ()
    # Versions that were tested, as in a project's own lock file. They install nothing, and stay wherever they can.
    prefer: tuple[str, ...] = ()
    prefer_conda: tuple[str, ...] = ()
    mpi: Literal["openmpi", "mpich"] | None = None
    deepspeed_ops: tuple[DeepSpeedOp, ...] = ()
    cpu_baseline: Literal["x86-64-v2", "x86-64-v3", "x86-64-v4"] = "x86-64-v3"
    # The path in the image, then what is copied there.
    files: dict[str, str | Copy | tuple[str | Copy, ...]] = field(default_factory=dict)
    # By name, what `commands` can read and the image does not keep.
    mounts: dict[str, str | Copy] = field(default_factory=dict)
    # Patterns, as in .gitignore, for what `files` leaves out.
    exclude: tuple[str, ...] = ()
    variables: dict[str, str] = field(default_factory=dict)
    # What `run` and jobs show in the image, as --bind does. The image does not depend on them.
    binds: tuple[str, ...] = ()
    labels: dict[str, str] = field(default_factory=dict)
    commands: tuple[str, ...] = ()
    # Variables of the host, or files on it, that `commands` can read and that are never stored.
    secrets: tuple[str, ...] = ()
    # Commands that must pass in the image: before it is published, and on a GPU node.
    tests: tuple[str, ...] = ()
    gpu_tests: tuple[str, ...] = ()
    skip_checks: tuple[str, ...] = ()

    def requirements(self) -> Requirements:
        lists = {key: (getattr(self, key), "conda" if "conda" in key else "pip") for key, _ in Requirements().lists()}
        return Requirements(
            **{key: tuple(as_requirement(item, kind) for item in items) for key, (items, kind) in lists.items()}  # type: ignore[arg-type]
        )

    def with_requirements(self, requirements: Requirements) -> "Spec":
        return dataclasses.replace(self, **{key: tuple(map(as_item, each)) for key, each in requirements.lists()})  # type: ignore[arg-type]

    @property
    def copies(self) -> list[tuple[str, Copy]]:
        """Each entry of `files`, with its path in the image."""
        listed = {place: each if isinstance(each, tuple) else (each,) for place, each in self.files.items()}
        return [(place, as_copy(source)) for place, sources in listed.items() for source in sources]


def as_copy(source: str | Copy) -> Copy:
    return Copy(source) if isinstance(source, str) else source


def as_files(copies: Iterable[tuple[str, Copy]]) -> dict[str, str | Copy | tuple[str | Copy, ...]]:
    """The reverse of `Spec.copies`, in the shortest form. A later copy stays after the earlier ones."""
    by_place: dict[str, list[str | Copy]] = {}
    for place, copy in copies:
        by_place[place] = [*by_place.pop(place, ()), copy.source if copy == Copy(copy.source) else copy]
    return {place: sources[0] if len(sources) == 1 else tuple(sources) for place, sources in by_place.items()}
