"""Locked releases that won't do, for a name that the code uses or beside another package."""

import dataclasses
from collections.abc import Iterator, Sequence
from datetime import date, timedelta

from packaging.version import Version

from cudakiln.model.lock import Mend, Package
from cudakiln.model.modules import Break
from cudakiln.model.project_code import Use
from cudakiln.model.requirement import Requirement
from cudakiln.model.versions import major
from cudakiln.search.needs import Need, Needs
from cudakiln.search.releases import missing_names, nearest_with, put_back

# How long after its time a compiled package is likely to build against a new torch, and how long it may.
_KERNELS_LAST = (timedelta(days=200), timedelta(days=550))
# The modules that several packages install, each over the others.
_SHARED_FOLDERS = ("cv2", "tensorflow")


class VersionNeeds(Needs):
    def of_names(self, uses: Sequence[Use], failed: Sequence[Use]) -> Iterator[Need]:
        by_package: dict[str, list[Use]] = {}
        for use in self._counting(uses):
            bound = self.table.bound_for(str(use))
            package = Requirement.parse(bound).key if bound else self._locked.package_of(use.module)
            if (
                bound
                and package in self._locked.versions
                and not Requirement.parse(bound).admits(self._locked.versions[package])
            ):
                yield self._for_removed_name(use, bound)
            elif package in self._locked.from_pypi and not self._locked.is_pinned(package):
                by_package.setdefault(package, []).append(use)
        for name, own in by_package.items():
            locked = self._locked.from_pypi[name]
            missing = [*(each for each in own if each in failed), *missing_names(locked, own, self.indexes)]
            for use in dict.fromkeys(missing):
                if bound := nearest_with(use, locked, [each for each in own if each not in missing], self.indexes):
                    is_sure = self.code.surely_needs(use) or use in failed
                    yield self._bound(bound, f"{use.place} uses {use}", is_sure=is_sure)
                    break

    def _for_removed_name(self, use: Use, bound: str) -> Need:
        package = Requirement.parse(bound).key
        need = self._bound(bound, f"{use.place} uses {use}", is_sure=self.code.surely_needs(use))
        # Under the project's own pin that code never ran for its authors either.
        has_moved = package in self.plan.builds and self.plan.has_moved_pins
        alias = put_back(use, self.table) if need.ways or has_moved else ()
        if not alias:
            return need
        moves_torch = package in ("torch", *self.catalog.frameworks["torch"].companions)
        if moves_torch and all(each.module != use.module for each in self.code.uses):
            # One dependency's old import is no reason to take torch back by years, and all else with it.
            why = f"a package needs {use}, which only stood for something else"
            return dataclasses.replace(need, ways=((dataclasses.replace(alias[0], why=why),), *need.ways))
        return dataclasses.replace(need, ways=(*need.ways, alias))

    def of_old_packages(self) -> Iterator[Need]:
        for known in self.table.breaks.values():
            bound = Requirement.parse(known.bound)
            if bound.admits(self._locked.versions.get(bound.key, "0")) or self._locked.is_pinned(bound.key):
                continue
            broken = (each for each in self._locked.from_pypi.values() if self._is_broken(each, known))
            if package := next(broken, None):
                why = f"{package.name} {package.version} is older, and {known.why}"
                yield self._bound(known.bound, why, is_sure=False)

    def _is_broken(self, package: Package, known: Break) -> bool:
        """Compiled code is sure to break. Of the rest, only a pin is likely to be older than the other packages."""
        if known.only:
            return package.name in known.only and self._locked.is_before(package.name, known.released_before)
        is_exposed = "linux" in package.file if known.compiled_only else self._locked.is_pinned(package.name)
        return (
            is_exposed
            and self._locked.is_before(package.name, known.released_before)
            and Requirement.parse(known.bound).key in self._locked.dependencies(package.name)
        )

    def of_old_kernels(self) -> Iterator[Need]:
        """torch's headers change with each series, and only a package's newest series is kept up with them."""
        locked = self._locked
        if "torch" not in self.plan.builds or locked.is_pinned("torch"):
            return
        ends = sorted((day, name) for name in locked.sources_to_compile if (day := locked.superseded(name)))
        for day, name in ends[:1]:
            limits = [str(date.fromisoformat(day[:10]) + time) for time in _KERNELS_LAST]
            if locked.day_of("torch") > limits[0]:
                why = f"{name} {locked.versions[name]} is compiled against torch, and was the newest until {day[:10]}"
                releases = (locked.newest_before(limit, "torch") for limit in limits if limit < locked.day_of("torch"))
                bounds = dict.fromkeys(f"torch<={each}" for each in releases if each)
                yield Need(why, tuple((Mend("constraints", bound, why),) for bound in bounds))

    def of_old_launcher(self) -> Iterator[Need]:
        scripts = sorted(self.code.needing_old_launcher)
        if scripts and "torch" in self.plan.builds and major(self.plan.frameworks["torch"]) >= 2:
            why = f"{scripts[0]} takes --local_rank, which torch.distributed.launch spells --local-rank since torch 2"
            yield self._bound("torch<2", why, is_sure=not self.code.command_files.isdisjoint(scripts))

    def of_shared_files(self) -> Iterator[Need]:
        """The files of two releases don't work together. A pin decides, or else the older, as something holds it."""
        versions = self._locked.versions
        for module in _SHARED_FOLDERS:
            builds = sorted(
                self._locked.from_pypi.keys() & self.table.packages[module],
                key=lambda name: (not self._locked.is_pinned(name), Version(versions[name]), name),
            )
            for name in (each for each in builds[1:] if versions[each] != versions[builds[0]]):
                why = f"it shares its files with {builds[0]} {versions[builds[0]]}"
                yield self._bound(f"{name}=={versions[builds[0]]}", why, is_sure=True)

    def _bound(self, bound: str, what: str, *, is_sure: bool) -> Need:
        name = Requirement.parse(bound).key
        is_condas = name not in (*self._locked.from_pypi, *self.plan.builds, "python")
        ways = () if self._locked.is_pinned(name) else ((Mend("conda" if is_condas else "constraints", bound, what),),)
        return Need(what, ways, is_sure)
