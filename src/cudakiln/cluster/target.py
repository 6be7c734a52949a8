"""A target, from its YAML file or from pasted text."""

import dataclasses
import re
from dataclasses import dataclass
from typing import Any, TypeVar

from cudakiln.catalog import Catalog
from cudakiln.cluster.condor import read_condor
from cudakiln.cluster.gpus import host_arch, identify, parse_gpu_option
from cudakiln.cluster.nvidia_smi import find_drivers, find_gpus, is_output
from cudakiln.cluster.partitions import with_partitions
from cudakiln.cluster.pbs import is_pbs, read_pbs
from cudakiln.cluster.sites import at_site, read_site, written_site
from cudakiln.cluster.slurm import mpi_plugins, read_slurm
from cudakiln.formats.documents import dump_yaml, load_yaml, validate
from cudakiln.formats.text import not_text
from cudakiln.model.errors import Refusal
from cudakiln.model.site import Site
from cudakiln.model.target import Gpu, Partition, Target
from cudakiln.model.versions import number

_Nodes = TypeVar("_Nodes", Target, Partition)

MAX_LINES = 50_000
HOW_TO_PASTE = "Run `nvidia-smi` on a GPU node, not a login node, and give its whole output."

_KEY = re.compile(
    r"^[ {]{0,40}\"?(?:version|driver|gpus?|arch|kernel|singularity|partitions|site)\"? ?:(?![\w(])",
    re.I | re.M,
)
_FAILURE = re.compile(
    r"NVIDIA-SMI (?:has failed|couldn't find)|Failed to initialize NVML|No devices (?:were )?found"
    r"|Unable to determine the device handle|nvidia-smi\W{0,3}(?:command not found|not found|is not recognized)"
    r"|command not found: nvidia-smi|(?:nvidia-smi|nvidia/version)\W{0,3}No such file"
    r"|driver version *: (?:Could not collect|N/A)",
    re.I,
)
_RELEASE = r"[2-9]\.[0-9]{1,2}\.[0-9]{1,3}"
_KERNELS = (
    re.compile(rf"\bLinux (?:\S{{1,80}} )?({_RELEASE}[\w.+-]*)", re.I),
    re.compile(rf"\bLinux-({_RELEASE}[\w.+-]{{0,80}}?)-(?:x86_64|aarch64|ppc64le)", re.I),
    re.compile(rf"uname -r\n({_RELEASE}[\w.+-]*)$", re.I | re.M),
    re.compile(rf"^({_RELEASE}-[0-9][\w.+-]*)$", re.M),
)
_ENGINE = re.compile(r"\b(?:apptainer|singularity(?:-?ce|-?pro)?) version [0-9][\w.+~-]*", re.I)
# Singularity 2 prints its number alone.
_OLD_ENGINE = re.compile(r"singularity --version\n([0-9]\.[0-9][\w.+~-]*)$", re.I | re.M)
_PBS_LINE = re.compile(r'^[ \t>]*(?:[\w.]+ = |"[\w.]+":).*', re.M)
_FABRIC = re.compile(r"node's fabric is (infiniband|roce|slingshot|efa|ethernet)\b")
_ARCH = re.compile(
    r"(?:\bLinux[ -]\S.{0,200}?|NVRM version.{0,60}?|Architecture: |^)\b(aarch64|ppc64le)\b", re.I | re.M
)


@dataclass(frozen=True)
class Reading:
    target: Target
    notes: tuple[str, ...] = ()


