"""`render --fetch`: a folder that builds with plain `apptainer build` or `docker build`."""

import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from cudakiln.build.inputs.own_inputs import OwnInputs
from cudakiln.build.inputs.staging import Staging
from cudakiln.build.job import build_time
from cudakiln.build.lock_files import save_lock
from cudakiln.build.publish.bill import stage_lock_as_sbom
from cudakiln.build.recipes import OTHER_WAY, own_recipes, recipe_folder, recipe_texts
from cudakiln.engines.apptainer import get_apptainer
from cudakiln.engines.base_root import make_sandbox
from cudakiln.engines.docker_base import pack_tar
from cudakiln.host.context import Context
from cudakiln.host.leftovers import owned_folder
from cudakiln.host.own_files import PREFIX, OwnFiles, start_of
from cudakiln.model.lock import Lock
from cudakiln.model.plan import Plan
from cudakiln.packing.archive import Archive
from cudakiln.packing.codecs import codec_named
from cudakiln.packing.pack import Packer
from cudakiln.render.steps import steps_of

_DOCKERIGNORE = f"*.sif\n*.sqfs\ninputs/base.sqfs\n{PREFIX}*\n"
_EARLIER_INPUTS = ("inputs/base.", "inputs/tools/", "inputs/smoke/", "inputs/files/", "inputs/packages/")


def write_with_inputs(plan: Plan, lock: Lock, context: Context) -> Path:
    folder, own = recipe_folder(plan), OwnInputs(plan, lock, context)
    recipes, inputs = own_recipes(folder), _own_inputs(folder)
    texts = recipe_texts(plan, context.catalog, lock)
    # Before the downloads.
    recipes.check(texts)
    inputs.check({".dockerignore": _DOCKERIGNORE})
    own.say_what_is_left_out()
    with owned_folder(folder) as partial:
        # The folder is the user's to edit and to hand on, so nothing in it is the cache's own file.
        with Staging(plan, lock, context, partial, own, links=False) as staging, context.children.stopping_on_failure():
            staging.download("inputs", [name for step in steps_of(plan, lock) for name in step.inputs])
            stage_lock_as_sbom(staging, build_time())
        assert lock.base
        if lock.base.kind != "registry":
            _stage_base(plan, lock, context, partial / "inputs")
        (partial / ".dockerignore").write_text(_DOCKERIGNORE)
        inputs.take(partial)
    save_lock(lock, folder / "lock.yaml")
    recipes.write(texts)
    return folder


def _own_inputs(folder: Path) -> OwnFiles:
    """Those of the first release are told by the lock among them, which names each archive."""
    earlier = []
    if lock := start_of(folder / "inputs/smoke/cudakiln/lock.yaml"):
        archives = set(re.findall(r"\bfile: '?(?:[^,\n]*/)?([^/,'\n]+)", lock))
        names = (str(path.relative_to(folder)) for path in folder.glob("inputs/**/*"))
        earlier = [name for name in names if name.startswith(_EARLIER_INPUTS) or Path(name).name in archives]
        earlier.append(".dockerignore")
    return OwnFiles(folder, "inputs", OTHER_WAY, earlier)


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
