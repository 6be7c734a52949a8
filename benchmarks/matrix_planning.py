"""CPU time of planning a matrix, from its file to its grid: python benchmarks/matrix_planning.py

Both matrices have the same bases, releases and drivers. The larger has ten variants, so no two of its cells are alike
unless two of the smaller's are. Start-up is left out, as it would hide the growth.
"""

import json
import sys
import tempfile
import time
from pathlib import Path

from cudakiln.catalog import Catalog
from cudakiln.matrix.plans import grid
from cudakiln.workflows.matrices import load_matrix

AXES = {
    "base": ["rocky8", "rocky9", "ubuntu2204", "ubuntu2404"],
    "cuda": ["11.8", "12.4", "12.6", "12.8", "13.0"],
    "driver": ["510.85.02", "535.104.05", "550.54.15", "570.86.15", "580.65.06"],
}
ROUNDS, MOST = 3, 12


def measure(cells, folder, catalog):
    variants = {f"v{place}": {"variables": {"PLACE": str(place)}} for place in range(cells // 100)}
    file = folder / "matrix.yaml"
    file.write_text(json.dumps(AXES | {"variant": variants}))
    started = time.process_time()
    planned = load_matrix(str(file), catalog).planned
    grid(planned)
    assert len(planned.cells) == cells
    return time.process_time() - started


def main():
    catalog = Catalog()
    with tempfile.TemporaryDirectory() as folder:
        measure(100, Path(folder), catalog)
        rounds = [[measure(cells, Path(folder), catalog) for cells in (100, 1000)] for _ in range(ROUNDS)]
    small, large = map(min, zip(*rounds, strict=True))
    print(f"| Cells | CPU (s), best of {ROUNDS} |\n|---|---|\n| 100 | {small:.2f} |\n| 1,000 | {large:.2f} |")
    print(f"\n1,000 cells cost {large / small:.1f} times what 100 do. The limit is {MOST}.")
    sys.exit(large / small > MOST)


if __name__ == "__main__":
    main()
