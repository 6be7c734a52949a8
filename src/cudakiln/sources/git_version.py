"""Git's history, for the packages that take their version from it.

A .git folder changes with every git command, and committing a lock moves HEAD. So the archive gets what `git archive`
would write in its place, and the lock keeps the description from which that can be made again.
"""

import json
import re
from pathlib import Path

from cudakiln.host.git import git_output

_READS_GIT = re.compile(rb"setuptools[-_]scm|use_scm_version|hatch[-_]vcs|flit[-_]scm|dynamic[-_]versioning|\bpbr\b")
_DESCRIPTION = re.compile(r"(?:(?P<tag>.+)-(?P<distance>[0-9]+)-g)?(?P<commit>[0-9a-f]{40,64})")


def reads_git(folder: Path) -> bool:
    return bool(_READS_GIT.search(_build_files(folder))) and not (folder / "PKG-INFO").exists()


def describe(folder: Path) -> str | None:
    """Such as v1.2-3-gCOMMIT; the commit alone where no tag names a version; None outside a repository."""
    found = git_output(folder, "describe", "--tags", "--long", "--always", "--abbrev=64", "--match", "*[0-9]*")
    return found.strip() if found else None


def last_tag(folder: Path) -> str:
    parts = _DESCRIPTION.fullmatch(describe(folder) or "")
    return (parts and parts["tag"]) or ""


def history_files(folder: Path, name: str, description: str | None) -> dict[str, bytes]:
    parts = _DESCRIPTION.fullmatch(description or "")
    if parts is None:
        return {}
    tag, distance, commit = parts["tag"], int(parts["distance"] or 0), parts["commit"]
    described = f"{tag}-{distance}-g{commit[:9]}" if distance else tag or ""
    # dunamai, which Poetry's and uv's plug-ins use, wants a date.
    record = {"hash-full": commit, "hash-short": commit[:7], "timestamp": "2000-01-01T00:00:00+00:00"}
    record |= {"refs": f"tag: {tag}" if tag and not distance else "", "describe": described}
    manifest = folder / "MANIFEST.in"
    files = {
        ".git_archival.txt": f"node: {commit}\ndescribe-name: {described or '0.0-1-g' + commit[:9]}\n".encode(),
        ".git_archival.json": json.dumps(record).encode(),
        # With git, setuptools-scm adds every tracked file to the package's data.
        "MANIFEST.in": b"graft .\n" + (manifest.read_bytes() if manifest.is_file() else b""),
    }
    # These look for the repository above the archive, or for nothing else; they fall back on a source release's file.
    if re.search(rb"""\broot["']?\s*[=:]\s*["']\.\.|\bpbr\b""", _build_files(folder)):
        version = _next_version(tag or "0.0", distance if tag else 1, commit)
        files["PKG-INFO"] = f"Metadata-Version: 1.0\nName: {name}\nVersion: {version}\n".encode()
    return files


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
