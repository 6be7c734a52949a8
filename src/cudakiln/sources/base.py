"""The base image's digest, found before anything large is downloaded."""

import contextlib
import hashlib
import json
import re
import shutil
from pathlib import Path
from typing import Any

from cudakiln.formats.credentials import without_credentials
from cudakiln.host.context import Context
from cudakiln.host.files import sha256, tree_listing_digest
from cudakiln.host.site import debian_archive
from cudakiln.model.errors import KilnError, Refusal
from cudakiln.model.lock import BaseImage
from cudakiln.model.plan import Plan
from cudakiln.model.settings import Login

DEBIAN_KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")
DOCKER_HUB = "registry-1.docker.io"
_MANIFEST_TYPES = (
    "application/vnd.oci.image.index.v1+json",
    "application/vnd.oci.image.manifest.v1+json",
    "application/vnd.docker.distribution.manifest.list.v2+json",
    "application/vnd.docker.distribution.manifest.v2+json",
)
_FROM_HINT = "Give a copy of the base with --from (a SIF, an archive or a URI), or set `mirrors.registry` or a proxy."


def lock_base(plan: Plan, context: Context, previous: BaseImage | None) -> BaseImage:
    """`previous` stays while it is for the same image. A local file is always looked at: it may have changed."""
    given = plan.spec.from_image
    if given and (path := local_path(given)):
        return BaseImage("local", path.name, f"sha256:{_local_digest(path, context)}")
    if given and not re.match(r"docker://|oras://", given):
        raise Refusal(
            "invalid-input",
            f"{given} can't be pinned to a digest.",
            "Save it as a SIF or an archive first, or give a docker:// or oras:// URI.",
        )
    reference = without_credentials(given).removeprefix("docker://") if given else plan.base.image
    if previous and previous.reference in (reference, None if given else plan.base.suite):
        return previous
    if not given and plan.base.suite and (archive := bootstrap_archive(context)):
        return BaseImage("bootstrap", plan.base.suite, release_digest(archive, plan.base.suite, context))
    name, _, pinned = reference.partition("@")
    if pinned and previous and (previous.reference, previous.digest) == (name, pinned):
        return previous
    return BaseImage("registry", name, registry_digest(name, context, pinned))


def local_path(given: str) -> Path | None:
    found = re.fullmatch(r"(?:(?:docker|oci)-archive:(?://)?)(.+)|(/.*)", given)
    return Path(found[1] or found[2]) if found else None


def _local_digest(path: Path, context: Context) -> str:
    """Hashing gigabytes at every build would be slow, so the hash is kept for as long as the file is untouched."""
    if path.is_dir():
        return tree_listing_digest(path)
    status = path.stat()
    key = (
        "base-"
        + hashlib.sha256(repr((path, status.st_ino, status.st_size, status.st_ctime_ns)).encode()).hexdigest()[:32]
    )
    if kept := context.store.get("checks", key):
        return kept.read_text()
    digest, note = sha256(path), context.store.temporary()
    note.write_text(digest)
    context.store.put("checks", key, note)
    return digest


def bootstrap_archive(context: Context) -> str | None:
    """Where this host can bootstrap Debian from, if it has apt and the archive's keys."""
    able = DEBIAN_KEYRING.is_file() and all(map(shutil.which, ("apt-get", "dpkg-deb", "perl")))
    return debian_archive(context.settings) if able else None


def release_digest(archive: str, suite: str, context: Context) -> str:
    return "sha256:" + hashlib.sha256(context.web.get(f"{archive}/dists/{suite}/InRelease").content).hexdigest()


def registry_address(reference: str, context: Context) -> tuple[str, str, str, bool]:
    """The host, the repository, the tag, and whether it speaks TLS. The mirror stands in for Docker Hub."""
    first, _, rest = reference.removeprefix("oras://").partition("/")
    has_host = bool(rest) and (bool(re.search(r"[.:]", first)) or first == "localhost")
    host, path = (first, rest) if has_host else ("docker.io", reference)
    repository, _, tag = path.partition(":")
    secure = not re.match(r"(localhost|127\.[\d.]+)(:|$)", host)
    if host in ("docker.io", DOCKER_HUB):
        repository = repository if "/" in repository else f"library/{repository}"
        mirror = context.settings.mirrors.get("registry", DOCKER_HUB)
        host, _, prefix = mirror.rpartition("://")[2].partition("/")
        repository = f"{prefix}/{repository}".lstrip("/")
        secure = mirror.startswith("https://") or not (
            mirror.startswith("http://") or re.match(r"localhost|127\.", host)
        )
    return host, repository, tag or "latest", secure


def registry_login(host: str, context: Context) -> Login | None:
    """Docker Hub's login is commonly filed under a name that is not its registry's."""
    names = (host, "docker.io", "index.docker.io") if host == DOCKER_HUB else (host,)
    return next(filter(None, map(context.settings.login_for, names)), None)


def registry_digest(reference: str, context: Context, pinned: str = "") -> str:
    host, repository, tag, secure = registry_address(reference, context)
    url = f"{'https' if secure else 'http'}://{host}/v2/{repository}/manifests/{pinned or tag}"
    quick = {"attempts": 2, "timeout": 6}
    headers = {"Accept": ", ".join(_MANIFEST_TYPES)}
    try:
        response = context.web.request(url, headers=headers, **quick)
        challenge = response.headers.get("WWW-Authenticate", "")
        if response.status_code == 401 and challenge.lower().startswith("bearer"):
            fields = dict(re.findall(r'(\w+)="([^"]*)"', challenge))
            login = registry_login(host, context)
            auth = (login.username.encode(), login.password.encode()) if login else None
            grant = _json_object(context.web.get(fields.pop("realm", url), params=fields, auth=auth, **quick).content)
            headers["Authorization"] = f"Bearer {grant.get('token') or grant.get('access_token')}"
            response = context.web.request(url, headers=headers, auth=lambda request: request, **quick)
    except Refusal:
        raise
    except KilnError as error:
        cause = "registry-unreachable" if error.cause == "network-unreachable" else error.cause
        fix = _FROM_HINT if cause == "registry-unreachable" else f"{error.fix} {_FROM_HINT}"
        raise KilnError(
            cause, f"The base {reference} can't be pulled from its registry. {error.message}", fix
        ) from error
    if response.status_code == 429:
        raise KilnError(
            "rate-limited",
            f"The registry {host} answered 429 for the base {reference}: this address or login has pulled too often.",
            f"Wait, or log in under `credentials` for a higher limit. {_FROM_HINT}",
        )
    if not response.ok:
        raise KilnError(
            "login-refused" if response.status_code in (401, 403) else "registry-unreachable",
            f"The registry {host} answered {response.status_code} {response.reason} for the base {reference}.",
            f"Check the name and that host's `credentials`. {_FROM_HINT}",
        )
    if "schemaVersion" not in _json_object(response.content):
        raise KilnError(
            "registry-unreachable",
            f"{host} answered for the base {reference} with something that is not an image, as a proxy's page is.",
            _FROM_HINT,
        )
    return "sha256:" + hashlib.sha256(response.content).hexdigest()


def _json_object(content: bytes) -> dict[str, Any]:
    with contextlib.suppress(ValueError):
        if isinstance(value := json.loads(content), dict):
            return value
    return {}
