"""requirements.txt and pip freeze, and the same lines wherever else they appear."""

import contextlib
import dataclasses
import posixpath
import re
from collections.abc import Iterable
from urllib.parse import unquote

from cudakiln.formats.credentials import without_possible_credentials
from cudakiln.model.errors import Refusal
from cudakiln.model.requirement import Requirement
from cudakiln.project.contents import Contents
from cudakiln.project.pastes import unframed

MAX_INCLUDES = 100
MAX_LINE = 20_000
BUILD_FILES = {"pyproject.toml", "setup.py", "setup.cfg"}

_OPTION = re.compile(r"(--[a-z-]+|-[a-zA-Z])[ =]*(\"[^\"]*\"|'[^']*'|\S*)")
_URL = re.compile(
    r"(?:([A-Za-z0-9][\w.-]*)(?:\[([\w ,.-]*)\])? *@ *)?((?:[a-z+]+://|git\+|file:)\S+?)(?: *; +(.*)| +;(.*))?"
)
_PATH = re.compile(r"(?:[\w.-]+ *@ *)?(?:[./~]|[A-Za-z]:\\|\$\{|[\w.-]+[/\\])\S*|\S+\.(?:whl|tar\.gz|zip)")
_WHEEL = re.compile(r"([\w.]+)-([0-9][\w.!]*)(?:\+([\w.]+))?-(?:.*-)?(\w+)\.whl")
_INSTALL = re.compile(r"[!%]?(?:python[\d.]* -m |uv )?pip3? install (.*)")
_WITH_VALUE = {"-r", "-c", "-e", "-f", "-i", "--index-url", "--extra-index-url", "--find-links", "--trusted-host"}


