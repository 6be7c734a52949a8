"""One table of commands and options, from which both `cudakiln X` and `invoke X` are made."""

import argparse
import importlib
import json
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from cudakiln.catalog import Catalog

# Each has a module here with a COMMAND. A module imports what its work needs inside `run`, so that help stays quick.
NAMES = (
    *("target", "init", "build", "run", "shell", "submit", "jobs", "job", "add", "remove", "diff"),
    *("plan", "lock", "render", "import", "list", "rollback", "cache"),
    *("smoke", "doctor", "explain", "matrix", "push", "verify"),
)


@dataclass(frozen=True)
class Option:
    name: str
    help: str
    # An argument is positional for cudakiln, and a flag for invoke, which has no optional positionals.
    # `arguments` are one or more of them, and `rest` is all that follows `--`.
    kind: Literal["value", "switch", "repeated", "argument", "optional-argument", "arguments", "rest"] = "value"
    metavar: str | None = None
    choices: tuple[str, ...] = ()

    @property
    def dest(self) -> str:
        return self.name.replace("-", "_")

    @property
    def default(self) -> Any:
        """Its value where it is not given."""
        return {"switch": False, "repeated": []}.get(self.kind)

    @property
    def placeholder(self) -> str:
        """What stands for its value in the help."""
        return self.metavar or "|".join(self.choices) or self.dest.upper()

    @property
    def is_flag(self) -> bool:
        return self.kind in ("value", "switch", "repeated")


@dataclass(frozen=True)
class Command:
    name: str
    help: str
    run: Callable[[argparse.Namespace], int]
    options: tuple[Option, ...] = ()

    @property
    def all_options(self) -> tuple[Option, ...]:
        return (*self.options, *EVERYWHERE)

    @property
    def rest(self) -> Option | None:
        return next((option for option in self.options if option.kind == "rest"), None)

    def words(self, values: Mapping[str, Any], rest: Sequence[str] = ()) -> list[str]:
        """The command line that gives these values, which are by each option's `dest`."""
        flags, arguments = [], []
        for option in self.all_options:
            value = values.get(option.dest)
            if value is None or value is False or option.kind == "rest":
                continue
            items = value if isinstance(value, list) else [value]
            if option.kind == "switch":
                flags.append(f"--{option.name}")
            elif option.is_flag:
                flags += [f"--{option.name}={item}" for item in items]
            else:
                arguments += items
        if self.rest:
            return [self.name, *flags, *arguments, "--", *rest]
        return [self.name, *flags, *(["--", *arguments, *rest] if arguments or rest else [])]


OUTPUT_OPTION = Option("output", "where the builds are (default: the spec's, or images)", metavar="DIR")
EVERYWHERE = (
    Option("json", "print one JSON object on stdout", "switch"),
    Option("overlay", "lay a site's definitions/ and templates/ over ours", "repeated", "DIR"),
    Option("traceback", "show the Python traceback of an error", "switch"),
)


def command_named(name: str) -> Command:
    command: Command = importlib.import_module(f"cudakiln.commands.{name}_command").COMMAND
    return command


def commands() -> list[Command]:
    return [command_named(name) for name in NAMES]


def catalog_of(args: argparse.Namespace) -> "Catalog":
    from cudakiln.catalog import Catalog

    return Catalog([Path(folder).expanduser().absolute() for folder in args.overlay])


def print_json(data: Any) -> None:
    print(json.dumps(data, indent=2))


def tell(message: str) -> None:
    """Progress and remarks go to stderr; stdout is for the result."""
    print(message, file=sys.stderr, flush=True)
