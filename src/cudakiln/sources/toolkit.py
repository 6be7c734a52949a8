"""The archives of the toolkit and GDS layers, from each of the three sources."""

import contextlib
import dataclasses
import re
from collections.abc import Collection
from functools import cached_property
from typing import Any

from cudakiln.host.context import Context
from cudakiln.model.errors import KilnError, Refusal
from cudakiln.model.lock import Package
from cudakiln.model.plan import Plan
from cudakiln.model.toolkits import TOOLKITS
from cudakiln.model.versions import number
from cudakiln.render.steps import needs_separate_headers
from cudakiln.sources.conda import CondaSolver, Record
from cudakiln.sources.fetch import nvidia_url


def solve_toolkit(plan: Plan, conda: CondaSolver, prefer: Collection[Package]) -> list[Package]:
    if plan.toolkit_source == "conda-forge":
        return _from_conda(plan, conda, prefer)
    archives = _from_nvidia(plan, conda.context) if plan.toolkit_source == "nvidia" else _from_debian(conda.context)
    return [*archives, *conda.solve("unpacker", ["libarchive"], prefer=prefer)]


def _from_conda(plan: Plan, conda: CondaSolver, prefer: Collection[Package]) -> list[Package]:
    parts = conda.context.catalog.read(TOOLKITS).conda_forge
    specs = [f"cuda-version {plan.cuda}.*", *parts.toolkit, *parts.gds]
    try:
        solution = conda.solve("", [*specs, *parts.optional], prefer=prefer)
    except Refusal:
        try:
            solution = conda.solve("", specs, prefer=prefer)
        except Refusal as refusal:
            raise Refusal(refusal.cause, refusal.message, "Use --toolkit-source nvidia.") from refusal
        conda.context.progress.say(f"conda-forge has no {' or '.join(parts.optional)} for CUDA {plan.cuda}; left out.")
    kept = [
        dataclasses.replace(package, layer=layer)
        for layer, pattern in parts.keep.items()
        for package in solution
        if re.fullmatch(pattern, package.name)
    ]
    return [*kept, *(each for name in parts.any_release for each in _nearest(name, plan, conda))]


def _nearest(name: str, plan: Plan, conda: CondaSolver) -> list[Package]:
    """The build for the plan's release, or else for the closest one of its major. Nothing that it depends on."""
    release = number(plan.cuda)

    def distance(record: Record) -> int:
        return abs(number(str(record.version)).minor - release.minor)

    records = [each for each in conda.published([name]) if number(str(each.version)).major == release.major]
    newest_first = sorted(records, key=lambda each: (each.version, each.build_number), reverse=True)
    return conda.packages("toolkit", sorted(newest_first, key=distance)[:1])


class NvidiaArchives:
    """The components of one release, for the target's CPU."""

    def __init__(self, plan: Plan, context: Context) -> None:
        self._context = context
        self._name = f"redistrib_{plan.release.manifest or plan.cuda + '.0'}.json"
        self._platform = context.catalog.read(TOOLKITS).nvidia.platforms[plan.target.arch]

    @cached_property
    def _manifest(self) -> dict[str, Any]:
        return _manifest(f"{nvidia_url(self._context)}/{self._name}", self._context)

    def has(self, component: str) -> bool:
        return self._platform in self._manifest.get(component, {})

    def package(self, component: str, layer: str) -> Package:
        if not self.has(component):
            message = f"NVIDIA's {self._name} has no {component} for {self._platform}."
            raise Refusal("unsolvable", message, "Choose another --cuda.")
        version, file = self._manifest[component]["version"], self._manifest[component][self._platform]
        path, size = file["relative_path"], int(file["size"])
        return Package(component, version, layer, "nvidia", "nvidia", path, file["sha256"], size)


def _from_nvidia(plan: Plan, context: Context) -> list[Package]:
    parts, archives = context.catalog.read(TOOLKITS).nvidia, NvidiaArchives(plan, context)
    try:
        optional = list(filter(archives.has, parts.optional))
    except KilnError as error:
        others = "".join(f" Or use --toolkit-source {source}." for source in plan.release.sources if source != "nvidia")
        error.fix = f"{error.fix} The key for NVIDIA's archives is `mirrors.nvidia`.{others}"
        raise
    layers = {
        "toolkit": [*parts.toolkit, *optional],
        "gds": parts.gds,
        "headers": parts.headers if needs_separate_headers(plan) else [],
    }
    packages = [archives.package(component, layer) for layer, components in layers.items() for component in components]
    if needs_separate_headers(plan):
        for wheel, pinned in parts.wheel_headers.items():
            project, version = wheel.split("-")[:2]
            name = f"{project.replace('_', '-')}-headers"
            path = f"{wheel}/{name}.tar"
            packages.append(Package(name, version, "headers", "nvidia", "pypi", path, pinned.sha256, pinned.size))
    return packages


def _manifest(url: str, context: Context) -> dict[str, Any]:
    response = context.web.get(url, attempts=2)
    with contextlib.suppress(ValueError):
        if isinstance(manifest := response.json(), dict):
            return manifest
    raise KilnError("download-failed", f"{url} is not a manifest.", "A proxy may have answered with a page of its own.")


def _from_debian(context: Context) -> list[Package]:
    packages = []
    for layer, files in context.catalog.read(TOOLKITS).debian.items():
        for path, file in files.items():
            name, version, _ = path.rpartition("/")[2].split("_")
            packages.append(Package(name, version, layer, "debian", "debian", path, file.sha256, file.size))
    return packages
