"""Measuring, pruning and verifying the cache. All of it is safe beside running builds, which pin what they use.

Each goes through what we can tell that we wrote, and leaves all else, folders included, as it is.
"""

import contextlib
import math
import os
import time
from pathlib import Path

from cudakiln.host.cache_marks import KINDS, LOCKS, CacheEntry, entries, key_of, own_small_files
from cudakiln.host.files import sha256
from cudakiln.host.leftovers import clear_leftovers
from cudakiln.host.store import note_damage, remove_entry
from cudakiln.host.tool_folders import own_tools


def all_entries(root: Path) -> list[CacheEntry]:
    return [entry for kind in KINDS for entry in entries(root, kind)]


def sizes(root: Path) -> dict[str, dict[str, int]]:
    found = {kind: [entry.size for entry in entries(root, kind)] for kind in KINDS}
    found["tools"] = [path.lstat().st_size for tool in own_tools(root) for path in tool.own_files]
    return {kind: {"files": len(each), "bytes": sum(each)} for kind, each in found.items()}


def prune(
    root: Path, older_than_days: float | None, max_bytes: int | None, spare_since: float = math.inf
) -> list[CacheEntry]:
    """Remove what has not been used for that long, and then the least recently used until the rest fits.

    What has been used after `spare_since` stays, even if it does not fit.
    """
    clear_leftovers(root)
    remaining = sorted(all_entries(root), key=lambda entry: entry.used, reverse=True)
    total, removed = sum(entry.size for entry in remaining), []
    cutoff = 0 if older_than_days is None else time.time() - older_than_days * 24 * 3600
    while remaining and (remaining[-1].used < cutoff or (max_bytes is not None and total > max_bytes)):
        entry = remaining.pop()
        if entry.used >= spare_since:
            break
        remove_entry(entry.path)
        _remove_lock(root, key_of(entry.path))
        total -= entry.size
        removed.append(entry)
    return removed


def verify(root: Path) -> list[Path]:
    """Hash every entry and tool, and remove the damaged ones, which the next build makes again."""
    damaged = []
    for entry in all_entries(root):
        # It may be pruned under us, or be another user's.
        with contextlib.suppress(FileNotFoundError, PermissionError):
            times = entry.path.stat()
            if sha256(entry.path) == entry.sha256:
                # Being verified is not being used.
                os.utime(entry.path, ns=(times.st_atime_ns, times.st_mtime_ns))
            else:
                damaged.append(entry.path)
                note_damage(entry.path)
                remove_entry(entry.path)
    for tool in own_tools(root):
        if tool.is_damaged:
            damaged.append(tool.folder)
            tool.remove()
    return damaged


def clear(root: Path) -> list[Path]:
    """Returns the tools that stay, as the user has changed something in them."""
    for folder in (root, root / "tools", root / "project-metadata"):
        clear_leftovers(folder)
    for entry in all_entries(root):
        remove_entry(entry.path)
    for path in list(own_small_files(root)):
        path.unlink(missing_ok=True)
    changed = []
    for tool in own_tools(root):
        if tool.has_users_changes:
            changed.append(tool.folder)
        else:
            tool.remove()
            _remove_lock(root, f"tool-{tool.folder.name}")
    return changed


def _remove_lock(root: Path, key: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        if (root / LOCKS / key).lstat().st_size == 0:
            (root / LOCKS / key).unlink()
