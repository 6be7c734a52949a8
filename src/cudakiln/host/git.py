"""What git knows of a folder, and what its .gitignore files say whether or not git can be asked."""

import os
import shutil
from pathlib import Path
from typing import TYPE_CHECKING

from cudakiln.formats.text import decode
from cudakiln.host import process

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec


def git_output(folder: Path, *words: str) -> str | None:
    """What git prints, or None where there is no git, no repository, or one that git refuses."""
    if not shutil.which("git"):
        return None
    environment = {name: value for name, value in os.environ.items() if name not in ("GIT_DIR", "GIT_WORK_TREE")}
    result = process.capture(["git", *words], cwd=folder, env=environment)
    return None if result.code else result.stdout


def tracked_files(folder: Path) -> list[str]:
    """By their paths from that folder. There are none outside a repository."""
    return [name for name in (git_output(folder, "ls-files", "-z") or "").split("\0") if name]


def repository_of(folder: Path) -> Path:
    return next((each for each in (folder, *folder.parents) if os.path.exists(each / ".git")), folder)


class GitIgnored:
    """By the project's own rules alone: a user's global ones would give each user another answer."""

    def __init__(self, root: Path) -> None:
        self._root, self._top = root.absolute(), repository_of(root.absolute())
        self._rules: dict[Path, GitIgnoreSpec | None] = {}
        between = [each for each in (self._root, *self._root.parents) if self._top in each.parents]
        if any(map(self._matches, between)):
            # A project that lies in an ignored folder of another repository is not that repository's to judge.
            self._top = self._root
        # A file that was added by force belongs to the project, and only git can tell which those are.
        forced = git_output(root, "ls-files", "-z", "--cached", "--ignored", "--exclude-per-directory=.gitignore")
        paths = [self._root / name for name in (forced or "").split("\0") if name]
        self._tracked = {each for path in paths for each in (path, *path.parents)}

    def has(self, path: Path) -> bool:
        """Ask about a folder before what is in it."""
        path = path.absolute()
        if path in self._tracked:
            return False
        forced_open = (each for each in path.parents if each in self._tracked and self._root in each.parents)
        return any(map(self._matches, (path, *forced_open)))

    def _matches(self, path: Path) -> bool:
        """The nearest file with a word on it decides."""
        # To git a link is a file, but whoever ignores `data/` means a link to the data too.
        ending = "/" if path.is_dir() else ""
        for folder in path.parents:
            rules = self._rules_of(folder)
            verdict = rules.check_file(path.relative_to(folder).as_posix() + ending).include if rules else None
            if verdict is not None or folder == self._top:
                return bool(verdict)
        return False

    def _rules_of(self, folder: Path) -> "GitIgnoreSpec | None":
        if folder not in self._rules:
            file = folder / ".gitignore"
            self._rules[folder] = _parsed(decode(file.read_bytes())) if os.path.isfile(file) else None
        return self._rules[folder]


def _parsed(text: str) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec

    def is_pattern(line: str) -> bool:
        """git passes over a line that is none."""
        try:
            GitIgnoreSpec.from_lines([line])
        except ValueError:
            return False
        return True

    return GitIgnoreSpec.from_lines(filter(is_pattern, text.split("\n")))
