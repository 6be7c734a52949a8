"""Projects that look like packages and that their own build back end can't install. People run those in place."""

import ast
import re
import warnings
from collections.abc import Callable

from cudakiln.project.setup_files import Read
from cudakiln.project.toml_files import Table, table_at

# The files that would be packed, by their paths within the project. It is slow, so it is called last.
Packed = Callable[[], list[str]]

# What setuptools' flat layout passes over, from setuptools/discovery.py.
_NO_PACKAGES = re.compile(
    r"_.*|ci|bin|debian|docs?|documentation|manpages|news|newsfragments|changelog|tests?|unit_tests?|examples?|scripts"
    r"|tools|utils?|python|build|dist|venv|env|requirements|tasks|fabfile|site_scons|benchmarks?|exercises?|htmlcov"
)
_NO_MODULES = re.compile(
    r"_.*|setup|conftest|tests?|examples?|build|toxfile|noxfile|pavement|dodo|tasks|fabfile|[Ss][Cc]onstruct|conanfile"
    r"|manage|benchmarks?|exercises?|htmlcov"
)
# Arguments of setup() that say nothing about what to install. Any other may, also by way of a plug-in.
_DESCRIPTIVE = re.compile(
    r"name|version|(?:long_)?description\w*|(?:author|maintainer)\w*|(?:download_)?url|project_urls|licen[cs]e\w*"
    r"|keywords|classifiers|platforms|(?:install|python)_requires|(?:extras|tests)_require|entry_points|scripts"
    r"|zip_safe|include_package_data|use_scm_version"
)


def declares_no_package(document: Table) -> bool:
    tool = table_at(document, "tool")
    return False in (table_at(tool, "uv").get("package"), table_at(tool, "poetry").get("package-mode"))


def why_not_installed(document: Table, name: str, read: Read, packed: Packed) -> str | None:
    """`document` is the project's pyproject.toml. In any doubt the answer is None, and the back end decides."""
    if declares_no_package(document):
        return "its pyproject.toml says that it is no package"
    system, tool = table_at(document, "build-system"), table_at(document, "tool")
    backend = re.split(r"[.:]", str(system.get("build-backend", "setuptools")))[0]
    if "backend-path" in system:
        return None
    if backend == "setuptools":
        return _why_not_by_setuptools(tool, name.replace("-", "_"), read, packed)
    settings = {
        "hatchling": table_at(tool, "hatch", "build").keys() - {"targets"}
        or table_at(tool, "hatch", "build", "targets", "wheel"),
        "flit_core": table_at(tool, "flit").keys() & {"module", "metadata"},
        "poetry": table_at(tool, "poetry").keys() & {"packages", "include", "build"},
        "uv_build": table_at(tool, "uv", "build-backend"),
    }
    if backend not in settings or settings[backend]:
        return None
    module = re.sub(r"[-_.]+", "[-_./]+", re.sub(r"[^\w.-]", "", name))
    # hatchling also looks in a namespace package, and uv's back end only under src/.
    parent = {"hatchling": "(?:[^/]+/)?", "uv_build": "src/"}.get(backend, "(?:src/)?")
    inside = r"/__init__\.py" if backend == "hatchling" else "/.*"
    if any(re.fullmatch(rf"{parent}{module}(?:\.py|{inside})", path, re.I) for path in packed()):
        return None
    return f"{backend} would find no module of its name"


def _why_not_by_setuptools(tool: Table, package: str, read: Read, packed: Packed) -> str | None:
    if _lists_its_contents(tool, read):
        return None
    if "py-modules" not in table_at(tool, "setuptools"):
        return _several_at_the_top(packed())
    # A list of modules turns the search for packages off.
    return f"its `py-modules` leave out the package {package}/" if f"{package}/__init__.py" in packed() else None


def _lists_its_contents(tool: Table, read: Read) -> bool:
    if table_at(tool, "setuptools").keys() & {"packages", "package-dir", "ext-modules"}:
        return True
    if any(name.startswith("setuptools-") and name != "setuptools-scm" for name in tool):
        return True
    if re.search(
        r"(?im)^\s*(?:packages|py[-_]modules|package[-_]dir)\s*[=:]|^\[options\.pack", read("setup.cfg") or ""
    ):
        return True
    try:
        with warnings.catch_warnings(action="ignore"):
            nodes = list(ast.walk(ast.parse(read("setup.py") or "setup()")))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return True
    calls = [node for node in nodes if isinstance(node, ast.Call) and ast.unparse(node.func).endswith("setup")]
    return not calls or not all(_DESCRIPTIVE.fullmatch(each.arg or "") for call in calls for each in call.keywords)


def _several_at_the_top(paths: list[str]) -> str | None:
    """setuptools takes any folder for a package, even one with no code."""
    folders = {path.partition("/")[0] for path in paths if "/" in path}
    if "src" in folders:
        return None
    modules = (path.removesuffix(".py") for path in paths if path.endswith(".py"))
    found = sorted(name for name in folders if name.isidentifier() and not _NO_PACKAGES.fullmatch(name))
    found = found or sorted(name for name in modules if name.isidentifier() and not _NO_MODULES.fullmatch(name))
    if len(found) < 2:
        return None
    return f"setuptools would refuse to choose among {', '.join(found[:6])}{' and more' if found[6:] else ''}"
