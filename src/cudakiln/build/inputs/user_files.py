"""The spec's `files` and `mounts`: which are copied, a digest of them, and the copy that a build takes."""

import hashlib
import os
import re
import stat
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from cudakiln.formats.text import decode
from cudakiln.host.credential_files import holds_credentials
from cudakiln.host.files import read_input, sha256
from cudakiln.host.own_output import own_output
from cudakiln.model.errors import Refusal
from cudakiln.model.spec import Copy, Spec, as_copy
from cudakiln.project.containers.dockerignore import DockerPatterns

_FOLDER_MODE = 0o755


@dataclass(frozen=True)
class _Entry:
    source: Path
    # Its path under the folder of inputs.
    name: str
    is_folder: bool = False
    mode: int = _FOLDER_MODE
    # Where it points, if it is copied as a link.
    link: str | None = None

    @property
    def is_file(self) -> bool:
        return not self.is_folder and self.link is None


@dataclass
class UserFiles:
    """Listed once, when the build starts."""

    entries: list[_Entry] = field(default_factory=list)
    # What was left out although the user did not exclude it, and why.
    left_out: list[str] = field(default_factory=list)

    def digest(self) -> str:
        return self._digest(lambda entry: sha256(entry.source))

    def copy_to(self, folder: Path, check: Callable[[], None]) -> str:
        """Returns the digest of the copy, which differs from an earlier one if a file was edited meanwhile."""
        for entry in self.entries:
            if entry.is_folder:
                (folder / entry.name).mkdir()
                (folder / entry.name).chmod(entry.mode)
            elif entry.link is not None:
                (folder / entry.name).symlink_to(entry.link)
        return self._digest(lambda entry: _copy(entry, folder / entry.name, check))

    @property
    def size(self) -> int:
        return sum(entry.source.stat().st_size for entry in self.entries if entry.is_file)

    def _digest(self, contents: Callable[[_Entry], str]) -> str:
        rows = [(entry.name, entry.mode, contents(entry) if entry.is_file else entry.link) for entry in self.entries]
        return hashlib.sha256(ascii(rows).encode()).hexdigest()


def list_user_files(spec: Spec) -> UserFiles:
    found = UserFiles()
    for number, (_, copy) in enumerate(spec.copies, 1):
        source = Path(copy.source)
        found.entries.append(_Entry(source.parent, str(number), is_folder=True))
        found.entries += _Walk(copy, spec, found.left_out).entries(source, f"{number}/{source.name or 'root'}")
    return found


def list_mounts(spec: Spec) -> UserFiles:
    found = UserFiles()
    for name, copy in ((name, as_copy(source)) for name, source in spec.mounts.items()):
        found.entries += _Walk(copy, spec, found.left_out).entries(Path(copy.source), name)
    return found


