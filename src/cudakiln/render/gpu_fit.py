"""Which GPUs and drivers run a finished image, in the terms that a scheduler uses."""

import re
from collections.abc import Mapping
from typing import Any

from cudakiln.catalog import Catalog
from cudakiln.cluster.slurm import site_gpu
from cudakiln.model.versions import major, number
from cudakiln.plan.drivers import driver_cuda

# The contents of an image's /cudakiln/image.json.
Record = Mapping[str, Any]


def capability_ranges(record: Record) -> list[tuple[str, str]]:
    """Each runs from its first capability up to, but not including, its second. Code for X.y runs on a later X.z."""
    served, architectures = record["capabilities"], sorted(record["architectures"], key=number)
    lowest, beyond = served["min"], major(served["max"]) + 1
    if record["gpus"]:
        # What is compiled at run time is for the target's architectures too.
        lowest = max(lowest, architectures[0], key=number)
    if not (record["compiled"] or record["deepspeed_ops"]):
        return [(lowest, f"{beyond}.0")]
    # A compiled package need not hold PTX, so only the majors that it has machine code for are safe.
    ranges: list[tuple[str, str]] = []
    for each in architectures:
        if not ranges or number(each) >= number(ranges[-1][1]):
            start = ranges.pop()[0] if ranges and ranges[-1][1] == each else each
            ranges.append((start, f"{major(each) + 1}.0"))
    return ranges


def fits(capability: str, record: Record) -> bool:
    return any(number(low) <= number(capability) < number(high) for low, high in capability_ranges(record))


def describe(record: Record) -> str:
    ranges = " or ".join(f"{low} to {major(high) - 1}.x" for low, high in capability_ranges(record))
    return f"a GPU of compute capability {ranges}, and driver {record['min_driver']} or later"


def type_fits(gpu_type: str, record: Record, catalog: Catalog) -> bool | None:
    """Of a site's name for a kind of GPU, such as a100_80gb. None where the name does not tell."""
    capability = site_gpu(gpu_type, catalog).capability
    return fits(capability, record) if capability else None


def sort_nodes(listing: str, record: Record, catalog: Catalog) -> tuple[list[str], list[str]]:
    """From `sinfo -ho "%N %G"`: the GPU nodes that may fit, and those with a GPU that does not."""
    usable: dict[str, None] = {}
    unfit: dict[str, None] = {}
    for nodes, resources in re.findall(r"^([\w.,\[\]-]+) +(.*\bgpu:.*)$", listing, re.MULTILINE):
        types = re.findall(r"\bgpu:([^:,(\s]+):\d", resources)
        (unfit if any(type_fits(each, record, catalog) is False for each in types) else usable)[nodes] = None
    return list(usable), list(unfit)


def condor_requirement(record: Record, catalog: Catalog) -> str:
    """An expression over one GPU's properties. HTCondor knows a driver by the newest CUDA that it runs."""

    def version(driver: str) -> int:
        cuda = number(driver_cuda(driver, catalog) or "0")
        return cuda.major * 1000 + cuda.minor * 10

    oldest = max(version(record["min_driver"]), major(record["cuda"]) * 1000)
    driver = f"MaxSupportedVersion >= {oldest}"
    branches = record["compat"]["branches"] if record["compat"] else ()
    if bridged := [str(version(branch)) for branch in branches if version(branch) < oldest]:
        datacentre = '!regexp("GeForce|TITAN", DeviceName)'
        driver = f"({driver} || (member(MaxSupportedVersion, {{{', '.join(bridged)}}}) && {datacentre}))"
    ranges = " || ".join(f"(Capability >= {low} && Capability < {high})" for low, high in capability_ranges(record))
    return f"({ranges}) && {driver}"
