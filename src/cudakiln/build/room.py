"""Whether the disks have room for a build, asked before its work starts, and how much the cache keeps after it."""

import contextlib
import shutil
from pathlib import Path

from cudakiln.build.job import Job
from cudakiln.build.sif.piece_cache import PieceCache, PieceName
from cudakiln.host import upkeep
from cudakiln.host.cache_access import own_caches
from cudakiln.host.context import Context
from cudakiln.host.disks import room_in
from cudakiln.model.errors import KilnError
from cudakiln.model.lock import Lock, Package, is_source
from cudakiln.render.steps import Step, packages_in

# Unpacked, a stack is about this many times the size of its archives. The rest is for the base, twice.
_EXPANSION, _BASE_BYTES = 2.4, 15 * 10**8
# The least that a base with a compiler adds to an image.
_PACKED_BASE_BYTES = 10**8
_SPARE_BYTES, _USUAL_LIMIT = 10**9, 30 * 10**9


def space_needed(lock: Lock, whole_image: bool = True) -> int:
    """For the unpacked trees: of the whole image, or of the few archives that are installed at one time."""
    sizes = sorted((_kept_size(package) for package in lock.installed), reverse=True)
    return int(_EXPANSION * sum(sizes if whole_image else sizes[:4])) + _BASE_BYTES


def scratch_needed(lock: Lock, steps: list[Step], unpacks_everything: bool) -> int:
    return space_needed(lock, whole_image=unpacks_everything or any(step.sees_everything for step in steps))


def require_room(job: Job, pieces: PieceCache) -> None:
    """The figures are low ones, so that a build that would fit is never refused."""
    store, scratch, output = job.context.store, job.context.scratch, job.folder.parent.parent
    cache, for_pieces = store.main.root, _new_bytes(job, pieces)
    for_image = sum(map(_kept_size, job.lock.installed)) + _PACKED_BASE_BYTES

    def needed_in(folder: Path) -> int:
        return for_pieces + (for_image if folder.stat().st_dev == output.stat().st_dev else 0)

    _require(output, for_image)
    # A full home folder would stop far more than this build.
    is_tight = for_pieces and (room := room_in(cache)) < needed_in(cache) + _SPARE_BYTES
    if is_tight and scratch.stat().st_dev != cache.stat().st_dev and room_in(scratch) > needed_in(scratch):
        job.context.progress.say(
            f"You have {room / 1e9:.1f} GB left at {cache}, so this build's {for_pieces / 1e9:.1f} GB of new pieces "
            "are not kept. For quick rebuilds, set CUDAKILN_CACHE_DIR to a larger place."
        )
        store.write_to(scratch / "cache")
    else:
        _require(cache, needed_in(cache))


def limit_cache(context: Context, spare_since: float) -> None:
    """Unless the settings give a size, it takes no more than half of the room that is there for it."""
    root, chosen = context.store.main.root, context.settings.cache_limit_gb
    if chosen == 0:
        return
    for folder in own_caches(root):
        limit = chosen * 10**9 if chosen else _usual_limit(folder)
        # In a cache that several users share, another's entries may not be ours to remove.
        with contextlib.suppress(PermissionError):
            if removed := upkeep.prune(folder, None, limit, spare_since):
                pruned = sum(entry.size for entry in removed) / 1e9
                context.progress.say(f"The cache was over {limit / 1e9:.3g} GB, so {pruned:.1f} GB were pruned.")


def _usual_limit(cache: Path) -> int:
    size = sum(entry.size for entry in upkeep.all_entries(cache))
    return min(_USUAL_LIMIT, (size + room_in(cache)) // 2)


def _new_bytes(job: Job, pieces: PieceCache) -> int:
    new = [
        package
        for step in job.steps
        if step.installs
        for package in packages_in(job.lock, step.installs)
        if not is_source(package) and not pieces.has(PieceName(step.name, job.keys.of_archive(step, package, None)))
    ]
    return sum(_kept_size(package) for package in new if not job.context.store.has("downloads", package.sha256))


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
