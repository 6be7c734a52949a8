"""Apptainer's definition file: its last stage."""

import posixpath
import re

from cudakiln.model.errors import Refusal
from cudakiln.model.spec import Copy
from cudakiln.project.containers.base_images import read_base_image
from cudakiln.project.containers.kept_commands import Shell
from cudakiln.project.containers.shell_scripts import ScriptReader
from cudakiln.project.containers.shell_syntax import statements
from cudakiln.project.containers.shell_words import split_words
from cudakiln.project.contents import Contents
from cudakiln.project.import_rules import Rules
from cudakiln.project.pip_files import PipReader
from cudakiln.project.variables import carry_label, carry_variable

_BOOTSTRAP = re.compile(r"^[ \t]*Bootstrap[ \t]*:", re.I | re.M)
# Any other line that starts with % belongs to a script.
_SECTION = re.compile(
    r"^[ \t]*%(app[a-z]+|arguments|environment|files|help|labels|post|pre|runscript|setup|startscript|test)\b(.*)$",
    re.I | re.M,
)


def is_definition_file(text: str) -> bool:
    return bool(_BOOTSTRAP.search(text))


def read_definition_file(text: str, contents: Contents, pip: PipReader, rules: Rules) -> None:
    *earlier, text = _BOOTSTRAP.split(text)[1:]
    if earlier:
        contents.not_carried("the stages before the last one", "a spec has one stage")
    header, *rest = _SECTION.split(_with_arguments(text))
    image = re.search(r"(?im)^[ \t]*From[ \t]*:[ \t]*(\S+)", header) or re.match(r"[ \t]*(\S+)", header)
    if image is None:
        raise Refusal("invalid-input", f"{contents.source} names no image to start from.", "Add a `From:` line.")
    read_base_image(image[1], contents, rules)
    script = ScriptReader(contents, pip, rules)
    script.shell = Shell(stops_at_error=True)
    sections = zip(map(str.lower, rest[::3]), rest[1::3], rest[2::3], strict=True)
    # %files are copied before %post runs, wherever they stand.
    for name, flags, body in sorted(sections, key=lambda section: section[0] != "files"):
        lines = [line.strip() for line in body.split("\n") if line.strip() and not line.lstrip().startswith("#")]
        if name == "files" and "from" not in flags:
            for line in lines:
                _copy([word.text for word in split_words(line, {})], script)
        elif name == "post":
            script.read(body)
        elif name == "environment":
            _read_environment(body, contents)
        elif name == "labels":
            for key, *value in map(str.split, lines):
                carry_label(contents, key, " ".join(value))
        elif name != "arguments":
            contents.not_carried(f"the section %{name}{flags}", "a spec has no such setting")
    script.finish()


def _with_arguments(text: str) -> str:
    """Each {{ NAME }} gets its default from %arguments."""
    parts = _SECTION.split(text)
    bodies = (body for name, body in zip(parts[1::3], parts[3::3], strict=True) if name.lower() == "arguments")
    given = dict(word.text.partition("=")[::2] for word in split_words(" ".join(bodies), {}))
    return re.sub(r"\{\{ *(\w+) *\}\}", lambda found: given.get(found[1], f"${found[1]}")[:1000], text)


def _copy(words: list[str], script: ScriptReader) -> None:
    """As `cp -r` does it: into a folder that is there, and otherwise under the new name."""
    for found in script.files.find_to_copy(words[0]) if words else ():
        target = words[1] if len(words) > 1 else found.path
        place, name = script.place(target), posixpath.basename(found.path)
        goes_inside = target.endswith("/") or place in script.files.folders or "*" in words[0]
        if len(words) > 1 and goes_inside and not words[0].endswith("."):
            place = posixpath.join(place, name)
        script.files.add(place, Copy(found.path))


def _read_environment(body: str, contents: Contents) -> None:
    parsed = statements(body)
    values: dict[str, str] = {}
    if parsed is None:
        contents.not_carried("%environment", "it can't be read as shell")
    for chain in parsed or ():
        if not all(command.only_assigns or re.fullmatch(r"export(?: +\w+)+", command.text) for command in chain):
            shown = " && ".join(command.text for command in chain)[:80]
            contents.not_carried(f"{shown!r} of %environment", "it sets no value")
            continue
        for name, argument in (each for command in chain for each in command.assignments):
            # A search path refers to itself, and carry_variable joins it with what it was.
            value = argument.value(values)
            carry_variable(contents, name, "$(computed)" if argument.is_computed else value.text)
            if name in contents.variables and not name.endswith("PATH"):
                values[name] = value.text
