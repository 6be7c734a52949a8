"""Drivers and GPUs in pasted text: every layout of nvidia-smi, /proc/driver/nvidia and collect_env."""

import re
from collections.abc import Iterator

from cudakiln.catalog import Catalog
from cudakiln.cluster.gpus import identify
from cudakiln.model.errors import Refusal
from cudakiln.model.target import Gpu

MAX_KINDS = 100

_NUMBER = r"([0-9]{3}\.[0-9]{1,3}(?:\.[0-9]{1,3})?)(?![0-9]|\.[0-9])"
_DRIVER = re.compile(
    rf"(?:(?:driver|KMD)[ _]{{1,9}}version[ \t*\"]{{0,60}}[:=>]?|NVIDIA driver:|kernel module has the version"
    rf"|Kernel Module(?: for \w{{1,12}})?)[ \t*`\"]{{0,60}}{_NUMBER}",
    re.I,
)
# The tool's own version. It differs from the driver's under WSL, so it serves only where that was cut off.
_TOOL = re.compile(rf"NVIDIA-SMI {{1,9}}{_NUMBER}", re.I)

_NAME = r"([A-Za-z][\w ().…-]{1,60}?)"
_MODE = r"(?: |(?<=\.\.\.))(?:On|Off|TCC|WDDM|MCDM|N/A|ERR!)"
# These see text in which each run of blanks is one space.
_LAYOUTS = (
    re.compile(rf"\| ?\d{{1,2}} {_NAME}{_MODE} ?(?:\||$)", re.I | re.M),
    re.compile(rf"(?<![\w.:/])\d{{1,2}} {_NAME}{_MODE}[ |]{{1,3}}[0-9a-f]{{4,8}}:[0-9a-f]{{2}}:", re.I),
    re.compile(rf"\bGPU \d{{1,2}}: {_NAME} ?\(UUID", re.I),
    re.compile(rf"<product_name>{_NAME}<", re.I),
)
# Other programs print these labels too, so what follows must look like a GPU.
_LABELLED = re.compile(
    r"(?:\b(?:GPU|Device) \d[\d,]{0,40}|Product Name|\bModel|GPU models and configuration|GPU type) ?: \"?(?!GPU \d)"
    rf"{_NAME}(?= ?(?:$|[\",|`]|\(UUID|GPU \d{{1,2}}:|Nvidia driver|Product Brand))",
    re.I | re.M,
)
_BRAND = re.compile(r"(?:NVIDIA|Tesla|GeForce|Quadro|GRID) (?!driver|Corp|UNIX|container)[\w ().…-]{1,60}", re.I)
_UNBRANDED = re.compile(r"[A-Z]{1,2}[0-9]|[RG]TX|TITAN|Orin|Xavier|Thor", re.I)
_COLUMNS = {"name": "name", "gpu_name": "name", "driver_version": "driver", "compute_cap": "capability"}
_CAPABILITY = re.compile(r"[1-9][0-9]?\.[0-9]")


def is_output(text: str) -> bool:
    """Whether the text has a driver or a GPU in a form that only a program prints."""
    text = _squeezed(text)
    return any(pattern.search(text) for pattern in (_DRIVER, _TOOL, *_LAYOUTS))


def find_drivers(text: str, catalog: Catalog) -> list[str]:
    """Each distinct driver version. The "CUDA Version" beside it is the driver's ceiling, and is not read."""
    found = _DRIVER.findall(_squeezed(text)) + [row["driver"] for row in _csv_rows(text, catalog) if "driver" in row]
    return list(dict.fromkeys(found or _TOOL.findall(_squeezed(text))))


def find_gpus(text: str, catalog: Catalog) -> tuple[Gpu, ...]:
    """Each kind of GPU once, in the order of the text."""
    squeezed = _squeezed(text)
    places = [(match.start(1), match[1].strip()) for layout in _LAYOUTS for match in layout.finditer(squeezed)]
    places += [(match.start(1), match[1]) for match in _LABELLED.finditer(squeezed) if _is_gpu(match[1], catalog)]
    gpus = {name: identify(name, catalog) for name in dict.fromkeys(name for _, name in sorted(places))}
    for row in _csv_rows(text, catalog):
        if "capability" in row:
            name = row.get("name", f"sm_{row['capability'].replace('.', '')}")
            gpus[name] = Gpu(name, row["capability"])
        elif "name" in row and row["name"] not in gpus:
            gpus[row["name"]] = identify(row["name"], catalog)
    if len(gpus) > MAX_KINDS:
        raise Refusal("input-too-large", f"The text names more than {MAX_KINDS} kinds of GPU.", "Give one cluster's.")
    return tuple(gpu for name, gpu in gpus.items() if not _spelled_out(name, list(gpus)))


def _spelled_out(name: str, names: list[str]) -> bool:
    """A table's truncated name, where the same paste also has it in full."""
    stem = name.rstrip(".…")
    return stem != name and any(other != name and other.startswith(stem) for other in names)


def _squeezed(text: str) -> str:
    text = re.sub(r"&nbsp;|\\t", " ", text).replace("\\n", "\n").replace("\\|", "|").replace("│", "|")
    return re.sub(r"[^\S\n]+", " ", text)


def _is_gpu(name: str, catalog: Catalog) -> bool:
    if _BRAND.fullmatch(name):
        return True
    plausible = _UNBRANDED.match(name) and re.fullmatch(_NAME, name) and len(name.split()) < 6
    return bool(plausible and identify(name, catalog).capability)


def _csv_rows(text: str, catalog: Catalog) -> Iterator[dict[str, str]]:
    """Rows of --query-gpu. Without a header, the columns are those of the command line, or are told by their form."""
    columns: list[str] = []
    for line in text.splitlines():
        if query := re.search(r"--query-gpu[= ][\"']?([\w.,]+)", line):
            columns = query[1].lower().split(",")
            continue
        cells = [" ".join(cell.strip("\"'` ").split()) for cell in re.split(r"[,;\t]", line[:2000].lstrip("> "))]
        if any(cell.lower() in _COLUMNS for cell in cells):
            columns = [cell.lower() for cell in cells]
        elif len(cells) == len(columns):
            row = {_COLUMNS[column]: cell for column, cell in zip(columns, cells, strict=True) if column in _COLUMNS}
            yield {key: cell for key, cell in row.items() if _fits(key, cell, catalog)}
        else:
            yield _guessed_row(cells, catalog)


def _fits(key: str, cell: str, catalog: Catalog) -> bool:
    if key == "name":
        return _is_gpu(cell, catalog)
    return bool(re.fullmatch(_NUMBER if key == "driver" else _CAPABILITY, cell))


def _guessed_row(cells: list[str], catalog: Catalog) -> dict[str, str]:
    # A cell such as P4 is a performance state, so a bare card needs a longer name.
    names = [cell for cell in cells if len(cell) > 3 and _is_gpu(cell, catalog)]
    drivers = [cell for cell in cells if re.fullmatch(_NUMBER, cell) and cell > "300" and not cell.endswith(".00")]
    row = {"name": names[0]} if names else {}
    if drivers and (names or len(cells) == 1):
        # Under `nounits` a power reading has the form of a two-part driver.
        row["driver"] = max(drivers, key=lambda cell: cell.count("."))
    return row
