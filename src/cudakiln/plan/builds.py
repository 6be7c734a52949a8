"""The builds of a framework that a request such as `torch>=2.4` admits."""

import dataclasses
import re
from collections.abc import Sequence
from functools import lru_cache

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import InvalidVersion

from cudakiln.catalog import Catalog
from cudakiln.model.errors import Refusal, unknown
from cudakiln.model.facts import DATES, Build
from cudakiln.model.plan import Request
from cudakiln.model.versions import number, series

_REQUEST = re.compile(r"([A-Za-z][\w-]*)\s*(?:\[[^\]]*\])?\s*(.*?)(?:\+cu(\d+)(\d))?", re.DOTALL)


def framework_name(requirement: str, catalog: Catalog | None = None) -> str | None:
    match = _REQUEST.fullmatch(requirement.strip())
    # A dot goes on with the name, as in torch.redstone.
    return (catalog or Catalog()).framework_of(match[1]) if match and not match[2].startswith(".") else None


def parse_requests(words: Sequence[str], catalog: Catalog | None = None) -> dict[str, Request]:
    """A comma starts a new framework only before a letter, so `torch>=2.1,<2.5,jax` is two."""
    catalog = catalog or Catalog()
    without_extras = (re.sub(r"\[[^\[\]]*\]", "", word) for word in words)
    pieces = [piece.strip(" ,") for word in without_extras for piece in re.split(r"[,\s]+(?=[A-Za-z])", word)]
    pieces = [piece for piece in pieces if piece]
    if [piece.lower() for piece in pieces] == ["none"]:
        return {}
    if not pieces or "none" in map(str.lower, pieces):
        raise Refusal("invalid-input", "The list of frameworks is unclear.", "Give `none` alone, or some frameworks.")
    return gathered([_parse(piece, catalog) for piece in pieces], catalog)


def gathered(requests: Sequence[Request], catalog: Catalog) -> dict[str, Request]:
    """One request for each framework, in the catalog's order, with torch for those that run on it."""
    found: dict[str, Request] = {}
    for request in requests:
        if request.name not in catalog.frameworks:
            raise unknown("framework", request.name, catalog.frameworks)
        found[request.name] = _narrowed(found.get(request.name, request), request)
        if catalog.frameworks[request.name].on_torch:
            found.setdefault("torch", Request("torch"))
    return {name: found[name] for name in catalog.frameworks if name in found}


def _parse(text: str, catalog: Catalog) -> Request:
    match, name = _REQUEST.fullmatch(text), framework_name(text, catalog)
    if match is None or name is None:
        raise unknown("framework", match[1] if match else text, (*catalog.frameworks, "none"))
    # conda's single =, or none at all, means any version that starts so.
    versions = re.sub(r"^=?(\d+(?:\.\d+)?)(?:\.?\*)?$", r"==\1.*", match[2].strip("() "))
    versions = re.sub(r"^=?(?=\d)", "==", versions)
    try:
        if "+" in versions or "===" in versions:
            raise InvalidSpecifier
        SpecifierSet(versions)
    except (InvalidSpecifier, InvalidVersion):
        raise Refusal(
            "invalid-input", f"{text!r} does not name versions of a CUDA build.", f"Write {name}==X.Y.Z or {name}>=X.Y."
        ) from None
    return Request(name, versions.replace(" ", ""), f"{match[3]}.{match[4]}" if match[3] else None)


def _narrowed(request: Request, other: Request) -> Request:
    """The builds that both admit."""
    if request.cuda and other.cuda and request.cuda != other.cuda:
        raise Refusal("toolkit-framework-mismatch", f"No build is both {request} and {other}.", "Ask for one of them.")
    versions = ",".join(dict.fromkeys(filter(None, f"{request.versions},{other.versions}".split(","))))
    return Request(request.name, versions, request.cuda or other.cuda, request.source or other.source)


def admitted_builds(request: Request, catalog: Catalog) -> list[Build]:
    """Newest version first."""
    releases = catalog.frameworks[request.name].releases
    starts = sorted(releases, key=number)
    wanted = SpecifierSet(request.versions)
    named = sorted(
        (spec.version.removesuffix(".*") for spec in wanted if spec.operator in ("==", ">=", "<=", "~=")),
        key=number,
        reverse=True,
    )
    builds = []
    for start, end in zip(starts, [*starts[1:], None], strict=True):
        release = releases[start]
        within = [name for name in named if number(start) <= number(name) and (not end or number(name) < number(end))]
        version = next((name for name in (release.version, *within) if wanted.contains(name, prereleases=True)), None)
        if version is None:
            continue
        known = end is not None or number(series(version)) <= number(series(release.version))
        versions = f">={start},<{end}" if end else f">={start}"
        for build in _matching(release.builds, request, known):
            builds.append(dataclasses.replace(build, version=version, versions=versions, known=known))
    if not builds:
        usable = [releases[start].version for start in starts]
        raise Refusal(
            "toolkit-framework-mismatch",
            f"There is no build of {request} for CUDA 11.8 or later.",
            f"Choose a {request.name} from {starts[0]} on, such as {', '.join(usable[-3:])}.",
        )
    return sorted(builds, key=lambda build: number(build.version), reverse=True)


@lru_cache(maxsize=256)
def dated_builds(request: Request, day: str, catalog: Catalog) -> list[Build]:
    """Each at its newest version of that day, or else its first after it. The nearest to that day come first."""
    known = catalog.read(DATES).releases.get(request.name, {})
    last_day = max(known.values(), default="")
    builds = admitted_builds(request, catalog)

    def version_of(build: Build) -> str:
        # conda-forge has only some versions, of which the table names one.
        listed = () if build.source == "conda-forge" else known
        versions = sorted(SpecifierSet(f"{build.versions},{request.versions}").filter(listed), key=number)
        if in_time := [each for each in versions if known[each] <= day]:
            return in_time[-1]
        return [each for each in versions if series(each) == series(versions[0])][-1] if versions else build.version

    builds = [dataclasses.replace(build, version=version_of(build), tested=False) for build in builds]
    # Each source of torch has other patch releases, and those are no reason to choose one.
    step = series if request.name == "torch" else str
    order = sorted({step(build.version) for build in builds}, key=number)
    then = {step(each) for each, released in known.items() if released <= day}
    then |= {step(build.version) for build in builds if build.version not in known and last_day <= day}
    place = max((index for index, each in enumerate(order) if each in then), default=0)
    placed = [dataclasses.replace(build, off_date=abs(order.index(step(build.version)) - place)) for build in builds]
    return sorted(placed, key=lambda build: build.off_date)


def _matching(listed: Sequence[Build], request: Request, known: bool) -> list[Build]:
    found = [build for build in listed if request.cuda in (None, build.cuda) and request.source in (None, build.source)]
    if found or not request.cuda or (known and not request.source):
        return found
    # A build that the definitions lack is taken to be like those for the nearest CUDA.
    older = [build.cuda for build in listed if number(build.cuda) <= number(request.cuda)]
    nearest = max(older, key=number, default=listed[0].cuda)
    source = request.source or "pytorch"
    return [
        dataclasses.replace(build, cuda=request.cuda, source=source, tested=False)  # type: ignore[arg-type]
        for build in listed
        if build.cuda == nearest
    ]
