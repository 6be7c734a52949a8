"""Reading a project's checkout: its date, its code and its README."""

import dataclasses
import os
import posixpath
import re
from collections import deque
from collections.abc import Iterator
from pathlib import Path

from cudakiln.catalog import Catalog
from cudakiln.host.git import git_output
from cudakiln.model.modules import MODULES
from cudakiln.model.plan import ProjectDate
from cudakiln.model.project_code import ProjectCode
from cudakiln.model.spec import Spec
from cudakiln.project.code.entries import EntryPoint, entry_points, named_in_settings
from cudakiln.project.code.modules import OwnModules
from cudakiln.project.code.offers import (
    install_lines,
    lines_of_parts,
    listed_versions,
    namesakes,
    offers_of,
    python_named,
    system_packages_named,
    with_extras_within,
)
from cudakiln.project.code.reach import Reach
from cudakiln.project.code.readme import files_named, instructed_commands, instructions, readmes
from cudakiln.project.environment import Environment
from cudakiln.project.folders import SUBFOLDERS, THIRD_PARTY
from cudakiln.project.import_rules import Rules
from cudakiln.workflows.environments import files_in

_TELLING = re.compile(r".*\.(?:py|pyx|so|ya?ml)|.*requirements.*\.txt", re.I)
_HOLDS_NO_SCRIPTS = re.compile(rf"tests?|docs?|{THIRD_PARTY}")
_AT_THE_TOP = re.compile(r"(\w+)(?:/__init__)?\.py")
_NOT_THE_PROJECTS = re.compile(r"\..*|__pycache__|node_modules|site-packages|.*\.egg-info")
# Folders are read level by level, so a data set that is too large to list hides only what lies deeper.
_MOST_ENTRIES = 300_000


def project_folder(env: str) -> Path | None:
    """A file that no repository tracks may lie anywhere, among scripts that have nothing to do with it."""
    path = Path(env).expanduser().absolute()
    if path.is_dir():
        return path
    if env == "-" or not (path.is_file() and git_output(path.parent, "ls-files", "--", path.name)):
        return None
    return (
        path.parent.parent
        if SUBFOLDERS.fullmatch(path.parent.name) and not (path.parent / ".git").exists()
        else path.parent
    )


def own_date(folder: Path | None, environment: Environment) -> ProjectDate | None:
    if environment.exclude_newer:
        return ProjectDate(environment.exclude_newer, "its `exclude-newer`")
    day = folder and git_output(folder, "log", "-1", "--no-show-signature", "--format=%cd", "--date=short", "--", ".")
    return ProjectDate(day.strip(), "its last commit") if day else None


