"""The text of a Slurm or PBS script, an HTCondor submit file, a Jupyter kernel and an Lmod module, for an image."""

import json
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2

from cudakiln.catalog import Catalog
from cudakiln.model.errors import Refusal
from cudakiln.render import gpu_fit
from cudakiln.render.host_view import host_code, setup_code
from cudakiln.render.job_fabric import fabric_of
from cudakiln.render.job_headers import memory_text, pbs_header, slurm_header
from cudakiln.render.job_mpi import mpi_plugin, starts_mpi_ranks
from cudakiln.render.job_options import JobOptions
from cudakiln.render.mounts import (
    CERTIFICATE_VARIABLES,
    CERTIFICATES,
    GDS_BINDS,
    NODE_SCRATCH,
    Bind,
    plain_path,
)
from cudakiln.render.recipes import template_environment

# HTCondor hides the node's /dev. nvidia-fs makes this many devices.
_GDS_DEVICES = [f"/dev/nvidia-fs{number}" for number in range(16)]
# For the image, its unpacked tree on a node that can't mount it, and then caches and output.
_IMAGE_COPIES, _SPARE_BYTES = 4, 4 << 30
_CONDOR_MACRO = r"\$[\w$]*[(\[]"


@dataclass(frozen=True)
class KeptBuild:
    """A build that a job names for good, and that rebuilds must therefore leave."""

    folder: Path
    # A kernel or a module keeps it for as long as its text holds this.
    stamp: str
    # A script keeps it through this file, for so many days after it was written or last started.
    claim: Path
    days: int


@dataclass(frozen=True)
class Image:
    # As the user named it, links and all.
    path: Path
    record: gpu_fit.Record
    # This host's engine, for a node that has none on PATH, and the flags that `exec` needs here.
    engine: Path | None = None
    engine_flags: tuple[str, ...] = ()
    # This host's bundle of certificates, with the site's authority.
    certificates: Path | None = None
    # Shell code that defines claim_build.
    claim_function: str | None = None
    kept: KeptBuild | None = None
    # The project's folder, and the checksums of its files that the image was built from.
    built_from: tuple[Path, Path] | None = None
    # Its name in a registry, for an engine that pulls it.
    pushed: str | None = None


@dataclass(frozen=True)
class Cluster:
    """What only the host knows of a batch job."""

    # The nodes whose GPUs do not fit.
    excluded: Sequence[str] = ()
    # What `srun --mpi=list` offers.
    mpi: Sequence[str] = ()
    # Shell code that defines make_udev_records, if the job asks for it.
    udev_function: str | None = None


def name_of(image: Image, options: JobOptions) -> str:
    return options.name or re.sub(r"[^\w.-]", "-", image.record["name"], flags=re.ASCII).lstrip(".-") or "cudakiln"


def slurm_script(image: Image, options: JobOptions, catalog: Catalog, cluster: Cluster | None = None) -> str:
    cluster = cluster or Cluster()
    if options.gpu_type and gpu_fit.type_fits(options.gpu_type, image.record, catalog) is False:
        raise Refusal(
            "gpu-arch-unsupported",
            f"--gpu-type {options.gpu_type} does not fit: the image needs {gpu_fit.describe(image.record)}.",
            f"Choose another type, or build with --gpu {options.gpu_type}.",
        )
    header = slurm_header(name_of(image, options), options, cluster.excluded)
    mpi = mpi_plugin(image.record.get("mpi"), cluster.mpi, options)
    view = options.view
    writable = [bind.source for bind in view.binds if not bind.read_only and bind.source != NODE_SCRATCH]
    values = {
        # Where a requeued job is looked for to have written, and the names that its logs and its array's have.
        "progress_folders": [*writable, *map(str, filter(None, (view.project,)))],
        "log_names": ["slurm-*.out", *([re.sub(r"%\d*\w", "*", Path(options.log).name)] if options.log else [])],
    }
    return _render(
        "slurm.sh", image, options, catalog, header=header, mpi=mpi, udev_function=cluster.udev_function, **values
    )


