"""Look-ups in definitions/imports.yaml, whose comments describe each key."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase

from cudakiln.catalog import Catalog
from cudakiln.model.tables import Table
from cudakiln.readers.packages import Package, key_of

Groups = dict[str, tuple[str, ...]]


@dataclass(frozen=True)
class FrameworkNames:
    names: tuple[str, ...]
    parts: tuple[str, ...] = ()


@dataclass(frozen=True)
class Dropped:
    why: str
    conda: tuple[str, ...] = ()
    pip: tuple[str, ...] = ()
    both: tuple[str, ...] = ()
    exported: tuple[str, ...] = ()


@dataclass(frozen=True)
class NgcRelease:
    cuda: str
    python: str
    torch: str


@dataclass(frozen=True)
class Imports:
    frameworks: dict[str, FrameworkNames]
    dropped: dict[str, Dropped]
    kept: Groups
    from_pypi: dict[str, str]
    compiled: dict[str, str]
    replaced_channels: Groups
    replaced_indexes: Groups
    cpu_variants: Groups
    tied_to_torch: Groups
    pinned_by_torch: Groups
    ngc: dict[str, NgcRelease]


IMPORTS = Table("imports", Imports)


class Rules:
    def __init__(self, catalog: Catalog) -> None:
        self._table = catalog.read(IMPORTS)
        # A framework that an overlay defines needs no entry here.
        self._frameworks = {name: FrameworkNames((name,)) for name in catalog.frameworks} | self._table.frameworks
        self.frameworks = list(self._frameworks)
        self.framework_names = {name for entry in self._frameworks.values() for name in entry.names}

    def framework_of(self, package: Package) -> str | None:
        key = package.key or _repository(package)
        return next(
            (name for name, entry in self._frameworks.items() if _matches(key, entry.names + entry.parts)), None
        )

    def why_dropped(self, package: Package, exported: bool) -> str | None:
        if package.url.startswith("git+") or _in_groups(self._table.kept, package.key):
            return None
        # A build string that names Python marks a Python package, whatever it is called.
        is_python = package.key.startswith("lib") and "py" in package.build
        for group in self._table.dropped.values():
            patterns = group.both + (group.conda if package.kind == "conda" else group.pip)
            if exported and package.kind == "conda" and not is_python:
                patterns += group.exported
            if _matches(package.key, patterns):
                return group.why
        return None

    def pypi_name(self, package: Package) -> str | None:
        return self._table.from_pypi.get(package.key)

    def compiled_name(self, package: Package) -> str | None:
        """The name of a package that must be compiled against torch. A wheel has been compiled already."""
        if ".whl" in package.url:
            return None
        for name, repository in self._table.compiled.items():
            if package.key == name or (not package.name and _repository(package) == repository):
                return package.name or name
        return None

    def package_of(self, repository: str) -> str:
        """The name of the package that a repository holds, such as torchvision for vision."""
        known = {each: name for name, each in self._table.compiled.items()}
        known |= {"pytorch": "torch", "vision": "torchvision", "audio": "torchaudio"}
        return known.get(key_of(repository), repository)

    def is_cpu_variant(self, package: Package) -> bool:
        return _in_groups(self._table.cpu_variants, package.key)

    def is_tied_to_torch(self, package: Package) -> bool:
        return _in_groups(self._table.tied_to_torch, package.key)

    def is_pinned_by_torch(self, package: Package) -> bool:
        return _in_groups(self._table.pinned_by_torch, package.key)

    def ngc_release(self, release: str) -> NgcRelease | None:
        """What NVIDIA's images of a month such as 24.07 hold. Of one outside the table we know nothing."""
        table = self._table.ngc
        earlier = [start for start in table if start <= release[:5] <= max(table)]
        return table[max(earlier)] if earlier else None

    def replaces_channel(self, channel: str) -> bool:
        parts = re.sub(r"/label/.*|/(?:linux|win|osx)-\w+$", "", channel.lower().rstrip("/")).split("/")
        return _in_groups(self._table.replaced_channels, parts[-1])

    def replaces_index(self, url: str) -> bool:
        return _in_groups(self._table.replaced_indexes, url.lower())


def _in_groups(groups: Groups, name: str) -> bool:
    return any(_matches(name, patterns) for patterns in groups.values())


def _matches(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)


def _repository(package: Package) -> str:
    match = re.search(r"//[^/]+/[^@#]*?([\w.-]+?)(?:\.git)?/?(?:[@#]|$)", package.url[:500])
    return key_of(match[1]) if match else ""
