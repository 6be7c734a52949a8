"""What a lock chose and why, and what the user would not expect of it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from cudakiln.catalog import Catalog
from cudakiln.model.errors import KilnError
from cudakiln.model.lock import NEVER, Lock, Mend, is_source
from cudakiln.model.plan import Plan, PlanWarning
from cudakiln.model.versions import number
from cudakiln.solve.freshness import python_versions
from cudakiln.solve.outcome import Outcome
from cudakiln.solve.requested import extras_objection
from cudakiln.solve.status import PackageStatus
from cudakiln.sources.indexes import MAKERS

_MOST_NAMED = 40


@dataclass(frozen=True)
class Report:
    # Lines for the user, of a lock that was solved in this run.
    choices: tuple[str, ...] = ()
    warnings: tuple[PlanWarning, ...] = ()


@dataclass(frozen=True)
class Settled:
    plan: Plan
    # With what each local folder holds now, if the caller has asked for that.
    lock: Lock
    report: Report
    # The source archives whose set-up failed on this host.
    failing_sources: tuple[str, ...] = ()


def report_of_lock(plan: Plan, lock: Lock, shown: Plan, catalog: Catalog, *, is_new: bool = False) -> Report:
    """What can be said without the network. `shown` is the plan whose warnings the user has seen."""
    warnings = [limit for limit in plan.warnings if limit not in shown.warnings]
    return Report(tuple(_choices(plan)) if is_new else (), (*warnings, *_of_locked_packages(plan, lock, catalog)))


def report_of_search(outcome: Outcome, lock: Lock, shown: Plan, unreachable: KilnError | None) -> Report:
    """`unreachable` is why PyTorch's own index, which had a better torch, was not used."""
    report = report_of_lock(outcome.plan, lock, shown, outcome.locker.context.catalog, is_new=True)
    held = (limit for status in outcome.statuses for limit in _of_status(status, unreachable))
    return Report(
        (*report.choices, *_named_versions(outcome), *_moved(outcome, lock)),
        (*report.warnings, *held, *_of_sources(outcome), *_of_extras(outcome, lock)),
    )


def mends_in_words(mends: Sequence[Mend]) -> Iterator[str]:
    verbs = {
        "prefer": "Let go of",
        "without": "Left out",
        "aliases": "Put back old names in",
        "skip_checks": "Excused",
        "on_cpu": "Left on the CPU",
    }

    def verb_for(mend: Mend) -> str:
        return "Left out" if mend.package.endswith(NEVER) else verbs.get(mend.key, "Took")

    for (verb, why), alike in groupby(mends, key=lambda mend: (verb_for(mend), mend.why)):
        yield f"{verb} {', '.join(mend.package.removesuffix(NEVER) for mend in alike)}: {why}."


def _choices(plan: Plan) -> Iterator[str]:
    parts = {"cuda": f"CUDA {plan.cuda}", "python": f"Python {plan.python}"}
    parts |= {name: f"{name} {version}" for name, version in plan.frameworks.items()}
    yield "Chose:"
    for key, part in parts.items():
        yield f"  {part}: {plan.reasons[key]}"


def _named_versions(outcome: Outcome) -> Iterator[str]:
    """A conda package is shown with its build, which says whether it has CUDA."""
    environment = outcome.environment
    python = {each.name: each for each in environment.python if "build" not in each.layer}
    from_conda = environment.solver.from_conda if environment.solver else {}
    lines = []
    for named in outcome.named:
        aliases = (named.name, *(named.entry.conda if named.entry else ()))
        if package := next((python[name] for name in aliases if name in python), None):
            how = " (prebuilt)" if package.kind == "conda" or package.source in MAKERS else ""
            lines.append(f"{named.name} {package.version}{' (compiled)' if package.layer == 'compiled' else how}")
        elif named.name in from_conda:
            lines.append(f"{named.name} {from_conda[named.name]} (from conda)")
    lines += [f"{each.name} {each.version}" for each in python.values() if each.kind == "direct"]
    names = {each.name for each in outcome.plan.packages.conda}
    lines += [f"{each.name} {each.version} ({each.build})" for each in environment.conda if each.name in names]
    if lines:
        rest = [f"and {len(lines) - _MOST_NAMED} more"] if len(lines) > _MOST_NAMED else []
        yield f"Your packages: {', '.join([*lines[:_MOST_NAMED], *rest])}"


