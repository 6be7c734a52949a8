"""A package that is asked for, from pip or conda, however it was written."""

import contextlib
import dataclasses
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, Literal
from urllib.parse import unquote

from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version

from cudakiln.model.errors import Refusal
from cudakiln.model.platform import ImagePlatform

Kind = Literal["conda", "pip"]

# So many packages are seldom listed by hand.
_WHOLE_ENVIRONMENT = 40
_EXACT = re.compile(r"={1,3}([0-9][\w.!]*?)(?:\.?\*)?")
_PLACE = re.compile(
    r"(?:(?P<name>[\w.-]+)(?:\[(?P<extras>[\w, .-]*)\])?\s*@\s*)?(?P<place>(?:[a-z+]+://|[./~]).*?)"
    r"""(?:\s+;\s*(?P<marker>.*["'].*))?"""
)


@dataclass(frozen=True)
class Requirement:
    kind: Kind
    # Empty for a bare URL in a project's file.
    name: str
    # With its operator, in the syntax of its kind.
    constraint: str = ""
    # Conda's build string, or a wheel's local version such as cu118.
    build: str = ""
    extras: tuple[str, ...] = ()
    # A git repository, an archive's URL, or a path on this host.
    url: str = ""
    marker: str = ""
    channel: str = ""
    # A project's folder, which is installed without its own requirements and without what git ignores.
    is_project: bool = False
    # False insists on compiling it here.
    may_be_prebuilt: bool = True
    # The version that it had as a conda package. It holds like a pin wherever PyPI has it.
    tested: str = ""
    # The file that lists it.
    file: str = field(default="", compare=False)
    # A conda spec as it was written, which may say more than the fields above.
    written: str = field(default="", compare=False)

    @staticmethod
    def parse(text: str, kind: Kind = "pip") -> "Requirement":
        return _parse_pip(text.strip()) if kind == "pip" else _parse_conda(text.strip())

    @cached_property
    def key(self) -> str:
        return key_of(self.name)

    @property
    def version(self) -> str | None:
        """The version that is pinned: 2.1.0, or 1.12 for 1.12.*. None for a range."""
        return next((match[1] for part in self.constraint.split(",") if (match := _EXACT.fullmatch(part))), None)

    @property
    def release(self) -> Version | None:
        """Of a pip requirement, the one release that it pins. None for a series or a range."""
        return Version(self.version) if self.version and self.constraint == f"=={self.version}" else None

    @cached_property
    def versions(self) -> SpecifierSet:
        """Of a pip requirement, with any local version."""
        tagged = re.sub(r"==[^,*]+(?=,|$)", rf"\g<0>+{self.build}", self.constraint, count=1)
        return SpecifierSet(tagged if self.build else self.constraint)

    @property
    def is_local(self) -> bool:
        return bool(self.url) and "://" not in self.url

    @property
    def in_full(self) -> str:
        """With the build, as its installer takes it."""
        if self.kind == "conda":
            return self.written or str(self)
        return str(dataclasses.replace(self, constraint=str(self.versions))) if self.build else str(self)

    def applies(self, platform: ImagePlatform, extra: str = "") -> bool:
        return platform.holds(self.marker, extra)

    def admits(self, version: str) -> bool:
        if self.kind == "conda":
            from rattler import Version, VersionSpec

            return bool(VersionSpec(str(match_spec(self.in_full).version or "*")).matches(Version(version)))
        with contextlib.suppress(ValueError):
            return self.versions.contains(version, prereleases=True)
        return not self.constraint

    def __str__(self) -> str:
        """Without its build."""
        name = f"{self.name}[{','.join(self.extras)}]" if self.extras else self.name
        if self.url:
            name = f"{name} @ {self.url}" if name else self.url
        spec = name if self.url else f"{name}{self.constraint}"
        return f"{spec} ; {self.marker}" if self.marker else spec


@dataclass(frozen=True)
class Requirements:
    """A spec's lists, under its names for them."""

    pip: tuple[Requirement, ...] = ()
    conda: tuple[Requirement, ...] = ()
    compiled: tuple[Requirement, ...] = ()
    constraints: tuple[Requirement, ...] = ()
    overrides: tuple[Requirement, ...] = ()
    prefer: tuple[Requirement, ...] = ()
    prefer_conda: tuple[Requirement, ...] = ()

    def lists(self) -> Iterator[tuple[str, tuple[Requirement, ...]]]:
        return ((each.name, getattr(self, each.name)) for each in dataclasses.fields(self))

    def on(self, platform: ImagePlatform) -> "Requirements":
        """Those whose markers hold there."""
        return Requirements(**{key: tuple(r for r in listed if r.applies(platform)) for key, listed in self.lists()})

    @property
    def python(self) -> tuple[Requirement, ...]:
        return (*self.pip, *self.compiled)

    @property
    def is_whole_environment(self) -> bool:
        return len({each.key for each in self.installed}) >= _WHOLE_ENVIRONMENT

    @property
    def installed(self) -> tuple[Requirement, ...]:
        return (*self.pip, *self.conda, *self.compiled)

    @cached_property
    def overridden(self) -> frozenset[str]:
        return frozenset(each.key for each in self.overrides)

    @cached_property
    def tested_versions(self) -> dict[str, str]:
        preferred = {each.key: each.version for each in self.prefer if each.version and "*" not in each.constraint}
        return preferred | {each.key: each.tested for each in self.python if each.tested}


