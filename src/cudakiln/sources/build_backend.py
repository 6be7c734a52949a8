"""Asking a project's build back end what it requires. That runs the project's code, so the answer is kept."""

import json
import re
import shutil
import sys
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from packaging.metadata import parse_email

from cudakiln.formats.text import decode
from cudakiln.host.cache_access import private_cache, write_in_cache
from cudakiln.host.files import sha256
from cudakiln.host.folders import cache_folder
from cudakiln.model.lock import digest_of
from cudakiln.project.setup_files import BackendFailed, Metadata, build_tools
from cudakiln.project.toml_files import items_at, load_toml, name_in, table_at

if TYPE_CHECKING:
    from cudakiln.host.context import Context

_BUILD_FILES = ("pyproject.toml", "setup.py", "setup.cfg")
# The probe stands in for these.
_NOT_INSTALLED = re.compile(r"torch.*|tensorflow|jax(lib)?|triton|nvidia-.*|numpy|oldest-supported-numpy")
_HOSTS_OWN = re.compile("UV_|PIP_|CUDA|CONDA|PYTHON|VIRTUAL_ENV")
# Larger files are data, which no back end reads for this.
_LARGEST_COPY = 2 * 2**20


def remembered(folder: Path) -> Metadata | None:
    """The last answer, if no file that the back end read has changed."""
    try:
        entry = json.loads(_entry(folder).read_text())
        unchanged = all(sha256(folder / name) == digest for name, digest in entry["read"].items())
        return _metadata(entry["metadata"]) if unchanged else None
    except (OSError, ValueError, KeyError):
        return None


def ask(folder: Path, context: "Context") -> Metadata:
    """In a copy, as a setup.py may write to its folder."""
    from cudakiln.sources.git_version import history_files
    from cudakiln.sources.indexes import uv_command
    from cudakiln.sources.local_source import SourceFolder

    work = Path(tempfile.mkdtemp(dir=context.scratch))
    names = SourceFolder.scan(folder, as_project=True).files
    for name in names:
        copy = work / "source" / name
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(folder / name, copy) if (folder / name).stat().st_size <= _LARGEST_COPY else copy.touch()
    for name, content in history_files(folder, "project").items():
        # The copy of a read-only file is read-only too.
        (work / "source" / name).unlink(missing_ok=True)
        (work / "source" / name).write_bytes(content)
    system = table_at(load_toml(_text(folder / "pyproject.toml"), str(folder / "pyproject.toml")), "build-system")
    tools = build_tools(system.get("requires"), _text(folder / "setup.py"))
    command = [
        *uv_command(),
        *("run", "--quiet", "--no-project", "--isolated", "--python", sys.executable, "--cache-dir", str(work / "uv")),
        *(
            f"--with={tool}"
            for tool in (*tools, "setuptools", "wheel", "packaging")
            if not _NOT_INSTALLED.fullmatch(name_in(tool))
        ),
        *(["--offline"] if context.web.offline else []),
        *("python", "-P", str(Path(__file__).with_name("backend_probe.py"))),
        str(system.get("build-backend", "setuptools.build_meta:__legacy__")),
        json.dumps(items_at(system, "backend-path", str)),
        str(work / "answer"),
    ]
    variables = {name: value for name, value in context.children.environment.items() if not _HOSTS_OWN.match(name)}
    variables["SETUPTOOLS_SCM_PRETEND_VERSION"] = "0"
    if mirror := context.settings.mirrors.get("pypi"):
        variables["UV_DEFAULT_INDEX"] = context.settings.with_login(mirror)
    result = context.children.capture(command, env=variables, cwd=work / "source", timeout=600)
    if result.code:
        lines = "\n    ".join(context.settings.redact(result.stderr).strip().splitlines()[-12:])
        raise BackendFailed(
            "invalid-input",
            f"The build back end of {folder} can't say what the package requires.\n    {lines}",
            "Mend its setup.py, or name a requirements file as `env`.",
        )
    answer = json.loads((work / "answer/answer.json").read_text())
    read = {name: sha256(folder / name) for name in set(answer["opened"]) & set(names)}
    write_in_cache(_entry(folder), json.dumps({"read": read, "metadata": answer["metadata"]}))
    return _metadata(answer["metadata"])


def _entry(folder: Path) -> Path:
    digest = digest_of([_text(folder / name) for name in _BUILD_FILES])
    return private_cache(cache_folder()) / "project-metadata" / f"{digest}.json"


def _text(path: Path) -> str:
    return decode(path.read_bytes()) if path.is_file() else ""


def _metadata(text: str) -> Metadata:
    fields = parse_email(text)[0]
    extras: dict[str, list[str]] = {name: [] for name in fields.get("provides_extra", [])}
    requires: list[str] = []
    for line in fields.get("requires_dist", []):
        extra = re.search(r"""(?: *;| and) *extra *== *["']([^"']+)["'] *$""", line)
        (extras.setdefault(extra[1], []) if extra else requires).append(line[: extra.start()] if extra else line)
    return Metadata(fields.get("name"), fields.get("requires_python"), requires, extras)
