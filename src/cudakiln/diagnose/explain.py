"""From a log or a pasted listing to findings, the root cause first."""

import re
from typing import BinaryIO

from cudakiln.catalog import Catalog
from cudakiln.diagnose.causes import causes, root_first
from cudakiln.model.finding import Finding


def explain(stream: BinaryIO, catalog: Catalog) -> list[Finding]:
    found: dict[str, Finding] = {}
    table = causes(catalog)
    for raw in stream:
        line = raw.decode(errors="replace").strip()
        for name, entry in table.items():
            if any(re.search(pattern, line, re.IGNORECASE) for pattern in entry["patterns"]):
                found.setdefault(name, Finding(name, line, entry["fix"]))
    return root_first(found.values(), catalog)
