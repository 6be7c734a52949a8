"""What the user asks of a job, checked. Text that a format can't carry is refused here, by its option's name."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cudakiln.formats.credentials import is_secret
from cudakiln.model.errors import Refusal
from cudakiln.render.host_view import HostView, read_view
from cudakiln.render.mounts import bad_value

_BATCH = ("command", "nodes", "gpus-per-node", "ranks-per-node", "launch", "cpus-per-rank", "memory")
_ALWAYS = ("name", "bind", "venv", "env")
_DIRECTIVES = ("time", "partition", "account", "constraint", "array")
# Each format, and the options that it takes.
FORMATS = {
    "slurm": (*_ALWAYS, *_BATCH, *_DIRECTIVES, "gpu-type", "module", "mpi", "requeue", "warning", "make-udev-record"),
    "htcondor": (*_ALWAYS, *_BATCH, "transfer"),
    "jupyter": (*_ALWAYS, "module", "install", "prefix"),
    "module": (*_ALWAYS, "module", "module-version", "install", "prefix"),
}
MAX_COMMAND_BYTES = 32_000
_CPUS_PER_GPU, _GIGABYTES_PER_GPU = 4, 32
_WARNING_SECONDS = 120

_SLURM_NAME = (r"\w[\w.,+-]*", "Use letters, digits, dots and dashes.")
_TASKS = r"\d+(-\d+(:[1-9]\d*)?)?"
_WORDS = {
    "name": (r"[A-Za-z0-9][\w.-]{0,99}", "Use up to 100 ASCII letters, digits, dots and dashes."),
    "time": (r"(\d+-)?\d+(:\d+){0,2}", "Give minutes, HH:MM:SS or DAYS-HH."),
    "partition": _SLURM_NAME,
    "account": (r"\w[\w.@+-]*", _SLURM_NAME[1]),
    "constraint": (r"[\w.,&|*()\[\]:+-]+", "Give Slurm's features with no spaces, such as a100|h100."),
    "gpu-type": (r"\w[\w.+-]*", "Give the type as `sinfo -o %G` shows it, such as a100."),
    "array": (rf"{_TASKS}(,{_TASKS})*(%[1-9]\d*)?", "Give Slurm's indexes, such as 0-9, 1,4,7 or 0-99%10."),
    "mpi": (r"\w+", "Give a plug-in that `srun --mpi=list` shows, such as pmix."),
    "module-version": (r"[A-Za-z0-9][\w.+-]{0,99}", "Use up to 100 ASCII letters, digits, dots and dashes."),
}
# A program's name where a shell would run it, perhaps after variables or a word such as `exec`.
_RUN = r"(?:^|[;&|(\n])\s*(?:(?:\w+=\S*|exec|time|timeout\s+\S+|env|nohup|then|do|else)\s+)*(?:\S*/)?"
_LAUNCHERS = {
    "torchrun": _RUN + r"torchrun\s|\s-m\s+torch\.distributed\.(?:run|launch)\s",
    "deepspeed": _RUN + r"deepspeed\s",
    "accelerate": _RUN + r"accelerate\s+launch\s",
    "mpirun": _RUN + r"mpi(?:run|exec)\s",
}
# The job gives these their places through a shell function, which `exec`, `env` and a path would pass by.
_PAST_THE_FUNCTION = rf"(?:\b(?:exec|env|nohup|timeout\s+\S+)\s+(?:\w+=\S*\s+)*|{_RUN}(?<=/))"
# For each of them, its call, and the options with which a command gives it its place itself.
_PLACED_BY_THE_JOB = {
    "accelerate": ("accelerate launch", "machine.rank"),
    "deepspeed": ("deepspeed", r"node_rank|--hostfile|\s-H\s"),
}


@dataclass(frozen=True)
class JobOptions:
    format: str
    name: str | None
    # Mounts and variables, as `run` has them.
    view: HostView
    command: str
    nodes: int
    gpus: int
    ranks: int
    # Whether the command starts a node's ranks itself, and so runs once a node.
    own_launcher: bool
    cpus: int
    megabytes: int | None
    # Slurm's own options, by their names there.
    directives: dict[str, str]
    gpu_type: str | None
    transfers: tuple[str, ...]
    # The launcher that the command calls by name, if any.
    launcher: str | None = None
    modules: tuple[str, ...] = ()
    module_version: str | None = None
    mpi: str | None = None
    # For a job that is requeued, how long before its time limit the command is warned.
    warning_seconds: int | None = None
    makes_udev_record: bool = False

    @property
    def runs_image_code(self) -> bool:
        """An HTCondor node does not see the checkout, and a module's version never changes."""
        return self.format == "htcondor" or self.module_version is not None


