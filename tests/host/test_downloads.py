import hashlib
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler

import pytest
from support.loopback import serving

from cudakiln.engines.session import open_context
from cudakiln.host.cache_marks import entries
from cudakiln.model.errors import KilnError
from cudakiln.model.lock import Package
from cudakiln.sources.fetch import download

DATA = bytes(range(256)) * 12_000


@pytest.fixture
def serve():
    """A server that answers each request in the next of the given ways."""
    ways, starts = [], []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            way = ways.pop(0)
            start = int(self.headers.get("Range", "bytes=0-")[6:-1]) if way == "resume" else 0
            starts.append(start)
            self.send_response({"busy": 503, "resume": 206}.get(way, 200))
            self.send_header("Content-Length", str(len(DATA) - start))
            self.end_headers()
            self.wfile.write(DATA[start : {"drop": len(DATA) // 2, "busy": 0}.get(way)])

        def log_message(self, *_):
            pass

    with serving(Handler) as server:
        yield lambda *more: (ways.extend(more), (f"{server.url}/a.whl", starts))[1]


@pytest.fixture
def context(kiln, catalog):
    with open_context(catalog) as opened:
        yield opened


def package(data=DATA):
    return Package("a", "1", "stack", "pypi", "pypi", "a.whl", hashlib.sha256(data).hexdigest())


@pytest.mark.parametrize("ways", [("drop", "resume"), ("drop", "whole"), ("busy", "whole")])
def test_a_download_is_retried(serve, context, ways):
    url, starts = serve(*ways)
    assert download(url, package(), context).read_bytes() == DATA
    assert (starts[-1] > 0) == ("resume" in ways)


@pytest.mark.parametrize(
    ("ways", "data", "cause"),
    [(["drop"] * 4, DATA, "network-unreachable"), (["whole"], b"other", "hash-mismatch")],
    ids=["dropped", "changed"],
)
def test_a_bad_download_never_enters_the_cache(serve, context, ways, data, cause):
    with pytest.raises(KilnError) as caught:
        download(serve(*ways)[0], package(data), context)
    assert caught.value.cause == cause
    assert not entries(context.store.main.root, "downloads")


@pytest.mark.parametrize("stalls", ["before the headers", "in the body"])
def test_a_stop_does_not_wait_for_a_stalled_download(context, stalls):
    released = threading.Event()

    class Stalled(BaseHTTPRequestHandler):
        def do_GET(self):
            if stalls == "in the body":
                self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 100\r\n\r\nhalf")
            threading.Timer(0.1, context.children.stop).start()
            released.wait()

    with serving(Stalled) as server, ThreadPoolExecutor() as pool:
        try:
            error = pool.submit(download, server.url, package(), context).exception(timeout=20)
        finally:
            released.set()
    assert error.cause == "interrupted"
