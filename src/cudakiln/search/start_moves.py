"""Moves that begin again, from another source of torch, another Python or another CUDA major."""

import contextlib
import dataclasses
import itertools
from collections.abc import Iterator, Sequence

from cudakiln.model.errors import NoSolution, Refusal
from cudakiln.model.plan import Fixed, Plan, Request
from cudakiln.plan.choices import candidates, pythons, replan, runnable_builds
from cudakiln.plan.kept import KEPT
from cudakiln.search.loop import Search
from cudakiln.search.trials import Round, Start, Trial, TrialResult
from cudakiln.solve.status import Merit

# After a failure that blames Python, this many other releases of it are tried.
_OTHER_PYTHONS = 2


def keep_lock(search: Search) -> Iterator[Trial]:
    if search.kept and not search.history.results:
        yield _first_trial(_start(search, search.kept, "lock"))


def other_torch_source(search: Search) -> Iterator[Trial]:
    """A torch from conda-forge or PyTorch's index is not left free in a probe, so the next builds are tried."""
    for last in search.history.results[-1:]:
        tried = last.trial.start
        start = tried.parent if tried.parent and tried.differs_in == "torch" else tried
        if not search.history.is_solved(start):
            yield from map(_first_trial, search.once(("torch", start.key), lambda: _other_sources(search, start)))  # noqa: B023


def other_python(search: Search) -> Iterator[Trial]:
    root = _current_root(search)
    if root is None or search.history.is_solved(root):
        return
    errors = (each.error for each in search.history.final_failures(root))
    if any(isinstance(error, NoSolution) and error.blames_python for error in errors):
        others = _other_pythons(search, root, "your packages don't fit a later one")
        yield from map(_first_trial, itertools.islice(others, _OTHER_PYTHONS))


def python_with_wheels(search: Search) -> Iterator[Trial]:
    """Another Python, if a package that came as source has a wheel for that."""
    root = _current_root(search)
    results = search.history.of_family(root) if root else []
    outcome = next((each.outcome for each in results if each.outcome), None)
    if root is None or outcome is None or any(each.trial.start.differs_in == "python" for each in results):
        return
    sources = [each for each in outcome.source_archives if each.layer != "compiled" and each.name != "deepspeed"]
    if sources:
        which = sources[0].name if len(sources) == 1 else "one more of the packages"
        others = _other_pythons(search, root, f"{which} has a wheel for it")
        better = (other for other in others if any(search.inquiry.has_wheel(each, other.plan) for each in sources))
        yield from map(_first_trial, search.once(("wheels", root.key), lambda: list(itertools.islice(better, 1))))


def move_within_major(search: Search) -> Iterator[Trial]:
    """The lock's choices fail a package that is new to it. Its CUDA major may still stay."""
    best = search.history.best
    statuses = best.outcome.statuses if best and best.outcome else ()
    # An old project's Python and frameworks are worth more than a new package's newest release.
    is_dated = search.plan.brief.date is not None
    is_served = best and not any(each.is_degraded and not (is_dated and each.is_far_behind) for each in statuses)
    if search.kept and not is_served:
        yield from _next_starts(search, "same major", Fixed(KEPT, cuda=str(search.kept.release.major)))


def best_major(search: Search) -> Iterator[Trial]:
    """Each CUDA major, the most promising first. After one has locked, only those that could do better."""
    if search.history.best is None or search.history.best.trial.start.round == "any major":
        yield from _next_starts(search, "any major")


def drop_defaults(search: Search) -> Iterator[Trial]:
    """The default frameworks are there unasked, and give way to what the user named."""
    best, optional = search.history.best, tuple(sorted(search.plan.brief.optional))
    if optional and (best is None or best.trial.start.round == "no defaults"):
        fixed = Fixed("your packages can't be installed beside it", without=optional)
        yield from _next_starts(search, "no defaults", fixed)


def _first_trial(start: Start) -> Trial:
    return Trial(start, start.plan, "conda")


def _start(search: Search, plan: Plan, round: Round) -> Start:
    return Start(plan, round, search.inquiry.best_case(plan))


def _current_root(search: Search) -> Start | None:
    """A lock's own Python gives way only in the next round."""
    root = search.history.last.trial.start.root if search.history.results else None
    return root if root and root.round != "lock" else None


def _other_sources(search: Search, start: Start) -> list[Start]:
    plan, catalog = start.plan, search.inquiry.catalog
    torch = plan.builds.get("torch")
    if torch is None or (torch.source == "pypi" and not torch.own_runtime):
        return []
    found: dict[str, Start] = {}
    for build in runnable_builds(plan, catalog, "torch"):
        if build.source == torch.source or build.source in found:
            continue
        request = Request("torch", f"=={build.version}", build.cuda, build.source)
        fixed = Fixed(f"torch {torch.version} from {torch.source} did not lock", frameworks=(request,))
        others = candidates(plan, catalog, *plan.fixed, fixed)
        if others and others[0].unusable <= plan.unusable:
            found[build.source] = Start(others[0], start.round, start.best_case, start, "torch")
    return list(found.values())


