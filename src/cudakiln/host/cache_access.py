"""Who may read what we create in the cache: this user alone, unless the folder's owner has run `cache share`."""

import contextlib
import os
import stat
from dataclasses import dataclass
from pathlib import Path

from cudakiln.host.cache_marks import is_own_note, seal
from cudakiln.host.files import replacing
from cudakiln.host.folders import cache_folder
from cudakiln.model.errors import Refusal

# The folder's own mode is no sign of that choice: many a scratch or project folder comes open to a group.
SHARED_MARK = "cudakiln-shared"
_PRIVATE = 0o700


@dataclass(frozen=True)
class Access:
    root: Path
    folder_mode: int

    @property
    def is_shared(self) -> bool:
        return self.folder_mode != _PRIVATE

    @property
    def file_mode(self) -> int:
        return self.folder_mode & 0o666

    def make_folder(self, folder: Path) -> None:
        """The cache's own, or one in it. One that is there already keeps its mode."""
        if folder.is_dir():
            return
        if folder == self.root:
            folder.parent.mkdir(parents=True, exist_ok=True)
        else:
            self.make_folder(folder.parent)
        try:
            folder.mkdir(_PRIVATE)
        except FileExistsError:
            if folder.is_dir():
                return
            fix = "Move it, or set CUDAKILN_CACHE_DIR to another folder."
            raise Refusal("invalid-input", f"{folder} is no folder, and the cache needs one there.", fix) from None
        if self.is_shared:
            folder.chmod(self.folder_mode)

    def apply_to(self, path: Path) -> None:
        """For a file that we have just made. Some file systems have no modes to set."""
        with contextlib.suppress(PermissionError):
            path.chmod(self.file_mode)

    def apply_to_tree(self, tree: Path) -> None:
        """For a folder that we have just made, and all in it. Programs stay programs."""
        for path in (tree, *tree.rglob("*")):
            mode = path.lstat().st_mode
            if stat.S_ISDIR(mode):
                path.chmod(self.folder_mode)
            elif stat.S_ISREG(mode):
                path.chmod(self.folder_mode & 0o777 if mode & stat.S_IXUSR else self.file_mode)


def access_of(root: Path) -> Access:
    """In a shared cache, what we create is as open as the cache's folder, but never for everyone to write."""
    with contextlib.suppress(OSError):
        folder = root.stat()
        if (root / SHARED_MARK).lstat().st_uid == folder.st_uid:
            return Access(root, _PRIVATE | folder.st_mode & (stat.S_ISGID | 0o075))
    return Access(root, _PRIVATE)


def share(root: Path) -> None:
    access_of(root).make_folder(root)
    status = root.stat()
    if status.st_uid != os.geteuid():
        fix = "Ask its owner, or set CUDAKILN_CACHE_DIR to a folder of your own."
        raise Refusal("invalid-input", f"Only the owner of {root} can share it.", fix)
    if not status.st_mode & (stat.S_IXGRP | stat.S_IXOTH):
        fix = f"Open it first, such as to its group with `chmod -R g+rwX {root} && chmod g+s {root}`."
        raise Refusal("invalid-input", f"Nobody else may enter {root}.", fix)
    if not os.path.lexists(root / SHARED_MARK):
        (root / SHARED_MARK).write_text("Written by `cudakiln cache share`. Delete it, and new files are private.\n")


def write_in_cache(path: Path, text: str) -> None:
    """Write a small file under `cache_folder()`, private unless the cache is shared. A user's file there stays."""
    if os.path.lexists(path) and not is_own_note(path):
        return
    access = access_of(cache_folder())
    access.make_folder(path.parent)
    with replacing(path) as partial:
        partial.touch(0o600)
        partial.write_text(text, encoding="utf-8")
        access.apply_to(partial)
        seal(partial)
