"""`cudakiln doctor`: examine this host, a Python environment or an image."""

import argparse
import os
import shutil
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from cudakiln.commands.table import Command, Option, catalog_of, tell
from cudakiln.model.errors import Refusal

if TYPE_CHECKING:
    from cudakiln.catalog import Catalog
    from cudakiln.diagnose.diagnosis import Diagnosis

# For one command. Listing a large environment on a cold network file system is the slowest.
_TIMEOUT_SECONDS = 300
# A failed GPU can hang whatever loads the driver.
_DRIVER_TIMEOUT_SECONDS = 60


def run(args: argparse.Namespace) -> int:
    from cudakiln.commands.findings import report_findings

    if args.python is not None and args.image is not None:
        raise Refusal(
            "invalid-input", "--python and --image don't go together.", "Give one; an image's Python is found."
        )
    if "" in (args.python, args.image):
        raise Refusal("invalid-input", "--python or --image was given an empty value.", "Check the shell variable.")
    catalog = catalog_of(args)
    if args.python:
        diagnosis = _python(args.python, catalog)
    else:
        diagnosis = _image(args.image, catalog) if args.image else _host(catalog)
    for note in diagnosis.notes:
        tell(note)
    return report_findings(diagnosis.findings, args.json)


def _host(catalog: "Catalog") -> "Diagnosis":
    from cudakiln.diagnose.causes import root_first
    from cudakiln.diagnose.diagnosis import Diagnosis
    from cudakiln.diagnose.doctor.examination import examine_driver
    from cudakiln.engines.preflight import host_findings
    from cudakiln.host.process import capture

    findings, notes = host_findings()
    driver = examine_driver(partial(capture, timeout=_DRIVER_TIMEOUT_SECONDS), catalog)
    return Diagnosis(root_first([*findings, *driver.findings], catalog), [*notes, *driver.notes])


def _python(given: str, catalog: "Catalog") -> "Diagnosis":
    from cudakiln.diagnose.doctor.examination import examine_python
    from cudakiln.host.process import capture

    python = _interpreter(given)
    # As if the environment were activated, so that its own nvcc and compiler come first.
    env = {**os.environ, "PATH": f"{python.parent}:{os.environ.get('PATH', os.defpath)}"}
    return examine_python(partial(capture, env=env, timeout=_TIMEOUT_SECONDS), str(python), catalog)


def _interpreter(given: str) -> Path:
    """Links are not followed: a virtual environment's python is one."""
    from cudakiln.host.files import missing

    path = Path(given).expanduser()
    if not path.exists():
        if found := shutil.which(given):
            return Path(found).absolute()
        if path.is_symlink():
            raise Refusal("file-missing", f"{path} is a link to {path.readlink()}, which is gone.", "Make it anew.")
        raise missing(path)
    if not path.is_dir():
        return path.absolute()
    for name in ("bin/python", "bin/python3", "python", "python3"):
        if (path / name).is_file():
            return (path / name).absolute()
    raise Refusal("invalid-input", f"{path} has no working bin/python.", "Give an environment's folder, or its python.")


def _image(image: str, catalog: "Catalog") -> "Diagnosis":
    from cudakiln.diagnose.doctor.examination import examine_image
    from cudakiln.engines.running import locate, open_image
    from cudakiln.host.process import capture

    # Apptainer shares the user's home with a container. Docker does not.
    home = Path.home() if isinstance(locate(image), Path) else None
    with open_image(image, catalog) as opened:
        inside = partial(opened.run, timeout=_TIMEOUT_SECONDS)
        return examine_image(inside, catalog, partial(capture, timeout=_DRIVER_TIMEOUT_SECONDS), home)


COMMAND = Command(
    "doctor",
    "Find what keeps CUDA from working on this host, in a Python environment or in an image. It changes nothing.",
    run,
    (
        Option("python", "a Python environment: its folder, or its interpreter", metavar="PATH"),
        Option("image", "any image: a SIF, a sandbox folder or a Docker tag", metavar="IMAGE"),
    ),
)
