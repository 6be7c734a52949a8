"""Where a project's code starts: its console scripts, what its README runs, and the scripts at its top."""

import contextlib
import dataclasses
import posixpath
import re
import tomllib
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from cudakiln.model.project_code import is_console_script
from cudakiln.project.code.examples import code_of, is_python_program
from cudakiln.project.code.modules import OwnModules
from cudakiln.project.code.readme import TextCommand, commands_in, files_named, readmes
from cudakiln.project.contents import ProjectFiles, has_set_up
from cudakiln.project.toml_files import table_at

_RUNS_PYTHON = re.compile(
    r"(?:\S*/)?(?:python[\d.]*|torchrun|deepspeed|accelerate|srun|mpirun|mpiexec|horovodrun|colossalai|fabric|streamlit"
    r"|uv|poetry|pixi|xvfb-run|\S+\.py)"
)
_SHELL_SCRIPT = re.compile(r"\S+\.(?:sh|sbatch|slurm)")
# Some research code keeps its main script under tests/.
_NO_ENTRY = re.compile(
    r"(?:.*/)?(?:setup|conftest|noxfile|tasks|versioneer|hubconf|__init__)\.py|(?:.*/)?tests/(?!(?:main|train)\.py).*"
)
_EXAMPLE = re.compile(r"(?m)^[> \t]*(?:from|import) +([\w.]+)(?: +import +(\w+))?")
# How Hydra, Lightning and latent-diffusion's many forks name a class in a settings file.
_TARGET = re.compile(r"""(?m)^[ \t-]*(?:_target_|target|class_path|_class_?):[ \t]*["']?(\w+\.[\w.]+)""")
_ON_RUNNING = re.compile(r"train|finetun|eval|infer|usage|start|run", re.I)
_FOR_DEVELOPERS = re.compile(r"contribut|develop|change|releas", re.I)
_IN_EXAMPLES = re.compile(r"(?:example|demo|tutorial)s?/", re.I)
# What the reader is to fill in, as in scripts/{dataset}/train.sh.
_PLACEHOLDER = re.compile(r"\$?\{\w+\}|<\w+>|\[\w+\]")
_MOST_COMMANDS, _MOST_SETTINGS, _MOST_SHELL_SCRIPTS, _MOST_EXAMPLES = 60, 400, 10, 10


@dataclass(frozen=True)
class EntryPoint:
    path: str
    # The folder that Python puts first on its path.
    start: str
    # What people call it, if it is a console script or a README's command. Only those must work.
    command: str = ""
    # Whether only its name fits, as a README may take for granted that one is in the script's folder.
    is_guess: bool = False
    # Whether it only shows how the project is used, as a notebook does.
    is_example: bool = False
    # Whether torch.distributed.launch starts it, and passes the rank as an option.
    is_given_rank: bool = False

    @property
    def is_console_script(self) -> bool:
        return is_console_script(self.command)


def entry_points(files: ProjectFiles, modules: OwnModules, homes: Sequence[str]) -> list[EntryPoint]:
    """`homes` are the project's top, and the folders of the files that say what it needs."""
    commands, others = [*_console_scripts(files, modules)], list[EntryPoint]()
    for home in homes:
        for command in (each for path in readmes(files, home) for each in commands_in(path, files, home)):
            (others if command.is_optional else commands).extend(_run_by(command, files, modules))
    commands = [each for each in commands if not _NO_ENTRY.fullmatch(each.path) or each.is_console_script]
    if not all(each.is_guess for each in commands):
        others += [each for each in commands if each.is_guess]
        commands = [each for each in commands if not each.is_guess]
    given_rank = {each.path for each in commands if each.is_given_rank}
    commands = list({each.path: each for each in commands}.values())[:_MOST_COMMANDS]
    commands = [dataclasses.replace(each, is_given_rank=each.path in given_rank) for each in commands]
    readme = "\n".join(map(files.read_any, readmes(files)))
    for module, name in _EXAMPLE.findall(readme):
        others += [EntryPoint(path, ".") for path in (modules.find(f"{module}.{name}", ".") or ())[-1:]]
    for page in files_named(readme, ".md", files):
        if _FOR_DEVELOPERS.search(page) or (commands and not _ON_RUNNING.search(page)):
            continue
        calls = commands_in(page, files, posixpath.dirname(page) or ".")
        others += [entry for command in calls for entry in _run_by(command, files, modules)]
    others = [dataclasses.replace(each, command="") for each in others if not _NO_ENTRY.fullmatch(each.path)]
    others += [*_scripts_in(homes, files, modules), *_programs_in_bin(files)]
    # Beside commands, a notebook is for looking at their results.
    linked = [] if commands else _examples(readme, files, modules)
    examples = [*(readmes(files) if others or commands or not modules.paths else ()), *linked]
    shown = (EntryPoint(path, posixpath.dirname(path) or ".", is_example=True) for path in examples)
    return [*commands, *others, *shown]


def _examples(readme: str, files: ProjectFiles, modules: OwnModules) -> list[str]:
    """Those that the README names. Where it shows no use of the project at all, those that a reader finds first."""
    scripts = (path for path in files_named(readme, ".py", files) if _IN_EXAMPLES.match(path))
    named = [*files_named(readme, ".ipynb", files), *scripts]
    if named or any(code_of(page, files, modules) for page in readmes(files)):
        return named
    at_hand = [path for path in modules.paths if _IN_EXAMPLES.match(path) and path.count("/") == 1]
    return [*sorted(files.matching(".", "*.ipynb")), *at_hand][:_MOST_EXAMPLES]


