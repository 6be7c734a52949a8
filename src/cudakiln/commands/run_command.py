"""`run`: a command in an image, with all that it needs of this host."""

import argparse
import dataclasses
import os
import shlex
from pathlib import Path
from typing import TYPE_CHECKING

from cudakiln.commands.table import OUTPUT_OPTION, Command, Option, catalog_of, print_json, tell
from cudakiln.model.errors import Refusal

if TYPE_CHECKING:
    from cudakiln.engines.apptainer import Apptainer
    from cudakiln.render.host_view import HostView
    from cudakiln.render.mounts import Bind
    from cudakiln.workflows.current import Found
    from cudakiln.workflows.ready import Update

# `job` takes these too.
VIEW_OPTIONS = (
    Option("bind", "show a host path, or `node-scratch`, in the image; repeats", "repeated", "SOURCE[:TARGET[:ro]]"),
    Option("venv", "use this writable virtual environment over the image; made if missing", metavar="DIR"),
    Option("env", "set a variable, or pass this host's value in; repeats", "repeated", "NAME[=VALUE]"),
    Option("no-build", "take the image as it is, even if the requirements have changed", "switch"),
    Option("image-code", "run the image's own copy of the project's packages, not the checkout", "switch"),
)
ENTRY_OPTIONS = (
    Option("image", "a build's name or folder, a SIF, or a Docker tag; default: this folder's", "optional-argument"),
    *VIEW_OPTIONS,
    Option("slurm", "let the command call sbatch, as submitit does; the jobs' Python is then the image's", "switch"),
    Option("project", "the folder of the spec (default: this one, or the nearest above)", metavar="DIR"),
    Option("make-udev-record", "make up the record that cuFile needs, for a disk that udev has none of", "switch"),
    Option("dry-run", "print the engine's command line, and run nothing", "switch"),
    OUTPUT_OPTION,
)


def run(args: argparse.Namespace) -> int:
    if not args.command:
        fix = "Put it after --, as in `cudakiln run -- python train.py`. `cudakiln shell` starts a shell."
        raise Refusal("invalid-input", "`run` needs a command.", fix)
    if not args.after_dashes and len(args.command) > 1:
        from cudakiln.host.images import build_link

        if args.command[0].endswith(".sif") or build_link(args.command[0]):
            fix = "Write `cudakiln run IMAGE -- COMMAND`, or for a program of that name `cudakiln run -- COMMAND`."
            raise Refusal("invalid-input", f"{args.command[0]} is an image, and no -- follows it.", fix)
    return enter(args, args.command)


def enter(args: argparse.Namespace, command: list[str]) -> int:
    """Returns only from a dry run."""
    from cudakiln.engines import entering
    from cudakiln.host.claims import claim_while_alive
    from cudakiln.host.images import build_folder
    from cudakiln.host.site import proxy_variables
    from cudakiln.render import mounts
    from cudakiln.render.host_view import setup_code
    from cudakiln.workflows.ready import make_ready
    from cudakiln.workflows.site_access import network_settings

    folder, asked = Path.cwd(), _asked_for(args)
    project = Path(args.project).expanduser().resolve() if args.project else None
    update: Update = "nothing" if args.no_build or args.dry_run else "environment"
    ready = make_ready(args.image, args.output, update, lambda: catalog_of(args), tell, project)
    found, view = ready.found, _on_this_host(ready.view(asked, image_code=args.image_code))
    python = _prepare_venv(view.venv, found, args) if view.venv else ""
    binds, variables = entering.look_at_host(view)
    if args.make_udev_record:
        binds = [*_udev_binds([folder, *(Path(bind.source) for bind in binds)]), *binds]
    settings = network_settings()
    variables |= proxy_variables(settings)
    if settings.ca_bundle:
        binds.insert(0, mounts.Bind(os.path.realpath(settings.ca_bundle), mounts.CERTIFICATES, read_only=True))
        variables |= dict.fromkeys(mounts.CERTIFICATE_VARIABLES, mounts.CERTIFICATES)
    setup = setup_code(view, python, takes_hosts=any(name.startswith("CUDAKILN_HOST_") for name in variables))
    if args.slurm and not args.dry_run:
        binds.append(_slurm_bind(args, asked, view))
        setup += f'\nexport PATH="{binds[-1].target}:$PATH"'
    if setup:
        command = ["/bin/bash", "-c", f'{setup}\nexec -- "$@"', "cudakiln", *command]

    entry = entering.WayIn(command, binds, variables, folder, view.project)
    image = found.image.resolve() if isinstance(found.image, Path) else found.image
    if isinstance(image, Path):
        call = entering.apptainer_call(_engine(image, args), image, entry)
    else:
        call = entering.docker_call(image, entry)
    if not args.dry_run:
        claim_while_alive(build_folder(image, found.link))
        entering.hand_over(call)
    # The values stay out, as a proxy's holds its password.
    if args.json:
        print_json({"command": call.words, "variables": sorted(call.variables)})
    else:
        print(shlex.join(call.words))
    return 0


