"""What a lock lacks for a project's code, each with the ways to mend it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from cudakiln.model.lock import Lock, Mend
from cudakiln.model.modules import MODULES
from cudakiln.model.plan import Plan
from cudakiln.model.project_code import ProjectCode, Use
from cudakiln.search.locked_packages import LockedPackages
from cudakiln.sources.indexes import Indexes


@dataclass(frozen=True)
class Need:
    # Such as "train.py imports yaml".
    what: str
    # The best first. It is empty where we know of none.
    ways: tuple[tuple[Mend, ...], ...]
    # Whether code that surely runs fails for it, so that it is worth holding other packages back.
    is_sure: bool = True
    # For a missing module: its name, and the share of the project's commands that it stops.
    module: str = ""
    share: float = 1


class Needs:
    """Each kind of need is found by a subclass."""

    def __init__(self, plan: Plan, lock: Lock, indexes: Indexes) -> None:
        self.plan, self.indexes, self.catalog = plan, indexes.for_plan(plan), indexes.context.catalog
        self.code, self.table = plan.brief.code or ProjectCode(), self.catalog.read(MODULES)
        self._locked = LockedPackages(plan, lock, indexes)

    def _counting(self, uses: Sequence[Use]) -> Iterator[Use]:
        excused = {name.strip().lower().replace("-", "_") for name in self.plan.spec.skip_checks}
        return (use for use in uses if excused.isdisjoint(("project", f"project:{use.top.lower()}")))
