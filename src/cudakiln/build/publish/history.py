"""Finished builds under OUTPUT/.builds, which never change, and the links that say which is current."""

import contextlib
import itertools
import json
import os
import re
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, cast

from cudakiln.host.files import owner_tag, replacing
from cudakiln.model.build_record import BuildRecord
from cudakiln.model.errors import Refusal

BUILDS = ".builds"
# In a build's folder: the hashes of the cache's entries that its image was copied from.
MADE_FROM = "pieces.txt"
_STAMPED = re.compile(r"(?P<link>.+)@\d{8}-\d{6}-[0-9a-f]{4}")


@dataclass(frozen=True)
class PublishedBuild:
    folder: Path
    record: BuildRecord

    @property
    def link_name(self) -> str:
        return self.folder.name.rpartition("@")[0]

    @property
    def link(self) -> Path:
        return self.folder.parent.parent / self.link_name

    @property
    def is_current(self) -> bool:
        return self.link.resolve() == self.folder.resolve()

    @property
    def made_from(self) -> list[str]:
        return self.text(MADE_FROM).split() if (self.folder / MADE_FROM).exists() else []

    def text(self, name: str) -> str:
        return (self.folder / name).read_text(encoding="utf-8")


def builds(output: Path, link_name: str | None = None) -> list[PublishedBuild]:
    """In the order in which they were last built upon, so one that was rolled back to comes after those rejected."""
    found = []
    for folder in (output / BUILDS).glob("*@*"):
        name = _STAMPED.fullmatch(folder.name)
        if name and link_name in (None, name["link"]):
            with contextlib.suppress(OSError, ValueError):
                found.append(PublishedBuild(folder, json.loads((folder / "build.json").read_text())))
    found.sort(key=lambda build: build.record["published"])
    replaced = {build.record.get("follows"): build.record["published"] for build in found}
    return sorted(
        found, key=lambda build: (build.link_name, replaced.get(build.folder.name, build.record["published"]))
    )


def current(output: Path, link_name: str) -> PublishedBuild | None:
    return next((build for build in builds(output, link_name) if build.is_current), None)


def is_own_link(link: Path) -> bool:
    """It leads to a build of its own name or, as a matrix's may, to another such link beside it."""
    if not link.is_symlink():
        return False
    target = link.parent / link.readlink()
    if name := _STAMPED.fullmatch(target.name):
        return name["link"] == link.name and target.parent.resolve() == (link.parent / BUILDS).resolve()
    return target.parent == link.parent and link.exists() and is_own_link(target)


def follows_rebuilds(image: Path) -> bool:
    """Whether the way to this SIF goes through one of our links, which the next build moves."""
    if image.is_symlink():
        return follows_rebuilds(image.parent / image.readlink())
    folder = image.parent
    if not folder.is_symlink():
        return False
    return is_own_link(folder) or follows_rebuilds(folder.parent / folder.readlink() / image.name)


def require_free(link: Path) -> None:
    if os.path.lexists(link) and not is_own_link(link):
        raise Refusal(
            "invalid-input", f"{link} is in the way, and is not one of our links.", "Move it, or use another name."
        )


def publish(partial: Path, link_name: str, facts: dict[str, Any]) -> PublishedBuild:
    now, last = datetime.now(UTC), current(partial.parent.parent, link_name)
    facts = facts | {"follows": last.folder.name} if last else facts
    record = cast(BuildRecord, {"version": 1, **facts, "published": now.isoformat(timespec="microseconds")})
    (partial / "build.json").write_text(json.dumps(record, indent=1) + "\n")
    # Two builds of one second may draw the same four digits.
    folders = (partial.with_name(f"{link_name}@{now:%Y%m%d-%H%M%S}-{owner_tag()[:4]}") for _ in itertools.count())
    build = PublishedBuild(next(folder for folder in folders if not folder.exists()), record)
    partial.rename(build.folder)
    make_current(build)
    return build


def make_current(build: PublishedBuild) -> None:
    """A job that has the old image open keeps it: only the link changes."""
    require_free(build.link)
    with replacing(build.link) as link:
        link.symlink_to(os.path.join(BUILDS, build.folder.name))
