"""The conda layer: the spec's conda packages in their CUDA builds, on top of the frameworks that the plan has."""

import contextlib
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from packaging.version import InvalidVersion, Version

from cudakiln.catalog import Catalog
from cudakiln.model.errors import Refusal
from cudakiln.model.gpu_packages import GpuPackages
from cudakiln.model.lock import Package
from cudakiln.model.plan import Plan, Request
from cudakiln.model.requirement import Requirement, key_of
from cudakiln.model.versions import series
from cudakiln.solve.coherence import FrameworkNeeded
from cudakiln.solve.inputs import SolverInputs
from cudakiln.solve.status import HeldBackReason, Merit, PackageStatus, newer_than
from cudakiln.sources.conda import CondaSolver, Record, admits, depends_on
from cudakiln.sources.prebuilt import has_new_abi

_CUDA_DEPENDENCIES = ("cuda-version", "cudatoolkit", "__cuda", "cuda-cudart")
_DATING_ROUNDS = 2


@dataclass(frozen=True)
class RequestedCondaPackage:
    name: str
    # Newest first: the builds that the user's words admit, and those with CUDA, if such a one is to be taken.
    records: tuple[Record, ...]
    cuda_records: tuple[Record, ...]

    @cached_property
    def _releases(self) -> set[Version]:
        return set(map(_version, self.records))

    def status(self, record: Record | None, plan: Plan) -> PackageStatus:
        if record is None:
            return PackageStatus(
                self.name, None, hold=HeldBackReason(f"it has no build for Python {plan.python} and CUDA {plan.cuda}")
            )
        version, wanted = _version(record), self.cuda_records or self.records
        fitting = [] if _has_cuda(record) else [each for each in self.cuda_records if _fits(each, plan)]
        newest = next(iter(fitting or wanted), record)
        has_gpu_code = not self.cuda_records or _has_cuda(record)
        newer = newer_than(version, self._releases)
        needs = depends_on(newest)
        asks = [f"{name} {needs[name].split()[0]}" for name in ("cuda-version", "python_abi") if needs.get(name)]
        if has_gpu_code and newest.version == record.version:
            hold = HeldBackReason("no later release has a CUDA build") if newer else None
        elif _fits(newest, plan):
            hold = HeldBackReason(f"{newest.file_name} does not fit the other packages", None)
        else:
            hold = HeldBackReason(f"{newest.file_name} needs {' and '.join(asks) or 'a newer glibc'}", None)
        return PackageStatus(self.name, version, newer, has_gpu_code, hold=hold)

    def best_case(self, plan: Plan) -> PackageStatus:
        """The best that the plan allows, whatever the other packages need."""
        fitting = (record for record in (*self.cuda_records, *self.records) if _fits(record, plan))
        return self.status(next(fitting, None), plan)


def conda_named(plan: Plan, solver: CondaSolver, packages: GpuPackages) -> list[RequestedCondaPackage]:
    tested = {record.url for records in solver.matching(_lines(plan.packages.prefer_conda)) for record in records}
    named = []
    for requirement, admitted in zip(plan.packages.conda, solver.matching(_lines(plan.packages.conda)), strict=True):
        name = requirement.name
        # A version that the user tested is as good as the newest.
        records = [record for record in admitted if record.url in tested] or _as_of_date(admitted, name, plan)
        records = sorted(records, key=lambda record: record.version, reverse=True)
        with_cuda = [record for record in records if _has_cuda(record)]
        # A package that we don't list may once have had a CUDA build, and now be for the CPU alone.
        wanted = packages.find_conda(name) or any(record.version == records[0].version for record in with_cuda)
        named.append(RequestedCondaPackage(name, tuple(records), tuple(with_cuda) if wanted else ()))
    return named


def _as_of_date(records: list[Record], name: str, plan: Plan) -> list[Record]:
    """Up to the newest version of the project's date, or else the first after it, that has a build for the plan."""
    date, day = plan.brief.date, plan.brief.hides_after
    fitting = [record for record in records if _fits(record, plan)]
    fitting = [record for record in fitting if _has_cuda(record)] or fitting
    if date is None or day is None or key_of(name) in date.unbound or not fitting:
        return records
    # A version is often built again, years later, for a newer Python or CUDA.
    in_time = {str(each.version) for each in records if not each.timestamp or each.timestamp.date().isoformat() <= day}
    then = [record.version for record in fitting if str(record.version) in in_time]
    last = max(then) if then else min(record.version for record in fitting)
    return [record for record in records if record.version <= last]


