"""A file system as the programs inside it see it."""

import os
import posixpath
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Protocol

SHARED_OBJECT = re.compile(r"\.so(\.\d+)*$")

_MAX_LINKS = 40


class Files(Protocol):
    def real(self, path: str) -> str | None:
        """The path with every link resolved, or None if nothing is there."""

    def names(self, folder: str) -> list[str]:
        """What a folder holds; nothing if it is not there."""

    def read(self, path: str, offset: int, size: int) -> bytes:
        """Part of a file, given by its real path. Raises OSError."""


class MountedFiles:
    """Host folders put together as one root. An absolute link stays inside that root."""

    def __init__(self, mounts: Mapping[str, Path]) -> None:
        self._mounts = sorted(((point.rstrip("/"), str(folder)) for point, folder in mounts.items()), reverse=True)
        self._real: dict[str, str | None] = {"/": "/"}

    def real(self, path: str, links: int = 0) -> str | None:
        if not path.startswith("/") or links > _MAX_LINKS:
            return None
        if path not in self._real:
            parent, _, name = path.rpartition("/")
            folder = self.real(parent or "/", links)
            self._real[path] = folder and self._step(folder, name, links)
        return self._real[path]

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

    def shared_objects(self, folder: str) -> Iterator[str]:
        """The real paths of the libraries under a folder. Links are left out: their targets are met anyway."""
        if not (top := self.real(folder)):
            return
        outside = self._on_host(top)
        for parent, folders, names in os.walk(outside):
            folders[:] = sorted(name for name in folders if name != "__pycache__")
            for name in sorted(filter(SHARED_OBJECT.search, names)):
                if not os.path.islink(os.path.join(parent, name)):
                    yield posixpath.normpath(posixpath.join(top, os.path.relpath(parent, outside), name))

    def _step(self, folder: str, name: str, links: int) -> str | None:
        if name in ("", ".", ".."):
            return posixpath.dirname(folder) if name == ".." else folder
        path = posixpath.join(folder, name)
        if any(f"{point}/".startswith(f"{path}/") for point, _ in self._mounts):
            return path
        try:
            outside = self._on_host(path)
            if os.path.islink(outside):
                return self.real(posixpath.join(folder, os.readlink(outside)), links + 1)
        except OSError:
            return None
        return path if os.path.exists(outside) else None

    def _on_host(self, path: str) -> str:
        for point, folder in self._mounts:
            if f"{path}/".startswith(f"{point}/"):
                return f"{folder.rstrip('/')}{path[len(point) :]}" or "/"
        raise FileNotFoundError(path)