def read_options(given: Mapping[str, Any], folder: Path, home: Path) -> JobOptions:
    """`given` has the command line's values by option name. Relative paths start in `folder`."""
    kind = given.get("format") or "slurm"
    for option in dict.fromkeys(name for names in FORMATS.values() for name in names):
        if given.get(option) not in (None, False, []) and option not in FORMATS[kind]:
            takers = " or ".join(name for name, options in FORMATS.items() if option in options)
            raise Refusal("invalid-input", f"--format {kind} does not take --{option}.", f"It is for {takers}.")
    for option, (pattern, fix) in _WORDS.items():
        if given.get(option) is not None and not re.fullmatch(pattern, given[option], re.ASCII):
            raise bad_value(option, given[option], fix)
    nodes, gpus = _count(given, "nodes", 1, 1), _count(given, "gpus-per-node", 1, 0)
    if given.get("gpu-type") and not gpus:
        raise bad_value("gpu-type", given["gpu-type"], "--gpus-per-node 0 asks for no GPU.")
    command = _command(given.get("command")) if "command" in FORMATS[kind] else ""
    launcher = next((name for name, pattern in _LAUNCHERS.items() if re.search(pattern, command)), None)
    if launcher in _PLACED_BY_THE_JOB and nodes > 1:
        _require_one_training(command, *_PLACED_BY_THE_JOB[launcher], once_a_rank=given.get("launch") == "rank")
    ranks = _count(given, "ranks-per-node", gpus or 1, 1)
    return JobOptions(
        format=kind,
        name=given.get("name"),
        view=_without_secrets(read_view(given, folder, home)),
        command=command,
        nodes=nodes,
        gpus=gpus,
        ranks=ranks,
        own_launcher=given["launch"] == "node" if given.get("launch") else launcher is not None,
        cpus=_count(given, "cpus-per-rank", max(1, _CPUS_PER_GPU * gpus // ranks), 1),
        megabytes=_megabytes(given.get("memory"), gpus),
        directives={name: given[name] for name in _DIRECTIVES if given.get(name)},
        gpu_type=given.get("gpu-type"),
        transfers=tuple(given.get("transfer") or ()),
        launcher=launcher,
        modules=_modules(given.get("module") or ()),
        module_version=given.get("module-version"),
        mpi=given.get("mpi"),
        warning_seconds=_warning_seconds(given),
        makes_udev_record=bool(given.get("make-udev-record")),
    )


def _without_secrets(view: HostView) -> HostView:
    for name, value in view.variables.items():
        if value and is_secret(name, value):
            fix = f"Export it, and give --env {name}: the job then takes it as it starts."
            raise Refusal("invalid-input", f"--env {name} holds a credential, which would stay in the job's file.", fix)
        if value and re.search(r"[\x00-\x1f\ud800-\udfff]", value):
            raise bad_value("env", name, f"A job's file can't hold its value. Export it, and give --env {name}.")
    return view


def _require_one_training(command: str, call: str, own_place: str, once_a_rank: bool) -> None:
    is_passed_by = re.search(_PAST_THE_FUNCTION + call.replace(" ", r"\s+") + r"\s", command)
    if (once_a_rank or is_passed_by) and not re.search(own_place, command):
        raise Refusal(
            "invalid-input",
            f"Called this way, `{call}` would start a separate training on each node.",
            "Call it by its bare name, once a node, and the job gives it each node's place.",
        )


def _modules(texts: Sequence[str]) -> tuple[str, ...]:
    for text in texts:
        if not re.fullmatch(r"\w[\w.+/@-]*([ ,]+\w[\w.+/@-]*)*", text.strip(), re.ASCII):
            raise bad_value("module", text, "Give a module's name, such as apptainer/1.3.")
    return tuple(name for text in texts for name in text.replace(",", " ").split())


def _warning_seconds(given: Mapping[str, Any]) -> int | None:
    if not given.get("requeue"):
        if given.get("warning") is not None:
            raise bad_value("warning", given["warning"], "It is for a job with --requeue.")
        return None
    seconds = _count(given, "warning", _WARNING_SECONDS, 20, most=65535)
    # Slurm may warn a minute early, and a job that is warned as it starts would never get anywhere.
    if given.get("time") and 0 < _seconds(given["time"]) <= seconds + 60:
        fix = f"It must be over a minute longer than the warning, which is {seconds} s. Or shorten --warning."
        raise bad_value("time", given["time"], fix)
    return seconds


def _seconds(time: str) -> int:
    """Slurm's first number is hours after days or before two more, and otherwise minutes."""
    days, _, rest = time.rpartition("-")
    parts = [int(part) for part in rest.split(":")]
    units = (3600, 60, 1) if days or len(parts) == 3 else (60, 1)
    return int(days or 0) * 86400 + sum(part * unit for part, unit in zip(parts, units, strict=False))


def _command(text: str | None) -> str:
    # sbatch refuses a script with DOS line breaks.
    command = (text or "").replace("\r\n", "\n").lstrip("\ufeff").strip()
    if not command:
        raise Refusal("invalid-input", "The job needs a --command.", 'Add one, such as --command "python train.py".')
    if re.search(r"[\x00\r\ud800-\udfff]", command):
        raise Refusal("invalid-input", "--command holds bytes that are not text.", "Run a script file instead.")
    if len(command.encode()) > MAX_COMMAND_BYTES:
        message = f"--command is longer than the limit of {MAX_COMMAND_BYTES} bytes."
        raise Refusal("input-too-large", message, "Run a script file instead.")
    return command


def _count(given: Mapping[str, Any], option: str, default: int, least: int, most: int = 99999) -> int:
    text = given.get(option)
    if text is None:
        return default
    if not re.fullmatch(r"[0-9]{1,5}", text.strip()) or not least <= int(text) <= most:
        raise bad_value(option, text, f"Give a whole number from {least} to {most}.")
    return int(text)


def _megabytes(text: str | None, gpus: int) -> int | None:
    if text is None:
        return _GIGABYTES_PER_GPU * 1024 * gpus or None
    found = re.fullmatch(r"([1-9][0-9]{0,7}) ?([MGT])I?B?", text.strip().upper())
    if found is None:
        raise bad_value("memory", text, "Give a whole number and a unit, such as 500M, 64G or 1T.")
    return int(found[1]) << 10 * "MGT".index(found[2])
