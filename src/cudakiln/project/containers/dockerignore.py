"""Patterns as Docker reads them in .dockerignore and in COPY --exclude. Unlike git's, each starts from the top."""

import posixpath
import re
from collections.abc import Iterable

from cudakiln.model.errors import Refusal


class DockerPatterns:
    def __init__(self, lines: Iterable[str], source: str) -> None:
        # In order: what each matches, whether it takes files back in, and the pattern's folders.
        self._rules: list[tuple[re.Pattern[str], bool, list[str]]] = []
        for line in lines:
            pattern = line.strip()
            if line.startswith("#") or not pattern.strip("!"):
                continue
            path = posixpath.normpath(pattern.removeprefix("!").strip()).lstrip("/")
            self._rules.append((_compiled(path, source), pattern.startswith("!"), path.split("/")))

    def excludes(self, path: str) -> bool:
        """The last pattern that matches the path, or a folder above it, decides."""
        parts = path.split("/")
        paths = ["/".join(parts[:count]) for count in range(1, len(parts) + 1)]
        for pattern, takes_back, _ in reversed(self._rules):
            if any(map(pattern.match, paths)):
                return not takes_back
        return False

    def may_take_back_from(self, folder: str) -> bool:
        """If not, an excluded folder need not be entered, which matters for one that holds a data set."""
        names = folder.split("/")
        for _, takes_back, parts in self._rules:
            if not takes_back:
                continue
            # BuildKit looks inside for these, and the classic builder does not.
            if any("**" in part for part in parts):
                return True
            if len(parts) > len(names) and _compiled("/".join(parts[: len(names)]), "").match(folder):
                return True
        return False


def _compiled(pattern: str, source: str) -> re.Pattern[str]:
    # The SDK's own matcher ignores letter case, which Docker does not.
    from docker.utils.fnmatch import translate

    # Docker negates a class with ^ and escapes with a backslash, and the SDK knows neither.
    written = re.sub(r"\\(.)", lambda found: f"[{found[1]}]" if found[1] in "*?[" else found[1], pattern)
    try:
        return re.compile(translate(written.replace("[^", "[!")))
    except re.error:
        raise Refusal("invalid-input", f"{source}: {pattern[:80]!r} is not a pattern.", "Correct it.") from None
