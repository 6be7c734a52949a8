"""Telling what cudakiln wrote from the user's files, by content: the output folder may have any name, or be shared."""

import os
from pathlib import Path

from cudakiln.host.folders import cache_folder
from cudakiln.host.own_files import FOLDER_IN_PROJECT, PREFIX

_BUILDS = ".builds"
IGNORE_HEADING = "# Written by cudakiln, so that git leaves its own files here alone."
_LOCK_HEADING = b"# Written by `cudakiln lock`"


def own_output(path: Path) -> str | None:
    """What kind of output this file, link or folder is, or None if it is the user's."""
    if path.is_symlink() and path.parent.resolve() / _BUILDS in Path(os.path.realpath(path)).parents:
        return "images"
    if path.name.startswith(PREFIX) or path.name == FOLDER_IN_PROJECT:
        return "record"
    if path.is_dir():
        if path.name == _BUILDS and _holds_builds(path):
            return "images"
        if path.parent.name == "recipes" and _holds_recipes(path):
            return "recipes"
        return "cache" if path.samefile(_existing(cache_folder())) else None
    if path.name == ".gitignore" and _starts_with(path, IGNORE_HEADING.encode()):
        return "record"
    if path.suffix == ".yaml" and _is_lock(path):
        return "lock"
    if ".summary" in path.name and (path.parent / _BUILDS).is_dir():
        return "matrix summary"
    return None


def _holds_builds(folder: Path) -> bool:
    """SourceHut keeps its CI manifests in a folder of the same name."""
    return not any(name.endswith((".yml", ".yaml")) for name in os.listdir(folder))


def _holds_recipes(folder: Path) -> bool:
    return _is_lock(folder / "lock.yaml") or ((folder / "layers").is_dir() and (folder / "spec.yaml").is_file())


def _is_lock(path: Path) -> bool:
    return _starts_with(path, _LOCK_HEADING)


def _starts_with(path: Path, heading: bytes) -> bool:
    if not (path.is_file() and os.access(path, os.R_OK)):
        return False
    with path.open("rb") as stream:
        return heading in stream.read(len(heading) + 32)


def _existing(folder: Path) -> Path:
    return folder if folder.exists() else Path(os.devnull)
