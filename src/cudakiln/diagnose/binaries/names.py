"""What the name of a library, and its place, say about it."""

import posixpath
import re
from functools import cache

from cudakiln.catalog import Catalog
from cudakiln.model.libraries import CudaLibraries
from cudakiln.model.requirement import key_of

# These have no symbol versions, so a symbol is known as theirs by how it starts.
UNVERSIONED = {"nccl": "nccl", "cusparseLt": "cusparseLt", "cufile": "cuFile"}
_RUNTIME = re.compile(r"lib(c|m|dl|rt|pthread|stdc\+\+|gcc_s)\.so\.\d+")
_TORCH_LIBRARY = re.compile(r"lib(c10(_cuda)?|torch(_cpu|_cuda\w*|_python)?)\.so")
# C++ names in torch's namespaces.
_TORCH_SYMBOL = re.compile(r"_Z(NK?|T[VI]N)(2at|3c10|4c10d|5torch|6caffe2)\d")
_FRAMEWORK = re.compile(
    r"-packages/(torch|jaxlib|jax_plugins|jax_cuda\d+_plugin|tensorflow|deepspeed|openmm|OpenMM[^/]*\.libs)/"
    r"|/lib(torch(_cpu|_cuda\w*|_python|_global_deps)?\.so|c10|OpenMM)[^/]*$"
)
# Link-time stand-ins, compilers' sysroots, profilers, and plug-ins whose host goes on without them.
_PASSED_OVER = re.compile(
    r"/(stubs|sysroot|compat|cuda-compat|compiler_compat|nsight[^/]*|compute-sanitizer|toolkit/devtools|ucx|ucc|openmpi|libfabric)/"
    r"|/lib/gcc/|/(site|dist)-packages/(triton|tokenspeed_triton|tensorrt[^/]*|torch/(bin|test))/"
    r"|/(nvshmem_(bootstrap|transport)|libnccl-(net|tuner|profiler)|libcufile_rdma|lib(cu|acc)inj64)[^/]*$"
    r"|/lib[^/]*(tensorrt|nvinfer|_trt)[^/]*$|/libOpenMM\w*(HIP|OpenCL)\.so$"
)
# Its package tries it, and if it does not load goes on with other code. Only open3d.ml loads Open3D's ops.
_ONLY_TRIED = re.compile(r"-packages/(torchao/|open3d/(cuda/|cpu/open3d_\w+_ops\.so))")
_PACKAGE = re.compile(r".*/(site|dist)-packages/[^/]+")
_BUILD_TAG = re.compile(r"(?<![a-z])(cu|cuda|torch)[-_]?\d\d(?:[._]?\d)*")
_ARCHITECTURE_TAG = re.compile(
    r"(?<![a-z])(sm|cc|compute)?[-_]?(5[02]|6[01]|7[05]|8[069]|90|1[0-2][013])[af]?(?![a-z\d])"
)
_PROJECT = re.compile(r"[A-Za-z0-9._-]*")


@cache
def shipped_libraries() -> CudaLibraries:
    """Without any overlay, as the facts that are stored of a file serve every build."""
    return Catalog().libraries


@cache
def cuda_family(name: str) -> str | None:
    """libcublas.so.12 gives cublas. The driver's libraries are not among them: they are the host's."""
    parts = shipped_libraries().split_soname(name)
    return parts[1] if parts else None


def is_core(name: str) -> bool:
    """Any CUDA program may count on these. Others are often wrapped in modules that load only on request."""
    parts = shipped_libraries().split_soname(name)
    return parts is not None and parts[0].role != "add-on"


@cache
def is_runtime(name: str) -> bool:
    return bool(_RUNTIME.fullmatch(name))


def is_checked(name: str) -> bool:
    """Whether a library is held against the symbol versions that are asked of it."""
    return is_runtime(name) or bool(cuda_family(name))


def is_torch_library(name: str) -> bool:
    return bool(_TORCH_LIBRARY.fullmatch(name))


def is_torch_symbol(symbol: str) -> bool:
    return bool(_TORCH_SYMBOL.match(symbol))


def is_cuda_symbol(symbol: str) -> bool:
    return symbol.startswith(tuple(UNVERSIONED.values()))


@cache
def cuda_major_of(name: str) -> int | None:
    """The CUDA major release that a soname belongs to, if it belongs to only one."""
    return shipped_libraries().major_of_soname(name)


def is_framework(path: str) -> bool:
    return bool(_FRAMEWORK.search(path))


def is_nvidias(path: str) -> bool:
    return bool(cuda_family(posixpath.basename(path))) or path.startswith("/toolkit/") or "-packages/nvidia/" in path


def is_passed_over(path: str) -> bool:
    return bool(_PASSED_OVER.search(path))


def is_only_tried(path: str) -> bool:
    return bool(_ONLY_TRIED.search(path))


def in_wheel(path: str) -> bool:
    return bool(_PACKAGE.match(path))


def package_of(path: str) -> str:
    """The entry of site-packages that holds a file, or else the file itself."""
    return match[0] if (match := _PACKAGE.match(path)) else path


def untagged(path: str) -> str:
    """The same for each of the builds that a package ships, one for each CUDA or torch release."""
    return _BUILD_TAG.sub("", path)


def project_of(requirement: str) -> str:
    """The name that a requirement starts with, in the form that PyPI compares."""
    # An installed package's metadata may no longer parse, and the rest of the line is not needed.
    match = _PROJECT.match(requirement.strip())
    return key_of(match[0] if match else "")


def without_architecture(path: str) -> str:
    """The same for each of the builds that a package ships, one for each kind of GPU."""
    return _ARCHITECTURE_TAG.sub("", path)
