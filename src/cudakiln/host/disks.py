"""What a folder lies on, and how much more this user may write there."""

import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from cudakiln.host.process import capture

_PATIENCE = 5
_USED_AND_LIMITS = re.compile(r"^\s*\S+\s+\[?(\d+)[]*]*\s+(\d+)\s+(\d+)\s", re.MULTILINE)


@dataclass(frozen=True)
class Mount:
    device: str
    point: str
    kind: str
    options: list[str]


def mount_of(folder: Path, mounts: str | None = None) -> Mount:
    if mounts is None:
        mounts = Path("/proc/mounts").read_text() if os.path.exists("/proc/mounts") else ""
    rows = [[field.replace("\\040", " ") for field in line.split()] for line in mounts.splitlines()]
    above = [row for row in rows if folder.resolve().is_relative_to(row[1])]
    device, point, kind, options, *_ = max(reversed(above), key=lambda row: len(row[1]), default=[""] * 4)
    return Mount(device, point, kind, options.split(","))


def room_in(folder: Path) -> int:
    """The disk's free bytes show a folder's own quota, but not a user's."""
    free, quota = shutil.disk_usage(folder).free, quota_left(mount_of(folder))
    return free if quota is None else min(free, quota)


def quota_left(mount: Mount) -> int | None:
    """Up to the soft limit, past which writes fail after some days. None if there is no limit, or no way to ask."""
    if mount.kind == "gpfs":
        program = shutil.which("mmlsquota") or "/usr/lpp/mmfs/bin/mmlsquota"
        rows = _gpfs_rows(capture([program, "-Y", mount.device], timeout=_PATIENCE).stdout)
    else:
        lustre = ["lfs", "quota", "-q", "-u", str(os.geteuid()), mount.point]
        command = lustre if mount.kind == "lustre" else ["quota", "--verbose", "--no-wrap", "-f", mount.point]
        rows = _USED_AND_LIMITS.findall(capture(command, timeout=_PATIENCE).stdout)
    left = [(int(soft) or int(hard)) - int(used) for used, soft, hard in rows if int(soft) or int(hard)]
    # GPFS has a row for each of its filesets, and does not say which one a folder is in.
    return max(0, *left) * 1024 if left and len(left) == len(rows) else None


def _gpfs_rows(text: str) -> list[tuple[str, str, str]]:
    header, *lines = [line.split(":") for line in text.splitlines()] or [[]]
    rows = [dict(zip(header, line, strict=False)) for line in lines]
    found = [(row.get("blockUsage", ""), row.get("blockQuota", ""), row.get("blockLimit", "")) for row in rows]
    return [figures for figures in found if all(map(str.isdecimal, figures))]
