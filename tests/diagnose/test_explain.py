import gzip
import io

import pytest

from cudakiln.catalog import Catalog
from cudakiln.diagnose.causes import causes
from cudakiln.diagnose.logs.explain import explain

CATALOG = Catalog()
EXAMPLES = [(cause, example) for cause, entry in causes(CATALOG).items() for example in entry.examples]
NO_LIBAIO = "[WARNING] async_io requires the dev libaio .so object and headers but these were not found.\n"
FROM_HOME = 'File "/home/ann/.local/lib/python3.10/site-packages/numpy/__init__.py", line 9, in <module>\n'


def findings(text):
    return explain(io.BytesIO(text.encode()), CATALOG)


def named(text):
    return [finding.cause for finding in findings(text)]


@pytest.mark.parametrize(
    ("cause", "text"),
    [
        *EXAMPLES,
        ("driver-too-old", "nvidia-container-cli: requirement error: unsatisfied condition: cuda>=12.6"),
        ("driver-library-mismatch", "kernel version 535.54.3 does not match DSO version 535.86.5"),
        ("driver-library-mismatch", "nvidia-container-cli: initialization error: driver/library version mismatch"),
        ("container-toolkit-missing", 'exec: "nvidia-container-runtime-hook": executable file not found in $PATH'),
        (
            "c-compiler-missing",
            "FileNotFoundError: [Errno 2] No such file or directory: '/opt/bin/x86_64-linux-gnu-gcc'",
        ),
        (
            "c-compiler-missing",
            "main.c:2: fatal error: Python.h: No such file\n['gcc', '-lcuda'] returned non-zero exit status",
        ),
        ("shm-too-small", "unable to write to file </torch_18_35>: No space left on device (28)"),
        ("shm-too-small", "OSError: [Errno 28] No space left on device: '/dev/shm/x'"),
        ("cache-read-only", "PermissionError: [Errno 13] Permission denied: '/.cache'"),
        ("pmix-mismatch", "PMIX ERROR: UNPACK-PAST-END in file unpack.c at line 1\nAn error occurred in MPI_Init"),
        ("ranks-unreachable", "NCCL WARN socketStartConnect: Connect to 10.0.0.2<4321> failed : No route to host"),
        (
            "framework-disabled",
            "PyTorch was not found. Models won't be available\nNameError: name 'torch' is not defined",
        ),
        ("library-shadowed", "site-packages/torch/lib/libtorch_cuda_linalg.so: undefined symbol: _ZN3c104cuda3FooEv"),
        ("library-shadowed", "pytorch   2.1.0   py3.10_cuda12.1_cudnn8_0   pytorch\ntorch   2.4.1   pypi_0   pypi"),
        ("driver-too-old", "CUDNN_STATUS_NOT_INITIALIZED\nPossibly insufficient driver version: 470.57.2"),
        ("driver-too-old", "jax-cuda12-plugin 0.4.30\nDriver Version: 470.57.02\nDNN library initialization failed"),
        ("cpu-only-build", "Linux aarch64\ntorch 2.6.0+cpu\ncuda available: False"),
        ("fabric-manager-not-ready", "[802] Call to cuInit results in UNKNOWN_CUDA_ERROR"),
        ("no-driver-visible", "Cuda driver error 100 in call at file 'device.h'"),
        ("container-toolkit-missing", "Error: stat nvidia.com/gpu=all: no such file or directory"),
        ("pmix-mismatch", "*** An error occurred in MPI_Init\nsrun: error: node1: task 0: Exited with exit code 1"),
        ("ranks-unreachable", "NCCL WARN Call to connect failed : Connection timed out"),
        ("rank-gpu-binding", "AssertionError: Invalid device id"),
        ("cpu-only-build", "roi_impl: implementation for device cuda:1 not found"),
        ("ptx-too-new", "ptxas k.ptx, line 5; fatal   : Unsupported .version 8.4; current version is '8.2'"),
        ("gpu-arch-unsupported", "nvcc fatal : Unsupported gpu architecture 'compute_35'"),
        ("toolkit-too-old-for-gpu", "ptxas fatal : Value 'sm_120a' is not defined for option 'gpu-name'"),
        ("stub-libcuda-at-runtime", "libcuda.so.1 => /opt/cuda/lib64/stubs/libcuda.so.1 (0x7f00)"),
        ("libcuda-link-missing", "ld.lld: error: unable to find library -lcuda"),
        ("cuda-library-missing", "ld: cannot find -lcudart"),
        ("cuda-library-missing", "loss=2.1 Warning: slow ImportError: libnccl.so.2: cannot open shared object file"),
        ("cuda-home-invalid", "k.cpp:1:10: fatal error: cuda_runtime.h: No such file or directory"),
        ("host-compiler-unsupported", "g++ (13.2.0) is greater than the maximum required version by CUDA 12.1"),
        ("library-shadowed", "libtorch_cuda.so: undefined symbol: ncclCommRegister"),
        ("cufile-missing", "ld: cannot find -lcufile"),
        ("gds-fallback", "NVMe     : Unsupported\n NVMeOF    : Unsupported"),
        ("fakeroot-unavailable", "INFO: fakeroot command not found\ndpkg: error setting ownership: Invalid argument"),
        ("host-environment-leak", f'File "/opt/app/run.py", line 2, in <module>\n  import numpy\n{FROM_HOME}'),
        ("host-environment-leak", f"$ apptainer exec a.sif python x.py\n{FROM_HOME}ImportError: cannot import name"),
    ],
)
def test_a_message_gets_its_cause_alone(cause, text):
    assert named(text) == [cause]


