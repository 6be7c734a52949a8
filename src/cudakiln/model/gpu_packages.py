"""The entries of definitions/packages.yaml, which describes each field."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Literal

from packaging.specifiers import SpecifierSet

from cudakiln.model.facts import Bounds, Dotted, Word
from cudakiln.model.requirement import key_of
from cudakiln.model.tables import Table, form
from cudakiln.model.versions import number


@dataclass(frozen=True)
class MakersWheels:
    """Some releases' prebuilt wheels, and what their names don't say."""

    releases: Bounds = ""
    torch: Bounds = ""
    cuda: tuple[int, ...] = ()
    glibc: Dotted = "0"
    new_abi_for: Bounds | None = None

    def fit(self, torch: str, cuda_major: int, glibc: str, *, has_new_abi: bool) -> bool:
        needs_new_abi = cuda_major >= 12 and self.new_abi_for is not None and _admits(self.new_abi_for, torch)
        return (
            _admits(self.torch, torch)
            and cuda_major in (self.cuda or (cuda_major,))
            and number(self.glibc) <= number(glibc)
            and (has_new_abi or not needs_new_abi)
        )


def _admits(bounds: str, version: str) -> bool:
    return SpecifierSet(bounds).contains(version, prereleases=True)


@dataclass(frozen=True)
class GpuPackage:
    name: str
    source: str = ""
    names: tuple[str, ...] = ()
    variants: dict[str, str] = field(default_factory=dict)
    cuda: dict[str, Bounds] = field(default_factory=dict)
    any_major: bool = False
    cpu: tuple[str, ...] = ()
    needs: dict[str, tuple[str, ...]] = field(default_factory=dict)
    cudnn: dict[str, Bounds] = field(default_factory=dict)
    torch: dict[Bounds, Bounds] = field(default_factory=dict)
    any_torch: Bounds | None = None
    torch_extra: bool = False
    same_version: str = ""
    compiles: bool = False
    switches: dict[Annotated[str, form(r"[A-Za-z_]\w*", "a variable's name")], str] = field(default_factory=dict)
    slow: str = ""
    loaded_by: tuple[Word, ...] | None = None
    prebuilt: dict[Literal["github", "pyg"], str] = field(default_factory=dict)
    wheels: tuple[MakersWheels, ...] = ()
    tags: dict[str, str] = field(default_factory=dict)
    same_cuda: bool = False
    kernels_from: str = "0"
    git: str = ""
    repository: str = ""
    conda: tuple[str, ...] = ()
    conda_names: tuple[str, ...] = ()
    from_pypi: bool = False
    chosen_by_torch: bool = False
    oldest: Dotted = "0"
    system: dict[str, tuple[Word, ...]] = field(default_factory=dict)
    or_conda: str = ""

    def published_as(self, major: int) -> str | None:
        """Its name on PyPI for this CUDA major, or None if it has no build for that."""
        if self.variants:
            return self.variants.get(str(major))
        return self.name if not self.cuda or str(major) in self.cuda else None

    def needs_on(self, major: int) -> list[str]:
        return [line.format(major=major) for key in ("all", str(major)) for line in self.needs.get(key, [])]

    def cudnn_of(self, version: str) -> str | None:
        """The major of cuDNN that a release loads."""
        return next((major for major, releases in self.cudnn.items() if _admits(releases, version)), None)

    def releases_for(self, torch: str) -> str | None:
        """The range that goes with a version of torch. None where the table does not say."""
        rows = (own for versions, own in self.torch.items() if SpecifierSet(versions).contains(torch, prereleases=True))
        return next(rows, None)

    def goes_with(self, version: str, torch: str) -> bool:
        ranges = [each for each in (self.releases_for(torch), self.any_torch) if each is not None]
        return not ranges or any(SpecifierSet(each).contains(version, prereleases=True) for each in ranges)


PACKAGES = Table("packages", dict[str, GpuPackage])


class GpuPackages:
    def __init__(self, table: Mapping[str, GpuPackage]) -> None:
        self._entries = list(table.values())
        self._by_name = {name: each for each in self for name in (each.name, *each.names, *each.variants.values())}
        self._by_conda_name = {
            key_of(name): each for each in self for name in (*each.conda_names, *(each.conda if each.compiles else ()))
        }

    def __iter__(self) -> Iterator[GpuPackage]:
        return iter(self._entries)

    def find(self, name: str) -> GpuPackage | None:
        """By any of its names on PyPI but a CPU variant's, in any spelling."""
        return self._by_name.get(key_of(name))

    def find_conda(self, name: str) -> GpuPackage | None:
        """One of which conda-forge has builds with CUDA."""
        return next((each for each in self if name in each.conda), None)

    def pypi_name(self, conda_name: str) -> str:
        """What pip calls the same package."""
        entry = self._by_conda_name.get(key_of(conda_name))
        return entry.name if entry else key_of(conda_name)

    def in_repository(self, name: str) -> GpuPackage | None:
        """The package that a git repository of this name holds."""
        return next((each for each in self if key_of(each.repository or each.name) == key_of(name)), None)
