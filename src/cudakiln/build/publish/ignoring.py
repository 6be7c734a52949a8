"""Keeping our builds out of git. The output folder may also hold the user's files, such as a README's pictures."""

import contextlib
import os
import re
from pathlib import Path

from cudakiln.build.publish.history import BUILDS, is_own_link
from cudakiln.host.files import write_text
from cudakiln.host.git import git_output
from cudakiln.host.own_output import IGNORE_HEADING, own_output


def keep_out_of_git(output: Path) -> None:
    ours = [BUILDS, *(each.name for each in output.iterdir() if is_own_link(each))]
    ours += [f"recipes/{each.name}" for each in output.glob("recipes/*") if own_output(each)]
    file = output / ".gitignore"
    is_free = not os.path.lexists(file) and not (output / ".git").exists() and output.resolve() != Path.cwd()
    with contextlib.suppress(OSError):
        if is_free or own_output(file):
            had = file.read_text(encoding="utf-8") if file.exists() else f"{IGNORE_HEADING}\n/.gitignore\n"
            write_text(file, _with_lines(had, "", ours))
        elif answer := git_output(output, "rev-parse", "--show-prefix", "--git-path", "info/exclude"):
            # The user's .gitignore is theirs, and this clone has a list of its own.
            prefix, name = answer.splitlines()
            file = output / name
            write_text(file, _with_lines(file.read_text(encoding="utf-8") if file.exists() else "", prefix, ours))


def _with_lines(text: str, prefix: str, names: list[str]) -> str:
    patterns = ("/" + re.sub(r"([\\*?\[])", r"\\\1", prefix + name) for name in names)
    return "".join(f"{line}\n" for line in (*text.splitlines(), *sorted(set(patterns) - set(text.splitlines()))))
