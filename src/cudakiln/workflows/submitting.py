"""`submit`: freeze the code, write the job, send both if the cluster is elsewhere, and queue the job."""

import contextlib
import dataclasses
import shutil
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from shlex import quote

from cudakiln.catalog import Catalog
from cudakiln.cluster.queues import QUEUES, job_in
from cudakiln.engines.venv import ensure_venv
from cudakiln.host import claims, udev
from cudakiln.host.files import sha256, write_files
from cudakiln.host.git import git_output
from cudakiln.host.job_records import NEEDS_IMAGE, JobRecord, jobs_folder, new_job_folder, save_record
from cudakiln.host.login_node import LoginNode, connect
from cudakiln.host.logins import Login
from cudakiln.model.errors import KilnError, Refusal
from cudakiln.render import jobs
from cudakiln.render.host_view import HostView
from cudakiln.render.job_options import JobOptions
from cudakiln.render.submitted import count_tasks, outer_script, with_frozen_code
from cudakiln.sources.frozen_code import FrozenCode
from cudakiln.workflows import far_side
from cudakiln.workflows.job_files import batch_script, job_image, remark_on_job
from cudakiln.workflows.job_remarks import prepare_for_site
from cudakiln.workflows.ready import Ready
from cudakiln.workflows.specs import Say

_OTHER_WAY = "Run this on the cluster's login node, or name it: `cudakiln target --ssh HOST --save NAME`."


@dataclass(frozen=True)
class Submitted:
    # The project on this host, which has the record.
    project: Path
    record: JobRecord
    node: LoginNode
    image_bytes_sent: int = 0


def require_a_way(options: JobOptions, login: Login | None, *, live: bool) -> None:
    """Before any build."""
    if options.format not in QUEUES:
        fix = f"Write its file with `cudakiln job --format {options.format}`."
        raise Refusal("invalid-input", f"`submit` is for Slurm and PBS, not {options.format}.", fix)
    program = QUEUES[options.format].submit.split()[0]
    if login is None and not shutil.which(program):
        raise Refusal("invalid-input", f"This host has no {program}.", _OTHER_WAY)
    if login and (live or options.view.venv):
        flag, fix = ("--live", "Leave it out.") if live else ("--venv", "Take its packages in with `cudakiln add`.")
        raise Refusal("invalid-input", f"{flag} needs files of this host, which {login.host} does not see.", fix)


def submit(
    ready: Ready, options: JobOptions, login: Login | None, catalog: Catalog, say: Say, *, live: bool
) -> Submitted:
    project, image = (options.view.project or Path.cwd()).resolve(), _prepared(ready, options, login, catalog, say)
    file = image.path.resolve()
    build = file.parent if claims.stamp_of(file.parent) else None
    node, name = connect(login.host if login else None), jobs.name_of(image, dataclasses.replace(options, name=None))
    there = login.folder_of(name) if login else project
    with claims.claimed(build), job_folder(project) as folder:
        far_folder = jobs_folder(there) / folder.name
        code = None if live else _freeze(ready, options.view, project, folder, say)
        options = _as_seen_there(options, project, there, login) if login else options
        command, options = options.command, options if live else with_frozen_code(options, there, far_folder)
        if login:
            place = far_side.image_place(there, build.name if build else f"{name}@{_identity(file)}")
            flags = (login.engine_flag,) if login.engine_flag else ()
            image = jobs.Image(place, image.record, engine_flags=flags, pushed=image.pushed)
            script = _far_script(image, options, catalog)
        else:
            image = dataclasses.replace(image, path=file, kept=None, built_from=None)
            script = batch_script(image, options, catalog, say)
        record = JobRecord(
            name=folder.name,
            scheduler=options.format,
            command=command,
            tasks=count_tasks(options.directives.get("array")),
            host=node.host,
            folder=str(far_folder),
            project=None if live else str(there),
            image=image.pushed or (build.name if build else str(file)),
            lock=sha256(Path(shutil.copy(build / "lock.yaml", folder))) if build else None,
            code=code,
            commit=_commit_of(project),
        )
        write_scripts(folder, record, script, catalog)
        sent = 0
        with _released_on_failure(node, far_folder):
            if login:
                sent = far_side.send(node, None if image.pushed else file, image.path, folder, far_folder, say)
            elif build:
                (folder / NEEDS_IMAGE).write_text(f"{build.name}\n")
                claims.claim_for_file(build, folder / NEEDS_IMAGE)
            here = Path.cwd().relative_to(project) if Path.cwd().is_relative_to(project) else Path()
            return Submitted(project, hand_in(project, record, node, there / here, options.log), node, sent)


