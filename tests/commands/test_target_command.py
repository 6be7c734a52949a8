import json
import os
import sys

import pytest
from support.building import ROOT, cudakiln
from support.slurm import start_slurm

from cudakiln.host import targets
from cudakiln.model.errors import Refusal
from cudakiln.workflows.targets import load_target

A100 = {"name": "NVIDIA A100 80GB PCIe", "capability": "8.0"}


@pytest.fixture
def host(monkeypatch, tmp_path):
    """A host with no programs and no driver, until the test writes them."""
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(targets, "DRIVER_FOLDER", tmp_path / "proc")

    def install(name, script):
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)

    return install


def test_a_paste_is_saved_and_found_by_name(kiln, tmp_path, catalog):
    (tmp_path / "smi.txt").write_text("NVIDIA A100 80GB PCIe, 510.85.02\r\n", encoding="utf-16")
    assert kiln("target", "smi.txt", "--save", "north").code == 0
    found = kiln("target", "north", "--json").json
    assert (found["driver"], found["gpus"]) == ("510.85.02", [A100])
    assert load_target("north", catalog).driver == "510.85.02"
    assert "Did you mean north?" in kiln("target", "nort").stderr


def test_a_name_stays_in_its_folder(kiln, tmp_path):
    (tmp_path / "smi.txt").write_text("Tesla T4, 510.85.02")
    assert kiln("target", "smi.txt", "--save", "../north").code == 2
    assert not (tmp_path / "config").exists()


def test_a_failed_nvidia_smi_gives_nothing_to_save_or_plan_for(kiln, tmp_path, catalog):
    (tmp_path / "smi.txt").write_text("Failed to initialize NVML: Unknown Error")
    found = kiln("target", "smi.txt", "--json")
    assert (found.json["driver"], found.json["gpus"]) == (None, [])
    assert "No driver was found" in found.stderr
    assert kiln("target", "smi.txt", "--save", "north", "--json").json["error"]["cause"] == "no-driver-visible"
    with pytest.raises(Refusal, match="no driver"):
        load_target("smi.txt", catalog)


def test_this_host_with_a_driver_that_lacks_compute_cap(kiln, host):
    host("nvidia-smi", 'case $1 in *compute_cap*) exit 2;; esac; echo "NVIDIA A100 80GB PCIe, 470.57.02"')
    host("singularity", "echo singularity version 3.5.3")
    found = kiln("target", "--json").json
    assert (found["driver"], found["gpus"]) == ("470.57.02", [A100])
    assert (found["kernel"], found["singularity"]) == (os.uname().release, "singularity version 3.5.3")


def test_this_host_without_nvidia_smi(kiln, host, tmp_path):
    assert kiln("target", "--json").json["driver"] is None
    (tmp_path / "proc/gpus/0").mkdir(parents=True)
    (tmp_path / "proc/version").write_text("NVRM version: NVIDIA UNIX x86_64 Kernel Module  550.54.15  Tue\n")
    (tmp_path / "proc/gpus/0/information").write_text("Model: \t NVIDIA A100 80GB PCIe\n")
    found = kiln("target", "--json").json
    assert (found["driver"], found["gpus"]) == ("550.54.15", [A100])


def test_a_target_that_version_1_saved_opens_whole(kiln):
    found = kiln("target", ROOT / "tests/formats/v1/target.yaml", "--json").json
    assert (found["version"], found["driver"], found["partitions"]) == (2, "510.85.02", [])
    assert [gpu["capability"] for gpu in found["gpus"]] == ["8.0", "7.0"]
    assert found["singularity"].endswith("3.9.5")


