"""A SIF: from the layer cache where the host and the spec allow, and otherwise the plain way."""

from cudakiln.build import cached_sif, plain_sif
from cudakiln.build.history import Build
from cudakiln.build.job import Assembled, Job
from cudakiln.build.layer_cache import NeedsPlainBuild
from cudakiln.engines import preflight
from cudakiln.engines.apptainer import get_apptainer
from cudakiln.engines.squashfs import get_squashfs
from cudakiln.host import process
from cudakiln.host.files import remove_tree
from cudakiln.model.plan import Plan
from cudakiln.resolve.context import Context


class SifBuilder:
    def __init__(self, plan: Plan, context: Context) -> None:
        self.engine = get_apptainer(context)
        self.compression = plan.compression or preflight.host_compression(self.engine)

    def assemble(self, job: Job) -> Assembled:
        squashfs = get_squashfs(self.engine, job.context)
        if not job.plan.spec.plain and preflight.uses_own_namespace(self.engine):
            try:
                return cached_sif.assemble(job, self.engine, squashfs, self.compression)
            except NeedsPlainBuild:
                process.resume()
            job.context.progress.say(
                "A command writes into a cached layer, so this is a plain build. `plain: true` goes straight to it."
            )
            (job.folder / "image.sif").unlink(missing_ok=True)
            remove_tree(job.work / "trees")
        return plain_sif.assemble(job, self.engine, squashfs, self.compression)

    def still_has(self, build: Build) -> bool:
        image = build.folder / "image.sif"
        return image.exists() and bool(image.stat().st_size == build.record["size"])

    def forget(self, build: Build) -> None:
        """A SIF is in its build's folder, and goes with it."""
