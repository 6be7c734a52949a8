"""Which CUDA release an environment was made for, from the evidence in its file."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from urllib.parse import unquote

from cudakiln.model.versions import number
from cudakiln.readers.packages import Package


class Rank(IntEnum):
    """The strongest first. An export often holds strays, such as a cuda-version that nothing uses."""

    FRAMEWORK_BUILD = 1
    RUNTIME = 2
    TOOLKIT = 3
    SOURCE = 4
    OTHER = 5


@dataclass(frozen=True)
class _Clue:
    rank: Rank
    release: str
    text: str
    file: str = ""

    @property
    def major(self) -> str:
        return self.release.partition(".")[0]


@dataclass(frozen=True)
class Inferred:
    # Or its major alone.
    release: str | None = None
    # For the evidence that was taken, and for any that was overruled.
    lines: tuple[str, ...] = ()
    # The one with that evidence, where it is known.
    file: str = ""


# cu118, cuda11.8, cuda-11.8.0, cuda118, cu92, cu12, cuda11x; never the cudnn8 beside them.
_TAG = re.compile(r"(?<![a-z])cu(?:da)?[-_/]?(1[0-9]|[89])(?:\.?([0-9])(?![0-9])|(?![0-9]))", re.I)
_RUNTIMES = re.compile(
    r"cudatoolkit(?:-dev)?|cuda(?:-(?:toolkit|runtime|cudart|libraries))?|nvidia-cuda-runtime(?:-cu..)?"
)
_TOOLKIT = re.compile(r"cuda-version")
# Their versions follow the toolkit's, but are often newer than the rest.
_TOOLS = re.compile(
    r"(?:nvidia-)?cuda-(?:nvcc|nvrtc|cupti|nvtx|compiler|cudart-dev|libraries-dev)(?:-cu..)?|nvcc-linux-64"
)
_LIBRARIES = re.compile(r"nvidia-[a-z-]+-cu1[0-9]")


def infer_cuda(
    frameworks: Sequence[Package],
    others: Sequence[Package],
    sources: Iterable[str],
    signs: Iterable[tuple[str, str]],
    torch_from_pip: bool,
) -> Inferred:
    """`signs` are releases that a base image or the like speaks for, each with what that is."""
    clues = [_Clue(Rank.RUNTIME if "." in release else Rank.TOOLKIT, release, text) for release, text in signs]
    clues += [clue for package in frameworks for clue in _clues(package, Rank.FRAMEWORK_BUILD)]
    for package in others:
        if package.key == "pytorch-cuda":
            clues += _versioned(package, Rank.RUNTIME if torch_from_pip else Rank.FRAMEWORK_BUILD)
        clues += _clues(package, Rank.OTHER)
    for source in sources:
        serves_torch = torch_from_pip and "/whl/" in source and not source.endswith(".html")
        clues += [_Clue(Rank.RUNTIME if serves_torch else Rank.SOURCE, release, source) for release in _tags(source)]
    if not clues:
        return Inferred()
    strongest = _strongest(clues)
    if len({clue.major for clue in strongest}) > 1:
        line = f"The file implies more than one CUDA ({_each_major(strongest)}); set `cuda`, or let the plan choose."
        return Inferred(lines=(line,))
    major = strongest[0].major
    exact = _strongest([clue for clue in clues if clue.major == major and clue.release != major])
    votes = Counter(clue.release for clue in exact)
    release = max(votes, key=lambda release: (votes[release], number(release)), default=major)
    reason = next(clue for clue in (*exact, *strongest) if clue.release == release)
    lines = [f"Took CUDA {release} from {reason.text}."]
    if overruled := [clue for clue in clues if clue.major != major]:
        lines.append(f"Overruled weaker signs of another CUDA ({_each_major(overruled)}).")
    return Inferred(release, tuple(lines), reason.file)


def _strongest(clues: list[_Clue]) -> list[_Clue]:
    best = min((clue.rank for clue in clues), default=None)
    return [clue for clue in clues if clue.rank == best]


def _each_major(clues: list[_Clue]) -> str:
    first = {clue.major: clue for clue in reversed(clues)}
    return "; ".join(f"{clue.release} from {clue.text}" for _, clue in sorted(first.items()))


def _clues(package: Package, rank: Rank) -> Iterator[_Clue]:
    text = _written(package)
    for pattern, strength in ((_RUNTIMES, Rank.RUNTIME), (_TOOLKIT, Rank.TOOLKIT), (_TOOLS, Rank.OTHER)):
        if pattern.fullmatch(package.key):
            yield from _versioned(package, strength)
    if _LIBRARIES.fullmatch(package.key):
        rank = Rank.RUNTIME
    for release in _tags(
        " ".join((package.name, package.constraint, package.build, *package.extras, unquote(package.url)))
    ):
        # conda-forge's cuda120 build runs on any later 12.x, so the environment's own toolkit says more.
        if package.kind == "conda" and re.match(r"\*?cuda_?[0-9]{3}", package.build):
            yield _Clue(Rank.OTHER, release, text, package.file)
            release = release.partition(".")[0]
        yield _Clue(rank, release, text, package.file)


def _versioned(package: Package, rank: Rank) -> Iterator[_Clue]:
    pinned = re.match(r"([0-9]{1,2})(?![0-9])(\.[0-9]{1,2})?", package.version or "")
    bounded = re.fullmatch(
        r">=?([0-9]{1,2})(\.[0-9]{1,2})?[.0-9]*,<([0-9]{1,2})(\.[0-9]{1,2})?[.0a]*", package.constraint
    )
    if pinned and int(pinned[1]) >= 7:
        yield _Clue(rank, pinned[0], _written(package), package.file)
    elif bounded and (int(bounded[3]), int((bounded[4] or ".0")[1:])) <= (int(bounded[1]) + 1, 0):
        one_minor = (
            bounded[2] and bounded[4] and bounded[1] == bounded[3] and int(bounded[4][1:]) == int(bounded[2][1:]) + 1
        )
        yield _Clue(rank, bounded[1] + (bounded[2] if one_minor else ""), _written(package), package.file)


def _tags(text: str) -> list[str]:
    return [f"{major}.{minor}" if minor else major for major, minor in _TAG.findall(text)]


def _written(package: Package) -> str:
    if package.url or not package.build:
        return str(package).partition(" ; ")[0]
    return f"{package.name}{package.constraint}{'=' if package.kind == 'conda' else '+'}{package.build}"
