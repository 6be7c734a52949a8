"""test_cuda as it goes into an image: its code, and all that it must know there."""

import dataclasses
import difflib
import json
import re
from functools import cache
from pathlib import Path

from packaging.utils import canonicalize_name

from cudakiln import smoke
from cudakiln.catalog import Catalog
from cudakiln.diagnose.causes import fixes
from cudakiln.diagnose.logs.rules import recognisers
from cudakiln.formats.text import decode
from cudakiln.host.files import read_input
from cudakiln.model.errors import Refusal
from cudakiln.model.image import CheckedPackage, CheckedUse, ImageRecord
from cudakiln.model.lock import Lock
from cudakiln.model.modules import MODULES
from cudakiln.model.plan import Plan
from cudakiln.model.probes import PROBES, Probe
from cudakiln.model.project_code import ProjectCode
from cudakiln.model.toolkits import TOOLKITS
from cudakiln.render.manifest import describe_image
from cudakiln.smoke.recognise import PATTERNS_FILE
from cudakiln.smoke.registry import SHIPPED_FRAMEWORKS, all_checks, module_name


@cache
def own_code() -> dict[str, str]:
    root = Path(smoke.__file__).parent
    paths = sorted(path for path in root.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    return {f"smoke/{path.relative_to(root)}": path.read_text(encoding="utf-8") for path in paths}


def smoke_code(plan: Plan, catalog: Catalog) -> dict[str, str]:
    """Ours, and the check module that an overlay has for any of the image's frameworks."""
    code = dict(own_code())
    for name in plan.frameworks:
        file = f"checks/{module_name(name)}.py"
        if path := catalog.find(file):
            code[f"smoke/{file}"] = decode(read_input(str(path)))
    return code


def smoke_files(plan: Plan, lock: Lock, catalog: Catalog) -> dict[str, str]:
    """By their paths under /cudakiln."""
    code = smoke_code(plan, catalog)
    with_module = [name for name in plan.frameworks if f"smoke/checks/{module_name(name)}.py" in code]
    packages = checked_packages(plan, lock, catalog, [*with_module, "deepspeed"])
    record = describe_image(plan, lock, packages, fixes(catalog), catalog.libraries)
    record = dataclasses.replace(record, devtools=_devtools(lock, catalog))
    record = _with_project(record, plan, lock, catalog)
    _require_known_skips(record, with_module)
    return code | {
        f"smoke/{PATTERNS_FILE}": json.dumps(recognisers(catalog), indent=0) + "\n",
        "image.json": json.dumps(dataclasses.asdict(record), indent=1) + "\n",
    }


def _devtools(lock: Lock, catalog: Catalog) -> tuple[str, ...]:
    locked = {package.name for package in lock.of("devtools")}
    return tuple(name for name, tool in catalog.read(TOOLKITS).devtools.items() if locked & {tool.conda, tool.nvidia})


def _with_project(record: ImageRecord, plan: Plan, lock: Lock, catalog: Catalog) -> ImageRecord:
    code, table = plan.brief.code or ProjectCode(), catalog.read(MODULES)
    modules: dict[str, dict[str, tuple[str, ...]]] = {}

    def is_wanted(name: str) -> bool:
        return f"project:{name.lower().replace('_', '-')}" not in record.skip_checks

    for use in (each for each in code.uses if is_wanted(each.top)):
        modules.setdefault(use.module, {})[use.name] = (use.place, *filter(is_wanted, use.stops))
    uses = (CheckedUse(name, modules[name], *table.packages.get(table.known_as(name), ())[:1]) for name in modules)
    # A lock from before may serve the one command that its user runs, and must go on building.
    return dataclasses.replace(
        record, project=tuple(uses), project_commands=() if lock.chose.fits_code else code.commands
    )


def checked_packages(plan: Plan, lock: Lock, catalog: Catalog, checked_apart: list[str]) -> list[CheckedPackage]:
    """What the user named and the lock holds, under the lock's name for it."""
    probes = {name: probe for probe in catalog.read(PROBES).values() for name in (probe.name, *probe.names)}
    named = {*(each.key for each in plan.packages.installed), *plan.frameworks}
    # The lock may have taken another variant than was named, such as cupy-cuda12x for cupy.
    wanted_probes = {probes[name].name for name in named if name in probes}
    packages: dict[str, CheckedPackage] = {}
    for locked in lock.of("conda", "stack", "extras", "compiled"):
        name = str(canonicalize_name(locked.name))
        probe = probes.get(name)
        framework = plan.builds.get(catalog.framework_of(name) or "")
        if (framework and framework.name in checked_apart) or name == "python":
            continue
        if probe and (probe.indirect or probe.name in wanted_probes):
            packages.setdefault(probe.name, _with_probe(name, probe))
        elif framework:
            packages.setdefault(framework.name, CheckedPackage(name))
        elif locked.layer != "compiled" and (locked.kind == "direct" or {name, _without_variant(name)} & named):
            packages[name] = CheckedPackage(name)
    return sorted(packages.values(), key=lambda package: package.name)


def _with_probe(name: str, probe: Probe) -> CheckedPackage:
    return CheckedPackage(name, probe.modules, probe.cpu, probe.gpu, probe.fixes)


def _without_variant(name: str) -> str:
    return re.sub(r"-cu(da)?\d+x?$", "", name)


def _require_known_skips(record: ImageRecord, with_module: list[str]) -> None:
    """A mistyped name would let the check run, and stop the build for the very thing that the user meant to allow."""
    known = [check.name for check in all_checks(list(dict.fromkeys([*SHIPPED_FRAMEWORKS, *with_module])))]
    known += [f"{check}:{package.name}" for check in ("packages", "packages-gpu") for package in record.packages]
    for name in record.skip_checks:
        audit, _, cause = name.partition(":")
        if name not in known and audit != "project" and not (audit == "audit" and (not cause or cause in record.fixes)):
            nearest = difflib.get_close_matches(name, [*known, "audit"], 1, 0.5)
            hint = f"Did you mean {nearest[0]}? " if nearest else ""
            fix = f"{hint}Give a check of test_cuda, `packages:NAME` for a package, `project:MODULE`, or `audit`."
            raise Refusal("invalid-input", f"skip_checks: there is no check {name!r}.", fix)
