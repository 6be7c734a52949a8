"""How a cluster wants its jobs written. definitions/sites.yaml describes each key."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from cudakiln.model.tables import Table, form

Scheduler = Literal["slurm", "pbs", "htcondor"]
Engine = Literal["apptainer", "pyxis", "edf", "podman-hpc", "shifter"]
Fabric = Literal["infiniband", "roce", "slingshot", "efa", "ethernet"]

# Each is written into a job script, so none can hold what the shell or the scheduler would take for code.
Name = Annotated[str, form(r"\w[\w.,+@-]*", "a name of letters, digits, dots and dashes")]
Module = Annotated[str, form(r"\w[\w.+/@-]*", "a module's name, such as apptainer/1.3")]
Features = Annotated[str, form(r"[\w.,&|*()\[\]:+-]+", "Slurm's features with no spaces, such as a100|h100")]
Time = Annotated[str, form(r"(\d+-)?\d+(:\d+){0,2}", "minutes, HH:MM:SS or DAYS-HH")]
Size = Annotated[str, form(r"none|[1-9][0-9]{0,7}[MGT]", "none, or a size such as 120G")]
Count = Annotated[str, form(r"[1-9][0-9]{0,4}", "a whole number from 1")]
Directive = Annotated[str, form(r"-[ -~]+", "one line that starts with a dash, such as --exclusive")]
Flag = Annotated[str, form(r"-[\w=,.:/+-]+", "one flag, such as --fakeroot")]
Variable = Annotated[str, form(r"[A-Za-z_][A-Za-z0-9_]*", "a variable's name")]
Folder = Annotated[str, form(r"(/|\$[A-Za-z_])([\w./+-]|\$[A-Za-z_])*", "a path that starts with / or $VARIABLE")]
Library = Annotated[str, form(r"(/[\w./*+-]*/)?lib[\w.*+-]+", "a library's name or path, in which * is any text")]
Resource = Annotated[
    str,
    form(
        r"([\w=:,./+-]|\{(nodes|ranks|(total_)?(cpus|gpus|memory))\})+",
        "a resource with no spaces, and with only {nodes}, {ranks}, {cpus}, {gpus}, {memory} or their {total_} forms",
    ),
]
Annotation = Annotated[str, form(r"[\w.-]+", "letters, digits, dots and dashes")]


@dataclass(frozen=True)
class Plugin:
    """How NCCL's plug-in for a fabric gets into a container."""

    default: bool = False
    libraries: tuple[Library, ...] = ()
    modules: tuple[Module, ...] = ()
    flags: dict[Engine, tuple[Flag, ...]] = field(default_factory=dict)
    annotations: dict[Annotation, Annotation] = field(default_factory=dict)
    wrapper: Folder | None = None
    variables: dict[Variable, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Network:
    """What holds for a fabric at every site."""

    title: str
    # None where NCCL needs only the verbs libraries.
    plugin: Plugin | None = None
    # These come from the host even where the image has its own.
    from_host: tuple[Name, ...] = ()


@dataclass(frozen=True)
class Queue:
    name: Name
    nodes: Count
    hours: Count


@dataclass(frozen=True)
class Site:
    name: Name | None = None
    title: str | None = None
    evidence: Literal["documents", "users"] | None = None
    source: str | None = None
    note: str | None = None

    gpus: tuple[str, ...] = ()
    arch: Literal["x86_64", "aarch64"] | None = None
    gpu_counts: tuple[Count, ...] = ()
    cpus_per_gpu: Count | None = None
    memory_per_gpu: Size | None = None

    scheduler: Scheduler = "slurm"
    gpu_request: Literal["gres", "gpus-per-node", "none"] = "gres"
    gpu_type: Name | None = None
    partition: Name | None = None
    queues: tuple[Queue, ...] = ()
    qos: Name | None = None
    constraint: Features | None = None
    time: Time | None = None
    needs: tuple[Literal["account", "qos", "cpus"], ...] = ()
    directives: tuple[Directive, ...] = ()
    resources: tuple[Resource, ...] = (
        "select={nodes}:ncpus={cpus}:mpiprocs={ranks}:ngpus={gpus}:mem={memory}",
        "place=scatter",
    )
    account_flag: Literal["-A", "-P"] = "-A"
    launcher: Literal["pbsdsh", "pals", "openmpi"] = "pbsdsh"
    address_suffix: Annotated[str, form(r"[\w.-]+", "the end of a host's name")] | None = None

    engine: Engine = "apptainer"
    staging: Folder | None = None
    engine_flags: tuple[Flag, ...] = ()
    module_paths: tuple[Folder, ...] = ()
    modules: tuple[Module, ...] = ()
    binds: tuple[Folder, ...] = ()
    variables: dict[Variable, str] = field(default_factory=dict)

    fabric: Fabric | None = None
    plugin: Plugin | None = None

    build: Literal["login", "compute", "elsewhere"] = "login"
    build_directives: tuple[Directive, ...] = ()
    cache: Folder | None = None

    @property
    def called(self) -> str:
        return self.title or self.name or "this cluster"

    def gpu_option(self, gpu_type: str | None, count: int) -> dict[str, str]:
        """Slurm's option that asks for so many GPUs on each node, and its value."""
        if self.gpu_request == "none" or not count:
            return {}
        typed = f"{gpu_type}:{count}" if gpu_type else str(count)
        # Unlike the other, --gres works with every select plug-in.
        return {"gres": f"gpu:{typed}"} if self.gpu_request == "gres" else {"gpus-per-node": typed}


SITES = Table("sites", dict[str, Site])
FABRICS = Table("fabrics", dict[Fabric, Network])
