"""Handing an image on, signed or not: a SIF over ORAS or to a file, or a Docker image through its daemon."""

import contextlib
import filecmp
import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from cudakiln.build.publish import signing
from cudakiln.engines import sif
from cudakiln.engines.apptainer import get_apptainer
from cudakiln.engines.preflight import choose_scratch
from cudakiln.engines.running import read_from_image
from cudakiln.engines.session import open_scratch
from cudakiln.formats.credentials import without_credentials
from cudakiln.host import files
from cudakiln.host.context import Context
from cudakiln.host.images import locate
from cudakiln.host.leftovers import owned_folder
from cudakiln.host.own_files import OwnFiles, in_the_way
from cudakiln.host.process import Output
from cudakiln.model.errors import KilnError, Refusal
from cudakiln.model.settings import Login
from cudakiln.sources.base import registry_address

_WORD = r"[a-z0-9]+(?:(?:[._]|__|-+)[a-z0-9]+)*"
_DESTINATION = re.compile(
    rf"(?:(?P<scheme>oras|docker)://)?(?P<host>(?=[^/]*[.:]|localhost/)[A-Za-z0-9][A-Za-z0-9.-]*(?::[0-9]{{1,5}})?)"
    rf"/(?P<repository>{_WORD}(?:/{_WORD})*)(?::(?P<tag>\w[\w.-]{{0,127}}))?",
    re.ASCII,
)
# The first match wins. Each has its fix.
_SYMPTOMS = (
    (
        r"x509|certificate",
        "certificate-untrusted",
        "Name your site's authority as `ca_bundle` in the settings file. Docker's daemon reads /etc/docker/certs.d.",
    ),
    (
        r"unauthori[sz]ed|denied|forbidden|no basic auth|authentication required|status(?: code)?:? 40[13]",
        "login-refused",
        "Check that host's `credentials` in the settings file, or CUDAKILN_REGISTRY_USERNAME and _PASSWORD.",
    ),
    (
        r"connection refused|no such host|no route to host|i/o timeout",
        "registry-unreachable",
        "Check the registry's name and port, or set a proxy.",
    ),
    (r"", "upload-failed", "Push again. If it fails again, ask whether the registry limits an image's size."),
)


@dataclass(frozen=True)
class Destination:
    scheme: str | None
    host: str
    repository: str
    tag: str

    def __str__(self) -> str:
        return f"{self.host}/{self.repository}:{self.tag}"


def parse_destination(text: str, usual_tag: str) -> Destination:
    """The registry must be named, so that no image goes to Docker Hub by default."""
    found = _DESTINATION.fullmatch(text.strip()) if len(text) < 400 else None
    if found is None or not re.fullmatch(r"\w[\w.-]{0,127}", found["tag"] or usual_tag, re.ASCII):
        shown = without_credentials(text if "://" in text else f"oras://{text}").removeprefix("oras://")
        raise Refusal(
            "invalid-input",
            f"{shown[:100]!r} is not a place in a registry.",
            "Give HOST/REPOSITORY:TAG, with the repository in lower case, such as registry.example.org/lab/cuda:12.8."
            " A login goes in the settings file.",
        )
    return Destination(found["scheme"], found["host"], found["repository"], found["tag"] or usual_tag)


def push(image: Path | str, destination: Destination, context: Context, key: Path | None = None) -> str:
    """`image` is a SIF or a Docker tag, and `key` a private one to sign with. Returns the name to pull it by."""
    is_sif = isinstance(image, Path)
    if destination.scheme == ("docker" if is_sif else "oras"):
        raise Refusal(
            "invalid-input",
            f"{'A SIF' if is_sif else 'A Docker image'} can't be pushed to {destination.scheme}://.",
            "Drop that prefix, or push the other engine's build.",
        )
    login = _login(destination, context)
    if isinstance(image, Path):
        with contextlib.ExitStack() as stack:
            if key:
                # A finished build never changes, so a copy is signed.
                scratch = stack.enter_context(open_scratch(choose_scratch(image.stat().st_size)))
                image = copy_sif(image, scratch / "image.sif", context, key)
            with context.progress.step("push") as output:
                _transfer_sif(["push", image, f"oras://{destination}"], destination, context, output)
        return f"oras://{destination}"
    cosign = _cosign(destination, context) if key else None
    key = cosign.usable_key(key) if cosign and key else None
    with context.progress.step("push") as output:
        digest = _push_docker(image, destination, login, output)
    if cosign and key:
        with context.progress.step("sign"):
            # By digest where the daemon tells it, as someone else may have moved the tag since.
            cosign.sign(f"{destination.host}/{destination.repository}@{digest}" if digest else str(destination), key)
    return str(destination)


