import argparse
import json
import os
from pathlib import Path
from typing import TYPE_CHECKING

from cudakiln.commands.request import LOCK_OPTIONS
from cudakiln.commands.table import Command, Option, catalog_of, print_json, tell
from cudakiln.model.errors import Refusal

if TYPE_CHECKING:
    from cudakiln.catalog import Catalog
    from cudakiln.host.own_files import OwnFile
    from cudakiln.model.matrix import CellResult, Planned
    from cudakiln.workflows.matrices import MatrixFile

# The cells have different packages, so a name that one of them lacks would fail it.
_LOCK_OPTIONS = tuple(option for option in LOCK_OPTIONS if option.name != "upgrade-package")
# Each report's suffix, and a pattern for its start.
_REPORTS = {
    "markdown": ("md", r"## .*\n\n.*\n\n\| Cell \| Result \| Time \| Note \|"),
    "junit": ("xml", r'<\?xml .*\n<testsuites><testsuite tests="\d+" failures="\d+" errors="0" skipped="\d+" name='),
}


def run(args: argparse.Namespace) -> int:
    from cudakiln.matrix.groups import select
    from cudakiln.matrix.plans import github_matrix, grid, listing
    from cudakiln.workflows.matrices import load_matrix

    _check(args)
    catalog = catalog_of(args)
    matrix = load_matrix(args.file, catalog, args.output, upgrade=args.upgrade)
    for remark in matrix.remarks:
        tell(remark)
    planned = select(matrix.planned, args.only, None)
    acts = args.render or args.lock or args.build
    mistakes = [each for each in planned.refused if each.is_mistake]
    if (mistakes and not acts) or (not planned.groups and (acts or args.format)):
        first = (mistakes or planned.refused)[0]
        lead = "" if planned.groups or mistakes else "No cell fits. "
        raise Refusal(first.error.cause, f"{lead}{first.cell.name}: {first.error.message}", first.error.fix)
    planned = select(planned, (), args.shard)
    if acts:
        return _act(args, matrix, planned, catalog)
    if args.format == "github":
        # One line, as $GITHUB_OUTPUT takes it.
        print(json.dumps(github_matrix(planned)))
    elif args.format == "slurm":
        script = _slurm(args, matrix, planned, catalog)
        print_json({"script": script}) if args.json else print(script)
    elif args.json:
        print_json(listing(planned) | {"locks": str(matrix.locks)})
    else:
        print(grid(planned))
    return 0


def _check(args: argparse.Namespace) -> None:
    def refuse(message: str, fix: str = "Give one of them.") -> Refusal:
        return Refusal("invalid-input", message, fix)

    if len(actions := [f"--{name}" for name in ("render", "lock", "build", "format") if getattr(args, name)]) > 1:
        raise refuse(f"{' and '.join(actions)} don't go together.")
    if args.locked and (args.upgrade or args.upgrade_system):
        raise refuse("--locked forbids what an upgrade asks for.")
    if args.format == "slurm" and args.shard:
        raise refuse("A job array makes its own shards.", "Drop --shard.")
    if (flags := _lock_flags(args)) and not (args.lock or args.build or args.format == "slurm"):
        raise refuse(f"{flags[0]} does nothing on its own.", "Add --build or --lock.")
    if args.jobs is not None and not (args.jobs.isdecimal() and len(args.jobs) < 5 and int(args.jobs) > 0):
        raise refuse(f"--jobs can't be {args.jobs!r}.", "Give a number from 1 to 9999.")


def _lock_flags(args: argparse.Namespace) -> list[str]:
    return [f"--{option.name}" for option in _LOCK_OPTIONS if getattr(args, option.dest)]


def _passed_on(args: argparse.Namespace, catalog: "Catalog") -> list[str]:
    return [*_lock_flags(args), *(f"--overlay={root}" for root in catalog.roots[1:])]


def _slurm(args: argparse.Namespace, matrix: "MatrixFile", planned: "Planned", catalog: "Catalog") -> str:
    from cudakiln.host.folders import cache_folder, config_folder
    from cudakiln.matrix.plans import slurm_array
    from cudakiln.matrix.run import CUDAKILN

    command = [*CUDAKILN, "matrix", *([str(matrix.path)] if args.file else []), "--build", *_passed_on(args, catalog)]
    command += [f"--only={pattern}" for pattern in args.only]
    if args.output:
        command.append(f"--output={args.output}")
    variables = {"CUDAKILN_CACHE_DIR": str(cache_folder()), "CUDAKILN_CONFIG_DIR": str(config_folder())}
    if settings := os.environ.get("CUDAKILN_SETTINGS"):
        variables["CUDAKILN_SETTINGS"] = settings
    return slurm_array(len(planned.groups), args.jobs and int(args.jobs), command, os.getcwd(), variables, catalog)


