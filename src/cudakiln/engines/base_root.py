"""The locked base image as an Apptainer sandbox, wherever it comes from."""

import lzma
import tarfile
import zlib
from pathlib import Path

from cudakiln.engines.apptainer import Apptainer
from cudakiln.engines.bootstrap import bootstrap
from cudakiln.engines.namespace import obstacle, root_if_possible
from cudakiln.host.context import Context
from cudakiln.host.files import remove_tree
from cudakiln.host.process import Command, Output
from cudakiln.model.errors import Refusal
from cudakiln.model.lock import BaseImage
from cudakiln.sources.base import DOCKER_HUB, local_path, registry_address, registry_login


def make_sandbox(
    base: BaseImage,
    given: str | None,
    sandbox: Path,
    engine: Apptainer,
    context: Context,
    output: Output,
    force: bool = False,
) -> None:
    """`given` is the spec's `from`."""
    flags: list[str] = []
    settings: dict[str, str] = {}
    unpacked = sandbox.with_name(f"{sandbox.name}-unpacked")
    if base.kind == "registry":
        if context.web.offline:
            raise Refusal("offline", f"The base {base.reference} is not in the cache.", "Run once without --offline.")
        host, repository, _, secure = registry_address(base.reference, context)
        # Apptainer finds a site's mirror of Docker Hub, in registries.conf, only under this name.
        name = "index.docker.io" if host == DOCKER_HUB else host
        source = f"{'oras' if base.reference.startswith('oras://') else 'docker'}://{name}/{repository}@{base.digest}"
        flags = [] if secure else ["--no-https" if engine.is_apptainer() else "--nohttps"]
        if login := registry_login(host, context):
            settings = engine.settings(DOCKER_USERNAME=login.username, DOCKER_PASSWORD=login.password)
    else:
        path = bootstrap(base, context, output, force) if base.kind == "bootstrap" else local_path(given or "")
        assert path
        kind = archive_kind(path)
        if kind == "root":
            unpacked.mkdir()
            untar = [
                "tar",
                "--extract",
                "--preserve-permissions",
                # Rocky's /usr/bin is read-only, and files may come for it after tar has left it.
                "--delay-directory-restore",
                "--no-same-owner",
                "--anchored",
                "--exclude=./dev/*",
                "--exclude=dev/*",
            ]
            command: Command = [*root_if_possible(), *untar, "--file", path, "--directory", unpacked]
            context.children.stream(command, output, label="tar")
            open_to_owner(unpacked, context, output)
        elif kind:
            path = _plain_tar(path, unpacked)
        source = str(unpacked) if kind == "root" else f"{kind}:{path}" if kind else str(path)
    flags += ["--fix-perms"] if obstacle() else []
    engine.build(
        [*flags, "--sandbox", sandbox, source], output, sandbox.parent, as_root=not obstacle(), settings=settings
    )
    remove_tree(unpacked)
    open_to_owner(sandbox, context, output)


def open_to_owner(root: Path, context: Context, output: Output) -> None:
    """Outside a namespace, not even its owner can read Rocky's /etc/shadow, whose mode is 000, or pack it."""
    if not obstacle():
        return
    context.children.stream(["chmod", "-R", "u+rwX", root], output)
    # The engine's --fix-perms, which covers only some sources, clears the sticky bit.
    for shared in (root / "tmp", root / "var/tmp"):
        if shared.is_dir() and shared.resolve().is_relative_to(root.resolve()):
            shared.chmod(0o1777)


def _plain_tar(path: Path, folder: Path) -> Path:
    """The engine reads few compressions, and takes a colon in the path for the start of a tag."""
    folder.mkdir()
    plain = folder / "base.tar"
    with tarfile.open(path) as archive, plain.open("wb") as copy:
        assert archive.fileobj
        archive.fileobj.seek(0)
        while chunk := archive.fileobj.read(2**20):
            copy.write(chunk)
    return plain


def archive_kind(path: Path) -> str | None:
    """docker-archive, oci-archive, or root for a plain root file system. None if it is no tar file."""
    try:
        return _tar_kind(path) if path.is_file() and tarfile.is_tarfile(path) else None
    except (tarfile.TarError, EOFError, lzma.LZMAError, zlib.error) as error:
        raise Refusal("invalid-input", f"The archive {path} is damaged: {error}.", "Copy it again.") from error


def _tar_kind(path: Path) -> str:
    kind = "root"
    with tarfile.open(path) as archive:
        for member in archive:
            name = member.name.removeprefix("./")
            if name == "manifest.json":
                return "docker-archive"
            if name.partition("/")[0] in ("etc", "usr", "bin"):
                break
            kind = "oci-archive" if name == "oci-layout" else kind
    return kind
