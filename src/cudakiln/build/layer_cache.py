"""Run each step under Apptainer, or take its result from the cache.

The system's steps make a root tree. The toolkit and the stack are made on the bare base at the same time, and packed
once, with the image's own compression, as the frozen squashfs that every image with that stack starts as a copy of.
"""

import contextlib
import os
import shutil
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import BinaryIO

from cudakiln.build.job import Job
from cudakiln.build.library_audit import audit_stack
from cudakiln.build.wheels import cached_wheels
from cudakiln.engines.apptainer import Apptainer
from cudakiln.engines.base_root import make_sandbox
from cudakiln.engines.squashfs import COMPRESSIONS, Squashfs
from cudakiln.host.files import remove_tree
from cudakiln.host.process import CommandFailed, Output
from cudakiln.model.errors import Refusal
from cudakiln.model.lock import digest_of
from cudakiln.render.recipes import FILE_TIME

FROZEN = ("toolkit", "stack")
SMALL = ("extras", "compiled")
# What the interpreter itself may load. To install wheels it is enough, and a hundredth of the stack.
_PYTHON_LIBRARIES = ("python", "z", "bz2", "lzma", "ffi", "ssl", "crypt", "expat", "uuid", "mpdec", "gcc_s", "stdc++")


class NeedsPlainBuild(Exception):
    """One of the spec's commands writes into a cached layer."""


