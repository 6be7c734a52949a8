"""What a failed build's own words say that the next lock should have."""

import re

from cudakiln.build.excuses import Checks, excuses_for
from cudakiln.catalog import Catalog
from cudakiln.model.errors import KilnError
from cudakiln.model.lock import Lock, Mend
from cudakiln.model.mendable import Mendable
from cudakiln.model.modules import MODULES
from cudakiln.model.plan import Plan
from cudakiln.model.project_code import ProjectCode, Use
from cudakiln.model.requirement import key_of

_NOT_FOUND = re.compile(
    r"command '([\w-]+)' failed: No such file|No such file or directory: '([\w-]+)'|([\w-]+): (?:command )?not found"
    r"|unable to execute '([\w-]+)'|([\w-]+) must be installed|(?:cannot|could not|can't) find ([\w-]+) executable",
    re.IGNORECASE,
)
_NO_HEADER = re.compile(r"fatal error: ((\w+/)?[\w./-]+): No such file")
_NO_LIBRARY = re.compile(
    r"(lib[\w.-]+?)\.so[\d.]*: cannot open shared|(\w+) library not found|to load (\w+) shared library"
    r"|failed to find (lib\w+)"
)
# Some packages run pip as they are imported, for what they lack.
_NO_MODULE = re.compile(r"(?:No module named|'pip', 'install',(?: '-[\w-]+',)*) '([\w.]+)'")
_NO_NAME = re.compile(r"cannot import name '(\w+)' from '([\w.]+)'")
_NO_ATTRIBUTE = re.compile(r"module '([\w.]+)' has no attribute '(\w+)'")
_FAILED_IMPORT = re.compile(
    r"\b(?:import|uses) (\w+)[\w.]*: (?:in (\w+), )?(.*(?:\n(?!.*\b(?:import|uses) [\w.]+: ).*)*)"
)
_FRAMEWORK_VERSION = re.compile(r"(?:requires|needs) (?:py)?(tensorflow|torch|jax)\b", re.IGNORECASE)


class PassedWithNotes(Mendable):
    """A project that shows no command can't fail its check, so only the notes tell that its code won't start."""


def failed_checks(failed: Checks, plan: Plan, catalog: Catalog, *, is_projects_first: bool) -> Mendable:
    lines = "".join(f"\n    {check['name']}: {check['detail']}" for check in failed)
    message = f"The step `smoke` failed, so the image was not published.{lines}"
    error = KilnError(failed[0].get("cause") or "smoke-failed", message, failed[0].get("fix") or "")
    if is_projects_first:
        return _with_all_ways(Mendable, error, failed, plan, catalog)
    return Mendable(error, mends=missing_system_libraries(error, catalog))


def passed_with_notes(checks: Checks, plan: Plan, catalog: Catalog) -> Mendable | None:
    project = [check for check in checks if check["name"] == "project"]
    notes = "".join(f"\n    {line}" for check in project for line in check["detail"].splitlines()[1:])
    if not (notes and plan.brief.code) or plan.brief.code.commands:
        return None
    error = KilnError("project-unmet", f"The image passes, but lacks some of what the project uses.{notes}")
    return _with_all_ways(PassedWithNotes, error, project, plan, catalog)


def _with_all_ways(kind: type[Mendable], error: KilnError, checks: Checks, plan: Plan, catalog: Catalog) -> Mendable:
    mends = (*missing_system_libraries(error, catalog), *missing_bounds(error, catalog))
    excuses = excuses_for(checks, plan, catalog)
    own = (plan.brief.code or ProjectCode()).own_modules
    lacking = [use for use in lacking_in(checks) if use.top not in own]
    return kind(error, mends=mends, lacking=lacking, at_odds=modules_at_odds(checks), excuses=excuses)


def failed_audit(error: KilnError, plan: Plan) -> Mendable:
    """An export also lists what its authors never loaded, such as a build for the CUDA of an earlier machine."""
    listed = {each.key.replace("-", "_"): each.key for each in plan.packages.pip}
    folders = re.findall(r"/site-packages/(\w+)", error.message) if plan.packages.is_whole_environment else []
    unfit = dict.fromkeys(listed[folder.lower()] for folder in folders if folder.lower() in listed)
    return Mendable(error, mends=error.mends if isinstance(error, Mendable) else (), unfit=unfit)


def missing_tools(error: KilnError, lock: Lock, catalog: Catalog) -> list[Mend]:
    tools, locked = catalog.read(MODULES).build_tools, {package.name for package in lock.installed}
    programs = ("".join(groups) for groups in _NOT_FOUND.findall(error.message))
    headers = (name for groups in _NO_HEADER.findall(error.message) for name in groups)
    named = dict.fromkeys(name.lower() for name in (*programs, *headers))
    missing = (name for name in named if name in tools and tools[name] not in locked)
    return [Mend("conda", tools[name], f"a source package needs {name} as it is built") for name in missing]


def missing_bounds(error: KilnError, catalog: Catalog) -> list[Mend]:
    signs = {bound: re.search(pattern, error.message) for bound, pattern in catalog.read(MODULES).errors.items()}
    found = {bound: sign[0][:80] for bound, sign in signs.items() if sign}
    return [Mend("constraints", bound, f'without that, an import says "{words}"') for bound, words in found.items()]


def missing_system_libraries(error: KilnError, catalog: Catalog) -> list[Mend]:
    named = {"".join(groups).lower().removeprefix("lib") for groups in _NO_LIBRARY.findall(error.message)}
    missing = (
        name
        for name, part in catalog.read(MODULES).system.items()
        if name.lower().removeprefix("lib") in named or (part.error and re.search(part.error, error.message))
    )
    return [Mend("library", name, "a package loads it") for name in missing]


def unbuilt_sources(output: str) -> list[str]:
    """uv names a source above all that its build printed, so the last lines are not enough."""
    return list(dict.fromkeys(map(key_of, re.findall(r"Failed to build `([\w.-]+)", output))))


def lacking_in(failed: Checks) -> tuple[Use, ...]:
    """The modules and names that Python's own errors show to be missing, also those of one package in another."""
    return _lacking(_failed_imports(failed))


def _lacking(text: str) -> tuple[Use, ...]:
    found = [(module, "") for module in _NO_MODULE.findall(text)]
    found += [(module, name) for name, module in _NO_NAME.findall(text)]
    found += _NO_ATTRIBUTE.findall(text)
    return tuple(Use(module, name, "the image", ("the build",)) for module, name in dict.fromkeys(found))


def modules_at_odds(failed: Checks) -> list[tuple[str, ...]]:
    """For each import that failed: the module in which it did, and any that lacks something."""
    groups = []
    for imported, inner, words in _FAILED_IMPORT.findall(_failed_imports(failed)):
        lacking = [use.top for use in _lacking(words)]
        # A package that checks a framework's version by itself says so in words of its own.
        lacking = lacking or [name.lower() for name in _FRAMEWORK_VERSION.findall(words)]
        # Where nothing is missing, the fault may as well lie with what called it.
        groups.append(tuple(dict.fromkeys([inner or imported, *(lacking or [imported])])))
    return list(dict.fromkeys(groups))


def _failed_imports(failed: Checks) -> str:
    names = ("project", "packages", "compiled", "imports")
    return "\n".join(check["detail"] for check in failed if check["name"] in names)
