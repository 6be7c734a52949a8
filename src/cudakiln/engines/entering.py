"""Handing this process over to a user's command in an image. The engine then has its input, signals and exit status.

Nothing heavy is imported here: `run` is typed many times a day.
"""

import os
import re
import shutil
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NoReturn

from cudakiln.engines.apptainer import Apptainer, has_gpus, limited_root
from cudakiln.engines.docker_address import is_users_own, local_daemon_address
from cudakiln.model.errors import Refusal
from cudakiln.render.host_view import CACHE_VARIABLES, COMPILE_CACHES, HostView, host_code
from cudakiln.render.mounts import GDS_BINDS, IMAGES_OWN, NODE_SCRATCH, Bind

# Docker passes in only the variables that it is told to. These say how to run, never where a program or library is.
_FOR_DOCKER = re.compile(
    r"CUDA_(VISIBLE_DEVICES|DEVICE_ORDER|LAUNCH_BLOCKING)|(HF|WANDB|MLFLOW|NCCL|OMP|PYTORCH|TORCH_NCCL|JAX|XLA_PYTHON|TF)_\w+"
    rf"|TERM|TZ|USER|{'|'.join(name for name in CACHE_VARIABLES if name not in COMPILE_CACHES)}"
)


@dataclass(frozen=True)
class WayIn:
    command: Sequence[str]
    binds: Sequence[Bind]
    # Set for the command. They go through the engine's environment, as other users can read a command line.
    variables: Mapping[str, str]
    folder: Path
    # Shown in the image too, as the working folder may be one deep in it.
    project: Path | None = None


@dataclass(frozen=True)
class EngineCall:
    words: list[str]
    # What is added to our own environment.
    variables: dict[str, str]


def look_at_host(view: HostView) -> tuple[list[Bind], dict[str, str]]:
    """The binds and the variables that a job would work out on its node, by the same code."""
    report = """printf '%s\\0' "$scratch" "${#shown[@]}" "${shown[@]}"
    for name in ${!CUDAKILN_HOST_@} ${!CUDAKILN_ENV_@}; do printf '%s\\0' "$name" "${!name}"; done"""
    variables = {name: value for name, value in os.environ.items() if name != "BASH_ENV"} | view.exports
    variables["PATH"] = os.defpath + os.pathsep + variables.get("PATH", "")
    words = ["bash", "--norc", "-c", f"{host_code(view)}\n{report}"]
    printed = subprocess.run(words, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, env=variables, check=True).stdout
    scratch, count, *rest = os.fsdecode(printed).split("\0")[:-1]
    shown, pairs = rest[: int(count)], rest[int(count) :]
    own = [replace(bind, source=scratch) if bind.source == NODE_SCRATCH else bind for bind in view.mounts]
    binds = [*(Bind(folder, folder) for folder in shown), *own]
    return binds, view.exports | dict(zip(pairs[::2], pairs[1::2], strict=True))


def must_unpack(engine: Apptainer, image: Path) -> bool:
    """`can_mount` starts the engine to learn its version, so the quick signs come first."""
    return image.is_file() and not (os.access("/dev/fuse", os.W_OK) or engine.is_setuid or engine.can_mount)


def apptainer_call(engine: Apptainer, image: Path, entry: WayIn) -> EngineCall:
    # The engine binds the working folder itself, unless the site has turned that off. Its --bind has no escapes.
    folders = [folder for folder in _shown(entry.project, entry.folder) if not re.search("[,:]", str(folder))]
    flags = ["--userns"] if limited_root() else []
    if must_unpack(engine, image):
        flags = engine.exec_flags(image)
    if has_gpus():
        flags.append("--nv")
    for bind in _binds(folders, entry):
        flags += ["--bind", str(bind)]
    if entry.folder in folders:
        flags += ["--pwd", str(entry.folder)]
    words = [str(engine.program), "--quiet", "exec", *flags, str(image), *entry.command]
    # An engine from conda-forge finds its helpers on PATH.
    path = os.pathsep.join([str(engine.program.parent), os.environ.get("PATH", os.defpath)])
    return EngineCall(words, {**entry.variables, "PATH": path})


def docker_call(image: str, entry: WayIn) -> EngineCall:
    """As near to Apptainer's way as Docker comes: this user, with the host's network, shared memory and home."""
    address, program = local_daemon_address(), shutil.which("docker") or shutil.which("podman")
    if program is None:
        raise Refusal("engine-unavailable", "There is no docker or podman command on PATH.", "Install one of them.")
    is_podman = Path(program).resolve().name == "podman" or "podman" in address
    # As process 1 the command would ignore the signals that it has no handler for.
    flags = ["--rm", "--interactive", "--init", "--pull=never", "--network=host", "--ipc=host"]
    flags += ["--security-opt=label=disable", "--log-driver=none"]
    if os.isatty(0) and os.isatty(1):
        flags.append("--tty")
    if has_gpus():
        flags.append("--device=nvidia.com/gpu=all" if is_podman else "--gpus=all")
    if not (is_users_own(address) or Path(program).name == "podman"):
        flags.append(f"--user={os.getuid()}:{os.getgid()}")
        flags += [f"--group-add={group}" for group in os.getgroups() if group != os.getgid()]
    folders = _shown(Path.home(), entry.project, entry.folder)
    for bind in _binds(folders, entry):
        fields = ["type=bind", f"source={bind.source}", f"target={bind.target}"]
        fields += ["readonly"] if bind.read_only else []
        flags.append("--mount=" + ",".join(map(_csv_field, fields)))
    flags.append(f"--workdir={entry.folder if entry.folder in folders else '/'}")
    names = [*filter(_FOR_DOCKER.fullmatch, sorted(os.environ)), *entry.variables]
    flags += [f"--env={name}" for name in dict.fromkeys(names)]
    if Path.home() in folders:
        flags.append(f"--env=HOME={Path.home()}")
    return EngineCall(
        [program, "run", *flags, "--", image, *entry.command], {**entry.variables, "DOCKER_HOST": address}
    )


def hand_over(call: EngineCall) -> NoReturn:
    sys.stdout.flush()
    # Python ignores these two, and a program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execve(call.words[0], call.words, os.environ | call.variables)


def _shown(*folders: Path | None) -> list[Path]:
    return [folder for folder in folders if folder and folder.is_dir() and not re.fullmatch(IMAGES_OWN, str(folder))]


def _binds(folders: Sequence[Path], entry: WayIn) -> list[Bind]:
    """One for each place in the image. The user's own win over ours."""
    ours = [Bind(str(folder), str(folder)) for folder in folders]
    ours += [bind for bind in GDS_BINDS if os.path.exists(bind.source)]
    return list({bind.target: bind for bind in (*ours, *entry.binds)}.values())


def _csv_field(text: str) -> str:
    return '"' + text.replace('"', '""') + '"' if re.search('[",\n]', text) else text
