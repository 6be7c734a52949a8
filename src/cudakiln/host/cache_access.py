"""Who may read what we create in the cache: this user alone, unless the folder's owner has run `cache share`."""

import contextlib
import os
import stat
from dataclasses import dataclass
from pathlib import Path

from cudakiln.host.cache_marks import is_own_note, seal
from cudakiln.host.files import replacing
from cudakiln.host.folders import cache_folder, usual_cache_folder
from cudakiln.model.errors import Refusal

# The folder's own mode is no sign of that choice: many a scratch or project folder comes open to a group.
SHARED_MARK = "cudakiln-shared"
# The mark's first word, where the owner shares their own work too.
EVERYTHING = "Everything"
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


def private_cache(root: Path) -> Path:
    """Where this user's own work is kept while `root` is the cache: in it, unless that would share it unasked."""
    if not access_of(root).is_shared:
        return root
    if root.stat().st_uid == os.geteuid() and (root / SHARED_MARK).read_text().startswith(EVERYTHING):
        return root
    usual = usual_cache_folder()
    return usual.with_name(f"{usual.name}-private")


def own_caches(root: Path) -> list[Path]:
    """Those that this user writes to."""
    return list(dict.fromkeys([root, private_cache(root)]))


def write_in_cache(path: Path, text: str) -> None:
    """Write a small file under `private_cache`. A user's file there stays."""
    if os.path.lexists(path) and not is_own_note(path):
        return
    access = access_of(private_cache(cache_folder()))
    access.make_folder(path.parent)
    with replacing(path) as partial:
        partial.touch(0o600)
        partial.write_text(text, encoding="utf-8")
        access.apply_to(partial)
        seal(partial)
