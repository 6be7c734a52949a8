"""Pack one tree with several settings: python benchmarks/compression.py FOLDER. CPU time, so that load matters less."""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from cudakiln.engines.apptainer import find_apptainer
from cudakiln.engines.squashfs import find_squashfs

SETTINGS = (
    *(("zstd", level, "1M") for level in (1, 3, 5, 7, 9)),
    ("zstd", 3, "128K"),
    *(("gzip", level, "1M") for level in (1, 4, 6)),
    ("gzip", 9, "128K"),
)


def cpu_seconds(command: list) -> float:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def main() -> None:
    squashfs = find_squashfs(find_apptainer()) or sys.exit("Build an image first, which fetches mksquashfs.")
    print("| Compressor | Level | Block | MB | CPU seconds |\n|---|---|---|---|---|")
    for compressor, level, block in SETTINGS:
        with tempfile.TemporaryDirectory() as folder:
            archive = Path(folder) / "packed"
            options = ["-comp", compressor, "-Xcompression-level", str(level), "-b", block, "-no-progress"]
            seconds = cpu_seconds([squashfs.folder / "mksquashfs", sys.argv[1], archive, *options])
            print(
                f"| {compressor} | {level} | {block} | {archive.stat().st_size / 1e6:.0f} | {seconds:.1f} |", flush=True
            )


if __name__ == "__main__":
    main()
