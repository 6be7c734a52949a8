"""Constraints that lead uv to one CUDA major, and to what packages.yaml knows of each GPU package."""

import re
from collections.abc import Iterator, Mapping

from cudakiln.catalog import Catalog
from cudakiln.model.plan import Plan
from cudakiln.model.requirement import name_of
from cudakiln.model.versions import number

# No version satisfies this.
NONE = "<0"
LINKER = "nvjitlink"


class CudaConstraints:
    def __init__(self, plan: Plan, catalog: Catalog) -> None:
        self.plan, self.major = plan, plan.release.major
        self.packages, self.libraries = catalog.packages, catalog.libraries
        self._other_majors = sorted(catalog.majors - {self.major})
        self._wheels = [each for each in self.libraries.all if each.wheel]

    def constraints(self, torch: str | None) -> list[str]:
        """`torch` is its version, where that is settled."""
        lines = []
        for library in self._wheels:
            if library.role != "bindings":
                lines += [f"{library.wheel}-cu{major}{NONE}" for major in self._other_majors]
            if library.plain_from and not library.is_plain_on(self.major):
                lines.append(library.wheel + NONE)
            elif library.numbered != "own":
                lines.append(f"{library.wheel}=={self.major}.*")
        for entry in self.packages:
            lines += [f"{name}{NONE}" for major, name in entry.variants.items() if major != str(self.major)]
            if entry.cuda:
                lines.append(entry.name + entry.cuda.get(str(self.major), NONE))
        return [*lines, *(self.companion_bounds(torch) if torch else ())]

    def companion_bounds(self, torch: str) -> list[str]:
        """The releases that go with this torch. Beside one that the table lacks, only those without compiled code."""
        ranges = ((entry, entry.releases_for(torch)) for entry in self.packages if entry.torch)
        return [entry.name + bound for entry, own in ranges if (bound := own or entry.any_torch)]

    def release_bounds(self, release: str, *, newer_linker: bool) -> list[str]:
        """nvJitLink also serves libraries older than itself, and some packages need a late one."""
        lines = []
        for library in (each for each in self._wheels if each.numbered == "release"):
            for name in (library.wheel, f"{library.wheel}-cu{self.major}"):
                may_be_newer = (newer_linker and library.name == LINKER) or self.is_tested_newer(name, release)
                lines.append(f"{name}>={release}" if may_be_newer else f"{name}=={release}.*")
        return lines

    def is_tested_newer(self, name: str, release: str) -> bool:
        """Whether the project was tested with a later compiler or linker than its libraries, which does no harm."""
        library, tested = self.libraries.of_wheel(name), self.plan.packages.tested_versions.get(name)
        if not (library and library.role == "tool" and tested):
            return False
        return number(tested).major == self.major and number(tested) > number(release)

    def needs(self, name: str) -> list[str]:
        """What a package loads without asking for it, but for the libraries that the plan already has."""
        entry = self.packages.find(name)
        lines = entry.needs_on(self.major) if entry else []
        # A companion's metadata may not name torch at all.
        lines += ["torch"] if entry and entry.torch else []
        torch = self.plan.builds.get("torch")
        if torch and torch.source == "conda-forge":
            lines = [line for line in lines if not self.libraries.is_shared_library(name_of(line))]
        return [line for line in lines if not (self.plan.libraries and name_of(line) == "cuda-toolkit")]

    def corrections(self, versions: Mapping[str, str | None], *, is_torch_settled: bool) -> Iterator[str]:
        """Constraints that a solution breaks, and that could not be known before it."""
        torch = versions.get("torch") if is_torch_settled else None
        for name, version in versions.items():
            entry = self.packages.find(name)
            if entry and (wanted := versions.get(entry.same_version)) and wanted != version:
                yield f"{name}=={wanted}"
            if entry and version and torch and not entry.goes_with(version, torch):
                # Where the plan has no torch of its own, as with a CPU build, only a solution shows its version.
                yield from (line for line in self.companion_bounds(torch) if name_of(line) == name)
            if entry and version and (cudnn := entry.cudnn_of(version)) and not self._frameworks_choose_cudnn():
                yield f"nvidia-cudnn-cu{self.major}=={cudnn}.*"
            if self.is_foreign(name, version or "", versions):
                is_by_name = self.libraries.major_of(name, ours=self.major) not in (None, self.major)
                yield f"{name}{NONE}" if is_by_name else f"{name}!={version}"

    def _frameworks_choose_cudnn(self) -> bool:
        return bool(self.plan.cudnn) or "torch" in self.plan.builds

    def is_foreign(self, name: str, version: str, installed: Mapping[str, str | None]) -> bool:
        """Whether it would bring another major's CUDA into a process.

        Where an unlisted package that is no CUDA library stands beside its twin for our major, its makers choose at
        run time.
        """
        found, entry = self.libraries.major_of(name, version, self.major), self.packages.find(name)
        if found in (None, self.major) or name in self.plan.packages.overridden or (entry and entry.any_major):
            return False
        twin = re.sub(rf"(-cu(?:da)?-?){found}", rf"\g<1>{self.major}", name)
        return self.libraries.is_shared_library(name) or entry is not None or twin == name or twin not in installed

    def unless_overridden(self, constraints: list[str]) -> list[str]:
        return [line for line in constraints if name_of(line) not in self.plan.packages.overridden]
