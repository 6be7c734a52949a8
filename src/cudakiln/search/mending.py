"""Fitting a first lock to the project's code: lock, see what the code lacks, make a move, and lock again."""

import dataclasses
from collections.abc import Callable, Sequence

from cudakiln.model.errors import KilnError, Refusal
from cudakiln.model.lock import Mend
from cudakiln.model.plan import Plan, PlanWarning
from cudakiln.model.project_code import Use
from cudakiln.plan.mends import with_mends
from cudakiln.search.loop import is_setback
from cudakiln.search.needs import Need, Needs
from cudakiln.solve.report import Settled
from cudakiln.sources.indexes import Indexes

# Counts, not times, so that a slow machine makes the same lock.
_MOST_ROUNDS, _MOST_LOCKS = 6, 20


class Mender:
    def __init__(self, plan: Plan, solve: Callable[[Plan], Settled], indexes: Indexes) -> None:
        self._plan, self._solve, self._indexes = plan, solve, indexes
        self._trace, self._locks = indexes.context.progress.trace, 0

    def mended(self, settled: Settled, failed: Sequence[Use]) -> Settled:
        """`failed` are the modules and names that an image of this request was seen to lack."""
        seen: set[tuple[object, ...]] = set()
        left: list[Need] = []
        for _ in range(_MOST_ROUNDS):
            needs = self._new_needs(settled, failed, seen)
            if not needs:
                break
            seen |= {need.ways or (need.what,) for need in needs}
            together = [mend for need in needs for way in need.ways[:1] for mend in way]
            if len(needs) > 1 and (better := self._with(settled, together, all(need.is_sure for need in needs))):
                settled, left = better, [*left, *(need for need in needs if not need.ways)]
                continue
            for need in needs:
                better = next(filter(None, (self._with(settled, way, need.is_sure) for way in need.ways)), None)
                settled, left = better or settled, left if better else [*left, need]
        warnings = (PlanWarning("project-unmet", f"{need.what}, and no lock was found that mends it.") for need in left)
        report = dataclasses.replace(settled.report, warnings=(*settled.report.warnings, *warnings))
        return dataclasses.replace(settled, report=report)

    def _new_needs(self, settled: Settled, failed: Sequence[Use], seen: set[tuple[object, ...]]) -> list[Need]:
        """Packages first, as they decide the versions in which the names are then looked for."""
        needs = Needs(settled.plan, settled.lock, self._indexes)
        for found in (
            needs.of_modules(failed),
            needs.of_failing_sources(settled.failing_sources),
            needs.of_names(failed),
            needs.of_old_packages(),
        ):
            packages = {
                tuple(mend.package for way in need.ways for mend in way) or need.what: need
                for need in reversed(list(found))
            }
            if new := [need for need in reversed(packages.values()) if (need.ways or (need.what,)) not in seen]:
                return new
        return []

    def _with(self, settled: Settled, mends: Sequence[Mend], is_sure: bool) -> Settled | None:
        """None if that does not lock, or costs more than it is worth."""
        if not mends or self._locks >= _MOST_LOCKS:
            return None
        self._locks += 1
        self._trace(f"For the project's code, with {', '.join(mend.package for mend in mends)}:")
        try:
            all_mends = {(each.key, each.package): each for each in (*mends, *settled.plan.brief.mends)}
            ordered = dict.fromkeys((*settled.plan.brief.mends, *(all_mends[each.key, each.package] for each in mends)))
            other = self._solve(with_mends(self._plan, self._indexes.context.catalog, list(ordered)))
        except KilnError as error:
            if not (is_setback(error) or isinstance(error, Refusal) or error.cause == "download-failed"):
                raise
            self._trace(f"That does not lock: {error.message}")
            return None
        if not other.plan.unusable <= settled.plan.unusable:
            return None
        return other if is_sure or _harm(other, mends) <= _harm(settled, ()) else None


def _harm(settled: Settled, mends: Sequence[Mend]) -> int:
    """How many packages are built from source or held far back, but for those that are bounded on purpose."""
    bounded = tuple(f"{mend.package.partition('<')[0].partition('>')[0]} " for mend in mends)
    held = (
        each for each in settled.report.warnings if each.cause == "held-back" and not each.message.startswith(bounded)
    )
    sources = (each for each in settled.lock.installed if each.kind == "pypi" and not each.file.endswith(".whl"))
    return len([*held, *sources])