def pbs_script(image: Image, options: JobOptions, catalog: Catalog, cluster: Cluster | None = None) -> str:
    header = pbs_header(name_of(image, options), options)
    mpi = starts_mpi_ranks(image.record.get("mpi"), options)
    udev_function = cluster and cluster.udev_function
    return _render("pbs.sh", image, options, catalog, header=header, mpi=mpi, udev_function=udev_function)


def condor_file(image: Image, options: JobOptions, catalog: Catalog, transferred_bytes: int, image_bytes: int) -> str:
    if options.nodes > 1:
        raise Refusal(
            "invalid-input",
            "--format htcondor runs on one node: its container universe has no launch across nodes.",
            "Raise --gpus-per-node instead, or use --format slurm.",
        )
    view = options.view
    binds = view.mounts
    for bind in binds:
        if bind.source == NODE_SCRATCH:
            fix = "Leave it out: the job's working folder is on the node's own disk."
            raise Refusal("invalid-input", f"HTCondor can't bind {NODE_SCRATCH}.", fix)
        plain_path("--bind or --venv", str(bind), rf"\s|{_CONDOR_MACRO}", "HTCondor's list of binds can't hold")
    for what, path in (("the image", str(image.path)), *(("--transfer", path) for path in options.transfers)):
        plain_path(what, path, rf'[,"\\]|^\s|\s$|{_CONDOR_MACRO}', "HTCondor does not take as text")
    spawns = options.ranks > 1 and not options.own_launcher
    if spawns and "torch" not in image.record["frameworks"]:
        raise Refusal(
            "invalid-input",
            f"Under HTCondor torchrun starts the {options.ranks} ranks, and this image has no torch.",
            "Add --ranks-per-node 1, for one process that has all the GPUs.",
        )
    # The starter leaves out a bind whose source the node lacks.
    devices = [*GDS_BINDS, *_GDS_DEVICES] if options.gpus else []
    given = [
        f"CUDAKILN_ENV_{name}={f'${name}' if value is None else shlex.quote(value)}"
        for name, value in view.variables.items()
    ]
    setup = "\n".join([*given, setup_code(view, image.record["python"], takes_hosts=False)]).strip()
    script = _render("htcondor.sh", image, options, catalog, spawns=spawns, setup=_one_line(setup))
    script = "; ".join(line for line in script.splitlines() if line)
    return _render(
        "htcondor.sub",
        image,
        options,
        catalog,
        arguments=_condor_arguments(["-ec", script, "job", _one_line(options.command)]),
        passed=[name for name, value in view.variables.items() if value is None],
        bind_list=json.dumps(" ".join(map(str, [*binds, *devices])), ensure_ascii=False),
        requirement=gpu_fit.condor_requirement(image.record, catalog),
        memory=memory_text(options.megabytes or 4096 * options.ranks),
        gigabytes=-(-(_IMAGE_COPIES * image_bytes + transferred_bytes + _SPARE_BYTES) >> 30),
    )


def jupyter_kernel(image: Image, options: JobOptions, catalog: Catalog) -> str:
    script = _render("kernel.sh", image, options, catalog)
    # Jupyter fills these in wherever it finds them. They can only be in a quoted path, where '' adds nothing.
    script = re.sub(r"\{(?=(connection_file|prefix|resource_dir)\})", "{''", script)
    kernel = {
        "argv": ["/bin/bash", "-c", script, "kernel", "{connection_file}"],
        "display_name": f"Python {image.record['python']} ({name_of(image, options)})",
        "language": "python",
        # A signal would reach the engine too.
        "interrupt_mode": "message",
    }
    return json.dumps(kernel, indent=1) + "\n"


