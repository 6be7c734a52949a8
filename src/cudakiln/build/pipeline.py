"""From a lock: assemble, test, and only then publish."""

import contextlib
import json
import os
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

from cudakiln.build.failure_mends import failed_audit, failed_checks, missing_tools, passed_with_notes, unbuilt_sources
from cudakiln.build.inputs.own_inputs import OwnInputs
from cudakiln.build.inputs.secrets import write_logins, write_secrets
from cudakiln.build.inputs.staging import Staging
from cudakiln.build.job import Assembled, Builder, Freshness, Job, build_time, source_date
from cudakiln.build.keys import Keys
from cudakiln.build.lock_files import save_lock
from cudakiln.build.publish import history
from cudakiln.build.publish.changes import describe, lock_changes, system_changes
from cudakiln.build.publish.ignoring import keep_out_of_git
from cudakiln.build.publish.old_builds import drop_old
from cudakiln.build.reasons import why_steps_run
from cudakiln.build.recipes import output_folder
from cudakiln.build.room import limit_cache, scratch_needed
from cudakiln.build.sif.builder import SifBuilder
from cudakiln.build.verify.checking import Report, check_build, failures, summary
from cudakiln.build.verify.library_audit import Audit, audit_build
from cudakiln.engines import preflight
from cudakiln.engines.session import open_scratch
from cudakiln.formats.spec_file import read_lock
from cudakiln.host.context import Context
from cudakiln.host.files import write_files
from cudakiln.host.leftovers import open_trash
from cudakiln.host.site_files import write_site_folder
from cudakiln.model.errors import KilnError, Refusal
from cudakiln.model.lock import Lock, digest_of
from cudakiln.model.mendable import Mendable
from cudakiln.model.plan import Plan
from cudakiln.plan.compression import ZSTD_NEEDS
from cudakiln.render.recipes import render_recipes, repositories_of
from cudakiln.render.steps import steps_of
from cudakiln.solve.locking import LockPolicy


@dataclass(frozen=True)
class BuildOptions:
    policy: LockPolicy = field(default_factory=LockPolicy)
    freshness: Freshness = field(default_factory=Freshness)
    offline: bool = False
    smoke: bool = True
    # Read first, and kept current.
    lock_file: Path | None = None
    verbose: bool = False
    # Even where the site's builds belong in a job.
    here: bool = False
    # Whether a project's first build looks for a better lock where its check passes with notes.
    heeds_notes: bool = True
    # The folder from which the image finds the checkout of each local package.
    project: Path = Path()
    # The last build's lock, and the local packages that may stay as it has them.
    code_from: tuple[Lock, frozenset[str]] | None = None
    # More keys for build.json.
    facts: Mapping[str, Any] = field(default_factory=dict)
    # Called as soon as the current build is the one that was asked for.
    when_current: Callable[[], object] = lambda: None


@dataclass(frozen=True)
class Built:
    # As it was built: the lock may have chosen another CUDA or Python than was planned.
    plan: Plan
    build: history.PublishedBuild
    # False if the current build already was what was asked for.
    is_new: bool
    changes: tuple[str, ...] = ()


def urls_of(plan: Plan) -> list[str]:
    """The spec's text that may hold credentials."""
    spec = plan.spec
    return [
        *spec.indexes,
        *spec.channels,
        *(each.url for each in (*plan.brief.packages.python, *plan.brief.packages.overrides) if each.url),
        *spec.find_links,
        *(url for each in repositories_of(plan) for url in (each.url, each.key) if url),
        (spec.from_image or "").replace("docker://", "https://"),
    ]


def _builder(plan: Plan, context: Context) -> Builder:
    if plan.spec.engine == "docker":
        from cudakiln.build.docker.builder import DockerBuilder

        return DockerBuilder()
    return SifBuilder(plan, context)


