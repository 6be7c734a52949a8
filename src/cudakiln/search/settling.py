"""From a request and its last lock to the plan that is built, and its lock."""

import contextlib
import dataclasses

from cudakiln.host.context import Context
from cudakiln.model.errors import KilnError, Refusal
from cudakiln.model.lock import NEVER, Asked, BaseImage, Lock, Mend
from cudakiln.model.mendable import Mendable
from cudakiln.model.plan import Plan
from cudakiln.model.requirement import key_of
from cudakiln.plan.choices import nearest_on_pypi, newest_plan, replan
from cudakiln.plan.kept import as_answered, as_kept, choices_of, wheel_libraries, with_wheel_libraries
from cudakiln.plan.mends import left_on_cpu, with_mends
from cudakiln.search.advice import advised, failure_of, pins_in_the_way
from cudakiln.search.dates import dated_request
from cudakiln.search.exports import pins_at_odds
from cudakiln.search.inquiry import Inquiry
from cudakiln.search.loop import BUDGET, Search
from cudakiln.search.mending import Mender
from cudakiln.search.moves import MOVES
from cudakiln.search.unavailable import off_conda, unpublished, unreleased
from cudakiln.solve.asked import asked_of
from cudakiln.solve.freshness import differences, python_versions
from cudakiln.solve.loaded_libraries import cpu_twins, missing_libraries
from cudakiln.solve.locking import Locker, LockPolicy, Session
from cudakiln.solve.outcome import Outcome
from cudakiln.solve.report import Settled, mends_in_words, report_of_lock, report_of_search
from cudakiln.solve.requested import extra_requirements
from cudakiln.sources.base import lock_base

_MOST_SHOWN = 12
_MOST_MENDS = 20


def settle_request(plan: Plan, context: Context, previous: Lock | None, policy: LockPolicy) -> Settled:
    catalog = context.catalog
    fresh = replan(plan, catalog) if plan.fixed else plan
    base = settle_base(fresh, context, previous, policy)
    fresh, previous = dated_request(with_mends(fresh, catalog, policy.mends), context, previous, policy)
    if policy.upgrade or policy.upgrade_packages:
        fresh = newest_plan(fresh, catalog)
    session, asked = Session(fresh, context, previous, policy), asked_of(fresh)
    settled = _unchanged(fresh, asked, session, plan) or _followed(fresh, session, plan)
    if fresh.brief.code and (session.previous is None or policy.lacking) and not context.web.offline:

        def solve(mended: Plan, budget: int) -> Settled:
            return _followed(mended, session, plan, with_advice=False, budget=budget)

        mender = Mender(fresh, solve, session.indexes)
        settled = mender.mended(settled, policy.lacking, is_first=session.previous is None)
    lock = dataclasses.replace(settled.lock, asked=asked, base=base).without_code()
    if policy.locked and previous:
        lock = previous.without_code()
    needs = wheel_libraries(settled.plan, lock, catalog)
    lines = [f"Added the system packages {', '.join(names)}, which {wheel} loads." for wheel, names in needs.items()]
    known = previous.chose.mends if previous and not policy.upgrade else ()
    lines += mends_in_words([mend for mend in lock.chose.mends if mend not in known])
    report = dataclasses.replace(settled.report, choices=(*settled.report.choices, *lines))
    return Settled(with_wheel_libraries(settled.plan, lock, catalog), lock, report)


def settle_base(plan: Plan, context: Context, previous: Lock | None, policy: LockPolicy) -> BaseImage:
    keep_base = previous and not (policy.upgrade or policy.upgrade_system)
    base = lock_base(plan, context, previous.base if previous and keep_base else None)
    if policy.locked and previous and base != previous.base:
        had = previous.base.reference if previous.base else "none"
        raise _outdated(
            [f"the base is {base.reference}, and the lock's is {had if had != base.reference else 'another'}"]
        )
    return base


def _unchanged(plan: Plan, asked: Asked, session: Session, shown: Plan) -> Settled | None:
    """The lock from before, if its contents answer the request."""
    lock, context = session.previous, session.context
    if lock is None or session.released:
        return None
    answered = as_answered(plan, lock, context.catalog)
    found = [each.text for each in differences(lock, answered, asked, context.catalog)]
    if lock.asked is None and not (found or context.web.offline):
        if session.policy.locked:
            found = _extras_that_are_missing(lock, answered, session)
        elif checked := _solved_without_moving(plan, lock, session, shown):
            return checked
    if found and session.policy.locked:
        raise _outdated(list(dict.fromkeys(found)))
    for line in dict.fromkeys(found):
        context.progress.trace(f"The lock is out of date: {line}.")
    if found:
        return None
    # A lock of an earlier format gave no reasons.
    frameworks = choices_of(answered, lock).frameworks
    mends = tuple(dict.fromkeys((*lock.chose.mends, *session.policy.mends)))
    lock = dataclasses.replace(lock, chose=dataclasses.replace(lock.chose, frameworks=frameworks, mends=mends))
    return Settled(answered, lock, report_of_lock(answered, lock, shown, context.catalog))


def _extras_that_are_missing(lock: Lock, plan: Plan, session: Session) -> list[str]:
    """A lock that does not say what was asked can't show this without the packages' metadata."""
    from packaging.version import Version

    versions, found = python_versions(lock, session.context.catalog), []
    from_pypi = {each.name for each in lock.of("stack", "extras") if each.kind == "pypi"}
    for each in (each for each in plan.packages.pip if each.extras and each.key in from_pypi):
        metadata = session.indexes.metadata(each.key, Version(versions[each.key]))
        needs = (need.key for need in extra_requirements(metadata, plan, each.extras))
        lacking = [name for name in needs if key_of(name) not in versions and name not in plan.packages.overridden]
        found += [f"{each} needs {name}, which is not in the lock" for name in lacking]
    return found


