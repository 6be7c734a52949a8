"""Other releases to try where a project's first image shows that the locked ones don't work."""

from collections.abc import Collection, Iterator
from datetime import date, timedelta

from packaging.version import Version

from cudakiln.model.lock import Lock, Mend
from cudakiln.model.plan import Plan
from cudakiln.model.versions import series
from cudakiln.search.locked_packages import LockedPackages
from cudakiln.sources.index_pages import by_release
from cudakiln.sources.indexes import Indexes

# How long authors may take to notice that a new series of some package has broken their project.
_UNNOTICED = timedelta(days=60)


def of_its_other_list(plan: Plan, lock: Lock, indexes: Indexes) -> Iterator[tuple[Mend, ...]]:
    """Beside loose requirements there is often a requirements.txt, with versions that ran together."""
    locked, catalog = LockedPackages(plan, lock, indexes), indexes.context.catalog
    offers = plan.brief.code.offers if plan.brief.code else ()
    pins = (pin for offer in offers if offer.origin == "requirements.txt" for pin in offer.packages if pin.release)
    mends = [
        Mend("constraints", f"{pin.key}=={pin.release}", "an import fails, and requirements.txt has that version")
        for pin in pins
        if pin.key in locked.from_pypi and not (locked.is_pinned(pin.key) or pin.admits(locked.versions[pin.key]))
        if _is_allowed(pin.key, str(pin.release), plan)
        # These follow the target.
        if not (catalog.framework_of(pin.key) or pin.key in catalog.frameworks["torch"].companions)
    ]
    if mends:
        yield tuple(mends)


def of_one_time(modules: Collection[str], plan: Plan, lock: Lock, indexes: Indexes) -> Iterator[tuple[Mend, ...]]:
    """For an import that fails among these modules. Metadata often allows more than was ever tried together.

    So the newer packages go back to the time when the oldest was current: first those that the failure names, and then
    what they depend on too.
    """
    locked = LockedPackages(plan, lock, indexes)
    named = locked.holders_on_pypi(modules)
    beneath = {each for name in named for each in locked.dependencies(name)} & locked.from_pypi.keys()
    # A dependency that is merely old says nothing, but a pin of it may be what the others have outgrown.
    for anchors, movable in ((named, named), (named | set(filter(locked.is_pinned, beneath)), named | beneath)):
        ends = sorted((day, name) for name in anchors if (day := locked.superseded(name)))
        if not ends:
            continue
        day, oldest = ends[0]
        why = f"an import fails, and {oldest} {locked.versions[oldest]} was the newest until {day}"
        free = (name for name in sorted(movable) if not locked.is_pinned(name))
        bounds = ((name, _nearest_to(day, name, plan, locked)) for name in free if not locked.is_before(name, day))
        if mends := tuple(Mend("constraints", f"{name}<={version}", why) for name, version in bounds if version):
            yield mends


def of_its_own_day(modules: Collection[str], plan: Plan, lock: Lock, indexes: Indexes) -> Iterator[tuple[Mend, ...]]:
    """A package that fails by itself was tried with what there was when it came out, and not with a series since."""
    locked, mends = LockedPackages(plan, lock, indexes), []
    named = list(locked.holders_on_pypi(modules))
    day = locked.day_of(named[0]) if len(named) == 1 else None
    if not day:
        return
    for name in sorted(locked.dependencies(named[0]) & locked.from_pypi.keys() - plan.builds.keys()):
        then, now = _nearest_to(day, name, plan, locked), Version(locked.versions[name])
        if not then or then.release[:2] >= now.release[:2] or locked.is_pinned(name):
            continue
        if any(file.is_wheel and locked.indexes.suits(file) for file in locked.indexes.releases_of(name)[then]):
            why = f"{named[0]} {locked.versions[named[0]]} does not import, and is from {day}"
            mends.append(Mend("constraints", f"{name}<={then}", why))
    if mends:
        yield tuple(mends)


def of_the_series_before(
    modules: Collection[str], plan: Plan, lock: Lock, indexes: Indexes
) -> Iterator[tuple[Mend, ...]]:
    """Where all are the newest of their day, the one that came out last has likely broken the others."""
    locked = LockedPackages(plan, lock, indexes)
    names = locked.holders_on_pypi(modules)
    days = {name: locked.day_of(name) for name in names}
    name = max(sorted(days), key=lambda each: days[each], default="")
    has_gone_back = any(mend.package.startswith(f"{name}<") for mend in lock.chose.mends)
    if len(days) < 2 or locked.is_pinned(name) or has_gone_back:
        return
    # With no earlier series the bound would only keep the package out, and the next failure would hide this one.
    if any(each.release[:2] < Version(locked.versions[name]).release[:2] for each in locked.first_days(name)):
        why = f"an import fails, and {name} {locked.versions[name]} is the latest of the packages in it"
        yield (Mend("constraints", f"{name}<{series(locked.versions[name])}", why),)


