# In a SIF, `import torch` spends half its time waiting for its libraries' blocks to be inflated, one after another.
# Two short-lived processes load the slowest meanwhile, on other cores, and so bring just those blocks into memory.
import os
import sys

# Each process takes one row. The paths start at site-packages, where this file is.
LIBRARIES = (
    (
        *(f"nvidia/*/lib/lib{name}.so.*" for name in ("nvJitLink", "cublasLt", "cusparseLt")),
        "torch/lib/libtorch_cuda.so",
    ),
    ("torch/lib/libtorch_cpu.so",),
)


def notice_torch(folder):
    """Python asks its path hooks about a package's folder just before it imports the first module in it."""
    if folder == os.path.join(os.path.dirname(__file__), "torch") and len(os.sched_getaffinity(0)) > 1:
        import contextlib

        command = [sys.executable, "-I", "-S", __file__]
        variables = {"LD_LIBRARY_PATH": os.getenv("LD_LIBRARY_PATH", "")}
        # Not a fork of this process, which may have threads or an MPI.
        with contextlib.suppress(OSError):
            os.waitpid(os.posix_spawn(command[0], command, variables), 0)
    raise ImportError("this hook finds nothing")


def load(patterns):
    import _ctypes
    import fcntl
    import glob

    for pattern in patterns:
        for library in glob.glob(os.path.join(os.path.dirname(__file__), pattern))[:1]:
            # Ranks that share a mount need it only once, so the first keeps the lock and the others end here.
            fcntl.flock(os.open(library, os.O_RDONLY), fcntl.LOCK_EX | fcntl.LOCK_NB)
            _ctypes.dlopen(library, os.RTLD_LAZY)


if __name__ == "__main__":
    import resource

    # Whoever waits for the importer's pipes to close must not wait for these processes.
    os.closerange(0, 1024)
    # The image may be unmounted under them, and that must leave no core file.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    for row in LIBRARIES:
        if os.fork() == 0:
            load(row)
            # An orderly exit runs the libraries' destructors, which read nearly as many blocks again.
            sys.exit()
    os._exit(0)
elif os.path.splitext(os.getenv("SINGULARITY_CONTAINER", ""))[1] == ".sif" and hasattr(os, "posix_spawn"):
    sys.path_hooks.insert(0, notice_torch)
