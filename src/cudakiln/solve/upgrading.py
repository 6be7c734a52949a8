"""`--upgrade-package`: which packages of a lock are let go."""

import dataclasses
from collections.abc import Collection, Sequence

from cudakiln.catalog import Catalog
from cudakiln.model.errors import Refusal, did_you_mean
from cudakiln.model.lock import Lock
from cudakiln.model.requirement import key_of
from cudakiln.solve.freshness import Part

_PARTS: dict[str, Part] = {
    "tools": "tools",
    "toolkit": "toolkit",
    "gds": "toolkit",
    "devtools": "devtools",
    "conda": "conda",
    "stack": "stack",
}


def released_packages(names: Sequence[str], lock: Lock | None, catalog: Catalog) -> frozenset[str]:
    """Those that were named, under the lock's names for them, and for a framework the packages that go with it."""
    locked = {key_of(each.name) for each in lock.packages} if lock else set()
    released = set()
    for name in map(key_of, names):
        framework, entry = catalog.frameworks.get(catalog.framework_of(name) or ""), catalog.packages.find(name)
        own = {name, *(framework.names if framework else ()), *(entry.variants.values() if entry else ())}
        if lock and own.isdisjoint(locked):
            fix = f"{did_you_mean(name, sorted(locked))}To add a package, use `cudakiln add`."
            raise Refusal("invalid-input", f"The lock has no package {name!r} to upgrade.", fix)
        released |= own | ({*framework.companions, *framework.in_conda} if framework else set())
    return frozenset(released)


def without_frameworks(lock: Lock, released: Collection[str]) -> Lock:
    """The lock without its choice of those frameworks. Its CUDA major stays, and the release may follow them."""
    kept = {name: build for name, build in lock.chose.frameworks.items() if name not in released}
    if len(kept) == len(lock.chose.frameworks):
        return lock
    chose = dataclasses.replace(lock.chose, frameworks=kept, cuda=lock.chose.cuda.partition(".")[0])
    return dataclasses.replace(lock, chose=chose)


def parts_with(released: Collection[str], lock: Lock) -> set[Part]:
    return {_PARTS.get(each.layer, "extras") for each in lock.packages if key_of(each.name) in released}
