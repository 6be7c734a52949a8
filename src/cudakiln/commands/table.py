"""One table of commands and options, from which both `cudakiln X` and `invoke X` are made."""

import argparse
import importlib
import json
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from cudakiln.catalog import Catalog

# Each has a module here with a COMMAND. A module imports what its work needs inside `run`, so that help stays quick.
NAMES = (
    *("build", "plan", "render", "lock", "smoke", "list", "target", "import"),
    *("doctor", "explain", "matrix", "push", "job", "rollback", "cache"),
)


@dataclass(frozen=True)
class Option:
    name: str
    help: str
    # An argument is positional for cudakiln, and a flag for invoke, which has no optional positionals.
    kind: Literal["value", "switch", "repeated", "argument", "optional-argument"] = "value"
    metavar: str | None = None
    choices: tuple[str, ...] = ()

    @property
    def dest(self) -> str:
        return self.name.replace("-", "_")


@dataclass(frozen=True)
class Command:
    name: str
    help: str
    run: Callable[[argparse.Namespace], int]
    options: tuple[Option, ...] = ()

    @property
    def all_options(self) -> tuple[Option, ...]:
        return (*self.options, *_EVERYWHERE)


_EVERYWHERE = (
    Option("json", "print one JSON object on stdout", "switch"),
    Option("overlay", "lay a site's definitions/ and templates/ over ours", "repeated", "DIR"),
    Option("traceback", "show the Python traceback of an error", "switch"),
)


def commands() -> list[Command]:
    return [importlib.import_module(f"cudakiln.commands.{name}_command").COMMAND for name in NAMES]


def catalog_of(args: argparse.Namespace) -> "Catalog":
    from cudakiln.catalog import Catalog

    return Catalog([Path(folder).expanduser().absolute() for folder in args.overlay])


def print_json(data: Any) -> None:
    print(json.dumps(data, indent=2))


def tell(message: str) -> None:
    """Progress and remarks go to stderr; stdout is for the result."""
    print(message, file=sys.stderr, flush=True)
