"""Install cudakiln for this user, with no root, from a Python as old as 3.6: python3 install.py

It gets a Python of its own from conda-forge, so it needs no module and outlives any. Run it again to upgrade.
"""

import argparse
import hashlib
import io
import os
import platform
import shlex
import subprocess
import sys
import tarfile
import tempfile
import urllib.request
from pathlib import Path

CHANNEL = "https://conda.anaconda.org/conda-forge"
MICROMAMBA = "micromamba-2.9.0-0.tar.bz2"
# By CPU, conda's name for it and the archive's hash.
ARCHIVES = {
    "x86_64": ("linux-64", "8761c382127e6363bd9e0a2451aa3ef90d071a79133f736e2f759a3bf13040dd"),
    "aarch64": ("linux-aarch64", "e705ffeed90ce0659eb546e4b1e1028c9eaf0bc9cc854867b19ac5ce0ba5852f"),
}
PROGRAMS = ("cudakiln", "register-python-argcomplete")
# It is in the folder and in each command that this script wrote. Nothing else is ever replaced.
MARK = "installed-by-cudakiln"


def stop(message, fix):
    sys.exit(f"error: {message}\nfix: {fix}")


def require_free(prefix, commands):
    if prefix.exists() and not (prefix / MARK).exists() and (prefix.is_file() or any(prefix.iterdir())):
        stop(f"{prefix} holds other files.", "Name another folder with --prefix.")
    command = commands / PROGRAMS[0]
    if os.path.lexists(str(command)) and not is_ours(command):
        stop(f"{command} is there already, from another installation.", "Remove it, or name another folder with --bin.")


def is_ours(command):
    return command.is_file() and MARK.encode() in command.read_bytes()


def fetch_micromamba(channel, folder):
    subdir, digest = ARCHIVES[platform.machine()]
    try:
        with urllib.request.urlopen(f"{channel}/{subdir}/{MICROMAMBA}", timeout=60) as response:
            data = response.read()
    except (OSError, ValueError) as error:
        stop(
            f"Can't download {MICROMAMBA}: {error}", "Set https_proxy, or give a mirror of conda-forge with --channel."
        )
    if hashlib.sha256(data).hexdigest() != digest:
        stop(f"The {MICROMAMBA} that came is not conda-forge's.", "A proxy may have answered with a page of its own.")
    program = folder / "micromamba"
    with tarfile.open(fileobj=io.BytesIO(data)) as archive:
        program.write_bytes(archive.extractfile("bin/micromamba").read())
    program.chmod(0o755)
    return program


def run(step, *words, **variables):
    print(step, flush=True)
    if subprocess.call([str(word) for word in words], env=dict(os.environ, **variables)):
        stop("That step failed; its own message is above.", "Check the proxy, the mirrors and the disk's quota.")


def make_python(environment, channel):
    # Not in /tmp, which may be small or noexec.
    with tempfile.TemporaryDirectory(dir=str(environment.parent)) as scratch:
        create = [fetch_micromamba(channel, Path(scratch)), "create", "--no-rc", "--yes", "--quiet"]
        packages = ["--override-channels", "--channel", channel, "python=3.12", "pip"]
        # It would also list the environment in the home folder's ~/.conda.
        run("Fetching Python.", *create, "--prefix", environment, *packages, MAMBA_ROOT_PREFIX=scratch, HOME=scratch)


def write_command(path, environment):
    """-I keeps out the packages that a module or ~/.local has for another Python."""
    if is_ours(path) or not os.path.lexists(str(path)):
        python, program = (shlex.quote(str(environment / "bin" / name)) for name in ("python", path.name))
        path.write_text(f'#!/bin/sh\n# {MARK}\nexec {python} -I {program} "$@"\n', encoding="utf-8")
        path.chmod(0o755)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--prefix", default="~/.local/lib/cudakiln", help="where it goes (default: %(default)s)")
    parser.add_argument("--bin", default="~/.local/bin", help="where the command goes (default: %(default)s)")
    parser.add_argument("--channel", default=CHANNEL, help="a mirror of conda-forge")
    options = parser.parse_args()
    if sys.platform != "linux" or platform.machine() not in ARCHIVES:
        stop("This script is for Linux on x86_64 or aarch64.", "Use `pip install .` with Python 3.11 or later.")
    prefix, commands = (Path(os.path.abspath(os.path.expanduser(each))) for each in (options.prefix, options.bin))
    require_free(prefix, commands)
    for folder in (prefix, commands):
        folder.mkdir(parents=True, exist_ok=True)
    (prefix / MARK).touch()

    environment = prefix / "python"
    if not (environment / "bin/pip").exists():
        make_python(environment, options.channel.rstrip("/"))
    pip = [environment / "bin/python", "-I", "-m", "pip", "install", "--quiet", "--no-user", "--no-cache-dir"]
    source = Path(__file__).resolve().parent
    run("Installing cudakiln.", *pip, "--no-warn-script-location", source, PIP_REQUIRE_VIRTUALENV="0")
    for name in PROGRAMS:
        write_command(commands / name, environment)
    run("Installed:", commands / PROGRAMS[0], "--version")
    if str(commands) not in os.environ.get("PATH", "").split(":"):
        print(f'Add this line to ~/.bashrc, and run it now:\n  export PATH={shlex.quote(str(commands))}:"$PATH"')


if __name__ == "__main__":
    try:
        main()
    except OSError as error:
        stop(error, "Name folders that you can write to with --prefix and --bin.")
