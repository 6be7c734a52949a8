"""A diagnosis, as `explain` and `doctor` report it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    cause: str
    evidence: str
    fix: str


@dataclass(frozen=True)
class WheelTooNew(Finding):
    """The fault of one wheel that was built for a later CUDA or GPU than the target's. An earlier release may do."""

    package: str
    version: str
    reason: str
