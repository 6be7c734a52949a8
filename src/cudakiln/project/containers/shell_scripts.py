"""The shell of a Dockerfile's RUN or a definition file's %post.

An install that is sure to run becomes a list of packages, and what the image provides is left out. All else stays as
it was written.
"""

import posixpath
import re
import shlex
from collections.abc import Sequence
from enum import Enum

from cudakiln.formats.credentials import find_secret, is_secret
from cudakiln.model.errors import Refusal
from cudakiln.model.spec import Copy, is_reserved
from cudakiln.project.containers.image_files import ImageFiles
from cudakiln.project.containers.installs import CONDA, PIP, SYSTEM, Given, Installs
from cudakiln.project.containers.kept_commands import KeptScript, Shell
from cudakiln.project.containers.shell_syntax import ShellCommand, statements
from cudakiln.project.containers.shell_words import Word
from cudakiln.project.contents import Contents
from cudakiln.project.import_rules import Rules
from cudakiln.project.pip_files import PipReader
from cudakiln.project.variables import carry_variable, leave_out_secret

MAX_VARIABLES = 500

_CACHE = r"(?:/var/(?:lib/apt|cache)|/etc/apt/sources.list.d/(?:cuda|nvidia)|(?:/root|~)/.cache|(?:/var)?/tmp/\*)\S*"
# The image has its own installers and clean-up.
_NEEDLESS = re.compile(
    rf"{SYSTEM} (?:-\S+ )*(?:update|(?:dist-)?upgrade|clean|autoremove|autoclean|makecache)(?: -\S+| all)*"
    rf"|rm(?: -\S+)*(?: {_CACHE})+|{PIP} (?:cache|--version|list)\b.*"
    rf"|{CONDA} (?:clean|init|config|activate|update|tos)\b.*"
)
_REPLACED = re.compile(
    r"get-pip|ensurepip|(?i:mini(?:conda|forge)|mambaforge|anaconda3)|/opt/conda|micro\.mamba|astral\.sh/uv"
    r"|install\.python-poetry|deadsnakes|update-alternatives.*python|^ln .*/(?:python|pip)|-m venv|uv venv"
    r"|(?:source|^\.) \S*activate|apt-key.*nvidia|cuda-keyring|^(?:useradd|groupadd|adduser|usermod|chown)\b|sudoers"
    rf"|^{PIP} config\b"
)
_SYSTEM_INSTALL = re.compile(rf"{SYSTEM} (?:\S+ ){{0,12}}?install(?: |$)")
_PIP_INSTALL = re.compile(rf"{PIP} (?:-\S+ ){{0,12}}install(?: |$)")
_CONDA_INSTALL = re.compile(rf"{CONDA} (?:install|create|env (?:create|update))(?: |$)")
_SETUP_PY = re.compile(r"(?:\S*/)?python[\d.]* setup\.py (?:\S+ ){0,12}(?:install|develop)\b")
_OWN_TOOL = re.compile(r"(?:uv sync|poetry install|pixi install)\b")
_CAN_NOT_RUN = re.compile(rf"(?:{PIP} uninstall|{CONDA}|uv|poetry|pixi) ")
_ADDS_REPOSITORY = re.compile(r"add-apt-repository|sources\.list|yum\.repos\.d|config-manager|\S-release\S*\.rpm")
# Nobody writes these before && to ask a question, so what follows them is sure to run.
_ACTION = re.compile(r"(?:git|wget|curl|tar|unzip|mkdir|rm|cp|mv|ln|chmod|echo|touch|sed|make|cmake|ldconfig) ")
_LOOKS_ONLY = re.compile(r"(?:echo|ls|pwd|cat|nvcc|which) [^>]*")


class _Kind(Enum):
    """What became of a command."""

    # It is a list of packages now, or the user has been told.
    CARRIED = 1
    # It stays, if anything else does: `cd`, `set` or an assignment.
    SETTING = 2
    ACTION = 3
    # Whether the rest of its chain runs may depend on it.
    UNKNOWN = 4


