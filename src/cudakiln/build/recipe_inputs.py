"""`render --fetch`: a folder that builds with plain `apptainer build` or `docker build`."""

from pathlib import Path

from cudakiln.build.job import build_time
from cudakiln.build.lock_files import save_lock
from cudakiln.build.recipes import recipe_folder, write_recipes
from cudakiln.build.staging import Staging
from cudakiln.engines.apptainer import get_apptainer
from cudakiln.engines.base_root import make_sandbox
from cudakiln.engines.docker_base import pack_tar
from cudakiln.engines.squashfs import get_squashfs
from cudakiln.host import process
from cudakiln.host.files import remove_tree
from cudakiln.host.leftovers import owned_folder
from cudakiln.model.lock import Lock
from cudakiln.model.plan import Plan
from cudakiln.render.steps import steps_of
from cudakiln.resolve.context import Context


def write_with_inputs(plan: Plan, lock: Lock, context: Context) -> Path:
    folder = recipe_folder(plan)
    with owned_folder(folder) as partial:
        with Staging(plan, lock, context, partial, build_time()) as staging, process.stopping_on_failure():
            staging.download("inputs", [name for step in steps_of(plan) for name in step.inputs])
        assert lock.base
        if lock.base.kind != "registry":
            _stage_base(plan, lock, context, partial / "inputs")
        remove_tree(folder / "inputs")
        (partial / "inputs").rename(folder / "inputs")
    save_lock(lock, folder / "lock.yaml")
    (folder / ".dockerignore").write_text("*.sif\n*.sqfs\ninputs/base.sqfs\n")
    return write_recipes(plan, context.catalog, lock)


def _stage_base(plan: Plan, lock: Lock, context: Context, inputs: Path) -> None:
    """Once for each frame: Apptainer starts from a squashfs, and Docker from a tar file."""
    assert lock.base
    engine, sandbox = get_apptainer(context), context.scratch / "base"
    squashfs = get_squashfs(engine, context)
    with context.progress.step("base") as output:
        make_sandbox(lock.base, plan.spec.from_image, sandbox, engine, context, output)
        squashfs.pack(sandbox, inputs / "base.sqfs", "gzip", output)
        pack_tar(sandbox, inputs / "base.tar", output)
