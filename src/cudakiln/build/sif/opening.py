"""Opening a new SIF for its checks."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from cudakiln.build.job import Job
from cudakiln.engines import sif
from cudakiln.engines.apptainer import Apptainer
from cudakiln.engines.runner import Runner
from cudakiln.engines.running import ApptainerRunner
from cudakiln.engines.squashfs import get_squashfs
from cudakiln.model.errors import KilnError


@contextlib.contextmanager
def open_for_checks(job: Job, engine: Apptainer) -> Iterator[tuple[Runner, str | None]]:
    image = job.folder / "image.sif"
    if engine.can_mount:
        yield ApptainerRunner(engine, image), None
        return
    _require_accepted(image, engine)
    remark = "This user can't mount a SIF, so the engine was shown to accept it and the checks ran on an unpacked copy."
    yield ApptainerRunner(engine, unpacked_copy(job, engine)), remark


def unpacked_copy(job: Job, engine: Apptainer) -> Path:
    image, copy = job.folder / "image.sif", job.work / "unpacked"
    if not copy.exists():
        squashfs = get_squashfs(engine, job.context)
        with job.context.progress.step("unpack") as output:
            squashfs.unpack(image, copy, output, offset=sif.squashfs_offset(image))
    return copy


def _require_accepted(image: Path, engine: Apptainer) -> None:
    """`inspect` opens an image as `exec` does, and so refuses a compression that this engine does not know."""
    answer = engine.children.capture([engine.program, "inspect", "--labels", image], env=engine.environment())
    if answer.code:
        is_compression = "compression" in answer.stderr
        raise KilnError(
            "squashfs-compression-unsupported" if is_compression else "build-failed",
            f"{engine.version} can't open the image: {answer.stderr.strip()}",
            "Use --compression gzip." if is_compression else "",
        )
