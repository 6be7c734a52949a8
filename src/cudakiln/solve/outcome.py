"""An attempt that held, and how well it serves the packages that the user named."""

import contextlib
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from packaging.version import InvalidVersion, Version

from cudakiln.catalog import Catalog
from cudakiln.model.lock import Package, is_source
from cudakiln.model.plan import Plan
from cudakiln.model.requirement import Requirement
from cudakiln.model.versions import number
from cudakiln.solve.held_back import find_hold
from cudakiln.solve.locking import Locker, SolvedPackages
from cudakiln.solve.requested import RequestedPackage, base_requirements, extra_requirements
from cudakiln.solve.status import HeldBackReason, Merit, PackageStatus, newer_than


@dataclass(frozen=True)
class Outcome:
    locker: Locker
    environment: SolvedPackages
    named: Sequence[RequestedPackage] = ()
    statuses: Sequence[PackageStatus] = ()

    @property
    def plan(self) -> Plan:
        return self.locker.plan

    @property
    def merit(self) -> Merit:
        return Merit.of(self.statuses, len(self.plan.unusable))._replace(source_archives=len(self.source_archives))

    @property
    def source_archives(self) -> list[Package]:
        packages = self.environment.python
        return [each for each in packages if each.kind == "pypi" and is_source(each)]


def follows_torch(named: RequestedPackage, catalog: Catalog) -> bool:
    """It has a release for each torch, so its newest is no reason to move torch."""
    return named.name in catalog.frameworks["torch"].companions


def outcome_of(locker: Locker, environment: SolvedPackages, named: Sequence[RequestedPackage]) -> Outcome:
    solver, indexes = environment.solver, locker.indexes
    assert solver
    packages = {each.name: each for each in environment.python if "build" not in each.layer and each.kind != "direct"}
    for each in named:
        for alias in set(each.entry.conda if each.entry else ()) & set(packages):
            packages[each.name] = packages[alias]
    versions = solver.from_conda | {name: package.version for name, package in packages.items() if _is_valid(package)}

    def status(each: RequestedPackage) -> PackageStatus:
        package, version = packages[each.name], Version(versions[each.name])
        is_settled = each.kept or follows_torch(each, indexes.context.catalog)
        newer = () if is_settled else newer_than(version, each.releases)
        is_wheel = not is_source(package)
        hold = None
        if newer and is_wheel and not each.has_wheel:
            hold = HeldBackReason("no later release is prebuilt for this torch", framework="torch")
        elif newer:
            hold = find_hold(each, versions, solver.solution.required_by, indexes)
        return PackageStatus(each.asked, version, newer, from_source=not is_wheel, hold=hold)

    with ThreadPoolExecutor(8) as pool:
        statuses = list(pool.map(status, (each for each in named if each.name in packages)))
    return Outcome(locker, environment, named, [*statuses, *environment.conda_statuses])


def behind_their_caps(outcome: Outcome) -> Iterator[tuple[str, Version]]:
    """Each package that is far behind, and its best release, if that wants an older version of something."""
    plan, indexes = outcome.plan, outcome.locker.indexes
    versions = {each.name: each.version for each in outcome.environment.python if each.kind == "pypi"}
    far = {each.name for each in outcome.statuses if each.is_far_behind}

    def is_exceeded(requirement: Requirement) -> bool:
        version = versions.get(requirement.key)
        if version is None or requirement.key in plan.builds or requirement.admits(version):
            return False
        return all(number(version) >= number(each.version.removesuffix(".*")) for each in requirement.versions)

    for named in outcome.named:
        if named.asked in far and named.best:
            metadata = indexes.metadata(named.name, named.best)
            requirements = (*base_requirements(metadata, plan), *extra_requirements(metadata, plan, named.extras))
            if any(map(is_exceeded, requirements)):
                yield named.name, named.best


def _is_valid(package: Package) -> bool:
    with contextlib.suppress(InvalidVersion):
        return bool(Version(package.version))
    return False
