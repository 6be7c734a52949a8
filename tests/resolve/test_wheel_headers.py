import io
import random
import tarfile
import zipfile
from http.server import BaseHTTPRequestHandler

import pytest
from support.loopback import serving

from cudakiln.host.web import Web
from cudakiln.model.errors import KilnError
from cudakiln.model.settings import Settings
from cudakiln.sources.wheel_headers import save_headers


def wheel():
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        archive.writestr("nvidia/cublas/include/__init__.py", "")
        archive.writestr("nvidia/cublas/include/cublas.h", "int cublas;")
        archive.writestr("nvidia/cublas/lib/libcublas.so.11", random.Random(1).randbytes(8 * 10**6))
        archive.writestr("nvidia_cublas_cu11-11.dist-info/License.txt", "terms")
    return data.getvalue()


def saved(data, path, ranges):
    """Returns how many bytes the server sent."""
    sent = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            start, last = map(int, self.headers["Range"][6:].split("-")) if ranges else (0, len(data))
            body = data[start : last + 1]
            sent.append(len(body))
            self.send_response(206 if ranges else 200)
            self.send_header("Content-Range", f"bytes {start}-{last}/{len(data)}")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with serving(Handler) as server:
        save_headers(f"{server.url}/a.whl", path, Web(Settings()))
    return sum(sent)


def test_the_library_stays_on_the_server_and_a_server_without_ranges_gives_the_same_file(tmp_path):
    assert saved(wheel(), tmp_path / "parts", ranges=True) < 10**6
    saved(wheel(), tmp_path / "whole", ranges=False)
    assert (tmp_path / "parts").read_bytes() == (tmp_path / "whole").read_bytes()
    with tarfile.open(tmp_path / "parts") as tar:
        contents = {member.name: tar.extractfile(member).read() for member in tar}
    assert contents == {"headers-archive/include/cublas.h": b"int cublas;", "headers-archive/LICENSE": b"terms"}
    assert sorted(path.name for path in tmp_path.iterdir()) == ["parts", "whole"]


@pytest.mark.parametrize("ranges", [True, False])
def test_a_page_in_place_of_the_wheel_is_named(tmp_path, ranges):
    with pytest.raises(KilnError, match=r"a\.whl is damaged"):
        saved(b"<html>Please log in to the proxy first.</html>", tmp_path / "headers", ranges)
