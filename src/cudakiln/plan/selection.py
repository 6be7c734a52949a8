"""For one CUDA release, the framework builds that work together and on the target's GPUs."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from packaging.specifiers import SpecifierSet

from cudakiln.model.facts import Base, Build, Release
from cudakiln.model.plan import PlanWarning
from cudakiln.model.platform import pythons_within
from cudakiln.model.spec import Spec
from cudakiln.model.target import Gpu
from cudakiln.model.versions import major, number, series

_WORKS, _SLOW_START, _UNUSABLE = 2, 1, 0


@dataclass(frozen=True)
class Setting:
    """What a selection has to fit."""

    release: Release
    base: Base
    arch: str
    # Each GPU, with the newest CUDA whose PTX its own driver compiles; None if that is no limit.
    gpus: tuple[tuple[Gpu, str | None], ...]
    pythons: tuple[str, ...]
    # The lowest of the targets' limits on PTX.
    ptx_ceiling: str | None
    oldest_nvrtc: str
    newest_cudnn: str | None
    # The CUDA releases of the torch builds that the spec calls for, as by naming their index.
    torch_indexes: tuple[str, ...]
    conda_torch: bool
    # That of the torch of the project's date, which its packages may yet turn out to need.
    dated_major: int | None = None


@dataclass(frozen=True)
class Selection:
    python: str
    builds: dict[str, Build]
    limits: tuple[PlanWarning, ...]
    # How many frameworks work fully, how many work at all, and how many are there.
    score: tuple[int, int, int]


def python_choices(spec: Spec, default: str) -> tuple[str, ...]:
    """Those that the spec allows, best first."""
    return (series(spec.python),) if spec.python else pythons_within(spec.python_range, default)


def select(options: dict[str, list[Build]], setting: Setting, required: set[str]) -> Selection:
    usable = {
        name: sorted((build for build in builds if fits(build, setting)), key=lambda build: _rank(build, setting))
        for name, builds in options.items()
    }
    present = sum(map(bool, usable.values()))
    ideal = sum(bool(builds) and _verdict(builds[0], setting)[0] == _WORKS for builds in usable.values())
    best: Selection | None = None
    for python, builds in _combinations(usable, setting):
        verdicts = {name: _verdict(build, setting) for name, build in builds.items()}
        grade, limit = verdicts.get("torch", (_WORKS, None))
        for name in (name for name, build in builds.items() if build.on_torch):
            if limit:
                verdicts[name] = (grade, PlanWarning(limit.cause, f"{name} runs on torch, so the same holds.", name))
        grades = [grade for grade, _ in verdicts.values()]
        score = (grades.count(_WORKS), len(grades) - grades.count(_UNUSABLE), len(grades))
        if best is None or (required <= set(builds), score) > (required <= set(best.builds), best.score):
            best = Selection(python, builds, tuple(limit for _, limit in verdicts.values() if limit), score)
        if score == (ideal, present, present):
            break
    assert best
    return best


def select_alone(build: Build, setting: Setting) -> Selection | None:
    """None if the build can't work there."""
    python = next((python for python in setting.pythons if build.runs_on_python(python)), None)
    grade, limit = _verdict(build, setting)
    if python is None or grade == _UNUSABLE or not fits(build, setting):
        return None
    return Selection(python, {build.name: build}, (limit,) if limit else (), (int(grade == _WORKS), 1, 1))


def fits(build: Build, setting: Setting) -> bool:
    return (
        major(build.oldest_toolkit) == setting.release.major
        and number(build.oldest_toolkit) <= number(setting.release.name)
        and setting.arch in build.arch
        and number(build.glibc) <= number(setting.base.glibc)
        and (setting.conda_torch or (build.name, build.source) != ("torch", "conda-forge"))
    )


