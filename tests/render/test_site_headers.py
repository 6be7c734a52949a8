"""Each site's header and script as text, with no image."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from cudakiln.catalog import SHIPPED, Catalog
from cudakiln.model.errors import Refusal
from cudakiln.model.site import SITES, Site
from cudakiln.render import jobs
from cudakiln.render.job_fabric import fabric_of
from cudakiln.render.job_options import read_options

CATALOG = Catalog()
ENTRIES = CATALOG.read(SITES)
RECORD = {
    "name": "lab",
    "arch": "x86_64",
    "python": "3.12",
    "min_driver": "525.60.13",
    "gpus": [],
    "capabilities": {"min": "7.0", "max": "12.0"},
    "architectures": ["7.0", "8.0", "9.0", "12.0"],
    "frameworks": {"torch": "2.8.0"},
    "compat": None,
    "infiniband": True,
    "deepspeed_ops": [],
    "compiled": [],
}


def options(site=None, scripts="", **values):
    given = {"command": "true", "site": site} | {name.replace("_", "-"): value for name, value in values.items()}
    return read_options(given, Path("/project"), Path("/home/me"), ENTRIES[site] if site else Site(), scripts)


def script(site=None, record=None, **values):
    chosen = options(site, **values)
    pushed = "example.org/lab:1" if chosen.engine in ("shifter", "podman-hpc") else None
    image = jobs.Image(Path("/lab.sif"), RECORD | (record or {}), certificates=Path("/ca.pem"), pushed=pushed)
    return (jobs.pbs_script if chosen.format == "pbs" else jobs.slurm_script)(image, chosen, CATALOG)


def header(site=None, **values):
    return " ".join(re.findall(r"(?m)^#(?:SBATCH|PBS) (.*)", script(site, **values)))


@pytest.mark.parametrize(
    ("site", "expected"),
    [
        (
            "polaris",
            "-l select=2:system=polaris -l place=scatter -l filesystems=home:eagle -l walltime=01:00:00 -q debug -A a1",
        ),
        ("derecho", "-l select=2:ncpus=64:mpiprocs=4:ngpus=4 -l walltime=01:00:00 -q main -A a1"),
        ("gadi", "-l ncpus=96 -l ngpus=8 -l mem=720gb -l walltime=01:00:00 -q gpuvolta -P a1"),
        ("abci", "-l select=2:mpiprocs=4 -l walltime=01:00:00 -q rt_HF -P a1"),
        (None, "-l select=2:ncpus=16:mpiprocs=4:ngpus=4:mem=128gb -l place=scatter -A a1"),
    ],
)
def test_each_pbs_site_is_asked_in_its_own_way(site, expected):
    assert header(site, format="pbs", nodes="2", gpus_per_node="4", account="a1") == f"-N lab {expected} -j oe"


@pytest.mark.parametrize(
    ("site", "values", "present", "absent"),
    [
        ("polaris", {"nodes": "3", "time": "1-2"}, "walltime=26:00:00 -q capacity", "debug"),
        ("derecho", {"gpus_per_node": "0", "array": "0-9%2"}, "-J 0-9%2 -r y", "ngpus"),
        (None, {"gpu_request": "none", "memory": "none"}, "--cpus-per-task=4", "gpu|--mem"),
        (None, {"gpu_request": "gpus-per-node", "gpu_type": "a100"}, "--gpus-per-node=a100:1", "gres"),
        (None, {"directive": ["#SBATCH --gres=nvme:9", "mem-per-gpu=9G"]}, "gpu:1,nvme:9 --mem-per-gpu=9G", "--mem="),
        ("perlmutter", {"qos": "shared", "log": "~/a b/%j"}, '--output="/home/me/a b/%j"', "regular"),
        ("marenostrum5", {"gpus_per_node": "4", "ranks_per_node": "3"}, "--cpus-per-task=27", "--mem"),
    ],
)
def test_the_users_options_change_the_header(site, values, present, absent):
    assert present in header(site, **values) and not re.search(absent, header(site, **values))


@pytest.mark.parametrize(
    ("site", "values", "said"),
    [
        ("vista", {"gpus_per_node": "4"}, "gives a job 1"),
        ("trillium", {"gpus_per_node": "2"}, "1, 4"),
        ("marenostrum5", {"cpus_per_rank": "4"}, "under 20"),
        ("polaris", {"format": "slurm"}, "runs pbs"),
        ("polaris", {"memory": "9G"}, "the queue decides"),
        ("polaris", {"nodes": "600"}, "No queue"),
        ("derecho", {"requeue": True}, "--requeue"),
        ("derecho", {"array": "1,4"}, "one range"),
        ("derecho", {"engine": "pyxis"}, "Slurm's"),
        (None, {"format": "pbs", "nodes": "2", "record": {"mpi": "mpich"}}, "alone"),
        (None, {"fabric": "on"}, "names a fast fabric"),
        (None, {"pushed": "example.org/a"}, "--engine"),
        (None, {"directive": ["--a\ntouch x"]}, "--directive"),
        (None, {"log": 'a"b'}, "--log"),
        (None, {"idle_starts": "2"}, "--requeue"),
        (None, {"nodes": "2", "scripts": "cd a\n/stack/bin/deepspeed train.py"}, "separate training"),
    ],
)
def test_what_a_site_would_refuse_is_refused_here(site, values, said):
    with pytest.raises(Refusal) as caught:
        script(site, **values)
    assert said in f"{caught.value.message} {caught.value.fix}"


def test_the_plugin_is_the_default_only_where_it_is_documented_and_needed():
    def has_plugin(site, **values):
        return bool(fabric_of(options(site, **{"nodes": "2"} | values), CATALOG).defaults)

    batch_sites = [name for name, site in ENTRIES.items() if site.scheduler != "htcondor"]
    assert list(filter(has_plugin, batch_sites)) == ["alps", "aws", "isambard-ai", "perlmutter"]
    assert has_plugin("polaris", fabric="on") and not has_plugin("alps", fabric="off")
    assert not has_plugin("alps", nodes="1")
    assert "export CUDAKILN_FABRIC=slingshot\n" in script("polaris", nodes="2")
    assert "export CUDAKILN_FABRIC=off\nexport NCCL_NET=Socket\n" in script("polaris", nodes="2", fabric="off")


def test_every_sites_script_passes_shellcheck(tmp_path):
    shapes = {}
    for name, site in ENTRIES.items():
        if site.scheduler != "htcondor":
            text = script(name, nodes="2", fabric="on" if site.fabric else None)
            # One for each scheduler, engine and way in for the fabric.
            shapes[site.launcher, site.scheduler, site.engine, "site-libraries" in text, "adapt" in text] = text
    texts = [*shapes.values(), script("perlmutter", engine="podman-hpc"), script("derecho", record={"mpi": "mpich"})]
    for number, text in enumerate(texts):
        (tmp_path / str(number)).write_text(text)
    words = [Path(sys.executable).with_name("shellcheck"), "--format=gcc", *map(str, range(len(texts)))]
    done = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_no_sites_name_is_in_the_code():
    names = re.compile(rf"\b(?:{'|'.join(set(ENTRIES) - {'aws', 'delta'})})\b", re.I)
    files = [*(SHIPPED / "src").rglob("*.py"), *(SHIPPED / "templates/jobs").rglob("*.sh")]
    assert [file.name for file in files if names.search(file.read_text())] == []
