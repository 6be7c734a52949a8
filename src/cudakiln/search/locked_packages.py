"""What a mend asks of a lock's packages: which holds a module, how old each is, and whether it may move."""

from collections.abc import Iterable

from packaging.version import Version

from cudakiln.model.lock import Lock, is_source
from cudakiln.model.modules import MODULES
from cudakiln.model.plan import Plan
from cudakiln.model.requirement import Requirement, key_of
from cudakiln.solve.freshness import python_versions
from cudakiln.solve.requested import base_requirements
from cudakiln.sources.indexes import Indexes


class LockedPackages:
    def __init__(self, plan: Plan, lock: Lock, indexes: Indexes) -> None:
        self._plan, self.indexes = plan, indexes.for_plan(plan)
        self._table = indexes.context.catalog.read(MODULES)
        # Of the Python packages, and of Python.
        self.versions = python_versions(lock, indexes.context.catalog) | {"python": plan.python}
        self.installed = {key_of(each.name) for each in lock.installed} | self.versions.keys()
        self.from_pypi = {each.name: each for each in lock.of("stack", "extras") if each.kind == "pypi"}
        self.compiles = bool(lock.of("compiled"))
        self.sources_to_compile = [each.name for each in lock.of("compiled") if each.kind == "pypi" and is_source(each)]

    def package_of(self, module: str) -> str | None:
        # conda's yaml and ffmpeg are no Python packages, so only the table may vouch for one of its others.
        listed = self.installed.intersection(self._table.packages.get(self._table.known_as(module), ()))
        return next((name for name in sorted({*self.versions, *listed}) if self._table.is_in(module, name)), None)

    def holders_on_pypi(self, modules: Iterable[str]) -> set[str]:
        return {name for name in map(self.package_of, modules) if name and name in self.from_pypi}

    def is_pinned(self, name: str) -> bool:
        """By the user, or by the project's own lock."""
        brief = self._plan.brief.unmended or self._plan.brief
        return self.is_required_version(name) or name in brief.packages.tested_versions

    def is_required_version(self, name: str) -> bool:
        """A version that was only tested gives way where the target can't run it."""
        brief = self._plan.brief.unmended or self._plan.brief
        request = brief.frameworks.get(name)
        pins = (each for each in (*brief.packages.installed, *brief.packages.constraints) if each.version)
        return (
            name in (each.key for each in pins)
            or bool(request and "==" in request.versions)
            or bool(name == "python" and brief.spec.python)
        )

    def is_before(self, name: str, day: str) -> bool:
        package = self.from_pypi[name]
        files = self.indexes.releases_of(name).get(Version(package.version), ())
        return any("" < file.uploaded < day for file in files if file.name == package.file)

    def first_days(self, name: str) -> dict[Version, str]:
        """When each of its final releases came out on PyPI."""
        days = {
            version: min(file.uploaded for file in files if not file.yanked)
            for version, files in self.indexes.releases_of(name).items()
            if not (version.is_prerelease or all(file.yanked for file in files))
        }
        return {version: day for version, day in days.items() if day}

    def day_of(self, name: str) -> str:
        """Of its locked release. Empty if that is not known."""
        return self.first_days(name).get(Version(self.versions[name]), "")

    def superseded(self, name: str) -> str | None:
        """The day on which the next series came out."""
        series = Version(self.versions[name]).release[:2]
        return min((day for each, day in self.first_days(name).items() if each.release[:2] > series), default=None)

    def newest_before(self, day: str, name: str) -> Version | None:
        return max((version for version, first in self.first_days(name).items() if first < day), default=None)

    def is_pure(self, name: str, version: str) -> bool:
        """Whether PyPI has that release as a wheel with no compiled code."""
        releases = self.indexes.releases_of(name)
        return any(
            file.name.endswith("-none-any.whl") for each in releases if str(each) == version for file in releases[each]
        )

    def dependencies(self, name: str) -> set[str]:
        return {each.key for each in self._requirements(name)}

    def all_accept(self, name: str, version: str) -> bool:
        """Whether the other packages could stay as they are beside that release."""
        asked = (each for parent in self.from_pypi for each in self._requirements(parent))
        return all(each.admits(version) for each in asked if each.key == name)

    def _requirements(self, name: str) -> list[Requirement]:
        return base_requirements(self.indexes.metadata(name, Version(self.from_pypi[name].version)), self._plan)
