"""How a check ends when it does not pass."""

from __future__ import annotations


class Failure(Exception):
    """Without a cause, one is looked for in the detail. A fix given here wins over the cause's general one."""

    def __init__(self, detail: str, cause: str | None = None, fix: str | None = None) -> None:
        super().__init__(detail)
        self.detail = detail
        self.cause = cause
        self.fix = fix


class Skip(Exception):
    """The check does not apply here; the message is the reason."""
