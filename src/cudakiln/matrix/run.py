"""Rendering, locking or building a matrix's cells. Each build has a process of its own, and so fails alone."""

import contextlib
import dataclasses
import json
import os
import signal
import sys
import time
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cudakiln.build.lock_files import read_lock_file, save_lock
from cudakiln.build.publish import history
from cudakiln.build.publish.changes import lock_changes
from cudakiln.build.recipes import output_folder, recipe_folder, write_recipes
from cudakiln.catalog import Catalog
from cudakiln.engines.preflight import choose_scratch
from cudakiln.engines.session import open_scratch
from cudakiln.formats.documents import dump_yaml
from cudakiln.host import process
from cudakiln.host.files import replacing
from cudakiln.model.errors import KilnError, Refusal
from cudakiln.model.matrix import CellResult, Group, lock_path
from cudakiln.model.plan import Plan
from cudakiln.model.spec import Spec

# Without -P, a folder called cudakiln in the working folder would be imported in our place.
CUDAKILN = (sys.executable, "-P", "-m", "cudakiln")
# Prints the process's id as the first line of its stderr.
_TELLING_ID = ("/bin/sh", "-c", 'echo $$ >&2; exec "$@"', "sh")
_SPEC_SPACE = 10**7
_GRACE_SECONDS = 20


def whole_spec_text(spec: Spec) -> str:
    """Unlike the spec that a build keeps, this has the credentials in its URLs."""
    return dump_yaml(dataclasses.asdict(spec))


def render_cells(groups: Sequence[Group], catalog: Catalog, say: process.Output) -> list[CellResult]:
    results, parents = [], set()
    for plan in (plan for group in groups for plan in group.plans):
        # By the link's name, since the two engines' cells of one name may differ in more than the engine.
        folder = recipe_folder(plan).with_name(plan.link_name)
        try:
            write_recipes(plan, catalog, folder=folder)
        except Refusal as error:
            results.append(CellResult(plan.link_name, "failed", error=error))
            continue
        parents.add(folder.parent)
        results.append(CellResult(plan.link_name, "rendered"))
    for parent in sorted(parents):
        say(f"The recipes are in {parent}.")
    return results


@dataclass(frozen=True)
class MatrixRun:
    # `build` or `lock`, and the flags that each cell's gets.
    command: str
    flags: Sequence[str]
    locks: Path
    say: process.Output
    started: float = dataclasses.field(default_factory=time.time)
    _children: process.Children = dataclasses.field(default_factory=process.Children)
    _process_ids: set[int] = dataclasses.field(default_factory=set)

    def all(self, groups: Sequence[Group], jobs: int) -> list[CellResult]:
        with ThreadPoolExecutor(jobs) as pool:
            futures = []
            try:
                for place, group in enumerate(groups, 1):
                    prefix = f"{group.name}: " if jobs > 1 else "  "
                    futures.append(pool.submit(self._results, group, f"[{place}/{len(groups)}]", prefix))
                return [result for future in futures for result in future.result()]
            except BaseException:
                pool.shutdown(wait=False, cancel_futures=True)
                self._stop([future for future in futures if future.running()])
                raise

    def _stop(self, running: "list[Future[list[CellResult]]]") -> None:
        """Ask first, so that each build can remove its containers and temporary files."""
        try:
            for child in list(self._process_ids):
                with contextlib.suppress(ProcessLookupError):
                    os.kill(child, signal.SIGTERM)
            wait(running, _GRACE_SECONDS)
        finally:
            self._children.stop()

    def _results(self, group: Group, place: str, prefix: str) -> list[CellResult]:
        self.say(f"{place} {group.name}")
        began = time.monotonic()
        try:
            result = self._one(group, lambda line: self.say(prefix + line))
        except KilnError as error:
            result = CellResult(group.name, "failed", error=error)
        except OSError as error:
            result = CellResult(group.name, "failed", error=KilnError("system-error", f"{error}."))
        status = "failed" if result.error else "shared"
        others = [CellResult(cell.name, status, group.name, error=result.error) for cell in group.cells[1:]]
        return [dataclasses.replace(result, seconds=round(time.monotonic() - began, 2)), *others]

    def _one(self, group: Group, output: process.Output) -> CellResult:
        paths = [lock_path(self.locks, cell.name) for cell in group.cells]
        before = next((read_lock_file(path) for path in paths if path.exists()), None)
        if before is None and "--locked" in self.flags:
            raise Refusal("lock-outdated", f"--locked was given, and there is no {paths[0]}.", "Run `matrix --lock`.")
        with open_scratch(choose_scratch(_SPEC_SPACE)) as scratch:
            (scratch / "spec.yaml").write_text(whole_spec_text(group.cells[0].spec), encoding="utf-8")
            if before:
                save_lock(before, scratch / "lock.yaml")
            answer = self._child(scratch / "spec.yaml", output)
            after = read_lock_file(Path(answer.get("folder", scratch)) / "lock.yaml")
        # Only now, so that an upgrade which breaks a cell leaves its lock as it was.
        for path in paths:
            save_lock(after, path)
        changes = tuple(answer.get("changes") or (lock_changes(before, after) if before else ()))
        if self.command == "lock":
            return CellResult(group.name, "unchanged" if before == after else "locked", changes=changes)
        for plan in group.plans[1:]:
            _share(group.plans[0], plan)
        return CellResult(group.name, "built" if answer["built"] else "unchanged", changes=changes)

    def _child(self, spec: Path, output: process.Output) -> dict[str, Any]:
        # One start for all cells, so that they share one upgrade of each base.
        since = os.environ.get("CUDAKILN_UPGRADE_SINCE") or str(self.started)
        own: list[int] = []

        def follow(line: str) -> None:
            if own:
                output(line)
            else:
                own.append(int(line))
                self._process_ids.update(own)

        command = [*_TELLING_ID, *CUDAKILN, self.command, "--spec", str(spec), "--json", *self.flags]
        try:
            environment = self._children.environment | {"CUDAKILN_UPGRADE_SINCE": since}
            done = self._children.capture(command, env=environment, errors=follow)
        finally:
            self._process_ids.difference_update(own)
        with contextlib.suppress(ValueError):
            answer: dict[str, Any] = json.loads(done.stdout)
            if "error" in answer:
                raise KilnError(**answer["error"])
            if done.code == 0:
                return answer
        raise process.CommandFailed(f"cudakiln {self.command}", done.code, done.stderr.splitlines())


def _share(built: Plan, other: Plan) -> None:
    """Give a build the other cell's name too. The link leads to the first cell's link, so it follows a rollback."""
    link = output_folder(other) / other.link_name
    history.require_free(link)
    with replacing(link) as partial:
        partial.symlink_to(built.link_name)
    if other.spec.engine == "docker":
        from cudakiln.engines.docker import connect, daemon_errors

        with daemon_errors():
            connect().api.tag(f"cudakiln:{built.name}", "cudakiln", other.name, force=True)
