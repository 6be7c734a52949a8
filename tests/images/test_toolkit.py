"""The toolkit as a CUDA developer meets it: nvcc's defaults, CMake, conda's additions and the profilers."""

import json
import re

import pytest
from support.building import cudakiln, in_sif, write_spec

from cudakiln.host.files import remove_tree

pytestmark = pytest.mark.image


def build(folder, **keys):
    cudakiln("build", "--spec", write_spec(folder, name="spec.yaml", **keys), "--name", "image", cwd=folder)
    checks = json.loads((folder / "images/image/smoke.json").read_text())["checks"]
    return folder / "images/image/image.sif", {
        each["name"]: each["detail"] for each in checks if each["status"] == "pass"
    }


def shell(image, folder, script, *binds):
    flags = ["--bind", ",".join([f"{folder}:/mnt", *binds])]
    return in_sif(image, "bash", "-c", f"cd /mnt; {script}", flags=flags)


# A command, and the machine code that it makes.
COMMANDS = {
    "nvcc -c k.cu": {"80", "90"},
    "nvcc -c k.cu -arch=sm_75": {"75"},
    "nvcc -c k.cu --gpu-architecture sm_75": {"75"},
    "nvcc -c k.cu -gencode arch=compute_86,code=sm_86": {"86"},
    "nvcc -c k.cu --options-file flags.rsp": {"89"},
    "nvcc -c k.cu -optf=flags.rsp": {"89"},
    "nvcc -c k.cu -Xcompiler -march=x86-64": {"80", "90"},
    "NVCC_APPEND_FLAGS=-arch=sm_70 nvcc -c k.cu": {"70"},
    "CUDAARCHS=86 ./nvcc -c k.cu": {"86"},
    "CUDAARCHS=OFF nvcc -c k.cu": {"52"},
    "nvcc -cubin k.cu": {"80"},
    "nvcc -ptx k.cu && nvcc -E k.cu && nvcc -M k.cu && nvcc -dc -dlto k.cu": set(),
}


def test_nvcc_compiles_for_the_image_s_gpus_unless_it_is_told_otherwise(small_build, tmp_path):
    (tmp_path / "k.cu").write_text("__global__ void fill(int *a) { *a = 1; }\n")
    (tmp_path / "flags.rsp").write_text('"-arch=sm_89"\n')
    (tmp_path / "nvcc").symlink_to("/usr/local/cuda/bin/nvcc")
    dry = (re.sub(r"(nvcc) ", r"\1 --dryrun ", command) for command in COMMANDS)
    script = "export CUDAARCHS='80-real;90'\n" + "".join(f"({each}) 2>&1 || echo FAILED; echo ====\n" for each in dry)
    outputs = shell(small_build / "image.sif", tmp_path, script).stdout.split("====\n")
    assert not [output for output in outputs if "FAILED" in output or "redefinition" in output]
    made = [set(re.findall(r"ptxas -arch=sm_(\d+)", output)) for output in outputs]
    assert dict(zip(COMMANDS, made, strict=False)) == COMMANDS


def test_link_fails_where_nvcc_has_its_own_default(small_build, tmp_path):
    (tmp_path / "nvcc").write_text('#!/bin/bash\nexec -a /stack/cuda/bin/nvcc /stack/cuda/bin/nvcc.real "$@"\n')
    (tmp_path / "nvcc").chmod(0o755)
    done = shell(small_build / "image.sif", tmp_path, "test_cuda --only link", f"{tmp_path}/nvcc:/stack/cuda/bin/nvcc")
    assert done.returncode == 1 and "nvcc compiles for sm_52" in done.stdout


@pytest.mark.parametrize("cuda", ["12.8", *(pytest.param(each, marks=pytest.mark.full) for each in ("11.8", "13.0"))])
def test_cmake_builds_a_plain_project_for_the_target(tmp_path, cuda):
    _, passed = build(tmp_path, cuda=cuda, gpu=["H100"], pip=["cmake>=3.31"])
    assert "a kernel for sm_90" in passed["cmake"]
    assert "-lnvidia-ml" in passed["link"] and "default is sm_90" in passed["link"]
    remove_tree(tmp_path / "images")


@pytest.mark.full
def test_the_cmake_check_fails_on_a_profile_that_cmake_can_not_read(tmp_path):
    image, _ = build(tmp_path, gpu=["H100"], pip=["cmake>=3.31"])
    profile = in_sif(image, "cat", "/stack/cuda/bin/nvcc.profile").stdout
    (tmp_path / "profile").write_text(profile.replace('/include" ', '/include" -DANY ', 1))
    done = shell(image, tmp_path, "test_cuda --only cmake", f"{tmp_path}/profile:/stack/cuda/bin/nvcc.profile")
    assert done.returncode == 1 and "cmake" in done.stdout


@pytest.mark.full
def test_what_conda_adds_is_under_cuda_home(tmp_path):
    image, passed = build(tmp_path, gpu=["A100"], conda=["libnvjpeg-dev", "libnvjpeg-static", "nccl"])
    assert "-lnccl" in passed["link"]
    (tmp_path / "j.cu").write_text(
        "#include <nvjpeg.h>\nint main() { int v; return nvjpegGetProperty(MAJOR_VERSION, &v); }\n"
    )
    done = shell(image, tmp_path, "nvcc j.cu -lnvjpeg && ./a.out && nvcc j.cu -lnvjpeg_static -lculibos && ./a.out")
    assert done.returncode == 0, done.stderr


@pytest.mark.full
def test_the_profilers_and_debuggers_start(tmp_path):
    image, passed = build(tmp_path, cuda="12.9", devtools=True)
    assert all(name in passed["devtools"] for name in ("ncu", "compute-sanitizer", "cuda-gdb"))
    (tmp_path / "empty").mkdir()
    assert shell(image, tmp_path, "test_cuda --only devtools", f"{tmp_path}/empty:/toolkit/devtools").returncode == 1
    remove_tree(tmp_path / "images")
