import argparse

from cudakiln.commands.add_command import EDIT_OPTIONS, edit
from cudakiln.commands.table import Command, Option


def run(args: argparse.Namespace) -> int:
    from cudakiln.workflows.draft import Draft

    return edit(args, Draft.remove)


COMMAND = Command(
    "remove",
    "Take packages out of the spec, then lock and build. A failure changes nothing.",
    run,
    (Option("packages", "their names; every list is searched by default", "arguments", "PACKAGE"), *EDIT_OPTIONS),
)
