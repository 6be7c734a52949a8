"""One package that the user named: its import, and the probes that definitions/probes.yaml gave it."""

from __future__ import annotations

import ctypes
import re
import sys
import traceback
from pathlib import Path
from typing import Any

from .. import distributions, frameworks, libraries, programs
from ..context import Context, numbers
from ..outcome import Failure, Skip
from ..recognise import UNKNOWN, recognise

# What wheels put at the top level beside their package, mostly by mistake.
_STRAY = re.compile(
    r"_.*|(unit_?)?tests?|testing|docs?|examples?|samples|benchmarks?|scripts|tools|setup|conftest|build"
)
_DRIVER_LIBRARY = re.compile(r"lib(cuda|nvidia-[\w-]+|nvcuvid|nvoptix)\.so\b")
_NO_NETWORK = re.compile(
    r"gaierror|URLError: <urlopen error \[Errno (-\d|101|11[01])\]|Max retries exceeded with url"
    r"|doesn't exist on the Hugging Face Hub either|httpx\.ConnectError|use the NLTK Downloader"
)
_NO_LOGIN = re.compile(r"(?im)^\S*(?:Error|Exception): .*(?:api[ _-]?key|credentials|must authenticate|kaggle\.json)")
_NO_DISPLAY = re.compile(r"Display(?:Name|Connection)Error|NoSuchDisplayException|KeyError: 'DISPLAY'|no \$DISPLAY")
_ASSERTS_A_GPU = re.compile(r"assert [\w.]*cuda\.(?:is_available|device_count)\(\)")
_NO_DRIVER = re.compile(
    r"no NVIDIA driver|driver version is insufficient|InsufficientDriver|no CUDA.capable device|No CUDA GPUs|"
    r"ERROR_NO_DEVICE|ErrorNoDevice|Error at driver init|\bcu(Init|DriverGetVersion)\b|"
    r"CUDA driver library cannot be found|NVML.*(not found|not loaded)|\b0 active drivers|stub library|STUB_LIBRARY",
    re.IGNORECASE,
)


def main_modules(name: str, files: list[str]) -> list[str]:
    """What a user of the package would import: the module of its name, or else each public one."""
    modules = {module for module in map(distributions.module_of, files) if module}
    # In a namespace such as google/, the package is the first folder with an __init__.py.
    roots = sorted(module for module in modules if not _parents(module) & modules)
    named = [root for root in roots if distributions.normal_name(root) == distributions.normal_name(name)]
    public = [root for root in roots if not any(_STRAY.fullmatch(part) for part in root.split("."))]
    # nougat-ocr has nougat/, and beside it scripts that do their work as they are imported.
    words = distributions.normal_name(name).split("-")
    return named or sorted(public, key=lambda root: (root.lower() not in words, root.count("."), root))


def _parents(module: str) -> set[str]:
    parts = module.split(".")
    return {".".join(parts[:length]) for length in range(1, len(parts))}


def _has_driver() -> bool:
    try:
        return bool(ctypes.CDLL(libraries.DRIVER).cuInit(0) == 0)
    except OSError:
        return False


def import_module(context: Context, module: str) -> None:
    """Skips where only the driver, the network, a login or a display is lacking."""
    try:
        frameworks.load(context, module)
    except Failure:
        raise
    except (Exception, SystemExit) as error:
        if "does not define module export function" in str(error):
            return  # a plain library, which did load
        if re.search(r"lib(c10|torch)\w*\.so: cannot open", str(error)) and "torch" not in sys.modules:
            import_module(context, "torch")  # its extensions expect its libraries to be loaded already
            import_module(context, module)
            return
        raise _judged(error, f"import {module}", module) from None


