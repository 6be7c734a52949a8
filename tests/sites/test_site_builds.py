"""Real builds behind a mirror, behind a proxy and offline, with both engines."""

import json
import os
import shutil
import subprocess
import uuid

import pytest
from support import mirror as site
from support.borrowing import PORTABLE, borrow
from support.building import SHARED_CACHE, SMALL, apptainer, cudakiln, write_spec
from support.docker_daemon import daemon_address, docker_build, docker_command

from cudakiln.build.docker.builder import DockerBuilder
from cudakiln.build.publish import history
from cudakiln.engines.sif import squashfs_offset
from cudakiln.engines.squashfs import find_squashfs

pytestmark = pytest.mark.image
NAME = "test-site"


class Site:
    """An output folder, settings and a cache of its own, so that what a test adds is really fetched."""

    def __init__(self, folder, engine):
        self.folder, self.engine, self.cache = folder, engine, folder / "cache"
        self.build_folder = folder / "images" / (f"{NAME}-docker" if engine == "docker" else NAME)
        self.cache.mkdir()
        (self.cache / "tools").symlink_to(SHARED_CACHE / "tools")

    def start_from_small_image(self):
        if self.engine == "docker":
            return docker_build(self.folder, "test-small", *SMALL, "--no-smoke", "--output", "seed")
        # micromamba is left to be fetched, so that something comes from the conda mirror.
        return borrow(self.cache, {"base", "system", *PORTABLE} - {"micromamba"})

    def build(self, settings, *words, check=True):
        (self.folder / "settings.yaml").write_text(json.dumps(settings))
        words = ("build", "--spec", "spec.yaml", "--name", NAME, "--engine", self.engine, *words)
        variables = {"CUDAKILN_CACHE_DIR": self.cache, "CUDAKILN_SETTINGS": self.folder / "settings.yaml"}
        return cudakiln(*words, cwd=self.folder, check=check, **variables)

    def in_image(self, *texts):
        """Which of them occur in any file of the SIF, or in any layer, history or configuration of the Docker image."""
        if self.engine == "docker":
            command = ["docker", "save", f"cudakiln:{NAME}"]
        else:
            sif = self.build_folder / "image.sif"
            unsquashfs = find_squashfs(apptainer()).folder / "unsquashfs"
            command = [unsquashfs, "-quiet", "-offset", str(squashfs_offset(sif)), "-pf", "-", sif]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as contents:
            found = _search(texts, stdin=contents.stdout)
        assert contents.returncode == 0
        return found

    def in_files(self, *texts):
        return _search(texts, "--recursive", self.folder / "images")


def _search(texts, *words, **options):
    patterns = [word for text in texts for word in ("-e", text)]
    command = ["grep", "--text", "--fixed-strings", "--only-matching", "--no-filename", *patterns, *words]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"LC_ALL": "C"}, **options)
    assert done.returncode < 2, done.stderr
    return set(done.stdout.splitlines())


@pytest.fixture(params=["apptainer", pytest.param("docker", marks=pytest.mark.full)])
def place(request, tmp_path, monkeypatch, small_build):
    if request.param == "docker":
        monkeypatch.setenv("DOCKER_HOST", daemon_address())
    yield Site(tmp_path, request.param)
    for build in history.builds(tmp_path / "images", f"{NAME}-docker"):
        docker_command("rmi", f"cudakiln:{NAME}", check=False)
        DockerBuilder().forget(build)
    shutil.rmtree(tmp_path)


def mirror_settings(mirror):
    return {
        "ca_bundle": "ca.pem",
        "mirrors": {"apt": f"{mirror.url}/debian", "conda": f"{mirror.url}/conda", "pypi": f"{mirror.url}/simple"},
        "credentials": {mirror.url.removeprefix("https://"): {"username": site.USER, "password": site.PASSWORD}},
    }


def clients_of(server):
    """Who fetched what: the first word of each client's name, and the first folder of the path."""
    return {(client.split("/")[0], path.split("/")[1].partition("-")[0]) for client, path in server.served}


