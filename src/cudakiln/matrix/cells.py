"""From a matrix to its cells. A cell's name comes from its own values, so it outlasts changes to the axes."""

import dataclasses
import itertools
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from cudakiln.formats.documents import load_yaml, validate
from cudakiln.formats.upgrades import Surroundings
from cudakiln.model.errors import Refusal, suggest
from cudakiln.model.lock import digest_of
from cudakiln.model.matrix import MAX_CELLS, MAX_EXCLUDES, Cell, Matrix, SpecKeys
from cudakiln.model.spec import Spec

_AXES = ("base", "cuda", "driver", "target", "frameworks", "engine", "variant")
_ANY_DRIVER = "any driver"


@dataclass(frozen=True)
class _Value:
    axis: str
    text: str
    keys: SpecKeys


def read_matrix(text: str, source: str) -> Matrix:
    return validate(Matrix, load_yaml(text, source), source)


def expand(matrix: Matrix, source: str) -> list[Cell]:
    _check_size(matrix, source)
    defaults = _spec_keys(matrix.defaults, f"{source}, defaults")
    common, axes = _laid_over(Spec(), defaults), _axes(matrix, source)
    cells: dict[str, Cell] = {}
    for values in _crossed(axes, matrix.exclude, source):
        # The variant comes last, so its keys win.
        spec = common
        for value in values:
            spec = _laid_over(spec, value.keys)
        _add(cells, spec, {value.axis: value.text for value in values})
    for place, entry in enumerate(matrix.include, 1):
        keys = _spec_keys(entry, f"{source}, include {place}")
        spec = _laid_over(common, keys)
        if "name" not in keys:
            _add(cells, spec, {axis: _text(keys[axis] or "all") for axis in _AXES if axis in keys})
        elif cells.setdefault((cell := _cell(spec, keys["name"], keys["name"])).name, cell).spec != cell.spec:
            raise Refusal("invalid-input", f"{source} has two cells named {cell.name}.", "Rename one of them.")
    if not cells:
        raise Refusal("invalid-input", f"{source} has no cells.", "List some values under `base` or `cuda`.")
    return list(cells.values())


def _check_size(matrix: Matrix, source: str) -> None:
    axes = (matrix.base, matrix.cuda, matrix.driver + matrix.target, matrix.frameworks, matrix.engine, matrix.variant)
    crossed = math.prod(len(axis) or 1 for axis in axes) if any(axes) else 0
    cells = crossed + len(matrix.include)
    for what, count, limit in (("cells", cells, MAX_CELLS), ("excludes", len(matrix.exclude), MAX_EXCLUDES)):
        if count > limit:
            raise Refusal(
                "input-too-large", f"{source} has {count:,} {what}; the limit is {limit:,}.", "Split it into several."
            )


def _spec_keys(written: SpecKeys, source: str) -> SpecKeys:
    """Checked as a spec's are, and under the names of its fields."""
    spec = validate(Spec, written, source, surroundings=Surroundings(is_fragment=True))
    if "-" in (spec.env, *_targets(spec)):
        raise Refusal("invalid-input", f"{source}: cells can't share standard input.", "Give a file.")
    names = (key.strip().lower().replace("-", "_") for key, value in written.items() if value is not None)
    fields = ("from_image" if name == "from" else name for name in names)
    keys = {name: getattr(spec, name) for name in fields if hasattr(spec, name)}
    return keys | ({"frameworks": None} if _text(spec.frameworks or "").lower() == "all" else {})


def _laid_over(spec: Spec, keys: SpecKeys) -> Spec:
    """Mappings are merged and lists joined, but for the frameworks and GPUs. A target replaces driver and GPUs."""
    changes: dict[str, Any] = {"driver": None, "gpu": ()} if "target" in keys else {}
    for key, value in keys.items():
        if isinstance(value, dict):
            value = getattr(spec, key) | value
        elif isinstance(value, tuple) and key not in ("frameworks", "gpu", "target"):
            value = getattr(spec, key) + value
        changes[key] = value
    return dataclasses.replace(spec, **changes)


def _text(value: str | Sequence[str]) -> str:
    return re.sub(r"\s*,\s*", ",", value if isinstance(value, str) else ",".join(value)).strip()


