"""Solving with the releases of a project's date. A package takes a later one only where it must, and then the first."""

import dataclasses
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from cudakiln.model.requirement import Requirement
from cudakiln.solve import uv_solver
from cudakiln.solve.requested import base_requirements
from cudakiln.solve.uv_solver import Conflict, Problem, Solution
from cudakiln.sources.indexes import Indexes

# uv runs these on the host's Python to read a source archive, and old ones don't start there.
_HOST_TOOLS = ("setuptools", "wheel", "pip")
# Each round frees a package or gives one a version, and a few are usual.
_MOST_ROUNDS = 60


class DatedSolver:
    """uv, with all that is later hidden but for the packages that have been freed. It learns which those must be."""

    def __init__(self, indexes: Indexes) -> None:
        self.indexes, self.day = indexes, indexes.hides_after
        date = indexes.plan.brief.date
        self._unbound = date.unbound if date else frozenset()
        self._freed = {*_HOST_TOOLS, *self._unbound}
        # For each freed package, its version of that day, or the first after it that the others accept.
        self._nearest: dict[str, str] = {}
        self._tried: set[tuple[str, str]] = set()

    def solve(self, problem: Problem) -> Solution:
        if self.day is None:
            return uv_solver.solve(problem, self.indexes)
        self._free_what_is_asked(problem)
        for _ in range(_MOST_ROUNDS):
            dated = dataclasses.replace(
                problem,
                hides_after=self.day,
                unhidden=sorted(self._freed),
                preferred={**problem.preferred, **self._nearest},
            )
            try:
                solution = uv_solver.solve(dated, self.indexes)
            except Conflict as conflict:
                if not (self._learn_without_wishes(problem) if problem.wishes else self._free(conflict.requirements)):
                    raise
            else:
                if not self._move_back(solution, problem):
                    return solution
        return uv_solver.solve(
            dataclasses.replace(problem, preferred={**problem.preferred, **self._nearest}), self.indexes
        )

    def _learn_without_wishes(self, problem: Problem) -> bool:
        """Returns whether that has freed any package."""
        before, constraints = len(self._freed), [line for line in problem.constraints if line not in problem.wishes]
        self.solve(dataclasses.replace(problem, constraints=constraints, wishes=()))
        return len(self._freed) > before

    def _free_what_is_asked(self, problem: Problem) -> None:
        """Those that are known to be later, and what they need, which uv would name one at a time."""
        catalog, plan = self.indexes.context.catalog, self.indexes.plan
        for library in (each for each in catalog.libraries.all if each.wheel):
            self._freed |= {library.wheel, f"{library.wheel}-cu{plan.release.major}"}
        self._freed |= {*problem.homes, *problem.preferred, *problem.installed}
        # These too run on the host's Python.
        self._freed |= {tool for tools in problem.undeclared_tools.values() for tool in tools}
        for name, version in plan.frameworks.items():
            if name in problem.preferred and self._is_later(name, Version(version)):
                self._freed |= {each.key for each in self._requirements_of(name, version)}

    def _free(self, names: Iterable[str]) -> bool:
        """Returns whether any of them had releases that were hidden."""
        new = [name for name in names if name not in self._freed]
        new = [name for name in new if any(not self.indexes.is_in_time(file) for file in self.indexes.files_of(name))]
        self._freed.update(new)
        return bool(new)

    def _move_back(self, solution: Solution, problem: Problem) -> bool:
        """uv gives a freed package its newest release. Returns whether any has a nearer one that is still to try."""
        versions = {name: version for name, version in solution.versions.items() if version}
        settled = {*self._unbound, *problem.homes}
        open_to_move = [
            name
            for name in versions.keys() & self._freed - settled
            if problem.preferred.get(name) != versions[name]
            if not self.indexes.context.catalog.libraries.of_wheel(name)
        ]
        with ThreadPoolExecutor(8) as pool:
            nearest = pool.map(lambda name: (name, self._nearest_of(name, versions, solution, problem)), open_to_move)
            moves = {(name, version) for name, version in nearest if version and version != versions[name]}
        moves -= self._tried
        self._tried |= moves
        self._nearest |= dict(moves)
        return bool(moves)

    def _nearest_of(self, name: str, versions: Mapping[str, str], solution: Solution, problem: Problem) -> str | None:
        if not self._is_later(name, Version(versions[name])):
            return None
        lines = (
            Requirement.parse(line)
            for line in (*problem.requirements, *problem.constraints)
            if name in line.lower().replace("_", "-")
        )
        # A parent that is about to move back itself is asked again in the next round.
        parents = (parent for parent in sorted(solution.required_by[name]) if parent in versions)
        asked = [*lines, *(each for parent in parents for each in self._requirements_of(parent, versions[parent]))]
        bounds = SpecifierSet(",".join(str(each.versions) for each in asked if each.key == name))
        releases = self.indexes.releases_of(name)
        has_wheel = any(file.is_wheel and self.indexes.suits(file) for file in releases[Version(versions[name])])
        fitting = [
            version
            for version in sorted(bounds.filter(releases))
            if any(
                file.is_wheel == has_wheel and not file.yanked and self.indexes.suits(file)
                for file in releases[version]
            )
        ]
        in_time = [version for version in fitting if not self._is_later(name, version)]
        return str(in_time[-1]) if in_time else str(fitting[0]) if fitting else None

    def _is_later(self, name: str, version: Version) -> bool:
        files = self.indexes.releases_of(name).get(version, ())
        return bool(files) and all(file.uploaded > str(self.day) for file in files)

    def _requirements_of(self, name: str, version: str) -> list[Requirement]:
        return base_requirements(self.indexes.metadata(name, Version(version)), self.indexes.plan)
