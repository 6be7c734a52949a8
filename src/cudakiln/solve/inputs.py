"""What a plan asks of the two solvers."""

import contextlib
import dataclasses
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from packaging.version import InvalidVersion, Version

from cudakiln.catalog import Catalog
from cudakiln.model.facts import Build
from cudakiln.model.lock import Package
from cudakiln.model.plan import Plan
from cudakiln.model.requirement import Requirement, key_of

_MATH_LIBRARIES = "cublas,cudart,cufft,cupti,curand,cusolver,cusparse,nvrtc,nvtx"
# Setup scripts that compile against torch take these for granted.
BUILD_TOOLS = ("setuptools", "wheel", "packaging", "psutil", "ninja")
# The first releases that conda-forge builds with CUDA. Its `external` builds are empty, and stand for a site's own.
# UCX has a build for each CUDA major, and is only held to ours where cuda-version is installed.
_MPI: dict[str | None, tuple[str, ...]] = {
    "openmpi": ("openmpi >=5 h*", "ucx", "mpi4py", "cuda-version"),
    "mpich": ("mpich >=4.2.3 h*", "ucx", "mpi4py", "cuda-version"),
}


@dataclass(frozen=True)
class SolverInputs:
    conda: tuple[str, ...]
    conda_bounds: tuple[str, ...]
    stack: tuple[str, ...]
    pip_bounds: tuple[str, ...]
    # The user's pip packages, but for those that must come from conda.
    extras: tuple[Requirement, ...]
    build_tools: tuple[str, ...] = ()
    # conda's packages that a pin under `pip` replaces.
    replaced: tuple[str, ...] = ()
    # The versions of a lock, or that the project tested, by name.
    kept: Mapping[str, str] = field(default_factory=dict)


def inputs_of(plan: Plan, catalog: Catalog) -> SolverInputs:
    packages, torch = plan.packages, plan.builds.get("torch")
    conda = [*(each.in_full for each in packages.conda), *_MPI.get(plan.spec.mpi, ())]
    stack, extras = ["pip", "setuptools", "wheel"], list(packages.pip)
    own_copies = {each.key for each in extras if each.url}
    for build in (build for build in plan.builds.values() if build.name not in own_copies):
        (conda if build.source == "conda-forge" else stack).extend(_requirements(build, plan))
    if torch and torch.source == "conda-forge":
        stack.append("ninja")
        companions = [
            each for each in extras if each.key in catalog.frameworks["torch"].conda_companions and not each.url
        ]
        conda += [f"{each.key} {each.constraint or '*'} cuda*" for each in companions]
        extras = [each for each in extras if each not in companions]
    (conda if plan.release.major == 11 else stack).extend(_libraries(plan))
    if plan.libraries and torch:
        stack += torch.lacks
    needs = sorted({bound for build in plan.builds.values() for bound in build.needs})
    return SolverInputs(
        conda=(f"python {plan.python_version}.*", "libstdcxx", *conda),
        conda_bounds=_conda_bounds(plan, needs) if conda else (),
        stack=tuple(stack),
        pip_bounds=tuple(needs),
        extras=tuple(extras),
        build_tools=BUILD_TOOLS if packages.compiled or plan.spec.deepspeed_ops else (),
    )


def _libraries(plan: Plan) -> list[str]:
    """The math libraries and cuDNN, unless torch's wheel brings them. For CUDA 11 they are conda's."""
    torch = plan.builds.get("torch")
    if not plan.libraries or (torch and torch.source != "conda-forge" and not torch.own_runtime):
        return []
    if plan.release.major == 11:
        cudnn = f"{torch.cudnn}.*" if torch and torch.cudnn and not torch.own_runtime else plan.cudnn
        return [f"cudatoolkit {plan.cuda}.*", *([f"cudnn {cudnn}", "nccl"] if cudnn else [])]
    family = f"cu{plan.release.major}"
    add_ons = [f"nvidia-cudnn-{family}{plan.cudnn}", f"nvidia-nccl-{family}"] if plan.cudnn else []
    return [f"cuda-toolkit[{_MATH_LIBRARIES}]=={plan.cuda}.*", *add_ons]


def _conda_bounds(plan: Plan, needs: list[str]) -> tuple[str, ...]:
    """conda's packages get the CUDA of the frameworks, so that a process never holds an older library than it needs."""
    release = plan.cuda if plan.release.major == 11 else plan.libraries or plan.cuda
    return (
        f"cuda-version {release}.*",
        f"cudatoolkit {plan.cuda}.*",
        *(re.sub(r"(?=[<>=])", " ", each, count=1) for each in needs),
    )


def python_distributions(conda: Collection[Package], catalog: Catalog) -> dict[str, str]:
    """Versions by PyPI name, of the packages whose build strings say that they are for Python."""
    found = {}
    for package in conda:
        if re.search(r"(^|_|\d)py(\d|h|_)", package.build):
            name = catalog.packages.pypi_name(package.name.removesuffix("-base"))
            with contextlib.suppress(InvalidVersion):
                found[name.strip("-")] = str(Version(package.version))
    return found


def replacing_condas(wants: SolverInputs, conda: Collection[Package], catalog: Catalog) -> SolverInputs:
    """As in `conda env create`, a pip pin wins over conda's version. It goes in the stack, in that one's place."""
    installed = python_distributions(conda, catalog)
    clashes = [
        each for each in wants.extras if each.key in installed and (each.url or not each.admits(installed[each.key]))
    ]
    lines = (each.key if each.url else dataclasses.replace(each, marker="").in_full for each in clashes)
    return dataclasses.replace(wants, stack=(*wants.stack, *lines), replaced=tuple(each.key for each in clashes))


def replaceable_by_pip(plan: Plan, conda: Collection[Package], catalog: Catalog) -> set[str]:
    """What conda brought to a project unasked, pip replaces if its own packages need that.

    Compiled code stays, but for numpy, whose builds all have one interface.
    """
    asked = {each.key for each in plan.packages.installed}
    loose = (each for each in conda if each.file.startswith("noarch/") or each.name == "numpy")
    unasked = [each for each in loose if key_of(each.name) not in asked]
    return set(python_distributions(unasked, catalog)) if plan.spec.env or plan.brief.code else set()


def _requirements(build: Build, plan: Plan) -> list[str]:
    tag = f"+cu{build.cuda.replace('.', '')}" if build.source == "pytorch" else ""
    return [line.format(version=build.version + tag, major=plan.release.major) for line in build.requirements]
