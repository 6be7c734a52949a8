"""What differs between two locks, two lists of system packages, or two specs."""

from collections.abc import Mapping
from typing import Any

from cudakiln.model.lock import Lock


def lock_changes(before: Lock, after: Lock) -> list[str]:
    def versions(lock: Lock) -> dict[str, tuple[str, str]]:
        # A debugger may bring a Python of its own, which must not stand for the image's.
        listed = sorted(lock.installed, key=lambda each: each.layer != "devtools")
        found = {each.name: (each.version, each.sha256) for each in listed if each.layer != "nvrtc"}
        found |= {f"{each.name} (for NVRTC)": (each.version, each.sha256) for each in lock.of("nvrtc")}
        return found | ({"base": (f"{lock.base.reference} {lock.base.digest[:19]}", "")} if lock.base else {})

    return _changes(versions(before), versions(after))


def system_changes(before: str, after: str) -> list[str]:
    def versions(listing: str) -> dict[str, tuple[str, str]]:
        return {name: (version, "") for name, version, *_ in map(str.split, listing.splitlines())}

    return _changes(versions(before), versions(after))


def setting_changes(before: Mapping[str, Any], after: Mapping[str, Any]) -> list[str]:
    """Of a list or a mapping, the entries that came and went."""
    lines = []
    for key in dict.fromkeys([*before, *after]):
        old, new = _entries(before.get(key)), _entries(after.get(key))
        if isinstance(before.get(key), str | bool) and isinstance(after.get(key), str | bool):
            lines += [f"~ {key}: {old[0]} -> {new[0]}"] if old != new else []
        elif old != new:
            moved = [f"- {key}: {each}" for each in old if each not in new]
            moved += [f"+ {key}: {each}" for each in new if each not in old]
            lines += moved or [f"~ {key}: the order"]
    return lines


def _entries(value: Any) -> list[str]:
    if isinstance(value, dict):
        return [f"{name}={item}" for name, item in value.items()]
    if value is None:
        return []
    return [" ".join(str(each).split()) for each in (value if isinstance(value, list) else [value])]


def _changes(before: dict[str, tuple[str, str]], after: dict[str, tuple[str, str]]) -> list[str]:
    lines = []
    for name in sorted(before.keys() | after.keys()):
        old, new = before.get(name), after.get(name)
        if old and new and old != new:
            lines.append(f"~ {name} {old[0]} -> {new[0]}" if old[0] != new[0] else f"~ {name} {new[0]}, another build")
        elif new and not old:
            lines.append(f"+ {name} {new[0]}")
        elif old and not new:
            lines.append(f"- {name} {old[0]}")
    return lines


def describe(changes: list[str], most: int = 25) -> str:
    rest = [f"and {len(changes) - most} more"] if len(changes) > most else []
    return "\n".join(f"  {line}" for line in (*changes[:most], *rest))
