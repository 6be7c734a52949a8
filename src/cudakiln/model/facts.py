"""The bases, CUDA releases, GPUs and frameworks under definitions/, as types. The files there describe each field."""

from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from cudakiln.model.tables import Check, Pattern, Table, form
from cudakiln.model.target import Arch
from cudakiln.model.versions import major, number

Whole = Annotated[str, form(r"[0-9]{1,4}", "a whole number, such as 11")]
Dotted = Annotated[str, form(r"[0-9]{1,6}(\.[0-9]{1,6})*", "a version, such as 2.4")]
Series = Annotated[str, form(r"[0-9]{1,4}\.[0-9]{1,4}", "two numbers, such as 12.8")]
Day = Annotated[str, form(r"[0-9]{4}-[0-9]{2}-[0-9]{2}", "a date, such as 2022-07-10")]
Word = Annotated[str, form(r"\S+", "one name; a list is written [one, two]")]
Name = Annotated[str, form(r"[a-z][a-z0-9_-]*", "a name in lower case, such as cupy")]
Template = Annotated[
    str, form(r"([^{}]|\{(version|major)\})+", "a requirement, in which only {version} and {major} are filled in")
]
ToolkitSource = Literal["conda-forge", "nvidia", "debian"]


def _check_bounds(text: str) -> None:
    from packaging.specifiers import SpecifierSet

    SpecifierSet(text)


Bounds = Annotated[str, Check(_check_bounds)]


@dataclass(frozen=True)
class Base:
    name: str
    image: Word
    # An overlay may bring a manager's template of its own.
    manager: Name
    glibc: Series
    gcc: Whole
    gcc_path: Annotated[str, form(r"/[^{}]*\{\}[^{}]*", "a path with {} for gcc or g++")]
    packages: dict[str, tuple[Word, ...]]
    repositories: dict[str, dict[Literal["enable", "package"], str]] = field(default_factory=dict)
    suite: Word | None = None
    toolkit_source: ToolkitSource | None = None

    def __post_init__(self) -> None:
        if not {"base", "libaio"} <= self.packages.keys():
            raise ValueError("`packages` should have a list for `base` and one for `libaio`")


@dataclass(frozen=True)
class Release:
    name: str
    driver: Dotted
    gcc: Whole
    oldest: Series
    newest: Series
    sources: tuple[ToolkitSource, ...]
    manifest: str = ""
    gaps: tuple[Series, ...] = ()
    tested: bool = False

    def __post_init__(self) -> None:
        if not self.sources:
            raise ValueError("a release should have at least one source")

    @property
    def major(self) -> int:
        return major(self.name)

    def compiles_for(self, capability: str) -> bool:
        return number(self.oldest) <= number(capability) <= number(self.newest) and capability not in self.gaps


@dataclass(frozen=True)
class Major:
    driver: Dotted | None = None
    nvrtc: Series | None = None
    python: Series = "3.12"


@dataclass(frozen=True)
class CudnnLimit:
    below: Series
    cudnn: Series


@dataclass(frozen=True)
class Cuda:
    releases: dict[Series, Release]
    other_drivers: dict[Series, Dotted]
    majors: dict[Whole, Major]
    compat: dict[Series, tuple[Whole, ...]]
    common_capabilities: tuple[Series, ...]
    old_gpu_cudnn: CudnnLimit
    driver_packages: tuple[Pattern, ...]


@dataclass(frozen=True)
class GpuKind:
    compat: Literal["yes", "no", "some"] = "some"
    gds: Literal["yes", "no", "some"] = "some"


@dataclass(frozen=True)
class GpuGroup:
    capability: Series
    cards: tuple[Annotated[str, form(r".*[A-Za-z0-9].*", "the name of a card")], ...]
    kind: str = ""
    host: Arch | None = None


@dataclass(frozen=True)
class Gpus:
    kinds: dict[str, GpuKind]
    gds_from: Series
    other_capabilities: tuple[Series, ...]
    groups: dict[str, GpuGroup]

    def __post_init__(self) -> None:
        for name, group in self.groups.items():
            if group.kind and group.kind not in self.kinds:
                raise ValueError(f"the kind of {name} should be one of {', '.join(self.kinds)}")


