"""The stack, the extras and the compiled packages: solved together, on top of what conda gives."""

import contextlib
import dataclasses
import tempfile
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from packaging.requirements import Requirement
from packaging.version import InvalidVersion, Version

from cudakiln.model.errors import Refusal
from cudakiln.model.lock import Package
from cudakiln.model.versions import series
from cudakiln.resolve import direct, uv_solver
from cudakiln.resolve.audit import RELEASE_NUMBERED, libraries_release
from cudakiln.resolve.direct import Direct
from cudakiln.resolve.fetch import fetch
from cudakiln.resolve.indexes import Indexes
from cudakiln.resolve.uv_solver import Problem, Solution
from cudakiln.resolve.wants import Wants, name_of, python_distributions

STACK_LAYERS = ("stack", "stack-build")
EXTRA_LAYERS = ("extras", "extras-build", "compiled")


class PythonSolver:
    def __init__(self, wants: Wants, indexes: Indexes, conda: Collection[Package], prefer: Collection[Package]) -> None:
        self.wants, self.indexes, self.prefer = wants, indexes, prefer
        self.plan, self.context = indexes.plan, indexes.context
        found = python_distributions(conda, self.context.catalog)
        self.from_conda = {name: version for name, version in found.items() if name not in wants.replaced}
        self._directs: dict[str, Package] = {}
        self._homes: dict[str, str] = {}

    def solve_extras(self, stack: Collection[Package]) -> list[Package] | None:
        """The extras on top of an unchanged stack, which keeps its cached layer. None if they need another stack."""
        compiled, requirements = self._compiled()
        if not requirements:
            return compiled
        held = {package.name: package.version for package in stack if package.layer == "stack"}
        with contextlib.suppress(Refusal):
            solution = self._solve(requirements, held | self._versions(compiled), libraries_release(stack))
            if not solution.lost_extras:
                return [*self._with_build_tools(self._files(solution, set())), *compiled]
        return None

    def solve_all(self) -> list[Package]:
        compiled, requirements = self._compiled()
        release = None if "torch" in self.plan.builds else self.plan.libraries
        solution = self._solve([*self.wants.stack, *requirements], self._versions(compiled), release)
        packages = self._files(solution, solution.closure(set(map(name_of, self.wants.stack))))
        if self.plan.spec.deepspeed_ops:
            # Its place in the stack is for the solver's sake; the copy with the ops is the one installed.
            packages = [each for each in packages if each.name != "deepspeed"]
        return [*self._with_build_tools(packages), *compiled]

    def _solve(self, requirements: Sequence[str], installed: dict[str, str], release: str | None) -> Solution:
        """Solve until the CUDA wheels are all of one release, and torch's companions all of its build."""
        torch = self.plan.builds.get("torch")
        family = {"torch", *self.context.catalog.table("frameworks")["torch"]["companions"]}
        index = f"pytorch-cu{torch.cuda.replace('.', '')}" if torch and torch.source == "pytorch" else None
        installed = self.from_conda | installed
        requirements = [self._for_solver(line) for line in requirements]
        preferred = {
            each.name: each.version for each in self.prefer if each.kind == "pypi" and "build" not in each.layer
        }
        while True:
            named = set(map(name_of, requirements))
            homes = dict.fromkeys(family & named - set(installed) - set(self._directs), index) if index else {}
            suffixes = ("", f"-cu{self.plan.release.major}")
            bounds = [f"{name}{suffix}=={release}.*" for name in RELEASE_NUMBERED for suffix in suffixes if release]
            problem = Problem(requirements, [*self.wants.pip_bounds, *bounds], installed, preferred, homes)
            solution = uv_solver.solve(problem, self.indexes)
            self._homes = homes
            strays = sorted(family & set(solution.versions) - named) if index else []
            runtime = next((version for name, version in solution.versions.items() if "cuda-runtime" in name), None)
            if not strays and (release or not runtime):
                return solution
            requirements, release = [*requirements, *strays], release or (runtime and series(runtime))

    def _for_solver(self, requirement: str) -> str:
        source = Direct.parse(requirement)
        if source is None:
            return requirement
        package, path = self._archive(source, "extras")
        self._directs[package.name] = package
        named = Path(tempfile.mkdtemp(dir=self.context.scratch)) / package.file
        named.symlink_to(path)
        return f"{package.name}{source.extras} @ {named.as_uri()}"

    def _archive(self, source: Direct, layer: str) -> tuple[Package, Path]:
        # A branch stays at its locked commit until --upgrade, unless the spec now names another.
        same = (each.revision for each in self.prefer if each.name == source.name and each.source == source.origin)
        return source.archive(layer, self.context, next(same, None))

    def _compiled(self) -> tuple[list[Package], list[str]]:
        """These can't be built without torch, so uv never sees them: only what they say that they need."""
        packages, requirements = [], list(self.wants.extras)
        if self.plan.spec.deepspeed_ops:
            version = self.plan.builds["deepspeed"].version
            packages.append(self.indexes.package("compiled", "deepspeed", version, "pypi", self.prefer, sdist=True))
        for line in self.plan.spec.compiled:
            if source := Direct.parse(line):
                package, path = self._archive(source, "compiled")
            else:
                package = self._source_release(Requirement(line), name_of(line))
                path = fetch(package, self.indexes)
            packages.append(package)
            requirements += direct.metadata(path)[1]
            requirements += [name_of(tool) for tool in direct.build_requirements(path) if ";" not in tool]
        return packages, requirements

    def _source_release(self, requirement: Requirement, name: str) -> Package:
        home = self.indexes.home_of(name)
        sources = [
            file for file in self.indexes.listing(home, name) if not file.name.endswith(".whl") and not file.yanked
        ]
        versions = list(requirement.specifier.filter(file.version for file in sources if file.version))
        if not versions:
            raise Refusal(
                "unsolvable", f"{home} has no source archive of {requirement}.", "Check the name and version."
            )
        kept = [Version(each.version) for each in self.prefer if (each.name, each.kind) == (name, "pypi")]
        version = max(set(kept) & set(versions) or versions)
        return self.indexes.package("compiled", name, str(version), home, self.prefer, sdist=True)

    def _files(self, solution: Solution, stack: set[str]) -> list[Package]:
        def file_of(name: str) -> Package:
            version = solution.versions[name]
            if version is None:
                if name not in self._directs:
                    raise Refusal("unsolvable", f"A package asks for {name} by URL.", "List that under `pip` yourself.")
                return self._directs[name]
            home = self._homes.get(name) or self.indexes.home_of(name)
            package = self.indexes.package("extras", name, version, home, self.prefer)
            # The stack is built with no compiler, which of all source archives only DeepSpeed's is known not to need.
            in_stack = name in stack and (package.file.endswith(".whl") or name == "deepspeed" or not self.wants.extras)
            return dataclasses.replace(package, layer="stack") if in_stack else package

        with ThreadPoolExecutor(8) as pool:
            return list(pool.map(file_of, sorted(solution.versions)))

    def _with_build_tools(self, packages: list[Package]) -> list[Package]:
        """Source archives are built offline too, so what they build with is locked beside them."""
        tools: dict[tuple[str, str], Package] = {}
        preferred = {each.name: each.version for each in self.prefer if each.layer.endswith("-build")}
        for package in packages:
            if not package.file.endswith(".whl"):
                requirements = [*direct.build_requirements(fetch(package, self.indexes)), "wheel"]
                problem = Problem(requirements, self.wants.pip_bounds, preferred=preferred)
                for name, version in uv_solver.solve(problem, self.indexes).versions.items():
                    layer = f"{package.layer}-build"
                    tool = self.indexes.package(layer, name, str(version), self.indexes.home_of(name), self.prefer)
                    tools[layer, tool.file] = tool
        return [*packages, *tools.values()]

    @staticmethod
    def _versions(compiled: list[Package]) -> dict[str, str]:
        def valid(version: str) -> str:
            with contextlib.suppress(InvalidVersion):
                return str(Version(version))
            return "0"

        return {package.name: valid(package.version) for package in compiled if package.name != "deepspeed"}