def _of_that_date(plan: Plan, solver: CondaSolver, found: Sequence[Record]) -> list[str]:
    """The version that each named package and each Python package would have had. System libraries stay new."""
    asked = {each.name: each.in_full for each in plan.packages.conda}
    own = {name for each in solver.context.catalog.frameworks.values() for name in (*each.in_conda, *each.companions)}
    own |= {"python", "python_abi", *(each.name for each in plan.packages.prefer_conda)}
    names = [
        name
        for record in found
        if (name := record.name.normalized) not in own and (name in asked or "python" in depends_on(record))
    ]
    listed = solver.matching([asked.get(name, name) for name in names])
    dated = (_as_of_date(records, name, plan) for name, records in zip(names, listed, strict=True))
    return [
        f"{name} =={max(each.version for each in records)}"
        for name, records in zip(names, dated, strict=True)
        if records
    ]


def solve_conda(
    plan: Plan,
    wants: SolverInputs,
    named: Sequence[RequestedCondaPackage],
    solver: CondaSolver,
    prefer: Collection[Package],
) -> tuple[list[Package], list[PackageStatus]]:
    def statuses(records: list[Record]) -> list[PackageStatus]:
        by_name = {record.name.normalized: record for record in records}
        return [each.status(by_name.get(each.name), plan) for each in named]

    def solution(favoured: Collection[Package]) -> list[Record]:
        """conda's copy of a framework that comes from PyPI is not installed, so its needs must hold nothing back."""
        found = _dated_solution(plan, wants, named, solver, favoured, ())
        replaced = _replaced_frameworks(found, plan, solver.context.catalog)
        if not replaced:
            return found
        names = {each.name.normalized for each in replaced}
        found = _dated_solution(plan, wants, named, solver, favoured, replaced)
        return [each for each in found if each.name.normalized not in names]

    records = solution(prefer)
    # What a lock happens to hold must not keep a package that is new to it far back.
    locked = {(package.name, package.version) for package in prefer}
    versions = {record.name.normalized: str(record.version) for record in records}
    added = [each for each in statuses(records) if (each.name, versions.get(each.name)) not in locked]
    if prefer and any(each.is_far_behind for each in added):
        records = min(records, solution(()), key=lambda each: Merit.of(statuses(each)).far_behind)
    return solver.packages("conda", records), statuses(records)


def _dated_solution(
    plan: Plan,
    wants: SolverInputs,
    named: Sequence[RequestedCondaPackage],
    solver: CondaSolver,
    prefer: Collection[Package],
    given: Collection[Record],
) -> list[Record]:
    """Only a solution shows which packages there are to date, and the older ones may bring others."""
    tested = _lines(plan.packages.prefer_conda)
    found = _first_solution(plan, wants, named, solver, tested, prefer, given)
    dated: list[str] = []
    for _ in range(_DATING_ROUNDS if plan.brief.hides_after else 0):
        if more := [line for line in _of_that_date(plan, solver, found) if line not in dated]:
            dated += more
            found = _first_solution(plan, wants, named, solver, [*tested, *dated], prefer, given)
    return found


def _first_solution(
    plan: Plan,
    wants: SolverInputs,
    named: Sequence[RequestedCondaPackage],
    solver: CondaSolver,
    tested: Sequence[str],
    prefer: Collection[Package],
    given: Collection[Record],
) -> list[Record]:
    """With the `tested` versions, if they can all be had, and otherwise with as many as rattler keeps."""
    found = [[each for each in records if _fits(each, plan)] for records in solver.matching(tested)]
    pins = [line for line, records in zip(tested, found, strict=True) if records]
    builds = solver.packages("conda", (max(each, key=lambda record: record.build_number) for each in found if each))
    names = {package.name for package in builds}
    nearest = [*builds, *(package for package in prefer if package.name not in names)]

    attempts = [
        (specs, [*bounds, *held], favoured)
        for specs in _with_cuda_builds(plan, wants, named)
        for bounds in _cuda_bounds(plan, wants)
        for held, favoured in ([(pins, prefer)] if pins else []) + [([], nearest)]
    ]
    for specs, constraints, favoured in attempts[:-1]:
        with contextlib.suppress(Refusal):
            return solver.records(specs, constraints, favoured, given)
    return solver.records(*attempts[-1], given)


