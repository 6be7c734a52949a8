"""The quick way to a SIF: join the steps' results, most of which come from the cache."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

from cudakiln.build.job import Assembled, Job, source_date
from cudakiln.build.publish.bill import stage_sbom
from cudakiln.build.publish.installed import text_of
from cudakiln.build.room import require_room
from cudakiln.build.sif import metadata as sif_metadata
from cudakiln.build.sif.opening import open_for_checks
from cudakiln.build.sif.parallel import Tasks
from cudakiln.build.sif.piece_cache import PieceCache
from cudakiln.build.sif.step_results import StepResults
from cudakiln.build.sif.tree_files import TreeFiles, contents_of_tree
from cudakiln.engines import sif
from cudakiln.engines.apptainer import Apptainer
from cudakiln.model.lock import digest_of
from cudakiln.packing.archive import Archive
from cudakiln.packing.codecs import codec_named
from cudakiln.packing.tree import Folder, digest_of_tree, join, placed
from cudakiln.render.steps import BASE


def assemble(job: Job, engine: Apptainer) -> Assembled:
    image, children = job.folder / "image.sif", job.context.children
    # The last step copies our records in, and the bill of materials among them is made from all the others.
    names, last = [BASE, *(step.name for step in job.steps[:-1])], job.steps[-1]
    with (
        ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool,
        image.open("wb") as output,
        Archive(output, sif.DATA_OFFSET, codec_named(job.plan.compression), children.check) as archive,
        Tasks(children) as tasks,
    ):
        pieces = PieceCache(job.context, job.plan.compression, pool)
        require_room(job, pieces)
        results = StepResults(job, engine, pieces, tasks, pool)
        for name in names:
            results.of(name)
        copying = tasks.start(partial(_copy_early, job, results, archive))

        tree = results.joined(names)
        contents = contents_of_tree(tree)
        sbom = stage_sbom(job.staging, TreeFiles(tree), contents, job.time)
        tree = join([tree, results.of(last.name).result()])
        with job.context.progress.step("pack"):
            folder, definition = results.sandboxes.new_name(), job.keys.recipes["image.def"]
            attributes = sif_metadata.write_metadata(folder, TreeFiles(tree), job.plan, definition)
            metadata = pieces.packer.pack(folder, results.sandboxes.new_name(), time=job.time).tree
            sif_metadata.write_enroot_files(folder := results.sandboxes.new_name(), TreeFiles(tree))
            for_enroot = pieces.packer.pack(folder, results.sandboxes.new_name(), time=job.time).tree
            added = [placed(metadata, sif_metadata.FOLDER, tree, job.time), placed(for_enroot, "/etc", tree, job.time)]
            tree = replace(join([tree, *added]), mode=Folder().mode)
            digests = {step.name: digest_of_tree(results.of(step.name).result()) for step in job.steps}
            # A step's result is what it changed, so that of the first means little without the base.
            digests[job.steps[0].name] = digest_of_tree(results.joined(names[:2]))
            copying.result()
            packed = archive.finish(tree, job.time, latest=source_date())
    sif.finish(image, job.plan.target.arch, digest_of(packed, attributes), job.time, attributes)
    return Assembled(
        read=partial(text_of, TreeFiles(tree)),
        open=partial(open_for_checks, job, engine),
        results=digests,
        contents=contents,
        sbom=sbom,
        made_from=tuple(sorted(pieces.used)),
    )


def _copy_early(job: Job, results: StepResults, archive: Archive) -> None:
    """The gigabytes need not wait for the small archives, or for the steps that run on the system."""
    for step in job.steps:
        if step.owns:
            for part in results.parts_of(step.name):
                archive.add_large_files(part)