class Pipeline:
    def __init__(self, plan: Plan, lock: Lock, context: Context, options: BuildOptions, folder: Path) -> None:
        self.plan, self.lock, self.context, self.options, self.folder = plan, lock, context, options, folder
        self.started = time.time()
        self.last = history.current(output_folder(plan), plan.link_name)
        self.builder = _builder(plan, context)
        self.steps, self.recipes = steps_of(plan, lock), render_recipes(plan, context.catalog, lock)
        self.own = OwnInputs(plan, lock, context, options.project)
        # The versions of a lock that has given an image hold.
        self.is_projects_first = self.last is None and lock.chose.fits_code

    def run(self) -> Built:
        plan, context, freshness = self.plan, self.context, self.options.freshness
        is_same = self._last_is_same() and not freshness.everything
        if is_same and not freshness.system:
            return self._unchanged()
        self.own.say_what_is_left_out()
        context.progress.reasons = why_steps_run(
            self.steps, self.lock, self.recipes, self.own.digests, self.last, freshness
        )
        needed = scratch_needed(self.lock, self.steps, self.builder.unpacks_everything) + 2 * self.own.user_files.size
        scratch = preflight.choose_scratch(needed)
        with (
            open_scratch(scratch) as trash,
            open_trash(trash) as throw_away,
            open_scratch(scratch) as work,
            Staging(plan, self.lock, context, work / "recipe", self.own) as staging,
            context.children.stopping_on_failure(),
        ):
            write_files(staging.folder, self.recipes)
            write_site_folder(staging.folder / "site", context.settings)
            if plan.spec.commands:
                secrets = staging.folder / "site/secrets"
                context.progress.hide(write_secrets(secrets, plan.spec.secrets, context.children.environment))
                write_logins(secrets, context.settings.credentials)
            keys = Keys(plan, self.lock, self.recipes, self.own.digests.get, staging.source_of)
            folder, now = self.folder.absolute(), build_time()
            job = Job(plan, self.lock, context, self.steps, keys, freshness, staging, work, throw_away, folder, now)
            outcome = self._assemble(job, is_same)
            throw_away(work)
            keep = context.settings.keep_builds
            for dropped in drop_old(output_folder(plan), plan.link_name, keep, context.progress.say):
                self.builder.forget(dropped)
        limit_cache(context, self.started)
        return outcome

    def _assemble(self, job: Job, is_same: bool) -> Built:
        with contextlib.ExitStack() as unless_published:
            logged_before = self.context.progress.log_size()
            try:
                assembled = self.builder.assemble(job)
            except KilnError as error:
                mends = missing_tools(error, self.lock, self.context.catalog)
                output = self.context.progress.logged_since(logged_before) if self.is_projects_first else ""
                unbuilt = unbuilt_sources(output)
                if mends or unbuilt:
                    raise Mendable(error, mends=mends, unbuilt=unbuilt) from error
                raise
            if assembled.discard:
                unless_published.callback(assembled.discard)
            packages = assembled.read("/cudakiln/packages.txt")
            if is_same and self.last and packages == self.last.text("packages.txt"):
                # The system was upgraded, and nothing in it was out of date.
                return self._unchanged()
            kept = {name: self.own.records[name] for name in ("spec.yaml", "lock.yaml")}
            kept |= {"packages.txt": packages, "sbom.json": assembled.sbom}
            if assembled.made_from:
                kept[history.MADE_FROM] = "".join(f"{digest}\n" for digest in assembled.made_from)
            write_files(self.folder, self.recipes | kept)
            audit = self._audit(job, assembled)
            self._test(job, assembled)
            outcome = self._publish(packages, {"audit": audit.as_json()} | assembled.keep())
            unless_published.pop_all()
        return outcome

    def _identity(self) -> str:
        """Before the build this is of the user's files as they are, and afterwards of the copy that went in."""
        return digest_of(self.steps, self.recipes, self.own.digests, self.builder.compression, source_date())

    def _last_is_same(self) -> bool:
        last = self.last
        if last is None or last.record["identity"] != self._identity():
            return False
        published = datetime.fromisoformat(last.record["published"]).timestamp()
        if self.context.store.found_damaged(last.made_from, since=published):
            self.context.progress.say("The last image was made from an entry of the cache that proved to be damaged.")
            return False
        return (last.record["tested"] or not self.options.smoke) and self.builder.still_has(last)

    def _unchanged(self) -> Built:
        assert self.last
        self._on_current()
        self.context.progress.say(f"{self.plan.link_name} is up to date.")
        return Built(self.plan, self.last, is_new=False)

    def _audit(self, job: Job, assembled: Assembled) -> Audit:
        is_lock_fixed = self.options.policy.locked or self.options.offline
        try:
            audit = audit_build(job, assembled.contents, may_step_back=not is_lock_fixed)
        except KilnError as error:
            if self.is_projects_first:
                raise failed_audit(error, self.plan) from error
            raise
        for note in audit.notes:
            self.context.progress.say(f"note: {note}")
        return audit

    def _test(self, job: Job, assembled: Assembled) -> None:
        report: Report = check_build(job, assembled) if self.options.smoke else {"checks": [], "untested": True}
        (self.folder / "smoke.json").write_text(json.dumps(report, indent=1) + "\n")
        catalog, options = self.context.catalog, self.options
        if failed := failures(report):
            raise failed_checks(failed, self.plan, catalog, is_projects_first=self.is_projects_first)
        may_relock = self.is_projects_first and options.heeds_notes and not (options.policy.locked or options.offline)
        if may_relock and (noted := passed_with_notes(report["checks"], self.plan, catalog)):
            raise noted
        self.context.progress.say(
            summary(report) if self.options.smoke else "The image is untested: --no-smoke was given."
        )

    def _publish(self, packages: str, more_facts: dict[str, Any]) -> Built:
        plan, progress, image = self.plan, self.context.progress, self.folder / "image.sif"
        changes = []
        if self.last:
            with contextlib.suppress(OSError, Refusal):
                changes = lock_changes(read_lock(self.last.text("lock.yaml"), "lock.yaml"), self.lock)
                changes += system_changes(self.last.text("packages.txt"), packages)
            progress.say(
                f"Changed since the last build:\n{describe(changes)}"
                if changes
                else "It has the same packages as the last build."
            )
        if self.builder.compression == "zstd":
            progress.say(f"It is packed with zstd, so nodes need {ZSTD_NEEDS}. For others use --compression gzip.")
        facts = {key: value for key, value in plan.as_json().items() if key not in ("reasons", "warnings")}
        facts |= {"identity": self._identity(), "compression": self.builder.compression, "tested": self.options.smoke}
        facts |= {"cuda_asked": plan.spec.cuda, "inputs": self.own.digests, **self.options.facts}
        if self.own.folders:
            facts["local_packages"] = self.own.folders
        if image.exists():
            facts["size"] = image.stat().st_size
        if plan.spec.skip_checks:
            facts["skip_checks"] = list(plan.spec.skip_checks)
        published = history.publish(self.folder, plan.link_name, facts | more_facts)
        self._on_current()
        return Built(plan, published, is_new=True, changes=tuple(changes))

    def _on_current(self) -> None:
        self.options.when_current()
        keep_out_of_git(output_folder(self.plan))
        file = self.options.lock_file
        if file is None or (self.options.policy.locked and file.exists()):
            return
        if file.exists() or os.access(file.parent, os.W_OK):
            save_lock(self.lock, file)
        else:
            self.context.progress.say("You can't write beside the spec, so only the build's folder has its lock.")
