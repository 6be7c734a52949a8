"""Name the cause of a failure from the tools' own words. `cudakiln explain` knows many more forms."""

from __future__ import annotations

import re
from typing import Any

UNKNOWN = "check-failed"

# The first that matches wins, so a root cause comes before its symptoms.
_PATTERNS = (
    ("no-space", r"No space left on device|Disk quota exceeded"),
    ("wrong-result", r"error: wrong result"),
    ("glibc-too-old", r"version .GLIBC_[\d.]+. not found"),
    ("stub-libcuda-at-runtime", r"STUB_LIBRARY|StubLibrary|is a stub library"),
    ("driver-library-mismatch", r"SYSTEM_DRIVER_MISMATCH|SystemDriverMismatch|unsupported display driver"),
    ("forward-compat-unsupported", r"COMPAT_NOT_SUPPORTED|CompatNotSupported|forward compatibility was attempted"),
    ("driver-too-old", r"INSUFFICIENT_DRIVER|InsufficientDriver|driver version is insufficient|driver .* too old"),
    ("driver-too-old", r"CallRequiresNewerDriver|not supported in the installed CUDA driver"),
    ("ptx-too-new", r"UNSUPPORTED_PTX_VERSION|UnsupportedPtxVersion|PTX was compiled with an unsupported"),
    ("toolkit-too-old-for-gpu", r"Unsupported gpu architecture|invalid value for --gpu-architecture|not defined for"),
    ("gpu-arch-unsupported", r"no kernel image is available|NO_BINARY_FOR_GPU|STATUS_ARCH_MISMATCH"),
    ("libdevice-missing", r"libdevice not found|Can't find libdevice|libdevice\S*: No such file"),
    ("libcuda-link-missing", r"cannot find -lcuda\b"),
    ("libaio-missing", r"cannot find -laio\b|libaio\.h: No such|libaio\.so\S*: cannot open|undefined symbol: io_"),
    ("cufile-missing", r"cannot find -lcufile\b|cufile\.h: No such|libcufile\.so\S*: cannot open"),
    ("cufile-link-probe-fails", r"libcufile\.so\S*: undefined reference|needed by \S*libcufile"),
    ("host-compiler-unsupported", r"unsupported GNU version|host compiler targets unsupported"),
    ("toolkit-framework-mismatch", r"CUDAMismatchException|does not match the version torch was compiled"),
    ("cuda-home-invalid", r"CUDA_HOME (does not exist|environment variable is not set)|No such file.*bin/nvcc"),
    ("extension-abi-mismatch", r"undefined symbol: _ZNK?\d+(c10|at|torch|caffe2)"),
    ("library-shadowed", r"version .(GLIBCXX|CXXABI)_[\d.]+. not found|undefined symbol: _*(cu|nv|nccl)"),
    ("library-shadowed", r"not defined in file lib(cu|nv)|cuDNN version incompatibility|Loaded runtime CuDNN"),
    ("no-driver-visible", r"libcuda\.so\S*: cannot open|Found no NVIDIA driver"),
    ("cuda-library-missing", r"lib(cu|nv|nccl)\S*: cannot open|cannot find -l(cu|nv)|\b(cu|nv)\w+\.h: No such"),
    ("cuda-library-missing", r"Cannot dlopen some GPU libraries|Unable to load cu|open libnvrtc-builtins"),
    ("cpu-only-build", r"not compiled with CUDA"),
    ("gpu-busy", r"CUDA.{0,12}out.of.memory|ALLOC_FAILED|DEVICES?_UNAVAILABLE|busy or unavailable"),
)

# The fixes come from definitions/causes.yaml, through image.json. Its one for a full disk is about builds.
_NO_SPACE_FIX = "Set TMPDIR to a folder that has room and allows programs to run, and bind it into the container."


def recognise(text: str) -> str:
    return next((cause for cause, pattern in _PATTERNS if re.search(pattern, text)), UNKNOWN)


def fix_for(cause: str, image: dict[str, Any]) -> str:
    fixes = {**(image.get("fixes") or {}), "no-space": _NO_SPACE_FIX}
    return str(fixes.get(cause) or fixes.get(UNKNOWN) or "Give this output to `cudakiln explain`.")
