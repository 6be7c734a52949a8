"""GPUs and partitions in what `scontrol show node`, `sinfo` and `srun --mpi=list` print. Slurm knows no driver."""

import contextlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

from cudakiln.catalog import Catalog
from cudakiln.cluster.gpus import identify, parse_gpu_option
from cudakiln.cluster.partitions import share_of_a_gpu
from cudakiln.model.errors import Refusal
from cudakiln.model.target import Gpu, Partition

# gpu[:TYPE]:COUNT. A narrow column cuts the count off, and then the type may be cut short too.
_GRES = re.compile(
    r"(?<![\w/=:-])gpu:(?:(?P<type>[\w.+-]{1,80}|\(null\)):(?:no_consume:)?\d|\d+\b|(?P<cut>[a-z][\w.+-]*))", re.I
)
_OTHER_MAKERS = re.compile(r"amd|instinct|mi\d{2,3}|intel|pvc|max_?1\d{3}", re.I)
_PLUGINS = re.compile(r"\b(?:pmix(?:_v\d+)?|pmi2|cray_shasta|openmpi|none)\b")
_MOST_HINTS = 40


@dataclass(frozen=True)
class _Nodes:
    partitions: list[str]
    resources: str
    # Features and partitions' names, which may say what card an untyped `gpu:4` is.
    hints: list[str]
    arm: bool = False
    kernel: str | None = None
    # The CPUs and the megabytes for each GPU.
    share: tuple[int | None, int | None] = (None, None)


def read_slurm(text: str, catalog: Catalog) -> tuple[list[Partition], list[str]]:
    """One entry for each partition of each line or node that has NVIDIA GPUs, and notes for the user."""
    found: list[Partition] = []
    notes: list[str] = []
    for nodes in _scontrol_nodes(text) if re.search(r"\bNodeName=", text, re.I) else _sinfo_nodes(text):
        gpus = _gpus(nodes, catalog, notes)
        if gpus is not None:
            for name in nodes.partitions or ["nodes"]:
                partition = Partition(name, gpus=gpus, arch="aarch64" if nodes.arm else None, kernel=nodes.kernel)
                found.append(replace(partition, cpus_per_gpu=nodes.share[0], megabytes_per_gpu=nodes.share[1]))
    return found, list(dict.fromkeys(notes))


def gpu_types(resources: str) -> list[str | None]:
    """The site's name for each kind of GPU in a list of generic resources. None is a GPU with no type."""
    types = [f"{match['cut']}..." if match["cut"] else match["type"] for match in _GRES.finditer(resources)]
    return list(dict.fromkeys(None if each == "(null)" else each for each in types))


def is_other_makers(gpu_type: str | None) -> bool:
    return bool(gpu_type and _OTHER_MAKERS.match(gpu_type))


@lru_cache(maxsize=1024)
def site_gpu(name: str, catalog: Catalog) -> Gpu:
    """A card by a site's name for it, such as a100_80gb, rtx8000 or 2080ti. The name stays as the site has it."""
    capability = identify(name, catalog).capability
    # Two or three digits alone would pass for a capability.
    if capability is None and re.search(r"\d{4}|[a-z]\d", name, re.I):
        with contextlib.suppress(Refusal):
            capability = parse_gpu_option(name, catalog).capability
    return Gpu(name, capability)


def mpi_plugins(text: str) -> tuple[str, ...]:
    """Slurm printed `srun: pmi2` until 22.05, and a plain list since."""
    heading = re.search(r"MPI (?:plugin )?types are", text, re.I)
    if heading is None:
        return ()
    plugins: list[str] = []
    for line in filter(str.strip, text[heading.end() :].lower().splitlines()[1:30]):
        if not (named := _PLUGINS.findall(line)) and not re.fullmatch(r"[\s>]*(srun: )?[\w/]+\s*", line):
            break
        plugins += named
    return tuple(sorted(set(plugins) - {"none"}))


