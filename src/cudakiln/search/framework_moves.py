"""Moves that stay on one start, and change its frameworks or what is asked of the packages.

The first trial asks for the newest of everything, on the frameworks that their metadata names. Usually that holds. If
not, uv is asked what the packages can have with the frameworks left free, and that is locked.
"""

import dataclasses
import itertools
from collections.abc import Iterator, Sequence

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from cudakiln.model.errors import Refusal
from cudakiln.model.plan import Fixed, Plan, Request
from cudakiln.model.versions import number
from cudakiln.plan.choices import candidates, replan
from cudakiln.search.loop import Search
from cudakiln.search.trials import Start, Trial, TrialResult
from cudakiln.solve.coherence import FrameworkNeeded
from cudakiln.solve.outcome import behind_their_caps
from cudakiln.solve.python_packages import TrialLimits
from cudakiln.solve.uv_solver import Conflict, Solution

# How many builds of torch are tried for the sake of prebuilt extensions.
_PREBUILT_TORCHES = 3
# How many packages that fell far back get a trial of their own.
_CAPPED_PACKAGES = 2


def add_framework(search: Search) -> Iterator[Trial]:
    """A package needs a framework that the plan lacks, or another version of one."""
    for last in search.history.results[-1:]:
        needed = last.error
        if isinstance(needed, FrameworkNeeded):
            plan = _with_frameworks(search, last.trial.plan, needed.reason, [needed.request])
            if plan:
                yield dataclasses.replace(last.trial, plan=plan)


def newest_packages(search: Search) -> Iterator[Trial]:
    """On the frameworks that they ask for, and on a torch for which the extensions are prebuilt."""
    if open_start := _open_start(search):
        start, plan = open_start
        plans = search.once(("newest", start.key), lambda: _plans_for_newest(search, start, plan))
        yield from (Trial(start, each, "lock") for each in plans)


def free_frameworks(search: Search) -> Iterator[Trial]:
    if open_start := _open_start(search):
        yield Trial(*open_start, "probe")


def torch_from_own_index(search: Search) -> Iterator[Trial]:
    """The last resort, even for compiled packages: a torch that is asked for, and that only PyTorch's index has."""
    probe = _probe_of(search)
    if probe is None or not isinstance(probe.error, Conflict):
        return
    start, plan = probe.trial.start, probe.trial.plan
    on_pypi = [build.version for build in search.inquiry.builds_on_pypi("torch", plan)]
    for versions in (each for each in probe.error.torch_ranges if not any(SpecifierSet(each).filter(on_pypi))):
        fixed = Fixed("your packages need it", frameworks=(Request("torch", versions, source="pytorch"),))
        if (other := _replanned(search, plan, fixed)) and search.reaches_own_index(other, start):
            yield Trial(start, other, "lock", TrialLimits())
            return


def frameworks_as_probed(search: Search) -> Iterator[Trial]:
    if probed := _as_probed(search):
        yield dataclasses.replace(probed, limits=TrialLimits(_floors(probed), prebuilt=True))


def later_libraries(search: Search) -> Iterator[Trial]:
    """The probe was free of the plan's CUDA release, and some package may need libraries of a later one."""
    probed = _as_probed(search)
    if probed is None or "torch" in probed.plan.builds:
        return
    plan = probed.plan
    others = candidates(plan, search.inquiry.catalog, *plan.fixed)
    latest = max((each.cuda for each in others if each.toolkit_source == plan.toolkit_source), key=number, default="0")
    fixed = Fixed("your packages need its libraries", cuda=latest)
    if number(latest) > number(plan.cuda) and (later := _replanned(search, plan, fixed)):
        yield dataclasses.replace(probed, plan=later, limits=TrialLimits(_floors(probed), prebuilt=True))


def newer_linker(search: Search) -> Iterator[Trial]:
    """nvJitLink also serves libraries older than itself, and some packages need a late one."""
    if probed := _as_probed(search):
        yield dataclasses.replace(probed, limits=TrialLimits(_floors(probed), newer_linker=True))


def any_versions(search: Search) -> Iterator[Trial]:
    if probed := _as_probed(search):
        yield dataclasses.replace(probed, limits=TrialLimits())


def heed_caps(search: Search) -> Iterator[Trial]:
    """uv may keep a dependency new by going far back, to a release that had not capped it yet and breaks on it."""
    results = search.history.of(search.history.last.trial.start) if search.history.results else []
    locks = [each for each in results if each.outcome]
    if not (locks and any(each.probed for each in results)):
        return
    first, best = locks[0], next(each for each in search.history.locks if each in locks)
    assert first.outcome
    outcome, tried = first.outcome, len(results) - results.index(first) - 1
    capped = search.once(
        ("caps", id(first)), lambda: list(itertools.islice(behind_their_caps(outcome), _CAPPED_PACKAGES))
    )
    held = _floors(best.trial) if best is not first else {}
    for name, newest in capped[tried:]:
        yield dataclasses.replace(best.trial, limits=TrialLimits(held | {name: newest}, prebuilt=True), refreshes=best)


def _open_start(search: Search) -> tuple[Start, Plan] | None:
    """The start that is being tried, and its plan once conda's packages fit. None if they don't, or it has locked."""
    if not search.history.results:
        return None
    start = search.history.last.trial.start
    results = search.history.of(start)
    ready = [each for each in results if each.trial.goal == "conda" and not each.error]
    is_over = any(each.outcome or (each.error and not isinstance(each.error, Refusal)) for each in results)
    return (start, ready[-1].trial.plan) if ready and not is_over else None


