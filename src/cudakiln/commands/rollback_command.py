import argparse
from pathlib import Path

from cudakiln.commands.table import Command, Option, print_json, tell
from cudakiln.model.errors import Refusal, unknown


def run(args: argparse.Namespace) -> int:
    from cudakiln.build.publish import history
    from cudakiln.workflows.updating import take_back_lock

    output = Path(args.output or "images").expanduser()
    kept = {build.folder.name: build for build in history.builds(output, args.name)}
    if not kept:
        names = dict.fromkeys(build.link_name for build in history.builds(output))
        if not names:
            raise Refusal("file-missing", f"There is no build in {output}.", "Give the builds' folder with --output.")
        raise unknown("image", args.name, names)
    if args.to:
        chosen = kept.get(args.to) or kept.get(f"{args.name}@{args.to}")
        if chosen is None:
            raise unknown("build", args.to, kept)
    else:
        builds = list(kept.values())
        place = next((place for place, build in enumerate(builds) if build.is_current), len(builds))
        if place == 0:
            raise Refusal(
                "invalid-input", f"{args.name} is at its oldest kept build.", f"See `cudakiln list {args.name}`."
            )
        chosen = builds[place - 1]
    history.require_free(chosen.link)
    if chosen.record["engine"] == "docker":
        from cudakiln.build.docker.builder import DockerBuilder

        DockerBuilder().make_current(chosen)
    history.make_current(chosen)
    take_back_lock(chosen, list(kept.values()), tell)
    if args.json:
        print_json({"name": args.name, "build": chosen.folder.name})
    else:
        print(f"{chosen.link} is now {chosen.folder.name}")
    return 0


COMMAND = Command(
    "rollback",
    "Point an image's name at an earlier build. Running jobs keep the file that they have.",
    run,
    (
        Option("name", "the image, as `list` shows it", "argument"),
        Option("to", "a build, as `list NAME` shows it (default: the one before the current)", metavar="BUILD"),
        Option("output", "where the builds are (default: images)", metavar="DIR"),
    ),
)
