"""Reading the environment file or project folder that a user names, with the files round it."""

import dataclasses
import os
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import tomli_w

from cudakiln.catalog import Catalog
from cudakiln.formats.credentials import without_credentials
from cudakiln.formats.text import decode
from cudakiln.host.credential_files import start_of_file
from cudakiln.host.files import MAX_INPUT_BYTES, open_input, read_input
from cudakiln.model.errors import Refusal
from cudakiln.project.contents import NO_OPTIONS, ProjectFiles, ReadOptions
from cudakiln.project.environment import Environment, read_environment, read_project_folder
from cudakiln.project.folders import LOCK_NAMES
from cudakiln.project.setup_files import Metadata
from cudakiln.workflows.reading import QUIETLY, EnvReading

# A lock lists the files of every platform.
_MAX_LOCK_BYTES = 8 * MAX_INPUT_BYTES


def load_environment(
    path: str | Path, catalog: Catalog, options: ReadOptions = NO_OPTIONS, reading: EnvReading = QUIETLY
) -> Environment:
    """`-` is standard input, whose includes are looked for in the current folder."""
    folder = folder_of(path)
    files = dataclasses.replace(
        files_in(folder), ask_backend=lambda name: _ask_backend((folder / name).resolve(), catalog, reading)
    )
    if os.path.isdir(Path(path).expanduser()):
        return read_project_folder(f"The folder {folder.resolve()}", catalog, files, options)
    return read_environment(_text(path), "The input" if str(path) == "-" else str(path), catalog, files, options)


def files_in(folder: Path) -> ProjectFiles:
    def read(name: str) -> str | None:
        return _text((folder / name).absolute()) if os.path.isfile(folder / name) else None

    def names(name: str) -> list[str] | None:
        return (
            sorted(os.listdir(folder / name))
            if os.path.isdir(folder / name) and os.access(folder / name, os.R_OK)
            else None
        )

    def packed(name: str) -> list[str]:
        from cudakiln.sources.local_source import SourceFolder

        return list(SourceFolder.scan((folder / name).resolve(), as_project=True).files)

    def start_of(name: str) -> str:
        return start_of_file(folder / name)

    return ProjectFiles(
        read,
        names,
        lambda name: os.path.exists(folder / name),
        packed=packed,
        start_of=start_of,
        export_uv_lock=_export_uv_lock,
    )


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


def _ask_backend(folder: Path, catalog: Catalog, reading: EnvReading) -> Metadata | None:
    from cudakiln.sources import build_backend

    answer = build_backend.remembered(folder)
    if answer or reading.backend == "never":
        return answer
    from cudakiln.engines.session import open_context

    reading.say(f"Running the build back end of {folder}, to learn what it requires.")
    with open_context(catalog, offline=reading.backend == "offline") as context:
        return build_backend.ask(folder, context)


def _export_uv_lock(lock: dict[str, Any], options: Sequence[str]) -> str:
    """In a folder of its own, so that no setting or file of the project has a say."""
    from cudakiln.host import process
    from cudakiln.sources.indexes import uv_command, uv_environment

    packages = lock["package"]
    for file in (file for each in packages for file in (each.get("sdist", {}), *each.get("wheels", ())) if file):
        # PyTorch's index gives some files no hash, and uv would download them for one. We read only the versions.
        file.setdefault("hash", f"sha256:{'0' * 64}")
    own = [each["name"] for each in packages if "." in each.get("source", {}).values()]
    command = [*uv_command(), "export", "--frozen", "--offline", "--no-cache", "--format", "pylock.toml"]
    command += ["--no-default-groups", "--no-emit-project" if own else "--all-packages", *options]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "uv.lock").write_text(tomli_w.dumps(lock), encoding="utf-8")
        project = {"project": {"name": own[0], "version": "0"}} if own else {"tool": {"uv": {"workspace": {}}}}
        Path(folder, "pyproject.toml").write_text(tomli_w.dumps(project), encoding="utf-8")
        result = process.capture([*command, "--project", folder], env=uv_environment(os.environ))
    if result.code:
        reason = without_credentials(result.stderr.replace(f"{folder}/", "").strip())[:400]
        raise Refusal(
            "invalid-input", f"uv can't read the uv.lock: {reason}", "Run `uv lock`, or name another file as `env`."
        )
    return result.stdout
