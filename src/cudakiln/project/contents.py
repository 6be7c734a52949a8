"""What an environment file says, in one form for every format, before anything is decided."""

import contextlib
import dataclasses
import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any

from cudakiln.formats.credentials import without_secrets
from cudakiln.model.errors import Refusal
from cudakiln.model.requirement import Requirement, key_of
from cudakiln.model.spec import Copy
from cudakiln.project.setup_files import Metadata

MAX_PACKAGES = 10_000


@dataclass(frozen=True)
class Note:
    """Something that was changed on the way from the user's file to the spec."""

    text: str
    # If something was left out, that; the text then says why.
    left_out: str = ""

    def __str__(self) -> str:
        return f"Left out {self.left_out}: {self.text}" if self.left_out else self.text


@dataclass(frozen=True)
class ProjectFiles:
    """The files round an environment file, by paths relative to its folder."""

    read: Callable[[str], str | None] = lambda _: None
    # What a folder holds; None if it is no folder.
    names: Callable[[str], list[str] | None] = lambda _: None
    exists: Callable[[str], bool] = lambda _: False
    # What a folder's build back end says; None where it may not be run.
    ask_backend: Callable[[str], Metadata | None] = lambda _: None
    # The files of a folder that would be packed to install it, relative to it.
    packed: Callable[[str], list[str]] = lambda _: []
    # The first few kilobytes of a file of any size.
    start_of: Callable[[str], str] = lambda _: ""
    # What `uv export` makes of a uv.lock, with these options, as a pylock.toml.
    export_uv_lock: Callable[[dict[str, Any], Sequence[str]], str] = lambda _lock, _options: ""

    def read_any(self, path: str) -> str:
        """For a file that nobody named, which must not stop the command by being too large or unreadable."""
        with contextlib.suppress(Refusal):
            return self.read(path) or ""
        return ""

    def matching(self, folder: str, pattern: str) -> list[str]:
        """The paths that a pattern with wildcards stands for."""
        paths = [folder]
        for part in filter(None, pattern.split("/")):
            if re.search(r"[*?\[]", part):
                names = ((path, name) for path in paths for name in self.names(path) or ())
                paths = [f"{path}/{name}" for path, name in names if fnmatchcase(name, part)]
            else:
                paths = [f"{path}/{part}" for path in paths]
        return list(filter(self.exists, map(posixpath.normpath, paths)))


@dataclass(frozen=True)
class ReadOptions:
    """What the spec says about reading its `env`."""

    extras: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()
    python: str | None = None
    arch: str = "x86_64"


NO_FILES = ProjectFiles()
NO_OPTIONS = ReadOptions()


