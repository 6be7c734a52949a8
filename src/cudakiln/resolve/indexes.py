"""Python package indexes: where they are, and which of a release's files suits the image."""

import contextlib
import os
import sys
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache, cached_property
from html.parser import HTMLParser
from urllib.parse import unquote, urldefrag, urljoin

from packaging import tags
from packaging.utils import parse_sdist_filename, parse_wheel_filename
from packaging.version import Version

from cudakiln.host import process
from cudakiln.host.site import bare
from cudakiln.model.errors import KilnError
from cudakiln.model.lock import Package
from cudakiln.model.plan import Plan
from cudakiln.resolve.context import Context


@dataclass(frozen=True)
class File:
    name: str
    url: str
    sha256: str | None
    size: int = 0
    yanked: bool = False

    @property
    def version(self) -> Version | None:
        with contextlib.suppress(ValueError):
            return (parse_wheel_filename if self.name.endswith(".whl") else parse_sdist_filename)(self.name)[1]
        return None


def uv_command() -> list[str]:
    from uv import find_uv_bin

    return [find_uv_bin(), "--no-config", "--no-python-downloads"]


def uv_environment() -> dict[str, str]:
    """Without the host's wheel folders, constraints and toolkit, none of which may shape a lock."""
    prefixes = ("UV_", "PIP_", "CUDA", "CONDA", "PYTHON", "VIRTUAL_ENV", "DS_")
    return {name: value for name, value in os.environ.items() if not name.startswith(prefixes)}


@cache
def _public_index() -> str:
    command = [*uv_command(), "pip", "compile", "--no-cache", "--emit-index-url", "--no-header"]
    result = process.capture([*command, "--python", sys.executable, "-"], env=uv_environment())
    return result.stdout.split()[1]


class Indexes:
    def __init__(self, plan: Plan, context: Context) -> None:
        self.plan, self.context = plan, context
        self._listings: dict[tuple[str, str], list[File]] = {}

    @cached_property
    def own(self) -> dict[str, str]:
        """The spec's indexes. PyTorch's is not among them: only torch and its companions come from there."""
        urls = [bare(url).rstrip("/") for url in self.plan.spec.indexes if "download.pytorch.org" not in url]
        return {f"index-{place}": url for place, url in enumerate(urls, 1)}

    def url(self, source: str) -> str:
        mirrors = self.context.settings.mirrors
        if source.startswith("pytorch-"):
            root = mirrors.get("pytorch") or self.context.catalog.table("frameworks")["torch"]["index"]
            return f"{root}/{source.removeprefix('pytorch-')}"
        if source == "pypi":
            return mirrors.get("pypi") or _public_index()
        if source not in self.own:
            raise KilnError("lock-outdated", f"The lock uses {source}, which the spec no longer has.", "Use --upgrade.")
        return self.own[source]

    def listing(self, source: str, project: str) -> list[File]:
        if (source, project) not in self._listings:
            url = f"{self.url(source)}/{project}/"
            headers = {"Accept": "application/vnd.pypi.simple.v1+json, text/html;q=0.1"}
            response = self.context.web.request(url, headers=headers)
            if response.status_code == 404:
                return []
            response = response if response.ok else self.context.web.get(url, headers=headers)
            if "json" in response.headers.get("Content-Type", ""):
                files = [
                    File(
                        file["filename"],
                        urljoin(response.url, file["url"]),
                        file.get("hashes", {}).get("sha256"),
                        file.get("size") or 0,
                        bool(file.get("yanked")),
                    )
                    for file in response.json()["files"]
                ]
            else:
                files = _Anchors.of(response.text, response.url)
            self._listings[source, project] = files
        return self._listings[source, project]

    def home_of(self, project: str) -> str:
        """The first index that has the project, as uv chooses."""
        return next((source for source in self.own if self.listing(source, project)), "pypi")

    def package(
        self, layer: str, name: str, version: str, source: str, prefer: Collection[Package] = (), sdist: bool = False
    ) -> Package:
        """The best file of a release. One that was locked before stays, if it suits, so that bases share layers."""
        for old in prefer:
            same = (old.kind, old.name, old.version, old.source) == ("pypi", name, version, source)
            if same and self._rank(old.file, sdist) is not None:
                return Package(name, version, layer, "pypi", source, old.file, old.sha256, old.size)
        release = [file for file in self.listing(source, name) if file.version == Version(version)]
        ranked = [(rank, file.name, file) for file in release if (rank := self._rank(file.name, sdist)) is not None]
        if not ranked:
            kind = "source archive" if sdist else f"file for Python {self.plan.python} on {self.plan.base.name}"
            raise KilnError("unsolvable", f"{source} has no {kind} of {name} {version}.", "Ask for another version.")
        file = min(ranked, key=lambda item: item[:2])[2]
        digest = file.sha256
        if digest is None:
            path = self.context.store.temporary()
            digest = self.context.web.download(file.url, path)
            self.context.store.put("downloads", digest, path, digest)
        return Package(name, version, layer, "pypi", source, file.name, digest, file.size)

    def _rank(self, file_name: str, sdist: bool) -> int | None:
        if not file_name.endswith(".whl"):
            return len(self._tags) + file_name.endswith(".zip")
        ranks = [self._tags[tag] for tag in parse_wheel_filename(file_name)[3] if tag in self._tags]
        return None if sdist else min(ranks, default=None)

    @cached_property
    def _tags(self) -> dict[tags.Tag, int]:
        arch, python = self.plan.target.arch, Version(self.plan.python)
        platforms = []
        for minor in range(Version(self.plan.base.glibc).minor, 4, -1):
            legacy = {17: "manylinux2014", 12: "manylinux2010", 5: "manylinux1"}.get(minor)
            platforms += [f"manylinux_2_{minor}_{arch}", *([f"{legacy}_{arch}"] if legacy else [])]
        platforms.append(f"linux_{arch}")
        interpreter = f"cp{python.major}{python.minor}"
        ordered = [
            *tags.cpython_tags(python.release, [interpreter], platforms),
            *tags.compatible_tags(python.release, interpreter, platforms),
        ]
        return {tag: rank for rank, tag in enumerate(dict.fromkeys(ordered))}


class _Anchors(HTMLParser):
    def __init__(self, page_url: str) -> None:
        super().__init__()
        self.page_url = page_url
        self.files: list[File] = []

    @classmethod
    def of(cls, page: str, page_url: str) -> list[File]:
        parser = cls(page_url)
        parser.feed(page)
        return parser.files

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        attributes = dict(attrs)
        if tag == "a" and (href := attributes.get("href")):
            url, fragment = urldefrag(urljoin(self.page_url, href))
            digest = fragment.removeprefix("sha256=") if fragment.startswith("sha256=") else None
            name = unquote(url.partition("?")[0].rpartition("/")[2])
            self.files.append(File(name, url, digest, yanked="data-yanked" in attributes))
