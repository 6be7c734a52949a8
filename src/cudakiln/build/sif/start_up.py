"""The parts of libraries that every `import torch` reads, and that a gzip image therefore stores uncompressed.

FUSE inflates them anew for each rank of each job. These save the most time for the room that they take, and together
leave the image no larger than mksquashfs would make it. docs/performance.md has the measurements.
"""

import contextlib
import os
from fnmatch import fnmatchcase

from cudakiln.diagnose.binaries.elf import UNREADABLE, Elf

_SECTIONS = {
    "libcublasLt.so.*": (".rodata", ".lrodata"),
    "libtorch_python.so": (".text",),
    "python3.*": (".text",),
}


def read_at_start(path: str) -> list[tuple[int, int]]:
    """Each part's offset and size."""
    name = os.path.basename(path)
    sections = [section for pattern, named in _SECTIONS.items() if fnmatchcase(name, pattern) for section in named]
    if sections:
        with contextlib.suppress(*UNREADABLE), open(path, "rb", buffering=0) as file:
            elf = Elf(lambda offset, size: os.pread(file.fileno(), size, offset))
            return [place for place in map(elf.section, sections) if place]
    return []
