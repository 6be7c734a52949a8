"""From a job's start until each of its four ranks has imported torch: python benchmarks/job_start.py IMAGE

As root and with what .ci/run installs. It uses the tests' own Slurm, and includes the preflight's all-reduce on gloo.
"""

import statistics
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.slurm import start_slurm

ROUNDS = 3
COMMAND = "python -c 'import time, torch; print(\"imported\", time.time())'"
SHAPE = ("--gpus-per-node=0", "--ranks-per-node=4", "--cpus-per-rank=1", "--command", COMMAND)
CASES = {"One mount for the node": (), "A mount for each rank": ("--own-mounts",)}


def measure(image: Path) -> dict[str, list[float]]:
    seconds: dict[str, list[float]] = {name: [] for name in CASES}
    with tempfile.TemporaryDirectory(prefix="cudakiln-bench-") as folder, start_slurm(isolated=True) as cluster:
        # In turns, so that a change of load falls on both alike.
        for name, flags in [*CASES.items()] * ROUNDS:
            script = cluster.job_script(Path(folder), image, *SHAPE, *flags)
            script.write_text(script.read_text().replace("set -euo", "date '+started %s.%N'\nset -euo", 1))
            job = cluster.batch(script)
            marks = [line.split() for line in job.output.splitlines() if line.startswith(("started ", "imported "))]
            if job.code or len(marks) != 5:
                sys.exit(job.output)
            seconds[name].append(max(float(time) for _, time in marks) - float(marks[0][1]))
    return seconds


if __name__ == "__main__":
    for case, times in measure(Path(sys.argv[1]).absolute()).items():
        print(f"| {case} | {statistics.median(times):.1f} s ({min(times):.1f} to {max(times):.1f}) |")
