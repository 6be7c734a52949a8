"""Extensions that their makers, or conda-forge, have already compiled for the image's torch."""

import dataclasses
import itertools
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from urllib.parse import quote

from packaging.specifiers import SpecifierSet
from packaging.version import InvalidVersion, Version

from cudakiln.model.errors import KilnError
from cudakiln.model.facts import Build
from cudakiln.model.gpu_packages import GpuPackage, MakersWheels
from cudakiln.model.lock import Package
from cudakiln.model.plan import Plan
from cudakiln.model.versions import major, number, series
from cudakiln.sources.conda import CondaSolver, Record, admits, depends_on
from cudakiln.sources.indexes import Indexes

# A release on GitHub can't be listed without its API, so the newest few of each kind are asked for by name.
_VERSIONS_TRIED = 4
# The CUDA in the name of such a wheel: the major, or in older releases the toolkit that built it.
_GITHUB_CUDA = {11: ("11", "118"), 12: ("12", "123", "122")}


@dataclass(frozen=True)
class Prebuilt:
    version: Version
    # github, pyg or conda-forge.
    source: str
    # The path at a maker's site, or conda-forge's record.
    file: str = ""
    record: Record = None


def has_new_abi(torch: Build) -> bool:
    """conda-forge has always used the C++11 ABI. PyTorch's wheels do from 2.7 on, and in 2.6 for CUDA 12.6."""
    since = "2.6" if number(torch.cuda) >= number("12.6") else "2.7"
    return torch.source == "conda-forge" or number(torch.version) >= number(since)


def makers_wheels(entry: GpuPackage, torch: Build, glibc: str) -> list[MakersWheels]:
    """Those that would load beside this torch."""
    facts = (torch.version, major(torch.cuda), glibc)
    return [each for each in entry.wheels or [MakersWheels()] if each.fit(*facts, has_new_abi=has_new_abi(torch))]


class PrebuiltFinder:
    def __init__(self, indexes: Indexes, conda: CondaSolver) -> None:
        self.indexes, self.conda = indexes, conda
        self._exists: dict[str, bool] = {}
        # The makers' sites that could not be asked.
        self.unreachable: set[str] = set()

    def find(self, entry: GpuPackage, versions: SpecifierSet, plan: Plan) -> Prebuilt | None:
        """The newest that fits the plan's torch, CUDA, Python and CPU. The makers' own comes first."""
        torch = plan.builds.get("torch")
        if torch is None:
            return None
        for source, look in (("github", self._on_github), ("pyg", self._on_pyg)):
            if source in entry.prebuilt and source not in self.unreachable:
                try:
                    if found := next(look(entry, versions, plan, torch), None):
                        return found
                except KilnError as error:
                    if error.cause == "interrupted":
                        raise
                    self.unreachable.add(source)
        return self._on_conda_forge(entry, versions, plan, torch)

    def package(self, name: str, prebuilt: Prebuilt, prefer: Collection[Package]) -> Package:
        if prebuilt.record is not None:
            return dataclasses.replace(self.conda.packages("conda", [prebuilt.record])[0], prebuilt=True)
        for old in prefer:
            if (old.source, old.file) == (prebuilt.source, prebuilt.file):
                return old
        digest, size = self.indexes.take(self.indexes.place_of(prebuilt.source, name, prebuilt.file))
        return Package(name, str(prebuilt.version), "extras", "pypi", prebuilt.source, prebuilt.file, digest, size)

    def _on_github(self, entry: GpuPackage, versions: SpecifierSet, plan: Plan, torch: Build) -> Iterator[Prebuilt]:
        published = {file.version for file in self.indexes.files_of(entry.name) if file.version and not file.yanked}
        python = f"cp{plan.python.replace('.', '')}"
        ending = f"torch{series(torch.version)}cxx11abi{str(has_new_abi(torch)).upper()}-{python}-{python}"
        allowed = sorted(versions.filter(published), reverse=True)
        rows = makers_wheels(entry, torch, plan.base.glibc)
        newest = {each for row in rows for each in list(SpecifierSet(row.releases).filter(allowed))[:_VERSIONS_TRIED]}
        for version in sorted(newest, reverse=True):
            tags = filter(None, (f"v{version}", entry.tags.get(str(version))))
            for tag, cuda in itertools.product(tags, _GITHUB_CUDA.get(major(torch.cuda), (str(major(torch.cuda)),))):
                wheel = f"{entry.name.replace('-', '_')}-{version}+cu{cuda}{ending}-linux_{plan.target.arch}.whl"
                path = f"{entry.prebuilt['github']}/releases/download/{tag}/{wheel}"
                if self._has(self.indexes.place_of("github", entry.name, path)):
                    yield Prebuilt(version, "github", path)

    def _on_pyg(self, entry: GpuPackage, versions: SpecifierSet, plan: Plan, torch: Build) -> Iterator[Prebuilt]:
        """One page for each torch series and CUDA release, beside a folder of the same name."""
        folder = f"{entry.prebuilt['pyg']}/torch-{series(torch.version)}.0+cu{torch.cuda.replace('.', '')}"
        page = f"{self.indexes.url('pyg')}/{quote(folder)}.html"
        # These are built for PyTorch's own wheels, whose ABI conda-forge's older builds don't have.
        if torch.source == "conda-forge" or not makers_wheels(entry, torch, plan.base.glibc) or not self._has(page):
            return
        indexes = self.indexes.for_plan(plan)
        files = [file for file in indexes.linked_files(page) if file.project == entry.name and indexes.suits(file)]
        for version, name in sorted(((file.version, file.name) for file in files if file.version), reverse=True):
            if versions.contains(version):
                yield Prebuilt(Version(version.public), "pyg", f"{folder}/{name}")

    def _has(self, url: str) -> bool:
        if url not in self._exists:
            with self.indexes.context.web.request(url, attempts=1, stream=True, allow_redirects=False) as response:
                # PyG's site is a bucket, which forbids what it does not have.
                if response.status_code >= 400 and response.status_code not in (403, 404):
                    raise KilnError("download-failed", f"It answered {response.status_code}.")
                self._exists[url] = response.status_code < 400
        return self._exists[url]

    def _on_conda_forge(self, entry: GpuPackage, versions: SpecifierSet, plan: Plan, torch: Build) -> Prebuilt | None:
        """It is installed without conda's torch, which works where the two have one series, CUDA major and ABI."""
        if not has_new_abi(torch):
            return None
        found = []
        for record in self.conda.published(entry.conda):
            needs = depends_on(record)
            cuda = re.search(r"\d+", needs.get("cuda-version") or needs.get("cudatoolkit") or "")
            torch_bounds = [line.partition(" ")[2] for line in record.depends if line.startswith("pytorch ")]
            fits = (
                cuda is not None
                and int(cuda[0]) == major(torch.cuda)
                and any("<" in bounds for bounds in torch_bounds)
                and all(admits(bounds, torch.version) for bounds in torch_bounds)
                and admits(needs.get("python_abi") or needs.get("python", ""), plan.python)
                and admits(needs.get("__glibc", ""), plan.base.glibc)
            )
            try:
                if fits and versions.contains(version := Version(str(record.version))):
                    found.append(Prebuilt(version, "conda-forge", record=record))
            except InvalidVersion:
                continue
        return max(found, key=lambda each: (each.version, each.record.build_number), default=None)
