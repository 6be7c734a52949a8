"""The modules and names that the project's code takes from other packages. That code itself is not run."""

from __future__ import annotations

import importlib
import json
import types
from pathlib import Path
from typing import Any

from ..child import Child
from ..context import Context
from ..outcome import Failure, Skip
from .packages import import_module

_MOST_SHOWN = 12
# A module that crashes Python costs up to two new processes.
_MOST_STARTS = 8


def resolve_all(context: Context, *modules: dict[str, Any]) -> str:
    """Only what stops a console script or a README's command fails. The rest are notes, a line each."""
    faults = _faults(context, sorted(modules, key=lambda each: not _stopped_by(each, "")))
    stopped = {command for each, name, _ in faults for command in _stopped_by(each, name)}
    spared = set(context.image.get("project_commands") or ())
    lines = [(bool(_stopped_by(each, name)), _described(each, name, error)) for each, name, error in faults]
    if stopped and spared <= stopped:
        first = next(each for each, name, _ in faults if _stopped_by(each, name))
        detail = [f"{', '.join(sorted(stopped))} can't start.", *_shown([line for stops, line in lines if stops])]
        raise Failure("\n".join(detail), "project-unmet", _fix(first))
    count = sum(len(each["names"]) for each in modules) - len(faults)
    return "\n".join([f"{count} of the project's imports and names are there", *_shown([line for _, line in lines])])


def _faults(context: Context, modules: list[dict[str, Any]]) -> list[tuple[dict[str, Any], str, str]]:
    faults, log = [], Path("resolved.jsonl").absolute()
    for _ in range(_MOST_STARTS):
        log.write_text("")
        crash = None
        try:
            Child("project:resolve", context, str(log), *modules).result()
        except Failure as failure:
            crash = failure.detail
        done = [json.loads(line) for line in log.read_text().splitlines()]
        faults += [(each, name, error) for each, errors in zip(modules, done) for name, error in errors.items()]
        if crash is None or len(done) == len(modules):
            break
        # The order is ours and not the project's, so only a crash with nothing imported before it counts.
        if not done:
            faults.append((modules[0], "", crash))
        modules = modules[len(done) or 1 :]
    return faults


def resolve(context: Context, log: str, *modules: dict[str, Any]) -> None:
    """Writes a line for each module as soon as it is known, with what is wrong by name."""
    for each in modules:
        with open(log, "a") as file:
            file.write(json.dumps(_errors_in(context, each["module"], list(each["names"]))) + "\n")


def _errors_in(context: Context, module: str, names: list[str]) -> dict[str, str]:
    try:
        import_module(context, module)
    except Skip:
        return {}
    except Failure as failure:
        return {"": failure.detail.split(": ", 1)[-1]}
    errors = {name: _error_of(context, module, name) for name in names if name}
    return {name: error for name, error in errors.items() if error}


def _error_of(context: Context, module: str, dotted: str) -> str | None:
    """As far as it leads through modules. What an object has may depend on how it is used."""
    value: Any = importlib.import_module(module)
    for name in dotted.split("."):
        if not isinstance(value, types.ModuleType):
            break
        try:
            value = getattr(value, name)
        except Exception as error:
            inner = f"{value.__name__}.{name}"
            try:
                import_module(context, inner)
            except Skip:
                break
            except Failure as failure:
                is_no_module = f"No module named '{inner}'" in failure.detail
                return f"{type(error).__name__}: {error}" if is_no_module else failure.detail.split(": ", 1)[-1]
            value = importlib.import_module(inner)
    return None


def _stopped_by(module: dict[str, Any], name: str) -> list[str]:
    """With no name, by the module itself."""
    uses = [module["names"][name]] if name else module["names"].values()
    return [command for use in uses for command in use[1:]]


def _described(module: dict[str, Any], name: str, error: str) -> str:
    use = module["names"][name] if name else max(module["names"].values(), key=len)
    return f"{use[0]} uses {module['module']}{'.' if name else ''}{name}: {' '.join(error.split())[:300]}"


def _shown(lines: list[str]) -> list[str]:
    return lines if len(lines) <= _MOST_SHOWN else [*lines[:_MOST_SHOWN], f"and {len(lines) - _MOST_SHOWN} more"]


def _fix(module: dict[str, Any]) -> str:
    top = module["module"].partition(".")[0]
    return (
        f"Add the package, or the version, that has it: `cudakiln add {module.get('package') or 'PACKAGE'}`. "
        f"If you don't need that command, put `skip_checks: [project:{top}]` in the spec."
    )