def read_target(text: str, source: str, catalog: Catalog) -> Reading:
    """Text in which nvidia-smi failed gives a target with no driver; text that is about something else is refused."""
    if text.count("\n") > MAX_LINES:
        raise Refusal("input-too-large", f"{source} has more than {MAX_LINES:,} lines.", HOW_TO_PASTE)
    uncommented = re.sub(r"(?m)(?:^| )#.*", "", text)
    if _KEY.search(text) and not (is_output(uncommented) or is_pbs(uncommented)) and not _FAILURE.search(uncommented):
        reading = Reading(_from_document(load_yaml(text, source), source, catalog))
    else:
        reading = read_pasted(text, catalog)
        if not (reading.target.driver or reading.target.gpus or _FAILURE.search(text)):
            if "\0" in text:
                raise not_text(source)
            raise Refusal("invalid-input", f"{source} names no NVIDIA driver and no GPU.", HOW_TO_PASTE)
    return reading


def read_pasted(text: str, catalog: Catalog) -> Reading:
    """A scheduler's output gives partitions. The rest of the text holds for each that does not say otherwise."""
    text = text.replace("\0", " ")
    queued = read_pbs(text, catalog) if is_pbs(text) else []
    # Its lines would pass for another tool's.
    pooled, rest = read_condor(_PBS_LINE.sub("", text) if queued else text, catalog)
    scheduled, notes = read_slurm(rest, catalog)
    scheduled += queued
    node = _read_node(rest, catalog)
    site = Site(scheduler="pbs") if queued else None
    if fabric := _FABRIC.search(text):
        site = dataclasses.replace(site or Site(), fabric=fabric[1])  # type: ignore[arg-type]
    target = dataclasses.replace(node.target, mpi=mpi_plugins(text), site=site)
    if pooled or scheduled:
        if re.search(r"\bNodeName=|DeviceName", text, re.I):
            # These tell each node's own, and one Arm node says nothing of the others.
            target = dataclasses.replace(target, arch="x86_64", kernel=None)
        target = with_partitions(target, [_with_host(each, catalog) for each in (*pooled, *scheduled)])
    else:
        target = _with_host(target, catalog)
    return Reading(target, (*node.notes, *notes))


def _with_host(nodes: _Nodes, catalog: Catalog) -> _Nodes:
    """nvidia-smi does not name the CPU, but a card such as the GH200 comes with its own."""
    hosts = {host_arch(gpu, catalog) for gpu in nodes.gpus}
    return dataclasses.replace(nodes, arch="aarch64") if hosts == {"aarch64"} else nodes


def _read_node(text: str, catalog: Catalog) -> Reading:
    drivers = sorted(find_drivers(text, catalog), key=number)
    # Some tools print only the first two parts of the same driver.
    drivers = [driver for driver in drivers if not any(other.startswith(f"{driver}.") for other in drivers)]
    notes = []
    if len(drivers) > 1:
        notes.append(f"The text names the drivers {', '.join(drivers)}; the oldest is the target's.")
    if failure := _FAILURE.search(text):
        notes.append(f"The text holds a failure, {failure[0]!r}; `cudakiln explain` may name its cause.")
    plain = "\n".join(filter(None, (" ".join(line.lstrip("> ").split()) for line in text.splitlines())))
    kernel = next((match[1] for pattern in _KERNELS if (match := pattern.search(plain))), None)
    engine, old_engine = _ENGINE.search(plain), _OLD_ENGINE.search(plain)
    arch = match[1].lower() if (match := _ARCH.search(plain)) else None
    if arch == "ppc64le":
        notes.append("The host is ppc64le, on which no image of ours runs.")
    target = Target(
        driver=drivers[0] if drivers else None,
        gpus=find_gpus(text, catalog),
        arch="aarch64" if arch == "aarch64" else "x86_64",
        kernel=kernel,
        singularity=engine[0].lower() if engine else f"singularity version {old_engine[1]}" if old_engine else None,
    )
    return Reading(target, tuple(notes))


def dump_target(target: Target, catalog: Catalog) -> str:
    fields = dataclasses.asdict(target) | {"site": target.site and written_site(target.site, catalog)}
    if target.partitions:
        # The rest is worked out from these, and a copy of it would not follow an edit.
        fields = {key: fields[key] for key in ("version", "site", "mpi", "partitions")}
    return dump_yaml(_without_blanks(fields))


