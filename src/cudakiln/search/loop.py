"""The search for a lock: one loop that takes the first new trial that any move offers, until none is left."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from typing import Any, TypeVar

from cudakiln.model.errors import KilnError, Refusal
from cudakiln.model.plan import Plan
from cudakiln.search.inquiry import Inquiry
from cudakiln.search.trials import History, Start, Trial, TrialResult

T = TypeVar("T")

# A count, not a time, so that a slow machine makes the same lock.
BUDGET = 60


@dataclass
class Search:
    # As the planner has it, and with the choices of the lock from before.
    plan: Plan
    kept: Plan | None
    inquiry: Inquiry
    # Gets a line for each trial.
    trace: Callable[[str], object] = lambda _: None
    history: History = field(default_factory=History)
    _worked_out: dict[Hashable, Any] = field(default_factory=dict)

    def run(self, moves: "tuple[Move, ...]", budget: int = BUDGET) -> TrialResult | None:
        """The best lock that was found."""
        for _ in range(budget):
            offers = ((move, trial) for move in moves for trial in move(self))
            move, trial = next(((move, trial) for move, trial in offers if not self.history.has(trial)), (None, None))
            if move is None or trial is None:
                break
            self.history.results.append(self._attempt(move.__name__.replace("_", "-"), trial))
            self.trace(str(self.history.last))
        else:
            self.trace(f"Stopped after {budget} trials.")
        return self.history.best

    def once(self, key: Hashable, work: Callable[[], T]) -> T:
        """A move is asked again after every trial, and keeps here what was slow to work out."""
        if key not in self._worked_out:
            self._worked_out[key] = work()
        answer: T = self._worked_out[key]
        return answer

    def reaches_own_index(self, plan: Plan, start: Start) -> bool:
        """True too where its torch does not come from PyTorch's own index."""
        torch = plan.builds.get("torch")
        if torch is None or torch.source != "pytorch":
            return True
        failure = self.inquiry.own_index_failure(torch.version, torch.cuda)
        if failure:
            self.history.unreachable.setdefault(start.key, failure)
        return failure is None

    def _attempt(self, move: str, trial: Trial) -> TrialResult:
        failed_before = (each.error for each in self.history.results if each.trial.question == trial.question)
        if error := next(filter(None, failed_before), None):
            return TrialResult(move, trial, error)
        try:
            return self._solve(move, trial)
        except KilnError as error:
            if not is_setback(error):
                raise
            return TrialResult(move, trial, error)

    def _solve(self, move: str, trial: Trial) -> TrialResult:
        if trial.goal == "probe":
            return TrialResult(move, trial, probed=self.inquiry.probe(trial.plan))
        if trial.goal == "conda":
            # conda's packages don't need PyTorch's index, so a fault of theirs can be told as well.
            is_within_reach = self.reaches_own_index(trial.plan, trial.start)
            self.inquiry.solve_conda(trial.plan)
            return TrialResult(move, trial, None if is_within_reach else self.history.unreachable[trial.start.key])
        outcome = self.inquiry.lock(trial.plan, trial.limits)
        if (best := self.history.best) and best.trial.plan.cuda != trial.plan.cuda:
            # What has locked must not give way to a plan whose toolkit can't be had.
            self.inquiry.complete(outcome)
        return TrialResult(move, trial, outcome=outcome)


Move = Callable[[Search], Iterator[Trial]]


def is_setback(error: KilnError) -> bool:
    """Whether another plan may fare better. One that needs another index may."""
    return error.cause == "network-unreachable" or (isinstance(error, Refusal) and error.cause != "invalid-input")
