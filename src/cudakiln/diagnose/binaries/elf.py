"""What the dynamic loader reads of an ELF file, and no more: a CUDA library can be a gigabyte long.

The record layouts are pyelftools'. Its ELFFile is not used, as that parses every section header, and takes
some milliseconds for each of a stack's thousands of files.
"""

import struct
from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, Protocol

from elftools.common.exceptions import ELFError
from elftools.construct import ConstructError
from elftools.elf.enums import ENUM_D_TAG
from elftools.elf.structs import ELFStructs

Read = Callable[[int, int], bytes]

# What reading a cut-off or corrupt file can raise.
UNREADABLE = (OSError, ValueError, KeyError, IndexError, OverflowError, struct.error, ConstructError, ELFError)

_MAGIC = b"\x7fELF\x02\x01"  # 64-bit and little-endian, as is every platform that CUDA has.
_MAX_TABLE_BYTES = 64 * 2**20
_MAX_NAME_BYTES = 2**16
# Tables of many rows are unpacked in bulk.
_DYNAMIC = struct.Struct("<qQ")
_SYMBOL = struct.Struct("<IBBHQQ")
_SEGMENT = struct.Struct("<I4xQQ8xQ16x")
_PT_LOAD, _PT_DYNAMIC = 1, 2
_SECTION = struct.Struct("<I20xQQ24x")
# The instruction that sets the result to 34, CUDA_ERROR_STUB_LIBRARY.
_RETURNS_34 = {"EM_X86_64": bytes.fromhex("b822000000"), "EM_AARCH64": bytes.fromhex("40048052")}
_WEAK_BINDING = 2
_WEAK_VERSION = 2


@dataclass(frozen=True)
class VersionNeed:
    library: str
    name: str
    index: int


class Binary(Protocol):
    """An ELF file, read when asked or from its stored facts."""

    machine: str
    soname: str | None
    needed: tuple[str, ...]
    rpath: tuple[str, ...]
    runpath: tuple[str, ...]

    @property
    def versions(self) -> Container[str]: ...

    @property
    def has_versions(self) -> bool: ...

    @property
    def exports(self) -> Container[str]: ...

    @property
    def is_stub_driver(self) -> bool: ...

    def versions_from(self, library: str) -> list[str]: ...

    def imports(self, library: str | None) -> list[str]: ...


@cache
def _layouts() -> Any:
    layouts = ELFStructs(little_endian=True, elfclass=64)
    layouts.create_basic_structs()
    layouts.create_advanced_structs()
    return layouts


