"""The smallest change to a request's pins that lets it run on its targets."""

import dataclasses
import re
from collections.abc import Callable, Iterator

from packaging.specifiers import SpecifierSet

from cudakiln.catalog import Catalog
from cudakiln.model.facts import Build
from cudakiln.model.plan import Brief, Plan, PlanWarning, Request
from cudakiln.model.platform import PYTHONS, RARE_PYTHONS
from cudakiln.model.requirement import Requirement
from cudakiln.model.versions import number, series

# A build that only PyTorch's own index has counts as this many releases further away.
_OWN_INDEX_DISTANCE = 1.5

Attempt = Callable[[Brief], Plan | None]


def nearest_plan(brief: Brief, catalog: Catalog, attempt: Attempt) -> tuple[Plan, str] | None:
    """The plan, and its changes in words. `attempt` gives a plan only where every named framework works.

    Every pin is let go, and then each is put back as closely as it can be: the frameworks, CUDA, and last Python.
    """
    pinned = {name: request for name, request in brief.frameworks.items() if request != Request(name)}
    loose = _changed(
        dataclasses.replace(brief, frameworks={name: Request(name) for name in brief.frameworks}),
        cuda=None,
        python=None,
        python_range=None,
    )
    if loose == brief or (plan := attempt(loose)) is None:
        return None
    for request in pinned.values():
        plan = _nearest_version(plan, request, catalog, attempt)
    same_cuda = attempt(_changed(plan.brief, cuda=brief.spec.cuda)) if brief.spec.cuda else None
    torch_stays = plan.brief.frameworks.get("torch") == brief.frameworks.get("torch")
    if same_cuda and (torch_stays or _from_own_index(plan) or not _from_own_index(same_cuda)):
        plan = same_cuda
    if brief.spec.python or brief.spec.python_range:
        plan = next(filter(None, map(attempt, _pythons_nearest_first(plan.brief, brief))), plan)

    moved = [name for name, request in pinned.items() if plan.brief.frameworks[name] != request]
    changes = [f"{_exactly(plan.builds[name])} for {pinned[name]}" for name in moved]
    if plan.spec.cuda != brief.spec.cuda:
        changes.append(f"CUDA {plan.cuda} for {brief.spec.cuda}")
    if (plan.spec.python, plan.spec.python_range) != (brief.spec.python, brief.spec.python_range):
        changes.append(f"Python {plan.python} for {brief.spec.python or brief.spec.python_range}")
    final, freed = _with_free_companions(plan.brief, moved, catalog)
    changes += [f"the {name} that goes with it" for name in freed]
    words = ", ".join(changes)
    frameworks = tuple(map(str, final.frameworks.values())) if moved else final.spec.frameworks
    warning = PlanWarning("pins-moved", f"The pins can't be built for the target, so --nearest took {words}.")
    final = dataclasses.replace(_changed(final, frameworks=frameworks), warnings=(*brief.warnings, warning))
    nearest = attempt(final) if changes else None
    return (nearest, words) if nearest else None


def _from_own_index(plan: Plan) -> bool:
    return any(build.source == "pytorch" for build in plan.builds.values())


def _exactly(build: Build) -> Request:
    return Request(build.name, f"=={build.version}", build.cuda if build.source == "pytorch" else None)


def _changed(brief: Brief, **keys: object) -> Brief:
    return dataclasses.replace(brief, spec=dataclasses.replace(brief.spec, **keys))  # type: ignore[arg-type]


def _nearest_version(plan: Plan, request: Request, catalog: Catalog, attempt: Attempt) -> Plan:
    def asking(wanted: Request) -> Plan | None:
        return attempt(dataclasses.replace(plan.brief, frameworks=plan.brief.frameworks | {request.name: wanted}))

    if same_version := asking(request) or asking(Request(request.name, request.versions)):
        return same_version
    versions = sorted((release.version for release in catalog.frameworks[request.name].releases.values()), key=number)
    bounds = [bound.version.removesuffix(".*") for bound in SpecifierSet(request.versions)]
    # Where each bound falls among the versions.
    places = [sum(number(series(version)) < number(series(bound)) for version in versions) for bound in bounds] or [0]
    best, least = plan, float("inf")
    distances = {version: min(abs(index - place) for place in places) for index, version in enumerate(versions)}
    for version in sorted(versions, key=lambda version: distances[version]):
        if distances[version] >= least:
            break
        if tried := asking(Request(request.name, f"=={version}")):
            distance = distances[version] + (_OWN_INDEX_DISTANCE if _from_own_index(tried) else 0)
            if distance < least:
                best, least = tried, distance
    return best


def _pythons_nearest_first(brief: Brief, original: Brief) -> Iterator[Brief]:
    spec = original.spec
    yield _changed(brief, python=spec.python, python_range=spec.python_range)
    named = [spec.python] if spec.python else re.findall(r"3\.\d+", spec.python_range or "") or ["3.12"]
    oldest_first = sorted((*PYTHONS, *RARE_PYTHONS), key=number)
    for python in sorted(
        oldest_first, key=lambda each: min(abs(number(each).minor - number(name).minor) for name in named)
    ):
        yield _changed(brief, python=python)


def _with_free_companions(brief: Brief, moved: list[str], catalog: Catalog) -> tuple[Brief, list[str]]:
    """A pin such as torchvision==0.13.1 would hold torch where it was."""
    companions = {companion for name in moved for companion in catalog.frameworks[name].companions}
    packages = brief.packages
    pinned = [each for each in (*packages.pip, *packages.conda) if each.key in companions and each.constraint]

    def unpinned(listed: tuple[Requirement, ...]) -> tuple[Requirement, ...]:
        free = {"constraint": "", "build": "", "tested": "", "written": ""}
        return tuple(dataclasses.replace(each, **free) if each in pinned else each for each in listed)  # type: ignore[arg-type]

    packages = dataclasses.replace(packages, pip=unpinned(packages.pip), conda=unpinned(packages.conda))
    return dataclasses.replace(brief, packages=packages), [each.name for each in pinned]
