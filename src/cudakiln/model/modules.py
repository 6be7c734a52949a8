"""The entries of definitions/modules.yaml, which describes each key."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from cudakiln.model.facts import Day, Word
from cudakiln.model.requirement import key_of
from cudakiln.model.tables import Table


@dataclass(frozen=True)
class Break:
    why: str
    bound: Word
    released_before: Day
    compiled_only: bool = False
    only: tuple[Word, ...] = ()


@dataclass(frozen=True)
class SystemPart:
    """A library or a program."""

    apt: Word
    dnf: Word | None = None
    conda: str = ""
    used_by: tuple[Word, ...] = ()
    error: str = ""

    def package_for(self, manager: str) -> str | None:
        return self.apt if manager == "apt" else self.dnf


@dataclass(frozen=True)
class Modules:
    same_name: dict[str, tuple[Word, ...]]
    other_name: dict[Word, tuple[Word, ...]]
    removed: dict[Word, tuple[Word, ...]]
    aliases: dict[Word, dict[Word, tuple[Word, ...]]]
    errors: dict[Word, str]
    only_on_conda: tuple[Word, ...]
    on_demand: dict[Word, dict[Word, tuple[Word, ...]]]
    breaks: dict[str, Break]
    build_tools: dict[Word, Word]
    system: dict[Word, SystemPart]

    @cached_property
    def packages(self) -> dict[str, tuple[str, ...]]:
        """For each well-known module the packages that have it, of which the first is the one to install."""
        groups = (*self.same_name.values(), self.only_on_conda)
        return {name: (key_of(name),) for names in groups for name in names} | self.other_name

    @cached_property
    def loaded_on_demand(self) -> frozenset[str]:
        return frozenset(name for signs in self.on_demand.values() for names in signs.values() for name in names)

    def known_as(self, module: str) -> str:
        """The longest start of a dotted name that the table has, such as google.protobuf; or else its first part."""
        return next((start for start in _starts(module) if start in self.packages), module.partition(".")[0])

    def is_in(self, module: str, package: str) -> bool:
        """Whether a package is likely to hold a module. This only ever chooses among those that a project names."""
        known = self.known_as(module)
        return package in self.packages.get(known, ()) or _stem(package) == _stem(key_of(known))

    def loaders_among(self, names: Iterable[str]) -> frozenset[str]:
        """Those of the dotted names under `on_demand` that these are, or start with."""
        known = {sign for signs in self.on_demand.values() for sign in signs if "." in sign}
        return frozenset(known & {start for name in names for start in _starts(name)})

    def aliased_in(self, name: str) -> str | None:
        """The module in which a dotted name, or the whole module of that name, can be put back."""
        for module in (start for start in _starts(name) if start in self.aliases):
            inner = name.removeprefix(module).removeprefix(".").partition(".")[0]
            # A package that is missing altogether has dropped nothing.
            if inner in self.aliases[module] or (not inner and "." in module):
                return module
        return None

    def bound_for(self, name: str) -> str | None:
        """The releases that still have a dotted name that was removed."""
        starts = set(_starts(name))
        return next((bound for bound, names in self.removed.items() if not starts.isdisjoint(names)), None)


def _starts(name: str) -> list[str]:
    """A dotted name and those that it starts with, the longest first."""
    parts = name.split(".")
    return [".".join(parts[:count]) for count in range(len(parts), 0, -1)]


def _stem(name: str) -> str:
    return re.sub(r"^(?:python|py)-?|-(?:python|py|gpu|cpu|cu\d+|cuda\d+x?)$", "", name).replace("-", "")


MODULES = Table("modules", Modules)
