"""Finding the target that a user names: a saved one, a file, or standard input."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

from cudakiln.catalog import Catalog
from cudakiln.cluster.partitions import oldest, with_partitions
from cudakiln.cluster.target import HOW_TO_PASTE, Reading, read_target
from cudakiln.formats.text import decode
from cudakiln.host.files import read_input
from cudakiln.host.targets import saved_names, saved_path
from cudakiln.model.errors import Refusal, suggest, unknown
from cudakiln.model.target import Partition, Target
from cudakiln.model.versions import number
from cudakiln.plan.drivers import first_drivers

# The newest driver branch that runs no CUDA 11.
_LAST_OF_CUDA_10 = "440"


def load_targets(names: str | Sequence[str] | None, catalog: Catalog) -> tuple[Target, ...]:
    """Every kind of node that an image must serve, each with a name that --target takes."""
    distinct: dict[Target, str] = {}
    for name in [names] if isinstance(names, str) else names or ():
        whole = load_target(name, catalog)
        if len(whole.partitions) < 2:
            distinct.setdefault(dataclasses.replace(whole, name=None, partitions=(), site=None), name)
            continue
        for partition in whole.partitions:
            distinct.setdefault(_as_target(partition, whole, catalog), f"{name}:{partition.name}")
    return tuple(dataclasses.replace(target, name=name) for target, name in distinct.items())


def load_target(file_or_name: str, catalog: Catalog) -> Target:
    """A target to plan for, so one with neither a driver nor a GPU is refused."""
    target = load_reading(file_or_name, catalog).target
    if target == Target():
        raise Refusal("no-driver-visible", f"{file_or_name} names no driver and no GPU.", HOW_TO_PASTE)
    drivers = [target.driver, *(_driver_of(each, catalog) for each in target.partitions)]
    return dataclasses.replace(target, driver=oldest(drivers))


def _as_target(partition: Partition, whole: Target, catalog: Catalog) -> Target:
    return Target(
        driver=_driver_of(partition, catalog),
        gpus=partition.gpus,
        arch=partition.arch or whole.arch,
        kernel=partition.kernel,
        singularity=partition.singularity,
        mpi=whole.mpi,
    )


def _driver_of(partition: Partition, catalog: Catalog) -> str | None:
    """Where only its CUDA is known, the oldest driver that it can be."""
    if partition.cuda is None:
        return partition.driver
    first = first_drivers(catalog)
    runs = max((cuda for cuda in first if number(cuda) <= number(partition.cuda)), key=number, default=None)
    return oldest([partition.driver, first[runs] if runs else _LAST_OF_CUDA_10])


def load_reading(file_or_name: str, catalog: Catalog) -> Reading:
    """A file wins over a saved target of the same name. NAME:PARTITION is one partition of either."""
    path, names = Path(file_or_name).expanduser(), saved_names()
    source, _, chosen = file_or_name.rpartition(":")
    if source and not path.exists() and (source in names or Path(source).expanduser().is_file()):
        whole = load_reading(source, catalog).target
        if not whole.partitions:
            raise Refusal("invalid-input", f"{source} has no partitions.", f"Give {source} alone.")
        if not (partitions := [each for each in whole.partitions if each.name == chosen]):
            raise unknown("partition", chosen, dict.fromkeys(each.name for each in whole.partitions))
        site = whole.site
        if site and site.scheduler == "slurm" and chosen != site.name:
            site = dataclasses.replace(site, partition=chosen)
        return Reading(with_partitions(Target(mpi=whole.mpi, site=site), partitions))
    if file_or_name in names and not path.is_file():
        path = saved_path(file_or_name)
    elif file_or_name != "-" and not path.exists() and not path.suffix and "/" not in file_or_name:
        fix = suggest(file_or_name, names) if names else "Save one with `cudakiln target FILE --save NAME`."
        raise Refusal("file-missing", f"There is no file or saved target {file_or_name!r}.", fix)
    return read_target(decode(read_input(path)), "The input" if file_or_name == "-" else str(path), catalog)
