"""Errors that reach the user as a cause, a message and a fix."""

import difflib
from collections.abc import Iterable


class KilnError(Exception):
    """Something that was tried and failed."""

    exit_code = 1

    def __init__(self, cause: str, message: str, fix: str = "") -> None:
        super().__init__(message)
        self.cause = cause
        self.message = message
        self.fix = fix

    def as_json(self) -> dict[str, dict[str, str]]:
        return {"error": {"cause": self.cause, "message": self.message, "fix": self.fix}}


class Refusal(KilnError):
    """A request that was turned down before any work."""

    exit_code = 2


class NoSolution(Refusal):
    """A solver's refusal, with what the search and the advice need to know of it."""

    def __init__(self, message: str, fix: str, packages: Iterable[str], *, blames_python: bool) -> None:
        super().__init__("unsolvable", message, fix)
        # The words of the solver's account that may be names of packages.
        self.packages = frozenset(packages)
        self.blames_python = blames_python


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A question with a space after it, or nothing."""
    names, typed = list(choices), word.lower()
    nearest = [name for name in reversed(names) if typed and name.lower().startswith(typed)]
    nearest = nearest or difflib.get_close_matches(typed, names, n=1, cutoff=0.5)
    return f"Did you mean {nearest[0]}? " if nearest else ""


def suggest(word: str, choices: Iterable[str]) -> str:
    """The fix for a mistyped word: the nearest choice, then all of them."""
    names = list(choices)
    return f"{did_you_mean(word, names)}The choices are {', '.join(names)}."


def unknown(kind: str, word: str, choices: Iterable[str]) -> Refusal:
    return Refusal("invalid-input", f"There is no {kind} {word!r}.", suggest(word, choices))
