"""The stack, the extras and the compiled packages: solved together, on top of what conda gives."""

import contextlib
import dataclasses
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from cudakiln.model.errors import Refusal
from cudakiln.model.lock import Package, is_source
from cudakiln.model.plan import Request
from cudakiln.model.requirement import name_of
from cudakiln.model.versions import series
from cudakiln.solve.coherence import FrameworkNeeded, libraries_release
from cudakiln.solve.cuda_constraints import CudaConstraints
from cudakiln.solve.dating import DatedSolver
from cudakiln.solve.inputs import SolverInputs, python_distributions, replaceable_by_pip
from cudakiln.solve.requested import RequestedPackage, within_extras
from cudakiln.solve.source_packages import SourcePackages, source_needed
from cudakiln.solve.uv_solver import BuildFailed, Conflict, Problem, Solution
from cudakiln.sources.indexes import Indexes
from cudakiln.sources.prebuilt import PrebuiltFinder

STACK_LAYERS = ("stack", "stack-build")
EXTRA_LAYERS = ("extras", "extras-build", "compiled")
# Each round of one solve adds something that the last showed to be missing, and a few are usual.
_MOST_ROUNDS = 200


@dataclass(frozen=True)
class TrialLimits:
    """What an attempt insists on beyond the spec, so that uv fails rather than backtracks far."""

    # The oldest acceptable version of each package, by its published name.
    floors: Mapping[str, Version] = field(default_factory=dict)
    # Whether an extension must have the version that is prebuilt.
    prebuilt: bool = False
    newer_linker: bool = False

    @property
    def floor_lines(self) -> dict[str, str]:
        """By name, each floor as a constraint."""
        return {name: f"{name}>={floor.public}" for name, floor in self.floors.items()}


@dataclass(frozen=True)
class _Probe:
    """Bounds for frameworks that are left free."""

    # By framework, the versions that have builds for the target.
    ranges: Mapping[str, str]
    # What the request and its packages ask of them.
    bounds: Sequence[str]