@pytest.mark.slow
def test_slurm_is_asked_for_each_partitions_driver(tmp_path):
    # The cluster is real, and its GPUs are not.
    (tmp_path / "nvidia-smi").write_text(
        '#!/bin/sh\nif [ "$SLURMD_NODENAME" = node1 ]; then echo "Tesla V100-SXM2-32GB, 535.104.05"\n'
        'else echo "NVIDIA H100 80GB HBM3, 580.65.06"; fi\n'
    )
    (tmp_path / "nvidia-smi").chmod(0o755)
    variables = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}", "CUDAKILN_CONFIG_DIR": str(tmp_path)}
    with start_slurm(nodes=2, gpus=1, isolated=True, types=("v100", "h100")) as cluster:

        def target(*words):
            done = cluster.run(sys.executable, "-m", "cudakiln", "target", "--json", *words, env=variables)
            assert done.returncode == 0, done.stderr
            return json.loads(done.stdout), done.stderr

        def drivers(found):
            return {each["name"]: (each["driver"], len(each["gpus"])) for each in found["partitions"]}

        found, _ = target("--slurm", "--save", "north")
        assert drivers(found) == {"v100": ("535.104.05", 1), "h100": ("580.65.06", 1), "main": ("535.104.05", 2)}
        assert (found["driver"], found["kernel"], "pmi2" in found["mpi"]) == ("535.104.05", os.uname().release, True)
        assert target("north")[0] == found
        shares = {
            (each["cpus_per_gpu"], each["megabytes_per_gpu"], bool(each["fabric"])) for each in found["partitions"]
        }
        assert (shares, found["site"]["partition"]) == ({(16, 225 << 10, True)}, None)

        cluster.run("scontrol", "update", "NodeName=node2", "State=DRAIN", "Reason=test")
        found, said = target("--slurm", "--partition", "h100", "--wait", "1")
        assert (found["driver"], found["gpus"]) == (None, [{"name": "h100", "capability": "9.0"}])
        assert "the driver of h100 (gpu:h100:1) is unknown" in said
        assert not cluster.run("squeue", "-h").stdout

        for words in (["scontrol", "show", "node"], ["sinfo", "-o", "%P %N %G"]):
            (tmp_path / "paste").write_text(cluster.run(*words).stdout)
            assert drivers(target(tmp_path / "paste")[0]) == {"v100": (None, 1), "h100": (None, 1), "main": (None, 2)}


@pytest.mark.slow
def test_a_cluster_that_counts_no_gpus_is_asked_without_gres(tmp_path):
    (tmp_path / "nvidia-smi").write_text('#!/bin/sh\necho "NVIDIA GH200 120GB, 570.86.15"\n')
    (tmp_path / "nvidia-smi").chmod(0o755)
    with start_slurm(isolated=True, partitions=["gh"]) as cluster:
        for words in (["--partition=gh"], ["--site=vista"]):
            variables = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "CUDAKILN_CONFIG_DIR": tmp_path}
            found = json.loads(
                cluster.cudakiln("target", "--slurm", "--json", *words, cwd=tmp_path, **variables).stdout
            )
            site = found["site"]
            assert (found["driver"], site["gpu_request"], site["partition"]) == ("570.86.15", "none", "gh")


def test_a_pbs_login_node_is_read_through_pbsnodes(kiln, host):
    host("pbsnodes", "echo g1; echo '  queue = gpu_a100'; echo '  resources_available.ngpus = 4'")
    found = kiln("target", "--slurm", "--json").json
    assert (found["site"]["scheduler"], found["gpus"][0]["capability"]) == ("pbs", "8.0")


@pytest.mark.full
@pytest.mark.parametrize("frameworks", ["none", "torch"])
def test_one_image_serves_a_v100_on_535_and_an_h100_on_580(tmp_path, frameworks):
    (tmp_path / "old.txt").write_text("Tesla V100-SXM2-32GB, 535.104.05\n")
    (tmp_path / "new.txt").write_text("NVIDIA H100 80GB HBM3, 580.65.06\n")
    flags = ["--target=old.txt", "--target=new.txt", "--base=debian12", "--toolkit=minimal", "--json"]
    flags.append(f"--frameworks={frameworks}")
    plan, lock, built = (json.loads(cudakiln(step, *flags, cwd=tmp_path).stdout) for step in ("plan", "lock", "build"))
    for each in (plan, built):
        assert (each["architectures"], each["cuda"][:3], each["min_driver"] < "535") == (["7.0", "9.0"], "12.", True)
    assert built["tested"] and lock["cuda"] == built["cuda"]
    # torch's public function answers only where there is a GPU.
    asking = {"none": "nvcc --list-gpu-code", "torch": "python -c 'import torch; print(torch._C._cuda_getArchFlags())'"}
    assert {"sm_70", "sm_90"} <= set(cudakiln("run", "sh", "-c", asking[frameworks], cwd=tmp_path).stdout.split())
