"""Planning a matrix's cells, finding those that make the same image, and choosing among them."""

import dataclasses
import fnmatch
import re
from collections.abc import Callable, Sequence

from cudakiln.model.errors import KilnError, Refusal, did_you_mean
from cudakiln.model.matrix import Cell, Group, Planned, Refused
from cudakiln.model.plan import Plan
from cudakiln.model.spec import Spec
from cudakiln.model.versions import major

# What the plan has made of these is compared, not the way that they were asked for.
_SETTLED = ("name", "base", "cuda", "toolkit_source", "frameworks", "target", "driver", "gpu", "arch", "compression")


def plan_cells(cells: Sequence[Cell], plan_spec: Callable[[Spec], Plan]) -> Planned:
    alike: dict[str, list[tuple[Cell, Plan]]] = {}
    refused = []
    for cell in cells:
        try:
            plan = plan_spec(cell.spec)
        except KilnError as error:
            refused.append(Refused(cell, error.with_traceback(None)))
        else:
            alike.setdefault(_identity(plan), []).append((cell, plan))
    groups = (Group(*map(tuple, zip(*members, strict=True))) for members in alike.values())
    return Planned(tuple(cells), tuple(groups), tuple(refused))


def _identity(plan: Plan) -> str:
    """Drivers that run a release natively get the same image. Under an older one, the lock depends on its CUDA."""
    asked = ("name", "reasons", "fixed", "brief", "spec", "target")
    decided = {each.name: getattr(plan, each.name) for each in dataclasses.fields(plan) if each.name not in asked}
    if plan.compatibility == "native":
        del decided["driver_cuda"]
    rest = {key: value for key, value in vars(plan.spec).items() if key not in _SETTLED}
    return repr((decided, rest, plan.target.arch, plan.target.gpus, _left_to_the_lock(plan)))


def _left_to_the_lock(plan: Plan) -> object:
    """Packages may move a plan anywhere that its request allows, and one cell's driver may not run another's choice."""
    if not plan.has_packages:
        return None
    drivers = {target.driver and major(target.driver) for target in plan.brief.targets}
    release_is_pinned = plan.spec.cuda and "." in plan.spec.cuda
    cuda = plan.cuda if release_is_pinned else (plan.spec.cuda, sorted(map(str, drivers)))
    return cuda, plan.brief.frameworks, sorted(plan.brief.optional)


def select(planned: Planned, only: Sequence[str], shard: str | None) -> Planned:
    """A group is kept whole, so that no two shards build the same plan."""
    groups, refused = planned.groups, planned.refused
    if only:
        wanted = _matching([cell.name for cell in planned.cells], only)
        groups = tuple(group for group in groups if any(cell.name in wanted for cell in group.cells))
        refused = tuple(each for each in refused if each.cell.name in wanted)
    if shard is not None:
        index, count = _shard(shard)
        groups, refused = groups[index - 1 :: count], refused[index - 1 :: count]
    kept = {cell.name for group in groups for cell in group.cells} | {each.cell.name for each in refused}
    cells = tuple(cell for cell in planned.cells if cell.name in kept)
    return dataclasses.replace(planned, cells=cells, groups=groups, refused=refused)


def _matching(names: list[str], only: Sequence[str]) -> set[str]:
    wanted: set[str] = set()
    for pattern in (pattern.strip() for patterns in only for pattern in patterns.split(",")):
        if not (found := fnmatch.filter(names, pattern)):
            guess = did_you_mean(pattern, names)
            fix = f"{guess}Give a whole name, or a pattern such as 'rocky9-*'. --json lists the names."
            raise Refusal("invalid-input", f"No cell is named {pattern!r}.", fix)
        wanted.update(found)
    return wanted


def _shard(text: str) -> tuple[int, int]:
    found = re.fullmatch(r"([0-9]{1,6})/([0-9]{1,6})", text)
    if not (found and 1 <= int(found[1]) <= int(found[2])):
        raise Refusal("invalid-input", f"There is no shard {text!r}.", "Give I/N, with I from 1 to N, such as 2/4.")
    return int(found[1]), int(found[2])
