"""Slurm's commands for a program in an image, such as submitit. The image has none, so the host runs them.

As a program, this is the host's side: python slurm_relay.py FOLDER PID JOB_PYTHON. It ends when that process does.
"""

import contextlib
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

# Where the image sees the folder.
PLACE = "/.cudakiln-slurm"
_RELAYED = ("sbatch", "squeue", "sacct", "scancel", "scontrol", "sinfo")
# It hands its input and output over, so the command's own go straight to the caller.
_CLIENT = f"""#!/stack/bin/python -IS
import array, json, os, socket, sys
link = socket.socket(socket.AF_UNIX)
link.connect("{PLACE}/socket")
link.sendmsg([b" "], [(socket.SOL_SOCKET, socket.SCM_RIGHTS, array.array("i", [0, 1, 2]))])
link.sendall(json.dumps([os.getcwd(), os.path.basename(sys.argv[0]), *sys.argv[1:]]).encode() + b"\\n")
sys.exit(int(link.recv(16) or 1))
"""
# submitit looks for it before it believes that there is a Slurm.
_SRUN = "#!/bin/sh\necho 'cudakiln: srun would start its command outside the image. Use sbatch.' >&2\nexit 1\n"


def start_relay(job_python: str, venv: Path | None) -> Path:
    """For this process and the program that it becomes. `job_python` is shell code that starts the image's Python."""
    # A socket's path must be short, and the folder is this user's alone.
    folder = Path(tempfile.mkdtemp(prefix="cudakiln-slurm-", dir="/tmp"))
    for name, text in {**dict.fromkeys(_RELAYED, _CLIENT), "srun": _SRUN}.items():
        (folder / name).write_text(text)
        (folder / name).chmod(0o700)
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(str(folder / "socket"))
        server.listen()
        words = [sys.executable, "-I", __file__, str(folder), str(os.getpid()), job_python, str(venv or "/stack")]
        # Not through process.py, whose guard would end it as we become the engine.
        quiet = subprocess.DEVNULL
        subprocess.Popen(words, stdin=server.fileno(), stdout=quiet, stderr=quiet, start_new_session=True)
    return folder


def _serve(folder: str, parent: str, job_python: str, prefix: str) -> None:
    server = socket.socket(fileno=0)
    server.settimeout(0.5)
    pythons = re.compile(rf"(?<![\w/])('?)(?:/stack|{re.escape(prefix)})/bin/python[\d.]*\1(?=\s)")
    while os.getppid() == int(parent):
        with contextlib.suppress(TimeoutError):
            threading.Thread(target=_answer, args=(server.accept()[0], pythons, job_python), daemon=True).start()
    shutil.rmtree(folder)


def _answer(link: socket.socket, pythons: re.Pattern[str], job_python: str) -> None:
    with link, contextlib.ExitStack() as stack:
        streams = socket.recv_fds(link, 1, 3)[1]
        for stream in streams:
            stack.callback(os.close, stream)
        folder, program, *words = json.loads(link.makefile().readline())
        try:
            if program not in _RELAYED:
                raise OSError(f"{program} is not one of Slurm's commands")
            for place, word in enumerate(words if program == "sbatch" else ()):
                if (text := _script_at(Path(folder, word))) is not None:
                    # sbatch keeps its own copy, so the caller's file can stay as it is.
                    script = Path(stack.enter_context(tempfile.TemporaryDirectory()), Path(word).name)
                    script.write_text(pythons.sub(lambda _: job_python, text), errors="surrogateescape")
                    words[place] = str(script)
                    break
            stdin, stdout, stderr = streams
            status = subprocess.call([program, *words], cwd=folder, stdin=stdin, stdout=stdout, stderr=stderr)
        except OSError as error:
            os.write(streams[2], f"cudakiln: the host can't run {program}: {error}\n".encode())
            status = 127
        link.sendall(str(status).encode())


def _script_at(path: Path) -> str | None:
    with contextlib.suppress(OSError):
        if path.is_file():
            with path.open(errors="surrogateescape") as stream:
                return "#!" + stream.read() if stream.read(2) == "#!" else None
    return None


if __name__ == "__main__":
    _serve(*sys.argv[1:])
