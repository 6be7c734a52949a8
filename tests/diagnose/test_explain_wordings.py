"""One cause has many wordings, and many harmless lines look like one."""

import io
from unittest import mock

import pytest

from cudakiln.catalog import Catalog
from cudakiln.diagnose.causes import VOCABULARY
from cudakiln.diagnose.logs import text as log_text
from cudakiln.diagnose.logs.explain import explain

CATALOG = Catalog()
GUESSED = "RuntimeError: this kernel only runs on Hopper"
WORDINGS = {
    "host-out-of-memory": [
        "srun: error: n1: task 3: Out Of Memory\nRuntimeError: [c10d] The client socket has timed out",
        "slurmstepd: error: Job 12 exceeded memory limit (1048 > 1024), being killed",
        "12.batch   batch   lab   4 OUT_OF_ME+    0:125",
        "Cgroup mem limit exceeded: oom-kill:constraint=CONSTRAINT_MEMCG",
        "TERM_MEMLIMIT: job killed after reaching LSF memory usage limit.\nThe output follows:\nstep 2 loss=0.4",
        "RuntimeError: DataLoader worker (pid 41) is killed by signal: Killed.",
    ],
    "time-limit": [
        "slurmstepd: error: *** STEP 7.0 ON n1 CANCELLED AT 2025-03-01T10:00:00 DUE TO TIME LIMIT ***\nloss=0.2",
        "job.sh: line 9: 77 Killed python a.py\n=>> PBS: job killed: walltime 61 exceeded limit 60",
        "State: TIMEOUT (exit code 0)",
        "Job exceeded its walltime limit. Job was aborted",
    ],
    "node-failed": [
        "*** JOB 7 ON n1 CANCELLED AT 2025-03-01T10:00:00 DUE TO NODE FAILURE, SEE SLURMCTLD LOG FOR DETAILS ***",
        "NCCL WARN socketProgress: connect returned No route to host\nsrun: error: Node failure on gpu-12",
        "7   train   gpu   lab   8  NODE_FAIL   1:0",
    ],
    "port-in-use": [
        "RuntimeError: Address already in use",
        "OSError: [Errno 98] error while attempting to bind on address ('0.0.0.0', 8000): address already in use",
    ],
    "overlay-in-use": ["FATAL: can't open env.ext3 for reading, currently in use for writing by another process"],
    "fabric-unavailable": [
        "n1:4:5 [0] NCCL WARN NET/OFI OFI fi_getinfo() call failed: No data available",
        "n1:4:5 [0] NCCL WARN NET/OFI Couldn't open a fabric access domain. RC: -38, ERROR: Function not implemented",
        "n1:4:5 [0] misc/ibvwrap.cc:1 NCCL WARN Call to ibv_create_qp failed with error Invalid argument",
    ],
    "nccl-tcp-fallback": [
        "NCCL INFO NET/Socket : Using [0]hsn0:10.0.0.1<0>\nNCCL INFO Channel 00 : 1 -> 0 [send] via NET/Socket/0",
    ],
    "driver-too-old": [
        "RuntimeError: This build needs an NVIDIA driver of 570 or later; you have 535.",
        "ERROR: The installed CUDA driver is older than the runtime.",
        "cudaGetDeviceCount returned 35",
        "F0101 00:00:00.0 1 common.cpp:1] Check failed: cudaSetDevice status (35 vs. 0)",
        "solver.cu:40: CUDA call failed, code=36",
    ],
    "driver-library-mismatch": [
        "Error: the NVIDIA kernel module (550.54) does not match the user-space driver (550.90)",
        "cuda driver library init failure: 803",
        "CUresult 803",
    ],
    "forward-compat-unsupported": [
        "cuInit(0) failed: 804",
    ],
    "ptx-too-new": [
        "RuntimeError: the driver rejected this PTX: its ISA version is 8.7",
        "cudaErrorInvalidPtx",
    ],
    "no-driver-visible": [
        "FATAL ERROR: cudaGetDeviceCount(&count) on rank 0: unknown error",
        "CUDA device requested but no devices found",
        "RuntimeError: Could not find any CUDA-capable GPU on this host.",
        "Exception: this program needs at least one GPU",
        "FATAL: the NVIDIA driver is not loaded",
        "AssertionError: CUDA must be available",
        "OSError: /usr/lib/libcuda.so.1: file too short",
        "arch_list[-1] += '+PTX'\nIndexError: list index out of range",
        "RuntimeError: 0 active drivers ([]). There should only be one.",
    ],
    "gpu-arch-unsupported": [
        "RuntimeError: Expected is_sm90 to be true",
        "Found a B200 GPU, which is not yet supported in this version of the container",
        "RuntimeError: bfloat16 is not supported on this GPU",
        "RuntimeError: fused_moe requires sm90 or newer",
        "NotImplementedError: this kernel only runs on Hopper",
        "Error: your GPU is too old for this release",
        "CUDA launch failed with error 209",
        "NCCL WARN Cuda failure 'named symbol not found'",
    ],
    "toolkit-too-old-for-gpu": [
        "RuntimeError: compute capability 12.0 is not supported by this nvcc",
        "RuntimeError: CUDA 12.8 or higher is required for compute capability 12.0.",
    ],
    "stub-libcuda-at-runtime": [
        "Error: the libcuda that was loaded is a stub",
        "CUDA failure 34",
    ],
    "libcuda-link-missing": [
        "CMake Error: CUDA_DRIVER_LIB could not be found",
    ],
    "cuda-home-invalid": [
        "PermissionError: [Errno 13] Permission denied: 'nvcc'",
        "OSError: please set CUDA_PATH\nSuccessfully built another-package",
        "OSError: please set CUDA_PATH to your toolkit",
        "RuntimeError: Unable to locate a CUDA installation",
        "CMake Error at CMakeLists.txt:4 (message):\n  CUDA Toolkit not found",
        "-- The CUDA compiler identification is unknown",
        "k.cu:1:10: fatal error: cub/cub.cuh: No such file or directory",
    ],
    "toolkit-framework-mismatch": [
        "RuntimeError: mylib requires CUDA 12.4 or later",
        'k.cu(3): error: identifier "cudaLaunchAttribute" is undefined',
        "nvcc fatal : Value 'c++20' is not defined for option 'std'",
        "RuntimeError: CUDA Setup failed despite GPU being available.",
    ],
    "host-compiler-unsupported": [
        '/usr/include/c++/14/bits/stl_pair.h(88): error: expected a ";"',
        "CMake Error: GCC 9 or newer is needed",
        "a.cc:1:10: fatal error: filesystem: No such file or directory",
    ],
    "library-shadowed": [
        "RuntimeError: built against cuDNN 9.8 but loaded 9.1",
        "ImportError: libssl.so.3: version `OPENSSL_3.3.0' not found",
        "AttributeError: module 'torch._C' has no attribute '_set_thing'",
        "Could not create cudnn handle: CUDNN_STATUS_INTERNAL_ERROR\nDNN library initialization failed",
    ],
    "cuda-library-missing": [
        "WARNING: No libcudart.so found\nRuntimeError: CUDA Setup failed despite GPU being available",
        "Traceback (most recent call last):\nValueError: could not locate the cuFFT library",
        "UnimplementedError: Graph execution error:\nDNN library is not found",
        "CMake Error: a links to CUDA::nvToolsExt, which was not found",
        "cannot load: librmm.so: cannot open shared object file",
        "RuntimeError: the cuBLAS library could not be loaded",
        "DynamicLibNotFoundError: unable to locate nvrtc",
        "Failed to load libnvinfer.so.10",
    ],
    "libdevice-missing": [
        "RuntimeError: could not locate libdevice",
    ],
    "libaio-missing": [
        "configure: error: libaio is missing",
    ],
    "cufile-missing": [
        "RuntimeError: cannot load libcufile",
    ],
    "gds-fallback": [
        "RuntimeError: GDS is not available on this mount",
    ],
    "extension-abi-mismatch": [
        "ImportError: this wheel was built for torch 2.4, but 2.6 is installed",
        "AttributeError: '_OpNamespace' '_C' object has no attribute 'gelu'",
        "ImportError: ops.so: undefined symbol: _Z7forwardRKN2at6TensorE",
        "RuntimeError: could not load the compiled kernels",
    ],
    "cache-shared-by-ranks": ["OSError: [Errno 116] Stale file handle: '/nfs/me/torchinductor_me/ab/c.py'"],
    "cpu-only-build": [
        "RuntimeError: Unknown backend: 'gpu'",
        "Check failed: the CUDA backend is off, so install the CUDA version",
        "Failed to load custom C++ ops. Running on CPU\nNameError: name '_C' is not defined",
        "RuntimeError: this binary was configured without CUDA",
        "no registered Platform called 'CUDA'\nTraceback (most recent call last):\nValueError: none after 3 attempts",
        "Fatal error:\nTasks were put on the GPU, but GPU support was disabled at build time",
        "AttributeError: module 'faiss' has no attribute 'StandardGpuResources'",
        "RuntimeError: this TensorFlow was never built with CUDA",
    ],
    "glibc-too-old": [
        "Error: this release needs glibc 2.28 or newer",
        "ImportError: x.so: undefined symbol: _ZSt28__throw_bad_array_new_lengthv",
        "a-1-cp311-cp311-manylinux_2_34_x86_64.whl is not a supported wheel on this platform",
    ],
    "host-environment-leak": [
        'File "/tmp/a/run.py", line 1\nimport b\nFile "/home/me/.local/lib/python3.9/site-packages/b.py", line 1\n'
        "ImportError:\nImporting the numpy C-extensions failed.",
        "$ apptainer run a.sif\nOSError: /home/ann/miniconda3/lib/libz.so.1: undefined symbol: inflateX",
        'ImportError: libz.so: cannot open shared object file\nFile "/opt/conda/bin/a", line 1\nimport b\n'
        'File "/home/ann/.local/lib/python3.9/site-packages/b.py"',
    ],
    "fakeroot-unavailable": [
        "FATAL: could not set up the user namespace",
        "tar: x: Cannot change ownership to uid 7, gid 7: Invalid argument",
    ],
    "no-space": [
        "PytorchStreamWriter failed writing file data/1: file write failed",
        "Error: the disk is full",
    ],
    "squashfs-compression-unsupported": [
        "FATAL: unable to read the squashfs partition",
    ],
    "fabric-manager-not-ready": [
        "Error: could not reach the fabric manager",
        "transport/nvls.cc:20 NCCL WARN Cuda failure 1 'invalid argument'",
    ],
    "container-toolkit-missing": [
        "Error: nvidia-ctk exited with status 1",
    ],
    "container-lost-gpu": [
        "NVML initialize failed: Unknown",
    ],
    "gpu-hardware-fault": [
        "NVRM: Xid (PCI:0000:3b:00): 79, pid=1",
    ],
    "gpu-busy": [
        "ValueError: Free memory on device (2/80 GiB) on startup is less than desired",
        "RuntimeError: the GPU is in exclusive mode",
    ],
    "c-compiler-missing": [
        "CMake Error: CMAKE_CXX_COMPILER not set",
        "Error checking compiler version for c++: [Errno 2]\nFailed building wheel",
        "RuntimeError: no suitable C compiler for the JIT",
        "Error: g++ is not installed",
        "-- The CXX compiler identification is unknown",
    ],
    "shm-too-small": [
        "RuntimeError: /dev/shm is too small for the buffer",
    ],
    "cache-read-only": [
        "Error: mkdir /models: read-only file system",
        "RuntimeError: the kernel cache is not writable",
        "OSError: [Errno 30] Read-only file system: '/opt/lib/site-packages/pkg/weights'",
        "PermissionError: [Errno 13] Permission denied: '/home/app'",
    ],
    "framework-disabled": [
        "ImportError: this pipeline requires torch",
    ],
    "mig-uuid-in-visible-devices": [
        "RuntimeError: UUIDs in CUDA_VISIBLE_DEVICES are not handled",
    ],
    "rank-gpu-binding": [
        "ValueError: No slot '2' specified on host 'a'",
        "AssertionError: local_rank 4 exceeds the number of devices",
        "ValueError: GPU index 3 is out of range",
        "[1,1]<stderr>:  use(gpus[hvd.local_rank()])\n[1,1]<stderr>:IndexError: list index out of range",
        "RuntimeError: asked for 8 GPUs, and only 4 are there",
    ],
    "ranks-unreachable": [
        "n1:4:5 [0] NCCL WARN NET/IB : Got async event : port error",
        "n1:4:5 [0] NCCL WARN NET/IB : Got completion from peer 10.0.0.1<1> with status=4 opcode=0 len=0 vendor err 81",
        "n1:4:5 [0] NCCL WARN NET/OFI Request 0x1 completed with error. RC: 5. Error: Unreachable remote",
        "ucp.c:1 UCX  ERROR no usable transports",
        "PRTE has lost communication with a remote daemon",
        "in init_process_group\nDistNetworkError: Connection reset by peer",
        "RuntimeError: could not connect to the master address node1",
        "NCCL WARN Call to recv from 10.0.0.2<1> failed : Connection timed out",
        "pdsh@a: ssh: Could not resolve hostname b",
    ],
    "pmix-mismatch": [
        "Framework: ess\nComponent: pmi\n",
        "MPI startup(): error: the PMI library was not found",
    ],
    "memlock-too-low": [
        "Error: raise the limit on locked memory",
    ],
    "cpu-unsupported": [
        "RuntimeError: this CPU does not support AVX2",
        "Fatal Python error: Illegal instruction",
    ],
    "engine-unavailable": [
        "FATAL: no loop devices available",
    ],
    "peer-access-unsupported": [
        "cudaErrorPeerAccessUnsupported",
    ],
    "registry-unreachable": [
        'Error response from daemon: Get "https://hub.test/v2/": context deadline exceeded',
        'FATAL: docker://hub.test/a: Get "https://hub.test/v2/": EOF',
        "$ enroot import docker://hub.test#a\ncurl: (6) Could not resolve host: hub.test",
    ],
    "login-refused": [
        "pull access denied for a/b",
        "[ERROR] URL https://hub.test/v2/a/manifests/1 returned error code: 401",
        "CondaHTTPError: HTTP 401 UNAUTHORIZED for url <https://a.test>",
        "GatedRepoError: no access",
    ],
    "network-unreachable": [
        "WARNING: after connection broken by 'ProxyError()'\nERROR: No matching distribution found for a",
        "Successfully installed a\nTemporary failure resolving 'a.test'\nE: Unable to locate package b",
        'File "/x/urllib3/connection.py", line 1\nOSError: [Errno 101] Network is unreachable',
    ],
    "certificate-untrusted": [
        "certificate verify failed\nERROR: no version satisfies the requirement torch (from versions: none)",
        "curl: (60) no such issuer",
    ],
    "download-failed": [
        "InvalidArchiveError: a.conda",
        "Err:1 http://a.test/b Release\n  404  Not Found",
    ],
    "hash-mismatch": [
        "E: Failed to fetch http://a.test/b  Hash Sum mismatch",
    ],
    "unsolvable": [
        "ERROR: Could not find a version that satisfies the requirement cudnn",
        "No solution found when resolving dependencies",
    ],
    "python-unsupported": [
        "ERROR: Could not find a version that satisfies the requirement torch (from versions: none)",
        "a-1-cp38-cp38-linux_x86_64.whl is not a supported wheel on this platform",
    ],
    "file-missing": [
        "ERROR: failed to resolve source metadata for hub.test/a:1: hub.test/a:1: not found",
    ],
    "mkl-mismatch": [
        "Intel MKL FATAL ERROR: Cannot load libmkl_def.so",
    ],
    "compiler-killed": [
        "nvcc -c a.cu\nKilled\nninja: build stopped",
    ],
    "scheduler-refused": [
        "sbatch: error: name a kind of GPU",
    ],
    "system-library-missing": [
        "a.c:1:10: fatal error: mpi.h: No such file or directory",
    ],
}
TRACEBACK = "\nTraceback (most recent call last):\n"
HARMLESS = [
    "torch.OutOfMemoryError: CUDA out of memory.\nCUDA_ERROR_OUT_OF_MEMORY: out of memory",
    "slurmstepd: error: *** JOB 7 ON n1 CANCELLED AT 2025-03-01T10:00:00 ***\njob.sh: line 9: 77 Killed python a.py",
    "slurmstepd: error: Exceeded step memory limit at some point.\nDone.",
    "The port 8888 is already in use, trying another port.",
    "[W socket.cpp:426] [c10d] The server socket has failed to bind to [::]:29400 (errno: 98 - ...).\nloss: 0.5",
    "NCCL INFO NET/Socket : Using [0]eth0:10.0.0.1<0>\nNCCL INFO Channel 00 : 1 -> 0 [send] via NET/Socket/0",
    "NCCL WARN NET/OFI aws-ofi-nccl initialization failed\nNCCL INFO Using network IB",
    "#SBATCH --mail-type=END,FAIL,TIME_LIMIT\ntimeout = 30",
    f"No GPU/TPU found, falling back to CPU{TRACEBACK}RuntimeError: the axes do not line up",
    f"No GPU/TPU found, falling back to CPU{TRACEBACK}assert a == b\nAssertionError",
    f"W loader.cc:1] Cannot dlopen some GPU libraries{TRACEBACK}TypeError: unsupported operand",
    f"sh: nvcc: not found{TRACEBACK}KeyError: 'labels'",
    "PMIX ERROR: ERROR in file gds_ds12_lock_pthread.c at line 9\nhello from rank 0",
    "Could not find cuda drivers on your machine, GPU will not be used.",
    "Unable to load libnccl-net.so",
    "W a.cc:1] Could not load dynamic library 'libnvinfer.so.8'; dlerror: libcudnn.so.9: cannot open shared object",
    "Can't find libdevice directory\nEpoch 1/5\nEpoch 2/5",
    "WARNING: after connection broken by 'ReadTimeoutError()'\nSuccessfully installed a",
    "ERROR: cache importer: pull access denied\nnaming to hub.test/a done",
    "URLError: <urlopen error timed out>\nstep 1 loss=2.0",
    "Failed to load the CUDA kernels\nKeyError: 'labels'",
    "ERROR: cannot load the compiled kernels\n 40%|####  | 4/10 [00:04<00:06, 1.0 it/s]",
    "$ apptainer run a.sif\nERROR: ld.so: object 'a.so' from LD_PRELOAD cannot be preloaded: ignored.",
    "No custom kernel, as CUDA_HOME is not set\n{'loss': 2.1}",
    "RuntimeError: the GPU buffer's size is not supported",
    "RuntimeError: Cannot re-initialize CUDA in forked subprocess. Use the 'spawn' start method",
    "TypeError: can't convert cuda:0 device type tensor to numpy.",
    "RuntimeError: Expected a 'cuda' device type for generator but found 'cpu'",
    "RuntimeError: Unable to find a valid cuDNN algorithm to run convolution",
    "RuntimeError: cuDNN error: CUDNN_STATUS_NOT_SUPPORTED. The input may be non-contiguous.",
    "OutOfResources: out of resource: shared memory, Required: 131072, Hardware limit: 101376",
    "RuntimeError: FlashAttention only support fp16 and bf16 data type",
    "RuntimeError: x must be a CUDA tensor",
    "RuntimeError: No GPU memory is available for the cache blocks",
    "ValueError: No available memory for the cache blocks. Try increasing gpu_memory_utilization",
    "FileNotFoundError: [Errno 2] No such file or directory: '/data/cuda/gpu/train.json'",
    "FileNotFoundError: [Errno 2] No such file or directory: '/runs/nccl/config.yaml'",
    "FileNotFoundError: [Errno 2] No such file or directory: '/home/ann/.cache/huggingface/x.json'",
    "ModuleNotFoundError: No module named 'torch'",
    "RuntimeError: [gloo/transport/tcp/pair.cc:534] Connection closed by peer [10.0.0.1]:80",
    "DistBackendError: NCCL watchdog thread terminated: Watchdog caught collective operation timeout",
    "RuntimeError: NCCL communicator was aborted on rank 1.",
    "ValueError: Default process group has not been initialized",
    "RuntimeError: CUDA error: an illegal memory access was encountered\nError: the GPU is not available",
    "The command '/bin/sh -c apt-get install cuda-thing' returned a non-zero code: 100",
    "cuda:0 validation error: 35.2",
    "    raise RuntimeError(\"this needs at least one GPU\")\nKeyError: 'labels'",
    "ERROR: cannot load the compiled kernels, falling back to the slow path",
    "UserWarning: GB10 with CUDA capability sm_121 is not compatible with the current PyTorch\nstep 9 loss=0.4",
    "CUDA-aware support is disabled.\nlibcuda.so.1: cannot open shared object file",
    "Could not find cuda drivers on your machine, GPU will not be used.\nstep 1 loss=2.0",
    "Could not find TensorRT",
    "hipErrorNoBinaryForThing: hipErrorInvalidDevice",
    "error: command '/usr/bin/gcc' failed with exit code 1",
    'k.cu(9): error: identifier "total" is undefined',
    "RuntimeError: \"addmm_cuda\" not implemented for 'Long'",
    "ValueError: 40 attention heads must be divisible by the tensor parallel size (3)",
    "ValueError: FP16 training can only be used on CUDA tensors",
    "Error: Invalid UUID for the run",
    'RuntimeError: Error(s) in loading state_dict for Net:\nMissing key(s) in state_dict: "cudnn.weight"',
    "srun: error: node1: task 0: Exited with exit code 1",
    "slurmstepd: error: mpi/pmix_v4: _errhandler: node1 [0]: Error handler invoked: status = -25\nKeyError: 'x'",
    "NotImplementedError: Cannot copy out of meta tensor; no data!",
    "RuntimeError: No backend type associated with device type cpu",
    "ValueError: Expected a cuda device, but got: cpu",
    "RuntimeError: Invalid device string: 'cuda:gpu'",
    "RuntimeError: Distributed needs a GPU tensor as input",
    "ERROR: this kernel only runs on Hopper\nstep 1 loss=2.0",
    "ncclSystemError: ncclTopoRankToIndex could not find rank 3",
    "ValueError: At least one layer goes to disk, so name a folder",
    "ERROR: pip's dependency resolver\na requires nvidia-cudnn-cu12==8.9, but you have 9.1 which is incompatible.",
]


