"""What the definitions say of a package in a project's file. imports.yaml describes each of its own keys."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase

from cudakiln.catalog import Catalog
from cudakiln.model.requirement import Requirement, key_of
from cudakiln.model.tables import Table

Groups = dict[str, tuple[str, ...]]


@dataclass(frozen=True)
class Dropped:
    why: str
    conda: tuple[str, ...] = ()
    pip: tuple[str, ...] = ()
    both: tuple[str, ...] = ()
    exported: tuple[str, ...] = ()
    beside: str = ""


@dataclass(frozen=True)
class NgcRelease:
    cuda: str
    python: str
    torch: str


@dataclass(frozen=True)
class Imports:
    dropped: dict[str, Dropped]
    kept: Groups
    renamed: dict[str, str]
    replaced_channels: Groups
    replaced_indexes: Groups
    ngc: dict[str, NgcRelease]


IMPORTS = Table("imports", Imports)


class Rules:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog, self._table, self._packages = catalog, catalog.read(IMPORTS), catalog.packages
        self.frameworks = list(catalog.frameworks)
        self.framework_names = {name for each in catalog.frameworks.values() for name in each.names}

    def framework_of(self, package: Requirement) -> str | None:
        key, frameworks = package.key or self.package_of(_repository(package)), self._catalog.frameworks.values()
        return next((each.name for each in frameworks if _matches(key, (*each.names, *each.parts))), None)

    def why_dropped(self, package: Requirement, *, exported: bool = False, beside: Collection[str] = ()) -> str | None:
        """`beside` are the project's frameworks."""
        if package.url.startswith("git+") or _in_groups(self._table.kept, package.key):
            return None
        # A build string that names Python marks a Python package, whatever it is called.
        is_python = package.key.startswith("lib") and "py" in package.build
        for group in self._table.dropped.values():
            patterns = group.both + (group.conda if package.kind == "conda" else group.pip)
            if exported and package.kind == "conda" and not is_python:
                patterns += group.exported
            if group.beside in ("", *beside) and _matches(package.key, patterns):
                return group.why
        return None

    def meant_by(self, package: Requirement) -> str | None:
        return self._table.renamed.get(package.key) if package.kind == "pip" and not package.url else None

    def pypi_name(self, package: Requirement) -> str | None:
        """Of a conda package that has to come from PyPI."""
        name = self._packages.pypi_name(package.name)
        entry = self._packages.find(name)
        return name if entry and entry.from_pypi and entry.name == name else None

    def compiled_name(self, package: Requirement) -> str | None:
        """The name of a package that must be compiled against torch. A wheel has been compiled already."""
        name = package.name or self.package_of(_repository(package))
        entry = self._packages.find(name)
        return name if entry and entry.compiles and ".whl" not in package.url else None

    def package_of(self, repository: str) -> str:
        """The name of the package that a repository holds, such as torchvision for vision."""
        entry = self._packages.in_repository(repository)
        return entry.name if entry else repository

    def cpu_variant_of(self, package: Requirement) -> str | None:
        return self._catalog.cpu_variant_of(package)

    def is_tied_to_torch(self, package: Requirement) -> bool:
        return package.key in self._catalog.frameworks["torch"].companions

    def is_pinned_by_torch(self, package: Requirement) -> bool:
        entry = self._packages.find(package.key)
        return bool(entry and entry.chosen_by_torch)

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


def _repository(package: Requirement) -> str:
    match = re.search(r"//[^/]+/[^@#]*?([\w.-]+?)(?:\.git)?/?(?:[@#]|$)", package.url[:500])
    return key_of(match[1]) if match else ""
