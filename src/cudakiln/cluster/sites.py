"""A target's site: a shipped entry, the user's changes to one, or what a survey found."""

import dataclasses
from typing import Any

from cudakiln.catalog import Catalog
from cudakiln.cluster.gpus import parse_gpu_option
from cudakiln.model.errors import Refusal, suggest
from cudakiln.model.site import SITES, Site
from cudakiln.model.target import Target


def site_named(name: str, catalog: Catalog) -> Site:
    sites = catalog.read(SITES)
    if (site := sites.get(name.strip().lower()) or sites.get(name)) is None:
        fix = f"{suggest(name, sites)} An --overlay adds more."
        raise Refusal("invalid-input", f"There is no site {name[:80]!r}.", fix)
    return site


def read_site(written: Any, source: str, catalog: Catalog) -> Site:
    """A target's `site`: an entry's name, or keys, which are laid over the entry that their `name` gives."""
    if isinstance(written, str):
        return site_named(written, catalog)
    keys = _as_in_a_table(written)
    if not isinstance(keys, dict):
        raise Refusal("invalid-input", f"{source}: site is a list.", "Give a site's name, or `key: value` lines.")
    name = site_named(str(keys.pop("name")), catalog).name if "name" in keys else None
    if name:
        keys = catalog.merged(catalog.table(SITES.name)[name], keys)
    return dataclasses.replace(SITES.validated({"site": keys}, source)["site"], name=name)


def written_site(site: Site, catalog: Catalog) -> str | dict[str, Any]:
    """Only what differs from its entry, so that a saved target follows corrections to that."""
    entry = site_named(site.name, catalog) if site.name else Site()
    if site.name and site == entry:
        return site.name
    theirs = dataclasses.asdict(entry)
    changed = {key: value for key, value in dataclasses.asdict(site).items() if value != theirs[key]}
    return ({"name": site.name} if site.name else {}) | changed


def at_site(target: Target, site: Site, catalog: Catalog) -> Target:
    """What the nodes said of themselves wins over the entry's cards and CPU."""
    if target.gpus:
        return dataclasses.replace(target, site=site)
    gpus = tuple(parse_gpu_option(name, catalog) for name in site.gpus)
    return dataclasses.replace(target, site=site, gpus=gpus, arch=site.arch or target.arch)


def remarks_on(site: Site) -> list[str]:
    origin = {"documents": "its documents", "users": "its users' notes, at least in part", None: None}[site.evidence]
    remarks = [f"The entry for {site.called} comes from {origin}, and has not been run there."] if origin else []
    return remarks + ([site.note] if site.note else [])


def where_to_build(site: Site) -> list[str]:
    places = {"compute": "in a job on a compute node", "elsewhere": "on another machine, and copy it there"}
    return [f"At {site.called}, build the image {places[site.build]}."] if site.build in places else []


def _as_in_a_table(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _as_in_a_table(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_as_in_a_table(item) for item in value]
    return "" if value is None else value
