"""A target's site, and what `pbsnodes` and `scontrol` say of a GPU's share of its node."""

import json
import os
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cudakiln.cluster.target import dump_target, read_target
from cudakiln.formats.text import decode
from cudakiln.host.folders import cache_folder
from cudakiln.host.targets import FABRIC_SCRIPT
from cudakiln.model.errors import Refusal
from cudakiln.model.site import SITES

PBS = """\
$ pbsnodes -a
g01
     Mom = g01.example.org
     ntype = PBS
     resources_available.gputype = A100
     resources_available.mem = 527672492kb
     resources_available.ncpus = 64
     resources_available.ngpus = 4
     resources_assigned.ngpus = 1

c01
     queue = cpu
     resources_available.ncpus = 128
     resources_available.ngpus = 0

g02
     resources_available.Qlist = short,gpu_v100
     resources_available.mem = 200gb
     resources_available.ncpus = 24
     resources_available.ngpus = 2

g03
     resources_available.gpu_type = mi300a
     resources_available.ngpus = 4
"""
PBS_JSON = {
    "nodes": {
        "g01": {
            "resources_assigned": {"ngpus": 1, "ncpus": 2},
            "resources_available": {"gpu_type": "a100,a100_40gb", "mem": "512gb", "ncpus": 64, "ngpus": 4},
            "queue": "main",
        },
        "c01": {"resources_available": {"ncpus": 128}},
    }
}
PBS_TABLE = """\
                                                        mem       ncpus   nmics   ngpus
vnode           state           njobs   run   susp      f/t        f/t     f/t     f/t   jobs
--------------- --------------- ------ ----- ------ ------------ ------- ------- ------- -------
g01             job-busy             1     1      0   12gb/512gb    0/64     0/0     0/4 12
c01             free                 0     0      0  256gb/256gb 128/128     0/0     0/0 --
"""
TORQUE = """\
n1
     np = 32
     ntype = cluster
     status = opsys=linux,physmem=268435456kb,ncpus=32
     gpus = 2
     gpu_status = gpu[1]=gpu_id=0000:84:00.0;gpu_product_name=Tesla T4;gpu_mode=Default,driver_ver=535.104.05
"""
SCONTROL = """\
NodeName=a CPUEfctv=124 CPUTot=128 Gres=gpu:a100:4(S:0-1)
    RealMemory=512000 MemSpecLimit=12000 ThreadsPerCore=2 Partitions=big,all
NodeName=b CPUTot=16 Gres=gpu:t4:1,gpu:2080ti:1,shard:8 RealMemory=1 ThreadsPerCore=1 Partitions=small,all
"""


def read(text, catalog):
    return read_target(text, "the text", catalog).target


def shares(target):
    return {
        each.name: (each.gpus[0].capability, each.cpus_per_gpu, each.megabytes_per_gpu and each.megabytes_per_gpu >> 10)
        for each in target.partitions
    }


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (PBS, {"a100": ("8.0", 16, 113), "short": ("7.0", 12, 90), "gpu_v100": ("7.0", 12, 90)}),
        (json.dumps(PBS_JSON, indent=4), {"main": ("8.0", 16, 115)}),
        (PBS_TABLE, {"nodes": (None, 16, 115)}),
        (TORQUE, {"tesla-t4": ("7.5", 16, 115)}),
    ],
)
def test_pbsnodes_gives_cards_and_shares_however_it_was_saved(catalog, text, expected):
    target = read(text, catalog)
    assert (shares(target), target.site.scheduler) == (expected, "pbs")
    assert target.driver == ("535.104.05" if text == TORQUE else None)
    assert read(dump_target(target, catalog), catalog) == target
    assert read(decode(text.replace("\n", "\r\n").encode("utf-16")), catalog) == target
    assert read("".join(f"> {line}\n" for line in text.splitlines()), catalog) == target


@given(st.lists(st.sampled_from([*(PBS + PBS_TABLE + TORQUE + SCONTROL).split(" "), "\n", "site:"])))
def test_any_mixture_is_refused_or_reads_back(catalog, words):
    try:
        target = read(" ".join(words), catalog)
    except Refusal:
        return
    assert shares(read(dump_target(target, catalog), catalog)) == shares(target)


def test_a_gpus_share_is_whole_cores_of_what_jobs_may_have(catalog):
    found = shares(read(SCONTROL, catalog))
    assert found == {"big": ("8.0", 30, 109), "small": ("7.5", 8, None), "all": ("8.0", 8, 109)}


