"""Claims that keep a build from being deleted: empty files beside it, named .claim-STAMP+WHO.

They need no lock, so they work from any node of a shared file system. A claim holds until a day after its time:
- a process moves that time on while it lives. On its own node, its claim also ends as soon as it is seen to be dead;
- a job that is yet to start sets that time ahead;
- a claim that is a link holds instead for as long as the file that it leads to, such as a module, names the build.
"""

import contextlib
import hashlib
import os
import re
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

# Long enough for a job that the scheduler has suspended, and for any two clocks.
GRACE_SECONDS = 24 * 3600
_STAMP = re.compile(r".+@(\d{8}-\d{6}-[0-9a-f]{4})")

# In shell, so that a job or a wrapper can run it on a node that has no cudakiln.
SHELL_FUNCTION = r"""# claim_build FOLDER PID: no rebuild deletes that build while the process lives. Sets $claim.
claim_build() {
    claim=''
    case ${1##*/} in *@*) [ -f "$1/build.json" ] || return 0 ;; *) return 0 ;; esac
    claim=${1%/*}/.claim-${1##*@}+$2+$(readlink /proc/self/ns/pid | tr -dc 0-9 || true)+$(uname -n)
    # Where the folder is read-only there is no claim, and the command runs all the same.
    touch -- "$claim" 2> /dev/null || return 0
    ( (
        trap '' HUP INT QUIT TERM USR1 USR2 TSTP
        cd / && seconds=0
        while kill -0 "$2" && [ -e "$claim" ]; do
            sleep 1 || true
            seconds=$((seconds + 1))
            if [ $((seconds % 600)) = 0 ]; then touch -c -- "$claim" || true; fi
        done
        rm -f -- "$claim"
    ) < /dev/null > /dev/null 2>&1 &)
}"""


def stamp_of(build: Path) -> str | None:
    """None for a folder that is no finished build."""
    found = _STAMP.fullmatch(build.name)
    return found[1] if found and (build / "build.json").is_file() else None


def claim_while_alive(build: Path | None) -> Path | None:
    """For this process, and for the program that it becomes. Returns the claim, if `build` is one."""
    if build is None or stamp_of(build) is None:
        return None
    script = f'{SHELL_FUNCTION}\nclaim_build "$@"; printf %s "$claim"'
    words = ["/bin/sh", "-c", script, "sh", str(build), str(os.getpid())]
    # Not through process.py, whose guard would end the shell that stays behind to renew the claim.
    printed = subprocess.run(
        words, stdin=subprocess.DEVNULL, capture_output=True, env={"PATH": os.defpath}, start_new_session=True
    ).stdout
    return Path(os.fsdecode(printed)) if printed else None


@contextlib.contextmanager
def claimed(build: Path | None) -> Iterator[None]:
    claim = claim_while_alive(build)
    try:
        yield
    finally:
        if claim:
            _remove(claim)


def claim_path(build: Path, who: str) -> Path:
    return build.with_name(f".claim-{stamp_of(build)}+{who}")


def claim_until(build: Path, who: str, end: float) -> bool:
    """Deleting its `claim_path` ends it sooner. False where the folder is read-only."""
    try:
        claim_path(build, who).touch()
        os.utime(claim_path(build, who), (end - GRACE_SECONDS, end - GRACE_SECONDS))
    except OSError:
        return False
    return True


def claim_for_file(build: Path, file: Path) -> bool:
    """For as long as `file` has the build's stamp in it. False where the folder is read-only."""
    claim = claim_path(build, f"file-{hashlib.sha256(bytes(file.absolute())).hexdigest()[:12]}")
    with contextlib.suppress(OSError):
        claim.symlink_to(file.absolute())
    return claim.is_symlink()


def is_claimed(build: Path) -> bool:
    return any(map(_holds, build.parent.glob(f".claim-{stamp_of(build)}+*")))


def clear_expired(builds: Path) -> None:
    for claim in builds.glob(".claim-????????-??????-????+*"):
        with contextlib.suppress(OSError):
            if not _holds(claim) and (claim.is_symlink() or claim.stat().st_size == 0):
                claim.unlink()


def _holds(claim: Path) -> bool:
    stamp, _, who = claim.name.removeprefix(".claim-").partition("+")
    try:
        if claim.is_symlink():
            return stamp.encode() in claim.read_bytes()
        return time.time() < claim.stat().st_mtime + GRACE_SECONDS and not _is_dead_here(who)
    except (FileNotFoundError, NotADirectoryError):
        return False
    except OSError:
        # Such as a colleague's module, in a folder that we may not enter.
        return True


def _is_dead_here(who: str) -> bool:
    """A container may have this node's name and other process ids, so the namespace must be ours too."""
    process = re.fullmatch(r"([0-9]{1,9})\+([0-9]+)\+(.+)", who)
    if process is None or process[3] != os.uname().nodename:
        return False
    try:
        if os.readlink("/proc/self/ns/pid") == f"pid:[{process[2]}]":
            os.kill(int(process[1]), 0)
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    return False


def _remove(claim: Path) -> None:
    with contextlib.suppress(OSError):
        claim.unlink()
