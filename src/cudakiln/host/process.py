"""Running other programs: argument lists, no standard input, and no child left behind."""

import contextlib
import os
import signal
import subprocess
import threading
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cudakiln.model.errors import KilnError

Command = Sequence[str | Path]
Output = Callable[[str], None]

TAIL_LINES = 20

_running: set[int] = set()
_stopping = threading.Event()


@dataclass(frozen=True)
class Result:
    code: int
    stdout: str
    stderr: str


class CommandFailed(KilnError):
    def __init__(self, program: str, code: int, tail: Sequence[str]) -> None:
        ending = f"was killed by signal {-code}" if code < 0 else f"exited with status {code}"
        super().__init__("build-failed", "\n    ".join([f"{program} {ending}. Its last lines:", *tail]))


def capture(
    command: Command,
    *,
    env: Mapping[str, str] | None = None,
    cwd: Path | None = None,
    timeout: float | None = None,
    errors: Output | None = None,
) -> Result:
    """Run to the end, whatever the status. As in a shell, a missing program gives 127 and a timeout 124.

    `errors` gets each line of stderr as it comes, and takes the place of a timeout.
    """
    try:
        with _started(command, env=env, cwd=cwd, stderr=subprocess.PIPE) as child:
            if errors:
                return _follow(child, errors)
            stdout, stderr = child.communicate(timeout=timeout)
            return Result(child.returncode, stdout, stderr)
    except subprocess.TimeoutExpired:
        return Result(124, "", f"{command[0]} did not finish in {timeout} seconds")
    except (FileNotFoundError, PermissionError) as error:
        return Result(127, "", f"{command[0]}: {error.strerror}")


def _follow(child: "subprocess.Popen[str]", errors: Output) -> Result:
    assert child.stdout and child.stderr
    stdout: list[str] = []
    reader = threading.Thread(target=stdout.extend, args=(child.stdout,), daemon=True)
    reader.start()
    tail: deque[str] = deque(maxlen=TAIL_LINES)
    for line in child.stderr:
        tail.append(line)
        errors(line.rstrip())
    reader.join()
    return Result(child.wait(), "".join(stdout), "".join(tail))


def stream(
    command: Command, output: Output, *, env: Mapping[str, str] | None = None, cwd: Path | None = None, label: str = ""
) -> None:
    """Hand each line of stdout and stderr to `output`, and raise CommandFailed unless the status is 0."""
    tail: deque[str] = deque(maxlen=TAIL_LINES)
    with _started(command, env=env, cwd=cwd, stderr=subprocess.STDOUT) as child:
        assert child.stdout
        for line in child.stdout:
            tail.append(line.rstrip()[:400])
            output(line.rstrip())
        if child.wait():
            raise CommandFailed(label or Path(command[0]).name, child.returncode, tail)


def stop_all() -> None:
    """End the children of every thread, and start no more until `resume`."""
    _stopping.set()
    for group in list(_running):
        _kill_group(group)


def resume() -> None:
    _stopping.clear()


def check_not_stopping() -> None:
    if _stopping.is_set():
        raise KilnError("interrupted", "The build was stopped.")


@contextlib.contextmanager
def _started(command: Command, **options: Any) -> Iterator["subprocess.Popen[str]"]:
    check_not_stopping()
    # The guard leads the child's process group, and kills that group when our end of its pipe closes. The kernel
    # closes it for us, so this holds even after SIGKILL.
    with subprocess.Popen(["/bin/sh", "-c", "read _; kill -9 0"], stdin=subprocess.PIPE, process_group=0) as guard:
        _running.add(guard.pid)
        try:
            with subprocess.Popen(
                [str(word) for word in command],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                encoding="utf-8",
                errors="replace",
                process_group=guard.pid,
                **options,
            ) as child:
                try:
                    yield child
                finally:
                    _kill_group(guard.pid)
        finally:
            _running.discard(guard.pid)


def _kill_group(group: int) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(group, signal.SIGKILL)
