# PYTHON_ARGCOMPLETE_OK
"""The `cudakiln` command: parsing, and the one place where an error becomes a message and an exit status."""

import argparse
import contextlib
import errno
import os
import signal
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

from cudakiln import __version__
from cudakiln.commands.table import NAMES, Command, Option, command_named, commands, print_json, tell
from cudakiln.model.errors import KilnError, Refusal, did_you_mean, unknown


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise Refusal("invalid-input", f"{message[0].upper()}{message[1:]}.", f"See `{self.prog} --help`.")


class _Terminated(KeyboardInterrupt):
    """SIGTERM or a hang-up, which unwind as Ctrl-C does. Its argument is the signal."""


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    # Under nohup a hang-up is ignored, and must stay so.
    heeded = [each for each in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(each) != signal.SIG_IGN]
    previous = {each: signal.signal(each, _terminate) for each in heeded}
    try:
        has_dashes = "--" in words
        words, rest = _split(words)
        command, args = _parse(words)
        if command.rest:
            vars(args).update({command.rest.dest: rest, "after_dashes": has_dashes})
        return command.run(args)
    except KeyboardInterrupt as interruption:
        # After a hang-up there is no terminal to tell.
        with contextlib.suppress(OSError):
            tell("cudakiln: stopped.")
        return 128 + (int(interruption.args[0]) if isinstance(interruption, _Terminated) else signal.SIGINT)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except Exception as error:
        if "--traceback" in words:
            raise
        return _report(_as_kiln_error(error), "--json" in words)
    finally:
        for each, handler in previous.items():
            signal.signal(each, handler)


def _terminate(number: int, _: object) -> NoReturn:
    raise _Terminated(number)


def _split(words: list[str]) -> tuple[list[str], list[str]]:
    """Our own words, and those of the user's command. Without `--` it starts at the first that is not an option."""
    if not words or words[0] not in NAMES or not (command := command_named(words[0])).rest:
        return words, []
    if "--" in words:
        return words[: words.index("--")], words[words.index("--") + 1 :]
    with_values = {f"--{option.name}" for option in command.all_options if option.kind in ("value", "repeated")}
    place = 1
    while place < len(words) and words[place].startswith("-"):
        place += 2 if words[place] in with_values else 1
    return words[:place], words[place:]


def _parse(words: list[str]) -> tuple[Command, argparse.Namespace]:
    # Loading one command is quicker than loading all.
    needed = [command_named(words[0])] if words and words[0] in NAMES else commands()
    table = {command.name: command for command in needed}
    parser = _Parser(prog="cudakiln", description="Build CUDA images that fit your cluster, and test them from inside.")
    parser.add_argument("--version", action="version", version=f"cudakiln {__version__}")
    subparsers = parser.add_subparsers(dest="subcommand", metavar="COMMAND")
    for command in table.values():
        subparser = subparsers.add_parser(command.name, help=command.help, description=command.help, allow_abbrev=False)
        for option in command.all_options:
            _add(subparser, option)
    if "_ARGCOMPLETE" in os.environ:
        import argcomplete

        argcomplete.autocomplete(parser)
    if words and not words[0].startswith("-") and words[0] not in table:
        raise unknown("command", words[0], NAMES)
    args, strays = parser.parse_known_args(words or ["--help"])
    if args.subcommand is None:
        parser.error("give a command first")
    command = table[args.subcommand]
    if strays:
        flags = [f"--{option.name}" for option in command.all_options if option.is_flag]
        fix = f"{did_you_mean(strays[0], flags)}See `cudakiln {command.name} --help`."
        raise Refusal("invalid-input", f"`{command.name}` does not take {strays[0]!r}.", fix)
    if command.rest and (extra := getattr(args, command.rest.dest)):
        raise Refusal("invalid-input", f"`{command.name}` does not take {extra[0]!r}.", "Put -- before the command.")
    for option in command.options:
        value = getattr(args, option.dest)
        if option.choices and value is not None and value not in option.choices:
            raise unknown(option.name, value, option.choices)
    return command, args


def _add(parser: argparse.ArgumentParser, option: Option) -> None:
    settings: dict[str, Any] = {"help": option.help.replace("%", "%%")}
    if option.kind == "switch":
        settings["action"] = "store_true"
    else:
        settings["metavar"] = option.placeholder
    if option.choices:
        settings["type"] = str.lower
    if option.kind == "repeated":
        settings |= {"action": "append", "default": []}
    if option.kind == "optional-argument":
        settings["nargs"] = "?"
    if option.kind in ("arguments", "rest"):
        settings["nargs"] = "+" if option.kind == "arguments" else "*"
    action = parser.add_argument(f"--{option.name}" if option.is_flag else option.dest, **settings)
    if option.choices:
        action.completer = lambda **_: option.choices  # type: ignore[attr-defined]


def _as_kiln_error(error: Exception) -> KilnError:
    if isinstance(error, KilnError):
        return error
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return KilnError("no-space", f"The disk is full: {error}.", "Free space, or run `cudakiln cache prune`.")
    if isinstance(error, OSError):
        return KilnError("system-error", f"{error}.", "Check that path and its permissions.")
    return KilnError("internal-error", f"{type(error).__name__}: {error}", "Run again with --traceback, and report it.")


def _report(error: KilnError, as_json: bool) -> int:
    if as_json:
        print_json(error.as_json())
    tell(f"error ({error.cause}): {error.message}")
    if error.fix:
        tell(f"fix: {error.fix}")
    return error.exit_code
