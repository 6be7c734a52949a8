"""A cluster of several partitions, and the one target that stands for them all."""

import dataclasses
import re
from collections.abc import Iterable, Sequence

from cudakiln.model.errors import Refusal
from cudakiln.model.target import Partition, Target

MAX_PARTITIONS = 500
# The scheduler may keep some of a node's memory back, without listing that.
_USABLE_MEMORY = 0.9


def with_partitions(shared: Target, partitions: Sequence[Partition]) -> Target:
    """Entries of one name are joined. What a partition does not say of itself is taken from `shared`."""
    named: dict[tuple[str, str | None], list[Partition]] = {}
    for each in partitions:
        named.setdefault((each.name, each.arch), []).append(each)
    if len(named) > MAX_PARTITIONS:
        raise Refusal("input-too-large", f"There are more than {MAX_PARTITIONS} partitions.", "Give one cluster's.")
    known = {gpu.capability or gpu.name for each in partitions for gpu in each.gpus}
    if others := tuple(gpu for gpu in shared.gpus if (gpu.capability or gpu.name) not in known):
        named.setdefault(("other", None), []).append(Partition("other", gpus=others))
    whole = [_completed(_joined(entries), shared) for entries in named.values()]
    summary = _joined(whole)
    return dataclasses.replace(
        shared,
        driver=summary.driver,
        gpus=summary.gpus,
        arch=summary.arch or "x86_64",
        kernel=summary.kernel,
        singularity=summary.singularity,
        partitions=tuple(whole),
    )


def oldest(versions: Iterable[str | None]) -> str | None:
    return min(filter(None, versions), key=lambda text: [int(part) for part in re.findall(r"\d+", text)], default=None)


def share_of_a_gpu(gpus: int, cpus: int, megabytes: int, threads: int = 1) -> tuple[int | None, int | None]:
    """Whole cores and whole gigabytes of a node, so that the shares of all its GPUs fit in it."""
    threads = max(threads, 1)
    return cpus // threads // gpus * threads or None, int(megabytes * _USABLE_MEMORY) // gpus // 1024 * 1024 or None


def _joined(partitions: Sequence[Partition]) -> Partition:
    """What an image must fit to run on them all. An engine or a kernel counts only if it is known of every one."""
    kernels, engines = [each.kernel for each in partitions], {each.singularity for each in partitions}
    arches, fabrics = {each.arch for each in partitions}, {each.fabric for each in partitions} - {None}
    return Partition(
        name=partitions[0].name,
        driver=oldest(each.driver for each in partitions),
        cuda=oldest(each.cuda for each in partitions),
        gpus=tuple(dict.fromkeys(gpu for each in partitions for gpu in each.gpus)),
        arch=arches.pop() if len(arches) == 1 else None,
        kernel=oldest(kernels) if all(kernels) else None,
        singularity=engines.pop() if len(engines) == 1 else None,
        fabric=fabrics.pop() if len(fabrics) == 1 else None,
        cpus_per_gpu=min(filter(None, (each.cpus_per_gpu for each in partitions)), default=None),
        megabytes_per_gpu=min(filter(None, (each.megabytes_per_gpu for each in partitions)), default=None),
    )


def _completed(partition: Partition, shared: Target) -> Partition:
    return dataclasses.replace(
        partition,
        driver=partition.driver or (None if partition.cuda else shared.driver),
        arch=partition.arch or shared.arch,
        kernel=partition.kernel or shared.kernel,
        singularity=partition.singularity or shared.singularity,
    )