@dataclass
class Contents:
    source: str
    options: ReadOptions = NO_OPTIONS
    files: ProjectFiles = NO_FILES
    frameworks: Sequence[str] = ()
    # The folder of the file that is being read.
    home: str = ""
    # That file, as the user knows it.
    file: str = ""
    packages: list[Requirement] = field(default_factory=list)
    channels: list[str] = field(default_factory=list)
    indexes: list[str] = field(default_factory=list)
    main_indexes: list[str] = field(default_factory=list)
    find_links: list[str] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    # Every package is listed, not only those that somebody chose.
    exported: bool = False
    constraints: list[Requirement] = field(default_factory=list)
    overrides: list[Requirement] = field(default_factory=list)
    # Packages whose `url` is a path that is still to be looked at; then what was found there.
    locals: list[Requirement] = field(default_factory=list)
    local_pip: list[Requirement] = field(default_factory=list)
    local_compiled: list[Requirement] = field(default_factory=list)
    # Versions that are known to work, from a lock file or a base image. They yield where the target can't run them.
    tested: list[Requirement] = field(default_factory=list)
    tested_python: str | None = None
    tested_python_file: str = ""
    # The optional sets that the files offer, by the option that chooses them.
    offered: dict[str, list[str]] = field(default_factory=dict)
    # The project's extras and groups that are installed, as ("extra", NAME) or ("group", NAME).
    sets: set[tuple[str, str]] = field(default_factory=set)
    # What each of the project's own extras requires, chosen or not.
    extras: dict[str, list[str]] = field(default_factory=dict)
    extras_within: dict[str, list[str]] = field(default_factory=dict)
    # The day of uv's setting of that name.
    exclude_newer: str | None = None
    is_from_instructions: bool = False
    used: list[str] = field(default_factory=list)
    # Folders whose requirements only their build back end can tell.
    unknown: list[str] = field(default_factory=list)
    base: str | None = None
    system_packages: list[str] = field(default_factory=list)
    variables: dict[str, str] = field(default_factory=dict)
    labels: dict[str, str] = field(default_factory=dict)
    copies: list[tuple[str, Copy]] = field(default_factory=list)
    mounts: dict[str, Copy] = field(default_factory=dict)
    # CUDA releases that something other than a package speaks for, each with what that is.
    cuda_signs: list[tuple[str, str]] = field(default_factory=list)
    commands: list[str] = field(default_factory=list)

    def note(self, text: str) -> None:
        self.notes.append(Note(_for_a_message(text)))

    def leave_out(self, what: object, reason: str) -> None:
        """For what the image does not need, or must not have."""
        self.notes.append(Note(f"{reason}.", left_out=_for_a_message(str(what))))

    def not_carried(self, what: str, reason: str) -> None:
        """For what the user has to put in the spec themselves."""
        self.note(f"Could not carry over {what}: {reason}.")

    def path(self, name: str) -> str:
        return posixpath.normpath(posixpath.join(self.home, name))

    def read(self, name: str) -> str | None:
        return self.files.read(self.path(name))

    @contextlib.contextmanager
    def within(self, folder: str) -> Iterator[None]:
        outer, self.home = self.home, folder
        try:
            yield
        finally:
            self.home = outer

    @contextlib.contextmanager
    def reading(self, file: str) -> Iterator[None]:
        """What is added meanwhile is that file's."""
        outer, self.file = self.file, file
        python, count = self.tested_python, len(self.tested)
        try:
            yield
        finally:
            self.file = outer
        self.tested[count:] = [dataclasses.replace(each, file=each.file or file) for each in self.tested[count:]]
        if self.tested_python != python:
            self.tested_python_file = file

    @contextlib.contextmanager
    def diverted(self, to: list[Requirement]) -> Iterator[None]:
        """The packages that are added meanwhile go to another list."""
        start = len(self.packages)
        yield
        to += self.packages[start:]
        del self.packages[start:]

    def chosen(self, name: str, option: str) -> bool:
        """Whether the user asked for an optional set with that option."""
        self.offered.setdefault(option, []).append(key_of(name))
        asked = self.options.extras if option == "--extra" else self.options.groups
        return key_of(name) in map(key_of, asked)

    def add(self, package: Requirement) -> None:
        if len(self.packages) >= MAX_PACKAGES:
            raise Refusal(
                "input-too-large",
                f"{self.source} lists more than {MAX_PACKAGES:,} packages.",
                "Check that it is the right file.",
            )
        self.packages.append(dataclasses.replace(package, file=package.file or self.file))

    def unreadable(self, line: str, example: str) -> Refusal:
        return Refusal("invalid-input", f"{self.source}: can't read {line[:120]!r}.", f"Write it like {example}.")


def _for_a_message(text: str) -> str:
    return " ".join(without_secrets(text).split())


def has_set_up(files: ProjectFiles, folder: str = ".") -> bool:
    """Whether pip could install the folder."""
    return any(files.exists(posixpath.normpath(f"{folder}/{name}")) for name in ("setup.py", "pyproject.toml"))


def pip_constraint(constraint: str) -> str:
    """Conda's way to write a version, in pip's: `=2.1` means any 2.1.x. Of alternatives the last is taken."""
    parts = []
    for part in filter(None, constraint.split("|")[-1].split(",")):
        if fuzzy := re.fullmatch(r"=?([0-9][\w.]*?)(\.?\*)?", part):
            part = f"=={fuzzy[1]}" + (".*" if fuzzy[2] or fuzzy[1].count(".") < 2 else "")
        elif part[0] in "<>~":
            part = part.removesuffix("*").removesuffix(".")
        parts.append(part)
    return ",".join(part for part in parts if part.strip("=*"))
