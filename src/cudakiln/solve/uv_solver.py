"""Python requirements, solved by uv for the image's Python and glibc."""

import dataclasses
import re
import sys
import tempfile
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import tomli_w
from packaging.utils import canonicalize_name

from cudakiln.host.process import Result
from cudakiln.model.errors import KilnError, NoSolution
from cudakiln.model.requirement import Requirement, key_of
from cudakiln.model.versions import number
from cudakiln.project.setup_files import WITH_PKG_RESOURCES
from cudakiln.sources.archives import empty_wheel
from cudakiln.sources.indexes import Indexes, uv_command, uv_environment

_NEWEST_MANYLINUX = 40
_PROJECT = "cudakiln-image"
# By the minor version of this host's Python.
_FIRST_NUMPY_WHEELS = {11: "1.23.2", 12: "1.26", 13: "2.1", 14: "2.3.2"}


@dataclass(frozen=True)
class Solution:
    # A package from a local archive has no version here.
    versions: dict[str, str | None]
    required_by: dict[str, set[str]]
    # Whether something asked for an extra that its package does not have.
    lost_extras: bool
    # Where each package with no version came from.
    urls: dict[str, str] = field(default_factory=dict)

    def closure(self, roots: set[str]) -> set[str]:
        reached = set(roots)
        while more := {name for name, parents in self.required_by.items() if parents & reached} - reached:
            reached |= more
        return reached

    def first_cause(self, name: str) -> str:
        """The user's own package that brought this one, with its version."""
        path = [name]
        for each in path:
            parents = self.required_by.get(each, set())
            if each != name and any(parent.startswith(_PROJECT) for parent in parents):
                return f"{each} {self.versions[each] or ''}".strip()
            path += sorted(parents & set(self.versions) - set(path))
        return "one of your packages"


@dataclass(frozen=True)
class Stated:
    """The metadata of a source archive, given to uv so that it does not run the archive's code."""

    name: str
    # None stands for every version.
    version: str | None
    requirements: tuple[str, ...] = ()
    extras: tuple[str, ...] = ()


@dataclass(frozen=True)
class Problem:
    # uv gives the first their newest versions first.
    requirements: Sequence[str]
    constraints: Sequence[str] = ()
    # Already in the image, by name and version. They satisfy requirements, and have none of their own.
    installed: Mapping[str, str] = field(default_factory=dict)
    preferred: Mapping[str, str] = field(default_factory=dict)
    # Packages that must come from one index.
    homes: Mapping[str, str] = field(default_factory=dict)
    overrides: Sequence[str] = ()
    stated: Collection[Stated] = ()
    wheels_only: Collection[str] = ()
    # By source archive, what its set-up imports without asking for it.
    undeclared_tools: Mapping[str, Sequence[str]] = field(default_factory=dict)
    # A day, after which an index's files don't count; and the packages for which they do.
    hides_after: str | None = None
    unhidden: Collection[str] = ()
    # Those of the constraints that only ask for the newest releases, and so are no reason to pass that day.
    wishes: Collection[str] = ()
    # The next two are among the constraints, and are ours. A conflict that cites one says so.
    # By framework, the versions that have builds for the target.
    framework_ranges: Mapping[str, str] = field(default_factory=dict)
    # For a bound such as numpy<2, the framework that needs it.
    needed_by: Mapping[str, str] = field(default_factory=dict)


class Conflict(NoSolution):
    """uv found no solution. All that the program learns from uv's prose is read here."""

    HEADLINE = "The Python packages don't fit together."

    def __init__(self, text: str, problem: Problem, major: int) -> None:
        flat = " ".join(text.split())
        cited = [name for name, versions in problem.framework_ranges.items() if _cites(flat, name, versions)]
        notes = [f"The bounds on {name} are those of its builds for CUDA {major} and this target." for name in cited]
        for line, framework in problem.needed_by.items():
            bound = Requirement.parse(line)
            if _cites(flat, bound.key, bound.constraint):
                notes.append(f"{framework} works only with {line}.")
        account = _shortened(text).replace(", which does not allow any versions", "")
        account = re.sub(r"([\w.-]+)<0(?!\.?\d)", rf"\1, which is not for CUDA {major},", account)
        self.account = "\n    ".join([account, *notes])
        self.cites_framework_range = bool(cited)
        asked = re.findall(r"depends? on torch((?:[<>=]=?\d[\d.]*\d,?)+)", flat)
        # What the packages in the account ask of torch.
        self.torch_ranges = list(dict.fromkeys(each.rstrip(",") for each in asked))
        # The packages that the account names with a version, or as having none.
        named = re.findall(
            r"(\w[\w.-]*)(?:\[[^]]*\]|\{[^}]*\})?[<>=!~]|(?:versions? of|depends? on) (\w[\w.-]*\w)", flat
        )
        self.requirements = sorted({key_of(name or other) for name, other in named} - {"python", "the"})
        self.without_wheels = set(map(key_of, re.findall(r"Wheels are required for `([\w.-]+)`", flat)))
        held = [
            f"{name} {version}" for name, version in problem.installed.items() if re.search(rf"\b{name}[=<>]", flat)
        ]
        super().__init__(
            f"{self.HEADLINE}\n    {self.account}",
            f"conda gives {', '.join(held)}; a pin under `pip` replaces that." if held else "Loosen or drop a pin.",
            map(key_of, re.findall(r"\w[\w.-]*\w", " ".join([flat, *notes]))),
            blames_python=bool(re.search(r"Python|ABI tag|usable wheels", flat)),
        )


