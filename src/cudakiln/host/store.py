"""The cache: downloads, layers and check results, one file each.

An entry is written under a temporary name and renamed, so no lock is needed for safety. Its name ends in its SHA-256,
and its bytes are checked each time that it is handed out. cache_marks.py says which files are entries at all.
"""

import contextlib
import errno
import os
import time
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from pathlib import Path

from cudakiln.host.cache_access import access_of
from cudakiln.host.cache_marks import (
    DAMAGED,
    LOCKS,
    Receipt,
    is_own_entry,
    is_plain_file,
    key_of,
    read_receipt,
    receipt_path,
    seal,
)
from cudakiln.host.files import checksum, owner_tag, sha256
from cudakiln.host.leftovers import owned_folder
from cudakiln.host.process import Output


class Shelf:
    """A cache as one who only reads it sees it. Nothing in it is changed."""

    def __init__(self, root: Path, say: Output | None) -> None:
        self.root, self._say = root, say

    def get(self, kind: str, key: str, written_after: float = 0) -> Path | None:
        """An undamaged entry."""
        for path in self._paths(kind, key):
            # It may be pruned under us, or be another user's private one.
            with contextlib.suppress(FileNotFoundError, PermissionError):
                receipt = read_receipt(receipt_path(path))
                if written_after <= (receipt.time if receipt else 0) and (taken := self._take(path, receipt)):
                    return taken
        return None

    def has(self, kind: str, key: str) -> bool:
        return any(os.access(path, os.R_OK) for path in self._paths(kind, key))

    def found_damaged(self, digests: Collection[str], since: float) -> bool:
        """Whether an entry with one of these hashes has been found damaged after that time."""
        return any(note.name in digests and note.stat().st_mtime >= since for note in (self.root / DAMAGED).glob("*"))

    def _take(self, path: Path, receipt: Receipt | None) -> Path | None:
        if _checksum_if_intact(path, receipt):
            return path
        if self._say:
            self._say(f"The entry {key_of(path)} in {self.root} is damaged, and is not used. Tell that cache's owner.")
        return None

    def _paths(self, kind: str, key: str) -> list[Path]:
        """Also a file that we can't tell to be ours. It may be read, if it has the hash that its name says."""
        folder = self.root / kind
        try:
            names = [key] if kind == "downloads" else [name for name in os.listdir(folder) if name[:-65] == key]
        except (FileNotFoundError, NotADirectoryError, PermissionError):
            return []
        return sorted(folder / name for name in names if is_plain_file(folder / name))


