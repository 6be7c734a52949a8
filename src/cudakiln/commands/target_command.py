"""`target`: read a cluster's driver and GPUs, and keep them under a name."""

import argparse
import re
from typing import TYPE_CHECKING

from cudakiln.commands.table import Command, Option, catalog_of, print_json, tell
from cudakiln.model.errors import Refusal

if TYPE_CHECKING:
    from cudakiln.catalog import Catalog
    from cudakiln.cluster.target import Reading
    from cudakiln.host.logins import Login
    from cudakiln.host.process import Children
    from cudakiln.model.site import Site
    from cudakiln.model.target import Target


def run(args: argparse.Namespace) -> int:
    import dataclasses

    from cudakiln.cluster.target import HOW_TO_PASTE, dump_target
    from cudakiln.host.accounts import ACCOUNT
    from cudakiln.host.own_files import OwnFile
    from cudakiln.host.targets import saved_path
    from cudakiln.workflows.saving_targets import keep_account, place_cache

    catalog = catalog_of(args)
    path = None if args.save is None else saved_path(args.save)
    # The first release kept no record, and wrote no comments.
    saved = OwnFile(path, "choose another name", earlier=r"version: [12]\n[^#]*\Z") if path else None
    if saved:
        saved.check()
    if args.account is not None and not re.fullmatch(ACCOUNT, args.account, re.ASCII):
        raise Refusal("invalid-input", f"--account can't be {args.account[:80]!r}.", "Give the account's name.")
    if args.account and not (args.slurm or args.site or args.save):
        raise Refusal("invalid-input", "--account is kept for a cluster, which needs a name.", "Add --site or --save.")
    login, children = _far_side(args)
    target = _read(args, catalog, children)
    entry = target.site and target.site.name
    absent = f"No driver was found {'in the text' if args.file else 'on the nodes' if args.slurm else 'on this host'}."
    if path and not (target.driver or target.gpus or (entry and args.file is None)):
        raise Refusal("no-driver-visible", f"{absent} Nothing was saved.", HOW_TO_PASTE)
    _remark_on_driver(target, absent, args.slurm)
    if saved:
        verb = "Replaced" if saved.path.exists() else "Saved"
        saved.write(dump_target(target, catalog))
        tell(f"{verb} {path}. Use it with --target {args.save}.")
        _keep_login(args, login)
        if target.site and not login:
            place_cache(target.site, tell)
    if args.account and (entry or args.save):
        keep_account(entry or args.save, args.account, tell)
    if args.json:
        print_json({key: value for key, value in dataclasses.asdict(target).items() if key != "name"})
    else:
        print(dump_target(target, catalog), end="")
    return 0


def _far_side(args: argparse.Namespace) -> "tuple[Login | None, Children]":
    """With --ssh and nothing else to read, that host is surveyed. So is one that the saved target has already."""
    from cudakiln.host.login_node import FarChildren, connect
    from cudakiln.host.logins import read_logins
    from cudakiln.host.process import Children
    from cudakiln.workflows.far_side import first_login

    known = None if args.ssh == "none" else read_logins().get(args.save)
    host = None if args.ssh == "none" else args.ssh or (known and known.host)
    if (args.ssh and not args.save) or (args.folder and not host):
        raise Refusal(
            "invalid-input", "--ssh and --folder are kept with a saved target.", "Give --ssh HOST --save NAME."
        )
    if not host:
        return None, Children()
    if not (args.ssh or args.folder):
        return known, FarChildren(connect(host)) if args.slurm else Children()
    args.slurm = args.slurm or not (args.file or args.site)
    login, node = first_login(host, args.folder or (known.folder if known and known.host == host else None))
    return login, FarChildren(node)


def _keep_login(args: argparse.Namespace, login: "Login | None") -> None:
    from cudakiln.host.logins import keep_login

    if args.ssh or args.folder:
        keep_login(args.save, login)
    if login:
        tell(f"`submit` sends its jobs to {login.host}, where each project has its folder in {login.folder}.")


