"""Which of the project's files a build depends on, apart from the Python code that runs from the checkout."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from cudakiln.build.lock_files import beside
from cudakiln.host import watched
from cudakiln.host.watched import NATIVE_SOURCE, REQUIREMENT_FILE, Watched, WatchedFolder
from cudakiln.model.plan import Plan
from cudakiln.model.spec import as_copy
from cudakiln.project.setup_files import set_up_script
from cudakiln.render.steps import local_folders
from cudakiln.sources.local_source import SourceFolder, build_files_text

# The importer also reads these, for evidence. An edit of one is no change of the requirements.
_ONLY_EVIDENCE = re.compile(r"(?i)(?!setup\.py$).*\.(py|ipynb|md|rst)|readme.*")
_COMPILES = re.compile(
    r"(?i)extension|ext.modules|cmake|meson|maturin|scikit.build|cython|cffi|rust|cmdclass|hooks|\bbuild *="
)
_BUILDS_IT = re.compile(r"(hatch_|pdm_|_)?build[\w-]*(\.py|/.*\.py)|(.*/)?cmake/.*|.*\.(h|hpp|c|cpp|cu|cuh|pyx)\.\w+")


class Watch:
    """Made before the build, so that an edit during the build shows as a change afterwards."""

    def __init__(self, plan: Plan, spec_file: Path | None, project: Path, read: Iterable[Path]) -> None:
        self._spec_file, self._project = spec_file, project
        copies = [*(copy for _, copy in plan.spec.copies), *map(as_copy, plan.spec.mounts.values())]
        archives = [each.url for each in plan.packages.python if each.is_local]
        named = [Path(path) for path in (*(copy.source for copy in copies), *archives)]
        read = [path for path in read if not _ONLY_EVIDENCE.fullmatch(path.name)]
        self._files = watched.watch_files([*read, *(path for path in named if path.suffix != ".py")], project)
        self._folders = {".": watched.watch_folder(project, has_native_code=False, is_top=True)}
        self._packages = {name: os.path.relpath(path, project) for name, path in local_folders(plan).items()}
        self._read_by: dict[str, list[str]] = {}
        for name, place in self._packages.items():
            if (project / place).is_dir():
                self._add_package(name, Path(os.path.normpath(project / place)))

    def _add_package(self, name: str, root: Path) -> None:
        paths, native_folders = _read_by_its_build(root)
        files = watched.watch_files(paths, self._project)
        folders: dict[str, WatchedFolder] = {
            os.path.relpath(folder, self._project): watched.watch_folder(
                folder, has_native_code=folder in native_folders, is_top=folder == root
            )
            for folder in {root, *native_folders}
        }
        self._files |= files
        self._folders |= folders
        self._read_by[name] = [*files, *folders]

    def save(self, link: Path, flags: Mapping[str, Any], *, spec_was_saved: bool) -> None:
        """The build itself writes the lock, and for `add` and `remove` the spec."""
        lock = beside(str(self._spec_file)) if self._spec_file else None
        written = [path for path in (lock, self._spec_file if spec_was_saved else None) if path]
        record = Watched(
            build=link.resolve().name,
            project=os.path.relpath(self._project.resolve(), link.parent.resolve()),
            spec=self._spec_file.name if self._spec_file else None,
            flags=dict(flags),
            files=self._files | watched.watch_files(written, self._project),
            folders=self._folders,
            packages=self._packages,
            read_by=self._read_by,
        )
        watched.write_watched(link, record)


def _read_by_its_build(root: Path) -> tuple[list[Path], set[Path]]:
    """A local package's build files and its extensions' sources, and the folders that hold the second."""
    names, text = SourceFolder.scan(root, as_project=True).files, build_files_text(root)
    build_files = ("MANIFEST.in", set_up_script(names))
    found = [name for name in names if REQUIREMENT_FILE.fullmatch(name) or name in build_files]
    # A script that is installed as it is, and is no entry point, runs from the image.
    quoted = set(re.findall(r"[\w./-]+", text)) if re.search(r"script.files|\bscripts\s*=|shared.scripts", text) else ()
    found += [name for name in names if name in quoted and _is_script(root / name)]
    native = (
        [name for name in names if NATIVE_SOURCE.fullmatch(os.path.basename(name))] if _COMPILES.search(text) else []
    )
    folders = {(root / name).parent for name in native}
    if native:
        generators = {each for each in folders if each != root and not (each / "__init__.py").exists()}
        found += [name for name in names if _BUILDS_IT.fullmatch(name)]
        found += [name for name in names if re.search(r"gen[^/]*\.py$", name) and (root / name).parent in generators]
    return [root / name for name in (*found, *native)], folders


def _is_script(path: Path) -> bool:
    with path.open("rb") as stream:
        return stream.read(2) == b"#!"
