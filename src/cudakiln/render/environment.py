"""The image's variables and labels, for both engines."""

import re

from cudakiln import __version__
from cudakiln.model.facts import Build
from cudakiln.model.plan import Plan
from cudakiln.model.versions import major, number

CUDA_HOME = "/usr/local/cuda"
# A conda package may bring a gcc or an nvcc of its own. Ours come first.
_PROGRAMS = f"/usr/local/compilers:{CUDA_HOME}/bin:/stack/bin:/compiled/bin:/extras/bin"
# Ours go before what the base image and the engine put in these.
SEARCH_PATHS = ("PATH", "LD_LIBRARY_PATH")


def variables(plan: Plan) -> dict[str, str]:
    values = {
        "PATH": f"{_PROGRAMS}:{CUDA_HOME}/gds/tools:/usr/local/bin",
        "LD_LIBRARY_PATH": f"{CUDA_HOME}/lib64",
        # The stubs are here and nowhere else: the linker reads this path, and the loader does not.
        "LIBRARY_PATH": f"{CUDA_HOME}/lib64:{CUDA_HOME}/lib64/stubs",
        "CPATH": f"{CUDA_HOME}/include" + (f":{CUDA_HOME}/include/cccl" if plan.release.major >= 13 else ""),
        "CUDA_HOME": CUDA_HOME,
        "CUDA_PATH": CUDA_HOME,
        # CMake reads this, and so does the image's nvcc.
        "CUDAARCHS": _default_architectures(plan),
        "CC": "/usr/local/bin/gcc",
        "CXX": "/usr/local/bin/g++",
        "PYTHONNOUSERSITE": "1",
        **_framework_variables(plan),
    }
    if plan.spec.mpi == "openmpi":
        # conda-forge builds it with CUDA, and ships it with that switched off.
        values |= {"OMPI_MCA_opal_cuda_support": "true", "UCX_MEMTYPE_CACHE": "n"}
    for name, value in plan.spec.variables.items():
        if name in SEARCH_PATHS:
            values[name] = f"{value}:{values[name]}"
        elif name == "XLA_FLAGS" and values.get(name, value) not in value:
            # A later flag wins.
            values[name] = f"{values[name]} {value}"
        else:
            values[name] = value
    return values


def _default_architectures(plan: Plan) -> str:
    """Machine code for each GPU of the target, and PTX for the newest. One that nvcc lacks gets an earlier one's."""
    release, codes = plan.release, set()
    for capability in plan.architectures:
        nearest = (capability, f"{major(capability)}.0", min(capability, release.newest, key=number), "10.0")
        known = (each for each in nearest if release.compiles_for(each) and number(each) <= number(capability))
        codes.add(int(next(known, release.oldest).replace(".", "")))
    return "-real;".join(map(str, sorted(codes)))


def _framework_variables(plan: Plan) -> dict[str, str]:
    values = {}
    if torch := plan.builds.get("torch"):
        values["TORCH_CUDA_ARCH_LIST"] = ";".join(_extension_architectures(plan, torch)) + "+PTX"
        if plan.release.major == 11 or torch.cuda == plan.cuda:
            # Triton's own ptxas may be of a later major, whose code this driver can't load.
            values["TRITON_PTXAS_PATH"] = f"{CUDA_HOME}/bin/ptxas"
            if plan.release.compiles_for("10.0"):
                values["TRITON_PTXAS_BLACKWELL_PATH"] = f"{CUDA_HOME}/bin/ptxas"
        if number(torch.version) < number("2.4"):
            # Before Triton 3 it looks for a libcuda.so to link with, which --nv may not bind.
            values["TRITON_LIBCUDA_PATH"] = f"{CUDA_HOME}/lib64/stubs"
    for build in plan.builds.values():
        own = build.variables | (build.variables_off_release if torch and torch.cuda != plan.cuda else {})
        values |= {name: value.replace("{cuda_home}", CUDA_HOME) for name, value in own.items()}
    return values


def _extension_architectures(plan: Plan, torch: Build) -> list[str]:
    """torch 1 refuses to compile for a capability that is newer than itself. Such a GPU runs the code for 8.6."""
    if major(torch.version) > 1:
        return list(plan.architectures)
    return list(dict.fromkeys(min(capability, "8.6", key=number) for capability in plan.architectures))


def docker_variables(plan: Plan) -> dict[str, str]:
    """The same, and what NVIDIA's container runtime reads. In its requirement a space is "or", and a comma "and"."""
    older = [f"driver>={branch},driver<{int(branch) + 1}" for branch in compat_branches(plan)]
    return variables(plan) | {
        "NVIDIA_VISIBLE_DEVICES": "all",
        "NVIDIA_DRIVER_CAPABILITIES": "compute,utility",
        "NVIDIA_REQUIRE_CUDA": " ".join([f"cuda>={plan.release.major}.0", *older]),
    }


def enroot_variables(plan: Plan) -> dict[str, str]:
    """The same again for a .sqsh. Enroot has no PATH of its own to add ours to."""
    values = docker_variables(plan)
    values["PATH"] += ":/usr/local/sbin:/usr/sbin:/usr/bin:/sbin:/bin"
    return {name: value for name, value in values.items() if not re.search(r"""[\n$"'\\]""", value)}


def compat_branches(plan: Plan) -> list[str]:
    """The driver branches where cuda-compat is switched on: those that it runs on and that predate the toolkit."""
    branches = plan.compat.branches if plan.compat else ()
    return [branch for branch in branches if int(branch) < number(plan.release.driver).major]


def labels(plan: Plan) -> dict[str, str]:
    frameworks = ",".join(f"{name}=={version}" for name, version in plan.frameworks.items()) or "none"
    return {
        "org.opencontainers.image.title": plan.name,
        "org.opencontainers.image.description": f"CUDA {plan.cuda} on {plan.base.name}, frameworks: {frameworks}",
        "org.cudakiln.version": __version__,
        "org.cudakiln.base": plan.base.name,
        "org.cudakiln.cuda": plan.cuda,
        "org.cudakiln.min-driver": plan.min_driver,
        "org.cudakiln.architectures": ",".join(plan.architectures),
        "org.cudakiln.frameworks": frameworks,
        **plan.spec.labels,
    }
