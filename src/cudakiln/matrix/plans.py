"""A planned matrix as a grid, as JSON, and as jobs for GitHub Actions or Slurm."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from cudakiln.catalog import Catalog
from cudakiln.model.errors import Refusal
from cudakiln.model.matrix import Planned
from cudakiln.render.columns import columns
from cudakiln.render.recipes import template_environment

_GITHUB_JOBS = 256
# Slurm's default MaxArraySize allows no higher index. With more builds than this, a task takes several.
_SLURM_TASKS = 1000


def grid(planned: Planned) -> str:
    notes: dict[str, int] = {}

    def noted(*texts: str) -> str:
        numbers = [str(notes.setdefault(text, len(notes) + 1)) for text in texts]
        return f" [{','.join(numbers)}]" if numbers else ""

    errors = {each.cell.name: each.error for each in planned.refused}
    plans = {cell.name: plan for group in planned.groups for cell, plan in zip(group.cells, group.plans, strict=True)}
    shared = {cell.name for group in planned.groups for cell in group.cells[1:]}
    rows: dict[str, dict[str, str]] = {}
    for cell in planned.cells:
        if error := errors.get(cell.name):
            mark = "no" + noted(f"{error.cause}: {error.message} {error.fix}".strip())
        else:
            plan = plans[cell.name]
            mark = "=" if cell.name in shared else ""
            mark += (plan.compatibility or "fits").removesuffix("-version")
            mark += noted(*(f"warning ({limit.cause}): {limit.message}" for limit in plan.warnings))
        # Two cells can have one place, if only one of them names the driver that the defaults give.
        row = cell.name if cell.column in rows.get(cell.row, ()) else cell.row
        rows.setdefault(row, {})[cell.column] = mark
    heads = list(dict.fromkeys(cell.column for cell in planned.cells))
    table = [["", *heads], *([row, *(marks.get(head, ".") for head in heads)] for row, marks in rows.items())]
    totals = f"Cells: {len(planned.cells)}. Of these {len(plans)} fit. Builds: {len(planned.groups)}."
    legend = " A cell marked = shares the build of an earlier one." if shared else ""
    parts = (columns(table), "\n".join(f"[{number}] {text}" for text, number in notes.items()), totals + legend)
    return "\n\n".join(filter(None, parts))


def listing(planned: Planned) -> dict[str, Any]:
    entries = {each.cell.name: {"fits": False, **each.error.as_json()} for each in planned.refused}
    for group in planned.groups:
        for cell, plan in zip(group.cells, group.plans, strict=True):
            same_as = None if cell.name == group.name else group.name
            entries[cell.name] = {"fits": True, "same_as": same_as, "plan": plan.as_json()}
    cells = [{"name": cell.name, **entries[cell.name]} for cell in planned.cells]
    return {"cells": cells, "builds": len(planned.groups)}


def github_matrix(planned: Planned) -> dict[str, Any]:
    """One job for each build."""
    if len(planned.groups) > _GITHUB_JOBS:
        raise Refusal(
            "input-too-large",
            f"The matrix has {len(planned.groups)} builds, and GitHub runs at most {_GITHUB_JOBS} jobs of one.",
            "Split it with --shard or --only.",
        )
    jobs = [
        {
            "name": group.name,
            "base": plan.base.name,
            "cuda": plan.cuda,
            "driver": plan.target.driver or "",
            "frameworks": ",".join(plan.frameworks) or "none",
            "engine": plan.spec.engine,
            "arch": plan.target.arch,
        }
        for group in planned.groups
        for plan in group.plans[:1]
    ]
    return {"include": jobs}


def slurm_array(
    builds: int,
    at_once: int | None,
    command: Sequence[str],
    folder: str,
    variables: Mapping[str, str],
    catalog: Catalog,
) -> str:
    """Each task runs `command` on its own shard."""
    for text in (*command, folder, *variables.values()):
        # Quoting is enough for the shell, but sbatch reads the script too, a line at a time.
        if re.search(r"[\x00-\x1f\x7f]", text):
            raise Refusal(
                "invalid-input", f"A job script can't hold {text!r}.", "Use a name with no line break or control code."
            )
    template = template_environment(tuple(catalog.template_folders)).get_template("matrix-array.sh")
    tasks = min(builds, _SLURM_TASKS)
    return template.render(tasks=tasks, at_once=at_once, command=command, folder=folder, variables=variables)
