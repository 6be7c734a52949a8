"""Temporary files and folders that are named after their process, so that a later run can clear a killed one's."""

import contextlib
import os
import re
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from cudakiln.host.files import owner_tag, remove_tree

# Whether a process on another machine lives can't be asked, so its files get longer than any build takes.
_FOREIGN_SECONDS = 3 * 24 * 3600
_HELD_SECONDS = 2


@contextlib.contextmanager
def owned_folder(parent: Path, prefix: str = ".partial", mode: int = 0o777) -> Iterator[Path]:
    parent.mkdir(parents=True, exist_ok=True)
    clear_leftovers(parent, prefix)
    folder = parent / f"{prefix}-{owner_tag()}"
    folder.mkdir(mode)
    try:
        yield folder
    finally:
        remove_tree(folder)


@contextlib.contextmanager
def open_trash(folder: Path) -> Iterator[Callable[[Path], None]]:
    """Gives a way to delete a tree without waiting, which for a stack takes seconds. It first moves into `folder`."""
    from concurrent.futures import ThreadPoolExecutor

    def throw_away(tree: Path) -> None:
        with contextlib.suppress(FileNotFoundError):
            # To move a folder is to write to it.
            tree.chmod(0o700)
            pool.submit(remove_tree, tree.rename(folder / owner_tag()))

    with ThreadPoolExecutor(4) as pool:
        yield throw_away


def unlink_without_waiting(file: Path) -> None:
    """Freeing gigabytes takes seconds, and falls to whoever closes the file last. That is a child, which then ends."""
    import subprocess
    import threading

    with file.open("rb") as held:
        quiet = subprocess.DEVNULL
        child = subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, pass_fds=[held.fileno()])
    try:
        file.unlink()
    finally:
        # While the room is being freed, our last small deletions would wait too. If we end sooner, so does the child.
        release = threading.Timer(_HELD_SECONDS, child.communicate)
        release.daemon = True
        release.start()


def clear_leftovers(parent: Path, prefix: str = ".partial") -> None:
    for path in parent.glob(f"{prefix}-*"):
        with contextlib.suppress(OSError):
            if not _abandoned(path, prefix):
                continue
            if path.is_dir():
                remove_tree(path)
            else:
                path.unlink()


def _abandoned(path: Path, prefix: str) -> bool:
    owner = re.fullmatch(r"-[0-9a-f]{8}-([0-9]{1,9})@(.+)", path.name.removeprefix(prefix))
    status = path.lstat()
    if owner is None or status.st_uid != os.geteuid():
        return False
    if owner[2] != os.uname().nodename:
        return time.time() - status.st_ctime > _FOREIGN_SECONDS
    try:
        os.kill(int(owner[1]), 0)
    except (ProcessLookupError, PermissionError):
        return True
    return False
