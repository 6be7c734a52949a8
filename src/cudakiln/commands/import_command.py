"""`import`: turn an environment file into a spec."""

import argparse
from typing import TYPE_CHECKING, Any

from cudakiln.commands.table import Command, Option, catalog_of, print_json, tell

if TYPE_CHECKING:
    from cudakiln.readers.environment import Environment


def run(args: argparse.Namespace) -> int:
    import dataclasses

    from cudakiln.commands.environments import load_environment
    from cudakiln.readers.documents import dump_yaml

    environment = load_environment(args.file, catalog_of(args))
    for change in environment.changes:
        tell(change)
    if args.json:
        # `pip` is every package that pip installs; `compiled` says which of them are built against torch.
        print_json(dataclasses.asdict(environment) | {"pip": [*environment.pip, *environment.compiled]})
        return 0
    if environment.python_range:
        print(
            f"# The file asks for Python {environment.python_range}; set `python` if the plan's choice is outside that."
        )
    print(dump_yaml(_as_spec(environment)), end="")
    return 0


def _as_spec(environment: "Environment") -> dict[str, Any]:
    spec: dict[str, Any] = {"version": 1, "cuda": environment.cuda, "python": environment.python}
    spec["frameworks"] = list(environment.framework_requests) or ["none"]
    spec |= {key: list(getattr(environment, key)) for key in ("channels", "conda", "indexes", "pip", "compiled")}
    return {key: value for key, value in spec.items() if value}


COMMAND = Command(
    "import",
    "Turn an environment file into a spec, on stdout.",
    run,
    (Option("file", "environment.yml, requirements.txt, pyproject.toml, a package list, or - for stdin", "argument"),),
)
