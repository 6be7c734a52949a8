"""A registry that hands out tokens as Docker Hub does: https://distribution.github.io/distribution/spec/auth/token/"""

import base64
import hashlib
import json
from http.server import BaseHTTPRequestHandler
from types import SimpleNamespace
from urllib.parse import parse_qs, urlsplit

import pytest
from support.loopback import serving

from cudakiln.host.web import Web
from cudakiln.model.errors import KilnError
from cudakiln.model.settings import Login, Settings
from cudakiln.sources.base import registry_digest

MANIFEST = b'{"schemaVersion": 2}'
SCOPE = "repository:library/ubuntu:pull,push"
LOGIN = Login("ann", "pässwörd€")


def digest(login=None, *, private=False, field="token", limited=None):
    class Hub(BaseHTTPRequestHandler):
        def do_GET(self):
            url, given = urlsplit(self.path), self.headers["Authorization"]
            if url.path == "/token":
                assert parse_qs(url.query) == {"service": ["hub"], "scope": [SCOPE]}
                right = "Basic " + base64.b64encode(f"{LOGIN.username}:{LOGIN.password}".encode()).decode()
                status = 429 if limited == "token" else 200 if given in (None, right) else 401
                self.answer(status, json.dumps({field: "member" if given else "guest"}).encode())
            elif given == "Bearer member" or (given == "Bearer guest" and not private):
                assert url.path == "/v2/library/ubuntu/manifests/22.04"
                self.answer(429 if limited == "manifest" else 200, MANIFEST)
            else:
                self.answer(401, b"{}")

        def answer(self, status, body):
            self.send_response(status)
            self.send_header("WWW-Authenticate", f'Bearer realm="{server.url}/token",service="hub",scope="{SCOPE}"')
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with serving(Hub) as server:
        settings = Settings(mirrors={"registry": server.url}, credentials={"127.0.0.1": login} if login else {})
        return registry_digest("ubuntu:22.04", SimpleNamespace(settings=settings, web=Web(settings)))


@pytest.mark.parametrize("case", [{}, {"field": "access_token"}, {"login": LOGIN, "private": True}])
def test_a_token_is_fetched_and_used(case):
    assert digest(**case) == "sha256:" + hashlib.sha256(MANIFEST).hexdigest()


@pytest.mark.parametrize(
    ("case", "cause"),
    [
        ({"private": True}, "login-refused"),
        ({"login": Login("ann", "wrong")}, "login-refused"),
        ({"limited": "manifest"}, "rate-limited"),
        ({"limited": "token"}, "rate-limited"),
    ],
)
def test_a_refusal_names_its_cause(case, cause):
    with pytest.raises(KilnError) as caught:
        digest(**case)
    assert caught.value.cause == cause
    assert "--from" in caught.value.fix
