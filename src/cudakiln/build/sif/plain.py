"""The plain way to a SIF: the rendered definition file, handed whole to the engine."""

import os
import uuid
from functools import partial
from pathlib import Path

from cudakiln.build.inputs.recipe_inputs import pack_base
from cudakiln.build.job import Assembled, Job
from cudakiln.build.publish.bill import SBOM_INPUT, stage_lock_as_sbom, stage_sbom
from cudakiln.build.publish.installed import text_of
from cudakiln.build.sif.opening import open_for_checks, unpacked_copy
from cudakiln.diagnose.binaries.contents import ImageContents, contents_of
from cudakiln.diagnose.binaries.loader_files import MountedFiles
from cudakiln.engines import namespace
from cudakiln.engines.apptainer import Apptainer
from cudakiln.engines.base_root import make_sandbox
from cudakiln.host.files import write_files
from cudakiln.host.process import Output
from cudakiln.model.errors import KilnError, Refusal
from cudakiln.render.recipes import render_recipes

# A bare `-comp zstd` means level 15, which is slower than gzip. mksquashfs 4.7 to 4.7.4 can corrupt sparse files.
MKSQUASHFS_OPTIONS = {
    "zstd": "-comp zstd -Xcompression-level 3 -b 1M -no-sparse",
    "gzip": "-comp gzip -Xcompression-level 4 -b 128K -no-sparse",
}
# What templates/image.def prints for us.
_ROOT_IS, _WAITING = "cudakiln: the root is ", "cudakiln: waiting for the list of packages"


def assemble(job: Job, engine: Apptainer) -> Assembled:
    context, folder, image = job.context, job.staging.folder, job.folder / "image.sif"
    if context.web.offline:
        raise Refusal("offline", "A plain build installs the system packages anew.", "Drop --plain or --offline.")
    job.staging.download("inputs", [name for step in job.steps for name in step.inputs])
    stage_lock_as_sbom(job.staging, job.time)
    assert job.lock.base
    with context.progress.step("base") as output:
        # Pulled by us, so that the site's mirror and login apply.
        make_sandbox(job.lock.base, job.plan.spec.from_image, job.work / "base", engine, context, output)
        pack_base(job.work / "base", folder / "inputs/base.sqfs", context)
        job.throw_away(job.work / "base")
    write_files(folder, render_recipes(job.plan, context.catalog, job.lock, private=True))
    own_namespace = namespace.obstacle() is None
    flags = ["--force"] if own_namespace or os.geteuid() == 0 else ["--force", "--fakeroot"]
    if own_namespace and engine.is_apptainer((1, 1)):
        # The host's fakeroot library may need a newer glibc than the base has, and our namespace does its job.
        flags.append("--ignore-fakeroot-command")
    if engine.is_apptainer((1, 4)):
        flags += ["--mksquashfs-args", MKSQUASHFS_OPTIONS[job.plan.compression]]
    with context.progress.step("build") as output:
        pause = _Pause(job, output)
        engine.build([*flags, image, "image.def"], pause.follow, job.work, as_root=own_namespace, cwd=folder)

    root, planned = unpacked_copy(job, engine), job.keys.planned(job.steps)
    # An overlay's definition file may not pause.
    contents, sbom = pause.survey or _survey(job, root)
    return Assembled(
        read=partial(text_of, MountedFiles({"/": root})),
        open=partial(open_for_checks, job, engine),
        # What a step that runs on the base has made can't be told from its key, and can't be seen on its own here.
        results={step.name: planned[step.name] if step.is_portable else uuid.uuid4().hex for step in job.steps},
        contents=contents,
        sbom=sbom,
    )


class _Pause:
    """Before its last step the definition file waits, while we list what the image has and give it that list."""

    def __init__(self, job: Job, output: Output) -> None:
        self._job, self._output = job, output
        self._root: Path | None = None
        self.survey: tuple[ImageContents, str] | None = None

    def follow(self, line: str) -> None:
        if self._root is None and line.startswith(_ROOT_IS):
            self._root = Path(line.removeprefix(_ROOT_IS))
        elif self.survey is None and _WAITING in line:
            if self._root is None:
                raise KilnError(
                    "build-failed", "The definition file did not say where its root is.", "Check the overlay."
                )
            self.survey = _survey(self._job, self._root)
            (self._root / "mnt/inputs" / SBOM_INPUT).write_text(self.survey[1], encoding="utf-8")
            (self._root / "mnt/site/listed").touch()
        else:
            self._output(line)


def _survey(job: Job, root: Path) -> tuple[ImageContents, str]:
    contents = contents_of({"/": root})
    return contents, stage_sbom(job.staging, MountedFiles({"/": root}), contents, job.time)