class Elf:
    def __init__(self, read: Read) -> None:
        self._read = read
        head = read(0, 64)
        if not head.startswith(_MAGIC):
            raise ValueError("not a 64-bit ELF file")
        header = _layouts().Elf_Ehdr.parse(head)
        self.machine = str(header.e_machine)
        self._header = header
        segments = list(_SEGMENT.iter_unpack(read(header.e_phoff, header.e_phnum * _SEGMENT.size)))
        self._loads = [(address, size, offset) for kind, offset, address, size in segments if kind == _PT_LOAD]
        self._tags: dict[int, list[int]] = {}
        for kind, offset, _, size in segments:
            if kind == _PT_DYNAMIC:
                for tag, value in _DYNAMIC.iter_unpack(read(offset, min(size, 2**16) & ~15)):
                    if not tag:
                        break
                    self._tags.setdefault(tag, []).append(value)
        self.needed = self._strings("DT_NEEDED")
        self.soname: str | None = next(iter(self._strings("DT_SONAME")), None)
        self.runpath = tuple(folder for text in self._strings("DT_RUNPATH") for folder in text.split(":"))
        rpath = tuple(folder for text in self._strings("DT_RPATH") for folder in text.split(":"))
        self.rpath = () if self.runpath else rpath
        self.version_needs = tuple(self._version_needs())

    @cached_property
    def versions(self) -> frozenset[str]:
        """The symbol versions that the file defines."""
        entries = self._chain("Elf_Verdef", self._tag("DT_VERDEF"), self._tag("DT_VERDEFNUM"), "vd_next")
        starts = [self._record("Elf_Verdaux", address + entry.vd_aux).vda_name for address, entry in entries]
        return frozenset(map(self._string, starts))

    @property
    def has_versions(self) -> bool:
        return bool(self._tag("DT_VERDEFNUM"))

    def versions_from(self, library: str) -> list[str]:
        return [need.name for need in self.version_needs if need.library == library]

    @cached_property
    def exports(self) -> dict[str, int]:
        """The address of each symbol that the file defines."""
        names = self._at(self._tag("DT_STRTAB"), self._tag("DT_STRSZ"))
        return {
            names[name : names.index(0, name)].decode(errors="replace"): value
            for name, _, _, section, value, _ in self._symbols()
            if section
        }

    @cached_property
    def _undefined(self) -> list[tuple[int, int]]:
        """Where the name of each symbol that the file can't do without starts, and the index of its version."""
        count = self._symbol_count()
        table = self._tag("DT_VERSYM")
        versions = memoryview(self._at(table, 2 * count) if table else bytes(2 * count)).cast("H")
        return [
            (name, versions[row] & 0x7FFF)
            for row, (name, info, _, section, _, _) in enumerate(self._symbols())
            if name and not section and info >> 4 != _WEAK_BINDING
        ]

    def imports(self, library: str | None) -> list[str]:
        """The symbols that the file takes from a library, or with None those that have no version to say whose."""
        wanted = {need.index for need in self.version_needs if need.library == library} if library else {0, 1}
        starts = [name for name, version in self._undefined if version in wanted] if wanted else []
        if starts and self._tag("DT_STRSZ") <= _MAX_TABLE_BYTES // 4:
            names = self._at(self._tag("DT_STRTAB") + min(starts), max(starts) - min(starts) + 4096)
            first = min(starts)
            return [names[at - first : at - first + 4096].partition(b"\0")[0].decode(errors="replace") for at in starts]
        return [self._string(start) for start in starts]

    @property
    def is_stub_driver(self) -> bool:
        return "cuInit" in self.exports and _RETURNS_34[self.machine] in self._at(self.exports["cuInit"], 32)

    def section(self, name: str) -> tuple[int, int] | None:
        """Where in the file a section starts, and its size."""
        header = self._header
        sections = list(_SECTION.iter_unpack(self._read(header.e_shoff, header.e_shnum * _SECTION.size)))
        if not sections:
            return None
        _, offset, size = sections[header.e_shstrndx]
        names, wanted = self._read(offset, min(size, _MAX_TABLE_BYTES)), f"{name}\0".encode()
        return next(((offset, size) for start, offset, size in sections if names.startswith(wanted, start)), None)

    def _symbols(self) -> Iterator[tuple[int, ...]]:
        return _SYMBOL.iter_unpack(self._at(self._tag("DT_SYMTAB"), self._symbol_count() * _SYMBOL.size))

    def _symbol_count(self) -> int:
        """No tag holds it: it follows from the hash table."""
        if table := self._tag("DT_HASH"):
            return int.from_bytes(self._at(table + 4, 4), "little")
        table = self._tag("DT_GNU_HASH")
        buckets, first, blooms, _ = struct.unpack("<4I", self._at(table, 16))
        table += 16 + 8 * blooms
        last = max(memoryview(self._at(table, 4 * buckets)).cast("I"), default=0)
        if last < first:
            # Nothing is exported, and GNU ld then leaves `first` at 1. The names follow the symbols.
            gap = (self._tag("DT_STRTAB") - self._tag("DT_SYMTAB")) // _SYMBOL.size
            return max(first, gap) if gap < 2**16 else int(first)
        while not self._at(table + 4 * (buckets + last - first), 1)[0] & 1:
            last += 1
        return last + 1

    def _version_needs(self) -> Iterator[VersionNeed]:
        for address, need in self._chain("Elf_Verneed", self._tag("DT_VERNEED"), self._tag("DT_VERNEEDNUM"), "vn_next"):
            library = self._string(need.vn_file)
            for _, version in self._chain("Elf_Vernaux", address + need.vn_aux, need.vn_cnt, "vna_next"):
                if not version.vna_flags & _WEAK_VERSION:
                    yield VersionNeed(library, self._string(version.vna_name), version.vna_other)

    def _chain(self, layout: str, address: int, count: int, step: str) -> Iterator[tuple[int, Any]]:
        for _ in range(min(count, 4096)):
            record = self._record(layout, address)
            yield address, record
            if not record[step]:
                return
            address += record[step]

    def _record(self, layout: str, address: int) -> Any:
        return getattr(_layouts(), layout).parse(self._at(address, 20))

    def _tag(self, name: str) -> int:
        return self._tags.get(ENUM_D_TAG[name], [0])[0]

    def _strings(self, tag: str) -> tuple[str, ...]:
        return tuple(map(self._string, self._tags.get(ENUM_D_TAG[tag], ())))

    def _string(self, start: int) -> str:
        address = self._tag("DT_STRTAB") + start
        text = self._at(address, 256)
        if 0 not in text:
            text = self._at(address, _MAX_NAME_BYTES)
        return text.partition(b"\0")[0].decode(errors="replace")

    def _at(self, address: int, size: int) -> bytes:
        for start, length, offset in self._loads:
            if start <= address < start + length and size <= _MAX_TABLE_BYTES:
                return self._read(offset + address - start, size)
        raise ValueError(f"no {size} bytes at {address:#x}")
