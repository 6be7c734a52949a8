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
from dataclasses import dataclass
from pathlib import Path

from peer_recipe import definition

from cudakiln.catalog import Catalog
from cudakiln.engines import sif
from cudakiln.engines.apptainer import get_apptainer
from cudakiln.engines.base_root import make_sandbox
from cudakiln.engines.namespace import AS_ROOT
from cudakiln.engines.session import open_context
from cudakiln.engines.squashfs import COMPRESSIONS, get_squashfs
from cudakiln.host.files import remove_tree
from cudakiln.model.spec import Spec
from cudakiln.plan.planner import make_plan
from cudakiln.readers.spec_file import read_lock
from cudakiln.resolve import conda
from cudakiln.resolve.base import lock_base

CASES = {
    "torch": {"frameworks": ["torch", "deepspeed"]},
    "toolkit": {"frameworks": ["none"], "toolkit": "minimal"},
}
CUDAKILN = (sys.executable, "-m", "cudakiln")
DEEPSPEED_JIT = "from deepspeed.ops.op_builder import AsyncIOBuilder; AsyncIOBuilder().load()"


@dataclass
class Run:
    seconds: float
    # Of the process itself, not of its children.
    peak_memory: int
    peak_disk: int


class Bench:
    def __init__(self, case: str, folder: Path) -> None:
        self.case, self.folder, self.catalog = case, folder, Catalog()
        self.spec = {"name": "ours", "base": "debian12", "cuda": "12.8", "from": "base.sif", **CASES[case]}
        self.image = folder / "images/ours/image.sif"
        self.rows: list[tuple[str, str, str, str]] = []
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
        os.sync()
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
        if "build" in command:
            print(*re.findall(r"^  \w[\w ]+ [\d.]+ s$", output, re.M), f"  = {seconds:.1f} s\n", sep="\n", flush=True)
        return Run(seconds, memory, disk)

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
        flags = ["--mksquashfs-args", " ".join(COMPRESSIONS["zstd"])] if tuned else []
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
        """Unpack the downloaded wheels, and write the image's bytes once. No download, bytecode or compression."""
        wheels = self.folder / "floor"
        wheels.mkdir()
        for each in self.lock.of("stack"):
            if each.file.endswith(".whl"):
                os.link(self.folder / "cache/downloads" / each.sha256, wheels / each.file)
        target = ["--python", sys.executable, "--python-version", "3.12", "--target", wheels / "unpacked"]
        install = [self.folder / "tools/uv", "pip", "install", "--no-deps", "--offline", "--cache-dir", wheels / "uv"]
        seconds = self.run([*install, *target, *wheels.glob("*.whl")]).seconds
        seconds += self.run(["cp", self.image, wheels / "copy"]).seconds
        remove_tree(wheels)
        return seconds

    def unpacked_size(self) -> int:
        sizes = []
        self.squashfs.list_files(self.image, sif.DATA_OFFSET, lambda line: sizes.append(line.split()[2:3]))
        return sum(int(size[0]) for size in sizes if size and size[0].isdigit())

    def measure(self) -> None:
        (self.folder / "note.txt").write_text("one")
        locking = self.ours(command="lock", files={"/opt/note.txt": "note.txt"})
        cold = self.ours("--no-smoke")
        self.lock = read_lock((self.folder / "lock.yaml").read_text(), "lock.yaml")
        size, unpacked = self.image.stat().st_size, self.unpacked_size()
        self.stage_tools()
        floor = self.floor()
        self.rebuilds = {"Cold build, with the lock": locking.seconds + cold.seconds}
        self.measure_rebuilds()
        smoke = self.run([*CUDAKILN, "smoke", self.image]).seconds
        remove_tree(self.folder / "cache")
        tuned = self.peer("tuned", tuned=True).seconds
        tuned_size = (self.folder / "tuned.sif").stat().st_size
        (self.folder / "tuned.sif").unlink()
        peer = self.peer("peer", tuned=False).seconds
        peer_size = (self.folder / "peer.sif").stat().st_size

        for name, seconds in self.rebuilds.items():
            self.compare(name, seconds, peer)
        self.compare("Cold build, against the tuned peer", locking.seconds + cold.seconds, tuned)
        self.rows.append(("Floor of a cold build", f"{floor:.1f} s", "", ""))
        for name, theirs in (("Image size", peer_size), ("Image size, against the tuned peer", tuned_size)):
            self.rows.append((name, f"{size / 1e9:.2f} GB", f"{theirs / 1e9:.2f} GB", f"{size / theirs:.3f} of it"))
        self.rows.append(("The whole smoke test", f"{smoke:.1f} s", "none", ""))
        if self.case == "torch":
            self.measure_torch()
        self.measure_start_up()
        self.rows.append(("Our process's peak memory", f"{cold.peak_memory / 1e6:.0f} MB", "", ""))
        ratio = f"{cold.peak_disk / unpacked:.2f} times the unpacked {unpacked / 1e9:.1f} GB"
        self.rows.append(("Peak disk, cold", f"{cold.peak_disk / 1e9:.1f} GB", "", ratio))

    def measure_rebuilds(self) -> None:
        """The peer has no cache, so each of these costs it a cold build."""
        self.rebuilds["Nothing changed"] = self.ours("--no-smoke", "--offline").seconds
        (self.folder / "note.txt").write_text("two")
        self.rebuilds["Change one copied file"] = self.ours("--no-smoke").seconds
        self.rebuilds["Add one small pip package"] = self.ours("--no-smoke", pip=["tabulate"]).seconds
        self.rebuilds["Add one system package"] = self.ours("--no-smoke", system_packages=["less"]).seconds
        another = {"from": "another-base.sif", "system_packages": [], "pip": []}
        self.rebuilds["Another base, same stack"] = self.ours("--no-smoke", **another).seconds

    def measure_torch(self) -> None:
        images = (self.image, self.folder / "peer.sif")
        # In turns, so that a slow minute of the machine's falls on both.
        rounds = [[self.run(self.inside(image, "python", "-c", "import torch")) for image in images] for _ in range(7)]
        ours, theirs = (statistics.median(run.seconds for run in runs) for runs in zip(*rounds, strict=True))
        self.compare('`python -c "import torch"`', ours, theirs)
        check = self.run(self.inside(self.image, "test_cuda", "--only", "aio-op")).seconds
        # Set inside, as the image's own value would win over the host's, and find an earlier run's build.
        empty = f"TORCH_EXTENSIONS_DIR={self.folder / 'jit'}"
        jit = self.run(self.inside(self.image, "env", empty, "python", "-c", DEEPSPEED_JIT)).seconds
        self.compare("`aio-op`, against DeepSpeed's JIT", check, jit)

    def measure_start_up(self) -> None:
        imports = self.median([sys.executable, "-c", "import invoke, jinja2, yaml"], 9)
        for command in ("plan", "render", "--help"):
            seconds = self.median([*CUDAKILN, command], 9)
            name = f"`{command}`, against importing invoke, jinja2 and yaml"
            self.rows.append((name, f"{seconds:.2f} s", f"{imports:.2f} s", f"{seconds / imports:.1f} times as long"))

    def compare(self, name: str, ours: float, theirs: float) -> None:
        self.rows.append((name, f"{ours:.1f} s", f"{theirs:.1f} s", f"{theirs / ours:.1f} times faster"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", choices=CASES)
    case = parser.parse_args().case
    folder = Path(tempfile.mkdtemp(prefix="cudakiln-bench-"))
    try:
        bench = Bench(case, folder)
        bench.measure()
    finally:
        remove_tree(folder)
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    print(
        f"{case}; {os.cpu_count()} cores of {processor[1] if processor else 'an unnamed CPU'}; {bench.engine.version}\n"
    )
    for row in (("Case", "cudakiln", "Peer", "Ratio"), ("---",) * 4, *bench.rows):
        print(f"| {' | '.join(row)} |")


if __name__ == "__main__":
    main()
