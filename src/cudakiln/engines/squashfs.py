"""unsquashfs, for reading an image. We write our own: see packing/."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from cudakiln.engines import namespace
from cudakiln.engines.apptainer import Apptainer
from cudakiln.engines.host_tools import fetch_tool, fetched, which
from cudakiln.host.context import Context
from cudakiln.host.process import Children, Command, Output

_OLDEST = (4, 5)


@dataclass(frozen=True)
class Squashfs:
    folder: Path
    children: Children = field(default_factory=Children, compare=False)

    def unpack(self, archive: Path, folder: Path, output: Output, *, offset: int = 0) -> None:
        options = ["-quiet", "-no-progress", "-no-xattrs", "-force", "-offset", str(offset), "-dest", str(folder)]
        # A distribution's root has folders that not even their owner may write to.
        command: Command = [*namespace.root_if_possible(), self.folder / "unsquashfs", *options, archive]
        self.children.stream(command, output, env={"PATH": os.defpath, "LC_ALL": "C.UTF-8"}, label="unsquashfs")

    def read(self, archive: Path, offset: int, path: str) -> str | None:
        result = self.children.capture([self.folder / "unsquashfs", "-offset", str(offset), "-cat", archive, path])
        return None if result.code else result.stdout


def find_squashfs(engine: Apptainer | None, children: Children | None = None) -> Squashfs | None:
    children = children or Children()
    for folder in (*(engine.helper_folders if engine else ()), fetched("squashfs-tools"), fetched("apptainer")):
        program = which("unsquashfs", folder)
        if program and _is_recent(program, children):
            return Squashfs(program.parent, children)
    return None


def get_squashfs(engine: Apptainer | None, context: Context) -> Squashfs:
    found = find_squashfs(engine, context.children)
    return found or Squashfs(fetch_tool("squashfs-tools", context), context.children)


def _is_recent(program: Path, children: Children) -> bool:
    version = re.search(r"version (\d+)\.(\d+)", children.capture([program, "-version"]).stdout)
    if version is None or (int(version[1]), int(version[2])) < _OLDEST:
        return False
    # Its help ends with the compressions that it can read. From 4.7 on, only the long one does.
    helps = (children.capture([program, option]) for option in ("-help", "-help-all"))
    return any("zstd" in text.stdout + text.stderr for text in helps)
