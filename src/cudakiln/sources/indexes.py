"""Python package indexes: where they are, and which of a release's files suits the image."""

import contextlib
import re
import shutil
import sys
import threading
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from urllib.parse import quote

from packaging import tags
from packaging.metadata import RawMetadata
from packaging.utils import canonicalize_name, parse_wheel_filename
from packaging.version import Version

from cudakiln.host import process
from cudakiln.host.context import Context
from cudakiln.host.files import missing, sha256
from cudakiln.host.site import bare
from cudakiln.model.errors import KilnError
from cudakiln.model.lock import Package
from cudakiln.model.plan import Plan
from cudakiln.model.platform import admits_python
from cudakiln.model.requirement import Requirement
from cudakiln.sources.direct import archive_of
from cudakiln.sources.index_pages import IndexFile, by_release, files_on_page, links_on_page, not_an_index
from cudakiln.sources.remote_files import read_metadata

# Makers' own download sites, by their key under `mirrors`. A lock gives a file's path from here.
MAKERS = {"github": "https://github.com", "pyg": "https://data.pyg.org"}
NVIDIA_INDEX = "nvidia-pypi"


def uv_command(config: Path | None = None) -> list[str]:
    from uv import find_uv_bin

    return [find_uv_bin(), f"--config-file={config}" if config else "--no-config", "--no-python-downloads"]


def uv_environment(environment: Mapping[str, str]) -> dict[str, str]:
    """Without the host's wheel folders, constraints and toolkit, none of which may shape a lock."""
    prefixes = ("UV_", "PIP_", "CUDA", "CONDA", "PYTHON", "VIRTUAL_ENV", "DS_", "RUST_LOG")
    return {name: value for name, value in environment.items() if not name.startswith(prefixes)}


@dataclass
class Answers:
    """What the indexes have said in this run. It holds for any plan of one spec."""

    listings: dict[tuple[str, str], list[IndexFile]] = field(default_factory=dict)
    releases: dict[str, dict[Version, list[IndexFile]]] = field(default_factory=dict)
    metadata: dict[str, RawMetadata | None] = field(default_factory=dict)
    archives: dict[tuple[Requirement, str | None], tuple[Package, Path]] = field(default_factory=dict)
    public_index: str = ""
    guard: threading.Lock = field(default_factory=threading.Lock)


