"""What a project's code uses of other packages, and what its other texts offer for that."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field

from cudakiln.model.modules import Modules
from cudakiln.model.requirement import Requirement

# The frameworks that projects use beside another, for their data formats. The likeliest first.
_READ_DATA = ("tensorflow", "jax")
_MAIN_COMMAND = re.compile(r"(?:^|[/. -])(?:train|main|run)(?:\.py)?(?:$| \()")
# A module that stops this share of a project's commands is worth a whole extra, or a compile of an hour.
MAIN_SHARE = 0.5
# What a module counts for where it is only likely to stop one.
_OF_A_COMMAND = 0.4


def is_console_script(command: str) -> bool:
    """Such a command is written with its target, as in `toy (toy.cli:main)`."""
    return command.endswith(")")


@dataclass(frozen=True, order=True)
class Use:
    """A module, or a name inside one."""

    # What is imported, such as `torch.utils.data`.
    module: str
    # What is then taken from it, such as `DataLoader` or `random.seed`.
    name: str = ""
    # Such as train.py:12.
    place: str = field(default="", compare=False)
    # The console scripts and README commands that can't start without it.
    stops: tuple[str, ...] = field(default=(), compare=False)

    @property
    def top(self) -> str:
        return self.module.partition(".")[0]

    def __str__(self) -> str:
        return f"{self.module}.{self.name}" if self.name else self.module


@dataclass(frozen=True)
class Offer:
    """Packages that the project names without requiring them. They are taken together."""

    # Such as "README.md" or "the extra train".
    origin: str
    packages: tuple[Requirement, ...]
    # For a folder of the project that is built: the modules that its set-up names.
    modules: frozenset[str] = frozenset()
    is_compiled: bool = False
    # For an extra or a folder: whether the README installs it.
    is_advised: bool = False
    # For an extra that nearly all who run the project have: what shows that.
    why_usual: str = ""
    # For a package: whether an install line that is not optional names it.
    is_for_everyone: bool = False
    # Whether the text only says that this version was used.
    is_mention: bool = False


@dataclass(frozen=True)
class ProjectCode:
    folder: str = ""
    # All that its entry points reach, unguarded.
    uses: tuple[Use, ...] = ()
    # The top-level modules that those files import only under a guard or in a function.
    guarded: frozenset[str] = frozenset()
    # Those that a command is likely to import, though it may start without them.
    likely: frozenset[str] = frozenset()
    # The packages and modules at its top.
    own_modules: frozenset[str] = frozenset()
    # The inner packages' folders that its README installs and its code imports from.
    borrowed: frozenset[str] = frozenset()
    # The inner packages that have the project's name, by their modules.
    namesakes: frozenset[str] = frozenset()
    # The console scripts and README commands.
    commands: tuple[str, ...] = ()
    # The files that those start in.
    command_files: frozenset[str] = frozenset()
    # The README, the notebooks and example scripts that it names, and the programs in bin/.
    examples: frozenset[str] = frozenset()
    # The modules at its top or in src/ that a script in another folder imports, by their paths with no ending.
    off_the_path: frozenset[str] = frozenset()
    # The scripts that torch.distributed.launch starts, and that take --local_rank but not --local-rank.
    needing_old_launcher: frozenset[str] = frozenset()
    # The best first.
    offers: tuple[Offer, ...] = ()
    # By top-level module, how many of the files that are reached import it.
    importers: dict[str, int] = field(default_factory=dict)
    # The words of its READMEs, and the dotted names in its code, that stand for what a package loads on demand.
    mentions: frozenset[str] = frozenset()
    # The programs that it runs, and the system's packages that its README has everyone install.
    system: frozenset[str] = frozenset()
    # The Python that its README names.
    python: str | None = None
    # Whether the user chose the frameworks, so that none may be added.
    keeps_frameworks: bool = False
    # The packages that the spec itself lists, which are meant as they are.
    beside: frozenset[str] = frozenset()

    def instructed_pins(self) -> dict[Requirement, str]:
        """For each package, that of its README's first install line, or else its first mention. With the reason."""
        last_first = self.offers[::-1]
        mentioned = {each.packages[0].key: each for each in last_first if each.is_mention}
        installed = {each.packages[0].key: each for each in last_first if each.is_for_everyone}
        chosen = mentioned | {name: each for name, each in installed.items() if each.packages[0].version}
        pins = {each.packages[0]: each.origin for each in chosen.values() if each.packages[0].kind == "pip"}
        return {pin: f"{origin} names {pin}" for pin, origin in reversed(pins.items())}

    def surely_needs(self, use: Use) -> bool:
        """A command's own file seldom has dead code."""
        return bool(use.stops) or use.place in self.command_files

    @property
    def main_commands(self) -> set[str]:
        """Its first console script and those called train, main or run; or else its README's first."""
        first_console_script = [each for each in self.commands if is_console_script(each)][:1]
        return {*first_console_script, *filter(_MAIN_COMMAND.search, self.commands)} or set(self.commands[:1])

    def share_stopped_by(self, top: str) -> float:
        """Of its commands, without that module. With none, any script may be the one, but no notebook or example."""
        uses = [use for use in self.uses if use.top == top]
        if top in self.namesakes:
            return 1
        if not self.commands:
            return 0 if all(use.place in self.examples for use in uses) else 1
        stopped = {command for use in uses for command in use.stops}
        share = max(len(stopped), _OF_A_COMMAND if top in self.likely else 0) / len(self.commands)
        return max(share, MAIN_SHARE) if stopped & self.main_commands else share

    def names(self, package: str, table: Modules) -> bool:
        """Whether it imports a module of that package, guarded or not."""
        return any(table.is_in(module, package) for module in {*(use.module for use in self.uses), *self.guarded})

    def second_of(self, frameworks: Collection[str]) -> str | None:
        """One that is likely to be there only to read data, as no more files import it than another framework."""
        counts = {name: self.importers.get(name, 0) for name in (*frameworks, "torch")}
        second = min((name for name in _READ_DATA if name in frameworks), key=lambda name: counts[name], default=None)
        others = [count for name, count in counts.items() if name != second and (count or name in frameworks)]
        return second if second and others and counts[second] <= max(others) and not self.keeps_frameworks else None
