"""A project's code as it is now, for a job that starts later. Its data and its results are left where they are."""

import hashlib
import io
import os
import re
import tarfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from cudakiln.host.credential_files import holds_credentials
from cudakiln.host.git import GitIgnored, tracked_files
from cudakiln.host.own_output import own_output
from cudakiln.host.watched import NATIVE_SOURCE
from cudakiln.model.errors import Refusal
from cudakiln.sources.local_source import is_leftover
from cudakiln.sources.results import is_result

# For a package that lies outside the project. templates/checkout.py looks there first.
BESIDE = ".cudakiln-beside"
_PROGRAM = re.compile(r"(?i).*\.(pyi?|sh|bash|sbatch|jl|r|lua|m)")
_SETTINGS = re.compile(
    r"(?i).*\.(ya?ml|toml|json5|jsonnet|cfg|ini|gin|conf|j2|jinja2?|args)|.*(conf|cfg|param|zero|ds_).*\.json"
)
_SETTINGS_FOLDER = re.compile(r"(?i)(.*[_-])?(conf|configs?|cfgs?|settings|recipes?|hparams|options|params)([_-].*)?")
_DATA_FOLDER = re.compile(r"(?i)data|datasets?|results|outputs?|logs|runs|checkpoints|ckpts?")
_LARGEST_FILE, _MOST_FILES, _MOST_BYTES = 2 * 2**20, 50_000, 500 * 2**20


@dataclass
class FrozenCode:
    # By each one's path in the archive.
    files: dict[str, Path] = field(default_factory=dict)
    credentials: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, project: Path, beside: Sequence[Path] = ()) -> "FrozenCode":
        code = cls()
        for root, prefix in ((project, "."), *((each, f"./{BESIDE}/{each.name}") for each in beside)):
            for path in _Choice(root).files(root):
                name = f"{prefix}/{path.relative_to(root).as_posix()}"
                if holds_credentials(path):
                    code.credentials.append(name[2:])
                else:
                    code.files[name] = path
                if len(code.files) > _MOST_FILES:
                    raise _too_much(project)
        return code

    def write(self, folder: Path) -> str:
        """The archive, and the two lists that templates/jobs/frozen_code.sh reads. Returns a digest of the code."""
        sums, size = [], 0
        with tarfile.open(folder / "code.tar", "w") as tar:
            for name, path in self.files.items():
                member = tarfile.TarInfo(name)
                if path.is_dir():
                    member.type, member.linkname = (
                        tarfile.SYMTYPE,
                        os.path.relpath(path.resolve(), path.parent.resolve()),
                    )
                    tar.addfile(member)
                    continue
                data = path.read_bytes()
                member.size, member.mode = len(data), path.stat().st_mode & 0o777 | 0o600
                tar.addfile(member, io.BytesIO(data))
                sums.append(f"{hashlib.sha256(data).hexdigest()}  {name}\n")
                if (size := size + len(data)) > _MOST_BYTES:
                    raise _too_much(path.parent)
        folders = {".", *(f"./{each}" for name in self.files for each in Path(name).parents[:-1])}
        (folder / "folders.txt").write_text("".join(f"{name}\n" for name in sorted(folders)), encoding="utf-8")
        (folder / "code.sha256").write_text("".join(sums), encoding="utf-8")
        return hashlib.sha256("".join(sums).encode()).hexdigest()


def _too_much(folder: Path) -> Refusal:
    message = f"The code round {folder} is over {_MOST_FILES} files or {_MOST_BYTES >> 20} MB, too much to freeze."
    return Refusal("input-too-large", message, "Name the data in .gitignore, or on the cluster itself add --live.")