class _Walk:
    """Through one source. Outside a Docker context links are followed, as their targets are seldom in the image."""

    def __init__(self, copy: Copy, spec: Spec, left_out: list[str]) -> None:
        self._copy, self._source, self._left_out = copy, Path(copy.source), left_out
        self._secrets = {Path(name).resolve() for name in spec.secrets if os.path.isabs(name)}
        if self._source.resolve() in self._secrets:
            fix = "Take it out of `files`."
            raise Refusal("invalid-input", f"{self._source} is under both `files` and `secrets`.", fix)
        self._is_excluded_by_spec = _exclusion(spec.exclude)
        self._excluded = DockerPatterns(copy.exclude, "`exclude`")
        self._ignored = _ignore_list(copy)

    def entries(self, path: Path, name: str, parents: tuple[Path, ...] = ()) -> Iterator[_Entry]:
        is_named = not parents
        stays_a_link = bool(self._copy.context) and not is_named and path.is_symlink()
        is_folder = path.is_dir() and not stays_a_link
        is_excluded, may_hold_more = self._exclusion_of(path, is_folder)
        if is_excluded and not (is_folder and may_hold_more):
            if is_named:
                self._leave_out(path, ".dockerignore names it")
        elif reason := self._reason_to_leave_out(path, is_named, stays_a_link):
            self._leave_out(path, reason)
        elif stays_a_link:
            yield _Entry(path, name, link=os.readlink(path))
        elif not is_folder:
            # Whoever runs the image must be able to read it, whatever the builder's umask.
            usual = 0o755 if path.stat().st_mode & stat.S_IXUSR else 0o644
            yield _Entry(path, name, mode=_changed_mode(usual, self._copy.chmod))
        else:
            below, lost_some = self._below(path, name, parents)
            # A folder that holds nothing but our output is ours too, and was not there before the first build.
            if below or is_named or not (lost_some or is_excluded):
                mode = _changed_mode(_FOLDER_MODE, self._copy.chmod)
                # A folder that can be read must also be open, and its owner has to fill it.
                yield _Entry(path, name, is_folder=True, mode=mode | (mode & 0o444) >> 2 | 0o700)
                yield from below

    def _below(self, folder: Path, name: str, parents: tuple[Path, ...]) -> tuple[list[_Entry], bool]:
        if folder.resolve() in parents:
            fix = "Remove that link, or name it under `exclude`."
            raise Refusal("invalid-input", f"{folder} is a link to a folder that holds it.", fix)
        inside, before = (*parents, folder.resolve()), len(self._left_out)
        children = sorted(os.listdir(folder))
        below = [entry for child in children for entry in self.entries(folder / child, f"{name}/{child}", inside)]
        return below, len(self._left_out) > before

    def _exclusion_of(self, path: Path, is_folder: bool) -> tuple[bool, bool]:
        """Whether the user excluded it, and whether a later pattern may take back something inside it."""
        relative = path.relative_to(self._source).as_posix()
        if relative != "." and self._is_excluded_by_spec(f"{relative}/" if is_folder else relative):
            return True, False
        in_context = os.path.relpath(path, self._copy.context) if self._copy.context else "."
        lists = ((self._excluded, relative), (self._ignored, in_context))
        excluding = [(patterns, name) for patterns, name in lists if name != "." and patterns.excludes(name)]
        return bool(excluding), all(patterns.may_take_back_from(name) for patterns, name in excluding)

    def _reason_to_leave_out(self, path: Path, is_named: bool, stays_a_link: bool) -> str | None:
        if not is_named and (kind := own_output(path)):
            return f"cudakiln's own {kind}"
        if stays_a_link:
            return None
        if not path.exists():
            return f"a link to {os.readlink(path)!a}, which does not exist" if path.is_symlink() else "it is gone"
        if not (path.is_file() or path.is_dir()):
            return "not a regular file"
        if is_named and self._copy.context and not path.resolve().is_relative_to(Path(self._copy.context).resolve()):
            return "a link out of Docker's context"
        if self._secrets and path.resolve() in self._secrets:
            return "a secret"
        return "credentials" if not is_named and holds_credentials(path) else None

    def _leave_out(self, path: Path, reason: str) -> None:
        self._left_out.append(f"{os.path.relpath(path)!a} ({reason})")


def _ignore_list(copy: Copy) -> DockerPatterns:
    usual = Path(copy.context or "", ".dockerignore")
    file = copy.ignore_file or (usual if copy.context and usual.is_file() else None)
    return DockerPatterns(decode(read_input(file)).split("\n") if file else (), str(file))


def _changed_mode(mode: int, change: str | None) -> int:
    """As chmod would change it. The builder must still be able to read its copy."""
    if change and change.isdigit():
        return int(change, 8) | stat.S_IRUSR
    for who, operator, letters in re.findall(r"([ugoa]*)([-+=])([rwxX]*)", change or ""):
        scope = sum({"u": 0o700, "g": 0o070, "o": 0o007}[each] for each in set((who or "a").replace("a", "ugo")))
        rights = set(letters.replace("X", "x" if mode & 0o111 else ""))
        bits = scope & sum({"r": 0o444, "w": 0o222, "x": 0o111}[each] for each in rights)
        mode = {"+": mode | bits, "-": mode & ~bits, "=": mode & ~scope | bits}[operator]
    return mode | stat.S_IRUSR


def _exclusion(patterns: tuple[str, ...]) -> Callable[[str], bool]:
    if not patterns:
        return lambda _path: False
    import pathspec

    try:
        return pathspec.GitIgnoreSpec.from_lines(patterns).match_file
    except ValueError as error:
        raise Refusal("invalid-input", f"`exclude`: {error}.", "Write the pattern as in .gitignore.") from error


def _copy(entry: _Entry, copy: Path, check: Callable[[], None]) -> str:
    digest = hashlib.sha256()
    with entry.source.open("rb") as source, copy.open("wb") as target:
        while chunk := source.read(2**22):
            check()
            digest.update(chunk)
            target.write(chunk)
    copy.chmod(entry.mode)
    return digest.hexdigest()
