"""The settings, cache, scratch folder and progress display of one run."""

import contextlib
import dataclasses
import os
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path

from cudakiln.catalog import Catalog
from cudakiln.engines.preflight import choose_scratch
from cudakiln.formats.documents import load_yaml, validate
from cudakiln.formats.text import decode
from cudakiln.host import site
from cudakiln.host.caches import open_caches
from cudakiln.host.context import Context
from cudakiln.host.files import read_input
from cudakiln.host.folders import cache_folder, config_folder
from cudakiln.host.leftovers import owned_folder
from cudakiln.host.process import Children
from cudakiln.host.progress import Progress
from cudakiln.host.web import Web
from cudakiln.model.settings import Settings

_SOLVER_SPACE = 2 * 10**8


def load_settings(other_urls: Iterable[str] = ()) -> Settings:
    """With what the host's own tools add. `other_urls` may hold credentials, which then count as the settings' own."""
    return site.complete(read_settings(), other_urls)


def read_settings() -> Settings:
    """What the file itself says."""
    named = os.environ.get("CUDAKILN_SETTINGS")
    path = Path(named).expanduser() if named else config_folder() / "settings.yaml"
    settings = Settings()
    if named or path.exists():
        settings = validate(Settings, load_yaml(decode(read_input(path)), str(path)) or {}, str(path), secret=True)
    if settings.ca_bundle:
        settings = dataclasses.replace(settings, ca_bundle=str(path.parent / os.path.expanduser(settings.ca_bundle)))
    caches = tuple(str(path.parent / os.path.expanduser(folder)) for folder in settings.caches)
    return dataclasses.replace(settings, caches=caches)


def open_scratch(parent: Path) -> AbstractContextManager[Path]:
    """Private, since the site's credentials are staged in it."""
    return owned_folder(parent, "cudakiln-build", 0o700)


@contextlib.contextmanager
def open_context(
    catalog: Catalog,
    *,
    offline: bool = False,
    log: Path | None = None,
    other_urls: Iterable[str] = (),
    verbose: bool = False,
) -> Iterator[Context]:
    settings = load_settings(other_urls)
    children = Children(site.site_variables(settings))
    with (
        Progress(log, settings.redact, verbose=verbose) as progress,
        open_caches(cache_folder(), settings.caches, children.check, progress.say) as store,
        open_scratch(choose_scratch(_SOLVER_SPACE)) as scratch,
    ):
        yield Context(catalog, Web(settings, offline, children), store, progress, scratch)
