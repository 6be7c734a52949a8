"""What the kernel shows of the node's GPUs, whether or not the container was given the driver."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Node:
    kernel_driver: str | None = None
    has_gpus: bool = False
    has_device_files: bool = False
    hidden: bool = False  # the user or the scheduler asked for no GPU
    engine: str | None = None


def read_text(path: Path) -> str:
    try:
        return path.read_text(errors="replace").strip()
    except OSError:
        return ""


def read_node(root: Path = Path("/")) -> Node:
    proc = Path(os.environ.get("CUDAKILN_PROC_NVIDIA") or root / "proc/driver/nvidia")
    version = re.search(r"NVRM version:.*?\s(\d{3,}\.\d+(\.\d+)?)\s", read_text(proc / "version"))
    device_files = any(root.glob("dev/nvidia[0-9]*"))
    on_the_bus = any(
        read_text(device / "vendor") == "0x10de" and read_text(device / "class").startswith("0x03")
        for device in root.glob("sys/bus/pci/devices/*")
    )
    return Node(
        kernel_driver=version.group(1) if version else None,
        has_gpus=device_files or on_the_bus or version is not None or any(proc.glob("gpus/*")),
        has_device_files=device_files,
        hidden=os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1", "NoDevFiles"),
        engine=_engine(root),
    )


def _engine(root: Path) -> str | None:
    if "APPTAINER_CONTAINER" in os.environ or "SINGULARITY_CONTAINER" in os.environ:
        return "apptainer"
    if (root / "run/.containerenv").exists():
        return "podman"
    return "docker" if (root / ".dockerenv").exists() else None