class Store(Shelf):
    """A cache that we write to. It hands out links, which last for this run even if it is pruned meanwhile."""

    def __init__(self, root: Path, pins: Path, check: Callable[[], None] | None, say: Output | None) -> None:
        super().__init__(root, say)
        self.access, self._pins = access_of(root), pins
        # Raises if the run has been stopped.
        self._check = check
        # By kind and key, the entries that last for this run alone, as another's file has their name.
        self._unplaced: dict[tuple[str, str], Path] = {}

    def get(self, kind: str, key: str, written_after: float = 0) -> Path | None:
        return super().get(kind, key, written_after) or self._unplaced.get((kind, key))

    def drop(self, kind: str, key: str) -> None:
        """Give its room back now. Another run that is using it keeps its own link."""
        for path in self._paths(kind, key):
            with contextlib.suppress(OSError):
                remove_entry(path)
            (self._pins / path.name).unlink(missing_ok=True)
        self._unplaced.pop((kind, key), None)

    def temporary(self) -> Path:
        """A name on the cache's file system, for `put`."""
        return self._pins / owner_tag()

    def put(self, kind: str, key: str, file: Path, digest: str | None = None, is_public: bool = False) -> Path:
        """Take a file from `temporary` in, and return its pinned name. A download's key is its hash."""
        digest = digest or sha256(file)
        path = self.root / kind / (digest if kind == "downloads" else f"{key}.{digest}")
        # Most downloads are dropped once they are installed, and never read again.
        quick_sum = "" if kind == "downloads" else checksum(file)
        self.access.make_folder(path.parent)
        self.access.apply_to(file)
        seal(file)
        pinned = self._pins / path.name
        with contextlib.suppress(OSError):
            os.link(file, pinned)
        if not self._place(file, path):
            self._unplaced[kind, key_of(path)] = file.replace(pinned)
            return pinned
        for older in set(self._paths(kind, key_of(path))) - {path}:
            with contextlib.suppress(PermissionError):
                remove_entry(older)
        self._write_receipt(path, Receipt(time.time(), digest, quick_sum, is_public))
        return pinned if pinned.exists() else path

    @contextlib.contextmanager
    def turn(self, key: str) -> Iterator[None]:
        """Wait while another build makes the same entry. Where locks don't work both make it, which is only slower."""
        import filelock

        # A soft lock would outlive a killed build.
        lock = filelock.UnixFileLock(self.root / LOCKS / key, mode=self.access.file_mode, fallback_to_soft=False)
        with contextlib.suppress(OSError, NotImplementedError):
            self.access.make_folder(self.root / LOCKS)
            while not lock.is_locked:
                if self._check:
                    self._check()
                with contextlib.suppress(filelock.Timeout):
                    lock.acquire(timeout=0.5)
        try:
            yield
        finally:
            lock.release()

    def _take(self, path: Path, receipt: Receipt | None) -> Path | None:
        pinned = self._pin(path)
        quick_sum = _checksum_if_intact(pinned, receipt)
        if not quick_sum:
            self._discard_damaged(path)
            return None
        if is_own_entry(path) and not (receipt and receipt.is_for(path, quick_sum)):
            known = receipt or Receipt(0, "", "", is_public=False)
            self._write_receipt(path, replace(known, sha256=path.name[-64:], checksum=quick_sum))
        self._mark_used(path)
        return pinned

    def _discard_damaged(self, path: Path) -> None:
        (self._pins / path.name).unlink(missing_ok=True)
        if is_own_entry(path):
            if self._say:
                self._say(f"The cache's entry {key_of(path)} is damaged, and is made again.")
            note_damage(path)
            remove_entry(path)

    def _place(self, file: Path, path: Path) -> bool:
        if os.path.lexists(path) and not is_own_entry(path):
            return False
        try:
            file.replace(path)
        except PermissionError:
            return False
        return True

    def _write_receipt(self, entry: Path, receipt: Receipt) -> None:
        partial = self.temporary()
        partial.write_text(receipt.text)
        self.access.apply_to(partial)
        os.utime(partial, (receipt.time, receipt.time))
        # In a cache that several users share, it may be another's.
        with contextlib.suppress(PermissionError):
            self.access.make_folder(self.root / LOCKS)
            partial.replace(receipt_path(entry))

    @staticmethod
    def _mark_used(path: Path) -> None:
        # In a cache that several users share, only the owner may do this.
        with contextlib.suppress(PermissionError, FileNotFoundError):
            if is_own_entry(path):
                seal(path)

    def _pin(self, path: Path) -> Path:
        pinned = self._pins / path.name
        try:
            os.link(path, pinned)
        except FileExistsError:
            pass
        except FileNotFoundError:
            raise
        except OSError:
            return path
        return pinned


def _checksum_if_intact(entry: Path, receipt: Receipt | None) -> str | None:
    """The receipt's checksum is five times as quick as the hash. The hash has the last word."""
    try:
        quick_sum = checksum(entry)
        is_known = receipt and receipt.is_for(entry, quick_sum)
        return quick_sum if is_known or sha256(entry) == entry.name[-64:] else None
    except OSError as error:
        if error.errno == errno.EIO:
            return None
        raise


@contextlib.contextmanager
def open_store(root: Path, check: Callable[[], None] | None = None, say: Output | None = None) -> Iterator[Store]:
    access_of(root).make_folder(root)
    with owned_folder(root, mode=0o700) as pins:
        yield Store(root, pins, check, say)


def remove_entry(path: Path) -> None:
    """With its receipt. A file that we can't tell to be ours stays."""
    if is_own_entry(path):
        path.unlink(missing_ok=True)
        receipt_path(path).unlink(missing_ok=True)


def note_damage(entry: Path) -> None:
    """So that an image that was made from it is no longer taken to be up to date."""
    access = access_of(entry.parent.parent)
    note = access.root / DAMAGED / entry.name[-64:]
    access.make_folder(note.parent)
    note.touch(0o600)
    access.apply_to(note)