def copy_sif(image: Path | str, path: Path, context: Context, key: Path | None = None) -> Path:
    if not isinstance(image, Path):
        raise Refusal("invalid-input", "A Docker image can't be pushed to a file.", "Give HOST/REPOSITORY:TAG.")
    if ".builds" in path.resolve().parts:
        raise Refusal("invalid-input", f"{path} is in a finished build, which never changes.", "Give another path.")
    _require_replaceable(path, image)
    with files.replacing(path) as partial, context.progress.step("sign" if key else "copy"):
        shutil.copyfile(image, partial)
        sif.make_runnable(partial)
        if key:
            signing.sign_sif(partial, key, context)
    return path


def write_sqsh(image: Path | str, path: Path, context: Context) -> Path:
    if not isinstance(image, Path):
        raise Refusal("invalid-input", "A .sqsh is made from a SIF, not a Docker image.", "Build with Apptainer.")
    if ".builds" in path.resolve().parts:
        raise Refusal("invalid-input", f"{path} is in a finished build, which never changes.", "Give another path.")
    if read_from_image(str(image), "/cudakiln/enroot.env", context.catalog) is None:
        message = f"{image} lacks the files from which Enroot takes an image's environment."
        raise Refusal("invalid-input", message, "Build it again with this release of cudakiln.")
    # Enroot can save a changed container as such a file, so only a record can tell that one is still ours.
    own = OwnFiles(path.parent, f"{path.name}.json", "give another path")
    if os.path.lexists(path):
        own.check({path.name: ""})
    with owned_folder(path.parent) as staged, context.progress.step("copy"):
        sif.copy_squashfs(image, staged / path.name)
        own.take(staged)
    return path


def _require_replaceable(path: Path, image: Path) -> None:
    if not os.path.lexists(path):
        return
    if path.is_symlink() or not path.is_file():
        raise in_the_way(path, "give another path")
    if path.resolve().parent.parent.match("share/cudakiln/images"):
        raise Refusal("invalid-input", f"{path} is a module's version, which never changes.", "Give another path.")
    if not (sif.is_as_we_built_it(path) or filecmp.cmp(path, image, shallow=False)):
        message = f"{path} is in the way, and is not an image as cudakiln built it."
        raise Refusal("invalid-input", message, "Move it or delete it, or give another path.")


def verify(name: str, key: Path, context: Context) -> str:
    """Returns what was verified: for a Docker image its digest, which unlike its tag can't be moved."""
    reference, _, digest = name.strip().partition("@sha256:")
    if Path(name).expanduser().exists() or name.endswith(".sif") or not _DESTINATION.fullmatch(reference):
        image = locate(name)
        if not (isinstance(image, Path) and image.is_file()):
            fix = "Give the SIF, or the place in a registry that `push --sign` printed."
            raise Refusal("invalid-input", f"{without_credentials(name)[:100]} is no SIF, and is in no registry.", fix)
        sif.squashfs_offset(image)
        signing.verify_sif(image, name, key, context)
        return str(image)
    place = parse_destination(reference, "latest")
    repository = f"{place.host}/{place.repository}"
    reference = f"{repository}@sha256:{digest}" if digest else str(place)
    if place.scheme != "oras":
        return f"{repository}@{_cosign(place, context).verify(reference, key)}"
    copy = context.scratch / "pulled.sif"
    with context.progress.step("pull") as output:
        _transfer_sif(["pull", "--disable-cache", copy, f"oras://{reference}"], place, context, output)
    signing.verify_sif(copy, name, key, context)
    return f"oras://{reference}"


