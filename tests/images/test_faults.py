"""Whatever stops a build, the last good image survives, nothing is left running, and the next build succeeds."""

import contextlib
import json
import os
import shlex
import signal
import subprocess
import sys
import time
import uuid
from functools import partial
from http.server import SimpleHTTPRequestHandler
from pathlib import Path

import pytest
from support.building import SHARED_CACHE, SMALL_NAME, cudakiln, cudakiln_environment, in_sif, write_spec
from support.loopback import serving

from cudakiln.host.files import link_or_copy, sha256

pytestmark = pytest.mark.image

BUILD = [sys.executable, "-m", "cudakiln", "build", "--spec", "spec.yaml"]
SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGKILL)
STEPS = (
    "lock",
    "base",
    "system",
    "packages",
    "toolkit",
    "conda",
    "stack",
    "cuda-home",
    "extras",
    "user",
    "pack",
    "smoke",
)
QUICK = {("extras", signal.SIGINT), ("user", signal.SIGKILL), ("smoke", signal.SIGTERM)}


class Project:
    """It has a cache of its own, seeded from the shared one, so that a test can take entries out."""

    def __init__(self, folder):
        self.folder, self.scratch, self.cache = folder, folder / "scratch", folder / "cache"
        self.link = folder / "images" / SMALL_NAME
        self.scratch.mkdir()
        for kind in ("downloads", "layers"):
            (self.cache / kind).mkdir(parents=True)
            for entry in (SHARED_CACHE / kind).iterdir():
                with contextlib.suppress(FileNotFoundError):
                    if entry.stat().st_size < 10**9:
                        link_or_copy(entry, self.cache / kind / entry.name)
        (self.cache / "tools").symlink_to(SHARED_CACHE / "tools")
        self.variables = {"CUDAKILN_TMPDIR": self.scratch, "CUDAKILN_CACHE_DIR": self.cache}

    def build(self, check=True, **keys):
        write_spec(self.folder, **keys)
        return cudakiln(*BUILD[3:], cwd=self.folder, check=check, **self.variables)

    def start(self, *flags):
        environment = cudakiln_environment(**self.variables)
        # A shell that starts the tests in the background would otherwise hand on an ignored SIGINT.
        command = ["env", "--default-signal=INT", *BUILD, *flags]
        return subprocess.Popen(command, cwd=self.folder, env=environment, stderr=subprocess.PIPE, text=True)

    def forget(self, *steps):
        for step in steps:
            for entry in (self.cache / "layers").glob(f"{step}-*"):
                entry.unlink()

    def remains(self):
        return [*self.scratch.iterdir(), *self.cache.glob(".partial-*"), *self.folder.glob("images/.builds/.partial-*")]

    def processes(self):
        """Those whose command line or mounts are in this project's folder."""
        found = []
        for process in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if any(os.fsencode(self.folder) in (process / name).read_bytes() for name in ("cmdline", "mountinfo")):
                    found.append((process / "cmdline").read_text())
        return found


@pytest.fixture(scope="module")
def project(small_build, tmp_path_factory):
    made = Project(tmp_path_factory.mktemp("faults"))
    made.build()
    return made


def wait_for(condition, seconds):
    deadline = time.monotonic() + seconds
    while not (met := condition()) and time.monotonic() < deadline:
        time.sleep(0.02)
    return met


@pytest.mark.parametrize(
    ("step", "how"),
    [
        pytest.param(step, how, marks=[] if (step, how) in QUICK else [pytest.mark.full], id=f"{step}-{how.name}")
        for step in STEPS
        for how in SIGNALS
    ],
)
def test_a_killed_build(project, step, how):
    good = project.link.resolve()
    keys = {
        "pip": ["six" if step == "lock" else "tabulate==0.9.0"],
        "commands": [f"sleep 2; echo {uuid.uuid4()} > /opt/note"],
    }
    write_spec(project.folder, **keys, system_packages=["jq"] if step == "packages" else [])
    project.forget(*{"base": ["base", "system"]}.get(step, [step]))
    earlier = set(project.remains())

    def has_started():
        logs = (path / "build.log" for path in set(project.remains()) - earlier)
        return any(log.exists() and f"[{step}] started" in log.read_text() for log in logs)

    with project.start() as build:
        assert wait_for(lambda: build.poll() is not None or has_started(), 600)
        time.sleep(1 if step == "user" else 0.15)
        build.send_signal(how)
        errors = build.communicate(timeout=120)[1]
    assert build.returncode == (-how if how == signal.SIGKILL else 128 + how), errors
    assert "Traceback" not in errors
    assert wait_for(lambda: not project.processes(), 20), project.processes()
    assert project.link.resolve() == good and in_sif(good / "image.sif", "nvcc", "--version").returncode == 0
    assert bool(project.remains()) == (how == signal.SIGKILL)
    project.build()
    assert not project.remains()


def test_a_failed_step_is_shown_and_the_next_build_resumes_there(project):
    good = project.link.resolve()
    failed = project.build(check=False, pip=["tabulate==0.9.0"], commands=["echo the last words; exit 7"])
    assert failed.returncode == 1 and "The step `user` failed" in failed.stderr and "the last words" in failed.stderr
    assert "the last words" in (project.folder / f"images/.builds/{SMALL_NAME}.failed/build.log").read_text()
    assert project.link.resolve() == good
    resumed = project.build(pip=["tabulate==0.9.0"], commands=["true"]).stderr
    assert all(f"{step:<12}   cached" in resumed for step in ("system", "stack", "extras"))


