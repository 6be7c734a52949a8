"""An image as the audit sees it: its links, and the facts of the files that matter."""

import contextlib
import os
import posixpath
from collections.abc import Mapping
from pathlib import Path

from cudakiln.diagnose.binaries.file_facts import Facts, StoredBinary, may_have_facts, read_facts
from cudakiln.diagnose.binaries.loader_files import LIBRARY_CACHE, LinkFollower

# In a running container these are the host's.
_NOT_THE_IMAGES = ("/proc", "/sys", "/dev", "/mnt", "/tmp", "/run")


class ImageContents(LinkFollower):
    """Both mappings go by absolute path in the image. Folders follow from the paths."""

    def __init__(self, facts: Mapping[str, Facts], links: Mapping[str, str]) -> None:
        super().__init__()
        self.facts = facts
        self.links = links
        self._folders: dict[str, set[str]] = {}
        for path in (*facts, *links):
            while path:
                path, _, name = path.rpartition("/")
                known = (path or "/") in self._folders
                self._folders.setdefault(path or "/", set()).add(name)
                if known:
                    break

    def of_kind(self, kind: str) -> dict[str, Facts]:
        return {path: self.facts[path] for path in sorted(self.facts) if self.facts[path]["kind"] == kind}

    def names(self, folder: str) -> list[str]:
        return sorted(self._folders.get(self.real(folder) or "", ()))

    def binary(self, path: str) -> StoredBinary:
        return StoredBinary(self.facts[path])

    def library_cache(self) -> Mapping[str, list[str]]:
        paths: Mapping[str, list[str]] = self.facts.get(LIBRARY_CACHE, {}).get("paths", {})
        return paths

    def _link(self, path: str) -> str | None:
        return self.links.get(path)

    def _exists(self, path: str) -> bool:
        return path in self.facts or path in self._folders


def contents_of(mounts: Mapping[str, Path]) -> ImageContents:
    """`mounts` gives the host folder behind each path of the image."""
    facts: dict[str, Facts] = {}
    links: dict[str, str] = {}
    waiting = [(point, str(folder)) for point, folder in mounts.items()]
    while waiting:
        folder, on_host = waiting.pop()
        with contextlib.suppress(OSError), os.scandir(on_host) as entries:
            for entry in entries:
                path = posixpath.join(folder, entry.name)
                if path in mounts or path in _NOT_THE_IMAGES or entry.name == "__pycache__":
                    continue
                if entry.is_symlink():
                    links[path] = os.readlink(entry)
                elif entry.is_dir():
                    waiting.append((path, entry.path))
                elif entry.is_file() and may_have_facts(entry.name, entry.stat().st_mode):  # noqa: SIM102
                    if found := read_facts(Path(entry)):
                        facts[path] = found
    return ImageContents(facts, links)
