"""From a spec file and flags to a plan."""

import dataclasses
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cudakiln.build.lock_files import beside, read_lock_file
from cudakiln.catalog import Catalog
from cudakiln.formats.spec_file import refuse_stored_logins
from cudakiln.host.files import missing
from cudakiln.model.errors import Refusal
from cudakiln.model.plan import BY_FLAG, Plan
from cudakiln.model.spec import Spec, as_copy
from cudakiln.plan.planner import make_plan
from cudakiln.workflows.reading import QUIETLY, EnvReading
from cudakiln.workflows.specs import Say, SpecFile, anchored, folder_spec, load_spec
from cudakiln.workflows.targets import load_targets


@dataclass(frozen=True)
class Order:
    """What the user asked for: a spec file, and keys of a spec that win over it."""

    spec_file: str | None = None
    flags: Mapping[str, Any] = field(default_factory=dict)
    # Stands in for the file's text, to try a change before it is saved.
    draft: str | None = None

    def in_this_folder(self, say: Say) -> "Order":
        """With the folder's spec, unless a spec or a project is named."""
        found = None if self.spec_file or "env" in self.flags else folder_spec(Path(), say)
        if found is None:
            return self
        say(f"Using {found}.")
        return dataclasses.replace(self, spec_file=str(found))


def plan_order(order: Order, catalog: Catalog, reading: EnvReading) -> Plan:
    loaded = load_spec(order.spec_file, reading.say, order.draft) if order.spec_file else SpecFile(Spec())
    spec = loaded.spec
    if "target" in order.flags:
        spec = dataclasses.replace(spec, driver=None, gpu=())
    elif spec.target:
        spec = _without_missing_target(spec, order.spec_file, catalog, reading.say)
    base_is_open = not {"base", "from", "from_image"} & {*order.flags, *loaded.stated}
    spec = anchored(dataclasses.replace(spec, **order.flags), Path.cwd())
    plan = plan_spec(spec, catalog, dataclasses.replace(reading, base_is_open=base_is_open))
    if "as_of" in order.flags and plan.brief.date:
        date = dataclasses.replace(plan.brief.date, origin=BY_FLAG)
        return dataclasses.replace(plan, brief=dataclasses.replace(plan.brief, date=date))
    return plan


def _without_missing_target(spec: Spec, spec_file: str | None, catalog: Catalog, say: Say) -> Spec:
    """A saved target is one person's. For anyone else, the lock says which machines it stood for."""
    try:
        load_targets(spec.target, catalog)
    except Refusal as refusal:
        path = beside(spec_file)
        asked = read_lock_file(path).asked if refusal.cause == "file-missing" and path and path.exists() else None
        if asked is None or not (asked.driver or asked.gpu):
            raise
        machines = ", ".join(filter(None, (asked.driver and f"driver {asked.driver}", *asked.gpu)))
        say(f"{refusal.message} Took the lock's machines in its place: {machines}.")
        keys = {"driver": spec.driver or asked.driver, "gpu": spec.gpu or asked.gpu, "arch": spec.arch or asked.arch}
        return dataclasses.replace(spec, target=None, **keys)  # type: ignore[arg-type]
    return spec


def plan_and_warn(order: Order, catalog: Catalog, reading: EnvReading) -> Plan:
    plan = plan_order(order, catalog, reading)
    for warning in plan.warnings:
        reading.say(str(warning))
    return plan


def plan_spec(spec: Spec, catalog: Catalog, reading: EnvReading = QUIETLY) -> Plan:
    """Read the files that a spec names, and plan it."""
    refuse_stored_logins(spec)
    local_base = [spec.from_image] if spec.from_image and spec.from_image.startswith("/") else []
    copies = [*(copy for _, copy in spec.copies), *map(as_copy, spec.mounts.values())]
    for path in (*(copy.source for copy in copies), *local_base):
        if not os.path.exists(path):
            raise missing(Path(path))
    targets = load_targets(spec.target, catalog)

    def plan(whole: Spec) -> Plan:
        return make_plan(whole, catalog, targets)

    if spec.env:
        # The importer is a third of the start-up.
        from cudakiln.workflows.environment_plans import plan_with_environment

        arch = spec.arch or (targets[0].arch if targets else "x86_64")
        return plan_with_environment(spec, arch, catalog, plan, reading)
    if spec.extra or spec.group:
        raise Refusal("invalid-input", "`extra` and `group` choose among the sets of `env`.", "Give --env too.")
    return plan(spec)