def _with_cuda_builds(plan: Plan, wants: SolverInputs, named: Sequence[RequestedCondaPackage]) -> Iterator[list[str]]:
    """The specs, first with the builds that we would rather have."""
    # A bound on cuda-version, such as UCX's, only holds where that is installed.
    specs = [*wants.conda, "cuda-version"] if named and plan.release.major > 11 else list(wants.conda)
    listed_mpi = next((each.name for each in named if each.name in ("openmpi", "mpich")), None)
    mpi = plan.spec.mpi or listed_mpi
    cuda, with_mpi = [], []
    for each in named:
        builds = [str(record.build) for record in each.cuda_records if _fits(record, plan)]
        word = next((word for word in ("cuda", "gpu") if any(word in build for build in builds)), None)
        cuda += [f"{each.name} * *{word}*"] if word else []
        with_mpi += [f"{each.name} * *mpi_{mpi}*"] if any(f"mpi_{mpi}" in build for build in builds) else []
    if with_mpi:
        yield [*specs, *cuda, *with_mpi]
    if cuda:
        yield [*specs, *cuda]
    yield specs


def _cuda_bounds(plan: Plan, wants: SolverInputs) -> list[tuple[str, ...]]:
    """The release of the frameworks' libraries, or failing that the toolkit's."""
    newer = tuple(re.sub(r"^cuda-version .*", f"cuda-version {plan.cuda}.*", line) for line in wants.conda_bounds)
    return list(dict.fromkeys((wants.conda_bounds, newer)))


def _replaced_frameworks(records: list[Record], plan: Plan, catalog: Catalog) -> list[Record]:
    by_name = {record.name.normalized: record for record in records}
    left_out: set[str] = set()
    for framework, parts in ((name, each.in_conda) for name, each in catalog.frameworks.items() if each.in_conda):
        build = plan.builds.get(framework)
        is_condas = framework in plan.brief.on_cpu or (build and build.source == "conda-forge")
        if parts[0] in by_name and not is_condas:
            users = [each for each in records if each.name.normalized not in parts and parts[0] in depends_on(each)]
            if _is_replaceable(framework, by_name[parts[0]], users, plan):
                left_out |= set(parts)
    return [by_name[name] for name in sorted(left_out & by_name.keys())]


def _is_replaceable(framework: str, own: Record, users: list[Record], plan: Plan) -> bool:
    """Pure Python runs on any build of a framework. Compiled code needs the version that it was compiled with."""
    build, version = plan.builds.get(framework), str(own.version)
    compiled = [each for each in users if each.subdir != "noarch"]
    reason = f"conda's {(compiled or users or [own])[0].name.normalized} needs it"
    if compiled and framework == "openmm":
        if build is None or build.version != version:
            raise FrameworkNeeded(Request(framework, f"=={version}"), reason)
        return False
    bounds = [depends_on(each)[own.name.normalized] for each in users]
    if build is None or not all(admits(each, build.version) for each in bounds):
        is_bounded = build is not None or bool(compiled)
        raise FrameworkNeeded(Request(framework, f"=={series(version)}.*" if is_bounded else ""), reason)
    linked = [each.name.normalized for each in compiled if "libtorch" in depends_on(each)]
    if linked and not has_new_abi(build):
        raise Refusal(
            "extension-abi-mismatch",
            f"conda's {linked[0]} has another C++ ABI than PyPI's torch {build.version}.",
            "Take that package from PyPI, under `pip`.",
        )
    return True


def _lines(requirements: Sequence[Requirement]) -> list[str]:
    return [each.in_full for each in requirements]


def _has_cuda(record: Record) -> bool:
    return any(name in _CUDA_DEPENDENCIES for name in depends_on(record))


def _fits(record: Record, plan: Plan) -> bool:
    needs = depends_on(record)
    cuda = needs.get("cuda-version") or needs.get("cudatoolkit", "")
    return (
        admits(needs.get("python", ""), f"{plan.python}.99")
        and admits(needs.get("__glibc", ""), plan.base.glibc)
        and any(admits(cuda, release) for release in (plan.cuda, plan.libraries or plan.cuda))
    )


def _version(record: Record) -> Version:
    """conda allows versions that Python does not. Their leading numbers are enough to tell how old one is."""
    with contextlib.suppress(InvalidVersion):
        return Version(str(record.version))
    numbers = re.match(r"\d+(\.\d+)*", str(record.version))
    return Version(numbers[0] if numbers else "0")