def test_an_image_that_fails_its_smoke_test_is_not_published(project):
    good = project.link.resolve()
    failed = project.build(check=False, commands=["rm /usr/include/libaio.h"])
    assert failed.returncode == 1 and "error (libaio-missing)" in failed.stderr
    assert project.link.resolve() == good


def test_commands_that_ran_again_with_another_result_are_checked_again(project):
    """The spec is the same, and what its command fetches is not."""
    served = project.folder / "served"
    served.mkdir()
    (served / "setup.sh").write_text("true\n")
    with serving(partial(SimpleHTTPRequestHandler, directory=served)) as server:
        commands = [f"curl -fsS {server.url}/setup.sh | sh"]
        project.build(commands=commands)
        (served / "setup.sh").write_text("rm /usr/include/libaio.h\n")
        project.forget("user")
        failed = project.build(check=False, commands=commands, labels={"a": "b"})
    assert failed.returncode == 1 and "error (libaio-missing)" in failed.stderr


def damage(entry):
    """A copy, as the entry is a link to the shared cache's. Its size and time stay, so only its bytes can tell."""
    times, data = entry.stat(), bytearray(entry.read_bytes())
    data[len(data) // 2] ^= 4
    entry.unlink()
    entry.write_bytes(data)
    os.utime(entry, ns=(times.st_atime_ns, times.st_mtime_ns))


def test_no_damaged_piece_or_program_goes_into_an_image(project):
    project.build()
    made_from = (project.link / "pieces.txt").read_text().split()
    pieces = [path for path in project.cache.glob("layers/stack-*") if path.name[-64:] in made_from]
    piece = min(pieces, key=lambda path: path.stat().st_size)
    for entry in (piece, *project.cache.glob("layers/uv-*")):
        damage(entry)
    assert project.build(labels={"after": "damage"}).stderr.count("is damaged, and is made again") == 2
    assert sha256(piece) in (project.link / "pieces.txt").read_text().split()


def test_an_image_made_from_a_damaged_entry_is_made_again(small_build, tmp_path):
    project = Project(tmp_path)
    project.build()
    made_from = (project.link / "pieces.txt").read_text().split()
    (entry,) = (path for path in project.cache.glob("layers/toolkit-*") if path.name[-64:] in made_from)
    for other in project.cache.glob("*/*"):
        if other.parent.name != "tools" and other.name[-64:] not in made_from:
            other.unlink()
    damage(entry)
    assert "up to date" in project.build().stderr
    assert entry.name in cudakiln("cache", "verify", cwd=tmp_path, check=False, **project.variables).stdout
    # The toolkit is made again here, and a private umask must not close it to those who run the image.
    usual = os.umask(0o077)
    try:
        assert "proved to be damaged" in project.build().stderr
    finally:
        os.umask(usual)
    closed = in_sif(
        project.link / "image.sif", "find", "/toolkit", "/cudakiln", "!", "-type", "l", "!", "-perm", "-o=r"
    )
    assert (closed.returncode, closed.stdout) == (0, "")
    assert "up to date" in project.build().stderr


def test_two_builds_of_one_name_and_a_prune(project):
    write_spec(project.folder, labels={"run": "together"})
    builds = [project.start(), project.start()]
    logs = project.folder / "images/.builds"
    assert wait_for(
        lambda: sum(log.read_text().count("cached") == 5 for log in logs.glob(".partial-*/build.log")) == 2, 120
    )
    saved = project.folder / "saved"
    subprocess.run(["cp", "-al", project.cache / "layers", saved], check=True)
    cudakiln("cache", "prune", "--max-size", "0", cwd=project.folder, **project.variables)
    for build in builds:
        errors = build.communicate()[1]
        assert build.returncode == 0, errors
    assert in_sif(project.link / "image.sif", "test_cuda", "--only", "libaio").returncode == 0
    subprocess.run(["cp", "-aln", f"{saved}/.", project.cache / "layers"], check=True)


def test_a_full_disk(small_build, tmp_path):
    """The output folder has room for one image and not for two."""
    size, build = int((small_build / "image.sif").stat().st_size * 1.5), shlex.join([*BUILD, "--no-smoke", "--json"])
    write_spec(tmp_path)
    script = f"""
        mkdir images && mount -t tmpfs -o size={size} none images && {build}
        readlink images/{SMALL_NAME} > before
        {build} --driver 575.57.08 > failure.json
        readlink images/{SMALL_NAME} > after; ls -A images/.builds > left
        mount -o remount,size={size * 2} images && {build} --driver 575.57.08
    """
    done = subprocess.run(
        ["unshare", "--user", "--map-root-user", "--mount", "sh", "-c", script],
        cwd=tmp_path,
        env=cudakiln_environment(),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert json.loads((tmp_path / "failure.json").read_text())["error"]["cause"] == "no-space"
    assert (tmp_path / "before").read_text() == (tmp_path / "after").read_text() != ""
    assert ".partial" not in (tmp_path / "left").read_text()
