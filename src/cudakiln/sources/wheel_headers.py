"""The headers of a CUDA library, taken out of NVIDIA's wheel on the server: under 1 MB of some 200.

The lock has the hash of the tar file that is made here, so the headers are checked though the wheel is never whole.
"""

import io
import re
import tarfile
import zipfile
import zlib
from pathlib import Path
from typing import IO

from cudakiln.host.web import Web
from cudakiln.model.errors import KilnError
from cudakiln.sources.remote_files import NoRanges, open_remote


def save_headers(url: str, archive: Path, web: Web) -> None:
    """Write the wheel's headers and licence as a tar file, in the layout of NVIDIA's own archives."""
    whole = archive.with_name(f"{archive.name}.whl")
    try:
        try:
            with open_remote(url, web) as wheel:
                _repack(wheel, archive)
        except NoRanges:
            web.download(url, whole)
            _repack(whole, archive)
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        name = url.rpartition("/")[2]
        raise KilnError("download-failed", f"{name} is damaged: {error}.", "Check `mirrors.pypi`.") from error
    finally:
        whole.unlink(missing_ok=True)


def _repack(file: IO[bytes] | Path, archive: Path) -> None:
    with zipfile.ZipFile(file) as wheel, tarfile.open(archive, "w", format=tarfile.USTAR_FORMAT) as tar:
        for member in wheel.infolist():
            if name := _place_of(member.filename):
                contents = wheel.read(member)
                entry = tarfile.TarInfo(f"headers-archive/{name}")
                entry.size = len(contents)
                tar.addfile(entry, io.BytesIO(contents))


def _place_of(member: str) -> str | None:
    if member.endswith(".dist-info/License.txt"):
        return "LICENSE"
    header = re.fullmatch(r"nvidia/\w+/(include/.+\.(?:h|hpp))", member)
    return header[1] if header else None
