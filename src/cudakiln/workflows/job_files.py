"""What `job` reads from this host, and what it writes there."""

import dataclasses
import filecmp
import hashlib
import json
import os
import re
import shutil
from pathlib import Path

import platformdirs

from cudakiln.catalog import Catalog
from cudakiln.cluster.slurm import mpi_plugins
from cudakiln.engines.apptainer import find_apptainer
from cudakiln.engines.running import read_from_image, read_record
from cudakiln.engines.venv import ensure_venv
from cudakiln.host import claims, files, process, udev
from cudakiln.host.own_files import OwnFile, OwnFiles
from cudakiln.model.errors import Refusal
from cudakiln.render import gpu_fit, jobs
from cudakiln.render.job_options import FROM_A_REGISTRY, JobOptions
from cudakiln.render.jobs import Image
from cudakiln.render.mounts import NODE_SCRATCH, plain_path
from cudakiln.workflows.job_claims import build_to_keep, keep_build
from cudakiln.workflows.job_remarks import prepare_for_site
from cudakiln.workflows.ready import Ready
from cudakiln.workflows.site_access import network_settings
from cudakiln.workflows.specs import Say

_OTHER_WAY = "choose another --name or --prefix"
# How the first release's files start.
_EARLIER_KERNEL = r'\{\s*"argv": \[[^\]]*cudakiln: there is no image at'
_EARLIER_MODULE = r"-- Written by `cudakiln job`"


def write_job(
    ready: Ready, options: JobOptions, catalog: Catalog, say: Say, *, install: bool, prefix: Path | None
) -> tuple[str, list[Path]]:
    """The job's text, and the files that were saved. Nothing is written until nothing more can be refused."""
    image = job_image(ready, options, catalog)
    data = prefix / "share" if prefix else platformdirs.user_data_path()
    programs: dict[str, str] = {}
    destination, pinned, wrappers = None, None, None
    if options.format in ("slurm", "pbs"):
        text = batch_script(image, options, catalog, say)
    elif options.format == "htcondor":
        transferred = sum(_size(Path(path)) for path in options.transfers)
        text = jobs.condor_file(image, options, catalog, transferred, _size(image.path))
    elif options.format == "jupyter":
        text = jobs.jupyter_kernel(image, options, catalog)
        kernels = Path((not prefix and os.environ.get("JUPYTER_DATA_DIR")) or data / "jupyter") / "kernels"
        destination = OwnFile(
            kernels / jobs.name_of(image, options).lower() / "kernel.json", _OTHER_WAY, _EARLIER_KERNEL
        )
    else:
        name = "/".join(filter(None, (jobs.name_of(image, options), options.module_version)))
        if options.module_version:
            pinned = _free_place(data / f"cudakiln/images/{name}.sif", image.path)
        shown = dataclasses.replace(image, path=pinned or image.path)
        text, wrappers, programs = _module(shown, options, catalog, data / "cudakiln/wrappers")
        wrappers.check(programs)
        destination = OwnFile(data / "cudakiln/modulefiles" / f"{name}.lua", _OTHER_WAY, _EARLIER_MODULE)
        if install and not options.module_version:
            _require_no_versions(data / "cudakiln/modulefiles" / name)
    installed = destination if install else None
    if installed:
        installed.check(text)
    if options.view.venv:
        ensure_venv(options.view.venv, image.path, image.record["python"], catalog, say)

    saved = []
    if wrappers:
        wrappers.write(programs, mode=0o755)
        saved += [wrappers.folder / name for name in programs]
    if pinned:
        _pin(image.path, pinned)
        saved.append(pinned)
    remark_on_job(image, options, catalog, say)
    prepare_for_site(image, options, catalog, say)
    if installed:
        installed.write(text)
        saved.append(installed.path)
        say(f"Saved {installed.path}")
    if image.kept:
        keep_build(image.kept, options, installed.path if installed else None, say)
    return text, saved


def batch_script(image: Image, options: JobOptions, catalog: Catalog, say: Say) -> str:
    """For the scheduler of the options' site. This writes nothing."""
    function = udev.SHELL_FUNCTION if options.makes_udev_record else None
    if options.format == "pbs":
        return jobs.pbs_script(image, options, catalog, jobs.Cluster(udev_function=function))
    offered = image.record.get("slurm_mpi") or ()
    if image.record.get("mpi") and not (offered or options.mpi) and shutil.which("srun"):
        answer = process.capture(["srun", "--mpi=list"], timeout=5)
        offered = mpi_plugins(answer.stdout + answer.stderr)
    cluster = jobs.Cluster(_unfit_nodes(image, options, catalog, say), offered, function)
    return jobs.slurm_script(image, options, catalog, cluster)


def _pushed_name(located: Path | str, options: JobOptions) -> str:
    if options.pushed:
        return options.pushed
    if isinstance(located, str) and re.fullmatch(r"[\w.:-]+/[\w.:/@-]+", located):
        return located
    raise Refusal(
        "invalid-input",
        f"{options.engine} runs only an image that it has pulled from a registry.",
        "Build with `--engine docker`, run `cudakiln push IMAGE HOST/REPOSITORY:TAG`, and give that name as --pushed. "
        "Or try the SIF with `--engine apptainer`.",
    )


