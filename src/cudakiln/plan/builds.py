"""The builds of a framework that a request such as `torch>=2.4` admits."""

import dataclasses
import re
from dataclasses import dataclass

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import InvalidVersion

from cudakiln.catalog import Catalog
from cudakiln.model.errors import Refusal, unknown
from cudakiln.model.facts import Build, entry
from cudakiln.model.spec import FRAMEWORKS
from cudakiln.model.versions import number, series

_ALIASES = {"pytorch": "torch", "tf": "tensorflow"}
_REQUEST = re.compile(r"([A-Za-z][\w-]*)\s*(?:\[[^\]]*\])?\s*(.*?)(?:\+cu(\d+)(\d))?", re.DOTALL)


@dataclass(frozen=True)
class Request:
    name: str
    versions: str = ""
    # From a tag such as +cu118.
    cuda: str | None = None

    def __str__(self) -> str:
        return self.name + self.versions + (f"+cu{self.cuda.replace('.', '')}" if self.cuda else "")


def framework_name(requirement: str) -> str | None:
    match = _REQUEST.fullmatch(requirement.strip())
    name = _ALIASES.get(match[1].lower(), match[1].lower()) if match else None
    return name if name in FRAMEWORKS else None


def parse_requests(words: tuple[str, ...]) -> dict[str, Request]:
    """A comma starts a new framework only before a letter, so `torch>=2.1,<2.5,jax` is two."""
    pieces = [piece.strip(" ,") for word in words for piece in re.split(r"[,\s]+(?=[A-Za-z])", word)]
    pieces = [piece for piece in pieces if piece]
    if [piece.lower() for piece in pieces] == ["none"]:
        return {}
    if not pieces or "none" in map(str.lower, pieces):
        raise Refusal("invalid-input", "The list of frameworks is unclear.", "Give `none` alone, or some frameworks.")
    requests: dict[str, Request] = {}
    for request in map(_parse, pieces):
        earlier = requests.get(request.name, request)
        versions = ",".join(dict.fromkeys(filter(None, (earlier.versions, request.versions))))
        requests[request.name] = Request(request.name, versions, request.cuda or earlier.cuda)
    if "deepspeed" in requests:
        requests.setdefault("torch", Request("torch"))
    return {name: requests[name] for name in FRAMEWORKS if name in requests}


def _parse(text: str) -> Request:
    match, name = _REQUEST.fullmatch(text), framework_name(text)
    if match is None or name is None:
        raise unknown("framework", match[1] if match else text, (*FRAMEWORKS, "none"))
    # conda's single = means any version that starts so.
    versions = re.sub(r"^=(\d+\.\d+)$", r"==\1.*", match[2])
    versions = re.sub(r"^=(?=\d)", "==", versions)
    try:
        if "+" in versions or "===" in versions:
            raise InvalidSpecifier
        SpecifierSet(versions)
    except (InvalidSpecifier, InvalidVersion):
        raise Refusal(
            "invalid-input", f"{text!r} does not name versions of a CUDA build.", f"Write {name}==X.Y.Z or {name}>=X.Y."
        ) from None
    return Request(name, versions.replace(" ", ""), f"{match[3]}.{match[4]}" if match[3] else None)


def admitted_builds(request: Request, catalog: Catalog) -> list[Build]:
    """Newest version first."""
    table = catalog.table("frameworks")[request.name]
    starts = sorted(table["releases"], key=number)
    wanted = SpecifierSet(request.versions)
    named = [spec.version.removesuffix(".*") for spec in wanted if spec.operator in ("==", ">=", "<=", "~=")]
    builds = []
    for start, end in zip(starts, [*starts[1:], None], strict=True):
        release = table["defaults"] | table["releases"][start]
        within = [name for name in named if number(start) <= number(name) and (not end or number(name) < number(end))]
        version = next(
            (name for name in (release["version"], *within) if wanted.contains(name, prereleases=True)), None
        )
        if version is None:
            continue
        known = end is not None or number(series(version)) <= number(series(release["version"]))
        for values in release["builds"]:
            build = entry(
                Build, request.name, {key: value for key, value in (release | values).items() if key != "builds"}
            )
            if request.cuda in (None, build.cuda):
                builds.append(dataclasses.replace(build, version=version, known=known))
    if not builds:
        usable = [table["releases"][start]["version"] for start in starts]
        raise Refusal(
            "toolkit-framework-mismatch",
            f"There is no build of {request} for CUDA 11.8 or later.",
            f"Choose a {request.name} from {starts[0]} on, such as {', '.join(usable[-3:])}.",
        )
    return sorted(builds, key=lambda build: number(build.version), reverse=True)
