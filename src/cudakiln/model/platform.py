"""The image as a package sees it: which markers hold there, and which wheels suit it."""

import contextlib
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from cudakiln.model.errors import Refusal
from cudakiln.model.versions import number, series

if TYPE_CHECKING:
    from packaging.tags import Tag

# The best first, where nothing else decides.
PYTHONS = ("3.12", "3.11", "3.10", "3.13", "3.9", "3.14", "3.8")
# Taken only where a range admits none of those.
RARE_PYTHONS = ("3.15", "3.7")
ARCHES = ("x86_64", "aarch64")


@dataclass(frozen=True)
class ImagePlatform:
    # A release such as 3.12, or the very patch release.
    python: str
    arch: str = "x86_64"
    glibc: str = "2.17"

    @property
    def full_version(self) -> str:
        """Where the patch release is open, a late one is the likeliest."""
        return self.python if self.python.count(".") == 2 else f"{self.python}.99"

    @property
    def markers(self) -> dict[str, str]:
        return {
            "implementation_name": "cpython",
            "implementation_version": self.full_version,
            "os_name": "posix",
            "platform_machine": self.arch,
            "platform_python_implementation": "CPython",
            "platform_release": "5.0",
            "platform_system": "Linux",
            "platform_version": "",
            "python_full_version": self.full_version,
            "python_version": series(self.python),
            "sys_platform": "linux",
        }

    @property
    def tags(self) -> "dict[Tag, int]":
        """Each wheel tag that suits, with its rank. Smaller is better."""
        return _ranked_tags(self)

    def holds(self, marker: str, extra: str = "") -> bool:
        return not marker or _holds(marker, extra, self)


def pythons_within(bounds: str | None, first: str = PYTHONS[0]) -> tuple[str, ...]:
    """The best first. It may be empty."""
    usual = tuple(each for each in dict.fromkeys((first, *PYTHONS)) if admits_python(bounds or "", each))
    return usual or tuple(each for each in RARE_PYTHONS if admits_python(bounds or "", each))


@cache
def admits_python(bounds: str, python: str) -> bool:
    """Whether a range admits any patch of this release. One that can't be read rules nothing out."""
    with contextlib.suppress(InvalidSpecifier):
        allowed = SpecifierSet(bounds)
        named = (bound.version.removesuffix(".*") for bound in allowed)
        patches = (f"{python}.0", f"{python}.99", *(each for each in named if each.startswith(f"{python}.")))
        return any(allowed.contains(patch, prereleases=True) for patch in patches)
    return True


@lru_cache(maxsize=16384)
def _holds(marker: str, extra: str, platform: ImagePlatform) -> bool:
    from packaging.markers import Marker

    try:
        return Marker(marker).evaluate(platform.markers | {"extra": extra})
    except (ValueError, KeyError, RecursionError):
        fix = 'Write it like torch; sys_platform == "linux".'
        raise Refusal("invalid-input", f"The marker {marker[:200]!r} can't be read.", fix) from None


@cache
def _ranked_tags(platform: ImagePlatform) -> "dict[Tag, int]":
    from packaging import tags

    python, arch, names = number(platform.python).release[:2], platform.arch, []
    for minor in range(number(platform.glibc).minor, 4, -1):
        names.append(f"manylinux_2_{minor}_{arch}")
        if legacy := {17: "manylinux2014", 12: "manylinux2010", 5: "manylinux1"}.get(minor):
            names.append(f"{legacy}_{arch}")
    names.append(f"linux_{arch}")
    interpreter = f"cp{python[0]}{python[1]}"
    abi = f"{interpreter}m" if python < (3, 8) else interpreter
    ordered = [*tags.cpython_tags(python, [abi], names), *tags.compatible_tags(python, interpreter, names)]
    return {tag: rank for rank, tag in enumerate(dict.fromkeys(ordered))}
