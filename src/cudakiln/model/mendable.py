"""A failure, of a build or of a solve, that another lock may mend."""

from collections.abc import Iterable

from cudakiln.model.errors import KilnError
from cudakiln.model.lock import Mend
from cudakiln.model.project_code import Use


class Mendable(KilnError):
    def __init__(
        self, error: KilnError, *, mends: Iterable[Mend] = (), lacking: Iterable[Use] = (), excuses: Iterable[Mend] = ()
    ) -> None:
        """`mends` are taken as they are, also into an existing lock. `lacking` is looked into for a first lock.

        `excuses` are for where neither gives another lock.
        """
        super().__init__(error.cause, error.message, error.fix)
        self.mends, self.lacking, self.excuses = tuple(mends), tuple(lacking), tuple(excuses)
