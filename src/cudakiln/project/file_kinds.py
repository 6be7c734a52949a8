"""From a file of any format, or a project's folder, to its `Contents`."""

import dataclasses
import posixpath
import re

from cudakiln.formats.credentials import find_login, without_credentials
from cudakiln.formats.text import not_text
from cudakiln.model.errors import Refusal, suggest
from cudakiln.model.requirement import Requirement, key_of
from cudakiln.project import folders
from cudakiln.project.code.offers import install_lines
from cudakiln.project.code.readme import instructed_commands
from cudakiln.project.conda_files import read_conda_list, read_environment_yml
from cudakiln.project.containers.definition_files import is_definition_file, read_definition_file
from cudakiln.project.containers.dockerfiles import read_dockerfile
from cudakiln.project.contents import Contents
from cudakiln.project.folders import is_container_file
from cudakiln.project.framework_pins import admits
from cudakiln.project.import_rules import Rules
from cudakiln.project.package_tables import is_table, read_table
from cudakiln.project.pastes import unframed
from cudakiln.project.pip_files import PipReader, cleaned
from cudakiln.project.project_locks import apply_lock, lock_kind, parse_lock
from cudakiln.project.projects import ProjectReader
from cudakiln.project.setup_files import compiles_against_torch, is_setup_cfg, is_setup_py

MAX_LINES = 100_000

_FORMATS = (
    "Give a project's folder, an environment.yml, requirements.txt, pyproject.toml, setup.py, lock file or Dockerfile, "
    "or the output of pip freeze or conda list."
)
_TOML = re.compile(r"^ *\[{1,2}(?:project|tool\.|build-system|packages|workspace|dependenc)[^\]\n]*\]", re.M)
_YAML = re.compile(r"^[ \t]*(?:dependencies|channels) *:", re.I | re.M)
_CONDA_LIST = re.compile(r"^ *(?:@EXPLICIT|[\w.-]+=[\w.+!]+=\w|\S+\.(?:conda|tar\.bz2)(?:#|$))", re.I | re.M)
_MANIFESTS = {
    "uv.lock": ("pyproject.toml",),
    "poetry.lock": ("pyproject.toml",),
    "pixi.lock": ("pixi.toml", "pyproject.toml"),
}
_SET_UPS = ("pyproject.toml", "setup.py", "setup.cfg")


class NothingListed(Refusal):
    """The file or the folder could be read, and names no package."""


