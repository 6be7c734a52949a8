"""Which GPUs a binary has code for, from the headers in its .nv_fatbin section.

NVIDIA does not publish the layout; the tests hold this one against nvcc. Compression leaves the headers as they are.
"""

import re
import struct
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from cudakiln.diagnose.binaries.elf import Read

SECTION = ".nv_fatbin"

# Magic, the header's size and the entries' size.
_FATBIN = struct.Struct("<I2xHQ")
_MAGIC = 0xBA55ED50
# Kind, the header's size, the payload's size, its minor and major version, architecture, flags and unpacked size.
_ENTRY = struct.Struct("<H2xIQ8xHHI8xQ8xQ")
_PTX, _MACHINE_CODE = 1, 2
_SUFFIX_FLAGS = {"a": 0x100000, "f": 0x200000}
# A source file with no kernel still gets a fatbin, whose entries are smaller than this.
_EMPTY_BELOW = {_PTX: 200, _MACHINE_CODE: 2400}
_MAX_PADDING = 4096
_WRITTEN = re.compile(r"(?:sm|compute)_(\d+)([af]?)(?:@(\d+)\.(\d+))?")


class Code(NamedTuple):
    # 90 for compute capability 9.0.
    architecture: int
    # "a" is for this architecture alone, and "f" for its major.
    suffix: str = ""
    # The version of the PTX language, or None for machine code.
    ptx: tuple[int, int] | None = None

    @classmethod
    def parse(cls, text: str) -> "Code":
        match = _WRITTEN.fullmatch(text)
        if not match:
            raise ValueError(text)
        return cls(int(match[1]), match[2], (int(match[3]), int(match[4])) if match[3] else None)

    def __str__(self) -> str:
        return f"{self.name}@{self.ptx[0]}.{self.ptx[1]}" if self.ptx else self.name

    @property
    def name(self) -> str:
        return f"{'compute' if self.ptx else 'sm'}_{self.architecture}{self.suffix}"

    @property
    def driver_cuda(self) -> tuple[int, int]:
        """The CUDA version that a driver must have to compile it. PTX 8.5 served both 12.5 and 12.6."""
        if not self.ptx:
            return 0, 0
        major, minor = self.ptx
        return major + 4, minor + 1 if major == 8 and minor > 5 else minor

    def suits(self, architecture: int) -> bool:
        if self.suffix == "a":
            return architecture == self.architecture
        same_major = architecture // 10 == self.architecture // 10
        return architecture >= self.architecture and (same_major or bool(self.ptx and not self.suffix))


class GpuCode(NamedTuple):
    codes: set[Code]
    # A driver for an earlier CUDA major than this loads none of it. 0 where nothing shows which CUDA compiled it.
    cuda_major: int


class _Entry(NamedTuple):
    code: Code
    has_kernels: bool
    cuda_major: int


def gpu_code(read: Read, offset: int, size: int) -> GpuCode:
    found: set[Code] = set()
    majors = []
    end = offset + size
    while offset + _FATBIN.size <= end:
        magic, header_size, entries_size = _FATBIN.unpack(read(offset, _FATBIN.size))
        if magic != _MAGIC or header_size < _FATBIN.size:
            # The linker pads between the fatbins of two object files.
            padding = read(offset + 1, _MAX_PADDING).find(_MAGIC.to_bytes(4, "little"))
            if padding < 0:
                break
            offset += 1 + padding
            continue
        start, offset = offset + header_size, offset + header_size + entries_size
        entries = list(_entries(read, start, min(offset, end)))
        if any(entry.has_kernels for entry in entries):
            found.update(entry.code for entry in entries)
            # One run of one compiler made all the entries of a fatbin.
            majors.append(max(entry.cuda_major for entry in entries))
    return GpuCode(found, min(filter(None, majors), default=0))


def _entries(read: Read, offset: int, end: int) -> Iterator[_Entry]:
    while offset + _ENTRY.size <= end:
        kind, header_size, size, minor, major, architecture, flags, unpacked = _ENTRY.unpack(read(offset, _ENTRY.size))
        if header_size < _ENTRY.size:
            return
        if kind in _EMPTY_BELOW:
            suffix = "".join(letter for letter, flag in _SUFFIX_FLAGS.items() if flags & flag)[:1]
            code = Code(architecture, suffix, (major, minor) if kind == _PTX else None)
            yield _Entry(code, (unpacked or size) >= _EMPTY_BELOW[kind], _compiled_by(code, (major, minor)))
        offset += header_size + size


def _compiled_by(code: Code, version: tuple[int, int]) -> int:
    """The earliest CUDA major that writes such an entry, or 0.

    Machine code has had the format 1.8 since CUDA 12.8 for Blackwell, and since CUDA 13 for the GPUs before it.
    """
    if code.ptx:
        return code.driver_cuda[0]
    if version < (1, 8):
        return 0
    return 12 if code.architecture >= 100 else 13


def listed(codes: Iterable[Code]) -> str:
    ordered = sorted(codes, key=lambda code: (bool(code.ptx), code.architecture, code.suffix))
    return ", ".join(dict.fromkeys(code.name for code in ordered))
