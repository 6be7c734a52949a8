"""Telling a project's logs, checkpoints and data from its source, where no .gitignore says which they are."""

import os
import re
from pathlib import Path

from cudakiln.host.git import tracked_files
from cudakiln.host.watched import NATIVE_SOURCE

_LOG = re.compile(r"(?i).*\.(log|out|err)(\.\d+)?|.*\.[oe]\d+|events\.out\.tfevents\..*|core\.\d+")
_WEIGHTS = re.compile(r"(?i).*\.(ckpt|pt|safetensors|gguf|distcp|chk|keras)|.*\.pth(\.tar)?|pytorch_model.*\.bin")
# Those that wandb, MLflow, Lightning, Hydra, submitit and transformers make.
_RUN_FOLDER = re.compile(r"wandb|mlruns|lightning_logs|multirun|\.hydra|\.submitit|checkpoint-\d+")
_CODE = re.compile(r"(?i).*\.(pyi?|sh|so|a|toml|cfg|in)|.*\.so\.[\d.]+|(licen[cs]e|readme|requirements).*")
_LARGE_BYTES = 5 * 2**20


class Results:
    """Whatever git tracks is source, and so is what a package holds that could be its data."""

    def __init__(self, root: Path, build_files: str, *, as_project: bool) -> None:
        self._root, self._as_project = root, as_project
        self._named = set(re.findall(r"[\w-][\w.-]*|\*\.\w+", build_files))
        names = [Path(name) for name in tracked_files(root)]
        folders = {name.parent for name in names}
        self._tracked = {each.as_posix() for each in (*names, *folders, *(up for it in folders for up in it.parents))}

    def kind_of(self, path: Path, name: str) -> str | None:
        """Why it is no source, if it is none. `name` is its path from the root."""
        if name in self._tracked or path.name in self._named:
            return None
        in_package = any((self._root / each / "__init__.py").exists() for each in Path(name).parents)
        if path.is_dir():
            if _RUN_FOLDER.fullmatch(path.name) and not (path / "__init__.py").exists():
                return "logs and checkpoints"
            is_open = self._as_project and "/" not in name and not in_package
            return "data or results, with no code" if is_open and not _holds_code(path) else None
        if in_package and f"*{path.suffix}" in self._named:
            return None
        if _LOG.fullmatch(path.name) or _WEIGHTS.fullmatch(path.name):
            return "logs and checkpoints"
        is_large = not (in_package or _is_code(path.name)) and path.stat().st_size > _LARGE_BYTES
        return "large, and not tracked by git" if self._as_project and is_large else None


def is_result(name: str) -> bool:
    """Whether the name is that of a log, a checkpoint, or a folder of them."""
    return any(kind.fullmatch(name) for kind in (_LOG, _WEIGHTS, _RUN_FOLDER))


def _is_code(name: str) -> bool:
    return bool(_CODE.fullmatch(name) or NATIVE_SOURCE.fullmatch(name))


def _holds_code(folder: Path) -> bool:
    return any(_is_code(name) for _, _, names in os.walk(folder) for name in names)
