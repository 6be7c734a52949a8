"""The libraries and data files that the frameworks would load."""

import posixpath
import re
from collections.abc import Iterator

from cudakiln.diagnose.audit.extensions import mismatched_extensions
from cudakiln.diagnose.audit.needs import Needs, driver_libraries, stub_findings
from cudakiln.diagnose.binaries.names import cuda_family, is_framework, shipped_libraries
from cudakiln.diagnose.diagnosis import Diagnosis
from cudakiln.diagnose.doctor import toolkit as doctor_toolkit
from cudakiln.diagnose.doctor.probe import Python, Subject
from cudakiln.model.finding import Finding
from cudakiln.model.libraries import CudaLibraries
from cudakiln.model.versions import major, number


def library_findings(subject: Subject) -> list[Finding]:
    """Adds its notes to the subject's."""

    def work() -> Diagnosis:
        needs = Needs(subject.loader, _libraries(subject))
        torch = subject.python.built_with("torch", "__version__")
        others = [
            *_older_cudnn(subject.python, needs),
            *_xla(subject),
            *(finding for _, finding in mismatched_extensions(needs.libraries, torch)),
        ]
        return Diagnosis(stub_findings(list(driver_libraries(subject.loader)))) + needs.diagnosis() + Diagnosis(others)

    diagnosis = subject.look(work)
    subject.notes.extend(diagnosis.notes)
    return [*_mixed_wheels(subject.python, shipped_libraries()), *diagnosis.findings]


def _libraries(subject: Subject) -> list[str]:
    python, loader = subject.python, subject.loader
    folders = [f"{python.prefix}/lib", f"{python.prefix}/lib/plugins"] if python.prefix not in (None, "/usr") else []
    found = []
    if subject.is_image and not python.libraries:
        # No framework shows which CUDA libraries matter, so all those on the load path do.
        folders += loader.library_path
        found = [path for name, paths in subject.files.library_cache().items() if cuda_family(name) for path in paths]
    found += [
        f"{folder}/{name}"
        for folder in folders
        for name in subject.files.names(folder)
        if (is_framework(f"/{name}") or cuda_family(name)) and ".so" in name
    ]
    return [*python.libraries, *{real: path for path in found if (real := subject.files.real(path))}.values()]


def _mixed_wheels(python: Python, libraries: CudaLibraries) -> Iterator[Finding]:
    by_major: dict[int, list[str]] = {}
    for name, version in python.packages.items():
        library = libraries.of_wheel(name)
        # A wheel of tools, such as nvcc, may be of any release. Version 0 is a placeholder on PyPI.
        says_major = library and library.files and (name != library.wheel or library.numbered != "own")
        if says_major and not version.startswith("0.") and (found := libraries.major_of(name, version)):
            by_major.setdefault(found, []).append(name)
    if len(by_major) < 2:
        return
    keep = major(python.torch_cuda) if python.torch_cuda else max(by_major)
    keep = keep if keep in by_major else max(by_major)
    strays = [name for release, names in by_major.items() if release != keep for name in names]
    kept = " ".join(f"{name}=={python.packages[name]}" for name in by_major[keep])
    sets = "; ".join(f"CUDA {release}: {', '.join(names)}" for release, names in sorted(by_major.items()))
    yield Finding(
        "library-shadowed",
        f"Wheels of more than one CUDA major are installed, and such wheels share file names. {sets}.",
        f"Run `pip uninstall {' '.join(strays)}`, then `pip install --force-reinstall --no-deps {kept}`, and use a "
        f"CUDA {keep} build of whatever needed the former.",
    )


def _older_cudnn(python: Python, needs: Needs) -> Iterator[Finding]:
    """An older cuDNN can have every symbol, and torch still refuses it."""
    wheel = python.torch_cuda and python.packages.get(f"nvidia-cudnn-cu{major(python.torch_cuda)}")
    library = needs.provider(f"libcudnn.so.{major(wheel)}") if wheel else None
    loaded = library and re.search(r"\.so\.(\d+\.\d+)", library.real)
    if wheel and library and loaded and number(loaded[1]).release < number(wheel).release[:2]:
        yield Finding(
            "library-shadowed",
            f"{library.real}, found through {library.found_by}, hides the cuDNN {wheel} that torch came with.",
            f"Take {posixpath.dirname(library.path)} off the load path.",
        )


def _xla(subject: Subject) -> Iterator[Finding]:
    python, loader = subject.python, subject.loader
    users = []
    if any(re.match(r"jax-cuda\d+-", name) for name in python.packages) or "cuda" in python.packages.get("jaxlib", ""):
        users.append("JAX")
    # Every Linux wheel of TensorFlow is a CUDA build. Without a CUDA runtime, it is there for the CPU.
    if cuda := python.built_with("tensorflow", "cuda_version"):
        in_wheels = {posixpath.basename(path) for path in python.libraries if "/nvidia/" in path}
        runtime = "libcudart.so.11.0" if major(cuda) == 11 else f"libcudart.so.{major(cuda)}"
        if runtime in in_wheels or loader.find(runtime):
            users.append("TensorFlow")
            cudnn = python.built_with("tensorflow", "cudnn_version")
            if cudnn and (name := f"libcudnn.so.{major(cudnn)}") not in in_wheels and not loader.find(name):
                yield Finding(
                    "cuda-library-missing",
                    f"TensorFlow opens {name}, which the loader does not find, and so it will use no GPU.",
                    f"Install cuDNN {major(cudnn)} for CUDA {major(cuda)}, as the extra tensorflow[and-cuda] does.",
                )
    if users and not any(subject.files.real(f"{root}/{doctor_toolkit.LIBDEVICE}") for root in _xla_roots(subject)):
        homes = filter(None, (subject.variables["CUDA_HOME"], subject.variables["CUDA_PATH"]))
        home = next((home for home in homes if subject.files.real(f"{home}/{doctor_toolkit.LIBDEVICE}")), None)
        setting = f"XLA_FLAGS=--xla_gpu_cuda_data_dir={home or 'FOLDER'}"
        yield Finding(
            "libdevice-missing",
            f"XLA, under {' and '.join(users)}, needs {doctor_toolkit.LIBDEVICE}. It is not in NVIDIA's nvcc wheel, "
            f"in {doctor_toolkit.SYSTEM_TOOLKIT}, or in a folder that XLA_FLAGS names.",
            f"Set {setting}." if home else f"Install NVIDIA's nvcc wheel, or set {setting} to a toolkit that has it.",
        )


def _xla_roots(subject: Subject) -> Iterator[str]:
    """Where one release of XLA or another looks. CUDA_HOME is not among them."""
    python = subject.python
    yield from re.findall(r"--xla_gpu_cuda_data_dir=['\"]?([^\s'\"]+)", subject.variables["XLA_FLAGS"])
    yield from filter(None, (subject.variables["CUDA_DIR"], subject.variables["CUDA_ROOT"], python.prefix))
    yield from (doctor_toolkit.SYSTEM_TOOLKIT, "/opt/cuda")
    if cuda := python.built_with("tensorflow", "cuda_version"):
        yield f"{doctor_toolkit.SYSTEM_TOOLKIT}-{'.'.join(cuda.split('.')[:2])}"
    for folder in python.folders:
        yield from (f"{folder}/jaxlib/cuda", f"{folder}/tensorflow/cuda")
        for package, below in (("nvidia", ""), ("jax_plugins", "/cuda")):
            yield from (f"{folder}/{package}/{name}{below}" for name in subject.files.names(f"{folder}/{package}"))
