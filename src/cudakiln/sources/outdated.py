"""Where the package indexes have moved past our definitions."""

from dataclasses import dataclass

from cudakiln.host.context import Context
from cudakiln.model.errors import KilnError
from cudakiln.model.plan import Plan
from cudakiln.model.versions import number, series
from cudakiln.sources.conda import CondaSolver
from cudakiln.sources.indexes import Indexes


@dataclass(frozen=True)
class Newest:
    name: str
    defined: str
    published: str

    @property
    def trails(self) -> bool:
        return number(self.defined) < number(self.published)


def compare(plan: Plan, context: Context) -> list[Newest]:
    """The newest CUDA on conda-forge and frameworks on PyPI, beside ours. `plan` gives the architecture and glibc."""
    cuda = CondaSolver(context, plan.target.arch, plan.base.glibc, "99").records(["cuda-version"])
    published = next(series(str(each.version)) for each in cuda if each.name.normalized == "cuda-version")
    found = [Newest("cuda", max(context.catalog.cuda.releases, key=number), published)]
    indexes = Indexes(plan, context)
    for name, framework in context.catalog.frameworks.items():
        versions = (file.version for file in indexes.listing("pypi", (*framework.packages, name)[0]) if not file.yanked)
        final = [version for version in versions if version and not version.is_prerelease]
        if not final:
            raise KilnError("download-failed", f"The index lists no release of {name}.", "Check `mirrors.pypi`.")
        releases = framework.releases.values()
        found.append(Newest(name, max((each.version for each in releases), key=number), max(final).base_version))
    return found
