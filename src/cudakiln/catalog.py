"""The loaded definitions and templates, with a site's overlays laid over ours."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import yaml

from cudakiln.model import facts
from cudakiln.model.errors import Refusal
from cudakiln.model.gpu_packages import PACKAGES, GpuPackages
from cudakiln.model.libraries import LIBRARIES, CudaLibraries
from cudakiln.model.requirement import Requirement
from cudakiln.model.tables import Table

T = TypeVar("T")

_PACKAGE = Path(__file__).parent
# A wheel carries the two folders inside the package; a checkout has them at its top.
SHIPPED = _PACKAGE / "data" if (_PACKAGE / "data").is_dir() else _PACKAGE.parent.parent

# Every scalar stays a string, so that 12.10 is never 12.1.
_Loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


class Catalog:
    def __init__(self, overlays: Sequence[Path] = ()) -> None:
        for overlay in overlays:
            if not any((overlay / folder).is_dir() for folder in ("definitions", "templates")):
                raise Refusal(
                    "invalid-input",
                    f"The overlay {overlay} has neither a definitions nor a templates folder.",
                    "Give the folder that holds definitions/ or templates/.",
                )
        self.roots = (SHIPPED, *overlays)
        self._tables: dict[str, dict[str, Any]] = {}
        self._typed: dict[str, Any] = {}

    def read(self, table: Table[T]) -> T:
        """A table as its type. It is validated only if an overlay changes it, as a test proves our own files."""
        if table.name not in self._typed:
            paths = (root / "definitions" / f"{table.name}.yaml" for root in self.roots[1:])
            changed_by = " with ".join(str(path) for path in paths if path.is_file())
            data = self.table(table.name)
            self._typed[table.name] = table.validated(data, changed_by) if changed_by else table.trusted(data)
        typed: T = self._typed[table.name]
        return typed

    @property
    def bases(self) -> dict[str, facts.Base]:
        return self.read(facts.BASES)

    @property
    def cuda(self) -> facts.Cuda:
        return self.read(facts.CUDA)

    @property
    def gpus(self) -> facts.Gpus:
        return self.read(facts.GPUS)

    @property
    def frameworks(self) -> dict[str, facts.Framework]:
        """In the order in which they are listed and checked."""
        return self.read(facts.FRAMEWORKS)

    @cached_property
    def packages(self) -> GpuPackages:
        return GpuPackages(self.read(PACKAGES))

    @cached_property
    def libraries(self) -> CudaLibraries:
        return CudaLibraries(self.read(LIBRARIES))

    @cached_property
    def majors(self) -> frozenset[int]:
        return frozenset(release.major for release in self.cuda.releases.values())

    def framework_of(self, package: str) -> str | None:
        """The framework that a pip or conda package is, such as torch for pytorch."""
        name = package.lower().replace("_", "-")
        return next((each.name for each in self.frameworks.values() if name in each.names), None)

    def cpu_variant_of(self, requirement: Requirement) -> str | None:
        """The framework that a requirement such as jax[cpu], tensorflow-cpu or torch==2.4.1+cpu asks for on the CPU."""
        if requirement.kind == "pip" and requirement.build.startswith("cpu") and not requirement.url:
            return self.framework_of(requirement.key)
        names = {requirement.key, *(f"{requirement.key}[{extra}]" for extra in requirement.extras)}
        return next((each.name for each in self.frameworks.values() if names & set(each.cpu_variants)), None)

    def table(self, name: str) -> dict[str, Any]:
        """The untyped definitions/NAME.yaml. An overlay adds entries, and replaces the keys that it gives."""
        if name not in self._tables:
            merged: dict[str, Any] = {}
            for root in self.roots:
                path = root / "definitions" / f"{name}.yaml"
                if path.is_file():
                    merged = self.merged(merged, _load(path))
            self._tables[name] = merged
        return self._tables[name]

    @staticmethod
    def merged(under: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
        merged = dict(under)
        for key, value in over.items():
            both = isinstance(value, dict) and isinstance(under.get(key), dict)
            merged[key] = Catalog.merged(under[key], value) if both else value
        return merged

    def find(self, relative: str) -> Path | None:
        """One file, from the last root that has it."""
        return next((root / relative for root in reversed(self.roots) if (root / relative).is_file()), None)

    @property
    def template_folders(self) -> list[Path]:
        return [root / "templates" for root in reversed(self.roots)]


def _load(path: Path) -> dict[str, Any]:
    try:
        table = yaml.load(path.read_bytes(), _Loader) or {}
    except yaml.YAMLError as error:
        raise Refusal("invalid-input", f"{path} is not valid YAML: {error}", "Correct the file.") from error
    if not isinstance(table, dict):
        raise Refusal("invalid-input", f"{path} is not a mapping.", "Write one `name: entry` for each entry.")
    return table
