"""Where a plan's lock is kept between runs."""

import contextlib
import json
import re
from pathlib import Path
from typing import TYPE_CHECKING

from cudakiln.build.publish import history
from cudakiln.build.recipes import output_folder, recipe_folder
from cudakiln.catalog import Catalog
from cudakiln.formats.spec_file import lock_text, read_lock, read_spec
from cudakiln.formats.text import decode
from cudakiln.host.files import read_input, write_text
from cudakiln.model.errors import Refusal
from cudakiln.model.lock import Asked, Lock
from cudakiln.model.plan import Plan
from cudakiln.plan.kept import as_answered

if TYPE_CHECKING:
    from cudakiln.host.context import Context
    from cudakiln.solve.locking import LockPolicy
    from cudakiln.solve.report import Settled


def settle(
    plan: Plan,
    context: "Context",
    own_file: Path | None,
    policy: "LockPolicy",
    code_from: tuple[Lock, frozenset[str]] | None = None,
) -> tuple[Plan, Lock]:
    """The plan to build, and its lock with what each local folder holds now."""
    from cudakiln.sources.fetch import with_code
    from cudakiln.sources.indexes import Indexes

    settled = settle_and_report(plan, context, last_lock(plan, context.catalog, own_file), policy)
    return settled.plan, with_code(settled.lock, Indexes(settled.plan, context), code_from)


def settle_and_report(plan: Plan, context: "Context", previous: Lock | None, policy: "LockPolicy") -> "Settled":
    from cudakiln.search.settling import settle_request

    settled = settle_request(plan, context, previous, policy)
    for line in (*settled.report.choices, *map(str, settled.report.warnings)):
        context.progress.say(line)
    return settled


def as_locked(plan: Plan, catalog: Catalog, own_file: Path | None) -> Plan:
    """The plan with the choices of its last lock, if it has one. This needs no network."""
    lock = last_lock(plan, catalog, own_file)
    return as_answered(plan, lock, catalog) if lock else plan


def beside(spec_file: str | None) -> Path | None:
    """lock.yaml for spec.yaml, and NAME.lock.yaml for any other NAME.yaml. A pipe has none."""
    path = Path(spec_file or "-").expanduser()
    if spec_file in (None, "-") or path.is_fifo() or path.is_relative_to("/dev/fd") or path == Path("/dev/stdin"):
        return None
    return path.with_name("lock.yaml" if path.stem == "spec" else f"{path.stem}.lock.yaml")


def last_lock(plan: Plan, catalog: Catalog, own_file: Path | None) -> Lock | None:
    """The spec's own. Without one, that of this request's last build or `lock`."""
    if own_file and own_file.exists():
        return read_lock_file(own_file)
    own = _newest_first(plan, [plan.name])
    if not plan.spec.name:
        # A default name holds the CUDA release, which the lock itself chose.
        every = _newest_first(plan, [f"{plan.base.name}-cuda{cuda}" for cuda in catalog.cuda.releases])
        for path in every if every != own else ():
            with contextlib.suppress(OSError, ValueError, KeyError, Refusal):
                if _is_of_this_request(lock := read_lock_file(path), path.parent, plan, catalog):
                    return lock
    return read_lock_file(own[0]) if own else None


def _newest_first(plan: Plan, names: list[str]) -> list[Path]:
    """For each name, the lock of its build, for the plan's engine or else the other, and that of `lock`."""
    dated = []
    for name in names:
        links = [output_folder(plan) / name, output_folder(plan) / f"{name}-docker"]
        links = [link for link in links if (link / "lock.yaml").exists()]
        if links:
            link = links[-1] if plan.spec.engine == "docker" else links[0]
            # The link's time, not the file's: going back to an earlier build brings back its lock too.
            dated.append((link.lstat().st_mtime_ns, link / "lock.yaml"))
        if (locked := recipe_folder(plan).with_name(name) / "lock.yaml").exists():
            dated.append((locked.stat().st_mtime_ns, locked))
    return [path for _, path in sorted(dated, reverse=True)]


def _is_of_this_request(lock: Lock, folder: Path, plan: Plan, catalog: Catalog) -> bool:
    """It is for the same machines and frameworks, and for the same packages or with some added or taken out."""
    from cudakiln.solve.asked import asked_of
    from cudakiln.solve.freshness import differences

    now = asked_of(plan)
    if lock.asked:
        keys = ("driver", "gpu", "arch", "cuda", "toolkit", "frameworks")
        is_same = all(getattr(lock.asked, key) == getattr(now, key) for key in keys)
        return is_same and _is_one_list(_package_names(lock.asked), _package_names(now))
    if (folder / "build.json").exists():
        record = json.loads((folder / "build.json").read_text(encoding="utf-8"))
        built = read_spec((folder / "spec.yaml").read_text(encoding="utf-8"), str(folder / "spec.yaml"))
        answered = as_answered(plan, lock, catalog)
        is_same = record.get("cuda_asked", now.cuda) == now.cuda and built.driver == now.driver
        if not (is_same and record["architectures"] == list(answered.architectures)):
            return False
    elif not plan.has_packages and lock.chose.cuda != plan.cuda:
        # Nothing says that it was not asked for with --cuda.
        return False
    return not differences(lock, as_answered(plan, lock, catalog), now, catalog)


def _package_names(asked: Asked) -> set[str]:
    return {re.split(r"[^\w.-]", words)[0] for words in (*asked.pip, *asked.conda, *asked.compiled)}


def _is_one_list(before: set[str], now: set[str]) -> bool:
    return before == now or (bool(before and now) and (before <= now or now <= before))


def save_lock(lock: Lock, path: Path) -> None:
    """A finished build's folder is left as it is."""
    lock = lock.without_code()
    if history.BUILDS not in path.resolve().parts and not (path.exists() and read_lock_file(path) == lock):
        write_text(path, lock_text(lock))


def read_lock_file(path: Path) -> Lock:
    return read_lock(decode(read_input(path)), str(path))