def _act(args: argparse.Namespace, matrix: "MatrixFile", planned: "Planned", catalog: "Catalog") -> int:
    from cudakiln.matrix.results import terminal
    from cudakiln.matrix.run import MatrixRun, render_cells
    from cudakiln.model.matrix import CellResult

    # Before hours of work, not after.
    for report in _usual_reports(args, matrix).values():
        report.check()
    if args.render:
        done = render_cells(planned.groups, catalog, tell)
    else:
        work = MatrixRun("build" if args.build else "lock", _passed_on(args, catalog), matrix.locks, tell)
        done = work.all(planned.groups, int(args.jobs or 1))
    for each in planned.refused:
        done.append(CellResult(each.cell.name, "failed" if each.is_mistake else "unfit", error=each.error))
    by_name = {result.name: result for result in done}
    results = [by_name[cell.name] for cell in planned.cells]
    reports = _write_reports(args, matrix, results)
    if args.json:
        print_json({"cells": [result.as_json() for result in results], "locks": str(matrix.locks), **reports})
    else:
        print(terminal(results))
    return int(any(result.status == "failed" for result in results))


def _title(args: argparse.Namespace, matrix: "MatrixFile") -> str:
    """Shards name their reports apart, as they may share the folder."""
    return matrix.path.stem + (f"-{args.shard.replace('/', '-of-')}" if args.shard else "")


def _usual_reports(args: argparse.Namespace, matrix: "MatrixFile") -> dict[str, "OwnFile"]:
    """A build always leaves both. One that the user gives a place for is written there, whatever that holds."""
    from cudakiln.host.own_files import OwnFile

    stem = Path(matrix.planned.cells[0].spec.output, f"{_title(args, matrix)}.summary").expanduser()
    return {
        kind: OwnFile(Path(f"{stem}.{suffix}"), f"name another file with --{kind}", earlier)
        for kind, (suffix, earlier) in _REPORTS.items()
        if args.build and not getattr(args, kind)
    }


def _write_reports(args: argparse.Namespace, matrix: "MatrixFile", results: list["CellResult"]) -> dict[str, str]:
    from cudakiln.host.files import write_text
    from cudakiln.matrix.results import junit, markdown

    usual, title, written = _usual_reports(args, matrix), _title(args, matrix), {}
    for kind, render in (("markdown", markdown), ("junit", junit)):
        if kind in usual:
            usual[kind].write(render(results, title))
            written[kind] = str(usual[kind].path)
        elif name := getattr(args, kind):
            write_text(Path(name).expanduser(), render(results, title))
            written[kind] = name
    if written:
        tell(f"The summary is in {' and '.join(written.values())}.")
    return written


COMMAND = Command(
    "matrix",
    "Cross bases, CUDA releases, drivers, frameworks and engines. Show what fits, or render, lock or build it all.",
    run,
    (
        Option("file", "a matrix file (default: our own definitions/matrix.yaml)", "optional-argument"),
        Option("render", "write every cell's recipes", "switch"),
        Option("lock", "write every cell's lock, beside the matrix file", "switch"),
        Option("build", "build every cell that is not up to date", "switch"),
        Option("format", "print a GitHub Actions matrix or a Slurm job array", choices=("github", "slurm")),
        Option("jobs", "how many cells to build at once (default: 1; in a job array, all)", metavar="N"),
        Option("only", "these cells alone, by name or by a pattern such as 'rocky9-*'; repeats", "repeated", "NAME"),
        Option("shard", "this share of the builds, such as 2/4", metavar="I/N"),
        *_LOCK_OPTIONS,
        Option("output", "where builds go (default: images)", metavar="DIR"),
        Option("markdown", "where the summary goes (default: OUTPUT/MATRIX.summary.md)", metavar="FILE"),
        Option("junit", "where it goes as JUnit (default: OUTPUT/MATRIX.summary.xml)", metavar="FILE"),
    ),
)