def _judged(error: BaseException, doing: str, module: str = "") -> Exception:
    traceback.print_exc()
    chain = traceback.format_exc()
    # The quoted code is indented, and so are some errors' own words.
    told = "\n".join([*(line for line in chain.splitlines() if not line.startswith(" ")), str(error)])
    asserts_a_gpu = isinstance(error, AssertionError) and _ASSERTS_A_GPU.search(chain)
    if (_DRIVER_LIBRARY.search(told) or _NO_DRIVER.search(told) or asserts_a_gpu) and not _has_driver():
        return Skip("cannot be loaded without a GPU and its driver")
    if _NO_NETWORK.search(told):
        return Skip("downloads something as it is loaded, and that can't be reached from here")
    if _NO_LOGIN.search(told) and not isinstance(error, (ImportError, AttributeError, TypeError)):
        return Skip("logs in as it is loaded, and the checks have nobody's credentials")
    if _NO_DISPLAY.search(told):
        return Skip("opens a display as it is loaded, and the checks have none")
    cause = recognise(told)
    place = _raised_in(error)
    where = f"in {place}, " if module and place not in (None, module.partition(".")[0]) else ""
    detail = f"{doing}: {where}{type(error).__name__}: {str(error).strip()[:400]}"
    # A package often says in words of its own that it lacks another.
    absent = re.findall(r"(?m)^ModuleNotFoundError: (No module named '[\w.]+')", told)
    detail += f" ({absent[-1]})" if absent and absent[-1] not in detail else ""
    return Failure(detail, "package-broken" if cause == UNKNOWN else cause)


def _raised_in(error: BaseException) -> str | None:
    """The last installed package that ran. Those that load their parts late wrap the error in one of their own."""
    while error.__cause__:
        error = error.__cause__
    # A module's __getattr__ only reports what its caller asked for in vain.
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.name != "__getattr__"]
    places = [name for frame in frames for name in re.findall(r"/site-packages/(\w+)", frame.filename)]
    return places[-1] if places else None


def _import_any(context: Context, modules: list[str]) -> str:
    """With no module of the package's own name, some may be optional parts. The first that imports will do."""
    failures = []
    for module in modules[:5]:
        try:
            import_module(context, module)
        except Failure as failure:
            if failure.cause != "package-broken":
                raise
            failures.append(failure)
        else:
            return module
    raise failures[0]


def _installed(name: str) -> tuple[str, list[str]]:
    distribution = distributions.find(name)
    found = (distribution.version, distribution.files) if distribution and distribution.files else None
    found = found or distributions.conda_package(name)
    if found is None:
        raise Skip("is not installed under this name")
    return found


def _probe(context: Context, package: dict[str, Any], kind: str) -> str | None:
    """The probe's own account, if it left one in `detail`."""
    names: dict[str, Any] = {
        "__name__": "probe",
        "context": context,
        "Failure": Failure,
        "Skip": Skip,
        "Path": Path,
        "numbers": numbers,
        "run": programs.run,
        "compare": frameworks.compare,
        "require_cuda_build": lambda cuda: frameworks.require_cuda_build(context, package["name"], cuda),
        "require_libraries": lambda binary: libraries.require_libraries(context, Path(binary)),
    }
    try:
        exec(compile(package[kind], f"the {kind} probe of {package['name']}", "exec"), names)
    except Failure as failure:
        cause = failure.cause or recognise(failure.detail)
        cause = "package-broken" if cause == UNKNOWN else cause
        raise Failure(failure.detail, cause, failure.fix or package.get("fixes", {}).get(cause)) from None
    except Skip:
        raise
    except Exception as error:
        raise _judged(error, "its probe") from None
    return names.get("detail")


def on_cpu(context: Context, package: dict[str, Any]) -> str:
    version, files = _installed(package["name"])
    modules = package.get("modules") or main_modules(package["name"], files)
    if not (modules or package.get("cpu")):
        raise Skip("has no Python module to import")
    described = f"{package['name']} {version}"
    if modules:
        _import_any(context, modules)
    detail = _probe(context, package, "cpu") if package.get("cpu") else None
    return f"{described} {detail or 'imports'}"


def on_gpu(context: Context, package: dict[str, Any]) -> str:
    frameworks.share_gpus()
    return f"{package['name']} {_probe(context, package, 'gpu') or 'passes its probe'}"
