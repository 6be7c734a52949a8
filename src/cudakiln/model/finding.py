"""A diagnosis, as `explain` and `doctor` report it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    cause: str
    evidence: str
    fix: str
