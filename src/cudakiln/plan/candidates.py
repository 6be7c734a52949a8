"""Choose the CUDA release, or refuse with the nearest that works."""

import dataclasses
import re
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from packaging.version import Version

from cudakiln.catalog import Catalog
from cudakiln.model.errors import Refusal
from cudakiln.model.facts import DATES, Build, Release
from cudakiln.model.plan import Brief, Compat, Compatibility, Fixed, Request
from cudakiln.model.versions import major, number, series
from cudakiln.plan import drivers
from cudakiln.plan.builds import admitted_builds, dated_builds, gathered
from cudakiln.plan.selection import Selection, Setting, fits, of_older_major, python_choices, select, select_alone
from cudakiln.plan.targets import joined

_BEST_TO_WORST = (None, "native", "minor-version", "forward")


class Rank(NamedTuple):
    """What candidates are compared by, the weightiest first. Larger is better."""

    frameworks_that_work: tuple[int, int]
    needs_no_compat: bool
    has_torch_of_named_index: bool
    has_torch_of_own_major: bool
    has_torch_from_usual_source: bool
    # For each framework, less how far it is from the project's date.
    nearness: list[int]
    major: int
    # For each framework, whether it is in a shipped lock, and its version.
    builds: list[tuple[bool, Version]]
    is_torchs_release: bool
    needs_no_minor_version_compatibility: bool
    is_tested_where_it_does: bool
    release: Version


@dataclass(frozen=True)
class Candidate:
    setting: Setting
    source: str
    compatibility: Compatibility | None
    compat: Compat | None
    selection: Selection

    @property
    def rank(self) -> Rank:
        release, builds = self.setting.release, self.selection.builds
        torch = builds.get("torch")
        from_own_index = torch is not None and torch.source == "pytorch"
        is_minor_version = self.compatibility == "minor-version"
        return Rank(
            frameworks_that_work=self.selection.score[:2],
            needs_no_compat=self.compatibility != "forward",
            has_torch_of_named_index=torch is not None and from_own_index and torch.cuda in self.setting.torch_indexes,
            has_torch_of_own_major=not (torch and of_older_major(torch)),
            has_torch_from_usual_source=not from_own_index,
            nearness=[-build.off_date for build in builds.values()] or [self.setting.dated_major == release.major],
            major=release.major,
            builds=[(build.tested, number(build.version)) for build in builds.values()],
            is_torchs_release=torch is not None and torch.cuda == release.name,
            needs_no_minor_version_compatibility=not is_minor_version,
            is_tested_where_it_does=is_minor_version and release.tested,
            release=number(release.name),
        )


