"""A Dockerfile: its last stage, and the Python packages of a stage whose environment that one copies."""

import contextlib
import json
import posixpath
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass

from cudakiln.formats.credentials import names_a_secret
from cudakiln.model.errors import Refusal
from cudakiln.model.spec import MODE, Copy
from cudakiln.project.containers.base_images import read_base_image
from cudakiln.project.containers.image_files import FoundFiles
from cudakiln.project.containers.kept_commands import Shell
from cudakiln.project.containers.shell_scripts import ScriptReader
from cudakiln.project.containers.shell_words import Word, outside_quotes, split_words
from cudakiln.project.contents import Contents
from cudakiln.project.import_rules import Rules
from cudakiln.project.pip_files import PipReader, relative
from cudakiln.project.variables import carry_label, carry_variable

MAX_INSTRUCTIONS = 2000

_INSTRUCTION = re.compile(
    r"\s*(FROM|ARG|ENV|RUN|COPY|ADD|WORKDIR|LABEL|SHELL"
    r"|MAINTAINER|USER|EXPOSE|VOLUME|CMD|ENTRYPOINT|HEALTHCHECK|ONBUILD|STOPSIGNAL)\s+(\S.*)",
    re.I | re.S,
)
_HERE_DOCUMENT = re.compile(r"""(?<!\S)[0-9]?<<-?[ \t]*["']?([A-Za-z_][\w.-]*)""")
_FLAGS = re.compile(r"(?>(?:--\S+\s+)*)")
_COPY_FLAGS = {"chmod", "chown", "exclude", "link", "parents"}


@dataclass(frozen=True)
class _Stage:
    image: str
    # With those of the stages that it starts from.
    instructions: list[tuple[str, str]]


def is_dockerfile(text: str) -> bool:
    return bool(re.search(r"(?im)^[ \t]*FROM[ \t]+(?:--\S+[ \t]+)*\S+(?:[ \t]+AS[ \t]+\S+)?[ \t]*(?:#.*)?$", text))


def read_dockerfile(text: str, contents: Contents, pip: PipReader, rules: Rules) -> None:
    arguments = _platform_arguments(contents.options.arch)
    stages, last = _stages(text, arguments, contents)
    builders = (
        re.search(r"--from=(\S+) .*(?:-packages|venv|conda)", rest[:2000])
        for keyword, rest in last.instructions
        if keyword == "COPY"
    )
    for name in dict.fromkeys(found[1].lower() for found in builders if found):
        if name in stages:
            _StageReader(ScriptReader(contents, pip, rules, is_stored=False), arguments).read(stages[name], rules)
            for of_that_stage in (contents.system_packages, contents.variables, contents.labels):
                of_that_stage.clear()
            contents.note(f"Took the Python packages that the stage {name} installs.")
    script = ScriptReader(contents, pip, rules)
    _StageReader(script, arguments).read(last, rules)
    script.finish()


def _platform_arguments(arch: str) -> dict[str, str]:
    name = "arm64" if arch == "aarch64" else "amd64"
    values = {"PLATFORM": f"linux/{name}", "OS": "linux", "ARCH": name}
    return {f"{side}{key}": value for side in ("TARGET", "BUILD") for key, value in values.items()}


def _stages(text: str, arguments: dict[str, str], contents: Contents) -> tuple[dict[str, _Stage], _Stage]:
    """Each by its number and its name, and the last. The arguments above the first go into `arguments`."""
    stages: dict[str, _Stage] = {}
    stage, count = None, 0
    for keyword, rest in _instructions(text, contents):
        if keyword == "FROM":
            words = [word.text for word in _words(rest, arguments) if not word.text.startswith("--")]
            if not words:
                raise Refusal("invalid-input", f"{contents.source}: FROM {rest[:80]} names no image.", "Add one.")
            parent = stages.get(words[0].lower(), _Stage(words[0], []))
            stage = _Stage(parent.image, list(parent.instructions))
            stages |= dict.fromkeys([str(count), *(name.lower() for name in words[2:3])], stage)
            count += 1
        elif stage:
            stage.instructions.append((keyword, rest))
        elif keyword == "ARG":
            arguments |= {name: value.text for name, value in _assignments(_words(rest, arguments))}
    if stage is None:
        raise Refusal("invalid-input", f"{contents.source} has no FROM instruction.", "Check that it is whole.")
    return stages, stage


