"""Telling our files in the cache from the user's, who may point it at a folder that holds other things.

A name is not enough: other stores name their files by hash too. What we write is sealed, with a modification time
that is made from its size. An entry also has a receipt in locks/, which outlasts a `touch`, a copy and damage.
"""

import contextlib
import hashlib
import os
import re
import stat
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

KINDS = ("downloads", "layers", "checks")
DAMAGED, LOCKS = "damaged", "locks"

_SEAL = 1_000_000_000
_HASH = "[0-9a-f]{64}"
_RECEIPT = re.compile(rf"(?:({_HASH}) (\S*)( public)?\n)?")
# Each of our keys holds a digest.
_LOCK_NAME = re.compile(r".+-[0-9a-f]{32}(-gzip|-zstd)?")
_LARGEST_NOTE = 2**22


@dataclass(frozen=True)
class CacheEntry:
    path: Path
    size: int
    used: float

    @property
    def sha256(self) -> str:
        return self.path.name[-64:]


@dataclass(frozen=True)
class Receipt:
    # When the entry was made.
    time: float
    # Either may be empty: the first release wrote nothing in a receipt.
    sha256: str
    checksum: str
    # Whether the entry holds nothing of the user's own, and so may be shared.
    is_public: bool

    def is_for(self, entry: Path, checksum: str) -> bool:
        return (self.sha256, self.checksum) == (entry.name[-64:], checksum)

    @property
    def text(self) -> str:
        return f"{self.sha256} {self.checksum}{' public' if self.is_public else ''}\n"


def seal(path: Path) -> None:
    """Its access time then says when it was last used."""
    os.utime(path, (time.time(), _seal_time(path.stat().st_size)))


def key_of(entry: Path) -> str:
    """An entry's name is KEY.HASH, and a download's key is its hash."""
    return entry.name[:-65] or entry.name


def receipt_path(entry: Path) -> Path:
    return entry.parent.parent / LOCKS / f"{key_of(entry)}.written"


def read_receipt(path: Path) -> Receipt | None:
    text = _small_text(path)
    found = None if text is None else _RECEIPT.fullmatch(text)
    with contextlib.suppress(FileNotFoundError):
        return Receipt(path.stat().st_mtime, found[1] or "", found[2] or "", bool(found[3])) if found else None
    return None


def is_own_entry(path: Path) -> bool:
    name = _HASH if path.parent.name == "downloads" else rf".+\.{_HASH}"
    if not (re.fullmatch(name, path.name) and is_plain_file(path)):
        return False
    if _is_sealed(path):
        return True
    receipt = read_receipt(receipt_path(path))
    return receipt is not None and receipt.sha256 in ("", path.name[-64:])


def is_own_note(path: Path) -> bool:
    """For what `write_in_cache` writes. The first release sealed none, so those are told by what they hold."""
    if _is_sealed(path):
        return True
    text = _small_text(path) or ""
    if path.parent.name == "project-metadata":
        return bool(re.fullmatch(r"[0-9a-f]{32}\.json", path.name)) and text.startswith('{"read": ')
    return path.name == certificates_name(text)


def certificates_name(text: str) -> str:
    return f"certificates-{hashlib.sha256(text.encode()).hexdigest()[:12]}.pem"


def entries(root: Path, kind: str) -> list[CacheEntry]:
    found = []
    for path in filter(is_own_entry, _contents(root / kind)):
        with contextlib.suppress(FileNotFoundError):
            status = path.stat()
            found.append(CacheEntry(path, status.st_size, status.st_atime))
    return found


def own_small_files(root: Path) -> Iterator[Path]:
    """Ours that are no entries: notes, locks, receipts, and the marks of damage."""
    yield from filter(is_own_note, [*root.glob("certificates-*.pem"), *_contents(root / "project-metadata")])
    for path in _contents(root / LOCKS):
        is_receipt = re.fullmatch(r".*[0-9a-f]{32}.*\.written", path.name) and read_receipt(path)
        if is_receipt or (_LOCK_NAME.fullmatch(path.name) and _small_text(path) == ""):
            yield path
    for path in _contents(root / DAMAGED):
        if re.fullmatch(_HASH, path.name) and _small_text(path) == "":
            yield path


def is_plain_file(path: Path) -> bool:
    """Not a link, whatever it leads to."""
    try:
        return stat.S_ISREG(path.lstat().st_mode)
    except OSError:
        return False


def _is_sealed(path: Path) -> bool:
    try:
        status = path.lstat()
    except OSError:
        return False
    return stat.S_ISREG(status.st_mode) and int(status.st_mtime) == _seal_time(status.st_size)


def _seal_time(size: int) -> int:
    return _SEAL + size % 100_000_000


def _small_text(path: Path) -> str | None:
    with contextlib.suppress(OSError):
        if is_plain_file(path) and path.stat().st_size <= _LARGEST_NOTE:
            return path.read_text("ascii", "replace")
    return None


def _contents(folder: Path) -> list[Path]:
    try:
        return sorted(folder.iterdir())
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return []