class _Choice:
    """Programs, their settings, what packages hold, and the other small files that git tracks."""

    def __init__(self, root: Path) -> None:
        self._root, self._ignored = root, GitIgnored(root)
        self._tracked = {f"{root}/{name}" for name in tracked_files(root)}

    def files(self, folder: Path, *, in_package: bool = False, in_settings: bool = False) -> Iterator[Path]:
        entries = list(os.scandir(folder))
        in_package = in_package or (folder != self._root and os.path.exists(folder / "__init__.py"))
        in_data = not in_package and any(map(_DATA_FOLDER.fullmatch, folder.relative_to(self._root).parts[:1]))
        is_all_settings = all(_SETTINGS.fullmatch(entry.name) or entry.is_dir() for entry in entries)
        if not in_package:
            entries = self._candidates(entries, in_data=in_data, in_settings=in_settings)
        is_beside_code = folder == self._root or any(_PROGRAM.fullmatch(entry.name) for entry in entries)
        takes_settings = not in_data and (in_settings or is_beside_code or is_all_settings)
        for entry in sorted(filter(_can_be_listed, entries), key=lambda entry: entry.name):
            is_program = _PROGRAM.fullmatch(entry.name) or NATIVE_SOURCE.fullmatch(entry.name)
            path = Path(entry.path)
            if entry.is_dir():
                if entry.is_symlink():
                    yield from (
                        [path] if entry.path in self._tracked and path.resolve().is_relative_to(self._root) else []
                    )
                elif self._may_hold_code(path, in_package=in_package):
                    is_settings = in_settings or bool(_SETTINGS_FOLDER.fullmatch(entry.name))
                    yield from self.files(path, in_package=in_package, in_settings=is_settings)
            elif is_program:
                yield from [path] if entry.is_file() else []
            elif takes_settings and (_SETTINGS.fullmatch(entry.name) or (in_settings and entry.name.endswith(".json"))):
                # One that git ignores, such as a local.yaml, is still what the job reads.
                yield from [path] if _is_small(entry) else []
            elif entry.path in self._tracked or ((in_package or _is_script(entry)) and not self._ignored.has(path)):
                yield from [path] if _is_small(entry) and not is_result(entry.name) else []

    def _candidates(
        self, entries: "list[os.DirEntry[str]]", *, in_data: bool, in_settings: bool
    ) -> "list[os.DirEntry[str]]":
        """A folder may have a million files of data, so each ending is judged once, and no path is made for them."""
        endings = [entry.name.rpartition(".")[2] for entry in entries]
        kinds = (_PROGRAM, NATIVE_SOURCE) if in_data else (_PROGRAM, NATIVE_SOURCE, _SETTINGS)
        wanted = {each for each in set(endings) if any(kind.fullmatch(f"a.{each}") for kind in kinds)}

        def is_other(entry: "os.DirEntry[str]", ending: str) -> bool:
            is_json = ending == "json" and (in_settings or _SETTINGS.fullmatch(entry.name))
            return bool(is_json) or ending == entry.name or entry.path in self._tracked

        both = zip(entries, endings, strict=True)
        return [
            entry for entry, end in both if end in wanted or entry.is_dir() or (not in_data and is_other(entry, end))
        ]

    def _may_hold_code(self, path: Path, *, in_package: bool) -> bool:
        name = path.relative_to(self._root).as_posix()
        if not os.access(path, os.R_OK | os.X_OK) or is_leftover(path, name) or own_output(path):
            return False
        if (path / "__init__.py").exists():
            return True
        return not (self._ignored.has(path) or (is_result(path.name) and not in_package) or holds_credentials(path))


def _can_be_listed(entry: "os.DirEntry[str]") -> bool:
    return entry.name.isprintable() and "\\" not in entry.name


def _is_small(entry: "os.DirEntry[str]") -> bool:
    return entry.is_file() and entry.stat().st_size <= _LARGEST_FILE


def _is_script(entry: "os.DirEntry[str]") -> bool:
    if "." in entry.name or not (entry.is_file() and os.access(entry.path, os.X_OK)):
        return False
    with open(entry.path, "rb") as stream:
        return stream.read(2) == b"#!"
