"""Why a solution has a package at less than its newest release, told from metadata rather than by solving again."""

from collections.abc import Mapping

from packaging.version import Version

from cudakiln.model.requirement import Requirement
from cudakiln.model.versions import major
from cudakiln.plan.choices import runnable_builds
from cudakiln.solve.requested import RequestedPackage, base_requirements, extra_requirements
from cudakiln.solve.status import HeldBackReason
from cudakiln.sources.indexes import Indexes


def find_hold(
    named: RequestedPackage, versions: Mapping[str, str], required_by: Mapping[str, set[str]], indexes: Indexes
) -> HeldBackReason | None:
    """`versions` has every Python package of the image."""
    best, plan = named.best, indexes.plan
    if best is None or Version(versions[named.name]).release >= best.release:
        return named.hold
    for parent in sorted(required_by.get(named.name, set()) & set(versions)):
        for requirement in base_requirements(indexes.metadata(parent, Version(versions[parent])), plan):
            if requirement.key == named.name and not requirement.admits(str(best)):
                return HeldBackReason(f"{parent} {versions[parent]} needs {named.name}{requirement.versions}")
    for build in plan.builds.values():
        for bound in map(Requirement.parse, build.needs):
            if bound.key == named.name and not bound.admits(str(best)):
                return HeldBackReason(f"{build.name} {build.version} needs {bound}", framework=build.name)
    if named.entry and named.entry.torch and "torch" in plan.builds:
        return HeldBackReason(f"it goes with torch {plan.builds['torch'].version}", framework="torch")
    return _own_needs(named, best, versions, indexes)


def _own_needs(named: RequestedPackage, best: Version, versions: Mapping[str, str], indexes: Indexes) -> HeldBackReason:
    plan, metadata = indexes.plan, indexes.metadata(named.name, best)
    requirements = [*base_requirements(metadata, plan), *extra_requirements(metadata, plan, named.extras)]
    # What CUDA and torch it needs says the most.
    requirements.sort(key=lambda each: not each.key.startswith(("torch", "nvidia", "cuda")))
    for each in requirements:
        if not (each.key in versions and each.admits(versions[each.key])) and each.key not in plan.builds:
            releases = indexes.releases_of(each.key)
            fitting = each.versions.filter(releases, prereleases=True)
            if not any(indexes.suits(file) for version in fitting for file in releases[version]):
                return HeldBackReason(f"{best} needs {each.key}{each.versions}, which no index has for this image")
    holds = (_unmet(requirement, best, versions, indexes) for requirement in requirements)
    general = HeldBackReason(f"what {best} depends on does not fit CUDA {plan.cuda} or the other packages", None)
    return next(filter(None, holds), general)


def _unmet(
    requirement: Requirement, best: Version, versions: Mapping[str, str], indexes: Indexes
) -> HeldBackReason | None:
    plan, catalog, name = indexes.plan, indexes.context.catalog, requirement.key
    needs = f"{best} needs {name}{requirement.versions}"
    majors = catalog.libraries.majors_asked(name, requirement.versions, catalog.majors)
    entry = catalog.packages.find(name)
    if plan.release.major not in majors and not (entry and entry.any_major):
        return HeldBackReason(f"{needs}, which is not for CUDA {plan.release.major}", majors)
    if name not in versions or requirement.admits(versions[name]):
        return None
    if name in plan.builds:
        builds = [each for each in runnable_builds(plan, catalog, name) if each.version in requirement.versions]
        majors = frozenset(major(each.cuda) for each in builds)
        return HeldBackReason(f"{needs}, and the image has {versions[name]}", majors, framework=name)
    return HeldBackReason(f"{needs}, and the other packages leave that at {versions[name]}")
