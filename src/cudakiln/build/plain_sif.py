"""The plain way to a SIF: the rendered definition file, handed whole to the engine."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from cudakiln.build.job import Assembled, Job
from cudakiln.engines import namespace, sif
from cudakiln.engines.apptainer import Apptainer
from cudakiln.engines.base_root import make_sandbox
from cudakiln.engines.running import ApptainerRunner, Runner
from cudakiln.engines.squashfs import COMPRESSIONS, Squashfs
from cudakiln.host.files import remove_tree, write_files
from cudakiln.model.errors import Refusal
from cudakiln.render.recipes import render_recipes


def assemble(job: Job, engine: Apptainer, squashfs: Squashfs, compression: str) -> Assembled:
    context, folder, image = job.context, job.staging.folder, job.folder / "image.sif"
    if context.web.offline:
        raise Refusal("offline", "A plain build installs the system packages anew.", "Drop --plain or --offline.")
    job.staging.download("inputs", [name for step in job.steps.values() for name in step.inputs])
    assert job.lock.base
    with context.progress.step("base") as output:
        # Pulled by us, so that the site's mirror and login apply.
        make_sandbox(job.lock.base, job.plan.spec.from_image, job.work / "plain-base", engine, context, output)
        squashfs.pack(job.work / "plain-base", folder / "inputs/base.sqfs", "gzip", output)
        remove_tree(job.work / "plain-base")
    write_files(folder, render_recipes(job.plan, context.catalog, job.lock, private=True))
    own_namespace = namespace.obstacle() is None
    flags = ["--force"] if own_namespace or os.geteuid() == 0 else ["--force", "--fakeroot"]
    if own_namespace and engine.is_apptainer((1, 1)):
        # The host's fakeroot library may need a newer glibc than the base has, and our namespace does its job.
        flags.append("--ignore-fakeroot-command")
    if engine.is_apptainer((1, 4)):
        flags += ["--mksquashfs-args", " ".join(COMPRESSIONS[compression])]
    with context.progress.step("build") as output:
        engine.build([*flags, image, "image.def"], output, job.work, as_root=own_namespace, cwd=folder)
    offset = sif.squashfs_offset(image)

    @contextlib.contextmanager
    def open_for_checks() -> Iterator[tuple[Runner, str | None]]:
        runnable: Path = image
        if not engine.can_mount:
            runnable = job.work / "unpacked"
            with context.progress.step("unpack") as output:
                squashfs.unpack(image, runnable, output, offset=offset)
        remark = None if engine.can_mount else "This user can't mount a SIF, so the checks ran on an unpacked copy."
        yield ApptainerRunner(engine, runnable), remark

    return Assembled(lambda path: squashfs.read(image, offset, path) or "", open_for_checks)
