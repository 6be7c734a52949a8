"""One real matrix, on both engines, with a cell that is broken on purpose."""

import json
import re
import sys
import time
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest
from support.building import SMALL_NAME, SMALL_SPEC, cudakiln, cudakiln_environment, in_sif
from support.docker_daemon import docker_command, docker_daemon  # noqa: F401
from support.slurm import slurm  # noqa: F401

from cudakiln.matrix.plans import slurm_array

pytestmark = pytest.mark.image

FIRST, SHARING, UNFIT = (f"{SMALL_NAME}-r{driver}" for driver in (570, 580, 510))
MATRIX = {
    "driver": ["510", "570", "580"],
    "engine": ["apptainer", "docker"],
    "defaults": SMALL_SPEC,
    "include": [
        {"name": "broken", "files": {"/opt/state": "state"}, "commands": ["grep -x mended /opt/state"]},
        {"name": "older", "driver": "535", "variables": {"GREETING": "é $(id)"}},
    ],
}


def statuses(done):
    return {cell["name"]: cell["status"] for cell in json.loads(done.stdout)["cells"]}


@pytest.fixture(scope="module")
def site(tmp_path_factory, docker_daemon):  # noqa: F811
    folder = tmp_path_factory.mktemp("it's a $(site) é")
    (folder / "matrix.yaml").write_text(json.dumps(MATRIX))
    (folder / "state").write_text("broken\n")
    first = cudakiln("matrix", "matrix.yaml", "--build", "--jobs", "2", cwd=folder, check=False)
    reports = [(folder / f"images/matrix.summary.{kind}").read_text() for kind in ("md", "xml")]
    locks = sorted(path.name.removesuffix(".lock.yaml") for path in (folder / "matrix.locks").glob("*"))
    (folder / "state").write_text("mended\n")
    second = cudakiln("matrix", "matrix.yaml", "--build", "--jobs", "2", "--json", cwd=folder, check=False)
    return SimpleNamespace(folder=folder, first=first, reports=reports, locks=locks, second=second)


def test_one_failure_stops_nothing_else_and_each_summary_says_so(site):
    markdown, junit = site.reports
    expected = {"broken": "failed", "older": "built"}
    for suffix in ("", "-docker"):
        expected |= {UNFIT + suffix: "unfit", FIRST + suffix: "built", SHARING + suffix: "shared"}
    table = site.first.stdout.partition("\n\n")[0].splitlines()[1:]
    assert dict(line.split()[:2] for line in table) == expected, site.first.stdout
    assert site.first.returncode == 1
    assert site.first.stdout.endswith("2 unfit, 3 built, 2 shared, 1 failed.\n")
    assert dict(re.findall(r"^\| (\S+) \| ([a-z]+) \|", markdown, re.M)) == expected
    suite = ElementTree.fromstring(junit.encode())[0]
    assert [suite.get(count) for count in ("tests", "failures", "skipped")] == ["8", "1", "2"]
    assert "The step `user` failed" in suite.find("testcase[@name='broken']/failure").text
    assert site.locks == sorted(name for name, status in expected.items() if status in ("built", "shared"))


def test_a_rerun_builds_only_what_is_left(site):
    assert site.second.returncode == 0, site.second.stdout
    found = statuses(site.second)
    assert [name for name, status in found.items() if status == "built"] == ["broken"]
    assert [found[name] for name in (FIRST, f"{FIRST}-docker", "older")] == ["unchanged"] * 3


def test_each_cell_has_an_image_under_its_own_name(site):
    images = site.folder / "images"
    assert (images / SHARING).resolve() == (images / FIRST).resolve() != (images / "older").resolve()
    assert in_sif(images / "older/image.sif", "printenv", "GREETING").stdout == "é $(id)\n"
    run = docker_command("run", "--rm", "--network=none", f"cudakiln:{SHARING}", "nvcc", "--version")
    assert "release 12.8" in run.stdout


def test_a_system_upgrade_moves_the_base_alone_and_says_so(site, tmp_path):
    (tmp_path / "matrix.yaml").write_text(json.dumps({"driver": "570", "defaults": SMALL_SPEC}))
    current = (site.folder / f"matrix.locks/{FIRST}.lock.yaml").read_text()
    lock = tmp_path / f"matrix.locks/{FIRST}.lock.yaml"
    lock.parent.mkdir()
    lock.write_text(re.sub(r"sha256:\w{64}", "sha256:" + "0" * 64, current))
    assert statuses(cudakiln("matrix", "matrix.yaml", "--lock", "--json", cwd=tmp_path)) == {FIRST: "unchanged"}
    done = cudakiln("matrix", "matrix.yaml", "--lock", "--upgrade-system", cwd=tmp_path)
    assert re.findall(r"^  [~+-] (\S+)", done.stdout, re.M) == ["base"]
    assert lock.read_text() == current


@pytest.mark.full
def test_a_job_array_builds_each_share_once(site, slurm):  # noqa: F811
    flags = ("--only", f"{SHARING},older", "--locked", "--output", "array's $HOME")
    script = site.folder / "array.sh"
    script.write_text(cudakiln("matrix", "matrix.yaml", "--format", "slurm", *flags, cwd=site.folder).stdout)
    # The script, not the submitter's environment or folder, says where things are.
    job = slurm.batch(script, cwd="/", env=cudakiln_environment(CUDAKILN_CACHE_DIR="/nonexistent/cache"))
    assert job.code == 0, job.output
    output = site.folder / "array's $HOME"
    for shard, totals in ((1, "1 built, 1 shared."), (2, "1 built.")):
        assert totals in (output / f"matrix-{shard}-of-2.summary.md").read_text().splitlines()
    assert all(json.loads((output / name / "build.json").read_text())["tested"] for name in (SHARING, "older"))


def test_an_arrays_tasks_agree_on_when_the_upgrade_began(slurm, catalog, tmp_path):  # noqa: F811
    command = [sys.executable, "-c", "import os; print(os.environ['CUDAKILN_UPGRADE_SINCE'])", "--upgrade-system"]
    (tmp_path / "array.sh").write_text(slurm_array(2, 1, command, str(tmp_path), {}, catalog))
    before = int(time.time())
    first, second = map(int, slurm.batch(tmp_path / "array.sh").output.split())
    assert before <= first == second <= time.time()
