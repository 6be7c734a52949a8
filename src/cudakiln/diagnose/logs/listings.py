"""Faults that no message names: versions that disagree in pip list, conda list, collect_env or ds_report."""

from collections.abc import Iterator, Set
from typing import NamedTuple

from cudakiln.catalog import Catalog
from cudakiln.cluster.gpus import identify
from cudakiln.diagnose.causes import VOCABULARY, OlderRelease
from cudakiln.diagnose.logs.rules import Pattern
from cudakiln.diagnose.logs.text import Block
from cudakiln.model.facts import Release
from cudakiln.model.versions import major, number

MAX_WHEELS = 200

_RELEASE = r"[0-9]{1,2}\.[0-9]\b"
_IS = r"[\s=|]{1,60}"  # between a package and its version
_VERSION = r"[0-9][\w.]{1,24}"
_NUMBER = r"[0-9]\.[0-9]{1,2}\.[0-9]"
# Each named group is a fact. The first pattern that gives a fact wins, so the direct statements come first.
_FACTS = [
    Pattern(source)
    for source in (
        rf"cuda used to build pytorch: (?:(?P<framework_cuda>{_RELEASE})|(?P<cpu_torch>none|could not collect))",
        rf"torch cuda version \.{{2,30}} (?:(?P<framework_cuda>{_RELEASE})|(?P<cpu_report>none))",
        rf"torch(?<![\w-]torch){_IS}{_VERSION}\+(?:cu(?P<torch_tag>[0-9]{{2,3}})\b|(?P<cpu_build>cpu))",
        rf"pytorch(?<![\w-]pytorch){_IS}{_VERSION}{_IS}(?:py[\d.]{{3,4}}_)?"
        rf"(?:cuda(?P<framework_cuda>[0-9]{{1,2}}\.[0-9])|cuda(?P<torch_tag>[0-9]{{3}})|(?P<cpu_build>cpu))",
        rf"pytorch-{_VERSION}-(?:py[\d.]{{3,4}}_)?(?P<cpu_build>cpu)_",
        rf"(?P<package>torch(?:vision|audio)){_IS}{_VERSION}\+cu(?P<package_tag>[0-9]{{2,3}})\b",
        rf"nvcc version \.{{2,30}} (?:(?P<toolkit>{_RELEASE})|(?P<no_nvcc>\[fail\]))",
        rf"cuda-nvcc(?<![\w-]cuda-nvcc){_IS}(?P<toolkit>{_RELEASE})",
        rf"cuda runtime version: (?P<system_toolkit>{_RELEASE})",
        rf"cuda compilation tools, release (?P<system_toolkit>{_RELEASE})",
        r"driver version: (?P<driver>[0-9]{3}\.[0-9]{1,3}(?:\.[0-9]{1,3})?)",
        r"nvidia driver version: (?P<no_driver>could not collect|no cuda)",
        r"is cuda available: (?:(?P<available>true|yes)|(?P<unavailable>false|no\b))",
        r"configuration: gpu 0: (?P<gpu>[^\n:]{2,60}?)(?= (?:\n|gpu 1:|nvidia driver))",
        r"(?P<rocm>rocm used to build pytorch: \d|torch hip version \.{2,30} \d|\+rocm\d)",
        *(
            rf"{package}(?P<package_major>1[1-9])"
            for package in (r"jax[-_\[]cuda", "xla_cuda", r"jaxlib[^\n]{1,40}\+cuda", "nvidia[-_]cudnn[-_]cu")
        ),
        rf"pytorch(?<![\w-]pytorch){_IS}(?P<conda_torch>{_NUMBER}){_IS}(?:py[\d.]{{3,4}}_|cuda\d|cpu_|gpu_)",
        rf"torch(?<![\w-]torch){_IS}(?P<pip_torch>{_NUMBER})(?:\+\w{{1,8}})?{_IS}pypi",
        rf"\[pip3?\] torch==(?P<pip_torch>{_NUMBER})(?![\d.a-z])",
        r"(?P<collect_env>is debug build:)",
        rf"(?P<compiles>deepspeed|flash.attn|apex|mamba.ssm){_IS}[0-9]",
        rf"(?P<other_framework>tensorflow|jax)[\w-]{{0,20}}{_IS}[0-9]",
    )
]
_WHEEL = Pattern(rf"nvidia(?<!collecting\snvidia)[-_](?P<name>[a-z_-]{{3,20}})[-_]cu(?P<build>1[0-9]{{1,2}}){_IS}[0-9]")


class Fault(NamedTuple):
    cause: str
    evidence: str
    values: dict[str, str]


