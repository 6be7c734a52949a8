"""`import`: turn an environment file into a spec."""

import argparse
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cudakiln.commands.request import SET_OPTIONS, names_in
from cudakiln.commands.table import Command, Option, catalog_of, print_json, tell

if TYPE_CHECKING:
    from cudakiln.readers.environment import Environment


def run(args: argparse.Namespace) -> int:
    import dataclasses

    from cudakiln.commands.environments import folder_of, load_environment, remarks_on
    from cudakiln.readers.documents import dump_yaml
    from cudakiln.readers.packages import Options

    options = Options(2, names_in(args.extra), names_in(args.group))
    environment = load_environment(args.file, catalog_of(args), options)
    if os.path.isdir(args.file):
        tell(f"Read {', '.join(environment.used)}.")
    for change in remarks_on(environment):
        tell(change)
    if not args.json:
        # A spec is read as UTF-8, whatever this terminal's encoding is.
        sys.stdout.buffer.write(dump_yaml(_as_written(environment, folder_of(args.file))).encode())
        return 0
    tested = {
        name: request.partition("==")[2].split(",")[0].removesuffix(".*")
        for name, request in environment.tested_requests.items()
    }
    shown = {
        "python": environment.python or environment.tested_python,
        "frameworks": environment.frameworks | tested,
        # Every package that pip installs; `compiled` says which of them are built against torch.
        "pip": [*environment.pip, *environment.compiled],
    }
    print_json({key: value for key, value in dataclasses.asdict(environment).items() if key != "version"} | shown)
    return 0


def _as_written(environment: "Environment", folder: Path) -> dict[str, Any]:
    """A spec to save in the current folder. It has no `env`, so it means the same in every version."""
    from cudakiln.commands.environment_plans import as_spec, with_tested
    from cudakiln.commands.request import anchored
    from cudakiln.readers.environment import SPEC_LISTS, SPEC_MAPPINGS
    from cudakiln.readers.spec_file import as_written

    spec = anchored(as_spec(environment), Path(os.path.relpath(folder)))
    written: dict[str, Any] = {
        "version": 1,
        "base": environment.base,
        "cuda": spec.cuda,
        "python": spec.python or environment.tested_python,
        "python_range": environment.python_range,
        "frameworks": list(with_tested(spec.frameworks or (), environment, tuple(environment.tested_requests))),
    }
    written |= {key: as_written(getattr(spec, key)) for key in (*SPEC_MAPPINGS, *SPEC_LISTS)}
    return {key: value for key, value in written.items() if value}


COMMAND = Command(
    "import",
    "Turn an environment file into a spec, on stdout.",
    run,
    (
        Option("file", "a project's folder; its environment, lock or Docker file; or - for stdin", "argument"),
        *SET_OPTIONS,
    ),
)