def _cosign(destination: Destination, context: Context) -> signing.Cosign:
    return signing.open_cosign(destination.host, _login(destination, context), _is_plain(destination, context), context)


def _is_plain(destination: Destination, context: Context) -> bool:
    """Whether the registry speaks HTTP with no TLS."""
    return not registry_address(str(destination), context)[3]


def _failure(problem: str, destination: Destination, login: Login | None, verb: str = "push") -> KilnError:
    # The names are the user's, and may hold any of the words that we look for.
    said = re.sub(rf"/{re.escape(destination.repository)}[/:][\w./-]*", "", problem)
    cause, fix = next((cause, fix) for pattern, cause, fix in _SYMPTOMS if re.search(pattern, said, re.I))
    if verb == "pull" and cause == "upload-failed":
        cause, fix = "download-failed", "Check the repository and the tag."
    problem = problem.replace(login.password, "***") if login and login.password else problem
    return KilnError(cause, f"{destination} was not {verb}ed: {problem}", fix)


def _login(destination: Destination, context: Context) -> Login | None:
    """With none, each engine uses what its own login command has saved."""
    if username := os.environ.get("CUDAKILN_REGISTRY_USERNAME"):
        return Login(username, os.environ.get("CUDAKILN_REGISTRY_PASSWORD", ""))
    return context.settings.login_for(destination.host)


def _transfer_sif(words: list[str | Path], destination: Destination, context: Context, output: Output) -> None:
    """`words` start with push or pull."""
    engine, login = get_apptainer(context), _login(destination, context)
    variables = engine.environment(context.scratch)
    if login:
        # Not as flags, which every user of the machine could read.
        variables |= engine.settings(DOCKER_USERNAME=login.username, DOCKER_PASSWORD=login.password)
    flags = ["--no-https"] if _is_plain(destination, context) and engine.is_apptainer() else []
    done = context.children.capture([engine.program, words[0], *flags, *words[1:]], env=variables, errors=output)
    if done.code:
        problem = (done.stderr.strip() or f"status {done.code}").splitlines()[-1]
        raise _failure(problem, destination, login, str(words[0]))


def _push_docker(image: str, destination: Destination, login: Login | None, output: Output) -> str:
    """Returns the digest that the registry gave it."""
    from docker.errors import APIError

    from cudakiln.engines.docker import connect, daemon_errors, inspect, require_image

    client, repository = connect(), f"{destination.host}/{destination.repository}"
    identity = require_image(client, image)["Id"]
    credentials = {"username": login.username, "password": login.password} if login else None
    digests: list[str] = []
    with daemon_errors(), contextlib.ExitStack() as afterwards:
        # Docker pushes by tag. Ours is taken back, or it would keep every old build on the disk.
        if before := inspect(client, str(destination)):
            afterwards.callback(client.api.tag, before["Id"], repository, destination.tag, force=True)
        else:
            afterwards.callback(client.api.remove_image, str(destination), noprune=True)
        client.api.tag(identity, repository, destination.tag, force=True)
        try:
            # The daemon answers 200, and reports a failure among its progress.
            for event in client.api.push(
                repository, destination.tag, stream=True, auth_config=credentials, decode=True
            ):
                if "error" in event or "errorDetail" in event:
                    raise _failure(str(event.get("error") or event["errorDetail"].get("message")), destination, login)
                digests += re.findall(r"digest: (sha256:[0-9a-f]{64})", event.get("status", ""))
                if event.get("status") and not event.get("progressDetail"):
                    output(f"{event.get('id', '')} {event['status']}".strip())
        except APIError as error:
            raise _failure(str(error.explanation), destination, login) from error
    return digests[-1] if digests else ""