class Listing:
    def __init__(self) -> None:
        self._stated: dict[int, dict[str, str]] = {}
        self._wheels: set[tuple[str, str]] = set()

    def read(self, block: Block) -> None:
        for index, pattern in enumerate(_FACTS):
            if index not in self._stated and (hit := next(pattern.hits(block), None)):
                self._stated[index] = hit.values
        for hit in _WHEEL.hits(block):
            if len(self._wheels) < MAX_WHEELS:
                self._wheels.add((hit.match["name"].replace("_", "-"), hit.match["build"]))

    @property
    def facts(self) -> dict[str, str]:
        facts: dict[str, str] = {}
        for _, values in sorted(self._stated.items()):
            facts = values | facts
        for tag, name in (("torch_tag", "framework_cuda"), ("package_tag", "package_cuda")):
            if digits := facts.get(tag):
                facts.setdefault(name, f"{digits[:-1]}.{digits[-1]}")
        return facts

    def faults(self, catalog: Catalog, signs: Set[str]) -> Iterator[Fault]:
        facts = self.facts
        if "rocm" in facts:
            return
        if "packages-removed" not in signs:
            yield from _two_torches(facts)
        if "framework_cuda" in facts:
            yield from _host_faults(facts, catalog)
            yield from _toolkit_faults(facts, "compile-failed" in signs)
        else:
            yield from _cpu_build(facts)
            if facts.keys() >= {"driver", "package_major"} and "available" not in facts:
                yield from _driver_behind(facts, catalog)
        if "no_nvcc" in facts and "cpu_report" not in facts:
            yield Fault("cuda-home-invalid", "ds_report finds no nvcc under CUDA_HOME.", {})
        if "packages-removed" not in signs:
            yield from _mixed_wheels(self._wheels)


def _host_faults(facts: dict[str, str], catalog: Catalog) -> Iterator[Fault]:
    cuda = facts["framework_cuda"]
    releases: dict[str, OlderRelease | Release] = {**catalog.read(VOCABULARY).older_releases, **catalog.cuda.releases}
    if "unavailable" in facts and "no_driver" in facts:
        yield Fault("no-driver-visible", f"torch was built with CUDA {cuda}, and collect_env finds no driver.", {})
    earlier = [release for release in releases if number(release) <= number(cuda)]
    if not earlier:
        return
    release = releases[max(earlier, key=number)]
    branch = _oldest_branch(major(cuda), catalog) or major(release.driver)
    # Where torch says that CUDA is available, cuda-compat is bridging the gap.
    if "driver" in facts and "available" not in facts and major(facts["driver"]) < branch:
        evidence = f"The driver is {facts['driver']}; torch's CUDA {cuda} needs {branch} or later."
        yield Fault("driver-too-old", evidence, {})
    capability = identify(facts["gpu"], catalog).capability if "gpu" in facts else None
    # Machine code also runs on the later GPUs of its major.
    if capability and (number(capability) < number(release.oldest) or major(capability) > major(release.newest)):
        evidence = f"The {facts['gpu']} has compute capability {capability}, which torch's CUDA {cuda} has no code for."
        yield Fault("gpu-arch-unsupported", evidence, {"capability": capability})


def _oldest_branch(cuda_major: int, catalog: Catalog) -> int | None:
    known = catalog.cuda.majors.get(str(cuda_major))
    return major(known.driver) if known and known.driver else None


def _driver_behind(facts: dict[str, str], catalog: Catalog) -> Iterator[Fault]:
    """JAX's and cuDNN's errors don't name an old driver, but their packages' names give the CUDA major."""
    branch = _oldest_branch(int(facts["package_major"]), catalog)
    if branch and major(facts["driver"]) < branch:
        evidence = (
            f"The driver is {facts['driver']}; packages for CUDA {facts['package_major']} need {branch} or later."
        )
        yield Fault("driver-too-old", evidence, {})


def _two_torches(facts: dict[str, str]) -> Iterator[Fault]:
    by_pip, by_conda = facts.get("pip_torch"), facts.get("conda_torch")
    if by_pip and by_conda and by_pip != by_conda:
        yield Fault("library-shadowed", f"conda installed pytorch {by_conda}, and pip torch {by_pip}.", {})


def _toolkit_faults(facts: dict[str, str], compile_failed: bool) -> Iterator[Fault]:
    cuda, toolkit = facts["framework_cuda"], facts.get("toolkit")
    # torch brings its own CUDA libraries, so the system's toolkit matters only to what compiles extensions.
    if compile_failed or "compiles" in facts:
        toolkit = toolkit or facts.get("system_toolkit")
    if toolkit and major(toolkit) != major(cuda):
        evidence = f"nvcc is CUDA {toolkit}, and torch was built with CUDA {cuda}."
        yield Fault("toolkit-framework-mismatch", evidence, {"toolkit": toolkit})
    elif "package_cuda" in facts and major(facts["package_cuda"]) != major(cuda):
        evidence = f"torch was built with CUDA {cuda}, and {facts['package']} with CUDA {facts['package_cuda']}."
        yield Fault("toolkit-framework-mismatch", evidence, {})


def _cpu_build(facts: dict[str, str]) -> Iterator[Fault]:
    # It is a fair choice on a host with no GPU, and beside another framework that takes the GPU.
    if "collect_env" in facts:
        wanted = "no_driver" not in facts or "system_toolkit" in facts
    else:
        wanted = "other_framework" not in facts
    if wanted and facts.keys() & {"cpu_torch", "cpu_report", "cpu_build"}:
        yield Fault("cpu-only-build", "The installed torch is a CPU build.", {"cpu_package": "torch"})


def _mixed_wheels(wheels: Set[tuple[str, str]]) -> Iterator[Fault]:
    builds: dict[str, list[str]] = {}
    for name, build in sorted(wheels):
        builds.setdefault(name, []).append(build)
    clashes = [
        [f"nvidia-{name}-cu{build}" for build in found]
        for name, found in builds.items()
        if len({build[:2] for build in found}) > 1
    ]
    if clashes:
        more = f", and so are {len(clashes) - 1} more such sets" if len(clashes) > 1 else ""
        evidence = f"{' and '.join(clashes[0])} are installed together{more}."
        yield Fault("library-shadowed", evidence, {"wheels": " ".join(name for clash in clashes for name in clash)})
