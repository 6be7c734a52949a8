"""A project's packages that our sources can't give. Its authors had them from another channel, or built them."""

import dataclasses
from collections.abc import Iterator

from cudakiln.catalog import Catalog
from cudakiln.model.lock import Mend
from cudakiln.model.modules import MODULES
from cudakiln.model.plan import Plan
from cudakiln.model.requirement import key_of
from cudakiln.project.contents import pip_constraint
from cudakiln.search.loop import Search
from cudakiln.solve.locking import Session
from cudakiln.solve.uv_solver import Conflict
from cudakiln.sources.conda import CondaConflict

_FEWEST_SHARED = 3


def off_conda(search: Search, session: Session) -> Iterator[Mend]:
    """A Python package comes from PyPI, in the same version. Any other may go only under `nearest`."""
    plan, catalog = search.plan, session.context.catalog
    conflicts = [each.error for each in search.history.results if isinstance(each.error, CondaConflict)]
    if not (plan.brief.code and conflicts):
        return
    chosen = chosen_on_purpose(plan)
    for package in plan.packages.conda:
        if package.key not in conflicts[0].packages or chosen & {package.key, str(package)}:
            continue
        if name := name_on_pypi(package.name, catalog) or _twin_on_pypi(package.name, plan, session):
            yield Mend("without", str(package), "no build of it on conda-forge fits the others")
            # As a bound, its version holds also where the project lists it under pip too.
            yield Mend("pip", name, "it stands in for conda's")
            if bound := pip_constraint(package.constraint):
                yield Mend("constraints", name + bound, "that is the version which the project names")
        elif plan.spec.nearest and not any(session.conda.matching([package.name])):
            yield Mend("without", str(package), "conda-forge has no such package")


def _twin_on_pypi(conda_name: str, plan: Plan, session: Session) -> str | None:
    """The project may ask pip for it too. If not, a stranger's package would not have had the same releases."""
    if session.context.catalog.packages.find_conda(conda_name):
        return None
    if any(each.key == key_of(conda_name) for each in plan.packages.pip):
        return key_of(conda_name)
    # Another channel's package may be private.
    if plan.spec.channels:
        return None
    [records] = session.conda.matching([conda_name])
    versions = {str(record.version) for record in records if record.noarch.python}
    if len(versions) < _FEWEST_SHARED:
        return None
    return key_of(conda_name) if versions <= set(map(str, session.indexes.releases_of(key_of(conda_name)))) else None


def unpublished(search: Search, session: Session) -> Iterator[Mend]:
    """An export also lists what was installed from a folder. If the code needs one, its check will say so."""
    plan = search.plan
    if not (plan.brief.code and has_conflict(search) and (plan.packages.is_whole_environment or plan.spec.nearest)):
        return
    absent, chosen = set(map(key_of, absent_packages(plan, session))), chosen_on_purpose(plan)
    for package in plan.packages.python:
        if package.key in absent and not chosen & {package.key, str(package)}:
            yield Mend("without", str(package), "no index has a package of that name")


def unreleased(search: Search, session: Session) -> Iterator[Mend]:
    """A version such as 4.17.0.dev0 is what a package calls itself when it is installed from its repository."""
    plan, chosen = search.plan, chosen_on_purpose(search.plan)
    for pin in plan.packages.pip if plan.brief.code and has_conflict(search) else ():
        if not ((version := pin.release) and version.is_prerelease) or chosen & {pin.key, str(pin)}:
            continue
        releases = session.indexes.releases_of(pin.key)
        later = (each for each in releases if each > version and not each.is_prerelease)
        if version not in releases and (release := min(later, default=None)):
            yield Mend("without", str(pin), "no index has that version, which was installed from a repository")
            first = dataclasses.replace(pin, constraint=f"=={release}", build="", written="")
            yield Mend("pip", first.in_full, "it is the first release after it")


def has_conflict(search: Search) -> bool:
    """Among the Python packages, in any trial."""
    return any(isinstance(each.error, Conflict) for each in search.history.results)


def absent_packages(plan: Plan, session: Session) -> Iterator[str]:
    from_index = (each for each in session.named(plan) if not (each.entry and each.entry.git))
    return (each.asked for each in from_index if not session.indexes.files_of(each.name))


def chosen_on_purpose(plan: Plan) -> set[str]:
    """What the spec itself lists, or a mend chose, is meant as it is."""
    return {*(plan.brief.code.beside if plan.brief.code else ()), *(each.package for each in plan.brief.mends)}


def name_on_pypi(conda_name: str, catalog: Catalog) -> str | None:
    """Only our tables may say, as PyPI's package of conda's name may be a stranger's."""
    if catalog.packages.find_conda(conda_name):
        return None
    name, table = key_of(catalog.packages.pypi_name(conda_name)), catalog.read(MODULES)
    holders = [names for module, names in table.packages.items() if name in names and module not in table.only_on_conda]
    if not holders:
        return None
    # A table's first name may be a build for the CPU.
    return name if catalog.packages.find(name) else holders[0][0]
