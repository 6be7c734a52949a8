"""The calls of pip, conda, apt and dnf in a container file, as lists of packages."""

import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from cudakiln.model.requirement import Requirement
from cudakiln.project.conda_files import add_conda_spec, read_environment_yml
from cudakiln.project.containers.shell_words import Word
from cudakiln.project.contents import Contents
from cudakiln.project.import_rules import Rules
from cudakiln.project.pip_files import PipReader, add_location, add_requirement, cleaned

PIP = r"(?:(?:\S*/)?python[\d.]* -m |uv )?(?:\S*/)?pip[\d.]*"
CONDA = r"(?:\S*/)?(?:conda|mamba|micromamba)"
SYSTEM = r"(?:\S*/)?(?:apt-get|apt|dnf|yum|microdnf)"

_PROVIDED = re.compile(
    r"python[\d.]*(?:-(?:dev|devel|pip|venv|distutils|setuptools|wheel|tk|is-python3))?|libpython.*|sudo"
    r"|cuda-.*|lib(?:cudnn|nccl|cublas|cusparse|cusolver|cufft|curand|nvidia).*|nvidia-.*"
)
_WITH_VALUE = {
    *("-r", "--requirement", "-c", "--constraint", "-e", "--editable", "-f", "--find-links", "-i", "--index-url"),
    *("--extra-index-url", "--trusted-host", "--python", "--timeout", "--default-timeout", "--retries", "--target"),
    *("--no-binary", "--only-binary", "-C", "--config-settings", "--global-option", "--upgrade-strategy", "--prefix"),
    *("--index-strategy", "--root-user-action", "--progress-bar", "--cache-dir", "--setopt", "--enablerepo"),
    *("-n", "--name", "-p", "--channel", "--file", "-o", "-t", "-b", "--branch", "--depth", "--extra", "--group"),
    *("--solver", "--index", "--build-option"),
}
_HARMLESS = re.compile(
    r"-[UqvyI]+|--(?:user|upgrade|quiet|verbose|no-cache(?:-dir)?|system|force-reinstall|ignore-installed|timeout"
    r"|default-timeout|retries|break-system-packages|no-build-isolation|root-user-action|progress-bar|python)"
)


@dataclass(frozen=True)
class Given:
    """An option with its value, or a plain word, which has no option."""

    option: str
    value: Word


@dataclass
class Clone:
    url: str
    revision: str = ""
    # False once a command may have changed its files, as then the repository no longer says what is installed.
    is_untouched: bool = True


