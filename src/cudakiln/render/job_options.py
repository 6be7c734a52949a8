"""What the user asks of a job, checked. Text that a format can't carry is refused here, by its option's name."""

import dataclasses
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cudakiln.formats.credentials import is_secret
from cudakiln.model.errors import Refusal
from cudakiln.model.site import Engine, Site
from cudakiln.render.host_view import HostView, read_view
from cudakiln.render.mounts import bad_value, plain_path

_SIZE = ("nodes", "gpus-per-node", "ranks-per-node", "cpus-per-rank", "memory")
_BATCH = ("command", "launch", "site", "target", "no-preflight", *_SIZE)
_ALWAYS = ("name", "bind", "venv", "env")
_QUEUED = ("time", "partition", "account", "array", "log", "directive", "module", "fabric", "engine", "pushed")
_REQUEUEING = ("requeue", "warning", "idle-starts")
_SLURMS_OWN = ("qos", "constraint", "gpu-type", "gpu-request", "mpi", "own-mounts", *_REQUEUEING)
# Each format, and the options that it takes.
FORMATS = {
    "slurm": (*_ALWAYS, *_BATCH, *_QUEUED, *_SLURMS_OWN, "make-udev-record"),
    "pbs": (*_ALWAYS, *_BATCH, *_QUEUED, "make-udev-record"),
    "htcondor": (*_ALWAYS, *_BATCH, "transfer"),
    "jupyter": (*_ALWAYS, "module", "install", "prefix"),
    "module": (*_ALWAYS, "module", "module-version", "install", "prefix"),
}
MAX_COMMAND_BYTES = 32_000
_CPUS_PER_GPU, _GIGABYTES_PER_GPU = 4, 32
_WARNING_SECONDS, _IDLE_STARTS = 120, 3
# These engines run an image that has been pushed.
FROM_A_REGISTRY = ("podman-hpc", "shifter")