def _other_pythons(search: Search, root: Start, reason: str) -> Iterator[Start]:
    def with_python(python: str) -> Start | None:
        fixed = [dataclasses.replace(each, python=None) for each in root.plan.fixed]
        with contextlib.suppress(Refusal):
            plan = replan(root.plan, search.inquiry.catalog, *fixed, Fixed(reason, python=python))
            return Start(plan, root.round, search.inquiry.best_case(plan), root, "python")
        return None

    for python in pythons(root.plan, search.inquiry.catalog)[1:]:
        other = search.once(("python", root.key, python, reason), lambda: with_python(python))  # noqa: B023
        if other and other.merit.what_works <= root.merit.what_works:
            yield other


def _next_starts(search: Search, round: Round, *fixed: Fixed) -> Iterator[Trial]:
    """Those that need cuda-compat come last."""
    if search.history.best is None and search.history.stopped_by_network():
        return
    best = search.history.best
    to_beat = best if best and best.trial.start.round == round else None
    for is_forward in (False, True):
        starts = search.once((round, is_forward), lambda: _majors(search, round, fixed, is_forward))  # noqa: B023
        yield from (_first_trial(start) for start in starts if to_beat is None or _may_beat(start, to_beat))


def _majors(search: Search, round: Round, fixed: tuple[Fixed, ...], is_forward: bool) -> list[Start]:
    ranked = candidates(search.plan, search.inquiry.catalog, *fixed)
    plans = [plan for plan in ranked if (plan.compatibility == "forward") == is_forward]
    starts: list[Start] = []
    for major in dict.fromkeys(plan.release.major for plan in plans):
        same_major = [plan for plan in plans if plan.release.major == major]
        reason = _why_not(starts) if same_major[0] is not ranked[0] else None
        on_major = (*fixed, Fixed(reason or "", cuda=str(major)))
        first = _start(search, replan(same_major[0], search.inquiry.catalog, *on_major), round)
        starts.append(_most_promising(search, first, same_major))
    return sorted(starts, key=lambda start: start.merit.apart_from_freshness)


def _why_not(better_ranked: Sequence[Start]) -> str:
    for start in better_ranked:
        for each in start.best_case:
            if each.hold and each.hold.majors != frozenset() and each.is_degraded:
                return f"on CUDA {start.plan.release.major}, {each.name}: {each.hold.reason}"
    return "your packages fit it best"


def _most_promising(search: Search, first: Start, same_major: Sequence[Plan]) -> Start:
    """The major's best plan, unless a package does better with another Python or a later release."""
    plan, catalog = first.plan, search.inquiry.catalog
    if not any(each.from_source or each.is_degraded for each in first.best_case):
        return first

    def faults(start: Start) -> tuple[object, ...]:
        """Another source for the toolkit is worth a package's GPU code, and not a newer release of it."""
        merit, is_other_source = start.merit, start.plan.toolkit_source != plan.toolkit_source
        return (merit.what_works, is_other_source, merit.from_source, merit.far_behind)

    best = first
    releases = [each.cuda for each in same_major] if plan.packages.conda else [plan.cuda]
    for cuda, python in itertools.product(releases, pythons(plan, catalog)):
        fixed = Fixed("", cuda if cuda != plan.cuda else None, python if python != plan.python else None)
        with contextlib.suppress(Refusal):
            other = _start(search, replan(plan, catalog, *plan.fixed, fixed), first.round)
            if faults(other) < faults(best):
                fixed = dataclasses.replace(fixed, reason=f"{_helped(other, first)} is built for it")
                best = dataclasses.replace(other, plan=replan(plan, catalog, *plan.fixed, fixed))
    return best


def _helped(better: Start, worse: Start) -> str:
    before = {each.name: Merit.of([each]).apart_from_freshness for each in worse.best_case}
    helped = (each for each in better.best_case if Merit.of([each]).apart_from_freshness < before.get(each.name, ()))
    return next((each.name for each in helped), "a package")


def _may_beat(start: Start, best: TrialResult) -> bool:
    """Whether something that is wrong with `best` may be put right on the start's CUDA major."""
    assert best.outcome
    merit = best.outcome.merit._replace(source_archives=0)
    if start.plan.compatibility == "forward" and best.trial.plan.compatibility != "forward":
        return (start.merit.missing, start.merit.without_gpu_code) < (merit.missing, merit.without_gpu_code)
    held = [(each, each.hold.majors) for each in best.outcome.statuses if each.hold]
    major = start.plan.release.major
    may_help = any(each.is_degraded if majors is None else major in majors for each, majors in held)
    return may_help and start.merit < merit
