"""A request planned with the choices of its lock. This is pure and quick, so `plan` can show them."""

import dataclasses
from collections.abc import Iterator

from cudakiln.catalog import Catalog
from cudakiln.model.errors import Refusal
from cudakiln.model.lock import DEFAULT, Chose, ChosenBuild, Lock
from cudakiln.model.plan import Fixed, Plan, Request
from cudakiln.plan.choices import nearest_on_pypi, replan
from cudakiln.plan.mends import with_record_of

KEPT = "kept from the lock; --upgrade chooses again"


def choices_of(plan: Plan, previous: Lock | None) -> Chose:
    """For a new lock. A build that stays keeps the reason that it was first chosen for."""
    earlier = previous.chose.frameworks if previous else {}
    frameworks = {}
    for name, build in plan.builds.items():
        why = plan.reasons[name].replace(f"; {KEPT}", "")
        chosen = ChosenBuild(build.version, build.source, build.cuda if build.source == "pytorch" else None, why)
        stays = name in earlier and earlier[name].why and dataclasses.replace(earlier[name], why=why) == chosen
        frameworks[name] = earlier[name] if stays else chosen
    chose = Chose(plan.cuda, plan.python, plan.target.arch, plan.base.glibc, plan.toolkit_source, frameworks)
    records = [each for each in previous.chose.mends if each.key == "constraints"] if previous else []
    return dataclasses.replace(
        chose,
        as_of=plan.brief.date.day if plan.brief.date else None,
        fits_code=previous.chose.fits_code if previous else plan.brief.code is not None,
        mends=tuple(dict.fromkeys((*plan.brief.mends, *records))),
    )


def as_kept(plan: Plan, lock: Lock, catalog: Catalog, *, same_frameworks: bool = False) -> Plan:
    """The request with the lock's CUDA, Python and framework builds, as far as it still allows them.

    With `same_frameworks`, one that only a package brought is kept too, and a default one that was left out stays out.
    """
    fresh = replan(plan, catalog) if plan.fixed else plan
    moved = nearest_on_pypi(fresh, catalog) if fresh.spec.nearest and "torch" in lock.chose.frameworks else None
    if moved and moved[0].frameworks["torch"] == lock.chose.frameworks["torch"].version:
        fresh = moved[0]
    kept, held = fresh, Fixed(KEPT)
    for change in _locked_choices(fresh, lock, same_frameworks):
        wider = dataclasses.replace(
            held,
            cuda=change.cuda or held.cuda,
            python=change.python or held.python,
            toolkit_source=change.toolkit_source or held.toolkit_source,
            frameworks=(*held.frameworks, *change.frameworks),
            without=(*held.without, *change.without),
        )
        try:
            tried = replan(fresh, catalog, wider)
        except Refusal:
            continue
        # A framework that the lock leaves out was no use to it before either.
        if tried.unusable - set(wider.without) <= fresh.unusable:
            kept, held = tried, wider
    return kept


def as_answered(plan: Plan, lock: Lock, catalog: Catalog) -> Plan:
    """The plan that the lock is judged against, and that is built from it."""
    plan = with_record_of(lock, plan, catalog)
    asks_the_same = lock.asked is None or (DEFAULT in lock.asked.frameworks) == plan.brief.takes_defaults
    # Only a package can bring a framework or push one out. A later default selection must not add one either.
    was_chosen = plan.has_packages or (lock.asked is not None and plan.brief.takes_defaults)
    kept = as_kept(plan, lock, catalog, same_frameworks=asks_the_same and was_chosen)
    return with_wheel_libraries(kept, lock, catalog)


def wheel_libraries(plan: Plan, lock: Lock, catalog: Catalog) -> dict[str, list[str]]:
    """For each locked wheel, the system packages that it needs and that the spec lacks."""
    needs = {}
    for package in lock.of("stack", "extras"):
        entry = catalog.packages.find(package.name)
        is_from_conda = entry and any(each.name == entry.or_conda.partition(" ")[0] for each in lock.of("conda"))
        names = entry.system.get(plan.base.manager, ()) if entry and not is_from_conda else ()
        if missing := [name for name in names if name not in plan.spec.system_packages]:
            needs[package.name] = missing
    return needs


def with_wheel_libraries(plan: Plan, lock: Lock, catalog: Catalog) -> Plan:
    names = (name for names in wheel_libraries(plan, lock, catalog).values() for name in names)
    return dataclasses.replace(plan, wheel_libraries=tuple(dict.fromkeys(names)))


def _locked_choices(plan: Plan, lock: Lock, same_frameworks: bool) -> Iterator[Fixed]:
    """One at a time, the most important first, so that one which no longer fits does not cost the others."""
    locked = {
        name: Request(name, f"=={build.version}", build.cuda, build.source)
        for name, build in lock.chose.frameworks.items()
        if name not in plan.brief.on_cpu
    }
    if same_frameworks:
        yield Fixed(KEPT, without=tuple(name for name in plan.builds if name not in locked))
        yield Fixed(KEPT, frameworks=tuple(request for name, request in locked.items() if name not in plan.builds))
    yield Fixed(KEPT, cuda=lock.chose.cuda or None)
    yield Fixed(KEPT, python=lock.chose.python or None)
    for name in plan.builds:
        if name in locked:
            yield Fixed(KEPT, frameworks=(locked[name],))
    is_same_base = lock.base is not None and lock.base.reference in (plan.base.image, plan.base.suite)
    if is_same_base and lock.chose.toolkit_source != plan.toolkit_source:
        yield Fixed(KEPT, toolkit_source=lock.chose.toolkit_source)
