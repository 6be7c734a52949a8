"""How well a plan, or a lock, serves the packages that the user named."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from packaging.version import Version

# From this many minor series, or releases, behind the newest, a version counts as held far back.
_FAR_SERIES, _FAR_RELEASES = 3, 10


@dataclass(frozen=True)
class HeldBackReason:
    """Why a package is not at its newest release."""

    reason: str
    # The CUDA majors on which it might be. None where that can't be told.
    majors: frozenset[int] | None = frozenset()
    # The framework whose version holds it, if one does.
    framework: str | None = None


@dataclass(frozen=True)
class PackageStatus:
    # As the user wrote it, which is the same on every plan.
    name: str
    # None if there is no release to be had.
    version: Version | None
    # The releases that the user's own words admit, and that are newer.
    newer: tuple[Version, ...] = ()
    has_gpu_code: bool = True
    from_source: bool = False
    hold: HeldBackReason | None = None

    @property
    def is_far_behind(self) -> bool:
        return self.version is not None and is_far_behind(self.version, self.newer)

    @property
    def is_degraded(self) -> bool:
        return self.version is None or self.is_far_behind or not self.has_gpu_code


class Merit(NamedTuple):
    """What two locks are compared by, the weightiest first. Each is a count of faults, so smaller is better."""

    unusable_frameworks: int
    missing: int
    without_gpu_code: int
    from_source: int
    far_behind: int
    # 1 unless it keeps the CUDA release, Python and frameworks of the lock from before.
    leaves_lock: int = 0
    # Source archives among all that is installed, named or not.
    source_archives: int = 0
    releases_behind: int = 0

    @classmethod
    def of(cls, statuses: Collection[PackageStatus], unusable_frameworks: int = 0) -> "Merit":
        return cls(
            unusable_frameworks,
            missing=sum(each.version is None for each in statuses),
            without_gpu_code=sum(not each.has_gpu_code for each in statuses),
            from_source=sum(each.from_source for each in statuses),
            far_behind=sum(each.is_far_behind for each in statuses),
            releases_behind=sum(len(each.newer) for each in statuses),
        )

    @property
    def what_works(self) -> tuple[int, int, int]:
        return (self.unusable_frameworks, self.missing, self.without_gpu_code)

    @property
    def apart_from_freshness(self) -> tuple[int, ...]:
        """Ignore freshness, so that the planner's order breaks ties."""
        return (*self.what_works, self.from_source, self.far_behind)

    def is_fresher_than(self, other: "Merit") -> bool:
        """Fewer releases behind in all, however they are spread, and no worse in what works or has to be compiled."""
        is_as_good = (self.what_works, self.from_source) <= (other.what_works, other.from_source)
        return is_as_good and self.releases_behind < other.releases_behind


def is_far_behind(version: Version, newer: Collection[Version]) -> bool:
    series = {(each.major, each.minor) for each in newer} - {(version.major, version.minor)}
    return len(series) >= _FAR_SERIES or len(newer) >= _FAR_RELEASES or any(e.major > version.major for e in newer)


def newer_than(version: Version | None, releases: Iterable[Version]) -> tuple[Version, ...]:
    """A build tag or a post-release makes no release newer."""
    return tuple(sorted(each for each in set(releases) if version and each.release > version.release))