def wrappers(image: Image, options: JobOptions, catalog: Catalog) -> dict[str, str]:
    """Programs by name. Unlike shell functions, they also serve srun, make and `#!/usr/bin/env python`."""
    frameworks = image.record["frameworks"]
    programs = ["python", "python3", "pip", "nvcc", "test_cuda"]
    if "torch" in frameworks:
        programs.append("torchrun")
    if "deepspeed" in frameworks:
        programs += ["deepspeed", "ds_report"]
    runs = {program: program for program in programs} | {"in-image": None}
    return {name: _render("wrapper.sh", image, options, catalog, program=program) for name, program in runs.items()}


def module_file(image: Image, options: JobOptions, catalog: Catalog, folder: Path, programs: Sequence[str]) -> str:
    return _render("module.lua", image, options, catalog, folder=folder, programs=programs, lua=_lua_string)


def _render(template: str, image: Image, options: JobOptions, catalog: Catalog, **extra: Any) -> str:
    templates = template_environment(tuple(catalog.template_folders))
    # A made-up udev record takes the place of the host's.
    view = options.view
    for folder in filter(None, (view.project, view.checkout, *view.folders)):
        plain_path("the project", folder)
    taken = {each.target for each in view.binds} | ({"/run/udev"} if options.makes_udev_record else set())
    site, fabric = options.site, fabric_of(options, catalog)
    values = {
        "fabric": fabric,
        "defaults": site.variables | fabric.defaults,
        "site_flags": [*site.engine_flags, *fabric.flags],
        "site_modules": [*site.modules, *fabric.modules],
        "site_folders": [re.sub(r"\$(\w+)", r"${\1:-/nowhere}", folder) for folder in site.binds],
        "udev_function": None,
        "certificates": image.certificates and Bind(str(image.certificates), CERTIFICATES, read_only=True),
        "certificate_variables": " ".join(f"{name}={CERTIFICATES}" for name in CERTIFICATE_VARIABLES),
        "job": options,
        "name": name_of(image, options),
        "image": plain_path("the image", image.path),
        "pushed": image.pushed,
        "record": image.record,
        "claim_function": image.claim_function,
        "kept": image.kept,
        "engine": image.engine and plain_path("the engine", image.engine),
        "engine_flags": image.engine_flags,
        "binds": [_bind_word(bind) for bind in view.mounts],
        "exports": view.exports,
        "host_code": host_code(view),
        "built_from": image.built_from,
        "gds_binds": [bind for bind in GDS_BINDS if bind.target not in taken],
        "needs": gpu_fit.describe(image.record),
        "setup": setup_code(view, image.record["python"]),
        **extra,
    }
    try:
        values["shared"] = templates.get_template("jobs/shared.sh").make_module(values)
        return templates.get_template(f"jobs/{template}").render(values).rstrip() + "\n"
    except jinja2.TemplateError as error:
        raise Refusal(
            "invalid-input", f"The template jobs/{template} failed: {error}.", "Check the overlay."
        ) from error


def _bind_word(bind: Bind) -> str:
    """For the shell, where `host_code` has set $scratch."""
    if bind.source == NODE_SCRATCH:
        return '"$scratch"' + shlex.quote(str(bind).removeprefix(NODE_SCRATCH))
    return shlex.quote(str(bind))


def _one_line(command: str) -> str:
    """The same command with no line break, and nothing that HTCondor would take for a macro of its own."""
    if not re.search(rf"[\x00-\x1f]|{_CONDOR_MACRO}", command):
        return command
    return "eval $'" + re.sub(r"[\x00-\x1f$'\\]", lambda found: f"\\x{ord(found[0]):02x}", command) + "'"


def _condor_arguments(words: Sequence[str]) -> str:
    """Inside each kind of quotes, that quote is doubled."""
    line = " ".join("'" + word.replace("'", "''") + "'" for word in words)
    return '"' + line.replace('"', '""') + '"'


def _lua_string(text: object) -> str:
    return '"' + re.sub(r'(["\\])', r"\\\1", str(text)) + '"'
