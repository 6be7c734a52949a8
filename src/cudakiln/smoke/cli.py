"""The test_cuda command: options in, results out."""

from __future__ import annotations

import argparse
import contextlib
import difflib
import json
import os
import signal
import sys
from pathlib import Path
from typing import Any, NoReturn

from .context import numbers
from .launcher import find_rank
from .registry import CHECKS, Check, checks_for
from .report import count, format_junit, format_table
from .runner import QUICK_TIMEOUT, SLOW_TIMEOUT, Options, Runner


class Refusal(Exception):
    def __init__(self, message: str, fix: str, cause: str = "bad-option") -> None:
        super().__init__(message)
        self.error = {"cause": cause, "message": message, "fix": fix}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise Refusal(message, "See `test_cuda --help`.")


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="test_cuda",
        description="Test this image's toolkit and frameworks, and the node's GPUs where there are any.",
        epilog=f"Checks: {', '.join(check.name for check in CHECKS)}. A failure exits 1, and bad input 2.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("--json", action="store_true", help="print one JSON object")
    add("--only", action="append", default=[], metavar="NAME", help="run these checks alone; repeat, or use commas")
    add("--skip", action="append", default=[], metavar="NAME", help="leave these checks out")
    add("--quick", action="store_true", help="leave out the slow checks, as at the start of a job")
    add("--require-gpu", action="store_true", help="fail when there is no usable GPU")
    add("--junit", metavar="FILE", help="also write a JUnit XML report")
    add("--io-dir", metavar="DIR", help="do the aio and GDS round trips in this folder")
    add(
        "--timeout",
        type=float,
        metavar="SECONDS",
        help=f"the limit for each check (default {QUICK_TIMEOUT:g}, and {SLOW_TIMEOUT:g} for a slow one)",
    )
    add("--builder", action="store_true", help="a GPU that is not the image's target never fails the run")
    return parser


def _load_image() -> dict[str, Any]:
    path = Path(os.environ.get("CUDAKILN_IMAGE_JSON") or Path(__file__).resolve().parents[1] / "image.json")
    fix = "Run test_cuda in an image that cudakiln built, or name its image.json in CUDAKILN_IMAGE_JSON."
    try:
        image = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise Refusal(f"cannot read {path}: {error}", fix, "bad-file") from None
    if not isinstance(image, dict) or not numbers(image.get("cuda")):
        raise Refusal(f"{path} names no CUDA release", fix, "bad-file")
    return image


def _names(values: list[str]) -> set[str]:
    known = [check.name for check in CHECKS]
    words = [word for value in values for word in value.replace(",", " ").split() or [value]]
    names = [word.lower().replace("_", "-") for word in words]
    for word, name in zip(words, names):
        if name not in known:
            nearest = difflib.get_close_matches(name, known, 1, 0.5)
            hint = f"Did you mean {nearest[0]}? " if nearest else ""
            raise Refusal(f"there is no check named {word!r}", f"{hint}The checks are {', '.join(known)}.")
    return set(names)


def _select(image: dict[str, Any], flags: argparse.Namespace) -> list[Check]:
    only, skipped = _names(flags.only), _names(flags.skip)

    def wanted(check: Check) -> bool:
        if check.name == "driver" and flags.require_gpu:
            return True
        return check.name not in skipped and (check.name in only if only else not (flags.quick and check.slow))

    chosen = [check for check in checks_for(image) if wanted(check)]
    if not chosen:
        raise Refusal("--skip leaves no check to run", "Drop a name from --skip.")
    return chosen


def _options(flags: argparse.Namespace, checks: list[Check]) -> Options:
    if flags.timeout is not None and not 0 < flags.timeout <= 86400:
        raise Refusal("--timeout must be above 0 and at most 86400 seconds", "Try --timeout 600.")
    if flags.io_dir is not None:
        _require_writable(flags.io_dir, "--io-dir")
    if flags.junit is not None:
        _require_writable(os.path.dirname(flags.junit) or ".", "--junit")
        if not flags.junit or os.path.isdir(flags.junit):
            raise Refusal(f"--junit: {flags.junit!r} is not a file name", "Try --junit report.xml.")
    return Options(
        require_gpu=flags.require_gpu,
        builder=flags.builder,
        io_dir=flags.io_dir and os.path.abspath(flags.io_dir),
        timeout=flags.timeout,
        driver_unseen="driver" not in {check.name for check in checks} | _names(flags.skip),
    )


def _require_writable(folder: str, flag: str) -> None:
    if not os.path.isdir(folder) or not os.access(folder, os.W_OK | os.X_OK):
        raise Refusal(
            f"{flag}: {folder!r} is not a folder that can be written to from this container",
            "Bind it in with --bind (Apptainer, Singularity) or -v (Docker).",
        )


def _run(flags: argparse.Namespace) -> int:
    image = _load_image()
    checks = _select(image, flags)
    results = []
    with contextlib.closing(Runner(image, checks, _options(flags, checks)).results()) as stream:
        for result in stream:
            results.append(result)
            place = f"[{len(results)}/{len(checks)}]"
            print(f"{place} {result['name']}: {result['status']} ({result['seconds']:.1f}s)", file=sys.stderr)
    print(json.dumps({"checks": results}) if flags.json else format_table(results), flush=True)
    if flags.junit:
        path, rank = Path(flags.junit), find_rank(os.environ)
        if rank and rank.index:
            path = path.with_name(f"{path.stem}.rank{rank.index}{path.suffix}")
        try:
            path.write_text(format_junit(results, image.get("name", "")), encoding="utf-8")
        except OSError as error:
            print(f"test_cuda: cannot write {path}: {error.strerror}", file=sys.stderr)
            return 1
    return 1 if count(results, "fail") else 0


def main(arguments: list[str]) -> int:
    # Leaving by an exception stops the running check and removes the scratch folder.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda number, frame: sys.exit(128 + number))
    try:
        return _run(_parser().parse_args(arguments))
    except Refusal as refusal:
        print(f"test_cuda: {refusal}\n{refusal.error['fix']}", file=sys.stderr)
        if "--json" in arguments:
            print(json.dumps({"error": refusal.error}))
        return 2
