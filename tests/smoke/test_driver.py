import os
from pathlib import Path

import pytest
from tiny_libraries import write

from cudakiln.smoke.driver import judge
from cudakiln.smoke.node import Node, read_node
from cudakiln.smoke.outcome import Failure, Skip

pytestmark = pytest.mark.slow

NO_LIBRARY = {"library": None, "load_error": "libcuda.so.1: cannot open shared object file: No such file or directory"}
NO_DEVICE = {"library": "/usr/lib/libcuda.so.1", "error": 100, "gpus": []}
TARGET = {"gpus": [{"name": "A100", "capability": "8.0"}]}


def test_a_fitting_driver_passes_with_its_gpus(smoke, driver):
    run = smoke("--json", "--only", "driver", "--require-gpu", **driver(gpus="A100:8.0,A100:8.0,T4:7.5"))
    assert run.code == 0
    assert run["driver"]["detail"] == "driver 535.104.05 (CUDA 12.2); 2 x A100 (8.0), 1 x T4 (7.5)"


def test_an_older_driver_of_the_same_major_passes_with_remarks(smoke, driver):
    run = smoke("--json", "--only", "driver", image={"nvrtc": "12.1"}, **driver("525.85.12", 12000))
    assert run["driver"]["status"] == "pass"
    assert "minor-version compatibility" in run["driver"]["detail"]
    assert "NVRTC 12.1 is too new" in run["driver"]["detail"]


def test_a_compat_library_is_named(smoke, driver):
    assert "forward compatibility" in smoke("--json", "--only", "driver", **driver(folder="compat"))["driver"]["detail"]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"version": "510.85.02", "cuda": 11060}, "driver-too-old"),
        ({"version": "525.50", "cuda": 12000}, "driver-too-old"),
        ({"gpus": "A100:8.0,P100:6.0"}, "gpu-arch-unsupported"),
        ({"gpus": "B200:10.0"}, "toolkit-too-old-for-gpu"),
        ({"TEST_ERROR": 34}, "stub-libcuda-at-runtime"),
        ({"TEST_ERROR": 35}, "driver-too-old"),
        ({"TEST_ERROR": 222}, "ptx-too-new"),
        ({"TEST_ERROR": 802}, "fabric-manager-not-ready"),
        ({"TEST_ERROR": 803}, "driver-library-mismatch"),
        ({"TEST_ERROR": 804}, "forward-compat-unsupported"),
        ({"TEST_ERROR": 804, "TEST_CALL": "cuDeviceGetCount"}, "forward-compat-unsupported"),
        ({"TEST_ERROR": 999}, "no-driver-visible"),
        ({"TEST_ERROR": "crash"}, "check-crashed"),
    ],
)
def test_each_fault_gets_its_cause(smoke, driver, settings, cause):
    run = smoke("--json", "--only", "driver,link-gpu", **driver(**settings))
    assert (run.code, run["driver"]["status"], run["driver"]["cause"]) == (1, "fail", cause)
    assert run["driver"]["fix"]
    assert run["link-gpu"]["status"] == "skip"


def test_the_fix_comes_from_the_image(smoke, driver):
    assert smoke("--json", "--only", "driver", **driver(TEST_ERROR=803))["driver"]["fix"] == "Reboot the node."


def test_a_hang_fails_alone(smoke, driver):
    run = smoke("--json", "--only", "driver,torch", "--timeout", 1, **driver(TEST_ERROR="hang"))
    assert (run["driver"]["cause"], run["torch"]["status"]) == ("check-timed-out", "skip")


def test_a_gpu_check_alone_reports_the_drivers_failure(smoke, driver):
    run = smoke("--json", "--only", "link-gpu", **driver(TEST_ERROR=803))
    assert (run.code, run["link-gpu"]["cause"]) == (1, "driver-library-mismatch")


def test_no_device_skips_unless_a_gpu_is_required(smoke, driver, no_gpu):
    variables = driver(TEST_ERROR=100)
    assert smoke("--json", "--only", "driver", **variables)["driver"]["status"] == "skip"
    run = smoke("--json", "--only", "torch", "--skip", "driver", "--require-gpu", **variables)
    assert (run.code, run["driver"]["cause"]) == (1, "no-driver-visible")


def test_a_real_driver_library_finds_no_device(smoke, no_gpu):
    library = os.environ.get("CUDAKILN_TEST_LIBCUDA")
    if not library:
        pytest.skip("set CUDAKILN_TEST_LIBCUDA to a real libcuda.so.1")
    # As the real root, the library makes /dev/nvidiactl and leaves it there.
    settings = {"LD_LIBRARY_PATH": Path(library).absolute().parent, "under": [] if os.geteuid() else ["unshare", "-r"]}
    check = smoke("--json", "--only", "driver", **settings)["driver"]
    assert check["status"] == "skip"
    assert f"{Path(library).resolve()} loads, but finds no device (error 100)" in check["detail"]
    assert smoke("--only", "driver", "--require-gpu", **settings).code == 1


