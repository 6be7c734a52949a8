"""The packages of one solve that don't simply come as a wheel from an index.

Those that compile against torch can't be built here for their metadata, so uv is told what their archives state.
"""

import contextlib
import dataclasses
import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Literal

from packaging.specifiers import SpecifierSet
from packaging.version import InvalidVersion, Version

from cudakiln.formats.credentials import without_credentials
from cudakiln.model.errors import KilnError
from cudakiln.model.lock import Mend, Package, is_source
from cudakiln.model.mendable import Mendable
from cudakiln.model.requirement import Requirement, key_of, name_of
from cudakiln.project.setup_files import WITH_PKG_RESOURCES
from cudakiln.solve.dating import DatedSolver
from cudakiln.solve.inputs import BUILD_TOOLS
from cudakiln.solve.requested import RequestedPackage
from cudakiln.solve.uv_solver import BuildFailed, Problem, Stated
from cudakiln.sources import direct
from cudakiln.sources.archives import ArchiveFacts, facts_of
from cudakiln.sources.fetch import fetch
from cudakiln.sources.indexes import NVIDIA_INDEX, Indexes
from cudakiln.sources.prebuilt import Prebuilt, PrebuiltFinder


def source_needed(name: str, url: str, why: str, key: Literal["overrides", "pip"] = "overrides") -> Mendable:
    """The request must be locked with a source that it does not name, or that it knows under another name."""
    error = KilnError("unsolvable", f"{name} is needed from a URL: {why}.", f"List it under `{key}`.")
    return Mendable(error, mends=[Mend(key, f"{name} @ {without_credentials(url)}", why)])


