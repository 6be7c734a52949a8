"""CUDA 11.8 in the layout of NVIDIA's redistributable archives, made from Debian's packages of the same files."""

import json
import os
import shutil

from support.debian_files import shared_context, untar_deb
from support.repositories import run, write

from cudakiln.host.files import sha256
from cudakiln.model.spec import Spec
from cudakiln.plan.planner import make_plan
from cudakiln.sources.conda import CondaSolver
from cudakiln.sources.fetch import fetch
from cudakiln.sources.indexes import Indexes
from cudakiln.sources.toolkit import solve_toolkit

_LIB, _PRIVATE = "lib/x86_64-linux-gnu", "lib/nvidia-cuda-toolkit"


def _headers(*patterns):
    return {"include": [f"include/{pattern}" for pattern in patterns]}


# As in redistrib_11.8.0.json. For each folder of an archive, what goes there from Debian's /usr; the first taker wins.
_COMPONENTS = {
    ("cuda_nvcc", "11.8.89"): {
        "bin": [
            *(f"{_PRIVATE}/bin/{name}" for name in ("nvcc", "crt")),
            *(f"bin/{name}" for name in ("ptxas", "nvlink", "fatbinary", "cudafe++", "bin2c", "__nvcc_device_query")),
        ],
        "nvvm/bin": [f"{_PRIVATE}/bin/cicc"],
        "nvvm": [f"{_PRIVATE}/libdevice"],
        "nvvm/include": ["include/nvvm.h"],
        **_headers("crt", "fatbinary_section.h", "nvPTXCompiler.h"),
    },
    ("cuda_cuobjdump", "11.8.86"): {"bin": ["bin/cuobjdump"]},
    ("cuda_nvdisasm", "11.8.86"): {"bin": ["bin/nvdisasm"]},
    ("cuda_profiler_api", "11.8.86"): _headers("cuda_profiler_api.h", "cudaProfiler.h"),
    ("cuda_cccl", "11.8.89"): _headers("cub", "thrust", "cuda", "nv"),
    ("cuda_nvrtc", "11.8.89"): _headers("nvrtc.h") | {"lib/stubs": [f"{_LIB}/stubs/libnvrtc.so"]},
    ("cuda_nvml_dev", "11.8.86"): _headers("nvml.h") | {"lib/stubs": [f"{_LIB}/stubs/libnvidia-ml.so"]},
    ("cuda_nvtx", "11.8.86"): _headers("nvToolsExt*", "nvtx3"),
    ("libcublas", "11.11.3.6"): _headers("cublas*", "nvblas.h") | {"lib/stubs": [f"{_LIB}/stubs/libcublas*"]},
    ("libcufft", "10.9.0.58"): _headers("cufft*", "cudalibxt.h"),
    ("libcurand", "10.3.0.86"): _headers("curand*"),
    ("libcusolver", "11.4.1.48"): _headers("cusolver*"),
    ("libcusparse", "11.7.5.86"): _headers("cusparse*"),
    ("libcufile", "1.4.0.31"): _headers("cufile.h") | {"lib": [f"{_LIB}/libcufile*"], ".": ["libexec/gds/tools"]},
    ("libnpp", "11.8.0.86"): _headers("npp*"),
    ("cuda_cudart", "11.8.89"): {
        "lib": [f"{_LIB}/libcudart*", f"{_LIB}/libcudadevrt.a", f"{_LIB}/libculibos.a"],
        "lib/stubs": [f"{_LIB}/stubs/libcuda.so"],
        **_headers("*.h", "*.hpp", "cooperative_groups", "nvfunctional"),
    },
}


def _unpack_debian(folder):
    with shared_context() as context:
        plan = make_plan(Spec(base="debian12", cuda="11.8", frameworks=("none",)), context.catalog)
        solver = CondaSolver(context, plan.target.arch, plan.base.glibc, plan.cuda)
        for package in solve_toolkit(plan, solver, ()):
            if package.kind == "debian":
                large = ("libcu[bs]*_static*.a", "libcufft*.a", "libcurand*.a", "libn*.a", "./usr/share")
                untar_deb(fetch(package, Indexes(plan, context)), folder, *(f"--exclude={each}" for each in large))
    return folder / "usr"


def serve_archives(redist, work):
    """Write the archives and their manifest. Returns the archives' hashes."""
    usr, manifest = _unpack_debian(work), {"release_date": "2022-10-03"}
    for (name, version), folders in _COMPONENTS.items():
        top = work / f"{name}-linux-x86_64-{version}-archive"
        write(top / "LICENSE", "See NVIDIA's own archive.\n")
        for folder, patterns in folders.items():
            (top / folder).mkdir(parents=True, exist_ok=True)
            for pattern in patterns:
                paths = list(usr.glob(pattern))
                assert paths, f"Debian's packages have no {pattern}"
                for path in paths:
                    shutil.move(path, top / folder / path.name)
        if name == "cuda_nvcc":
            write(top / "bin/nvcc.profile", "TOP = $(_HERE_)/..\n")
        archive = redist / name / "linux-x86_64" / f"{top.name}.tar.xz"
        archive.parent.mkdir(parents=True)
        owner = ("--owner=2174", "--group=30")
        run("tar", "-cJf", archive, *owner, "-C", work, top.name, env=os.environ | {"XZ_OPT": "-0 -T0"})
        file = {"relative_path": str(archive.relative_to(redist)), "sha256": sha256(archive)}
        manifest[name] = {"version": version, "linux-x86_64": file | {"size": str(archive.stat().st_size)}}
    write(redist / "redistrib_11.8.0.json", json.dumps(manifest))
    shutil.rmtree(work)
    return [manifest[name]["linux-x86_64"]["sha256"] for name, _ in _COMPONENTS]
