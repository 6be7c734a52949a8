"""A solver only makes the metadata agree. This checks that its answer is one coherent CUDA stack."""

import re
from collections.abc import Collection

from cudakiln.model.errors import Refusal
from cudakiln.model.lock import Lock, Package
from cudakiln.model.plan import Plan
from cudakiln.model.spec import FRAMEWORKS
from cudakiln.model.versions import major, number, series

# Wheels whose version is their CUDA release. Frameworks leave some unbounded, and those then float past the rest.
RELEASE_NUMBERED = tuple(
    f"nvidia-{part}"
    for part in ("cuda-runtime", "cuda-nvcc", "cuda-nvrtc", "cuda-cupti", "cuda-cccl", "cuda-crt", "nvjitlink", "nvvm")
)
_CPU_ONLY = re.compile(r"\+cpu|-cpu_|^(tensorflow|pytorch)[-_]cpu")


def libraries_release(packages: Collection[Package]) -> str | None:
    return next((series(each.version) for each in packages if each.name.startswith("nvidia-cuda-runtime")), None)


def audit(plan: Plan, lock: Lock) -> None:
    packages = lock.of("conda", "stack", "extras", "compiled")
    for package in packages:
        _check_framework(package, plan)
        found = _cuda_major(package)
        if found not in (None, plan.release.major):
            raise Refusal(
                "toolkit-framework-mismatch",
                f"{package.name} {package.version} is for CUDA {found}, and this image is CUDA {plan.cuda}.",
                f"Drop or pin the package that asks for it, or choose --cuda {found}.",
            )
    release = libraries_release(packages)
    if release and number(release) > number(plan.cuda):
        raise Refusal(
            "toolkit-framework-mismatch",
            f"The frameworks were built for CUDA {release}, which is newer than the toolkit, {plan.cuda}.",
            f"Choose --cuda {release}, or an older torch.",
        )
    for package in packages:
        if release and re.sub(r"-cu\d+$", "", package.name) in RELEASE_NUMBERED and series(package.version) != release:
            raise Refusal(
                "library-shadowed",
                f"{package.name} {package.version} is not of CUDA {release}, as the other libraries are.",
                "Remove its pin.",
            )


def _check_framework(package: Package, plan: Plan) -> None:
    name = re.sub(r"^pytorch$|^(?:(tensorflow)-cpu)$", lambda found: found[1] or "torch", package.name)
    if name not in FRAMEWORKS:
        return
    build = plan.builds.get(name)
    if build is None:
        raise Refusal(
            "toolkit-framework-mismatch",
            f"One of your packages needs {name}, which would come with a CUDA of its own or with none.",
            f"Add {name} to the frameworks, so that its build is chosen for the target.",
        )
    if package.kind == "direct":
        return
    from_conda = package.kind == "conda"
    if _CPU_ONLY.search(package.file_name) or (from_conda and build.source != "conda-forge"):
        raise Refusal(
            "cpu-only-build" if _CPU_ONLY.search(package.file_name) else "toolkit-framework-mismatch",
            f"One of your packages brings {package.file_name} in place of the planned {name} {build.version}.",
            "Move that package from `conda` to `pip`." if from_conda else "Drop that package.",
        )
    if number(number(package.version).public) != number(build.version):
        raise Refusal(
            "toolkit-framework-mismatch",
            f"The solver chose {name} {package.version}, not the planned {build.version}.",
            "Drop the pin that asks for it.",
        )


def _cuda_major(package: Package) -> int | None:
    if package.name in ("cudatoolkit", "cuda-version", "cuda-toolkit", "cuda-bindings", *RELEASE_NUMBERED):
        return major(package.version)
    found = re.search(r"-cu(?:da)?-?(1\d)(?:\d|x)?(?:-|$)", package.name) or re.search(r"\+cu(1\d)", package.version)
    return int(found[1]) if found else None
