"""The known causes of failure, from definitions/causes.yaml."""

from collections.abc import Iterable
from typing import Any

from cudakiln.catalog import Catalog
from cudakiln.model.errors import Refusal, suggest
from cudakiln.model.finding import Finding

_KEYS = ("summary", "fix", "tailored", "leads_to", "examples", "patterns", "sources")


def causes(catalog: Catalog) -> dict[str, dict[str, Any]]:
    """Every entry, checked, since an overlay may have written it."""
    table = catalog.table("causes")
    for name, entry in table.items():
        if not isinstance(entry, dict) or not all(isinstance(entry.get(key), str) for key in ("summary", "fix")):
            raise bad_entry(name, "it needs a `summary` and a `fix`", "Give each as one line of text.")
        for key, value in entry.items():
            if key not in _KEYS:
                raise bad_entry(name, f"the key {key!r} is unknown", suggest(key, _KEYS))
            if key not in ("summary", "fix") and not isinstance(value, list):
                raise bad_entry(name, f"`{key}` is not a list", "Start each item with `- `.")
    return table


def bad_entry(name: str, problem: str, fix: str) -> Refusal:
    return Refusal("invalid-input", f"The entry {name} in the definitions is wrong: {problem}.", fix)


def fixes(catalog: Catalog) -> dict[str, str]:
    return {name: entry["fix"] for name, entry in causes(catalog).items()}


def root_first(findings: Iterable[Finding], catalog: Catalog) -> list[Finding]:
    """The findings in their given order, except that a cause moves ahead of those that it leads to."""
    table = causes(catalog)
    ordered: list[Finding] = []
    waiting = list(findings)

    def place(finding: Finding) -> None:
        waiting.remove(finding)
        for other in list(waiting):
            if other in waiting and finding.cause in table.get(other.cause, {}).get("leads_to", ()):
                place(other)
        ordered.append(finding)

    while waiting:
        place(waiting[0])
    return ordered
