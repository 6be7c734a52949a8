"""A reduction through MPI, across a launcher's ranks or across two that this check starts."""

from __future__ import annotations

import array
import ctypes
import importlib
import os
import re
import socket
import sys
import tempfile
from typing import Any

from .. import frameworks, launcher
from ..child import Child, guard
from ..context import Context
from ..outcome import Failure, Skip
from .probe import call

_COUNT = 4096
# These make Open MPI, UCX and MPICH's libfabric say how they join the ranks.
_VERBOSE = {"OMPI_MCA_hook_comm_method_display": "mpi_init", "UCX_LOG_LEVEL": "info", "MPIR_CVAR_DEBUG_SUMMARY": "1"}
_LAUNCHER_VARIABLE = re.compile(r"SLURM_|PMIX?_|OMPI_(?!MCA_opal_cuda)|PRTE_|HYDRA_|PBS_|LSB_|MPI_LOCAL")
_ALONE_FIX = (
    "Start the ranks with the plug-in that fits this MPI: `srun --mpi=pmix` for Open MPI, `srun --mpi=pmi2` for MPICH. "
    "`srun --mpi=list` shows what the site has. Do not use --cleanenv, which drops the launcher's variables."
)


def transports(log: str) -> list[str]:
    """Such as sm, tcp, ucx/rc_mlx5 or ofi/verbs."""
    found = set(re.findall(r"-host: +(?:all|most) connections are (?!n/a)(\S+)", log))
    for lanes in re.findall(r"(?:intra|inter)-node cfg#\d+ (?:tag|am)\(([^)]*)\)", log):
        found.update(f"ucx/{name}" for name in re.findall(r"(\w+)/", lanes))
    found.update(f"ofi/{name}" for name in re.findall(r"^provider: (\S+)", log, re.MULTILINE))
    return sorted(found - {"ucx"} or found)


def _use_gpu(index: int) -> ctypes.CDLL:
    """Before MPI starts, as it looks for a context then."""
    cuda, context = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
    call(cuda, "cuInit", 0)
    call(cuda, "cuDevicePrimaryCtxRetain", ctypes.byref(context), index)
    call(cuda, "cuCtxSetCurrent", context)
    return cuda


def _sum_on_gpu(mpi: Any, cuda: ctypes.CDLL, values: array.array[float]) -> array.array[float]:
    result, size = array.array("d", values), ctypes.c_size_t(len(values) * values.itemsize)
    host, given, summed = ctypes.c_void_p(result.buffer_info()[0]), ctypes.c_uint64(), ctypes.c_uint64()
    for pointer in (given, summed):
        call(cuda, "cuMemAlloc_v2", ctypes.byref(pointer), size)
        call(cuda, "cuMemcpyHtoD_v2", pointer, host, size)
    call(cuda, "cuCtxSynchronize")
    buffers = [[mpi.memory.fromaddress(pointer.value, size.value), mpi.DOUBLE] for pointer in (given, summed)]
    mpi.COMM_WORLD.Allreduce(*buffers)
    call(cuda, "cuMemcpyDtoH_v2", host, summed, size)
    return result


def _reduce(mpi: Any, cuda: ctypes.CDLL | None) -> str:
    """Says what came of the GPU's part."""
    world = mpi.COMM_WORLD
    values = array.array("d", (float(number * (world.rank + 1)) for number in range(_COUNT)))
    expected = {"the sum": [number * world.size * (world.size + 1) // 2 for number in range(_COUNT)]}
    result = array.array("d", values)
    world.Allreduce(values, result)
    frameworks.compare({"the sum": result}, expected, "MPI", 0)
    query = getattr(ctypes.CDLL(mpi.__file__), "MPIX_Query_cuda_support", None)
    states = world.allgather((cuda is not None, bool(query and query())))
    if not all(has_gpu for has_gpu, _ in states):
        return "CUDA awareness is not tried without a GPU"
    if not all(aware for _, aware in states):
        return "not CUDA-aware"
    assert cuda
    frameworks.compare({"the sum": _sum_on_gpu(mpi, cuda, values)}, expected, "MPI with GPU memory", 0)
    return "CUDA-aware, and right from GPU memory"


def one_rank(context: Context, started_by: str, count: int, gpu: int | None) -> str:
    os.environ.update(_VERBOSE)
    cuda = None if gpu is None else _use_gpu(gpu)
    with tempfile.TemporaryFile() as log, guard(context.timeout / 2, f"MPI among {count} ranks", _ALONE_FIX):
        os.dup2(log.fileno(), sys.stdout.fileno())
        mpi = importlib.import_module("mpi4py.MPI")
        world, name = mpi.COMM_WORLD, "{} {}".format(mpi.get_vendor()[0], ".".join(map(str, mpi.get_vendor()[1])))
        if world.size != count:
            believes = "is alone" if world.size == 1 else f"is one of {world.size}"
            detail = f"{started_by} started {count} ranks, but under {name} each believes that it {believes}"
            raise Failure(detail, "pmix-mismatch", _ALONE_FIX)
        awareness = _reduce(mpi, cuda)
        ctypes.CDLL(None).fflush(None)
        log.seek(0)
        places = world.allgather((socket.gethostname(), transports(log.read().decode(errors="replace"))))
        mpi.Finalize()
    used = ", ".join(sorted({each for _, names in places for each in names})) or "a transport that it does not name"
    nodes = len({host for host, _ in places})
    return f"{count} ranks on {nodes} node(s) under {started_by}: {name} over {used}; {awareness}"


def across_ranks(context: Context) -> str:
    rank = launcher.find_rank(os.environ)
    assert rank is not None
    if rank.launcher in ("torchrun", "PBS"):
        raise Skip(f"{rank.launcher} starts no MPI ranks")
    return one_rank(context, rank.launcher, rank.count, rank.local_index % len(context.gpus) if context.gpus else None)


def on_this_node(context: Context) -> str:
    """With the image's own mpiexec, which must not take this for a part of the job that it runs in."""
    frameworks.hide_gpus()
    env = {name: value for name, value in os.environ.items() if not _LAUNCHER_VARIABLE.match(name)}
    env.update(OMPI_ALLOW_RUN_AS_ROOT="1", OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1", HYDRA_LAUNCHER="fork")
    env.update(PRTE_MCA_rmaps_default_mapping_policy=":oversubscribe", PRTE_MCA_hwloc_default_binding_policy="none")
    env.update(OMPI_MCA_rmaps_base_oversubscribe="1", OMPI_MCA_plm_rsh_agent="", PRTE_MCA_plm_ssh_agent="")
    mpiexec = [os.path.join(sys.prefix, "bin/mpiexec"), "-n", "2"]
    return str(Child("mpi:one_rank", context, "mpiexec", 2, None, env=env, under=mpiexec).result())