@pytest.mark.parametrize("settings", [{"gpus": "RTX 4090:8.9"}, {"gpus": "B200:10.0"}, {"TEST_ERROR": 803}])
def test_a_builders_other_gpu_never_fails(smoke, driver, settings):
    run = smoke("--json", "--builder", "--only", "driver,link-gpu", image=TARGET, **driver(**settings))
    assert (run.code, run["driver"]["status"], run["link-gpu"]["status"]) == (0, "skip", "skip")
    assert "builder" in run["link-gpu"]["detail"]


@pytest.mark.parametrize(("image", "status"), [(TARGET, "fail"), ({}, "skip")])
def test_a_builders_gpu_counts_only_when_it_is_the_targets(smoke, driver, image, status):
    # There is no nvcc, so the check itself fails.
    run = smoke("--json", "--builder", "--only", "link-gpu", image=image, **driver())
    assert run["link-gpu"]["status"] == status


@pytest.mark.parametrize(
    ("cause", "framework", "status"),
    [("cuda-home-invalid", None, "skip"), ("cuda-home-invalid", "jax", "fail"), ("ptx-too-new", None, "fail")],
)
def test_only_a_matching_limit_excuses_a_failure(smoke, driver, cause, framework, status):
    limits = [{"cause": cause, "message": "as foretold", "framework": framework}]
    check = smoke("--json", "--only", "link-gpu", image={"limits": limits}, **driver())["link-gpu"]
    assert check["status"] == status
    assert ("as foretold" in check["detail"]) == (status == "skip")


@pytest.mark.parametrize(("visible", "own"), [({}, "1"), ({"CUDA_VISIBLE_DEVICES": "4,6"}, "6")])
def test_ranks_on_one_node_keep_to_their_own_gpu(smoke, driver, tmp_path, visible, own):
    write(tmp_path / "cuda/bin/nvcc", '#!/bin/sh\necho "error: saw $CUDA_VISIBLE_DEVICES"; exit 1', 0o755)
    rank = {"RANK": 1, "WORLD_SIZE": 2, "LOCAL_RANK": 1, "LOCAL_WORLD_SIZE": 2}
    run = smoke("--json", "--only", "link-gpu", **driver(gpus="A100:8.0,A100:8.0"), **rank, **visible)
    assert run["link-gpu"]["detail"].endswith(f"saw {own}")


def test_nccl_skips_on_one_gpu_even_when_a_gpu_is_required(smoke, driver):
    run = smoke("--json", "--only", "nccl-gpu", "--require-gpu", image={"frameworks": {"torch": "2.4.1"}}, **driver())
    assert (run.code, run["nccl-gpu"]["status"]) == (0, "skip")


@pytest.mark.parametrize("probe", [NO_LIBRARY, NO_DEVICE])
@pytest.mark.parametrize(("engine", "flag"), [("apptainer", "--nv"), ("docker", "--gpus all"), (None, "--nv")])
def test_gpus_that_were_not_passed_in_fail_with_the_engines_flag(probe, engine, flag):
    with pytest.raises(Failure) as caught:
        judge(probe, Node("535.104.05", has_gpus=True, engine=engine), {})
    assert caught.value.cause == "no-driver-visible"
    assert flag in caught.value.fix


@pytest.mark.parametrize(("flags", "code"), [([], 1), (["--builder"], 0)])
def test_a_gpu_node_without_nv_fails_unless_it_is_a_builder(smoke, tmp_path, no_gpu, flags, code):
    write(tmp_path / "nvidia/version", "NVRM version: NVIDIA UNIX x86_64 Kernel Module  535.104.05  Sat")
    run = smoke("--only", "driver", *flags, CUDAKILN_PROC_NVIDIA=tmp_path / "nvidia", APPTAINER_CONTAINER="x.sif")
    assert (run.code, "Add `--nv`" in run.stdout) == (code, bool(code))


@pytest.mark.parametrize("probe", [NO_LIBRARY, NO_DEVICE])
def test_gpus_hidden_on_purpose_skip(probe):
    with pytest.raises(Skip):
        judge(probe, Node("535.104.05", has_gpus=True, hidden=True), {})


def tree(root, files):
    for name, text in files.items():
        write(root / name, text)
    return root


@pytest.mark.parametrize(
    ("line", "version"),
    [
        ("NVRM version: NVIDIA UNIX x86_64 Kernel Module  510.85.02  Tue Jul 12 16:51:23 UTC 2022", "510.85.02"),
        ("NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  570.26  Release Build", "570.26"),
    ],
)
def test_the_kernels_driver_is_read(tmp_path, line, version):
    node = read_node(tree(tmp_path, {"proc/driver/nvidia/version": line + "\nGCC version:  gcc version 11.4.0"}))
    assert (node.kernel_driver, node.has_gpus) == (version, True)


@pytest.mark.parametrize(("kind", "is_gpu"), [("0x030200", True), ("0x068000", False)])
def test_only_a_display_class_device_on_the_bus_is_a_gpu(tmp_path, kind, is_gpu):
    device = "sys/bus/pci/devices/0000:07:00.0"
    assert read_node(tree(tmp_path, {f"{device}/vendor": "0x10de\n", f"{device}/class": kind})).has_gpus == is_gpu
