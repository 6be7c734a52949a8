"""What the code that a project's entry points reach takes from other packages."""

import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple, TypeVar

from cudakiln.model.modules import Modules
from cudakiln.model.project_code import Use
from cudakiln.project.code.entries import EntryPoint
from cudakiln.project.code.examples import code_of
from cudakiln.project.code.modules import OwnModules
from cudakiln.project.code.scanning import Import, Scanned, When, scan
from cudakiln.project.contents import ProjectFiles

# Beside the host's own: those that other releases of Python have.
_STANDARD = sys.stdlib_module_names | {
    *("__main__", "aifc", "asynchat", "asyncore", "audioop", "cgi", "compression", "distutils", "imghdr", "imp"),
    *("lib2to3", "pipes", "sndhdr", "telnetlib"),
}


_Imports = tuple[tuple[str, str], ...]
_Step = TypeVar("_Step")


@dataclass(frozen=True)
class _Links:
    """Of one file: the project's files that it imports, and what it takes from others."""

    files: tuple[str, ...]
    imports: _Imports
    off_the_path: tuple[str, ...] = ()


class Reached(NamedTuple):
    uses: list[Use]
    # For each top-level module, how many files import it.
    importers: dict[str, int]
    # The top-level modules that only guarded imports name.
    guarded: frozenset[str]
    # The names that load another package only when they are called, guarded or not.
    loaders: frozenset[str]
    # The top-level modules that a command is likely to import, also in its main() or as a package lists its folder.
    likely: frozenset[str]
    programs: frozenset[str]
    # The project's own.
    files: frozenset[str]
    # Its modules at the top or in src/, where a script that starts in another folder imports them.
    off_the_path: frozenset[str]


