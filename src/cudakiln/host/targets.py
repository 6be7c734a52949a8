"""Saved targets, and what this host says of its own driver and GPUs."""

import contextlib
import os
import re
from pathlib import Path

from cudakiln.host.folders import config_folder
from cudakiln.host.process import capture
from cudakiln.model.errors import Refusal

DRIVER_FOLDER = Path("/proc/driver/nvidia")

# The fastest network that is up. EFA's ports are listed among InfiniBand's, with no link layer.
FABRIC_SCRIPT = """
fabric=ethernet
for port in /sys/class/infiniband/*/ports/*; do
    grep -qs ACTIVE "$port/state" || continue
    if grep -qs InfiniBand "$port/link_layer"; then fabric=infiniband; break; fi
    if grep -qs Ethernet "$port/link_layer"; then fabric=roce; fi
done
if grep -qsx DRIVER=efa /sys/class/infiniband/*/device/uevent; then fabric=efa; fi
if [ -e /dev/cxi0 ] || [ -e /sys/class/cxi/cxi0 ]; then fabric=slingshot; fi
echo "The node's fabric is $fabric"
"""
# What `probe_text` and `system_text` give, from a node that has no cudakiln.
NODE_SCRIPT = f"""
nvidia-smi --query-gpu=name,driver_version,compute_cap --format=csv ||
    nvidia-smi --query-gpu=name,driver_version --format=csv ||
    cat /proc/driver/nvidia/version /proc/driver/nvidia/gpus/*/information
uname -srm
{FABRIC_SCRIPT}
apptainer --version || singularity --version || true
"""

_NAME = re.compile(r"\w[\w.+-]{0,63}")
# nvidia-smi can hang on a GPU that has failed.
_TIMEOUT_SECONDS = 20


def saved_path(name: str) -> Path:
    if not _NAME.fullmatch(name):
        raise Refusal(
            "invalid-input",
            f"{name!r} can't be the name of a target.",
            "Use up to 64 letters, digits, dots, dashes and underscores, starting with a letter or digit.",
        )
    return config_folder() / "targets" / f"{name}.yaml"


def saved_names() -> list[str]:
    return sorted(path.stem for path in (config_folder() / "targets").glob("*.yaml") if _NAME.fullmatch(path.stem))


def probe_text() -> str | None:
    """The driver and GPUs as nvidia-smi, or failing that /proc, prints them. None if there is no driver."""
    # Drivers before 510 lack compute_cap.
    for fields in ("name,driver_version,compute_cap", "name,driver_version"):
        answer = capture(["nvidia-smi", f"--query-gpu={fields}", "--format=csv"], timeout=_TIMEOUT_SECONDS)
        if answer.code == 0 and answer.stdout.strip():
            return answer.stdout
        if answer.code in (124, 127):
            break
    parts = []
    for path in (DRIVER_FOLDER / "version", *sorted(DRIVER_FOLDER.glob("gpus/*/information"))):
        with contextlib.suppress(OSError):
            parts.append(path.read_text(errors="replace"))
    return "\n".join(parts) or None


def system_text() -> str:
    """This host's `uname -srm` and `singularity --version`."""
    system = os.uname()
    lines = [f"{system.sysname} {system.release} {system.machine}"]
    for program in ("apptainer", "singularity"):
        answer = capture([program, "--version"], timeout=_TIMEOUT_SECONDS)
        if answer.code == 0:
            return "\n".join([*lines, f"$ {program} --version", answer.stdout])
    return lines[0]