@pytest.mark.parametrize(
    "text",
    [
        "",
        "Unable to register cuBLAS factory: Attempting to register factory for plugin cuBLAS",
        "W dso_loader.cc:64] libnvinfer.so.7: cannot open shared object file",
        "dlerror: libcudart.so.11.0: cannot open shared object file\nIgnore above cudart dlerror if you have no GPU",
        "Installed CUDA version 12.4 does not match the version torch was compiled with 12.1 but since the APIs are "
        "compatible, accepting this combination",
        "The detected CUDA version (12.4) has a minor version mismatch with the version that was used to compile",
        "The NVIDIA driver's CUDA version is 12.2 which is older than the ptxas CUDA version (12.4.131).",
        "No CUDA runtime is found, using CUDA_HOME='/usr/local/cuda'",
        "UserWarning: Failed to load image Python extension: image.so: undefined symbol: _ZN3c104cuda3FooEv",
        "INFO: User not listed in /etc/subuid, trying root-mapped namespace\nINFO: fakeroot command not found",
        "INFO: squashfs image was compressed with lz4, if it failed to run, please contact image's author",
        "inotify_add_watch: No space left on device",
        "ld: cannot find -lcudaq",
        "If you get `CUDA error: invalid device function` errors, keep one libcudart.so",
        "libcudart.so not found in any environmental path. Searching...\nCUDA SETUP: CUDA runtime path found: /usr",
        "None of PyTorch, TensorFlow >= 2.0, or Flax have been found. Models won't be available",
        "W gpu_device.cc:2256] Cannot dlopen some GPU libraries.\nFound local devices: [CudaDevice(id=0)]",
        "Unable to initialize backend 'rocm': module 'jaxlib.xla_extension' has no attribute 'GpuAllocatorConfig'",
        f"Setting ds_accelerator to cuda (auto detect)\n{NO_LIBAIO}",
        "ld: cannot find -laio\nlibcufile.so: undefined reference to `dlopen'\nLoading checkpoint shards: 50%",
        "[c10d] The client socket has failed to connect to [localhost]:29500 (errno: 97)",
        "[rank1]: CUDA out of memory\n[rank0]: [c10d] The client socket has timed out after 600s",
        "PMIX ERROR: ERROR in file gds_ds12_lock_pthread.c at line 168\nepoch 1 loss=0.3",
        "PermissionError: [Errno 13] Permission denied: '/data/results.csv'",
        "mkdir -p failed for path /.config/matplotlib: [Errno 13] Permission denied: '/.config'",
        "Fabric\n State : Completed\nCUDA_VISIBLE_DEVICES=MIG-4c60d78c-506f-5593-938d-a136eaa1fa52",
        "pytorch   2.1.0   py3.10_cuda12.1_cudnn8_0   pytorch\n[pip3] torch==2.1.0",
        "NVMe : Supported\nNVMeOF : Unsupported\nproperties.use_compat_mode : true",
        f"{NO_LIBAIO}torch.OutOfMemoryError: CUDA out of memory.",
        f"{NO_LIBAIO}step 1 loss=2.31",
        f'File "/opt/app/run.py", line 8, in main\n  model(x)\n{FROM_HOME}ValueError: bad shape',
        "  12     raise AssertionError('Torch not compiled with CUDA enabled')\nKeyError: 'labels'",
    ],
)
def test_harmless_text_gets_no_finding(text):
    assert named(text) == []


