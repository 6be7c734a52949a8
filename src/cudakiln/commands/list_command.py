import argparse
from pathlib import Path

from cudakiln.commands.table import Command, Option, catalog_of, print_json


def run(args: argparse.Namespace) -> int:
    from cudakiln.build.publish.history import builds
    from cudakiln.host.claims import is_claimed
    from cudakiln.host.targets import saved_names
    from cudakiln.render.columns import columns

    catalog, output = catalog_of(args), Path(args.output or "images").expanduser()
    found = [build for build in builds(output, args.name) if args.name or args.all or build.is_current]
    choices = {
        "bases": list(catalog.bases),
        "cuda": list(catalog.cuda.releases),
        "frameworks": list(catalog.frameworks),
        "targets": list(saved_names()),
    }
    if args.json:
        images = [
            build.record
            | {"build": build.folder.name, "folder": str(build.folder)}
            | {"current": build.is_current, "in_use": is_claimed(build.folder)}
            for build in found
        ]
        print_json({"images": images, **choices})
        return 0
    rows = [("IMAGE", "SIZE", "DRIVER", "TESTED", "FRAMEWORKS")]
    for build in found:
        record = build.record
        name = build.link_name
        if args.name or args.all:
            marks = {"current": build.is_current, "in use": is_claimed(build.folder)}
            name = build.folder.name + "".join(f" ({mark})" for mark, applies in marks.items() if applies)
        frameworks = " ".join(f"{name}=={version}" for name, version in record["frameworks"].items()) or "none"
        size = f"{int(record['size']) / 1e9:.2f} GB"
        rows.append((name, size, f">= {record['min_driver']}", "yes" if record["tested"] else "untested", frameworks))
    print(columns(rows) if found else f"There is no image in {output}.", end="\n\n")
    print(f"Bases: {', '.join(choices['bases'])}\nCUDA releases: {', '.join(choices['cuda'])}")
    print(f"Frameworks: {', '.join(choices['frameworks'])}")
    if choices["targets"]:
        print(f"Saved targets: {', '.join(choices['targets'])}")
    return 0


COMMAND = Command(
    "list",
    "List the built images, and the bases, CUDA releases and frameworks to choose from.",
    run,
    (
        Option("name", "show the kept builds of this image", "optional-argument"),
        Option("all", "show every kept build, not only the current ones", "switch"),
        Option("output", "where the builds are (default: images)", metavar="DIR"),
    ),
)
