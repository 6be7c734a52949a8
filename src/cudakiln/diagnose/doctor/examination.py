"""Examine this host's driver, a Python environment or an image, and change nothing."""

import dataclasses
import re
from collections.abc import Iterator
from pathlib import Path

from cudakiln.catalog import Catalog
from cudakiln.diagnose.audit.needs import bundled_driver, driver_libraries, is_stub, stub_findings
from cudakiln.diagnose.causes import root_first
from cudakiln.diagnose.diagnosis import Diagnosis
from cudakiln.diagnose.doctor.cufile import udev_diagnosis
from cudakiln.diagnose.doctor.driver import Driver, host_driver
from cudakiln.diagnose.doctor.libraries import library_findings
from cudakiln.diagnose.doctor.probe import Python, Subject, image_subject, local_subject
from cudakiln.diagnose.doctor.probe_files import Run
from cudakiln.diagnose.doctor.toolkit import toolkit_findings
from cudakiln.model.finding import Finding
from cudakiln.model.versions import major, series
from cudakiln.smoke.node import Node, read_node

# No image mends these.
_FAULTS_OF_THE_HOST = (
    *("no-driver-visible", "driver-library-mismatch", "forward-compat-unsupported", "gpu-busy"),
    *("fabric-manager-not-ready", "container-lost-gpu", "gpu-hardware-fault", "cufile-no-udev"),
)
# With no driver to go by, a fresh image keeps the major that the cluster is known to run. These suit every framework.
_RELEASE_FOR_MAJOR = {11: "11.8", 12: "12.8"}
_INSTALLERS = ("pip", "setuptools", "wheel")


def examine_driver(run: Run, catalog: Catalog) -> Diagnosis:
    driver = host_driver(run, read_node(), catalog)
    stubs = stub_findings(list(driver_libraries(local_subject(run, catalog).loader)))
    return Diagnosis(_with_driver(stubs, driver), [driver.note]) + udev_diagnosis(Path.cwd(), catalog)


def examine_python(run: Run, python: str, catalog: Catalog) -> Diagnosis:
    """`run` runs a command on this host, with the variables that the environment's programs would have."""
    subject = local_subject(run, catalog, python)
    driver = host_driver(run, read_node(), catalog)
    subject.notes.append(driver.note)
    findings = [*toolkit_findings(subject), *library_findings(subject), *_against_driver(subject.python, driver)]
    return _diagnosis(subject, _with_driver(findings, driver), driver, catalog)


def examine_image(run: Run, catalog: Catalog, run_on_host: Run, home: Path | None = None) -> Diagnosis:
    """`run` runs a command in the image, without the host's GPUs, so that any driver library met is the image's.

    `home` is the folder that the engine would share with the user's own runs, if it shares one.
    """
    subject = image_subject(run, catalog)
    node = read_node()
    driver = host_driver(run_on_host, node, catalog)
    findings = [*toolkit_findings(subject), *library_findings(subject)]
    findings += subject.look(lambda: list(_own_driver(subject, node)))
    findings += _home_leak(subject.python, home) if home else ()
    if not ((subject.manifest or {}).get("compat") or subject.first("/usr/local/cuda/compat")):
        findings += _against_driver(subject.python, driver)
    subject.notes.append("Not checked: work on a GPU. For an image that cudakiln built, `cudakiln smoke` does that.")
    return _diagnosis(subject, findings, driver, catalog)


def _with_driver(findings: list[Finding], driver: Driver) -> list[Finding]:
    """The loader's account of a stub says where it came from, so it replaces the driver's error code."""
    known = {finding.cause for finding in findings}
    return [*(finding for finding in driver.findings if finding.cause not in known), *findings]


def _own_driver(subject: Subject, node: Node) -> Iterator[Finding]:
    for library in list(driver_libraries(subject.loader))[:1]:
        # A site can make its engine bring the host's driver into every container.
        hosts = library.path.startswith("/.singularity.d/libs/") or library.real.endswith(f".{node.kernel_driver}")
        if not (hosts or is_stub(library) or "compat" in library.real):
            yield bundled_driver(library)


