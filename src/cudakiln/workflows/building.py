"""Locking and building what the user asked for."""

import dataclasses
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cudakiln.build.attempts import build
from cudakiln.build.lock_files import beside, last_lock, save_lock, settle_and_report
from cudakiln.build.pipeline import BuildOptions, Built, urls_of
from cudakiln.build.publish.changes import lock_changes
from cudakiln.build.recipes import recipe_folder
from cudakiln.catalog import Catalog
from cudakiln.engines.session import open_context
from cudakiln.formats.credentials import without_credentials
from cudakiln.formats.saved_text import as_saved
from cudakiln.formats.text import decode
from cudakiln.host.files import noting_inputs, read_input
from cudakiln.host.project_folder import write_python
from cudakiln.model.errors import KilnError, Refusal
from cudakiln.model.plan import Plan
from cudakiln.plan.planner import NearestOffered
from cudakiln.search.settling import settle_request
from cudakiln.solve.locking import LockPolicy
from cudakiln.solve.report import Settled
from cudakiln.workflows.build_jobs import build_in_a_job, target_that_builds_in_jobs
from cudakiln.workflows.planning import Order, plan_and_warn, plan_order
from cudakiln.workflows.reading import EnvReading
from cudakiln.workflows.specs import Say, folder_spec, ignore, write_spec
from cudakiln.workflows.watching import Watch


@dataclass(frozen=True)
class NewLock:
    settled: Settled
    path: Path
    # None where there was no lock before.
    changes: list[str] | None


def lock_order(order: Order, catalog: Catalog, options: BuildOptions, say: Say) -> NewLock:
    plan, own_file = _plan(order, catalog, options, say), beside(order.spec_file)
    previous = last_lock(plan, catalog, own_file)
    with (
        open_context(catalog, offline=options.offline, other_urls=urls_of(plan), verbose=options.verbose) as context,
        context.progress.step("lock"),
    ):
        settled = settle_and_report(plan, context, previous, options.policy)
    path = own_file or recipe_folder(settled.plan) / "lock.yaml"
    if not (options.policy.locked and path.exists()):
        save_lock(settled.lock, path)
    _move_date(order, settled.plan, options)
    return NewLock(settled, path, lock_changes(previous.without_code(), settled.lock) if previous else None)


def build_order(order: Order, catalog: Catalog, options: BuildOptions, say: Say) -> Built:
    with noting_inputs() as read:
        plan = _plan(order, catalog, options, say)
    lock_file, recorded = beside(order.spec_file), _as_recorded(order, plan)
    spec_file = Path(str(order.spec_file)).expanduser().absolute() if lock_file else None
    project = spec_file.parent if spec_file else Path.cwd()
    watch = Watch(plan, spec_file, project, read)
    options = dataclasses.replace(options, lock_file=lock_file, project=project, facts={"order": recorded})
    target = None if options.here else target_that_builds_in_jobs(plan, catalog)
    built = build_in_a_job(plan, target, catalog, options, say) if target else build(plan, catalog, options)
    _move_date(order, built.plan, options)
    watch.save(built.build.link, recorded["flags"], spec_was_saved=order.draft is not None or options.policy.upgrade)
    if spec_file and spec_file == folder_spec(project):
        write_python(project)
    return built


def _plan(order: Order, catalog: Catalog, options: BuildOptions, say: Say) -> Plan:
    reading = EnvReading(say, "offline" if options.offline else "online")
    try:
        return plan_and_warn(order, catalog, reading)
    except NearestOffered as offered:
        if options.offline:
            raise
        nearest = dataclasses.replace(order, flags={**order.flags, "nearest": True})
        plan = plan_order(nearest, catalog, dataclasses.replace(reading, say=ignore))
        try:
            with open_context(catalog, other_urls=urls_of(plan), verbose=options.verbose) as context:
                settle_request(plan, context, None, LockPolicy())
        except Refusal:
            raise offered.without_offer from None
        except KilnError:
            # With no network there is no telling, and the plan's word stands.
            raise offered from None
        raise


def _move_date(order: Order, plan: Plan, options: BuildOptions) -> None:
    """After --upgrade the spec must not go on asking for its old date."""
    if options.policy.upgrade and plan.brief.date and beside(order.spec_file):
        path = Path(str(order.spec_file)).expanduser()
        data = read_input(path)
        line = r"""(?im)((?:^|[{,])\s*["']?as[_-]of["']?\s*:\s*["']?)\d[\w:.+-]*"""
        write_spec(path, as_saved(re.sub(line, rf"\g<1>{plan.brief.date.day}", decode(data)), data))


def _as_recorded(order: Order, plan: Plan) -> dict[str, Any]:
    """So that a later command can build it the same way. The paths among the flags are made absolute."""
    flags = dict(order.flags)
    for key in flags.keys() & {"target", "from_image"}:
        flags[key] = getattr(plan.spec, key)
    if "from_image" in flags:
        flags["from_image"] = without_credentials(flags["from_image"])
    if flags.get("env", "-") != "-":
        flags["env"] = str(Path(flags["env"]).expanduser().absolute())
    has_file = beside(order.spec_file) is not None
    return {"spec": str(Path(str(order.spec_file)).expanduser().resolve()) if has_file else None, "flags": flags}
