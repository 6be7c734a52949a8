"""A SIF: joined from cached pieces where the host allows, and otherwise the plain way."""

from cudakiln.build.job import Assembled, Job
from cudakiln.build.publish.history import PublishedBuild
from cudakiln.engines import preflight
from cudakiln.engines.apptainer import get_apptainer
from cudakiln.host.context import Context
from cudakiln.model.plan import Plan


class SifBuilder:
    def __init__(self, plan: Plan, context: Context) -> None:
        self.engine = get_apptainer(context)
        self.is_plain = plan.spec.plain or not preflight.uses_own_namespace(self.engine)
        # Older engines can't be told how to pack.
        self.compression = plan.compression if not self.is_plain or self.engine.is_apptainer((1, 4)) else "gzip"
        self.unpacks_everything = self.is_plain or not self.engine.can_mount

    def assemble(self, job: Job) -> Assembled:
        from cudakiln.build.sif import cached as cached_sif
        from cudakiln.build.sif import plain as plain_sif

        return plain_sif.assemble(job, self.engine) if self.is_plain else cached_sif.assemble(job, self.engine)

    def still_has(self, build: PublishedBuild) -> bool:
        image = build.folder / "image.sif"
        return image.exists() and image.stat().st_size == build.record.get("size")

    def forget(self, build: PublishedBuild) -> None:
        """A SIF is in its build's folder, and goes with it."""
