"""Each shipped stack on the real glibc of the Rocky releases that it claims.

conda-forge's sysroot packages hold AlmaLinux's builds of the glibc of Enterprise Linux 8 and 9.
"""

import json
import os
from pathlib import Path

import pytest
from support.building import cudakiln, in_sif
from support.debian_files import shared_context

from cudakiln.model.spec import Spec
from cudakiln.plan.planner import make_plan
from cudakiln.resolve.conda import CondaSolver, extract
from cudakiln.resolve.fetch import fetch
from cudakiln.resolve.indexes import Indexes

pytestmark = pytest.mark.full

# The image's own folders and variables, with nothing else of its base.
_CHROOT = """
root=$1; shift
for folder in toolkit stack cudakiln dev proc sys; do
    mkdir -p "$root/$folder" && mount --rbind "/$folder" "$root/$folder"
done
HOME=/tmp TMPDIR=/tmp USER=tester exec /usr/sbin/chroot "$root" /stack/bin/python -I -B "$@"
"""


def glibc_root(version, folder):
    with shared_context() as context:
        plan = make_plan(Spec(frameworks=("none",)), context.catalog)
        solution = CondaSolver(context, "x86_64", version).solve("", [f"sysroot_linux-64 {version}.*"])
        package = next(each for each in solution if each.name == "sysroot_linux-64")
        extract(fetch(package, Indexes(plan, context)), package.file_name, folder / "sysroot")
    root = folder / "sysroot/x86_64-conda-linux-gnu/sysroot"
    for name in ("tmp", "usr/local"):
        (root / name).mkdir(exist_ok=True)
    (root / "usr/local/cuda").symlink_to("/stack/cuda")
    return root


def python_on(root, image, *words):
    command = ("unshare", "--map-root-user", "--mount", "sh", "-ec", _CHROOT, "sh", "/mnt", *words)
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
    assert {check["name"]: check["status"] for check in checks} == dict.fromkeys(names, "pass"), checks or done.stderr


def test_a_stack_fails_on_a_glibc_that_it_does_not_claim(image_of, tmp_path):
    done = python_on(glibc_root("2.28", tmp_path), image_of("12.8")[0], "-c", "import openmm")
    assert done.returncode and "GLIBC_2.3" in done.stderr