def job_image(ready: Ready, options: JobOptions, catalog: Catalog) -> Image:
    if options.engine in FROM_A_REGISTRY:
        # The build here only says what the pushed image holds.
        if options.view.venv and isinstance(ready.found.image, str):
            raise Refusal("invalid-input", "A job's --venv is made with a SIF.", "Give the SIF of the same spec.")
        pushed, record = _pushed_name(ready.found.image, options), read_record(str(ready.found.image), catalog)
        return Image(Path(ready.found.image), record, certificates=_certificates(), pushed=pushed)
    image = _read_image(ready.found.image, catalog)
    if image.path.suffix == ".sqsh" and options.engine not in ("pyxis", "edf"):
        raise Refusal("invalid-input", f"{image.path} is an image for Enroot.", "Add --engine pyxis, or give the SIF.")
    checkout, checksums = ready.checkout, ready.checksums
    built_from = (checkout, checksums) if checkout and checksums and not options.runs_image_code else None
    return dataclasses.replace(image, kept=build_to_keep(image.path, options), built_from=built_from)


def _free_place(place: Path, image: Path) -> Path:
    """A version is one image for good: others' jobs rely on that."""
    is_same = place.is_file() and (place.samefile(image) or filecmp.cmp(place, image, shallow=False))
    if os.path.lexists(place) and not is_same:
        raise Refusal(
            "invalid-input",
            f"The module {place.parent.name}/{place.stem} is another build.",
            f"Choose a new --module-version, or delete {place} first.",
        )
    return place


def _pin(image: Path, place: Path) -> None:
    """The module then outlives even the images' folder."""
    if not place.exists():
        with files.replacing(place) as partial:
            files.link_or_copy(image.resolve(), partial)


def _require_no_versions(folder: Path) -> None:
    """Lmod never loads NAME.lua where there is a NAME/VERSION.lua."""
    if versions := sorted(folder.glob("[!.]*.lua")):
        raise Refusal(
            "invalid-input",
            f"`module load {folder.name}` would load {versions[-1]}, and never a module that has no version.",
            f"Add --module-version, or {_OTHER_WAY}.",
        )


def _read_image(path: Path | str, catalog: Catalog) -> Image:
    if isinstance(path, str):
        raise Refusal(
            "invalid-input",
            f"{path} is not a SIF here, nor the name of a build that has one. Apptainer can't run a Docker tag.",
            "`cudakiln list` shows the builds; `cudakiln build --engine apptainer` makes a SIF.",
        )
    plain_path("the image", path)
    record = read_record(str(path), catalog)
    engine = find_apptainer()
    image = Image(path, record, certificates=_certificates(), claim_function=claims.SHELL_FUNCTION)
    if engine is None:
        return image
    return dataclasses.replace(image, engine=engine.program, engine_flags=tuple(engine.exec_flags(path)))


def _certificates() -> Path | None:
    """A path that a bind can't hold leaves the image with its own."""
    bundle = network_settings().ca_bundle
    return Path(bundle) if bundle and re.fullmatch(r"[^,:\x00-\x1f]+", bundle) else None


def _module(image: Image, options: JobOptions, catalog: Catalog, root: Path) -> tuple[str, OwnFiles, dict[str, str]]:
    """Its text, its wrappers' place, and their texts."""
    wrappers = jobs.wrappers(image, options, catalog)
    # Named by its contents, so that a module with other binds never changes this one's.
    digest = hashlib.sha256(json.dumps(wrappers).encode()).hexdigest()[:8]
    folder = root / f"{jobs.name_of(image, options)}-{digest}"
    plain_path("the wrappers", folder, ":", "PATH can't hold")
    text = jobs.module_file(image, options, catalog, folder, list(wrappers))
    return text, OwnFiles(folder, "wrappers", _OTHER_WAY), wrappers


def _unfit_nodes(image: Image, options: JobOptions, catalog: Catalog, say: Say) -> list[str]:
    """Slurm knows a GPU only by the site's name for it, so this asks the cluster that this host belongs to."""
    if not options.gpus or options.gpu_type or not shutil.which("sinfo"):
        return []
    listing = process.capture(["sinfo", "--noheader", "--all", "--format=%N %G"], timeout=5).stdout
    usable, unfit = gpu_fit.sort_nodes(listing, image.record, catalog)
    if unfit and not usable:
        say(f"warning: no GPU node of this cluster fits. The image needs {gpu_fit.describe(image.record)}.")
        return []
    return unfit


def _size(path: Path) -> int:
    if not path.exists():
        raise files.missing(path)
    tree = [path] if path.is_file() else [each for each in path.rglob("*") if each.is_file()]
    return sum(each.stat().st_size for each in tree)


def remark_on_job(image: Image, options: JobOptions, catalog: Catalog, say: Say) -> None:
    if options.makes_udev_record:
        say(f"warning (cufile-no-udev): {udev.HANG_WARNING}")
    for bind in options.view.binds:
        if bind.source != NODE_SCRATCH and not Path(bind.source).exists():
            say(f"warning: this host has no {bind.source}. The nodes must have it.")
    if options.nodes > 1 and options.gpus and options.fabric != "off" and not image.record["infiniband"]:
        say("warning: the image has no verbs libraries, so NCCL would use TCP. Build without `infiniband: false`.")
    if options.nodes * options.ranks > 1 and not options.own_launcher:
        say(f"The command runs {options.nodes * options.ranks} times, once a rank; --launch node runs it once a node.")
    if options.launcher and options.own_launcher and options.launcher not in options.command:
        say(f"The command calls {options.launcher}, so it runs once a node; --launch rank runs it once a rank.")
    if options.format == "jupyter" and not _has_ipykernel(image, options, catalog):
        say(
            "warning: the kernel needs ipykernel. Add it to the spec's `pip` list and build again, "
            "or install it in a virtual environment and pass --venv."
        )


def _has_ipykernel(image: Image, options: JobOptions, catalog: Catalog) -> bool:
    if options.view.venv and any(options.view.venv.glob("lib/*/site-packages/ipykernel")):
        return True
    return bool(re.search(r"\bipykernel\b", read_from_image(str(image.path), "/cudakiln/lock.yaml", catalog) or ""))
