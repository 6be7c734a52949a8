"""What the audit needs to know of one file, as JSON, so that a file which has been packed is never read again."""

import contextlib
import os
import re
import zlib
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

from cudakiln.diagnose.binaries import fatbin, names
from cudakiln.diagnose.binaries.elf import UNREADABLE, Elf, Read
from cudakiln.diagnose.binaries.loader_files import MAX_CACHE_BYTES, SHARED_OBJECT, parse_library_cache

# Raise it whenever read_facts would give another answer for some file. audit_names decides which symbols are kept.
FACTS_VERSION = 3

Facts = dict[str, Any]

_NAMES = ("METADATA", "PKG-INFO", "RECORD", "ld.so.cache")
_MAX_METADATA_BYTES = 2**20
_HEADER = re.compile(r"^(Name|Version|Requires-Dist): *(.+?)\s*$", re.MULTILINE)
_FOR_AN_EXTRA = re.compile(r";.*\bextra\s*==")


def may_have_facts(name: str, mode: int) -> bool:
    """From a regular file's name and mode alone."""
    return bool(mode & 0o111 or SHARED_OBJECT.search(name)) or name in _NAMES


def read_facts(file: Path) -> Facts | None:
    """None for a file that does not matter to the audit, or can't be read."""
    with contextlib.suppress(*UNREADABLE, MemoryError), file.open("rb", buffering=0) as stream:

        def read(offset: int, size: int) -> bytes:
            return os.pread(stream.fileno(), size, offset)

        if file.name == "ld.so.cache":
            return {"kind": "library-cache", "paths": parse_library_cache(read(0, MAX_CACHE_BYTES))}
        # conda's older packages have the second kind.
        if (file.parent.suffix, file.name) in ((".dist-info", "METADATA"), (".egg-info", "PKG-INFO")):
            return _distribution(read(0, _MAX_METADATA_BYTES).decode(errors="replace"))
        if file.parent.name.endswith(".dist-info") and file.name == "RECORD":
            return _record(stream.readall().decode(errors="replace"))
        return _binary(read, file.name)
    return None


def _distribution(text: str) -> Facts:
    headers = _HEADER.findall(text.replace("\r\n", "\n").partition("\n\n")[0])
    first = dict(reversed(headers))
    requirements = [value for key, value in headers if key == "Requires-Dist"]
    return {
        "kind": "distribution",
        "name": first["Name"],
        "version": first["Version"],
        "requires": [line for line in requirements if not _FOR_AN_EXTRA.search(line)],
        "mentions": sorted(set(map(names.project_of, requirements))),
    }


def _record(text: str) -> Facts | None:
    """The entries of site-packages under which a distribution has libraries."""
    paths = (line.partition(",")[0] for line in text.splitlines() if ".so" in line)
    tops = sorted({path.partition("/")[0] for path in paths if SHARED_OBJECT.search(path)})
    return {"kind": "record", "tops": tops} if tops else None


def _binary(read: Read, file_name: str) -> Facts:
    elf = Elf(read)
    name = elf.soname or file_name
    facts: Facts = {
        "kind": "binary",
        "machine": elf.machine,
        "soname": elf.soname,
        "needed": list(elf.needed),
        "rpath": list(elf.rpath),
        "runpath": list(elf.runpath),
        "wants": {library: elf.versions_from(library) for library in elf.needed if names.is_checked(library)},
    }
    with contextlib.suppress(*UNREADABLE):
        if place := elf.section(fatbin.SECTION):
            code = fatbin.gpu_code(read, *place)
            facts |= {"code": sorted(map(str, code.codes)), "cuda_major": code.cuda_major}
    with contextlib.suppress(*UNREADABLE):
        facts |= _symbols(elf, name)
    return {key: value for key, value in facts.items() if value}


def _symbols(elf: Elf, name: str) -> Facts:
    """Only those that the audit compares: all the symbols of a stack would take seconds to load."""
    facts: Facts = {}
    from_cuda = [library for library in elf.needed if names.cuda_family(library)]
    with_torch = any(map(names.is_torch_library, (name, *elf.needed)))
    if from_cuda or with_torch:
        facts["imports"] = {library: elf.imports(library) for library in from_cuda}
        # torch's own libraries come as one set, so what they take from each other is left out.
        wanted = names.is_cuda_symbol if names.is_torch_library(name) else _is_compared
        facts["imports"][""] = list(filter(wanted, elf.imports(None)))
    if names.is_checked(name):
        facts["versions"] = sorted(elf.versions)
    if names.cuda_family(name):
        facts["exports"] = _digests(elf.exports)
    elif with_torch:
        facts["exports"] = _digests(filter(names.is_torch_symbol, elf.exports))
    if name.startswith("libcuda.so"):
        facts["stub"] = elf.is_stub_driver
    return facts


def _is_compared(symbol: str) -> bool:
    return names.is_torch_symbol(symbol) or names.is_cuda_symbol(symbol)


def _digest(symbol: str) -> str:
    return f"{zlib.crc32(symbol.encode()):08x}"


def _digests(symbols: Iterable[str]) -> str:
    return " ".join(map(_digest, symbols))


class _Exports:
    def __init__(self, digests: str) -> None:
        self._digests = frozenset(digests.split())

    def __contains__(self, symbol: object) -> bool:
        return _digest(str(symbol)) in self._digests


class StoredBinary:
    """An ELF file, from its facts."""

    def __init__(self, facts: Facts) -> None:
        self._facts = facts
        self.machine: str = facts["machine"]
        self.soname: str | None = facts.get("soname")
        self.needed: tuple[str, ...] = tuple(facts.get("needed", ()))
        self.rpath: tuple[str, ...] = tuple(facts.get("rpath", ()))
        self.runpath: tuple[str, ...] = tuple(facts.get("runpath", ()))
        self.versions = frozenset(facts.get("versions", ()))
        self.has_versions = bool(self.versions)
        self.is_stub_driver = bool(facts.get("stub"))

    @cached_property
    def exports(self) -> _Exports:
        return _Exports(self._facts.get("exports", ""))

    def versions_from(self, library: str) -> list[str]:
        return list(self._facts.get("wants", {}).get(library, ()))

    def imports(self, library: str | None) -> list[str]:
        return list(self._facts.get("imports", {}).get(library or "", ()))
