import argparse
import json
from pathlib import Path
from typing import TYPE_CHECKING

from cudakiln.commands.table import Command, Option, catalog_of, print_json, tell
from cudakiln.model.errors import Refusal

if TYPE_CHECKING:
    from cudakiln.build.publish.history import PublishedBuild


def run(args: argparse.Namespace) -> int:
    from cudakiln.build.publish.pushing import copy_sif, parse_destination, push, write_sqsh
    from cudakiln.build.publish.signing import read_key
    from cudakiln.engines.session import open_context
    from cudakiln.host.claims import claimed
    from cudakiln.host.images import build_folder
    from cudakiln.workflows.ready import refresh_code

    output = Path(args.output or "images").expanduser()
    image, name, build = _find(args.image, output)
    to_file = args.destination.endswith((".sif", ".sqsh")) and ":" not in args.destination
    to_file = to_file and _is_path(args.destination)
    to_sqsh = to_file and args.destination.endswith(".sqsh")
    if to_sqsh and args.sign:
        raise Refusal("invalid-input", "A .sqsh has no place for a signature.", "Leave out --sign, or push a SIF.")
    destination = Path(args.destination).expanduser() if to_file else parse_destination(args.destination, name)
    if args.sign != bool(args.key):
        raise Refusal("invalid-input", "--sign and --key go together.", "Give --sign --key PRIVATE_KEY, or neither.")
    if build and not args.no_build:
        refresh_code(args.image, str(output), catalog_of(args), tell)
        image, _, build = _find(args.image, output)
    if not (build and build.record["tested"]):
        why = "was built with --no-smoke" if build else "is not in a build's folder, so its tests are unknown"
        if not args.force:
            raise Refusal("image-untested", f"{args.image} {why}.", "Build it with its tests, or add --force.")
        tell(f"warning (image-untested): {args.image} {why}.")
    with claimed(build.folder if build else build_folder(image, None)), open_context(catalog_of(args)) as context:
        key = read_key(args.key, "PRIVATE", context.scratch) if args.sign else None
        if isinstance(destination, Path):
            made = write_sqsh(image, destination, context) if to_sqsh else copy_sif(image, destination, context, key)
            reference = str(made)
        else:
            reference = push(image, destination, context, key)
    if args.json:
        result = {"reference": reference, "tested": bool(build and build.record["tested"])}
        print_json(result | {"signed": True} if args.sign else result)
    else:
        print(reference)
    return 0


def _is_path(text: str) -> bool:
    """A repository's name may end in .sif too, but it follows a host's, which has a dot."""
    first, slash, _ = text.partition("/")
    return not slash or first.startswith(".") or ("." not in first and first != "localhost")


def _find(given: str, output: Path) -> "tuple[Path | str, str, PublishedBuild | None]":
    """The SIF or Docker tag, its name, and its build. Links are followed once, as a rebuild may move them."""
    from cudakiln.build.publish.history import PublishedBuild
    from cudakiln.engines.sif import squashfs_offset
    from cudakiln.host.images import build_link, locate

    if link := build_link(given, output):
        folder = link.resolve()
        build = PublishedBuild(folder, json.loads((folder / "build.json").read_text()))
        return locate(str(folder)), link.absolute().name.partition("@")[0], build
    image = locate(given)
    if isinstance(image, str):
        return image, image.rpartition("/")[2].rpartition(":")[2], None
    if image.is_dir():
        raise Refusal("invalid-input", f"{given} is not a finished build.", "Give a name that `cudakiln list` shows.")
    squashfs_offset(image)
    return image, image.stem, None


COMMAND = Command(
    "push",
    "Send a tested image to an OCI registry, or a SIF to a file, and sign it if asked.",
    run,
    (
        Option("image", "a build's name or folder, a SIF, or a Docker tag", "argument"),
        Option(
            "destination",
            "HOST/REPOSITORY[:TAG], by default with the image's name as tag; FILE.sif; or FILE.sqsh, for Enroot",
            "argument",
        ),
        Option("sign", "sign it: a SIF through Apptainer, a Docker image through cosign", "switch"),
        Option("key", "with --sign, the private key, in PEM", metavar="FILE"),
        Option("force", "push it even if it has not passed test_cuda", "switch"),
        Option("no-build", "push it as it is, without refreshing its copy of the project", "switch"),
        Option("output", "where the builds are (default: images)", metavar="DIR"),
    ),
)
