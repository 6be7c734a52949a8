"""A package's source folder as an archive: the same bytes for the same contents, whatever was run in the folder."""

import gzip
import io
import os
import re
import tarfile
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from cudakiln.host.credential_files import holds_credentials
from cudakiln.host.git import GitIgnored, repository_of
from cudakiln.host.own_files import FOLDER_IN_PROJECT, OWN_SPEC
from cudakiln.host.own_output import own_output
from cudakiln.model.errors import Refusal
from cudakiln.project.setup_files import set_up_script
from cudakiln.sources.results import Results

# templates/checkout.py leaves such links beside the code that loads a compiled file by its path.
LINKS_INTO_IMAGE = ("/compiled/lib/", "/extras/lib/")
_FILE_TIME = 946684800
_TOOL_LEFTOVERS = re.compile(
    r"\.git|\.hg|\.venv|\.pixi|\.tox|\.nox|\.eggs|__pycache__|\.(mypy|pytest|ruff)_cache|\.ipynb_checkpoints|.*\.egg-info"
)
# What setuptools and other back ends write. Anything else in these two folders is the package's own.
_BUILD_PRODUCTS = {
    "build": re.compile(r"lib|(lib|temp|bdist)\.(linux|macosx|win).*|scripts-3.*|__editable__.*"),
    "dist": re.compile(r".*-[0-9].*\.(whl|tar\.gz|egg)|\.gitignore"),
}
# uv turns down a whole archive for one such name. Surrogates stand for bytes that are not UTF-8.
_UNFIT_NAME = re.compile(r"[\x00-\x1f\x7f\\:\ud800-\udfff]|[. ]\Z")


@dataclass(frozen=True)
class SourceFolder:
    root: Path
    # Relative to the root, in a fixed order.
    files: tuple[str, ...]
    # For each reason, the paths that the user might miss.
    left_out: Mapping[str, list[str]]

    @classmethod
    def scan(cls, root: Path, *, as_project: bool = False, is_published: bool = False) -> "SourceFolder":
        """People run their work in a project's folder, so what git ignores there is taken for data and results.

        In a published repository, what looks like a credential is a test's input, and stays.
        """
        ignored = GitIgnored(root) if as_project else None
        results = None if is_published else Results(root, build_files_text(root), as_project=as_project)
        left_out: dict[str, list[str]] = {}

        def visit(folder: Path, parents: tuple[Path, ...]) -> Iterator[str]:
            for path in sorted(folder.iterdir()):
                name = path.relative_to(root).as_posix()
                if is_leftover(path, name):
                    continue
                reason = "ignored by git" if ignored and ignored.has(path) else _obstacle(path, parents, as_project)
                if results and not reason:
                    reason = results.kind_of(path, name) or ("credentials" if holds_credentials(path) else None)
                if reason:
                    left_out.setdefault(reason, []).append(name)
                elif path.is_dir():
                    yield from visit(path, (*parents, path.resolve()))
                elif path.is_file():
                    yield name

        return cls(root, tuple(visit(root, (root.resolve(),))), left_out)

    def remarks(self) -> list[str]:
        return [f"left out {_some(names)}: {reason}." for reason, names in self.left_out.items()]

    def pack(self, file: Path, added: Mapping[str, bytes] | None = None) -> None:
        """`added` files take the place of any of the same name."""
        added = added or {}
        with (
            file.open("wb") as raw,
            gzip.GzipFile("", "wb", 0, raw, mtime=0) as zipped,
            tarfile.open(fileobj=zipped, mode="w") as tar,
        ):
            for name in (name for name in self.files if name not in added):
                path = self.root / name
                with path.open("rb") as contents:
                    tar.addfile(_member(name, path.stat().st_size, _mode(path)), contents)
            for name, data in added.items():
                tar.addfile(_member(name, len(data), 0o644), io.BytesIO(data))


def build_files_text(root: Path) -> str:
    script = set_up_script(os.listdir(root))
    paths = (root / name for name in ("pyproject.toml", script, "setup.cfg", "MANIFEST.in", "CMakeLists.txt"))
    return "\n".join(path.read_text(encoding="utf-8", errors="replace") for path in paths if path.is_file())


def is_leftover(path: Path, name: str) -> bool:
    top, _, rest = name.partition("/")
    return bool(
        _TOOL_LEFTOVERS.fullmatch(path.name)
        or name in (OWN_SPEC, FOLDER_IN_PROJECT)
        or (path.is_symlink() and os.readlink(path).startswith(LINKS_INTO_IMAGE))
        or (top in _BUILD_PRODUCTS and _BUILD_PRODUCTS[top].fullmatch(rest) and not _is_package(path))
        or _holds_only_builds(path)
        or os.path.isfile(path / "pyvenv.cfg")
        or os.path.isfile(path / "conda-meta/history")
    )


def _holds_only_builds(path: Path) -> bool:
    return os.path.isdir(path / ".builds") and all(map(own_output, path.iterdir()))


def _is_package(folder: Path) -> bool:
    return os.path.isfile(folder.parent / "__init__.py")


def _obstacle(path: Path, parents: tuple[Path, ...], as_project: bool) -> str | None:
    if os.path.exists(path) and not os.access(path, os.R_OK | (os.X_OK if path.is_dir() else 0)):
        raise Refusal("invalid-input", f"Can't read {path}, which is in a local package.", "Move it, or allow reading.")
    if own_output(path):
        return "cudakiln's own output"
    if _UNFIT_NAME.search(path.name):
        return "a name that the installer can't unpack"
    if not os.path.exists(path):
        return "a link to nothing"
    if path.is_symlink() and path.is_dir():
        if any(parent.is_relative_to(path.resolve()) for parent in parents):
            return "a link to a folder that holds it"
        if as_project and not path.resolve().is_relative_to(repository_of(parents[0])):
            return "a link to a folder outside the project"
    return None


def _some(names: Iterable[str]) -> str:
    shown = [name if name.isprintable() else ascii(name) for name in names]
    return ", ".join(shown[:6]) + (f" and {len(shown) - 6} more" if len(shown) > 6 else "")


def _mode(path: Path) -> int:
    return 0o755 if path.stat().st_mode & 0o100 else 0o644


def _member(name: str, size: int, mode: int) -> tarfile.TarInfo:
    member = tarfile.TarInfo(f"source/{name}")
    member.size, member.mtime, member.mode = size, _FILE_TIME, mode
    return member
