"""Lock, assemble, test, and only then publish."""

import contextlib
import json
import platform
import sys
from dataclasses import dataclass, field
from pathlib import Path

from cudakiln.build import history
from cudakiln.build.changes import describe, lock_changes, system_changes
from cudakiln.build.checking import check_build, failures, summary
from cudakiln.build.job import Assembled, Builder, Freshness, Job, build_time, source_date
from cudakiln.build.keys import step_keys
from cudakiln.build.lock_files import previous_lock, save_lock
from cudakiln.build.recipes import output_folder, write_recipes
from cudakiln.build.sif_image import SifBuilder
from cudakiln.build.staging import Staging, records
from cudakiln.catalog import Catalog
from cudakiln.engines import preflight
from cudakiln.engines.apptainer import find_apptainer
from cudakiln.engines.session import open_context, open_scratch
from cudakiln.host import process
from cudakiln.host.files import remove_tree, write_files
from cudakiln.host.leftovers import clear_leftovers, open_trash, owned_folder
from cudakiln.host.site_files import write_site_folder
from cudakiln.model.errors import KilnError, Refusal
from cudakiln.model.lock import Lock, digest_of
from cudakiln.model.plan import Plan
from cudakiln.plan.compression import ZSTD_NEEDS
from cudakiln.readers.spec_file import read_lock
from cudakiln.render.recipes import render_recipes
from cudakiln.render.steps import steps_of
from cudakiln.resolve.context import Context
from cudakiln.resolve.locking import LockPolicy, make_lock

# Unpacked, a stack is about this many times the size of its archives. The rest is for the base, twice.
_EXPANSION, _BASE_BYTES = 2.4, 15 * 10**8


@dataclass(frozen=True)
class Options:
    policy: LockPolicy = field(default_factory=LockPolicy)
    freshness: Freshness = field(default_factory=Freshness)
    offline: bool = False
    smoke: bool = True
    # Read first, and kept current if it exists.
    lock_file: Path | None = None


@dataclass(frozen=True)
class Outcome:
    build: history.Build
    # False if the current build already was what was asked for.
    built: bool
    changes: tuple[str, ...] = ()


def urls_of(plan: Plan) -> list[str]:
    """The spec's text that may hold credentials."""
    spec = plan.spec
    return [
        *spec.indexes,
        *spec.channels,
        *spec.pip,
        *spec.compiled,
        (spec.from_image or "").replace("docker://", "https://"),
    ]


def space_needed(lock: Lock) -> int:
    """For a cold build's unpacked trees. Of NVIDIA's and Debian's archives little is kept."""
    return (
        int(_EXPANSION * sum(each.size for each in lock.installed if each.kind not in ("nvidia", "debian")))
        + _BASE_BYTES
    )


def build(plan: Plan, catalog: Catalog, options: Options) -> Outcome:
    _check_host(plan)
    output = output_folder(plan)
    link, failed = output / plan.link_name, output / history.BUILDS / f"{plan.link_name}.failed"
    history.require_free(link)
    process.resume()
    with owned_folder(output / history.BUILDS) as folder:
        clear_leftovers(output)
        try:
            with open_context(
                catalog, offline=options.offline, log=folder / "build.log", other_urls=urls_of(plan)
            ) as context:
                outcome = _Pipeline(plan, context, options, folder).run()
        except KilnError as error:
            if error.exit_code == 1:
                _explain_failure(error, folder, failed, catalog)
            raise
        finally:
            process.resume()
    remove_tree(failed)
    return outcome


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


def _builder(plan: Plan, context: Context) -> Builder:
    if plan.spec.engine == "docker":
        from cudakiln.build.docker_image import DockerBuilder

        return DockerBuilder()
    return SifBuilder(plan, context)


def _explain_failure(error: KilnError, folder: Path, failed: Path, catalog: Catalog) -> None:
    """Keep the log, and look in it for a cause that we know."""
    from cudakiln.diagnose.explain import explain

    with contextlib.suppress(OSError):
        if error.cause == "build-failed":
            with (folder / "build.log").open("rb") as log:
                for finding in explain(log, catalog)[:1]:
                    error.cause, error.fix = finding.cause, finding.fix
        remove_tree(failed)
        failed.mkdir()
        for name in ("build.log", "smoke.json"):
            if (folder / name).exists():
                (folder / name).rename(failed / name)
        with (failed / "build.log").open("a", encoding="utf-8") as kept:
            kept.write(f"error ({error.cause}): {error.message}\n")
        error.fix = f"{error.fix} The whole log is in {failed / 'build.log'}.".strip()


