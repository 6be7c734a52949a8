"""Our builds beside HPC Container Maker and `apptainer build`, in one run. Run it with `invoke bench`.

All start from the same base SIF and empty caches, and install the same packages from the same sources. Keep the machine
idle: the disk figure is the growth of the whole file system.
"""

import argparse
import json
import os
import re
import shutil
import ssl
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import job_start
from peer_recipe import definition

from cudakiln.catalog import Catalog
from cudakiln.engines import sif
from cudakiln.engines.apptainer import get_apptainer
from cudakiln.engines.base_root import make_sandbox
from cudakiln.engines.namespace import AS_ROOT
from cudakiln.engines.session import open_context
from cudakiln.engines.squashfs import get_squashfs
from cudakiln.formats.spec_file import read_lock
from cudakiln.host.files import remove_tree
from cudakiln.model.spec import Spec
from cudakiln.plan.planner import make_plan
from cudakiln.sources import conda
from cudakiln.sources.base import lock_base

CASES = {
    "torch": {"frameworks": ["torch", "deepspeed"]},
    "vllm": {"frameworks": ["torch"], "pip": ["vllm==0.11.0"]},
    "toolkit": {"frameworks": ["none"], "toolkit": "minimal"},
}
CUDAKILN = (sys.executable, "-m", "cudakiln")
COLD, TESTED = "Cold build, with the lock", "Cold, until the image is tested"
SECOND_USER, COPY = "A second user's first tested image", "`cp` of the image"
FILE, PACKAGE = "Change a file", "Add a small package"
PLAIN, TUNED = "The plain peer", "The tuned peer"
# What a case is compared with, where that is not the plain peer.
AGAINST = {COLD: (TUNED, PLAIN), SECOND_USER: (TESTED,), FILE: (COPY,), PACKAGE: (COPY,), PLAIN: (), TUNED: ()}
TUNED_PACKING = "-comp zstd -Xcompression-level 3 -b 1M"
# Each round adds one of these, and moves fsspec, which torch depends on, to one of those.
SMALL_PACKAGES = ("humanize", "inflection", "roman")
FSSPEC_RELEASES = ("2024.6.1", "2024.9.0", "2024.10.0")
# Others, so that none is in the cache already.
TESTED_PACKAGES = ("termcolor", "shortuuid", "semver")


@dataclass
class Run:
    seconds: float
    # Of the process itself, not of its children.
    peak_memory: int
    peak_disk: int
    # The part of it that was spent on the checks, which come last.
    checks: float


