"""Which CUDA release an environment was made for, from the evidence in its file."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from urllib.parse import unquote

from cudakiln.model.libraries import CudaLibraries
from cudakiln.model.requirement import Requirement
from cudakiln.model.versions import number
from cudakiln.project.contents import Contents


class Weight(IntEnum):
    """The strongest first. An export often holds strays, such as a cuda-version that nothing uses."""

    FRAMEWORK_BUILD = 1
    RUNTIME = 2
    TOOLKIT = 3
    SOURCE = 4
    OTHER = 5


@dataclass(frozen=True)
class _Clue:
    rank: Weight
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
# What stands for a whole toolkit. The libraries' own names are in libraries.yaml.
_TOOLKITS = {
    **dict.fromkeys(("cudatoolkit", "cudatoolkit-dev", "cuda", "cuda-toolkit", "cuda-runtime"), Weight.RUNTIME),
    "cuda-libraries": Weight.RUNTIME,
    "cuda-version": Weight.TOOLKIT,
    **dict.fromkeys(("cuda-compiler", "cuda-cudart-dev", "cuda-libraries-dev", "nvcc-linux-64"), Weight.OTHER),
}


def infer_cuda(
    frameworks: Sequence[Requirement], others: Sequence[Requirement], contents: Contents, libraries: CudaLibraries
) -> Inferred:
    """`frameworks` are the entries that decide the frameworks' builds."""
    torch_from_pip = any(
        each.kind == "pip" and each.key == "torch" and each not in contents.tested for each in frameworks
    )
    clues = [_Clue(Weight.RUNTIME if "." in cuda else Weight.TOOLKIT, cuda, text) for cuda, text in contents.cuda_signs]
    clues += [clue for package in frameworks for clue in _clues(package, Weight.FRAMEWORK_BUILD, libraries)]
    for package in others:
        if package.key == "pytorch-cuda":
            clues += _versioned(package, Weight.RUNTIME if torch_from_pip else Weight.FRAMEWORK_BUILD)
        clues += _clues(package, Weight.OTHER, libraries)
    for source in (*contents.indexes, *contents.main_indexes, *contents.find_links, *contents.channels):
        serves_torch = torch_from_pip and "/whl/" in source and not source.endswith(".html")
        clues += [
            _Clue(Weight.RUNTIME if serves_torch else Weight.SOURCE, release, source) for release in _tags(source)
        ]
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


def _clues(package: Requirement, rank: Weight, libraries: CudaLibraries) -> Iterator[_Clue]:
    text = _written(package)
    library = libraries.of_wheel(package.key) or libraries.of_conda(package.key)
    if package.key in _TOOLKITS:
        yield from _versioned(package, _TOOLKITS[package.key])
    elif library and library.numbered == "release":
        # The tools' versions follow the toolkit's too, but are often newer than the rest.
        yield from _versioned(package, Weight.RUNTIME if library.role == "math" else Weight.OTHER)
    if re.fullmatch(r"nvidia-[a-z-]+-cu1[0-9]", package.key):
        rank = Weight.RUNTIME
    for release in _tags(
        " ".join((package.name, package.constraint, package.build, *package.extras, unquote(package.url)))
    ):
        # conda-forge's cuda120 build runs on any later 12.x, so the environment's own toolkit says more.
        if package.kind == "conda" and re.match(r"\*?cuda_?[0-9]{3}", package.build):
            yield _Clue(Weight.OTHER, release, text, package.file)
            release = release.partition(".")[0]
        yield _Clue(rank, release, text, package.file)


def _versioned(package: Requirement, rank: Weight) -> Iterator[_Clue]:
    pinned = re.match(r"([0-9]{1,2})(?![0-9])(\.[0-9]{1,2})?", package.version or "")
    bounded = re.fullmatch(
        r">=?([0-9]{1,2}(?:\.[0-9]{1,2})?)[.0-9]*,<([0-9]{1,2}(?:\.[0-9]{1,2})?)[.0a]*", package.constraint
    )
    if pinned and int(pinned[1]) >= 7:
        yield _Clue(rank, pinned[0], _written(package), package.file)
    elif bounded:
        low, high = number(bounded[1]), number(bounded[2])
        is_one_release = "." in bounded[1] and high.release == (low.major, low.minor + 1)
        if high <= number(str(low.major + 1)):
            yield _Clue(rank, bounded[1] if is_one_release else str(low.major), _written(package), package.file)


def _tags(text: str) -> list[str]:
    return [f"{major}.{minor}" if minor else major for major, minor in _TAG.findall(text)]


def _written(package: Requirement) -> str:
    if package.url or not package.build:
        return str(package).partition(" ; ")[0]
    return f"{package.name}{package.constraint}{'=' if package.kind == 'conda' else '+'}{package.build}"
