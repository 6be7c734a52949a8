"""The flags that a spec was last built with, so that an edit of the spec does not lose them."""

import contextlib
import json
import os
from pathlib import Path
from typing import Any

from cudakiln.formats.spec_file import read_spec
from cudakiln.host.targets import saved_names
from cudakiln.model.errors import Refusal
from cudakiln.model.spec import Spec

_TARGET_KEYS = ("target", "driver", "gpu")


def flags_of_last_build(path: Path, spec: Spec) -> dict[str, Any]:
    links = [each.parent for each in Path(spec.output).expanduser().glob("*/build.json")]
    for link in sorted(links, key=lambda each: each.lstat().st_mtime_ns, reverse=True):
        with contextlib.suppress(OSError, ValueError, Refusal):
            order = json.loads((link / "build.json").read_text(encoding="utf-8")).get("order")
            if order and order["spec"] == str(path.resolve()):
                return flags_of_build(link, order["flags"])
            is_its_own = spec.name == link.name.removesuffix("-docker") or (not spec.name and len(links) == 1)
            if order is None and is_its_own and not any(getattr(spec, key) for key in _TARGET_KEYS):
                # Such a record does not list its flags, and only a flag can have given it a target.
                return _machines_of(link)
    return {}


def flags_of_build(link: Path, recorded: dict[str, Any]) -> dict[str, Any]:
    """A target that can't be read again, such as one from standard input, gives way to its driver and GPUs."""
    flags = {key: tuple(value) if isinstance(value, list) else value for key, value in recorded.items()}
    targets = flags.get("target", ())
    if not all(map(_can_be_read, [targets] if isinstance(targets, str) else targets)):
        flags |= {"target": None} | _machines_of(link)
    return flags


def as_typed(flags: dict[str, Any]) -> str:
    words = []
    for key, value in flags.items():
        flag = "--from" if key == "from_image" else f"--{key.replace('_', '-')}"
        values = value if isinstance(value, tuple) else (value,)
        words += [flag if each is True else f"{flag} {each}" for each in values if each]
    return " ".join(words)


def _can_be_read(target: str) -> bool:
    return any(os.path.isfile(name) or name in saved_names() for name in (target, target.rpartition(":")[0]))


def _machines_of(link: Path) -> dict[str, Any]:
    built = read_spec((link / "spec.yaml").read_text(encoding="utf-8"), str(link / "spec.yaml"))
    return {key: value for key, value in (("driver", built.driver), ("gpu", built.gpu)) if value}