def _axes(matrix: Matrix, source: str) -> list[list[_Value]]:
    def values(axis: str) -> list[_Value]:
        texts = dict.fromkeys(map(_text, getattr(matrix, axis)))
        return [_Value(axis, text, _spec_keys({axis: text}, source)) for text in texts]

    variants = [
        _Value("variant", name, _spec_keys(keys or {}, f"{source}, variant {name}"))
        for name, keys in matrix.variant.items()
    ]
    machines = values("driver") + values("target")
    axes = [values("base"), values("cuda"), machines, values("frameworks"), values("engine"), variants]
    return [axis for axis in axes if axis]


def _crossed(axes: list[list[_Value]], excludes: Sequence[dict[str, Any]], source: str) -> Iterator[tuple[_Value, ...]]:
    # Each value has a bit for every exclude that admits it, so a cell is tested against all of them at once.
    masks = [[0] * len(axis) for axis in axes]
    for place, exclude in enumerate(excludes):
        for row, admitted in zip(masks, _admitted(axes, exclude, f"{source}, exclude {place + 1}"), strict=True):
            for index in admitted:
                row[index] |= 1 << place
    marked = [list(zip(axis, row, strict=True)) for axis, row in zip(axes, masks, strict=True)]
    for pairs in itertools.product(*marked) if axes else ():
        matching = -1
        for _, mask in pairs:
            matching &= mask
        if not matching:
            yield tuple(value for value, _ in pairs)


def _admitted(axes: list[list[_Value]], exclude: dict[str, Any], source: str) -> list[Sequence[int]]:
    """For each axis, the places of the values that an exclude covers. 12 covers 12.8, and 535 covers 535.104.05."""
    if not exclude:
        raise Refusal("invalid-input", f"{source} is empty.", "Name an axis and a value, such as `base: rocky8`.")
    chosen: dict[int, list[int]] = {}
    for written, given in exclude.items():
        name = written.strip().lower()
        found = [
            (row, index, each.text)
            for row, axis in enumerate(axes)
            for index, each in enumerate(axis)
            if each.axis == name
        ]
        if not found:
            present = dict.fromkeys(each.axis for axis in axes for each in axis)
            raise Refusal("invalid-input", f"{source}: the matrix has no axis {written!r}.", suggest(name, present))
        for wanted in map(_text, [given] if isinstance(given, str) else given):
            start = f"{wanted.lower()}."
            covered = [index for _, index, text in found if f"{text.lower()}.".startswith(start)]
            if not covered:
                fix = suggest(wanted, (text for *_, text in found))
                raise Refusal("invalid-input", f"{source}: no {name} of the matrix is {wanted!r}.", fix)
            chosen.setdefault(found[0][0], []).extend(covered)
        chosen.setdefault(found[0][0], [])
    return [chosen.get(row, range(len(axis))) for row, axis in enumerate(axes)]


def _add(cells: dict[str, Cell], spec: Spec, own: dict[str, str]) -> None:
    """`own` is what the cell has on each axis. A `name` among the defaults goes in front."""
    frameworks = re.sub(r"^all$", "", own.get("frameworks", "").lower())
    words = (spec.name, spec.base.lower(), spec.cuda and f"cuda{spec.cuda}", frameworks)
    row = _slug("-".join(filter(None, (*words, own.get("variant")))).replace("==", ""))
    machine = f"-{_slug(_column(spec))}" if own.keys() & {"driver", "target"} else ""
    cell = _cell(spec, row + machine, row)
    if cells.setdefault(cell.name, cell).spec != cell.spec:
        # It differs in a key that names don't show.
        row += f"-{digest_of(dataclasses.asdict(spec))[:6]}"
        cell = _cell(spec, row + machine, row)
        cells[cell.name] = cell


def _cell(spec: Spec, name: str, row: str) -> Cell:
    suffix = "-docker" if spec.engine == "docker" else ""
    return Cell(name + suffix, dataclasses.replace(spec, name=name), row + suffix, _column(spec))


def _targets(spec: Spec) -> tuple[str, ...]:
    return (spec.target,) if isinstance(spec.target, str) else spec.target or ()


def _column(spec: Spec) -> str:
    target = "+".join(re.sub(r".*/|\.(txt|ya?ml|csv|log)$", "", name) for name in _targets(spec))
    driver = spec.driver and f"r{spec.driver.strip().lstrip('rR')}"
    return "-".join(filter(None, (target, driver))) or _ANY_DRIVER


def _slug(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9._]+", "-", text).strip("-._")[:64].rstrip("-._") or digest_of(text)[:6]