class PythonSolver:
    def __init__(
        self,
        wants: SolverInputs,
        named: Sequence[RequestedPackage],
        indexes: Indexes,
        conda: Collection[Package],
        prefer: Collection[Package],
        finder: PrebuiltFinder,
        limits: TrialLimits,
    ) -> None:
        self.wants, self.indexes, self.prefer, self.limits = wants, indexes, prefer, limits
        self.plan, self.context = indexes.plan, indexes.context
        found = python_distributions(conda, self.context.catalog)
        self.from_conda = {name: version for name, version in found.items() if name not in wants.replaced}
        self.named = [each for each in named if each.name not in self.from_conda]
        self._replaceable = replaceable_by_pip(self.plan, conda, self.context.catalog)
        self.steering = CudaConstraints(self.plan, self.context.catalog)
        self.sources = SourcePackages(self.named, indexes, prefer, finder, insist_on_prebuilt=limits.prebuilt)
        self._is_library = self.context.catalog.libraries.is_shared_library
        self._uv = DatedSolver(indexes)
        # The last one.
        self.solution = Solution({}, {}, lost_extras=False)
        self._homes: dict[str, str] = {}
        # What earlier solutions have shown to be missing.
        self._more_requirements: list[str] = []
        self._more_constraints: list[str] = []
        # Bounds that would keep a release candidate out, each of which has been tried.
        self._tried_bounds: set[str] = set()

    def solve_extras(self, stack: Collection[Package]) -> list[Package] | None:
        """The extras on top of an unchanged stack. None if they need another stack."""
        if not self._own_requirements():
            return self.sources.compiled_archives()
        held = {package.name: package.version for package in stack if package.layer == "stack"}
        with contextlib.suppress(Conflict):
            packages, solution = self._packages([], held, libraries_release(stack) or self._release())
            if not solution.lost_extras and not any(map(self._is_library, solution.versions)):
                return packages
        return None

    def solve_all(self) -> list[Package]:
        given_by_conda = set(self.from_conda) & set(self.plan.builds)
        stack = [line for line in self.wants.stack if name_of(line) not in given_by_conda]
        return self._packages(stack, {}, self._release())[0]

    def probe(self, free: Mapping[str, Sequence[str]], ranges: Mapping[str, str], bounds: Sequence[str]) -> Solution:
        """What the packages would choose of the `free` frameworks, each given by its requirements."""
        fixed = set(self.plan.builds) - set(free)
        held = [line for line in self.wants.stack if self.context.catalog.framework_of(name_of(line)) in fixed]
        frameworks = [line for lines in free.values() for line in lines]
        return self._solve([*held, *frameworks], {}, None, _Probe(ranges, bounds))

    def brought_libraries(self) -> bool:
        """Whether the stack has CUDA libraries that only the extras asked for."""
        own = self.solution.closure(set(map(name_of, self.wants.stack)))
        return any(self._is_library(name) and name not in own for name in self.solution.versions)

    def _release(self) -> str | None:
        """Of the CUDA libraries. None where only the solution can tell."""
        torch = self.plan.builds.get("torch")
        is_unsure = torch is not None and (not torch.known or "torch" in self.sources.directs)
        return None if is_unsure else self.plan.libraries or self.plan.cuda

    def _own_requirements(self) -> list[str]:
        needs = [line for each in self.named for line in self.steering.needs(each.name)]
        return [*self.sources.requirements(), *needs, *self.wants.build_tools, *self._more_requirements]

    def _packages(
        self, stack: Sequence[str], held: dict[str, str], release: str | None
    ) -> tuple[list[Package], Solution]:
        for _ in range(_MOST_ROUNDS):
            solution = self._solve(stack, held, release, None)
            replaced = self._replaceable - self.from_conda.keys()
            packages = self._files(solution, solution.closure({*map(name_of, stack), *replaced}))
            if not self.sources.learn_from_files(packages):
                return self.sources.finish(packages, self.wants.pip_bounds), solution
        raise _endless()

    def _solve(self, stack: Sequence[str], held: dict[str, str], release: str | None, probe: _Probe | None) -> Solution:
        """Solve until the solution shows nothing more to ask for."""
        for _ in range(_MOST_ROUNDS):
            problem = self._problem(stack, held, release, probe)
            solution = self._solve_once(problem, may_replace=not (held or self.limits.floors))
            if solution is None:
                continue
            self.solution = solution
            if not probe:
                self._require_planned(solution)
            learnt = self._learn(solution, problem, probe)
            runtime = next((version for name, version in solution.versions.items() if "cuda-runtime" in name), None)
            if runtime and not release and not probe:
                release = series(runtime)
            elif not learnt:
                return solution
        raise _endless()

    def _solve_once(self, problem: Problem, *, may_replace: bool) -> Solution | None:
        """None if a source archive or one of conda's packages stood in the way, and the next problem avoids it."""
        try:
            return self._uv.solve(problem)
        except BuildFailed as failure:
            self.sources.work_around(failure)
        except Conflict as conflict:
            if self.sources.allow_sources_again(has_floors=bool(self.limits.floors)):
                return None
            if not self.limits.floors and self.sources.allow_plain_sources(conflict.without_wheels):
                return None
            in_the_way = self._replaceable & self.from_conda.keys() & set(conflict.requirements)
            if not (may_replace and in_the_way):
                raise
            self.from_conda = {name: version for name, version in self.from_conda.items() if name not in in_the_way}
        return None

    def _problem(
        self, stack: Sequence[str], held: dict[str, str], release: str | None, probe: _Probe | None
    ) -> Problem:
        plan, own = self.plan, self._own_requirements()
        # The user's packages choose first, and torch's companions follow torch.
        followers = [line for line in own if name_of(line) in self._companions()]
        pins = [line for line in stack if name_of(line) not in self.wants.replaced]
        requirements = [*(line for line in own if line not in followers), *pins, *followers]
        installed = self.from_conda | held | self.sources.installed()
        index = self._torch_index()
        family = {"torch", *self._companions()} & set(map(name_of, requirements))
        self._homes = dict.fromkeys(family - set(installed) - set(self.sources.directs), index) if index else {}
        locked = {each.name: each.version for each in self.prefer if each.kind == "pypi" and "build" not in each.layer}
        unbound = plan.brief.date.unbound if plan.brief.date else ()
        # A floor of ours may be the user's word for word, and that is more than a wish.
        insisted = {*requirements, *(each.in_full for each in plan.packages.constraints)}
        floors = {name: line for name, line in self.limits.floor_lines.items() if line not in insisted}
        return Problem(
            requirements=list(dict.fromkeys(requirements)),
            constraints=self._constraints(release, probe),
            installed=installed,
            preferred={**locked, **self.wants.kept, **plan.frameworks},
            homes=self._homes,
            overrides=self.sources.overrides,
            stated=self.sources.stated(),
            wheels_only=self.sources.wheels_only(),
            undeclared_tools=self.sources.undeclared_tools,
            framework_ranges=probe.ranges if probe else {},
            wishes=[line for name, line in floors.items() if name not in unbound],
            needed_by={} if probe else self._needed_by(),
        )

    def _constraints(self, release: str | None, probe: _Probe | None) -> list[str]:
        plan, settled = self.plan, {*self.from_conda, *map(name_of, self.sources.constraints())}
        ours = [*self.steering.constraints(None if probe else plan.frameworks.get("torch")), *self._more_constraints]
        ours += [*probe.bounds, *map("".join, probe.ranges.items())] if probe else self.wants.pip_bounds
        if release:
            ours += self.steering.release_bounds(release, newer_linker=self.limits.newer_linker)
        ours += [line for name, line in self.limits.floor_lines.items() if name not in settled]
        ours += [f"{each.name}<={each.best.public}" for each in self.named if each.best and each.hold]
        # An override replaces our requirement of a framework too, and must not undo the plan.
        planned = (
            []
            if probe
            else [f"{name}=={version}" for name, version in plan.frameworks.items() if name in plan.packages.overridden]
        )
        users = [each.in_full for each in plan.packages.constraints]
        return [*self.steering.unless_overridden(ours), *self.sources.constraints(), *users, *planned]

    def _needed_by(self) -> dict[str, str]:
        """For each bound that only our definitions know, the framework that it is for."""
        needs = {line: f"{build.name} {build.version}" for build in self.plan.builds.values() for line in build.needs}
        torch = self.plan.frameworks.get("torch")
        return needs | (dict.fromkeys(self.steering.companion_bounds(torch), f"torch {torch}") if torch else {})

    def _companions(self) -> tuple[str, ...]:
        return self.context.catalog.frameworks["torch"].companions

    def _torch_index(self) -> str | None:
        torch = self.plan.builds.get("torch")
        if "torch" in self.plan.brief.on_cpu and any(each.build.startswith("cpu") for each in self.plan.packages.pip):
            return "pytorch-cpu"
        return f"pytorch-cu{torch.cuda.replace('.', '')}" if torch and torch.source == "pytorch" else None

    def _require_planned(self, solution: Solution) -> None:
        for name in self.context.catalog.frameworks:
            if name in solution.versions and name not in (*self.plan.builds, *self.plan.brief.on_cpu):
                raise FrameworkNeeded(Request(name), f"{solution.first_cause(name)} needs it")

    def _learn(self, solution: Solution, problem: Problem, probe: _Probe | None) -> bool:
        """Note what the solution lacks or breaks. Returns whether there was any such thing."""
        requirements = [line for name in solution.versions for line in self.steering.needs(name)]
        if self._torch_index():
            # Only a requirement of our own can be tied to PyTorch's index.
            asked = set(map(name_of, problem.requirements))
            requirements += sorted(set(self._companions()) & set(solution.versions) - asked)
        requirements = [line for line in requirements if line not in problem.requirements]
        constraints = list(
            self.steering.corrections({**problem.installed, **solution.versions}, is_torch_settled=not probe)
        )
        constraints += [] if probe else self._within_torch(solution)
        constraints += self._without_prereleases(solution, problem)
        constraints = [
            line
            for line in self.steering.unless_overridden(constraints)
            if line not in problem.constraints and name_of(line) not in problem.installed
        ]
        self._more_requirements += requirements
        self._more_constraints += constraints
        learnt_sources = self.sources.learn_from_versions(solution.versions)
        return bool(requirements or constraints or learnt_sources)

    def _without_prereleases(self, solution: Solution, problem: Problem) -> list[str]:
        """uv takes a release candidate of one package to have the newest of another. Only a true need is worth that."""
        chosen = {name: Version(version) for name, version in solution.versions.items() if version}
        bounds = [
            f"{name}<{version.base_version}"
            for name, version in chosen.items()
            if version.is_prerelease and problem.preferred.get(name) != str(version)
        ]
        floors = set(self.limits.floor_lines.values())
        needs = [line for line in problem.constraints if line not in floors]

        def is_possible(bound: str) -> bool:
            if all(each.is_prerelease for each in self.indexes.releases_of(name_of(bound))):
                return False
            with contextlib.suppress(Conflict, BuildFailed):
                return bool(self._uv.solve(dataclasses.replace(problem, constraints=[*needs, bound], wishes=())))
            return False

        untried = [bound for bound in bounds if bound not in self._tried_bounds]
        self._tried_bounds.update(untried)
        return list(filter(is_possible, untried))

    def _within_torch(self, solution: Solution) -> list[str]:
        """A bound on each package, though not named, that would turn its torch support off."""
        torch, bounds = self.plan.builds.get("torch"), []
        for name, version in solution.versions.items():
            entry = self.context.catalog.packages.find(name)
            if torch and version and entry and entry.torch_extra and name not in (each.name for each in self.named):
                files = (file for file in self.indexes.files_of(name) if file.is_wheel and file.version)
                releases = SpecifierSet(f"<={version}").filter({file.version for file in files if file.version})
                package = RequestedPackage(
                    name, name, (), SpecifierSet(), entry, must_compile=False, usable=tuple(sorted(releases))
                )
                fitting = within_extras(dataclasses.replace(package, has_wheel=True), self.indexes, torch.version)
                bounds += [f"{name}<={fitting.best}"] if fitting.hold else []
        return bounds

    def _files(self, solution: Solution, stack: set[str]) -> list[Package]:
        def file_of(name: str) -> Package:
            version = solution.versions[name]
            if version is None:
                if name not in self.sources.directs:
                    raise source_needed(name, solution.urls[name], f"{solution.first_cause(name)} asks for it by URL")
                return self.sources.directs[name]
            home = self._homes.get(name) or self.indexes.home_of(name, version)
            package = self.indexes.package(
                "extras", name, version, home, self.prefer, sdist=self.sources.must_compile(name)
            )
            # The stack is built with no compiler, which of all source archives only DeepSpeed's is known not to need.
            can_go_there = (
                not is_source(package) or name == "deepspeed" or not (self.wants.extras or self.wants.build_tools)
            )
            # Only the stack's libraries are on the image's library path.
            in_stack = (name in stack or self._is_library(name)) and can_go_there
            return dataclasses.replace(package, layer="stack") if in_stack else package

        with ThreadPoolExecutor(8) as pool:
            return list(pool.map(file_of, sorted(solution.versions)))


def _endless() -> Refusal:
    return Refusal(
        "unsolvable", f"The packages did not settle in {_MOST_ROUNDS} solves.", "Pin those that come as source."
    )
