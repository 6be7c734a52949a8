"""Reading users' files, and writing ours so that nobody sees half of one."""

import contextlib
import difflib
import hashlib
import os
import shutil
import stat
import sys
import uuid
import zlib
from collections.abc import Iterator, Mapping
from contextvars import ContextVar
from pathlib import Path
from typing import BinaryIO

from cudakiln.model.errors import Refusal

MAX_INPUT_BYTES = 4 * 2**20
_inputs_read: ContextVar[list[Path] | None] = ContextVar("inputs_read", default=None)


def missing(path: Path) -> Refusal:
    siblings = os.listdir(path.parent) if os.access(path.parent, os.R_OK) and path.parent.is_dir() else []
    nearest = difflib.get_close_matches(path.name, siblings, n=1)
    fix = f"Did you mean {path.parent / nearest[0]}?" if nearest else "Check the path."
    return Refusal("file-missing", f"There is no file {path}.", fix)


@contextlib.contextmanager
def noting_inputs() -> Iterator[list[Path]]:
    """Gathers each of the user's files that is opened within the block."""
    paths: list[Path] = []
    token = _inputs_read.set(paths)
    try:
        yield paths
    finally:
        _inputs_read.reset(token)


@contextlib.contextmanager
def open_input(name: str | Path) -> Iterator[BinaryIO]:
    """A file that the user named; `-` is standard input."""
    if str(name) == "-":
        yield sys.stdin.buffer
        return
    path = Path(name).expanduser()
    try:
        stream = path.open("rb")
    except FileNotFoundError:
        raise missing(path) from None
    except OSError as error:
        raise Refusal("invalid-input", f"Can't read {path}: {error.strerror}.", "Give a readable file.") from error
    if (noted := _inputs_read.get()) is not None:
        noted.append(path.absolute())
    with stream:
        yield stream


def read_input(name: str | Path) -> bytes:
    with open_input(name) as stream:
        data = stream.read(MAX_INPUT_BYTES + 1)
    if len(data) > MAX_INPUT_BYTES:
        raise Refusal(
            "input-too-large",
            f"{name} is larger than the limit of {MAX_INPUT_BYTES >> 20} MB.",
            "Check that it is the right file.",
        )
    return data


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary name that becomes `path` if the block succeeds. A rename is atomic on NFS and Lustre too."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".partial-{owner_tag()}")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as partial:
        partial.write_text(text, encoding="utf-8")


def write_files(folder: Path, files: Mapping[str, str]) -> None:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")


def owner_tag() -> str:
    """A unique name that says which process made a temporary file, so that a later one can clear what it left."""
    return f"{uuid.uuid4().hex[:8]}-{os.getpid()}@{os.uname().nodename}"


def sha256(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def checksum(path: Path) -> str:
    """Its size and CRC-32. That shows damage or an edit, though no forgery, and takes little longer than a read."""
    from isal import isal_zlib

    size, crc, buffer = 0, 0, memoryview(bytearray(2**20))
    with path.open("rb", buffering=0) as stream:
        while count := stream.readinto(buffer):
            size, crc = size + count, isal_zlib.crc32(buffer[:count], crc)
    return f"{size}:{crc:08x}"


def checksum_of(data: bytes) -> str:
    return f"{len(data)}:{zlib.crc32(data):08x}"


def remove_tree(path: Path) -> None:
    """Delete a tree, also one with the read-only folders that a distribution's root has. No link is followed."""
    if path.is_symlink():
        path.unlink()
        return
    shutil.rmtree(path, ignore_errors=True)
    if not path.exists():
        return
    path.chmod(stat.S_IRWXU)
    for parent, folders, _ in os.walk(path):
        for folder in folders:
            if not os.path.islink(child := os.path.join(parent, folder)):
                os.chmod(child, stat.S_IRWXU)
    shutil.rmtree(path)


def link_or_copy(source: Path, destination: Path) -> None:
    try:
        os.link(source, destination)
    except OSError:
        shutil.copyfile(source, destination)


def tree_listing_digest(root: Path) -> str:
    """Of names, sizes, modes and times, with links left as they are: quick enough for a whole root file system."""
    digest = hashlib.sha256()
    for parent, folders, files in os.walk(root):
        folders.sort()
        for name in (*folders, *sorted(files)):
            status = os.lstat(path := os.path.join(parent, name))
            digest.update(
                repr((os.path.relpath(path, root), status.st_size, status.st_mode, status.st_mtime_ns)).encode()
            )
    return digest.hexdigest()
