"""Fitting a first lock to the project's code: lock, see what the code lacks, make a move, and lock again."""

import dataclasses
import re
from collections.abc import Callable, Sequence

from cudakiln.model.errors import KilnError, Refusal
from cudakiln.model.lock import Mend, is_source
from cudakiln.model.plan import Plan, PlanWarning
from cudakiln.model.project_code import MAIN_SHARE, Use
from cudakiln.model.requirement import Requirement, keys_in
from cudakiln.model.versions import number
from cudakiln.plan.mends import with_mends
from cudakiln.search.exports import idle_compiles, lost_versions
from cudakiln.search.loop import BUDGET
from cudakiln.search.module_needs import ModuleNeeds
from cudakiln.search.native_needs import NativeNeeds
from cudakiln.search.needs import Need
from cudakiln.search.readme_needs import ReadmeNeeds
from cudakiln.search.version_needs import VersionNeeds
from cudakiln.solve.report import Settled
from cudakiln.sources.indexes import Indexes

# Counts, not times, so that a slow machine makes the same lock.
_MOST_ROUNDS, _MOST_LOCKS = 10, 20
# A single module may not use these, so that versions, programs and libraries, which come later, still get some.
_KEPT_LOCKS = 4
_WORTH_HALVING = 5
# What may never matter is not worth trying every Python and CUDA.
_TRIALS_IF_UNSURE = 10


