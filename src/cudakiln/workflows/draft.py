"""A spec's text, with packages added and taken out."""

import contextlib
import re
from dataclasses import dataclass

from cudakiln.catalog import Catalog
from cudakiln.formats.spec_edits import items_of, requirement_in, with_item
from cudakiln.formats.spec_file import read_spec
from cudakiln.model.errors import Refusal, suggest
from cudakiln.model.requirement import Requirement

_PYTHON_LISTS = ("pip", "conda", "compiled")


@dataclass
class Draft:
    """A spec's text as it is being changed."""

    text: str
    source: str
    catalog: Catalog

    def add(self, package: str, key: str | None) -> None:
        """A package that is listed already is changed where it stands, unless `key` names another list."""
        places = self._places(package, ("system_packages",) if key == "system_packages" else _PYTHON_LISTS)
        frameworks = self._frameworks()
        if key is None and frameworks and self.catalog.framework_of(_name(package)):
            others = [each for each in frameworks if self._name(each) not in (self._name(package), "none")]
            self._set("frameworks", [*others, package])
            key = "frameworks"
        key = key or (places[0][0] if places else "pip")
        stays = next((place for place in places if place[0] == key), None)
        if key != "frameworks":
            self._put(*(stays or (key, len(self._items(key)))), package)
        for place in reversed(places):
            if place != stays:
                self._put(*place, None)

    def remove(self, package: str, key: str | None) -> None:
        places = self._places(package, (key,) if key else (*_PYTHON_LISTS, "system_packages"))
        for place in reversed(places):
            self._put(*place, None)
        spec = read_spec(self.text, self.source)
        # A spec that says nothing of its frameworks or its project has the usual ones.
        usual = [name for name, each in self.catalog.frameworks.items() if each.default and not spec.env]
        frameworks = self._frameworks() or usual
        kept = [each for each in frameworks if self._name(each) != self._name(package)]
        if key is None and kept != frameworks:
            self._set("frameworks", kept or ([] if spec.env else ["none"]))
        elif not places:
            listed = [_name(each) for key in (*_PYTHON_LISTS, "system_packages") for each in self._items(key)]
            fix = suggest(_name(package), listed) if listed else "It lists none."
            if spec.env:
                fix += f" A package of the project (`env: {spec.env}`) is removed in the project's own file."
            raise Refusal("invalid-input", f"{self.source} lists no package {_name(package)!r}.", fix)

    def _name(self, package: str) -> str:
        return self.catalog.framework_of(_name(package)) or _name(package)

    def _items(self, key: str) -> list[str]:
        return list(map(requirement_in, items_of(self.text, key, self.source)))

    def _frameworks(self) -> list[str]:
        """One item may name several, as the flag does."""
        return [each.strip() for item in self._items("frameworks") for each in re.split(r",(?= *[A-Za-z])", item)]

    def _places(self, package: str, keys: tuple[str, ...]) -> list[tuple[str, int]]:
        listed = [(key, index, item) for key in keys for index, item in enumerate(self._items(key))]
        return [(key, index) for key, index, item in listed if self._name(item) == self._name(package)]

    def _put(self, key: str, index: int, item: str | None) -> None:
        self.text = with_item(self.text, key, index, item, self.source)

    def _set(self, key: str, wanted: list[str]) -> None:
        for index, item in reversed(list(enumerate(self._items(key)))):
            if item not in wanted:
                self._put(key, index, None)
        for item in wanted:
            if item not in self._items(key):
                self._put(key, len(self._items(key)), item)


def _name(package: str) -> str:
    """A bare path or URL has no name but itself, and neither has a system package that is no requirement."""
    text = package.strip()
    for kind in ("pip", "conda"):
        with contextlib.suppress(Refusal):
            name = Requirement.parse(text, kind).key
            return text if re.match(r"[./~]|[a-z+]+://", text) and "::" not in text else name
    return text
