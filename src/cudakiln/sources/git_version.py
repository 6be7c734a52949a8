"""Git's history, for the packages that take their version from it.

A .git folder changes with every git command, and committing a lock moves HEAD. So the archive gets what `git archive`
would write in its place, and the lock keeps the description from which that can be made again.
"""

import json
import re
from pathlib import Path

import tomli_w

from cudakiln.formats.text import decode
from cudakiln.host.git import git_output
from cudakiln.project.toml_files import load_toml, table_at

_READS_ARCHIVAL = re.compile(
    rb"setuptools[-_]scm|use_scm_version|hatch[-_]vcs|flit[-_]scm|dynamic[-_]versioning|\bpbr\b"
)
_PDM_FROM_GIT = re.compile(rb"""\bsource *= *["']scm["']""")
_DESCRIPTION = re.compile(r"(?:(?P<tag>.+)-(?P<distance>[0-9]+)-g)?(?P<commit>[0-9a-f]{40,64})")


def history_files(folder: Path, name: str) -> dict[str, bytes]:
    """What the package's build reads in place of git. Nothing for a build that has no use for it."""
    build_files = _build_files(folder)
    reads_archival = bool(_READS_ARCHIVAL.search(build_files))
    is_versioningit = b"versioningit" in build_files and b"default-version" not in build_files
    is_pdm = bool(_PDM_FROM_GIT.search(build_files)) and b"fallback_version" not in build_files
    if not (reads_archival or is_versioningit or is_pdm) or (folder / "PKG-INFO").exists():
        return {}
    # Such as v1.2-3-gCOMMIT; the commit alone where no tag names a version; nothing outside a repository.
    found = git_output(folder, "describe", "--tags", "--long", "--always", "--abbrev=64", "--match", "*[0-9]*")
    parts = _DESCRIPTION.fullmatch((found or "").strip())
    if parts is None:
        return {}
    tag, distance, commit = parts["tag"], int(parts["distance"] or 0), parts["commit"]
    version = _next_version(tag or "0.0", distance if tag else 1, commit)
    files = _archival_files(folder, tag, distance, commit) if reads_archival else {}
    # These look for the repository above the archive, or for nothing else; they fall back on a source release's file.
    if re.search(rb"""\broot["']?\s*[=:]\s*["']\.\.|\bpbr\b""", build_files) or not reads_archival:
        files["PKG-INFO"] = f"Metadata-Version: 1.0\nName: {name}\nVersion: {version}\n".encode()
    if is_pdm and (folder / "pyproject.toml").is_file():
        files["pyproject.toml"] = _with_pdm_fallback(folder / "pyproject.toml", version)
    return files


def _archival_files(folder: Path, tag: str | None, distance: int, commit: str) -> dict[str, bytes]:
    described = f"{tag}-{distance}-g{commit[:9]}" if distance else tag or ""
    # dunamai, which Poetry's and uv's plug-ins use, wants a date.
    record = {"hash-full": commit, "hash-short": commit[:7], "timestamp": "2000-01-01T00:00:00+00:00"}
    record |= {"refs": f"tag: {tag}" if tag and not distance else "", "describe": described}
    manifest = folder / "MANIFEST.in"
    return {
        ".git_archival.txt": f"node: {commit}\ndescribe-name: {described or '0.0-1-g' + commit[:9]}\n".encode(),
        ".git_archival.json": json.dumps(record).encode(),
        # With git, setuptools-scm adds every tracked file to the package's data.
        "MANIFEST.in": b"graft .\n" + (manifest.read_bytes() if manifest.is_file() else b""),
    }


def _with_pdm_fallback(path: Path, version: str) -> bytes:
    document = load_toml(decode(path.read_bytes()), str(path))
    table_at(document, "tool", "pdm", "version")["fallback_version"] = version
    return tomli_w.dumps(document).encode()


def archived_version(archival: str) -> str | None:
    """From the .git_archival.txt above, by the usual scheme."""
    found = re.search(r"(?m)^describe-name: (?:(.+)-([0-9]+)-g([0-9a-f]+)|([^$\n]+))$", archival)
    return _next_version(found[1] or found[4], int(found[2] or 0), found[3] or "") if found else None


def _next_version(tag: str, distance: int, commit: str) -> str:
    """As setuptools-scm guesses it."""
    release = re.search(r"([0-9]+(?:\.[0-9]+)*(?:(?:a|b|rc|\.post)[0-9]+)?)[^0-9]*$", tag)
    version = release[1] if release else "0.0"
    if not distance:
        return version
    following = re.sub(r"[0-9]+$", lambda last: str(int(last[0]) + 1), version)
    return f"{following}.dev{distance}+g{commit[:9]}"


def _build_files(folder: Path) -> bytes:
    paths = (folder / name for name in ("pyproject.toml", "setup.py", "setup.cfg"))
    return b"\n".join(path.read_bytes() for path in paths if path.is_file())
