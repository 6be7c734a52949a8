"""The packages that a project names outside its requirements: in its README, its extras and its other lists."""

import contextlib
import dataclasses
import itertools
import posixpath
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import PurePosixPath

from cudakiln.model.errors import Refusal
from cudakiln.model.modules import Modules
from cudakiln.model.project_code import Offer
from cudakiln.model.requirement import Requirement, key_of, keys_in
from cudakiln.project.code.examples import parts_shown
from cudakiln.project.code.readme import TextCommand, commands_in, readmes, versions_listed
from cudakiln.project.containers.installs import CONDA, PIP, arguments
from cudakiln.project.containers.shell_words import Word
from cudakiln.project.contents import Contents, ProjectFiles, has_set_up, pip_constraint
from cudakiln.project.folders import THIRD_PARTY
from cudakiln.project.import_rules import Rules
from cudakiln.project.pip_files import PipReader, cleaned, relative
from cudakiln.project.setup_files import compiles_against_torch, set_up_script, stated_name

_INSTALL = re.compile(rf"(?P<pip>{PIP} install|uv add)|{CONDA} (?:install|create)")
_FOR_OTHER_MACHINES = re.compile(r"rocm|/whl/cpu|\+cpu|cpuonly|\[(?:cpu|tpu)\]|/nightly/|--pre\b")
_FOR_DEVELOPERS = re.compile(r"dev|test|doc|lint|all|full|quality|style")
_SETS_UP = re.compile(r"python[\d.]* (\S*/)?setup\.py (?:\S+ )*?(?:install|develop)\b")
_THIRD_PARTY = re.compile(rf"(?:^|/)(?:{THIRD_PARTY})/", re.I)
_MOST_FILES = 40


@dataclasses.dataclass(frozen=True)
class InstallLine:
    file: str
    packages: tuple[Requirement, ...]
    is_optional: bool
    # The extras that it names, of any package or folder.
    extras: tuple[str, ...] = ()
    # What it installs, by name or as ".", without extras and versions.
    subjects: tuple[str, ...] = ()
    # The packages below the project's top that it installs, such as a changed copy of transformers.
    folders: tuple[str, ...] = ()
    # Whether it installs nothing, and only says which version was used.
    is_mention: bool = False


def install_lines(commands: Iterable[TextCommand], files: ProjectFiles, rules: Rules) -> Iterator[InstallLine]:
    for command in commands:
        text = " ".join(command.words)
        if (call := _INSTALL.match(text)) and not _FOR_OTHER_MACHINES.search(text):
            words = [Word(word) for word in command.words[call[0].count(" ") + 1 :]]
            given = [each for each in arguments(words) if each.option in ("", "-e")]
            named = [each.value.text for each in given]
            places = [each.value.text for each in given if _is_path(each.value.text, each.option)]
            packages = (
                _from_pip([each for each in named if each not in places]) if call["pip"] else _from_conda(named, rules)
            )
            kept = tuple(each for each in packages if not rules.why_dropped(each, beside=rules.frameworks))
            extras = re.findall(r"[\w.-]+", " ".join(re.findall(r"\[([^]]*)\]", text)))
            subjects = tuple(re.split(r"[\[=<>~ ]", word)[0].rstrip("/") for word in named)
            line = InstallLine(command.file, kept, command.is_optional, tuple(map(key_of, extras)), subjects)
            yield _with_places(line, [each.partition("[")[0] for each in places], command, files)
        elif script := _SETS_UP.match(text):
            yield _with_places(InstallLine(command.file, (), command.is_optional), [script[1] or "."], command, files)
        elif re.fullmatch(r"[\w.-]+ ?== ?[0-9][\w.]*", text):
            pin = tuple(_from_pip([text]))
            yield InstallLine(command.file, pin, is_optional=True, is_mention=not command.is_optional)


def listed_versions(pages: Iterable[str], files: ProjectFiles, table: Modules) -> Iterator[InstallLine]:
    """Prose may name anything, so only well-known packages count."""
    modules = table.packages.keys() - table.same_name["frameworks"]
    known = {name for module in modules for name in table.packages[module]}
    for path in pages:
        for name, version in versions_listed(files.read_any(path)):
            if key_of(name) in known:
                series = ".*" if version.count(".") == 1 else ""
                pin = tuple(_from_pip([f"{key_of(name)}=={version}{series}"]))
                yield InstallLine(path, pin, is_optional=True, is_mention=True)


