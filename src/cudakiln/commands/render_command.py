import argparse

from cudakiln.commands.request import LOCK_OPTIONS, SPEC_OPTIONS, order_of, policy_of
from cudakiln.commands.table import Command, Option, catalog_of, print_json, tell


def run(args: argparse.Namespace) -> int:
    from cudakiln.workflows.rendering import render_order, render_with_inputs

    order, catalog = order_of(args), catalog_of(args)
    if args.fetch:
        plan, folder = render_with_inputs(order, catalog, tell, policy_of(args), offline=args.offline)
    else:
        plan, folder = render_order(order, catalog, tell, upgrade=args.upgrade)
    if args.json:
        print_json(plan.as_json() | {"folder": str(folder)})
    else:
        print(folder)
    return 0


COMMAND = Command(
    "render",
    "Write the definition file, the Dockerfile and their layers to OUTPUT/recipes/NAME. Needs no network.",
    run,
    (*SPEC_OPTIONS, Option("fetch", "also lock, and stage inputs/ so that the folder builds", "switch"), *LOCK_OPTIONS),
)
