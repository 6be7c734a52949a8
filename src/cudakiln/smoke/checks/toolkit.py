"""The toolkit's release and layout, and a kernel compiled with it."""

from __future__ import annotations

import ctypes
import os
import re
import shutil
from pathlib import Path

from .. import libraries
from ..context import Context, numbers
from ..outcome import Failure
from ..programs import build, fields, run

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
    build("cc", "link.c", *_LINK_FLAGS)
    runtime = fields(run(_build_kernel(context, [context.architecture]), "cpu"))
    compiler = run("c++", "-dumpfullversion").strip()
    return (
        f"{' '.join(_LINK_FLAGS)} links; nvcc and GCC {compiler} built a kernel for {context.architecture}, "
        f"whose host side ran on runtime {runtime['runtime']}"
    )


def link_on_gpu(context: Context) -> str:
    program = _build_kernel(context, [gpu["capability"] for gpu in context.gpus])
    return f"a compiled kernel agrees with the CPU on {fields(run(program, 'gpu'))['gpus']} GPU(s)"
