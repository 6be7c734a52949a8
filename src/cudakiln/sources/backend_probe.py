"""Run as a script in a copy of a project: ask its build back end for the metadata, and note which files it read.

Usage: backend_probe.py BACKEND BACKEND_PATHS OUTPUT_FOLDER. It imports nothing of cudakiln's.
"""

import contextlib
import importlib
import importlib.machinery
import json
import os
import sys
from pathlib import Path
from typing import Any
from unittest import mock

# setup.py imports these to describe what it compiles. They are gigabytes, and say nothing about requirements.
_STAND_INS = ("torch", "numpy", "Cython", "pybind11", "tensorflow", "jax")


class StandIns:
    """Gives a mock for each of those modules that is not installed."""

    def __init__(self, cuda_home: Path) -> None:
        self.cuda_home = cuda_home

    def find_spec(self, name: str, *_: object) -> Any:
        known = name.partition(".")[0] in _STAND_INS
        return importlib.machinery.ModuleSpec(name, self, is_package=True) if known else None  # type: ignore[arg-type]

    def create_module(self, spec: Any) -> Any:
        from setuptools import Extension  # type: ignore[import-untyped, unused-ignore]
        from setuptools.command.build_ext import build_ext  # type: ignore[import-untyped, unused-ignore]

        def extension(name: str, *_: object, **__: object) -> Any:
            return Extension(name, [])

        builder = type("BuildExtension", (build_ext,), {"with_options": classmethod(lambda cls, **_: cls)})
        module = mock.MagicMock(name=spec.name, __path__=[], __spec__=spec, __version__="2.8.0", __name__=spec.name)
        # A mock makes up no name of this form.
        module.__config__, module.__file__ = mock.MagicMock(), str(self.cuda_home / "__init__.py")
        module.version.cuda, module.version.hip = "12.8", None
        module.cuda.is_available.return_value = False
        module.get_include.return_value = "."
        module.cythonize.return_value = []
        for holder in (module, module.utils.cpp_extension):
            holder.CUDA_HOME, holder.ROCM_HOME, holder.HIP_HOME = str(self.cuda_home), None, None
            holder.CUDAExtension = holder.CppExtension = holder.Pybind11Extension = extension
            holder.BuildExtension = holder.build_ext = builder
        return module

    def exec_module(self, module: Any) -> None:
        """A mock has no code."""


def main(backend_name: str, backend_paths: str, output: Path) -> None:
    nvcc = output / "cuda/bin/nvcc"
    nvcc.parent.mkdir(parents=True)
    nvcc.write_text("#!/bin/sh\necho 'Cuda compilation tools, release 12.8, V12.8.93'\n")
    nvcc.chmod(0o755)
    sys.meta_path.append(StandIns(output / "cuda"))
    sys.path[:0] = map(os.path.abspath, json.loads(backend_paths))
    opened: set[str] = set()

    def note(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and isinstance(arguments[0], str | os.PathLike):
            opened.add(os.path.relpath(arguments[0]))

    # A project among whose folders setuptools refuses to choose still has requirements.
    with contextlib.suppress(ImportError, AttributeError):
        mock.patch("setuptools.discovery.ConfigDiscovery._ensure_no_accidental_inclusion").start()
    sys.addaudithook(note)
    module, _, attribute = backend_name.partition(":")
    backend = importlib.import_module(module)
    backend = getattr(backend, attribute) if attribute else backend
    folder = backend.prepare_metadata_for_build_wheel(str(output))
    answer = {"opened": sorted(opened), "metadata": (output / folder / "METADATA").read_text(encoding="utf-8")}
    (output / "answer.json").write_text(json.dumps(answer))


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], Path(sys.argv[3]))