class BuildFailed(NoSolution):
    """uv could not get a source archive's metadata from its code."""

    def __init__(self, name: str, version: str | None, reason: str) -> None:
        self.name, self.version = key_of(name), version
        message = f"{name} has only a source archive, whose set-up fails.\n    {_shortened(reason)}"
        fix = "Ask for a version that has a wheel, or take it from conda."
        super().__init__(
            message, "List it under `compiled`." if "torch" in reason else fix, [self.name], blames_python=True
        )


def _cites(account: str, name: str, versions: str) -> bool:
    """Whether one of these bounds stands after that name. uv joins them with the user's own."""
    ranges = re.findall(rf"(?<![\w-]){re.escape(name)}(?:\[[^]]*\])?([<>=!][^ ]*)", account)
    cited = {bound.rstrip(".") for each in ranges for bound in each.split(",")}
    series = (re.sub(r"==(.*)\.\*", r">=\1.dev0", bound) for bound in versions.split(","))
    return not cited.isdisjoint({*versions.split(","), *series} - {""})


def solve(problem: Problem, indexes: Indexes) -> Solution:
    result = _run(problem, indexes)
    if result.code and "No module named 'pkg_resources'" in result.stderr:
        # Many a setup.py imports it, and setuptools has dropped it.
        result = _run(problem, indexes, WITH_PKG_RESOURCES)
    if result.code:
        # pip takes a yanked release that another package pins, and uv only one that it is told to prefer.
        if yanked := {name: version for name, version in _yanked_pins(result.stderr) if name not in problem.preferred}:
            return solve(dataclasses.replace(problem, preferred={**problem.preferred, **yanked}), indexes)
        raise _failure(indexes.context.settings.redact(result.stderr), problem, indexes)
    versions: dict[str, str | None] = {}
    required_by = {}
    for name, version, via in re.findall(
        r"^([\w.-]+)(?:\[[^]]*\])?(?:==(\S+)| @ \S+)[^#\n]*(?:# via (.*))?$", result.stdout, re.M
    ):
        if canonicalize_name(name) not in problem.installed:
            versions[canonicalize_name(name)] = version or None
            required_by[str(canonicalize_name(name))] = {parent.strip() for parent in via.split(",")}
    urls = {key_of(name): url for name, url in re.findall(r"^([\w.-]+)(?:\[[^]]*\])? @ (\S+)", result.stdout, re.M)}
    return Solution(versions, required_by, "does not have an extra" in result.stderr, urls)


def _yanked_pins(stderr: str) -> list[tuple[str, str]]:
    flat = " ".join(stderr.replace("│", " ").split())
    yanked = re.findall(r"([\w.-]+)==(\S+) was yanked", flat)
    return [(key_of(name), version) for name, version in yanked if f"on {name}=={version}" in flat]