def test_our_own_advice_is_not_a_fault():
    assert named("\n".join(entry.fix for entry in causes(CATALOG).values())) == []


@pytest.mark.parametrize("root", ["The NVIDIA Driver was not detected.", "sh: nvidia-smi: not found"])
def test_the_root_cause_comes_first(root):
    text = f"CUDA driver version is insufficient for CUDA runtime version\n{root}"
    assert named(text) == ["no-driver-visible", "driver-too-old"]


def test_warnings_and_symptoms_yield_to_an_error():
    text = f"{NO_LIBAIO}There is no registered Platform called 'CUDA'\nlibcufft.so.11: cannot open shared object file"
    assert named(text) == ["cuda-library-missing"]


def test_a_warning_is_an_error_where_the_op_was_needed():
    text = f"{NO_LIBAIO}ValueError: x\nUnable to JIT load the async_io op"
    assert named(text) == ["libaio-missing"]


def test_a_message_that_the_traceback_only_quotes_is_not_the_cause():
    text = (
        '--> 9     raise AssertionError("Torch not compiled with CUDA enabled")\nFound no NVIDIA driver on your system'
    )
    assert named(text) == ["no-driver-visible"]


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("The NVIDIA driver on your system is too old (found version 11040).", "built for 11.4 or older"),
        ("Driver Version: 470.57.02\ncudaErrorInsufficientDriver", "--driver 470.57.02"),
        ("Unsupported gpu architecture 'compute_120'", "--gpu 12.0"),
        ("unknown compression algorithm value 6", "no SingularityCE up to 4.5"),
        ("PTXASError: Value 'sm_121a' is not defined for option 'gpu-name'", "TRITON_PTXAS_PATH"),
        ("Triton Error [CUDA]: device kernel image is invalid", "TRITON_PTXAS_PATH"),
        ("aarch64\nTorch not compiled with CUDA enabled", "On Arm"),
        ("apptainer exec a.sif python\nFound no NVIDIA driver", "Add `--nv`"),
        ("Read-only file system: '/home/ann/.triton/cache'", "/home/ann/.triton/cache can't be written"),
        ("gcc versions later than 12 are not supported", "CC=gcc-12"),
        ("version `GLIBC_2.34' not found", "glibc 2.34 or later"),
        ("No such file or directory: '/Opt/Cuda//bin/nvcc'", "no nvcc under /Opt/Cuda."),
    ],
)
def test_the_fix_uses_what_the_text_says(text, advice):
    assert advice in findings(text)[0].fix


@pytest.mark.parametrize("command", ["docker run --gpus all image", "apptainer exec --nv a.sif python"])
def test_a_flag_that_was_given_is_not_advised(command):
    (finding,) = findings(f"$ {command}\nRuntimeError: Found no NVIDIA driver on your system")
    assert "--gpus all" not in finding.fix and "--nv" not in finding.fix


