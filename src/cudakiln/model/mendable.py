"""A failure, of a build or of a solve, that another lock may mend."""

from collections.abc import Iterable

from cudakiln.model.errors import KilnError
from cudakiln.model.lock import Mend
from cudakiln.model.project_code import Use


class Mendable(KilnError):
    def __init__(
        self,
        error: KilnError,
        *,
        mends: Iterable[Mend] = (),
        lacking: Iterable[Use] = (),
        at_odds: Iterable[tuple[str, ...]] = (),
        unbuilt: Iterable[str] = (),
        unfit: Iterable[str] = (),
        excuses: Iterable[Mend] = (),
    ) -> None:
        """Each counts only where those before it give no other lock. All but `mends` are for a project's first lock."""
        super().__init__(error.cause, error.message, error.fix)
        # Taken as they are.
        self.mends = tuple(mends)
        # Looked for in other packages and releases.
        self.lacking = tuple(lacking)
        # For each import that failed, the top-level modules that had a part in it.
        self.at_odds = tuple(at_odds)
        # The source packages that did not build.
        self.unbuilt = tuple(unbuilt)
        # The packages in whose files the audit found a fault.
        self.unfit = tuple(unfit)
        self.excuses = tuple(excuses)
