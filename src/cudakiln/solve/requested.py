"""The packages that a spec names on an index, and the newest release of each that a plan can have."""

import bisect
import contextlib
import dataclasses
import re
from collections.abc import Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from packaging.metadata import RawMetadata
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from cudakiln.catalog import Catalog
from cudakiln.model.errors import Refusal
from cudakiln.model.gpu_packages import GpuPackage
from cudakiln.model.plan import Plan
from cudakiln.model.platform import ImagePlatform
from cudakiln.model.requirement import Requirement, key_of
from cudakiln.solve.status import HeldBackReason, PackageStatus, is_far_behind, newer_than
from cudakiln.sources.index_pages import IndexFile, by_release
from cudakiln.sources.indexes import Indexes

# Extras by which a package says what it needs for the GPU, without insisting on it.
_CUDA_EXTRAS = ("cuda", "gpu", "and-cuda")


@dataclass(frozen=True)
class RequestedPackage:
    # As the user wrote it, and as it is published for the plan's CUDA.
    asked: str
    name: str
    extras: tuple[str, ...]
    versions: SpecifierSet
    entry: GpuPackage | None
    # Listed under `compiled`.
    must_compile: bool
    may_be_prebuilt: bool = True
    # The version that it had as a conda package.
    tested: str = ""
    # The releases that the user's own words admit, for any CUDA or Python.
    releases: tuple[Version, ...] = ()
    # Those that the plan can have, oldest first, and what keeps the rest from it.
    usable: tuple[Version, ...] = ()
    hold: HeldBackReason | None = None
    has_wheel: bool = False
    # Its version is a lock's, or one that the user tested.
    kept: bool = False
    # Why the pin that it had as a conda package does not hold.
    unpinned: str = ""

    @property
    def best(self) -> Version | None:
        return self.usable[-1] if self.usable else None

    @property
    def requirement(self) -> str:
        return f"{self.name}[{','.join(self.extras)}]{self.versions}" if self.extras else f"{self.name}{self.versions}"

    @property
    def status(self) -> PackageStatus:
        newer = () if self.kept else newer_than(self.best, self.releases)
        return PackageStatus(self.asked, self.best, newer, from_source=not self.has_wheel, hold=self.hold)


def requested_packages(indexes: Indexes, kept: Mapping[str, str]) -> list[RequestedPackage]:
    """From the indexes' lists of files alone, which is quick enough to do for every plan."""
    plan = indexes.plan
    merged: dict[str, RequestedPackage] = {}
    for each in (each for each in plan.packages.python if not each.url):
        earlier = merged.get(each.key) or RequestedPackage(
            each.key, each.key, (), SpecifierSet(), None, must_compile=False
        )
        merged[each.key] = dataclasses.replace(
            earlier,
            extras=tuple(sorted({*earlier.extras, *each.extras})),
            versions=earlier.versions & each.versions,
            must_compile=earlier.must_compile or each in plan.packages.compiled,
            may_be_prebuilt=earlier.may_be_prebuilt and each.may_be_prebuilt,
            tested=each.tested or earlier.tested,
        )
    with ThreadPoolExecutor(8) as pool:
        return list(pool.map(lambda named: _with_releases(named, indexes, kept), merged.values()))


def _with_releases(named: RequestedPackage, indexes: Indexes, kept: Mapping[str, str]) -> RequestedPackage:
    plan, catalog = indexes.plan, indexes.context.catalog
    name, entry = named.asked, catalog.packages.find(named.asked)
    if entry and catalog.libraries.major_of(name) is None:
        name = entry.variants.get(str(plan.release.major), entry.name)
    named = _with_tested_pin(dataclasses.replace(named, name=name, entry=entry), indexes)
    files = _admitted_files(named, indexes, kept.get(name))
    named = dataclasses.replace(named, releases=tuple(sorted(files)))
    if name in plan.packages.overridden:
        return dataclasses.replace(named, usable=named.releases, kept=True)
    for_cuda, hold = _for_cuda(named, plan.release.major, catalog)
    if named.unpinned and not named.releases and not (entry and (entry.torch or entry.compiles)):
        hold = HeldBackReason(f"{named.unpinned}, nor another of that series")
    locked = [each for each in for_cuda if each.public == Version(kept[name]).public] if name in kept else []
    if locked and not named.unpinned:
        for_cuda, hold, named = locked, None, dataclasses.replace(named, kept=True)
    usable, has_wheel = _installable({version: files[version] for version in for_cuda}, named, indexes)
    if for_cuda and usable[-1:] != for_cuda[-1:] and hold is None:
        where = f"Python {plan.python} on {plan.base.name} for {plan.target.arch}"
        hold = HeldBackReason(f"{for_cuda[-1]} has no wheel for {where}")
    return dataclasses.replace(named, usable=tuple(usable), hold=hold, has_wheel=has_wheel)


