"""The programs that we fetched into the cache's tools/, told from a user's own folders there."""

import contextlib
from dataclasses import dataclass
from pathlib import Path

from cudakiln.host.cache_access import access_of
from cudakiln.host.cache_marks import LOCKS, is_plain_file
from cudakiln.host.files import owner_tag, remove_tree
from cudakiln.host.own_files import fingerprint, read_record

RECORD = ".cudakiln-tool"
# rattler leaves this in each folder that it fills. All else there has the time of its package, which is earlier.
_RATTLERS_MARK = "CACHEDIR.TAG"


@dataclass(frozen=True)
class Tool:
    folder: Path
    # Each file's fingerprint, by its name. The first release kept none.
    record: dict[str, str]
    fetched_at: float

    @property
    def own_files(self) -> list[Path]:
        return [path for path in self._files() if self._is_own(path)]

    @property
    def has_users_changes(self) -> bool:
        return not all(map(self._is_own, self._files()))

    @property
    def is_damaged(self) -> bool:
        """What is under etc/ is the user's to edit."""
        checked = {name: each for name, each in self.record.items() if not name.startswith("etc/")}
        return any(fingerprint(self.folder / name) != each for name, each in checked.items())

    def remove(self) -> Path | None:
        """Files that the user has changed or added are moved to a folder beside it, which is returned."""
        kept = self.folder.with_name(f"{self.folder.name}.changed-{owner_tag()[:8]}")
        for path in self._files():
            if not self._is_own(path):
                place = kept / path.relative_to(self.folder)
                access_of(self.folder.parent.parent).make_folder(place.parent)
                path.rename(place)
        remove_tree(self.folder.rename(self.folder.with_name(f".partial-{owner_tag()}")))
        return kept if kept.exists() else None

    def _files(self) -> list[Path]:
        return [path for path in self.folder.rglob("*") if path.is_symlink() or not path.is_dir()]

    def _is_own(self, path: Path) -> bool:
        name = str(path.relative_to(self.folder))
        is_untouched = path.lstat().st_mtime <= self.fetched_at
        if not self.record:
            # A link has the time when it was made.
            return is_untouched or (path.is_symlink() and path.resolve().is_relative_to(self.folder.resolve()))
        if name not in self.record:
            return name == RECORD
        return is_untouched or fingerprint(path) == self.record[name]


def own_tool(folder: Path) -> Tool | None:
    if folder.is_symlink():
        return None
    with contextlib.suppress(OSError):
        if record := read_record(folder / RECORD):
            return Tool(folder, record, (folder / RECORD).stat().st_mtime)
        # The first release took conda-meta out, and left its lock behind.
        lock = folder.parent.parent / LOCKS / f"tool-{folder.name}"
        if is_plain_file(lock) and not (folder / "conda-meta").exists():
            return Tool(folder, {}, (folder / _RATTLERS_MARK).stat().st_mtime)
    return None


def own_tools(root: Path) -> list[Tool]:
    folders = sorted(path for path in root.glob("tools/*") if not path.name.startswith("."))
    return [tool for tool in map(own_tool, folders) if tool]
