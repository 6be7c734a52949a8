"""Projects as people clone them."""

import os
import subprocess
from pathlib import Path


def checkout(folder, files, day=None):
    """With a day, the files are committed as of then."""
    folder = Path(folder).absolute()
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    if day:
        person = {f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER") for key, value in _person(day).items()}
        for words in (["init", "-q", "-b", "main"], ["add", *files], ["commit", "-qm", "Change"]):
            subprocess.run(["git", *words], cwd=folder, env=os.environ | person, check=True)
    return folder


def _person(day):
    return {"NAME": "test", "EMAIL": "test@example.org", "DATE": f"{day}T12:00:00Z"}
