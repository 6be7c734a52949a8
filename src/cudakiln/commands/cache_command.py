import argparse
import re
from pathlib import Path

from cudakiln.commands.table import Command, Option, print_json
from cudakiln.model.errors import Refusal

_DEFAULT_DAYS = 30


def run(args: argparse.Namespace) -> int:
    from cudakiln.host import upkeep
    from cudakiln.host.cache_access import access_of, share
    from cudakiln.host.folders import cache_folder

    root, limited = cache_folder(), args.older_than is not None or args.max_size is not None
    action = args.action or ("prune" if limited else "show")
    if limited and action != "prune":
        raise Refusal("invalid-input", f"`cache {action}` takes no age or size.", "Use them with `cache prune`.")
    removed: list[Path] = []
    remarks = []
    if action == "prune":
        days = _amount(args.older_than, {"": 1, "d": 1, "h": 1 / 24, "w": 7}, "30d") if limited else _DEFAULT_DAYS
        size = _amount(args.max_size, {"": 1, "k": 1e3, "m": 1e6, "g": 1e9, "t": 1e12}, "20G")
        pruned = upkeep.prune(root, days, None if size is None else int(size))
        removed = [entry.path for entry in pruned]
        remarks = [f"Removed {len(pruned)} entries, {sum(entry.size for entry in pruned) / 1e9:.2f} GB."]
    elif action == "verify":
        removed = upkeep.verify(root)
        remarks = [f"Damaged, and removed: {path}" for path in removed] or ["Every entry is intact."]
    elif action == "clear":
        remarks = [f"{tool} stays, as something in it was changed or added." for tool in upkeep.clear(root)]
    elif action == "share":
        share(root)
    sizes, is_shared = upkeep.sizes(root), access_of(root).is_shared
    if args.json:
        print_json({"folder": str(root), "shared": is_shared, "sizes": sizes, "removed": list(map(str, removed))})
    else:
        print(*remarks, f"{root} (shared)" if is_shared else root, sep="\n")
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
    "Show the cache's size, or prune, verify, clear or share it.",
    run,
    (
        Option("action", "default: show", "optional-argument", choices=("show", "prune", "verify", "clear", "share")),
        Option("older-than", f"prune what was last used that long ago (default: {_DEFAULT_DAYS}d)", metavar="AGE"),
        Option("max-size", "prune the least recently used until the rest fits, such as 20G", metavar="SIZE"),
    ),
)
