"""Run a step's scripts under Apptainer, on an unpacked tree."""

import os
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from pathlib import Path

from cudakiln.build.job import Job
from cudakiln.build.sif.parallel import Tasks
from cudakiln.engines.apptainer import Apptainer
from cudakiln.engines.scaffold import make_scaffold
from cudakiln.host.files import owner_tag, remove_tree
from cudakiln.host.process import CommandFailed, Output
from cudakiln.packing.tree import Folder
from cudakiln.packing.unpack import Unpacked, unpack
from cudakiln.render.steps import Step

# Where a step that installs its archives one by one puts them.
PIECES = "/mnt/pieces"


@dataclass(frozen=True)
class Sandbox:
    folder: Path
    unpacked: Unpacked
    # Whether the tree has a system of its own. If not, its folders are bound into the scaffold.
    is_root: bool


class Sandboxes:
    def __init__(self, job: Job, engine: Apptainer, tasks: Tasks, pool: Executor, system: Callable[[], Folder]) -> None:
        """`system` waits for the image's own system, which stands in where this host can't be the scaffold."""
        self._job, self._engine, self._tasks, self._pool, self._system = job, engine, tasks, pool, system
        (job.staging.folder / os.path.basename(PIECES)).mkdir()
        # Under a project's scratch folder, every new folder would inherit the setgid bit.
        job.work.chmod(0o700)

    def open(self, tree: Folder, is_root: bool) -> Sandbox:
        """The tree is unpacked, not mounted: not every user can mount, and with some libfuse releases uv would hang."""
        folder = self.new_name()
        if not is_root:
            self._tasks.once("scaffold", self._scaffold)
        unpacked = unpack(tree, folder, self._pool, self._job.context.children.check)
        if is_root:
            self._add_mount_points(folder, ["/mnt", "/tmp"])
        return Sandbox(folder, unpacked, is_root)

    def new_name(self) -> Path:
        return self._job.work / owner_tag()[:8]

    def run(self, step: Step, sandbox: Sandbox, output: Output) -> None:
        """A step that owns a folder can write only there."""
        if step.owns:
            own = sandbox.folder / step.owns[1:]
            _ensure_folder(own)
            self._run(step, sandbox, output, {step.owns: str(own)})
        else:
            self._run(step, sandbox, output, {}, writable=True)

    def install(self, step: Step, sandbox: Sandbox, archives: Path, pieces: Path, output: Output) -> None:
        """Install each archive of one folder under a root of its own in another."""
        binds = {f"/mnt/inputs/{step.installs}": str(archives), PIECES: str(pieces)}
        self._run(step, sandbox, output, binds, prefix=f"export CUDAKILN_PIECES={PIECES} && ")

    def _run(
        self,
        step: Step,
        sandbox: Sandbox,
        output: Output,
        binds: Mapping[str, str],
        writable: bool = False,
        prefix: str = "",
    ) -> None:
        root, mounts = sandbox.folder, []
        if not sandbox.is_root:
            root, host_binds = self._tasks.once("scaffold", self._scaffold).result()
            tops = [name for name in os.listdir(sandbox.folder) if f"/{name}" not in binds]
            mounts = [*host_binds, *(f"{sandbox.folder / name}:/{name}:ro" for name in tops)]
        temporary = self.new_name()
        temporary.mkdir()
        mounts += [f"{self._job.staging.folder}:/mnt", f"{temporary}:/tmp"]
        mounts += [f"{source}:{target}" for target, source in binds.items()]
        script = prefix + " && ".join(f"sh /mnt/layers/{layer}.sh" for layer in step.layers)
        try:
            self._start(root, script, mounts, output, writable)
        finally:
            remove_tree(temporary)

    def _start(self, root: Path, script: str, mounts: Sequence[str], output: Output, writable: bool = False) -> None:
        self._engine.run_as_root(
            root, ["sh", "-c", script], mounts, output, writable=writable, scratch=self._job.work, label="Its script"
        )

    def _scaffold(self) -> tuple[Path, list[str]]:
        job, root = self._job, self.new_name()
        points = ["/mnt", "/tmp", *(step.owns for step in job.steps if step.owns)]
        binds = make_scaffold(root, job.lock.chose.glibc)
        if binds is not None:
            self._add_mount_points(root, points)
            try:
                # The layers use options that only GNU's tools have.
                self._start(root, "cp --version && find /tmp -xtype l && bash -c true", binds, _ignore)
                return root, binds
            except CommandFailed:
                job.context.children.check()
        root = self.open(self._system(), is_root=True).folder
        self._add_mount_points(root, points)
        return root, []

    @staticmethod
    def _add_mount_points(root: Path, points: Sequence[str]) -> None:
        # Rocky's root folder is read-only even to its owner.
        root.chmod(0o755)
        for point in points:
            _ensure_folder(root / point[1:])
        if not os.path.lexists(root / "etc/hosts"):
            (root / "etc/hosts").touch()
            (root / "etc/hosts").chmod(0o644)


def _ensure_folder(path: Path) -> None:
    """It may end up in the image, where the builder's umask must not close it to others."""
    if not path.exists():
        path.mkdir()
        path.chmod(0o755)


def _ignore(_line: str) -> None:
    """Only the status matters."""
