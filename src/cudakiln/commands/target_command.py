"""`target`: read a cluster's driver and GPUs, and keep them under a name."""

import argparse
import re
from typing import TYPE_CHECKING

from cudakiln.commands.table import Command, Option, catalog_of, print_json, tell
from cudakiln.model.errors import Refusal

if TYPE_CHECKING:
    from cudakiln.catalog import Catalog
    from cudakiln.cluster.target import Reading
    from cudakiln.model.target import Target


def run(args: argparse.Namespace) -> int:
    import dataclasses

    from cudakiln.cluster.target import HOW_TO_PASTE, dump_target
    from cudakiln.host.own_files import OwnFile
    from cudakiln.host.targets import saved_path

    catalog = catalog_of(args)
    path = None if args.save is None else saved_path(args.save)
    # The first release kept no record, and wrote no comments.
    saved = OwnFile(path, "choose another name", earlier=r"version: [12]\n[^#]*\Z") if path else None
    if saved:
        saved.check()
    target = _read(args, catalog)
    absent = f"No driver was found {'in the text' if args.file else 'on the nodes' if args.slurm else 'on this host'}."
    if path and not (target.driver or target.gpus):
        raise Refusal("no-driver-visible", f"{absent} Nothing was saved.", HOW_TO_PASTE)
    if any(partition.cuda for partition in target.partitions):
        tell("HTCondor tells the newest CUDA that each driver runs, so a plan takes the oldest driver that runs it.")
    elif target.partitions and not target.driver and not args.slurm:
        tell(f"{absent} `cudakiln target --slurm`, on a login node, asks each partition for its own.")
    elif not target.driver:
        tell(f"{absent} {HOW_TO_PASTE}")
    if saved:
        verb = "Replaced" if saved.path.exists() else "Saved"
        saved.write(dump_target(target))
        tell(f"{verb} {path}. Use it with --target {args.save}.")
    if args.json:
        print_json({key: value for key, value in dataclasses.asdict(target).items() if key != "name"})
    else:
        print(dump_target(target), end="")
    return 0


def _read(args: argparse.Namespace, catalog: "Catalog") -> "Target":
    from cudakiln.cluster.target import read_pasted
    from cudakiln.host.targets import probe_text, system_text
    from cudakiln.workflows.targets import load_reading

    if args.slurm:
        reading = _survey(args, catalog)
    elif args.partition or args.account or args.wait:
        raise Refusal("invalid-input", "--partition, --account and --wait are for --slurm.", "Add --slurm.")
    elif args.file is None:
        reading = read_pasted(f"{probe_text() or ''}\n{system_text()}", catalog)
    else:
        reading = load_reading(args.file, catalog)
    for note in reading.notes:
        tell(note)
    for gpu in reading.target.gpus:
        if gpu.capability is None:
            tell(f"The capability of {gpu.name!r} is unknown. Give the output of `nvidia-smi -L` too.")
    return reading.target


def _survey(args: argparse.Namespace, catalog: "Catalog") -> "Reading":
    from cudakiln.workflows.slurm_survey import survey

    if args.file is not None:
        raise Refusal("invalid-input", "--slurm asks the cluster itself, and reads no file.", "Give one of the two.")
    wait = args.wait or "60"
    if not re.fullmatch(r"[1-9][0-9]{0,4}", wait):
        raise Refusal("invalid-input", f"--wait can't be {wait[:80]!r}.", "Give a whole number of seconds.")
    return survey(catalog, args.partition, args.account, int(wait), tell)


COMMAND = Command(
    "target",
    "Read a driver and its GPUs from pasted text, from this host, or from each partition of Slurm.",
    run,
    (
        Option(
            "file",
            "output of nvidia-smi, sinfo, scontrol or condor_status; a target file; a saved name; or -",
            "optional-argument",
        ),
        Option("save", "keep the target under this name, for --target", metavar="NAME"),
        Option("slurm", "ask a node of each GPU partition, through srun", "switch"),
        Option("partition", "with --slurm, ask only this partition; repeats", "repeated", "NAME"),
        Option("account", "with --slurm, the account for its jobs"),
        Option("wait", "with --slurm, how long a job may wait to start (default: 60)", metavar="SECONDS"),
    ),
)
