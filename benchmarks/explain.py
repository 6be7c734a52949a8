"""Time and peak memory of `cudakiln explain` on large logs: python benchmarks/explain.py [MB ...]

Each log is piped in, so nothing is written to disk. Its one fault is at the very end, and has to be found.
"""

import json
import os
import random
import subprocess
import sys
import time

FAULT = b" ImportError: libcudnn.so.8: cannot open shared object file: No such file or directory\n"
LINES = (
    "[rank{rank}]: 2025-03-01 10:{rank:02}:07 INFO step {step} loss={value:.5f} lr=3.0e-4 tokens/s={speed}",
    "\x1b[32mEpoch {rank}\x1b[0m: {rank}%|####      | {step}/900000 [01:12<40:03, {value:.2f}it/s]",
    "node{rank}:{speed}:{step} [0] NCCL INFO Channel {rank:02}/0 : 3[3] -> 0[0] via P2P/CUMEM",
    "/stack/lib/python3.12/site-packages/torch/utils/checkpoint.py:{speed}: UserWarning: use_reentrant is not set",
    "Saved checkpoint to /scratch/run-{speed:x}/step-{step}/model.safetensors, validation error {value:.3f}",
    "E external/xla/cuda_dnn.cc:{speed}] Unable to register cuDNN factory: one has already been registered",
)


def megabyte(one_line):
    draw = random.Random(0)
    text = "".join(
        draw.choice(LINES).format(rank=draw.randrange(60), step=step, value=draw.random(), speed=draw.randrange(10**5))
        + (" " if one_line else "\n")
        for step in range(20_000)
    )
    return text.encode()[: 2**20]


def measure(megabytes, one_line):
    filler = megabyte(one_line)
    started = time.perf_counter()
    command = [sys.executable, "-m", "cudakiln", "explain", "-", "--json"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        for _ in range(megabytes):
            child.stdin.write(filler)
        child.stdin.write(FAULT)
        child.stdin.close()
        found = [finding["cause"] for finding in json.load(child.stdout)["findings"]]
        usage = os.wait4(child.pid, 0)[2]
    if found != ["cuda-library-missing"]:
        sys.exit(f"Expected cuda-library-missing, and got {found}.")
    return time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main():
    print("| Log | MB | Wall (s) | CPU (s) | Peak memory (MB) |\n|---|---|---|---|---|")
    for one_line in (False, True):
        for megabytes in [int(word) for word in sys.argv[1:]] or [256, 1024]:
            wall, cpu, peak = measure(megabytes, one_line)
            shape = "one line" if one_line else "many lines"
            print(f"| {shape} | {megabytes} | {wall:.1f} | {cpu:.1f} | {peak:.0f} |", flush=True)


if __name__ == "__main__":
    main()
