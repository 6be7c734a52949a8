"""Reuse a check that passed in an earlier build, while all that it used is unchanged.

The host keeps one file of passes for each set of system, toolkit and conda packages. What can differ within it is the
wheels and the copied files. A traced run says which of those a check looked for, found or not.
"""

from __future__ import annotations

import hashlib
import json
import os
import re
import shutil
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from . import distributions
from .distributions import Distribution
from .node import read_text
from .registry import Check

TRACING_FOLDER = str(Path(__file__).with_name("tracing"))

# Stands for the packages that can change any process without being asked for.
_EVERY_CHECK = "*"
# Python loads the first two by itself, and frameworks search the last for libraries.
_FOUND_UNASKED = {"module:sitecustomize", "module:usercustomize", "module:nvidia"}
_PLUGIN_GROUP = re.compile(r"^\[(?!console_scripts\]|gui_scripts\])(.+)\]", re.MULTILINE)
_ANY_PLUGIN = "plugins:*"
# These read entry points without the trace seeing which.
_READ_ANY_PLUGIN = {"module:pkg_resources", "module:importlib_metadata"}
# torch and DeepSpeed look for these as they are imported, and use them only to print reports. The quick checks run
# again when one changes, which proves that import. The slow ones need not.
_ONLY_FOR_REPORTS = {"module:tabulate", "module:pydot"}
_KEPT_PASSES = 3


def _digest(*values: Any) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:32]


def _content_digest(path: Path) -> str:
    digest = hashlib.sha256()
    for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
        digest.update(os.fsencode(file) + b"\0")
        if file.is_file() and os.access(file, os.R_OK):
            with file.open("rb") as stream:
                while True:
                    block = stream.read(1 << 20)
                    if not block:
                        break
                    digest.update(block)
    return digest.hexdigest()


def _is_under(path: str, folder: str) -> bool:
    return os.path.join(path, "").startswith(os.path.join(folder, ""))


def _module_key(relative: str) -> str:
    """numpy/core.py and numpy.libs/blas.so both belong to numpy."""
    return f"module:{relative.partition('/')[0].partition('.')[0]}"


def _hides_a_program(script: Path) -> bool:
    """A link to the script itself, such as the one in /stack/bin, is no other program."""
    itself = os.path.realpath(script)
    others = [folder for folder in os.get_exec_path() if os.path.realpath(Path(folder, script.name)) != itself]
    return shutil.which(script.name, path=os.pathsep.join(others)) is not None


def _keys_of(distribution: Distribution) -> set[str]:
    """The ways in which a check can come to use it."""
    keys = {f"distribution:{distribution.name}"}
    for file in distribution.files:
        if not file.startswith(("../", "/")):
            keys.add(_EVERY_CHECK if file.endswith(".pth") else _module_key(file))
            continue
        path = Path(os.path.normpath(distribution.folder.parent / file))
        if path.parent.name == "bin":
            keys.add(_EVERY_CHECK if _hides_a_program(path) else f"program:{path.name}")
        elif not {"share", "etc"} & set(path.parts):  # a library or a header
            keys.add(_EVERY_CHECK)
    for group in _PLUGIN_GROUP.findall(distribution.text("entry_points.txt")):
        keys.update([f"plugins:{group}", _ANY_PLUGIN])
    return keys | {_EVERY_CHECK} if keys & _FOUND_UNASKED else keys


class Inventory:
    """What the image has on Python's path, by the keys that a trace notes."""

    def __init__(self, folders: list[str], copied: list[str]) -> None:
        self._folders = folders
        self._copied = copied
        self._held: dict[str, list[str]] = {}
        for distribution in distributions.installed(folders):
            # The record has each file's hash. Those of the other files in its folder tell where the wheel came from.
            lines = [line for line in distribution.text("RECORD").splitlines() if ".dist-info/" not in line]
            metadata = [distribution.text(name) for name in ("METADATA", "entry_points.txt")]
            digest = _digest(str(distribution.folder), sorted(lines), metadata)
            for key in _keys_of(distribution):
                self._held.setdefault(key, []).append(digest)
        # What has no record under Python's own prefix came from conda or a command, which the host accounts for.
        outside = [folder for folder in folders if not _is_under(folder, sys.prefix)]
        self._entries: dict[str, list[Path]] = {}
        for entry in (entry for folder in outside for entry in sorted(Path(folder).glob("*"))):
            self._entries.setdefault(_module_key(entry.name), []).append(entry)

    def uses(self, trace: Iterable[str]) -> list[str]:
        keys = {_EVERY_CHECK}
        for line in trace:
            kind, _, file = line.partition(":")
            if kind != "file":
                keys.add(line)
                continue
            keys.update(_module_key(file[len(each) + 1 :]) for each in self._folders if file.startswith(f"{each}/"))
            if any(_is_under(file, folder) for folder in self._copied):
                keys.add(line)
        return sorted(keys | {_ANY_PLUGIN} if keys & _READ_ANY_PLUGIN else keys)

    def digest(self, keys: list[str]) -> str:
        return _digest([self._state(key) for key in keys])

    def _state(self, key: str) -> list[str]:
        if key.startswith("file:"):
            return [_content_digest(Path(key.partition(":")[2]))]
        recorded = self._held.get(key, [])
        # A copied module has no record, so it is read.
        loose = [path for path in self._entries.get(key, []) if not recorded or self._is_copied(path)]
        return [*recorded, *map(_content_digest, loose)]

    def _is_copied(self, path: Path) -> bool:
        return any(_is_under(str(path), copied) or _is_under(copied, str(path)) for copied in self._copied)


def _python_path() -> list[str]:
    folders = [*os.environ.get("PYTHONPATH", "").split(os.pathsep), *sys.path]
    return list(dict.fromkeys(os.path.normpath(folder) for folder in folders if folder))


class Passes:
    """The file that `--reuse` names: {"copied": [paths], "passes": {check: [the newest passes]}}."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self._document = json.loads(file.read_bytes())
        self._passes: dict[str, list[dict[str, Any]]] = self._document.setdefault("passes", {})
        self._inventory = Inventory(_python_path(), self._document.get("copied", []))

    def earlier(self, check: Check) -> str | None:
        """The detail of a pass that still holds."""
        for kept in self._passes.get(_identity(check), []):
            if kept["digest"] == self._inventory.digest(kept["uses"]):
                return str(kept["detail"])
        return None

    def keep(self, check: Check, detail: str, trace: Path) -> None:
        lines = read_text(trace).splitlines()
        # With no file noted the tracing did not run to its end, and nothing is known of what the check used.
        if not any(line.startswith("file:") for line in lines):
            return
        own = [check.part] if check.part else check.arguments if check.name == "compiled" else []
        uses = self._inventory.uses([*lines, *(f"distribution:{distributions.normal_name(name)}" for name in own)])
        if check.slow:
            uses = [key for key in uses if key not in _ONLY_FOR_REPORTS]
        kept = self._passes.setdefault(_identity(check), [])
        kept[:] = [{"uses": uses, "digest": self._inventory.digest(uses), "detail": detail}, *kept][:_KEPT_PASSES]

    def save(self) -> None:
        self._file.write_text(json.dumps(self._document))


def tracing_variables(trace: Path) -> dict[str, str]:
    path = os.pathsep.join(filter(None, [TRACING_FOLDER, os.environ.get("PYTHONPATH")]))
    return {"CUDAKILN_TRACE": str(trace), "PYTHONPATH": path}


def _identity(check: Check) -> str:
    return f"{check.label} {_digest(check.arguments)}"
