"""What the user should know of a job's site before they wait in its queue, and what the job needs to be there."""

import os
import re
import shutil
import tempfile
from pathlib import Path

from cudakiln.catalog import Catalog
from cudakiln.cluster.sites import remarks_on
from cudakiln.host import process
from cudakiln.host.accounts import read_accounts
from cudakiln.render.job_fabric import fabric_of
from cudakiln.render.job_options import JobOptions
from cudakiln.render.jobs import Image
from cudakiln.workflows.saving_targets import keep_account
from cudakiln.workflows.specs import Say

# This host has Slurm's programs, and no cluster that answers.
_NO_ANSWER = r"configuration (?:source|file)|unable to contact|timed out|munge|authentication"


def prepare_for_site(image: Image, options: JobOptions, catalog: Catalog, say: Say) -> None:
    site, record, fabric = options.site, image.record, fabric_of(options, catalog)
    for remark in remarks_on(site):
        say(remark)
    if options.has_default_time:
        say(f"The job may run for {site.time}; --time sets another limit.")
    for option in ("account", "qos"):
        if option in site.needs and option not in options.directives:
            say(f"warning: {site.called} refuses a job with no {option}. Add --{option}.")
    if site.arch and site.arch != record["arch"]:
        say(f"warning (foreign-architecture): the image is for {record['arch']}, and the nodes are {site.arch}.")
    if fabric.is_undecided:
        say(
            f"warning (nccl-tcp-fallback): {fabric.title} needs the host's NCCL plug-in, which is not documented for "
            "containers here. The preflight stops a job that uses TCP. Add --fabric on to try it, or --fabric off."
        )
    if image.pushed:
        puller = "shifterimg" if options.engine == "shifter" else options.engine
        say(f"Before you submit it, run `{puller} pull {image.pushed}` on the cluster.")
    # A later job's --account may be for that job alone.
    if options.cluster and "account" in options.directives and options.cluster not in read_accounts():
        keep_account(options.cluster, options.directives["account"], say)
    if options.log:
        _make_log_folder(options.log, say)


def _make_log_folder(log: str, say: Say) -> None:
    """Without it the job would fail, with no log to say why."""
    folder = os.path.dirname(log)
    try:
        if folder and "%" not in folder:
            os.makedirs(folder, exist_ok=True)
    except OSError:
        say(f"warning: this host has no {folder}, and can't make it. The cluster must have it, for the log.")


def ask_slurm(script: str, say: Say) -> None:
    """A refusal is only a warning, as sbatch's own command line may yet mend it, or the job be for another cluster."""
    if not shutil.which("sbatch"):
        return
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "job")).write_text(script, encoding="utf-8")
        answer = process.capture(["sbatch", "--test-only", path], timeout=10)
    said = " ".join(answer.stderr.split()).replace("sbatch: ", "").replace("error: ", "")[:400]
    if answer.code == 0:
        say("Slurm here would accept this job.")
    elif said and answer.code != 124 and not re.search(_NO_ANSWER, said, re.I):
        say(f"warning (scheduler-refused): Slurm here would refuse this job: {said}")
        say("--partition, --account, --qos, --time, --memory, --gpu-request and --directive change its header.")
