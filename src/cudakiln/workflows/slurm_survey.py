"""`target --slurm`: asking one node of each kind in each GPU partition for its driver and its fabric."""

import dataclasses
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from cudakiln.catalog import Catalog
from cudakiln.cluster.partitions import with_partitions
from cudakiln.cluster.slurm import gpu_types, is_other_makers, mpi_plugins, read_slurm, site_gpu
from cudakiln.cluster.target import Reading, read_pasted
from cudakiln.host.process import Children, Result
from cudakiln.host.targets import NODE_SCRIPT
from cudakiln.model.errors import KilnError, Refusal, unknown
from cudakiln.model.site import Site
from cudakiln.model.target import Gpu, Partition, Target
from cudakiln.workflows.specs import Say

_AT_ONCE = 8
_ANSWER_SECONDS = 30
# For a node's prolog and nvidia-smi, once the job has started.
_RUN_SECONDS = 150


@dataclass(frozen=True)
class _Kind:
    """Nodes that one job is sent to. With no partition, the site's own header chooses them."""

    partition: str | None
    gpu_type: str | None


def survey(
    catalog: Catalog,
    site: Site | None,
    only: Sequence[str],
    account: str | None,
    wait: int,
    say: Say,
    children: Children,
) -> Reading:
    """`children` runs the scheduler's commands, on this host or on the cluster's own."""
    looking = "for name in pbsnodes sinfo srun; do command -v $name; done"
    programs = set(map(os.path.basename, _slurm(children, "/bin/sh", "-c", looking).stdout.splitlines()))
    if "pbsnodes" in programs and "sinfo" not in programs:
        return _read_pbsnodes(children, catalog)
    if "srun" not in programs:
        fix = "Run this on the cluster's login node, or give the output of nvidia-smi as a file."
        raise Refusal("invalid-input", "--slurm needs Slurm's srun or PBS's pbsnodes, and this host has neither.", fix)
    chosen = [name.strip() for text in only for name in text.split(",")]
    if site:
        # Some sites deny sinfo, and some refuse their partitions' real names.
        kinds = [_Kind(name, site.gpu_type) for name in chosen] or [_Kind(site.partition, site.gpu_type)]
        rules = site
    else:
        kinds, rules = _kinds(children, chosen)
    names = ", ".join(dict.fromkeys(kind.partition or rules.called for kind in kinds))
    say(f"Asking {names}, with a job of a few seconds each. One that has not started in {wait} s is withdrawn.")

    def ask(kind: _Kind) -> tuple[Partition, str | None]:
        return _ask(children, kind, rules, account, wait, catalog)

    with ThreadPoolExecutor(_AT_ONCE) as pool, children.stopping_on_failure():
        answers = list(pool.map(ask, kinds))
    partitions = [partition for partition, _ in answers]
    if site is None:
        partitions, rules = _with_shares(children, partitions, rules, catalog)
        rules = dataclasses.replace(rules, engine="pyxis") if _has_only_pyxis(children, partitions) else rules
    if site is None or chosen:
        rules = dataclasses.replace(rules, partition=_partition_for_jobs(partitions) or rules.partition)
    offered = _slurm(children, "srun", "--mpi=list")
    shared = Target(mpi=mpi_plugins(offered.stdout + offered.stderr), site=rules)
    return Reading(with_partitions(shared, partitions), tuple(note for _, note in answers if note))


def _slurm(children: Children, *words: str) -> Result:
    return children.capture(words, timeout=_ANSWER_SECONDS)


def _read_pbsnodes(children: Children, catalog: Catalog) -> Reading:
    answer = children.capture(["pbsnodes", "-a"], timeout=_ANSWER_SECONDS)
    if answer.code:
        raise KilnError("system-error", f"pbsnodes failed: {answer.stderr.strip()[-300:]}", "Check that PBS is up.")
    reading = read_pasted(answer.stdout, catalog)
    if not reading.target.gpus:
        fix = "Give the output of nvidia-smi from a GPU node as a file."
        raise Refusal("no-driver-visible", "pbsnodes lists no node with NVIDIA GPUs.", fix)
    return reading