def _prepared(ready: Ready, options: JobOptions, login: Login | None, catalog: Catalog, say: Say) -> jobs.Image:
    """With the remarks that `job` makes, less those about paths of a host that the job never sees."""
    image = job_image(ready, options, catalog)
    if options.view.venv:
        ensure_venv(options.view.venv, image.path, image.record["python"], catalog, say)
    if login:
        options = dataclasses.replace(options, view=HostView(), log=None)
    remark_on_job(image, options, catalog, say)
    prepare_for_site(image, options, catalog, say)
    return image


def _commit_of(project: Path) -> str | None:
    """It ends in -dirty where there are edits."""
    described = git_output(project, "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*")
    return described.strip() if described else None


@contextlib.contextmanager
def job_folder(project: Path) -> Iterator[Path]:
    """One that never reached the scheduler leaves nothing."""
    folder = new_job_folder(project)
    try:
        yield folder
    except KilnError:
        shutil.rmtree(folder)
        raise


def write_scripts(folder: Path, record: JobRecord, script: str, catalog: Catalog) -> None:
    project = Path(record.project) if record.project else None
    outer = outer_script(script, record.scheduler, Path(record.folder), project, record.tasks, catalog)
    write_files(folder, {"script.sh": script, "submitted.sh": outer})


def hand_in(project: Path, record: JobRecord, node: LoginNode, start: Path, log: str | None = None) -> JobRecord:
    """`start` is the job's working folder."""
    # Slurm fails a job whose log has no folder, and has nowhere to say so.
    folders = [start, *([(start / log).parent] if log and "%" not in str(Path(log).parent) else [])]
    command = f"{QUEUES[record.scheduler].submit} {quote(record.folder)}/submitted.sh"
    made = " ".join(quote(str(each)) for each in folders)
    try:
        answer = node.run(f"mkdir -p -- {made} && cd -- {quote(str(start))} && {command}", as_login=True)
    except KilnError as error:
        error.fix = "The job may be in the queue all the same. Look there before you submit it again."
        raise
    number = job_in(answer.text)
    if answer.code or number is None:
        said = answer.stderr[-800:] or answer.text.strip()[-800:]
        raise Refusal(
            "scheduler-refused", f"The scheduler did not take the job: {said}", "`cudakiln job` prints its script."
        )
    record = dataclasses.replace(record, id=number, asked=time.time())
    save_record(project, record)
    return record


@contextlib.contextmanager
def _released_on_failure(node: LoginNode, folder: Path) -> Iterator[None]:
    try:
        yield
    except Refusal:
        node.run(f"rm -f -- {quote(str(folder / NEEDS_IMAGE))}")
        raise


def _freeze(ready: Ready, view: HostView, project: Path, folder: Path, say: Say) -> str:
    beside = [each for each in ready.packages if view.checkout and not each.resolve().is_relative_to(project)]
    code = FrozenCode.of(project, beside)
    if code.credentials:
        say(f"Left out of the frozen code, as they hold credentials: {', '.join(code.credentials[:6])}.")
    return code.write(folder)


def _as_seen_there(options: JobOptions, project: Path, there: Path, login: Login) -> JobOptions:
    """A path in the project or in the home folder means the same place on the cluster."""

    def moved(path: str | Path) -> Path:
        for here, far in ((project, there), (Path.home(), Path(login.home or Path.home()))):
            if Path(path).is_relative_to(here):
                return far / Path(path).relative_to(here)
        return Path(path)

    binds = [
        dataclasses.replace(
            bind,
            source=str(moved(bind.source)),
            target=str(moved(bind.target)) if bind.target == bind.source else bind.target,
        )
        for bind in options.view.binds
    ]
    view = dataclasses.replace(
        options.view, binds=tuple(binds), project=there, checkout=options.view.checkout and there
    )
    return dataclasses.replace(options, view=view, log=options.log and str(moved(options.log)))


def _far_script(image: jobs.Image, options: JobOptions, catalog: Catalog) -> str:
    """This host's own scheduler, if it has one, is not asked."""
    function = udev.SHELL_FUNCTION if options.makes_udev_record else None
    cluster = jobs.Cluster(mpi=image.record.get("slurm_mpi") or (), udev_function=function)
    return (jobs.pbs_script if options.format == "pbs" else jobs.slurm_script)(image, options, catalog, cluster)


def _identity(file: Path) -> str:
    """Of an image that is in no build's folder."""
    return f"{file.stat().st_size}-{file.stat().st_mtime_ns}" if file.exists() else "pushed"
