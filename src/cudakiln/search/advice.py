"""A refusal in the user's terms, with a fix only if that fix has just been seen to lock."""

import contextlib
import dataclasses
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from cudakiln.model.errors import KilnError, NoSolution, Refusal
from cudakiln.model.modules import MODULES
from cudakiln.model.plan import Plan
from cudakiln.model.requirement import Requirement
from cudakiln.model.spec import Spec
from cudakiln.plan.planner import make_plan
from cudakiln.search.loop import Search
from cudakiln.search.moves import MOVES
from cudakiln.search.unavailable import absent_packages
from cudakiln.solve.asked import in_words
from cudakiln.solve.locking import Session
from cudakiln.solve.outcome import Outcome
from cudakiln.solve.python_packages import TrialLimits
from cudakiln.solve.uv_solver import Conflict
from cudakiln.sources.conda import CondaConflict

# For all the looser requests together.
_BUDGET = 24
_MOST_PINS_LET_GO = 2


@dataclass(frozen=True)
class _Looser:
    what: str
    spec: Spec
    # The fix, from what then locks.
    fix: Callable[[Outcome], str]


def failure_of(search: Search) -> KilnError:
    """That of the best CUDA major, unless there it was only our own bounds that stood in the way."""
    history = search.history
    if error := history.stopped_by_network():
        return error
    roots = [start for start in history.roots() if start.round != "no defaults"]
    errors = [
        error for start in sorted(roots, key=lambda each: each.round == "lock") if (error := history.error_of(start))
    ]
    if not errors:
        return Refusal("unsolvable", "No CUDA release fits the request.")
    if not (isinstance(errors[0], Conflict) and errors[0].cites_framework_range):
        return errors[0]
    # A trial with no limits insists on nothing but the user's own words and what its frameworks need.
    plain = [each.error for each in history.results if each.trial.limits == TrialLimits()]
    users_own = (each for each in (*plain, *errors) if isinstance(each, Conflict) and not each.cites_framework_range)
    return next(users_own, errors[0])


def advised(error: KilnError, search: Search, session: Session) -> KilnError:
    plan = search.plan
    solver = dataclasses.replace(session.conda, channels=plan.spec.channels)
    has_conda_conflict = any(isinstance(each.error, CondaConflict) for each in search.history.results)
    if has_conda_conflict and (silent := solver.silent_channels()):
        fix = "Check their names, or set a proxy or `mirrors.conda` in the settings file."
        unread = f"These conda channels can't be read, and may have what is missing: {', '.join(silent)}."
        whole_fix = fix if isinstance(error, Refusal) else f"{fix} {error.fix}"
        return KilnError("network-unreachable", f"{unread}\n    {error.message}", whole_fix)
    if not isinstance(error, Refusal):
        return error
    if isinstance(error, Conflict) and (absent := next(absent_packages(plan, session), None)):
        return Refusal(error.cause, f"No index has a package called {absent}.", "Check its spelling, or add its index.")
    involved = _involved(error, plan, session)
    message = error.message
    if isinstance(error, Conflict) and involved:
        message = f"{error.HEADLINE} The conflict comes from {', '.join(involved.values())}.\n    {error.account}"
    return Refusal(error.cause, message, _tried_fix(search, session, list(involved)) or error.fix)


def pins_in_the_way(error: KilnError, plan: Plan, session: Session) -> list[Requirement]:
    """Of the user's packages in the conflict, those with bounds."""
    involved = _involved(error, plan, session) if isinstance(error, Refusal) else {}
    return [each for each in plan.packages.pip if each.key in involved and each.constraint]


def _involved(error: Refusal, plan: Plan, session: Session) -> dict[str, str]:
    """By name, what the user wrote of each package that the solver's account mentions."""
    mentioned = error.packages if isinstance(error, NoSolution) else frozenset()
    found: dict[str, str] = {}
    for each in (*plan.packages.installed, *plan.packages.constraints):
        entry = session.context.catalog.packages.find(each.key)
        if mentioned & {each.key, *(entry.variants.values() if entry else ())}:
            found.setdefault(each.key, in_words(each))
    return found | {name: str(request) for name, request in plan.brief.frameworks.items() if name in mentioned}


def _tried_fix(search: Search, session: Session, involved: list[str]) -> str | None:
    """The same loop, with one of the user's pins let go."""
    budget = _BUDGET
    for looser in _looser_requests(search.plan, session, involved):
        if budget <= 0:
            break
        with contextlib.suppress(KilnError):
            search.trace(f"For advice, without {looser.what}:")
            plan = make_plan(looser.spec, session.context.catalog, search.plan.brief.targets)
            other = Search(plan, None, search.inquiry, search.trace)
            best = other.run(MOVES, min(budget, _BUDGET // 2))
            budget -= len(other.history.results)
            if best and best.outcome:
                return looser.fix(best.outcome)
    return None


def _looser_requests(plan: Plan, session: Session, involved: list[str]) -> Iterator[_Looser]:
    packages, catalog = plan.brief.packages, session.context.catalog
    spec = plan.spec.with_requirements(packages)

    def replacing(name: str, other: Requirement) -> Spec:
        lists = {key: tuple(other if each.key == name else each for each in getattr(packages, key)) for key in ("pip",)}
        return spec.with_requirements(dataclasses.replace(packages, **lists))

    if spec.cuda:
        yield _Looser(
            "`cuda`", dataclasses.replace(spec, cuda=None), lambda it: f"It locks with --cuda {it.plan.cuda}."
        )
    if spec.python:
        looser = dataclasses.replace(spec, python=None)
        yield _Looser("`python`", looser, lambda it: f"It locks with --python {it.plan.python}.")
    for each in session.named(plan):
        if each.entry and each.entry.variants and catalog.libraries.major_of(each.asked):
            fix = f"It locks with `{each.entry.name}` in place of {each.asked}."
            yield _Looser(
                each.asked, replacing(each.asked, Requirement("pip", each.entry.name)), partial(_as_it_is, fix)
            )
    requests = plan.brief.frameworks
    if any(request.cuda or re.search("==|<|~|!", request.versions) for request in requests.values()):
        looser = dataclasses.replace(spec, frameworks=tuple(requests))
        yield _Looser("the frameworks' pins", looser, lambda it: _frameworks_fix(plan, it))
    pins = [each for each in packages.pip if each.key in involved and each.constraint]
    # The code was written for the packages that it imports, so the others give way first.
    imported = {*(use.module for use in plan.brief.code.uses)} if plan.brief.code else set()
    table = catalog.read(MODULES)
    pins.sort(key=lambda pin: (any(table.is_in(module, pin.key) for module in imported), pin.version is None))
    for pin in pins[:_MOST_PINS_LET_GO]:
        looser = replacing(pin.key, dataclasses.replace(pin, constraint="", build="", tested=""))
        yield _Looser(f"the pin {pin}", looser, partial(_pin_fix, pin))


def _as_it_is(fix: str, _: Outcome) -> str:
    return fix


def _frameworks_fix(plan: Plan, outcome: Outcome) -> str:
    moved = [f"{name}=={version}" for name, version in outcome.plan.frameworks.items() if name in plan.builds]
    return f"It locks with --frameworks {','.join(moved)}."


def _pin_fix(pin: Requirement, outcome: Outcome) -> str:
    version = next((each.version for each in outcome.environment.python if each.name == pin.key), None)
    return f"It locks with {f'{pin.key}=={version}' if version else pin.key} in place of {pin}."
