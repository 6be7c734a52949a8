"""Every archive of an image, by source, file name and hash. No URL, so that it works behind any mirror."""

import hashlib
import json
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal


@dataclass(frozen=True)
class Package:
    __pydantic_config__: ClassVar = {"extra": "forbid"}

    name: str
    version: str
    # The folder under inputs/ that it is staged in.
    layer: str
    # `direct` is a git repository, URL or local path that the spec gives.
    kind: Literal["conda", "pypi", "nvidia", "debian", "direct"]
    # The channel or index, by name.
    source: str
    # The path within the source.
    file: str
    sha256: str
    size: int = 0
    # The commit of a git source.
    revision: str | None = None

    @property
    def file_name(self) -> str:
        return self.file.rpartition("/")[2]


@dataclass(frozen=True)
class BaseImage:
    __pydantic_config__: ClassVar = {"extra": "forbid"}

    # A bootstrapped base has the digest of its suite's signed release file.
    kind: Literal["registry", "bootstrap", "local"]
    reference: str
    digest: str


@dataclass(frozen=True)
class Lock:
    __pydantic_config__: ClassVar = {"extra": "forbid"}

    version: int = 1
    cuda: str = ""
    glibc: str = "0"
    base: BaseImage | None = None
    # For each part that is solved on its own, a digest of what was asked for. An unchanged part is not solved again.
    requests: dict[str, str] = field(default_factory=dict)
    packages: tuple[Package, ...] = ()

    def of(self, *layers: str) -> list[Package]:
        return [package for package in self.packages if package.layer in layers]

    @property
    def installed(self) -> list[Package]:
        """What ends up in the image, as opposed to the tools that put it there."""
        return self.of("toolkit", "headers", "gds", "compat", "conda", "stack", "nvrtc", "extras", "compiled")


def digest_of(*values: Any) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True, default=repr).encode()).hexdigest()[:32]
