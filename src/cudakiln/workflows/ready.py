"""The image that a command is about to use, brought up to date, and whose code runs in it."""

import dataclasses
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from cudakiln.build.publish import history
from cudakiln.host.watched import REQUIREMENT_FILE, Watched, accept_rewording, checksums_of, read_watched
from cudakiln.model.errors import Refusal
from cudakiln.render import mounts
from cudakiln.render.host_view import CACHE_VARIABLES, HostView
from cudakiln.workflows.current import Found, Project, find_image, find_project

if TYPE_CHECKING:
    from cudakiln.catalog import Catalog
    from cudakiln.render.job_options import JobOptions
    from cudakiln.workflows.specs import Say

# `environment` builds if the requirements have changed; `everything` also for the image's copy of the code.
Update = Literal["nothing", "environment", "everything"]
_IN_A_JOB = ("SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID", "_CONDOR_JOB_AD", "FLUX_JOB_ID", "SGE_TASK_ID", "OAR_JOB_ID")
_NAMED = 3


@dataclass(frozen=True)
class Ready:
    found: Found
    project: Project
    # The folder whose code the image was built for, and the folders of its packages.
    checkout: Path | None = None
    packages: tuple[Path, ...] = ()
    # By which a job can tell, as it starts, that the image has gone stale.
    checksums: Path | None = None

    def view(self, asked: HostView, *, image_code: bool) -> HostView:
        """What the user asked for on the command line, and all that the project adds."""
        root = self.project.folder or self.checkout
        checkout = self.checkout if self.packages and not image_code else None
        variables = self.project.variables
        caches = [Path(variables[name]) for name in CACHE_VARIABLES if str(variables.get(name)).startswith("/")]
        packages = [each for each in (checkout, *self.packages) if checkout and root and each]
        beside = [each for each in packages if root and not each.is_relative_to(root)]
        binds = mounts.read_binds(self.project.binds, root or Path.cwd(), Path.home())
        folders = tuple(dict.fromkeys([*beside, *caches]))
        return dataclasses.replace(
            asked, binds=(*binds, *asked.binds), project=root, folders=folders, checkout=checkout
        )


@dataclass(frozen=True)
class _State:
    found: Found | None
    # None for an image that is not built from a project here.
    root: Path | None = None
    spec: str | None = None
    watched: Watched | None = None
    changes: tuple[str, ...] = ()
    is_rolled_back: bool = False

    @property
    def holds_code(self) -> bool:
        return bool(self.watched and self.watched.packages)

    def needs_build(self, update: Update) -> bool:
        is_stale = self.changes or self.found is None or (update == "everything" and self.holds_code)
        return bool(is_stale and self.root and not self.is_rolled_back)


def make_ready(
    name: str | None,
    output: str | None,
    update: Update,
    catalog: "Callable[[], Catalog]",
    say: "Say",
    folder: Path | None = None,
) -> Ready:
    """`name` is the image, if the user named one. `folder` is where to look for the spec, if not here."""
    project = find_project(output, folder)
    may_build = update != "nothing" and not name and not is_in_a_job()
    state = _state(name, output, project, may_be_missing=may_build and not output)
    if may_build and state.needs_build(update):
        state = _built(name, output, project, update, catalog(), say)
    else:
        _say_why_it_stays(state, update, say)
    return _ready(state, project, say)


def refresh_code(name: str, output: str | None, catalog: "Catalog", say: "Say") -> None:
    """For an image that is about to leave this host, where its own copy of the project is all that there is."""
    project = find_project(output)
    state = _state(name, output, project, may_be_missing=False)
    if state.holds_code and state.needs_build("everything") and not is_in_a_job():
        _built(name, output, project, "everything", catalog, say)
    else:
        _say_why_it_stays(state, "everything", say)


def is_in_a_job() -> bool:
    return any(os.environ.get(name) for name in _IN_A_JOB)


def _built(
    name: str | None, output: str | None, project: Project, update: Update, catalog: "Catalog", say: "Say"
) -> _State:
    from cudakiln.workflows.updating import build_again, one_at_a_time

    with one_at_a_time(project.output):
        state = _state(name, output, project, may_be_missing=name is None)
        if not (state.root and state.needs_build(update)):
            return state
        say(_why_it_builds(state))
        last, link = state.watched, state.found.link if state.found else None
        untouched = last.untouched_packages(state.changes) if last and update != "everything" else ()
        link = build_again(state.root, state.spec, link, last, untouched, catalog, say)
        return dataclasses.replace(_state(str(link), output, project, may_be_missing=False), root=state.root)