@pytest.mark.parametrize(
    ("files", "fabric"),
    [
        ({}, "ethernet"),
        ({"mlx5_0/ports/1/state": "1: DOWN", "mlx5_0/ports/1/link_layer": "InfiniBand"}, "ethernet"),
        ({"mlx5_0/ports/1/state": "4: ACTIVE", "mlx5_0/ports/1/link_layer": "InfiniBand"}, "infiniband"),
        ({"mlx5_0/ports/1/state": "4: ACTIVE", "mlx5_0/ports/1/link_layer": "Ethernet"}, "roce"),
        ({"rdmap16s27/ports/1/state": "4: ACTIVE", "rdmap16s27/device/uevent": "DRIVER=efa\n"}, "efa"),
        ({"../cxi/cxi0": ""}, "slingshot"),
    ],
)
def test_a_node_names_its_fabric(catalog, tmp_path, files, fabric):
    for name, text in files.items():
        path = (tmp_path / "sys/class/infiniband" / name).resolve()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    script = FABRIC_SCRIPT.replace(" /sys", " sys").replace(" /dev", " dev")
    said = subprocess.run(["sh", "-c", script], cwd=tmp_path, capture_output=True, text=True).stdout
    assert read(f"Tesla T4, 535.104.05\n{said}", catalog).site.fabric == fabric


def test_every_shipped_site_says_where_it_is_from_and_plans(kiln, catalog):
    for name, site in catalog.read(SITES).items():
        assert site.title and site.evidence and site.source, name
        saved = kiln("target", "--site", name, "--save", name)
        assert "has not been run there" in saved.stderr and f"site: {name}\n" in saved.stdout
    plan = kiln("plan", "--target", "vista", "--json").json
    assert (plan["arch"], plan["architectures"]) == ("aarch64", ["9.0"])


def test_the_nodes_own_cards_win_over_the_entrys(kiln, tmp_path):
    (tmp_path / "smi.txt").write_text("NVIDIA A40, 550.54.15")
    found = kiln("target", "smi.txt", "--site", "Delta", "--json").json
    assert (found["gpus"][0]["capability"], found["driver"], found["site"]["name"]) == ("8.6", "550.54.15", "delta")


def test_a_file_changes_an_entry_and_keeps_only_the_change(catalog):
    target = read("site: {name: polaris, partition: demand, modules: [], plugin: {default: yes}}", catalog)
    site = target.site
    assert (site.partition, site.modules, site.launcher, site.plugin.default) == ("demand", (), "pals", True)
    assert site.plugin.libraries == catalog.read(SITES)["polaris"].plugin.libraries
    assert "launcher" not in dump_target(target, catalog)
    assert read(dump_target(target, catalog), catalog) == target


@pytest.mark.parametrize(
    ("site", "said"),
    [
        ("perlmuter", "Did you mean perlmutter?"),
        ("{qoss: a}", "Did you mean qos?"),
        ("{account: mine}", "unknown key 'account'"),
        ("{binds: ['/a/$(touch x)']}", "site.binds"),
        ('{directives: ["--exclusive\\ntouch x"]}', "site.directives"),
        ("{resources: ['select={node}']}", "site.resources"),
        ("{variables: {'A;b': 1}}", "a variable's name"),
        ("[vista]", "is a list"),
    ],
)
def test_a_wrong_site_is_refused_by_its_key(catalog, site, said):
    with pytest.raises(Refusal) as caught:
        read(f"site: {site}\n", catalog)
    assert said in f"{caught.value.message} {caught.value.fix}"


def test_an_overlay_adds_a_site(kiln, tmp_path):
    (tmp_path / "definitions").mkdir()
    (tmp_path / "definitions/sites.yaml").write_text("north: {gpus: L40S, qos: long}")
    found = kiln("target", "--site", "north", "--overlay", tmp_path, "--json").json
    assert (found["site"]["qos"], found["gpus"][0]["capability"]) == ("long", "8.9")


def test_the_account_stays_out_of_the_target(kiln, tmp_path):
    assert "m1234" not in kiln("target", "--site", "perlmutter", "--account", "m1234", "--save", "nersc").stdout
    holders = [path.name for path in tmp_path.rglob("*.yaml") if "m1234" in path.read_text()]
    assert holders == ["accounts.yaml"]


@pytest.mark.parametrize("is_used", [False, True])
def test_the_cache_leaves_a_small_home_unless_it_is_in_use(kiln, monkeypatch, tmp_path, is_used):
    monkeypatch.delenv("CUDAKILN_CACHE_DIR")
    monkeypatch.delenv("SCRATCH", raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "home"))
    kiln("target", "--site", "vista", "--save", "elsewhere")
    assert cache_folder() == tmp_path / "home/cudakiln"
    if is_used:
        os.makedirs(tmp_path / "home/cudakiln/tools")
    monkeypatch.setenv("SCRATCH", str(tmp_path))
    assert "homes here are small" in kiln("target", "--site", "vista", "--save", "there").stderr
    assert cache_folder() == tmp_path / ("home/cudakiln" if is_used else "cudakiln-cache")
