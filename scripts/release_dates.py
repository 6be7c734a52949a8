"""Print the `releases` of definitions/dates.yaml: the day on which each version of each framework came to PyPI.

Its argument is the address of a simple index that gives upload times.
"""

import sys
import textwrap

import requests

from cudakiln.catalog import Catalog
from cudakiln.model.versions import number
from cudakiln.sources.index_pages import by_release, files_on_page


def main(index: str) -> None:
    print("releases:")
    for name, framework in Catalog().frameworks.items():
        page = requests.get(f"{index}/{name}/", headers={"Accept": "application/vnd.pypi.simple.v1+json"}, timeout=60)
        releases = by_release(file for file in files_on_page(page, name) if not file.yanked)
        oldest = min(map(number, framework.releases))
        days = [
            f"{version}:\0{min(file.uploaded for file in files)}"
            for version, files in sorted(releases.items())
            if version >= oldest and str(version) == version.base_version
        ]
        lines = textwrap.fill(
            ", ".join(days), 120, initial_indent="    ", subsequent_indent="    ", break_on_hyphens=False
        )
        print(f"  {name}: {{\n{lines}}}".replace("\0", " "))


if __name__ == "__main__":
    main(sys.argv[1].rstrip("/"))