class PipReader:
    """Adds pip's lines to `contents`, following -r and -c once each."""

    def __init__(self, contents: Contents) -> None:
        self.contents = contents
        self.included: set[str] = set()
        self.skipped = 0

    def read(self, text: str) -> None:
        if header := re.search(r"pip-compile with python (3\.[0-9]+)|--python-version[ =](3\.[0-9]+)", text, re.I):
            self.contents.add(Requirement("conda", "python", f"={header[1] or header[2]}"))
        lines = (re.sub(r"(?:^|\s)#.*", "", line).strip() for line in text.split("\n"))
        self.read_lines(re.sub(r"\\(?:\n|$)", " ", "\n".join(lines)).split("\n"))

    def read_lines(self, lines: Iterable[str]) -> None:
        for line in lines:
            # Hashes are for one platform's files; the lock has its own.
            line = re.sub(
                r"(?:^| )--(?:hash|config-settings|(?:global|install)-option)[= ]\S+", "", " ".join(line.split())
            )
            if len(line) > MAX_LINE:
                raise self.contents.unreadable(line, "numpy==1.26.4, one to a line")
            if install := _INSTALL.fullmatch(line):
                self.read_lines(_arguments(install[1]))
            elif line.startswith("-"):
                self._option(line)
            elif line:
                requirement, *options = re.split(r" (?=--[a-z]|-[fi] )", line)
                self._requirement(requirement)
                self.read_lines(options)

    def apply_constraints(self) -> None:
        """Narrow the listed packages. A constraint installs nothing by itself."""
        given = self.contents.constraints
        limits = {limit.key: limit for limit in given if limit.constraint and not limit.marker}
        simple = dict(limits)
        for index, package in enumerate(self.contents.packages):
            if package.kind == "pip" and not package.url and (limit := limits.pop(package.key, None)):
                joined = ",".join(dict.fromkeys(filter(None, (package.constraint, limit.constraint))))
                self.contents.packages[index] = dataclasses.replace(
                    package, constraint=joined, build=package.build or limit.build
                )
        given[:] = [limit for limit in given if limit.key in limits or limit is not simple.get(limit.key)]

    def _option(self, line: str) -> None:
        match = _OPTION.match(line)
        if match is None:
            self._skip(line)
            return
        option, value, rest = match[1], match[2].strip("\"'"), line[match.end() :].strip()
        if option in ("-r", "--requirement", "-c", "--constraint"):
            value = re.sub(r"^file:(?://)?", "", value)
            self.follow(value if "://" in value else self.contents.path(value), option in ("-c", "--constraint"))
        elif option in ("-e", "--editable"):
            target = line[match.start(2) :].strip("\"'")
            self._requirement(target, editable=True)
            return
        elif option in ("-i", "--index-url"):
            self.contents.main_indexes.append(value)
        elif option in ("--extra-index-url", "--index"):
            self.contents.indexes.append(value)
        elif option in ("-f", "--find-links"):
            local = "://" not in value
            self.contents.find_links.append(relative(self.contents.path(value)) if local else value)
        else:
            self.contents.note(f"Left out the option {option}: a spec has no such setting.")
            rest = line[match.start(2) :] if option in ("--pre", "--no-deps", "--no-build-isolation") else rest
        self.read_lines(_arguments(rest))

    def follow(self, name: str, as_constraints: bool = False) -> None:
        if name in self.included:
            return
        self.included.add(name)
        if len(self.included) > MAX_INCLUDES:
            message = f"{self.contents.source} includes more than {MAX_INCLUDES} files."
            raise Refusal("input-too-large", message, "Join them into one.")
        text = None if "://" in name else self.contents.files.read(name)
        if text is None:
            self.contents.note(f"Could not read {name}, which the file includes: its packages are missing.")
            return
        with self.contents.within(posixpath.dirname(name)), contextlib.ExitStack() as stack:
            if as_constraints:
                stack.enter_context(self.contents.diverted(self.contents.constraints))
            self.read(unframed(cleaned(text, self.contents)))

    def _requirement(self, line: str, editable: bool = False) -> None:
        is_relative = (editable or line.startswith(("./", "../", ".["))) and "//" not in line and "git+" not in line
        if is_relative or (_PATH.fullmatch(line) and line.strip(".")) or line in (".", ".."):
            add_location(self.contents, line)
        elif _URL.fullmatch(line) or re.match(r"[A-Za-z0-9][\w.-]*(?:$| ?[\[(]?[<>=!~;@]| ?\[|==)", line):
            add_requirement(self.contents, line)
        elif re.fullmatch(r"[A-Za-z][\w.-]* [0-9]+\.[\w.+]+", line):
            add_requirement(self.contents, line.replace(" ", "=="))
        else:
            self._skip(line)

    def _skip(self, line: str) -> None:
        if re.search(r"\w", line):
            self.skipped += 1
            self.contents.note(f"Skipped {line[:80]!r}: it is not a requirement.")


def cleaned(text: str, contents: Contents) -> str:
    safe = without_possible_credentials(text)
    if safe != text:
        contents.note("Removed credentials from a URL: give them in the host's pip or conda settings.")
    return safe


def add_requirement(contents: Contents, line: str) -> None:
    if match := _URL.fullmatch(line):
        extras = tuple(re.findall(r"[\w.-]+", match[2] or ""))
        marker = _parsed(contents, f"any; {written}", line).marker if (written := match[4] or match[5]) else ""
        if match[1]:
            _parsed(contents, f"{match[1]}[{','.join(extras)}]", line)
        add_location(contents, match[3], Requirement("pip", match[1] or "", extras=extras, marker=str(marker)))
        return
    spec, semicolon, condition = line.partition(";")
    local = re.search(r"(?<=[0-9*])\+([\w.]+)", spec)
    spec = spec.replace(local[0], "") if local else spec
    # Forms that older pips took, or that people carry over from conda.
    spec = re.sub(r"(?<![<>=!~])=(?!=)", "==", re.sub(r"([<>]=? ?[0-9.]+)\.\*", r"\1", spec)).rstrip(", ")
    parsed = _parsed(contents, spec + semicolon + condition, line)
    if parsed.url:
        raise contents.unreadable(line, "name @ https://example.org/name.zip")
    contents.add(dataclasses.replace(parsed, build=local[1] if local else ""))