def _rank(build: Build, setting: Setting) -> tuple[object, ...]:
    """Smaller is better. The sort is stable, and builds come newest first."""
    named_index = build.source == "pytorch" and build.cuda in setting.torch_indexes
    own_index = build.source == "pytorch"
    closeness = -number(build.cuda).minor if build.name == "torch" else 0
    grade = _verdict(build, setting)[0]
    return (-grade, not named_index, of_older_major(build), own_index, build.off_date, closeness, not build.tested)


def of_older_major(build: Build) -> bool:
    """Such a build runs beside the toolkit, but nothing can be compiled against it."""
    return major(build.cuda) != major(build.oldest_toolkit)


def libraries_beside(torch: Build, release: Release) -> str:
    """The release of the math libraries that the other frameworks and the user's own code get."""
    return release.name if torch.own_runtime or torch.source == "conda-forge" else torch.cuda


def _combinations(usable: dict[str, list[Build]], setting: Setting) -> Iterator[tuple[str, dict[str, Build]]]:
    """torch brings the CUDA libraries and cuDNN, so it is chosen first, and the others must accept what it brings."""
    anchors: list[tuple[Build | None, str, str]] = [
        (torch, libraries_beside(torch, setting.release), torch.cudnn or "0") for torch in usable.get("torch", [])
    ]
    cudnns = ("8.9",) if setting.release.major == 11 else (setting.newest_cudnn or "9.999", "8.9")
    anchors += [(None, setting.release.name, cudnn) for cudnn in cudnns]
    for torch, libraries, cudnn in anchors:
        others = {
            name: [build for build in builds if _accepts(build, torch, libraries, cudnn)]
            for name, builds in usable.items()
            if name != "torch"
        }
        for python in setting.pythons:
            if torch and not torch.runs_on_python(python):
                continue
            chosen = {"torch": torch} if torch else {}
            for name, builds in others.items():
                if build := next((build for build in builds if build.runs_on_python(python)), None):
                    chosen[name] = build
            yield python, chosen


def _accepts(build: Build, torch: Build | None, libraries: str, cudnn: str) -> bool:
    if build.on_torch:
        return torch is not None and _within(torch.version, build.torch)
    if build.cudnn and not (major(build.cudnn) == major(cudnn) and number(build.cudnn) <= number(cudnn)):
        return False
    return number(build.cuda) <= number(libraries)


@cache
def _within(version: str, bounds: str) -> bool:
    return SpecifierSet(bounds).contains(version, prereleases=True)


def _verdict(build: Build, setting: Setting) -> tuple[int, PlanWarning | None]:
    label = f"{build.name} {build.version}"
    if build.nvrtc and setting.ptx_ceiling and number(setting.ptx_ceiling) < number(setting.oldest_nvrtc):
        message = f"{label} needs NVRTC {setting.oldest_nvrtc} or later, whose PTX this driver can't compile."
        return _UNUSABLE, PlanWarning("ptx-too-new", message, build.name)
    verdict: tuple[int, PlanWarning | None] = (_WORKS, None)
    for gpu, ceiling in setting.gpus:
        if gpu.capability is None:
            continue
        card = f"the {gpu.name} (capability {gpu.capability})"
        if build.cudnn and setting.newest_cudnn and number(build.cudnn) > number(setting.newest_cudnn):
            message = f"{label} needs cuDNN {build.cudnn}; the last for the target's GPUs is {setting.newest_cudnn}."
            return _UNUSABLE, PlanWarning("gpu-arch-unsupported", message, build.name)
        if build.has_code_for(gpu.capability):
            continue
        if not build.has_ptx_for(gpu.capability):
            return _UNUSABLE, PlanWarning("gpu-arch-unsupported", f"{label} has no code for {card}.", build.name)
        if ceiling and number(ceiling) < number(build.cuda):
            message = f"{label} has only PTX for {card}, which this driver is too old to compile."
            return _UNUSABLE, PlanWarning("ptx-too-new", message, build.name)
        message = f"{label} has only PTX for {card}: it works, but the driver compiles it for minutes at first use."
        verdict = (_SLOW_START, PlanWarning("ptx-only", message, build.name))
    return verdict