def _probe_of(search: Search) -> TrialResult | None:
    open_start = _open_start(search)
    results = search.history.of(open_start[0]) if open_start else []
    return next((each for each in reversed(results) if each.trial.goal == "probe"), None)


def _as_probed(search: Search) -> Trial | None:
    """A trial of the frameworks that the probe took, and of no older release of a named package than it found."""
    probe = _probe_of(search)
    if probe is None or probe.probed is None:
        return None
    solution, inquiry = probe.probed, search.inquiry
    plan = search.once(("probed", id(probe)), lambda: _with_probed_frameworks(search, probe.trial.plan, solution))
    named = (each.name for each in inquiry.named(plan) if inquiry.wants_newest(each))
    floors = {name: Version(version) for name in named if (version := solution.versions.get(name))}
    return Trial(probe.trial.start, plan, "lock", TrialLimits(floors))


def _floors(trial: Trial) -> dict[str, Version]:
    return dict(trial.limits.floors) if trial.limits else {}


def _with_probed_frameworks(search: Search, plan: Plan, solution: Solution) -> Plan:
    frameworks = [name for name in search.inquiry.catalog.frameworks if name not in plan.brief.on_cpu]
    named = {each.name for each in search.inquiry.named(plan)}
    for name in frameworks:
        version = solution.versions.get(name)
        if version and plan.frameworks.get(name) != Version(version).public:
            users = sorted(solution.required_by[name] & named & solution.versions.keys())
            who = f"{users[0]} {solution.versions[users[0]]}" if users else solution.first_cause(name)
            request = Request(name, f"=={Version(version).public}", source="pypi")
            plan = _replanned(search, plan, Fixed(f"{who} needs it", frameworks=(request,))) or plan
    return plan


def _plans_for_newest(search: Search, start: Start, plan: Plan) -> list[Plan]:
    demands = search.inquiry.demands(plan)
    wanted: dict[str, SpecifierSet] = {}
    for each in demands:
        wanted[each.framework] = wanted.get(each.framework, SpecifierSet()) & each.versions
    requests = [Request(name, str(versions)) for name, versions in wanted.items()]
    versions = plan.frameworks
    unmet = [
        each for each in demands if each.framework not in versions or versions[each.framework] not in each.versions
    ]
    unmet.sort(key=lambda each: (not each.requires, not each.versions))
    demanded = _with_frameworks(search, plan, f"{unmet[0].who} needs it", requests) if unmet else None
    if demanded and _is_from_own_index(demanded) and not _is_from_own_index(plan):
        is_safe = all(each.takes_any_build for each in unmet if each.framework == "torch")
        demanded = demanded if is_safe and search.reaches_own_index(demanded, start) else None
    return list(itertools.islice(_with_prebuilt(search, demanded or plan, plan, requests), _PREBUILT_TORCHES))


def _with_prebuilt(search: Search, first: Plan, plan: Plan, requests: Sequence[Request]) -> Iterator[Plan]:
    """The plans on whose torch every extension is prebuilt, best first; or else the one on which most are."""
    compiled = (each for each in search.inquiry.named(first) if each.entry and each.entry.compiles)
    extensions = [each for each in compiled if each.may_be_prebuilt and not each.has_wheel]
    if not extensions or "torch" not in first.builds:
        yield first
        return
    best, most = first, 0
    reason = f"{extensions[0].name} is prebuilt for it"
    for other in itertools.chain([first], _on_other_torches(search, plan, first, requests, reason)):
        count = search.inquiry.prebuilt_count(extensions, other)
        if count == len(extensions):
            yield other
        if count > most:
            best, most = other, count
    if most < len(extensions):
        yield best


def _on_other_torches(
    search: Search, plan: Plan, first: Plan, requests: Sequence[Request], reason: str
) -> Iterator[Plan]:
    others = [each for each in requests if each.name != "torch"]
    demanded = SpecifierSet(",".join(each.versions for each in requests if each.name == "torch"))
    for build in search.inquiry.builds_on_pypi("torch", plan):
        if build.version != first.frameworks["torch"] and build.version in demanded:
            torch = Request("torch", f"=={build.version}", source="pypi")
            if other := _replanned(search, plan, Fixed(reason, frameworks=(*others, torch))):
                yield other


def _with_frameworks(search: Search, plan: Plan, reason: str, requests: Sequence[Request]) -> Plan | None:
    """At the versions of the lock from before, if those will do."""
    locked = search.inquiry.previous.chose.frameworks if search.inquiry.previous else {}
    kept = [
        dataclasses.replace(each, versions=f"{each.versions},=={locked[each.name].version}".lstrip(","))
        if each.name in locked
        else each
        for each in requests
    ]
    plans = (_replanned(search, plan, Fixed(reason, frameworks=tuple(each))) for each in (kept, requests))
    return next(filter(None, plans), None)


def _replanned(search: Search, plan: Plan, fixed: Fixed) -> Plan | None:
    """None if that can't be had, or would cost a framework or need cuda-compat."""
    try:
        new = replan(plan, search.inquiry.catalog, *plan.fixed, fixed)
    except Refusal:
        return None
    needs_compat = new.compatibility == "forward" and plan.compatibility != "forward"
    return None if needs_compat or not new.unusable <= plan.unusable else new


def _is_from_own_index(plan: Plan) -> bool:
    return "torch" in plan.builds and plan.builds["torch"].source == "pytorch"
