"""Requirements that name a git repository, a URL or a local path. Each becomes one archive in the cache."""

import email
import gzip
import re
import shutil
import tarfile
import tempfile
import tomllib
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from packaging.utils import canonicalize_name

from cudakiln.host import process
from cudakiln.host.files import missing, tree_digest, walk
from cudakiln.host.site import bare
from cudakiln.model.errors import KilnError
from cudakiln.model.lock import Package, digest_of
from cudakiln.readers.credentials import without_credentials
from cudakiln.resolve.context import Context

_DIRECT = re.compile(r"(?:(?P<name>[\w.-]+)(?P<extras>\[[\w, .-]*\])?\s*@\s*)?(?P<place>(?:[a-z+]+://|/).*)")
_ARCHIVES = (".whl", ".tar.gz", ".zip")
# What working in a checkout leaves, which would otherwise change its hash.
_CLUTTER = re.compile(r"(^|/)(\.git|\.venv|__pycache__|[^/]*\.egg-info)(/|$)|^(build|dist|images)(/|$)")


@dataclass(frozen=True)
class Direct:
    name: str
    extras: str
    place: str

    @classmethod
    def parse(cls, requirement: str) -> "Direct | None":
        found = _DIRECT.fullmatch(requirement.strip())
        if found is None:
            return None
        place = (
            unquote(found["place"].removeprefix("file://")) if found["place"].startswith("file://") else found["place"]
        )
        if place.startswith("/") and not Path(place).exists():
            raise missing(Path(place))
        return cls(canonicalize_name(found["name"] or _name_of(place)), found["extras"] or "", place)

    @property
    def identity(self) -> str:
        """Changes when the lock has to."""
        if self.place.startswith("/"):
            return f"{self.name} {tree_digest(Path(self.place), _CLUTTER)}"
        return f"{self.name} {bare(without_credentials(self.place.removeprefix('git+')))}"

    @property
    def origin(self) -> str:
        """The lock's name for where it came from, which holds no URL."""
        if self.place.startswith("/"):
            return "local"
        return f"{'git' if self.place.startswith('git+') else 'url'}-{digest_of(self.identity)[:8]}"

    def archive(self, layer: str, context: Context, revision: str | None = None) -> tuple[Package, Path]:
        file, file_name = context.store.temporary(), unquote(urlsplit(self.place).path.rpartition("/")[2])
        if self.place.startswith("git+"):
            folder, revision = self._clone(context, revision)
            _pack(folder, file)
        elif "://" in self.place:
            context.web.download(self.place.partition("#")[0], file)
        elif Path(self.place).is_dir():
            _pack(Path(self.place), file)
        else:
            shutil.copyfile(self.place, file)
        suffix = next((suffix for suffix in _ARCHIVES if file_name.endswith(suffix)), ".tar.gz")
        if suffix != ".whl":
            file_name = f"{self.name.replace('-', '_')}{suffix}"
        path = context.store.put("downloads", "", file)
        version = metadata(path)[0] or (revision or path.name)[:12]
        return Package(
            self.name, version, layer, "direct", self.origin, file_name, path.name, path.stat().st_size, revision
        ), path

    def _clone(self, context: Context, revision: str | None) -> tuple[Path, str]:
        address, _, fragment = self.place.removeprefix("git+").partition("#")
        parts = urlsplit(address)
        path, _, reference = parts.path.partition("@")
        url = context.settings.with_login(bare(f"{parts.scheme}://{parts.netloc}{path}"))
        folder = Path(tempfile.mkdtemp(dir=context.scratch))
        for words in (
            ["clone", "--quiet", "--no-checkout", "--", url, "."],
            ["checkout", "--quiet", (revision or reference or "HEAD").lstrip("-"), "--"],
            ["submodule", "update", "--quiet", "--init", "--recursive"],
            ["rev-parse", "HEAD"],
        ):
            result = process.capture(["env", "GIT_TERMINAL_PROMPT=0", "git", *words], cwd=folder)
            if result.code:
                reason = context.settings.redact(result.stderr.strip()[-400:])
                raise KilnError(
                    "download-failed", f"git can't get {self.name}: {reason}", "Check its URL and revision."
                )
        inner = re.search(r"subdirectory=([\w/-]+)", fragment)
        return folder / inner[1].lstrip("/") if inner else folder, result.stdout.strip()


def _name_of(place: str) -> str:
    if egg := re.search(r"[#&]egg=([\w.-]+)", place):
        return egg[1]
    project = Path(place) / "pyproject.toml"
    if place.startswith("/") and project.is_file() and (name := _project_table(project.read_text()).get("name")):
        return str(name)
    last = urlsplit(place).path.partition("@")[0].rstrip("/").rpartition("/")[2]
    return re.sub(r"[^\w.-]", "-", re.split(r"-\d|\.git$|\.tar\.gz$|\.zip$", last)[0], flags=re.ASCII)


def _pack(folder: Path, file: Path) -> None:
    """The same bytes for the same contents."""
    with (
        file.open("wb") as raw,
        gzip.GzipFile("", "wb", 0, raw, mtime=0) as zipped,
        tarfile.open(fileobj=zipped, mode="w") as tar,
    ):
        for path in walk(folder, _CLUTTER):
            if path.is_file():
                member = tarfile.TarInfo(f"source/{path.relative_to(folder)}")
                member.size, member.mtime = path.stat().st_size, 946684800
                member.mode = 0o755 if path.stat().st_mode & 0o100 else 0o644
                with path.open("rb") as contents:
                    tar.addfile(member, contents)


def _top_file(archive: Path, pattern: str) -> str:
    """A file in the archive's one top folder, or nothing."""
    wanted = re.compile(rf"(\./)?[^/]+/({pattern})")
    if tarfile.is_tarfile(archive):
        with tarfile.open(archive) as tar:
            member = next((member for member in tar if member.isfile() and wanted.fullmatch(member.name)), None)
            contents = tar.extractfile(member) if member else None
            return contents.read().decode(errors="replace") if contents else ""
    if not zipfile.is_zipfile(archive):
        raise KilnError("download-failed", "A direct requirement is not a wheel or a source archive.", "Check its URL.")
    with zipfile.ZipFile(archive) as zipped:
        return next(
            (zipped.read(name).decode(errors="replace") for name in zipped.namelist() if wanted.fullmatch(name)), ""
        )


def _project_table(text: str, table: str = "project") -> dict[str, Any]:
    try:
        return dict(tomllib.loads(text).get(table, {}))
    except tomllib.TOMLDecodeError:
        return {}


def metadata(archive: Path) -> tuple[str | None, list[str]]:
    """The version and the requirements that an archive states, without running its code."""
    if text := _top_file(archive, "PKG-INFO|METADATA"):
        fields = email.message_from_string(text)
        return fields["Version"], [
            line for line in fields.get_all("Requires-Dist", []) if "extra" not in line.partition(";")[2]
        ]
    project = _project_table(_top_file(archive, r"pyproject\.toml"))
    return project.get("version"), list(project.get("dependencies", []))


def build_requirements(archive: Path) -> list[str]:
    return list(
        _project_table(_top_file(archive, r"pyproject\.toml"), "build-system").get("requires", ["setuptools", "wheel"])
    )