def _scontrol_nodes(text: str) -> Iterator[_Nodes]:
    for record in re.split(r"\bNodeName=", text, flags=re.I)[1:]:
        fields = {key.lower(): value for key, value in re.findall(r"(?<!\S)(\w+)=(\S*)", record)}
        partitions = re.findall(r"[\w.+-]+", fields.get("partitions", ""))
        features = fields.get("availablefeatures") or fields.get("features") or fields.get("feature") or ""
        kernel = re.search(r"\bOS=Linux (\d+\.\d+[\w.+-]*)", record, re.I)
        arm = fields.get("arch", "").lower() == "aarch64"
        hints = [*re.findall(r"[\w.:+-]+", features), *partitions]
        yield _Nodes(partitions, fields.get("gres", ""), hints, arm, kernel and kernel[1], _share(fields))


def _share(fields: dict[str, str]) -> tuple[int | None, int | None]:
    def count(key: str) -> int:
        return int(fields[key]) if re.fullmatch(r"[0-9]{1,9}", fields.get(key, "")) else 0

    counts = re.findall(r"(?:^|,)gpu:(?:[^:,]+:)*?([0-9]{1,4})(?=\(|,|$)", fields.get("gres", "")[:4000], re.I)
    if not (gpus := sum(map(int, counts))):
        return None, None
    # A site may keep cores and memory for the system.
    cpus = count("cpuefctv") or count("cputot") - count("corespeccount") * count("threadspercore")
    megabytes = count("realmemory") - count("memspeclimit")
    return share_of_a_gpu(gpus, max(cpus, 0), max(megabytes, 0), count("threadspercore"))


def _sinfo_nodes(text: str) -> Iterator[_Nodes]:
    """Users choose sinfo's columns. The partition is known only under its heading, and a node's name is no hint."""
    headings: list[str] = []
    for line in text.splitlines():
        cells = re.sub(r"[|\t]", " ", line[:4000]).lstrip("> ").split()
        names = [cell.upper() for cell in cells]
        if "GRES" in names:
            headings = names
        elif resources := next((cell for cell in cells if _GRES.search(cell)), None):
            # Programs call a device gpu:0 too.
            is_slurms = re.search(r"gpu:[^:\s]+:\d|\(S:", resources, re.I) or (len(cells) < 4 and "," in cells[0])
            if "--gres" in line or not (headings or is_slurms):
                continue
            row = dict(zip(headings, cells, strict=False))
            partitions = re.findall(r"[\w.+-]+", row.get("PARTITION", ""))
            features = [cell for heading, cell in row.items() if "FEATURES" in heading]
            if not headings:
                features = [cell for cell in cells if "," in cell and "[" not in cell and cell != resources]
            yield _Nodes(partitions, resources, [*re.findall(r"[\w.:+-]+", " ".join(features)), *partitions])


def _gpus(nodes: _Nodes, catalog: Catalog, notes: list[str]) -> tuple[Gpu, ...] | None:
    """None for nodes with no NVIDIA GPU."""
    gpus = []
    for gpu_type in gpu_types(nodes.resources):
        if is_other_makers(gpu_type):
            notes.append(f"The GPU type {gpu_type} is not NVIDIA's, and is left out.")
            continue
        gpu = site_gpu(gpu_type, catalog) if gpu_type else Gpu("gpu")
        if gpu.capability is None and (hinted := hinted_gpu(tuple(nodes.hints[:_MOST_HINTS]), catalog)):
            notes.append(f"Slurm's type does not name the card; {hinted.name} is from a feature or a partition's name.")
            gpu = hinted
        gpus.append(gpu)
    return tuple(gpus) or None


@lru_cache(maxsize=1024)
def hinted_gpu(hints: tuple[str, ...], catalog: Catalog) -> Gpu | None:
    for hint in hints:
        # As in GPU_SKU:L40S, gpu-a100 and dgx_h100.
        for start in (0, *(match.end() for match in re.finditer("[:_-]", hint[:40]))):
            if (
                re.match(r"[a-z]{1,8}[_-]?\d", hint[start:], re.I)
                and (gpu := site_gpu(hint[start:], catalog)).capability
            ):
                return gpu
    return None
