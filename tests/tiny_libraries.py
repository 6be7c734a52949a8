"""Small real shared libraries, with the sonames and symbol versions of the large ones."""

import subprocess
import tempfile
from pathlib import Path


def write(path, text="", mode=0o644):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(mode)
    return path


def library(path, defines=(), *, calls=(), needs=(), soname=None, version=True, rpath=None, runpath=None, **extra):
    """As in NVIDIA's libraries, the one symbol version is the soname unless `version` gives another, or is False."""
    soname = soname or path.name
    path.parent.mkdir(parents=True, exist_ok=True)
    source = "".join(f"int {name}(void) {{ return {extra.get('returns', 0)}; }}\n" for name in defines)
    source += "".join(f"int {name}(void); int (*uses_{name})(void) = {name};\n" for name in calls)
    command = ["gcc", "-shared", "-fPIC", "-O1", "-o", path, f"-Wl,-soname,{soname},--no-as-needed"]
    if rpath or runpath:
        command.append(f"-Wl,--{'disable' if rpath else 'enable'}-new-dtags,-rpath,{rpath or runpath}")
    with tempfile.TemporaryDirectory() as folder:
        if defines and version:
            script = f"{soname if version is True else version} {{ global: {'; '.join(defines)}; }};"
            command.append(f"-Wl,--version-script={write(Path(folder, 'versions'), script)}")
        code = write(Path(folder, "library.c"), source + extra.get("source", ""))
        subprocess.run([*command, *extra.get("flags", ()), code, *needs], check=True)
    return path


def cublas(folder, major, *, old=False):
    """libcublas and the libcublasLt that it needs, of which an older one lacks a function."""
    functions = ["cublasLtCreate"] + ([] if old else ["cublasLtGetStatusString"])
    light = library(folder / f"libcublasLt.so.{major}", functions)
    return library(
        folder / f"libcublas.so.{major}", ["cublasCreate"], calls=functions, needs=[light], runpath="$ORIGIN"
    )


def causes_of(findings):
    return [finding.cause for finding in findings]
