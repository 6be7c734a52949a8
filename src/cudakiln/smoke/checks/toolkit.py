"""The toolkit's release and layout, and a kernel compiled with it."""

from __future__ import annotations

import ctypes
import os
import re
import shutil
from pathlib import Path

from .. import libraries
from ..context import Context, dotted, numbers
from ..outcome import Failure, Skip
from ..programs import SOURCES, build, fields, machine_code, run

_LAYOUT = {
    "bin/nvcc": "cuda-home-invalid",
    "bin/ptxas": "cuda-home-invalid",
    "include/cuda.h": "cuda-home-invalid",
    "include/cuda_runtime.h": "cuda-home-invalid",
    "lib64/libcudart.so": "cuda-library-missing",
    "lib64/stubs/libcuda.so": "libcuda-link-missing",
    "nvvm/libdevice/libdevice.10.bc": "libdevice-missing",
    "include/cufile.h": "cufile-missing",
    "lib64/libcufile.so": "cufile-missing",
}
_MATH_HEADERS = ("cublas_v2", "cufft", "curand", "cusolverDn", "cusparse")
_MATH_LIBRARIES = ("cublas", "cublasLt", "cufft", "curand", "cusolver", "cusparse")
# By its name for the linker, each library's header and one of its functions.
_USES = {
    "nvidia-ml": ("nvml.h", "nvmlInit"),
    "cudnn": ("cudnn.h", "cudnnGetVersion"),
    "nccl": ("nccl.h", "ncclGetVersion"),
}
_LINK_FLAGS = ("-laio", "-lcuda", "-lcudart", "-lcufile")


def _nvcc(context: Context) -> Path:
    nvcc = context.cuda_home / "bin/nvcc"
    if not nvcc.exists():
        raise Failure(f"CUDA_HOME is {context.cuda_home}, which has no bin/nvcc", "cuda-home-invalid")
    return nvcc


def _release(nvcc: str | Path) -> str:
    output = run(nvcc, "--version")
    found = re.search(r"release (\d+\.\d+)", output)
    if not found:
        raise Failure(f"{nvcc} --version names no release: {output.strip()[:200]}", "cuda-home-invalid")
    return found.group(1)


def toolkit(context: Context) -> str:
    release = _release(_nvcc(context))
    on_path = shutil.which("nvcc")
    if not on_path:
        raise Failure(f"nvcc is not on PATH, which is {os.environ.get('PATH')}", "cuda-home-invalid")
    for nvcc, found in ((_nvcc(context), release), (on_path, _release(on_path))):
        if numbers(found) != numbers(context.image["cuda"])[:2]:
            detail = f"{nvcc} is release {found}, but the image was built for CUDA {context.image['cuda']}"
            raise Failure(detail, "toolkit-framework-mismatch")
    full = context.image.get("toolkit") == "full"
    _check_layout(context, full)
    _check_load_path(context, full)
    return f"nvcc {release}, {'full' if full else 'minimal'} toolkit in {context.cuda_home}; no stub on the load path"


def _check_layout(context: Context, full: bool) -> None:
    layout = dict(_LAYOUT)
    if full:
        layout.update({f"include/{name}.h": "cuda-library-missing" for name in _MATH_HEADERS})
        layout.update({f"lib64/lib{name}.so": "cuda-library-missing" for name in _MATH_LIBRARIES})
    missing = [name for name in layout if not (context.cuda_home / name).exists()]
    if missing:
        raise Failure(f"{context.cuda_home} lacks {', '.join(missing)}", layout[missing[0]])
    for folder in re.findall(r"--xla_gpu_cuda_data_dir=(\S+)", os.environ.get("XLA_FLAGS", ""))[-1:]:
        if not Path(folder, "nvvm/libdevice/libdevice.10.bc").exists():
            raise Failure(f"XLA_FLAGS names {folder}, which has no nvvm/libdevice", "libdevice-missing")


def _check_load_path(context: Context, full: bool) -> None:
    for name in (libraries.DRIVER, "libcuda.so"):
        try:
            path = Path(libraries.path_of(ctypes.CDLL(name)))
        except OSError:
            continue
        if libraries.is_stub(context, path):
            raise Failure(f"{name} loads from {path}, which is the stub", "stub-libcuda-at-runtime")
    for name in context.image["math_libraries"][: None if full else 1]:
        try:
            ctypes.CDLL(name)
        except OSError as error:
            raise Failure(f"{name} does not load: {error}") from None
    libraries.audit(context)


