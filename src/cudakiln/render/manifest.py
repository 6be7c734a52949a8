"""What an image records about itself: image.json for test_cuda, and a spec that builds it again."""

import dataclasses
import re
from collections.abc import Sequence

from cudakiln.cluster.gpus import with_capability
from cudakiln.model.image import Capabilities, CheckedPackage, ImageRecord
from cudakiln.model.libraries import CudaLibraries
from cudakiln.model.lock import Lock
from cudakiln.model.plan import Plan
from cudakiln.model.spec import Spec
from cudakiln.model.versions import series


def describe_image(
    plan: Plan, lock: Lock, packages: Sequence[CheckedPackage], fixes: dict[str, str], libraries: CudaLibraries
) -> ImageRecord:
    spec, held = plan.spec, lock.of("nvrtc")
    return ImageRecord(
        name=plan.name,
        base=plan.base.name,
        arch=plan.target.arch,
        cuda=plan.cuda,
        toolkit=spec.toolkit,
        python=plan.python,
        min_driver=plan.min_driver,
        native_driver=plan.release.driver,
        compatibility=plan.compatibility,
        driver=plan.target.driver,
        gpus=plan.target.gpus,
        slurm_mpi=plan.target.mpi,
        capabilities=Capabilities(*plan.capabilities),
        architectures=plan.architectures,
        frameworks=plan.frameworks,
        nvrtc=series(held[0].version) if held else _nvrtc(lock),
        math_libraries=tuple(libraries.math_sonames(plan.release.major)),
        link_libraries=_link_libraries(lock, libraries),
        compat=plan.compat,
        infiniband=spec.infiniband,
        mpi=spec.mpi,
        deepspeed_ops=spec.deepspeed_ops,
        compiled=tuple(package.name for package in lock.of("compiled") if package.name != "deepspeed"),
        packages=tuple(packages),
        tests=spec.tests,
        gpu_tests=spec.gpu_tests,
        skip_checks=tuple(name.strip().lower().replace("_", "-") for name in spec.skip_checks),
        limits=plan.warnings,
        fixes=fixes,
    )


def _link_libraries(lock: Lock, libraries: CudaLibraries) -> tuple[str, ...]:
    has_nvml = any(re.search("nvml|nvidia-ml", each.name) for each in lock.of("toolkit"))
    known = [*(libraries.of_wheel(each.name) for each in lock.of("stack"))]
    known += [libraries.of_conda(each.name) for each in lock.of("conda")]
    add_ons = {each.name for each in known if each} & {"cudnn", "nccl"}
    return (*(["nvidia-ml"] if has_nvml else []), *sorted(add_ons))


def _nvrtc(lock: Lock) -> str | None:
    """As in CUDA_HOME, a wheel wins over conda's copy."""
    holders = [each for each in lock.of("conda", "stack") if "cuda-nvrtc" in each.name or each.name == "cudatoolkit"]
    return series(max(holders, key=lambda each: each.layer == "stack").version) if holders else None


def settled_spec(plan: Plan) -> Spec:
    """The spec with every choice made, so that later definitions don't change it."""
    torch = plan.builds.get("torch")
    tag = f"+cu{torch.cuda.replace('.', '')}" if torch and torch.source == "pytorch" else ""
    pins = [f"{name}=={version}{tag if name == 'torch' else ''}" for name, version in plan.frameworks.items()]
    return dataclasses.replace(
        plan.spec.with_requirements(plan.brief.packages),
        name=plan.name,
        base=plan.base.name,
        cuda=plan.cuda,
        toolkit_source=plan.toolkit_source,  # type: ignore[arg-type]
        python=plan.spec.python or plan.python,
        frameworks=tuple(pins) or ("none",),
        python_range=None,
        nearest=False,
        as_of=None,
        target=None,
        driver=plan.target.driver,
        gpu=plan.spec.gpu or tuple(with_capability(gpu) for gpu in plan.target.gpus if gpu.capability),
        arch=plan.target.arch,
        compression=plan.compression,  # type: ignore[arg-type]
        output=Spec.output,
        binds=(),
    )