def ready_for_job(
    given: Mapping[str, Any], options: "JobOptions", catalog: "Catalog", say: "Say"
) -> "tuple[Ready, JobOptions]":
    """`given` has the command line's values by option name. The options come back with all that the project adds."""
    update: Update = "everything" if options.runs_image_code else "environment"
    ready = make_ready(
        given["image"], given["output"], "nothing" if given["no-build"] else update, lambda: catalog, say
    )
    view = ready.view(options.view, image_code=given["image-code"] or options.runs_image_code)
    if options.runs_image_code:
        view = dataclasses.replace(view, project=None)
    return ready, dataclasses.replace(options, view=view)


def _state(name: str | None, output: str | None, project: Project, *, may_be_missing: bool) -> _State:
    if may_be_missing and project.spec and not project.fitting_names():
        return _State(None, project.folder, project.spec.name)
    found = find_image(name, output, project)
    link = found.link
    if link is None or not history.is_own_link(link):
        return _State(found)
    watched = read_watched(link)
    spec: str | None
    is_the_specs = link.name in project.fitting_names() and link.parent.resolve() == project.output.resolve()
    if project.spec and project.folder and is_the_specs and not _is_of_another_spec(found, watched, project.spec):
        root, spec = project.folder, project.spec.name
        watched = watched if watched and watched.spec == spec else None
    elif watched and (root := Path(os.path.normpath(link.parent.resolve() / watched.project))).is_dir():
        spec = watched.spec
        # A colleague's image runs their code as they built it, not as they are editing it.
        if root.stat().st_uid != os.geteuid() and not Path.cwd().is_relative_to(root):
            return _State(found)
    else:
        return _State(found)
    if watched:
        changes = tuple(watched.changes(root))
        if not changes:
            accept_rewording(link, watched, root)
        return _State(found, root, spec, watched, changes, watched.build != link.resolve().name)
    newest = max(history.builds(link.parent, link.name), key=lambda build: build.record["published"])
    return _State(found, root, spec, None, _changes_by_time(link, root, str(spec)), not newest.is_current)


def _is_of_another_spec(found: Found, watched: Watched | None, spec: Path) -> bool:
    order: Mapping[str, Any] = found.record.get("order") or {}
    other = watched.spec if watched else os.path.basename(order.get("spec") or "")
    return bool(other) and other != spec.name and spec.with_name(str(other)).exists()


def _changes_by_time(link: Path, root: Path, spec: str) -> tuple[str, ...]:
    """For a build that left no record of what it read."""
    built = (link / "build.json").stat().st_mtime
    names = [spec, *filter(REQUIREMENT_FILE.fullmatch, os.listdir(root))]
    changed = tuple(name for name in names if (root / name).exists() and (root / name).stat().st_mtime > built)
    return changed or (("the project's code",) if _holds_local_code(link) else ())


def _holds_local_code(link: Path) -> bool:
    lock = link / "lock.yaml"
    return lock.exists() and bool(re.search(r"source: (folder|local)\b.*\.tar\.gz", lock.read_text(encoding="utf-8")))


def _listed(names: tuple[str, ...]) -> str:
    more = f" and {len(names) - _NAMED} more" if len(names) > _NAMED else ""
    return f"{', '.join(names[:_NAMED])}{more} {'has' if len(names) == 1 else 'have'} changed"


def _why_it_builds(state: _State) -> str:
    if state.found is None:
        return f"{state.spec} has no image yet, so it is built first."
    if state.changes:
        return f"{_listed(state.changes)}, so the image is brought up to date first."
    return "The image's own copy of the project is brought up to date first."


def _say_why_it_stays(state: _State, update: Update, say: "Say") -> None:
    name = state.found.link.name if state.found and state.found.link else ""
    if state.is_rolled_back:
        if update != "nothing":
            say(f"{name} is rolled back, and stays so until the next `cudakiln build` or `add`.")
    elif state.changes:
        where = " Nothing is built inside a job." if is_in_a_job() else ""
        say(f"warning: the image {name} is stale: {_listed(state.changes)}.{where} Run `cudakiln build`.")
    elif update == "everything" and state.holds_code:
        say(f"The project's packages are as {name} was last built. `cudakiln build` takes in later edits.")


def _ready(state: _State, project: Project, say: "Say") -> Ready:
    found = state.found
    if found is None:
        raise Refusal("file-missing", f"{state.spec} has no image yet.", "Run `cudakiln build`.")
    # Those of this very build, which a rollback may have brought back.
    places: dict[str, str] = found.record.get("local_packages", {}) if state.root else {}
    if project.spec and found.link and not places and _holds_local_code(found.link):
        say(f"The project's packages run from the copy in {found.link.name}, not from the checkout.")
    if not (state.root and found.link):
        return Ready(found, project)
    packages = tuple(Path(os.path.normpath(state.root / place)) for place in places.values())
    return Ready(found, project, state.root, packages, checksums_of(found.link).absolute())
