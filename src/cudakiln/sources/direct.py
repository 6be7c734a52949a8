"""Requirements that name a git repository, a URL or a local path. Each becomes one archive in the cache."""

import re
import shutil
import tempfile
from pathlib import Path
from urllib.parse import unquote, urlsplit

from packaging.version import InvalidVersion, Version

from cudakiln.formats.credentials import without_credentials
from cudakiln.host.context import Context
from cudakiln.host.files import missing
from cudakiln.host.site import bare
from cudakiln.model.errors import KilnError
from cudakiln.model.lock import FOLDER, Package, digest_of
from cudakiln.model.requirement import Requirement
from cudakiln.project.setup_files import set_up_script
from cudakiln.render.steps import ARCHIVES
from cudakiln.sources import git_version
from cudakiln.sources.archives import empty_wheel, facts_of
from cudakiln.sources.local_source import SourceFolder


def source_of(requirement: Requirement) -> str:
    """The lock's name for where it comes from, which holds no URL."""
    if requirement.is_local:
        return "local" if requirement.url.endswith(ARCHIVES) and not Path(requirement.url).is_dir() else FOLDER
    address = bare(without_credentials(requirement.url.removeprefix("git+")))
    return f"{'git' if _is_git(requirement) else 'url'}-{digest_of(f'{requirement.key} {address}')[:8]}"


def archive_of(
    requirement: Requirement, context: Context, revision: str | None = None, day: str | None = None
) -> tuple[Package, Path]:
    """A git source stays at `revision`, or else a branch is taken as of `day`. A local folder is taken as it is now."""
    file, revision = _make(requirement, context, revision if _is_git(requirement) else None, day)
    source, file_name = source_of(requirement), unquote(urlsplit(requirement.url).path.rpartition("/")[2])
    suffix = next((end for end in ARCHIVES if file_name.endswith(end) and source != FOLDER), ".tar.gz")
    if suffix != ".whl":
        file_name = f"{requirement.key.replace('-', '_')}{suffix}"
    path = context.store.put("downloads", "", file)
    version = facts_of(path).version or (revision or path.name).rpartition("-g")[2][:12]
    size = path.stat().st_size
    return Package(requirement.key, version, "extras", "direct", source, file_name, path.name, size, revision), path


def for_solver(requirement: Requirement, package: Package, archive: Path, scratch: Path) -> str:
    """The requirement to give uv."""
    # One place for one archive, as uv takes a package that is listed twice at two places for a conflict.
    folder = scratch / f"direct-{package.sha256[:16]}"
    folder.mkdir(exist_ok=True)
    if requirement.is_project:
        return f"{requirement.key} @ {empty_wheel(folder, requirement.key, _project_version(archive)).as_uri()}"
    if not (folder / package.file).exists():
        (folder / package.file).symlink_to(archive)
    return str(Requirement("pip", requirement.key, extras=requirement.extras, url=(folder / package.file).as_uri()))


def _project_version(archive: Path) -> str:
    """One that only its build can tell must satisfy what others ask of it."""
    try:
        return str(Version(facts_of(archive).version or ""))
    except InvalidVersion:
        return "9999"


def _is_git(requirement: Requirement) -> bool:
    return requirement.url.startswith("git+")


def _make(requirement: Requirement, context: Context, revision: str | None, day: str | None) -> tuple[Path, str | None]:
    file, path = context.store.temporary(), Path(requirement.url)
    if _is_git(requirement):
        folder, revision = _clone(requirement, context, revision, day)
        _pack(requirement, folder, file, context)
    elif not requirement.is_local:
        context.web.download(requirement.url.partition("#")[0], file)
    elif path.is_dir():
        _pack(requirement, path, file, context)
    elif path.exists():
        shutil.copyfile(path, file)
    else:
        raise missing(path)
    return file, revision


def _pack(requirement: Requirement, folder: Path, file: Path, context: Context) -> None:
    source = SourceFolder.scan(folder, as_project=requirement.is_project, is_published=_is_git(requirement))
    for remark in source.remarks():
        context.progress.say(f"{requirement.key}: {remark}")
    added = git_version.history_files(folder, requirement.key)
    if (script := set_up_script(source.files)) != "setup.py":
        added["setup.py"] = (folder / script).read_bytes()
    source.pack(file, added)


def _clone(requirement: Requirement, context: Context, revision: str | None, day: str | None) -> tuple[Path, str]:
    address, _, fragment = requirement.url.removeprefix("git+").partition("#")
    # GitHub closed that protocol in 2022.
    parts = urlsplit(address.replace("git://github.com/", "https://github.com/"))
    path, _, reference = parts.path.partition("@")
    url = context.settings.with_login(bare(f"{parts.scheme}://{parts.netloc}{path}"))
    folder = Path(tempfile.mkdtemp(dir=context.scratch))

    def git(*words: str) -> str:
        result = context.children.capture(["env", "GIT_TERMINAL_PROMPT=0", "git", *words], cwd=folder)
        if result.code:
            reason = context.settings.redact(result.stderr.strip()[-400:])
            message = f"git can't get {requirement.key}: {reason}"
            fix = "Check its URL and revision. If its host is out of reach, set a proxy or a mirror in the settings."
            raise KilnError("download-failed", message, fix)
        return result.stdout.strip()

    git("clone", "--quiet", "--no-checkout", "--", url, ".")
    git("checkout", "--quiet", (revision or reference or "HEAD").lstrip("-"), "--")
    # A tag or a commit is a pin, and leaves git on no branch.
    if day and git("rev-parse", "--abbrev-ref", "HEAD") != "HEAD":
        then = git("rev-list", "-1", "--first-parent", f"--before={day}T23:59:59Z", "HEAD")
        git("checkout", "--quiet", then or "HEAD", "--")
    git("submodule", "update", "--quiet", "--init", "--recursive")
    inner = re.search(r"subdirectory=([\w/-]+)", fragment)
    return folder / inner[1].lstrip("/") if inner else folder, git("rev-parse", "HEAD")
