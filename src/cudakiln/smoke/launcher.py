"""This process's place among the ranks that torchrun, srun or mpirun started."""

from __future__ import annotations

import math
import os
import re
import zlib
from collections.abc import Mapping
from dataclasses import dataclass

# The innermost launcher comes first. A batch script has SLURM_NTASKS too, but only srun sets the step's count.
_LAUNCHERS = (
    ("torchrun", "RANK", "WORLD_SIZE", "LOCAL_RANK", "LOCAL_WORLD_SIZE"),
    ("mpirun", *(f"OMPI_COMM_WORLD_{name}" for name in ("RANK", "SIZE", "LOCAL_RANK", "LOCAL_SIZE"))),
    ("srun", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID", ""),
    ("mpirun", "PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID", "MPI_LOCALNRANKS"),
)
_JOB_NAMES = ("SLURM_JOB_ID", "SLURM_STEP_ID", "PMIX_NAMESPACE", "PBS_JOBID", "LSB_JOBID")


@dataclass(frozen=True)
class Rank:
    launcher: str
    index: int
    count: int
    local_index: int
    local_count: int  # the ranks on this node
    address: str | None
    port: str


def find_rank(variables: Mapping[str, str]) -> Rank | None:
    """None unless there are two ranks or more."""
    for launcher, index, count, local_index, local_count in _LAUNCHERS:
        if not (variables.get(index, "").isdigit() and variables.get(count, "").isdigit()):
            continue
        if int(variables[count]) < 2:
            return None
        one_node = variables.get(local_count) == variables[count]
        nodes = variables.get("SLURM_JOB_NODELIST")
        here = _number(variables.get(local_count), 1)
        if launcher == "srun":
            here = math.ceil(int(variables[count]) / max(1, _number(variables.get("SLURM_STEP_NUM_NODES"), 1)))
            one_node, nodes = variables.get("SLURM_STEP_NUM_NODES") == "1", variables.get("SLURM_STEP_NODELIST")
        if launcher == "torchrun" and "PBS_JOBID" in variables and "TORCHELASTIC_RUN_ID" not in variables:
            launcher = "PBS"
        # Jobs that share a node must not share a port. This range lies below the kernel's own.
        port = 20000 + zlib.crc32(repr([variables.get(name) for name in _JOB_NAMES]).encode()) % 9000
        return Rank(
            launcher,
            int(variables[index]),
            int(variables[count]),
            _number(variables.get(local_index), 0),
            max(1, here),
            variables.get("MASTER_ADDR") or ("127.0.0.1" if one_node else first_host(nodes) if nodes else None),
            variables.get("MASTER_PORT") or str(port),
        )
    return None


def _number(text: str | None, default: int) -> int:
    return int(text) if text and text.isdigit() else default


def inherited_sockets(variables: Mapping[str, str]) -> list[int]:
    """Under PMI a rank reaches its launcher through an open socket, which a check's process must keep."""
    number = _number(variables.get("PMI_FD"), -1)
    return [number] if os.path.exists(f"/proc/self/fd/{number}") else []


def first_host(nodes: str) -> str:
    """Of a Slurm host list: gpu03 for "gpu[03-05,09],big1"."""
    return re.sub(r"\[(\w+)[^\]]*\]", r"\1", nodes).partition(",")[0]