def of_the_weeks_before(plan: Plan, lock: Lock, indexes: Indexes) -> Iterator[tuple[Mend, ...]]:
    """An error need not name the package that broke an import, as where numpy changes a type that another inspects."""
    locked, day = LockedPackages(plan, lock, indexes), plan.brief.hides_after
    if not day:
        return
    since, mends = str(date.fromisoformat(day[:10]) - _UNNOTICED), []
    libraries, torch = indexes.context.catalog.libraries, indexes.context.catalog.frameworks["torch"]
    for name in sorted(locked.from_pypi):
        follows_the_target = indexes.context.catalog.framework_of(name) or name in torch.companions
        if follows_the_target or libraries.of_wheel(name) or locked.is_pinned(name):
            continue
        then, now = locked.newest_before(since, name), Version(locked.versions[name])
        is_new = then and then.release[:2] < now.release[:2] and locked.is_before(name, day)
        if is_new and _is_allowed(name, str(then), plan) and locked.all_accept(name, str(then)):
            why = "an import fails, and that series came out only weeks before the project's date"
            mends.append(Mend("constraints", f"{name}<{series(str(now))}", why))
    if mends:
        yield tuple(mends)


def of_the_frameworks_time(
    at_odds: Collection[Collection[str]], plan: Plan, lock: Lock, indexes: Indexes
) -> Iterator[tuple[Mend, ...]]:
    """Where the target took a framework past the project's date or pin, a package that fails in it follows.

    A pinned one follows only a framework that `nearest` moved. No other pin ever moves.
    """
    locked, mends = LockedPackages(plan, lock, indexes), []
    pins = {each.key: each for each in plan.packages.pip if each.version and plan.has_moved_pins}
    groups = [set(map(locked.package_of, modules)) for modules in at_odds]
    for framework in plan.builds:
        day = locked.day_of(framework)
        if not day or not (plan.has_moved_pins or day > (plan.brief.hides_after or day)):
            continue
        for name in sorted({name for group in groups for name in _failing_in(framework, group, locked)}):
            version = locked.newest_before(day, name)
            if not version or version <= Version(locked.versions[name]) or name in plan.builds:
                continue
            why = f"{name} {locked.versions[name]} does not import beside {framework} {locked.versions[framework]}"
            if name in pins:
                why += ", which --nearest took"
                mends += [Mend("prefer", str(pins[name]), why), Mend("constraints", f"{name}=={version}", why)]
            elif not locked.is_pinned(name) and _is_allowed(name, str(version), plan):
                mends.append(Mend("constraints", f"{name}>={version}", f"{why}, which the target needs"))
    if mends:
        yield tuple(mends)


def _failing_in(framework: str, group: Collection[str | None], locked: LockedPackages) -> list[str]:
    """Of the packages in one failed import. An error seldom names the framework, so all being built on it will do."""
    names = [name for name in group if name and name in locked.from_pypi]
    return names if framework in group or all(framework in locked.dependencies(name) for name in names) else []


def with_a_wheel(name: str, plan: Plan, lock: Lock, indexes: Indexes) -> Iterator[tuple[Mend, ...]]:
    """For a source archive that does not build. Makers delete old wheels, and seldom add one for a later Python."""
    locked = LockedPackages(plan, lock, indexes)
    pins = [each for each in plan.packages.pip if each.key == name and each.version and plan.spec.nearest]
    if name not in locked.from_pypi or (locked.is_required_version(name) and not pins):
        return
    own = Version(locked.versions[name])
    # PyPI's package of the name of one from a page of links may be a stranger's.
    listed = locked.indexes.listing(locked.from_pypi[name].source, name)
    ready = sorted(
        version
        for version, files in by_release(listed).items()
        if not version.is_prerelease and any(each.is_wheel and locked.indexes.suits(each) for each in files)
    )
    nearest = [*[each for each in ready if each > own][:1], *[each for each in ready if each < own][-1:]]
    why = f"{name} {own} has no wheel here, and its source does not build"
    let_go = [Mend("prefer", str(pin), why) for pin in pins]
    yield from ((*let_go, Mend("constraints", f"{name}=={version}", why)) for version in nearest)
    if name not in {each.key for each in plan.packages.pip}:
        why += ", though a package asks for that release"
        yield from ((Mend("overrides", f"{name}=={version}", why),) for version in nearest[:1])


def _nearest_to(day: str, name: str, plan: Plan, locked: LockedPackages) -> Version | None:
    """The newest before that day, or else the oldest that the project's own floor allows."""
    days = locked.first_days(name)
    if not any(first < day for first in days.values()):
        return None
    allowed = [version for version in days if _is_allowed(name, str(version), plan)]
    return max((version for version in allowed if days[version] < day), default=min(allowed, default=None))


def _is_allowed(name: str, version: str, plan: Plan) -> bool:
    return all(each.admits(version) for each in plan.packages.pip if each.key == name and not each.url)