def _moved(outcome: Outcome, lock: Lock) -> Iterator[str]:
    """Each version that the user had tested, and that is not the lock's."""
    plan, catalog = outcome.plan, outcome.locker.context.catalog
    locked = python_versions(lock, catalog)
    own_copies = {each.name for each in lock.packages if each.kind == "direct"}
    why = {each.name: f" ({each.unpinned})" for each in outcome.named if each.unpinned}
    changes = [
        f"{name} {tested} -> {locked[name]}{why.get(name, '')}"
        for name, tested in plan.packages.tested_versions.items()
        if name in locked.keys() - own_copies
        and not SpecifierSet(f"=={tested}").contains(locked[name], prereleases=True)
    ]
    conda = {each.name: each.version for each in lock.of("conda")}
    for name, tested in ((each.name, each.version) for each in plan.packages.prefer_conda if each.version):
        if name in conda and not f"{conda[name]}.".startswith(f"{tested}."):
            changes.append(f"{name} {tested} -> {conda[name]} (conda)")
    if changes:
        yield "These differ from the versions that the project tested, which don't fit the target:"
        yield from (f"  {change}" for change in changes)


def _of_status(status: PackageStatus, unreachable: KilnError | None) -> Iterator[PlanWarning]:
    label, hold = f"{status.name} {status.version}", status.hold
    why = f": {hold.reason}." if hold else "."
    if not status.has_gpu_code:
        yield PlanWarning("cpu-only-build", f"{label} is a build with no CUDA code{why}")
    elif status.is_far_behind or (status.newer and hold and hold.majors):
        index = f" {unreachable.message}" if unreachable and hold and hold.framework == "torch" else ""
        yield PlanWarning("held-back", f"{label} is behind its newest release, {status.newer[-1]}{why}{index}")


def _of_sources(outcome: Outcome) -> Iterator[PlanWarning]:
    solver, plan = outcome.environment.solver, outcome.plan
    assert solver
    named = {each.name for each in outcome.named}
    insisted = {each.name for each in outcome.named if not each.may_be_prebuilt}
    for package in outcome.environment.python:
        name, label = package.name, f"{package.name} {package.version}"
        entry = solver.context.catalog.packages.find(name)
        if name in solver.sources.stubs:
            message = "is a placeholder on PyPI, and NVIDIA's index, which has its wheel, can't be reached."
            yield PlanWarning("from-source", f"{label} {message} It won't build; lock with --upgrade where it can.")
        elif package.layer == "compiled" and name != "deepspeed" and (package.kind == "pypi" or entry):
            took = entry.slow if entry and entry.slow else "minutes, or longer"
            silent = sorted(set(entry.prebuilt) & solver.sources.finder.unreachable) if entry else []
            why = (
                f"{MAKERS[silent[0]]}, which has prebuilt wheels, can't be reached"
                if silent
                else "no prebuilt wheel fits"
            )
            why = "the spec insists on that" if name in insisted else why
            torch = plan.frameworks.get("torch")
            yield PlanWarning(
                "from-source", f"{label} will be compiled against torch {torch}, as {why}. That takes {took}."
            )
        elif name in solver.sources.failed_here:
            yield PlanWarning(
                "from-source", f"{label} comes as source, whose set-up fails on this host and may in the image."
            )
        elif name in named and package.kind == "pypi" and is_source(package):
            where = f"Python {plan.python} on {plan.base.name}"
            yield PlanWarning("from-source", f"{label} is built from source, as it has no wheel for {where}.")


def _of_extras(outcome: Outcome, lock: Lock) -> Iterator[PlanWarning]:
    """A listed package that is pinned to a release which turns our torch off."""
    indexes = outcome.locker.indexes
    for package in lock.of("stack", "extras"):
        entry = indexes.context.catalog.packages.find(package.name)
        if entry and entry.torch_extra and package.kind == "pypi":
            version = Version(package.version)
            metadata = indexes.metadata(package.name, version)
            if hold := extras_objection(metadata, version, indexes, outcome.plan.frameworks.get("torch")):
                yield PlanWarning("toolkit-framework-mismatch", f"{package.name} {hold.reason}.")


def _of_locked_packages(plan: Plan, lock: Lock, catalog: Catalog) -> Iterator[PlanWarning]:
    """What the definitions say of any lock."""
    for each in (*plan.packages.pip, *plan.packages.conda):
        if framework := catalog.cpu_variant_of(each):
            yield PlanWarning(
                "cpu-only-build", f"{each.in_full} is a CPU build, and stays one. For the GPU, list {framework}."
            )
    packages = catalog.packages
    installed = {each.name: each for each in lock.of("conda", "stack", "extras", "compiled")}
    for name, package in installed.items():
        entry = packages.find_conda(name) if package.kind == "conda" else packages.find(name)
        if entry is None:
            continue
        for gpu in plan.target.gpus:
            if gpu.capability and number(gpu.capability) < number(entry.oldest):
                message = f"{name} needs compute capability {entry.oldest}, and the {gpu.name} has {gpu.capability}."
                yield PlanWarning("gpu-arch-unsupported", message)
        for twin in set(entry.cpu) & set(installed):
            yield PlanWarning("cpu-only-build", f"{twin} is installed too, and may overwrite the GPU code of {name}.")
