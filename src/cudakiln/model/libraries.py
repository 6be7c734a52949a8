"""CUDA's libraries by major: the entries of definitions/libraries.yaml, which describes each field."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from packaging.specifiers import SpecifierSet

from cudakiln.model.tables import Table

_MAJOR = r"[1-9]\d"


@dataclass(frozen=True)
class CudaLibrary:
    name: str
    wheel: str = ""
    conda: str = ""
    files: tuple[str, ...] = ()
    numbered: Literal["release", "major", "own"] = "own"
    sonames: dict[str, str] = field(default_factory=dict)
    plain_from: int | None = None
    role: Literal["math", "core", "add-on", "tool", "bindings"] = "add-on"

    def soname(self, file: str, major: int) -> str:
        """For a major that the table lacks, the name with no number, which CUDA_HOME has a link for."""
        number = self.sonames.get(str(major)) or ("" if self.numbered == "own" else str(major))
        return f"lib{file}.so.{number}" if number else f"lib{file}.so"

    def is_plain_on(self, major: int) -> bool:
        """Whether its wheel for that major has no -cuNN in its name."""
        return self.plain_from is not None and major >= self.plain_from


LIBRARIES = Table("libraries", dict[str, CudaLibrary])


class CudaLibraries:
    def __init__(self, table: Mapping[str, CudaLibrary]) -> None:
        self.all = list(table.values())
        self._by_wheel = {each.wheel: each for each in self.all if each.wheel}
        self._by_file = {file: each for each in self.all for file in each.files}

    def of_wheel(self, name: str) -> CudaLibrary | None:
        return self._by_wheel.get(re.sub(r"-cu\d+$", "", name))

    def of_conda(self, name: str) -> CudaLibrary | None:
        return next((each for each in self.all if name and each.conda == name), None)

    def is_shared_library(self, wheel: str) -> bool:
        """One of NVIDIA's, of which a process can hold one copy."""
        library = self.of_wheel(wheel)
        return library is not None and library.role != "bindings"

    def math_sonames(self, major: int) -> list[str]:
        """The runtime first."""
        math = [each for each in self.all if each.role == "math"]
        return [each.soname(file, major) for each in math for file in each.files if "*" not in file]

    def major_of(self, name: str, version: str = "", ours: int = 0) -> int | None:
        """The CUDA major that a package's name or version says it is for. In doubt it is `ours`, if it can be."""
        library = self._by_wheel.get(name)
        is_numbered = name in ("cudatoolkit", "cuda-version") or (library and library.numbered != "own")
        if is_numbered and (leading := re.match(rf"({_MAJOR})\.", version)):
            return int(leading[1])
        tagged = re.search(r"-cu(?:da)?-?(1\d)(?:\d|x)?(?:-|$)", name) or re.search(r"\+(?:pt\d+)?cu(1\d)", version)
        if tagged:
            return int(tagged[1])
        return max(library.plain_from, ours) if library and library.plain_from else None

    def majors_asked(self, name: str, versions: SpecifierSet, majors: frozenset[int]) -> frozenset[int]:
        """Those of `majors` on which a requirement can be met."""
        possible = frozenset(each for each in majors if self.major_of(name, ours=each) in (None, each))
        library = self._by_wheel.get(name)
        if not (library and library.numbered != "own" and versions):
            return possible
        named = [spec.version.removesuffix(".*") for spec in versions]
        samples = [*named, *(f"{major}.{minor}" for major in majors for minor in ("0", "99"))]
        return possible & {int(each[:2]) for each in versions.filter(samples) if re.match(rf"{_MAJOR}\b", each)}

    def split_soname(self, soname: str) -> tuple[CudaLibrary, str, str] | None:
        """libcublasLt.so.12.8 gives cuBLAS, cublasLt and 12."""
        found = self._soname.fullmatch(soname)
        if found is None:
            return None
        library = next(each for file, each in self._by_file.items() if re.fullmatch(_as_pattern(file), found[1]))
        return library, found[1], found[2] or ""

    def major_of_soname(self, soname: str) -> int | None:
        """The CUDA major that a library belongs to, if it belongs to only one."""
        library, _, number = self.split_soname(soname) or (None, "", "")
        if not (library and number):
            return None
        if library.numbered != "own":
            return int(number)
        majors = [int(major) for major, own in library.sonames.items() if own == number]
        return majors[0] if len(majors) == 1 else None

    @cached_property
    def _soname(self) -> re.Pattern[str]:
        return re.compile(rf"lib({'|'.join(map(_as_pattern, self._by_file))})\.so(?:\.(\d+)[.\d]*)?")


def _as_pattern(file: str) -> str:
    return re.escape(file).replace(r"\*", r"\w*")
