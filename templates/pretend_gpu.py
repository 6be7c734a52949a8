# Many a setup.py leaves its kernels out, or stops, unless torch sees a GPU. Such a script is shown the target's first.
# torch itself, and every other caller, gets the true answers.
import functools
import os
import re
import sys
import types
from importlib.machinery import PathFinder


def asks_for_a_gpu(frame):
    script = frame.f_globals.get("__file__") or ""
    if os.path.basename(script) != "setup.py":
        return False
    with open(script, errors="replace") as file:
        text = file.read()
    return "CUDAExtension" in text and "FORCE_CUDA" not in text


def leave_out_absent_extensions():
    """Forks of BasicSR delete its kernels, keep them in setup.py, and tell people to pass it --no_cuda_ext."""
    if os.path.isfile("setup.py"):
        with open("setup.py", errors="replace") as file:
            flag = re.search(r"""["'](--no[_-]\w*ext\w*)["'] in sys\.argv""", file.read())
        if flag and not any(name.endswith((".cu", ".cpp")) for _, _, names in os.walk(".") for name in names):
            sys.argv.append(flag[1])


def pretend(cuda):
    leave_out_absent_extensions()
    first = os.environ.get("TORCH_CUDA_ARCH_LIST", "8.0").replace(" ", ";").split(";")[0]
    major, minor = int(first.partition(".")[0]), int(first.partition(".")[2][0])
    answers = {
        "is_available": True,
        "device_count": 1,
        "current_device": 0,
        "get_device_capability": (major, minor),
        "get_device_properties": types.SimpleNamespace(major=major, minor=minor),
    }
    for name, answer in answers.items():
        setattr(cuda, name, answering(getattr(cuda, name), answer))


def answering(real, answer):
    @functools.wraps(real)
    def either(*words, **options):
        return answer if asks_for_a_gpu(sys._getframe(1)) else real(*words, **options)

    return either


class AfterImport:
    def find_spec(self, name, path, _target=None):
        spec = PathFinder.find_spec(name, path) if name == "torch" else None
        if spec and spec.loader:
            load = spec.loader.exec_module
            spec.loader.exec_module = lambda module: (load(module), pretend(module.cuda))
        return spec


sys.meta_path.insert(0, AfterImport())
