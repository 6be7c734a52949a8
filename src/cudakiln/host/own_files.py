"""Writing among the user's files. A record beside ours says what we wrote, and only that is replaced or deleted."""

import contextlib
import json
import os
import re
import stat
import sys
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path, PurePath

from cudakiln.host.files import checksum, checksum_of, write_files, write_text
from cudakiln.host.leftovers import owned_folder
from cudakiln.model.errors import Refusal

# The records' names start with this, and so do the folders that earlier copies are kept in.
PREFIX = ".cudakiln-"
OWN_SPEC = "cudakiln.yaml"
FOLDER_IN_PROJECT = ".cudakiln"
_FOLDER = "folder"


@dataclass(frozen=True)
class OwnFiles:
    """One set of files under `folder`, which each write replaces as a whole."""

    folder: Path
    # Names the set, as a folder may hold several.
    title: str
    # What else the user can do about a file that is in the way, such as "choose another --name".
    other_way: str
    # The files there that a release wrote which kept no record. The user may have edited them, so a copy is kept.
    earlier: Collection[str] = ()

    def check(self, texts: Mapping[str, str]) -> None:
        """Refuse now what `write` would refuse."""
        folders = {str(folder): _FOLDER for name in texts for folder in PurePath(name).parents[:-1]}
        self._require_free(folders | {name: checksum_of(text.encode()) for name, text in texts.items()})

    def write(self, texts: Mapping[str, str], mode: int | None = None) -> None:
        self.check(texts)
        with owned_folder(self.folder) as staged:
            write_files(staged, texts)
            if mode:
                for name in texts:
                    (staged / name).chmod(mode)
            self.take(staged)

    def take(self, staged: Path) -> None:
        """Move in all that another folder of this file system holds. If one file is in the way, nothing changes."""
        new, recorded = fingerprints(staged), read_record(self._record)
        self._require_free(new)
        self._keep_earlier(new)
        # What a folder holds comes before the folder.
        for name in sorted(recorded, reverse=True):
            is_gone = name not in new or (new[name] == _FOLDER) != (recorded[name] == _FOLDER)
            if is_gone and fingerprint(self.folder / name) == recorded[name]:
                _remove(self.folder / name)
        for name in sorted(new):
            if new[name] != _FOLDER:
                (staged / name).replace(self.folder / name)
            elif not (self.folder / name).is_dir():
                (self.folder / name).mkdir()
                (self.folder / name).chmod(stat.S_IMODE((staged / name).stat().st_mode))
        write_record(self._record, new)

    @property
    def _record(self) -> Path:
        return self.folder / f"{PREFIX}{self.title}"

    @property
    def _earlier(self) -> Collection[str]:
        return () if self._record.exists() else self.earlier

    def _require_free(self, new: Mapping[str, str]) -> None:
        recorded, earlier = read_record(self._record), self._earlier
        for folder in (self.folder, *self.folder.parents):
            if os.path.lexists(folder) and not folder.is_dir():
                raise in_the_way(folder, self.other_way)
        for name in sorted(new):
            if name in earlier or fingerprint(self.folder / name) in (None, new[name], recorded.get(name)):
                continue
            if name in recorded:
                message = f"{self.folder / name} has been changed since cudakiln wrote it, and would be replaced."
                raise Refusal("invalid-input", message, f"Move it or delete it, or {self.other_way}.")
            raise in_the_way(self.folder / name, self.other_way)

    def _keep_earlier(self, new: Mapping[str, str]) -> None:
        kept = self.folder / f"{PREFIX}replaced-{datetime.now():%Y%m%d-%H%M%S}"
        moved = 0
        for name in sorted(self._earlier, reverse=True):
            found = fingerprint(self.folder / name)
            if found in (None, new.get(name)):
                continue
            if found == _FOLDER:
                _remove(self.folder / name)
            else:
                (kept / name).parent.mkdir(parents=True, exist_ok=True)
                (self.folder / name).rename(kept / name)
                moved += 1
        if moved:
            print(f"What an earlier release wrote there is now in {kept}, in case you edited it.", file=sys.stderr)


@dataclass(frozen=True)
class OwnFile:
    """A set of one."""

    path: Path
    other_way: str
    # A pattern for the start of the text that a release wrote which kept no record.
    earlier: str

    def check(self, text: str = "") -> None:
        self._set.check({self.path.name: text})

    def write(self, text: str) -> None:
        self._set.write({self.path.name: text})

    @property
    def _set(self) -> OwnFiles:
        earlier = [self.path.name] if re.match(self.earlier, start_of(self.path)) else []
        return OwnFiles(self.path.parent, f"{self.path.name}.json", self.other_way, earlier)


def in_the_way(path: Path, other_way: str) -> Refusal:
    message = f"{path} is in the way, and cudakiln did not write it."
    return Refusal("invalid-input", message, f"Move it or delete it, or {other_way}.")


def start_of(path: Path) -> str:
    """Enough of a file's text to tell who wrote it. Empty for a link, and for anything else that is no file."""
    with contextlib.suppress(OSError):
        if stat.S_ISREG(path.lstat().st_mode):
            with path.open(encoding="utf-8", errors="replace") as stream:
                return stream.read(2**20)
    return ""


def fingerprint(path: Path) -> str | None:
    """What is there, with no link followed. None if nothing is."""
    try:
        mode = path.lstat().st_mode
        if stat.S_ISREG(mode):
            return checksum(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except PermissionError:
        return "unreadable"
    if stat.S_ISLNK(mode):
        return f"link to {os.readlink(path)}"
    return _FOLDER if stat.S_ISDIR(mode) else "special"


def fingerprints(folder: Path) -> dict[str, str]:
    return {str(path.relative_to(folder)): fingerprint(path) or "" for path in folder.rglob("*")}


def read_record(path: Path) -> dict[str, str]:
    """Empty if there is none to read. A name that leads out of its folder is none of ours."""
    with contextlib.suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
        files = json.loads(path.read_bytes())["files"]
        return {name: each for name, each in files.items() if not {"/", ".."} & set(PurePath(name).parts)}
    return {}


def write_record(path: Path, files: Mapping[str, str]) -> None:
    write_text(path, json.dumps({"version": 1, "files": files}, indent=1, sort_keys=True) + "\n")


def _remove(path: Path) -> None:
    """A folder that the user has put something in stays."""
    if path.is_symlink() or not path.is_dir():
        path.unlink()
    elif not any(path.iterdir()):
        path.rmdir()