@pytest.mark.parametrize("cold", [False, pytest.param(True, marks=pytest.mark.full)], ids=["warm", "cold"])
def test_a_mirrors_password_is_used_and_kept_nowhere(place, cold):
    marker = uuid.uuid4().hex
    commands = [
        "pip download --no-deps --dest /tmp/got iniconfig",
        # Careless, as a user's command may be.
        "env",
        f"echo {marker} | rev > /opt/marker",
    ]
    write_spec(place.folder, system_packages=["bc"], pip=["six"], commands=commands)
    if not cold:
        place.start_from_small_image()
    with site.mirror(place.folder) as mirror:
        settings = mirror_settings(mirror)
        done = place.build(settings, *["--no-cache"] * cold)
    wanted = {("Debian APT-HTTP", "debian"), ("pip", "files"), ("uv", "simple"), ("python-requests", "conda")}
    assert wanted <= clients_of(mirror)

    authority = (place.folder / "ca.pem").read_text().splitlines()[2]
    # The marker shows that the search sees the image's files.
    assert place.in_image(*site.SECRETS, mirror.url, authority, marker[::-1]) == {marker[::-1]}
    assert place.in_files(*site.SECRETS, "PIP_INDEX_URL=") == {"PIP_INDEX_URL="}
    assert not any(secret in done.stdout + done.stderr for secret in site.SECRETS)
    assert "127.0.0.1" not in (place.build_folder / "lock.yaml").read_text()

    # The mirror is gone now, so this can only come from the cache.
    packages = (place.build_folder / "packages.txt").read_text()
    write_spec(place.folder, system_packages=["bc"], pip=["six"], commands=commands, labels={"again": "offline"})
    assert json.loads(place.build(settings, "--offline", "--json").stdout)["built"]
    assert (place.build_folder / "packages.txt").read_text() == packages

    write_spec(place.folder, system_packages=["bc", "ed"], pip=["six"], commands=commands)
    refused = place.build(settings, "--offline", "--json", check=False)
    assert (refused.returncode, json.loads(refused.stdout)["error"]["cause"]) == (2, "offline")


@pytest.mark.full
def test_a_build_behind_a_proxy(place, small_build):
    write_spec(place.folder, system_packages=["bc"], commands=["env"])
    place.start_from_small_image()
    # With this lock only the system's packages are left to fetch, and the base's digest is not looked up.
    shutil.copy(small_build / "lock.yaml", place.folder / "lock.yaml")
    with site.proxy() as proxy:
        address = proxy.url.removeprefix("http://")
        login = {"username": site.USER, "password": site.PASSWORD}
        place.build({"proxy": address, "credentials": {address: login}})
    assert any("bc_" in path or client == "CONNECT" for client, path in proxy.served)
    assert place.in_image(*site.SECRETS, address, NAME) == {NAME}
    assert place.in_files(*site.SECRETS, "http_proxy=") == {"http_proxy="}


# A shipped lock spares the conda solve, unless there is --upgrade.
@pytest.mark.parametrize("source", ["/debian", pytest.param("/conda", marks=pytest.mark.full)])
def test_a_lock_behind_a_proxy(tmp_path, source):
    with site.proxy() as proxy:
        address = proxy.url.replace("://", f"://{site.USER}:{site.SECRETS[1]}@")
        variables = {"HTTP_PROXY": address, "HTTPS_PROXY": address, "http_proxy": "", "https_proxy": ""}
        cudakiln("lock", *SMALL, *["--upgrade"] * (source == "/conda"), cwd=tmp_path, **variables)
    reached = " ".join(path for _, path in proxy.served)
    assert all(url.split("/")[2] in reached for url in map(site.host_sources().get, (source, "/simple")))
    assert list(tmp_path.rglob("*lock.yaml"))


@pytest.mark.parametrize(
    ("changes", "cause"), [({"ca_bundle": None}, "certificate-untrusted"), ({"credentials": {}}, "login-refused")]
)
def test_a_mirror_that_turns_us_away(tmp_path, changes, cause):
    with site.mirror(tmp_path) as mirror:
        (tmp_path / "settings.yaml").write_text(json.dumps(mirror_settings(mirror) | changes))
        done = cudakiln(
            "lock", *SMALL, "--json", cwd=tmp_path, check=False, CUDAKILN_SETTINGS=tmp_path / "settings.yaml"
        )
    assert json.loads(done.stdout)["error"]["cause"] == cause
    assert not mirror.served
