"""What solving and fetching need from the host."""

from dataclasses import dataclass, replace
from pathlib import Path

from cudakiln.catalog import Catalog
from cudakiln.host.caches import Caches
from cudakiln.host.process import Children
from cudakiln.host.progress import Progress
from cudakiln.host.web import Web
from cudakiln.model.settings import Settings


@dataclass(frozen=True)
class Context:
    catalog: Catalog
    web: Web
    store: Caches
    progress: Progress
    # A private folder that is gone after the run. The solvers' caches are here: they are thousands of small files.
    scratch: Path

    @property
    def settings(self) -> Settings:
        return self.web.settings

    @property
    def children(self) -> Children:
        return self.web.children

    def branch(self) -> "Context":
        """For an attempt that may fail and be made again: stopping its children leaves ours alone."""
        return replace(self, web=Web(self.settings, self.web.offline, self.children.branch()))
