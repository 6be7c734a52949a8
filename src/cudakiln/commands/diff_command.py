import argparse

from cudakiln.commands.table import OUTPUT_OPTION, Command, Option, catalog_of, print_json


def run(args: argparse.Namespace) -> int:
    from cudakiln.workflows.comparing import differences, read_side, with_predecessor

    if args.other is None:
        before, after = with_predecessor(args.name, args.output)
    else:
        before, after = (read_side(name, args.output, catalog_of(args)) for name in (args.name, args.other))
    sections = differences(before, after)
    if args.json:
        print_json({"before": before.name, "after": after.name, "changes": sections})
        return 0
    print(f"{before.name} -> {after.name}")
    for title, lines in sections.items():
        if lines:
            print(f"{title.replace('_', ' ').capitalize()}:", *lines, sep="\n  ")
    if not any(sections.values()):
        print("Nothing changed." if len(sections) > 1 else "No package changed.")
    return 0


COMMAND = Command(
    "diff",
    "Say what changed since an image's build before, or between any two builds or locks.",
    run,
    (
        Option("name", "a build, a SIF or a lock file; default: this folder's image", "optional-argument"),
        Option("other", "the later one of two; without it, NAME is the later", "optional-argument"),
        OUTPUT_OPTION,
    ),
)
