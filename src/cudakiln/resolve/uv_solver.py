"""Python requirements, solved by uv for the image's Python and glibc."""

import json
import re
import sys
import tempfile
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from packaging.utils import canonicalize_name

from cudakiln.host import process
from cudakiln.model.errors import KilnError, Refusal
from cudakiln.model.versions import number
from cudakiln.resolve.indexes import Indexes, uv_command, uv_environment

_NEWEST_MANYLINUX = 40


@dataclass(frozen=True)
class Solution:
    # A package from a local archive has no version here.
    versions: dict[str, str | None]
    required_by: dict[str, set[str]]
    # Whether something asked for an extra that its package does not have.
    lost_extras: bool

    def closure(self, roots: set[str]) -> set[str]:
        reached = set(roots)
        while more := {name for name, parents in self.required_by.items() if parents & reached} - reached:
            reached |= more
        return reached


@dataclass(frozen=True)
class Problem:
    requirements: Sequence[str]
    constraints: Sequence[str] = ()
    # Already in the image, by name and version. They satisfy requirements, and have none of their own.
    installed: Mapping[str, str] = field(default_factory=dict)
    preferred: Mapping[str, str] = field(default_factory=dict)
    # Packages that must come from one index.
    homes: Mapping[str, str] = field(default_factory=dict)


def solve(problem: Problem, indexes: Indexes) -> Solution:
    plan, context = indexes.plan, indexes.context
    folder = Path(tempfile.mkdtemp(dir=context.scratch))
    pins = [f"{name} @ {_stand_in(folder, name, version).as_uri()}" for name, version in problem.installed.items()]
    (folder / "constraints.txt").write_text("\n".join([*problem.constraints, *pins]) + "\n")
    (folder / "pyproject.toml").write_text(_project(problem, indexes))
    # uv keeps what its output file already holds, where it can.
    output = folder / "solution.txt"
    output.write_text("".join(f"{name}=={version}\n" for name, version in problem.preferred.items()))
    glibc = min(number(plan.base.glibc).minor, _NEWEST_MANYLINUX)
    command = [
        *uv_command(),
        *("pip", "compile", "pyproject.toml", "--constraint", "constraints.txt", "--output-file", output.name),
        *("--python", sys.executable, "--python-version", plan.python),
        *("--python-platform", f"{plan.target.arch}-manylinux_2_{glibc}"),
        *("--no-header", "--annotation-style", "line", "--cache-dir", str(context.scratch / "uv")),
    ]
    with_login = context.settings.with_login
    index_variables = {
        "UV_DEFAULT_INDEX": with_login(indexes.url("pypi")),
        "UV_INDEX": " ".join(map(with_login, indexes.own.values())),
    }
    result = process.capture(command, env=uv_environment() | index_variables, cwd=folder)
    if result.code:
        raise _failure(context.settings.redact(result.stderr), problem)
    versions: dict[str, str | None] = {}
    required_by = {}
    for name, version, via in re.findall(r"^([\w.-]+)(?:==(\S+)| @ \S+)[^#\n]*(?:# via (.*))?$", result.stdout, re.M):
        if canonicalize_name(name) not in problem.installed:
            versions[canonicalize_name(name)] = version or None
            required_by[str(canonicalize_name(name))] = {parent.strip() for parent in via.split(",")}
    return Solution(versions, required_by, "does not have an extra" in result.stderr)


def _project(problem: Problem, indexes: Indexes) -> str:
    lines = [
        '[project]\nname = "cudakiln-image"\nversion = "0"',
        f"dependencies = {json.dumps(list(problem.requirements), ensure_ascii=False)}",
    ]
    lines += ["[tool.uv.sources]", *(f'{name} = {{index = "{home}"}}' for name, home in problem.homes.items())]
    for home in set(problem.homes.values()):
        url = indexes.context.settings.with_login(indexes.url(home))
        lines.append(f'[[tool.uv.index]]\nname = "{home}"\nurl = {json.dumps(url)}\nexplicit = true')
    return "\n".join(lines) + "\n"


def _stand_in(folder: Path, name: str, version: str) -> Path:
    """An empty wheel, which is how uv can be told that a package is there already."""
    stem = f"{name.replace('-', '_')}-{version}"
    path = folder / f"{stem}-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as wheel:
        wheel.writestr(f"{stem}.dist-info/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
    return path


def _failure(stderr: str, problem: Problem) -> KilnError:
    lines = [line.rstrip()[:300] for line in stderr.replace("cudakiln-image", "the image").splitlines() if line.strip()]
    text = "\n    ".join(lines if len(lines) < 20 else [*lines[:4], "...", *lines[-14:]])
    if re.search(r"No module named '?torch", stderr):
        return Refusal(
            "unsolvable", f"A package needs torch to build.\n    {text}", "List it under `compiled`, not `pip`."
        )
    if re.search(r"Failed to (fetch|download `)|error sending request", stderr):
        return KilnError(
            "network-unreachable",
            f"An index can't be read.\n    {text}",
            "Set a proxy or a mirror in the settings file.",
        )
    held = [f"{name} {version}" for name, version in problem.installed.items() if re.search(rf"\b{name}[=<>]", stderr)]
    fix = f"conda gives {', '.join(held)}; a pin under `pip` replaces that." if held else "Loosen or drop a pin."
    return Refusal("unsolvable", f"The Python packages don't fit together.\n    {text}", fix)
