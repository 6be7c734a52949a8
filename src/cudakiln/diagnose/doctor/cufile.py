"""Whether cuFile will take files here. It refuses every one on a disk of which udev has no record."""

import contextlib
from pathlib import Path

from cudakiln.catalog import Catalog
from cudakiln.diagnose.causes import causes
from cudakiln.diagnose.diagnosis import Diagnosis
from cudakiln.host import udev
from cudakiln.model.finding import Finding

CAUSE = "cufile-no-udev"
NVIDIA_FS = Path("/proc/driver/nvidia-fs")

_COMPLAINT = b"udev property not found"
_LOG_TAIL_BYTES = 2**20


def udev_diagnosis(folder: Path, catalog: Catalog, in_container: bool = False) -> Diagnosis:
    """Most programs that have cuFile never call it. So it is a fault only where GDS is set up, or cuFile has failed."""
    fix = causes(catalog)[CAUSE].fix
    if not udev.has_record(folder, udev.HOST_FOLDER):
        evidence = f"{udev.HOST_FOLDER} has no record of the disk that holds {folder}, so cuFile refuses its files."
        if NVIDIA_FS.exists() or _has_complained(folder):
            return Diagnosis([Finding(CAUSE, evidence, fix)])
        return Diagnosis(notes=[f"Only if you use GPUDirect Storage ({CAUSE}): {evidence} {fix}"])
    if in_container and _has_complained(folder):
        evidence = f"{folder / 'cufile.log'} says that cuFile found no udev record. This host has one to bind."
        return Diagnosis([Finding(CAUSE, evidence, fix)])
    return Diagnosis()


def _has_complained(folder: Path) -> bool:
    """cuFile writes its log in the working folder."""
    log = folder / "cufile.log"
    with contextlib.suppress(OSError):
        if log.is_file():
            with log.open("rb") as stream:
                stream.seek(max(log.stat().st_size - _LOG_TAIL_BYTES, 0))
                return _COMPLAINT in stream.read(_LOG_TAIL_BYTES)
    return False
