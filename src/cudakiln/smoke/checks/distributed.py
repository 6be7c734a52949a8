"""An all-reduce across a launcher's ranks, or across this node's GPUs."""

from __future__ import annotations

import contextlib
import os
import re
import socket
import statistics
import time
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path
from typing import Any

from .. import fabric, frameworks, launcher
from ..child import Child
from ..context import Context
from ..meeting import Meeting, address_towards, shared_interface
from ..node import read_text
from ..outcome import Failure, Skip

_LOG = "nccl.log"
_ROUNDS = 6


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


def uses_tcp(used: list[str], log: str) -> bool:
    """libfabric, too, falls back to TCP where it has no provider for the card."""
    if any("Libfabric" in name or "OFI" in name for name in used):
        return bool(re.search(r"Selected provider is (?:tcp|sockets)", log, re.IGNORECASE))
    return "NET/Socket" in used or (not any(name.startswith("NET/") for name in used) and "network Socket" in log)


def _bus_bandwidth(torch: Any, device: str) -> str:
    """As nccl-tests defines it, so that it can be set beside a site's own figure."""
    count, megabytes = torch.distributed.get_world_size(), 8 if device == "cpu" else 128
    values = torch.zeros(megabytes << 18, dtype=torch.float32, device=device)
    times = []
    for _ in range(_ROUNDS):
        started = time.perf_counter()
        torch.distributed.all_reduce(values)
        values[0].item()  # waits for the GPU
        times.append(time.perf_counter() - started)
    # The first round also makes the connections.
    speed = (megabytes << 20) * 2 * (count - 1) / count / statistics.median(times[1:]) / 1e9
    return f"bus bandwidth {speed:.{1 if speed >= 1 else 3}f} GB/s for {megabytes} MB"


def across_ranks(context: Context) -> str:
    rank = launcher.find_rank(os.environ)
    assert rank is not None
    if rank.address is None:
        raise Failure("the launcher does not say where rank 0 runs", None, "Set MASTER_ADDR to rank 0's host.")
    os.environ.update(MASTER_ADDR=rank.address, MASTER_PORT=rank.port)
    torch = _start(context)
    gpu = rank.local_index % len(context.gpus) if context.gpus else 0
    own = (socket.gethostname(), context.gpus[gpu]["id"] if context.gpus else None, address_towards(rank.address))
    # The ranks must agree on the backend, or some would wait for ever.
    with _meeting_at(rank):
        meeting = Meeting(torch, rank, _patience(context))
        hosts, devices, addresses = zip(*meeting.gather("places", own))
    described = f"{rank.count} ranks on {len(set(hosts))} node(s) under {rank.launcher}"
    group = {"store": meeting.store, "rank": rank.index, "world_size": rank.count, "timeout": _patience(context)}
    if None in devices or len(set(zip(hosts, devices))) < rank.count:
        interface = shared_interface(own[2], list(addresses))
        if interface:
            os.environ.setdefault("GLOO_SOCKET_IFNAME", interface)
        with _meeting_at(rank):
            torch.distributed.init_process_group("gloo", **group)
        _reduce(torch, "cpu")
        why = f"{devices.count(None)} of them have no GPU" if None in devices else "NCCL refuses ranks that share a GPU"
        detail, is_slow = f"{described}: gloo over TCP, as {why}; {_bus_bandwidth(torch, 'cpu')}", False
    else:
        torch.cuda.set_device(gpu)
        torch.distributed.init_process_group("nccl", **group)
        _reduce(torch, f"cuda:{gpu}")
        speed, log = _bus_bandwidth(torch, f"cuda:{gpu}"), read_text(Path(_LOG))
        routes = meeting.gather("routes", (transports(log), uses_tcp(transports(log), log)))
        used = ", ".join(sorted({name for names, _ in routes for name in names}))
        detail = f"{described}: NCCL over {used or 'a transport that its log does not name'}; {speed}"
        is_slow = len(set(hosts)) > 1 and any(is_tcp for _, is_tcp in routes)
    meeting.gather("done", None)
    torch.distributed.destroy_process_group()
    meeting.leave()
    return fabric.judge_tcp(detail, read_text(Path(_LOG))) if is_slow else detail


@contextlib.contextmanager
def _meeting_at(rank: launcher.Rank) -> Iterator[None]:
    try:
        yield
    except (RuntimeError, TimeoutError) as error:
        detail = f"rank {rank.index} of {rank.count} did not meet the rest at {rank.address}:{rank.port}: {error}"
        cause = "port-in-use" if "already in use" in str(error) else "ranks-unreachable"
        raise Failure(detail[:600], cause) from None


def network(context: Context) -> str:
    """Without torch there is no all-reduce whose transport would show, so this looks at what NCCL would need."""
    rank, expected = launcher.find_rank(os.environ), fabric.expected_fabric()[0]
    if rank is None or rank.local_count >= rank.count:
        raise Skip("not a job of several nodes")
    if expected is None:
        raise Skip("no fast network is expected")
    if fabric.obstacle(expected):
        return fabric.judge_tcp("NCCL would use TCP")
    return f"what NCCL needs for {expected} loads; no all-reduce was tried"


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
    # Waits for the rest. barrier() would touch GPU 0 in some releases.
    torch.distributed.all_reduce(torch.zeros(1))
    torch.distributed.destroy_process_group()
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
