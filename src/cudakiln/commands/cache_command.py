import argparse
import re
from pathlib import Path

from cudakiln.commands.table import Command, Option, print_json
from cudakiln.model.errors import Refusal

_DEFAULT_DAYS = 30


def run(args: argparse.Namespace) -> int:
    from cudakiln.engines.session import read_settings
    from cudakiln.host import upkeep
    from cudakiln.host.cache_access import access_of, private_cache
    from cudakiln.host.folders import cache_folder

    root, limited = cache_folder(), args.older_than is not None or args.max_size is not None
    action = args.action or ("prune" if limited else "show")
    if limited and action != "prune":
        raise Refusal("invalid-input", f"`cache {action}` takes no age or size.", "Use them with `cache prune`.")
    if args.everything and action != "share":
        raise Refusal("invalid-input", f"`cache {action}` takes no --everything.", "Use it with `cache share`.")
    removed, remarks = _act(action, root, args)
    private, is_shared, others = private_cache(root), access_of(root).is_shared, read_settings().caches
    if args.json:
        facts = {"folder": str(root), "shared": is_shared, "sizes": upkeep.sizes(root), "private_folder": str(private)}
        print_json(facts | {"caches": others, "removed": list(map(str, removed))})
    else:
        print(*remarks, sep="\n", end="\n" if remarks else "")
        for folder, label in ({private: " (your own work)"} | {root: " (shared)" if is_shared else ""}).items():
            print(f"{folder}{label}")
            for kind, size_of in upkeep.sizes(folder).items():
                print(f"  {kind:<10}{size_of['bytes'] / 1e9:>8.2f} GB {size_of['files']:>6} files")
        for other in others:
            print(f"{other} (only read)")
    return 1 if action == "verify" and removed else 0


def _act(action: str, root: Path, args: argparse.Namespace) -> tuple[list[Path], list[str]]:
    """What was removed, and what to say."""
    from cudakiln.host import upkeep
    from cudakiln.host.cache_access import own_caches, private_cache
    from cudakiln.host.sharing import share

    roots = own_caches(root)
    if action == "prune":
        days = _amount(args.older_than, {"": 1, "d": 1, "h": 1 / 24, "w": 7}, "30d")
        size = _amount(args.max_size, {"": 1, "k": 1e3, "m": 1e6, "g": 1e9, "t": 1e12}, "20G")
        days = _DEFAULT_DAYS if days is None and size is None else days
        pruned = [entry for each in roots for entry in upkeep.prune(each, days, None if size is None else int(size))]
        remark = f"Removed {len(pruned)} entries, {sum(entry.size for entry in pruned) / 1e9:.2f} GB."
        return [entry.path for entry in pruned], [remark]
    if action == "verify":
        damaged = [path for each in roots for path in upkeep.verify(each)]
        return damaged, [f"Damaged, and removed: {path}" for path in damaged] or ["Every entry is intact."]
    if action == "clear":
        kept = [tool for each in roots for tool in upkeep.clear(each)]
        return [], [f"{tool} stays, as something in it was changed or added." for tool in kept]
    if action == "share" and (moved := share(root, args.everything)):
        return [], [f"Moved {len(moved)} entries that may hold your own work to {private_cache(root)}."]
    return [], []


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
        Option("everything", "share your local sources, `files` and `commands` too", "switch"),
    ),
)