def _without_blanks(fields: dict[str, Any]) -> dict[str, Any]:
    kept = {key: value for key, value in fields.items() if key == "gpus" or value not in (None, ())}
    if "partitions" in kept:
        kept["partitions"] = [_without_blanks(each) for each in kept["partitions"]]
    return {key: list(value) if isinstance(value, tuple) else value for key, value in kept.items()}


def _from_document(data: Any, source: str, catalog: Catalog) -> Target:
    # A bare name is looked up only once the format's version has passed.
    bare: set[str] = set()
    data = _as_stored(data, bare)
    if isinstance(data, dict) and isinstance(data.get("partitions"), list):
        data["partitions"] = [_as_stored(each, bare) for each in data["partitions"]]
    site = data.pop("site", None) if isinstance(data, dict) else None
    target = _checked(validate(Target, data, source), bare, source, catalog)
    target = dataclasses.replace(target, mpi=tuple(name.strip().lower() for name in target.mpi))
    for name in target.mpi:
        _check(source, "mpi", name, r"\w+", "[pmi2, pmix]")
    for partition in target.partitions:
        _check(source, "a partition's name", partition.name, r"[\w.+-]+", "gpu-a100")
        _check(source, "cuda", partition.cuda, r"[1-9][0-9]?\.[0-9]{1,2}", "12.2")
        for key in ("cpus_per_gpu", "megabytes_per_gpu"):
            _check(source, key, str(getattr(partition, key) or 1), r"[0-9]{1,8}", "16")
    if target.partitions:
        target = with_partitions(target, [_checked(each, bare, source, catalog) for each in target.partitions])
    return target if site is None else at_site(target, read_site(site, source, catalog), catalog)


def _as_stored(data: Any, bare: set[str]) -> Any:
    """A mapping as people type it, in the model's form. The GPUs that are given by name alone are added to `bare`."""
    if not isinstance(data, dict):
        return data
    data = {"gpus" if key.lower() == "gpu" else key.lower(): value for key, value in data.items()}
    listed = data.get("gpus") or []
    listed = listed.split(",") if isinstance(listed, str) else [listed] if isinstance(listed, dict) else listed
    bare.update(item for item in listed if isinstance(item, str))
    data["gpus"] = [{"name": item} if isinstance(item, str) else item for item in listed]
    if isinstance(arch := data.get("arch"), str):
        data["arch"] = {"arm64": "aarch64", "amd64": "x86_64"}.get(arch.lower(), arch.lower())
    return data


def _checked(nodes: _Nodes, bare: set[str], source: str, catalog: Catalog) -> _Nodes:
    _check(source, "driver", nodes.driver, r"[0-9]{3}(?:\.[0-9]{1,3}){0,2}", "535.104.05")
    _check(source, "kernel", nodes.kernel, r"[0-9]{1,2}\.[0-9]{1,3}(?:[.+-][\w.+~-]*)?", "4.18.0-513.el8.x86_64")
    _check(source, "singularity", nodes.singularity, r"[\w -]*[0-9]\.[0-9][\w.+~-]*", "apptainer version 1.3.4")
    gpus: list[Gpu] = []
    for gpu in nodes.gpus:
        _check(source, "capability", gpu.capability, r"[1-9][0-9]?\.[0-9]", "8.0")
        look_up = parse_gpu_option if gpu.name in bare else identify
        gpus.append(gpu if gpu.capability else look_up(gpu.name, catalog))
    return dataclasses.replace(nodes, gpus=tuple(dict.fromkeys(gpus)))


def _check(source: str, key: str, value: str | None, form: str, example: str) -> None:
    if value is not None and not re.fullmatch(form, value[:200]):
        raise Refusal("invalid-input", f"{source}: {key} can't be {value[:80]!r}.", f"Write it like {example}.")
