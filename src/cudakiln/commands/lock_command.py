import argparse
import dataclasses

from cudakiln.commands.request import LOCK_OPTIONS, SPEC_OPTIONS, VERBOSE_OPTION, order_of, policy_of
from cudakiln.commands.table import Command, Option, catalog_of, print_json, tell


def run(args: argparse.Namespace) -> int:
    from cudakiln.build.pipeline import BuildOptions
    from cudakiln.build.publish.changes import describe
    from cudakiln.workflows.building import lock_order

    options = BuildOptions(policy_of(args), offline=args.offline, verbose=args.explain or args.verbose)
    locked = lock_order(order_of(args), catalog_of(args), options, tell)
    plan, lock, report = locked.settled.plan, locked.settled.lock, locked.settled.report
    if args.explain and not report.choices:
        for name, build in lock.chose.frameworks.items():
            tell(f"{name} {build.version}: {build.why}")
    tell(f"{len(lock.packages)} archives, {sum(package.size for package in lock.packages) / 1e9:.2f} GB.")
    if locked.changes is not None:
        tell(f"Changed:\n{describe(locked.changes)}" if locked.changes else "No package changed.")
    if args.json:
        warnings = [{"cause": each.cause, "message": each.message} for each in report.warnings]
        contents = dataclasses.asdict(lock) | {"cuda": lock.chose.cuda, "glibc": lock.chose.glibc}
        print_json({"path": str(locked.path), **contents, "plan": plan.as_json(), "warnings": warnings})
    else:
        print(locked.path)
    return 0


COMMAND = Command(
    "lock",
    "Resolve every archive to a version and a hash.",
    run,
    (*SPEC_OPTIONS, *LOCK_OPTIONS, Option("explain", "show each trial, and why it failed", "switch"), VERBOSE_OPTION),
)