def _instructions(text: str, contents: Contents) -> Iterator[tuple[str, str]]:
    all_lines = text.split("\n")
    lines, whole_lines, count = iter(all_lines), set(map(str.strip, all_lines)), 0
    for first in filter(_is_code, lines):
        parts = [first]
        while parts[-1].rstrip().endswith("\\"):
            parts[-1] = parts[-1].rstrip()[:-1]
            parts.append(next(filter(_is_code, lines), ""))
        found = _INSTRUCTION.fullmatch("".join(parts).rstrip())
        if found is None:
            contents.note(f"Skipped {first.strip()[:80]!r}: it is not an instruction.")
            continue
        if (count := count + 1) > MAX_INSTRUCTIONS:
            message = f"{contents.source} has more than {MAX_INSTRUCTIONS:,} instructions."
            raise Refusal("input-too-large", message, "Check that it is the right file.")
        keyword, body = found[1].upper(), [found[2]]
        names = _HERE_DOCUMENT.findall(outside_quotes(found[2])) if keyword in ("RUN", "COPY", "ADD") else []
        for name in filter(whole_lines.__contains__, names):
            for line in lines:
                body.append(line)
                if line.strip() == name:
                    break
        yield keyword, "\n".join(body)


def _is_code(line: str) -> bool:
    return bool(line.strip()) and not line.lstrip().startswith("#")


