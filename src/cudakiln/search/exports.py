"""An export lists what its authors really ran, also where metadata forbids it or conda-forge lacks it."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from packaging.version import Version

from cudakiln.model.lock import Lock, Mend
from cudakiln.model.modules import MODULES
from cudakiln.model.plan import Plan
from cudakiln.model.requirement import Requirement
from cudakiln.model.versions import number, series
from cudakiln.search.locked_packages import LockedPackages
from cudakiln.search.loop import Search
from cudakiln.search.unavailable import chosen_on_purpose, has_conflict, name_on_pypi
from cudakiln.solve.locking import Session
from cudakiln.solve.requested import base_requirements
from cudakiln.sources.indexes import Indexes


def pins_at_odds(search: Search, session: Session) -> Iterator[Mend]:
    """Each pin that another pinned package rules out holds over that package's word. The checks show if that works."""
    plan, chosen = search.plan, chosen_on_purpose(search.plan)
    if not (plan.brief.code and has_conflict(search) and plan.packages.is_whole_environment) or plan.has_moved_pins:
        return
    pins = {
        each.key: each
        for each in plan.packages.pip
        if each.release and each.applies(plan.platform) and each.key not in chosen
    }
    versions = {name: str(pin.version) for name, pin in pins.items()}
    pinned_frameworks = (name for name, request in plan.brief.frameworks.items() if "==" in request.versions)
    versions |= {name: plan.frameworks[name] for name in pinned_frameworks if name in plan.frameworks}
    indexes = session.indexes.for_plan(plan)

    def asked_by(name: str) -> list[Requirement]:
        return base_requirements(indexes.metadata(name, Version(versions[name])), plan)

    with ThreadPoolExecutor(8) as pool:
        asked = dict(zip(versions, pool.map(asked_by, versions), strict=True))
    mends = {}
    for name, need in ((parent, each) for parent in asked for each in asked[parent] if each.key in pins):
        entry = session.context.catalog.packages.find(need.key)
        is_tied_to_a_build = entry and (entry.cuda or entry.variants or entry.torch or entry.compiles)
        if not (need.admits(versions[need.key]) or is_tied_to_a_build or need.key in plan.packages.overridden):
            why = f"the project's export has it beside {name} {versions[name]}, which asks for {need}"
            mends[need.key] = Mend("overrides", f"{need.key}=={versions[need.key]}", why)
    yield from mends.values()


def lost_versions(plan: Plan, lock: Lock, indexes: Indexes) -> Iterator[list[Mend]]:
    """Ways to take from PyPI the tested versions whose series conda-forge lacks: all, or those that are imported."""
    if not (plan.brief.code and plan.packages.prefer_conda):
        return
    catalog, locked = indexes.context.catalog, LockedPackages(plan, lock, indexes)
    listed = {each.key: each for each in plan.packages.conda}
    lost: dict[Requirement, Requirement] = {}
    has_older = False
    for tested in (each for each in plan.packages.prefer_conda if each.key in listed):
        name, version = name_on_pypi(tested.name, catalog), tested.version
        # conda's other packages may be linked against one that is compiled.
        if name and version and locked.versions.get(name, version) != version and locked.is_pure(name, version):
            have, had = (number(series(each)) for each in (locked.versions[name], version))
            has_older = has_older or have < had
            if have != had:
                lost[listed[tested.key]] = Requirement("pip", name, f"=={version}")
    imported = tuple(each for each in lost if plan.brief.code.names(lost[each].key, catalog.read(MODULES)))
    for chosen in filter(None, dict.fromkeys((tuple(lost), imported))) if imported or has_older else ():
        yield [
            *(Mend("without", str(each), "conda-forge lacks the version that the project tested") for each in chosen),
            *(Mend("pip", str(lost[each]), "the project tested that") for each in chosen),
        ]


def idle_compiles(plan: Plan, lock: Lock, indexes: Indexes) -> Iterator[list[Mend]]:
    """An export also lists what its authors built for other work, which may take half an hour to build again."""
    code, catalog = plan.brief.code, indexes.context.catalog
    if not (code and code.commands and plan.packages.is_whole_environment):
        return
    sources = lock.to_compile - chosen_on_purpose(plan)
    imported = {*(use.top for use in code.uses), *code.guarded}
    mends = []
    for package in (each for each in plan.packages.python if each.key in sources):
        entry = catalog.packages.find(package.key)
        may_be_loaded = not entry or entry.loaded_by is None or imported.intersection(entry.loaded_by)
        if not (may_be_loaded or code.names(package.key, catalog.read(MODULES))):
            why = f"it would be compiled, and the code does not use it; `cudakiln add {package.key}` brings it back"
            mends.append(Mend("without", str(package), why))
    if mends:
        yield mends
