"""The files that a page of a package index lists."""

import contextlib
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING
from urllib.parse import unquote, urljoin

from packaging.utils import canonicalize_name, parse_sdist_filename
from packaging.version import Version

from cudakiln.formats.credentials import without_credentials
from cudakiln.model.errors import KilnError

if TYPE_CHECKING:
    import requests


@dataclass(frozen=True)
class IndexFile:
    name: str
    url: str
    sha256: str | None
    size: int = 0
    yanked: bool = False
    requires_python: str | None = None
    # The server gives its metadata apart, as PEP 658 describes.
    has_metadata: bool = False
    # The day, such as 2022-07-10. Empty where the index does not say.
    uploaded: str = ""

    @property
    def is_wheel(self) -> bool:
        return self.name.endswith(".whl")

    @cached_property
    def version(self) -> Version | None:
        with contextlib.suppress(ValueError):
            return Version(self.name.split("-")[1]) if self.is_wheel else parse_sdist_filename(self.name)[1]
        return None

    @cached_property
    def project(self) -> str:
        return canonicalize_name(self.name.partition("-")[0] if self.is_wheel else self.name.rpartition("-")[0])


def by_release(files: Iterable[IndexFile]) -> dict[Version, list[IndexFile]]:
    releases: dict[Version, list[IndexFile]] = {}
    for file in files:
        if file.version:
            releases.setdefault(file.version, []).append(file)
    return releases


def files_on_page(response: "requests.Response", project: str) -> list[IndexFile]:
    """Of a project's page, in JSON or HTML."""
    if "json" in response.headers.get("Content-Type", ""):
        with contextlib.suppress(ValueError, LookupError, TypeError):
            return _json_files(response)
        raise not_an_index(response.url)
    files = links_on_page(response)
    is_empty_listing = project in canonicalize_name(response.text) and "<form" not in response.text.lower()
    if not files and not is_empty_listing:
        raise not_an_index(response.url)
    return files


def links_on_page(response: "requests.Response") -> list[IndexFile]:
    from pypi_simple import DistributionPackage, RepositoryPage

    files = []
    for link in RepositoryPage.from_html(response.text, response.url).links:
        package = DistributionPackage.from_link(link)
        # On a page of links, the text of one need not be the file's name.
        name = unquote(package.url.partition("?")[0].rpartition("/")[2])
        if re.search(r"\.(whl|tar\.\w+|zip|egg)$", name):
            digest, has_metadata = package.digests.get("sha256"), bool(package.has_metadata)
            day, python = str(link.attrs.get("data-upload-time", ""))[:10], package.requires_python
            files.append(IndexFile(name, package.url, digest, 0, package.is_yanked, python, has_metadata, day))
    return files


def not_an_index(url: str) -> KilnError:
    return KilnError(
        "download-failed",
        f"{without_credentials(url)} answered with a page that lists no packages.",
        "It may be a login or a proxy's own page. Check the URL, and `credentials` in the settings file.",
    )


def _json_files(response: "requests.Response") -> list[IndexFile]:
    """pypi-simple takes ten times as long over these, and a lock reads hundreds."""
    return [
        IndexFile(
            file["filename"],
            file["url"] if "://" in file["url"] else urljoin(response.url, file["url"]),
            file.get("hashes", {}).get("sha256"),
            file.get("size") or 0,
            bool(file.get("yanked")),
            file.get("requires-python"),
            bool(file.get("core-metadata")),
            (file.get("upload-time") or "")[:10],
        )
        for file in response.json()["files"]
    ]