def _run(problem: Problem, indexes: Indexes, build_constraint: str = "") -> Result:
    """From what this run has fetched, if that is enough: behind most mirrors uv would fetch it all again."""
    plan, context = indexes.plan, indexes.context
    folder, cache = Path(tempfile.mkdtemp(dir=context.scratch)), context.scratch / "uv"
    pins = [f"{name} @ {empty_wheel(folder, name, version).as_uri()}" for name, version in problem.installed.items()]
    (folder / "constraints.txt").write_text("\n".join([*problem.constraints, *pins]) + "\n")
    (folder / "overrides.txt").write_text("\n".join(problem.overrides) + "\n")
    # A source archive fails at once if its metadata would take gigabytes of torch, or minutes to compile an old numpy.
    numpy = max(floor for minor, floor in _FIRST_NUMPY_WHEELS.items() if minor <= sys.version_info.minor)
    (folder / "build.txt").write_text(f"torch<0\nnumpy>={numpy}\n{build_constraint}\n")
    (folder / "pyproject.toml").write_text(_project(problem, indexes))
    (folder / "uv.toml").write_text(_settings(problem, indexes))
    glibc = min(number(plan.base.glibc).minor, _NEWEST_MANYLINUX)
    command = [
        *uv_command(folder / "uv.toml"),
        *("pip", "compile", "pyproject.toml", "--output-file", "solution.txt"),
        *("--constraints", "constraints.txt", "--overrides", "overrides.txt", "--build-constraints", "build.txt"),
        *("--python", sys.executable, "--python-version", plan.platform.full_version),
        *("--python-platform", f"{plan.target.arch}-manylinux_2_{glibc}"),
        *("--no-header", "--annotation-style", "line", "--cache-dir", str(cache)),
        *(f"--only-binary={name}" for name in problem.wheels_only),
    ]
    with_login = context.settings.with_login
    environment = uv_environment(context.children.environment) | {
        "UV_DEFAULT_INDEX": with_login(indexes.url("pypi")),
        "UV_INDEX": " ".join(map(with_login, indexes.own.values())),
    }
    # uv keeps what its output file already holds, where it can.
    preferences = "".join(f"{name}=={version}\n" for name, version in problem.preferred.items())
    if cache.exists():
        (folder / "solution.txt").write_text(preferences)
        logging = {"RUST_LOG": "uv_client::cached_client=debug"}
        result = context.children.capture([*command, "--offline"], env=environment | logging, cwd=folder)
        # Offline, uv passes over what it has not seen, so one miss voids the answer. Its words for a miss vary.
        if not re.search(r"(?m)^ *DEBUG (?!Found )|etwork (connectivity is|was) disabled", result.stderr):
            return Result(result.code, result.stdout, re.sub(r"(?m)^ *DEBUG .*\n", "", result.stderr))
    (folder / "solution.txt").write_text(preferences)
    return context.children.capture(command, env=environment, cwd=folder)


def _project(problem: Problem, indexes: Indexes) -> str:
    urls = {home: indexes.context.settings.with_login(indexes.url(home)) for home in problem.homes.values()}
    sources = {name: {"index": home} for name, home in problem.homes.items()}
    named = [{"name": home, "url": url, "explicit": True} for home, url in urls.items()]
    project = {"name": _PROJECT, "version": "0", "dependencies": list(problem.requirements)}
    return tomli_w.dumps({"project": project, "tool": {"uv": {"sources": sources, "index": named}}})


def _settings(problem: Problem, indexes: Indexes) -> str:
    metadata = [
        {"name": each.name, "requires-dist": each.requirements, "provides-extra": each.extras}
        | ({"version": each.version} if each.version else {})
        for each in problem.stated
    ]
    links = list(map(indexes.context.settings.with_login, indexes.links.values()))
    settings: dict[str, object] = {"find-links": links, "dependency-metadata": metadata}
    if problem.undeclared_tools:
        settings["extra-build-dependencies"] = dict(problem.undeclared_tools)
    if problem.hides_after:
        settings["exclude-newer"] = f"{problem.hides_after}T23:59:59.999Z"
        settings["exclude-newer-package"] = dict.fromkeys(problem.unhidden, False)
    return tomli_w.dumps(settings)


def _failure(stderr: str, problem: Problem, indexes: Indexes) -> KilnError:
    text = re.sub(
        r"(?m)^ *(warning: .*|error: No solution.*|cause: |[\u00d7│├╰─▶ ]+)", "", stderr.replace(_PROJECT, "the image")
    )
    text = text.replace(indexes.plan.platform.full_version, indexes.plan.python_version)
    flat = " ".join(text.split())
    # An index that refuses us, or answers with a page of its own, looks to uv like one that lacks the package.
    for name in re.findall(r"([\w.-]+) was not found in the|no versions? of ([\w.-]+)", flat):
        indexes.files_of(canonicalize_name("".join(name)))
    if re.search(r"\b(401 Unauthorized|403 Forbidden)|[Mm]issing credentials", flat):
        fix = "Check that host's entry under `credentials` in the settings file."
        return KilnError("login-refused", f"An index refused the login.\n    {_shortened(text)}", fix)
    if built := re.search(r"Failed to (?:download and )?build `([\w.-]+)(?:==([^`]+))?", flat):
        return BuildFailed(built[1], built[2], text)
    if re.search(r"Failed to (fetch|download `|read `--find-links)|error sending request", flat):
        fix = "Set a proxy or a mirror in the settings file."
        return KilnError("network-unreachable", f"An index can't be read.\n    {_shortened(text)}", fix)
    return Conflict(text, problem, indexes.plan.release.major)


def _shortened(text: str) -> str:
    lines = [line.rstrip()[:400] for line in text.splitlines() if line.strip()]
    return "\n    ".join(lines if len(lines) < 20 else [*lines[:4], "...", *lines[-14:]])
