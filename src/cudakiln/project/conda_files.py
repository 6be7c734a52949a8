"""environment.yml, and conda's lists: --export, --explicit and the table."""

import re
import textwrap
from typing import Any
from urllib.parse import unquote

from cudakiln.formats.documents import load_yaml
from cudakiln.model.errors import Refusal
from cudakiln.model.requirement import Requirement
from cudakiln.project.contents import Contents
from cudakiln.project.pip_files import PipReader, add_requirement
from cudakiln.project.variables import carry_variable

_ARCHIVE = re.compile(r"(\S+)/[\w-]+/([\w.+-]+)-([\w.+!]+)-([\w.+]+)\.(?:conda|tar\.bz2)(?:#\S*)?")
_KEY = re.compile(r" *(?:name|channels|dependencies|prefix|variables) *:", re.I)
_OTHER_SYSTEM = re.compile(r"(?:win|osx)\w*(?: or (?:win|osx)\w*)?|not (?:linux|unix)")


def read_environment_yml(text: str, contents: Contents, pip: PipReader) -> None:
    data = load_yaml(_yaml_part(text, contents), contents.source)
    document = {key.lower(): value for key, value in data.items()} if isinstance(data, dict) else {}
    contents.channels += [item for item in _listed(document.pop("channels", None)) if isinstance(item, str)]
    # Pasted with no indentation, pip's packages follow an empty `pip:` as its neighbours.
    after_pip = False
    for item in [*_listed(document.pop("dependencies", None)), {"pip": document.pop("pip", [])}]:
        if isinstance(item, str) and after_pip and not re.match(r"[\w.:-]+=[^=]", item):
            pip.read_lines([item])
        elif isinstance(item, str):
            add_conda_spec(contents, item)
        elif item is not None:
            after_pip = _read_section(item, contents, pip)
    if isinstance(document.get("variables"), dict):
        for name, value in document.pop("variables").items():
            carry_variable(contents, name, str(value or ""))
    for key in sorted(document.keys() - {"name", "prefix"}):
        contents.note(f"Left out the section {key!r}, which lists no packages that we read.")


def archive_package(url: str) -> tuple[str, Requirement] | None:
    """The channel and the package that the URL of a conda archive names."""
    archive = _ARCHIVE.fullmatch(unquote(url[:1000]))
    return (archive[1], Requirement("conda", archive[2], f"={archive[3]}", archive[4])) if archive else None


def read_conda_list(text: str, contents: Contents) -> None:
    """One spec or archive to a line."""
    for line in map(str.strip, text.split("\n")):
        if archive := archive_package(line):
            contents.exported = True
            contents.channels.append(archive[0])
            contents.add(archive[1])
        elif re.match(r"# pip \S+(?: @ |==)", line):
            # conda-lock keeps pip's packages in comments.
            _add_locked(contents, line.removeprefix("# pip ").strip(" \\"))
        elif line and line[0] not in "#@" and line.strip(".…"):
            add_conda_spec(contents, line.partition(" #")[0])


def _add_locked(contents: Contents, line: str) -> None:
    """Its URL is that of one platform's file on the default index, so the version is what carries over."""
    file = re.match(r"(\S+) @ https?://\S+/[\w.-]+?-([0-9][\w.!]*?)(?:-[\w.-]+\.whl|\.tar\.gz)", line[:2000])
    add_requirement(contents, f"{file[1]}=={file[2]}" if file else line)


def add_conda_spec(contents: Contents, text: str) -> None:
    if not text.strip(".… "):
        return
    try:
        package = Requirement.parse(re.sub(r"(?<=[<>=,|]) | (?=[,|=])", "", " ".join(text[:2000].split())), "conda")
    except Refusal:
        if re.match(r"\s*[\w.:-]+\s*[<>=!~]", text):
            raise contents.unreadable(text, "numpy=1.26, or move it under `pip:`") from None
        contents.leave_out(repr(text[:80]), "it is not a conda package")
        return
    if package.build == "pypi_0":
        add_requirement(contents, f"{package.name}=={package.version}")
        return
    if package.channel:
        contents.channels.append(re.sub(r"/(?:linux-\w+|noarch)$", "", package.channel))
    contents.add(Requirement("conda", package.name, package.constraint, package.build))


def _read_section(item: Any, contents: Contents, pip: PipReader) -> bool:
    """Read a mapping among the dependencies. True if it is an empty `pip:`."""
    if not isinstance(item, dict):
        raise contents.unreadable(str(item), "- numpy=1.26")
    for key, value in item.items():
        lines = [line for line in _listed(value) if line is not None]
        selector = re.fullmatch(r"sel\((.*)\)", key)
        if not (selector or re.match(r"pip(?![\w-])", key, re.I)):
            contents.note(f"Left out the entry {key!r}: it is not a package or a list for pip.")
            return False
        if not all(isinstance(line, str) for line in lines):
            raise contents.unreadable(f"{key}: {value}", "- numpy=1.26, or as a list under `- pip:`")
        if isinstance(value, str) and re.match(r"-\w\w", value):
            raise contents.unreadable(value, "`- numpy`, with a space after the dash")
        if not selector:
            pip.read_lines(lines)
        elif _OTHER_SYSTEM.fullmatch(selector[1]):
            contents.note(f"Left out {', '.join(lines)}: it is for another system.")
        else:
            read_conda_list("\n".join(lines), contents)
    return list(item.values()) == [None]


def _yaml_part(text: str, contents: Contents) -> str:
    """Blank out the text around the file, and the lines that a selector gives to another system."""
    lines = text.expandtabs(2).split("\n")
    start = next((index for index, line in enumerate(lines) if _KEY.match(line)), 0)
    ends = [
        index for index, line in enumerate(lines) if _KEY.match(line) or re.match(r" *-[ \w]|\s*\]| +\S+[:,] ?", line)
    ]
    if not ends:
        raise Refusal("invalid-input", f"{contents.source} has no `dependencies:`.", "Check that it is the right file.")
    kept = [""] * start
    for line in lines[start : ends[-1] + 1]:
        selector = re.search(r"# ?\[([\w ]+)\]$", line)
        foreign = bool(selector and _OTHER_SYSTEM.fullmatch(selector[1]))
        if foreign:
            contents.note(f"Left out {line.partition('#')[0].strip(' -')}: it is for another system.")
        kept.append("" if foreign or line.strip() in ("...", "…") else line)
    if rest := [line.strip() for line in lines[ends[-1] + 1 :] if re.match(r" *\w", line)]:
        contents.note(f"Skipped the text after the last entry, from {rest[0][:80]!r} on.")
    return textwrap.dedent("\n".join(kept))


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]