class _StageReader:
    def __init__(self, script: ScriptReader, arguments: dict[str, str]) -> None:
        self.script, self.contents, self._arguments = script, script.contents, arguments
        # An ENV wins over a later ARG of its name.
        self._set_by_env: set[str] = set()

    def read(self, stage: _Stage, rules: Rules) -> None:
        self.script.folder = read_base_image(stage.image, self.contents, rules)
        self.script.files.note_folder(self.script.folder)
        readers = {"RUN": self._run, "ARG": self._arg, "ENV": self._env, "WORKDIR": self._workdir}
        readers |= {"LABEL": self._label, "SHELL": self._shell}
        for keyword, rest in stage.instructions:
            if keyword in ("COPY", "ADD"):
                self._copy(keyword, rest)
            elif keyword in readers:
                readers[keyword](rest)
            else:
                self.contents.not_carried(f"{keyword} {rest[:80]}", "a spec has no such setting")

    def _words(self, text: str) -> list[Word]:
        return _words(text, {"HOME": "/root"} | self.script.environment)

    def _arg(self, rest: str) -> None:
        for word in self._words(rest):
            name, equals, value = word.text.partition("=")
            value = value if equals else self._arguments.get(name, "")
            # One with no value is empty, unless it waits for a secret.
            if name not in self._set_by_env and (value or not names_a_secret(name)):
                self.script.set_variable(name, Word(value, word.is_known))

    def _env(self, rest: str) -> None:
        words = self._words(rest)
        assignments = _assignments(words)
        if words and "=" not in words[0].text:
            value = Word(" ".join(word.text for word in words[1:]), all(word.is_known for word in words))
            assignments = [(words[0].text, value)]
        for name, value in assignments:
            self._set_by_env.add(name)
            carry_variable(self.contents, name, value.text)
            self.script.set_variable(name, value)

    def _workdir(self, rest: str) -> None:
        self.script.folder = self.script.place(" ".join(word.text for word in self._words(rest)))
        self.script.files.note_folder(self.script.folder)

    def _label(self, rest: str) -> None:
        for name, value in _assignments(self._words(rest)):
            carry_label(self.contents, name, value.text)

    def _shell(self, rest: str) -> None:
        words = _json_list(rest)
        stops = any(re.fullmatch(r"-[a-z]*e[a-z]*|errexit", word) for word in words)
        self.script.shell = Shell(stops, "pipefail" in words)

    def _run(self, rest: str) -> None:
        flags, text = _split_flags(rest)
        mounts = [mount for flag in flags if (mount := self._mount(flag))]
        if whole := re.fullmatch(r"""(?:bash )?<<-?["']?(\w+)["']?(?: bash)?\n((?s:.*))\n[ \t]*\1""", text):
            other = re.match(r"#!(?!.*\b(?:ba)?sh\b)(.+)", whole[2])
            text = f"{other[1]} <<'{whole[1]}'\n{whole[2]}\n{whole[1]}" if other else whole[2]
        elif words := _json_list(text):
            is_shell = len(words) == 3 and re.fullmatch(r"(?:/bin/)?(?:ba)?sh -l?c", " ".join(words[:2]))
            text = words[2] if is_shell else shlex.join(words)
        elif wrapped := re.fullmatch(r"""(?:/bin/)?(?:ba)?sh -l?c (?:'([^']*)'|"([^"\\`]*)")""", text):
            text = wrapped[1] or wrapped[2] or ""
        self.script.read(text, mounts)

    def _mount(self, flag: str) -> tuple[str, Copy] | None:
        written = " ".join(word.text for word in self._words(flag.removeprefix("--mount=")))
        keys = dict(part.partition("=")[::2] for part in written.split(","))
        source, target = keys.get("source") or keys.get("src"), keys.get("target") or keys.get("dst")
        if flag.startswith("--mount=") and keys.get("type", "bind") == "bind" and "from" not in keys:
            for found in self.script.files.find(_within_context(source or ".")):
                return self.script.place(target or keys.get("destination") or "."), self._from_context(found)
        if keys.get("type") not in ("cache", "tmpfs"):
            self.contents.not_carried(f"RUN {flag}", "see `secrets` and `mounts`")
        return None

    def _copy(self, keyword: str, rest: str) -> None:
        written, text = _split_flags(rest)
        flags = [word.text.removeprefix("--").partition("=")[::2] for word in self._words(" ".join(written))]
        words = self._words(" ".join(map(json.dumps, listed)) if (listed := _json_list(text)) else text)
        mode = dict(flags).get("chmod")
        unpacks = keyword == "ADD" and re.search(r"://|git@|\.(?:tar|tgz|tbz2?|txz)\b", text)
        is_plain = {name for name, _ in flags} <= _COPY_FLAGS and "<<" not in text and not unpacks
        if not is_plain or len(words) < 2 or (mode is not None and not MODE.fullmatch(mode)):
            self.contents.not_carried(f"{keyword} {rest[:100]}", "only files of this host can be copied as they are")
            return
        excluded = tuple(value for name, value in flags if name == "exclude")
        place, files = self.script.place(words[-1].text), self.script.files
        is_folder = len(words) > 2 or re.search(r"(?:^|/)\.{0,2}$", words[-1].text) or place in files.folders
        for pattern in (word.text for word in words[:-1]):
            for found in files.find_to_copy(_within_context(pattern), excluded):
                destination = place
                if dict(flags).get("parents") in ("", "true"):
                    start = posixpath.join(found.context, _within_context(pattern.rpartition("/./")[0]))
                    destination = posixpath.normpath(posixpath.join(place, posixpath.relpath(found.path, start)))
                elif not found.is_folder and (is_folder or "*" in pattern):
                    destination = posixpath.join(place, posixpath.basename(found.path))
                files.add(destination, self._from_context(found, excluded if found.is_folder else (), mode))

    def _from_context(self, found: FoundFiles, excluded: tuple[str, ...] = (), mode: str | None = None) -> Copy:
        """A Dockerfile's own list of what to ignore takes the place of the context's."""
        contents = self.contents
        lists = (
            contents.path(f"{posixpath.basename(contents.file)}.dockerignore"),
            *(posixpath.join(found.context, name) for name in (".dockerignore", ".containerignore")),
        )
        ignore = next(filter(contents.files.exists, lists), lists[1])
        own = None if ignore == lists[1] else relative(posixpath.normpath(ignore))
        return Copy(found.path, context=found.context, ignore_file=own, exclude=excluded, chmod=mode)


def _words(text: str, values: dict[str, str]) -> list[Word]:
    return split_words(text, values, split_values=False)


def _assignments(words: list[Word]) -> list[tuple[str, Word]]:
    parts = ((word.text.partition("="), word.is_known) for word in words)
    return [(name, Word(value, is_known)) for (name, equals, value), is_known in parts if equals]


def _split_flags(rest: str) -> tuple[list[str], str]:
    flags = _FLAGS.match(rest)
    assert flags
    return flags[0].split(), rest[flags.end() :]


def _within_context(path: str) -> str:
    """Docker takes a path that starts at the root, or climbs above the context, from the context."""
    return posixpath.normpath(f"/{path}").lstrip("/") or "."


def _json_list(text: str) -> list[str]:
    with contextlib.suppress(ValueError, RecursionError):
        if text.startswith("[") and isinstance(words := json.loads(text), list):
            return list(map(str, words))
    return []