def lines_of_parts(
    pages: Mapping[str, str], files: ProjectFiles, rules: Rules, table: Modules
) -> Iterator[InstallLine]:
    """`pages` are READMEs, each with its folder. Parts differ, so theirs only say where a missing module comes from."""
    for page, folder in list(pages.items())[:_MOST_FILES]:
        lines = (*install_lines(commands_in(page, files, folder), files, rules), *listed_versions([page], files, table))
        for line in lines:
            # Each part names the framework of its own machine.
            others = tuple(
                each for each in line.packages if not (rules.framework_of(each) or rules.is_tied_to_torch(each))
            )
            yield InstallLine(line.file, others, is_optional=True, folders=line.folders)


def system_packages_named(commands: Iterable[TextCommand]) -> Iterator[str]:
    for command in commands:
        is_installer = re.fullmatch(rf"apt|apt-get|{CONDA}", command.words[0])
        if is_installer and "install" in command.words and not command.is_optional:
            yield from command.words[1:]


def _with_places(line: InstallLine, places: Sequence[str], command: TextCommand, files: ProjectFiles) -> InstallLine:
    """With the project's folders that the command installs, or the repository that it has just cloned."""
    paths = [posixpath.normpath(posixpath.join(command.folder, place)) for place in places]
    folders = tuple(path for path in paths if not path.startswith((".", "/")) and has_set_up(files, path))
    # It may be the project itself, whose modules are never missing.
    cloned = _from_pip([f"git+{command.clone}"]) if command.clone and "." in paths else ()
    return dataclasses.replace(line, folders=folders, packages=(*line.packages, *cloned))


def _is_path(word: str, option: str) -> bool:
    """As pip sees it: a plain word is a name on PyPI, even where a folder has it too."""
    return not re.search("[:@]", word) and (option == "-e" or word.startswith(".") or "/" in word)


def _is_anothers(path: str, files: ProjectFiles) -> bool:
    """Whether a file lies deep in a copy of some other project."""
    above = [str(each) for each in PurePosixPath(path).parents][:-1]
    return bool(_THIRD_PARTY.search(path)) or any(has_set_up(files, folder) for folder in above[1:])


def python_named(lines: Sequence[InstallLine]) -> str | None:
    versions = (each.version or "" for line in lines for each in line.packages if each.key == "python")
    return next((found[0] for each in versions if (found := re.match(r"3\.(?:[89]|1[0-4])(?![0-9])", each))), None)


def with_extras_within(line: InstallLine, within: Mapping[str, Collection[str]]) -> InstallLine:
    """An extra such as `all` may only name others."""
    extras = list(line.extras)
    for name in extras:
        extras += sorted(set(within.get(name, ())) - set(extras))
    return dataclasses.replace(line, extras=tuple(extras))


def offers_of(
    lines: Sequence[InstallLine], extras: Mapping[str, Sequence[str]], paths: Sequence[str], files: ProjectFiles
) -> Iterator[Offer]:
    """`paths` are the project's Python files and lists of requirements, the nearest to its top first."""
    for line in lines:
        for folder in line.folders:
            yield dataclasses.replace(_inner_package(folder, files), is_advised=not line.is_optional)
    for line in lines:
        named = (each for each in line.packages if each.key != "python")
        kind = Offer(line.file, (), is_for_everyone=not line.is_optional, is_mention=line.is_mention)
        yield from (dataclasses.replace(kind, packages=(each,)) for each in named)
    sets = {name: tuple(_from_pip(members)) for name, members in extras.items()}
    advised = [name for line in lines if not line.is_optional for name in line.extras if name in sets]
    usual = _usual_extras(lines, files)
    others = sorted(sets, key=lambda name: (bool(_FOR_DEVELOPERS.search(name)), "cpu" in name, len(sets[name])))
    for name in dict.fromkeys((*(each for each in advised if not _FOR_DEVELOPERS.search(each)), *others)):
        if _FOR_DEVELOPERS.search(name):
            yield from (Offer(f"the extra {name}", (each,)) for each in sets[name])
        else:
            yield Offer(f"the extra {name}", sets[name], is_advised=name in advised, why_usual=usual.get(name, ""))
    # A repository of several parts may keep its own package beside the examples that pin an old release of it.
    for folder in map(posixpath.dirname, files.matching(".", "*/pyproject.toml")[:_MOST_FILES]):
        if _name_of(folder, files) and not files.exists(f"{folder}/setup.py"):
            yield _inner_package(folder, files)
    for path in [path for path in paths if path.endswith(".txt") and not _is_anothers(path, files)][:_MOST_FILES]:
        listed = (re.sub(r"(?:^|\s)#.*", "", line).strip() for line in files.read_any(path).split("\n"))
        yield from (Offer(path, (each,)) for each in _from_pip([line.removeprefix("-e ") for line in listed]))
    scripts = (path for path in paths if path != "setup.py" and posixpath.basename(path).startswith("setup"))
    for path in itertools.islice(scripts, _MOST_FILES):
        if path == _script_of(folder := posixpath.dirname(path) or ".", files):
            yield _inner_package(folder, files)