def _solved_without_moving(plan: Plan, lock: Lock, session: Session, shown: Plan) -> Settled | None:
    """Only a solve shows what such a lock holds to no purpose. No version that it has may change for that."""
    if not plan.has_packages:
        return None
    with contextlib.suppress(KilnError):
        outcome = _search(plan, session).run(MOVES, budget=6)
        if outcome and outcome.outcome:
            settled = _settled(outcome.outcome, session, shown, None)
            before = {(each.name, each.layer): each for each in lock.without_code().installed}
            after = settled.lock.without_code().installed
            if all(before.get((each.name, each.layer), each).sha256 == each.sha256 for each in after):
                return settled
    return None


def _followed(plan: Plan, session: Session, shown: Plan, *, with_advice: bool = True, budget: int = BUDGET) -> Settled:
    """With each source that a package asks for by URL and each library that one loads, less what --nearest lets go."""
    catalog = session.context.catalog
    # What was left out for another package's sake is looked for again, as that package may be gone.
    plan = with_mends(plan, catalog, [mend for mend in plan.brief.mends if not mend.package.endswith(NEVER)])
    for _ in range(_MOST_MENDS):
        try:
            settled = _solved(plan, session, shown, with_advice, budget)
            mends = (
                *missing_libraries(settled.plan, settled.lock, catalog),
                *cpu_twins(settled.plan, settled.lock, catalog),
            )
            if set(mends) <= set(plan.brief.mends):
                return settled
        except Mendable as failure:
            if set(failure.mends) <= set(plan.brief.mends):
                raise
            mends = failure.mends
        plan = with_mends(plan, catalog, (*plan.brief.mends, *mends))
    return _solved(plan, session, shown, with_advice, budget)


def _solved(plan: Plan, session: Session, shown: Plan, with_advice: bool, budget: int) -> Settled:
    context = session.context
    locker = Locker(plan, session)
    if environment := locker.shipped_environment():
        context.progress.trace("The tested lock that comes with cudakiln answers the request.")
        return _settled(Outcome(locker, environment), session, shown, None)
    session.require_network("list of packages")
    search = _search(plan, session)
    if (best := search.run(MOVES, budget)) and best.outcome:
        return _settled(best.outcome, session, shown, search.history.unreachable.get(best.trial.start.key))
    error = failure_of(search)
    if plan.has_moved_pins and (pins := pins_in_the_way(error, plan, session)):
        raise Mendable(error, mends=[Mend("prefer", str(pin), "it does not fit what --nearest took") for pin in pins])
    if with_advice and (on_cpu := _with_second_on_cpu(plan, session, shown)):
        return on_cpu
    if nearest := nearest_on_pypi(plan, context.catalog) if with_advice or plan.spec.nearest else None:
        context.progress.trace(f"With the nearest that PyPI has, {nearest[1]}:")
        with contextlib.suppress(KilnError):
            moved = _followed(nearest[0], session, shown, with_advice=False)
            if plan.spec.nearest:
                return moved
            error.fix = f"{error.fix} Or pass --nearest, which locks with the nearest that PyPI has: {nearest[1]}."
    if session.previous is None and (mended := _as_its_authors_had_it(search, session, shown)):
        return mended
    raise advised(error, search, session) if with_advice else error


def _as_its_authors_had_it(search: Search, session: Session, shown: Plan) -> Settled | None:
    plan, context = search.plan, session.context
    ways = (off_conda, unpublished, unreleased, pins_at_odds)
    if mends := [mend for way in ways for mend in way(search, session)]:
        context.progress.trace(f"With other terms for {', '.join(each.package for each in mends)}:")
        with contextlib.suppress(KilnError):
            mended = with_mends(plan, context.catalog, (*plan.brief.mends, *mends))
            return _followed(mended, session, shown, with_advice=False)
    return None


def _with_second_on_cpu(plan: Plan, session: Session, shown: Plan) -> Settled | None:
    code = plan.brief.code
    if code and session.previous is None and (second := code.second_of(plan.brief.frameworks)):
        mend = left_on_cpu(second)
        with contextlib.suppress(KilnError):
            on_cpu = with_mends(plan, session.context.catalog, (*plan.brief.mends, mend))
            return _followed(on_cpu, session, shown, with_advice=False)
    return None


def _search(plan: Plan, session: Session) -> Search:
    kept = as_kept(plan, session.previous, session.context.catalog) if session.previous else None
    return Search(plan, kept, Inquiry(session), session.context.progress.trace)


def _settled(outcome: Outcome, session: Session, shown: Plan, unreachable: KilnError | None) -> Settled:
    lock = outcome.locker.complete(outcome.environment)
    if solver := outcome.environment.solver:
        failing = tuple(each.name for each in outcome.source_archives if each.name in solver.sources.failed_here)
        return Settled(outcome.plan, lock, report_of_search(outcome, lock, shown, unreachable), failing)
    report = report_of_lock(outcome.plan, lock, shown, session.context.catalog, is_new=session.previous is None)
    return Settled(outcome.plan, lock, report)


def _outdated(found: list[str]) -> Refusal:
    rest = [f"and {len(found) - _MOST_SHOWN} more"] if len(found) > _MOST_SHOWN else []
    lines = "".join(f"\n    {line}" for line in (*found[:_MOST_SHOWN], *rest))
    return Refusal(
        "lock-outdated",
        f"The lock does not answer the request, and --locked forbids changing it:{lines}",
        "Run `cudakiln lock`, or build without --locked.",
    )