class Mender:
    def __init__(self, plan: Plan, solve: Callable[[Plan, int], Settled], indexes: Indexes) -> None:
        """`solve` is given a plan, and how many trials it may take."""
        self._plan, self._solve, self._indexes = plan, solve, indexes
        self._catalog, self._trace = indexes.context.catalog, indexes.context.progress.trace
        self._locks = 0
        # The packages that the last lock's failure names.
        self._blamed: set[str] = set()
        self._seen: set[object] = set()
        # For each module that is left out on purpose, the package that would have been compiled.
        self._too_slow: dict[str, str] = {}
        # The modules whose source could not be reached.
        self._out_of_reach: set[str] = set()

    def mended(self, settled: Settled, failed: Sequence[Use], *, is_first: bool) -> Settled:
        """`failed` are the modules and names that an image was seen to lack. Only they move a lock that exists."""
        left: list[Need] = []
        if is_first:
            settled = self._fitted_to_the_export(settled)
        for _ in range(_MOST_ROUNDS):
            needs = self._new_needs(settled, failed, is_first)
            if not needs:
                break
            plain = [need for need in needs if need.ways and all(map(_is_plain, need.ways[0]))]
            settled, met = self._with_many(settled, plain)
            needs = [need for need in needs if need not in met]
            for need in needs:
                better = next(filter(None, (self._with(settled, way, need) for way in need.ways)), None)
                settled, left = better or settled, left if better else [*left, need]
        return self._with_what_is_left(settled, left)

    def _fitted_to_the_export(self, settled: Settled) -> Settled:
        """The report already names what differs and what is compiled, so there is no warning where this fails."""
        need = Need("", (), is_sure=False, share=0)
        for ways_of in (idle_compiles, lost_versions):
            ways = ways_of(settled.plan, settled.lock, self._indexes)
            settled = next(filter(None, (self._with(settled, way, need) for way in ways)), settled)
        return settled

    def _with_many(self, settled: Settled, needs: Sequence[Need]) -> tuple[Settled, list[Need]]:
        """With those that one lock meets together.

        Where it can't, those that the solver blames are set aside, or else half are tried. So one bad need costs few.
        """
        if len(needs) < 2:
            return settled, []
        together = Need("", (), all(need.is_sure for need in needs), share=0)
        if better := self._with(settled, [mend for need in needs for mend in need.ways[0]], together):
            return better, list(needs)
        if len(needs) < _WORTH_HALVING:
            return settled, []
        others = [need for need in needs if not self._is_blamed(need)]
        half = len(needs) // 2
        met: list[Need] = []
        for part in (others,) if half <= len(others) < len(needs) else (needs[:half], needs[half:]):
            settled, more = self._with_many(settled, part)
            met += more
        return settled, met

    def _is_blamed(self, need: Need) -> bool:
        """A framework is named in most failures, and is the last thing to go without."""
        packages = (Requirement.parse(mend.package).key for mend in need.ways[0] if mend.key == "pip")
        return any(name in self._blamed and not self._catalog.framework_of(name) for name in packages)

    def _new_needs(self, settled: Settled, failed: Sequence[Use], is_first: bool) -> list[Need]:
        """Packages first, as they decide the versions in which the names are then looked for."""
        given = (settled.plan, settled.lock, self._indexes)
        modules, readme = ModuleNeeds(*given), ReadmeNeeds(*given)
        versions, native = VersionNeeds(*given), NativeNeeds(*given)
        uses = (*modules.code.uses, *failed) if is_first else failed
        unasked = (
            readme.of_framework(),
            readme.of_instructed_versions(),
            readme.of_usual_extras(),
            readme.of_own_copies(),
            modules.of_guarded(),
            readme.of_mentioned(),
            native.of_mpi(),
            native.of_jaxlib(),
            native.of_system(),
            native.of_failing_sources(settled.failing_sources),
        )
        for found in (
            modules.of_modules(uses, failed),
            *(unasked if is_first else ()),
            versions.of_names(uses, failed),
            versions.of_old_packages() if is_first else (),
            versions.of_old_kernels() if is_first else (),
            versions.of_old_launcher() if is_first else (),
            versions.of_shared_files() if is_first else (),
        ):
            new = []
            # The locks may run out, so what most files import comes first.
            for need in sorted(found, key=lambda each: (not each.is_sure, -modules.code.importers.get(each.module, 0))):
                packages = tuple(mend.package for way in need.ways[:1] for mend in way)
                subject = (need.module, packages or need.what)
                new += [] if subject in self._seen else [need]
                self._seen.add(subject)
            if new:
                return new
        return []

    def _with(self, settled: Settled, mends: Sequence[Mend], need: Need) -> Settled | None:
        """None if that does not lock, or costs more than it is worth."""
        most_locks = _MOST_LOCKS if need.module else _MOST_LOCKS + _KEPT_LOCKS
        if self._locks >= most_locks or (need.module and need.module in self._too_slow):
            return None
        self._locks += 1
        self._blamed = set()
        self._trace(f"For the project's code, with {', '.join(mend.package for mend in mends)}:")
        first: dict[tuple[str, str], Mend] = {}
        for mend in (*settled.plan.brief.mends, *mends):
            first.setdefault((mend.key, mend.package), mend)
        try:
            trials = BUDGET if need.is_sure else _TRIALS_IF_UNSURE
            other = self._solve(with_mends(self._plan, self._catalog, list(first.values())), trials)
        except KilnError as error:
            if error.cause in ("network-unreachable", "download-failed"):
                self._out_of_reach.add(need.module)
            elif not (isinstance(error, Refusal) or error.cause == "unsolvable"):
                raise
            self._blamed = keys_in(error.message)
            self._trace(f"That does not lock: {error.message}")
            return None
        are_floors = all(">=" in mend.package and mend.key == "constraints" for mend in mends)
        is_beside = need.module == "tensorflow" and need.share < MAIN_SHARE
        if (are_floors or is_beside) and _has_older_framework(other, settled):
            self._trace("That would take a framework back, for a later release or for a side script's framework.")
            return None
        is_sound = other.plan.unusable <= settled.plan.unusable and self._is_worth_compiling(other, settled, need)
        return other if is_sound and (need.is_sure or _harm(other, mends) <= _harm(settled, ())) else None

    def _is_worth_compiling(self, other: Settled, settled: Settled, need: Need) -> bool:
        """A compile may fail, and with it a build that would have served the project's other commands."""
        for name in sorted(other.lock.to_compile - settled.lock.to_compile):
            entry = self._catalog.packages.find(name)
            if need.share == 0 or (entry and entry.slow and need.share < MAIN_SHARE):
                self._too_slow[need.module] = name
                return False
        return True

    def _with_what_is_left(self, settled: Settled, left: Sequence[Need]) -> Settled:
        warnings, excuses = [], []
        for need in left:
            if package := need.module and self._too_slow.get(need.module):
                why = f"{need.what}, and {package} would have to be compiled; `cudakiln add {package}` does that"
                excuses.append(Mend("skip_checks", f"project:{need.module}", why))
            elif need.module in self._out_of_reach and 0 < need.share < MAIN_SHARE:
                why = f"{need.what}, whose source can't be reached from here; most commands run without it"
                excuses.append(Mend("skip_checks", f"project:{need.module}", why))
            else:
                warnings.append(PlanWarning("project-unmet", f"{need.what}, and no lock was found that mends it."))
        if excuses:
            settled = self._solve(with_mends(self._plan, self._catalog, [*settled.plan.brief.mends, *excuses]), BUDGET)
        report = dataclasses.replace(settled.report, warnings=(*settled.report.warnings, *warnings))
        return dataclasses.replace(settled, report=report)


def _is_plain(mend: Mend) -> bool:
    return mend.key != "compiled" and "@" not in mend.package


def _has_older_framework(other: Settled, settled: Settled) -> bool:
    before = settled.plan.frameworks
    return any(number(version) < number(before.get(name, version)) for name, version in other.plan.frameworks.items())


def _harm(settled: Settled, mends: Sequence[Mend]) -> int:
    """How many packages are built from source or held far back, but for those that are bounded on purpose."""
    bounded = tuple(f"{re.split('[<>]', mend.package)[0]} " for mend in mends)
    held = (
        each for each in settled.report.warnings if each.cause == "held-back" and not each.message.startswith(bounded)
    )
    sources = (each for each in settled.lock.installed if each.kind == "pypi" and is_source(each))
    return len([*held, *sources])
