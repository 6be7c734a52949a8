"""The thing that `doctor` examines: its variables, files, loader and Python, wherever its commands run."""

import contextlib
import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from cudakiln.catalog import Catalog
from cudakiln.diagnose.binaries.loader import Loader
from cudakiln.diagnose.binaries.loader_files import Files, MountedFiles
from cudakiln.diagnose.doctor.probe_files import Answer, Run, ShellFiles, unreadable
from cudakiln.model.errors import Refusal

_VARIABLES = (
    *("CUDA_HOME", "CUDA_PATH", "CUDA_ROOT", "CUDA_DIR", "XLA_FLAGS", "LD_LIBRARY_PATH", "LD_PRELOAD", "LIBRARY_PATH"),
    *("CC", "CXX", "CFLAGS", "LDFLAGS"),
)
_MANIFEST = "/cudakiln/image.json"
_PROGRAMS = ("python", "python3", "nvcc", "c++", "cc", "gcc")
_SURVEY = "printf '\\0%s' " + " ".join(
    [*(f'"${name}"' for name in _VARIABLES), *(f'"$(command -v {name})"' for name in _PROGRAMS)]
)
# Images often keep their Python off the PATH until a login script has run.
_USUAL_PYTHONS = ("/opt/conda/bin/python", "/opt/venv/bin/python")
# With -c the working folder leads sys.path, where a user's json.py would hide the real one.
_WITHOUT_WORKING_FOLDER = "import sys; sys.path = [folder for folder in sys.path if folder]\n"


@dataclass(frozen=True)
class Python:
    """As probe_python.py describes it. The defaults stand for no Python at all."""

    program: str | None = None
    version: str | None = None
    prefix: str | None = None
    compiler: str = ""
    user_site: bool = False
    folders: list[str] = field(default_factory=list)
    packages: dict[str, str] = field(default_factory=dict)
    imports: list[str] = field(default_factory=list)
    records: dict[str, str] = field(default_factory=dict)
    libraries: list[str] = field(default_factory=list)
    # Those of the definitions that are installed.
    frameworks: list[str] = field(default_factory=list)

    def built_with(self, framework: str, key: str) -> str | None:
        """A number from a framework's record of its build, written as an assignment or as a pair."""
        match = re.search(rf"\b{key}['\"]?(?::[^=\n]*)?\s*[=,]\s*['\"](\d[\d.]*)", self.records.get(framework, ""))
        return match and match[1]

    @property
    def torch_cuda(self) -> str | None:
        return self.built_with("torch", "cuda")


@dataclass(frozen=True)
class Subject:
    run: Run
    files: Files
    is_image: bool
    variables: Mapping[str, str]
    programs: Mapping[str, str]
    python: Python
    # Plain facts for the reader, among them what was not checked.
    notes: list[str] = field(default_factory=list)

    @cached_property
    def loader(self) -> Loader:
        folders = re.split("[:;]", self.variables["LD_LIBRARY_PATH"])
        preload = self.variables["LD_PRELOAD"].replace(":", " ").split()
        return Loader(self.files, [folder for folder in folders if folder], self.python.program, preload)

    @cached_property
    def manifest(self) -> dict[str, Any] | None:
        """What an image that cudakiln built says of itself."""

        def read() -> dict[str, Any] | None:
            with contextlib.suppress(OSError, ValueError, TypeError):
                return dict(json.loads(self.files.read(_MANIFEST, 0, 2**18)))
            return None

        return self.look(read) if self.is_image else None

    def look(self, work: Callable[[], Answer]) -> Answer:
        """Do work that reads files and has no other effect: in an image it runs more than once."""
        return self.files.settle(work) if isinstance(self.files, ShellFiles) else work()

    def first(self, *paths: str) -> str | None:
        return next(iter(self.look(lambda: [path for path in paths if self.files.real(path)])), None)


def local_subject(run: Run, catalog: Catalog, python: str | None = None) -> Subject:
    variables, programs = _survey(run)
    described = _describe(run, python, catalog) if python else Python()
    if isinstance(described, str):
        raise Refusal("invalid-input", f"{python} does not run as Python 3.6 or later: {described}", "Check the path.")
    return Subject(
        run, MountedFiles({"/": Path("/")}), is_image=False, variables=variables, programs=programs, python=described
    )


def image_subject(run: Run, catalog: Catalog) -> Subject:
    variables, programs = _survey(run)
    files = ShellFiles(run)
    usual = files.settle(lambda: list(filter(files.real, _USUAL_PYTHONS)))
    python, notes = Python(), []
    for program in dict.fromkeys(filter(None, (programs["python"], programs["python3"], *usual))):
        described = _describe(run, program, catalog)
        if isinstance(described, str):
            notes.append(f"Not checked: {program}, which does not run as Python 3.6 or later: {described}")
        elif described.frameworks:
            python = described
            break
        elif not python.program:
            python = described
    return Subject(run, files, is_image=True, variables=variables, programs=programs, python=python, notes=notes)


def _survey(run: Run) -> tuple[dict[str, str], dict[str, str]]:
    result = run(["/bin/sh", "-c", _SURVEY])
    values = result.stdout.split("\0")[1:]
    if result.code or len(values) != len(_VARIABLES) + len(_PROGRAMS):
        raise unreadable(result)
    return dict(zip(_VARIABLES, values, strict=False)), dict(zip(_PROGRAMS, values[len(_VARIABLES) :], strict=True))


def _describe(run: Run, program: str, catalog: Catalog) -> Python | str:
    """The environment, or why it could not be described."""
    script = _WITHOUT_WORKING_FOLDER + Path(__file__).with_name("probe_python.py").read_text()
    result = run([program, "-B", "-c", script])
    for line in result.stdout.splitlines():
        if line.startswith('{"program"'):
            facts = json.loads(line)
            installed = {catalog.framework_of(name) for name in (*facts["packages"], *facts["imports"])}
            return Python(**facts, frameworks=[name for name in catalog.frameworks if name in installed])
    return (result.stderr.strip() or "it printed no description").splitlines()[-1][:300]