def read_code(folder: Path, spec: Spec, environment: Environment, catalog: Catalog) -> ProjectCode:
    files, paths = files_in(folder), list(_telling_paths(folder))
    table, settings = catalog.read(MODULES), [path for path in paths if path.endswith((".yaml", ".yml"))]
    modules = OwnModules([path for path in paths if not path.endswith((".txt", ".yaml", ".yml"))], table.packages)
    inner = (posixpath.dirname(path) for path in environment.used if not os.path.isabs(path))
    homes = list(dict.fromkeys([".", *filter(None, inner)]))
    entries = entry_points(files, modules, homes)
    if _only_examples(entries):
        further = (entry_points(files, modules, [*homes, *_folders_of_scripts(modules, depth)]) for depth in (1, 2))
        entries = next((found for found in further if not _only_examples(found)), entries)
        homes += _folders_of_scripts(modules, 1)
    elif not any(each.command or each.path.endswith("/__init__.py") for each in entries):
        # Nothing says how it is run, so any of its parts may be the one that is meant.
        parts = [each for each in _folders_of_scripts(modules, 1) if readmes(files, each) or each == "scripts"]
        entries += [dataclasses.replace(each, command="") for each in entry_points(files, modules, parts)]
        homes += parts
    of_parts = {page: home for home in homes if home != "." for page in readmes(files, home)}
    words = set(re.findall(r"\w+", " ".join(map(files.read_any, (*instructions(files), *of_parts))).lower()))
    entries += named_in_settings(settings, {each.start for each in entries}, files, modules)
    reach = Reach(files, modules, table)
    reached = reach.uses(entries)
    instructed = list(instructed_commands(files))
    rules = Rules(catalog)
    lines = [*install_lines(instructed, files, rules), *listed_versions(instructions(files), files, table)]
    lines = [with_extras_within(line, environment.extras_within) for line in lines]
    python = python_named(lines)
    lines += lines_of_parts(of_parts, files, rules, table)
    inner_packages = {folder for line in lines for folder in line.folders}
    borrowed = (each for each in inner_packages if any(path.startswith(f"{each}/") for path in reached.files))
    code = ProjectCode(
        folder=str(folder),
        uses=tuple(reached.uses),
        guarded=reached.guarded,
        likely=reached.likely,
        own_modules=frozenset(found[1] for found in map(_AT_THE_TOP.fullmatch, paths) if found),
        commands=tuple(each.command for each in entries if each.command),
        command_files=frozenset(each.path for each in entries if each.command),
        examples=frozenset(each.path for each in entries if each.is_example),
        needing_old_launcher=frozenset(reach.needing_old_launcher(entries)),
        off_the_path=reached.off_the_path,
        offers=tuple(offers_of(lines, environment.extras, paths, files)),
        importers=reached.importers,
        borrowed=frozenset(borrowed),
        namesakes=frozenset(namesakes(files)),
        mentions=frozenset(word for each in table.on_demand.values() for word in words & each.keys()) | reached.loaders,
        system=reached.programs | set(system_packages_named(instructed)),
        python=python,
    )
    return dataclasses.replace(code, keeps_frameworks=spec.frameworks is not None)


def scripts_saved_on_windows(folder: Path) -> Iterator[str]:
    """Those of the README's shell scripts whose first line ends in a carriage return, which a shell takes for text."""
    files = files_in(folder)
    for path in files_named("\n".join(map(files.read_any, readmes(files))), ".sh", files):
        if (folder / path).is_file() and os.access(folder / path, os.R_OK):
            with (folder / path).open("rb") as script:
                yield from [path] if script.readline(4096).endswith(b"\r\n") else []


def _only_examples(entries: list[EntryPoint]) -> bool:
    return all(each.is_example for each in entries)


def _folders_of_scripts(modules: OwnModules, depth: int) -> list[str]:
    """For a project whose top only leads to its parts, such as one folder for each experiment."""
    folders = {posixpath.dirname(path) for path in modules.paths if path.count("/") == depth}
    # Further down, most folders are parts of some package.
    folders = {folder for folder in folders if depth == 1 or f"{folder}/__init__.py" not in modules.paths}
    return sorted(folder for folder in folders if not any(map(_HOLDS_NO_SCRIPTS.fullmatch, folder.split("/"))))


def _telling_paths(top: Path) -> Iterator[str]:
    pending, count = deque([""]), 0
    while pending and count < _MOST_ENTRIES:
        folder = pending.popleft()
        entries = list(os.scandir(top / folder)) if os.access(top / folder, os.R_OK | os.X_OK) else []
        count += len(entries)
        if folder and any(each.name in ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG") for each in entries):
            continue
        for entry in sorted(entries, key=lambda each: each.name):
            path = posixpath.join(folder, entry.name)
            if entry.is_dir(follow_symlinks=False):
                pending += [] if _NOT_THE_PROJECTS.fullmatch(entry.name) or path == "build/lib" else [path]
            elif _TELLING.fullmatch(entry.name) or (folder == "requirements" and path.endswith(".txt")):
                yield path
            elif entry.is_symlink() and os.path.isfile(top / path / "__init__.py"):
                yield f"{path}/__init__.py"
