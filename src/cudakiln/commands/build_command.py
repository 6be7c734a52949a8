import argparse
import os
import time
from typing import TYPE_CHECKING, Any

from cudakiln.commands.request import LOCK_OPTIONS, SPEC_OPTIONS, VERBOSE_OPTION, order_of, policy_of
from cudakiln.commands.table import Command, Option, catalog_of, print_json, tell

if TYPE_CHECKING:
    from cudakiln.build.pipeline import Built


def run(args: argparse.Namespace) -> int:
    started = time.time()

    from cudakiln.build.job import Freshness
    from cudakiln.build.pipeline import BuildOptions
    from cudakiln.workflows.building import build_order

    # A file's time may lag the clock by a tick.
    now = started - 0.01
    # A matrix sets this to its own start, so that its cells share one upgrade of each base.
    since = float(os.environ.get("CUDAKILN_UPGRADE_SINCE") or now)
    upgrades = args.upgrade or args.upgrade_system
    freshness = Freshness(everything=now if args.no_cache else 0, system=since if upgrades else 0)
    options = BuildOptions(
        policy_of(args), freshness, offline=args.offline, smoke=not args.no_smoke, verbose=args.verbose, here=args.here
    )
    print_build(build_order(order_of(args), catalog_of(args), options, tell), args, started, {})
    return 0


def print_build(built: "Built", args: argparse.Namespace, started: float, more: dict[str, Any]) -> None:
    from cudakiln.engines.apptainer import find_apptainer

    plan, link, engine = built.plan, built.build.link, find_apptainer()
    if plan.spec.engine == "docker" or engine is None:
        image = f"cudakiln:{plan.name}"
        udev = "-v /run/udev:/run/udev:ro " if os.path.isdir("/run/udev") else ""
        command = f"docker run --rm {udev}{image} test_cuda"
    else:
        image, command = str(link / "image.sif"), engine.command_line(link / "image.sif")
    tell(f"Done in {time.time() - started:.1f} s. Test it here with:\n  {command}")
    if args.json:
        result = {"image": image, "folder": str(built.build.folder), "built": built.is_new, "changes": built.changes}
        print_json(plan.as_json() | result | {"tested": built.build.record["tested"]} | more)
    else:
        print(image)


COMMAND = Command(
    "build",
    "Plan, lock, build and smoke-test an image, and publish it if it passes.",
    run,
    (
        *SPEC_OPTIONS,
        *LOCK_OPTIONS,
        Option("no-smoke", "publish without running test_cuda, marked as untested", "switch"),
        Option("no-cache", "run every layer and every check again", "switch"),
        Option("here", "build on this host, even where the site wants builds in a job", "switch"),
        VERBOSE_OPTION,
    ),
)
