"""The site that a job is for, and the options that follow from it."""

import contextlib
import dataclasses
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cudakiln.catalog import Catalog
from cudakiln.cluster.partitions import with_partitions
from cudakiln.cluster.sites import site_named
from cudakiln.formats.documents import load_yaml
from cudakiln.formats.text import decode
from cudakiln.host.accounts import read_accounts
from cudakiln.host.files import read_input
from cudakiln.host.images import build_link
from cudakiln.model.errors import Refusal
from cudakiln.model.site import Site
from cudakiln.model.target import Partition, Target
from cudakiln.render.job_options import JobOptions, read_options
from cudakiln.workflows.current import find_project
from cudakiln.workflows.specs import Say
from cudakiln.workflows.targets import load_reading

_SCRIPT_BYTES = 2**18


def job_options(given: Mapping[str, Any], catalog: Catalog, say: Say) -> JobOptions:
    """`given` has the command line's values by option name. The site and the user's account fill in the rest."""
    site, cluster = Site(), None
    if given.get("format") not in ("jupyter", "module"):
        site, cluster = _site_of(given, catalog, say)
    options = read_options(given, Path.cwd(), Path.home(), site, _scripts_in(given.get("command") or ""))
    account = read_accounts().get(cluster) if cluster else None
    if account and options.format in ("slurm", "pbs") and "account" not in options.directives:
        options = dataclasses.replace(options, directives=options.directives | {"account": account})
    return dataclasses.replace(options, cluster=cluster)


def target_name(given: Mapping[str, Any]) -> str | None:
    """Of the one target that the job is for, without its partition."""
    names = {
        name.partition(":")[0] for name in ([given["target"]] if given.get("target") else _targets_of_image(given))
    }
    return names.pop() if len(names) == 1 else None


def _site_of(given: Mapping[str, Any], catalog: Catalog, say: Say) -> tuple[Site, str | None]:
    """The site, and the name that the user's account there is kept under."""
    name, target = given.get("target"), Target()
    if name is not None:
        target = load_reading(name, catalog).target
    elif len(names := _targets_of_image(given)) == 1:
        try:
            name, target = names[0], load_reading(names[0], catalog).target
        except Refusal as refusal:
            if refusal.cause != "file-missing":
                raise
            if given.get("site") is None:
                say(f"{refusal.message} The job follows no site's rules; --site or --target names one.")
    elif names and given.get("site") is None:
        say(f"The image is for {', '.join(names)}. --target says whose rules the job follows.")
    if given.get("site") is not None:
        entry = site_named(given["site"], catalog)
        if target.site is None or target.site.name != entry.name:
            return entry, entry.name
    site = _with_nodes(target.site or Site(), target, given.get("partition"))
    return site, site.name or (name and name.partition(":")[0])


def _targets_of_image(given: Mapping[str, Any]) -> list[str]:
    """Those that its build was given as flags, or else those of the folder's spec."""
    project, named = find_project(given.get("output")), None
    with contextlib.suppress(Refusal, OSError, ValueError, LookupError, TypeError):
        if link := build_link(given.get("image") or str(project.output / project.image_name()), project.output):
            named = json.loads((link / "build.json").read_text(encoding="utf-8"))["order"]["flags"]["target"]
    folder = Path()
    if named is None and project.spec:
        keys = load_yaml(decode(read_input(project.spec)), str(project.spec))
        if isinstance(keys, dict):
            named, folder = (
                {key.strip().lower(): value for key, value in keys.items()}.get("target"),
                project.spec.parent,
            )
    names = [each for each in (named if isinstance(named, list) else [named]) if isinstance(each, str) and each != "-"]
    return [str(folder / each) if (folder / each.partition(":")[0]).is_file() else each for each in names]


def _with_nodes(site: Site, target: Target, partition: str | None) -> Site:
    """What the job's own partitions said of themselves fills in what the site leaves open."""
    chosen = (partition or site.partition or "").split(",")
    partitions = [each for each in target.partitions if each.name in chosen] or target.partitions
    if not partitions:
        return site
    as_one = [dataclasses.replace(each, name="all", arch=None) for each in partitions]
    nodes: Partition = with_partitions(Target(), as_one).partitions[0]
    # One of them may have no fast network, and the job may land there.
    is_known = all(each.fabric for each in partitions if each.driver)
    return dataclasses.replace(
        site,
        cpus_per_gpu=site.cpus_per_gpu or (str(nodes.cpus_per_gpu) if nodes.cpus_per_gpu else None),
        memory_per_gpu=site.memory_per_gpu or (f"{nodes.megabytes_per_gpu}M" if nodes.megabytes_per_gpu else None),
        fabric=site.fabric or (nodes.fabric if is_known else None),
    )


def _scripts_in(command: str) -> str:
    """The shell scripts that a command names, without their comments. One of them may call a launcher."""
    texts = []
    for word in re.findall(r"""[^\s;&|()<>'"]+""", command)[:200]:
        with contextlib.suppress(OSError, ValueError):
            if Path(word).is_file():
                with open(word, "rb") as file:
                    text = file.read(_SCRIPT_BYTES).decode(errors="replace")
                if word.endswith((".sh", ".bash")) or re.match(r"#!.*\b(?:ba|da|z)?sh\b", text[:200]):
                    texts.append(re.sub(r"(?m)(?:^|[ \t])#.*", "", text))
    return "\n".join(texts)
