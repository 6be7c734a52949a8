"""The .cudakiln folder beside a spec, which git ignores. It has the editor's Python, and the records of jobs."""

import contextlib
import shlex
import sys
from pathlib import Path

from cudakiln.host.files import write_text
from cudakiln.host.own_files import FOLDER_IN_PROJECT, OwnFiles
from cudakiln.model.errors import Refusal


def own_folder(project: Path) -> Path:
    folder = project / FOLDER_IN_PROJECT
    if not (folder / ".gitignore").exists():
        write_text(folder / ".gitignore", "*\n")
    return folder


def write_python(project: Path) -> None:
    """An editor starts it many times unasked, so it never builds. One that the user has edited stays."""
    text = (
        "#!/bin/sh\n# Written by cudakiln. The image's Python, with this checkout's code.\n"
        'project=$(dirname "$(readlink -f "$0")")/../..\n'
        f'exec {shlex.quote(sys.executable)} -P -m cudakiln run --no-build --project "$project" -- python "$@"\n'
    )
    with contextlib.suppress(OSError, Refusal):
        OwnFiles(own_folder(project) / "bin", "programs", "").write({"python": text}, mode=0o755)
