"""The two sides of `diff`: what a build, a SIF or a lock file says of itself."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cudakiln.build.publish import history
from cudakiln.build.publish.changes import lock_changes, setting_changes, system_changes
from cudakiln.catalog import Catalog
from cudakiln.formats.documents import load_yaml
from cudakiln.formats.spec_file import read_lock
from cudakiln.formats.text import decode
from cudakiln.host.files import read_input
from cudakiln.model.errors import Refusal
from cudakiln.model.lock import Lock
from cudakiln.workflows.current import find_image

# Of build.json, what a node or a user would notice and the spec does not say.
_FACTS = ("min_driver", "architectures", "compatibility", "tested")
_SIF_START = b"#!/usr/bin/env run-singularity"


@dataclass(frozen=True)
class Side:
    name: str
    lock: Lock
    # A lock file alone has none of these, and a SIF alone has no record.
    spec: dict[str, Any] | None = None
    system_packages: str | None = None
    record: dict[str, Any] | None = None


def with_predecessor(name: str | None, output: str | None) -> tuple[Side, Side]:
    link = None if name and _is_lock_file(name) else find_image(name, output).link
    if link is None:
        raise Refusal("invalid-input", f"{name} is not a build, so none came before it.", "Give two to compare.")
    folder = link.resolve()
    kept = [each.folder for each in history.builds(folder.parent.parent, folder.name.rpartition("@")[0])]
    if folder not in kept[1:]:
        fix = f"`cudakiln list {folder.name.partition('@')[0]}` shows those that are kept. Or give two to compare."
        raise Refusal("invalid-input", f"No build before {folder.name} is kept.", fix)
    return _of_build(kept[kept.index(folder) - 1]), _of_build(folder)


def read_side(name: str, output: str | None, catalog: Catalog) -> Side:
    if _is_lock_file(name):
        return Side(name, read_lock(decode(read_input(name)), name))
    found = find_image(name, output)
    if found.link:
        return _of_build(found.link.resolve())
    from cudakiln.engines.running import read_from_image

    return _read(name, lambda file: read_from_image(str(found.image), f"/cudakiln/{file}", catalog))


def differences(before: Side, after: Side) -> dict[str, list[str]]:
    """By section. One that either side says nothing of is left out."""
    found = {}
    if before.spec is not None and after.spec is not None:
        found["spec"] = setting_changes(before.spec, after.spec)
    found["packages"] = lock_changes(before.lock, after.lock)
    if before.system_packages is not None and after.system_packages is not None:
        found["system_packages"] = system_changes(before.system_packages, after.system_packages)
    if before.record and after.record:
        found["image"] = setting_changes(_facts(before.record), _facts(after.record))
        if before.record["identity"] != after.record["identity"] and not (found.get("spec") or found["packages"]):
            found["image"].append("~ the contents of `files`, or cudakiln's own scripts")
    return found


def _facts(record: dict[str, Any]) -> dict[str, Any]:
    size = {"size": f"{record['size'] / 1e6:,.0f} MB"} if record.get("size") else {}
    return {key: record.get(key) for key in _FACTS} | size


def _is_lock_file(name: str) -> bool:
    path = Path(name).expanduser()
    if name == "-" or path.suffix in (".yaml", ".yml") or path.is_fifo():
        return True
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_SIF_START)) != _SIF_START


def _of_build(folder: Path) -> Side:
    def read(file: str) -> str | None:
        return (folder / file).read_text(encoding="utf-8") if (folder / file).is_file() else None

    return _read(folder.name, read)


def _read(name: str, read: Callable[[str], str | None]) -> Side:
    lock, spec, record = read("lock.yaml"), read("spec.yaml"), read("build.json")
    if lock is None:
        raise Refusal(
            "invalid-input", f"{name} has no lock of ours.", "Give a build, a SIF that cudakiln built, or a lock."
        )
    return Side(
        name,
        read_lock(lock, f"The lock of {name}"),
        load_yaml(spec, f"The spec of {name}") if spec else None,
        read("packages.txt"),
        json.loads(record) if record else None,
    )
