"""What the name of a library, and its place, say about it."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterable

# Any CUDA program may count on these.
_CORE = r"cudart|cublas(?:Lt)?|cufftw?|curand|cusolver(?:Mg)?|cusparse|nvrtc|nvJitLink"
# Packages other than the frameworks often wrap these in modules that load only on request.
_ADD_ONS = r"cudnn\w*|nccl|cufile|cusparseLt|cupti|nvshmem_host|nvToolsExt|nvjpeg|npp[a-z]+|cudss|cutensor"
_CUDA = re.compile(rf"lib(?:(?P<core>{_CORE})|(?P<add_on>{_ADD_ONS}))\.so(?:\.(?P<number>\d+)[.\d]*)?")
_NUMBERED_AS_CUDA = re.compile(r"cudart|cublas(Lt)?|nvrtc|nvJitLink|cupti|nvjpeg|npp[a-z]+")
_RUNTIME = re.compile(r"lib(c|m|dl|rt|pthread|stdc\+\+|gcc_s)\.so\.\d+")
_FRAMEWORK = re.compile(
    r"/(torch|jaxlib|jax_plugins|jax_cuda\d+_plugin|tensorflow|deepspeed|openmm|OpenMM[^/]*\.libs)/"
    r"|/lib(torch|c10|OpenMM)[^/]*$"
)
# Link-time stand-ins, compilers' sysroots, profilers, and plug-ins whose host goes on without them.
_OPTIONAL = re.compile(
    r"/(stubs|sysroot|compat|cuda-compat|compiler_compat|nsight[^/]*|compute-sanitizer|ucx|ucc|openmpi|libfabric)/"
    r"|/lib/gcc/|/(site|dist)-packages/(triton|tensorrt[^/]*)/"
    r"|/(nvshmem_(bootstrap|transport)|libnccl-(net|tuner|profiler)|libcufile_rdma|lib(cu|acc)inj64)[^/]*$"
    r"|/lib[^/]*(tensorrt|nvinfer|_trt)[^/]*$|/libOpenMM\w*(HIP|OpenCL)\.so$"
)
_PACKAGE = re.compile(r".*/(site|dist)-packages/[^/]+")
_BUILD_TAG = re.compile(r"(?<![a-z])(cu|cuda|torch)[-_]?\d\d[\d._]*")


def cuda_family(name: str) -> str | None:
    """libcublas.so.12 gives cublas. The driver's libraries are not among them: they are the host's."""
    match = _CUDA.fullmatch(name)
    return match and (match["core"] or match["add_on"])


def is_core(name: str) -> bool:
    return bool((match := _CUDA.fullmatch(name)) and match["core"])


def is_runtime(name: str) -> bool:
    return bool(_RUNTIME.fullmatch(name))


def cuda_major_of(name: str) -> int | None:
    """The CUDA major release that a soname belongs to, if it belongs to only one."""
    match = _CUDA.fullmatch(name)
    if not match or not match["number"]:
        return None
    family, number = match["core"] or match["add_on"], int(match["number"])
    if _NUMBERED_AS_CUDA.fullmatch(family):
        return number
    return {("cufft", 10): 11, ("cufft", 11): 12, ("cusparse", 11): 11}.get((family, number))


def is_framework(path: str) -> bool:
    return bool(_FRAMEWORK.search(path) or cuda_family(posixpath.basename(path)))


def in_wheel(path: str) -> bool:
    return bool(_PACKAGE.match(path))


def package_of(path: str) -> str:
    """The top folder of the Python package that holds a file, or else the file's own folder."""
    return match[0] if (match := _PACKAGE.match(path)) else posixpath.dirname(path)


def essential(paths: Iterable[str]) -> list[str]:
    """Without the optional files, and without those that come in one build for each CUDA or torch release."""
    kept = [path for path in dict.fromkeys(paths) if not _OPTIONAL.search(path)]
    builds = Counter(map(_untagged, kept))
    return [path for path in kept if builds[_untagged(path)] == 1 or is_framework(path)]


def _untagged(path: str) -> str:
    return _BUILD_TAG.sub("", path)
