"""What the search tries, what comes of it, and its record of both."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from cudakiln.model.errors import KilnError, Refusal
from cudakiln.model.plan import Plan
from cudakiln.solve.outcome import Outcome
from cudakiln.solve.python_packages import TrialLimits
from cudakiln.solve.status import Merit, PackageStatus
from cudakiln.solve.uv_solver import Solution

# The rounds of a search. The first keeps the lock's choices, and each later one lets more of them go.
Round = Literal["lock", "same major", "any major", "no defaults"]


def choices_in(plan: Plan) -> Hashable:
    builds = tuple((name, each.version, each.cuda, each.source) for name, each in plan.builds.items())
    return (plan.cuda, plan.python, plan.toolkit_source, builds)


@dataclass(frozen=True, eq=False)
class Start:
    """A CUDA release, a Python and a source of torch, from which the packages may then move the frameworks."""

    plan: Plan
    round: Round
    # The best that the indexes' lists allow each named package on it.
    best_case: Sequence[PackageStatus]
    # The start that this one stands in for, with another Python or another source of torch.
    parent: "Start | None" = None
    differs_in: Literal["python", "torch", None] = None

    @property
    def key(self) -> Hashable:
        return (choices_in(self.plan), self.round == "lock")

    @property
    def root(self) -> "Start":
        return self.parent.root if self.parent else self

    @property
    def merit(self) -> Merit:
        return Merit.of(self.best_case, len(self.plan.unusable))


@dataclass(frozen=True, eq=False)
class Trial:
    start: Start
    plan: Plan
    # `conda` solves that layer alone. `probe` asks uv which frameworks the packages would take. `lock` is the answer.
    goal: Literal["conda", "probe", "lock"]
    # None asks for the newest release of each named package.
    limits: TrialLimits | None = None
    # A lock that this one replaces if it is fresher. Otherwise this one is dropped.
    refreshes: "TrialResult | None" = None

    @property
    def question(self) -> Hashable:
        """Two trials with one question have one answer."""
        limits = self.limits and (
            tuple(sorted(self.limits.floors.items())),
            self.limits.prebuilt,
            self.limits.newer_linker,
        )
        return (choices_in(self.plan), self.goal, limits)

    def __str__(self) -> str:
        plan = self.plan
        parts = [f"CUDA {plan.cuda}", f"Python {plan.python}"]
        if self.goal == "probe":
            return f"{', '.join(parts)}, any frameworks"
        parts += [f"{name} {build.version}" for name, build in plan.builds.items()]
        return ", ".join([*parts, "conda's packages alone"] if self.goal == "conda" else parts)


@dataclass(frozen=True, eq=False)
class TrialResult:
    """At most one of the last three is set. None is for conda's packages that fit."""

    move: str
    trial: Trial
    error: KilnError | None = None
    probed: Solution | None = None
    outcome: Outcome | None = None

    @property
    def merit(self) -> Merit:
        assert self.outcome
        return self.outcome.merit._replace(leaves_lock=int(self.trial.start.round != "lock"))

    def __str__(self) -> str:
        if self.error:
            verdict = f"failed ({self.error.cause}): {self.error.message}"
        elif self.outcome:
            behind = [f"{each.name} {each.version}" for each in self.outcome.statuses if each.is_degraded]
            verdict = f"locks, with {', '.join(behind[:8])} held back" if behind else "locks"
        else:
            verdict = "fits"
        return f"{self.move}: {self.trial}: {verdict}"


@dataclass
class History:
    results: list[TrialResult] = field(default_factory=list)
    # For each start that wanted PyTorch's own index, why that could not be had.
    unreachable: dict[Hashable, KilnError] = field(default_factory=dict)

    @property
    def last(self) -> TrialResult:
        return self.results[-1]

    @property
    def best(self) -> TrialResult | None:
        """Of equals, the first."""
        return min(self.locks, key=lambda each: each.merit, default=None)

    @property
    def locks(self) -> list[TrialResult]:
        """Those that are still in the running."""
        locks: list[TrialResult] = []
        for each in (each for each in self.results if each.outcome):
            earlier = each.trial.refreshes
            if earlier is None:
                locks.append(each)
            elif earlier in locks and each.merit.is_fresher_than(earlier.merit):
                locks[locks.index(earlier)] = each
        return locks

    def has(self, trial: Trial) -> bool:
        return any(each.trial.question == trial.question for each in self.of(trial.start))

    def of(self, start: Start) -> list[TrialResult]:
        return [each for each in self.results if each.trial.start.key == start.key]

    def of_family(self, start: Start) -> list[TrialResult]:
        """Its own results, and those of the starts that stand in for it."""
        return [each for each in self.results if start.key in (parent.key for parent in _lineage(each.trial.start))]

    def is_solved(self, start: Start) -> bool:
        return any(each.outcome for each in self.of_family(start))

    def roots(self) -> list[Start]:
        return list({each.trial.start.root.key: each.trial.start.root for each in self.results}.values())

    def final_failures(self, start: Start) -> list[TrialResult]:
        """How it ended, and each of those with another source of torch."""
        family = [each for each in self.of_family(start) if each.error]
        own = [each for each in family if start.key in (each.trial.start.key, _torch_parent(each.trial.start))]
        return list({each.trial.start.key: each for each in own}.values())

    def error_of(self, start: Start) -> KilnError | None:
        """With PyTorch's index the request might have locked, so if that is out of reach it is the cause to name."""
        failures = self.final_failures(start)
        keys = (start.key, *(each.trial.start.key for each in failures))
        unreachable = next((self.unreachable[key] for key in keys if key in self.unreachable), None)
        others = [each for each in failures if each.error not in self.unreachable.values()]
        if unreachable and others:
            return _with_other_failure(unreachable, others[0])
        return unreachable or (failures[0].error if failures else None)

    def stopped_by_network(self) -> KilnError | None:
        """A network that fails must not pass for a request that only another CUDA can meet."""
        firsts = {start.round: start for start in reversed(self.roots())}.values()
        errors = (self.error_of(start) for start in firsts if not self.is_solved(start))
        return next((error for error in errors if error and not isinstance(error, Refusal)), None)


def _lineage(start: Start | None) -> Iterator[Start]:
    while start:
        yield start
        start = start.parent


def _torch_parent(start: Start) -> Hashable:
    return start.parent.key if start.parent and start.differs_in == "torch" else None


def _with_other_failure(unreachable: KilnError, other: TrialResult) -> KilnError:
    """The index may not be all that is wrong."""
    torch, failure = other.trial.start.plan.builds.get("torch"), other.error
    assert failure
    tried = f"With torch {torch.version} from {torch.source}" if torch and torch.source != "pytorch" else "Besides"
    return KilnError(
        unreachable.cause,
        f"{unreachable.message}\n    {tried}, there is another failure: {failure.message}",
        f"{unreachable.fix} For the other: {failure.fix}" if failure.fix else unreachable.fix,
    )
