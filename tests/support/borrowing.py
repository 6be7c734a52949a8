"""Start a test's own cache with what the shared one has, to save time: the files are the same whoever makes them."""

import contextlib
import os
import shutil

from support.building import SHARED_CACHE

# The steps that are the same on every base, and the programs that they run.
PORTABLE = ("toolkit", "conda", "stack", "cuda-home", "uv", "micromamba")
# Over the largest piece of the small image. A developer's cache also holds the frameworks'.
_LARGEST_COPY = 3 * 10**8


def borrow(cache, steps, copy=False):
    """`copy` is for a cache that is then given to another user."""
    (cache / "layers").mkdir(parents=True)
    (cache / "locks").mkdir(exist_ok=True)
    for step in steps:
        for receipt in (SHARED_CACHE / "locks").glob(f"{step}-*.written"):
            with contextlib.suppress(FileNotFoundError):
                shutil.copy2(receipt, cache / "locks")
        for entry in (SHARED_CACHE / "layers").glob(f"{step}-*"):
            # Another build may prune it meanwhile.
            with contextlib.suppress(FileNotFoundError):
                if not copy and entry.stat().st_dev == cache.stat().st_dev:
                    os.link(entry, cache / "layers" / entry.name)
                elif entry.stat().st_size < (10**7 if step == "stack" else _LARGEST_COPY):
                    shutil.copy2(entry, cache / "layers")