@dataclass(frozen=True)
class Build:
    """One version of a framework, as built for one CUDA release."""

    name: str
    version: Dotted
    cuda: Series
    source: Literal["pypi", "conda-forge", "pytorch"]
    glibc: Series
    python: tuple[Series, ...]
    requirements: tuple[Template, ...]
    lacks: tuple[str, ...] = ()
    cudnn: Dotted | None = None
    code: tuple[Series, ...] = ()
    ptx: Series | None = None
    oldest: Dotted = "0"
    needs: tuple[str, ...] = ()
    on_torch: bool = False
    torch: Bounds = ""
    nvrtc: bool = False
    tested: bool = False
    arch: tuple[Arch, ...] = ("x86_64", "aarch64")
    toolkit: Series | None = None
    variables: dict[str, str] = field(default_factory=dict, hash=False)
    variables_off_release: dict[str, str] = field(default_factory=dict, hash=False)
    # The versions that these facts hold for, such as >=0.7,<0.11.
    versions: str = ""
    # False for a version newer than the definitions, which is then taken to be like the newest one there.
    known: bool = True
    # How many versions lie between it and the one that the project's date asks for.
    off_date: int = 0

    def __post_init__(self) -> None:
        if not self.python:
            raise ValueError("`python` should give the oldest and the newest release")

    @property
    def own_runtime(self) -> bool:
        """Its CUDA libraries are linked into it, and serve nothing else."""
        return self.toolkit is not None

    @property
    def oldest_toolkit(self) -> str:
        return self.toolkit or self.cuda

    def runs_on_python(self, python: str) -> bool:
        return number(self.python[0]) <= number(python) <= number(self.python[-1])

    def has_code_for(self, capability: str) -> bool:
        """Machine code for X.y also runs on X.z where z >= y."""
        if not self.code:
            return number(capability) >= number(self.oldest)
        return any(major(code) == major(capability) and number(code) <= number(capability) for code in self.code)

    def has_ptx_for(self, capability: str) -> bool:
        return self.ptx is not None and number(self.ptx) <= number(capability)


@dataclass(frozen=True)
class FrameworkRelease:
    builds: tuple[Build, ...]

    def __post_init__(self) -> None:
        if not self.builds:
            raise ValueError("a release should have at least one build")

    @property
    def version(self) -> str:
        return max((build.version for build in self.builds), key=number)


@dataclass(frozen=True)
class Framework:
    name: str
    releases: dict[Dotted, FrameworkRelease]
    default: bool = False
    aliases: tuple[Name, ...] = ()
    packages: tuple[Name, ...] = ()
    parts: tuple[Word, ...] = ()
    cpu_variants: tuple[Word, ...] = ()
    in_conda: tuple[Name, ...] = ()
    index: str = ""
    companions: tuple[Name, ...] = ()
    conda_companions: tuple[Name, ...] = ()

    def __post_init__(self) -> None:
        if not self.releases:
            raise ValueError("a framework should have at least one release")

    @property
    def names(self) -> tuple[str, ...]:
        """Each that stands for it among the packages."""
        return (self.name, *self.aliases, *self.packages)

    @property
    def on_torch(self) -> bool:
        return all(build.on_torch for release in self.releases.values() for build in release.builds)


def _with_inherited_keys(data: dict[str, Any]) -> dict[str, Any]:
    return {name: _inherit(name, entry) for name, entry in data.items()}


def _inherit(name: str, entry: Any) -> Any:
    """Each build gets the keys of its release, and those under `defaults`."""
    if not isinstance(entry, dict):
        return entry
    defaults, releases = entry.get("defaults", {}), entry.get("releases")
    if not (isinstance(defaults, dict) and isinstance(releases, dict)):
        return entry
    usual = {"name": name, "source": "pypi", "glibc": "2.17", "requirements": [f"{name}=={{version}}"]}

    def with_whole_builds(release: Any) -> Any:
        if not isinstance(release, dict):
            return release
        shared = usual | defaults | release
        builds = shared.pop("builds", [])
        builds = builds if isinstance(builds, list) else [builds]
        return {"builds": [shared | build if isinstance(build, dict) else build for build in builds]}

    rest = {key: value for key, value in entry.items() if key != "defaults"}
    return rest | {"releases": {start: with_whole_builds(release) for start, release in releases.items()}}


@dataclass(frozen=True)
class Dates:
    pythons: dict[Day, str]
    releases: dict[Name, dict[Dotted, Day]]

    def python_on(self, day: str) -> str:
        """Empty where the CUDA major's default holds."""
        return self.pythons[max((start for start in self.pythons if start <= day), default=min(self.pythons))]


DATES = Table("dates", Dates)
BASES = Table("bases", dict[str, Base])
CUDA = Table("cuda", Cuda)
GPUS = Table("gpus", Gpus)
FRAMEWORKS = Table("frameworks", dict[Name, Framework], _with_inherited_keys)
