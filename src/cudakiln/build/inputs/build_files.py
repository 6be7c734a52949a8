"""What a package that is built from source can depend on, judged by its build files."""

import posixpath
import re
from dataclasses import dataclass
from pathlib import Path

from cudakiln.model.lock import Lock, Package
from cudakiln.project.folders import THIRD_PARTY
from cudakiln.project.setup_files import tries_torch
from cudakiln.sources.archives import members

_BUILD_FILE = re.compile(r"(?i)(build|setup|cmake|makefile|configure|pyproject\.toml$|cargo\.toml$|\.mk$)")
_NATIVE_SOURCE = re.compile(r"(?i)\.(c|cc|cpp|cxx|cu|cuh|pyx|rs|f|f90|go|zig)$")
_COMPILES_KERNELS = re.compile(rb"CUDAExtension|(enable_language|project)\s*\([^)]*\bCUDA\b")
# Such as os.getenv("BUILD_OPS", "0").
_OFF_BY_DEFAULT = re.compile(r"""(?:getenv|environ\.get)\(\s*["'](\w+)["'],\s*["']?(?:0|[Ff]alse|FALSE|OFF|off)\b""")
_UNSET_BY_DEFAULT = re.compile(r"""(?:getenv|environ\.get)\(\s*["'](\w+)["'](?:,\s*(?:None|''|""))?\)""")
_ASKS = {"BUILD", "WITH", "ENABLE"}
_EXTENSIONS = {"EXT", "EXTENSION", "EXTENSIONS", "OPS", "KERNELS", "CUDA", "CPP"}
_KERNEL = re.compile(rb"__global__|<<<")
_NOT_ITS_OWN_CODE = re.compile(rf"(?i)(^|/)({THIRD_PARTY}|tests?|examples?|benchmarks?|docs?)/")
_LARGEST_BUILD_FILE = 2**20
# Compilers and build back ends read these, whatever the package.
_TOOLS_VARIABLES = re.compile(
    r"PATH|(LD_)?LIBRARY_PATH|CPATH|C(PLUS)?_INCLUDE_PATH|PKG_CONFIG_PATH|CC|CXX|FC|(C|CXX|CPP|LD|F|RUST)FLAGS"
    r"|CUDA(_HOME|_PATH|CXX|HOSTCXX|ARCHS|FLAGS)|CUDNN_(HOME|PATH)|TORCH_CUDA_ARCH_LIST|PYTORCH_NVCC|DEBUG"
    r"|(NVCC|CMAKE|SKBUILD|SETUPTOOLS|MESON|MATURIN|CARGO|HATCH)_\w+"
)
_ALWAYS_LINKED = re.compile(r"(py|lib)?torch|python|pybind11|nanobind|cython")
_CUDA = re.compile(r"(nvidia-|cuda|libcu|libnv|nccl|cudnn).*")
# Build files name these, and their releases change nothing in what is built.
_ONLY_RUN = ("ninja", "cmake", "psutil")


@dataclass(frozen=True)
class BuildFiles:
    # Every name that its build files hold.
    words: frozenset[str]
    has_native_code: bool
    # Whether it has kernels, and its own build names a way to compile them.
    has_kernels: bool = False
    # Whether its setup.py loads torch's extension builder only under an `if`, as for kernels that few users want.
    waits_to_be_asked: bool = False
    # The variable without which its setup.py builds no extension, on purpose.
    switch: str | None = None

    def reads_variable(self, name: str) -> bool:
        """A build file may put a name together, as in f"USE_{feature}"."""
        starts = (name[: found.end()] for found in re.finditer("_", name))
        return bool(_TOOLS_VARIABLES.fullmatch(name)) or any(word in self.words for word in (name, *starts))

    def built_against(self, lock: Lock) -> list[Package]:
        """The packages whose headers or libraries can end up in its code."""
        named = {word.lower().replace("_", "-") for word in self.words}

        def matters(package: Package) -> bool:
            if package.layer in ("toolkit", "headers", "gds") or _ALWAYS_LINKED.fullmatch(package.name):
                return True
            if package.file.endswith("-none-any.whl") or package.name in _ONLY_RUN:
                return False
            return bool(_CUDA.fullmatch(package.name)) or package.name in named

        return (
            [package for package in lock.installed if package.layer != "devtools" and matters(package)]
            if self.has_native_code
            else []
        )


def read_build_files(archive: Path) -> BuildFiles:
    words: set[str] = set()
    has_native_code = has_kernel = compiles_kernels = waits = False
    switch = None
    for name, size, read in members(archive):
        has_native_code = has_native_code or bool(_NATIVE_SOURCE.search(name))
        # The top folder is named after the package, which may have "build" in its name.
        inside = posixpath.normpath(name).partition("/")[2] or name
        is_build_file = _BUILD_FILE.search(inside)
        may_be_kernel = not has_kernel and inside.endswith((".cu", ".cuh")) and not _NOT_ITS_OWN_CODE.search(inside)
        text = read() if size <= _LARGEST_BUILD_FILE and (is_build_file or may_be_kernel) else b""
        if is_build_file:
            words.update(re.findall(r"[A-Za-z_]\w*", text.decode(errors="replace")))
        has_kernel |= bool(may_be_kernel and _KERNEL.search(text))
        compiles_kernels |= inside in ("setup.py", "CMakeLists.txt") and bool(_COMPILES_KERNELS.search(text))
        if inside == "setup.py" and b"cpp_extension" in text:
            script = text.decode(errors="replace")
            waits, switch = not tries_torch(script), _switch_in(script)
    # A build may also write its native code itself.
    generates = {"Extension", "CUDAExtension", "CppExtension", "cffi_modules", "mypycify"} & words
    has_kernels = has_kernel and compiles_kernels
    return BuildFiles(frozenset(words), has_native_code or bool(generates), has_kernels, waits, switch)


def _switch_in(setup_py: str) -> str | None:
    """Its name has two of three: a word that asks, one for extensions, and the package, as in BUILD_MONAI."""
    found = re.findall(r"""["'](\w+)\._\w+["']|\bname\s*=\s*["'](\w+)["']""", setup_py)
    own = {"".join(groups).upper() for groups in found}
    # With no default, a general name such as WITH_CUDA may as well leave the choice to the machine.
    unset = (name for name in _UNSET_BY_DEFAULT.findall(setup_py) if own & set(name.upper().split("_")))
    for name in (*_OFF_BY_DEFAULT.findall(setup_py), *unset):
        words = set(name.upper().split("_"))
        if words <= _ASKS | _EXTENSIONS | own and sum(bool(words & kind) for kind in (_ASKS, _EXTENSIONS, own)) >= 2:
            return str(name)
    return None
