"""Stands in for c++ while DeepSpeed builds an op. Usage: quick_compiler.py CACHE COMPILER ARGUMENTS...

Every source is still compiled, without optimisation or debug data. Most of an op's compile time goes to parsing
torch's headers once for each source, so they are precompiled. A source that two ops share is compiled once.
This file runs as a script, and imports nothing of ours.
"""

from __future__ import annotations

import contextlib
import hashlib
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

TORCH_HEADER = "torch/extension.h"
ROOM_FOR_HEADER = 1 << 30

# The same for every op, as GCC refuses a header that was precompiled for another processor or without OpenMP.
_FLAGS = ["-O0", "-g0", "-w", "-pipe", "-fopenmp", "-march=native"]
_TORCH_MACROS = ("-DTORCH_API", "-DPYBIND11", "-D_GLIBCXX")
_INCLUDE = re.compile(r'^\s*#\s*include\s*[<"]([^>"]+)', re.MULTILINE)


def includes_torch(source: Path, folders: list[Path], seen: set[Path]) -> bool:
    seen.add(source)
    for name in _INCLUDE.findall(source.read_text(errors="replace")):
        if name == TORCH_HEADER:
            return True
        paths = (folder / name for folder in (source.parent, *folders))
        header = next((path.resolve() for path in paths if path.is_file()), None)
        if header and header not in seen and includes_torch(header, folders, seen):
            return True
    return False


def _take(arguments: list[str], flag: str) -> str | None:
    """Remove a flag and its value."""
    if flag not in arguments:
        return None
    index = arguments.index(flag)
    arguments.pop(index)
    return arguments.pop(index)


def _precompiled(cache: Path, compiler: str, flags: list[str]) -> list[str]:
    """Flags that use the header. GCC checks that it suits each source, and reads the plain one where it does not."""
    standard = [flag for flag in flags if flag.startswith("-std=")][-1:]
    folder = cache / "".join(["header", *standard])
    header, finished = folder / "torch.h", folder / "finished"
    try:
        folder.mkdir()  # the first compile to get here builds it; a file lock would fail on some scratch disks
    except FileExistsError:
        while not finished.exists():
            time.sleep(0.1)
    else:
        try:
            if shutil.disk_usage(cache).free >= ROOM_FOR_HEADER:
                header.write_text(f"#include <{TORCH_HEADER}>\n")
                shared = [flag for flag in flags if not flag.startswith("-D") or flag.startswith(_TORCH_MACROS)]
                if subprocess.call([compiler, *shared, "-c", "-x", "c++-header", header, "-o", f"{header}.part"]) == 0:
                    os.rename(f"{header}.part", f"{header}.gch")
        finally:
            finished.touch()
    return ["-include", str(header)] if os.path.exists(f"{header}.gch") else []


def forget_unfinished(cache: Path) -> None:
    """Remove a header whose build was killed, or the next op would wait for it."""
    for folder in cache.glob("header*"):
        if not (folder / "finished").exists():
            shutil.rmtree(folder)


def _object_name(source: Path, flags: list[str]) -> str:
    text = source.read_text(errors="replace")
    unused = () if "TORCH_EXTENSION_NAME" in text else ("-DTORCH_EXTENSION_NAME=",)
    defining = sorted(
        {flag for flag in flags if flag.startswith(("-D", "-U", "-std=")) and not flag.startswith(unused)}
    )
    return hashlib.sha256(repr([str(source), text, defining]).encode()).hexdigest() + ".o"


def main(cache: Path, compiler: str, arguments: list[str]) -> int:
    if "-c" not in arguments or "-o" not in arguments or "-MF" not in arguments:  # a link, or a question
        return subprocess.call([compiler, *arguments])
    source, output, dependencies = (Path(str(_take(arguments, flag))) for flag in ("-c", "-o", "-MF"))
    flags = [flag for flag in arguments if flag != "-MMD"] + _FLAGS
    dependencies.write_text(f"{output}:\n")
    kept = cache / _object_name(source, flags)
    if kept.exists():
        shutil.copyfile(kept, output)
        return 0
    own_folders = [Path(flag[2:]) for flag in flags if flag.startswith("-I")]
    if includes_torch(source, own_folders, set()):
        flags += _precompiled(cache, compiler, flags)
    status = subprocess.call([compiler, *flags, "-c", source, "-o", output])
    if status == 0:
        with contextlib.suppress(OSError):
            os.link(output, kept)
    return status


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2], sys.argv[3:]))
