"""A step that installs archives one by one: each is a piece, and only those that the cache lacks are installed."""

import csv
import os
import posixpath
import queue
from collections.abc import Iterator
from concurrent.futures import Future
from functools import partial
from typing import TYPE_CHECKING

from packaging.utils import canonicalize_name

from cudakiln.build.sif.piece_cache import PieceName
from cudakiln.build.sif.sandboxes import Sandbox
from cudakiln.host.process import Output
from cudakiln.model.lock import Package, is_source
from cudakiln.packing.tree import Folder, digest_of_tree, find, join, only, read_text, removing, without
from cudakiln.render.recipes import FILE_TIME
from cudakiln.render.steps import INTERPRETER_STEP, Step, packages_in

if TYPE_CHECKING:
    from cudakiln.build.sif.step_results import StepResults

# What the interpreter itself may load. To install wheels it is enough, and a hundredth of the stack.
_LIBRARIES = (
    "python",
    "z",
    "bz2",
    "lzma",
    "ffi",
    "ssl",
    "crypt",
    "expat",
    "uuid",
    "mpdec",
    "gcc_s",
    "stdc++",
    "sqlite",
)
_INTERPRETER = ("/stack/bin/python*", "/stack/lib/python3*", *(f"/stack/lib/lib{name}*" for name in _LIBRARIES))
# Small archives share a container, which takes a moment to start.
_BATCH_BYTES, _BATCH_ARCHIVES = 30 * 10**6, 40
_MOST_AT_ONCE = 6