def findings(text):
    return explain(io.BytesIO(text.encode()), CATALOG)


def named(text):
    return [finding.cause for finding in findings(text)]


@pytest.mark.parametrize(("cause", "text"), [(cause, text) for cause, texts in WORDINGS.items() for text in texts])
def test_a_wording_gets_its_cause(cause, text):
    assert named(text) == [cause]


@pytest.mark.parametrize("text", HARMLESS)
def test_a_line_that_only_looks_like_a_fault_gets_no_finding(text):
    assert named(text) == []


@pytest.mark.parametrize(("code", "error"), CATALOG.read(VOCABULARY).cuda_errors.items())
def test_a_cuda_error_is_known_by_its_number_and_its_names(code, error):
    runtime, driver = error.name.title().replace(" ", ""), error.name.upper().replace(" ", "_")
    for text in (f"CUDA error {code}", f"[{code}] Call to cuInit", f"cudaError{runtime}", f"CUDA_ERROR_{driver}"):
        assert named(text) == [error.cause]


def test_a_guess_says_so_and_yields_to_a_known_message():
    assert findings(GUESSED)[0].fix.startswith("Likely")
    (finding,) = findings(f"{GUESSED}\nCUDA error: invalid device ordinal")
    assert (finding.cause, finding.fix.startswith("Likely")) == ("rank-gpu-binding", False)


