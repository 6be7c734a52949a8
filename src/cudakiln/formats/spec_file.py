"""The spec and the lock as text."""

import dataclasses
import re
from typing import Any

import yaml

from cudakiln.formats.credentials import find_login, find_secret, is_secret, without_credentials
from cudakiln.formats.documents import dump_yaml, load_yaml, validate
from cudakiln.formats.upgrades import Surroundings
from cudakiln.model.errors import Refusal
from cudakiln.model.lock import FOLDER, Lock
from cudakiln.model.spec import Repository, Spec

# These are stored as they are written, so a credential in one is refused. Elsewhere it is only sent.
_STORED_KEYS = ("commands", "tests", "gpu_tests", "labels", "variables")


def read_spec(text: str, source: str, surroundings: Surroundings | None = None) -> Spec:
    data = load_yaml(text, source)
    if isinstance(data, dict) and "dependencies" in data:
        raise Refusal("invalid-input", f"{source} is a conda environment, not a spec.", "Pass it with --env.")
    return validate(Spec, data, source, surroundings=surroundings)


def spec_text(spec: Spec) -> str:
    """Only what differs from the defaults, and never a credential."""
    written = {"version": spec.version, "name": spec.name, "base": spec.base} | as_written(spec)
    data = {"from" if key == "from_image" else key: value for key, value in written.items() if value is not None}
    return dump_yaml({key: _scrubbed(value, stored=key in _STORED_KEYS) for key, value in data.items()})


def as_written(value: Any) -> Any:
    """One of our models as plain lists and mappings, without the keys that have their defaults."""
    if dataclasses.is_dataclass(value):
        given = ((field, getattr(value, field.name)) for field in dataclasses.fields(value))
        return {field.name: as_written(item) for field, item in given if item != _default_of(field)}
    if isinstance(value, dict):
        return {key: as_written(item) for key, item in value.items()}
    return [as_written(item) for item in value] if isinstance(value, tuple | list) else value


def _default_of(field: "dataclasses.Field[Any]") -> Any:
    return field.default_factory() if callable(field.default_factory) else field.default


def _scrubbed(value: Any, stored: bool) -> Any:
    if isinstance(value, dict):
        return {key: _scrubbed(item, stored) for key, item in value.items()}
    if isinstance(value, list):
        return [_scrubbed(item, stored) for item in value]
    if isinstance(value, str) and (not stored or find_login(value)):
        return without_credentials(value)
    return value


def refuse_stored_logins(spec: Spec) -> None:
    """Refuse a credential that would reach the image, its recipes or the log."""
    use_secrets = "Put it in a variable of this host, name that under `secrets`, and write $NAME in a command."
    at_run_time = "Take it out, and export it when the image runs. For `commands`, name it under `secrets`."
    found = [
        (f"Entry {number} of `{key}`", find_secret(text), use_secrets if key == "commands" else at_run_time)
        for key in ("commands", "tests", "gpu_tests")
        for number, text in enumerate(getattr(spec, key), 1)
    ]
    for key in ("labels", "variables"):
        for name, text in getattr(spec, key).items():
            kind = find_secret(text) or ("its value" if is_secret(name, text) else None)
            found.append((f"{name} under `{key}`", kind, at_run_time))
    for each in spec.repositories:
        if isinstance(each, Repository) and each.url:
            fix = "Put it under `credentials` in the settings file."
            found.append((f"The URL of the repository {each.name}", find_login(each.url), fix))
    for place, kind, fix in found:
        if kind:
            raise Refusal("invalid-input", f"{place} holds credentials, {kind}, which would stay in the image.", fix)


def read_lock(text: str, source: str) -> Lock:
    lock = validate(Lock, load_yaml(text, source), source)
    if not lock.packages:
        raise Refusal("invalid-input", f"{source} is not a lock of ours.", "Move it, or give the spec another name.")
    for package in lock.packages:
        # These become file names and lines of the installers' lists.
        words = (package.name, package.version, package.layer, *package.file.split("/"))
        if not all(re.fullmatch(r"\w[\w.+~!-]*", word) for word in words):
            raise Refusal("invalid-input", f"{source}: {package.file!r} is not a plain package.", "Lock again.")
        if not re.fullmatch(r"[0-9a-f]{64}", package.sha256) and (package.sha256 or package.source != FOLDER):
            raise Refusal("invalid-input", f"{source}: the hash of {package.name} is not a SHA-256.", "Lock again.")
    if lock.base and not re.fullmatch(r"sha256:[0-9a-f]{64}", lock.base.digest):
        raise Refusal("invalid-input", f"{source}: the base's digest is not a SHA-256.", "Lock again.")
    return lock


def lock_text(lock: Lock) -> str:
    data = {"version": lock.version} | as_written(lock)
    packages = data.pop("packages", [])
    # One package a line, so that a diff shows what changed.
    lines = yaml.safe_dump(packages, sort_keys=False, default_flow_style=None, width=1000)
    return f"# Written by `cudakiln lock`.\n{dump_yaml(data)}packages:\n{lines if packages else ''}"