def _slurm_bind(args: argparse.Namespace, asked: "HostView", view: "HostView") -> "Bind":
    """The jobs come back through this very command, with the same options."""
    import shutil
    import sys

    from cudakiln.host import slurm_relay
    from cudakiln.render.mounts import Bind

    if not shutil.which("sbatch"):
        raise Refusal("invalid-input", "--slurm needs sbatch, and this host has none.", "Run it on a login node.")

    def absolute(path: str | None) -> str | None:
        return os.path.abspath(os.path.expanduser(path)) if path and os.path.exists(os.path.expanduser(path)) else path

    values = vars(args) | {"image": absolute(args.image), "output": absolute(args.output), "json": False}
    values |= {"project": view.project, "venv": asked.venv, "bind": list(map(str, asked.binds))}
    words = [sys.executable, "-P", "-m", "cudakiln", *COMMAND.words(values, ["python"])]
    return Bind(str(slurm_relay.start_relay(shlex.join(words), asked.venv)), slurm_relay.PLACE)


def _udev_binds(paths: list[Path]) -> "list[Bind]":
    from cudakiln.host import udev
    from cudakiln.host.cache_access import access_of
    from cudakiln.host.folders import cache_folder
    from cudakiln.render.mounts import Bind

    # Nothing of ours is left running to remove a temporary folder.
    folder = cache_folder() / "hosts" / f"{os.uname().nodename}-{os.geteuid()}"
    access_of(cache_folder()).make_folder(folder)
    made = udev.udev_folder(paths, folder, private=True)
    if made.remark is None:
        return []
    tell(f"warning (cufile-no-udev): {udev.HANG_WARNING}")
    return [Bind(str(made.path), "/run/udev", read_only=True)]


def _asked_for(args: argparse.Namespace) -> "HostView":
    """Checked first, so that a slip costs no build."""
    from cudakiln.host.files import missing
    from cudakiln.render.host_view import read_view
    from cudakiln.render.mounts import NODE_SCRATCH

    view = read_view(vars(args), Path.cwd(), Path.home())
    for bind in view.binds:
        if bind.source != NODE_SCRATCH and not os.path.exists(bind.source):
            raise missing(Path(bind.source))
    for name, value in view.variables.items():
        if value is None and name not in os.environ:
            raise Refusal("invalid-input", f"{name} is not set on this host.", f"Export it, or give {name}=VALUE.")
    return view


def _on_this_host(view: "HostView") -> "HostView":
    """The spec's binds are often the cluster's, and the project also runs on a laptop."""
    from cudakiln.render.mounts import NODE_SCRATCH

    absent = [bind for bind in view.binds if bind.source != NODE_SCRATCH and not os.path.exists(bind.source)]
    for bind in absent:
        tell(f"warning: this host has no {bind.source}, which the spec's `binds` names.")
    return dataclasses.replace(view, binds=tuple(bind for bind in view.binds if bind not in absent))


def _prepare_venv(venv: Path, found: "Found", args: argparse.Namespace) -> str:
    """Returns the image's Python release."""
    from cudakiln.engines.venv import ensure_venv

    catalog, record = catalog_of(args), found.record
    if not record:
        from cudakiln.engines.running import read_record

        record = read_record(str(found.image), catalog)
    if not args.dry_run:
        ensure_venv(venv, found.image, record["python"], catalog, tell)
    return str(record["python"])


def _engine(image: Path, args: argparse.Namespace) -> "Apptainer":
    from cudakiln.engines.apptainer import find_apptainer, get_apptainer
    from cudakiln.engines.entering import must_unpack

    engine = find_apptainer()
    if engine is None:
        from cudakiln.engines.session import open_context

        with open_context(catalog_of(args)) as context:
            engine = get_apptainer(context)
    if must_unpack(engine, image):
        tell("This user can't mount a SIF here, so the engine unpacks it first.")
    return engine


COMMAND = Command(
    "run",
    "Run a command in an image, in this folder and with this host's GPUs.",
    run,
    (*ENTRY_OPTIONS, Option("command", "the program and its arguments", "rest", "-- COMMAND")),
)