def key_of(name: str) -> str:
    """A name as PyPI compares them."""
    return str(canonicalize_name(name))


def keys_in(text: str) -> set[str]:
    """Each word of a text, as the key of the package that it may name."""
    return set(map(key_of, re.findall(r"\w[\w-]*", text)))


def name_of(requirement: str) -> str:
    return Requirement.parse(requirement).key


@lru_cache(maxsize=65536)
def _parse_pip(text: str) -> Requirement:
    from packaging import requirements

    if found := _PLACE.fullmatch(text):
        place = found["place"]
        place = unquote(place.removeprefix("file://")) if place.startswith("file://") else place
        extras = tuple(re.findall(r"[\w.-]+", found["extras"] or ""))
        return Requirement("pip", found["name"] or _name_at(place), "", "", extras, place, found["marker"] or "")
    try:
        parsed = requirements.Requirement(text)
    except (requirements.InvalidRequirement, RecursionError):
        parsed = None
    if parsed is None or parsed.url:
        fix = "Write it like numpy>=2, or name @ https://example.org/name.zip."
        raise Refusal("invalid-input", f"{text.partition('://')[0][:120]!r} is not a pip requirement.", fix)
    constraint = ",".join(sorted(map(str, parsed.specifier), key=lambda part: (part[0] != ">", part)))
    local = re.search(r"(?<!!)==[^,+=]+(\+([\w.]+))", constraint)
    return Requirement(
        "pip",
        parsed.name,
        constraint.replace(local[1], "") if local else constraint,
        local[2] if local else "",
        tuple(sorted(parsed.extras)),
        marker=str(parsed.marker or ""),
    )


def _name_at(place: str) -> str:
    """The likeliest name of what lies at a URL or a path."""
    if egg := re.search(r"[#&]egg=([\w.-]+)", place):
        return egg[1]
    path = re.sub(r"^[a-z+]+://[^/]*|[?#].*", "", place) if "://" in place else place
    last = path.partition("@")[0].rstrip("/").rpartition("/")[2]
    return re.sub(r"[^\w.-]", "-", re.split(r"-\d|\.git$|\.tar\.gz$|\.zip$", last)[0], flags=re.ASCII)


@lru_cache(maxsize=16384)
def _parse_conda(text: str) -> Requirement:
    spec = match_spec(text)
    version, build = str(spec.version or "*"), str(spec.build or "*")
    # To rattler, the words of a sentence are a version and a build.
    if not re.match(r"[<>=!~(]*v?[0-9*]", version) or " " in build or not re.fullmatch(r"[\w.+-]+", name_in(spec)):
        raise Refusal("invalid-input", f"{text[:120]!r} is not a conda package.", "Write it like numpy>=2.")
    if series := re.fullmatch(r"([\w.+!]+)\.\*", version):
        version = f"={series[1]}"
    elif re.fullmatch(r"==[\w.+!]+", version) and "==" not in text:
        version = version[1:]
    channel = text.rpartition("::")[0] or (spec.channel.name if spec.channel else "")
    constraint, build = ("" if each == "*" else each for each in (version, build))
    return Requirement("conda", name_in(spec), constraint, build, channel=channel, written=text)


def name_in(spec: Any) -> str:
    return str(getattr(spec.name, "normalized", None) or "")


@lru_cache(maxsize=16384)
def match_spec(text: str) -> Any:
    """rattler's MatchSpec."""
    from rattler import MatchSpec, exceptions

    try:
        # rattler would read ==0.12.* as exactly 0.12.
        return MatchSpec(re.sub(r"(?<=[ ,])==(?=[0-9][\w.]*\.\*)", "", text))
    except exceptions.InvalidMatchSpecError as error:
        message = f"{text.rpartition('::')[2][:120]!r} is not a conda package: {error}."
        raise Refusal("invalid-input", message, "Write it like numpy>=2.") from error