class LayerCache:
    def __init__(self, job: Job, engine: Apptainer, squashfs: Squashfs, compression: str) -> None:
        self.job, self.engine, self.squashfs, self.compression = job, engine, squashfs, compression
        self.root = job.work / "root"
        # Holds the folders that steps own, where they are unpacked.
        self.trees = job.work / "trees"
        self.trees.mkdir()
        self._archives: dict[str, Path] = {}
        # Two threads may ask for one step, and file locks don't work everywhere.
        self._turns = {name: threading.Lock() for name in ("base", *job.steps)}
        self._failures: dict[str, BaseException] = {}

    def base(self) -> Path:
        def make(file: Path, output: Output) -> None:
            job, sandbox = self.job, self.job.work / "base"
            assert job.lock.base
            make_sandbox(
                job.lock.base,
                job.plan.spec.from_image,
                sandbox,
                self.engine,
                job.context,
                output,
                bool(job.freshness.everything),
            )
            self.squashfs.pack(sandbox, file, "quick", output)
            remove_tree(sandbox)

        assert self.job.lock.base
        return self._cached("base", digest_of(self.job.lock.base.digest, self.job.plan.target.arch), make)

    def system(self) -> None:
        """Leaves the root tree as it is after the system's steps."""
        archive = self._root_step("system", self.job.keys["system"], self.base)
        if "packages" in self.job.steps:
            # The hash, not the key: the same key gives other packages after a system upgrade.
            archive = self._root_step(
                "packages", digest_of(self.job.keys["packages"], archive.name), lambda: self._archives["system"]
            )
        self._archives["root"] = archive
        self._ensure_root(archive, self._quiet)

    def frozen(self, use: Callable[[BinaryIO], object] = id) -> None:
        """Give the frozen squashfs to `use`. A new one is given while it is still being hashed for the cache."""

        def make_toolkit(file: Path, output: Output) -> None:
            self._run("toolkit", self._bare_base(output), output, own=True)
            self._pack_frozen("toolkit", file, output)

        def make_stack(file: Path, output: Output) -> None:
            if not (self.trees / "toolkit").exists():
                self.squashfs.unpack(self._archives["toolkit"], self.trees, output)
            base = self._bare_base(output)
            self._run("stack", base, output, own=True, binds=[f"{self.trees}/toolkit:/toolkit:ro"])
            output("checking the libraries")
            audit_stack({"/": base, **{f"/{name}": self.trees / name for name in FROZEN}}, self.job.plan)
            self.job.throw_away(base)
            output("packing")
            shutil.copyfile(self._archives["toolkit"], file)
            self._pack_frozen("stack", file, output)

        def use_new(archive: BinaryIO) -> None:
            # Deleted now, much of a tree never has to reach the disk.
            if not (self.job.plan.spec.commands or "compiled" in self.job.steps or self.job.lock.of("extras-build")):
                self.drop_frozen_trees()
            use(archive)
            used.append(True)

        used: list[bool] = []
        if not self._is_cached("stack", self._frozen_key("stack")):
            self._cached("toolkit", self._frozen_key("toolkit"), make_toolkit, before=self.base)
        kept = self._cached("stack", self._frozen_key("stack"), make_stack, before=self.base, meanwhile=use_new)
        if not used:
            with kept.open("rb") as archive:
                use(archive)

    def prefetch(self) -> None:
        """Start the downloads of the steps that will run, while the base is still being made."""
        steps: list[str] = []
        if not self._is_cached("stack", self._frozen_key("stack")):
            steps += ["stack"] if self._is_cached("toolkit", self._frozen_key("toolkit")) else FROZEN
        if "extras" in self.job.steps and not self._is_cached("extras", self.job.keys["extras"]):
            steps.append("extras")
        self.job.staging.start(folder for name in steps for folder in self.job.steps[name].inputs)

    def small_step(self, name: str) -> None:
        """Leaves the step's folder under `trees`."""

        def make(file: Path, output: Output) -> None:
            with cached_wheels(self.job) if name == "compiled" else contextlib.nullcontext():
                wheels_only = name == "extras" and not self.job.lock.of("extras-build")
                self._run(name, self.root, output, own=True, binds=self._read_only_layers(output, wheels_only))
            self.squashfs.pack(self.trees / name, file, "quick", output, time=FILE_TIME, all_times=True)

        archive = self._cached(name, self.job.keys[name], make)
        # Always from the archive, so that the files' times are the same whether or not it was cached.
        remove_tree(self.trees / name)
        self.squashfs.unpack(archive, self.trees / name, self._quiet)

    def user_step(self) -> None:
        """Copying files is quicker than unpacking a cached tree, so only commands are cached."""
        if not self.job.plan.spec.commands:
            return self.final_step("user")

        def make(file: Path, output: Output) -> None:
            try:
                self._run("user", self.root, output, binds=self._read_only_layers(output))
            except CommandFailed as failure:
                if any("Read-only file system" in line for line in failure.tail):
                    raise NeedsPlainBuild from failure
                raise
            self.squashfs.pack(self.root, file, "quick", output)
            ran.append(True)

        ran: list[bool] = []
        archive = self._cached("user", digest_of(self.job.keys["user"], self._archives["root"].name), make)
        if not ran:
            remove_tree(self.root)
            self._ensure_root(archive, self._quiet)
        return None

    def final_step(self, name: str) -> None:
        self.job.staging.stage(self.job.steps[name].inputs)
        with self.job.context.progress.step("files" if name == "user" else "records") as output:
            self._run(name, self.root, output)

    def unpack_frozen(self, output: Output) -> None:
        if missing := [name for name in FROZEN if not (self.trees / name).exists()]:
            output("unpacking the stack")
            self.squashfs.unpack(self._archives["stack"], self.trees, output, only=missing)

    def drop_frozen_trees(self) -> None:
        """Unless the checks must run on them, as for a user who can't mount the SIF."""
        if self.engine.can_mount:
            for name in FROZEN:
                self.job.throw_away(self.trees / name)

    def _frozen_key(self, name: str) -> str:
        return digest_of(self.job.keys[name], COMPRESSIONS[self.compression])

    def _is_cached(self, name: str, key: str) -> bool:
        return self.job.context.store.get("layers", f"{name}-{key}", self.job.freshness.of(name)) is not None

    def _cached(
        self,
        name: str,
        key: str,
        make: Callable[[Path, Output], None],
        before: Callable[[], object] = str,
        meanwhile: Callable[[BinaryIO], object] = id,
    ) -> Path:
        job, store, key = self.job, self.job.context.store, f"{name}-{key}"
        with self._once(name), store.turn(key):
            archive = self._archives.get(name) or store.get("layers", key, job.freshness.of(name))
            if archive is None:
                before()
                job.staging.download(name, job.steps[name].inputs if name in job.steps else ())
                with job.context.progress.step(name) as output:
                    file = store.temporary()
                    make(file, output)
                    # Opened first, as the store renames it. The store keeps it even if `meanwhile` fails.
                    with file.open("rb") as made, ThreadPoolExecutor(1) as pool:
                        storing = pool.submit(store.put, "layers", key, file)
                        meanwhile(made)
                    archive = storing.result()
            elif name not in self._archives:
                job.context.progress.done(name, "cached")
            self._archives[name] = archive
        return archive

    @contextlib.contextmanager
    def _once(self, name: str) -> Iterator[None]:
        """A thread that waited for a step gets its failure too, and does not try again in its remains."""
        with self._turns[name]:
            if name in self._failures:
                raise self._failures[name]
            try:
                yield
            except BaseException as error:
                self._failures[name] = error
                raise

    def _root_step(self, name: str, key: str, beneath: Callable[[], Path]) -> Path:
        def make(file: Path, output: Output) -> None:
            if self.job.context.web.offline:
                raise Refusal("offline", "The system packages are not in the cache.", "Run once without --offline.")
            self._ensure_root(beneath(), output)
            self._run(name, self.root, output)
            self.squashfs.pack(self.root, file, "quick", output)

        return self._cached(name, key, make, before=beneath)

    def _ensure_root(self, archive: Path, output: Output) -> None:
        if not self.root.exists():
            self.squashfs.unpack(archive, self.root, output)

    def _bare_base(self, output: Output) -> Path:
        bare = self.job.work / "bare"
        if not bare.exists():
            self.squashfs.unpack(self._archives["base"], bare, output)
            # Rocky 8's image has no find, so there these steps wait for the system's packages.
            if not any((bare / folder / "find").exists() for folder in ("usr/bin", "bin")):
                remove_tree(bare)
                self.squashfs.unpack(self._root_step("system", self.job.keys["system"], self.base), bare, output)
        return bare

    def _pack_frozen(self, name: str, file: Path, output: Output) -> None:
        self.squashfs.pack(
            self.trees / name, file, self.compression, output, as_folder=True, time=FILE_TIME, all_times=True
        )

    def _read_only_layers(self, output: Output, python_only: bool = False) -> list[str]:
        """They are unpacked, not mounted: not every user can mount, and with some libfuse releases uv would hang."""
        if python_only and not (self.trees / "stack").exists():
            interpreter = self.job.work / "interpreter"
            wanted = [
                "stack/bin/python*",
                "stack/lib/python3*",
                *(f"stack/lib/lib{name}*" for name in _PYTHON_LIBRARIES),
            ]
            self.squashfs.unpack(
                self._archives["stack"], interpreter, output, only=wanted, without="stack/lib/python3*/site-packages/*"
            )
            return [f"{interpreter}/stack:/stack:ro"]
        self.unpack_frozen(output)
        return [f"{tree}:/{tree.name}:ro" for tree in sorted(self.trees.iterdir())]

    def _run(self, name: str, root: Path, output: Output, own: bool = False, binds: Sequence[str] = ()) -> None:
        """A step that owns a folder can write only there."""
        job, temporary = self.job, self.job.work / f"tmp-{name}"
        temporary.mkdir()
        binds = [f"{job.staging.folder}:/mnt", f"{temporary}:/tmp", *binds]
        if own:
            (self.trees / name).mkdir()
            binds.append(f"{self.trees / name}:/{name}")
        # Rocky's root folder is read-only even to its owner.
        root.chmod(0o755)
        (root / "etc/hosts").touch()
        points = [root / bind.split(":")[1].lstrip("/") for bind in binds]
        made = [point for point in points if not point.exists()]
        for point in made:
            point.mkdir()
        script = " && ".join(f"sh /mnt/layers/{layer}.sh" for layer in job.steps[name].layers)
        try:
            self.engine.run_as_root(
                root, ["sh", "-c", script], binds, output, writable=not own, scratch=job.work, label="Its script"
            )
        finally:
            for point in made:
                if point.name not in ("mnt", "tmp"):
                    os.rmdir(point)
            remove_tree(temporary)

    @staticmethod
    def _quiet(_: str) -> None:
        """A failure still shows its last lines."""
