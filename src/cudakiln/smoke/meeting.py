"""How the ranks of a check find each other: through torch's store on the first node, which any torch job needs too."""

from __future__ import annotations

import contextlib
import fcntl
import ipaddress
import json
import socket
import struct
from datetime import timedelta
from pathlib import Path
from typing import Any

from .launcher import Rank
from .node import read_text

_GET_ADDRESS = 0x8915  # SIOCGIFADDR


class Meeting:
    def __init__(self, torch: Any, rank: Rank, patience: timedelta) -> None:
        store, _, _ = next(torch.distributed.rendezvous("env://", rank.index, rank.count, timeout=patience))
        store.set_timeout(patience)
        # Under torchrun the store is the launcher's, and others use it too.
        self.store = torch.distributed.PrefixStore("test_cuda", store)
        self._rank = rank

    def gather(self, topic: str, value: Any) -> list[Any]:
        """Every rank's value. The first collects them, so that the work grows no faster than the job."""
        self.store.set(f"{topic}/{self._rank.index}", json.dumps(value))
        if self._rank.index == 0:
            values = [json.loads(self.store.get(f"{topic}/{index}")) for index in range(self._rank.count)]
            self.store.set(topic, json.dumps(values))
        return list(json.loads(self.store.get(topic)))

    def leave(self) -> None:
        """The store ends with the first rank, which must therefore be the last to go."""
        if self._rank.index:
            # The first rank may be gone before it has answered.
            with contextlib.suppress(RuntimeError):
                self.store.set(f"left/{self._rank.index}", "")
        else:
            self.store.wait([f"left/{index}" for index in range(1, self._rank.count)])


def address_towards(host: str) -> str | None:
    """This node's own address on the route to a host. Nothing is sent."""
    with contextlib.suppress(OSError):
        family, kind, _, _, place = min(socket.getaddrinfo(host, 9, type=socket.SOCK_DGRAM), key=lambda each: each[0])
        with socket.socket(family, kind) as probe:
            probe.connect(place)
            return str(probe.getsockname()[0]).partition("%")[0]
    return None


def shared_interface(own: str | None, addresses: list[str | None]) -> str | None:
    """The interface that leads to the other ranks, from each one's address towards the first.

    gloo would offer what this node's name resolves to, which is often 127.0.1.1. The first node may find itself by
    such a name too, and then takes its route to a rank that came from outside.
    """
    outside = [each for each in addresses if each and not ipaddress.ip_address(each).is_loopback]
    if outside and own not in outside:
        own = address_towards(outside[0])
    return interface_with(own) if own else None


def interface_with(address: str) -> str | None:
    wanted = ipaddress.ip_address(address)
    if wanted.is_loopback:
        return "lo"
    if wanted.version == 6:
        rows = map(str.split, read_text(Path("/proc/net/if_inet6")).splitlines())
        return next((row[-1] for row in rows if row[0] == wanted.packed.hex()), None)
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        for _, name in socket.if_nameindex():
            with contextlib.suppress(OSError):
                if fcntl.ioctl(probe, _GET_ADDRESS, struct.pack("256s", name.encode()))[20:24] == wanted.packed:
                    return name
    return None