def _home_leak(python: Python, home: Path) -> Iterator[Finding]:
    if not (python.user_site and python.version):
        return
    folder = home / f".local/lib/python{series(python.version)}/site-packages"
    installed = (path.stem.lower().partition("-")[::2] for path in sorted(folder.glob("*.dist-info")))
    hiding = [
        f"{name} {version} hides {theirs}"
        for name, version in installed
        if (theirs := python.packages.get(name.replace("_", "-"), version)) != version and name not in _INSTALLERS
    ]
    if hiding:
        yield Finding(
            "host-environment-leak",
            f"The image's Python takes packages from {folder} ahead of its own: {', '.join(hiding[:5])}.",
            "Run it with `--env PYTHONNOUSERSITE=1`, or set that variable in the image.",
        )


def _against_driver(python: Python, driver: Driver) -> Iterator[Finding]:
    if not driver.cuda:
        return
    builds = {"torch": python.torch_cuda}
    for name in python.packages:
        if plugin := re.fullmatch(r"(jax|openmm)-cuda-?(\d+)(-plugin)?", name):
            builds[plugin[1]] = plugin[2]
    too_new = [f"{name} (CUDA {cuda})" for name, cuda in builds.items() if cuda and major(cuda) > major(driver.cuda)]
    if too_new:
        yield Finding(
            "driver-too-old",
            f"This host's driver serves CUDA {major(driver.cuda)} at most, which is too old for {', '.join(too_new)}.",
            f"Install builds for CUDA {major(driver.cuda)}, or have the driver upgraded.",
        )
    # A CPU torch beside another framework is often there on purpose, to load data.
    torch_alone = python.records.get("torch") and set(python.frameworks) <= {"torch", "deepspeed"}
    if torch_alone and not python.torch_cuda and not python.built_with("torch", "hip"):
        yield Finding(
            "cpu-only-build",
            "This host has a working NVIDIA GPU, but torch was built without CUDA.",
            f"Install a torch built for CUDA {major(driver.cuda)}.",
        )


def _diagnosis(subject: Subject, findings: list[Finding], driver: Driver, catalog: Catalog) -> Diagnosis:
    python = subject.python
    listed = ", ".join(f"{name} {python.packages.get(name, '')}".strip() for name in python.frameworks)
    summary = (
        f"Python {python.version} in {python.prefix}: {listed or 'no framework'}." if python.program else "No Python."
    )
    cufile = udev_diagnosis(Path.cwd(), catalog, subject.is_image) if _has_cufile(subject) else Diagnosis()
    ordered = root_first([*findings, *cufile.findings], catalog)
    first = next((finding for finding in ordered if finding.cause not in _FAULTS_OF_THE_HOST), None)
    if first:
        fix = f"{first.fix}\nOr build a fresh image: {build_command(python, driver)}"
        ordered[ordered.index(first)] = dataclasses.replace(first, fix=fix)
    return Diagnosis(ordered, [summary, *subject.notes, *cufile.notes])


def _has_cufile(subject: Subject) -> bool:
    python = subject.python
    if "deepspeed" in python.frameworks or any("kvikio" in name or "cufile" in name for name in python.packages):
        return True
    return subject.is_image and bool(subject.look(lambda: subject.loader.find("libcufile.so.0")))


def build_command(python: Python, driver: Driver) -> str:
    """Versions are left to the plan: those found here are the ones that did not work."""
    words = ["cudakiln", "build", "--frameworks", ",".join(python.frameworks) or "none"]
    if driver.version:
        words += ["--driver", driver.version]
    elif python.torch_cuda and major(python.torch_cuda) in _RELEASE_FOR_MAJOR:
        words += ["--cuda", _RELEASE_FOR_MAJOR[major(python.torch_cuda)]]
    return " ".join(words)
