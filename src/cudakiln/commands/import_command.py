"""`import`: turn an environment file into a spec."""

import argparse
import os
import sys

from cudakiln.commands.request import SET_OPTIONS, names_in
from cudakiln.commands.table import Command, Option, catalog_of, print_json, tell


def run(args: argparse.Namespace) -> int:
    from cudakiln.formats.documents import dump_yaml
    from cudakiln.project.contents import ReadOptions
    from cudakiln.workflows.environments import folder_of, load_environment
    from cudakiln.workflows.importing import as_json, as_spec_keys

    environment = load_environment(args.file, catalog_of(args), ReadOptions(names_in(args.extra), names_in(args.group)))
    if os.path.isdir(args.file):
        tell(f"Read {', '.join(environment.used)}.")
    for remark in environment.remarks():
        tell(remark)
    if args.json:
        print_json(as_json(environment))
    else:
        # A spec is read as UTF-8, whatever this terminal's encoding is.
        sys.stdout.buffer.write(dump_yaml(as_spec_keys(environment, folder_of(args.file))).encode())
    return 0


COMMAND = Command(
    "import",
    "Turn an environment file into a spec, on stdout.",
    run,
    (
        Option("file", "a project's folder; its environment, lock or Docker file; or - for stdin", "argument"),
        *SET_OPTIONS,
    ),
)
