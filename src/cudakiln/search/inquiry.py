"""What the moves and the trials ask of the indexes and the solvers. The search's quick tests answer in its place."""

import dataclasses
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache

from packaging.specifiers import SpecifierSet

from cudakiln.model.errors import KilnError, Refusal
from cudakiln.model.facts import Build
from cudakiln.model.lock import Package
from cudakiln.model.plan import Plan
from cudakiln.model.versions import major, number, series
from cudakiln.plan.choices import runnable_builds
from cudakiln.search.demands import Demand, demands_of
from cudakiln.solve.cuda_constraints import NONE
from cudakiln.solve.locking import Locker, Session
from cudakiln.solve.outcome import Outcome, follows_torch, outcome_of
from cudakiln.solve.python_packages import TrialLimits
from cudakiln.solve.requested import RequestedPackage, within_extras
from cudakiln.solve.status import PackageStatus
from cudakiln.solve.uv_solver import Solution


class Inquiry:
    def __init__(self, session: Session) -> None:
        self.session, self.catalog, self.previous = session, session.context.catalog, session.previous
        self._demands: dict[object, list[Demand]] = {}
        self.own_index_failure = cache(self._own_index_failure)

    def named(self, plan: Plan) -> list[RequestedPackage]:
        return self.session.named(plan)

    def best_case(self, plan: Plan) -> list[PackageStatus]:
        conda = Locker(plan, self.session).conda_named() if plan.packages.conda else []
        return [*(each.status for each in self.named(plan)), *(each.best_case(plan) for each in conda)]

    def demands(self, plan: Plan) -> list[Demand]:
        key = (plan.release.major, plan.python_version, tuple(plan.builds), plan.packages)
        if key not in self._demands:
            self._demands[key] = demands_of(self._within_extras(plan, None), self.session.indexes.for_plan(plan))
        return self._demands[key]

    def prebuilt_count(self, extensions: Sequence[RequestedPackage], plan: Plan) -> int:
        finder = self.session.finder
        return sum(bool(each.entry and finder.find(each.entry, each.versions, plan)) for each in extensions)

    def has_wheel(self, package: Package, plan: Plan) -> bool:
        indexes = self.session.indexes.for_plan(plan)
        files = (file for file in indexes.files_of(package.name) if str(file.version) == package.version)
        return any(file.is_wheel and indexes.suits(file) for file in files)

    def builds_on_pypi(self, framework: str, plan: Plan) -> list[Build]:
        """Those that run on the plan's CUDA major and Python."""
        try:
            builds = runnable_builds(plan, self.catalog, framework)
        except Refusal:
            return []
        return [
            build
            for build in builds
            if build.source == "pypi" and build.runs_on_python(plan.python)
            if major(build.cuda) == plan.release.major or build.on_torch
        ]

    def solve_conda(self, plan: Plan) -> None:
        for each in self.named(plan):
            if each.best is None and each.hold:
                raise Refusal("unsolvable", f"{each.requirement} can't be had: {each.hold.reason}.", "Drop it.")
        Locker(plan, self.session).conda_layer()

    def probe(self, plan: Plan) -> Solution:
        """With each framework from PyPI left free within what the request and the target allow."""
        pins = [*plan.brief.frameworks.values(), *(request for fixed in plan.fixed for request in fixed.frameworks)]
        bounds = [f"{request.name}{request.versions}" for request in pins if request.versions]
        bounds += [f"torch{each.versions}" for each in self.demands(plan) if each.is_from_table]
        own_copies = {each.key for each in plan.packages.pip if each.url}
        free, ranges = {}, {}
        for name in (name for name in self.catalog.frameworks if name not in plan.brief.on_cpu | own_copies):
            build = plan.builds.get(name)
            if build is None or (build.source == "pypi" and not build.own_runtime):
                ranges[name] = _range_of(self.builds_on_pypi(name, plan))
                lines = build.requirements if build else ()
                free[name] = [line.replace("=={version}", "").format(major=plan.release.major) for line in lines]
        locker = Locker(plan, self.session)
        solver = locker.python_solver(locker.conda_layer()[0], self._within_extras(plan, None), TrialLimits())
        return solver.probe(free, ranges, bounds)

    def lock(self, plan: Plan, limits: TrialLimits | None) -> Outcome:
        """With no `limits`, each package must be at the newest release that the plan can have."""
        named = self._within_extras(plan, plan.frameworks.get("torch"))
        newest = {each.name: each.best for each in named if each.best and self.wants_newest(each)}
        limits = limits or TrialLimits(newest, prebuilt=True)
        floors = {name: min(floor, newest[name]) for name, floor in limits.floors.items() if name in newest}
        locker = Locker(plan, self.session)
        return outcome_of(locker, locker.environment(named, dataclasses.replace(limits, floors=floors)), named)

    def complete(self, outcome: Outcome) -> None:
        outcome.locker.complete(outcome.environment)

    def wants_newest(self, named: RequestedPackage) -> bool:
        return not named.kept and not follows_torch(named, self.catalog)

    def _within_extras(self, plan: Plan, torch: str | None) -> list[RequestedPackage]:
        indexes = self.session.indexes.for_plan(plan)
        with ThreadPoolExecutor(8) as pool:
            return list(pool.map(lambda each: within_extras(each, indexes, torch), self.named(plan)))

    def _own_index_failure(self, version: str, cuda: str) -> KilnError | None:
        """Why PyTorch's own index for a CUDA release can't be used, if it can't."""
        try:
            if self.session.indexes.listing(f"pytorch-cu{cuda.replace('.', '')}", "torch"):
                return None
        except KilnError as error:
            if error.cause == "interrupted":
                raise
            message = f"PyTorch's own index has torch {version} for CUDA {cuda}. {error.message}"
            return KilnError(error.cause, message, f"{error.fix} Its key is `mirrors.pytorch`.")
        return Refusal("unsolvable", f"PyTorch's own index lists no torch for CUDA {cuda}.", "Check `mirrors.pytorch`.")


def _range_of(builds: Sequence[Build]) -> str:
    """From the oldest to the newest. Only torch has an entry for each series, and so gaps that can be told."""
    if not builds:
        return NONE
    ordered = sorted(builds, key=lambda build: number(build.version))
    bounds = [str(bound) for bound in SpecifierSet(ordered[0].versions) if bound.operator == ">="]
    bounds += [str(bound) for bound in SpecifierSet(ordered[-1].versions) if bound.operator == "<"]
    if builds[0].name == "torch":
        present, last = {series(build.version) for build in builds}, number(ordered[-1].version)
        earlier = (f"{last.major}.{minor}" for minor in range(last.minor))
        bounds += [f"!={each}.*" for each in earlier if each not in present]
    return ",".join(bounds)
