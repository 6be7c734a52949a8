"""The machines that one image has to serve."""

import dataclasses
import re
from collections.abc import Iterator, Sequence

from cudakiln.catalog import Catalog
from cudakiln.cluster.gpus import host_arch, parse_gpu_list
from cudakiln.model.errors import Refusal, unknown
from cudakiln.model.plan import PlanWarning
from cudakiln.model.spec import Spec
from cudakiln.model.target import Arch, Target
from cudakiln.model.versions import number
from cudakiln.plan.compression import zstd_obstacle

_ARCHES: dict[str, Arch] = {
    "x86_64": "x86_64",
    "amd64": "x86_64",
    "x64": "x86_64",
    "aarch64": "aarch64",
    "arm64": "aarch64",
}


def arch_named(text: str) -> Arch:
    name = text.strip().lower().removeprefix("linux/").replace("-", "_")
    if name not in _ARCHES:
        raise unknown("CPU architecture", text, _ARCHES)
    return _ARCHES[name]


def targets_of(spec: Spec, saved: Sequence[Target], catalog: Catalog) -> tuple[Target, ...]:
    """The spec's own `driver`, `gpu` and `arch` win over those of every saved target."""
    gpus = [gpu for names in spec.gpu for gpu in parse_gpu_list(names, catalog)]
    targets = []
    for target in saved or [Target()]:
        own_gpus = tuple(dict.fromkeys(gpus or target.gpus))
        target = dataclasses.replace(target, driver=_driver(spec.driver or target.driver), gpus=own_gpus)
        if spec.arch:
            targets.append(dataclasses.replace(target, arch=arch_named(spec.arch)))
        else:
            targets += _by_host(target, catalog)
    return tuple(dict.fromkeys(targets))


def _driver(text: str | None) -> str | None:
    driver = (text or "").strip().lstrip("rR") or None
    if driver and not re.fullmatch(r"[1-9][0-9]{2}(\.[0-9]{1,4}){0,2}", driver):
        raise Refusal(
            "invalid-input",
            f"{driver!r} is not a driver version.",
            'Give the "Driver Version" that nvidia-smi shows, such as 535.104.05, not its "CUDA Version".',
        )
    return driver


def _by_host(target: Target, catalog: Catalog) -> list[Target]:
    """A GPU that is built together with its CPU says what the host is, which a paste of nvidia-smi does not."""
    hosts = {gpu: host_arch(gpu, catalog) or target.arch for gpu in target.gpus}
    return [
        dataclasses.replace(target, arch=arch, gpus=tuple(gpu for gpu in hosts if hosts[gpu] == arch))
        for arch in dict.fromkeys(hosts.values())
    ] or [target]


def host_warnings(targets: Sequence[Target], catalog: Catalog) -> list[PlanWarning]:
    wrong = {
        (gpu.name, host, target.arch)
        for target in targets
        for gpu in target.gpus
        if (host := host_arch(gpu, catalog)) not in (None, target.arch)
    }
    return [
        PlanWarning("foreign-architecture", f"A {name} has an {host} CPU, and will not run this {arch} image.")
        for name, host, arch in sorted(wrong)
    ]


def joined(targets: Sequence[Target]) -> Target:
    """The targets as one, with the oldest driver, every GPU, and the engine that can do the least."""
    if len({target.arch for target in targets}) > 1:
        raise Refusal(
            "foreign-architecture",
            "The targets have both x86_64 and aarch64 CPUs, and an image is for one of them.",
            "Build one image for each.",
        )
    if len(targets) == 1:
        return targets[0]
    weakest = next((each for each in targets if zstd_obstacle(each.kernel, each.singularity)), targets[0])
    plug_ins = [target.mpi for target in targets if target.mpi]
    return dataclasses.replace(
        weakest,
        name=", ".join(dict.fromkeys(target.name for target in targets if target.name)) or None,
        driver=min((target.driver for target in targets if target.driver), key=number, default=None),
        gpus=tuple(dict.fromkeys(gpu for target in targets for gpu in target.gpus)),
        mpi=tuple(name for first in plug_ins[:1] for name in first if all(name in other for other in plug_ins)),
    )


def splits(targets: Sequence[Target]) -> Iterator[tuple[list[Target], list[Target]]]:
    """Ways to share the machines between two images: by CPU, then by the age of the GPUs or of the driver."""
    singly = [dataclasses.replace(target, gpus=(gpu,)) for target in targets for gpu in target.gpus]
    singly += [target for target in targets if not target.gpus]
    # Whole targets first, as a job may land on any GPU of a partition.
    for machines in (targets, singly):
        for age in (_oldest_gpu, lambda target: target.driver or "999"):
            ordered = sorted(machines, key=lambda target: (target.arch, number(age(target))))
            for cut in range(1, len(ordered)):
                before, after = ordered[cut - 1], ordered[cut]
                if (before.arch, age(before)) != (after.arch, age(after)):
                    yield ordered[:cut], ordered[cut:]


def _oldest_gpu(target: Target) -> str:
    return min((gpu.capability for gpu in target.gpus if gpu.capability), key=number, default="99")


def as_flags(target: Target) -> str:
    """What to type for this target."""
    flags = [f"--driver {target.driver}"] if target.driver else []
    if gpus := [gpu for gpu in target.gpus if gpu.capability]:
        names = (gpu.name if re.fullmatch(r"[A-Za-z0-9_]+", gpu.name) else str(gpu.capability) for gpu in gpus)
        flags.append(f"--gpu {','.join(dict.fromkeys(names))}")
    if target.arch != Target.arch:
        flags.append(f"--arch {target.arch}")
    return " ".join(flags)
