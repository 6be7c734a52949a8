import argparse
import json
from pathlib import Path
from typing import TYPE_CHECKING

from cudakiln.commands.table import Command, Option, catalog_of, print_json, tell
from cudakiln.model.errors import Refusal

if TYPE_CHECKING:
    from cudakiln.build.history import Build


def run(args: argparse.Namespace) -> int:
    from cudakiln.build.pushing import parse_destination, push
    from cudakiln.engines.session import open_context

    image, name, build = _find(args.image, Path(args.output or "images").expanduser())
    destination = parse_destination(args.destination, name)
    if not (build and build.record["tested"]):
        why = "was built with --no-smoke" if build else "is not in a build's folder, so its tests are unknown"
        if not args.force:
            raise Refusal("image-untested", f"{args.image} {why}.", "Build it with its tests, or add --force.")
        tell(f"warning (image-untested): {args.image} {why}.")
    with open_context(catalog_of(args)) as context:
        reference = push(image, destination, context)
    if args.json:
        print_json({"reference": reference, "tested": bool(build and build.record["tested"])})
    else:
        print(reference)
    return 0


def _find(given: str, output: Path) -> "tuple[Path | str, str, Build | None]":
    """The SIF or Docker tag, its name, and its build. Links are followed once, as a rebuild may move them."""
    from cudakiln.build.history import Build
    from cudakiln.engines.running import locate
    from cudakiln.engines.sif import squashfs_offset

    path = Path(given).expanduser()
    link = output / (f"{given.removeprefix('cudakiln:')}-docker" if given.startswith("cudakiln:") else given)
    path = link if not path.exists() and link.is_dir() else path
    named = path.parent if path.name == "image.sif" and path.is_file() else path
    folder = named.resolve()
    if (folder / "build.json").is_file():
        build = Build(folder, json.loads((folder / "build.json").read_text()))
        return locate(str(folder)), named.absolute().name.partition("@")[0], build
    image = locate(given)
    if isinstance(image, str):
        return image, image.rpartition("/")[2].rpartition(":")[2], None
    if image.is_dir():
        raise Refusal("invalid-input", f"{given} is not a finished build.", "Give a name that `cudakiln list` shows.")
    squashfs_offset(image)
    return image, image.stem, None


COMMAND = Command(
    "push",
    "Send a tested image to an OCI registry: a SIF over ORAS, or a Docker image.",
    run,
    (
        Option("image", "a build's name or folder, a SIF, or a Docker tag", "argument"),
        Option("destination", "HOST/REPOSITORY[:TAG]; the tag defaults to the image's name", "argument"),
        Option("force", "push it even if it has not passed test_cuda", "switch"),
        Option("output", "where the builds are (default: images)", metavar="DIR"),
    ),
)