class ArchivePieces:
    def __init__(self, results: "StepResults", step: Step) -> None:
        self._results, self._job, self._step = results, results.job, step
        assert step.installs
        # As the script's loop takes them, since the later of two archives with one file wins.
        self._packages = sorted(packages_in(self._job.lock, step.installs), key=lambda package: package.file_name)
        self._trees: dict[Package, Future[Folder]] = {package: Future() for package in self._packages}
        self._sandboxes: list[Sandbox] = []

    def parts(self) -> list[Future[Folder]]:
        """Each archive's own tree, in about the order in which `tree` gets them. They stay unset if it fails."""
        return [self._trees[package] for package in self._in_copying_order()]

    def _in_copying_order(self) -> list[Package]:
        largest = max(self._packages, key=lambda package: package.size, default=None)

        def turn(package: Package) -> tuple[object, ...]:
            # The largest starts first, but the other large ones overtake it.
            return (is_source(package), package.size < _BATCH_BYTES, package is largest, -package.size)

        return sorted(self._packages, key=turn)

    def tree(self) -> Folder:
        job, step = self._job, self._step
        with job.context.store.turn(f"{step.name}-{job.keys.of_step(step, None)}"):
            # Each piece is read to be checked. In this order the next is checked while the last is copied.
            for package in self._in_copying_order():
                if piece := self._results.pieces.get(self._name(package), job.freshness.of(step)):
                    self._trees[package].set_result(piece.tree)
            if missing := [package for package in self._packages if not self._trees[package].done()]:
                self._install_all(missing)
            else:
                job.context.progress.done(step.name, "cached")
        installed = join(self._trees[package].result() for package in self._packages)
        if not step.is_portable:
            return installed
        beneath = self._results.joined(step.beneath)
        return join([removing(self._replaced_files(installed, beneath), beneath), installed])

    def _name(self, package: Package) -> PieceName:
        system = digest_of_tree(self._results.system()) if self._needs_system(package) else None
        return PieceName(self._step.name, self._job.keys.of_archive(self._step, package, system), package.is_public)

    def _needs_system(self, package: Package) -> bool:
        return is_source(package) and not self._step.is_portable

    def _install_all(self, missing: list[Package]) -> None:
        job, step = self._job, self._step
        # The slowest go first, so that no core is left with one of them at the end.
        missing.sort(key=lambda package: (not is_source(package), -package.size))
        needed = [name for name in step.inputs if name != step.installs]
        if not any(map(is_source, missing)):
            needed = [name for name in needed if not name.endswith("-build")]
        for name in step.inputs:
            job.staging.inputs(name)
        # After Python's own downloads, which all of these wait for.
        self._results.of(INTERPRETER_STEP).result()
        job.staging.start(needed)
        job.staging.start_packages(missing)
        batches: queue.SimpleQueue[list[Package] | None] = queue.SimpleQueue()
        workers = min(max(len(os.sched_getaffinity(0)), 2) + 1, _MOST_AT_ONCE)
        for batch in (*_in_batches(missing), *[None] * workers):
            batches.put(batch)

        def work(output: Output) -> None:
            while batch := batches.get():
                self._install(batch, output)
                output(f"{sum(tree.done() for tree in self._trees.values())} of {len(self._packages)} packages")

        with job.context.progress.step(step.name) as output:
            job.staging.stage(needed)
            futures = [self._results.tasks.start(partial(work, output)) for _ in range(workers)]
            errors = [error for future in futures if (error := future.exception())]
            # The cause, rather than the stop that it brought about.
            for error in sorted(errors, key=lambda error: error is not self._results.tasks.first_failure)[:1]:
                raise error
        for sandbox in self._sandboxes:
            job.throw_away(sandbox.folder)

    def _install(self, batch: list[Package], output: Output) -> None:
        job, sandboxes = self._job, self._results.sandboxes
        sandbox, folder = self._sandbox_for(batch[0]), sandboxes.new_name()
        archives, pieces = folder / "archives", folder / "pieces"
        archives.mkdir(parents=True)
        pieces.mkdir()
        for package, download in zip(batch, job.staging.start_packages(batch), strict=True):
            download.result()
            job.staging.path_of(package).rename(archives / package.file_name)
        sandboxes.install(self._step, sandbox, archives, pieces, output)
        # The key of what is built from source is made from the source.
        job.staging.release(package for package in batch if not self._needs_system(package))
        job.throw_away(archives)
        for package in batch:
            piece = self._results.pieces.put(self._name(package), pieces / package.file_name, FILE_TIME)
            self._trees[package].set_result(piece.tree)
        job.throw_away(folder)

    def _sandbox_for(self, package: Package) -> Sandbox:
        """The least that will do, as all of it has to be unpacked."""
        results = self._results
        has_system = self._needs_system(package)
        has_everything = has_system and self._job.staging.source_of(package).has_native_code

        def open_sandbox() -> Sandbox:
            if has_everything:
                tree = results.joined(self._step.beneath)
            else:
                python = only(results.of(INTERPRETER_STEP).result(), _INTERPRETER)
                tree = without(python, ["/stack/lib/python3*/site-packages/*"])
                tree = join([results.system(), tree]) if has_system else tree
            self._sandboxes.append(sandbox := results.sandboxes.open(tree, is_root=has_system))
            return sandbox

        return results.tasks.once((self._step.name, has_system, has_everything), open_sandbox).result()

    def _replaced_files(self, installed: Folder, beneath: Folder) -> Iterator[str]:
        """An installer first removes the version that it replaces, which here is one of conda's."""
        site = f"{self._step.owns}/lib/python{self._job.plan.python}/site-packages"
        new = _distributions(installed, site)
        for name, record in _distributions(beneath, site).items():
            if name not in new:
                continue
            yield record
            for row in csv.reader((read_text(beneath, f"{record}/RECORD") or "").splitlines()):
                path = posixpath.normpath(posixpath.join(site, row[0])) if row else ""
                if path and not isinstance(find(beneath, path), Folder):
                    yield path
                if path.endswith(".py"):
                    yield posixpath.join(posixpath.dirname(path), "__pycache__", self._bytecode_name(path))

    def _bytecode_name(self, source: str) -> str:
        return f"{posixpath.basename(source)[:-3]}.cpython-{self._job.plan.python.replace('.', '')}.pyc"


def _distributions(tree: Folder, site: str) -> dict[str, str]:
    folder = find(tree, site)
    names = folder.children if isinstance(folder, Folder) else {}
    return {
        canonicalize_name(name.partition("-")[0]): f"{site}/{name}"
        for name in names
        if name.endswith((".dist-info", ".egg-info"))
    }


def _in_batches(packages: list[Package]) -> Iterator[list[Package]]:
    batch: list[Package] = []
    for package in packages:
        batch.append(package)
        if is_source(package) or len(batch) == _BATCH_ARCHIVES or sum(each.size for each in batch) >= _BATCH_BYTES:
            yield batch
            batch = []
    if batch:
        yield batch