def _with_tested_pin(named: RequestedPackage, indexes: Indexes) -> RequestedPackage:
    """Held to the version that it had as a conda package, if that can be had. --nearest frees it with its bounds."""
    pin = named.tested
    if not (pin and named.versions and named.versions.contains(pin, prereleases=True)):
        return named
    exact = SpecifierSet(f"=={pin}")
    files = [
        file for file in indexes.files_of(named.name) if file.version and exact.contains(file.version, prereleases=True)
    ]
    if not files:
        return dataclasses.replace(named, unpinned=f"PyPI does not have conda's {pin}")
    if all(file.yanked for file in files):
        return dataclasses.replace(named, unpinned=f"PyPI's {pin} was withdrawn")
    if any(file.is_wheel and indexes.suits(file) for file in files):
        for requirement in base_requirements(indexes.metadata(named.name, Version(pin)), indexes.plan):
            if requirement.key == "torch" and not _may_have_torch(requirement.versions, indexes):
                return dataclasses.replace(named, unpinned=f"PyPI's {pin} needs torch{requirement.versions}")
    return dataclasses.replace(named, versions=exact)


def _may_have_torch(versions: SpecifierSet, indexes: Indexes) -> bool:
    request = indexes.plan.brief.frameworks.get("torch")
    both = versions & SpecifierSet(request.versions if request else "")
    releases = indexes.context.catalog.frameworks["torch"].releases.values()
    samples = [*(each.version for each in releases), *(each.version.removesuffix(".*") for each in both)]
    return any(both.filter(samples))


def _admitted_files(named: RequestedPackage, indexes: Indexes, kept: str | None) -> dict[Version, list[IndexFile]]:
    """By release. The `kept` version counts even if it is a pre-release."""
    versions = named.versions
    for each in indexes.plan.packages.constraints:
        if each.key == named.name and not each.url:
            versions &= each.versions
    # A package that names its repository is not the one of that name on PyPI.
    only_linked = named.entry is not None and bool(named.entry.git)
    releases = by_release(indexes.linked(named.name)) if only_linked else indexes.releases_of(named.name)
    if not any(each.operator == "==" and "*" not in each.version for each in versions):
        releases = {version: [file for file in files if not file.yanked] for version, files in releases.items()}
    admitted = set(versions.filter(version for version, files in releases.items() if files))
    if kept and versions.contains(kept, prereleases=True):
        admitted.add(Version(kept))
    found = {version: files for version, files in releases.items() if files and version in admitted}
    return found if kept else _as_of_date(found, named, indexes)


def _as_of_date(
    releases: dict[Version, list[IndexFile]], named: RequestedPackage, indexes: Indexes
) -> dict[Version, list[IndexFile]]:
    """Up to the date; or up to the first release after it that the image can have, where none before it will do."""
    date, day, plan = indexes.plan.brief.date, indexes.hides_after, indexes.plan
    catalog = indexes.context.catalog
    if day is None or date is None or named.asked in date.unbound:
        return releases
    for_cuda = _for_cuda(dataclasses.replace(named, releases=tuple(sorted(releases))), plan.release.major, catalog)[0]
    days = {version: min(file.uploaded for file in files) for version, files in releases.items()}

    def wheel_of(version: Version) -> str | None:
        return next((file.name for file in releases[version] if file.is_wheel and indexes.suits(file)), None)

    if named.name in catalog.frameworks["torch"].companions:
        # It follows torch, which may have had to move. What this Python can't have is no reason for another.
        last = next(filter(wheel_of, reversed(for_cuda)), None)
        return {version: files for version, files in releases.items() if last is None or version <= last}
    by_day = sorted(for_cuda, key=lambda version: days[version])
    in_time = [version for version in reversed(by_day) if days[version] <= day]
    first = next(filter(wheel_of, (*in_time, *by_day[len(in_time) :])), None)
    if first is None or str(wheel_of(first)).endswith("-none-any.whl") or named.must_compile:
        # Pure Python installs from source too, so a later release's wheel is no gain.
        first = next((version for version in by_day if any(map(indexes.suits, releases[version]))), None)
    until = max(day, days[first]) if first else day
    return {version: files for version, files in releases.items() if days[version] <= until} or releases