_SLURM_NAME = (r"\w[\w.,+-]*", "Use letters, digits, dots and dashes.")
_TASKS = r"\d+(-\d+(:[1-9]\d*)?)?"
_WORDS = {
    "name": (r"[A-Za-z0-9][\w.-]{0,99}", "Use up to 100 ASCII letters, digits, dots and dashes."),
    "time": (r"(\d+-)?\d+(:\d+){0,2}", "Give minutes, HH:MM:SS or DAYS-HH."),
    "partition": (r"\w[\w.,@+-]*", _SLURM_NAME[1]),
    "qos": _SLURM_NAME,
    "pushed": (r"\w[\w.:/@-]*", "Give the image as `cudakiln push` printed it, such as registry.example.org/lab:1."),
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
# The job gives these their places through programs on PATH, which a path would pass by.
_BY_PATH = rf"{_RUN}(?<=/)"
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
    # The scheduler's own options, by Slurm's names for them.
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
    site: Site = field(default_factory=Site)
    # The name that the user's account there is kept under.
    cluster: str | None = None
    # The image's name in a registry, for an engine that pulls it.
    pushed: str | None = None
    # on, off, or None for what the site documents.
    fabric: str | None = None
    preflight: bool = True
    own_mounts: bool = False
    log: str | None = None
    raw_directives: tuple[str, ...] = ()
    # A requeued job stops after so many starts in a row with no progress. 0 is never.
    idle_starts: int = _IDLE_STARTS
    has_default_time: bool = False

    @property
    def engine(self) -> Engine:
        return self.site.engine

    @property
    def shares_mount(self) -> bool:
        """Whether a node's ranks enter one container. A job that is requeued runs too long to gain by that."""
        is_possible = self.format == "slurm" and self.engine == "apptainer" and not self.own_mounts
        return is_possible and self.ranks > 1 and not self.warning_seconds

    @property
    def runs_image_code(self) -> bool:
        """An HTCondor node does not see the checkout, and a module's version never changes."""
        return self.format == "htcondor" or self.module_version is not None


def read_options(
    given: Mapping[str, Any], folder: Path, home: Path, site: Site | None = None, scripts: str = ""
) -> JobOptions:
    """`given` has the command line's values by option name, and `site` fills in the rest.

    Relative paths start in `folder`. `scripts` is the text of the shell scripts that the command names.
    """
    site = site or Site()
    kind = given.get("format") or site.scheduler
    _check_words(given, kind)
    site = _site_for(kind, site, given)
    nodes, gpus = _count(given, "nodes", 1, 1), _gpus(given, site)
    command = _command(given.get("command")) if "command" in FORMATS[kind] else ""
    launcher = _launcher_in(command) or (None if given.get("launch") == "rank" else _launcher_in(scripts))
    if launcher in _PLACED_BY_THE_JOB and nodes > 1:
        once_a_rank = given.get("launch") == "rank"
        _require_one_training(f"{command}\n{scripts}", *_PLACED_BY_THE_JOB[launcher], once_a_rank=once_a_rank)
    ranks = _count(given, "ranks-per-node", gpus or 1, 1)
    directives = _directives(given, site, nodes)
    return JobOptions(
        format=kind,
        name=given.get("name"),
        view=_without_secrets(read_view(given, folder, home)),
        command=command,
        nodes=nodes,
        gpus=gpus,
        ranks=ranks,
        own_launcher=given["launch"] == "node" if given.get("launch") else launcher is not None,
        cpus=_cpus(given, site, gpus, ranks),
        megabytes=_megabytes(given.get("memory"), site, gpus),
        directives=directives,
        gpu_type=given.get("gpu-type") or (site.gpu_type if gpus else None),
        transfers=tuple(given.get("transfer") or ()),
        launcher=launcher,
        modules=_modules(given.get("module") or ()),
        module_version=given.get("module-version"),
        mpi=given.get("mpi"),
        warning_seconds=_warning_seconds({**given, **directives}),
        makes_udev_record=bool(given.get("make-udev-record")),
        site=site,
        pushed=given.get("pushed"),
        fabric=given.get("fabric"),
        own_mounts=bool(given.get("own-mounts")),
        preflight=not given.get("no-preflight"),
        log=_log(given.get("log"), home),
        raw_directives=tuple(_raw_directive(text, kind) for text in given.get("directive") or ()),
        idle_starts=_count(given, "idle-starts", _IDLE_STARTS, 0, most=100),
        has_default_time=bool(site.time and not given.get("time")),
    )


def _check_words(given: Mapping[str, Any], kind: str) -> None:
    for option in dict.fromkeys(name for names in FORMATS.values() for name in names):
        if given.get(option) not in (None, False, []) and option not in FORMATS[kind]:
            takers = " or ".join(name for name, options in FORMATS.items() if option in options)
            raise Refusal("invalid-input", f"--format {kind} does not take --{option}.", f"It is for {takers}.")
    for option, (pattern, fix) in _WORDS.items():
        if given.get(option) is not None and not re.fullmatch(pattern, given[option], re.ASCII):
            raise bad_value(option, given[option], fix)


def _site_for(kind: str, site: Site, given: Mapping[str, Any]) -> Site:
    """With the user's own choices. A site's rules are no use to another scheduler."""
    if kind != site.scheduler:
        if site.name and (given.get("site") or given.get("target")):
            message = f"--format {kind} does not fit {site.called}, which runs {site.scheduler}."
            raise Refusal("invalid-input", message, "Leave --format out.")
        site = Site(fabric=site.fabric)
    engine = given.get("engine") or site.engine
    if engine != site.engine:
        site = dataclasses.replace(site, engine=engine, engine_flags=())
    if kind == "pbs" and engine in ("pyxis", "edf"):
        raise bad_value("engine", engine, "It is a plug-in of Slurm's.")
    if given.get("pushed") and engine not in FROM_A_REGISTRY:
        raise bad_value("pushed", given["pushed"], f"It is for --engine {' or '.join(FROM_A_REGISTRY)}.")
    if given.get("make-udev-record") and engine in ("pyxis", "edf", "shifter"):
        raise Refusal("invalid-input", f"Under {engine}, a node can't make a udev record of its own.", "Leave it out.")
    return dataclasses.replace(site, gpu_request=given.get("gpu-request") or site.gpu_request)


def _gpus(given: Mapping[str, Any], site: Site) -> int:
    gpus = _count(given, "gpus-per-node", 1, 0)
    if given.get("gpu-type") and not (gpus and site.gpu_request != "none"):
        raise bad_value("gpu-type", given["gpu-type"], "The job asks for no GPU by number.")
    # Another partition has other nodes.
    is_usual = given.get("partition") in (None, site.partition, *(queue.name for queue in site.queues))
    if gpus and is_usual and site.gpu_counts and str(gpus) not in site.gpu_counts:
        fix = f"A node of {site.called} gives a job {', '.join(site.gpu_counts)}. For more, raise --nodes."
        raise bad_value("gpus-per-node", str(gpus), fix)
    return gpus


def _cpus(given: Mapping[str, Any], site: Site, gpus: int, ranks: int) -> int:
    share = int(site.cpus_per_gpu or _CPUS_PER_GPU) * gpus
    if "cpus" not in site.needs:
        return _count(given, "cpus-per-rank", max(1, share // ranks), 1)
    least = max(1, -(-share // ranks))
    if (cpus := _count(given, "cpus-per-rank", least, 1)) < least:
        raise bad_value("cpus-per-rank", str(cpus), f"{site.called} refuses a job with under {least} for each rank.")
    return cpus


def _directives(given: Mapping[str, Any], site: Site, nodes: int) -> dict[str, str]:
    usual = {"time": site.time, "partition": site.partition, "account": None, "qos": site.qos}
    usual |= {"constraint": site.constraint, "array": None}
    chosen = {name: value for name in usual if (value := given.get(name) or usual[name])}
    if site.queues and "partition" not in chosen:
        seconds = seconds_of(chosen.get("time", "0"))
        fitting = [each.name for each in site.queues if nodes <= int(each.nodes) and seconds <= int(each.hours) * 3600]
        if not fitting:
            message = f"No queue of {site.called} is known to take so many nodes for so long."
            raise Refusal("invalid-input", message, "Shorten --time, or name the queue with --partition.")
        chosen["partition"] = fitting[0]
    return chosen


def _launcher_in(text: str) -> str | None:
    return next((name for name, pattern in _LAUNCHERS.items() if re.search(pattern, text)), None)


def _log(text: str | None, home: Path) -> str | None:
    if text is None:
        return None
    if not text.strip():
        raise bad_value("log", text, "Give a file's path.")
    path = str(home / text[2:]) if text.startswith("~/") else text
    return plain_path("--log", path, r"""["'#\\:]""", "a scheduler's header can't hold")


def _raw_directive(text: str, kind: str) -> str:
    line = re.sub(r"^#(?:SBATCH|PBS)\s+", "", text.strip())
    if kind == "slurm" and re.match(r"[a-z]", line):
        line = f"--{line}"
    if not re.fullmatch(r"-[^\x00-\x1f\x7f\x85\u2028\u2029\ud800-\udfff]{1,1000}", line):
        example = "exclusive or mail-type=END" if kind == "slurm" else "'-l storage=gdata/ab1'"
        raise bad_value("directive", text, f"Give one option of the scheduler's, such as {example}.")
    return line


def _without_secrets(view: HostView) -> HostView:
    for name, value in view.variables.items():
        if value and is_secret(name, value):
            fix = f"Export it, and give --env {name}: the job then takes it as it starts."
            raise Refusal("invalid-input", f"--env {name} holds a credential, which would stay in the job's file.", fix)
        if value and re.search(r"[\x00-\x1f\ud800-\udfff]", value):
            raise bad_value("env", name, f"A job's file can't hold its value. Export it, and give --env {name}.")
    return view


def _require_one_training(command: str, call: str, own_place: str, once_a_rank: bool) -> None:
    is_passed_by = re.search(_BY_PATH + call.replace(" ", r"\s+") + r"\s", command)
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
        for option in ("warning", "idle-starts"):
            if given.get(option) is not None:
                raise bad_value(option, given[option], "It is for a job with --requeue.")
        return None
    seconds = _count(given, "warning", _WARNING_SECONDS, 20, most=65535)
    # Slurm may warn a minute early, and a job that is warned as it starts would never get anywhere.
    if given.get("time") and 0 < seconds_of(given["time"]) <= seconds + 60:
        fix = f"It must be over a minute longer than the warning, which is {seconds} s. Or shorten --warning."
        raise bad_value("time", given["time"], fix)
    return seconds


def seconds_of(time: str) -> int:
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


def _megabytes(text: str | None, site: Site, gpus: int) -> int | None:
    if text is None:
        return (_size(site.memory_per_gpu or f"{_GIGABYTES_PER_GPU}G") or 0) * gpus or None
    if _size(text) and site.scheduler == "pbs" and not any("memory}" in each for each in site.resources):
        raise bad_value("memory", text, f"At {site.called} the queue decides a job's memory.")
    return _size(text)


def _size(text: str) -> int | None:
    if text.strip().lower() == "none":
        return None
    found = re.fullmatch(r"([1-9][0-9]{0,7}) ?([MGT])I?B?", text.strip().upper())
    if found is None:
        raise bad_value("memory", text, "Give a whole number and a unit, such as 500M, 64G or 1T, or none.")
    return int(found[1]) << 10 * "MGT".index(found[2])
