"""Note what this Python process looks for and loads, so that a build knows what a check's result rests on.

Only a build puts this folder on PYTHONPATH. Every Python that a check starts then imports it.
"""

from __future__ import annotations

import atexit
import contextlib
import functools
import importlib
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from typing import Any

_LOG = os.environ.get("CUDAKILN_TRACE")
_noted: set[str] = set()


def _note(*lines: str) -> None:
    new = [line for line in lines if line not in _noted]
    _noted.update(new)
    if new and _LOG:
        # Written at once, as a helper process is often killed.
        with contextlib.suppress(OSError), open(_LOG, "ab") as log:
            log.write(os.fsencode("".join(f"{line}\n" for line in new)))


class _Watcher:
    """Sees every search for a module or a distribution, also one that fails, and finds nothing itself."""

    @staticmethod
    def find_spec(name: str, path: Any = None, target: Any = None) -> None:
        _note(f"module:{name.partition('.')[0]}")

    @staticmethod
    def find_distributions(context: Any = None) -> Iterator[Any]:
        if getattr(context, "name", None):
            _note(f"distribution:{re.sub(r'[-_.]+', '-', context.name).lower()}")
        # Python 3.8 calls `next` on it.
        return iter(())


def _note_programs(command: Any) -> None:
    """Any word of a command may name a program, as in `which hipcc`."""
    words = command if isinstance(command, (list, tuple)) else [command]
    text = " ".join(os.fsdecode(word) for word in words if isinstance(word, (str, bytes, os.PathLike)))
    _note(*(f"program:{word}" for word in re.findall(r"[\w+.-]+", text[:2000])))


def _watching(function: Any, position: int, keyword: str) -> Any:
    @functools.wraps(function)
    def watched(*arguments: Any, **options: Any) -> Any:
        _note_programs(arguments[position] if len(arguments) > position else options.get(keyword))
        return function(*arguments, **options)

    return watched


def _watch_plugins() -> None:
    """Which groups of entry points are asked for. Any other way of reading them counts as asking for all."""
    metadata: Any = importlib.import_module("importlib.metadata")
    select, read = metadata.entry_points, metadata.Distribution.entry_points.fget
    selecting: list[object] = []

    def entry_points(**choice: Any) -> Any:
        _note(f"plugins:{choice.get('group', '*')}")
        selecting.append(choice)
        try:
            return select(**choice)
        finally:
            selecting.pop()

    def of_one(distribution: Any) -> Any:
        if not selecting:
            _note("plugins:*")
        return read(distribution)

    metadata.entry_points, metadata.Distribution.entry_points = entry_points, property(of_one)


def _note_files() -> None:
    # A lazy module answers getattr by importing, so its own dictionary is read.
    files = []
    for module in list(sys.modules.values()):
        with contextlib.suppress(AttributeError, TypeError):
            files.append(object.__getattribute__(module, "__dict__").get("__file__"))
    with open("/proc/self/maps", errors="replace") as maps:
        files += [line[line.index("/") :].rstrip("\n") for line in maps if "/" in line]
    _note(*(f"file:{file}" for file in files if isinstance(file, str)))


def _start() -> None:
    sys.meta_path.insert(0, _Watcher)
    shutil.which = _watching(shutil.which, 0, "cmd")
    os.system = _watching(os.system, 0, "command")
    subprocess.Popen.__init__ = _watching(subprocess.Popen.__init__, 1, "args")  # type: ignore[method-assign]
    if sys.version_info >= (3, 8):
        _watch_plugins()
    atexit.register(_note_files)

    # The image's own sitecustomize, which this one hid, gets its turn.
    path, ours = sys.path[:], sys.modules.pop(__name__)
    sys.path[:] = [entry for entry in path if entry != os.path.dirname(__file__)]
    try:
        importlib.import_module(__name__)
    except ImportError:
        sys.modules[__name__] = ours
    sys.path[:0] = [entry for entry in path if entry not in sys.path]


if __name__ == "sitecustomize":
    _start()
