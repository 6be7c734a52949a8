"""Whether a job of several nodes would leave their fast network unused, and why."""

from __future__ import annotations

import ctypes
import os
import re
from pathlib import Path

from .node import read_text
from .outcome import Failure

# A job script sets it to the target's fabric, or to off.
VARIABLE = "CUDAKILN_FABRIC"
_TITLES = {"infiniband": "InfiniBand", "roce": "RoCE", "slingshot": "Slingshot", "efa": "EFA"}
_VERBS = ("infiniband", "roce")
_WAY_ROUND = "To accept TCP, write the job with `--fabric off`, or set NCCL_NET=Socket."


def fabric_of_node(root: Path = Path("/")) -> str | None:
    if any(root.glob("dev/cxi[0-9]*")) or any(root.glob("sys/class/cxi/cxi[0-9]*")):
        return "slingshot"
    if any("DRIVER=efa" in read_text(file).split() for file in root.glob("sys/class/infiniband/*/device/uevent")):
        return "efa"
    ports = [port for port in root.glob("sys/class/infiniband/*/ports/*") if "ACTIVE" in read_text(port / "state")]
    layers = {read_text(port / "link_layer") for port in ports}
    return "infiniband" if "InfiniBand" in layers else "roce" if "Ethernet" in layers else None


def expected_fabric() -> tuple[str | None, bool]:
    """The fast network that NCCL should use, and whether that is certain.

    Many an Ethernet card can do RoCE where the switches can't, and a site may have no plug-in for its Slingshot.
    """
    named = os.environ.get(VARIABLE, "").lower()
    if named == "off" or os.environ.get("NCCL_NET", "").lower() == "socket":
        return None, False
    fabric = named if named in _TITLES else fabric_of_node()
    if fabric in _VERBS and os.environ.get("NCCL_IB_DISABLE") == "1":
        return None, False
    return fabric, named in _TITLES or fabric == "infiniband"


def judge_tcp(detail: str, log: str = "") -> str:
    """For a job of several nodes that uses TCP. `log` is NCCL's."""
    fabric, is_certain = expected_fabric()
    if fabric is None:
        return detail
    reason, fix = obstacle(fabric) or _from_log(fabric, log)
    if is_certain:
        detail += f", though the nodes have {_TITLES[fabric]}: {reason}"
        raise Failure(detail, "nccl-tcp-fallback", f"{fix} {_WAY_ROUND}")
    return f"{detail}\nwarning: this node seems to have {_TITLES[fabric]}, which would be faster, but {reason}. {fix}"


def obstacle(fabric: str) -> tuple[str, str] | None:
    """What this container lacks for a fabric, and the fix."""
    if fabric in _VERBS:
        if _load_error("libibverbs.so.1"):
            return "the image has no verbs libraries", "Build it again, with no `infiniband: false` in the spec."
        if not os.path.isdir("/dev/infiniband"):
            return "the container has no /dev/infiniband", "Pass it in. Apptainer's --contain hides it."
        return None
    chosen = os.environ.get("NCCL_NET_PLUGIN", "").split(",")[0]
    errors = [_load_error(name) for name in ([chosen, f"libnccl-net-{chosen}.so"] if chosen else ["libnccl-net.so"])]
    if not all(errors):
        return None
    error = str(errors[-1])
    if re.match(r"libnccl-net\S*: cannot open", error):
        return "NCCL's plug-in is not in the container", "Write the job with `--fabric on`, which brings in the host's."
    fix = "Build on a newer base, or name the library that it lacks under `plugin.libraries` in the target's site."
    return f"NCCL's plug-in does not load ({error})", fix


def _from_log(fabric: str, log: str) -> tuple[str, str]:
    source = "NET/IB" if fabric in _VERBS else "NET/(?:OFI|Plugin)"
    said = re.search(rf"{source}\b.*(?:fail|no device|no eligible|unable|couldn|provider is).*", log, re.IGNORECASE)
    reason = f"NCCL said {said.group().strip()[:200]!r}" if said else "NCCL's log gives no reason"
    if fabric in _VERBS:
        return reason, "Check NCCL_IB_HCA, and that `ibv_devinfo` in the image lists an active port."
    return reason, "Check FI_PROVIDER, and that the container has the host's own libfabric and devices."


def _load_error(name: str) -> str | None:
    try:
        ctypes.CDLL(name)
    except OSError as error:
        return str(error)
    return None
