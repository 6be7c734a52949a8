"""requirements.txt and pip freeze, and the same lines wherever else they appear."""

import dataclasses
import posixpath
import re
from collections.abc import Callable, Iterable
from urllib.parse import unquote

from packaging.requirements import InvalidRequirement, Requirement

from cudakiln.model.errors import Refusal
from cudakiln.model.spec import FRAMEWORKS
from cudakiln.readers.credentials import without_possible_credentials
from cudakiln.readers.packages import Contents, Package
from cudakiln.readers.pastes import unframed

Include = Callable[[str], str | None]

MAX_INCLUDES = 100
MAX_LINE = 20_000

_OPTION = re.compile(r"(--[a-z-]+|-[a-zA-Z])[ =]*(\S*)")
_URL = re.compile(
    r"(?:([A-Za-z0-9][\w.-]*)(?:\[([\w ,.-]*)\])? *@ *)?((?:[a-z+]+://|git\+|file:)\S+?)(?: *; +(.*)| +;(.*))?"
)
_PATH = re.compile(r"(?:[\w.-]+ *@ *)?(?:[./~]|[A-Za-z]:\\|\$\{|[\w.-]+[/\\])\S*|\S+\.(?:whl|tar\.gz|zip)")
_WHEEL = re.compile(r"([\w.]+)-([0-9][\w.!]*)(?:\+([\w.]+))?-(?:.*-)?(\w+)\.whl")
_INSTALL = re.compile(r"[!%]?(?:python[\d.]* -m |uv )?pip3? install (.*)")
_WITH_VALUE = {"-r", "-c", "-e", "-f", "-i", "--index-url", "--extra-index-url", "--find-links", "--trusted-host"}


class PipReader:
    """Adds pip's lines to `contents`, following -r and -c once each."""

    def __init__(self, contents: Contents, include: Include) -> None:
        self.contents = contents
        self.include = include
        self.included: set[str] = set()
        self.constraints: list[Package] = []
        self.skipped = 0

    def read(self, text: str, folder: str = "") -> None:
        if header := re.search(r"pip-compile with python (3\.[0-9]+)|--python-version[ =](3\.[0-9]+)", text, re.I):
            self.contents.add(Package("conda", "python", f"={header[1] or header[2]}"))
        lines = (re.sub(r"(?:^|\s)#.*", "", line).strip() for line in text.split("\n"))
        self.read_lines(re.sub(r"\\(?:\n|$)", " ", "\n".join(lines)).split("\n"), folder)

    def read_lines(self, lines: Iterable[str], folder: str = "") -> None:
        for line in lines:
            # Hashes are for one platform's files; the lock has its own.
            line = re.sub(
                r"(?:^| )--(?:hash|config-settings|(?:global|install)-option)[= ]\S+", "", " ".join(line.split())
            )
            if len(line) > MAX_LINE:
                raise self.contents.unreadable(line, "numpy==1.26.4, one to a line")
            if install := _INSTALL.fullmatch(line):
                self.read_lines(_arguments(install[1]), folder)
            elif line.startswith("-"):
                self._option(line, folder)
            elif line:
                requirement, *options = re.split(r" (?=--[a-z]|-[fi] )", line)
                self._requirement(requirement)
                self.read_lines(options, folder)

    def apply_constraints(self) -> None:
        """Narrow the listed packages. A constraint installs nothing by itself."""
        limits = {limit.key: limit for limit in self.constraints if limit.constraint and not limit.marker}
        for index, package in enumerate(self.contents.packages):
            if package.kind == "pip" and not package.url and (limit := limits.pop(package.key, None)):
                joined = ",".join(dict.fromkeys(filter(None, (package.constraint, limit.constraint))))
                self.contents.packages[index] = dataclasses.replace(
                    package, constraint=joined, build=package.build or limit.build
                )
        if limits:
            self.contents.changes.append(f"Left out {len(limits)} constraints on packages that the file does not list.")

    def _option(self, line: str, folder: str) -> None:
        match = _OPTION.match(line)
        if match is None:
            self._skip(line)
            return
        option, value, rest = match[1], match[2].strip("\"'"), line[match.end() :].strip()
        if option in ("-r", "--requirement", "-c", "--constraint"):
            value = re.sub(r"^file:(?://)?", "", value)
            self._follow(
                posixpath.normpath(posixpath.join(folder, value)) if "://" not in value else value,
                option in ("-c", "--constraint"),
            )
        elif option in ("-e", "--editable"):
            self._requirement(line[match.start(2) :])
            return
        elif option in ("-i", "--index-url"):
            self.contents.main_indexes.append(value)
        elif option in ("--extra-index-url", "--index"):
            self.contents.indexes.append(value)
        elif option in ("-f", "--find-links"):
            self.contents.find_links.append(value)
        else:
            self.contents.changes.append(f"Left out the option {option}: a spec has no such setting.")
            rest = line[match.start(2) :] if option in ("--pre", "--no-deps", "--no-build-isolation") else rest
        self.read_lines(_arguments(rest), folder)

    def _follow(self, name: str, as_constraints: bool) -> None:
        if name in self.included:
            return
        self.included.add(name)
        if len(self.included) > MAX_INCLUDES:
            message = f"{self.contents.source} includes more than {MAX_INCLUDES} files."
            raise Refusal("input-too-large", message, "Join them into one.")
        text = None if "://" in name else self.include(name)
        if text is None:
            self.contents.changes.append(f"Could not read {name}, which the file includes: its packages are missing.")
            return
        start = len(self.contents.packages)
        self.read(unframed(cleaned(text, self.contents)), posixpath.dirname(name))
        if as_constraints:
            self.constraints += self.contents.packages[start:]
            del self.contents.packages[start:]

    def _requirement(self, line: str) -> None:
        if (_PATH.fullmatch(line) and line.strip(".")) or line in (".", ".."):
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
            self.contents.changes.append(f"Skipped {line[:80]!r}: it is not a requirement.")


