"""Watching submitted jobs. Their own files tell most, so the scheduler, which all of a site shares, is seldom asked."""

import dataclasses
import io
import re
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from shlex import quote

from cudakiln.catalog import Catalog
from cudakiln.cluster.queues import GONE, QUEUES, has_ended
from cudakiln.host.job_records import NEEDS_IMAGE, JobRecord, save_record
from cudakiln.host.login_node import LoginNode
from cudakiln.model.errors import KilnError
from cudakiln.model.finding import Finding
from cudakiln.workflows.specs import Say

# Seconds between two questions to the scheduler, and between two looks at a quiet log: at first, and at most.
_ASKING, _LOOKING = (10, 60), (0.5, 3)
_FAILED_CHECK = re.compile(r"(?m)^FAIL +\S+ +\S+ +(.*)\n +cause: (\S+)\n +fix: (.*)")
_CHUNK_BYTES, _EXPLAINED_BYTES = 2**22, 2**23


def refreshed(
    project: Path, records: Sequence[JobRecord], node: LoginNode, catalog: Catalog, say: Say, *, at_once: bool = False
) -> list[JobRecord]:
    """For unfinished jobs of one cluster. It is asked about all in one go, and not if it was a moment ago."""
    statuses = _statuses(records, node, "status")
    states = {each.id: _by_statuses(statuses[each.name]) for each in records if len(statuses[each.name]) >= each.tasks}
    now = time.time()
    unknown = [each for each in records if each.id not in states]
    is_due = any(at_once or not 0 <= now - each.asked < _ASKING[0] for each in unknown)
    if is_due:
        queue, numbers = QUEUES[records[0].scheduler], [each.id for each in unknown]
        answer = node.run(queue.ask(numbers), as_login=True, timeout=60)
        if answer.code:
            say(f"warning: the scheduler did not answer: {answer.stderr[-200:] or answer.text[-200:]}")
        else:
            states |= queue.states(answer.text, numbers)
            if any(has_ended(states[each]) for each in numbers):
                statuses = _statuses(records, node, "{status,stopped}")
    results = []
    for record in records:
        state = states.get(record.id, record.state)
        record = dataclasses.replace(record, state=state, asked=now if is_due else record.asked)
        if has_ended(state):
            record = _closed(record, statuses[record.name], node, catalog, say)
        save_record(project, record)
        results.append(record)
    return results


def _statuses(records: Sequence[JobRecord], node: LoginNode, files: str) -> dict[str, list[int]]:
    """A task writes `status-N` as it ends for good, and `stopped-N` where a signal ended it."""
    lines = (f"echo {quote(each.name)} $(cat -- {quote(each.folder)}/{files}-* 2> /dev/null)" for each in records)
    rows = [line.split() for line in node.must("\n".join(lines), "read the jobs' files").splitlines()]
    return {name: list(map(int, statuses)) for name, *statuses in rows}


def _by_statuses(statuses: list[int]) -> str:
    return "failed" if any(statuses) else "completed"


def _closed(record: JobRecord, statuses: list[int], node: LoginNode, catalog: Catalog, say: Say) -> JobRecord:
    from cudakiln.render.submitted import recovery_code

    is_whole = len(statuses) >= record.tasks
    script = f"rm -f -- {quote(record.folder)}/{NEEDS_IMAGE}\n"
    if record.project and not is_whole:
        script += recovery_code(Path(record.folder), Path(record.project), catalog)
    if said := node.run(script).stderr:
        say(said)
    state = _by_statuses(statuses) if is_whole and record.state == GONE else record.state
    return dataclasses.replace(record, state=state, status=max(statuses, default=0) or int(state != "completed"))


