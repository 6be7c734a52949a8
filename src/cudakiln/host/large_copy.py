"""Copy gigabytes, in whichever way is quick on this file system.

The kernel's own copy is free where blocks can be shared, and stays on an NFS server. Elsewhere it fills the page cache,
which can take three times as long as going past it to a fast disk. Which is quickest can't be known beforehand, so the
ways take turns, and the quicker ones get most of the time.
"""

import contextlib
import mmap
import os
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import BinaryIO

from cudakiln.host import process

_CHUNK = 16 * 2**20


@dataclass
class _Way:
    # Copies one chunk from this position, and returns how many bytes that was.
    copy: Callable[[int], int]
    # What each of its chunks took.
    seconds: list[float] = field(default_factory=list)

    @property
    def next_turn(self) -> float:
        """A way that is twice as quick gets eight times the turns. One stall does not count against it."""
        turns = len(self.seconds)
        return turns * fmean(sorted(self.seconds[-9:])[:-1]) ** 3 if turns >= 3 else 0


def copy_into(source: BinaryIO, target: Path, offset: int) -> None:
    """Make `target` anew, with `source` at `offset`."""
    size, reader = os.fstat(source.fileno()).st_size, source.fileno()
    with contextlib.ExitStack() as stack:
        writer = stack.enter_context(target.open("wb")).fileno()
        # Direct I/O needs memory that starts at a page.
        buffer = stack.enter_context(mmap.mmap(-1, _CHUNK))

        def through_memory(reader: int, writer: int, start: int) -> int:
            with memoryview(buffer)[: os.preadv(reader, [buffer], start)] as chunk:
                return os.pwrite(writer, chunk, offset + start)

        def direct(descriptor: int, access: int) -> int:
            reopened = os.open(f"/proc/self/fd/{descriptor}", access | os.O_DIRECT)
            stack.callback(os.close, reopened)
            return reopened

        plain = _Way(partial(through_memory, reader, writer))
        ways = [_Way(lambda start: os.copy_file_range(reader, writer, _CHUNK, start, offset + start))]
        with contextlib.suppress(OSError):
            direct_writer = direct(writer, os.O_WRONLY)
            ways.append(_Way(partial(through_memory, reader, direct_writer)))
            ways.append(_Way(partial(through_memory, direct(reader, os.O_RDONLY), direct_writer)))

        done = 0
        while done < size:
            process.check_not_stopping()
            way, started, copied = min(ways, key=lambda each: each.next_turn), time.monotonic(), 0
            # Not every kernel, file system or Python offers each way. A full disk fails the plain one too.
            with contextlib.nullcontext() if way is plain else contextlib.suppress(OSError, AttributeError):
                copied = way.copy(done)
            way.seconds.append(time.monotonic() - started)
            done += copied
            if not copied and way is plain:
                raise OSError(f"{source.name} ended after {done} of {size} bytes")
            if not copied:
                ways = [*(each for each in ways if each is not way and each is not plain), plain]
