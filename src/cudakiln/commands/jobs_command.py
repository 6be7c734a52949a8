"""`jobs`: what this project has submitted."""

import argparse
import dataclasses
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from cudakiln.commands.table import Command, Option, catalog_of, print_json, tell
from cudakiln.model.errors import KilnError, Refusal, unknown

if TYPE_CHECKING:
    from cudakiln.catalog import Catalog
    from cudakiln.host.job_records import JobRecord

_ENDED_SHOWN = 20


def run(args: argparse.Namespace) -> int:
    from cudakiln.cluster.queues import has_ended
    from cudakiln.commands.submit_command import follow_to_the_end
    from cudakiln.host.job_records import read_records
    from cudakiln.host.login_node import connect
    from cudakiln.workflows.current import find_project
    from cudakiln.workflows.following import cancel

    project, catalog = (find_project(None).folder or Path.cwd()).resolve(), catalog_of(args)
    records = read_records(project)
    if args.follow and args.cancel:
        raise Refusal("invalid-input", "--follow and --cancel don't go together.", "Give one of them.")
    if args.follow:
        record = _named(args.follow, records)
        return follow_to_the_end(project, record, connect(record.host), catalog, {} if args.json else None)
    if args.cancel:
        record = _named(args.cancel, records)
        # The scheduler may have given an old job's number to another since.
        (record,) = _current(project, [dataclasses.replace(record, asked=0)], catalog)
        if not has_ended(record.state):
            cancel(project, record, connect(record.host))
        tell(f"Job {record.id} has ended already." if has_ended(record.state) else f"Job {record.id} is cancelled.")
        if args.json:
            print_json({"id": record.id, "cancelled": not has_ended(record.state)})
        return 0
    records = _current(project, records, catalog)
    if args.json:
        print_json({"jobs": [dataclasses.asdict(each) for each in records]})
    elif records:
        recent = records if args.all else records[-_ENDED_SHOWN:]
        print(_table([each for each in records if each in recent or not has_ended(each.state)]))
    else:
        tell("This project has no jobs. `cudakiln submit -- COMMAND` starts one.")
    return 0


def _named(number: str, records: "list[JobRecord]") -> "JobRecord":
    fitting = [each for each in records if number in ("last", each.id, each.id.partition(".")[0], each.name)]
    if not records:
        raise Refusal("file-missing", "This project has no jobs.", "Run this in the folder that you submitted from.")
    if not fitting:
        raise unknown("job", number, [each.id for each in records[-10:]])
    hosts = {each.host for each in fitting}
    if number != "last" and len(hosts) > 1:
        names = ", ".join(f"{each.name} ({each.host or 'here'})" for each in fitting)
        raise Refusal("invalid-input", f"Jobs of several clusters have the number {number}.", f"Name one of {names}.")
    return fitting[-1]


def _current(project: Path, records: "list[JobRecord]", catalog: "Catalog") -> "list[JobRecord]":
    from cudakiln.cluster.queues import has_ended
    from cudakiln.host.login_node import connect
    from cudakiln.workflows.following import refreshed

    unfinished = [each for each in records if not has_ended(each.state)]
    newer: dict[str, JobRecord] = {}
    for host, scheduler in dict.fromkeys((each.host, each.scheduler) for each in unfinished):
        theirs = [each for each in unfinished if (each.host, each.scheduler) == (host, scheduler)]
        try:
            newer |= {each.name: each for each in refreshed(project, theirs, connect(host), catalog, tell)}
        except KilnError as error:
            tell(f"warning ({error.cause}): {error.message} Its jobs are shown as they were last seen.")
    return [newer.get(each.name, each) for each in records]


def _table(records: "list[JobRecord]") -> str:
    from cudakiln.render.columns import columns

    rows = [("JOB", "STATE", "SUBMITTED", "HOST", "IMAGE", "CODE", "COMMAND")]
    for each in records:
        state = f"{each.state} ({each.status})" if each.status else each.state
        when = f"{datetime.fromisoformat(each.submitted).astimezone():%Y-%m-%d %H:%M}"
        command = " ".join(each.command.split())[:60]
        rows.append((each.id, state, when, each.host or "here", each.image or "", (each.code or "live")[:8], command))
    return columns(rows)


COMMAND = Command(
    "jobs",
    "List the jobs that this project has submitted, or follow or cancel one.",
    run,
    (
        Option(
            "follow", "print this job's log until it ends, and end with its status; `last` is the newest", metavar="JOB"
        ),
        Option("cancel", "cancel this job", metavar="JOB"),
        Option("all", f"list more than the last {_ENDED_SHOWN} that have ended", "switch"),
    ),
)
