"""`init`: write a short spec that points at a project's own files."""

import argparse
import dataclasses
from pathlib import Path

from cudakiln.commands.request import SPEC_OPTIONS, flags_of
from cudakiln.commands.table import Command, Option, catalog_of, print_json, tell


def run(args: argparse.Namespace) -> int:
    from cudakiln.workflows.starting import start_project

    folder = Path(args.dir or ".").expanduser()
    started = start_project(folder, flags_of(args), catalog_of(args), tell, force=args.force)
    tell(f"Wrote {started.path}. Next: {'' if folder == Path() else f'in {folder}, '}`cudakiln build`.")
    if args.json:
        environment, plan = started.environment, started.plan.as_json() if started.plan else None
        print_json({"path": str(started.path), "used": environment.used, "changes": environment.changes, "plan": plan})
    else:
        print(started.path)
    return 0


COMMAND = Command(
    "init",
    "Write a spec that points at a project's own files.",
    run,
    (
        Option("dir", "the project's folder (default: this one)", "optional-argument"),
        *(
            dataclasses.replace(each, help="the file to read (default: the best in the folder)")
            if each.name == "env"
            else each
            for each in SPEC_OPTIONS
            if each.name != "spec"
        ),
        Option("force", "replace the folder's spec", "switch"),
    ),
)
