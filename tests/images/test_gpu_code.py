"""The audit of GPU code, against what the image's own nvcc writes."""

import json

import pytest
from support.building import SMALL_NAME, cudakiln, in_sif, write_spec
from support.docker_daemon import docker_build, docker_daemon  # noqa: F401

from cudakiln.diagnose.binaries.file_facts import read_facts

pytestmark = pytest.mark.image

KERNEL = '__global__ void fill(int *a) { a[threadIdx.x] = 1; }\nextern "C" void run(int *a) { fill<<<1, 32>>>(a); }\n'
NVCC = "nvcc -shared -Xcompiler -fPIC"


def test_the_facts_give_what_nvcc_was_asked_for(small_build, tmp_path):
    (tmp_path / "kernel.cu").write_text(KERNEL)
    (tmp_path / "host.cu").write_text("int host(void) { return 1; }\n")
    codes = "-gencode arch=compute_80,code=[sm_80,compute_80] -gencode arch=compute_90a,code=sm_90a"
    script = f"""set -ef; cd /mnt
        {NVCC} {codes} -Xfatbin -compress-all -c kernel.cu
        {NVCC} -arch sm_52 -c host.cu
        {NVCC} -arch sm_52 host.o kernel.o -o both.so
    """
    done = in_sif(small_build / "image.sif", "sh", "-c", script, flags=["--bind", f"{tmp_path}:/mnt"])
    assert done.returncode == 0, done.stderr
    assert read_facts(tmp_path / "both.so")["code"] == ["compute_80@8.7", "sm_80", "sm_90a"]


def spec_with_extension(folder, **keys):
    (folder / "kernel.cu").write_text(KERNEL)
    command = f"{NVCC} -gencode arch=compute_80,code=sm_80 /opt/kernel.cu -o /opt/extension.so"
    return write_spec(folder, files={"/opt/kernel.cu": "kernel.cu"}, commands=[command], **keys)


def assert_caught(done):
    error = json.loads(done.stdout)["error"]
    assert (done.returncode, error["cause"]) == (1, "gpu-arch-unsupported")
    assert "/opt/extension.so has GPU code for sm_80," in error["message"]


@pytest.mark.parametrize("flags", [(), pytest.param(("--plain",), marks=pytest.mark.full)], ids=["cached", "plain"])
def test_an_extension_for_sm_80_alone_stops_a_build_for_an_h100(small_build, tmp_path, flags):
    spec = spec_with_extension(tmp_path, gpu=["H100"])
    assert_caught(cudakiln("build", "--spec", spec, "--json", *flags, cwd=tmp_path, check=False))
    assert not (tmp_path / "images" / SMALL_NAME).exists()


@pytest.mark.full
def test_docker_stops_too(docker_daemon, tmp_path):  # noqa: F811
    spec = spec_with_extension(tmp_path, gpu=["H100"])
    assert_caught(docker_build(tmp_path, "gpu-code", "--spec", spec, "--json", check=False))


@pytest.mark.full
@pytest.mark.parametrize(
    ("keys", "waived"),
    [({"gpu": ["A100"]}, []), ({"gpu": ["H100"], "skip_checks": ["audit"]}, ["gpu-arch-unsupported"])],
)
def test_it_builds_for_its_own_gpu_or_when_the_audit_is_waived(tmp_path, keys, waived):
    cudakiln("build", "--spec", spec_with_extension(tmp_path, **keys), "--name", "image", cwd=tmp_path)
    record = json.loads((tmp_path / "images/image/build.json").read_text())
    assert [fault["cause"] for fault in record["audit"]["skipped"]] == waived


@pytest.mark.full
def test_the_lock_steps_back_from_a_real_wheel_that_carries_cuda_13(tmp_path):
    keys = {"driver": "550.54.15", "gpu": ["A100"]}
    spec = write_spec(tmp_path, pip=["warp-lang==1.20.1"], **keys)
    refused = json.loads(cudakiln("build", "--spec", spec, "--json", cwd=tmp_path, check=False).stdout)["error"]
    assert (refused["cause"], "warp.so was built with CUDA 13" in refused["message"]) == ("driver-too-old", True)
    done = cudakiln("build", "--spec", write_spec(tmp_path, pip=["warp-lang>=1.10.1"], **keys), cwd=tmp_path)
    assert "Took warp-lang<=" in done.stderr
    cudakiln("build", "--spec", spec, "--locked", cwd=tmp_path)