class Logs:
    """All of a job's logs, each read on from where it was left."""

    def __init__(self, record: JobRecord, node: LoginNode, write: Callable[[bytes], object]) -> None:
        self._record, self._node, self._write = record, node, write
        self._read: dict[str, int] = {}
        self._last = ""
        self.tail = b""
        self.ended_tasks = self.stopped_tasks = 0

    def read_on(self) -> bool:
        """Whether there was anything new."""
        known = "".join(f"{name}) had={size} ;; " for name, size in self._read.items())
        script = f"""cd -- {quote(self._record.folder)} || exit
        shopt -s nullglob; ended=(status-*) stopped=(stopped-*); echo "${{#ended[@]}} ${{#stopped[@]}}"
        for log in log-*; do
            case $log in {known}*) had=0 ;; esac
            size=$(stat -Lc %s -- "$log" 2> /dev/null) || continue
            # A job that starts again may begin its log anew.
            if [ "$size" -lt "$had" ]; then had=0; fi
            size=$((size - had > {_CHUNK_BYTES} ? {_CHUNK_BYTES} : size - had))
            echo "$log $had $size"
            [ "$size" -gt 0 ] || continue
            # Just so many bytes, even if the file is cut short meanwhile.
            {{ tail -c +$((had + 1)) -- "$log"; cat /dev/zero; }} 2> /dev/null | head -c "$size"
        done"""
        answer = self._node.run(script)
        if answer.code:
            raise KilnError("file-missing", f"The job's folder is gone: {answer.stderr[-300:]}", "Ask the scheduler.")
        stream, is_new = io.BytesIO(answer.stdout), False
        self.ended_tasks, self.stopped_tasks = map(int, stream.readline().split())
        while heading := re.fullmatch(r"(log-[\w-]+) (\d+) (\d+)\n", stream.readline().decode()):
            name, data = heading[1], stream.read(int(heading[3]))
            self._read[name] = int(heading[2]) + len(data)
            if data and self._record.tasks > 1 and name != self._last:
                self._write(f"==> task {name.removeprefix('log-')} <==\n".encode())
            if data:
                self._write(data)
                self._last, self.tail, is_new = name, (self.tail + data)[-_EXPLAINED_BYTES:], True
        return is_new

    def findings(self, catalog: Catalog) -> list[Finding]:
        from cudakiln.diagnose.logs.explain import explain

        # The preflight knows its own cause. What the other ranks say as they are killed would only mislead.
        failed = _FAILED_CHECK.findall(self.tail.decode(errors="replace"))
        own = {cause: Finding(cause=cause, evidence=detail, fix=fix) for detail, cause, fix in failed}
        return list(own.values() or explain(io.BytesIO(self.tail), catalog))


def follow(project: Path, record: JobRecord, node: LoginNode, logs: Logs, catalog: Catalog, say: Say) -> JobRecord:
    """Until the job has ended. Nothing here, an interruption included, does anything to the job."""
    asking, looking, next_question = float(_ASKING[0]), _LOOKING[0], time.monotonic() + _ASKING[0]
    was_stopped = is_said_to_wait = False
    while not has_ended(record.state):
        is_new = logs.read_on()
        is_stopped = logs.ended_tasks + logs.stopped_tasks >= record.tasks
        if is_stopped and not was_stopped:
            asking, next_question = 1, time.monotonic() + 1
        was_stopped = is_stopped
        # A log that grows is of a job that runs.
        if logs.ended_tasks >= record.tasks or (time.monotonic() > next_question and not is_new):
            (record,) = refreshed(project, [record], node, catalog, say, at_once=True)
            if record.state == "pending" and not is_said_to_wait:
                say(f"Job {record.id} waits in the queue.")
            is_said_to_wait, asking = record.state == "pending", min(2 * asking, _ASKING[1])
            next_question = time.monotonic() + asking
        if not has_ended(record.state):
            looking = _LOOKING[0] if is_new else min(1.2 * looking, _LOOKING[1])
            time.sleep(looking)
    while logs.read_on():
        pass
    return record


def cancel(project: Path, record: JobRecord, node: LoginNode) -> None:
    node.must(f"{QUEUES[record.scheduler].cancel} {quote(record.id)}", f"cancel job {record.id}", as_login=True)
    # So that the next question is put at once.
    save_record(project, dataclasses.replace(record, asked=0))