def _build_kernel(context: Context, capabilities: list[str]) -> Path:
    """Machine code, not PTX, so that a driver older than the toolkit can run it."""
    nvcc = _nvcc(context)
    known = [int(code) for code in re.findall(r"sm_(\d+)\b", run(nvcc, "--list-gpu-code"))]
    codes = set()
    for capability in capabilities:
        wanted = int(capability.replace(".", ""))
        codes.add(max((code for code in known if code <= wanted and code // 10 == wanted // 10), default=wanted))
    targets = [f"-gencode=arch=compute_{code},code=sm_{code}" for code in sorted(codes)]
    return build(nvcc, "kernel.cu", "--cudart=shared", *targets)


def link(context: Context) -> str:
    others = context.image.get("link_libraries") or []
    headers, functions = ([_USES[name][index] for name in others] for index in (0, 1))
    Path("uses.c").write_text(
        "".join(f"#include <{header}>\n" for header in headers)
        + "".join(f"void *use_{function} = (void *){function};\n" for function in functions)
    )
    flags = [*_LINK_FLAGS, *(f"-l{name}" for name in others)]
    build("cc", "link.c", "uses.c", *flags)
    defaults = _default_architectures(context)
    runtime = fields(run(_build_kernel(context, [context.architecture]), "cpu"))
    compiler = run("c++", "-dumpfullversion").strip()
    return (
        f"{' '.join(flags)} links; nvcc and GCC {compiler} built a kernel for {context.architecture}, "
        f"whose host side ran on runtime {runtime['runtime']}; nvcc's default is {defaults}"
    )


def _wanted_codes() -> list[str]:
    return [f"sm_{each}" for each in re.findall(r"\b(\d+[af]?)(?:-real)?(?:;|$)", os.environ.get("CUDAARCHS", ""))]


def _default_architectures(context: Context) -> str:
    commands = run(_nvcc(context), "--dryrun", "-c", SOURCES / "kernel.cu")
    found = re.findall(r"ptxas -arch=(sm_\w+)", commands)
    missing = [code for code in _wanted_codes() if code not in found]
    if missing:
        detail = f"with no -arch, nvcc compiles for {' '.join(found)}, and not for {' '.join(missing)}"
        raise Failure(detail, "cuda-home-invalid")
    return " ".join(dict.fromkeys(found))


def cmake(context: Context) -> str:
    """A project that names no architecture and no path. One GPU is enough to show that CMake takes the default."""
    if not shutil.which("cmake"):
        raise Skip("the image has no cmake")
    version = numbers(run("cmake", "--version").partition("version ")[2])
    if version < (3, 20):
        raise Skip("CMake reads CUDAARCHS from 3.20 on")
    code = (_wanted_codes() or [f"sm_{context.architecture.replace('.', '')}"])[0]
    variables = {**os.environ, "CUDAARCHS": code[3:]}
    run("cmake", "-S", SOURCES, "-B", "project", env=variables)
    run("cmake", "--build", "project", env=variables)
    run("project/kernel", "cpu")
    built = machine_code(context, [Path("project/kernel")])
    if built != code:
        raise Failure(f"CMake built for {built or 'no GPU'}, and CUDAARCHS names {code}", "cuda-home-invalid")
    return f"CMake {dotted(version)} found the toolkit and built a kernel for {code}"


def link_on_gpu(context: Context) -> str:
    program = _build_kernel(context, [gpu["capability"] for gpu in context.gpus])
    return f"a compiled kernel agrees with the CPU on {fields(run(program, 'gpu'))['gpus']} GPU(s)"


def devtools(_context: Context, *programs: str) -> str:
    found = []
    for program in programs:
        output = run(program, "--version")
        version = re.search(r"\d+\.\d+[.\d]*", output.partition("Version ")[2] or output)
        if not version:
            raise Failure(f"{program} --version names no version: {output.strip()[:200]}", "cuda-home-invalid")
        found.append(f"{program} {version.group()}")
    if "ncu" in programs and "SpeedOfLight" not in run(
        "ncu", "--list-sections", env={**os.environ, "HOME": os.getcwd()}
    ):
        raise Failure("ncu does not find its sections, so it would measure nothing", "cuda-home-invalid")
    return ", ".join(found)