def add_location(contents: Contents, url: str, package: Requirement | None = None) -> None:
    """A package given by URL or path. A file that the image can't use is replaced by the index's, if it has a name."""
    package = package or Requirement("pip", "")
    if egg := re.search(r"[#&]egg=([A-Za-z0-9][\w.]*(?:-[A-Za-z][\w.]*)*)[^&]*", url):
        package = dataclasses.replace(package, name=package.name or egg[1])
        url = url[: egg.start()] + url[egg.end() :].replace("&", "#" if egg[0][0] == "#" else "&", 1)
    # pip freeze writes an ssh remote as git does.
    url = re.sub(r"^git\+git@([\w.-]+):", r"git+ssh://git@\1/", url)
    wheel = _WHEEL.fullmatch(re.split(r"[/\\]", unquote(url).partition("#")[0])[-1])
    if wheel:
        package = dataclasses.replace(
            package, name=package.name or wheel[1], constraint=f"=={wheel[2]}", build=wheel[3] or ""
        )
    remote = "://" in url and not re.match(r"(?:git\+)?file:", url)
    if remote and not (wheel and re.match("win|macosx", wheel[4])):
        contents.add(dataclasses.replace(package, url=url))
    elif not remote and (local := _on_this_host(contents, url, package)):
        contents.locals.append(local)
    elif (
        wheel
        or package.key in contents.frameworks
        or (package.name and re.search(r"/work(?:/dist)?/?$|/(?:croot|conda-bld|feedstock_root|ci\w*)/", url))
    ):
        why = "is for another system" if remote else "was on the author's machine"
        contents.note(f"Took {package} from the index: its file {why}.")
        contents.add(package)
    else:
        contents.leave_out(package.name or url, f"there is nothing at the path {url}")


def relative(path: str) -> str:
    """A path as a spec writes it, so that it is not taken for a name."""
    return path if path.startswith(("/", "./", "../")) or path in (".", "..") else f"./{path}"


def _on_this_host(contents: Contents, url: str, package: Requirement) -> Requirement | None:
    """pip takes a path from where it is run, which for requirements/dev.txt is the folder above."""
    written = re.fullmatch(r"(?:([\w.-]+) *@ *)?(.*?)(?:\[([\w ,.-]*)\])?(?: *; (.*))?", url)
    assert written
    path = re.sub(r"^\$\{PROJECT_ROOT\}/|^\{root:uri\}/", "", unquote(re.sub(r"^file:(?://)?", "", written[2])))
    package = dataclasses.replace(
        package,
        name=package.name or written[1] or "",
        extras=package.extras or tuple(re.findall(r"[\w.-]+", written[3] or "")),
        marker=package.marker or written[4] or "",
    )
    found = None
    for home in dict.fromkeys((contents.home, posixpath.dirname(contents.home), "")):
        place = posixpath.normpath(posixpath.join(home, path))
        names = contents.files.names(place)
        if (names is None and contents.files.exists(place)) or BUILD_FILES & set(names or ()):
            return dataclasses.replace(package, url=place)
        if names is not None and found is None and not path.startswith("/"):
            found = dataclasses.replace(package, url=place)
    return found


def _parsed(contents: Contents, text: str, line: str) -> Requirement:
    try:
        return Requirement.parse(text)
    except Refusal:
        raise contents.unreadable(line, "numpy==1.26.4 or numpy>=1.26") from None


def _arguments(command: str) -> list[str]:
    """A command line's words as lines of a requirements file."""
    lines: list[str] = []
    for word in re.findall(r"\"[^\"]*\"|'[^']*'|\S+", command.partition(" && ")[0]):
        if lines and lines[-1] in _WITH_VALUE:
            lines[-1] += f" {word}"
        else:
            lines.append(word.strip("\"'"))
    return lines
