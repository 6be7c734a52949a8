"""`target`: read a cluster's driver and GPUs, and keep them under a name."""

import argparse

from cudakiln.commands.table import Command, Option, catalog_of, print_json, tell
from cudakiln.model.errors import Refusal


def run(args: argparse.Namespace) -> int:
    import dataclasses

    from cudakiln.commands.targets import load_reading
    from cudakiln.host.files import write_text
    from cudakiln.host.targets import probe_text, saved_path, system_text
    from cudakiln.readers.target import HOW_TO_PASTE, dump_target, read_pasted

    catalog = catalog_of(args)
    path = None if args.save is None else saved_path(args.save)
    if args.file is None:
        reading = read_pasted(f"{probe_text() or ''}\n{system_text()}", catalog)
    else:
        reading = load_reading(args.file, catalog)
    target = reading.target
    for note in reading.notes:
        tell(note)
    for gpu in target.gpus:
        if gpu.capability is None:
            tell(f"The capability of {gpu.name!r} is unknown. Give the output of `nvidia-smi -L` too.")
    absent = f"No driver was found {'on this host' if args.file is None else 'in the text'}."
    if path and not (target.driver or target.gpus):
        raise Refusal("no-driver-visible", f"{absent} Nothing was saved.", HOW_TO_PASTE)
    if not target.driver:
        tell(f"{absent} {HOW_TO_PASTE}")
    if path:
        verb = "Replaced" if path.exists() else "Saved"
        write_text(path, dump_target(target))
        tell(f"{verb} {path}. Use it with --target {args.save}.")
    if args.json:
        print_json(dataclasses.asdict(target))
    else:
        print(dump_target(target), end="")
    return 0


COMMAND = Command(
    "target",
    "Read a driver and its GPUs from pasted text, or from this host.",
    run,
    (
        Option("file", "nvidia-smi's output, a target file, a saved name, or - for stdin", "optional-argument"),
        Option("save", "keep the target under this name, for --target", metavar="NAME"),
    ),
)
