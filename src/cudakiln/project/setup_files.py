"""setup.cfg and setup.py, as far as they can be read without running anything."""

import ast
import configparser
import contextlib
import re
import tomllib
import warnings
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Any

from cudakiln.model.errors import Refusal

Read = Callable[[str], str | None]

WITH_PKG_RESOURCES = "setuptools<81"
_IMPORTS_TORCH = re.compile(r"^(?:import|from) torch\b", re.M)
_NAMES_EXTENSION = re.compile(r"cpp_extension|CUDAExtension|CppExtension")
# An indented import is mostly one that it can do without. That of pip only tries two of its releases.
_TAKEN_FOR_GRANTED = re.compile(r"^(?:import|from) (numpy|Cython|pybind11|cffi)\b|^[ \t]*(?:import|from) (pip)\b", re.M)
_OTHER_SET_UP = re.compile(r"setup_(?:cuda|kernels?|ext(?:ensions?)?|ops|cpp|cython)\w*\.py")
_REQUIREMENT_KEYS = ("install_requires", "extras_require", "python_requires")


class BackendFailed(Refusal):
    """A package's own code failed as it was asked what the package requires."""


@dataclass(frozen=True)
class Metadata:
    """What a package says of itself."""

    name: str | None = None
    python: str | None = None
    requires: list[str] = field(default_factory=list)
    extras: dict[str, list[str]] = field(default_factory=dict)
    # False where some of it is computed, so that only the build back end can tell.
    complete: bool = True


def stated_name(read: Read) -> str | None:
    """The name that the files of a package's folder give it."""
    with contextlib.suppress(tomllib.TOMLDecodeError, AttributeError):
        document = tomllib.loads(read("pyproject.toml") or "")
        for table in (document.get("project", {}), document.get("tool", {}).get("poetry", {})):
            if table.get("name"):
                return str(table["name"])
    with contextlib.suppress(Refusal):
        return read_setup_py(read("setup.py") or "").name or read_setup_cfg(read("setup.cfg") or "", "", read).name
    return None


def set_up_script(names: Collection[str]) -> str:
    """Of a folder with these files. Kernels often have one of another name, such as setup_cuda.py."""
    if {"setup.py", "pyproject.toml"}.isdisjoint(names):
        return min(filter(_OTHER_SET_UP.fullmatch, names), default="setup.py")
    return "setup.py"


def stated_version(setup_py: str, setup_cfg: str) -> str | None:
    """Where it is written out, in the call or in a constant."""
    written = r"""(?m)^[ \t]*(?:version|VERSION|__version__) *= *["']?([0-9][\w.+!-]*)["']?,?[ \t]*(?:#.*)?$"""
    found = set(re.findall(written, f"{setup_py}\n{setup_cfg}"))
    return found.pop() if len(found) == 1 else None


def compiles_against_torch(setup_py: str, *, surely: bool = False) -> bool:
    """Only an import at the top is sure. One that is indented is usually tried, and done without."""
    return bool(_IMPORTS_TORCH.search(setup_py) or (not surely and _NAMES_EXTENSION.search(setup_py)))


def tries_torch(setup_py: str) -> bool:
    """Such a set-up leaves its kernels out in silence where there is no torch. One under `if` waits to be asked."""
    with (
        contextlib.suppress(SyntaxError, ValueError, RecursionError, MemoryError),
        warnings.catch_warnings(action="ignore"),
    ):
        pending: list[ast.AST] = [ast.parse(setup_py)]
        for node in pending:
            if isinstance(node, ast.Import | ast.ImportFrom) and "cpp_extension" in ast.unparse(node):
                return True
            if not isinstance(node, ast.If) or "__name__" in ast.unparse(node.test):
                pending += ast.iter_child_nodes(node)
    return False


def build_tools(stated: list[str] | None, setup_py: str) -> list[str]:
    """What a source tree is built with. `stated` is its build-system.requires."""
    tools = ["setuptools", "wheel"] if stated is None else list(stated)
    # setuptools would download these itself, and an image is built offline.
    if early := re.search(r"setup_requires *= *(\[[^]]*\])", setup_py):
        with contextlib.suppress(ValueError, SyntaxError):
            tools += _lines(ast.literal_eval(early[1]))
    if re.search(r"^(?:import|from) pkg_resources", setup_py, re.M):
        tools.append(WITH_PKG_RESOURCES)
    return [*tools, *undeclared_tools(stated, setup_py)]


