"""What `cudakiln run` and `invoke run` add to the engine's own command line: python benchmarks/run_overhead.py IMAGE

In a project's folder, with its image's name, this includes the look at whether that image is stale.
"""

import json
import os
import resource
import statistics
import subprocess
import sys
import time
from pathlib import Path

ROUNDS = 15


def timed(command: list[str], variables: dict[str, str]) -> tuple[float, float]:
    """Wall and CPU seconds."""
    before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    subprocess.run(command, env=variables, stdin=subprocess.DEVNULL, check=True)
    wall, after = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
    return wall, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main(image: str) -> None:
    ours = [sys.executable, "-m", "cudakiln", "run", image]
    engine = json.loads(subprocess.check_output([*ours, "--dry-run", "--json", "--", "true"]))["command"]
    invoke = [sys.executable, "-m", "invoke", "-r", str(Path(__file__).parents[1]), "run", "--image", image]
    commands = {
        "the engine alone": engine,
        "cudakiln run": [*ours, "--", "true"],
        "invoke run": [*invoke, "--", "true"],
    }
    variables = os.environ | {"PATH": f"{Path(engine[0]).parent}:{os.environ['PATH']}"}
    # In turns, so that a change of load falls on all alike.
    rounds = [[timed(command, variables) for command in commands.values()] for _ in range(ROUNDS)]
    for place, name in enumerate(commands):
        wall, cpu = (statistics.median(each[place][kind] for each in rounds) for kind in (0, 1))
        added = [statistics.median(each[place][kind] - each[0][kind] for each in rounds) for kind in (0, 1)]
        print(f"{name:18} {wall:.2f} s, {cpu:.2f} s of CPU; adds {added[0]:.2f} s, {added[1]:.2f} s of CPU")


if __name__ == "__main__":
    main(sys.argv[1])
