"""The script that `submit` puts round a job's own, and the mounts that give the job its frozen code."""

import dataclasses
import itertools
import re
import shlex
from pathlib import Path

from cudakiln.catalog import Catalog
from cudakiln.render.host_view import CHECKOUT_PLACE
from cudakiln.render.job_options import JobOptions
from cudakiln.render.mounts import Bind, plain_path
from cudakiln.render.recipes import template_environment

# Each task of an array has its own copy of the code. The outer script fills this in.
_TASK = "@CUDAKILN_TASK@"
# Where the project itself is, in a job that sees the frozen code in its place.
_LIVE = "/.cudakiln-project"
_NOT_MOUNTED = "cudakiln: this engine did not mount the frozen code. Submit with --live."


def with_frozen_code(options: JobOptions, project: Path, job: Path) -> JobOptions:
    view = options.view
    plain_path("the project", project, "[,:]", "separates the paths in a list")
    code = f"{job}/code-{_TASK}"
    ours = [Bind(code, str(project)), Bind(str(project), _LIVE)]
    ours += [Bind(code, CHECKOUT_PLACE)] if view.checkout else []
    # A place in the project is reached through a link from the frozen code, and an engine mounts on no link.
    theirs = [
        dataclasses.replace(bind, target=_LIVE + bind.target.removeprefix(str(project)))
        if Path(bind.target).is_relative_to(project)
        else bind
        for bind in view.binds
        if bind.target != str(project)
    ]
    view = dataclasses.replace(view, binds=(*ours, *theirs), project=project)
    # Among the frozen code, our own folder is a link.
    check = f"[ -L {shlex.quote(f'{project}/.cudakiln')} ] || {{ echo {shlex.quote(_NOT_MOUNTED)} >&2; exit 1; }}"
    return dataclasses.replace(options, view=view, command=f"{check}\n{options.command}")


def outer_script(script: str, scheduler: str, job: Path, project: Path | None, tasks: int, catalog: Catalog) -> str:
    header = list(itertools.takewhile(lambda line: line.startswith(("#!", "#SBATCH", "#PBS")), script.splitlines()))
    values = {"header": header, "scheduler": scheduler, "tasks": tasks}
    return _render("submitted.sh", job, project, catalog, values)


def recovery_code(job: Path, project: Path, catalog: Catalog) -> str:
    """Moves to the project what a job left that could not end in order."""
    functions = _render("frozen_code.sh", job, project, catalog, {})
    places = f"job={shlex.quote(str(job))} project={shlex.quote(str(project))} task=0\n"
    return places + functions + 'for each in "$job"/code-*/; do move_results "${each%/}"; done\n'


def count_tasks(array: str | None) -> int:
    spans = re.findall(r"(\d+)(?:-(\d+)(?::(\d+))?)?", (array or "0").partition("%")[0])
    return len(
        {task for first, last, step in spans for task in range(int(first), int(last or first) + 1, int(step or 1))}
    )


def _render(name: str, job: Path, project: Path | None, catalog: Catalog, values: dict[str, object]) -> str:
    template = template_environment(tuple(catalog.template_folders)).get_template(f"jobs/{name}")
    ours = {"folder": str(job), "project": project and str(project), "task_mark": _TASK, "live": _LIVE}
    return template.render(values | ours).rstrip() + "\n"