class Chooser:
    def __init__(self, brief: Brief, catalog: Catalog, fixed: tuple[Fixed, ...] = ()) -> None:
        self.brief, self.catalog, self.fixed = brief, catalog, fixed
        self.spec, self.base, self.target = brief.spec, brief.base, joined(brief.targets)
        added = gathered([request for each in fixed for request in each.frameworks], catalog)
        self.required = (brief.frameworks.keys() - brief.optional) | added.keys()
        droppable = brief.optional - self.required
        self.left_out = {name: each.reason for each in fixed for name in each.without if name in droppable}
        requests = gathered([*brief.frameworks.values(), *added.values()], catalog)
        self.requests = {name: request for name, request in requests.items() if name not in self.left_out}
        self.options = {name: self._admitted(request) for name, request in self.requests.items()}
        self.releases = sorted(catalog.cuda.releases.values(), key=lambda release: number(release.name))
        self._named = {each.key for each in (*brief.packages.pip, *brief.packages.conda)}

    def _admitted(self, request: Request) -> list[Build]:
        if self.brief.date and (self.brief.date.hides or not self.brief.takes_newest):
            return dated_builds(request, self.brief.date.day, self.catalog)
        builds = admitted_builds(request, self.catalog)
        return [dataclasses.replace(each, tested=False) for each in builds] if self.brief.takes_newest else builds

    def ranked(self) -> list[Candidate]:
        outcomes = (self._attempt(release) for release in self._allowed_releases())
        candidates = [outcome for outcome in outcomes if isinstance(outcome, Candidate)]
        return sorted(candidates, key=lambda candidate: candidate.rank, reverse=True)

    def runnable_builds(self, name: str) -> list[Build]:
        """Best first, whatever the other frameworks would make of each."""
        builds = self.options.get(name) or self._admitted(Request(name))
        ranks: dict[Build, Rank] = {}
        for release in self._allowed_releases():
            try:
                setting, mode, compat = self._setting_for(release)
            except Refusal:
                continue
            for build in builds:
                if alone := select_alone(build, setting):
                    rank = Candidate(setting, "", mode, compat, alone).rank
                    ranks[build] = max(rank, ranks.get(build, rank))
        return sorted(ranks, key=lambda build: ranks[build], reverse=True)

    def pythons(self, release: Release) -> tuple[str, ...]:
        date, code = self.brief.date, self.brief.code
        then = date and ((code and code.python) or self.catalog.read(DATES).python_on(date.day))
        allowed = python_choices(self.spec, then or drivers.default_python(release, self.catalog))
        if then:
            allowed = tuple(sorted(allowed, key=lambda each: abs(number(each).minor - number(then).minor)))
        for python in (series(fixed.python) for fixed in self.fixed if fixed.python):
            if python not in allowed:
                raise Refusal("python-unsupported", f"Python {python} is not among {', '.join(allowed)}.")
            allowed = (python,)
        return allowed

    def choose(self) -> Candidate:
        if ranked := self.ranked():
            return ranked[0]
        asked = self._allowed_releases()
        refusal = self._most_telling(asked)
        nearest = self._nearest(asked[-1].name)
        fix = f"{refusal.fix} The nearest release that works is --cuda {nearest}." if nearest else refusal.fix
        raise Refusal(refusal.cause, refusal.message, fix.strip())

    def _most_telling(self, releases: list[Release]) -> Refusal:
        """Why all of these are refused, in the words of the one that came closest."""
        ruled_out: dict[Release, Refusal] = {}
        for release in releases:
            try:
                self._setting_for(release)
            except Refusal as obstacle:
                ruled_out[release] = obstacle
        outcomes = [self._attempt(release) for release in reversed(releases) if release not in ruled_out]
        refusals = [outcome for outcome in outcomes if isinstance(outcome, Refusal)]
        if not refusals:
            refusal = min(reversed(ruled_out.values()), key=_closeness)
            if refusal.cause in ("driver-too-old", "gpu-arch-unsupported"):
                return next(other for other in ruled_out.values() if other.cause == refusal.cause)
            return refusal
        refusal = min(refusals, key=lambda each: each.cause == "toolkit-framework-mismatch")
        if refusal.cause == "toolkit-framework-mismatch":
            # The frameworks may well have builds, for a release that the target can't run.
            for name in (name for name in self.requests if name in self.required):
                needed = {major(build.oldest_toolkit) for build in self.options[name]}
                its_own = [release for release in releases if release.major in needed]
                if its_own and all(release in ruled_out for release in its_own):
                    message = f"{self.requests[name]} needs CUDA {its_own[0].major}. {ruled_out[its_own[0]].message}"
                    return Refusal(refusal.cause, message)
        return refusal

    def _allowed_releases(self) -> list[Release]:
        allowed = self._asked_releases()
        for cuda in (fixed.cuda for fixed in self.fixed if fixed.cuda):
            allowed = [release for release in allowed if cuda in (release.name, str(release.major))]
            if not allowed:
                raise Refusal("toolkit-framework-mismatch", f"This request can't be built for CUDA {cuda}.")
        return allowed

    def _asked_releases(self) -> list[Release]:
        if self.spec.cuda is None:
            return self.releases
        if self._runtime_asked():
            return self.releases[:1]
        text = self.spec.cuda.strip()
        if re.fullmatch(r"\d+\.\d+\.\d+", text):
            text = series(text)
        if asked := [release for release in self.releases if text in (release.name, str(release.major))]:
            return asked
        names = [release.name for release in self.releases]
        digits = re.search(r"(\d\d)\D?(\d{0,3})|(\d)\.?(\d{0,3})", text)
        near = f"{digits[1] or digits[3]}.{digits[2] or digits[4] or 0}" if digits else names[-1]
        raise Refusal(
            "invalid-input",
            f"There is no CUDA release {text!r}.",
            f"Did you mean {min(names, key=lambda name: _distance(name, near))}? The choices are {', '.join(names)}.",
        )

    def _attempt(self, release: Release) -> Candidate | Refusal:
        try:
            setting, mode, compat = self._setting_for(release)
            selection = select(self.options, setting, self.required)
            self._check(selection, setting)
            return Candidate(setting, self._source(release), mode, compat, selection)
        except Refusal as refusal:
            return refusal

    def _setting_for(self, release: Release) -> tuple[Setting, Compatibility | None, Compat | None]:
        """Refuses a release that the targets or the base rule out, whatever the frameworks."""
        drivers.check_gpus(release, self.target)
        modes, compat = drivers.compatibility(release, self.brief.targets, self.spec.compat, self.catalog)
        if int(self.base.gcc) > int(release.gcc):
            raise Refusal(
                "host-compiler-unsupported",
                f"nvcc {release.name} accepts GCC up to {release.gcc}, and {self.base.name} has {self.base.gcc}.",
            )
        return self._setting(release, modes), max(modes, key=_BEST_TO_WORST.index), compat

    def _source(self, release: Release) -> str:
        usable = [source for source in release.sources if source != "debian" or self.target.arch == "x86_64"]
        if self.spec.toolkit_source is None:
            preferred = (*(fixed.toolkit_source for fixed in self.fixed), self.base.toolkit_source)
            return next((source for source in preferred if source and source in usable), usable[0])
        if self.spec.toolkit_source not in usable:
            raise Refusal(
                "invalid-input",
                f"{self.spec.toolkit_source} has no CUDA {release.name} toolkit for {self.target.arch}.",
                f"Use --toolkit-source {usable[0]}.",
            )
        return self.spec.toolkit_source

    def _setting(self, release: Release, modes: list[Compatibility | None]) -> Setting:
        ceilings = {
            target: drivers.driver_cuda(str(target.driver), self.catalog) if mode == "minor-version" else None
            for target, mode in zip(self.brief.targets, modes, strict=True)
        }
        cudnn, torch = self.catalog.cuda.old_gpu_cudnn, self.catalog.frameworks["torch"]
        old_gpu = any(gpu.capability and number(gpu.capability) < number(cudnn.below) for gpu in self.target.gpus)
        indexes = (re.search(r"/whl/cu(\d+)(\d)/?$", index) for index in self.spec.indexes)
        torch_cudas = [f"{found[1]}.{found[2]}" for found in indexes if found]
        return Setting(
            release=release,
            base=self.base,
            arch=self.target.arch,
            gpus=tuple((gpu, ceiling) for target, ceiling in ceilings.items() for gpu in target.gpus),
            pythons=self.pythons(release),
            ptx_ceiling=min(filter(None, ceilings.values()), key=number, default=None),
            oldest_nvrtc=drivers.oldest_nvrtc(release, self.catalog),
            newest_cudnn=cudnn.cudnn if old_gpu else None,
            torch_indexes=(*torch_cudas, *filter(None, [self._runtime_asked()])),
            conda_torch=not self._named & (set(torch.companions) - set(torch.conda_companions)),
            dated_major=self._dated_major,
        )

    @cached_property
    def _dated_major(self) -> int | None:
        builds = self._admitted(Request("torch")) if self.brief.date and not self.requests else ()
        return next((major(build.oldest_toolkit) for build in builds if build.source == "pypi"), None)

    def _runtime_asked(self) -> str | None:
        """A CUDA older than any toolkit, as in `cuda: 11.6` beside `torch==1.12.1`. That torch brings it along."""
        found = re.fullmatch(r"(\d\d\.\d)(\.\d+)?", (self.spec.cuda or "").strip())
        oldest, torch = self.releases[0], self.brief.frameworks.get("torch")
        if not (found and torch and torch.versions and major(found[1]) == oldest.major):
            return None
        cudas = [found[1], min((build.cuda for build in self.options["torch"]), key=number)]
        return found[1] if all(number(cuda) < number(oldest.name) for cuda in cudas) else None

    def _check(self, selection: Selection, setting: Setting) -> None:
        absent = [request for name, request in self.requests.items() if name not in selection.builds]
        for request in absent:
            if request.name in self.required or not selection.builds:
                raise self.why_absent(request, setting)
        if selection.builds and selection.score[1] == 0:
            raise Refusal(selection.limits[0].cause, f"With CUDA {setting.release.name}, {selection.limits[0].message}")

    def why_absent(self, request: Request, setting: Setting) -> Refusal:
        builds, cuda = self.options[request.name], setting.release.name
        any_glibc = dataclasses.replace(setting, base=dataclasses.replace(setting.base, glibc="99"))
        usable: list[Build] = [build for build in builds if fits(build, setting)]
        if not usable and (newer := [build.glibc for build in builds if fits(build, any_glibc)]):
            return Refusal(
                "glibc-too-old",
                f"{request} for CUDA {cuda} needs glibc {min(newer, key=number)}, and {self.base.name} has "
                f"{self.base.glibc}.",
                "Choose a newer --base.",
            )
        if not any(setting.arch in build.arch for build in builds):
            return Refusal("cpu-only-build", f"{request} has no CUDA build for {setting.arch}.")
        if not usable:
            return Refusal("toolkit-framework-mismatch", f"{request} has no build for CUDA {cuda}.")
        if not any(build.runs_on_python(python) for build in usable for python in setting.pythons):
            return Refusal(
                "python-unsupported",
                f"{request} for CUDA {cuda} has no build for Python {setting.pythons[0]}.",
                f"Use a --python from {usable[0].python[0]} to {usable[0].python[-1]}.",
            )
        shared = "torch" if usable[0].on_torch else "CUDA libraries, cuDNN and Python"
        return Refusal(
            "toolkit-framework-mismatch",
            f"No build of {request} for CUDA {cuda} accepts the {shared} of the other frameworks.",
        )

    def _nearest(self, asked: str) -> str | None:
        working = [release.name for release in self.releases if isinstance(self._attempt(release), Candidate)]
        return min(working, key=lambda name: _distance(name, asked), default=None)


def _closeness(refusal: Refusal) -> int:
    """How far a release got before the target or the base ruled it out; the smallest is furthest."""
    early = ("driver-too-old", "toolkit-too-old-for-gpu", "gpu-arch-unsupported")
    return 1 + early.index(refusal.cause) if refusal.cause in early else 0


def _distance(one: str, other: str) -> int:
    return abs((major(one) - major(other)) * 100 + number(one).minor - number(other).minor)