class SourcePackages:
    def __init__(
        self,
        named: Sequence[RequestedPackage],
        indexes: Indexes,
        prefer: Collection[Package],
        finder: PrebuiltFinder,
        *,
        insist_on_prebuilt: bool,
    ) -> None:
        self.indexes, self.prefer, self.finder = indexes, prefer, finder
        self.plan, self.context = indexes.plan, indexes.context
        self._named = {each.name: each for each in named}
        # The spec's git repositories, URLs and paths, by name.
        self.directs: dict[str, Package] = {}
        # Those whose set-up failed on this host, and NVIDIA's placeholders whose wheels could not be had.
        self.failed_here: set[str] = set()
        self.stubs: set[str] = set()
        self.undeclared_tools: dict[str, Sequence[str]] = {}
        self._requirements: list[str] = []
        self._stated: dict[tuple[str, str], Stated] = {}
        self._compiles: set[str] = set()
        self._prebuilt: dict[str, Prebuilt] = {}
        # Prebuilt, and on no index for uv to find.
        self._unlisted: dict[str, str] = {}
        self._tried_as_wheel: dict[str, bool] = {}
        self._backtracked: set[str] = set()
        self._plain_sources: set[str] = set()
        for each in named:
            self._add_named(each, insist_on_prebuilt=insist_on_prebuilt)
        self.overrides = list(map(self._as_override, self.plan.brief.packages.overrides))
        for requirement in (each for each in self.plan.packages.python if each.url):
            self._add_direct(requirement, compiled=requirement in self.plan.packages.compiled)

    def requirements(self) -> list[str]:
        return list(self._requirements)

    def constraints(self) -> list[str]:
        return [f"{name}=={each.version}" for name, each in self._prebuilt.items() if name not in self._unlisted]

    def installed(self) -> dict[str, str]:
        """What uv is to take as given."""
        compiled = {name: _valid(each.version) for name, each in self.directs.items() if each.layer == "compiled"}
        return compiled | self._unlisted

    def stated(self) -> list[Stated]:
        """Of a listed package whose version is not known yet, only that it needs torch."""
        listed = [Stated(entry.name, None, ("torch",)) for entry in self.context.catalog.packages if entry.compiles]
        return [*listed, *self._stated.values()]

    def wheels_only(self) -> list[str]:
        named = [name for name, each in self._named.items() if each.has_wheel and name not in self.directs]
        named = [name for name in named if name not in self._plain_sources]
        return [*named, *(name for name, is_current in self._tried_as_wheel.items() if is_current)]

    def must_compile(self, name: str) -> bool:
        named = self._named.get(name)
        is_asked = named is not None and named.must_compile and not named.has_wheel
        return is_asked or (name == "deepspeed" and bool(self.plan.spec.deepspeed_ops))

    def work_around(self, failure: BuildFailed) -> None:
        """First try a release with a wheel, as uv may only have backtracked to an old source archive."""
        name, version = failure.name, failure.version
        if version is None or (name, version) in self._stated:
            raise failure
        has_wheels = any(file.is_wheel and self.indexes.suits(file) for file in self.indexes.files_of(name))
        if has_wheels and name not in self._tried_as_wheel:
            self._tried_as_wheel[name] = True
            self._note_backtracking(name, version)
            return
        source = self._state(name, version)
        if not (source.needs_torch or source.is_stub or source.undeclared_tools):
            self.failed_here.add(name)

    def allow_sources_again(self, *, has_floors: bool) -> bool:
        """After a conflict, which `work_around` may have caused. Returns whether that is so.

        Floors of ours give way first, where they are what took uv back to a source.
        """
        limited = [name for name, is_current in self._tried_as_wheel.items() if is_current]
        freed = [name for name in limited if not (has_floors and name in self._backtracked)]
        self._tried_as_wheel |= dict.fromkeys(freed, False)
        return bool(freed)

    def allow_plain_sources(self, names: Collection[str]) -> bool:
        """After a conflict among these. Returns whether any is pure Python, and has releases that are only source."""
        before = len(self._plain_sources)
        for name in self._named.keys() & set(names) & set(self.wheels_only()):
            wheels = [[file for file in files if file.is_wheel] for files in self.indexes.releases_of(name).values()]
            if not all(wheels) and all(file.name.endswith("-none-any.whl") for files in wheels for file in files):
                self._plain_sources.add(name)
        return len(self._plain_sources) > before

    def learn_from_versions(self, versions: Mapping[str, str | None]) -> bool:
        """Read the true metadata of each listed package that was chosen. Returns whether there was any."""
        unread = [
            (name, version)
            for name, version in versions.items()
            if version and (name, version) not in self._stated and self._is_listed(name)
        ]
        for name, version in unread:
            self._state(name, version)
        return bool(unread)

    def learn_from_files(self, packages: Collection[Package]) -> bool:
        """Find the source archives that uv could read, and that need torch or won't build. Returns whether any is."""
        before = len(self._requirements), len(self._tried_as_wheel)
        for package in packages:
            is_unread = package.kind == "pypi" and package.name != "deepspeed" and package.name not in self._compiles
            if is_unread and is_source(package):
                archive = fetch(package, self.indexes)
                if self.must_compile(package.name) or facts_of(archive).needs_torch:
                    self._will_compile(package.name, archive)
                else:
                    self._note_backtracking(package.name, package.version)
        return (len(self._requirements), len(self._tried_as_wheel)) != before

    def _note_backtracking(self, name: str, version: str) -> None:
        """To keep the newest numpy, uv goes back to a numba that is older than this Python, and has no bound on it."""
        compiled = (file for file in self.indexes.files_of(name) if file.is_wheel and "linux" in file.name)
        later = (file for file in compiled if file.version and file.version > Version(version))
        if name not in self._named and any(
            self.indexes.suits(file) and self.indexes.is_in_time(file) for file in later
        ):
            self._backtracked.add(name)
            self._tried_as_wheel.setdefault(name, True)

    def compiled_archives(self) -> list[Package]:
        return [package for package in self.directs.values() if package.layer == "compiled"]

    def finish(self, packages: Collection[Package], bounds: Sequence[str]) -> list[Package]:
        """Each source archive replaced by a prebuilt file, moved to `compiled`, or joined by what it builds with."""
        finished = [self._finished(package) for package in packages]
        finished += [self.finder.package(name, self._prebuilt[name], self.prefer) for name in self._unlisted]
        if self.plan.spec.deepspeed_ops and not any(package.name == "deepspeed" for package in finished):
            version = self.plan.builds["deepspeed"].version
            finished.append(self.indexes.package("compiled", "deepspeed", version, "pypi", self.prefer, sdist=True))
        return [*finished, *self._build_tools(finished, bounds), *self.compiled_archives()]

    def _finished(self, package: Package) -> Package:
        name = package.name
        if package.kind != "pypi" or not is_source(package):
            return package
        if prebuilt := self._prebuilt.get(name) or self._find_prebuilt(name, SpecifierSet(f"=={package.version}")):
            return self.finder.package(name, prebuilt, self.prefer)
        if name in self._compiles or self.must_compile(name):
            return dataclasses.replace(package, layer="compiled")
        if name != "deepspeed" and facts_of(fetch(package, self.indexes)).is_stub:
            with contextlib.suppress(KilnError):
                wheel = self.indexes.package(package.layer, name, package.version, NVIDIA_INDEX, self.prefer)
                if not is_source(wheel):
                    return wheel
            self.stubs.add(name)
        return package

    def _add_named(self, named: RequestedPackage, *, insist_on_prebuilt: bool) -> None:
        name, entry, version = named.name, named.entry, named.best
        prebuilt = None
        if not named.has_wheel and (insist_on_prebuilt or version is None):
            versions = SpecifierSet(f"=={version}") if named.kept and version else named.versions
            prebuilt = self._find_prebuilt(name, versions)
        if prebuilt:
            self._prebuilt[name] = prebuilt
            version = prebuilt.version
        if prebuilt and prebuilt.version not in named.releases:
            self._unlisted[name] = str(prebuilt.version)
        elif entry and entry.git and version is None:
            self._add_direct(Requirement("pip", name, url=f"git+{entry.git}"), compiled=bool(entry.compiles))
        else:
            self._requirements.append(named.requirement)
            if version and (self._is_listed(name) or self.must_compile(name)):
                self._state(name, str(version))

    def _archive(self, source: Requirement) -> tuple[Package, Path]:
        # A branch stays at its locked commit until --upgrade, unless the spec now names another.
        origin = direct.source_of(source)
        same = (each.revision for each in self.prefer if each.name == source.key and each.source == origin)
        return self.indexes.archive(source, None if source.is_local else next(same, None))

    def _as_override(self, override: Requirement) -> str:
        """One whose marker does not hold is how a package is taken away."""
        if not override.applies(self.plan.platform):
            return str(dataclasses.replace(override, url=""))
        if not override.url:
            return override.in_full
        package, archive = self._archive(override)
        self._follow_urls(override, archive)
        return self._for_solver(override, package, archive)

    def _for_solver(self, source: Requirement, package: Package, archive: Path) -> str:
        self.directs[package.name] = package
        if tools := facts_of(archive).undeclared_tools:
            self.undeclared_tools[package.name] = tools
        return direct.for_solver(source, package, archive, self.context.scratch)

    def _add_direct(self, source: Requirement, *, compiled: bool) -> None:
        package, archive = self._archive(source)
        if not source.is_local and (name := key_of(facts_of(archive).name or source.key)) != source.key:
            raise source_needed(name, source.url, f"that is the name of what {source.name} holds", "pip")
        self._follow_urls(source, archive)
        may_move = is_source(package) and not source.is_project and source.key not in self.context.catalog.frameworks
        if compiled or (may_move and facts_of(archive).needs_torch):
            self.directs[package.name] = dataclasses.replace(package, layer="compiled")
            stated = () if source.is_project else map(Requirement.parse, facts_of(archive).requirements)
            self._requirements += [
                dataclasses.replace(each, marker="").in_full
                for each in stated
                if any(each.applies(self.plan.platform, extra) for extra in ("", *source.extras))
            ]
            self._will_compile(package.name, archive)
        else:
            self._requirements.append(self._for_solver(source, package, archive))

    def _follow_urls(self, source: Requirement, archive: Path) -> None:
        """Before uv clones them itself, at their newest commits. The user's own source of the same package wins."""
        own = {each.key: each for each in self.plan.packages.python if each.url}
        for asked in () if source.is_project else map(Requirement.parse, facts_of(archive).sources):
            applies = any(asked.applies(self.plan.platform, extra) for extra in ("", *source.extras))
            if applies and asked.key not in self.plan.packages.overridden and "://" in own.get(asked.key, asked).url:
                raise source_needed(asked.key, own.get(asked.key, asked).url, f"{source.key} asks for it by URL")

    def _find_prebuilt(self, name: str, versions: SpecifierSet) -> Prebuilt | None:
        entry, named = self.context.catalog.packages.find(name), self._named.get(name)
        is_allowed = named is None or named.may_be_prebuilt
        return self.finder.find(entry, versions, self.plan) if entry and entry.compiles and is_allowed else None

    def _is_listed(self, name: str) -> bool:
        entry = self.context.catalog.packages.find(name)
        return entry is not None and bool(entry.compiles)

    def _state(self, name: str, version: str) -> ArchiveFacts:
        home = self.indexes.home_of(name, version)
        package = self.indexes.package("extras", name, version, home, self.prefer, sdist=self.must_compile(name))
        if not is_source(package):
            metadata = self.indexes.metadata(name, Version(version))
            source = ArchiveFacts(version, tuple(metadata.get("requires_dist", ()) if metadata else ()))
        else:
            archive = fetch(package, self.indexes)
            source = facts_of(archive)
            if source.needs_torch or self.must_compile(name) or self._is_listed(name):
                self._will_compile(name, archive)
        requirements = tuple(map(self._for_our_cuda, source.requirements))
        self._stated[name, version] = Stated(name, version, requirements, source.extras)
        return source

    def _for_our_cuda(self, requirement: str) -> str:
        """A source archive names the variants for the CUDA of the machine that packed it."""
        entry = self.context.catalog.packages.find(name_of(requirement))
        variant = entry and entry.variants.get(str(self.plan.release.major))
        return re.sub(r"^[\w.-]+", variant, requirement) if variant else requirement

    def _will_compile(self, name: str, archive: Path) -> None:
        """It is built in the image, with the image's own packages."""
        self._compiles.add(name)
        facts = facts_of(archive)
        stated = (each for each in map(Requirement.parse, facts.build_requirements) if each.applies(self.plan.platform))
        # Its own bounds are for a separate environment, but without this one its set-up can't start.
        tools = [str(Requirement("pip", each.key, extras=each.extras)) for each in stated]
        tools += [WITH_PKG_RESOURCES] if WITH_PKG_RESOURCES in facts.build_requirements else []
        self._requirements += [tool for tool in ("torch", *BUILD_TOOLS, *tools) if tool not in self._requirements]

    def _build_tools(self, packages: Collection[Package], bounds: Sequence[str]) -> list[Package]:
        """Other source archives are built offline too, so what they build with is locked beside them."""
        tools: dict[tuple[str, str], Package] = {}
        preferred = {each.name: each.version for each in self.prefer if each.layer.endswith("-build")}
        for package in packages:
            if package.layer in ("stack", "extras") and is_source(package):
                facts = facts_of(fetch(package, self.indexes))
                # Its authors compiled against the numpy that they ran with.
                same = {each.name: each.version for each in packages if each.name in facts.undeclared_tools}
                problem = Problem([*facts.build_requirements, "wheel"], bounds, preferred=preferred | same)
                for name, version in DatedSolver(self.indexes).solve(problem).versions.items():
                    layer, home = f"{package.layer}-build", self.indexes.home_of(name, version)
                    tool = self.indexes.package(layer, name, str(version), home, self.prefer)
                    tools[layer, tool.file] = tool
        return list(tools.values())


def _valid(version: str) -> str:
    with contextlib.suppress(InvalidVersion):
        return str(Version(version))
    return "0"
