"""The commands in a README or an install script. They are read as words, and never run."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass

from cudakiln.formats.credentials import without_possible_credentials
from cudakiln.project.contents import ProjectFiles

_README = re.compile(r"readme(?:[._-]en)?(?:\.(?:md|rst|txt|markdown))?", re.I)
_INSTRUCTIONS = re.compile(
    r"(?:install\w*|setup[_-]?(?:env\w*)?|env\w*[_-]setup|(?:create|prepare)[_-]env\w*|get(?:ting)?_started)\.(?:md|rst|sh)",
    re.I,
)
_PROMPT = re.compile(r"^(?:\([\w.-]+\) ?)?(?:[$>%] |!|\$(?=pip|conda|python))")
_PREFIX = re.compile(r"\w+=(?!=).*|sudo|env|time|nohup|exec|then|do|RUN")
# A heading or a sentence that says that what follows is not for everyone, or not for our machines.
_OPTIONAL = re.compile(
    r"optional|develop(?:ment|ers?)|contribut|# documentation|build\w* (?:the )?doc"
    r"|\bmac|apple|windows|rocm|\bamd\b|\b[tnx]pu|cpu.only",
    re.I,
)
# A sentence that may name a version to keep away from.
_WARNS = re.compile(r"\bnot\b|n't\b|avoid|\bbug|incompatib|\bbr(?:eak|oke)", re.I)
_SPAN = re.compile(r"(?:`|<code>)([^`]+?)(?:`|</code>)")
_CLONE = re.compile(
    r"git clone (?:--recurs\S+ |--depth[= ]\d+ )*(https?://[\w./:-]+/([\w.-]+?)(?:\.git)?)/?(?: --\S+)*$"
)
_LISTED = re.compile(
    r"(?m)^[ \t]*+[*+-][ \t]++[*`]*+([A-Za-z][\w-]*+)[*`]*+[ \t:=(]++v?(\d++\.\d++(?:\.\d+)?)[*`)]*+[ \t]*+$"
)
_LINK = re.compile(r"\[([\w-]++)\]\([^()\s]*+\)")
_LONGEST_LINE, _MOST_NAMED = 4000, 10


@dataclass(frozen=True)
class TextCommand:
    words: tuple[str, ...]
    file: str
    # Where an earlier `cd` has led, from the project's top.
    folder: str
    is_optional: bool = False
    # The address of the repository that an earlier `git clone` and `cd` have led into.
    clone: str = ""


def readmes(files: ProjectFiles, folder: str = ".") -> list[str]:
    return [posixpath.normpath(f"{folder}/{name}") for name in files.names(folder) or () if _README.fullmatch(name)]


def instructions(files: ProjectFiles) -> list[str]:
    """The README, and the pages and scripts on how to install."""
    places = ((folder, name) for folder in (".", "docs", "doc", "scripts") for name in files.names(folder) or ())
    found = [posixpath.normpath(f"{folder}/{name}") for folder, name in places if _INSTRUCTIONS.fullmatch(name)]
    return [*readmes(files), *found]


def instructed_commands(files: ProjectFiles) -> Iterator[TextCommand]:
    """Those of the instructions, and of the scripts that they run, which install under any name."""
    pages = instructions(files)
    most = len(pages) + _MOST_NAMED
    for command in (each for path in list(pages) for each in commands_in(path, files)):
        yield command
        for word in (each for each in command.words[:2] if each.endswith(".sh")):
            script = posixpath.normpath(posixpath.join(command.folder, word))
            is_new = script not in pages and not script.startswith(("/", ".."))
            has_room = len(pages) < most or _INSTRUCTIONS.fullmatch(posixpath.basename(script))
            if is_new and has_room and not command.is_optional:
                pages.append(script)
                yield from commands_in(script, files, command.folder)


def versions_listed(text: str) -> Iterator[tuple[str, str]]:
    """Each name and version in a list such as "* timm 0.4.9"."""
    return ((found[1], found[2]) for found in _LISTED.finditer(_LINK.sub(r"\1", text)))


def files_named(text: str, ending: str, files: ProjectFiles) -> list[str]:
    """The project's files that a text names, also in a link to GitHub or Colab."""
    found = []
    for word in dict.fromkeys(re.findall(r"(?<![\w./-])[\w./-]{1,300}+", text)):
        parts = word.rstrip(".").split("/") if word.rstrip(".").endswith(ending) else []
        paths = (posixpath.normpath("/".join(parts[start:])) for start in range(len(parts)))
        found += [path for path in paths if not path.startswith(("/", "..")) and files.exists(path)][:1]
    return list(dict.fromkeys(found))[:_MOST_NAMED]


