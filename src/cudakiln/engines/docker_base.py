"""The locked base image in a Docker daemon, wherever it comes from."""

import json
import re
import sys
from pathlib import Path

from docker.errors import APIError

from cudakiln.engines import sif
from cudakiln.engines.apptainer import find_apptainer, get_apptainer
from cudakiln.engines.base_root import archive_kind, make_sandbox, open_to_owner
from cudakiln.engines.bootstrap import bootstrap
from cudakiln.engines.docker import Client, follow, last_match, read_messages, root_shell
from cudakiln.engines.namespace import root_if_possible
from cudakiln.engines.squashfs import get_squashfs
from cudakiln.host import process
from cudakiln.host.context import Context
from cudakiln.host.files import remove_tree
from cudakiln.host.process import Children, Command, Output
from cudakiln.host.site import PROXY_VARIABLES
from cudakiln.model.errors import KilnError, Refusal
from cudakiln.model.lock import BaseImage
from cudakiln.sources.base import local_path, registry_address, registry_login

_NOT_THE_IMAGES = ("", "_", "HOME", "HOSTNAME", "PWD", "OLDPWD", "SHLVL", "TERM", "container", *PROXY_VARIABLES)


def load_base(
    client: Client, base: BaseImage, given: str | None, work: Path, context: Context, output: Output, force: bool
) -> str:
    """Returns a name or id that the daemon knows it by. `given` is the spec's `from`."""
    daemon_may_pull = base.kind == "registry" and not base.reference.startswith("oras://")
    if daemon_may_pull and (pulled := _pull(client, base, context, output)):
        return pulled
    path = bootstrap(base, context, output, force) if base.kind == "bootstrap" else local_path(given or "")
    kind = archive_kind(path) if path else None
    if path and kind == "docker-archive":
        with path.open("rb") as archive:
            return last_match(r"Loaded image(?: ID|\(s\))?: ([^\s,]+)", client.api.load_image(archive), output)
    if path and kind == "root":
        return _import(client, path, output)
    tree, tar = work / "base", work / "base.tar"
    if path and path.is_file() and kind is None:
        get_squashfs(find_apptainer(context.children), context).unpack(
            path, tree, output, offset=sif.squashfs_offset(path)
        )
        open_to_owner(tree, context, output)
    elif not (path and path.is_dir()):
        make_sandbox(base, given, tree, get_apptainer(context), context, output)
    pack_tar(path if path and path.is_dir() else tree, tar, output, context.children)
    remove_tree(tree)
    image = _import(client, tar, output)
    tar.unlink()
    return _take_over_variables(client, image)


def pack_tar(tree: Path, tar: Path, output: Output, children: Children) -> None:
    """As in a SIF, every file is root's."""
    options = ["--create", "--numeric-owner", "--owner=0", "--group=0", "--anchored", "--exclude=./dev/*"]
    command: Command = [*root_if_possible(), "tar", *options, "--file", tar.absolute(), "--directory", tree, "."]
    children.stream(command, output, label="tar")


def _import(client: Client, tar: Path, output: Output) -> str:
    answer = client.api.import_image_from_file(str(tar))
    return last_match(r"^(?:sha256:)?([0-9a-f]{64})$", map(json.loads, answer.splitlines()), output)


def _take_over_variables(client: Client, image: str) -> str:
    """Apptainer keeps an image's variables in scripts. They go into the configuration, and the scripts go."""
    script = """
        for file in /.singularity.d/env/10-*.sh /.singularity.d/env/9[01]-*.sh; do
            if [ -f "$file" ]; then . "$file" >&2; fi
        done
        rm -rf /.singularity.d /singularity /environment /.exec /.run /.shell /.test
        env -0"""
    printed: list[str] = []
    remarks: list[str] = []
    with root_shell(client, image, script) as name:
        if code := follow(client, name, printed.append, remarks.append):
            raise process.CommandFailed("The base's environment script", code, remarks[-process.TAIL_LINES :])
        variables = [each for each in "".join(printed).split("\0") if each.partition("=")[0] not in _NOT_THE_IMAGES]
        # Podman reads only `changes`, and does not unquote them as Docker does.
        changes = [f"ENV {each}" for each in variables if re.fullmatch(r"\w+=[\w/:.,+=@%-]*", each)]
        return str(client.api.commit(name, changes=changes, conf={"Env": variables})["Id"])


def _pull(client: Client, base: BaseImage, context: Context, output: Output) -> str | None:
    """None if the daemon can't. It has its own proxy and certificates, which only root can set."""
    if context.web.offline:
        raise Refusal("offline", f"The base {base.reference} is not in the cache.", "Run once without --offline.")
    host, repository, _, _ = registry_address(base.reference, context)
    login = registry_login(host, context)
    # With none of ours, the SDK takes what `docker login` saved, which knows Docker Hub by its short name.
    auth = {"username": login.username, "password": login.password} if login else None
    name = f"{'docker.io' if host.endswith('.docker.io') else host}/{repository}"
    try:
        read_messages(client.api.pull(name, base.digest, stream=True, decode=True, auth_config=auth), output)
    except (APIError, KilnError) as error:
        text = str(error.explanation) if isinstance(error, APIError) else error.message
        if "no space" in text or sys.platform != "linux":
            raise
        context.progress.say(f"The daemon can't pull {name}, so Apptainer does, with the site's settings. {text}")
        return None
    return f"{name}@{base.digest}"
