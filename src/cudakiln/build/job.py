"""One build under way, and what an engine makes of it."""

import os
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from cudakiln.build.inputs.staging import Staging
from cudakiln.build.keys import Keys
from cudakiln.build.publish.history import PublishedBuild
from cudakiln.diagnose.binaries.contents import ImageContents
from cudakiln.engines.runner import Runner
from cudakiln.host.context import Context
from cudakiln.model.errors import Refusal
from cudakiln.model.lock import Lock
from cudakiln.model.plan import Plan
from cudakiln.render.steps import Step


@dataclass(frozen=True)
class Freshness:
    """Cached steps that were made before these times are made again."""

    everything: float = 0
    system: float = 0

    def of(self, step: Step) -> float:
        return max(self.everything, self.system if step.uses_repositories else 0)


@dataclass(frozen=True)
class Job:
    plan: Plan
    lock: Lock
    context: Context
    steps: list[Step]
    keys: Keys
    freshness: Freshness
    staging: Staging
    # Private, on a local disk, and gone after the build.
    work: Path
    # Deletes a tree of `work` in the background.
    throw_away: Callable[[Path], None]
    # Becomes the finished build's folder.
    folder: Path
    time: int

    def require_network(self, step: Step) -> None:
        if step.uses_repositories and self.context.web.offline:
            raise Refusal("offline", "The system packages are not in the cache.", "Run once without --offline.")


@dataclass(frozen=True)
class Assembled:
    # The text of a file in the image.
    read: Callable[[str], str]
    # Gives a way to run commands in it, and a remark if that is not the image itself. Called only if a check must run.
    open: Callable[[], AbstractContextManager[tuple[Runner, str | None]]]
    # For each step, a digest that is the same in two builds only if the step made the same files.
    results: dict[str, str]
    # What the audit reads.
    contents: ImageContents
    sbom: str
    # The hashes of the cache's entries that it was copied from.
    made_from: tuple[str, ...] = ()
    # Called once the image has passed. Returns what build.json should say about it.
    keep: Callable[[], dict[str, Any]] = dict
    # Called if the image is not published.
    discard: Callable[[], object] | None = None


class Builder(Protocol):
    """An engine's share of the pipeline."""

    @property
    def compression(self) -> str | None:
        """None where the engine offers no choice."""

    @property
    def unpacks_everything(self) -> bool:
        """Whether the whole image will lie unpacked in the scratch folder, whatever its steps."""

    def assemble(self, job: Job) -> Assembled: ...

    def still_has(self, build: PublishedBuild) -> bool:
        """Whether the image of an earlier build is there to be used."""

    def forget(self, build: PublishedBuild) -> None:
        """Remove what a dropped build has outside its folder."""


def source_date() -> int | None:
    text = os.environ.get("SOURCE_DATE_EPOCH")
    if text and not (text.isascii() and text.isdigit() and int(text) < 2**32):
        raise Refusal(
            "invalid-input", f"SOURCE_DATE_EPOCH is {text!r}.", "Set it to the seconds since 1970, or unset it."
        )
    return int(text) if text else None


def build_time() -> int:
    fixed = source_date()
    return int(time.time()) if fixed is None else fixed