def _kinds(children: Children, chosen: Sequence[str]) -> tuple[list[_Kind], Site]:
    """Each partition with each of its GPU types: the nodes of two types often have two drivers."""
    answer = _slurm(children, "sinfo", "--noheader", "--exact", "--format=%R %G")
    if answer.code:
        fix = "Check that Slurm is up. Where sinfo is not allowed, name the cluster with --site."
        raise KilnError("system-error", f"sinfo failed: {answer.stderr.strip()[-300:]}", fix)
    rows = [line.partition(" ") for line in answer.stdout.splitlines()]
    kinds = [_Kind(name, each) for name, _, listed in rows for each in gpu_types(listed) if not is_other_makers(each)]
    # Such a cluster hands out whole nodes, and does not count their GPUs.
    is_uncounted = not any(gpu_types(listed) for _, _, listed in rows)
    if is_uncounted and chosen:
        kinds = [_Kind(name, None) for name, _, _ in rows]
    if not kinds:
        fix = "If its GPU nodes have no GRES, name their --partition. Or give the output of nvidia-smi as a file."
        raise Refusal("no-driver-visible", "sinfo lists no partition with NVIDIA GPUs.", fix)
    names = dict.fromkeys(str(kind.partition) for kind in kinds)
    for name in chosen:
        if name not in names:
            raise unknown("GPU partition", name, names)
    site = Site(gpu_request="none", memory_per_gpu="none") if is_uncounted else Site()
    return [kind for kind in dict.fromkeys(kinds) if not chosen or kind.partition in chosen], site


def _with_shares(
    children: Children, partitions: list[Partition], site: Site, catalog: Catalog
) -> tuple[list[Partition], Site]:
    nodes, _ = read_slurm(_slurm(children, "scontrol", "--oneliner", "show", "node").stdout, catalog)
    names = {partition.name for partition in partitions}
    nodes = [node for node in nodes if node.name in names]
    if not nodes:
        return partitions, site
    shares = {each.name: each for each in with_partitions(Target(), nodes).partitions}
    partitions = [
        dataclasses.replace(each, cpus_per_gpu=share.cpus_per_gpu, megabytes_per_gpu=share.megabytes_per_gpu)
        for each in partitions
        for share in [shares.get(each.name, each)]
    ]
    # A node whose memory was never configured has 1 MB, and any request for more is refused.
    is_counted = all(node.megabytes_per_gpu for node in nodes)
    return partitions, site if is_counted else dataclasses.replace(site, memory_per_gpu="none")


def _has_only_pyxis(children: Children, partitions: Sequence[Partition]) -> bool:
    has_apptainer = any(partition.singularity for partition in partitions)
    return not has_apptainer and "--container-image" in _slurm(children, "srun", "--help").stdout


def _partition_for_jobs(partitions: Sequence[Partition]) -> str | None:
    """Of several, only the user knows which is meant."""
    names = {partition.name for partition in partitions}
    return names.pop() if len(names) == 1 else None


def _ask(
    children: Children, kind: _Kind, site: Site, account: str | None, wait: int, catalog: Catalog
) -> tuple[Partition, str | None]:
    """What the node said. If none did, what Slurm's type says, and why."""
    request = site.gpu_option(kind.gpu_type, int(site.gpu_counts[0]) if site.gpu_counts else 1)
    cpus = site.cpus_per_gpu if "cpus" in site.needs else None
    header = {"partition": kind.partition, **request, "cpus-per-task": cpus, "account": account}
    header |= {"qos": site.qos, "constraint": site.constraint}
    flags = [f"--{option}={value}" for option, value in header.items() if value]
    flags += ["--nodes=1", "--ntasks=1", "--time=2", f"--immediate={wait}"]
    flags += ["--job-name=cudakiln-target", "--chdir=/", "--mpi=none"]
    variables = dict(os.environ)
    if "SLURM_JOB_ID" in variables:
        # Inside a job, srun would start a step of that job.
        kept = ("SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_ACCOUNT", "SLURM_QOS")
        variables = {key: value for key, value in variables.items() if key in kept or not key.startswith("SLURM_")}
    answer = children.capture(["srun", *flags, "sh", "-c", NODE_SCRIPT], env=variables, timeout=wait + _RUN_SECONDS)
    node = read_pasted(answer.stdout, catalog).target
    listed = [site_gpu(each, catalog) for each in ([kind.gpu_type] if kind.gpu_type else site.gpus)]
    name = kind.partition or site.name or "nodes"
    partition = Partition(
        name,
        node.driver,
        gpus=node.gpus or tuple(listed) or (Gpu("gpu"),),
        arch=node.arch if node.kernel else site.arch,
        kernel=node.kernel,
        singularity=node.singularity,
        fabric=node.site.fabric if node.site else None,
    )
    if node.driver:
        return partition, None
    said = "nvidia-smi showed no driver" if node.kernel else (answer.stderr.strip() or "no answer").splitlines()[-1]
    fix = "" if node.kernel else " Try a longer --wait, or --account."
    asked = "".join(f" ({value})" for value in request.values())
    return partition, f"warning: the driver of {name}{asked} is unknown: {said}.{fix}"
