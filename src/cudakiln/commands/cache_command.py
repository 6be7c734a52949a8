import argparse
import re

from cudakiln.commands.table import Command, Option, print_json
from cudakiln.model.errors import Refusal

_DEFAULT_DAYS = 30


def run(args: argparse.Namespace) -> int:
    from cudakiln.host import upkeep
    from cudakiln.host.folders import cache_folder

    root, limited = cache_folder(), args.older_than is not None or args.max_size is not None
    action = args.action or ("prune" if limited else "show")
    if limited and action != "prune":
        raise Refusal("invalid-input", f"`cache {action}` takes no age or size.", "Use them with `cache prune`.")
    removed = []
    if action == "prune":
        days = _amount(args.older_than, {"": 1, "d": 1, "h": 1 / 24, "w": 7}, "30d") if limited else _DEFAULT_DAYS
        size = _amount(args.max_size, {"": 1, "k": 1e3, "m": 1e6, "g": 1e9, "t": 1e12}, "20G")
        removed = upkeep.prune(root, days, None if size is None else int(size))
    elif action == "verify":
        removed = upkeep.verify(root)
    elif action == "clear":
        upkeep.clear(root)
    sizes = upkeep.sizes(root)
    if args.json:
        print_json({"folder": str(root), "sizes": sizes, "removed": [str(entry.path) for entry in removed]})
    else:
        if action == "prune":
            print(f"Removed {len(removed)} entries, {sum(entry.size for entry in removed) / 1e9:.2f} GB.")
        if action == "verify":
            print("\n".join(f"Damaged, and removed: {entry.path}" for entry in removed) or "Every entry is intact.")
        print(root)
        for kind, size_of in sizes.items():
            print(f"  {kind:<10}{size_of['bytes'] / 1e9:>8.2f} GB {size_of['files']:>6} files")
    return 1 if action == "verify" and removed else 0


def _amount(text: str | None, units: dict[str, float], example: str) -> float | None:
    if text is None:
        return None
    found = re.fullmatch(r"([0-9]{1,15}(?:\.[0-9]+)?) ?([a-z]??)(?:i?b|ays?|ours?|eeks?)?", text.strip().lower())
    if not found or found[2] not in units:
        raise Refusal("invalid-input", f"{text!r} is not an amount.", f"Write it like {example}.")
    return float(found[1]) * units[found[2]]


COMMAND = Command(
    "cache",
    "Show the cache's size, or prune, verify or clear it.",
    run,
    (
        Option("action", "default: show", "optional-argument", choices=("show", "prune", "verify", "clear")),
        Option("older-than", f"prune what was last used that long ago (default: {_DEFAULT_DAYS}d)", metavar="AGE"),
        Option("max-size", "prune the least recently used until the rest fits, such as 20G", metavar="SIZE"),
    ),
)
