"""The locked base image in a Docker daemon, wherever it comes from."""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from docker.errors import APIError

from cudakiln.engines import sif
from cudakiln.engines.apptainer import find_apptainer, get_apptainer
from cudakiln.engines.base_root import archive_kind, make_sandbox
from cudakiln.engines.bootstrap import bootstrap
from cudakiln.engines.docker import Client, daemon_failure
from cudakiln.engines.namespace import AS_ROOT, obstacle
from cudakiln.engines.squashfs import get_squashfs
from cudakiln.host import process
from cudakiln.host.files import remove_tree
from cudakiln.host.process import Output
from cudakiln.model.errors import KilnError, Refusal
from cudakiln.model.lock import BaseImage
from cudakiln.resolve.base import local_path, registry_address
from cudakiln.resolve.context import Context


def load_base(
    client: Client, base: BaseImage, given: str | None, work: Path, context: Context, output: Output, force: bool
) -> str:
    """Returns a name or id that the daemon knows it by. `given` is the spec's `from`."""
    if base.kind == "registry" and not base.reference.startswith("oras://"):
        return _pull(client, base, context, output)
    path = bootstrap(base, context, output, force) if base.kind == "bootstrap" else local_path(given or "")
    kind = archive_kind(path) if path else None
    if path and kind == "docker-archive":
        with path.open("rb") as archive:
            return _last_match(r"Loaded image(?: ID|\(s\))?: ([^\s,]+)", client.api.load_image(archive), output)
    if path and kind == "root":
        return _import(client, path, output)
    tree, tar = work / "base", work / "base.tar"
    if path and path.is_file() and kind is None:
        get_squashfs(find_apptainer(), context).unpack(path, tree, output, offset=sif.squashfs_offset(path))
    elif not (path and path.is_dir()):
        make_sandbox(base, given, tree, get_apptainer(context), context, output)
    pack_tar(path if path and path.is_dir() else tree, tar, output)
    remove_tree(tree)
    image = _import(client, tar, output)
    tar.unlink()
    return image


def pack_tar(tree: Path, tar: Path, output: Output) -> None:
    """As in a SIF, every file is root's."""
    options = ["--create", "--numeric-owner", "--owner=0", "--group=0", "--anchored", "--exclude=./dev/*"]
    prefix = () if obstacle() else AS_ROOT
    process.stream([*prefix, "tar", *options, "--file", tar.absolute(), "--directory", tree, "."], output, label="tar")


def _import(client: Client, tar: Path, output: Output) -> str:
    answer = client.api.import_image_from_file(str(tar))
    return _last_match(r"^(?:sha256:)?([0-9a-f]{64})$", map(json.loads, answer.splitlines()), output)


def _last_match(pattern: str, messages: Iterable[dict[str, Any]], output: Output) -> str:
    found = re.findall(pattern, "\n".join(_lines(messages, output)), re.MULTILINE)
    if not found:
        raise daemon_failure("the base holds no image.")
    return str(found[-1])


def _lines(messages: Iterable[dict[str, Any]], output: Output) -> list[str]:
    """The daemon reports a failure as one more message, in an answer that began well."""
    lines: list[str] = []
    for message in messages:
        if "error" in message:
            raise daemon_failure(message["error"])
        line = (message.get("stream") or message.get("status") or "").strip()
        if line not in lines[-1:]:
            lines.append(line)
            output(line)
    return lines


def _pull(client: Client, base: BaseImage, context: Context, output: Output) -> str:
    if context.web.offline:
        raise Refusal("offline", f"The base {base.reference} is not in the cache.", "Run once without --offline.")
    host, repository, _, _ = registry_address(base.reference, context)
    login = context.settings.login_for(host)
    # With none of ours, the SDK takes what `docker login` saved, which knows Docker Hub by its short name.
    auth = {"username": login.username, "password": login.password} if login else None
    name = f"{host.removeprefix('registry-1.')}/{repository}" if host.endswith(".docker.io") else f"{host}/{repository}"
    try:
        _lines(client.api.pull(name, base.digest, stream=True, decode=True, auth_config=auth), output)
    except (APIError, KilnError) as error:
        text = str(error.explanation) if isinstance(error, APIError) else error.message
        if "no space" in text:
            raise
        refused = re.search(r"unauthorized|denied|authentication|no basic auth", text, re.IGNORECASE)
        raise KilnError(
            "login-refused" if refused else "registry-unreachable",
            f"The daemon can't pull {name}. {text}",
            f"Check the `credentials` of {host}."
            if refused
            else f"The daemon has its own proxy and certificates (/etc/docker/certs.d/{host}/ca.crt). Or use --from.",
        ) from error
    return f"{name}@{base.digest}"
