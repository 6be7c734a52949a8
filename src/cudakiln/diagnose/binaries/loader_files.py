"""A file system as the programs inside it see it."""

import contextlib
import os
import posixpath
import re
import struct
from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cached_property, partial
from pathlib import Path
from typing import Protocol

from cudakiln.diagnose.binaries.elf import UNREADABLE, Binary, Elf

SHARED_OBJECT = re.compile(r"\.so(\.\d+)*$")
LIBRARY_CACHE = "/etc/ld.so.cache"
MAX_CACHE_BYTES = 4 * 2**20

_MAX_LINKS = 40
_CACHE_MAGIC = b"glibc-ld.so.cache1.1"
_CACHE_HEADER_BYTES = 48
_CACHE_ENTRY = struct.Struct("<iIIIQ")


class Tree(Protocol):
    """All that the model of the loader asks of a file system."""

    def real(self, path: str) -> str | None:
        """The path with every link resolved, or None if nothing is there."""

    def binary(self, path: str) -> Binary:
        """The ELF file at a real path. Raises one of UNREADABLE if it is none."""

    def library_cache(self) -> Mapping[str, list[str]]:
        """The paths that ld.so.cache has for each name."""


class Files(ABC):
    """A tree whose files are read as they are needed."""

    @abstractmethod
    def real(self, path: str) -> str | None: ...

    @abstractmethod
    def names(self, folder: str) -> list[str]:
        """What a folder holds; nothing if it is not there."""

    @abstractmethod
    def read(self, path: str, offset: int, size: int) -> bytes:
        """Part of a file, given by its real path. Raises OSError."""

    def binary(self, path: str) -> Binary:
        return Elf(partial(self.read, path))

    def library_cache(self) -> Mapping[str, list[str]]:
        with contextlib.suppress(*UNREADABLE):
            if self.real(LIBRARY_CACHE):
                return self._library_cache
        return {}

    @cached_property
    def _library_cache(self) -> dict[str, list[str]]:
        return parse_library_cache(self.read(self.real(LIBRARY_CACHE) or LIBRARY_CACHE, 0, MAX_CACHE_BYTES))


def parse_library_cache(data: bytes) -> dict[str, list[str]]:
    # Before glibc 2.32 a table in an older format comes first.
    data = data[data.index(_CACHE_MAGIC) :]
    (count,) = struct.unpack_from("<I", data, len(_CACHE_MAGIC))
    paths: dict[str, list[str]] = {}
    for _, key, value, _, cpu_features in _CACHE_ENTRY.iter_unpack(
        data[_CACHE_HEADER_BYTES : _CACHE_HEADER_BYTES + count * _CACHE_ENTRY.size]
    ):
        name, path = (data[at : data.index(0, at)].decode(errors="replace") for at in (key, value))
        if not cpu_features:
            paths.setdefault(name, []).append(path)
    return paths


class LinkFollower(ABC):
    """Resolves paths inside one root, which an absolute link never leaves."""

    def __init__(self) -> None:
        self._real: dict[str, str | None] = {"/": "/"}

    @abstractmethod
    def _link(self, path: str) -> str | None:
        """The target of a link whose folder is a real path, or None if it is no link."""

    @abstractmethod
    def _exists(self, path: str) -> bool: ...

    def real(self, path: str, links: int = 0) -> str | None:
        if not path.startswith("/") or links > _MAX_LINKS:
            return None
        if path not in self._real:
            parent, _, name = path.rpartition("/")
            folder = self.real(parent or "/", links)
            self._real[path] = folder and self._step(folder, name, links)
        return self._real[path]

    def _step(self, folder: str, name: str, links: int) -> str | None:
        if name in ("", ".", ".."):
            return posixpath.dirname(folder) if name == ".." else folder
        path = posixpath.join(folder, name)
        if target := self._link(path):
            return self.real(posixpath.join(folder, target), links + 1)
        return path if self._exists(path) else None


class MountedFiles(LinkFollower, Files):
    """Host folders put together as one root."""

    def __init__(self, mounts: Mapping[str, Path]) -> None:
        super().__init__()
        self._mounts = sorted(((point.rstrip("/"), str(folder)) for point, folder in mounts.items()), reverse=True)

    def names(self, folder: str) -> list[str]:
        try:
            return sorted(os.listdir(self._on_host(real))) if (real := self.real(folder)) else []
        except OSError:
            return []

    def read(self, path: str, offset: int, size: int) -> bytes:
        descriptor = os.open(self._on_host(path), os.O_RDONLY | os.O_NONBLOCK)
        try:
            return os.pread(descriptor, size, offset)
        finally:
            os.close(descriptor)

    def _link(self, path: str) -> str | None:
        try:
            return None if self._leads_to_mount(path) else os.readlink(self._on_host(path))
        except OSError:
            return None

    def _exists(self, path: str) -> bool:
        try:
            return self._leads_to_mount(path) or os.path.exists(self._on_host(path))
        except OSError:
            return False

    def _leads_to_mount(self, path: str) -> bool:
        return any(f"{point}/".startswith(f"{path}/") for point, _ in self._mounts)

    def _on_host(self, path: str) -> str:
        for point, folder in self._mounts:
            if f"{path}/".startswith(f"{point}/"):
                return f"{folder.rstrip('/')}{path[len(point) :]}" or "/"
        raise FileNotFoundError(path)
