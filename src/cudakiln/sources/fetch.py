"""From a lock's entry to its file, through the cache."""

import dataclasses
from pathlib import Path
from urllib.parse import quote

from cudakiln.host.context import Context
from cudakiln.host.files import sha256
from cudakiln.host.site import debian_archive
from cudakiln.model.errors import KilnError, Refusal
from cudakiln.model.lock import FOLDER, Lock, Package
from cudakiln.model.requirement import Requirement
from cudakiln.model.toolkits import TOOLKITS
from cudakiln.sources.conda import channel_url
from cudakiln.sources.indexes import Indexes
from cudakiln.sources.wheel_headers import save_headers


def nvidia_url(context: Context) -> str:
    return context.settings.mirrors.get("nvidia") or context.catalog.read(TOOLKITS).nvidia.url


def debian_url(context: Context) -> str:
    url = debian_archive(context.settings)
    if url is None:
        raise Refusal(
            "network-unreachable",
            "This host's apt does not know where Debian's archive is.",
            "Set `mirrors.apt` in the settings file, or use --toolkit-source nvidia.",
        )
    return url


def fetch(package: Package, indexes: Indexes) -> Path:
    context = indexes.context
    if cached := context.store.get("downloads", package.sha256):
        return cached
    if context.web.offline and package.source not in ("local", FOLDER):
        raise Refusal("offline", f"{package.file_name} is not in the cache.", "Run once without --offline.")
    if package.kind == "direct":
        path = indexes.archive(direct_source(package.name, indexes), package.revision)[1]
        _check_hash(package, path.name[-64:])
        return path
    if (package.kind, package.source) == ("nvidia", "pypi"):
        return _headers_from_wheel(package, indexes)
    place = _place(package, indexes)
    if "://" in place:
        return download(place, package, context)
    _check_hash(package, indexes.take(place)[0])
    return fetch(package, indexes)


def direct_source(name: str, indexes: Indexes) -> Requirement:
    """The spec's own, or the repository of a GPU package that PyPI does not have."""
    packages, entry = indexes.plan.packages, indexes.context.catalog.packages.find(name)
    for requirement in (*packages.python, *packages.overrides):
        if requirement.url and requirement.key == name:
            return requirement
    if entry and entry.git:
        return Requirement("pip", name, url=f"git+{entry.git}")
    raise KilnError("lock-outdated", f"The lock has a source of {name} that the spec does not name.", "Use --upgrade.")


def with_code(lock: Lock, indexes: Indexes, code_from: tuple[Lock, frozenset[str]] | None = None) -> Lock:
    """The lock of one build, which also has the hash and the version of each local folder as it is now.

    `code_from` is an earlier build's lock, and the packages that stay as they were, so that nothing is compiled again.
    """
    earlier, names = code_from or (Lock(), frozenset())
    spec = indexes.plan.spec
    # The old code may need what has gone, and new tests or commands may need the new code.
    may_stay = {each.name for each in earlier.installed} <= {each.name for each in lock.installed}
    may_stay = may_stay and not (spec.tests or spec.commands)
    kept = {each.name: each for each in earlier.packages if may_stay and each.source == FOLDER and each.name in names}

    def packed(package: Package) -> Package:
        if package.name in kept and indexes.context.store.get("downloads", kept[package.name].sha256):
            return dataclasses.replace(kept[package.name], layer=package.layer)
        now = indexes.archive(direct_source(package.name, indexes), None)[0]
        return dataclasses.replace(now, layer=package.layer)

    packages = (packed(package) if package.source == FOLDER else package for package in lock.packages)
    return dataclasses.replace(lock, packages=tuple(packages))


def _headers_from_wheel(package: Package, indexes: Indexes) -> Path:
    wheel, store = package.file.partition("/")[0], indexes.context.store
    project = package.name.removesuffix("-headers")
    file = store.temporary(package.is_public)
    save_headers(indexes.place_of(package.source, project, wheel), file, indexes.context.web)
    _check_hash(package, sha256(file))
    return store.put("downloads", package.sha256, file, package.sha256, package.is_public)


def download(url: str, package: Package, context: Context) -> Path:
    file = context.store.temporary(package.is_public)
    digest = context.web.download(url, file)
    _check_hash(package, digest)
    return context.store.put("downloads", digest, file, digest, package.is_public)


def _check_hash(package: Package, digest: str) -> None:
    if digest != package.sha256:
        raise KilnError(
            "hash-mismatch",
            f"{package.file_name} has the SHA-256 hash {digest}, and the lock says {package.sha256}.",
            "The file or the lock was changed. If you trust the new file, lock again with --upgrade.",
        )


def _place(package: Package, indexes: Indexes) -> str:
    context, path = indexes.context, quote(package.file, safe="/~")
    if package.kind == "conda":
        return f"{channel_url(package.source, indexes.plan.spec.channels, context)}/{path}"
    if package.kind == "nvidia":
        return f"{nvidia_url(context)}/{path}"
    if package.kind == "debian":
        return f"{debian_url(context)}/{path}"
    return indexes.place_of(package.source, package.name, package.file)
