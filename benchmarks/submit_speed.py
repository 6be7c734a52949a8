"""How much of a torch image travels after a small change, and how soon an edit is in the queue.

`python benchmarks/submit_speed.py`, as root and with what .ci/run installs. It uses the tests' own Slurm and sshd.
"""

import json
import statistics
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.building import cudakiln
from support.projects import committed, pyproject, write
from support.slurm import start_slurm
from support.ssh import start_sshd

SPEC = "version: 3\nname: lab\nenv: .\nbase: debian12\npython: '3.12'\nframeworks: [torch==2.8.0]\ntarget: north\n"
SMALL_PACKAGES = ("humanize", "inflection", "roman")
EDITS, MODULES = 9, 300


def main(folder: Path) -> None:
    files = {f"src/lab/part{number}.py": f"VALUE = {number}\n" * 500 for number in range(MODULES)}
    files |= {"cudakiln.yaml": SPEC, "pyproject.toml": pyproject("lab"), "src/lab/__init__.py": ""}
    lab = committed(write(folder / "lab", files))
    write(folder, {"north.yaml": "version: 2\ndriver: 570.86.15\ngpus: [A100]\n"})
    with start_slurm(isolated=True) as cluster, start_sshd(cluster) as far:

        def laptop(*words: object) -> str:
            return cudakiln(*words, cwd=lab, CUDAKILN_CONFIG_DIR=folder, **far.variables).stdout

        def submit() -> tuple[float, dict]:
            started = time.perf_counter()
            job = laptop("submit", "--gpus-per-node=0", "--directive=hold", "--detach", "--json", "true")
            seconds = time.perf_counter() - started
            laptop("jobs", "--cancel", "last")
            laptop("jobs")
            return seconds, json.loads(job)

        laptop("target", folder / "north.yaml", "--save=north", "--ssh=north")
        laptop("build", "--no-smoke")
        size = (lab / "images/lab/image.sif").stat().st_size
        print(f"| The first `submit` of a {size / 1e9:.1f} GB image | {submit()[0]:.0f} s |", flush=True)
        waits = []
        for number in range(EDITS):
            write(lab, {"src/lab/__init__.py": f"RATE = {number}\n"})
            waits.append(submit()[0])
        spread = f"{statistics.median(waits):.1f} s ({min(waits):.1f} to {max(waits):.1f})"
        print(f"| From an edit to the queue, through ssh | {spread} |", flush=True)
        rounds = []
        for package in SMALL_PACKAGES:
            last = (lab / "images/lab").resolve()
            laptop("add", package, "--no-smoke")
            # So that the disk never holds more than three images.
            (last / "image.sif").unlink()
            seconds, job = submit()
            (far.home / "cudakiln/lab/.cudakiln/images" / last.name / "image.sif").unlink()
            rounds.append((job["image_bytes_sent"], seconds))
        sent, seconds = (statistics.median(each) for each in zip(*rounds, strict=True))
        print(f"| Sent after adding a small package | {sent / 1e6:.1f} MB, {sent / size:.2%}, in {seconds:.0f} s |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="cudakiln-bench-") as name:
        main(Path(name))
