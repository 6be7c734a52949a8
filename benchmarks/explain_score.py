"""How often `explain` names the right cause first: python benchmarks/explain_score.py FOLDER.

FOLDER holds logs and labels.tsv, whose rows after the first give a file and its cause. `none` marks a harmless log,
and `a|b` two causes that are equally right. Score a set once: after its misses are mended it proves nothing.
"""

import csv
import sys
from pathlib import Path

from cudakiln.catalog import Catalog
from cudakiln.diagnose.logs.explain import explain


def main() -> None:
    folder, catalog = Path(sys.argv[1]), Catalog()
    with (folder / "labels.tsv").open(encoding="utf-8") as table:
        rows = list(csv.reader(table, delimiter="\t", quoting=csv.QUOTE_NONE))[1:]
    wrong = []
    for name, label, *_ in rows:
        with (folder / name).open("rb") as log:
            found = [finding.cause for finding in explain(log, catalog)] or ["none"]
        if found[0] not in label.split("|"):
            wrong.append(label)
            print(f"{name}: expected {label}, and got {', '.join(found)}")
    harmless = sum(row[1] == "none" for row in rows)
    print(f"Right on {len(rows) - len(wrong)} of {len(rows)}. False alarms: {wrong.count('none')} of {harmless}.")


if __name__ == "__main__":
    main()
