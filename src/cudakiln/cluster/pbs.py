"""GPUs, queues and a GPU's share of its node in what `pbsnodes` prints: OpenPBS's and PBS Pro's, or Torque's."""

import re
from collections.abc import Iterator

from cudakiln.catalog import Catalog
from cudakiln.cluster.gpus import identify
from cudakiln.cluster.partitions import share_of_a_gpu
from cudakiln.cluster.slurm import hinted_gpu, is_other_makers, site_gpu
from cudakiln.model.target import Gpu, Partition

_LISTING = re.compile(r"resources_available\W|\bntype = |^[ >]*vnode +state +(?:njobs|os) ", re.I | re.M)
# `key = value`, and the same under -F json.
_FIELD = re.compile(r'[\s>]*"?([\w.]+)"? ?[=:] ?"?(.*?)"?,?\s*')
_TYPE_KEY = re.compile(r"(?:gpu|accelerator)_?(?:type|model|name|id)")
_UNITS = {"b": 2**-20, "kb": 2**-10, "mb": 1, "gb": 2**10, "tb": 2**20}

_Node = dict[str, str]


def is_pbs(text: str) -> bool:
    return bool(_LISTING.search(text))


def read_pbs(text: str, catalog: Catalog) -> list[Partition]:
    """One entry for each queue of each node that has NVIDIA GPUs. A node of no queue is filed under its card."""
    found = []
    for node in (*_long_nodes(text), *_table_nodes(text)):
        count = _number(node.get("ngpus") or node.get("gpus"))
        queues = re.findall(r"[\w.+-]+", node.get("queue") or node.get("qlist") or node.get("queue_list") or "")
        if not count or (gpu := _gpu(node, queues, catalog)) is None:
            continue
        driver = re.search(r"driver_ver=(\d{3}(?:\.\d{1,3}){1,2})", node.get("gpu_status", ""))
        memory = re.search(r"physmem=(\w+)", node.get("status", ""))
        cpus, megabytes = share_of_a_gpu(
            count, _number(node.get("ncpus") or node.get("np")), _megabytes(memory[1] if memory else node.get("mem"))
        )
        found += [
            Partition(name, driver and driver[1], gpus=(gpu,), cpus_per_gpu=cpus, megabytes_per_gpu=megabytes)
            for name in queues[:40] or [re.sub(r"[^\w.+-]+", "-", gpu.name.lower()) if gpu.capability else "nodes"]
        ]
    return found


def _long_nodes(text: str) -> Iterator[_Node]:
    """A node starts at its name, which is a line by itself or opens a JSON object."""
    node: _Node = {}
    is_assigned = False
    for line in text.splitlines():
        field = _FIELD.fullmatch(line[:4000].rstrip())
        key, value = (field[1].lower(), field[2].strip()) if field else ("", "{")
        if value == "{" and key.startswith("resources_"):
            is_assigned = key == "resources_assigned"
        elif value != "{":
            if not is_assigned:
                node.setdefault(key.removeprefix("resources_available."), value)
        elif re.search(r"\w", line):
            yield node
            node, is_assigned = {}, False
        else:
            is_assigned = False
    yield node


def _table_nodes(text: str) -> Iterator[_Node]:
    """From -S. With -j, a cell is what is free and the total, as in 0/4."""
    headings: list[str] = []
    for line in text.splitlines():
        cells = line[:4000].lstrip("> ").lower().split()
        if cells[:2] == ["vnode", "state"]:
            # With -j these columns' names are on the line above.
            totals = iter(("mem", "ncpus", "nmics", "ngpus"))
            headings = [next(totals, cell) if cell == "f/t" else cell for cell in cells]
        elif headings:
            row = {heading: cell.rpartition("/")[2] for heading, cell in zip(headings, cells, strict=False)}
            yield {heading: cell for heading, cell in row.items() if cell != "--"}


def _gpu(node: _Node, queues: list[str], catalog: Catalog) -> Gpu | None:
    if named := re.search(r"gpu_product_name=([^;,]{1,80})", node.get("gpu_status", "")):
        return identify(named[1], catalog)
    kinds = [name for key in node if _TYPE_KEY.fullmatch(key) for name in re.findall(r"\w[\w. +-]{0,60}", node[key])]
    if any(map(is_other_makers, kinds)):
        return None
    known = next((gpu for kind in kinds[:10] if (gpu := site_gpu(kind.strip(), catalog)).capability), None)
    hints = (*kinds, *re.findall(r"[\w.:+-]+", node.get("properties", "")), *queues)
    return known or hinted_gpu(hints[:40], catalog) or Gpu("gpu")


def _number(text: str | None) -> int:
    return int(text) if text and re.fullmatch(r"[0-9]{1,6}", text) else 0


def _megabytes(text: str | None) -> int:
    found = re.fullmatch(r"([0-9]{1,16})([kmgt]?b)", (text or "").lower())
    return int(int(found[1]) * _UNITS[found[2]]) if found else 0
