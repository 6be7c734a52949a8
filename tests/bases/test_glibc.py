"""Each shipped stack on the real glibc of the Rocky releases that it claims.

conda-forge's sysroot packages hold AlmaLinux's builds of the glibc of Enterprise Linux 8 and 9.
"""

import json
import os
from pathlib import Path

import pytest
from support.building import cudakiln, in_sif
from support.debian_files import shared_context
from support.repositories import run

from cudakiln.model.spec import Spec
from cudakiln.plan.planner import make_plan
from cudakiln.sources.conda import CondaSolver, extract
from cudakiln.sources.fetch import fetch
from cudakiln.sources.indexes import Indexes

pytestmark = pytest.mark.full

# The image's own folders and variables, with nothing else of its base.
_CHROOT = """
import ctypes, os, sys
RECURSIVE_BIND = 0x5000
for folder in (b"/toolkit", b"/stack", b"/cudakiln", b"/dev", b"/proc", b"/sys"):
    os.makedirs(b"/mnt" + folder, exist_ok=True)
    assert ctypes.CDLL(None).mount(folder, b"/mnt" + folder, None, RECURSIVE_BIND, None) == 0, folder
os.chroot("/mnt")
os.chdir("/tmp")
os.environ.update(HOME="/tmp", TMPDIR="/tmp", USER="tester")
os.execv(sys.executable, [sys.executable, "-I", "-B", *sys.argv[1:]])
"""
# test_cuda runs these, and a sysroot has neither. Their libraries stay off the load path.
_TOOLS = {"bash": ("sh", "bash"), "binutils_impl_linux-64": ("readelf", "x86_64-conda-linux-gnu-readelf")}


def glibc_root(version, folder):
    with shared_context() as context:
        plan = make_plan(Spec(frameworks=("none",)), context.catalog)
        packages = CondaSolver(context, "x86_64", version).solve("", [f"sysroot_linux-64 {version}.*", *_TOOLS])
        for package in packages:
            extract(fetch(package, Indexes(plan, context)), package.file_name, folder / package.name)
    root = folder / "sysroot_linux-64/x86_64-conda-linux-gnu/sysroot"
    for name in ("tmp", "bin", "usr/local"):
        (root / name).mkdir(exist_ok=True)
    for package in packages:
        if package.name != "sysroot_linux-64":
            run("cp", "-alfT", folder / package.name, root / "tools")
    for name, program in _TOOLS.values():
        (root / "bin" / name).symlink_to(f"/tools/bin/{program}")
    (root / "usr/local/cuda").symlink_to("/stack/cuda")
    return root


def python_on(root, image, *words):
    command = ("unshare", "--map-root-user", "--mount", "python", "-I", "-c", _CHROOT, *words)
    return in_sif(image, *command, flags=("--cleanenv", "--bind", f"{root}:/mnt"))


@pytest.fixture(scope="module")
def image_of(tmp_path_factory):
    """From the output folder that CUDAKILN_TEST_IMAGES names, or else built here."""
    given = os.environ.get("CUDAKILN_TEST_IMAGES")
    images = Path(given).absolute() if given else tmp_path_factory.mktemp("images")

    def find(cuda):
        if not given:
            cudakiln("build", "--base", "debian12", "--cuda", cuda, "--output", images, cwd=images)
        records = {path.parent: json.loads(path.read_text()) for path in sorted(images.glob("[!.]*/build.json"))}
        fitting = [each for each, record in records.items() if record["cuda"] == cuda and (each / "image.sif").exists()]
        assert fitting, f"{images} has no image of CUDA {cuda}"
        folder = max(fitting, key=lambda each: len(records[each]["frameworks"]))
        return folder / "image.sif", records[folder]["frameworks"]

    return find


@pytest.mark.parametrize(("cuda", "glibc"), [("11.8", "2.28"), ("11.8", "2.34"), ("12.8", "2.34"), ("13.0", "2.34")])
def test_the_frameworks_compute(cuda, glibc, image_of, tmp_path):
    (image, frameworks), root = image_of(cuda), glibc_root(glibc, tmp_path)
    seen = python_on(root, image, "-c", "import os; print(os.confstr('CS_GNU_LIBC_VERSION'))")
    assert seen.stdout.strip() == f"glibc {glibc}", seen.stderr

    names = [name for name in frameworks if name != "deepspeed"] + ["imports"]
    done = python_on(root, image, "/cudakiln/smoke/__main__.py", "--json", "--only", ",".join(names))
    checks = json.loads(done.stdout or "{}").get("checks", [])
    assert {check["name"]: check["status"] for check in checks} == dict.fromkeys(names, "pass"), (
        done.stdout or done.stderr
    )


def test_a_stack_fails_on_a_glibc_that_it_does_not_claim(image_of, tmp_path):
    done = python_on(glibc_root("2.28", tmp_path), image_of("12.8")[0], "-c", "import openmm")
    assert done.returncode and "version `GLIBC_2." in done.stderr
