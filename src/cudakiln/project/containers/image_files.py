"""What a container file copies from this host, and where in the image each file then lies."""

import posixpath
import re
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from cudakiln.formats.credential_files import is_credential_file
from cudakiln.model.spec import Copy
from cudakiln.project.contents import Contents
from cudakiln.project.pip_files import relative

_CONTAINER_FOLDER = re.compile(r"(?i)(?:^|/)\.?(?:docker|dockerfiles|(?:dev)?containers?|apptainer|singularity)/(.*)")
_BASE_FOLDERS = ("/", "/opt", "/tmp", "/root", "/home", "/srv", "/etc", "/bin", "/usr/bin", "/usr/local/bin")


@dataclass(frozen=True)
class FoundFiles:
    """A file or folder of this host, by its path from the folder that is being read."""

    path: str
    context: str
    is_folder: bool


@dataclass
class ImageFiles:
    contents: Contents
    # In the order of the file, each with its place in the image.
    copies: list[tuple[str, Copy]] = field(default_factory=list)
    # Known to be folders, so that a file that is copied to one goes inside it.
    folders: set[str] = field(default_factory=lambda: set(_BASE_FOLDERS))

    def find(self, pattern: str) -> list[FoundFiles]:
        """A file in docker/ or the like is mostly built from the folder above."""
        contents = self.contents
        own, below = contents.path("."), _CONTAINER_FOLDER.search(contents.source)
        above = "../" * (below[1].count("/") + 1) if below else own
        for context in dict.fromkeys((posixpath.normpath(above) if own == "." else ".", own)):
            if paths := contents.files.matching(context, pattern):
                return [FoundFiles(relative(path), relative(context), self._is_folder(path)) for path in paths]
        return []

    def find_to_copy(self, pattern: str, excluded: tuple[str, ...] = ()) -> list[FoundFiles]:
        """A wildcard does not name a file by itself, so it takes no credentials along."""
        matches, kept = self.find(pattern), []
        if not matches:
            self.contents.not_carried(f"the copy of {pattern}", "there is no such file here")
        for found in matches:
            name = posixpath.basename(found.path)
            if not found.is_folder and any(fnmatchcase(name, each.removeprefix("**/")) for each in excluded):
                continue
            if re.search(r"[*?\[]", pattern) and self._holds_credentials(found):
                self.contents.leave_out(found.path, "it holds credentials")
            else:
                kept.append(found)
        return kept

    def add(self, destination: str, copy: Copy) -> None:
        self.copies.append((destination, copy))
        self.note_folder(destination if self._is_folder(copy.source) else posixpath.dirname(destination))

    def note_folder(self, folder: str) -> None:
        while folder not in self.folders and folder.strip("/"):
            self.folders.add(folder)
            folder = posixpath.dirname(folder)

    def on_host(self, place: str, mounts: list[tuple[str, Copy]]) -> str | None:
        """The file that lies at a path in the image. A mount hides what was copied, and a later copy an earlier."""
        for destination, copy in reversed([*self.copies, *mounts]):
            if f"{place}/".startswith(f"{destination.rstrip('/')}/"):
                found = posixpath.normpath(posixpath.join(copy.source, posixpath.relpath(place, destination)))
                if self.contents.files.exists(found):
                    return relative(found)
        return None

    def _is_folder(self, path: str) -> bool:
        return self.contents.files.names(path) is not None

    def _holds_credentials(self, found: FoundFiles) -> bool:
        return is_credential_file(found.path, lambda: self.contents.files.start_of(found.path))
