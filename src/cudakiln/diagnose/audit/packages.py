"""The Python distributions in an image: whose a file is, who asked for it, and whether their requirements hold."""

import posixpath
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from packaging.requirements import Requirement
from packaging.version import Version

from cudakiln.diagnose.binaries import names
from cudakiln.diagnose.binaries.contents import ImageContents


@dataclass(frozen=True)
class Distribution:
    name: str
    version: str
    folder: str
    requires: Sequence[str]
    # The entries of `folder` under which it has libraries. Another distribution may share one.
    tops: Sequence[str] = ()

    def may_own(self, path: str) -> bool:
        return any(f"{path}/".startswith(posixpath.normpath(f"{self.folder}/{top}") + "/") for top in self.tops)

    def __str__(self) -> str:
        return f"{self.name} {self.version}"


class Packages:
    def __init__(self, contents: ImageContents, folders: Sequence[str], named: Iterable[str] = ()) -> None:
        """`folders` are those of sys.path, in order. `named` are the requirements that the user wrote."""
        self._named = set(map(names.project_of, named))
        self._mentioned: set[str] = set()
        self._owners: dict[str, Distribution] = {}
        self._on_path: list[Distribution] = []
        for path, facts in contents.of_kind("distribution").items():
            info = posixpath.dirname(path)
            folder = posixpath.dirname(info)
            tops = contents.facts.get(f"{info}/RECORD", {}).get("tops", ())
            found = Distribution(names.project_of(facts["name"]), facts["version"], folder, facts["requires"], tops)
            for top in tops:
                self._owners.setdefault(f"{folder}/{top}", found)
            if folder in folders:
                self._on_path.append(found)
                self._mentioned.update(set(facts["mentions"]) - {found.name})
        self._on_path.sort(key=lambda found: folders.index(found.folder))
        self.installed = {found.name: found for found in reversed(self._on_path)}

    def owner(self, path: str) -> Distribution | None:
        return self._owners.get(names.package_of(path))

    def is_asked_for(self, path: str) -> bool:
        """False for a file that came only as part of another package's dependency, which may never use it."""
        owner = self.owner(path)
        return not owner or owner.name in self._named or owner.name not in self._mentioned

    def inconsistencies(self, markers: Mapping[str, str]) -> Iterator[str]:
        """What `pip check` would say. `markers` describes the image's Python."""
        for found in self._on_path:
            first = self.installed[found.name]
            if first is found:
                yield from filter(None, (self._unmet(found, line, markers) for line in found.requires))
            elif first.version != found.version:
                yield f"{first} in {first.folder} hides {found.version} in {found.folder}."

    def _unmet(self, needer: Distribution, line: str, markers: Mapping[str, str]) -> str | None:
        try:
            wanted = Requirement(line)
            if wanted.marker and not wanted.marker.evaluate(dict(markers)):
                return None
            found = self.installed.get(names.project_of(wanted.name))
            if found and wanted.specifier.contains(Version(found.version), prereleases=True):
                return None
        except (ValueError, KeyError):
            # Old packages have metadata that no longer parses.
            return None
        there = f"the image has {found.version}" if found else "it is not installed"
        return f"{needer} requires {wanted.name}{wanted.specifier}, and {there}."
