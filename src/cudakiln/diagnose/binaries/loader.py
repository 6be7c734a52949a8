"""A model of glibc's dynamic loader: which file each needed name turns out to be."""

import posixpath
import re
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from cudakiln.diagnose.binaries.elf import UNREADABLE, Binary
from cudakiln.diagnose.binaries.loader_files import Tree

_DEFAULT_FOLDERS = (
    *(f"{top}/{cpu}-linux-gnu" for cpu in ("x86_64", "aarch64") for top in ("/lib", "/usr/lib")),
    *("/lib64", "/usr/lib64", "/lib", "/usr/lib"),
)
_ORIGIN = re.compile(r"\$ORIGIN\b|\$\{ORIGIN\}")


@dataclass(frozen=True)
class Library:
    # As the loader found it: $ORIGIN is the folder of a link, not that of its target.
    path: str
    real: str
    elf: Binary
    found_by: str = ""
    # The RPATH folders of what loaded it, which count for its own needs too.
    inherited: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return self.elf.soname or posixpath.basename(self.path)

    def folders(self, entries: Sequence[str]) -> tuple[str, ...]:
        origin = posixpath.dirname(self.path)
        return tuple(_ORIGIN.sub(lambda _: origin, entry) for entry in entries)


@dataclass(frozen=True)
class Need:
    needer: Library
    name: str
    provider: Library | None


# What a process has loaded, by the names that each library answers to.
Process = dict[str, Library]


class Loader:
    def __init__(
        self, files: Tree, library_path: Sequence[str], program: str | None = None, preload: Sequence[str] = ()
    ) -> None:
        self.files = files
        self.library_path = tuple(library_path)
        self._program = program
        self._preload = preload
        self._parsed: dict[str, Binary] = {}

    def open(self, path: str, found_by: str = "", inherited: tuple[str, ...] | None = None) -> Library | None:
        """None unless the path leads to an ELF file."""
        if not (real := self.files.real(path)):
            return None
        if real not in self._parsed:
            try:
                self._parsed[real] = self.files.binary(real)
            except UNREADABLE:
                return None
        inherited = self.program_rpath() if inherited is None else inherited
        return Library(path, real, self._parsed[real], found_by, inherited)

    def program_rpath(self) -> tuple[str, ...]:
        """A conda Python has one, which puts the environment's lib ahead of LD_LIBRARY_PATH."""
        real = self._program and self.files.real(self._program)
        program = self.open(real, inherited=()) if real else None
        return program.folders(program.elf.rpath) if program else ()

    def find(self, name: str, needer: Library | None = None) -> Library | None:
        """The search for one name, as a need of `needer` or as the program's own dlopen."""
        rpath = needer.folders(needer.elf.rpath) + needer.inherited if needer else self.program_rpath()
        for path, found_by in self._candidates(name, needer, rpath):
            library = self.open(path, found_by, rpath)
            if library and (not needer or library.elf.machine == needer.elf.machine):
                return library
        return None

    def start(self) -> Process:
        process: Process = {}
        for library in filter(None, map(self.find, self._preload)):
            self.load(Library(library.path, library.real, library.elf, "LD_PRELOAD", library.inherited), process)
        return process

    def load(self, library: Library, process: Process) -> list[Need]:
        """Add a library and all that it needs, breadth first. A name that is already loaded is never searched for."""
        needs = []
        process.setdefault(library.name, library)
        queue = deque([library])
        while queue:
            needer = queue.popleft()
            for name in needer.elf.needed:
                if name not in process and (found := self.find(name, needer)):
                    process[name] = found
                    process.setdefault(found.name, found)
                    queue.append(found)
                needs.append(Need(needer, name, process.get(name)))
        return needs

    def _candidates(self, name: str, needer: Library | None, rpath: Sequence[str]) -> Iterator[tuple[str, str]]:
        if "/" in name:
            yield needer.folders([name])[0] if needer else name, "its path"
            return
        runpath = needer.folders(needer.elf.runpath) if needer else ()
        for found_by, folders in (
            ("RPATH", () if runpath else rpath),
            ("LD_LIBRARY_PATH", self.library_path),
            ("RUNPATH", runpath),
        ):
            yield from ((posixpath.join(folder, name), found_by) for folder in folders)
        yield from ((path, "ld.so.cache") for path in self.files.library_cache().get(name, ()))
        yield from ((f"{folder}/{name}", "the default folders") for folder in _DEFAULT_FOLDERS)