def _remark_on_driver(target: "Target", absent: str, surveyed: bool) -> None:
    from cudakiln.cluster.target import HOW_TO_PASTE

    if any(partition.cuda for partition in target.partitions):
        tell("HTCondor tells the newest CUDA that each driver runs, so a plan takes the oldest driver that runs it.")
    elif not target.driver and target.site and (target.site.scheduler == "pbs" or (target.site.name and not surveyed)):
        tell("The driver is not known, so a plan will suit old ones too. A GPU node's nvidia-smi output would tell it.")
    elif target.partitions and not target.driver and not surveyed:
        tell(f"{absent} `cudakiln target --slurm`, on a login node, asks each partition for its own.")
    elif not target.driver:
        tell(f"{absent} {HOW_TO_PASTE}")


def _read(args: argparse.Namespace, catalog: "Catalog", children: "Children") -> "Target":
    from cudakiln.cluster.sites import at_site, remarks_on, site_named, where_to_build
    from cudakiln.cluster.target import Reading, read_pasted
    from cudakiln.host.targets import probe_text, system_text
    from cudakiln.model.target import Target
    from cudakiln.workflows.targets import load_reading

    site = None if args.site is None else site_named(args.site, catalog)
    if args.slurm:
        reading = _survey(args, site, catalog, children)
    elif args.partition or args.wait:
        raise Refusal("invalid-input", "--partition and --wait are for --slurm.", "Add --slurm.")
    elif args.file is None and site:
        # This host is a login node, or not at the site at all.
        reading = Reading(Target())
    elif args.file is None:
        reading = read_pasted(f"{probe_text() or ''}\n{system_text()}", catalog)
    else:
        reading = load_reading(args.file, catalog)
    target = reading.target
    if site and not (target.site and target.site.name == site.name):
        target = at_site(target, site, catalog)
    for note in (*reading.notes, *(remarks_on(site) + where_to_build(site) if site else ())):
        tell(note)
    for gpu in target.gpus:
        if gpu.capability is None:
            tell(f"The capability of {gpu.name!r} is unknown. Give the output of `nvidia-smi -L` too.")
    return target


def _survey(args: argparse.Namespace, site: "Site | None", catalog: "Catalog", children: "Children") -> "Reading":
    from cudakiln.host.accounts import read_accounts
    from cudakiln.workflows.slurm_survey import survey

    if args.file is not None:
        raise Refusal("invalid-input", "--slurm asks the cluster itself, and reads no file.", "Give one of the two.")
    wait = args.wait or "60"
    if not re.fullmatch(r"[1-9][0-9]{0,4}", wait):
        raise Refusal("invalid-input", f"--wait can't be {wait[:80]!r}.", "Give a whole number of seconds.")
    account = args.account or read_accounts().get((site and site.name) or args.save)
    return survey(catalog, site, args.partition, account, int(wait), tell, children)


COMMAND = Command(
    "target",
    "Read a cluster from pasted text, from this host, from its scheduler, or from a site's entry.",
    run,
    (
        Option(
            "file",
            "output of nvidia-smi, sinfo, scontrol, pbsnodes or condor_status; a target file; a saved name; or -",
            "optional-argument",
        ),
        Option("save", "keep the target under this name, for --target", metavar="NAME"),
        Option("site", "take the rules for jobs from this entry of the sites' table", metavar="NAME"),
        Option("slurm", "ask a node of each GPU partition, through srun; under PBS, read pbsnodes", "switch"),
        Option("ssh", "the cluster's login node, which is surveyed and gets `submit`'s jobs; or none", metavar="HOST"),
        Option(
            "folder", "with --ssh, where projects go there, such as '$SCRATCH' (default: ~/cudakiln)", metavar="DIR"
        ),
        Option("partition", "with --slurm, ask only this partition; repeats", "repeated", "NAME"),
        Option("account", "the account for your jobs there, which is kept in your settings"),
        Option("wait", "with --slurm, how long a job may wait to start (default: 60)", metavar="SECONDS"),
    ),
)