class _Pipeline:
    def __init__(self, plan: Plan, context: Context, options: Options, folder: Path) -> None:
        self.plan, self.context, self.options, self.folder = plan, context, options, folder
        self.last = history.current(output_folder(plan), plan.link_name)

    def run(self) -> Outcome:
        plan, context, options = self.plan, self.context, self.options
        context.progress.say(f"Building {plan.link_name}")
        try:
            with context.progress.step("lock"):
                lock = make_lock(plan, context, previous_lock(plan, options.lock_file), options.policy)
        except KilnError as error:
            if error.cause == "registry-unreachable":
                context.progress.say(f"The recipes are in {write_recipes(plan, context.catalog)}.")
            raise
        builder = _builder(plan, context)
        recipes, files = render_recipes(plan, context.catalog, lock), records(plan, lock, context)
        keys = step_keys(plan, lock, recipes)
        identity = digest_of(keys, recipes, files, builder.compression, source_date())
        same = self._last_is(identity, builder)
        if same and not (options.freshness.everything or options.freshness.system):
            return self._unchanged(lock)

        time, scratch = build_time(), preflight.choose_scratch(space_needed(lock))
        with (
            open_scratch(scratch) as trash,
            open_trash(trash) as throw_away,
            open_scratch(scratch) as work,
            Staging(plan, lock, context, work / "recipe", time) as staging,
        ):
            write_files(staging.folder, recipes)
            write_site_folder(staging.folder / "site", context.settings)
            steps = {step.name: step for step in steps_of(plan)}
            folder = self.folder.absolute()
            job = Job(plan, lock, context, steps, keys, options.freshness, staging, work, throw_away, folder, time)
            with process.stopping_on_failure(), contextlib.ExitStack() as unless_published:
                assembled = builder.assemble(job)
                unless_published.callback(assembled.discard)
                packages = assembled.read("/cudakiln/packages.txt")
                if (
                    same
                    and self.last
                    and not options.freshness.everything
                    and packages == self.last.text("packages.txt")
                ):
                    return self._unchanged(lock)
                kept = {name: files[name] for name in ("spec.yaml", "lock.yaml")}
                write_files(
                    self.folder,
                    recipes | kept | {"packages.txt": packages, "sbom.json": assembled.read("/cudakiln/sbom.json")},
                )
                self._test(job, assembled, packages)
                record = {"identity": identity, "compression": builder.compression} | assembled.keep()
                outcome = self._publish(lock, packages, record)
                unless_published.pop_all()
            throw_away(work)
            for dropped in history.drop_old(output_folder(plan), plan.link_name, context.settings.keep_builds):
                builder.forget(dropped)
        return outcome

    def _last_is(self, identity: str, builder: Builder) -> bool:
        last = self.last
        if last is None or last.record["identity"] != identity or (self.options.smoke and not last.record["tested"]):
            return False
        return builder.still_has(last)

    def _unchanged(self, lock: Lock) -> Outcome:
        assert self.last
        self._save(lock)
        self.context.progress.say(f"{self.plan.link_name} is up to date.")
        return Outcome(self.last, built=False)

    def _test(self, job: Job, assembled: Assembled, packages: str) -> None:
        report = check_build(job, assembled, packages) if self.options.smoke else {"checks": [], "untested": True}
        (self.folder / "smoke.json").write_text(json.dumps(report, indent=1) + "\n")
        if failed := failures(report):
            lines = "".join(f"\n    {check['name']}: {check['detail']}" for check in failed)
            raise KilnError(
                failed[0].get("cause") or "smoke-failed",
                f"The step `smoke` failed, so the image was not published.{lines}",
                failed[0].get("fix") or "",
            )
        self.context.progress.say(
            summary(report) if self.options.smoke else "The image is untested: --no-smoke was given."
        )

    def _publish(self, lock: Lock, packages: str, record: dict[str, str | None]) -> Outcome:
        plan, progress, image = self.plan, self.context.progress, self.folder / "image.sif"
        changes = []
        if self.last:
            with contextlib.suppress(OSError, Refusal):
                changes = lock_changes(read_lock(self.last.text("lock.yaml"), "lock.yaml"), lock)
                changes += system_changes(self.last.text("packages.txt"), packages)
            progress.say(
                f"Changed since the last build:\n{describe(changes)}"
                if changes
                else "It has the same packages as the last build."
            )
        if record["compression"] == "zstd" and plan.compression is None:
            progress.say(f"It is packed with zstd, so nodes need {ZSTD_NEEDS}. For older ones use --compression gzip.")
        facts = {key: value for key, value in plan.as_json().items() if key not in ("reasons", "warnings")}
        size = {"size": image.stat().st_size} if image.exists() else {}
        published = history.publish(self.folder, plan.link_name, facts | size | record | {"tested": self.options.smoke})
        self._save(lock)
        return Outcome(published, built=True, changes=tuple(changes))

    def _save(self, lock: Lock) -> None:
        if self.options.lock_file and self.options.lock_file.exists():
            save_lock(lock, self.options.lock_file)
