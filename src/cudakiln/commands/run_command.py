"""`run`: a command in an image, with all that it needs of this host."""

import argparse
import os
import re
import shlex
from pathlib import Path
from typing import TYPE_CHECKING

from cudakiln.commands.table import OUTPUT_OPTION, Command, Option, catalog_of, print_json, tell
from cudakiln.model.errors import Refusal

if TYPE_CHECKING:
    from cudakiln.engines.apptainer import Apptainer
    from cudakiln.render.mounts import Bind
    from cudakiln.workflows.current import Found

ENTRY_OPTIONS = (
    Option("image", "a build's name or folder, a SIF, or a Docker tag; default: this folder's", "optional-argument"),
    Option("bind", "show a host path in the image; repeats", "repeated", "SOURCE[:TARGET[:ro]]"),
    Option("venv", "use this writable virtual environment over the image; made if missing", metavar="DIR"),
    Option("env", "set a variable, or pass this host's value in; repeats", "repeated", "NAME[=VALUE]"),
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
    from cudakiln.host.files import missing
    from cudakiln.host.images import build_folder
    from cudakiln.host.site import proxy_variables
    from cudakiln.render import mounts
    from cudakiln.workflows.current import find_image
    from cudakiln.workflows.site_access import network_settings

    found, folder = find_image(args.image, args.output), Path.cwd()
    binds = list(mounts.read_binds(args.bind, folder, Path.home()))
    for bind in binds:
        if not os.path.exists(bind.source):
            raise missing(Path(bind.source))
    if args.make_udev_record:
        binds = [*_udev_binds([folder, *(Path(bind.source) for bind in binds)]), *binds]
    settings = network_settings()
    variables = proxy_variables(settings)
    if settings.ca_bundle:
        binds.insert(0, mounts.Bind(os.path.realpath(settings.ca_bundle), mounts.CERTIFICATES, read_only=True))
        variables |= dict.fromkeys(mounts.CERTIFICATE_VARIABLES, mounts.CERTIFICATES)

    # The image sets some variables as it starts, so the user's are set after that.
    setup = []
    for name, value in _variables(args.env).items():
        variables[f"CUDAKILN_ENV_{name}"] = value
        setup.append(f'export {name}="$CUDAKILN_ENV_{name}"; unset CUDAKILN_ENV_{name}')
    venv = mounts.read_venv(args.venv, folder, Path.home())
    if venv:
        setup.append(mounts.venv_exports(venv, _prepare_venv(venv, found, args)))
    if setup:
        command = ["/bin/bash", "-c", "; ".join([*setup, 'exec -- "$@"']), "cudakiln", *command]

    entry = entering.WayIn(command, mounts.with_venv(binds, venv), variables, folder, found.project)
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


def _variables(given: list[str]) -> dict[str, str]:
    variables = {}
    for text in given:
        name, equals, value = text.partition("=")
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
            raise Refusal("invalid-input", f"{name[:80]!r} is not a variable's name.", "Give --env NAME[=VALUE].")
        if not equals and name not in os.environ:
            raise Refusal("invalid-input", f"{name} is not set on this host.", f"Export it, or give {name}=VALUE.")
        variables[name] = value if equals else os.environ[name]
    return variables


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