def _for_cuda(named: RequestedPackage, major: int, catalog: Catalog) -> tuple[list[Version], HeldBackReason | None]:
    entry, releases = named.entry, list(named.releases)
    own = catalog.libraries.major_of(named.name, ours=major)
    if own not in (None, major) and not (entry and entry.any_major):
        return [], HeldBackReason(f"it is for CUDA {own}", frozenset({own} if own else ()))
    if entry and own is None and entry.published_as(major) is None:
        majors = frozenset(map(int, entry.variants or entry.cuda))
        return [], HeldBackReason(f"it has no build for CUDA {major}", majors)
    if not (entry and entry.cuda and releases):
        return releases, None
    fitting = list(SpecifierSet(entry.cuda[str(major)]).filter(releases, prereleases=True))
    if fitting[-1:] == releases[-1:]:
        return fitting, None
    majors = frozenset(
        int(key) for key, own in entry.cuda.items() if SpecifierSet(own).contains(releases[-1], prereleases=True)
    )
    return fitting, HeldBackReason(f"{releases[-1]} is built for CUDA {' and '.join(map(str, sorted(majors)))}", majors)


def _installable(
    files: Mapping[Version, list[IndexFile]], named: RequestedPackage, indexes: Indexes
) -> tuple[list[Version], bool]:
    """The releases with a wheel, unless the package has long been published as source alone."""

    def releases_with(*, is_wheel: bool) -> list[Version]:
        return [
            version
            for version in files
            if any(file.is_wheel == is_wheel and indexes.suits(file) for file in files[version])
        ]

    sources, wheels = releases_with(is_wheel=False), releases_with(is_wheel=True)
    if named.must_compile and sources:
        return sources, False
    if wheels and sources and sources[-1] > wheels[-1]:
        has_other_wheels = any("linux" in file.name and file.is_wheel for file in files[sources[-1]])
        # A project's authors got the newest with pip, and pure Python needs no compiler.
        is_as_then = indexes.plan.brief.date and any(file.name.endswith("-none-any.whl") for file in files[wheels[-1]])
        if not has_other_wheels and (is_as_then or is_far_behind(wheels[-1], newer_than(wheels[-1], sources))):
            return sorted({*sources, *wheels}), False
    return (wheels, True) if wheels else (sources, False)


def within_extras(named: RequestedPackage, indexes: Indexes, torch: str | None) -> RequestedPackage:
    """Without the releases whose extras ask for another CUDA major, or for a newer torch than `torch`.

    Such a release installs without complaint, and then can't use the GPU, or turns its torch support off.
    """

    def objection(version: Version) -> HeldBackReason | None:
        return extras_objection(indexes.metadata(named.name, version), version, indexes, torch)

    hold = objection(named.usable[-1]) if named.has_wheel and len(named.usable) > 1 else None
    if hold is None:
        return named
    count = bisect.bisect(named.usable, 0, key=lambda version: 1 if objection(version) else 0)
    return dataclasses.replace(named, usable=named.usable[:count], hold=hold) if count else named


def extras_objection(
    metadata: RawMetadata | None, version: Version, indexes: Indexes, torch: str | None
) -> HeldBackReason | None:
    plan = indexes.plan
    if torch and not (wanted := oldest_torch(metadata, plan)).contains(torch):
        return HeldBackReason(
            f"{version} works only with torch{wanted}, and the image has {torch}", None, framework="torch"
        )
    catalog = indexes.context.catalog
    needs = extra_requirements(metadata, plan, _CUDA_EXTRAS)
    possible = (catalog.libraries.majors_asked(each.key, each.versions, catalog.majors) for each in needs)
    asked = [majors for majors in possible if majors != catalog.majors]
    if asked and not any(plan.release.major in majors for majors in asked):
        return HeldBackReason(f"{version} is built for CUDA {max(asked[0], default='another')}", asked[0])
    return None


def oldest_torch(metadata: RawMetadata | None, plan: Plan) -> SpecifierSet:
    """The lower bound in a package's `torch` extra."""
    requirements = extra_requirements(metadata, plan, ("torch",))
    bounds = [bound for each in requirements if each.key == "torch" for bound in each.versions]
    return SpecifierSet(",".join(str(bound) for bound in bounds if bound.operator in (">=", ">")))


def base_requirements(metadata: RawMetadata | None, plan: Plan) -> list[Requirement]:
    """Those that apply in the image, with no extra."""
    return _applying(metadata, plan.platform, "")


def extra_requirements(metadata: RawMetadata | None, plan: Plan, extras: Collection[str]) -> list[Requirement]:
    """Those that these extras add."""
    added = (each for extra in extras for each in _applying(metadata, plan.platform, extra))
    return [each for each in dict.fromkeys(added) if not each.applies(plan.platform)]


def _applying(metadata: RawMetadata | None, platform: ImagePlatform, extra: str) -> list[Requirement]:
    found = []
    for line in metadata.get("requires_dist", []) if metadata else []:
        # A package may have hundreds of lines for its other extras, and parsing is slow.
        named = re.search(r"""extra *== *["']([^"']*)["']""", line)
        if named and key_of(named[1]) != key_of(extra) and " or " not in line:
            continue
        with contextlib.suppress(Refusal):
            if (requirement := Requirement.parse(line)).applies(platform, extra):
                found.append(requirement)
    return found
