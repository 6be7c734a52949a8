"""A solver only makes the metadata agree. This checks that its answer is one coherent CUDA stack."""

import re
from collections.abc import Collection

from cudakiln.catalog import Catalog
from cudakiln.model.errors import Refusal
from cudakiln.model.lock import Lock, Package
from cudakiln.model.plan import Plan, Request
from cudakiln.model.versions import number, series
from cudakiln.solve.cuda_constraints import LINKER, CudaConstraints

_CPU_ONLY = re.compile(r"\+cpu|-cpu_|^(tensorflow|pytorch)[-_]cpu")


class FrameworkNeeded(Refusal):
    """A package needs a framework that the plan lacks, or another version of one."""

    def __init__(self, request: Request, reason: str) -> None:
        super().__init__(
            "toolkit-framework-mismatch",
            f"No build of {request} fits the spec and the target, and {reason}.",
            "Loosen the pin on that framework, or drop the package.",
        )
        self.request, self.reason = request, reason


def libraries_release(packages: Collection[Package]) -> str | None:
    return next((series(each.version) for each in packages if each.name.startswith("nvidia-cuda-runtime")), None)


def audit(plan: Plan, lock: Lock, catalog: Catalog) -> None:
    steering = CudaConstraints(plan, catalog)
    packages = lock.of("conda", "stack", "extras", "compiled")
    installed = {package.name: package.version for package in packages}
    for package in packages:
        _check_framework(package, plan, catalog)
        _check_compiler(package, plan, catalog)
        if steering.is_foreign(package.name, package.version, installed):
            found = catalog.libraries.major_of(package.name, package.version)
            raise Refusal(
                "toolkit-framework-mismatch",
                f"{package.name} {package.version} is for CUDA {found}, and this image is CUDA {plan.cuda}.",
                "Drop it, or name it under `overrides` if you know that it is never loaded.",
            )
    wheels = [
        package for package in packages if package.kind == "pypi" and package.name not in plan.packages.overridden
    ]
    _check_releases(wheels, plan, steering)


def _check_releases(wheels: list[Package], plan: Plan, steering: CudaConstraints) -> None:
    release = libraries_release(wheels)
    if release and number(release) > number(plan.cuda):
        raise Refusal(
            "toolkit-framework-mismatch",
            f"The frameworks were built for CUDA {release}, which is newer than the toolkit, {plan.cuda}.",
            "Ask for an older torch.",
        )
    for package in wheels:
        library = steering.libraries.of_wheel(package.name)
        if release and library and library.numbered == "release" and series(package.version) != release:
            is_newer_linker = library.name == LINKER and number(package.version) > number(release)
            if is_newer_linker or steering.is_tested_newer(package.name, release):
                continue
            raise Refusal(
                "library-shadowed",
                f"{package.name} {package.version} is not of CUDA {release}, as the other libraries are.",
                "Remove its pin.",
            )


def _check_compiler(package: Package, plan: Plan, catalog: Catalog) -> None:
    entry, torch = catalog.packages.find(package.name), plan.builds.get("torch")
    if package.layer == "compiled" and entry and entry.same_cuda and torch and torch.cuda != plan.cuda:
        raise Refusal(
            "toolkit-framework-mismatch",
            f"{entry.name} compiles only with the nvcc of torch's own CUDA. torch {torch.version} is built for "
            f"{torch.cuda}, and the toolkit is {plan.cuda}.",
            f"Use a torch that is built for CUDA {plan.cuda}, or leave `cuda` out of the spec.",
        )


def _check_framework(package: Package, plan: Plan, catalog: Catalog) -> None:
    name = catalog.framework_of(package.name.removesuffix("-cpu"))
    if name is None or name in plan.brief.on_cpu:
        return
    build = plan.builds.get(name)
    is_own_copy = build is not None and package.kind == "direct"
    is_harmless_cpu_variant = build is None and package.name.endswith("-cpu")
    if is_own_copy or is_harmless_cpu_variant:
        return
    if build is None:
        raise FrameworkNeeded(Request(name), "one of your packages needs it")
    if _CPU_ONLY.search(package.file_name):
        raise Refusal(
            "cpu-only-build",
            f"One of your packages brings {package.file_name} in place of the planned {name} {build.version}.",
            f"Drop that package, or drop {name} from the frameworks.",
        )
    if number(number(package.version).public) != number(build.version):
        raise Refusal(
            "toolkit-framework-mismatch",
            f"The solver chose {name} {package.version}, not the planned {build.version}.",
            "Drop the pin that asks for it.",
        )
