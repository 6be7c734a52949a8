"""Writing the recipes of what the user asked for."""

from pathlib import Path
from typing import TYPE_CHECKING

from cudakiln.build.lock_files import as_locked, beside, settle
from cudakiln.build.recipes import write_recipes
from cudakiln.catalog import Catalog
from cudakiln.model.plan import Plan
from cudakiln.plan.choices import newest_plan
from cudakiln.workflows.planning import Order, plan_and_warn
from cudakiln.workflows.reading import EnvReading
from cudakiln.workflows.specs import Say

if TYPE_CHECKING:
    from cudakiln.solve.locking import LockPolicy


def render_order(order: Order, catalog: Catalog, say: Say, *, upgrade: bool = False) -> tuple[Plan, Path]:
    """This needs no network."""
    plan = plan_and_warn(order, catalog, EnvReading(say))
    plan = newest_plan(plan, catalog) if upgrade else as_locked(plan, catalog, beside(order.spec_file))
    return plan, write_recipes(plan, catalog)


def render_with_inputs(
    order: Order, catalog: Catalog, say: Say, policy: "LockPolicy", *, offline: bool = False
) -> tuple[Plan, Path]:
    from cudakiln.build.inputs.recipe_inputs import write_with_inputs
    from cudakiln.build.pipeline import urls_of
    from cudakiln.engines.session import open_context

    plan = plan_and_warn(order, catalog, EnvReading(say))
    with open_context(catalog, offline=offline, other_urls=urls_of(plan)) as context:
        with context.progress.step("lock"):
            plan, lock = settle(plan, context, beside(order.spec_file), policy)
        return plan, write_with_inputs(plan, lock, context)
