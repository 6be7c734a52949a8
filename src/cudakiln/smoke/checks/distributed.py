"""An all-reduce across a launcher's ranks, or across this node's GPUs."""

from __future__ import annotations

import os
import re
import socket
import time
from datetime import timedelta
from pathlib import Path
from typing import Any

from .. import frameworks, launcher
from ..child import Child
from ..context import Context
from ..node import has_active_infiniband, read_text
from ..outcome import Failure, Skip

_LOG = "nccl.log"


def _start(context: Context) -> Any:
    os.environ.update(NCCL_DEBUG="INFO", NCCL_DEBUG_FILE=os.path.abspath(_LOG))
    os.environ.pop("NCCL_DEBUG_SUBSYS", None)
    return frameworks.load(context, "torch")


def _patience(context: Context) -> timedelta:
    """Less than the check's own limit, so that torch can say what it was waiting for."""
    return timedelta(seconds=max(1, context.timeout / 2))


def _reduce(torch: Any, device: str, group: Any = None) -> None:
    index, count = torch.distributed.get_rank(), torch.distributed.get_world_size()
    base = torch.arange(4096, dtype=torch.float64)
    values = (base * (index + 1)).to(device)
    torch.distributed.all_reduce(values, group=group)
    frameworks.compare({"all-reduce": values}, {"all-reduce": base * (count * (count + 1) // 2)}, device, 0)


def _reduce_with_nccl(context: Context, torch: Any, gpu: int) -> list[str]:
    torch.cuda.set_device(gpu)
    _reduce(torch, f"cuda:{gpu}", torch.distributed.new_group(backend="nccl", timeout=_patience(context)))
    return transports(read_text(Path(_LOG)))


def transports(log: str) -> list[str]:
    """How NCCL joined the ranks, such as P2P, SHM, NET/IB, NET/IB/GDRDMA or NET/Socket."""
    routes = re.findall(r" via (P2P|SHM|direct shared memory|NET/[^/\n]+)(\S*)", log)
    return sorted({kind + ("/GDRDMA" if "GDRDMA" in rest else "") for kind, rest in routes})


def _gather(torch: Any, value: Any) -> list[Any]:
    values = [None] * torch.distributed.get_world_size()
    torch.distributed.all_gather_object(values, value)
    return values


def _leave(torch: Any) -> None:
    _gather(torch, None)  # waits for the rest; barrier() would touch GPU 0 in some releases
    torch.distributed.destroy_process_group()


def across_ranks(context: Context) -> str:
    rank = launcher.find_rank(os.environ)
    assert rank is not None
    if rank.address is None:
        raise Failure("the launcher does not say where rank 0 runs", None, "Set MASTER_ADDR to rank 0's host.")
    os.environ.update(MASTER_ADDR=rank.address, MASTER_PORT=rank.port)
    if rank.address in ("127.0.0.1", "localhost"):
        os.environ.setdefault("GLOO_SOCKET_IFNAME", "lo")
    torch = _start(context)
    # The ranks meet on the CPU first: they must agree on the backend, or some would wait for ever.
    try:
        torch.distributed.init_process_group("gloo", rank=rank.index, world_size=rank.count, timeout=_patience(context))
    except (RuntimeError, TimeoutError) as error:
        detail = f"rank {rank.index} of {rank.count} did not meet the rest at {rank.address}:{rank.port}: {error}"
        raise Failure(detail[:600], "ranks-unreachable") from None
    _reduce(torch, "cpu")
    gpu = rank.local_index % len(context.gpus) if context.gpus else 0
    places = _gather(torch, (socket.gethostname(), context.gpus[gpu]["id"] if context.gpus else None))
    described = f"{rank.count} ranks on {len({host for host, _ in places})} node(s) under {rank.launcher}"
    without = sum(device is None for _, device in places)
    used: list[str] = []
    if without:
        detail = f"{described}: gloo over TCP, as {without} of them have no GPU"
    elif len(set(places)) < len(places):
        detail = f"{described}: gloo over TCP, as NCCL refuses ranks that share a GPU"
    else:
        used = sorted({name for names in _gather(torch, _reduce_with_nccl(context, torch, gpu)) for name in names})
        detail = f"{described}: NCCL over {', '.join(used) or 'a transport that its log does not name'}"
    _leave(torch)
    chosen = os.environ.get("NCCL_IB_DISABLE") == "1" or os.environ.get("NCCL_NET", "").lower() == "socket"
    if "NET/Socket" in used and has_active_infiniband() and not chosen:
        detail += ", though this node has InfiniBand"
        if context.image.get("infiniband"):
            raise Failure(detail, "nccl-tcp-fallback")
        detail += "; build the image with InfiniBand to use it"
    return detail


def local_rank(context: Context, index: int, gpus: list[int | None], meeting_file: str) -> list[str]:
    """One rank of an all-reduce inside this node. A rank with no GPU does the CPU's part alone."""
    os.environ.update(GLOO_SOCKET_IFNAME="lo", NCCL_SOCKET_IFNAME="lo")
    torch = _start(context)
    store = torch.distributed.FileStore(meeting_file, len(gpus))
    torch.distributed.init_process_group(
        "gloo", store=store, rank=index, world_size=len(gpus), timeout=_patience(context)
    )
    _reduce(torch, "cpu")
    gpu = gpus[index]
    used = [] if gpu is None else _reduce_with_nccl(context, torch, gpu)
    _leave(torch)
    return used


def run_local_ranks(context: Context, gpus: list[int | None]) -> list[str]:
    meeting_file = os.path.abspath("meeting")
    waiting = [Child("distributed:local_rank", context, index, gpus, meeting_file) for index in range(len(gpus))]
    used: set[str] = set()
    # The first rank to fail holds the cause; the rest only wait for it, and end with this check.
    while waiting:
        time.sleep(0.1)
        for child in [child for child in waiting if not child.running()]:
            used.update(child.result())
            waiting.remove(child)
    return sorted(used)


def across_gpus(context: Context) -> str:
    if launcher.find_rank(os.environ):
        raise Skip("under a launcher, the all-reduce check covers NCCL")
    distinct = {gpu["id"]: index for index, gpu in enumerate(context.gpus)}
    if len(distinct) < 2:
        raise Skip("NCCL needs two GPUs, and there is one")
    used = run_local_ranks(context, list(distinct.values()))
    return f"an all-reduce across {len(distinct)} GPUs is right" + (f", over {', '.join(used)}" if used else "")
