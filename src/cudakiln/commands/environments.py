"""Reading the environment file or project folder that a user names, with the files round it."""

import os
import re
from pathlib import Path

from cudakiln.catalog import Catalog
from cudakiln.commands.request import Backend
from cudakiln.commands.table import tell
from cudakiln.host.credential_files import start_of_file
from cudakiln.host.files import MAX_INPUT_BYTES, open_input, read_input
from cudakiln.model.errors import Refusal
from cudakiln.readers.environment import Environment, read_environment, read_project_folder
from cudakiln.readers.folders import LOCK_NAMES
from cudakiln.readers.packages import AS_VERSION_1, Files, Options
from cudakiln.readers.setup_files import Metadata
from cudakiln.readers.text import decode

# A lock lists the files of every platform.
_MAX_LOCK_BYTES = 8 * MAX_INPUT_BYTES


def load_environment(
    path: str | Path, catalog: Catalog, options: Options = AS_VERSION_1, backend: Backend = "never"
) -> Environment:
    """`-` is standard input, whose includes are looked for in the current folder."""
    folder = folder_of(path)

    def read(name: str) -> str | None:
        return _text((folder / name).absolute()) if os.path.isfile(folder / name) else None

    def names(name: str) -> list[str] | None:
        return (
            sorted(os.listdir(folder / name))
            if os.path.isdir(folder / name) and os.access(folder / name, os.R_OK)
            else None
        )

    def ask_backend(name: str) -> Metadata | None:
        return _ask_backend((folder / name).resolve(), catalog, backend)

    def packed(name: str) -> list[str]:
        from cudakiln.resolve.local_source import SourceFolder

        return list(SourceFolder.scan((folder / name).resolve(), as_project=True).files)

    def start_of(name: str) -> str:
        return start_of_file(folder / name)

    files = Files(read, names, lambda name: os.path.exists(folder / name), ask_backend, packed, start_of)
    if os.path.isdir(Path(path).expanduser()):
        return read_project_folder(f"The folder {folder.resolve()}", catalog, files, options)
    return read_environment(_text(path), "The input" if str(path) == "-" else str(path), catalog, files, options)


def remarks_on(environment: Environment) -> list[str]:
    """Its changes, with the packages that are left out for one reason on one line where they are many."""
    alike: dict[str, list[str]] = {}
    for change in environment.changes:
        found = re.fullmatch(r"Left out (\S+): (.*)", change)
        alike.setdefault(found[2] if found else change, []).append(change)
    lines = []
    for reason, changes in alike.items():
        names = (change.removeprefix("Left out ").partition(": ")[0] for change in changes)
        lines += [f"Left out {', '.join(names)}: {reason}"] if len(changes) > 3 else changes
    return lines


def folder_of(path: str | Path) -> Path:
    """The folder from which an environment's own paths start."""
    place = Path(path).expanduser()
    return place if os.path.isdir(place) else place.parent


def _text(path: str | Path) -> str:
    if Path(path).name not in LOCK_NAMES:
        return decode(read_input(path))
    with open_input(path) as stream:
        data = stream.read(_MAX_LOCK_BYTES + 1)
    if len(data) > _MAX_LOCK_BYTES:
        message = f"{path} is larger than the limit of {_MAX_LOCK_BYTES >> 20} MB."
        raise Refusal("input-too-large", message, "Check that it is the right file.")
    return decode(data)


def _ask_backend(folder: Path, catalog: Catalog, backend: Backend) -> Metadata | None:
    from cudakiln.resolve import build_backend

    answer = build_backend.remembered(folder)
    if answer or backend == "never":
        return answer
    from cudakiln.engines.session import open_context

    tell(f"Running the build back end of {folder}, to learn what it requires.")
    with open_context(catalog, offline=backend == "offline") as context:
        return build_backend.ask(folder, context)