@dataclass
class Installs:
    """Each method lists what it understands, and returns the arguments that must stay in a command."""

    contents: Contents
    pip: PipReader
    rules: Rules
    # A path as a command wrote it, to its place in the image; and that place to a file of this host.
    place: Callable[[str], str | None]
    on_host: Callable[[str], str | None]
    # By their places in the image.
    clones: dict[str, Clone] = field(default_factory=dict)
    # A command has added a repository, and packages are installed before any command runs.
    has_own_repository: bool = False

    def system(self, words: Sequence[Word]) -> list[Given]:
        left = []
        for given in arguments(words):
            name = given.value.text.partition("=")[0]
            if given.option:
                continue
            if python := re.fullmatch(r"python(3\.[0-9]+)(?:-dev)?", name):
                self.contents.add(Requirement("conda", "python", f"={python[1]}"))
            elif _PROVIDED.fullmatch(name):
                self.contents.leave_out(f"the system package {name}", "the image has its own, or needs none")
            elif name.startswith(("python3-", "python-")):
                self.contents.not_carried(name, "it is for the distribution's Python; list PyPI's name under `pip`")
            elif self.has_own_repository or not re.fullmatch(r"[A-Za-z0-9][\w.+:~-]*(?<!\.deb|\.rpm)", name):
                left.append(given)
            else:
                if name != given.value.text:
                    self.contents.note(f"Removed the version from {given.value.text}: distributions drop old ones.")
                self.contents.system_packages.append(name)
        return left

    def python(self, words: Sequence[Word]) -> list[Given]:
        return [given for given in arguments(words) if not (given.value.is_known and self._python(given))]

    def conda(self, words: Sequence[Word]) -> None:
        """The image has no conda, so nothing of this can stay in a command."""
        for given in arguments(words):
            value = given.value.text
            if given.option in ("-n", "--name", "-p", "--prefix"):
                continue
            if not given.value.is_known:
                self.contents.not_carried(repr(value), "only the shell can tell what that is")
            elif given.option in ("-c", "--channel"):
                self.contents.channels.append(value)
            elif given.option in ("-f", "--file"):
                self._conda_file(self._host_file(value) or value)
            elif not given.option and not re.match(r"(?:conda|mamba)(?![\w-])", value):
                add_conda_spec(self.contents, value)

    def follow_git(self, words: Sequence[Word]) -> bool:
        """Note a clone or a checkout. Returns whether it is one, and so leaves the repository's files as they are."""
        given = list(arguments(words[1:]))
        plain = [each.value.text for each in given if not each.option]
        folder = next((each.value.text for each in given if each.option == "-C"), ".")
        if not plain or not all(word.is_known for word in words):
            return False
        if plain[0] == "clone" and len(plain) > 1:
            branch = next((each.value.text for each in given if each.option in ("-b", "--branch")), "")
            target = self.place(plain[2] if len(plain) > 2 else _repository_name(plain[1]))
            if target and "://" in plain[1]:
                self.clones[target] = Clone(plain[1], branch)
            return True
        root = self.clone_at(self.place(folder))
        takes_files = any(word.text == "--" for word in words)
        if root and plain[0] in ("checkout", "switch", "reset") and len(plain) == 2 and not takes_files:
            self.clones[root].revision = re.sub(r"^(?:tags|origin)/", "", plain[1])
            return True
        return plain[0] in ("submodule", "fetch", "config", "status", "log")

    def clone_at(self, place: str | None) -> str | None:
        return next((root for root in self.clones if place and f"{place}/".startswith(f"{root}/")), None)

    def _python(self, given: Given) -> bool:
        option, value = given.option, given.value.text
        if option in ("-r", "--requirement", "-c", "--constraint"):
            path = self._host_file(value)
            if path is None and not self.contents.files.exists(value):
                return False
            self.pip.follow(path or value, as_constraints=option in ("-c", "--constraint"))
        elif option in ("", "-e", "--editable"):
            is_path = "://" not in value and (option or re.match(r"[./~]|[\w.*-]+/|[^/]*\.(?:whl|tar\.gz)$", value))
            if is_path:
                return self._local(value)
            self.pip.read_lines([value])
        elif not _HARMLESS.fullmatch(option):
            self.pip.read_lines([f"{option} {value}".strip()])
        return True

    def _local(self, written: str) -> bool:
        path, bracket, extras = written.partition("[")
        place = self.place(path)
        if place and (root := self.clone_at(place)):
            clone = self.clones[root]
            if not clone.is_untouched or re.search(r"\*|\.whl$", place):
                return False
            folder = "" if place == root else f"#subdirectory={posixpath.relpath(place, root)}"
            name = posixpath.basename(place) if folder else self.rules.package_of(_repository_name(clone.url))
            revision = f"@{clone.revision}" if clone.revision else ""
            add_requirement(self.contents, f"{name}{bracket}{extras} @ git+{clone.url}{revision}{folder}")
            return True
        source = self._host_file(path)
        if source:
            with self.contents.within(""):
                add_location(self.contents, f"{source}{bracket}{extras}")
        return bool(source)

    def _host_file(self, path: str) -> str | None:
        place = self.place(path)
        return self.on_host(place) if place else None

    def _conda_file(self, path: str) -> None:
        text = self.contents.files.read(path)
        if text is None or not path.endswith((".yml", ".yaml")):
            self.contents.not_carried(repr(path), "it is no environment.yml that can be read here")
            return
        with self.contents.within(posixpath.dirname(path)):
            read_environment_yml(cleaned(text, self.contents), self.contents, self.pip)


def arguments(words: Sequence[Word]) -> Iterator[Given]:
    remaining = iter(words)
    for word in remaining:
        if not word.text.startswith("-"):
            yield Given("", word)
            continue
        option, equals, value = word.text.partition("=")
        if option in _WITH_VALUE and not equals:
            yield Given(option, next(remaining, Word("")))
        else:
            yield Given(option, Word(value, word.is_known))


def _repository_name(url: str) -> str:
    return url.rstrip("/").rpartition("/")[2].removesuffix(".git")