@pytest.mark.parametrize("line", [GUESSED, "UserWarning: GB10 with CUDA capability sm_121 is not compatible"])
def test_work_in_a_later_block_clears_a_line_until_it_comes_again(line):
    text = f"{line}\n{'*' * 2000}\nstep 1 loss=2.0\n{'*' * 2000}\n"
    with mock.patch.object(log_text, "BLOCK_BYTES", 512):
        assert named(text) == []
        assert named(text + line) == ["gpu-arch-unsupported"]


def test_an_install_in_a_later_block_clears_a_failed_download():
    text = f"CondaHTTPError: HTTP 503\n{'*' * 2000}\n"
    with mock.patch.object(log_text, "BLOCK_BYTES", 512):
        assert named(text) == ["download-failed"]
        assert named(f"{text}{'*' * 9000}\nExecuting transaction: done") == []


def test_a_warning_stays_where_the_exception_may_follow_from_it():
    text = f"UserWarning: The NVIDIA driver on your system is too old{TRACEBACK}ValueError: fp16 needs a GPU"
    assert named(text) == ["driver-too-old"]


def test_a_job_that_went_on_without_its_gpu_is_reported():
    assert named("UserWarning: The NVIDIA driver on your system is too old\nstep 1 loss=2.0") == ["driver-too-old"]


@pytest.mark.parametrize(
    "text",
    [
        r'{"message": "nvcc fatal :\nUnsupported gpu architecture \"compute_120\""}',
        "Unsupported gpu architecture &#39;compute_120&#39;",
        r"Unsupported gpu architecture 'compute\_120'",
        "Aug 19 18:01:03 n1 run[7]: Unsupported gpu\nAug 19 18:01:03 n1 run[7]: architecture 'compute_120'",
        "12.34 Unsupported gpu\n12.34 architecture 'compute_120'",
    ],
)
def test_spelled_out_characters_and_prefixes_hide_nothing(text):
    assert named(text) == ["toolkit-too-old-for-gpu"]


def test_a_build_that_asks_for_a_gpu_is_told_to_name_its_architecture():
    (finding,) = findings("in _get_cuda_arch_flags\nAssertionError: Found no NVIDIA driver on your system")
    assert "TORCH_CUDA_ARCH_LIST" in finding.fix
