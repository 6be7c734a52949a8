"""A Docker daemon for the tests: `from support.docker_daemon import docker_daemon`, and ask for that fixture.

It gives the daemon's address, and sets DOCKER_HOST to it.
"""

import atexit
import contextlib
import functools
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import docker
import pytest
from support.building import cudakiln, need, need_program

# Containers then need the host's network or none, and the machine's own set-up is left alone.
_NO_NETWORK = ("--iptables=false", "--ip6tables=false", "--bridge=none", "--ip-forward=false", "--ip-masq=false")


def answers(address):
    try:
        with contextlib.closing(docker.DockerClient(address, timeout=10)) as client:
            return client.ping()
    except (docker.errors.DockerException, OSError):
        return False


@contextlib.contextmanager
def private_daemon(program):
    folder = Path(tempfile.mkdtemp(prefix="dockerd-", dir="/var/tmp"))
    address, log = f"unix://{folder}/docker.sock", folder / "log"
    (folder / "daemon.json").write_text("{}")
    places = {"data-root": "data", "exec-root": "exec", "pidfile": "pid", "config-file": "daemon.json"}
    command = [program, "--host", address, *_NO_NETWORK, *(f"--{name}={folder / to}" for name, to in places.items())]
    with log.open("w") as output:
        daemon = subprocess.Popen(
            command, stdout=output, stderr=output, env={"PATH": os.environ["PATH"] + ":/usr/sbin:/sbin"}
        )
    try:
        deadline = time.monotonic() + 120
        while not answers(address):
            need(daemon.poll() is None and time.monotonic() < deadline, f"dockerd failed: {log.read_text()[-600:]}")
            time.sleep(0.2)
        yield address
    finally:
        daemon.terminate()
        daemon.wait()
        for point in ("exec/netns/default", "data"):
            subprocess.run(["umount", folder / point], capture_output=True)
        shutil.rmtree(folder, ignore_errors=True)


@functools.cache
def daemon_address():
    """One for the whole run: pytest sets up an imported fixture anew for each module that imports it."""
    if named := os.environ.get("DOCKER_HOST"):
        need(answers(named), f"no Docker daemon answers at DOCKER_HOST, {named}")
        return named
    if os.geteuid() != 0:
        need(answers("unix:///var/run/docker.sock"), "no Docker daemon answers, and only root can start one")
        return "unix:///var/run/docker.sock"
    stack = contextlib.ExitStack()
    atexit.register(stack.close)
    return stack.enter_context(private_daemon(need_program("dockerd")))


@pytest.fixture(scope="session")
def docker_daemon():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DOCKER_HOST", daemon_address())
        yield daemon_address()


def docker_command(*words, check=True, **options):
    """The docker command, against that daemon."""
    command = [need_program("docker"), "--host", daemon_address(), *map(str, words)]
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert not check or done.returncode == 0, (done.stdout + done.stderr)[-4000:]
    return done


def docker_build(folder, name, *words, check=True, **variables):
    """Build with Docker under a name that no user's image has. The finished build is `folder`/images/NAME-docker."""
    words = ("build", "--engine", "docker", "--name", name, *words)
    return cudakiln(*words, cwd=folder, check=check, **{"DOCKER_HOST": daemon_address()} | variables)


def docker_run(image, *command, flags=(), check=True):
    return docker_command("run", "--rm", "--network", "none", *flags, image, *command, check=check)
