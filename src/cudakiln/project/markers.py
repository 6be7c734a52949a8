"""Where a requirement applies: on Linux, for which Pythons."""

import re
from collections.abc import Collection, Iterable

from cudakiln.model.platform import ARCHES, PYTHONS, ImagePlatform, pythons_within

_SET_TEST = re.compile(
    r"""\bextra *(?P<operator>[=!]=) *["'](?P<extra>[^"']*)["']"""
    r"""|["'](?P<member>[^"']*)["'] +(?P<negated>not +)?in +(?:extras|dependency_groups)\b"""
)


def holds(marker: str, python: str, machine: str) -> bool:
    return ImagePlatform(python, machine).holds(marker)


def may_hold(marker: str, pythons: Iterable[str] = PYTHONS, machines: Iterable[str] = ARCHES) -> bool:
    return any(holds(marker, python, machine) for python in pythons for machine in machines)


def with_sets(marker: str, chosen: Collection[str]) -> str:
    """The marker with its tests of extras and groups settled."""

    def settled(test: re.Match[str]) -> str:
        present = (test["extra"] or test["member"]) in chosen
        wanted = test["operator"] == "==" or (test["member"] is not None and not test["negated"])
        return 'os_name == "posix"' if present == wanted else 'os_name == "none"'

    return _SET_TEST.sub(settled, marker)


def likely_pythons(bounds: str | None) -> list[str]:
    """The likeliest first. All of them, if the range is no help."""
    return list(pythons_within(bounds) or PYTHONS)
