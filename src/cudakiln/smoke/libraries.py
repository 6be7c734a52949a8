"""Which shared libraries a process has loaded or would load, and whether they make one CUDA."""

from __future__ import annotations

import ctypes
import filecmp
import os
import re
from collections.abc import Iterable
from pathlib import Path

from .context import Context, dotted
from .outcome import Failure
from .programs import run

DRIVER = "libcuda.so.1"
_LINK_MAP = 2  # RTLD_DI_LINKMAP

_NAMED_FOR_CUDA = re.compile(r"lib(?:cudart|cublas|cublasLt|nvrtc|nvJitLink)\.so\.(\d+)")
_CUDA_LIBRARY = re.compile(r"lib(cu(dart|blas|dnn|fft|file|pti|rand|solver|sparse)|nccl|nvrtc|nvJitLink|nvshmem)")


class _LinkMap(ctypes.Structure):
    _fields_ = (("address", ctypes.c_void_p), ("name", ctypes.c_char_p))


def path_of(library: ctypes.CDLL) -> str:
    link = ctypes.POINTER(_LinkMap)()
    ctypes.CDLL("libdl.so.2").dlinfo(ctypes.c_void_p(library._handle), _LINK_MAP, ctypes.byref(link))
    return os.path.realpath(os.fsdecode(link.contents.name))


def loaded() -> list[Path]:
    rows = (line.split(None, 5) for line in Path("/proc/self/maps").read_text(errors="replace").splitlines())
    return [Path(name) for name in dict.fromkeys(row[5] for row in rows if len(row) == 6) if ".so" in name]


def is_stub(context: Context, path: Path) -> bool:
    stub = context.cuda_home / "lib64/stubs/libcuda.so"
    if path.resolve().parent.name == "stubs":
        return True
    return path.name.startswith("libcuda.so") and stub.exists() and filecmp.cmp(path, stub, shallow=False)


def load_driver_or_stub(context: Context) -> None:
    """Let this one process load files that are linked to the driver. The stub answers to the driver's name."""
    try:
        ctypes.CDLL(DRIVER)
    except OSError:
        ctypes.CDLL(str(context.cuda_home / "lib64/stubs/libcuda.so"))


def load_as(user: Path, names: Iterable[str]) -> list[ctypes.CDLL]:
    """Load each library from where a dlopen in the file `user` would find it."""
    entries = dict(re.findall(r"\((RPATH|RUNPATH)\).*?\[(.*)\]", run("readelf", "-d", user)))
    own = re.sub(r"\$\{?ORIGIN\}?", lambda _: str(user.parent), entries.get("RUNPATH", entries.get("RPATH", "")))
    named = os.environ.get("LD_LIBRARY_PATH", "")
    folders = [folder for folder in (f"{named}:{own}" if "RUNPATH" in entries else own).split(":") if folder]
    return [_load(name, folders, user) for name in names]


def _load(name: str, folders: list[str], user: Path) -> ctypes.CDLL:
    try:
        return ctypes.CDLL(name, os.RTLD_NOLOAD)
    except OSError:
        paths = (os.path.join(folder, name) for folder in folders)
    try:
        return ctypes.CDLL(next((path for path in paths if os.path.exists(path)), name))
    except OSError as error:
        raise Failure(f"{user.name} needs {name}: {error}") from None


def load_needs(plugin: Path) -> None:
    """Load a plug-in, or where it needs a driver that is not here, all else that it is linked to."""
    try:
        ctypes.CDLL(str(plugin))
    except OSError as error:
        if not str(error).startswith(DRIVER):
            raise Failure(f"{plugin.name} does not load: {error}") from None
        load_as(plugin, [name for name in needed_by(plugin) if _CUDA_LIBRARY.match(name)])


def require_libraries(context: Context, binary: Path) -> None:
    """Load the CUDA libraries that a file is linked to, without running the file itself."""
    names = [name for name in needed_by(binary) if _CUDA_LIBRARY.match(name)]
    for named in filter(None, map(_NAMED_FOR_CUDA.match, names)):
        if int(named.group(1)) != context.cuda_major:
            detail = f"{binary.name} needs {named.group()}, of CUDA {named.group(1)}; the image has CUDA "
            raise Failure(detail + context.image["cuda"], "toolkit-framework-mismatch")
    load_as(binary, names)


def needed_by(file: Path) -> list[str]:
    return re.findall(r"\(NEEDED\).*?\[(.*)\]", run("readelf", "-d", file))


def cudnn_release(number: int) -> tuple[int, int, int]:
    """cuDNN 8.9.7 calls itself 8907, and 9.1.0 calls itself 90100."""
    major, rest = divmod(number, 10000 if number >= 90000 else 1000)
    return (major, *divmod(rest, 100))


def require_cudnn(user: Path, built_with: tuple[int, ...]) -> str:
    """Load cuDNN and the parts that it opens at first use. It must be no older than the framework's own."""
    major = built_with[0]
    (cudnn,) = load_as(user, [f"libcudnn.so.{major}"])
    path = Path(path_of(cudnn))
    parts = ("ops_infer", "cnn_infer", "adv_infer") if major < 9 else ("graph", "ops", "cnn", "adv")
    for part in parts:
        try:
            load_as(path, [f"libcudnn_{part}.so.{major}"])
        except Failure as failure:
            if f"{DRIVER}: cannot open" not in failure.detail:
                raise
    cudnn.cudnnGetVersion.restype = ctypes.c_size_t
    release = cudnn_release(cudnn.cudnnGetVersion())
    if release < built_with:
        detail = f"{user.name} was built with cuDNN {dotted(built_with)}, but loads {dotted(release)} from {path}"
        raise Failure(detail, "library-shadowed")
    return dotted(release)


def audit(context: Context) -> str:
    """Fail on a stub, or on a library of another CUDA major, in this process."""
    paths = loaded()
    for path in paths:
        if path.name.startswith(("libcu", "libnv")) and is_stub(context, path):
            raise Failure(f"the stub {path} was loaded", "stub-libcuda-at-runtime")
        named = _NAMED_FOR_CUDA.match(path.name)
        if named and int(named.group(1)) != context.cuda_major:
            raise Failure(f"{path} was loaded in a CUDA {context.cuda_major} image", "library-shadowed")
    return f"{sum(bool(_CUDA_LIBRARY.match(path.name)) for path in paths)} CUDA libraries load"
