"""Sending an image to an OCI registry: a SIF over ORAS, or a Docker image through its daemon."""

import contextlib
import os
import re
from dataclasses import dataclass
from pathlib import Path

from cudakiln.engines.apptainer import get_apptainer
from cudakiln.host import process
from cudakiln.host.process import Output
from cudakiln.model.errors import KilnError, Refusal
from cudakiln.model.settings import Login
from cudakiln.readers.credentials import without_credentials
from cudakiln.resolve.base import registry_address
from cudakiln.resolve.context import Context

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


def push(image: Path | str, destination: Destination, context: Context) -> str:
    """`image` is a SIF or a Docker tag. Returns the name to pull it by."""
    is_sif = isinstance(image, Path)
    if destination.scheme == ("docker" if is_sif else "oras"):
        raise Refusal(
            "invalid-input",
            f"{'A SIF' if is_sif else 'A Docker image'} can't be pushed to {destination.scheme}://.",
            "Drop that prefix, or push the other engine's build.",
        )
    login = _login(destination, context)
    with context.progress.step("push") as output:
        if isinstance(image, Path):
            problem = _push_sif(image, destination, login, context, output)
        else:
            problem = _push_docker(image, destination, login, output)
        if problem is not None:
            # The names are the user's, and may hold any of the words that we look for.
            said = re.sub(rf"/{re.escape(destination.repository)}[/:][\w./-]*", "", problem)
            cause, fix = next((cause, fix) for pattern, cause, fix in _SYMPTOMS if re.search(pattern, said, re.I))
            problem = problem.replace(login.password, "***") if login and login.password else problem
            raise KilnError(cause, f"{destination} was not pushed: {problem}", fix)
    return f"{'oras://' * is_sif}{destination}"


def _login(destination: Destination, context: Context) -> Login | None:
    """With none, each engine uses what its own login command has saved."""
    if username := os.environ.get("CUDAKILN_REGISTRY_USERNAME"):
        return Login(username, os.environ.get("CUDAKILN_REGISTRY_PASSWORD", ""))
    return context.settings.login_for(destination.host)


def _push_sif(
    image: Path, destination: Destination, login: Login | None, context: Context, output: Output
) -> str | None:
    engine = get_apptainer(context)
    variables = engine.environment(context.scratch)
    if login:
        # Not as flags, which every user of the machine could read.
        variables |= engine.settings(DOCKER_USERNAME=login.username, DOCKER_PASSWORD=login.password)
    flags = [] if registry_address(str(destination), context)[3] or not engine.is_apptainer() else ["--no-https"]
    done = process.capture(
        [engine.program, "push", *flags, image, f"oras://{destination}"], env=variables, errors=output
    )
    return (done.stderr.strip() or f"status {done.code}").splitlines()[-1] if done.code else None


def _push_docker(image: str, destination: Destination, login: Login | None, output: Output) -> str | None:
    from docker.errors import APIError

    from cudakiln.engines.docker import connect, daemon_errors, inspect, require_image

    client, repository = connect(), f"{destination.host}/{destination.repository}"
    identity = require_image(client, image)["Id"]
    credentials = {"username": login.username, "password": login.password} if login else None
    with daemon_errors(), contextlib.ExitStack() as afterwards:
        # Docker pushes by tag. Ours is taken back, or it would keep every old build on the disk.
        if before := inspect(client, str(destination)):
            afterwards.callback(client.api.tag, before["Id"], repository, destination.tag, force=True)
        else:
            afterwards.callback(client.api.remove_image, str(destination), noprune=True)
        client.api.tag(identity, repository, destination.tag, force=True)
        try:
            # The daemon answers 200, and reports a failure among its progress.
            for event in client.api.push(repository, destination.tag, True, credentials, decode=True):
                if "error" in event or "errorDetail" in event:
                    return str(event.get("error") or event["errorDetail"].get("message"))
                if event.get("status") and not event.get("progressDetail"):
                    output(f"{event.get('id', '')} {event['status']}".strip())
        except APIError as error:
            return str(error.explanation)
    return None
