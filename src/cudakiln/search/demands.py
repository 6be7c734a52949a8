"""What the user's packages, and the spec's own bounds, ask of the frameworks."""

import dataclasses
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from packaging.specifiers import SpecifierSet

from cudakiln.model.versions import series
from cudakiln.solve.outcome import follows_torch
from cudakiln.solve.requested import RequestedPackage, base_requirements, extra_requirements, oldest_torch
from cudakiln.sources.indexes import Indexes

_LONG_LIST = 30


@dataclass(frozen=True)
class Demand:
    framework: str
    versions: SpecifierSet
    who: str
    # Compiled code may be tied to PyPI's very build.
    takes_any_build: bool = True
    # Whether the framework has to be there at all.
    requires: bool = True
    # It is from packages.yaml, so uv knows nothing of it.
    is_from_table: bool = False


def demands_of(named: Sequence[RequestedPackage], indexes: Indexes) -> list[Demand]:
    """From the newest release of each package that the plan can have."""
    plan = indexes.plan
    frameworks = [name for name in indexes.context.catalog.frameworks if name not in plan.brief.on_cpu]
    with ThreadPoolExecutor(8) as pool:
        found = pool.map(lambda each: [*_of_package(each, indexes), *_of_companion(each, indexes)], named)
        demands = [each for of_one in found for each in of_one if each.framework in frameworks]
    demands = [
        dataclasses.replace(each, versions=SpecifierSet()) if each.framework in plan.packages.overridden else each
        for each in demands
    ]
    for key, listed in (("constraints", plan.packages.constraints), ("overrides", plan.packages.overrides)):
        bounds = (each for each in listed if each.key in frameworks and not each.url)
        demands += [Demand(each.key, each.versions, f"`{key}`", requires=False) for each in bounds]
    present = {*plan.builds, *(each.framework for each in demands if each.requires)}
    return [each for each in demands if each.framework in present]


def _of_package(named: RequestedPackage, indexes: Indexes) -> Iterator[Demand]:
    plan, is_companion = indexes.plan, follows_torch(named, indexes.context.catalog)
    who = named.name if is_companion or not named.best else f"{named.name} {named.best}"
    if not (named.has_wheel and named.best):
        if named.must_compile or (named.entry and named.entry.compiles):
            yield Demand("torch", SpecifierSet(), who)
        return
    # A long list of pins is mostly of small packages, and the probe finds what is missed here.
    if len(plan.packages.pip) > _LONG_LIST and len(named.usable) == 1 and not named.entry:
        return
    metadata = indexes.metadata(named.name, named.best)
    files = indexes.releases_of(named.name).get(named.best, ())
    takes_any_build = is_companion or any(file.name.endswith("-none-any.whl") for file in files)
    yield Demand("torch", oldest_torch(metadata, plan), who, requires=False)
    for requirement in (*base_requirements(metadata, plan), *extra_requirements(metadata, plan, named.extras)):
        if requirement.key in indexes.context.catalog.frameworks:
            is_open = bool(requirement.build) or (is_companion and len(named.usable) > 1)
            yield Demand(requirement.key, SpecifierSet() if is_open else requirement.versions, who, takes_any_build)


def _of_companion(named: RequestedPackage, indexes: Indexes) -> Iterator[Demand]:
    """A torch for which the user's own words admit some release, whatever that release's metadata omits."""
    entry = named.entry
    if entry is None or not entry.torch or named.name in indexes.plan.packages.overridden:
        return
    torches = [each.version for each in indexes.context.catalog.frameworks["torch"].releases.values()]
    unfit = [each for each in torches if not any(SpecifierSet(entry.releases_for(each) or "<0").filter(named.releases))]
    if len(unfit) < len(torches):
        versions = SpecifierSet(",".join(f"!={series(each)}.*" for each in unfit))
        yield Demand("torch", versions, named.requirement, is_from_table=True)