def _scripts_in(homes: Sequence[str], files: ProjectFiles, modules: OwnModules) -> Iterator[EntryPoint]:
    """And the project's own package."""
    folders = {*homes, *(["src"] if "src/__init__.py" not in modules.paths else [])}
    for path in modules.paths:
        folder, name = posixpath.split(path)
        if (folder or ".") in folders and not (_NO_ENTRY.fullmatch(path) or name.startswith("test_")):
            yield EntryPoint(path, folder or ".")
        elif name == "__init__.py" and (posixpath.dirname(folder) or ".") in folders and _is_the_package(folder, files):
            yield EntryPoint(path, posixpath.dirname(folder) or ".")


def _programs_in_bin(files: ProjectFiles) -> Iterator[EntryPoint]:
    """Nothing says that they are run, so they count for no more than examples."""
    for path in files.matching("bin", "*")[:_MOST_COMMANDS]:
        if re.fullmatch(r"bin/[\w-]+(?:\.py)?", path) and is_python_program(files.read_any(path)):
            yield EntryPoint(path, "bin", is_example=True)


def named_in_settings(
    paths: Sequence[str], starts: Collection[str], files: ProjectFiles, modules: OwnModules
) -> list[EntryPoint]:
    """The project's modules that no import leads to, as a YAML file names their classes.

    `starts` are the folders from which its code is run. Any other part's settings, such as an example's, don't count.
    """
    entries = []
    for path in paths[:_MOST_SETTINGS]:
        targets = list(dict.fromkeys(_TARGET.findall(files.read_any(path))))
        above = (str(each) for each in PurePosixPath(path).parents if f"{each}/__init__.py" not in modules.paths)
        start = next((folder for folder in above if any(modules.lies_in(each, folder) for each in targets)), ".")
        if start in (".", "src", *starts):
            entries += [
                EntryPoint(each, start) for target in targets for each in (modules.find(target, start) or ())[-1:]
            ]
    return list(dict.fromkeys(entries))


def _is_the_package(folder: str, files: ProjectFiles) -> bool:
    """In a folder of scripts, a package that none of them imports is dead code."""
    is_installed = has_set_up(files)
    return is_installed and not re.fullmatch(r"tests?|testing|examples?|docs?|benchmarks?|scripts|tools", folder)


def _console_scripts(files: ProjectFiles, modules: OwnModules) -> Iterator[EntryPoint]:
    scripts: dict[str, object] = {}
    with contextlib.suppress(tomllib.TOMLDecodeError):
        document = tomllib.loads(files.read_any("pyproject.toml"))
        scripts = table_at(document, "project", "scripts") | table_at(document, "tool", "poetry", "scripts")
    for name in ("setup.py", "setup.cfg"):
        listed = re.search(r"console_scripts(?:[^\[\n]*\[([^\]]*)|\s*=((?:.*:.*\n?|\s*\n)+))", files.read_any(name))
        scripts |= dict(
            re.findall(r"([\w.-]+)\s*=\s*([\w.]+:[\w.]+)", (listed[1] or listed[2] or "") if listed else "")
        )
    for name, target in scripts.items():
        found = modules.find(str(target).partition(":")[0].strip(), ".")
        # One that builds the manual is for the project's developers.
        if found and not found[-1].startswith(("docs/", "doc/")):
            yield EntryPoint(found[-1], ".", f"{name} ({target})")


def _run_by(
    command: TextCommand, files: ProjectFiles, modules: OwnModules, seen: set[str] | None = None
) -> Iterator[EntryPoint]:
    """`seen` are the shell scripts that have been read for one line of the README."""
    words, seen = command.words, set() if seen is None else seen

    def places(word: str) -> Iterator[str]:
        return (posixpath.normpath(posixpath.join(folder, word)) for folder in (command.folder, "."))

    if words[0] in ("bash", "sh", "source", "sbatch") or _SHELL_SCRIPT.fullmatch(words[0]):
        named = (path for word in words[:3] if _SHELL_SCRIPT.fullmatch(word) for path in places(word))
        patterns = (_PLACEHOLDER.sub("*", path) for path in named if not path.startswith(("/", "..")))
        script = next((path for pattern in patterns for path in sorted(files.matching(".", pattern))), None)
        if script and script not in seen and len(seen) < _MOST_SHELL_SCRIPTS:
            seen.add(script)
            for inner in commands_in(script, files, command.folder):
                yield from _run_by(inner, files, modules, seen)
    elif _RUNS_PYTHON.fullmatch(words[0]):
        is_given_rank = "torch.distributed.launch" in words and not {"--use_env", "--use-env"} & set(words)
        for before, word in zip(("", *words), words, strict=False):
            if before in ("-m", "--module") and (found := modules.find(f"{word}.__main__", command.folder)):
                yield EntryPoint(found[-1], command.folder, f"python -m {word}")
                return
            if word.endswith(".py"):
                there = next((path for path in places(word) if path in modules.paths), None)
                if path := there or modules.only_file(word):
                    start = posixpath.dirname(path) or "."
                    yield EntryPoint(path, start, path, is_guess=not there, is_given_rank=is_given_rank)
                return