class Bench:
    def __init__(self, case: str, folder: Path, rounds: int, plain_rounds: int) -> None:
        self.case, self.folder, self.catalog = case, folder, Catalog()
        self.rounds, self.plain_rounds = rounds, plain_rounds
        self.spec: dict[str, object] = {}
        # For each case, what each round measured.
        self.seconds: dict[str, list[float]] = defaultdict(list)
        self.colds: list[Run] = []
        self.sizes: dict[str, int] = {}
        self.image = folder / "images/ours/image.sif"
        plan = make_plan(Spec(base="debian12", cuda="12.8", frameworks=("none",)), self.catalog)
        self.system_packages = [*plan.base.packages["base"], *plan.base.packages["libaio"]]
        with open_context(self.catalog) as context:
            self.engine = get_apptainer(context)
            self.squashfs = get_squashfs(self.engine, context)
            make_sandbox(lock_base(plan, context, None), None, folder / "base", self.engine, context, str)
        self.environment = self.engine.environment(folder) | {"CUDAKILN_CACHE_DIR": str(folder / "cache")}
        self.run([*AS_ROOT, self.engine.program, "build", "base.sif", "base"])
        (folder / "base/etc/another-base").touch()
        self.run([*AS_ROOT, self.engine.program, "build", "another-base.sif", "base"])

    def run(self, command: list, **variables: str) -> Run:
        self.settle()
        before, memory, disk = shutil.disk_usage(self.folder).used, 0, 0
        with (self.folder / "log").open("w") as log:
            started = time.perf_counter()
            child = subprocess.Popen(command, cwd=self.folder, env=self.environment | variables, stdout=log, stderr=log)
            while child.poll() is None:
                peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{child.pid}/status").read_text())
                memory = max(memory, int(peak[1]) * 1024 if peak else 0)
                disk = max(disk, shutil.disk_usage(self.folder).used - before)
                time.sleep(0.002 if time.perf_counter() - started < 5 else 0.05)
            seconds = time.perf_counter() - started
        output = (self.folder / "log").read_text()
        if child.returncode:
            sys.exit(f"{command} failed:\n{output[-3000:]}")
        if "build" in command or "smoke" in command:
            steps = (" ".join(line.split()) for line in re.findall(r"^  \w[\w -]+ [\d.]+ s$", output, re.M))
            print(f"{seconds:.1f} s: {', '.join(steps)}", file=sys.stderr)
        return Run(seconds, memory, disk, sum(map(float, re.findall(r"^  smoke +([\d.]+) s$", output, re.M))))

    def settle(self) -> None:
        """Wait for what the run before left to the kernel: writing its files, and freeing an old image's room."""
        used = None
        while used is None or used - shutil.disk_usage(self.folder).used > 10**6:
            used = shutil.disk_usage(self.folder).used
            time.sleep(0.3)
            os.sync()

    def median(self, command: list, times: int) -> float:
        return statistics.median(self.run(command).seconds for _ in range(times))

    def ours(self, *flags: str, command: str = "build", **keys: object) -> Run:
        self.spec |= keys
        (self.folder / "spec.yaml").write_text(json.dumps(self.spec))
        (self.folder / "settings.yaml").write_text("keep_builds: 1\n")
        words = [*CUDAKILN, command, "--spec", "spec.yaml", *flags]
        return self.run(words, CUDAKILN_SETTINGS=str(self.folder / "settings.yaml"))

    def inside(self, image: Path, *command: str) -> list:
        return [self.engine.program, "--quiet", "exec", *self.engine.exec_flags(image), image, *command]

    def measure_peer(self, name: str) -> None:
        tools, image = self.folder / "tools", self.folder / "peer.sif"
        if not tools.exists():
            self.stage_tools()
        recipe = definition(self.lock, self.system_packages, self.folder / "base.sif", tools, tuned=name == TUNED)
        (self.folder / "peer.def").write_text(recipe)
        flags = ["--mksquashfs-args", TUNED_PACKING] if name == TUNED else []
        # Root has no use for --fakeroot, and in a container needs a namespace instead.
        build = (
            [*AS_ROOT, self.engine.program, "build"]
            if os.geteuid() == 0
            else [self.engine.program, "build", "--fakeroot"]
        )
        self.seconds[name].append(self.run([*build, *flags, image, "peer.def"]).seconds)
        self.sizes[name] = image.stat().st_size
        image.unlink()

    def stage_tools(self) -> None:
        from uv import find_uv_bin

        tools, micromamba = self.folder / "tools", self.lock.of("tools")[0]
        tools.mkdir()
        conda.extract(
            self.folder / "cache/downloads" / micromamba.sha256, micromamba.file_name, self.folder / "micromamba"
        )
        for program in (self.folder / "micromamba/bin/micromamba", find_uv_bin()):
            shutil.copy(program, tools)
        shutil.copyfile(os.environ.get("SSL_CERT_FILE") or ssl.get_default_verify_paths().cafile, tools / "ca.pem")

    def floor(self) -> float:
        """Download and unzip the wheels, and write the image's bytes once. No base, bytecode or compression."""
        folder = self.folder / "floor"
        wheels = [f"{each.name}=={each.version}" for each in self.lock.of("stack", "extras") if ".whl" in each.file]
        target = ["--python", sys.executable, "--python-version", "3.12", "--target", folder / "unpacked"]
        install = [self.folder / "tools/uv", "pip", "install", "--no-deps", "--cache-dir", folder / "uv"]
        seconds = self.run([*install, *target, *wheels], SSL_CERT_FILE=str(self.folder / "tools/ca.pem")).seconds
        seconds += self.run(["cp", self.image, folder / "copy"]).seconds
        remove_tree(folder)
        return seconds

    def measure(self) -> None:
        # In turns with the peers, so that a slow quarter of an hour falls on all.
        for number in range(self.rounds):
            self.measure_cold()
            size, cache = self.image.stat().st_size, size_of(self.folder / "cache")
            self.measure_second_user()
            self.measure_rebuilds(number)
            self.measure_peer(TUNED)
            if number < self.plain_rounds:
                self.measure_peer(PLAIN)
        for name in self.seconds:
            self.compare(name)
        self.report_size("Size", size)
        self.report("Our process's peak memory", f"{max(run.peak_memory for run in self.colds) / 1e6:.0f} MB")
        self.report("The cache after a cold build", f"{cache / 1e9:.1f} GB", "", f"{cache / size:.2f} times the SIF")
        self.ours("--no-smoke", **self.first_spec)
        disk, unpacked = statistics.median(run.peak_disk for run in self.colds), self.measure_start()
        ratio = f"{disk / unpacked:.2f} times the unpacked {unpacked / 1e9:.1f} GB"
        self.report("Peak disk, cold", f"{disk / 1e9:.1f} GB", "", ratio)
        self.report("Floor of a cold build", f"{self.floor():.1f} s")
        if self.case != "vllm":
            self.measure_start_up()
            self.measure_small_files()
            self.ours("--no-smoke", "--compression", "zstd", **self.first_spec)
            self.report_size("Size with zstd", self.image.stat().st_size)

    def report_size(self, name: str, size: int) -> None:
        for peer, theirs in self.sizes.items():
            self.report(name, f"{size / 1e9:.2f} GB", f"{peer}: {theirs / 1e9:.2f} GB", f"{size / theirs:.3f} of it")

    def report(self, name: str, ours: str, theirs: str = "", ratio: str = "") -> None:
        """A row is printed as soon as it is known, as the whole run takes most of an hour."""
        print(f"| {name} | {ours} | {theirs} | {ratio} |", flush=True)

    @property
    def first_spec(self) -> dict[str, object]:
        spec = {"name": "ours", "base": "debian12", "cuda": "12.8", "from": "base.sif"}
        return spec | {"files": {"/opt/note.txt": "note.txt"}, "pip": [], "system_packages": [], **CASES[self.case]}

    def measure_cold(self) -> None:
        for name in ("cache", "images"):
            remove_tree(self.folder / name)
        (self.folder / "lock.yaml").unlink(missing_ok=True)
        (self.folder / "note.txt").write_text("one")
        self.colds.append(run := self.ours(**self.first_spec))
        self.seconds[COLD].append(run.seconds - run.checks)
        self.seconds[TESTED].append(run.seconds)
        self.lock_text = (self.folder / "lock.yaml").read_text()
        self.lock = read_lock(self.lock_text, "lock.yaml")

    def measure_second_user(self) -> None:
        """With an empty cache of their own, and the first one's spec and lock, as from the group's repository."""
        home = self.folder / "second"
        home.mkdir()
        (home / "settings.yaml").write_text(json.dumps({"caches": [str(self.folder / "cache")]}))
        variables = {"CUDAKILN_SETTINGS": str(home / "settings.yaml"), "CUDAKILN_CACHE_DIR": str(home / "cache")}
        command = [*CUDAKILN, "build", "--spec", "spec.yaml", "--output", home / "images"]
        self.seconds[SECOND_USER].append(self.run(command, **variables).seconds)
        remove_tree(home)

    def measure_rebuilds(self, number: int) -> None:
        """Each change is made on top of those before it. The peer has no cache, so each costs it a cold build."""

        def rebuild(name: str, *flags: str, **keys: object) -> None:
            self.seconds[name].append(self.ours("--no-smoke", *flags, **keys).seconds)

        rebuild("Nothing changed", "--offline")
        # Any rebuild must write the image once, so on a slow disk this is most of each row below.
        self.seconds[COPY].append(self.run(["cp", self.image, "copy.sif"]).seconds)
        (self.folder / "copy.sif").unlink()
        (self.folder / "note.txt").write_text("two")
        rebuild(FILE)
        rebuild(PACKAGE, pip=[*self.spec["pip"], SMALL_PACKAGES[number % 3]])
        tested = self.ours(pip=[*self.spec["pip"], TESTED_PACKAGES[number % 3]])
        self.seconds["Add a small package, until it is tested"].append(tested.seconds)
        if self.case != "vllm":
            rebuild("Add a system package", system_packages=["jq"])
            if self.case == "torch":
                rebuild("Change fsspec", pip=[*self.spec["pip"], f"fsspec=={FSSPEC_RELEASES[number % 3]}"])
                rebuild("Add JAX", frameworks=[*self.spec["frameworks"], "jax"])
            rebuild("Another base", **{"from": "another-base.sif", "system_packages": []})
        (self.folder / "lock.yaml").write_text(self.lock_text)

    def measure_small_files(self) -> None:
        """In the smallest image, so that copying gigabytes does not hide what the files cost."""
        small, seconds = self.first_spec | CASES["toolkit"] | {"name": "small"}, defaultdict(list)
        self.ours("--no-smoke", **small)
        for count in (10_000, 100_000):
            for number in range(count):
                (folder := self.folder / f"many/{number // 1000}").mkdir(parents=True, exist_ok=True)
                (folder / str(number)).write_text(f"{number}\n" * 40)
            for number in range(self.rounds):
                (self.folder / "many/round").write_text(f"{count} {number}")
                seconds[count].append(self.ours("--no-smoke", files={"/opt/many": "many"}).seconds)
        few, many = map(statistics.median, seconds.values())
        name = "100,000 small files, against 10,000"
        self.report(name, spread(seconds[100_000]), spread(seconds[10_000]), f"{many / few:.1f} times as long")
        remove_tree(self.folder / "many")
        self.spec = self.first_spec
        (self.folder / "lock.yaml").write_text(self.lock_text)

    def measure_start(self) -> int:
        """Returns the size of the unpacked image."""
        unpacked = self.folder / "unpacked"
        self.squashfs.unpack(self.image, unpacked, str, offset=sif.DATA_OFFSET)
        if self.case != "toolkit":
            commands = [self.inside(image, "python", "-c", "import torch") for image in (self.image, unpacked)]
            commands.append(self.inside(self.image, "test_cuda", "--preflight"))
            # In turns, so that a slow minute of the machine's falls on all. The first turn fills the page cache.
            turns = [[self.run(command).seconds for command in commands] for _ in range(6)][1:]
            ours, folder, preflight = map(list, zip(*turns, strict=True))
            self.report_ratio("`import torch`", ours, "The unpacked folder", folder)
            self.report_ratio("A job's preflight", preflight, "`import torch`", ours)
            if os.geteuid() == 0 and shutil.which("slurmctld"):
                shared, own = job_start.measure(self.image).values()
                self.report_ratio("Four ranks, until each has imported torch", shared, "A mount for each rank", own)
        size = size_of(unpacked)
        remove_tree(unpacked)
        return size

    def measure_start_up(self) -> None:
        imports = self.median([sys.executable, "-c", "import invoke, jinja2, yaml"], 9)
        for command in ("plan", "render", "--help"):
            seconds = self.median([*CUDAKILN, command], 9)
            name = f"`{command}`, against importing invoke, jinja2 and yaml"
            self.report(name, f"{seconds:.2f} s", f"{imports:.2f} s", f"{seconds / imports:.1f} times as long")

    def compare(self, name: str) -> None:
        others = [each for each in AGAINST.get(name, (PLAIN,)) if each in self.seconds]
        for other in others:
            self.report_ratio(name, self.seconds[name], other, self.seconds[other])
        if not others:
            self.report(name, spread(self.seconds[name]))

    def report_ratio(self, name: str, ours: list[float], other: str, theirs: list[float]) -> None:
        ratio = statistics.median(ours) / statistics.median(theirs)
        verdict = f"{ratio:.2f} times as long" if ratio >= 1 else f"{1 / ratio:.2f} times faster"
        self.report(name, spread(ours), f"{other}: {spread(theirs)}", verdict)


def spread(seconds: list[float]) -> str:
    median = f"{statistics.median(seconds):.1f} s"
    return f"{median} ({min(seconds):.1f} to {max(seconds):.1f})" if len(seconds) > 1 else median


def size_of(folder: Path) -> int:
    return sum(os.lstat(f"{parent}/{name}").st_size for parent, _, names in os.walk(folder) for name in names)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", choices=CASES)
    parser.add_argument("--rounds", type=int, default=3, help="how often each build is timed")
    parser.add_argument("--plain-rounds", type=int, default=3, help="and the plain peer's, which takes ten minutes")
    case = (arguments := parser.parse_args()).case
    folder = Path(tempfile.mkdtemp(prefix="cudakiln-bench-"))
    try:
        bench = Bench(case, folder, arguments.rounds, arguments.plain_rounds)
        processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
        print(f"{case}; {os.cpu_count()} cores of {processor[1] if processor else 'a CPU'}; {bench.engine.version}\n")
        print("| Case | cudakiln | Against | Ratio |\n|---|---|---|---|")
        bench.measure()
    finally:
        remove_tree(folder)


if __name__ == "__main__":
    main()
