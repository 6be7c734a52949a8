"""From one plan to a lock. A part that an earlier lock already answers is not solved again."""

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from importlib import metadata

from cudakiln.formats.spec_file import read_lock
from cudakiln.host.context import Context
from cudakiln.model.errors import Refusal
from cudakiln.model.lock import Lock, Mend, Package
from cudakiln.model.plan import Plan
from cudakiln.model.project_code import Use
from cudakiln.model.requirement import Requirement, key_of
from cudakiln.model.versions import number
from cudakiln.plan.kept import choices_of
from cudakiln.solve.asked import asked_of
from cudakiln.solve.coherence import audit
from cudakiln.solve.conda_packages import RequestedCondaPackage, conda_named, solve_conda
from cudakiln.solve.freshness import Part, answers_conda, differences, python_versions
from cudakiln.solve.inputs import SolverInputs, inputs_of, replacing_condas
from cudakiln.solve.python_packages import STACK_LAYERS, PythonSolver, TrialLimits
from cudakiln.solve.requested import RequestedPackage, requested_packages
from cudakiln.solve.status import PackageStatus
from cudakiln.solve.upgrading import parts_with, released_packages, without_frameworks
from cudakiln.sources.conda import CondaSolver
from cudakiln.sources.devtools import solve_devtools
from cudakiln.sources.indexes import Indexes
from cudakiln.sources.prebuilt import PrebuiltFinder
from cudakiln.sources.toolkit import solve_toolkit


@dataclass(frozen=True)
class LockPolicy:
    locked: bool = False
    upgrade: bool = False
    upgrade_system: bool = False
    upgrade_packages: tuple[str, ...] = ()
    # From a build of this very request that failed: what must be added or bounded, and what its image lacked.
    mends: tuple[Mend, ...] = ()
    lacking: tuple[Use, ...] = ()


@dataclass(frozen=True)
class SolvedPackages:
    """The conda and Python packages of a lock."""

    conda: list[Package]
    python: list[Package]
    conda_statuses: list[PackageStatus] = field(default_factory=list)
    # None if the Python packages were taken from a lock as they were.
    solver: PythonSolver | None = None
    stack_serves_packages: bool = False


class Session:
    """What the trials of one request share: the lock from before, and all that the sources have answered."""

    def __init__(self, plan: Plan, context: Context, previous: Lock | None, policy: LockPolicy) -> None:
        if policy.locked and (policy.upgrade or policy.upgrade_system or policy.upgrade_packages):
            raise Refusal("invalid-input", "--locked forbids what an upgrade asks for.", "Give one of the two.")
        if policy.locked and previous is None:
            raise Refusal("lock-outdated", "--locked was given, and there is no lock.", "Run `cudakiln lock` first.")
        self.context, self.policy = context, policy
        # The packages that are to move, whatever a lock or the project's tested versions say.
        self.released = released_packages(policy.upgrade_packages, previous, context.catalog)
        self.previous = None if policy.upgrade or previous is None else without_frameworks(previous, self.released)
        self.indexes = Indexes(plan, context)
        self.conda = CondaSolver(context, plan.target.arch, plan.base.glibc)
        self.finder = PrebuiltFinder(self.indexes, self.conda)
        self.conda_named: dict[tuple[Requirement, ...], list[RequestedCondaPackage]] = {}
        self._shipped: dict[int, list[Lock]] = {}
        self._named: dict[object, list[RequestedPackage]] = {}

    def shipped(self, plan: Plan) -> list[Lock]:
        """The locks that we tested, for the plan's CUDA major. Their Python packages are no use to a dated project."""
        major = plan.release.major
        if major not in self._shipped:
            path = None if self.policy.upgrade else self.context.catalog.find(f"definitions/locks/cuda{major}.yaml")
            self._shipped[major] = [read_lock(path.read_text(), str(path))] if path else []
        if plan.brief.date is None:
            return self._shipped[major]
        return [
            dataclasses.replace(lock, packages=tuple(lock.of("tools", "unpacker", "toolkit", "headers", "gds")))
            for lock in self._shipped[major]
        ]

    def named(self, plan: Plan) -> list[RequestedPackage]:
        key = (plan.release.major, plan.python_version, plan.packages, plan.spec.frameworks)
        if key not in self._named:
            self._named[key] = requested_packages(self.indexes.for_plan(plan), self.kept_versions(plan))
        return self._named[key]

    def kept_versions(self, plan: Plan) -> dict[str, str]:
        """The lock's and the project's. One that the project tested before the lock was made has had its say."""
        previous, tested = self.previous, plan.packages.tested_versions
        locked = {each.name: each.version for each in (previous.installed if previous else ()) if each.kind == "pypi"}
        known = previous.preferences_heard if previous else set()
        new = {name: version for name, version in tested.items() if f"{name}=={version}" not in known}
        return {name: version for name, version in (tested | locked | new).items() if name not in self.released}

    def require_network(self, part: str) -> None:
        if self.context.web.offline:
            raise Refusal("offline", f"The lock's {part} has to be solved again.", "Run once without --offline.")


