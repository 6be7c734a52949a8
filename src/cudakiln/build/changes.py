"""What differs between two locks, or two lists of system packages."""

from cudakiln.model.lock import Lock


def lock_changes(before: Lock, after: Lock) -> list[str]:
    def versions(lock: Lock) -> dict[str, tuple[str, str]]:
        found = {each.name: (each.version, each.sha256) for each in lock.installed if each.layer != "nvrtc"}
        found |= {f"{each.name} (for NVRTC)": (each.version, each.sha256) for each in lock.of("nvrtc")}
        return found | ({"base": (f"{lock.base.reference} {lock.base.digest[:19]}", "")} if lock.base else {})

    return _changes(versions(before), versions(after))


def system_changes(before: str, after: str) -> list[str]:
    def versions(listing: str) -> dict[str, tuple[str, str]]:
        return {name: (version, "") for name, version, *_ in map(str.split, listing.splitlines())}

    return _changes(versions(before), versions(after))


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
