"""Running other programs: argument lists, no standard input, and no child left behind."""

import contextlib
import subprocess
import threading
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from cudakiln.model.errors import KilnError

Command = Sequence[str | Path]
Output = Callable[[str], None]

TAIL_LINES = 20

# Each child has a guard, which kills what is left of the child's session when our end of its pipe closes. The kernel
# closes it for us, so this holds even after SIGKILL. The process group would not do: Apptainer's FUSE helpers leave it.
_GUARD = """
exec > /dev/null 2>&1
read -r leader || exit
read -r succeeded
kill -9 "-$leader"
[ -z "$succeeded" ] || exit
for file in /proc/[0-9]*/stat; do
    read -r line < "$file" && set -- ${line##*) } && [ "$4" = "$leader" ] && kill -9 "${line%% *}"
done
"""

_guards: set[IO[bytes]] = set()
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
        self.tail = tuple(tail)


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
    for pipe in list(_guards):
        pipe.close()


@contextlib.contextmanager
def stopping_on_failure() -> Iterator[None]:
    """Downloads and programs in other threads must end before their folders are removed."""
    try:
        yield
    except BaseException:
        stop_all()
        raise


def resume() -> None:
    _stopping.clear()


def check_not_stopping() -> None:
    if _stopping.is_set():
        raise KilnError("interrupted", "The build was stopped.")


@contextlib.contextmanager
def _started(command: Command, **options: Any) -> Iterator["subprocess.Popen[str]"]:
    check_not_stopping()
    with (
        subprocess.Popen(["/bin/sh", "-c", _GUARD], stdin=subprocess.PIPE, bufsize=0, start_new_session=True) as guard,
        subprocess.Popen(
            [str(word) for word in command],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
            start_new_session=True,
            **options,
        ) as child,
    ):
        assert guard.stdin
        try:
            guard.stdin.write(b"%d\n" % child.pid)
            _guards.add(guard.stdin)
            check_not_stopping()
            yield child
        finally:
            _guards.discard(guard.stdin)
            if child.returncode == 0:
                with contextlib.suppress(ValueError, OSError):
                    guard.stdin.write(b"done\n")
            guard.stdin.close()
