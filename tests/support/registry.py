"""A real container registry on loopback: Debian's docker-registry.

Import the fixture `registry` or `private_registry` into a test module, or use `running_registry` directly.
"""

import contextlib
import ctypes
import hashlib
import json
import socket
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import pytest
import requests
from support.building import need_program

LOGIN = ("builder", "registry-s3cret")
_OCI = "application/vnd.oci.image"
_ARCHITECTURES = ("arm64", "amd64")


@dataclass(frozen=True)
class Registry:
    # host:port. It speaks plain HTTP.
    address: str
    login: tuple[str, str] | None
    # One line a request.
    log: Path

    @property
    def url(self):
        return f"http://{self.address}"

    def request(self, method, path, **options):
        """`path` is below /v2/, or a whole URL."""
        with requests.Session() as session:
            session.trust_env = False
            url = path if "://" in path else f"{self.url}/v2/{path}"
            return session.request(method, url, auth=self.login, timeout=120, **options)

    def push_root(self, repository, tag, layer, tar_digest):
        """Publish a gzipped root file system as public bases are: an index, with another architecture listed first."""
        manifests = []
        for architecture in _ARCHITECTURES:
            config = {
                "architecture": architecture,
                "os": "linux",
                "config": {"Cmd": ["/bin/bash"]},
                "rootfs": {"type": "layers", "diff_ids": [f"sha256:{tar_digest}"]},
            }
            parts = {
                "config": self._blob(repository, json.dumps(config).encode(), "config.v1+json"),
                "layers": [self._blob(repository, Path(layer).read_bytes(), "layer.v1.tar+gzip")],
            }
            manifest = self._manifest(repository, None, "manifest.v1+json", parts)
            manifests.append(manifest | {"platform": {"architecture": architecture, "os": "linux"}})
        return self._manifest(repository, tag, "index.v1+json", {"manifests": manifests})["digest"]

    def _blob(self, repository, data, kind):
        descriptor = _descriptor(data, kind)
        if not self.request("HEAD", f"{repository}/blobs/{descriptor['digest']}").ok:
            upload = self.request("POST", f"{repository}/blobs/uploads/").headers["Location"]
            self.request("PUT", upload, params={"digest": descriptor["digest"]}, data=data).raise_for_status()
        return descriptor

    def _manifest(self, repository, tag, kind, parts):
        data = json.dumps({"schemaVersion": 2, "mediaType": f"{_OCI}.{kind}", **parts}).encode()
        descriptor = _descriptor(data, kind)
        path = f"{repository}/manifests/{tag or descriptor['digest']}"
        self.request("PUT", path, data=data, headers={"Content-Type": descriptor["mediaType"]}).raise_for_status()
        return descriptor


def _descriptor(data, kind):
    return {"mediaType": f"{_OCI}.{kind}", "size": len(data), "digest": "sha256:" + hashlib.sha256(data).hexdigest()}


def free_port():
    """A loopback port that nothing listens on."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def _bcrypt(password):
    """The only hash that the registry reads. Python's own crypt module is gone from 3.13."""
    crypt = ctypes.CDLL("libcrypt.so.1").crypt
    crypt.restype = ctypes.c_char_p
    return crypt(password.encode(), b"$2b$04$" + b"." * 22).decode()


@contextlib.contextmanager
def running_registry(folder, login=None):
    program, folder = need_program("docker-registry"), Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    registry = Registry(f"127.0.0.1:{free_port()}", login, folder / "registry.log")
    config = {
        "version": "0.1",
        "log": {"level": "error"},
        "storage": {"filesystem": {"rootdirectory": str(folder / "storage")}, "delete": {"enabled": True}},
        "http": {"addr": registry.address, "secret": "for-tests"},
    }
    if login:
        (folder / "htpasswd").write_text(f"{login[0]}:{_bcrypt(login[1])}\n")
        config["auth"] = {"htpasswd": {"realm": "tests", "path": str(folder / "htpasswd")}}
    (folder / "config.yaml").write_text(json.dumps(config))
    with registry.log.open("w") as log:
        server = subprocess.Popen([program, "serve", folder / "config.yaml"], stdout=log, stderr=log, env={})
    try:
        _wait_for(registry, server)
        yield registry
    finally:
        server.kill()
        server.wait()


def _wait_for(registry, server):
    deadline = time.monotonic() + 60
    while server.poll() is None and time.monotonic() < deadline:
        with contextlib.suppress(requests.ConnectionError):
            return registry.request("GET", "").raise_for_status()
        time.sleep(0.05)
    raise AssertionError(f"The registry did not start:\n{registry.log.read_text()}")


@pytest.fixture(scope="module")
def registry(tmp_path_factory):
    with running_registry(tmp_path_factory.mktemp("registry")) as running:
        yield running


@pytest.fixture(scope="module")
def private_registry(tmp_path_factory):
    with running_registry(tmp_path_factory.mktemp("registry"), LOGIN) as running:
        yield running
