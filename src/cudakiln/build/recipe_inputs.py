"""`render --fetch`: a folder that builds with plain `apptainer build` or `docker build`."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from cudakiln.build.bill import stage_sbom
from cudakiln.build.job import build_time
from cudakiln.build.lock_files import save_lock
from cudakiln.build.own_inputs import OwnInputs
from cudakiln.build.recipes import recipe_folder, write_recipes
from cudakiln.build.staging import Staging
from cudakiln.engines.apptainer import get_apptainer
from cudakiln.engines.base_root import make_sandbox
from cudakiln.engines.docker_base import pack_tar
from cudakiln.host.files import remove_tree
from cudakiln.host.leftovers import owned_folder
from cudakiln.model.lock import Lock
from cudakiln.model.plan import Plan
from cudakiln.packing.archive import Archive
from cudakiln.packing.codecs import codec_named
from cudakiln.packing.pack import Packer
from cudakiln.render.steps import steps_of
from cudakiln.resolve.context import Context


def write_with_inputs(plan: Plan, lock: Lock, context: Context) -> Path:
    folder, own = recipe_folder(plan), OwnInputs(plan, lock, context)
    own.say_what_is_left_out()
    with owned_folder(folder) as partial:
        # The folder is the user's to edit and to hand on, so nothing in it is the cache's own file.
        with Staging(plan, lock, context, partial, own, links=False) as staging, context.children.stopping_on_failure():
            staging.download("inputs", [name for step in steps_of(plan, lock) for name in step.inputs])
            stage_sbom(staging, None, build_time())
        assert lock.base
        if lock.base.kind != "registry":
            _stage_base(plan, lock, context, partial / "inputs")
        remove_tree(folder / "inputs")
        (partial / "inputs").rename(folder / "inputs")
    save_lock(lock, folder / "lock.yaml")
    (folder / ".dockerignore").write_text("*.sif\n*.sqfs\ninputs/base.sqfs\n")
    return write_recipes(plan, context.catalog, lock)


def pack_base(sandbox: Path, squashfs: Path, context: Context) -> None:
    codec, check, piece = codec_named("gzip"), context.children.check, squashfs.with_suffix(".piece")
    with ThreadPoolExecutor() as pool, squashfs.open("wb") as output, Archive(output, 0, codec, check) as archive:
        archive.finish(Packer(codec, pool, check).pack(sandbox, piece).tree, build_time())
    piece.unlink()


def _stage_base(plan: Plan, lock: Lock, context: Context, inputs: Path) -> None:
    """Once for each frame: Apptainer starts from a squashfs, and Docker from a tar file."""
    assert lock.base
    engine, sandbox = get_apptainer(context), context.scratch / "base"
    with context.progress.step("base") as output:
        make_sandbox(lock.base, plan.spec.from_image, sandbox, engine, context, output)
        pack_base(sandbox, inputs / "base.sqfs", context)
        pack_tar(sandbox, inputs / "base.tar", output, context.children)
