import os

import pytest

from cudakiln.commands.targets import load_target
from cudakiln.host import targets
from cudakiln.model.errors import Refusal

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
