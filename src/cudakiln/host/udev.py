"""udev's records of the disks. cuFile refuses every file on a disk that has none, even where it would fall back."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from cudakiln.host import process
from cudakiln.model.errors import KilnError

HOST_FOLDER = Path("/run/udev")

HANG_WARNING = (
    "A udev record made from the mount table lets cuFile open files, but ZeRO's `use_gds` has hung with one. "
    "If the job stalls in its first optimiser step, turn `use_gds` off."
)

# In shell, so that a job can run it on its node. Major 0 is a file system with no disk, such as NFS or tmpfs.
SHELL_FUNCTION = r"""# make_udev_records FOLDER: udev's records, and one from the mount table for each other disk.
make_udev_records() {
    local device rest type uuid
    mkdir -p "$1/data" || return
    cp "${2:-/run/udev}"/data/* "$1/data" 2> /dev/null || true
    while read -r _ _ device rest; do
        if [ "${device%:*}" = 0 ] || grep -qs '^E:ID_FS_USAGE=' "$1/data/b$device"; then continue; fi
        type=${rest#* - }
        printf -v uuid '%08x-0000-4000-8000-%012x' "${device%:*}" "${device#*:}"
        printf '%s\n' I:1 E:ID_FS_USAGE=filesystem "E:ID_FS_TYPE=${type%% *}" "E:ID_FS_UUID=$uuid" \
            "E:ID_FS_UUID_ENC=$uuid" >> "$1/data/b$device" || return
    done < "${3:-/proc/self/mountinfo}"
}"""


@dataclass(frozen=True)
class UdevFolder:
    """What to bind, read-only, at /run/udev. `path` is None where the host has none and none is needed."""

    path: Path | None
    # For the user, if the records are not all the host's own.
    remark: str | None = None


def has_record(path: Path, udev: Path = HOST_FOLDER) -> bool:
    """Whether cuFile will find what it needs for the files under `path`. It asks udev only about a disk."""
    device = path.stat().st_dev
    if os.major(device) == 0:
        return True
    try:
        return b"E:ID_FS_USAGE=" in (udev / f"data/b{os.major(device)}:{os.minor(device)}").read_bytes()
    except OSError:
        return False


def udev_folder(paths: Iterable[Path], scratch: Path, udev: Path = HOST_FOLDER, private: bool = False) -> UdevFolder:
    """The host's own folder if it serves all of `paths`, and otherwise one that is made under `scratch`."""
    lacking = [path for path in paths if not has_record(path, udev)]
    if not lacking:
        return UdevFolder(udev if udev.is_dir() else None)
    made = scratch / "udev"
    script = f'{SHELL_FUNCTION}\n{"umask 077" if private else ""}\nmake_udev_records "$@"'
    result = process.capture(["bash", "-c", script, "bash", made, udev])
    if result.code:
        raise KilnError(
            "no-space",
            f"Could not write udev records in {made}: {result.stderr.strip()}",
            "Set TMPDIR to another folder.",
        )
    remark = (
        f"This host's udev has no record of the disk that holds {lacking[0]}, and cuFile needs one. "
        "One made from the mount table is bound at /run/udev."
    )
    return UdevFolder(made, remark)
