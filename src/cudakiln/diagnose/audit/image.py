"""The audit of an image's files, from their stored facts alone: nothing in the image is run."""

import dataclasses
import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from cudakiln.diagnose.audit.extensions import mismatched_extensions
from cudakiln.diagnose.audit.gpu_code import gpu_code_diagnosis
from cudakiln.diagnose.audit.needs import Needs, bundled_driver, driver_libraries, stub_findings
from cudakiln.diagnose.audit.packages import Packages
from cudakiln.diagnose.binaries.contents import ImageContents
from cudakiln.diagnose.binaries.loader import Loader
from cudakiln.diagnose.binaries.names import cuda_family, cuda_major_of
from cudakiln.diagnose.diagnosis import Diagnosis
from cudakiln.model.finding import Finding, WheelTooNew
from cudakiln.model.platform import ImagePlatform
from cudakiln.model.target import Gpu
from cudakiln.model.versions import major

# In the order of sys.path.
_PYTHON_PREFIXES = ("/stack", "/compiled", "/extras")
_MACHINES = {"x86_64": "EM_X86_64", "aarch64": "EM_AARCH64"}


@dataclass(frozen=True)
class Expected:
    """What an image is held against."""

    cuda_major: int
    library_path: Sequence[str]
    python: str
    arch: str = "x86_64"
    gpus: Sequence[Gpu] = ()
    # The CUDA version of the target's driver.
    driver_cuda: str | None = None
    # The requirements that the user wrote.
    named: Sequence[str] = ()
    # The compiled packages whose sources have CUDA kernels.
    with_kernels: Sequence[str] = ()


def audit(contents: ImageContents, expected: Expected) -> Diagnosis:
    loader = Loader(contents, expected.library_path, f"{_PYTHON_PREFIXES[0]}/bin/python")
    folders = [f"{prefix}/lib/python{expected.python}/site-packages" for prefix in _PYTHON_PREFIXES]
    packages = Packages(contents, folders, expected.named)
    binaries = contents.of_kind("binary")
    paths = [path for path, facts in binaries.items() if facts["machine"] == _MACHINES[expected.arch]]
    needs = Needs(loader, paths, expected.cuda_major)
    drivers = list(driver_libraries(loader))
    on_load_path = [
        *(stub_findings(drivers) or map(bundled_driver, drivers[:1])),
        *_foreign_on_load_path(contents, loader, expected.cuda_major),
    ]
    libraries = needs.diagnosis(major(expected.driver_cuda) if expected.driver_cuda else None)
    return (
        Diagnosis(on_load_path)
        + Diagnosis([_naming_its_package(finding, packages, expected) for finding in libraries.findings])
        + _extensions(needs, packages)
        + gpu_code_diagnosis(contents, packages, expected.gpus, expected.driver_cuda, expected.cuda_major)
        + Diagnosis(list(_without_kernels(contents, packages, expected.with_kernels)))
        + Diagnosis(
            notes=[*libraries.notes, *packages.inconsistencies(ImagePlatform(expected.python, expected.arch).markers)]
        )
    )


def _foreign_on_load_path(contents: ImageContents, loader: Loader, cuda_major: int) -> Iterator[Finding]:
    for folder in dict.fromkeys(map(posixpath.normpath, (*loader.library_path, *loader.program_rpath()))):
        # The user's own folders may serve a program of another major. The two that we fill serve the frameworks.
        if not (contents.real(folder) or "").startswith(f"{_PYTHON_PREFIXES[0]}/"):
            continue
        # The soname decides: the file of CUDA 11.8's CUPTI is libcupti.so.2022.3.0.
        libraries = (loader.open(f"{folder}/{name}") for name in contents.names(folder) if cuda_family(name))
        sonames = {library.name for library in libraries if library}
        foreign = sorted(name for name in sonames if cuda_major_of(name) not in (None, cuda_major))
        if foreign:
            yield Finding(
                "library-shadowed",
                f"{folder} is on the load path of a CUDA {cuda_major} image, and holds {', '.join(foreign)}.",
                f"Replace the package that brings {foreign[0]} with its CUDA {cuda_major} build.",
            )


def _naming_its_package(finding: Finding, packages: Packages, expected: Expected) -> Finding:
    owner = packages.owner(finding.evidence.partition(" needs ")[0])
    if not owner or finding.cause != "toolkit-framework-mismatch":
        return finding
    built_for = re.search(r", of CUDA (\d+),", finding.evidence)
    side = ">" if built_for and int(built_for[1]) < expected.cuda_major else "<"
    fix = (
        f"{owner} is a build for another CUDA. Pin a release of it for CUDA {expected.cuda_major} in the spec, such as "
        f"`{owner.name}{side}{owner.version}`, or build with --upgrade, which chooses anew."
    )
    if built_for and int(built_for[1]) > expected.cuda_major:
        reason = f"is built for CUDA {built_for[1]}, and the image has CUDA {expected.cuda_major}"
        return WheelTooNew(finding.cause, finding.evidence, fix, owner.name, owner.version, reason)
    return dataclasses.replace(finding, fix=fix)


def _without_kernels(contents: ImageContents, packages: Packages, with_kernels: Sequence[str]) -> Iterator[Finding]:
    with_code = [path for path, facts in contents.of_kind("binary").items() if "code" in facts]
    for built in (packages.installed[name] for name in with_kernels if name in packages.installed):
        if not any(map(built.may_own, with_code)):
            yield Finding(
                "cpu-only-build",
                f"{built} has CUDA kernels among its sources, and was built without them.",
                f"Find what makes the build of {built.name} leave them out. Most read a variable: set it under "
                "`variables` in the spec.",
            )


def _extensions(needs: Needs, packages: Packages) -> Diagnosis:
    torch = packages.installed.get("torch")
    diagnosis = Diagnosis()
    for path, finding in mismatched_extensions(needs.libraries, torch.version if torch else None):
        if (owner := packages.owner(path)) and packages.is_asked_for(path):
            entry = f"{{package: {owner.name}, prebuilt: false}}"
            fix = f"Pin the torch that {owner} was built for, or list `{entry}` under `compiled` in the spec."
            diagnosis.findings.append(dataclasses.replace(finding, fix=fix))
        else:
            # Such as a dependency that its user tries and can do without, or an old build among the user's files.
            diagnosis.notes.append(finding.evidence)
    return diagnosis
