"""The files that an image's environment was made from, and whether they have changed since.

`run` asks at every start, so this looks at those files alone, and reads one only if its size or times have changed.
The record lies beside the builds, as a build's own folder never changes.
"""

import contextlib
import hashlib
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from cudakiln.formats.documents import load_yaml
from cudakiln.formats.text import decode
from cudakiln.host.files import sha256, write_text
from cudakiln.host.own_files import OWN_SPEC
from cudakiln.model.errors import Refusal

# A new file of such a name, at the top of a project or a package, may change what it needs.
REQUIREMENT_FILE = re.compile(
    r"(?i)pyproject\.toml|setup\.(py|cfg)|[\w.-]*(requirements|constraints)[\w.-]*\.(txt|in)|environment[\w.-]*\.ya?ml"
    r"|(uv|poetry|pdm|pixi|Pipfile)\.lock|pylock[\w.-]*\.toml|conda-lock\.yml|pixi\.toml|Pipfile|\.python-version"
)
NATIVE_SOURCE = re.compile(
    r"(?i).*\.(c|cc|cpp|cxx|cu|cuh|h|hh|hpp|hxx|inc|inl|ipp|tpp|pyx|pxd|pxi|rs|f|f90|f95|go|zig|i|s|ptx|proto|cmake|mk)"
    r"|CMakeLists\.txt|(GNU)?Makefile|meson[._]\w+(\.txt)?|Cargo\.(toml|lock)|configure(\.ac)?"
)
# Their settings in a pyproject.toml never reach an image.
_DEVELOPERS_TOOLS = ("ruff", "black", "isort", "mypy", "pyright", "pytest", "coverage", "pylint", "codespell", "tox")


@dataclass(frozen=True)
class WatchedFile:
    # Its size and times.
    status: list[int]
    sha256: str
    # Of what it says, where comments can be told from that.
    meaning: str


@dataclass(frozen=True)
class WatchedFolder:
    modified: int
    # The files in it that could matter, whether or not they did, and its folders if it holds an extension's sources.
    names: list[str]
    has_native_code: bool
    # New folders are looked into, except at the top of a package, where results go.
    is_top: bool


@dataclass(frozen=True)
class Watched:
    """Paths start in the project's folder, so a copy of the project is judged by its own files."""

    # The folder's name of the build that answers these files.
    build: str
    # From the output folder.
    project: str
    spec: str | None
    flags: dict[str, Any]
    files: dict[str, WatchedFile]
    folders: dict[str, WatchedFolder]
    # For each local package, its folder, and those of `files` and `folders` that its own build reads.
    packages: dict[str, str]
    read_by: dict[str, list[str]]

    def changes(self, project: Path) -> list[str]:
        changed = [name for name, file in self.files.items() if _has_changed(os.path.join(project, name), file)]
        for name, folder in self.folders.items():
            changed += [os.path.normpath(os.path.join(name, new)) for new in _new_in(project / name, folder)]
        return changed

    def untouched_packages(self, changes: Iterable[str]) -> set[str]:
        touched = {each for name in changes for each in (name, *([] if name in self.files else [_folder_of(name)]))}
        return {package for package, names in self.read_by.items() if touched.isdisjoint(names)}


def _folder_of(name: str) -> str:
    return os.path.dirname(name) or "."


def record_of(link: Path) -> Path:
    return link.parent / ".builds" / f"{link.name}.watched.json"


def checksums_of(link: Path) -> Path:
    """The same for `sha256sum --check`, which is all that a job has."""
    return link.parent / ".builds" / f"{link.name}.watched.sha256"


def read_watched(link: Path) -> Watched | None:
    with contextlib.suppress(OSError, ValueError, TypeError, KeyError):
        data = json.loads(record_of(link).read_bytes())
        data["files"] = {name: WatchedFile(**file) for name, file in data["files"].items()}
        data["folders"] = {name: WatchedFolder(**folder) for name, folder in data["folders"].items()}
        return Watched(**data)
    return None


def write_watched(link: Path, watched: Watched) -> None:
    write_text(record_of(link), json.dumps(asdict(watched)))
    write_text(checksums_of(link), _checksums(watched.files))


def accept_rewording(link: Path, watched: Watched, project: Path) -> None:
    """Where nothing has changed but comments and the like, a job must not call the image stale either."""
    with contextlib.suppress(OSError):
        touched = [name for name, file in watched.files.items() if _status(f"{project}/{name}") != file.status]
        if touched:
            text = _checksums(watched.files | {name: watch_file(project / name) for name in touched})
            if text != checksums_of(link).read_text(encoding="utf-8"):
                write_text(checksums_of(link), text)


def _checksums(files: Mapping[str, WatchedFile]) -> str:
    return "".join(
        f"{file.sha256}  {name}\n" for name, file in files.items() if name.isprintable() and "\\" not in name
    )


def watch_files(paths: Iterable[Path], project: Path) -> dict[str, WatchedFile]:
    return {os.path.relpath(path, project): watch_file(path) for path in paths if path.is_file()}


def watch_file(path: Path) -> WatchedFile:
    status, digest = _status(str(path)), sha256(path)
    return WatchedFile(status, digest, _meaning(path) or digest)


def watch_folder(path: Path, *, has_native_code: bool, is_top: bool) -> WatchedFolder:
    folder = WatchedFolder(path.stat().st_mtime_ns, [], has_native_code, is_top)
    folder.names.extend(sorted(_that_could_matter(path, folder)))
    return folder


def _status(path: str) -> list[int]:
    status = os.stat(path)
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]


def _has_changed(path: str, was: WatchedFile) -> bool:
    try:
        return _status(path) != was.status and watch_file(Path(path)).meaning != was.meaning
    except OSError:
        return True


def _meaning(path: Path) -> str | None:
    """A digest of all that the file says about an image."""
    read = {"pyproject.toml": _said_in_pyproject, OWN_SPEC: _said_in_spec}.get(path.name)
    with contextlib.suppress(ValueError, AttributeError, Refusal):
        if read:
            return hashlib.sha256(json.dumps(read(decode(path.read_bytes())), default=str).encode()).hexdigest()
    return None


def _said_in_pyproject(text: str) -> object:
    import tomllib

    document = tomllib.loads(text)
    tools = {name: table for name, table in document.pop("tool", {}).items() if name not in _DEVELOPERS_TOOLS}
    return [document, tools]


def _said_in_spec(text: str) -> object:
    return {key: value for key, value in load_yaml(text, OWN_SPEC).items() if key != "binds"}


def _that_could_matter(path: Path, folder: WatchedFolder) -> Iterator[str]:
    names = os.listdir(path)
    if folder.is_top:
        yield from filter(REQUIREMENT_FILE.fullmatch, names)
    if folder.has_native_code:
        yield from filter(NATIVE_SOURCE.fullmatch, names)
    if folder.has_native_code and not folder.is_top:
        yield from (entry.name for entry in os.scandir(path) if entry.is_dir(follow_symlinks=False))


def _new_in(path: Path, folder: WatchedFolder) -> list[str]:
    with contextlib.suppress(OSError):
        if path.stat().st_mtime_ns != folder.modified:
            new = sorted(set(_that_could_matter(path, folder)) - set(folder.names))
            return [name for name in new if not (path / name).is_dir() or _holds_native_code(path / name)]
    return []


def _holds_native_code(path: Path) -> bool:
    return any(NATIVE_SOURCE.fullmatch(name) for _, _, names in os.walk(path) for name in names)
