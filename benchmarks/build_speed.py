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
    "toolkit": {"frameworks": ["none"], "toolkit": "minimal"},
}
CUDAKILN = (sys.executable, "-m", "cudakiln")
COLD = "Cold build, with the lock"
TUNED_PACKING = "-comp zstd -Xcompression-level 3 -b 1M"
# Each round adds one of these, and moves fsspec, which torch depends on, to one of those.
SMALL_PACKAGES = ("humanize", "inflection", "roman")
FSSPEC_RELEASES = ("2024.6.1", "2024.9.0", "2024.10.0")
# Others, so that none is in the cache already.
TESTED_PACKAGES = ("termcolor", "tabulate", "semver")


@dataclass
class Run:
    seconds: float
    # Of the process itself, not of its children.
    peak_memory: int
    peak_disk: int


class Bench:
    def __init__(self, case: str, folder: Path, rounds: int) -> None:
        self.case, self.folder, self.rounds, self.catalog = case, folder, rounds, Catalog()
        self.spec: dict[str, object] = {}
        # For each case, what each round measured.
        self.seconds: dict[str, list[float]] = defaultdict(list)
        self.colds: list[Run] = []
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
        return Run(seconds, memory, disk)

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

    def peer(self, name: str, tuned: bool) -> Run:
        recipe = definition(self.lock, self.system_packages, self.folder / "base.sif", self.folder / "tools", tuned)
        (self.folder / f"{name}.def").write_text(recipe)
        flags = ["--mksquashfs-args", TUNED_PACKING] if tuned else []
        # Root has no use for --fakeroot, and in a container needs a namespace instead.
        build = (
            [*AS_ROOT, self.engine.program, "build"]
            if os.geteuid() == 0
            else [self.engine.program, "build", "--fakeroot"]
        )
        return self.run([*build, *flags, f"{name}.sif", f"{name}.def"])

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
        wheels = [f"{each.name}=={each.version}" for each in self.lock.of("stack") if each.file.endswith(".whl")]
        target = ["--python", sys.executable, "--python-version", "3.12", "--target", folder / "unpacked"]
        install = [self.folder / "tools/uv", "pip", "install", "--no-deps", "--cache-dir", folder / "uv"]
        seconds = self.run([*install, *target, *wheels], SSL_CERT_FILE=str(self.folder / "tools/ca.pem")).seconds
        seconds += self.run(["cp", self.image, folder / "copy"]).seconds
        remove_tree(folder)
        return seconds

    def measure(self) -> None:
        for number in range(self.rounds):
            self.measure_cold()
            size, cache = self.image.stat().st_size, size_of(self.folder / "cache")
            self.measure_rebuilds(number)
        self.ours("--no-smoke", **self.first_spec)
        self.stage_tools()
        tuned = self.peer("tuned", tuned=True).seconds
        tuned_size = (self.folder / "tuned.sif").stat().st_size
        (self.folder / "tuned.sif").unlink()
        peer = self.peer("peer", tuned=False).seconds
        peer_size = (self.folder / "peer.sif").stat().st_size
        for name, seconds in self.seconds.items():
            self.compare(name, seconds, peer)
        self.compare("Cold build, against the tuned peer", self.seconds[COLD], tuned)
        sizes = f"{peer_size / 1e9:.2f} GB; tuned, {tuned_size / 1e9:.2f} GB"
        self.report("Size", f"{size / 1e9:.2f} GB", sizes, f"{size / peer_size:.3f} of it")
        self.report("Our process's peak memory", f"{max(run.peak_memory for run in self.colds) / 1e6:.0f} MB")
        self.report("The cache after a cold build", f"{cache / 1e9:.1f} GB", "", f"{cache / size:.2f} times the SIF")
        disk, unpacked = statistics.median(run.peak_disk for run in self.colds), self.measure_start()
        ratio = f"{disk / unpacked:.2f} times the unpacked {unpacked / 1e9:.1f} GB"
        self.report("Peak disk, cold", f"{disk / 1e9:.1f} GB", "", ratio)
        self.measure_start_up()
        self.measure_checks(peer)
        self.measure_small_files()
        self.ours("--no-smoke", "--compression", "zstd", **self.first_spec)
        size = self.image.stat().st_size
        self.report("Size with zstd", f"{size / 1e9:.2f} GB", sizes, f"{size / peer_size:.3f} of it")
        self.report("Floor of a cold build", f"{self.floor():.1f} s")

    def report(self, name: str, ours: str, theirs: str = "", ratio: str = "") -> None:
        """A row is printed as soon as it is known, as the whole run takes most of an hour."""
        print(f"| {name} | {ours} | {theirs} | {ratio} |", flush=True)

    @property
    def first_spec(self) -> dict[str, object]:
        spec = {"name": "ours", "base": "debian12", "cuda": "12.8", "from": "base.sif", **CASES[self.case]}
        return spec | {"files": {"/opt/note.txt": "note.txt"}, "pip": [], "system_packages": []}

    def measure_cold(self) -> None:
        for name in ("cache", "images"):
            remove_tree(self.folder / name)
        (self.folder / "lock.yaml").unlink(missing_ok=True)
        (self.folder / "note.txt").write_text("one")
        locking = self.ours(command="lock", **self.first_spec)
        self.colds.append(self.ours("--no-smoke"))
        self.seconds[COLD].append(locking.seconds + self.colds[-1].seconds)
        self.lock_text = (self.folder / "lock.yaml").read_text()
        self.lock = read_lock(self.lock_text, "lock.yaml")

    def measure_rebuilds(self, number: int) -> None:
        """Each change is made on top of those before it. The peer has no cache, so each costs it a cold build."""

        def rebuild(name: str, *flags: str, **keys: object) -> None:
            self.seconds[name].append(self.ours("--no-smoke", *flags, **keys).seconds)

        rebuild("Nothing changed", "--offline")
        # Any rebuild must write the image once, so on a slow disk this is most of each row below.
        self.seconds["`cp` of the image"].append(self.run(["cp", self.image, "copy.sif"]).seconds)
        (self.folder / "copy.sif").unlink()
        (self.folder / "note.txt").write_text("two")
        rebuild("Change a file")
        rebuild("Add a small package", pip=[SMALL_PACKAGES[number % 3]])
        rebuild("Add a system package", system_packages=["jq"])
        if self.case == "torch":
            rebuild("Change fsspec", pip=[*self.spec["pip"], f"fsspec=={FSSPEC_RELEASES[number % 3]}"])
            rebuild("Add JAX", frameworks=[*self.spec["frameworks"], "jax"])
        rebuild("Another base", **{"from": "another-base.sif", "system_packages": []})
        (self.folder / "lock.yaml").write_text(self.lock_text)

    def measure_checks(self, peer: float) -> None:
        self.compare("A build that runs all checks", [self.ours().seconds], peer)
        added = (list(TESTED_PACKAGES[: number % 3 + 1]) for number in range(self.rounds))
        self.compare("Add a small package, until it is tested", [self.ours(pip=pip).seconds for pip in added], peer)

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
        if self.case == "torch":
            importing = ("python", "-c", "import torch")
            # With nothing to inflate, what is left is the cost of FUSE itself.
            whole = self.folder / "uncompressed.sqfs"
            self.run([self.squashfs.folder / "mksquashfs", unpacked, whole, "-noD", "-noI", "-noF", "-no-fragments"])
            images = (self.image, unpacked, self.folder / "peer.sif", whole)
            commands = [self.inside(image, *importing) for image in images]
            commands.append(self.inside(self.image, "test_cuda", "--preflight"))
            # In turns, so that a slow minute of the machine's falls on all. The first turn fills the page cache.
            turns = [[self.run(command).seconds for command in commands] for _ in range(6)][1:]
            ours, folder, peer, floor, preflight = map(list, zip(*turns, strict=True))
            whole.unlink()
            for name, mine, theirs in (
                ("`import torch`, against the unpacked folder", ours, folder),
                ("`import torch`, against the peer's image", ours, peer),
                ("The floor: an uncompressed squashfs, against the folder", floor, folder),
                ("A job's preflight, against `import torch`", preflight, ours),
            ):
                ratio = statistics.median(mine) / statistics.median(theirs)
                self.report(name, spread(mine), spread(theirs), f"{ratio:.2f} times as long")
        size = size_of(unpacked)
        remove_tree(unpacked)
        return size

    def measure_start_up(self) -> None:
        imports = self.median([sys.executable, "-c", "import invoke, jinja2, yaml"], 9)
        for command in ("plan", "render", "--help"):
            seconds = self.median([*CUDAKILN, command], 9)
            name = f"`{command}`, against importing invoke, jinja2 and yaml"
            self.report(name, f"{seconds:.2f} s", f"{imports:.2f} s", f"{seconds / imports:.1f} times as long")

    def compare(self, name: str, ours: list[float], theirs: float) -> None:
        self.report(name, spread(ours), f"{theirs:.1f} s", f"{theirs / statistics.median(ours):.1f} times faster")


def spread(seconds: list[float]) -> str:
    median = f"{statistics.median(seconds):.1f} s"
    return f"{median} ({min(seconds):.1f} to {max(seconds):.1f})" if len(seconds) > 1 else median


def size_of(folder: Path) -> int:
    return sum(os.lstat(f"{parent}/{name}").st_size for parent, _, names in os.walk(folder) for name in names)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", choices=CASES)
    parser.add_argument("--rounds", type=int, default=3, help="how often each of our builds is timed")
    case, rounds = (arguments := parser.parse_args()).case, arguments.rounds
    folder = Path(tempfile.mkdtemp(prefix="cudakiln-bench-"))
    try:
        bench = Bench(case, folder, rounds)
        processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
        print(f"{case}; {os.cpu_count()} cores of {processor[1] if processor else 'a CPU'}; {bench.engine.version}\n")
        print("| Case | cudakiln | Peer | Ratio |\n|---|---|---|---|")
        bench.measure()
    finally:
        remove_tree(folder)


if __name__ == "__main__":
    main()