class Reach:
    def __init__(self, files: ProjectFiles, modules: OwnModules, table: Modules) -> None:
        self._modules, self._table = modules, table
        self._scanned = cache(lambda path: scan(code_of(path, files, modules)))
        self._links = cache(self._links_of)

    def uses(self, entries: Sequence[EntryPoint]) -> Reached:
        places: dict[tuple[str, str], str] = {}
        stops: dict[tuple[str, str], dict[str, None]] = {}
        for entry in (each for each in entries if each.command):
            # A console script imports its module.
            as_script = _Links((), ()) if entry.is_console_script else self._links(entry.path, entry.start, "script")
            for path in self._sure([entry.path, *self._packages_of(entry), *as_script.files], entry.start):
                only_here = as_script.imports if path == entry.path else ()
                for used in (*self._links(path, entry.start, "sure").imports, *only_here):
                    places.setdefault(used, path)
                    stops.setdefault(used, {})[entry.command] = None
        importers: set[tuple[str, str]] = set()
        guarded: set[str] = set()
        named: set[tuple[str, str]] = set()
        programs: set[str] = set()
        files: set[str] = set()
        off_the_path: set[str] = set()
        for start, path, links in self._all_possible(entries):
            imports = links.imports
            off_the_path.update(links.off_the_path)
            tops = {module.partition(".")[0] for module, _ in imports}
            importers |= {(top, path) for top in tops}
            unsure = self._links(path, start, "script", "guarded").imports
            guarded |= {module.partition(".")[0] for module, _ in unsure}
            named.update(unsure, self._scanned(path).tried)
            files.add(path)
            programs |= self._scanned(path).programs
            attributes = (each for each in self._scanned(path).attributes if each[0].partition(".")[0] in tops)
            for used in (*imports, *attributes):
                places.setdefault(used, path)
        uses = (Use(*used, path, tuple(stops.get(used, ()))) for used, path in places.items())
        # Of Python's own, only what some release has removed, or what needs a library of the system.
        always_there = _STANDARD - {module for part in self._table.system.values() for module in part.used_by}
        telling = (use for use in uses if use.top not in always_there or self._table.bound_for(str(use)))
        counts = Counter(top for top, _ in importers)
        loaders = self._table.loaders_among(str(Use(*each)) for each in (*places, *named))
        only_guarded = frozenset(guarded - counts.keys() - _STANDARD)
        return Reached(
            uses=sorted(telling),
            importers=dict(counts),
            guarded=only_guarded,
            loaders=loaders,
            likely=self._likely([each for each in entries if each.command]),
            programs=frozenset(programs),
            files=frozenset(files),
            off_the_path=frozenset(off_the_path),
        )

    def needing_old_launcher(self, entries: Sequence[EntryPoint]) -> Iterator[str]:
        """The scripts that are given their rank as an option, and know only its spelling from before torch 2."""
        for entry in (each for each in entries if each.is_given_rank):
            options = self._scanned(entry.path).rank_options
            # A helper's own parser says nothing where the script has one.
            if not options:
                reached = self._possible([entry], picks=False)
                options = frozenset(option for _, path, _ in reached for option in self._scanned(path).rank_options)
            if options == {"--local_rank"}:
                yield entry.path

    def _likely(self, commands: Sequence[EntryPoint]) -> frozenset[str]:
        reached = self._possible(commands, picks=False)
        return frozenset(module.partition(".")[0] for _, _, links in reached for module, _ in links.imports)

    def _packages_of(self, entry: EntryPoint) -> list[str]:
        return self._modules.packages_of(entry.path, entry.start)

    def _sure(self, firsts: Sequence[str], start: str) -> Iterator[str]:
        return _walk(firsts, lambda path: self._links(path, start, "sure").files)

    def _all_possible(self, entries: Sequence[EntryPoint]) -> Iterator[tuple[str, str, _Links]]:
        """Each with the folder that it starts from. Examples come last, and bring no framework beside other code."""
        found = self._possible([each for each in entries if not each.is_example])
        yield from found
        too_heavy = set(self._table.same_name["frameworks"] if found else ())
        if any(module.partition(".")[0] == "torch" for _, _, links in found for module, _ in links.imports):
            too_heavy -= {"torchvision", "torchaudio"}
        examples = [each for each in entries if each.is_example]
        for start, path, links in self._possible(examples):
            light = tuple(each for each in links.imports if each[0].partition(".")[0] not in too_heavy)
            is_example = any(each.path == path for each in examples)
            yield start, path, replace(links, imports=light) if is_example else links

    def _possible(self, entries: Sequence[EntryPoint], *, picks: bool = True) -> list[tuple[str, str, _Links]]:
        """With `picks`, also the modules among which the code picks one by name."""
        starts = dict.fromkeys(each.start for each in entries)
        return [step for start in starts for step in self._possible_from(start, entries, picks)]

    def _possible_from(
        self, start: str, entries: Sequence[EntryPoint], picks: bool
    ) -> Iterator[tuple[str, str, _Links]]:
        """The files that may run, each with its imports. Only in a file that is run is main() there to be called."""

        def links(path: str, is_run: bool) -> _Links:
            return self._links(path, start, "script", "late") if is_run else self._links(path, start, "sure")

        def following(step: tuple[str, bool]) -> Iterator[tuple[str, bool]]:
            yield from ((each, False) for each in (step[0], *links(*step).files))
            for choice in (each for each in self._scanned(step[0]).choices if picks or each == "."):
                yield from ((each, choice.endswith(".py")) for each in self._modules.members(choice, step[0], start))

        own = [each for each in entries if each.start == start]
        firsts = [(each.path, is_run) for each in own for is_run in (False, True)]
        firsts += [(path, False) for each in own for path in self._packages_of(each)]
        return ((start, step[0], links(*step)) for step in _walk(firsts, following))

    def _links_of(self, path: str, start: str, *whens: When) -> _Links:
        scanned: Scanned = self._scanned(path)
        files, imports, off_the_path = [], [], list[str]()
        for each in (each for each in scanned.imports if each.when in whens):
            own, top = self._own_files(each, path, start), each.module.partition(".")[0]
            if own is not None:
                files += own
                if own and top and each.when != "guarded":
                    off_the_path += _places_off_the_path(top, own[0], start)
            else:
                imports.append((each.module, each.name.strip("*")))
        return _Links(tuple(dict.fromkeys(files)), tuple(imports), tuple(off_the_path))

    def _own_files(self, imported: Import, path: str, start: str) -> list[str] | None:
        module = imported.module
        whole = f"{module}{'' if module.endswith('.') else '.'}{imported.name}" if imported.name else module
        if module.startswith("."):
            return self._modules.find_relative(whole, path)
        return None if module.partition(".")[0] in _STANDARD else self._modules.find(whole, start)


def _places_off_the_path(module: str, file: str, start: str) -> Iterator[str]:
    for root, place in ((".", module), ("src", f"src/{module}")):
        if root != start and (file == f"{place}.py" or file.startswith(f"{place}/")):
            yield place


def _walk(firsts: Sequence[_Step], following: Callable[[_Step], Iterable[_Step]]) -> Iterator[_Step]:
    steps, seen = list(dict.fromkeys(firsts)), set(firsts)
    for step in steps:
        yield step
        new = [each for each in dict.fromkeys(following(step)) if each not in seen]
        seen.update(new)
        steps += new
