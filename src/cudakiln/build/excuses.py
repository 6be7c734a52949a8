"""What a project's first build may go without, where no lock mends it."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from cudakiln.catalog import Catalog
from cudakiln.model.errors import KilnError
from cudakiln.model.lock import Lock, Mend
from cudakiln.model.mendable import Mendable
from cudakiln.model.modules import MODULES
from cudakiln.model.plan import Plan
from cudakiln.model.project_code import ProjectCode, is_console_script
from cudakiln.model.requirement import Requirement, keys_in

Checks = Sequence[Mapping[str, Any]]

_LACKS_A_MODULE = re.compile(r"(?m)^(?:([\w.-]+): )?(?:import|\S+ uses) (\w+)[\w.]*: .*No module named '(\w+)'")


def excuses_for(failed: Checks, plan: Plan, catalog: Catalog) -> list[Mend]:
    """What the main commands can do without need not cost the user the image. It is all that failed, or nothing."""
    code, excuses = plan.brief.code or ProjectCode(), []
    for check in failed:
        if check["name"] == "project":
            own = _run_in_place(check, plan, code) or _side_commands(check["detail"], code)
        elif check["name"] == "packages":
            own = _run_in_place(check, plan, code) or _idle_packages(check, plan, code, catalog)
        else:
            own = []
        if not own:
            return []
        excuses += own
    return list(dict.fromkeys(excuses))


def without_side_packages(error: KilnError, plan: Plan, lock: Lock, catalog: Catalog) -> KilnError:
    """A package that a mend added, and that the failure names, may go again if the main commands do without it."""
    code, table = plan.brief.code or ProjectCode(), catalog.read(MODULES)
    named = keys_in(f"{error.message} {error.fix}")
    added = (Requirement.parse(mend.package).key for mend in lock.chose.mends if mend.key in ("pip", "compiled"))
    excuses = []
    for name in (each for each in added if each in named and not catalog.framework_of(each)):
        uses = [use for use in code.uses if table.is_in(use.module, name)]
        modules = {*(use.top for use in uses), *(each for each in code.guarded if table.is_in(each, name))}
        is_for_examples = bool(uses) and all(use.place in code.examples for use in uses)
        stopped = {command for use in uses for command in use.stops}
        if _are_side_commands(stopped, code) if code.commands else is_for_examples:
            why = f"the build fails with {name}, and the project's main commands do without it"
            excuses += [Mend("skip_checks", f"project:{module}", why) for module in sorted(modules)]
    if not excuses:
        return error
    failure = error if isinstance(error, Mendable) else Mendable(error)
    failure.excuses = failure.excuses or tuple(excuses)
    return failure


def _are_side_commands(stopped: set[str], code: ProjectCode) -> bool:
    side = set(code.commands) - code.main_commands
    return stopped <= side and 2 * len(stopped) < len(code.commands)


def _side_commands(detail: str, code: ProjectCode) -> list[Mend]:
    stopped = detail.partition(" can't start.")[0].split(", ")
    why = "it can't start, and no lock was found that mends it; the project's other commands can"
    excuses = [Mend("skip_checks", f"project:{command}", why) for command in stopped]
    return excuses if _are_side_commands(set(stopped), code) else []


def _run_in_place(check: Mapping[str, Any], plan: Plan, code: ProjectCode) -> list[Mend]:
    """A package of the project's may import a module from its top, as its authors only run it from the checkout."""
    if any(map(is_console_script, code.commands)):
        return []
    why = "it imports the project's {}, which is not installed, so it runs only from the project's folder"
    excuses = {
        package or module: Mend("skip_checks", f"{check['name']}:{package or module}", why.format(missing))
        for package, module, missing in _LACKS_A_MODULE.findall(check["detail"])
        if missing in code.own_modules
    }
    # No package is added for a module that is excused, so those that were must be asked for outright.
    added = (mend for mend in plan.brief.mends if mend.key in ("pip", "compiled"))
    return [*added, *excuses.values()] if excuses else []


def _idle_packages(check: Mapping[str, Any], plan: Plan, code: ProjectCode, catalog: Catalog) -> list[Mend]:
    """A list holds what its author had installed for other work, and what they never saw fail."""
    listed, table = {each.key for each in plan.packages.installed}, catalog.read(MODULES)
    broken = [name for name in re.findall(r"(?m)^([\w.-]+): ", check["detail"]) if name in listed]
    is_as_tested = plan.packages.is_whole_environment or set(broken) <= plan.packages.tested_versions.keys()
    # In a short list, such a package is likely to be there for another to load as it runs.
    is_for_another = not table.loaded_on_demand.isdisjoint(broken)
    may_go = (code.commands or code.uses) if is_as_tested else (code.commands and not is_for_another)
    if not may_go or check.get("cause") != "package-broken":
        return []
    # Those that we know of are for the GPU, and frameworks load them as they run.
    needed = (name for name in broken if catalog.packages.find(name) or code.names(name, table))
    why = "it does not import, no lock was found that mends it, and the project's code does not name it"
    return [] if any(needed) else [Mend("skip_checks", f"packages:{name}", why) for name in broken]