@pytest.mark.parametrize(
    ("ending", "cause"),
    [
        ("RuntimeError: Failed to find C compiler", "c-compiler-missing"),
        ("RuntimeError: CUDA error: invalid device ordinal", "rank-gpu-binding"),
    ],
)
def test_the_error_that_ended_the_job_comes_before_a_warning(ending, cause):
    warning = "UserWarning: H100 with CUDA capability sm_90 is not compatible with the current PyTorch"
    assert named(f"{warning}\n{ending}") == [cause, "gpu-arch-unsupported"]


def test_a_warning_that_explains_the_ending_comes_first():
    text = "UserWarning: Error 802: system not yet initialized\nRuntimeError: Failed to infer device type"
    assert named(text) == ["fabric-manager-not-ready"]


def test_cufile_s_log_without_udev_is_not_blamed_on_the_fallback():
    text = "cufio-drv:851 running in compatible mode\nERROR cufio-udev:67 udev property not found: ID_FS_USAGE vda"
    assert named(text) == ["cufile-no-udev"]


def test_evidence_is_short_and_holds_no_password_or_control_code():
    (finding,) = findings(f"{'x' * 9000} https://ann:secret@example.org\x07: No space left on device {'y' * 9000}")
    assert "https://example.org : No space left on device" in finding.evidence
    assert len(finding.evidence) < 500


def test_the_command_prints_findings_and_exits_1(kiln, tmp_path):
    (tmp_path / "job.log").write_text("ld: cannot find -lcuda\n")
    as_text, as_json = kiln("explain", "job.log"), kiln("explain", "job.log", "--json")
    assert (as_text.code, as_json.code) == (1, 1)
    (finding,) = as_json.json["findings"]
    assert (finding["cause"], finding["evidence"]) == ("libcuda-link-missing", "ld: cannot find -lcuda")
    assert all(value in as_text.stdout for value in finding.values())


def test_the_command_reads_standard_input(kiln, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"all is well\n")))
    outcome = kiln("explain", "-", "--json")
    assert (outcome.code, outcome.json) == (0, {"findings": []})


def test_an_empty_log_is_called_empty(kiln, tmp_path):
    (tmp_path / "job.log").touch()
    assert "is empty" in kiln("explain", "job.log").stderr


def test_a_packed_log_is_refused_rather_than_called_healthy(kiln, tmp_path):
    (tmp_path / "job.log.gz").write_bytes(gzip.compress(b"ld: cannot find -lcuda\n"))
    outcome = kiln("explain", "job.log.gz")
    assert outcome.code == 2
    assert "gzip" in outcome.stderr


def with_overlay(kiln, tmp_path, pattern):
    (tmp_path / "site/definitions").mkdir(parents=True)
    (tmp_path / "site/definitions/causes.yaml").write_text(
        f"licence: {{summary: No seat., fix: Wait., tailored: ['Ask on port {{port}}.'], patterns: [{pattern}]}}"
    )
    (tmp_path / "job.log").write_text("No seat on port 27000")
    return kiln("explain", "job.log", "--overlay", "site", "--json")


def test_an_overlay_adds_a_cause(kiln, tmp_path):
    (finding,) = with_overlay(kiln, tmp_path, r"'No seat on port (?P<port>\d+)'").json["findings"]
    assert (finding["cause"], finding["fix"]) == ("licence", "Ask on port 27000.")


@pytest.mark.parametrize(
    "pattern", ["'('", "'<no-such>'", "{mach: a}", "{match: a, strength: b}", "{match: a, with: b}"]
)
def test_a_wrong_overlay_entry_is_refused_by_name(kiln, tmp_path, pattern):
    outcome = with_overlay(kiln, tmp_path, pattern)
    assert outcome.code == 2
    assert "licence" in outcome.json["error"]["message"]
