"""The invoke entry: every cudakiln command, plus `check` and `bench` for developers."""

import inspect
import shlex
import sys
from pathlib import Path

from invoke import Collection, Exit, Task, task

from ci_tasks import ci
from cudakiln.cli import main
from cudakiln.commands.table import commands

PYTHON = shlex.quote(sys.executable)
# Python has no parameter of this name, so invoke gets it with a trailing underscore, which it drops from the flag.
RESERVED = {"from"}


def as_task(command):
    """An invoke task that hands its flags to the same parser as `cudakiln`."""
    options = {
        option.dest + "_" * (option.name in RESERVED): option for option in command.all_options if option.kind != "rest"
    }

    def body(_context, **values):
        # invoke joins what follows `--` into one string, which would lose its quoting.
        rest = sys.argv[sys.argv.index("--") + 1 :] if "--" in sys.argv else []
        if status := main(command.words({options[name].dest: value for name, value in values.items()}, rest)):
            raise Exit(code=status)

    kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
    parameters = [
        inspect.Parameter(name, kind, default=False if option.kind == "switch" else None)
        for name, option in options.items()
    ]
    body.__signature__ = inspect.Signature([inspect.Parameter("context", kind), *parameters])
    body.__doc__ = command.help
    return Task(
        body,
        name=command.name,
        positional=[],
        auto_shortflags=False,
        iterable=[name for name, option in options.items() if option.kind in ("repeated", "arguments")],
        help={name: option.help for name, option in options.items()},
    )


@task(
    help={
        "quick": "only what needs no image and no network; about a minute",
        "full": "also build and test the multi-gigabyte images",
    }
)
def check(context, quick=False, full=False):
    """Lint, check the types and run the tests."""
    if quick and full:
        raise Exit("Give --quick or --full, not both.", 2)
    for tool in ("ruff check .", "ruff format --check .", "mypy"):
        context.run(f"{PYTHON} -m {tool}", echo=True, in_stream=False)
    context.run(f"{shlex.quote(sys.prefix)}/bin/lint-imports", echo=True, in_stream=False)
    # A build uses several cores by itself, and the disk has room for one large image at a time.
    options = "-n 2 --dist loadgroup --durations 15"
    if quick:
        options = "-n auto --maxprocesses 8 -m 'not (full or image or network or slow)'"
    elif full:
        options = "-m ''"
    context.run(f"{PYTHON} -m pytest {options}", echo=True, in_stream=False)


@task(
    help={
        "case": "torch or vllm, each of which takes about an hour and 50 GB; or toolkit. The default is the first two",
        "plain_rounds": "how often the plain peer is timed, which is half of that hour",
    }
)
def bench(context, case=None, plain_rounds=3):
    """Measure our builds beside HPC Container Maker and `apptainer build`."""
    script = Path(__file__).with_name("benchmarks") / "build_speed.py"
    for each in [case] if case else ["torch", "vllm"]:
        words = [str(script), each, "--plain-rounds", str(plain_rounds)]
        context.run(f"{PYTHON} {shlex.join(words)}", in_stream=False)


namespace = Collection(check, bench, ci, *map(as_task, commands()))
