"""What an environment file says, in one form for every format, before anything is decided."""

import re
from dataclasses import dataclass, field
from typing import Literal

from cudakiln.model.errors import Refusal

MAX_PACKAGES = 10_000

_EXACT = re.compile(r"={1,3}([0-9][\w.!]*?)(?:\.?\*)?")


@dataclass(frozen=True)
class Package:
    kind: Literal["conda", "pip"]
    # Empty for a bare URL.
    name: str
    # With its operator, in the syntax of its kind.
    constraint: str = ""
    # Conda's build string, or a wheel's local version such as cu118.
    build: str = ""
    extras: tuple[str, ...] = ()
    url: str = ""
    marker: str = ""

    @property
    def key(self) -> str:
        return key_of(self.name)

    @property
    def version(self) -> str | None:
        """The version that is pinned: 2.1.0, or 1.12 for 1.12.*. None for a range."""
        return next((match[1] for part in self.constraint.split(",") if (match := _EXACT.fullmatch(part))), None)

    def __str__(self) -> str:
        """The spec, without its build."""
        name = f"{self.name}[{','.join(self.extras)}]" if self.extras else self.name
        spec = (f"{name} @ {self.url}" if name else self.url) if self.url else f"{name}{self.constraint}"
        return f"{spec} ; {self.marker}" if self.marker else spec


@dataclass
class Contents:
    source: str
    packages: list[Package] = field(default_factory=list)
    channels: list[str] = field(default_factory=list)
    indexes: list[str] = field(default_factory=list)
    main_indexes: list[str] = field(default_factory=list)
    find_links: list[str] = field(default_factory=list)
    changes: list[str] = field(default_factory=list)
    # Every package is listed, not only those that somebody chose.
    exported: bool = False

    def add(self, package: Package) -> None:
        if len(self.packages) >= MAX_PACKAGES:
            raise Refusal(
                "input-too-large",
                f"{self.source} lists more than {MAX_PACKAGES:,} packages.",
                "Check that it is the right file.",
            )
        self.packages.append(package)

    def unreadable(self, line: str, example: str) -> Refusal:
        return Refusal("invalid-input", f"{self.source}: can't read {line[:120]!r}.", f"Write it like {example}.")


def key_of(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def pip_constraint(constraint: str) -> str:
    """Conda's way to write a version, in pip's: `=2.1` means any 2.1.x. Of alternatives the last is taken."""
    parts = []
    for part in filter(None, constraint.split("|")[-1].split(",")):
        if fuzzy := re.fullmatch(r"=?([0-9][\w.]*?)(\.?\*)?", part):
            part = f"=={fuzzy[1]}" + (".*" if fuzzy[2] or fuzzy[1].count(".") < 2 else "")
        elif part[0] in "<>~":
            part = part.removesuffix("*").removesuffix(".")
        parts.append(part)
    return ",".join(part for part in parts if part.strip("=*"))
