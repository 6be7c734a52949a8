"""What a failed build's own words say that the next lock should have."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from cudakiln.catalog import Catalog
from cudakiln.model.errors import KilnError
from cudakiln.model.lock import Lock, Mend
from cudakiln.model.modules import MODULES
from cudakiln.model.project_code import ProjectCode, Use
from cudakiln.model.requirement import key_of

_NOT_FOUND = re.compile(
    r"command '([\w-]+)' failed: No such file|No such file or directory: '([\w-]+)'|([\w-]+): (?:command )?not found"
    r"|unable to execute '([\w-]+)'|([\w-]+) must be installed|(?:cannot|could not|can't) find ([\w-]+) executable",
    re.IGNORECASE,
)
_NO_LIBRARY = re.compile(
    r"(lib[\w.-]+?)\.so[\d.]*: cannot open shared|(\w+) library not found|to load (\w+) shared library"
)
_NO_MODULE = re.compile(r"No module named '([\w.]+)'")
_NO_NAME = re.compile(r"cannot import name '(\w+)' from '([\w.]+)'")
_NO_ATTRIBUTE = re.compile(r"module '([\w.]+)' has no attribute '(\w+)'")
_FAILED_IMPORT = re.compile(
    r"\b(?:import|uses) (\w+)[\w.]*: (?:in (\w+), )?(.*(?:\n(?!.*\b(?:import|uses) [\w.]+: ).*)*)"
)
# A console script is written with its target in brackets.
_MAIN_COMMAND = re.compile(r"\(|(?:^|[/. ])(?:train|main|run)(?:\.py)?$")


def missing_tools(error: KilnError, lock: Lock, catalog: Catalog) -> list[Mend]:
    tools, locked = catalog.read(MODULES).build_tools, {package.name for package in lock.installed}
    named = dict.fromkeys("".join(groups).lower() for groups in _NOT_FOUND.findall(error.message))
    missing = (name for name in named if name in tools and tools[name] not in locked)
    return [Mend("conda", tools[name], f"a source package runs {name} as it is built") for name in missing]


def missing_bounds(error: KilnError, catalog: Catalog) -> list[Mend]:
    signs = {bound: re.search(pattern, error.message) for bound, pattern in catalog.read(MODULES).errors.items()}
    found = {bound: sign[0][:80] for bound, sign in signs.items() if sign}
    return [Mend("constraints", bound, f'without that, an import says "{words}"') for bound, words in found.items()]


def missing_system_libraries(error: KilnError, catalog: Catalog) -> list[Mend]:
    named = {"".join(groups).lower().removeprefix("lib") for groups in _NO_LIBRARY.findall(error.message)}
    missing = (name for name in catalog.read(MODULES).system_libraries if name.lower().removeprefix("lib") in named)
    return [Mend("library", name, "a package loads it") for name in missing]


def unbuilt_sources(error: KilnError) -> list[str]:
    return list(dict.fromkeys(map(key_of, re.findall(r"Failed to build `([\w.-]+)", error.message))))


def lacking_in(failed: Sequence[Mapping[str, Any]]) -> tuple[Use, ...]:
    """The modules and names that Python's own errors show to be missing, also those of one package in another."""
    text = _failed_imports(failed)
    found = [(module, "") for module in _NO_MODULE.findall(text)]
    found += [(module, name) for name, module in _NO_NAME.findall(text)]
    found += _NO_ATTRIBUTE.findall(text)
    return tuple(Use(module, name, "the image", ("the build",)) for module, name in dict.fromkeys(found))


def modules_at_odds(failed: Sequence[Mapping[str, Any]]) -> list[tuple[str, ...]]:
    """For each import that failed: the module in which it did, and any that lacks something."""
    groups = []
    for imported, inner, words in _FAILED_IMPORT.findall(_failed_imports(failed)):
        lacking = [use.top for use in lacking_in([{"name": "imports", "detail": words}])]
        # Where nothing is missing, the fault may as well lie with what called it.
        groups.append(tuple(dict.fromkeys([inner or imported, *(lacking or [imported])])))
    return list(dict.fromkeys(groups))


def _failed_imports(failed: Sequence[Mapping[str, Any]]) -> str:
    names = ("project", "packages", "compiled", "imports")
    return "\n".join(check["detail"] for check in failed if check["name"] in names)


def side_commands(failed: Sequence[Mapping[str, Any]], code: ProjectCode | None) -> list[Mend]:
    """A few of a README's many commands that can't start need not cost the user all the others."""
    if code is None or [check["name"] for check in failed] != ["project"]:
        return []
    stopped = failed[0]["detail"].partition(" can't start.")[0].split(", ")
    main = [command for command in code.commands if _MAIN_COMMAND.search(command)] or code.commands[:1]
    if not set(stopped) <= set(code.commands) - set(main) or 2 * len(stopped) >= len(code.commands):
        return []
    why = "it can't start, and no lock was found that mends it; the project's other commands can"
    return [Mend("skip_checks", f"project:{command}", why) for command in stopped]