class ScriptReader:
    """Follows one stage of a container file. Without `is_stored` only its packages reach the image."""

    def __init__(self, contents: Contents, pip: PipReader, rules: Rules, *, is_stored: bool = True) -> None:
        self.contents, self._is_stored = contents, is_stored
        self.files = ImageFiles(contents)
        self.shell = Shell()
        # Where each script starts, and with which variables.
        self.folder = "/"
        self.environment: dict[str, str] = {}
        self._installs = Installs(contents, pip, rules, self._place_now, self._on_host)
        self._kept: list[KeptScript] = []
        self._temporary_taken = 0
        # Where the downloads that set up Python or CUDA would have been. What handles them is left out too.
        self._installers: set[str] = set()
        # Of the script that is being read. The folder is None after a `cd` that can't be followed.
        self._folder: str | None = None
        self._values: dict[str, str] = {}
        self._mounts: list[tuple[str, Copy]] = []

    def place(self, path: str, folder: str | None = None) -> str:
        place = posixpath.join(folder or self.folder, re.sub(r"^(?:~|\$\{?HOME\}?)", "/root", path))
        return "/" + posixpath.normpath(place).lstrip("/")

    def set_variable(self, name: str, value: Word) -> None:
        """For the scripts from here on."""
        if len(self.environment) >= MAX_VARIABLES:
            message = f"{self.contents.source} sets more than {MAX_VARIABLES} variables."
            raise Refusal("input-too-large", message, "Check that it is the right file.")
        self.environment.pop(name, None)
        if is_secret(name, value.text):
            leave_out_secret(self.contents, name)
        elif value.is_known and re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
            self.environment[name] = value.text

    def read(self, script: str, mounts: Sequence[tuple[str, Copy]] = ()) -> None:
        """Its commands stay one entry, so that what one of them sets reaches the next."""
        self._folder, self._values, self._mounts = self.folder, {"HOME": "/root"} | self.environment, list(mounts)
        parsed = statements(script)
        if parsed is None:
            parsed = [[ShellCommand(script.strip(), has_pipe="|" in script)]]
            self.contents.note(f"Kept {script.strip()[:80]!r} as it is: it can't be read as shell.")
        kept, kinds = [], set()
        for chain in parsed:
            links = self._chain(chain, is_last=chain is parsed[-1])
            kinds |= {kind for kind, _ in links}
            if links:
                kept.append(" && ".join(text for _, text in links))
            elif chain is parsed[-1] and not self.shell.stops_at_error:
                # Only the last statement's failure counted, and that one is gone.
                kept.append("true")
        if kinds - {_Kind.SETTING}:
            self._keep(kept, any(command.has_pipe for chain in parsed for command in chain))

    def finish(self) -> None:
        """Once the image's variables are all known."""
        self.contents.commands += [script.as_command(self.contents.variables) for script in self._kept]
        for destination, copy in self.files.copies:
            if not is_reserved(destination):
                self.contents.copies.append((destination, copy))
            elif not destination.startswith("/tmp"):
                self.contents.not_carried(f"the copy of {copy.source}", f"`files` can't go to {destination}")

    def _chain(self, chain: Sequence[ShellCommand], *, is_last: bool) -> list[tuple[_Kind, str]]:
        """The last chain's failure fails the build, so all of it runs. An earlier one may be `TEST && ACTION`."""
        links: list[tuple[_Kind, str]] = []
        is_sure = True
        for command in chain:
            kind, text = self._command(command) if is_sure else self._as_written(command)
            if kind is not _Kind.CARRIED:
                links.append((kind, text))
            is_sure = is_sure and (is_last or kind is not _Kind.UNKNOWN)
        return links

    def _command(self, command: ShellCommand) -> tuple[_Kind, str]:
        if command.only_assigns:
            return self._assign(command)
        words = _without_wrapper([word for each in command.arguments for word in each.words(self._values)])
        line = " ".join(word.text for word in words[:200])[:4000]
        if line in ("true", ":") or line.startswith("set "):
            return _Kind.SETTING, command.text
        if words and words[0].text in ("cd", "pushd"):
            return _Kind.SETTING, self._change_folder(words, command)
        if _NEEDLESS.fullmatch(line) and len(words) <= 200:
            return _Kind.CARRIED, ""
        if (left := self._install(line, words)) is not None:
            self._carry_prefix(command)
            return self._kept_install(left) if left else (_Kind.CARRIED, "")
        if line.startswith("git ") and self._installs.follow_git(words) and not find_secret(command.text):
            return _Kind.ACTION, command.text
        if line.startswith("mkdir "):
            for word in (word for word in words[1:] if word.is_known and not word.text.startswith("-")):
                self.files.note_folder(self._place_now(word.text) or "/")
        kind, text = self._as_written(command, line)
        return (_Kind.ACTION if kind is _Kind.UNKNOWN and _ACTION.match(line) else kind), text

    def _as_written(self, command: ShellCommand, line: str = "") -> tuple[_Kind, str]:
        calls = [re.sub(r"^(?:sudo |\w+=\S* )+", "", " ".join(call.split())) for call in (line, *command.calls)]
        shown = repr(" ".join(command.text[:400].split())[:100])
        for name in command.sets:
            self._values.pop(name, None)
        if not _LOOKS_ONLY.fullmatch(line):
            self._touch_clones(command.text)
        if any(re.match(r"(?:cd|pushd|popd)\b", call) for call in calls) and not command.text.startswith("("):
            self._folder = None
        if find_secret(command.text):
            self.contents.leave_out(shown, "it holds a credential; name that under `secrets`, and write the command")
        elif any(map(_REPLACED.search, calls)) or self._installers & self._scripts_named(calls[0]):
            if calls[0].startswith(("wget ", "curl ", "mv ", "cp ")):
                self._installers |= self._scripts_named(calls[0])
            self.contents.leave_out(shown, "the image has its own Python and CUDA, and no users")
        elif any(map(_CAN_NOT_RUN.match, calls)):
            self.contents.not_carried(shown, "list its packages in the spec")
        elif any(_SYSTEM_INSTALL.match(call) or _PIP_INSTALL.match(call) for call in calls):
            return _Kind.UNKNOWN, self._kept_install(command.text)[1]
        else:
            self._installs.has_own_repository |= bool(_ADDS_REPOSITORY.search(command.text))
            return _Kind.UNKNOWN, re.sub(r"^sudo (?:-\w+ )*", "", command.text)
        return _Kind.CARRIED, ""

    def _scripts_named(self, call: str) -> set[str]:
        paths = (word for word in call.split() if re.fullmatch(r"[\w~./-]+\.(?:sh|py|deb)", word))
        return set(filter(None, map(self._place_now, paths)))

    def _install(self, line: str, words: Sequence[Word]) -> str | None:
        """None if it is no install. Otherwise the command for what could not be listed, which may be empty."""
        if found := _SYSTEM_INSTALL.match(line):
            left = self._installs.system(words[len(found[0].split()) :])
            return f"{posixpath.basename(words[0].text)} install -y {_written(left)}" if left else ""
        if found := _CONDA_INSTALL.match(line):
            self._installs.conda(words[len(found[0].split()) :])
            return ""
        if found := _PIP_INSTALL.match(line):
            given = words[len(found[0].split()) :]
        elif _SETUP_PY.match(line) or _OWN_TOOL.match(line):
            given = [Word(".")]
        else:
            return None
        if _OWN_TOOL.match(line):
            self.contents.note(f"Took {line[:100]!r} as `pip install .`. To keep its lock, give --env the folder.")
        if not (left := self._installs.python(given)):
            return ""
        options = [word.text for word in given if word.text in ("--no-deps", "--no-build-isolation")]
        return line if _SETUP_PY.match(line) else " ".join(["pip install", *options, _written(left)])

    def _kept_install(self, text: str) -> tuple[_Kind, str]:
        shown = repr(" ".join(text[:400].split())[:100])
        if not self._is_stored:
            self.contents.not_carried(shown, "list its packages in the spec")
            return _Kind.CARRIED, ""
        self.contents.note(f"Kept {shown} as a command, as only running it tells what it installs. That is not locked.")
        # The image keeps no list of apt's packages.
        needs_lists = re.search(r"\bapt(?:-get)?\b", text) and not re.search(r"\bupdate\b", text)
        return _Kind.ACTION, f"{{ apt-get update && {text}\n}}" if needs_lists else text

    def _carry_prefix(self, command: ShellCommand) -> None:
        """As in `CMAKE_ARGS=-DGGML_CUDA=on pip install llama-cpp-python`. Sources are built with `variables`."""
        for name, argument in command.assignments:
            if self._is_stored and name != "DEBIAN_FRONTEND":
                carry_variable(self.contents, name, argument.value(self._values).text)

    def _assign(self, command: ShellCommand) -> tuple[_Kind, str]:
        harmless = []
        for name, argument in command.assignments:
            value = argument.value(self._values)
            self._values.pop(name, None)
            if is_secret(name, value.text):
                leave_out_secret(self.contents, name)
                continue
            harmless.append(f"{name}={argument.text}")
            if value.is_known and len(self._values) < 2 * MAX_VARIABLES:
                self._values[name] = value.text
        if len(harmless) == len(command.assignments):
            return _Kind.SETTING, command.text
        return (_Kind.SETTING, f"export {' '.join(harmless)}") if harmless else (_Kind.CARRIED, "")

    def _change_folder(self, words: Sequence[Word], command: ShellCommand) -> str:
        is_plain = len(words) == 2 and words[1].is_known and not re.search(r"^-|[*?]", words[1].text)
        self._folder = self._place_now(words[1].text) if is_plain and words[0].text == "cd" else None
        if self._folder is None or not words[1].text.startswith("/") or self._installs.clone_at(self._folder):
            return command.text
        # The base image, or a command that was left out, may have made it.
        return f"mkdir -p {shlex.quote(self._folder)} && {command.text}"

    def _touch_clones(self, text: str) -> None:
        current = self._installs.clone_at(self._folder)
        for root, clone in self._installs.clones.items():
            if root == current or f"{posixpath.basename(root)}/" in text:
                clone.is_untouched = False

    def _place_now(self, path: str) -> str | None:
        is_absolute = path.startswith(("/", "~"))
        return self.place(path, self._folder) if self._folder or is_absolute else None

    def _on_host(self, place: str) -> str | None:
        return self.files.on_host(place, self._mounts)

    def _keep(self, lines: Sequence[str], has_pipe: bool) -> None:
        if not self._is_stored:
            return
        under_tmp = [each for each in self.files.copies if f"{each[0]}/".startswith("/tmp/")]
        temporary, self._temporary_taken = under_tmp[self._temporary_taken :], len(under_tmp)
        mounts = []
        for place, copy in self._mounts:
            if is_reserved(place) and not place.startswith("/tmp/"):
                self.contents.not_carried(f"the mount of {copy.source}", f"nothing can be mounted at {place}")
            else:
                mounts.append((place, copy))
        script = KeptScript(
            statements=tuple(lines),
            folder=self.folder,
            environment=dict(self.environment),
            shell=self.shell,
            has_pipe=has_pipe,
            mounts={place: self._mount_name(copy) for place, copy in mounts},
            temporary={place: self._mount_name(copy) for place, copy in temporary},
        )
        self._kept.append(script)

    def _mount_name(self, copy: Copy) -> str:
        mounts = self.contents.mounts
        name = next((name for name, each in mounts.items() if each == copy), f"mount-{len(mounts) + 1}")
        mounts[name] = copy
        return name


def _without_wrapper(words: list[Word]) -> list[Word]:
    line = " ".join(word.text for word in words[:12])
    wrapper = re.match(rf"(?:sudo (?:-\w+ )*)?(?:{CONDA} run (?:(?:-[np]|--name|--prefix) \S+ |-\S+ )+)?", line)
    return words[len(wrapper[0].split()) :] if wrapper else words


def _written(left: Sequence[Given]) -> str:
    """A wildcard, and what only the shell can tell, must stay unquoted."""

    def word(value: Word) -> str:
        return value.text if not value.is_known or re.fullmatch(r"[\w./*+~-]*", value.text) else shlex.quote(value.text)

    return " ".join(f"{given.option} {word(given.value)}".strip() for given in left)