def indirect_tools(setup_py: str, setup_cfg: str) -> list[str]:
    """The `setup_requires` of setup.cfg, and each list that setup.py may give it through a variable."""
    tools: list[str] = []
    if listed := re.search(r"(?m)^setup_requires *=(.*(?:\n[ \t].*)*)", setup_cfg):
        tools += requirement_lines(listed[1])
    for name in re.findall(r"""setup_requires['"]? *[=:] *([A-Za-z_]\w*)""", setup_py)[:1]:
        for literal in re.findall(rf"\b{name} *\+?= *\(?(\[[^]]*\])", setup_py):
            with contextlib.suppress(ValueError, SyntaxError):
                tools += _lines(ast.literal_eval(literal))
    return tools


def undeclared_tools(stated: list[str] | None, setup_py: str) -> list[str]:
    """What an old set-up takes for granted, from the days when it ran in the user's own environment."""
    imported = () if stated is not None else _TAKEN_FOR_GRANTED.findall(setup_py)
    return sorted({"".join(names).lower() for names in imported})


def is_setup_py(text: str) -> bool:
    return bool(re.search(r"^[ \t]*(?:from|import) +(?:setuptools|distutils|skbuild)\b", text, re.M))


def is_setup_cfg(text: str) -> bool:
    return bool(re.search(r"^ *\[options(?:\.\w+)?\]|^ *\[metadata\]\s*^ *name *[=:]", text, re.I | re.M))


def read_setup_cfg(text: str, source: str, read: Read) -> Metadata:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    first_section = re.search(r"^[ \t]*\[", text, re.M)
    try:
        parser.read_string(text[first_section.start() :] if first_section else "")
    except configparser.Error as error:
        reason = " ".join(str(error).split())[:200]
        raise Refusal("invalid-input", f"{source} is not a valid setup.cfg: {reason}", "Correct the file.") from None
    sections = {name.lower().replace("-", "_"): dict(parser[name]) for name in parser.sections()}
    options = {key.replace("-", "_"): value for key, value in sections.get("options", {}).items()}

    def requirements(value: str) -> list[str]:
        if value.strip().startswith("file:"):
            names = [name.strip() for name in value.strip().removeprefix("file:").split(",")]
            return [line for name in names for line in requirement_lines(required_file(name, source, read))]
        # On one line, setuptools separates requirements with semicolons.
        return requirement_lines(value if "\n" in value else re.sub(r""";(?![^;]*["'])""", "\n", value))

    return Metadata(
        name=sections.get("metadata", {}).get("name"),
        python=options.get("python_requires", "").strip("\"' ") or None,
        requires=requirements(options.get("install_requires", "")),
        extras={name: requirements(value) for name, value in sections.get("options.extras_require", {}).items()},
    )


def required_file(name: str, source: str, read: Read) -> str:
    text = read(name)
    if text is None:
        raise Refusal("file-missing", f"{source} takes its requirements from {name}, which is missing.", "Add it.")
    return text


def requirement_lines(text: str) -> list[str]:
    return [line for line in (re.sub(r"(?:^|\s)#.*", "", line).strip() for line in text.split("\n")) if line]


def read_setup_py(text: str) -> Metadata:
    """The arguments of setup() that are literals, or names that are given one literal and never changed."""
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return Metadata(complete=False)
    calls = [node for node in ast.walk(module) if isinstance(node, ast.Call)]
    setups = [call for call in calls if ast.unparse(call.func).rpartition(".")[2] == "setup"]
    if len(setups) != 1:
        return Metadata(complete=not module.body)
    values, complete = {}, True
    for keyword in setups[0].keywords:
        if keyword.arg is None:
            complete = False
        elif keyword.arg in ("name", *_REQUIREMENT_KEYS):
            try:
                values[keyword.arg] = _literal(keyword.value, module)
            except (ValueError, TypeError, RecursionError):
                complete = False
    extras = values.get("extras_require")
    return Metadata(
        name=str(values["name"]) if values.get("name") else None,
        python=str(values["python_requires"]) if values.get("python_requires") else None,
        requires=_lines(values.get("install_requires")),
        extras={str(name): _lines(lines) for name, lines in extras.items()} if isinstance(extras, dict) else {},
        complete=complete,
    )


def _literal(node: ast.expr, module: ast.Module) -> Any:
    if not isinstance(node, ast.Name):
        return ast.literal_eval(node)
    assigned = [
        statement.value
        for statement in module.body
        if isinstance(statement, ast.Assign) and ast.unparse(statement.targets[0]) == node.id
    ]
    uses = [each for each in ast.walk(module) if isinstance(each, ast.Name) and each.id == node.id]
    if len(assigned) != 1:
        raise ValueError(node.id)
    value = ast.literal_eval(assigned[0])
    # A list that is named a third time may have been added to.
    if len(uses) > 2 and (not isinstance(value, str) or sum(isinstance(use.ctx, ast.Store) for use in uses) > 1):
        raise ValueError(node.id)
    return value


def _lines(value: Any) -> list[str]:
    items = value if isinstance(value, list | tuple | set) else [value or ""]
    return requirement_lines("\n".join(map(str, items)))