class Locker:
    def __init__(self, plan: Plan, session: Session) -> None:
        self.plan, self.session, self.context = plan, session, session.context
        self.indexes = session.indexes.for_plan(plan)
        cuda = plan.driver_cuda if plan.compatibility == "minor-version" and plan.driver_cuda else plan.cuda
        self.conda = dataclasses.replace(session.conda, cuda=cuda)

    def lock(self) -> Lock:
        """For this very plan, with no search."""
        return self.complete(
            self.shipped_environment() or self.environment(self.session.named(self.plan), TrialLimits())
        )

    def complete(self, environment: SolvedPackages) -> Lock:
        """With the tools and the toolkit, which have no say in the choice of a plan."""
        plan = self.plan
        packages = [*environment.conda, *environment.python, *self._part("tools", ["tools"], self._tools)]
        toolkit_layers = ["toolkit", "gds", "headers", "unpacker"]
        packages += self._part("toolkit", toolkit_layers, lambda: solve_toolkit(plan, self.conda, self._preferred()))
        if plan.spec.devtools:
            layers = ["devtools", "devtools-build"]
            packages += self._part("devtools", layers, lambda: solve_devtools(plan, self.conda, self._preferred()))
        if plan.compat:
            packages += self._single("compat", "cuda-compat", f"{plan.compat.release}.*")
        if plan.held_nvrtc:
            major = plan.release.major
            name, floor = ("cudatoolkit", "11.2") if major == 11 else ("cuda-nvrtc", f"{major}.0")
            packages += self._single("nvrtc", name, f">={floor},<{major}.{number(plan.held_nvrtc).minor + 1}")
        chose = choices_of(plan, self.session.previous)
        chose = dataclasses.replace(chose, stack_serves_packages=environment.stack_serves_packages)
        return Lock(asked=asked_of(plan), chose=chose, packages=tuple(packages))

    def shipped_environment(self) -> SolvedPackages | None:
        """The frameworks alone, from a lock that has just those. This needs no network."""
        conda = self._reused_conda()
        if conda is None or self.plan.packages.python or self.plan.spec.deepspeed_ops:
            return None
        stack = self._reused_stack(conda)
        return None if stack is None else SolvedPackages(conda, stack)

    def environment(self, named: Sequence[RequestedPackage], limits: TrialLimits) -> SolvedPackages:
        conda, statuses = self.conda_layer()
        self.session.require_network("list of Python packages")
        solver, stack = self.python_solver(conda, named, limits), self._reused_stack(conda)
        extras = None if stack is None else solver.solve_extras(stack)
        python = solver.solve_all() if stack is None or extras is None else [*stack, *extras]
        audit(self.plan, Lock(packages=(*conda, *python)), self.context.catalog)
        return SolvedPackages(conda, python, statuses, solver, extras is None and solver.brought_libraries())

    def python_solver(
        self, conda: list[Package], named: Sequence[RequestedPackage], limits: TrialLimits
    ) -> PythonSolver:
        wants = replacing_condas(self._wants, conda, self.context.catalog)
        wants = dataclasses.replace(wants, kept=self.session.kept_versions(self.plan))
        return PythonSolver(wants, named, self.indexes, conda, self._preferred(), self.session.finder, limits)

    def conda_layer(self) -> tuple[list[Package], list[PackageStatus]]:
        if (packages := self._reused_conda()) is not None:
            return packages, []
        self.session.require_network("`conda` part")
        return solve_conda(self.plan, self._wants, self.conda_named(), self._with_channels, self._preferred("conda"))

    def conda_named(self) -> list[RequestedCondaPackage]:
        known, listed = self.session.conda_named, self.plan.packages.conda
        if listed not in known:
            known[listed] = conda_named(self.plan, self._with_channels, self.context.catalog.packages)
        return known[listed]

    @cached_property
    def _wants(self) -> SolverInputs:
        return inputs_of(self.plan, self.context.catalog)

    @property
    def _with_channels(self) -> CondaSolver:
        return dataclasses.replace(self.conda, channels=self.plan.spec.channels)

    def _reused_conda(self) -> list[Package] | None:
        wanted = [Requirement.parse(line, "conda") for line in self._wants.conda]
        bounds = [Requirement.parse(line, "conda") for line in self._wants.conda_bounds]
        # The frameworks decide which of conda's packages are left out, and which bounds the others get.
        depends_on_frameworks = bool(bounds) or self.plan.release.major == 11
        for lock in self._answering("conda", "stack") if depends_on_frameworks else self._answering("conda"):
            packages = [package for package in lock.of("conda") if not package.prebuilt]
            names = {package.name for package in packages}
            is_met = all(answers_conda(packages, each) for each in (*wanted, *(b for b in bounds if b.name in names)))
            if lock.asked and is_met and (depends_on_frameworks or not names & {"cuda-version", "cudatoolkit"}):
                return packages
        return None

    def _reused_stack(self, conda: list[Package]) -> list[Package] | None:
        """A shipped lock must not replace the versions of the user's own, so only the first that fits counts."""
        wants = replacing_condas(self._wants, conda, self.context.catalog)
        for lock in self._answering("conda", "stack"):
            if lock.asked is None or {each for each in lock.of("conda") if not each.prebuilt} != set(conda):
                continue
            versions = python_versions(Lock(packages=(*conda, *lock.of("stack"))), self.context.catalog)
            bounds = (each for each in map(Requirement.parse, wants.pip_bounds) if each.key in versions)
            wanted = (*map(Requirement.parse, wants.stack), *bounds)
            if all(each.key in versions and each.admits(versions[each.key]) for each in wanted):
                return None if lock.chose.stack_serves_packages else lock.of(*STACK_LAYERS)
        return None

    def _tools(self) -> list[Package]:
        solved = self.conda.solve("tools", ["micromamba >=2.3"], prefer=self._preferred("tools"))
        micromamba = [each for each in solved if each.name == "micromamba"]
        return [*micromamba, self.indexes.package("tools", "uv", metadata.version("uv"), "pypi")]

    def _single(self, part: Part, name: str, versions: str) -> list[Package]:
        """A package to unpack without what it depends on. conda-forge may keep its files in NAME-impl."""

        def solve() -> list[Package]:
            solved = dataclasses.replace(self.conda, cuda="99").solve(part, [f"{name} {versions}"])
            return [each for each in solved if each.name in (name, f"{name}-impl")]

        return self._part(part, [part], solve)

    def _part(self, part: Part, layers: Sequence[str], solve: Callable[[], list[Package]]) -> list[Package]:
        for lock in self._answering(part):
            return lock.of(*layers)
        self.session.require_network(f"`{part}` part")
        return solve()

    def _answering(self, *parts: Part) -> Iterator[Lock]:
        return (lock for lock, outdated in self._judged if outdated.isdisjoint(parts))

    @cached_property
    def _judged(self) -> list[tuple[Lock, set[Part]]]:
        """Each lock to start from, with those of its parts that don't answer this plan."""
        asked, catalog = asked_of(self.plan), self.context.catalog
        return [
            (
                lock,
                {each.part for each in differences(lock, self.plan, asked, catalog)}
                | parts_with(self.session.released, lock),
            )
            for lock in self._locks()
        ]

    def _locks(self) -> list[Lock]:
        """The lock from before, then the one that we tested for this CUDA major."""
        return [*filter(None, [self.session.previous]), *self.session.shipped(self.plan)]

    def _preferred(self, *layers: str) -> list[Package]:
        chosen: dict[tuple[str, str, bool], Package] = {}
        for lock in self._locks():
            for package in lock.of(*layers) if layers else lock.packages:
                chosen.setdefault((package.kind, package.name, package.layer.endswith("-build")), package)
        return [each for each in chosen.values() if key_of(each.name) not in self.session.released]
