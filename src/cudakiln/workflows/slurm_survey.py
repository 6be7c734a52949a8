"""`target --slurm`: asking one node of each kind in each GPU partition for its driver."""

import dataclasses
import os
import shutil
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from cudakiln.catalog import Catalog
from cudakiln.cluster.partitions import with_partitions
from cudakiln.cluster.slurm import gpu_types, is_other_makers, mpi_plugins, site_gpu
from cudakiln.cluster.target import Reading, read_pasted
from cudakiln.host.process import Children
from cudakiln.host.targets import NODE_SCRIPT
from cudakiln.model.errors import KilnError, Refusal, unknown
from cudakiln.model.target import Gpu, Partition, Target
from cudakiln.workflows.specs import Say

_AT_ONCE = 8
_ANSWER_SECONDS = 30
# For a node's prolog and nvidia-smi, once the job has started.
_RUN_SECONDS = 150


def survey(catalog: Catalog, only: Sequence[str], account: str | None, wait: int, say: Say) -> Reading:
    children = Children()
    kinds = _kinds(children, only)
    names = ", ".join(dict.fromkeys(partition for partition, _ in kinds))
    say(f"Asking {names}, with a job of a few seconds each. One that has not started in {wait} s is withdrawn.")

    def ask(kind: tuple[str, str | None]) -> tuple[Partition, str | None]:
        return _ask(children, *kind, account, wait, catalog)

    with ThreadPoolExecutor(_AT_ONCE) as pool, children.stopping_on_failure():
        answers = list(pool.map(ask, kinds))
    offered = children.capture(["srun", "--mpi=list"], timeout=_ANSWER_SECONDS)
    shared = Target(mpi=mpi_plugins(offered.stdout + offered.stderr))
    target = with_partitions(shared, [partition for partition, _ in answers])
    return Reading(target, tuple(note for _, note in answers if note))


def _kinds(children: Children, only: Sequence[str]) -> list[tuple[str, str | None]]:
    """Each partition with each of its GPU types: the nodes of two types often have two drivers."""
    if not (shutil.which("sinfo") and shutil.which("srun")):
        fix = "Run this on the cluster's login node, or give the output of nvidia-smi as a file."
        raise Refusal("invalid-input", "--slurm needs sinfo and srun, and this host has none.", fix)
    answer = children.capture(["sinfo", "--noheader", "--exact", "--format=%R %G"], timeout=_ANSWER_SECONDS)
    if answer.code:
        raise KilnError("system-error", f"sinfo failed: {answer.stderr.strip()[-300:]}", "Check that Slurm is up.")
    rows = [line.partition(" ") for line in answer.stdout.splitlines()]
    kinds = [(name, each) for name, _, listed in rows for each in gpu_types(listed) if not is_other_makers(each)]
    if not kinds:
        fix = "Give the output of nvidia-smi from a GPU node as a file."
        raise Refusal("no-driver-visible", "sinfo lists no partition with NVIDIA GPUs.", fix)
    names = dict.fromkeys(name for name, _ in kinds)
    chosen = [name.strip() for text in only for name in text.split(",")]
    for name in chosen:
        if name not in names:
            raise unknown("GPU partition", name, names)
    return [kind for kind in dict.fromkeys(kinds) if not chosen or kind[0] in chosen]


def _ask(
    children: Children, name: str, gpu_type: str | None, account: str | None, wait: int, catalog: Catalog
) -> tuple[Partition, str | None]:
    """What the node said. If none did, what Slurm's type says, and why."""
    gres = f"gpu:{gpu_type}:1" if gpu_type else "gpu:1"
    flags = [f"--partition={name}", f"--gres={gres}", "--nodes=1", "--ntasks=1", "--time=2", f"--immediate={wait}"]
    flags += ["--job-name=cudakiln-target", "--chdir=/", "--mpi=none", *([f"--account={account}"] if account else [])]
    variables = dict(os.environ)
    if "SLURM_JOB_ID" in variables:
        # Inside a job, srun would start a step of that job.
        kept = ("SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_ACCOUNT", "SLURM_QOS")
        variables = {key: value for key, value in variables.items() if key in kept or not key.startswith("SLURM_")}
    answer = children.capture(["srun", *flags, "sh", "-c", NODE_SCRIPT], env=variables, timeout=wait + _RUN_SECONDS)
    node = read_pasted(answer.stdout, catalog).target
    listed = site_gpu(gpu_type, catalog) if gpu_type else Gpu("gpu")
    partition = Partition(name, node.driver, None, node.gpus or (listed,), None, node.kernel, node.singularity)
    if node.kernel:
        partition = dataclasses.replace(partition, arch=node.arch)
    if node.driver:
        return partition, None
    said = "nvidia-smi showed no driver" if node.kernel else (answer.stderr.strip() or "no answer").splitlines()[-1]
    fix = "" if node.kernel else " Try a longer --wait, or --account."
    return partition, f"warning: the driver of {name} ({gres}) is unknown: {said}.{fix}"
