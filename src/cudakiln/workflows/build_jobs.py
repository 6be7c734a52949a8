"""Building in a job, where a site allows no build on its login nodes. As a program, this is the job's side."""

import dataclasses
import pickle
import shlex
import shutil
import sys
from pathlib import Path

from cudakiln.build.attempts import build
from cudakiln.build.pipeline import BuildOptions, Built
from cudakiln.catalog import Catalog
from cudakiln.cluster.queues import QUEUES
from cudakiln.host.job_records import JobRecord
from cudakiln.host.login_node import LoginNode
from cudakiln.host.logins import read_logins
from cudakiln.model.errors import KilnError, Refusal
from cudakiln.model.plan import Plan
from cudakiln.workflows.ready import is_in_a_job
from cudakiln.workflows.specs import Say
from cudakiln.workflows.targets import load_reading

_REQUEST, _ANSWER = "request.pickle", "answer.pickle"
_RESOURCES = {"command": "build", "cpus-per-rank": "8", "ranks-per-node": "1", "memory": "32G"}
_TIME = "2:00:00"


def target_that_builds_in_jobs(plan: Plan, catalog: Catalog) -> str | None:
    """Only on that cluster's own login node."""
    names = plan.spec.target
    for name in () if is_in_a_job() else [names] if isinstance(names, str) else names or ():
        site = None if name == "-" else load_reading(name, catalog).target.site
        if site and site.build == "compute" and site.scheduler in QUEUES:
            is_here = shutil.which(QUEUES[site.scheduler].submit.split()[0])
            if is_here and name.partition(":")[0] not in read_logins():
                return name
    return None


def build_in_a_job(plan: Plan, target: str, catalog: Catalog, options: BuildOptions, say: Say) -> Built:
    from cudakiln.workflows.following import Logs, cancel, follow
    from cudakiln.workflows.submitting import hand_in, job_folder, write_scripts

    project, node = options.project.resolve(), LoginNode()
    with job_folder(project) as folder:
        scheduler, script = _script(plan, target, folder, catalog)
        record = JobRecord(name=folder.name, scheduler=scheduler, command="cudakiln build", folder=str(folder))
        write_scripts(folder, record, script, catalog)
        # The spec's URLs may hold a login.
        (folder / _REQUEST).touch(0o600)
        (folder / _REQUEST).write_bytes(
            pickle.dumps((plan, catalog.roots[1:], dataclasses.replace(options, when_current=int)))
        )
        record = hand_in(project, record, node, folder)
    say(f"Builds belong on a compute node here, so job {record.id} builds it. `build --here` does without.")
    try:
        logs = Logs(record, node, lambda data: say(data.decode(errors="replace").rstrip("\n")))
        record = follow(project, record, node, logs, catalog, say)
        answer = pickle.loads((folder / _ANSWER).read_bytes()) if (folder / _ANSWER).exists() else None
    except KeyboardInterrupt:
        cancel(project, record, node)
        raise
    finally:
        for name in (_REQUEST, _ANSWER):
            (folder / name).unlink(missing_ok=True)
    if isinstance(answer, Built):
        options.when_current()
        return answer
    if answer is None:
        fix = "Build again: what was finished is in the cache. For other limits, start a job yourself and build in it."
        raise KilnError("build-failed", f"The build's job {record.id} ended early: {record.state}.", fix)
    is_refusal, *words = answer
    raise (Refusal if is_refusal else KilnError)(*words)


def _script(plan: Plan, target: str, folder: Path, catalog: Catalog) -> tuple[str, str]:
    from cudakiln.render.job_headers import pbs_header, slurm_header
    from cudakiln.workflows.job_sites import job_options

    site = load_reading(target, catalog).target.site
    assert site
    # Where a site hands out GPUs only in certain numbers, it has no job without them.
    given = (
        _RESOURCES
        | {"target": target, "time": site.time or _TIME}
        | ({} if site.gpu_counts else {"gpus-per-node": "0"})
    )
    given |= {"memory": "none"} if site.memory_per_gpu == "none" else {}
    options = job_options(given, catalog, lambda _: None)
    # PBS passes no variables on unasked, and the build needs this host's settings.
    extra = (*site.build_directives, *(["-V"] if options.format == "pbs" else []))
    options = dataclasses.replace(options, raw_directives=extra)
    header = (pbs_header if options.format == "pbs" else slurm_header)(f"build-{plan.name}", options)
    defaults = [
        f'[ -n "${{{name}:-}}" ] || export {name}={shlex.quote(value)}' for name, value in site.variables.items()
    ]
    program = shlex.join([sys.executable, "-P", "-m", __name__, str(folder)])
    return options.format, "\n".join(
        ["#!/bin/bash", *header, *defaults, f"cd -- {shlex.quote(str(Path.cwd()))} && {program}\n"]
    )


def _build_as_asked(folder: Path) -> int:
    plan, overlays, options = pickle.loads((folder / _REQUEST).read_bytes())
    answer: object
    try:
        answer = build(plan, Catalog(overlays), options)
    except KilnError as error:
        answer = (isinstance(error, Refusal), error.cause, error.message, error.fix)
    (folder / _ANSWER).touch(0o600)
    (folder / _ANSWER).write_bytes(pickle.dumps(answer))
    return 0 if isinstance(answer, Built) else 1


if __name__ == "__main__":
    sys.exit(_build_as_asked(Path(sys.argv[1])))
