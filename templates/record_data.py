# layers/data.sh gave these wheels' files a second place under /stack. With that in their records, pip removes both.
import csv
import filecmp
import glob
import os

for layer in ("/compiled", "/extras"):
    for record in glob.glob(f"{layer}/lib/python3*/site-packages/*.dist-info/RECORD"):
        site = os.path.dirname(os.path.dirname(record))
        with open(record, encoding="utf-8", errors="surrogateescape", newline="") as file:
            rows = [row for row in csv.reader(file) if row]
        names = [os.path.relpath(os.path.join(site, row[0]), layer) for row in rows if row[0].startswith("../")]
        pairs = [(os.path.join(layer, name), os.path.join("/stack", name)) for name in names]
        placed = [pair[1] for pair in pairs if all(map(os.path.isfile, pair)) and filecmp.cmp(*pair)]
        if placed:
            with open(record, "w", encoding="utf-8", errors="surrogateescape", newline="") as file:
                csv.writer(file).writerows(rows + [[os.path.relpath(path, site), "", ""] for path in placed])
