"""Find "no kernel image is available" before any job does: each package's GPU code against the targets."""

import posixpath
from collections.abc import Mapping, Sequence

from cudakiln.diagnose.audit.packages import Packages
from cudakiln.diagnose.binaries import names
from cudakiln.diagnose.binaries.contents import ImageContents
from cudakiln.diagnose.binaries.fatbin import Code, listed
from cudakiln.diagnose.diagnosis import Diagnosis
from cudakiln.model.finding import Finding, WheelTooNew
from cudakiln.model.target import Gpu
from cudakiln.model.versions import major, number


def gpu_code_diagnosis(
    contents: ImageContents, packages: Packages, gpus: Sequence[Gpu], driver_cuda: str | None, cuda_major: int
) -> Diagnosis:
    """`driver_cuda` is the CUDA version of the target's driver.

    Without it, all PTX is taken to compile, and the driver to be one for the image's `cuda_major`.
    """
    by_package: dict[str, dict[str, list[Code]]] = {}
    for path, facts in contents.of_kind("binary").items():
        # NVIDIA's libraries also hold code that they pick for one GPU or another, outside this section.
        if "code" in facts and not names.is_passed_over(path) and not names.is_nvidias(path):
            by_package.setdefault(_chooser(path), {})[path] = list(map(Code.parse, facts["code"]))
    newest_major = major(driver_cuda) if driver_cuda else cuda_major
    diagnosis = Diagnosis()
    for files in by_package.values():
        majors = {path: contents.facts[path].get("cuda_major", 0) for path in files}
        loadable = {path: codes for path, codes in files.items() if majors[path] <= newest_major}
        if not loadable:
            path = min(majors, key=majors.__getitem__)
            diagnosis += _of_a_later_major(path, majors[path], newest_major, packages)
            continue
        for gpu in {gpu.capability: gpu for gpu in gpus if gpu.capability}.values():
            diagnosis += _judge(loadable, packages, gpu, driver_cuda)
    return diagnosis


def _of_a_later_major(path: str, built_with: int, newest_major: int, packages: Packages) -> Diagnosis:
    """Such a file has CUDA's runtime inside it, so no library's name gives it away."""
    reason = f"built with CUDA {built_with}, which a driver for CUDA {newest_major} can't run"
    evidence, owner = f"{path} was {reason}.", packages.owner(path)
    if names.is_framework(path) or names.is_only_tried(path) or not owner:
        return Diagnosis(notes=[evidence])
    fix = f"Use a release of {owner.name} that is built with CUDA {newest_major}, or a target with a newer driver."
    return Diagnosis([WheelTooNew("driver-too-old", evidence, fix, owner.name, owner.version, f"is {reason}")])


def _chooser(path: str) -> str:
    """The same for the files among which a program may choose at run time."""
    return names.without_architecture(names.untagged(names.package_of(path)))


def _judge(files: Mapping[str, list[Code]], packages: Packages, gpu: Gpu, driver_cuda: str | None) -> Diagnosis:
    architecture = int(str(gpu.capability).replace(".", ""))
    driver = number(driver_cuda).release if driver_cuda else None

    def runs(code: Code) -> bool:
        return code.suits(architecture) and (driver is None or code.driver_cuda <= driver)

    lacking = {path: codes for path, codes in files.items() if not any(map(runs, codes))}
    if not lacking:
        return Diagnosis()
    # Kernels that only some GPUs can have are often kept in a file of their own.
    general = [path for path, codes in lacking.items() if _left_behind(codes, architecture)]
    if len(lacking) < len(files):
        general = [path for path in general if not _has_other_build(path, files)]
        return Diagnosis(notes=[_finding(path, files[path], gpu, driver_cuda).evidence for path in general[:1]])
    path = next(iter(general or lacking))
    finding = _finding(path, files[path], gpu, driver_cuda)
    for_one_gpu = names.in_wheel(path) and not path.startswith("/compiled/") and all(c.suffix for c in files[path])
    # The plan has already said which GPUs each framework serves.
    if not names.is_framework(path) and (general or (packages.is_asked_for(path) and not for_one_gpu)):
        return Diagnosis([_blaming_its_wheel(finding, path, files[path], packages, gpu)])
    return Diagnosis(notes=[finding.evidence])


def _blaming_its_wheel(finding: Finding, path: str, codes: Sequence[Code], packages: Packages, gpu: Gpu) -> Finding:
    """Only where an earlier release could do better: none has code for a GPU that is newer than this one's."""
    architecture, owner = int(str(gpu.capability).replace(".", "")), packages.owner(path)
    has_moved_on = finding.cause == "ptx-too-new" or all(code.architecture > architecture for code in codes)
    if not (owner and has_moved_on) or path.startswith("/compiled/"):
        return finding
    reason = f"has no code that the target runs on compute capability {gpu.capability}"
    return WheelTooNew(finding.cause, finding.evidence, finding.fix, owner.name, owner.version, reason)


def _left_behind(codes: Sequence[Code], architecture: int) -> bool:
    """Whether the kernels are plain ones that an older GPU runs, and so could have been compiled for this one."""
    return any(not code.suffix and code.architecture <= architecture for code in codes)


def _has_other_build(path: str, files: Mapping[str, list[Code]]) -> bool:
    def stem(file: str) -> str:
        return names.without_architecture(names.untagged(file))

    return any(other != path and stem(other) == stem(path) for other in files)


def _finding(path: str, codes: Sequence[Code], gpu: Gpu, driver_cuda: str | None) -> Finding:
    capability = str(gpu.capability)
    card = f"compute capability {capability}" if capability in gpu.name else f"the {gpu.name} ({capability})"
    evidence = f"{path} has GPU code for {listed(codes)}, and none that runs on {card}."
    setting = f"TORCH_CUDA_ARCH_LIST={capability}, or nvcc's -arch=sm_{capability.replace('.', '')}"
    fix = f"Compile {posixpath.basename(path)} for it ({setting}), or use a release that has code for it."
    if ptx := [code.driver_cuda for code in codes if code.suits(int(capability.replace(".", "")))]:
        needed = ".".join(map(str, min(ptx)))
        reason = f"Its PTX needs a driver for CUDA {needed}, and the target's has {driver_cuda}."
        return Finding("ptx-too-new", f"{evidence} {reason}", fix)
    return Finding("gpu-arch-unsupported", evidence, fix)
