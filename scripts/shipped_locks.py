"""Solve definitions/locks/ anew. Ship the result only after `invoke check --full` has passed with it."""

import dataclasses

from cudakiln.catalog import SHIPPED, Catalog
from cudakiln.engines.session import open_context
from cudakiln.formats.spec_file import lock_text
from cudakiln.host.files import write_text
from cudakiln.model.spec import Spec
from cudakiln.model.versions import number
from cudakiln.plan.planner import make_plan
from cudakiln.solve.locking import Locker, LockPolicy, Session

RELEASES = ("11.8", "12.8", "13.0")


def main() -> None:
    catalog = Catalog()
    oldest_base = min((base["glibc"] for base in catalog.table("bases").values()), key=number)
    for cuda in RELEASES:
        plan = make_plan(Spec(base="debian12", cuda=cuda), catalog)
        # Solved for the oldest glibc that these frameworks allow, so that every newer base takes the lock as it is.
        glibc = max(oldest_base, *(build.glibc for build in plan.builds.values()), key=number)
        plan = dataclasses.replace(plan, base=dataclasses.replace(plan.base, glibc=glibc))
        with open_context(catalog) as context, context.progress.step(cuda):
            lock = Locker(plan, Session(plan, context, None, LockPolicy(upgrade=True))).lock()
        write_text(SHIPPED / f"definitions/locks/cuda{plan.release.major}.yaml", lock_text(lock))


if __name__ == "__main__":
    main()