def commands_in(path: str, files: ProjectFiles, start: str = ".") -> Iterator[TextCommand]:
    text, folder = files.read_any(path), start
    clones, clone = dict[str, str](), ""
    lines = (
        ((line, False) for line in _joined(text)) if path.endswith((".sh", ".sbatch", ".slurm")) else _code_lines(text)
    )
    for line, is_optional in lines:
        for words in _calls(without_possible_credentials(_PROMPT.sub("", line.strip()))):
            if words[0] in ("cd", "pushd") and len(words) > 1:
                places = (posixpath.normpath(posixpath.join(each, words[1])) for each in (folder, start))
                inside = (each for each in places if not each.startswith(("/", "..")) and files.names(each) is not None)
                # Any other folder is the clone itself, under the name of its repository.
                folder, clone = next(inside, start), clones.get(posixpath.basename(words[1].rstrip("/")), "")
            elif words[0] == "popd":
                folder, clone = start, ""
            elif cloned := _CLONE.match(" ".join(words)):
                clones[cloned[2]] = cloned[1]
            else:
                is_remarked = bool(_OPTIONAL.search(line.partition("#")[2]))
                yield TextCommand(words, path, folder, is_optional or is_remarked, clone)


def _joined(text: str) -> list[str]:
    return [line for line in re.sub(r"\\[ \t]*\n", " ", text).split("\n") if len(line) < _LONGEST_LINE]


def _code_lines(text: str) -> Iterator[tuple[str, bool]]:
    """Those that are fenced, indented, quoted or after a prompt; and whether each is optional."""
    heading = lead = ""
    is_fenced = False
    # HTML's blocks often start and end in the middle of a line.
    for line in _joined(re.sub(r"<pre[^>\n]*>(?:<code[^>\n]*>)?|(?:</code>)?</pre>", "\n```\n", text)):
        bare = line.strip().removeprefix("> ")
        if bare.startswith(("```", "~~~")) and bare.count("```") < 2:
            is_fenced = not is_fenced
        elif is_fenced or (line.startswith(("  ", "\t", "$ ")) and "`" not in line):
            lead = bare if bare.startswith("#") else lead
            yield bare, bool(_OPTIONAL.search(f"{heading} {lead}"))
        elif bare:
            heading, lead = (bare, "") if bare.startswith("#") else (heading, bare)
            is_optional = bool(_OPTIONAL.search(f"{heading} {lead}"))
            for span in _SPAN.findall(bare):
                # A sentence that names a file seldom tells people to run it.
                is_named = re.fullmatch(r"\s*[\w./-]+\s*", span)
                yield span, is_optional or bool(is_named or ("==" in span and _WARNS.search(bare)))


def _calls(line: str) -> Iterator[tuple[str, ...]]:
    for part in re.split(r"&&|\|\|?|;\s(?![^\"']*[\"'](?:\s|$))", line):
        try:
            words = shlex.split(re.sub(r"(?:^|\s)#.*", "", part))
        except ValueError:
            continue
        while words and _PREFIX.fullmatch(words[0]):
            del words[0]
        if words:
            yield tuple(words)
