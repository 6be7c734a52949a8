"""A request with what its project's date and code add to it. The spec and the project's files stay as they are."""

import dataclasses
import os
import re
from collections.abc import Sequence
from typing import Any

from cudakiln.catalog import Catalog
from cudakiln.formats.credentials import without_credentials
from cudakiln.model.errors import Refusal
from cudakiln.model.lock import Lock, Mend
from cudakiln.model.modules import MODULES
from cudakiln.model.plan import Brief, Plan, ProjectDate
from cudakiln.model.requirement import Requirement, Requirements
from cudakiln.model.spec import Spec
from cudakiln.plan.planner import make_plan, plan_brief


def with_date(plan: Plan, catalog: Catalog, date: ProjectDate | None) -> Plan:
    if date == plan.brief.date:
        return plan
    return plan_brief(dataclasses.replace(plan.brief, date=date), catalog)


def with_mends(plan: Plan, catalog: Catalog, mends: Sequence[Mend]) -> Plan:
    """`mends` replace those that the plan has. Refuses if no plan fits them."""
    if tuple(mends) == plan.brief.mends:
        return plan
    before = plan.brief.unmended or plan.brief
    spec = _mended_spec(before, catalog, mends)
    after = make_plan(spec, catalog, before.targets).brief
    carried = {key: getattr(plan.brief, key) for key in ("takes_newest", "chosen_by", "date", "code")}
    warnings = tuple(dict.fromkeys((*before.warnings, *after.warnings)))
    brief = dataclasses.replace(after, warnings=warnings, mends=tuple(mends), unmended=before, **carried)
    return plan_brief(_with_bounded_frameworks(brief), catalog)


def _with_bounded_frameworks(brief: Brief) -> Brief:
    """So that CUDA and Python are chosen to fit such a bound. A search would try only a few of them."""
    frameworks = dict(brief.frameworks)
    for bound in (Requirement.parse(mend.package) for mend in brief.mends if mend.key == "constraints"):
        if request := frameworks.get(bound.key):
            versions = ",".join(filter(None, (request.versions, str(bound.versions))))
            frameworks[bound.key] = dataclasses.replace(request, versions=versions)
    return dataclasses.replace(brief, frameworks=frameworks)


def with_record_of(lock: Lock, plan: Plan, catalog: Catalog) -> Plan:
    """With the lock's date and additions. Its bounds have done their work, as it now holds those versions itself."""
    day = lock.chose.as_of
    dated = with_date(plan, catalog, ProjectDate(day, "the lock", hides=False) if day else None)
    additions = [mend for mend in lock.chose.mends if mend.key != "constraints"]
    additions = [mend for mend in additions if mend.key != "prefer" or plan.spec.nearest]
    beside = plan.brief.code.beside if plan.brief.code else ()
    asked_for = {str(each) for each in plan.packages.python if each.key in beside}
    additions = [mend for mend in additions if mend.key != "without" or mend.package not in asked_for]
    try:
        return with_mends(dated, catalog, list(dict.fromkeys((*additions, *plan.brief.mends))))
    except Refusal:
        # What the user has asked for since then wins.
        return dated


def left_on_cpu(framework: str) -> Mend:
    return Mend("on_cpu", framework, "no CUDA fits all the frameworks, and the code uses this one least")


def _mended_spec(before: Brief, catalog: Catalog, mends: Sequence[Mend]) -> Spec:
    spec, packages = before.spec, before.packages
    for mend in mends:
        if mend.key == "skip_checks":
            spec = dataclasses.replace(spec, skip_checks=(*spec.skip_checks, mend.package))
        elif mend.key == "mpi":
            mpi: Any = spec.mpi or mend.package
            spec = dataclasses.replace(spec, mpi=mpi)
        elif mend.key == "library":
            part = catalog.read(MODULES).system.get(mend.package)
            name = part.package_for(before.base.manager) if part else None
            spec = dataclasses.replace(spec, system_packages=(*spec.system_packages, *filter(None, [name])))
        elif mend.key == "constraints" and re.match("python[<>]", mend.package):
            bounds = (spec.python_range, mend.package.removeprefix("python"))
            spec = dataclasses.replace(spec, python_range=",".join(filter(None, bounds)))
        elif mend.key == "without":
            packages = _without(packages, mend)
        elif mend.key == "prefer":
            packages = _loosened(packages, mend)
        elif mend.key not in ("on_cpu", "aliases"):
            packages = _mended(packages, mend, before)
    spec = spec.with_requirements(packages)
    for name in (each.package for each in mends if each.key == "on_cpu"):
        is_asked_for = name in before.frameworks
        if not (is_asked_for or any(each.key == name for each in packages.pip)):
            continue
        kept = tuple(str(each) for each in before.frameworks.values() if each.name not in (name, *spec.on_cpu))
        pip = (*spec.pip, name + before.frameworks[name].versions) if is_asked_for else spec.pip
        spec = dataclasses.replace(spec, frameworks=kept or ("none",), on_cpu=(*spec.on_cpu, name), pip=pip)
    return spec


def _without(packages: Requirements, mend: Mend) -> Requirements:
    """From the first list that has it, as conda's may give way to pip's of the same name."""
    for key in ("conda", "pip", "compiled"):
        listed = getattr(packages, key)
        others: Any = tuple(each for each in listed if str(each) != mend.package)
        if others != listed:
            return dataclasses.replace(packages, **{key: others})
    return packages


def _loosened(packages: Requirements, mend: Mend) -> Requirements:
    """A pin that the user has changed since is left alone."""

    def free(listed: tuple[Requirement, ...]) -> tuple[Requirement, ...]:
        bare = {"constraint": "", "build": "", "tested": "", "written": ""}
        return tuple(dataclasses.replace(each, **bare) if str(each) == mend.package else each for each in listed)  # type: ignore[arg-type]

    pins = [each for each in packages.pip if str(each) == mend.package and each.version]
    prefer = (*packages.prefer, *(Requirement("pip", each.name, each.constraint) for each in pins))
    return dataclasses.replace(packages, pip=free(packages.pip), prefer=prefer)


def _mended(packages: Requirements, mend: Mend, brief: Brief) -> Requirements:
    added = Requirement.parse(mend.package, "conda" if mend.key == "conda" else "pip")
    if added.is_local:
        added = dataclasses.replace(added, url=os.path.normpath(os.path.join(_folder(brief), added.url)))

    def renamed(listed: tuple[Requirement, ...]) -> tuple[Requirement, ...]:
        same = (each for each in listed if added.url and without_credentials(each.url) == added.url)
        names = {each: dataclasses.replace(each, name=added.name) for each in same}
        return tuple(names.get(each, each) for each in listed)

    packages = dataclasses.replace(packages, pip=renamed(packages.pip), compiled=renamed(packages.compiled))
    if mend.key == "conda":
        packages = dataclasses.replace(packages, pip=tuple(each for each in packages.pip if each.key != added.key))
    is_users = added.key in {*(each.key for each in packages.installed), *brief.frameworks}
    if is_users and mend.key not in ("constraints", "overrides"):
        return packages
    own = (each for each in packages.pip if each.key == added.key)
    if mend.key == "overrides" and added.version and not all(each.admits(added.version) for each in own):
        # The user has asked for another version since then.
        return packages
    return dataclasses.replace(packages, **{mend.key: (*getattr(packages, mend.key), added)})


def _folder(brief: Brief) -> str:
    return brief.code.folder if brief.code else os.getcwd()
