"""A folder of repositories served on loopback behind a login, and the keys that sign what is in it."""

import base64
import contextlib
import subprocess
import tempfile
from dataclasses import dataclass
from functools import partial
from http.server import SimpleHTTPRequestHandler
from pathlib import Path

from support.building import need_program
from support.loopback import serving

# With the characters that mean something to a URL, to sed and to the shell.
USER, PASSWORD = "site", "hunter2-&,#$/%@:x"


def run(*words, **options):
    done = subprocess.run([str(word) for word in words], capture_output=True, text=True, **options)
    assert done.returncode == 0, f"{words[0]} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}"
    return done.stdout


def write(path, text, mode=0o644):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    path.write_text(text)
    path.chmod(mode)


@dataclass(frozen=True)
class Mirror:
    folder: Path
    address: str

    def url(self, path):
        return f"http://{self.address}/{path}"


class _Handler(SimpleHTTPRequestHandler):
    def send_head(self):
        if self.headers["Authorization"] == "Basic " + base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode():
            return super().send_head()
        self.send_response(401)
        self.send_header("WWW-Authenticate", 'Basic realm="mirror"')
        self.send_header("Content-Length", "0")
        return self.end_headers()

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def running_mirror(folder):
    with serving(partial(_Handler, directory=folder)) as server:
        yield Mirror(folder, server.url.removeprefix("http://"))


@dataclass(frozen=True)
class Key:
    home: str
    name: str

    def gpg(self, *words):
        return run("gpg", "--homedir", self.home, "--batch", "--yes", "--local-user", self.name, *words)

    def export(self, path, armor=True):
        path.parent.mkdir(parents=True, exist_ok=True)
        self.gpg("--output", path, *["--armor"] * armor, "--export", self.name)
        return path


@contextlib.contextmanager
def signing_keys(*names):
    need_program("gpg")
    # The agent's socket is in this folder, so its path must be short.
    with tempfile.TemporaryDirectory() as home:
        try:
            keys = {name: Key(home, f"{name}@example.org") for name in names}
            for key in keys.values():
                key.gpg("--passphrase", "", "--quick-generate-key", key.name, "rsa2048", "sign", "never")
            yield keys
        finally:
            run("gpgconf", "--homedir", home, "--kill", "all")
