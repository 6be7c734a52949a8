"""Keeping a build for a job, a kernel or a module that will need this very one later."""

import os
import time
from datetime import datetime
from pathlib import Path

from cudakiln.build.publish.history import follows_rebuilds
from cudakiln.host import claims
from cudakiln.render.job_options import JobOptions
from cudakiln.render.jobs import KeptBuild
from cudakiln.workflows.specs import Say

# We don't see a script being submitted, so its build is kept for longer than a queue takes.
_QUEUE_DAYS = 14


def build_to_keep(image: Path, options: JobOptions) -> KeptBuild | None:
    """None where each start follows the image's link anew, and so needs no build but the current one."""
    folder = image.resolve().parent
    stamp = claims.stamp_of(folder)
    if stamp is None or (follows_rebuilds(image) and not options.module_version):
        return None
    return KeptBuild(folder, stamp, claims.claim_path(folder, _who()), _QUEUE_DAYS)


def keep_build(build: KeptBuild, options: JobOptions, installed: Path | None, say: Say) -> None:
    if installed:
        is_kept = claims.claim_for_file(build.folder, installed)
    elif options.module_version:
        return
    else:
        end = time.time() + build.days * 24 * 3600
        if is_kept := claims.claim_until(build.folder, _who(), end):
            say(f"The build is kept until {datetime.fromtimestamp(end):%Y-%m-%d}, or until you delete {build.claim}.")
    # A module's version has a SIF of its own.
    if not is_kept and not options.module_version:
        say(f"warning: you can't write in {build.folder.parent}, so its owner's rebuilds may delete this build.")


def _who() -> str:
    return f"script-{os.geteuid()}"
