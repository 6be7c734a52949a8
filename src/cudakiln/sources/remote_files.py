"""Reading parts of a wheel on its server, so that it need not be downloaded."""

import contextlib
import io
import re
import zipfile
from collections.abc import Iterator
from typing import IO

from packaging.metadata import RawMetadata, parse_email

from cudakiln.host.web import Web

_BLOCK = 2**18
# From a server that gives no ranges, nothing larger is read whole for the sake of its metadata.
_LARGEST_WHOLE = 50 * 2**20


class NoRanges(OSError):
    """The server sends a file only whole."""


def read_metadata(place: str, web: Web, size: int = 0, *, is_served_apart: bool = False) -> RawMetadata | None:
    """None if the server gives it in no cheap way."""
    if is_served_apart and (response := web.request(f"{place}.metadata")).ok:
        return parse_email(response.content)[0]
    with contextlib.suppress(OSError, zipfile.BadZipFile, StopIteration), contextlib.ExitStack() as stack:
        file = stack.enter_context(open_remote(place, web, size, _LARGEST_WHOLE)) if "://" in place else place
        wheel = stack.enter_context(zipfile.ZipFile(file))
        name = next(name for name in wheel.namelist() if re.fullmatch(r"[^/]+\.dist-info/METADATA", name))
        return parse_email(wheel.read(name))[0]
    return None


@contextlib.contextmanager
def open_remote(url: str, web: Web, size: int = 0, largest_whole: int = 0) -> Iterator[IO[bytes]]:
    """`size` saves a request where it is known."""
    with io.BufferedReader(_RangedFile(url, web, size, largest_whole), _BLOCK) as file:
        yield file


class _RangedFile(io.RawIOBase):
    """It asks only for ranges from the start, as some mirrors answer 404 to one from the end."""

    def __init__(self, url: str, web: Web, size: int, largest_whole: int) -> None:
        self._url, self._web, self._largest_whole = url, web, largest_whole
        self._position, self._size, self._tail = 0, size, b""
        if not size:
            self._get(0, 1)
        if not self._tail:
            # A zip file's directory is at its end, and a wheel's metadata usually just before that.
            tail = self._get(max(self._size - _BLOCK, 0), self._size)
            self._tail = self._tail or tail

    def _get(self, start: int, end: int) -> bytes:
        headers = {"Range": f"bytes={start}-{end - 1}", "Accept-Encoding": "identity"}
        with self._web.get(self._url, headers=headers, stream=True) as response:
            if response.status_code == 206 and (
                size := re.search(r"/(\d+)$", response.headers.get("Content-Range", ""))
            ):
                self._size = int(size[1])
                return response.content
            if int(response.headers.get("Content-Length", 0)) >= self._largest_whole:
                raise NoRanges
            self._tail, self._size = response.content, len(response.content)
            return self._tail[start:end]

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = offset + {io.SEEK_SET: 0, io.SEEK_CUR: self._position, io.SEEK_END: self._size}[whence]
        if position < 0:
            raise OSError("before the start")
        self._position = position
        return position

    def readinto(self, buffer: "bytearray | memoryview") -> int:  # type: ignore[override]
        start, tail_start = self._position, self._size - len(self._tail)
        end = min(start + len(buffer), self._size)
        data = self._tail[start - tail_start : end - tail_start] if start >= tail_start else self._get(start, end)
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)
