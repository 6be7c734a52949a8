"""Where a cluster's scheduler is asked: this host, or one that the user's own ssh reaches."""

import os
import re
import shlex
import shutil
import stat
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from cudakiln.host.process import Children, Command, Output, Result
from cudakiln.model.errors import KilnError, Refusal

# A login shell may greet first.
_MARK = b"--- cudakiln ---\n"
_SSH_FAILED = 255
# So that the next command needs no second factor either.
_KEPT_OPEN = "10m"


@dataclass(frozen=True)
class Answer:
    code: int
    stdout: bytes
    stderr: str

    @property
    def text(self) -> str:
        return os.fsdecode(self.stdout)


@dataclass(frozen=True)
class LoginNode:
    # None for this host.
    host: str | None = None
    # The command that goes through the open connection.
    ssh: tuple[str, ...] = ()

    def run(self, script: str, *, as_login: bool = False, timeout: float | None = None) -> Answer:
        """Bash code. The scheduler's commands, and what a job inherits, need a login shell on the far side."""
        shell = [*self.ssh, "--", self.host, "bash -l -s" if as_login else "bash -s"] if self.host else ["bash", "-s"]
        # Read whole before it starts, so that no command takes the rest for its input.
        code = f"printf %s {shlex.quote(_MARK.decode())}\n{{\n{script}\n}} < /dev/null\n"
        try:
            done = subprocess.run(shell, input=os.fsencode(code), capture_output=True, timeout=timeout)
        except subprocess.TimeoutExpired:
            return Answer(124, b"", f"no answer in {timeout} seconds")
        errors = done.stderr.decode(errors="replace").strip()
        if self.host and (done.returncode == _SSH_FAILED or done.returncode < 0):
            raise _lost(self.host, errors)
        return Answer(done.returncode, done.stdout.partition(_MARK)[2], errors)

    def must(self, script: str, doing: str, *, as_login: bool = False) -> str:
        answer = self.run(script, as_login=as_login)
        if answer.code:
            message = f"Could not {doing}{f' on {self.host}' if self.host else ''}: {answer.stderr[-600:]}"
            raise KilnError("system-error", message, "Check that path, its permissions and your quota.")
        return answer.text

    def send(self, source: str, destination: str, flags: Sequence[str], *, shows_progress: bool = False) -> int:
        """Returns the bytes that travelled, both ways. rsync puts a file in its place only once it is whole."""
        if not shutil.which("rsync"):
            raise Refusal("invalid-input", "This host has no rsync, which sends the image.", "Install it.")
        transport = " ".join("'" + word.replace("'", "''") + "'" for word in self.ssh)
        words = ["rsync", "--stats", "--protect-args", f"--rsh={transport}", *flags]
        words += ["--progress"] if shows_progress else []
        host = re.sub(r"^(.*@)?(.*:.*)$", r"\1[\2]", str(self.host))
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        lines = []
        with subprocess.Popen(  # type: ignore[call-overload]
            [*words, "--", source, f"{host}:{destination}"], env=os.environ | {"LC_ALL": "C"}, text=True, **pipes
        ) as child:
            for line in child.stdout:
                if re.match(r" +[\d,.]+ +\d+%", line):
                    os.write(2, f"\r{line.rstrip()[:60]}".encode())
                else:
                    lines.append(line.strip())
        if shows_progress:
            os.write(2, b"\r\033[K")
        if child.returncode:
            fix = "Run the command again: it goes on from where it stopped."
            said = " ".join(filter(None, lines))[-500:]
            raise KilnError("transfer-failed", f"The transfer to {self.host} broke off: {said}", fix)
        counts = re.findall(r"Total bytes (?:sent|received): ([\d,]+)", "\n".join(lines))
        return sum(int(count.replace(",", "")) for count in counts)


def connect(host: str | None) -> LoginNode:
    """ssh asks for a password or a second factor here, once. All else shares that connection."""
    if host is None:
        return LoginNode()
    if not shutil.which("ssh"):
        raise Refusal("invalid-input", f"This host has no ssh, to reach {host} with.", "Install OpenSSH's client.")
    listed = subprocess.run(["ssh", "-G", "--", host], stdin=subprocess.DEVNULL, capture_output=True, text=True).stdout
    theirs = dict(line.partition(" ")[::2] for line in listed.splitlines())
    # The user's own RemoteCommand or terminal is for sitting at.
    shared = ["ssh", "-T", "-oRemoteCommand=none", "-oClearAllForwardings=yes"]
    if theirs.get("controlpath", "none") == "none":
        shared.append(f"-oControlPath={_socket_folder()}/%C")
    opening = ["-oControlMaster=auto"]
    opening += [f"-oControlPersist={_KEPT_OPEN}"] if theirs.get("controlpersist", "no") == "no" else []
    opening += ["-oServerAliveInterval=30"] if theirs.get("serveraliveinterval", "0") == "0" else []
    if subprocess.call([*shared, *opening, "--", host, "true"], stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL):
        raise KilnError("ssh-failed", f"ssh can't log in to {host}.", f"Make `ssh {host}` work first.")
    return LoginNode(host, (*shared, "-oControlMaster=no", "-oBatchMode=yes"))


def _socket_folder() -> Path:
    """A socket's path must be short, and whoever can reach it is logged in."""
    folder = Path(f"/tmp/cudakiln-ssh-{os.geteuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    if status.st_uid != os.geteuid() or not stat.S_ISDIR(status.st_mode) or status.st_mode & 0o077:
        fix = "Delete it, or give the host a ControlPath in ~/.ssh/config."
        raise Refusal("invalid-input", f"{folder} is not yours alone, so it can't hold a connection.", fix)
    return folder


def _lost(host: str, said: str) -> KilnError:
    return KilnError(
        "ssh-failed", f"The connection to {host} was lost. {said[-300:]}".strip(), "Run the command again."
    )


class FarChildren(Children):
    """Runs each program on the login node, with the variables that a login has there."""

    def __init__(self, node: LoginNode) -> None:
        super().__init__()
        self._node = node

    def capture(
        self,
        command: Command,
        *,
        env: Mapping[str, str] | None = None,
        cwd: Path | None = None,
        timeout: float | None = None,
        errors: Output | None = None,
    ) -> Result:
        answer = self._node.run(shlex.join(map(str, command)), as_login=True, timeout=timeout)
        return Result(answer.code, answer.stdout.decode(errors="replace"), answer.stderr)
