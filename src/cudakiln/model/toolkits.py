"""What makes a toolkit, by source. definitions/toolkits.yaml describes each key."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from cudakiln.model.tables import Pattern, Table, form
from cudakiln.model.target import Arch

Layer = Literal["toolkit", "gds"]


@dataclass(frozen=True)
class PinnedFile:
    size: int
    sha256: Annotated[str, form("[0-9a-f]{64}", "a SHA-256 hash")]


@dataclass(frozen=True)
class CondaParts:
    toolkit: tuple[str, ...]
    gds: tuple[str, ...]
    optional: tuple[str, ...]
    keep: dict[Layer, Pattern]
    any_release: tuple[str, ...] = ()


@dataclass(frozen=True)
class NvidiaParts:
    url: Annotated[str, form(r"https?://\S+", "an http:// or https:// address")]
    platforms: dict[Arch, str]
    toolkit: tuple[str, ...]
    gds: tuple[str, ...]
    optional: tuple[str, ...]
    headers: tuple[str, ...]
    wheel_headers: dict[Annotated[str, form(r"\w+-[\w.]+-.+\.whl", "a wheel's file name")], PinnedFile]


@dataclass(frozen=True)
class DevTool:
    conda: str
    nvidia: str
    program: str
    with_dependencies: bool = False


@dataclass(frozen=True)
class Toolkits:
    conda_forge: CondaParts
    nvidia: NvidiaParts
    debian: dict[Layer, dict[Annotated[str, form(r".+/[^/_]+_[^/_]+_[^/_]+\.deb", "a .deb file's path")], PinnedFile]]
    devtools: dict[str, DevTool]


def _with_python_names(data: dict[str, Any]) -> dict[str, Any]:
    return {source.replace("-", "_"): parts for source, parts in data.items()}


TOOLKITS = Table("toolkits", Toolkits, _with_python_names)
