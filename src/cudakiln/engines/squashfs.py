"""mksquashfs and unsquashfs."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from cudakiln.engines import namespace
from cudakiln.engines.apptainer import Apptainer
from cudakiln.engines.host_tools import fetch_tool, fetched, which
from cudakiln.host import process
from cudakiln.host.process import Output
from cudakiln.resolve.context import Context

# docs/performance.md has the measurements behind these. A bare `-comp zstd` means level 15, which is slower than gzip.
COMPRESSIONS = {
    "zstd": ("-comp", "zstd", "-Xcompression-level", "3", "-b", "1M"),
    "gzip": ("-comp", "gzip", "-Xcompression-level", "4", "-b", "1M"),
    # For the layers that are unpacked again before they reach an image.
    "quick": ("-comp", "zstd", "-Xcompression-level", "1", "-b", "256K"),
}
_OLDEST = (4, 5)


@dataclass(frozen=True)
class Squashfs:
    folder: Path

    def pack(
        self,
        tree: Path,
        archive: Path,
        compression: str,
        output: Output,
        *,
        offset: int = 0,
        as_folder: bool = False,
        time: int | None = None,
        all_times: bool = False,
    ) -> None:
        """Pack the contents of `tree`, or with `as_folder` the folder itself. An existing archive is appended to.

        `time` is the archive's own, and the latest that a file may have; with `all_times`, every file's.
        """
        options = [
            "-quiet",
            "-no-progress",
            "-no-recovery",
            "-no-xattrs",
            "-all-root",
            "-root-mode",
            "755",
            "-exit-on-error",
        ]
        options += ["-mem", "512M", "-offset", str(offset), *(["-keep-as-directory"] if as_folder else [])]
        variables = {}
        if time is not None and all_times:
            options += ["-all-time", str(time), "-mkfs-time", str(time)]
        elif time is not None:
            variables["SOURCE_DATE_EPOCH"] = str(time)
        self._run(["mksquashfs", tree, archive, *options, *COMPRESSIONS[compression]], output, variables)

    def unpack(
        self,
        archive: Path,
        folder: Path,
        output: Output,
        *,
        offset: int = 0,
        only: Sequence[str] = (),
        without: str | None = None,
    ) -> None:
        """`only` and `without` may hold wildcards."""
        options = ["-quiet", "-no-progress", "-no-xattrs", "-force", "-offset", str(offset), "-dest", str(folder)]
        options += ["-exclude-list", without, ";"] if without else []
        self._run(["unsquashfs", *options, archive, *only], output, {})

    def read(self, archive: Path, offset: int, path: str) -> str | None:
        result = process.capture([self.folder / "unsquashfs", "-offset", str(offset), "-cat", archive, path])
        return None if result.code else result.stdout

    def list_files(self, archive: Path, offset: int, each: Output) -> None:
        """One line a file, as `ls -l` would give."""
        self._run(["unsquashfs", "-offset", str(offset), "-dest", "", "-lln", archive], each, {})

    def _run(self, words: Sequence[str | Path], output: Output, variables: dict[str, str]) -> None:
        # A distribution's root has files that not even their owner may read, such as Rocky's /etc/shadow.
        prefix = namespace.root_if_possible()
        environment = {"PATH": os.defpath, "LC_ALL": "C.UTF-8", **variables}
        process.stream([*prefix, self.folder / words[0], *words[1:]], output, env=environment, label=str(words[0]))


def find_squashfs(engine: Apptainer | None) -> Squashfs | None:
    for folder in (*(engine.helper_folders if engine else ()), fetched("squashfs-tools"), fetched("apptainer")):
        program = which("mksquashfs", folder)
        if program and program.with_name("unsquashfs").exists() and _is_recent(program):
            return Squashfs(program.parent)
    return None


def get_squashfs(engine: Apptainer | None, context: Context) -> Squashfs:
    return find_squashfs(engine) or Squashfs(fetch_tool("squashfs-tools", context))


def _is_recent(program: Path) -> bool:
    version = re.search(r"version (\d+)\.(\d+)", process.capture([program, "-version"]).stdout)
    if version is None or (int(version[1]), int(version[2])) < _OLDEST:
        return False
    # Asked for a compressor that it lacks, it lists those that it has.
    listing = process.capture([program, "/dev/null", "/dev/null", "-comp", "none-such"])
    return "zstd" in listing.stdout + listing.stderr