class Indexes:
    def __init__(self, plan: Plan, context: Context, answers: Answers | None = None) -> None:
        self.plan, self.context = plan, context
        self._answers = answers or Answers()

    def for_plan(self, plan: Plan) -> "Indexes":
        return Indexes(plan, self.context, self._answers)

    @cached_property
    def own(self) -> dict[str, str]:
        """The spec's indexes. PyTorch's is not among them: only torch and its companions come from there."""
        urls = [bare(url).rstrip("/") for url in self.plan.spec.indexes if "download.pytorch.org" not in url]
        return {f"index-{place}": url for place, url in enumerate(urls, 1)}

    @cached_property
    def links(self) -> dict[str, str]:
        """The spec's `find_links`. A maker's page is read from that maker's mirror, if the site has one."""
        places = [bare(place).removeprefix("file://") for place in self.plan.spec.find_links]
        for maker, root in MAKERS.items():
            places = [re.sub(rf"^{re.escape(root)}(?=/)", self.url(maker), place) for place in places]
        return {f"links-{number}": place for number, place in enumerate(places, 1)}

    @cached_property
    def _ranks(self) -> dict[tags.Tag, int]:
        return self.plan.platform.tags

    @cached_property
    def hides_after(self) -> str | None:
        """The project's date, if it counts here. Some mirrors don't say when a file was uploaded."""
        day = self.plan.brief.hides_after
        return day if day and any(file.uploaded for file in self.listing("pypi", "pip")) else None

    def is_in_time(self, file: IndexFile) -> bool:
        """As uv judges it, for which a file of no known date is too late."""
        return self.hides_after is None or "" < file.uploaded <= self.hides_after

    def url(self, source: str) -> str:
        mirrors: Mapping[str, str] = {str(key): url for key, url in self.context.settings.mirrors.items()}
        if source.startswith("pytorch-"):
            root = mirrors.get("pytorch") or self.context.catalog.frameworks["torch"].index
            return f"{root}/{source.removeprefix('pytorch-')}"
        if source == "pypi":
            return mirrors.get("pypi") or self._public_index()
        if source == NVIDIA_INDEX:
            return "https://pypi.nvidia.com"
        if source in MAKERS:
            return mirrors.get(source) or MAKERS[source]
        if place := self.own.get(source) or self.links.get(source):
            return place
        raise KilnError("lock-outdated", f"The lock uses {source}, which the spec no longer has.", "Use --upgrade.")

    def _public_index(self) -> str:
        with self._answers.guard:
            if not self._answers.public_index:
                command = [*uv_command(), "pip", "compile", "--no-cache", "--emit-index-url", "--no-header"]
                environment = uv_environment(self.context.children.environment)
                result = process.capture([*command, "--python", sys.executable, "-"], env=environment)
                self._answers.public_index = result.stdout.split()[1]
        return self._answers.public_index

    def listing(self, source: str, project: str) -> list[IndexFile]:
        if source in self.links:
            return [file for file in self.linked_files(self.links[source]) if file.project == project]
        if (source, project) not in self._answers.listings:
            self._answers.listings[source, project] = self._read_project(source, project)
        return self._answers.listings[source, project]

    def _read_project(self, source: str, project: str) -> list[IndexFile]:
        url = f"{self.url(source)}/{project}/"
        headers = {"Accept": "application/vnd.pypi.simple.v1+json, text/html;q=0.1"}
        # An index that we chose unasked has a fallback, which should not be waited for.
        attempts = {"attempts": 1} if source == NVIDIA_INDEX else {}
        response = self.context.web.request(url, headers=headers, **attempts)
        # PyTorch's index is a bucket, which forbids what it does not have.
        if response.status_code == 404 or (response.status_code == 403 and source.startswith("pytorch-")):
            return []
        return files_on_page(response if response.ok else self.context.web.get(url, headers=headers), project)

    def linked_files(self, place: str) -> list[IndexFile]:
        """The archives in a folder, or that a page links to."""
        if ("links", place) not in self._answers.listings:
            if "://" in place:
                files = links_on_page(self.context.web.get(place))
                if not files:
                    raise not_an_index(place)
            elif Path(place).is_dir():
                files = [IndexFile(path.name, str(path), None) for path in sorted(Path(place).iterdir())]
            else:
                raise missing(Path(place))
            self._answers.listings["links", place] = [file for file in files if file.version]
        return self._answers.listings["links", place]

    def home_of(self, project: str, version: str | None = None) -> str:
        """As uv chooses: a link to that very version, or else the first index that has the project."""
        for source in self.links if version else ():
            if any(
                file.version == Version(str(version)) and self.suits(file) for file in self.listing(source, project)
            ):
                return source
        return next((source for source in self.own if self.listing(source, project)), "pypi")

    def files_of(self, project: str) -> list[IndexFile]:
        """All that the solver can choose from."""
        # In thop-0.0.22-421392844089.tar.gz, what looks like the version is only its end.
        listed, name = self.listing(self.home_of(project), project), canonicalize_name(project)
        return [file for file in listed if file.version and file.project == name] + self.linked(project)

    def releases_of(self, project: str) -> dict[Version, list[IndexFile]]:
        if project not in self._answers.releases:
            self._answers.releases[project] = by_release(self.files_of(project))
        return self._answers.releases[project]

    def linked(self, project: str) -> list[IndexFile]:
        return [file for source in self.links for file in self.listing(source, project)]

    def metadata(self, project: str, version: Version) -> RawMetadata | None:
        """From one of the release's wheels, if it has any."""
        wheels = [file for file in self.releases_of(project).get(version, ()) if file.is_wheel]
        file = max(wheels, key=lambda file: (self.suits(file), "linux" in file.name), default=None)
        if file and file.url not in self._answers.metadata:
            self._answers.metadata[file.url] = read_metadata(
                file.url, self.context.web, file.size, is_served_apart=file.has_metadata
            )
        return self._answers.metadata[file.url] if file else None

    def package(
        self, layer: str, name: str, version: str, source: str, prefer: Collection[Package] = (), *, sdist: bool = False
    ) -> Package:
        """The best file of a release. One that was locked before stays, if it suits, so that bases share layers."""
        for old in prefer:
            same = (old.kind, old.name, old.version, old.source) == ("pypi", name, version, source)
            if same and self.rank(old.file, sdist=sdist) is not None:
                return Package(name, version, layer, "pypi", source, old.file, old.sha256, old.size)
        wanted = Version(version)
        release = [file for file in self.listing(source, name) if file.version == wanted]
        ranked = [
            (rank, file.name, file) for file in release if (rank := self.rank(file.name, sdist=sdist)) is not None
        ]
        if not ranked:
            kind = "source archive" if sdist else f"file for Python {self.plan.python} on {self.plan.base.name}"
            raise KilnError("unsolvable", f"{source} has no {kind} of {name} {version}.", "Ask for another version.")
        file = min(ranked, key=lambda item: item[:2])[2]
        digest, size = (file.sha256, file.size) if file.sha256 else self.take(file.url)
        return Package(name, version, layer, "pypi", source, file.name, digest, size)

    def archive(self, source: Requirement, revision: str | None) -> tuple[Package, Path]:
        """A git repository, URL or path, which is fetched and packed once however many plans are tried."""
        date = self.plan.brief.date
        day = None if date is None or source.key in date.unbound else self.plan.brief.hides_after
        if (source, revision) not in self._answers.archives:
            self._answers.archives[source, revision] = archive_of(source, self.context, revision, day)
        return self._answers.archives[source, revision]

    def take(self, place: str) -> tuple[str, int]:
        """Put a file whose hash no index states in the cache. Returns the hash and the size."""
        path = self.context.store.temporary()
        if "://" in place:
            digest = self.context.web.download(place, path)
        else:
            digest = sha256(Path(shutil.copyfile(place, path)))
        return digest, self.context.store.put("downloads", digest, path, digest).stat().st_size

    def place_of(self, source: str, project: str, file_name: str) -> str:
        if source in MAKERS:
            return f"{self.url(source)}/{quote(file_name)}"
        for file in self.listing(source, project):
            if file.name == file_name:
                return file.url
        raise KilnError("download-failed", f"{source} no longer lists {file_name}.", "Lock again with --upgrade.")

    def suits(self, file: IndexFile) -> bool:
        """Whether the image's Python can install it."""
        return self.rank(file.name) is not None and admits_python(file.requires_python or "", self.plan.python)

    def rank(self, file_name: str, *, sdist: bool = False) -> int | None:
        """Smaller is better, and None does not suit."""
        ranks = self._ranks
        if not file_name.endswith(".whl"):
            worst = len(ranks)
            return worst + 1 if file_name.endswith(".zip") else worst
        return None if sdist else min((ranks[tag] for tag in _tags_of(file_name) if tag in ranks), default=None)


@cache
def _tags_of(wheel: str) -> frozenset[tags.Tag]:
    with contextlib.suppress(ValueError):
        return parse_wheel_filename(wheel)[3]
    return frozenset()
