"""Whether the disks have room for a build, asked before its work starts."""

import shutil
from collections import Counter
from pathlib import Path

from cudakiln.build.inputs.build_files import is_source
from cudakiln.build.job import Job
from cudakiln.build.sif.piece_cache import PieceCache
from cudakiln.model.errors import KilnError
from cudakiln.model.lock import Lock, Package
from cudakiln.render.steps import Step, packages_in

# Unpacked, a stack is about this many times the size of its archives. The rest is for the base, twice.
_EXPANSION, _BASE_BYTES = 2.4, 15 * 10**8
# The least that a base with a compiler adds to an image.
_PACKED_BASE_BYTES = 10**8


def space_needed(lock: Lock, whole_image: bool = True) -> int:
    """For the unpacked trees: of the whole image, or of the few archives that are installed at one time."""
    sizes = sorted((_kept_size(package) for package in lock.installed), reverse=True)
    return int(_EXPANSION * sum(sizes if whole_image else sizes[:4])) + _BASE_BYTES


def scratch_needed(lock: Lock, steps: list[Step], unpacks_everything: bool) -> int:
    return space_needed(lock, whole_image=unpacks_everything or any(step.sees_everything for step in steps))


def require_room(job: Job, pieces: PieceCache) -> None:
    """The figures are low ones, so that a build that would fit is never refused."""
    unpacked: list[Package] = []
    for step in job.steps:
        if step.installs:
            archives = [each for each in packages_in(job.lock, step.installs) if not is_source(each)]
            unpacked += [each for each in archives if not pieces.has(step.name, job.keys.of_archive(step, each, None))]
    store = job.context.store
    needs = {
        store.root: sum(_kept_size(each) for each in unpacked if not store.has("downloads", each.sha256)),
        job.folder.parent.parent: sum(map(_kept_size, job.lock.installed)) + _PACKED_BASE_BYTES,
    }
    by_disk: Counter[int] = Counter()
    for folder, size in needs.items():
        by_disk[folder.stat().st_dev] += size
    for folder in needs:
        _require(folder, by_disk[folder.stat().st_dev])


def _require(folder: Path, needed: int) -> None:
    free = shutil.disk_usage(folder).free
    if free < needed:
        raise KilnError(
            "no-space",
            f"The build needs at least {needed / 1e9:.1f} GB on the disk of {folder}, which has {free / 1e9:.1f} GB.",
            "Run `cudakiln cache prune`, or put the images (--output) or the cache (CUDAKILN_CACHE_DIR) elsewhere.",
        )


def _kept_size(package: Package) -> int:
    """Of NVIDIA's and Debian's archives, and of the one that NVRTC is taken from, little is kept."""
    return 0 if package.kind in ("nvidia", "debian") or package.layer == "nvrtc" else package.size
