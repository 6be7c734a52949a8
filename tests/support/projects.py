"""Small projects of a user's, on disk."""

import subprocess
from pathlib import Path

SPEC = "version: 3\nname: lab\nenv: .\nbase: debian12\ncuda: 12.8\nframeworks: [none]\ntoolkit: minimal\n"


def write(folder, files):
    for name, text in files.items():
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_text(text)
    return folder


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def git(folder, *words):
    command = ["git", "-c", "user.name=a", "-c", "user.email=a@example.org", *map(str, words)]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout


def committed(folder, tag=None):
    git(folder, "init", "-q")
    git(folder, "add", ".")
    git(folder, "commit", "-qm", "x", "--allow-empty")
    if tag:
        git(folder, "tag", tag)
    return folder


def pyproject(name, more="", backend="setuptools"):
    module = {"setuptools": "setuptools.build_meta", "hatchling": "hatchling.build"}[backend]
    system = f'[build-system]\nrequires = ["{backend}"]\nbuild-backend = "{module}"\n'
    return f'{system}[project]\nname = "{name}"\nversion = "1"\n{more}'
