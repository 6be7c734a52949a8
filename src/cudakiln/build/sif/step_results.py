"""Each step's result, as a future: a tree that is laid over those of the steps before it.

A step's key holds a digest of what it sees of the results beneath it, so it runs again just when that has changed.
"""

import contextlib
import posixpath
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from dataclasses import replace
from functools import partial

from cudakiln.build.job import Job
from cudakiln.build.sif.archive_pieces import ArchivePieces
from cudakiln.build.sif.parallel import Tasks
from cudakiln.build.sif.piece_cache import PieceCache, PieceName
from cudakiln.build.sif.sandboxes import Sandboxes
from cudakiln.build.wheels import cached_wheels
from cudakiln.engines.apptainer import Apptainer
from cudakiln.engines.base_root import make_sandbox
from cudakiln.model.errors import Refusal
from cudakiln.model.lock import digest_of
from cudakiln.packing.piece import Piece
from cudakiln.packing.tree import File, Folder, digest_of_tree, find, join, only, placed, real_path, without
from cudakiln.render.recipes import FILE_TIME
from cudakiln.render.steps import BASE, Step, packages_in, public_steps


class StepResults:
    def __init__(self, job: Job, engine: Apptainer, pieces: PieceCache, tasks: Tasks, pool: Executor) -> None:
        self.job, self.pieces, self.tasks, self._engine = job, pieces, tasks, engine
        self.sandboxes = Sandboxes(job, engine, tasks, pool, self.system)
        self._steps = {step.name: step for step in job.steps}
        self._public = public_steps(job.plan, job.lock, job.steps)
        self._archives = {step.name: ArchivePieces(self, step) for step in job.steps if step.installs}

    def of(self, name: str) -> Future[Folder]:
        """The first to ask starts it."""
        return self.tasks.once(("step", name), self._base if name == BASE else partial(self._make, self._steps[name]))

    def parts_of(self, name: str) -> Iterator[Folder]:
        """A result a part at a time, without waiting for the parts after it. Their order never varies."""
        whole = self.of(name)
        for part in self._archives[name].parts() if name in self._archives else [whole]:
            wait([part, whole], return_when=FIRST_COMPLETED)
            yield (part if part.done() else whole).result()

    def joined(self, names: tuple[str, ...] | list[str]) -> Folder:
        futures = [self.of(name) for name in names]
        return join(future.result() for future in futures)

    def system(self) -> Folder:
        return self.joined([BASE, *(step.name for step in self.job.steps if step.uses_repositories)])

    def _base(self) -> Folder:
        job, base = self.job, self.job.lock.base
        assert base
        name = PieceName(BASE, digest_of(base.digest, job.plan.target.arch), BASE in self._public)

        def make() -> Piece:
            with job.context.progress.step(BASE) as output:
                sandbox, force = self.sandboxes.new_name(), bool(job.freshness.everything)
                make_sandbox(base, job.plan.spec.from_image, sandbox, self._engine, job.context, output, force)
                piece = self.pieces.put(name, sandbox)
                job.throw_away(sandbox)
            return piece

        tree = self.pieces.get_or_make(name, job.freshness.everything, make)[0].tree
        for step in job.steps:
            if step.owns and find(tree, step.owns):
                fix = "Start from an image that cudakiln did not build."
                raise Refusal("invalid-input", f"The base image already has {step.owns}.", fix)
        return tree

    def _make(self, step: Step) -> Folder:
        if step.installs:
            return self._archives[step.name].tree()
        if step.copies:
            return self._copy(step)
        job = self.job
        # What is compiled has a key of its own, and one in the cache need not wait for the steps beneath.
        seen = None if step.compiles else self._seen_by(step)
        name = PieceName(step.name, job.keys.of_step(step, seen and digest_of_tree(seen)), step.name in self._public)
        piece, was_cached = self.pieces.get_or_make(
            name, job.freshness.of(step), lambda: self._run(step, name, seen or self._seen_by(step))
        )
        if was_cached:
            job.context.progress.done(step.name, "cached")
        return only(piece.tree, [step.owns]) if step.owns else piece.tree

    def _seen_by(self, step: Step) -> Folder:
        beneath = self.joined(step.beneath)
        if step.reads is None:
            return beneath
        beneath = without(beneath, step.ignores)
        return join([_emptied(only(beneath, step.lists)), only(beneath, step.reads)])

    def _run(self, step: Step, name: PieceName, seen: Folder) -> Piece:
        job = self.job
        job.require_network(step)
        job.staging.download(step.name, step.inputs)
        with job.context.progress.step(step.name) as output:
            sandbox = self.sandboxes.open(seen, is_root=not step.is_portable)
            with cached_wheels(job, step) if step.compiles else contextlib.nullcontext():
                self.sandboxes.run(step, sandbox, output)
            output("packing")
            piece = self.pieces.put(name, sandbox.folder, FILE_TIME if step.owns else None, sandbox.unpacked)
            job.throw_away(sandbox.folder)
        if not step.beneath:
            # Nothing but its own archives can make it run again. The installers serve other steps too.
            job.staging.release(each for each in packages_in(job.lock, *step.inputs) if each.layer != "tools")
        return piece

    def _copy(self, step: Step) -> Folder:
        """What the step's script would do, without unpacking the tree that it is done to."""
        job = self.job
        copies: list[Folder] = []
        job.staging.stage(step.inputs)
        staged = {
            name: self.pieces.packer.pack(job.staging.inputs(name), self.sandboxes.new_name(), time=job.time).tree
            for name in step.inputs
        }
        beneath = self.joined(step.beneath)
        for source, destination in step.copies.items():
            node, lower = find(Folder(children={**staged}), source), join([beneath, *copies])
            if node is None:
                continue
            existing = find(lower, real_path(lower, destination))
            if not isinstance(node, Folder) and (destination.endswith("/") or isinstance(existing, Folder)):
                destination = posixpath.join(destination, posixpath.basename(source))
            copies.append(placed(node, destination, lower, job.time))
        return join(copies)


def _emptied(folder: Folder) -> Folder:
    """The same names, with nothing in the files."""
    children = dict(folder.children)
    for name, node in children.items():
        if isinstance(node, Folder):
            children[name] = _emptied(node)
        elif isinstance(node, File):
            children[name] = replace(node, size=0, digest="", blocks=[])
    return replace(folder, children=children)
