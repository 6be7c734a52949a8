"""A whole build: lock, run the pipeline, and try again on another lock where that may mend a failure."""

import contextlib
import dataclasses
import gc
import platform
import sys
from pathlib import Path

from cudakiln.build.excuses import without_side_packages
from cudakiln.build.failure_mends import PassedWithNotes
from cudakiln.build.lock_files import settle
from cudakiln.build.pipeline import BuildOptions, Built, Pipeline, urls_of
from cudakiln.build.publish import history
from cudakiln.build.publish.old_builds import FAILURE_FILES, clear_failure
from cudakiln.build.recipes import output_folder, write_recipes
from cudakiln.catalog import Catalog
from cudakiln.engines import preflight
from cudakiln.engines.apptainer import find_apptainer
from cudakiln.engines.session import open_context
from cudakiln.host.context import Context
from cudakiln.host.leftovers import clear_leftovers, owned_folder
from cudakiln.model.errors import KilnError, Refusal
from cudakiln.model.lock import Lock
from cudakiln.model.mendable import Mendable
from cudakiln.model.plan import Plan

# How often a build that fails is tried again on another lock.
_MOST_MENDS = 5
# An image that passes is worth less of the user's time.
_MOST_MENDS_FOR_NOTES = 2
# These may name a package, and are no fault of it.
_NOT_THE_LOCKS = ("network-unreachable", "download-failed", "no-space")


def build(plan: Plan, catalog: Catalog, options: BuildOptions) -> Built:
    _check_host(plan)
    # An image's tree is many small objects that all stay, and the collector would keep going through them.
    gc.set_threshold(100_000)
    output = output_folder(plan)
    history.require_free(output / plan.link_name)
    with owned_folder(output / history.BUILDS) as folder:
        clear_leftovers(output)
        log = folder / "build.log"
        try:
            with open_context(
                catalog, offline=options.offline, log=log, other_urls=urls_of(plan), verbose=options.verbose
            ) as context:
                outcome = _build_and_mend(plan, context, options, folder)
        except KilnError as error:
            if error.exit_code == 1:
                _explain_failure(error, folder, _failure_folder(plan), catalog)
            raise
    clear_failure(_failure_folder(plan))
    return outcome


def _build_and_mend(asked: Plan, context: Context, options: BuildOptions, folder: Path) -> Built:
    plan, lock = _lock(asked, context, options)
    # The last try whose image passed, though with notes. It stands if no other lock does better.
    passed: tuple[Plan, Lock] | None = None
    try:
        for mends_made in range(_MOST_MENDS + 1):
            if mends_made >= _MOST_MENDS_FOR_NOTES and passed:
                options = dataclasses.replace(options, heeds_notes=False)
            pipeline = Pipeline(plan, lock, context.branch(), options, folder)
            try:
                return pipeline.run()
            except KilnError as error:
                passed = (plan, lock) if isinstance(error, PassedWithNotes) else passed
                has_failed = not isinstance(error, PassedWithNotes)
                is_ours = has_failed and pipeline.is_projects_first and error.cause not in _NOT_THE_LOCKS
                failure = without_side_packages(error, plan, lock, context.catalog) if is_ours else error
                if mends_made == _MOST_MENDS or not isinstance(failure, Mendable):
                    raise
                options, plan, lock = _mended(failure, asked, (plan, lock), context, options)
                (folder / "image.sif").unlink(missing_ok=True)
    except KilnError:
        if passed is None:
            raise
    assert passed
    context.progress.say("No other lock does better, so the image that passed is the one to publish.")
    (folder / "image.sif").unlink(missing_ok=True)
    return Pipeline(*passed, context.branch(), dataclasses.replace(options, heeds_notes=False), folder).run()


def _failure_folder(plan: Plan) -> Path:
    return output_folder(plan) / history.BUILDS / f"{plan.link_name}.failed"


def _lock(plan: Plan, context: Context, options: BuildOptions) -> tuple[Plan, Lock]:
    context.progress.say(f"Building {plan.link_name}")
    try:
        with context.progress.step("lock"):
            settled, lock = settle(plan, context, options.lock_file, options.policy, options.code_from)
    except KilnError as error:
        if error.cause == "registry-unreachable":
            with contextlib.suppress(Refusal):
                context.progress.say(f"The recipes are in {write_recipes(plan, context.catalog)}.")
        raise
    if settled.link_name != plan.link_name:
        context.progress.say(f"Its name follows that choice: building {settled.link_name}")
        history.require_free(output_folder(settled) / settled.link_name)
    return settled, lock


def _mended(
    failure: Mendable, asked: Plan, built: tuple[Plan, Lock], context: Context, options: BuildOptions
) -> tuple[BuildOptions, Plan, Lock]:
    """Another lock for the same request, which allows for what the image showed. Without one the failure stands."""
    from cudakiln.search.after_failure import wider_policies

    if options.policy.locked or options.offline:
        raise failure
    lock = built[1]
    for count, wider in enumerate(wider_policies(options.policy, failure, *built, context)):
        if count == 0:
            context.progress.say(f"{failure.message}\nLooking for a lock that mends that.")
        with contextlib.suppress(Refusal), context.progress.step("lock"):
            mended, other = settle(asked, context, options.lock_file, wider)
            added = {each for each in other.chose.mends if each.key in ("library", "aliases", "skip_checks")}
            if other.packages != lock.packages or added - set(lock.chose.mends):
                break
    else:
        raise failure
    history.require_free(output_folder(mended) / mended.link_name)
    return dataclasses.replace(options, policy=wider), mended, other


def _check_host(plan: Plan) -> None:
    machine = {"arm64": "aarch64", "AMD64": "x86_64"}.get(platform.machine(), platform.machine())
    if machine != plan.target.arch or (sys.platform != "linux" and plan.spec.engine == "apptainer"):
        raise Refusal(
            "foreign-architecture",
            f"The target is {plan.target.arch} Linux, and this host is {machine} {platform.system()}.",
            "Run `cudakiln lock` here, and build on a machine like the target.",
        )
    if plan.spec.engine == "apptainer":
        preflight.uses_own_namespace(find_apptainer())


def _explain_failure(error: KilnError, folder: Path, failed: Path, catalog: Catalog) -> None:
    """Keep the log, and look in it for a cause that we know."""
    from cudakiln.diagnose.logs.explain import explain

    with contextlib.suppress(OSError):
        if error.cause == "build-failed":
            with (folder / "build.log").open("rb") as log:
                for finding in explain(log, catalog)[:1]:
                    error.cause, error.fix = finding.cause, finding.fix
        clear_failure(failed)
        failed.mkdir(exist_ok=True)
        for name in FAILURE_FILES:
            if (folder / name).exists():
                (folder / name).rename(failed / name)
        with (failed / "build.log").open("a", encoding="utf-8") as kept:
            kept.write(f"error ({error.cause}): {error.message}\n")
        error.fix = f"{error.fix} The whole log is in {failed / 'build.log'}.".strip()