def _usual_extras(lines: Sequence[InstallLine], files: ProjectFiles) -> dict[str, str]:
    """The names that the README's first line for the project gives, or its first example. Each with the reason."""
    name = key_of(stated_name(files.read_any) or ".")
    shown = parts_shown("\n".join(map(files.read_any, readmes(files))), name.replace("-", "_"))
    of_project = (
        line for line in lines if not line.is_optional and {key_of("."), name} & set(map(key_of, line.subjects))
    )
    installed = next((line.extras for line in of_project), ())
    return {key_of(part): f"the README's first example uses {part}, which has an extra" for part in shown} | {
        extra: f"the README installs the extra {extra}" for extra in installed
    }


def _script_of(folder: str, files: ProjectFiles) -> str:
    return posixpath.normpath(f"{folder}/{set_up_script(files.names(folder) or ())}")


def _name_of(folder: str, files: ProjectFiles) -> str | None:
    def read(name: str) -> str:
        return files.read_any(_script_of(folder, files) if name == "setup.py" else f"{folder}/{name}")

    return stated_name(read)


def namesakes(files: ProjectFiles) -> Iterator[str]:
    """The packages one folder down that a README's title names. With none at the top, they are the project."""
    titles = (re.search(r"(?m)^# .*", files.read_any(page)) for page in readmes(files))
    words = keys_in(" ".join(title[0] for title in titles if title))
    for path in () if has_set_up(files) else files.matching(".", "*/setup.py")[:_MOST_FILES]:
        if (name := key_of(_name_of(posixpath.dirname(path), files) or "")) in words:
            yield name.replace("-", "_")


def _inner_package(folder: str, files: ProjectFiles) -> Offer:
    """Such as a CUDA extension that the README has people build by hand."""
    script = files.read_any(_script_of(folder, files))
    name = _name_of(folder, files) or posixpath.basename(folder)
    modules = re.findall(
        r"""(?:Extension\(\s*(?:name\s*=\s*)?|\bname\s*=\s*|\bpackages\s*=\s*\[\s*)["']([\w-]+)""", script
    )
    package = Requirement("pip", key_of(re.sub(r"[^\w.-]", "-", name)).strip("-") or "inner", url=relative(folder))
    is_built = compiles_against_torch(script) or "Extension(" in script
    return Offer(f"the folder {folder}/", (package,), frozenset(each.replace("-", "_") for each in modules), is_built)


def _from_pip(words: Sequence[str]) -> Iterator[Requirement]:
    """Paths, wheels for one machine and placeholders are passed over."""
    for word in words:
        contents = Contents("")
        if re.match(r"[A-Za-z0-9]", word) and not re.search(r"[${}]|<[A-Za-z]|\.(?:whl|txt)\b|^path\b", word):
            with contextlib.suppress(Refusal):
                PipReader(contents).read_lines([cleaned(word, contents)])
        for package in contents.packages:
            yield dataclasses.replace(package, name=package.name or Requirement.parse(package.url).name, build="")


def _from_conda(words: Sequence[str], rules: Rules) -> Iterator[Requirement]:
    """Frameworks and what goes with them are PyPI's, as in a project's files."""
    for word in words:
        with contextlib.suppress(Refusal):
            package = Requirement.parse(word.rpartition("::")[2], "conda")
            if name := rules.framework_of(package) or rules.pypi_name(package):
                package = Requirement.parse(name + pip_constraint(package.constraint))
            yield package