class FormatReader:
    def __init__(self, contents: Contents, rules: Rules) -> None:
        self.contents, self.rules = contents, rules
        contents.frameworks = rules.frameworks
        self.pip = PipReader(contents)
        self.projects = ProjectReader(contents, self.pip)
        # The lock's name, its text, and whether it is all that there is to go by. It is read last.
        self._lock: tuple[str, str, bool] | None = None
        self._may_list_nothing = False
        self._has_installed_a_part = False

    def read_file(self, text: str) -> None:
        self._read(text, self.contents.source)
        self._finish()

    def read_folder(self) -> None:
        contents, files = self.contents, self.contents.files
        conda, requirements = folders.conda_files(files), folders.requirements_files(files)
        locks = [name for name in folders.LOCK_NAMES if files.exists(name)]
        manifests = [name for name in _SET_UPS if files.exists(name)]
        containers = folders.container_files(files)
        # What was locked comes first; then conda's files, which also name CUDA and Python.
        first = [*locks, *(["pixi.toml"] if files.exists("pixi.toml") else []), *conda][:1]
        for path in first:
            self._read_path(path)
        listed = list(contents.packages) if first and first[0] in conda else []
        is_package = folders.is_package(files)
        if manifests and "pyproject.toml" not in contents.used and (is_package or not first):
            before = len(contents.packages)
            self.projects.read_named({})
            contents.used += manifests if is_package or len(contents.packages) > before else []
        if not first and not self._names_a_framework():
            for path in requirements[:1] or (containers[:1] if not self._lists_packages() else []):
                self._read_path(path)
        if not (contents.used or contents.packages or is_package):
            requirements += self._read_what_there_is()
        self._install_project(is_package)
        if unused := [path for path in (*locks, *conda, *requirements, *containers) if path not in contents.used][:8]:
            unused = [
                path for path in unused if not (self._lock and path == self._lock[0]) and path not in self.pip.included
            ]
            if unused:
                contents.note(f"Did not use {', '.join(unused)}: name one as `env` to use it.")
        self._drop_outdated_pins(listed)
        self._finish()

    def _read_what_there_is(self) -> list[str]:
        """For a project with no file of its own: a part's, or else its install lines. Returns its parts' files."""
        contents, below = self.contents, folders.one_folder_down(self.contents.files)
        self._may_list_nothing = folders.has_code(contents.files)
        if below:
            self._read_part(below[0])
            return below
        lines = install_lines(instructed_commands(contents.files), contents.files, self.rules)
        for line in (each for each in lines if not each.is_optional):
            # What must be compiled or cloned is slow and may fail, so it waits until the code is seen to import it.
            plain = (each for each in line.packages if not (each.url or self.rules.compiled_name(each)))
            listed = {"python", *(each.key for each in contents.packages)}
            with contents.reading(line.file):
                for package in (each for each in plain if each.key not in listed):
                    self._add_as_tested(package)
                    contents.used.append(line.file)
                    contents.is_from_instructions = True
        if self._may_list_nothing and not contents.packages:
            contents.note("No file lists its packages, so the first lock takes them from its imports.")
        return []

    def _read_part(self, path: str) -> None:
        """As at a project's top, a package is installed, and its own word comes before a list for pip."""
        folder = posixpath.dirname(path)
        self._has_installed_a_part = folders.is_package(self.contents.files, folder)
        if self._has_installed_a_part:
            self.projects.install(folder)
            self.projects.read_locals()
        if self._has_installed_a_part and path.endswith(".txt") and self._names_a_framework():
            self.contents.used += [each for name in _SET_UPS if self.contents.files.exists(each := f"{folder}/{name}")]
        else:
            self._read_path(path)

    def _add_as_tested(self, package: Requirement) -> None:
        """A README's pin is for its author's machine, and holds only where the target can run it."""
        if package.version and package.constraint.startswith("="):
            self.contents.tested.append(package)
            package = dataclasses.replace(package, constraint="", written="")
        self.contents.add(package)

    def _drop_outdated_pins(self, listed: list[Requirement]) -> None:
        """`pip install .` in the environment would replace a pin that the project has outgrown."""
        contents = self.contents
        needs = {
            each.key: each
            for each in contents.packages
            if each not in listed and each.kind == "pip" and not each.marker
        }
        for pin in listed:
            need = needs.get(pin.key)
            is_exact = pin.version and (pin.kind == "pip" or pin.version.count(".") > 1) and "*" not in pin.constraint
            if (
                need
                and is_exact
                and not self.rules.framework_of(pin)
                and not admits(need.constraint, pin.version or "")
            ):
                contents.packages[:] = [each for each in contents.packages if each != pin]
                contents.note(f"Left out {pin}: the project itself needs {need}.")

    def _install_project(self, is_package: bool) -> None:
        contents = self.contents
        if is_package:
            self.projects.install(".")
        elif not (any(each.url == "." for each in contents.locals) or self._has_installed_a_part):
            contents.note("The project is no package, so it is not installed: run it from its folder.")
        # A lock, a version or a URL says where a package comes from. A bare name may mean the copy that is here.
        bare = {each.key for each in contents.packages if each.kind == "pip" and not (each.constraint or each.url)}
        for name, path in folders.inner_packages(contents.files).items() if not self._lock else ():
            if name in bare:
                self.projects.install(path)
        for path in folders.submodules(contents.files):
            if compiles_against_torch(contents.files.read(f"{path}/setup.py") or ""):
                self.projects.install(path)
            elif contents.files.names(path) == []:
                contents.note(f"The submodule {path} is empty: run `git submodule update --init` if it is needed.")

    def _lists_packages(self) -> bool:
        return any(each.key != "python" for each in self.contents.packages)

    def _names_a_framework(self) -> bool:
        return any(map(self.rules.framework_of, self.contents.packages))

    def _read_path(self, path: str) -> None:
        with self.contents.within(posixpath.dirname(path)):
            self._read(self.contents.files.read(path) or "", path)

    def _read(self, text: str, name: str) -> None:
        contents = self.contents
        if "\0" in text:
            raise not_text(name)
        if kind := lock_kind(unframed(text)):
            return self._read_lock(kind, name, text)
        if text.count("\n") > MAX_LINES:
            raise Refusal("input-too-large", f"{name} has more than {MAX_LINES:,} lines.", _FORMATS)
        contents.used.append(name)
        with contents.reading(name):
            kind = self._read_list(text, name)
        if not self._lock and (path := folders.lock_beside(kind, contents)):
            self._lock = (path, contents.files.read(path) or "", False)
        return None

    def _read_lock(self, kind: str, name: str, text: str) -> None:
        """The manifest beside a lock says more than the lock: its bounds, overrides, indexes and variables."""
        manifest = next((each for each in _MANIFESTS.get(kind, ()) if self.contents.read(each)), None)
        self._lock = (name, text, manifest is None)
        if manifest:
            self._read_path(self.contents.path(manifest))

    def _read_list(self, text: str, name: str) -> str:
        """Read a file that lists packages, and say of which kind it was."""
        contents, pip = self.contents, self.pip
        if is_container_file(unframed(text)) and not is_setup_py(text):
            read = read_definition_file if is_definition_file(unframed(text)) else read_dockerfile
            read(_without_logins(unframed(text, holds_shell=True), contents), contents, pip, self.rules)
            return "container"
        text = unframed(cleaned(text, contents))
        if is_setup_py(text) or is_setup_cfg(text):
            self.projects.read_named({"setup.py" if is_setup_py(text) else "setup.cfg": text})
            return "pip"
        text = _with_heading(text)
        if name.lower().endswith(".toml") or _TOML.search(text):
            self.projects.read_named({"pyproject.toml": text})
            return "pixi.toml" if re.search(r"(?m)^ *\[(?:dependencies|workspace)\]", text) else "pyproject.toml"
        if _YAML.search(text):
            read_environment_yml(text, contents, pip)
            return "conda"
        if _CONDA_LIST.search(text) or ("conda create --name <env> --file" in text and "==" not in text):
            read_conda_list(text, contents)
        elif is_table(text):
            read_table(text, contents)
        else:
            pip.read(text)
            if pip.skipped > len(contents.packages) + len(contents.locals):
                raise Refusal("invalid-input", f"{name} is not an environment file that we know.", _FORMATS)
            return "pip"
        return "listing"

    def _finish(self) -> None:
        contents = self.contents
        self.projects.read_locals()
        if found := re.search(r"(?m)^(?:cpython[@-])?(3\.[0-9]+)", contents.files.read(".python-version") or ""):
            with contents.reading(".python-version"):
                contents.tested_python = contents.tested_python or found[1]
        if self._lock:
            name, text, alone = self._lock
            lock = parse_lock(unframed(_without_logins(text, contents)), name, contents)
            pinned = next((each.version for each in contents.packages if each.key == "python" and each.version), None)
            python = re.match(r"3\.[0-9]+", contents.options.python or pinned or "")
            with contents.reading(name):
                apply_lock(lock, name, contents, python[0] if python else None, alone)
            self.projects.read_locals()
        self.pip.apply_constraints()
        self._check_sets()
        if not (contents.packages or contents.local_pip or contents.base or self._may_list_nothing):
            remarks = [f"{contents.source} lists no packages.", *map(str, contents.notes[:3])]
            raise NothingListed("invalid-input", " ".join(remarks), _FORMATS)

    def _check_sets(self) -> None:
        contents = self.contents
        for option, other, asked in (
            ("--extra", "--group", contents.options.extras),
            ("--group", "--extra", contents.options.groups),
        ):
            offered = list(dict.fromkeys(contents.offered.get(option, ())))
            for name in (name for name in asked if key_of(name) not in offered and not contents.unknown):
                fix = suggest(name, offered) if offered else "It has none: leave that out."
                fix = f"Choose it with {other}." if key_of(name) in contents.offered.get(other, ()) else fix
                raise Refusal("invalid-input", f"{contents.source} has no {option[2:]} {name!r}.", fix)
            taken = {*map(key_of, asked), *(name for kind, name in contents.sets if kind == option[2:])}
            if left := [name for name in offered if name not in taken]:
                contents.note(f"Left out the optional {', '.join(left)}: choose with {option}.")


def _without_logins(text: str, contents: Contents) -> str:
    """For a text whose URLs have queries that matter."""
    lines = [without_credentials(line) if "://" in line and find_login(line) else line for line in text.split("\n")]
    if "\n".join(lines) != text:
        contents.note("Removed credentials from a URL: use `secrets`, or the host's pip or conda settings.")
    return "\n".join(lines)


def _with_heading(text: str) -> str:
    """A list of dependencies that was copied without the heading above it."""
    if not _TOML.search(text) and re.search(r"^ *dependencies *= *\[", text, re.M):
        return f"[project]\n{text}"
    if not _YAML.search(text) and re.match(r"(?>(?:[ \n]|#.*\n)*)- \w", text):
        return f"dependencies:\n{text}"
    return text
