"""Copy gigabytes, in whichever way is quick on this file system.

The kernel's own copy is free where blocks can be shared, and stays on an NFS server. Elsewhere it fills the page cache,
which can take several times as long as writing past it to a fast disk. Neither is known beforehand, so the two ways get
equal time, and the quicker one copies most of the file.
"""

import contextlib
import mmap
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

from cudakiln.host import process

_CHUNK = 16 * 2**20


def copy_into(source: BinaryIO, target: Path, offset: int) -> None:
    """Make `target` anew, with `source` at `offset`."""
    size, reader = os.fstat(source.fileno()).st_size, source.fileno()
    with contextlib.ExitStack() as stack:
        writer = stack.enter_context(target.open("wb")).fileno()
        # A direct write needs memory that starts at a page.
        buffer = stack.enter_context(mmap.mmap(-1, _CHUNK))

        def in_kernel(start: int) -> int:
            return os.copy_file_range(reader, writer, _CHUNK, start, offset + start)

        def through(descriptor: int, start: int) -> int:
            with memoryview(buffer)[: os.preadv(reader, [buffer], start)] as chunk:
                return os.pwrite(descriptor, chunk, offset + start)

        seconds: dict[Callable[[int], int], float] = {in_kernel: 0}
        with contextlib.suppress(OSError):
            direct = os.open(target, os.O_WRONLY | os.O_DIRECT)
            stack.callback(os.close, direct)
            seconds[lambda start: through(direct, start)] = 0

        def plainly(start: int) -> int:
            return through(writer, start)

        done = 0
        while done < size:
            process.check_not_stopping()
            way, started = min(seconds, key=seconds.__getitem__), time.monotonic()
            try:
                copied = way(done)
            except (OSError, AttributeError):
                # Not every kernel, file system or Python offers both. A full disk fails the plain way too.
                if way is plainly:
                    raise
                copied = 0
            if copied:
                done += copied
                seconds[way] += time.monotonic() - started
            elif way is plainly:
                raise OSError(f"{source.name} ended after {done} of {size} bytes")
            else:
                seconds.setdefault(plainly, seconds.pop(way))
