"""`submit`: from the code as it is now to a job's log and status."""

import argparse
import dataclasses
import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cudakiln.commands import job_command
from cudakiln.commands.table import Command, Option, catalog_of, print_json, tell
from cudakiln.model.errors import KilnError, Refusal

if TYPE_CHECKING:
    from cudakiln.catalog import Catalog
    from cudakiln.host.job_records import JobRecord
    from cudakiln.host.login_node import LoginNode

# Those of `job` that only a file to keep has a use for.
_NOT_FOR_A_QUEUE = ("install", "prefix", "module-version", "transfer")


def run(args: argparse.Namespace) -> int:
    from cudakiln.host.logins import read_logins
    from cudakiln.workflows.job_sites import job_options, target_name
    from cudakiln.workflows.ready import ready_for_job
    from cudakiln.workflows.submitting import require_a_way, submit

    if bool(args.words) == bool(args.command):
        fix = "Put it after --, as in `cudakiln submit -- python train.py`, or give shell code as --command."
        raise Refusal("invalid-input", "`submit` needs one command.", fix)
    given = {option.name: getattr(args, option.dest) for option in COMMAND.options}
    given["command"] = args.command or shlex.join(args.words)
    catalog = catalog_of(args)
    options, login = job_options(given, catalog, tell), read_logins().get(target_name(given) or "")
    require_a_way(options, login, live=args.live)
    ready, options = ready_for_job(given, options, catalog, tell)
    job = submit(ready, options, login, catalog, tell, live=args.live)
    record, more = job.record, {"image_bytes_sent": job.image_bytes_sent}
    tell(f"Submitted job {record.id}{f' to {record.host}, in {record.project}' if record.host else ''}.")
    if not args.detach:
        return follow_to_the_end(job.project, record, job.node, catalog, more if args.json else None)
    if args.json:
        print_json(dataclasses.asdict(record) | more)
    else:
        print(record.id)
    return 0


def follow_to_the_end(
    project: Path, record: "JobRecord", node: "LoginNode", catalog: "Catalog", as_json: dict[str, Any] | None
) -> int:
    """Returns the job's status. With `as_json`, which has more keys for the result, the log goes to stderr."""
    from cudakiln.commands.findings import paragraph
    from cudakiln.workflows.following import Logs, follow

    stream = sys.stdout if as_json is None else sys.stderr

    def write(data: bytes) -> None:
        stream.buffer.write(data)
        stream.flush()

    logs, again = Logs(record, node, write), f"`cudakiln jobs --follow {record.id}`"
    try:
        record = follow(project, record, node, logs, catalog, tell)
    except KeyboardInterrupt:
        tell(f"Job {record.id} goes on. {again} follows it, and `cudakiln jobs --cancel {record.id}` ends it.")
        raise
    except KilnError as error:
        error.fix = f"The job was left alone. {again} follows it again."
        raise
    findings = logs.findings(catalog) if record.status else []
    for finding in findings:
        tell(paragraph(finding))
    tell(f"Job {record.id}: {record.state}{f', status {record.status}' if record.status else ''}.")
    if as_json is not None:
        print_json(dataclasses.asdict(record) | as_json | {"findings": list(map(dataclasses.asdict, findings))})
    return record.status or 0


COMMAND = Command(
    "submit",
    "Freeze the code, submit a job that runs it in the image, here or through ssh, and follow its log.",
    run,
    (
        *(option for option in job_command.COMMAND.options if option.name not in _NOT_FOR_A_QUEUE),
        Option("detach", "print the job's number, and do not follow it", "switch"),
        Option("live", "do not freeze the code: run what the folder holds when the job starts", "switch"),
        Option("words", "the program and its arguments", "rest", "-- COMMAND"),
    ),
)
