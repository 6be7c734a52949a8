"""`cache share`: open a cache to those who may enter its folder, without the owner's own work."""

import contextlib
import os
import shutil
import stat
from pathlib import Path

from cudakiln.host.cache_access import EVERYTHING, SHARED_MARK, access_of, private_cache
from cudakiln.host.cache_marks import CacheEntry, key_of, own_small_files, read_receipt, receipt_path
from cudakiln.host.store import open_store, remove_entry
from cudakiln.host.upkeep import all_entries
from cudakiln.model.errors import Refusal


def share(root: Path, everything: bool) -> list[CacheEntry]:
    """Returns the entries that were moved to the private cache."""
    _require_shareable(root)
    what = f"{EVERYTHING} of the owner's is" if everything else "What comes from public sources is"
    (root / SHARED_MARK).write_text(f"{what} shared here, by `cudakiln cache share`. Delete this file to stop.\n")
    moved = [] if everything else _move_private_work(root)
    access = access_of(root)
    access.apply_to(root / SHARED_MARK)
    files = [*(entry.path for entry in all_entries(root)), *own_small_files(root)]
    for path in files:
        access.apply_to(path)
    # A folder that also holds the user's own files may be theirs.
    for folder in {path.parent for path in files} - {root}:
        if set(folder.iterdir()) <= set(files):
            with contextlib.suppress(PermissionError):
                folder.chmod(access.folder_mode)
    return moved


def _require_shareable(root: Path) -> None:
    access_of(root).make_folder(root)
    status = root.stat()
    if status.st_uid != os.geteuid():
        fix = "Ask its owner, or set CUDAKILN_CACHE_DIR to a folder of your own."
        raise Refusal("invalid-input", f"Only the owner of {root} can share it.", fix)
    if not status.st_mode & (stat.S_IXGRP | stat.S_IXOTH):
        fix = f"Open it first, such as to its group with `chmod g+rxs {root}`."
        raise Refusal("invalid-input", f"Nobody else may enter {root}.", fix)


def _move_private_work(root: Path) -> list[CacheEntry]:
    moved = []
    with open_store(private_cache(root)) as private:
        for entry in all_entries(root):
            receipt = read_receipt(receipt_path(entry.path))
            if not (receipt and receipt.is_public) and entry.path.stat().st_uid == os.geteuid():
                copy = Path(shutil.copyfile(entry.path, private.temporary()))
                private.put(entry.path.parent.name, key_of(entry.path), copy)
                remove_entry(entry.path)
                moved.append(entry)
    # What was read from the owner's projects. It is read again when needed.
    for path in list(own_small_files(root)):
        if path.parent.name == "project-metadata":
            path.unlink()
    return moved
