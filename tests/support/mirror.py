"""A site on loopback: a mirror with a password and a private authority, and a proxy with a password.

Both pass requests on to the package sources that this host is set up with, and to nothing else.
"""

import base64
import contextlib
import functools
import re
import select
import socket
import ssl
import subprocess
from http.server import BaseHTTPRequestHandler
from urllib.parse import quote, urlsplit

import requests
from support.building import need, need_program
from support.loopback import serving

from cudakiln.catalog import Catalog
from cudakiln.engines.session import open_context
from cudakiln.host.site import debian_archive
from cudakiln.model.spec import Spec
from cudakiln.plan.planner import make_plan
from cudakiln.sources.indexes import Indexes

USER = "site-user"
# With what a shell, a URL, sed and apt's password file each trip over.
PASSWORD = "k1ln\"p@ss/w:rd#&$'7q"
_BASIC = "Basic " + base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()
SECRETS = (PASSWORD, quote(PASSWORD, safe=""), _BASIC.removeprefix("Basic "))


@functools.cache
def host_sources():
    from rattler import Channel

    with open_context(Catalog()) as context:
        settings, index = context.settings, Indexes(make_plan(Spec(), context.catalog), context).url("pypi")
    need(debian_archive(settings), "this host's apt has no Debian archive")
    return {
        "/debian": debian_archive(settings),
        "/debian-security": debian_archive(settings, security=True) or debian_archive(settings) + "-security",
        "/conda": settings.mirrors.get("conda") or Channel("conda-forge").base_url.rstrip("/").rpartition("/")[0],
        "/simple": index,
    }


def private_authority(folder):
    """Leaves ca.pem in `folder`, and returns a server's TLS context for 127.0.0.1."""
    new = [need_program("openssl"), "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
    authority = "-subj /CN=site -addext keyUsage=keyCertSign -keyout ca.key -out ca.pem"
    server = "-subj /CN=mirror -CA ca.pem -CAkey ca.key -keyout server.key -out server.pem"
    server += " -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
    for words in (authority, server):
        subprocess.run([*new, *words.split()], cwd=folder, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "server.pem", folder / "server.key")
    return context


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def answer(self, status, body=b"", headers=()):
        self.send_response(status)
        for name, value in (dict(headers) | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def relay(self, url, rewrite=bytes):
        asked = {name: self.headers[name] for name in ("Accept", "Range") if name in self.headers}
        got = requests.get(url, headers=asked | {"Accept-Encoding": "identity"}, timeout=180)
        self.server.served.append((self.headers.get("User-Agent", ""), self.path))
        kept = {name: got.headers[name] for name in ("Content-Type", "Content-Range") if name in got.headers}
        self.answer(got.status_code, rewrite(got.content), kept)


class _Mirror(Handler):
    def do_GET(self):
        if self.headers.get("Authorization") != _BASIC:
            return self.answer(401, headers={"WWW-Authenticate": 'Basic realm="site"'})
        route = "/" + self.path.split("/")[1]
        if route not in self.server.routes:
            return self.answer(404)
        url = self.server.routes[route] + self.path.removeprefix(route)
        return self.relay(url, self._own_links if route == "/simple" else bytes)

    do_HEAD = do_GET

    def _own_links(self, page):
        """An index lists its files on a host of their own."""

        def route(link):
            name = "/files-" + link[2].decode().replace(":", "-")
            self.server.routes[name] = (link[1] + link[2]).decode()
            return f"{self.server.url}{name}".encode()

        return re.sub(rb'(?:(?<=href=")|(?<="url":")|(?<="url": "))(https?://)([^/"]+)', route, page)


class _Proxy(Handler):
    def _admits(self, url):
        if self.headers.get("Proxy-Authorization") != _BASIC:
            return self.answer(407, headers={"Proxy-Authenticate": 'Basic realm="site"'})
        return urlsplit(url).hostname in self.server.hosts or self.answer(403)

    def do_GET(self):
        if self._admits(self.path):
            self.relay(self.path)

    def do_CONNECT(self):
        if not self._admits(f"//{self.path}"):
            return
        self.server.served.append(("CONNECT", self.path))
        host, _, port = self.path.rpartition(":")
        self.close_connection = True
        with socket.create_connection((host, int(port))) as far, contextlib.suppress(OSError):
            self.wfile.write(b"HTTP/1.1 200 Connected\r\n\r\n")
            other = {far: self.connection, self.connection: far}
            while ready := select.select(list(other), [], [], 180)[0]:
                if not (data := ready[0].recv(2**16)):
                    break
                other[ready[0]].sendall(data)


def mirror(folder):
    return serving(_Mirror, private_authority(folder), routes=dict(host_sources()))


def proxy():
    sources = host_sources()
    # An index lists its files on a host of their own.
    files = re.findall(r'href="(https?://[^"]+)', requests.get(f"{sources['/simple']}/six/", timeout=60).text)
    return serving(_Proxy, hosts={urlsplit(url).hostname for url in (*sources.values(), *files)})
