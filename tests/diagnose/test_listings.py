import io

import pytest

from cudakiln.diagnose.logs.explain import explain


def collect_env(cuda="12.1", available=False, driver="535.54.03", gpu="NVIDIA A100-SXM4-80GB", nvcc="12.1.105"):
    return (
        f"Is debug build: False\nCUDA used to build PyTorch: {cuda}\nIs CUDA available: {available}\n"
        f"CUDA runtime version: {nvcc}\nGPU models and configuration: GPU 0: {gpu}\nNvidia driver version: {driver}\n"
    )


def ds_report(nvcc):
    return f"torch cuda version ............... 11.8\nnvcc version ..................... {nvcc}\n"


@pytest.mark.parametrize("line_end", ["\n", " "])
@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (collect_env(available=True), None),
        (collect_env(driver="470.57.02"), "driver-too-old"),
        (collect_env(driver="470.57.02", available=True), None),
        (collect_env(cuda="12.8", driver="525.60.13"), None),
        (collect_env(driver="Could not collect"), "no-driver-visible"),
        (collect_env(cuda="None"), "cpu-only-build"),
        (collect_env(cuda="None", driver="Could not collect", nvcc="Could not collect"), None),
        (collect_env(cuda="None") + "ROCM used to build PyTorch: 6.1", None),
        (collect_env(gpu="NVIDIA GeForce RTX 5090"), "gpu-arch-unsupported"),
        (collect_env(cuda="13.0", driver="580.65.06", gpu="Tesla V100-PCIE-16GB"), "gpu-arch-unsupported"),
        (collect_env(cuda="11.7", gpu="NVIDIA GeForce RTX 4090"), None),
        (collect_env(nvcc="11.5.119"), None),
        (collect_env(nvcc="11.5.119") + "[pip3] deepspeed==0.15.1", "toolkit-framework-mismatch"),
        (ds_report("11.7"), None),
        (ds_report("12.0"), "toolkit-framework-mismatch"),
        (ds_report("[FAIL] cannot find CUDA_HOME"), "cuda-home-invalid"),
        ("nvidia-cudnn-cu11  8.5.0.96\nnvidia-cudnn-cu12  8.9.2.26", "library-shadowed"),
        ("nvidia-cudnn-cu12  8.9.2.26\nnvidia-nccl-cu12  2.20.5", None),
        ("Uninstalled 1 package\n- nvidia-cudnn-cu11==8.5.0.96\n+ nvidia-cudnn-cu12==8.9.2.26", None),
        ("torch  2.4.1+cu118\ntorchvision  0.19.1+cu121", "toolkit-framework-mismatch"),
        ("cuda-nvcc  12.4.131  0\npytorch  2.0.1  py3.10_cuda11.8_cudnn8.7.0_0", "toolkit-framework-mismatch"),
        ("pytorch  2.0.1  py3.10_cpu_0  pytorch", "cpu-only-build"),
        ("tensorflow==2.18.0\ntorch==2.4.1+cpu", None),
    ],
)
def test_a_listing_gets_its_cause(text, cause, line_end, catalog):
    found = explain(io.BytesIO(text.replace("\n", line_end).encode()), catalog)
    assert [finding.cause for finding in found] == ([cause] if cause else [])
