"""`init`: write a short spec that points at a project's own files."""

import contextlib
import dataclasses
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cudakiln.catalog import Catalog
from cudakiln.formats.documents import dump_yaml
from cudakiln.host.files import missing, write_text
from cudakiln.host.own_files import OWN_SPEC
from cudakiln.model.errors import Refusal
from cudakiln.model.plan import Plan
from cudakiln.model.spec import Spec
from cudakiln.project.contents import ReadOptions
from cudakiln.project.environment import Environment
from cudakiln.project.file_kinds import NothingListed
from cudakiln.project.setup_files import BackendFailed
from cudakiln.workflows.environments import load_environment
from cudakiln.workflows.planning import plan_spec
from cudakiln.workflows.project_code import own_date, project_folder
from cudakiln.workflows.reading import EnvReading
from cudakiln.workflows.specs import Say, anchored, folder_spec

_EXAMPLES = {
    "target": ("north", "a cluster that `cudakiln target FILE --save north` has saved"),
    "pip": ("[wandb]", "packages beside the project's own"),
    "system_packages": ("[ffmpeg]", "from dnf or apt"),
    "tests": ("[python train.py --help]", "must pass in the image"),
}


@dataclass(frozen=True)
class Started:
    path: Path
    environment: Environment
    # None if the project does not fit the target, or can't say what it requires.
    plan: Plan | None


def start_project(folder: Path, flags: dict[str, Any], catalog: Catalog, say: Say, *, force: bool = False) -> Started:
    if not folder.exists():
        raise missing(folder)
    if not folder.is_dir():
        raise Refusal(
            "invalid-input", f"{folder} is not a folder.", "Give the project's folder, and a file with --env."
        )
    path = folder / OWN_SPEC
    existing = path if os.path.lexists(path) else folder_spec(folder)
    if existing and not force:
        raise Refusal("invalid-input", f"{existing} is there already.", "Edit it, or write a new one with --force.")
    keys: dict[str, Any] = {"name": _name_of(folder), "env": str(folder)} | flags
    if keys["env"] == "-":
        raise Refusal("invalid-input", "A spec can't point at standard input.", "Use `cudakiln import -`.")
    spec = Spec(**keys)
    environment = _read(keys, spec, catalog, say)
    if date := None if spec.as_of or "env" not in keys else own_date(project_folder(keys["env"]), environment):
        say(f"Its versions will be those of {date.day}, from {date.origin}.")
        keys["as_of"] = date.day
    if environment.base:
        keys.setdefault("base", environment.base)
    plan = None if environment.unknown else _tried_plan(keys, catalog, say)
    if plan and plan.spec.nearest and not spec.nearest:
        say("The spec has `nearest: true`, so a version that the project names gives way if the target can't run it.")
        keys["nearest"] = True
    write_text(path, _spec_text(_relative_to(folder, keys), environment))
    return Started(path, environment, plan)


def _read(keys: dict[str, Any], spec: Spec, catalog: Catalog, say: Say) -> Environment:
    """A folder in which nothing says what it needs still gets a spec, which then has no `env`."""
    options = ReadOptions(spec.extra, spec.group, spec.python)
    try:
        return load_environment(keys["env"], catalog, options, EnvReading(say, "online"))
    except BackendFailed as refusal:
        say(f"warning ({refusal.cause}): {refusal.message}\n{refusal.fix} Until then it can't be built.")
        return load_environment(keys["env"], catalog, options)
    except NothingListed as refusal:
        if not os.path.isdir(keys["env"]):
            raise
        say(f"{refusal.message} List them in the spec, under `frameworks` and `pip`.")
        del keys["env"]
        keys.setdefault("frameworks", ("none",))
        return Environment()


def _tried_plan(keys: dict[str, Any], catalog: Catalog, say: Say) -> Plan | None:
    """Where the project does not fit the target, the spec is still the place to start from, so that is only said."""
    spec = anchored(Spec(**keys), Path.cwd())
    try:
        plan = plan_spec(spec, catalog, EnvReading(say))
    except Refusal as refusal:
        if refusal.cause in ("invalid-input", "file-missing"):
            raise
        # What the user has just typed is not ours to move.
        nearest = None if keys.keys() & {"frameworks", "cuda", "python"} else _nearest_plan(spec, catalog)
        if nearest is None:
            say(f"warning ({refusal.cause}): {refusal.message} {refusal.fix}")
            return None
        plan = nearest
    for warning in plan.warnings:
        say(str(warning))
    frameworks = "".join(f", {name} {version}" for name, version in plan.frameworks.items())
    say(f"Planned: CUDA {plan.cuda}, Python {plan.python}{frameworks}.")
    return plan


def _nearest_plan(spec: Spec, catalog: Catalog) -> Plan | None:
    with contextlib.suppress(Refusal):
        return plan_spec(dataclasses.replace(spec, nearest=True), catalog, EnvReading(lambda _: None))
    return None


def _name_of(folder: Path) -> str:
    name = re.sub(r"[^a-z0-9._]+", "-", folder.resolve().name.lower())[:80].strip("._-")
    return f"{name}-image" if re.fullmatch(r"recipes|.*-docker", name) else name or "project"


def _relative_to(folder: Path, flags: dict[str, Any]) -> dict[str, Any]:
    """Flags name paths from here, and a spec from its own folder."""

    def moved(text: str) -> str:
        return os.path.relpath(os.path.expanduser(text), folder) if os.path.exists(os.path.expanduser(text)) else text

    result = flags | {key: moved(flags[key]) for key in ("env", "from_image") if key in flags}
    if "target" in flags:
        targets = [flags["target"]] if isinstance(flags["target"], str) else flags["target"]
        names = tuple(moved(each) if os.path.isfile(each) else each for each in targets)
        result["target"] = names[0] if len(names) == 1 else names
    return result


def _spec_text(keys: dict[str, Any], environment: Environment) -> str:
    def lines(**values: Any) -> str:
        return dump_yaml({key: list(each) if isinstance(each, tuple) else each for key, each in values.items()})

    keys = {"from" if key == "from_image" else key: value for key, value in keys.items()}
    used = ", ".join(os.path.basename(name) if os.path.isabs(name) else name for name in environment.used)
    text = (
        "# `cudakiln build` in this folder builds this image. Commit this file, and the lock that appears beside it.\n"
    )
    text += lines(version=Spec.version, name=keys.pop("name"))
    if "env" in keys:
        source = " ".join(used.split()) or "the code's imports"
        text += f"\n# The packages come from {source}. Each build reads the project's files again.\n"
        text += lines(env=keys.pop("env"))
    if "as_of" in keys:
        text += "# The first lock takes the releases of this day. `cudakiln lock --upgrade` moves on to the newest.\n"
        text += lines(as_of=keys.pop("as_of"))
    text += lines(**keys) if keys else ""
    examples = {
        option[2:]: (f"[{names[0]}]", f"optional sets: {', '.join(names)}")
        for option, names in environment.offered.items()
        if names
    }
    text += "\n"
    for key, (value, meaning) in (examples | _EXAMPLES).items():
        text += f"# {key}: {value}  # {meaning}\n" if key not in keys else ""
    return text
