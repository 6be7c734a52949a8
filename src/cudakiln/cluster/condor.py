"""GPUs in what `condor_status` prints. HTCondor's "driver version" is the newest CUDA that the driver runs."""

import re
from collections.abc import Iterator

from cudakiln.catalog import Catalog
from cudakiln.cluster.gpus import identify
from cudakiln.model.target import Gpu, Partition
from cudakiln.model.versions import number

_MENTION = re.compile(r"condor_status|DeviceName|GPU-Name", re.I)
_ATTRIBUTE = re.compile(
    r'\b(?:GPUs_|CUDA\d*)?(DeviceName|Capability|DriverVersion|MaxSupportedVersion|NvidiaDriver|Arch)"? *[=:] *'
    r'(?:"([^"\n]{1,80})"|(\d[\d.]{0,20}))',
    re.I,
)
_DECIMAL = re.compile(r"[1-9][0-9]?\.[0-9]")
_DRIVER = re.compile(r"[3-9][0-9]{2}\.[0-9]{1,3}(\.[0-9]{1,3})?")
_BRAND = re.compile(r"NVIDIA|Tesla|GeForce|Quadro|GRID|TITAN|[A-Z]{1,2}\d{2,3}[A-Z]?-(SXM|PCIE).*", re.I)
# What other columns hold: a number, a machine's or slot's name, or a state.
_OTHER_COLUMN = re.compile(
    r"\S*[.@]\S*|undefined|true|false|owner|(un)?claimed|matched|drained|idle|busy|linux|x86_64|aarch64", re.I
)
_OLDEST_CUDA = "9.0"


def read_condor(text: str, catalog: Catalog) -> tuple[list[Partition], str]:
    """An entry for each card and driver, and the lines of the text that are about something else."""
    if re.search(r'DeviceName"? *[=:] *"', text, re.I):
        return [each for ad in re.split(r"\n[ >]*[,}]*\s*\n|\},", text) for each in _from_ad(ad, catalog)], text
    certain, found, others = bool(_MENTION.search(text)), [], []
    for line in text.splitlines():
        words = (re.sub(r'[,"]', " ", line[:500]) if certain else line[:500]).lstrip("> ").split()
        if partition := _from_row(words, certain, catalog):
            found.append(partition)
        else:
            others.append(line)
    return found, "\n".join(others)


def _from_ad(ad: str, catalog: Catalog) -> Iterator[Partition]:
    """From -long or -json. Where ads run together, every card gets the oldest driver among them."""
    values: dict[str, list[str]] = {}
    for key, quoted, bare in _ATTRIBUTE.findall(ad):
        values.setdefault(key.lower(), []).append(quoted or bare)

    def those(key: str, form: re.Pattern[str]) -> list[str]:
        return sorted({value for value in values.get(key, ()) if form.fullmatch(value)}, key=number)

    ceilings = those("driverversion", _DECIMAL)
    ceilings += [
        f"{int(each) // 1000}.{int(each) % 1000 // 10}" for each in those("maxsupportedversion", re.compile(r"\d{4,5}"))
    ]
    capabilities, names = those("capability", _DECIMAL), dict.fromkeys(values.get("devicename", ()))
    driver = min(those("nvidiadriver", _DRIVER), key=number, default=None)
    arm = "aarch64" in map(str.lower, values.get("arch", ()))
    for name in names:
        gpu = identify(name, catalog)
        if len(names) == len(capabilities) == 1:
            gpu = Gpu(gpu.name, capabilities[0])
        yield _partition(gpu, min(ceilings, key=number, default=None), driver, arm)


def _from_row(words: list[str], certain: bool, catalog: Catalog) -> Partition | None:
    """From -af or -gpus, in any order of columns. With no word of HTCondor, a row must give the card's capability."""
    start = next((place for place, word in enumerate(words) if _BRAND.fullmatch(word)), None)
    if start is None or any(re.search("[|:=()]", word) for word in words):
        return None
    end = next((place for place in range(start, len(words)) if _OTHER_COLUMN.fullmatch(words[place])), len(words))
    gpu = identify(" ".join(words[start:end]), catalog)
    # A whole number is the card's own only if the card is another, or none, without it.
    while end - start > 2 and words[end - 1].isdigit():
        shorter = identify(" ".join(words[start : end - 1]), catalog)
        if shorter.capability != gpu.capability or not re.search(r"\d|TITAN", shorter.name, re.I):
            break
        gpu, end = shorter, end - 1
    if not all(word.isdigit() or _OTHER_COLUMN.fullmatch(word) for word in words[end:]):
        return None
    following = [*words[1:], ""]
    decimals = [word for word, unit in zip(words, following, strict=True) if _DECIMAL.fullmatch(word) and unit != "GB"]
    below_ten = [each for each in decimals if number(each) < number("10")]
    if gpu.capability is None and len(below_ten) == 1:
        gpu = Gpu(gpu.name, below_ten[0])
    if gpu.capability in decimals:
        decimals.remove(gpu.capability)
    elif not certain:
        return None
    ceilings = [each for each in decimals if gpu.capability and number(each) >= number(_OLDEST_CUDA)]
    driver = next((word for word in words if _DRIVER.fullmatch(word)), None)
    return _partition(gpu, min(ceilings, key=number, default=None), driver, "aarch64" in map(str.lower, words))


def _partition(gpu: Gpu, cuda: str | None, driver: str | None, arm: bool) -> Partition:
    """A pool has no partitions, so each card and driver is named as one."""
    card = re.sub(r"^(nvidia-|tesla-|geforce-)+", "", "-".join(re.findall(r"[a-z0-9]+", gpu.name.lower())))
    name = "-".join(filter(None, (card or "gpu", driver or (cuda and f"cuda{cuda}"))))
    return Partition(name, driver, None if driver else cuda, (gpu,), "aarch64" if arm else None)