def cleaned(text: str, contents: Contents) -> str:
    safe = without_possible_credentials(text)
    if safe != text:
        contents.changes.append("Removed credentials from a URL: give them in the host's pip or conda settings.")
    return safe


def add_requirement(contents: Contents, line: str) -> None:
    if match := _URL.fullmatch(line):
        extras = tuple(re.findall(r"[\w.-]+", match[2] or ""))
        marker = _parsed(contents, f"any; {written}", line).marker if (written := match[4] or match[5]) else ""
        if match[1]:
            _parsed(contents, f"{match[1]}[{','.join(extras)}]", line)
        add_location(contents, match[3], Package("pip", match[1] or "", extras=extras, marker=str(marker)))
        return
    spec, semicolon, condition = line.partition(";")
    local = re.search(r"(?<=[0-9*])\+([\w.]+)", spec)
    spec = spec.replace(local[0], "") if local else spec
    # Forms that older pips took, or that people carry over from conda.
    spec = re.sub(r"(?<![<>=!~])=(?!=)", "==", re.sub(r"([<>]=? ?[0-9.]+)\.\*", r"\1", spec)).rstrip(", ")
    parsed = _parsed(contents, spec + semicolon + condition, line)
    if parsed.url:
        raise contents.unreadable(line, "name @ https://example.org/name.zip")
    constraint = ",".join(sorted(map(str, parsed.specifier), key=lambda part: (part[0] != ">", part)))
    extras = tuple(sorted(parsed.extras))
    contents.add(
        Package("pip", parsed.name, constraint, local[1] if local else "", extras, "", str(parsed.marker or ""))
    )


def add_location(contents: Contents, url: str, package: Package | None = None) -> None:
    """A package given by URL or path. A file that the image can't use is replaced by the index's, if it has a name."""
    package = package or Package("pip", "")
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
    elif (
        wheel
        or package.key in FRAMEWORKS
        or (package.name and re.search(r"/work(?:/dist)?/?$|/(?:croot|conda-bld|feedstock_root|ci\w*)/", url))
    ):
        why = "is for another system" if remote else "was on the author's machine"
        contents.changes.append(f"Took {package} from the index: its file {why}.")
        contents.add(package)
    else:
        contents.changes.append(f"Left out {package.name or url}: it is a local path. Copy it in with `files`.")


def _parsed(contents: Contents, text: str, line: str) -> Requirement:
    try:
        return Requirement(text)
    except (InvalidRequirement, RecursionError):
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
