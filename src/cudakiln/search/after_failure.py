"""What to ask of the next lock, after a build that failed."""

import dataclasses
from collections.abc import Iterator, Sequence

from cudakiln.catalog import Catalog
from cudakiln.host.context import Context
from cudakiln.model.lock import Lock, Mend
from cudakiln.model.mendable import Mendable
from cudakiln.model.modules import MODULES, Modules
from cudakiln.model.plan import Plan
from cudakiln.model.project_code import Use
from cudakiln.search.other_releases import (
    of_its_other_list,
    of_its_own_day,
    of_one_time,
    of_the_frameworks_time,
    of_the_series_before,
    of_the_weeks_before,
    with_a_wheel,
)
from cudakiln.search.releases import put_back
from cudakiln.search.unavailable import chosen_on_purpose
from cudakiln.solve.locking import LockPolicy
from cudakiln.sources.indexes import Indexes

# A package that breaks takes many imports with it, and each try costs a lock.
_MOST_FAILED_IMPORTS = 3


def wider_policies(
    policy: LockPolicy, failure: Mendable, plan: Plan, lock: Lock, context: Context
) -> Iterator[LockPolicy]:
    """The best first. `plan` and `lock` are those of the build."""
    lacking = failure.lacking if plan.brief.code else ()
    if failure.excuses:
        # The main commands do without what failed, so it is not worth a compile.
        lacking = tuple(use for use in lacking if not _must_be_compiled(use, context.catalog))
    if failure.mends or lacking:
        yield dataclasses.replace(policy, mends=(*policy.mends, *failure.mends), lacking=(*policy.lacking, *lacking))
    for mends in _further_ways(failure, plan, lock, Indexes(plan, context)):
        yield dataclasses.replace(policy, mends=(*policy.mends, *mends))


def _must_be_compiled(use: Use, catalog: Catalog) -> bool:
    entries = map(catalog.packages.find, catalog.read(MODULES).packages.get(use.top, ())[:1])
    return any(entry and entry.compiles for entry in entries)


def _further_ways(failure: Mendable, plan: Plan, lock: Lock, indexes: Indexes) -> Iterator[tuple[Mend, ...]]:
    if aliases := _aliases_for(failure.lacking, indexes.context.catalog.read(MODULES)):
        yield aliases
    if failure.at_odds:
        yield from of_the_frameworks_time(failure.at_odds, plan, lock, indexes)
        yield from of_its_other_list(plan, lock, indexes)
    for modules in failure.at_odds[:_MOST_FAILED_IMPORTS]:
        yield from of_one_time(modules, plan, lock, indexes)
    # A name that is missing has been looked for in all releases.
    for modules in () if failure.lacking else failure.at_odds[:1]:
        yield from of_its_own_day(modules, plan, lock, indexes)
        yield from of_the_series_before(modules, plan, lock, indexes)
        # This guess moves packages that the failure never names, which only the main commands are worth.
        if not failure.excuses:
            yield from of_the_weeks_before(plan, lock, indexes)
    if (failure.at_odds or failure.unbuilt) and (stale := _without_instructed_pins(plan, lock)):
        yield stale
    for name in failure.unbuilt:
        yield from with_a_wheel(name, plan, lock, indexes)
    for names, fault in ((failure.unbuilt, "its source does not build"), (failure.unfit, "it fails the audit")):
        if idle := _never_named(names, fault, plan, indexes.context.catalog):
            yield idle
    if failure.excuses:
        yield failure.excuses


def _aliases_for(lacking: Sequence[Use], table: Modules) -> tuple[Mend, ...]:
    return tuple({mend.package: mend for use in lacking for mend in put_back(use, table)}.values())


def _without_instructed_pins(plan: Plan, lock: Lock) -> tuple[Mend, ...]:
    """A README may be older than the code beside it."""
    reasons = {mend.why for mend in lock.chose.mends}
    pins = plan.brief.code.instructed_pins() if plan.brief.code else {}
    why = "the build fails with the README's version"
    return tuple(Mend("prefer", str(pin), why) for pin, reason in pins.items() if reason in reasons)


def _never_named(names: Sequence[str], fault: str, plan: Plan, catalog: Catalog) -> tuple[Mend, ...]:
    """Authors list what they once tried. Frameworks load the packages that we know of, with no import to show it."""
    code, table, chosen = plan.brief.code, catalog.read(MODULES), chosen_on_purpose(plan)
    if not (code and code.uses):
        return ()
    listed = (each for each in plan.packages.pip if each.key in names and not each.url)
    why = f"{fault}, and the project's code does not name it"
    return tuple(
        Mend("without", str(each), why)
        for each in listed
        if not (chosen & {each.key, str(each)} or catalog.packages.find(each.key) or code.names(each.key, table))
    )
