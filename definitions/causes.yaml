driver-too-old:
  summary: >-
    The host's driver is older than the CUDA release that the program was built with.
  fix: >-
    Build for this driver with `cudakiln target --save NAME` on the node and `cudakiln build --target NAME`, or ask for a newer driver.
  patterns:
    - 'driver on your system is too old'

driver-library-mismatch:
  summary: >-
    The driver's libraries and its kernel module are different versions.
  fix: >-
    Take any libcuda, libnvidia-ml or cuda-compat folder of your own off LD_LIBRARY_PATH; if the host's nvidia-smi fails too, the node needs a reboot after its driver update.
  patterns:
    - 'driver/library version mismatch'

forward-compat-unsupported:
  summary: >-
    A libcuda newer than the kernel module was loaded, on a GPU that has no forward compatibility.
  fix: >-
    Take the cuda-compat folder off the load path and use a CUDA release that the driver supports; with no such folder, reboot the node to finish its driver update.
  patterns:
    - 'forward compatibility was attempted'

ptx-too-new:
  summary: >-
    The driver was asked to compile PTX from a newer toolkit or NVRTC than it knows.
  fix: >-
    Use an NVRTC and toolkit no newer than the CUDA version that nvidia-smi shows; `cudakiln build --driver VERSION` picks them.
  patterns:
    - 'unsupported_ptx_version'

no-driver-visible:
  summary: >-
    The process can see no NVIDIA driver or no GPU.
  fix: >-
    Add `--nv` (Apptainer) or `--gpus all` (Docker), ask the scheduler for a GPU, and check that nvidia-smi works on the host.
  patterns:
    - 'found no nvidia driver'

gpu-arch-unsupported:
  summary: >-
    The framework or extension holds no code for this GPU.
  fix: >-
    Install a build that covers this GPU's compute capability; `cudakiln build --gpu NAME` picks one.
  patterns:
    - 'no kernel image is available'

toolkit-too-old-for-gpu:
  summary: >-
    The CUDA compiler is older than the GPU that it must compile for.
  fix: >-
    Use a toolkit that knows this GPU; `cudakiln build --gpu NAME` picks one.
  patterns:
    - 'unsupported gpu architecture'

stub-libcuda-at-runtime:
  summary: >-
    The toolkit's stub libcuda, which is for linking only, was loaded in place of the driver.
  fix: >-
    Take the stubs folder out of LD_LIBRARY_PATH and ld.so.conf, and keep it in LIBRARY_PATH only.
  patterns:
    - 'driver is a stub library'

libcuda-link-missing:
  summary: >-
    The linker can't find libcuda.so, which the toolkit keeps in its stubs folder.
  fix: >-
    Run `export LIBRARY_PATH=$CUDA_HOME/lib64/stubs:$LIBRARY_PATH` (lib/stubs in a conda environment), and keep that folder out of LD_LIBRARY_PATH.
  patterns:
    - 'cannot find -lcuda\b'

cuda-home-invalid:
  summary: >-
    CUDA_HOME is unset, or names a folder without a complete toolkit.
  fix: >-
    Install a full toolkit and set CUDA_HOME to the folder that holds bin/nvcc and include/cuda_runtime.h.
  patterns:
    - 'cuda_home does not exist'

toolkit-framework-mismatch:
  summary: >-
    The toolkit, or a companion package, is for another CUDA release than the framework.
  fix: >-
    Use a toolkit and packages of the CUDA release that the framework was built with; `cudakiln build` keeps them matched.
  patterns:
    - 'does not match the version torch was compiled'

host-compiler-unsupported:
  summary: >-
    The C++ compiler is a version that nvcc or the framework's headers don't accept.
  fix: >-
    Install a GCC that this toolkit accepts (GCC 11 suits CUDA 11.8 and later), and name it in CC, CXX and NVCC_CCBIN.
  patterns:
    - 'unsupported gnu version'

library-shadowed:
  summary: >-
    Another copy of a CUDA library is loaded in place of the one that the framework was built against.
  fix: >-
    Keep one copy of each CUDA library: take other toolkits out of LD_LIBRARY_PATH, and install into a fresh environment with one CUDA release.
  patterns:
    - 'loaded runtime cudnn library'

cuda-library-missing:
  summary: >-
    A CUDA library that the program needs is not installed, or not on the load path.
  fix: >-
    Install the library for the CUDA release that the framework was built with, and put its folder on LD_LIBRARY_PATH.
  patterns:
    - 'cannot dlopen some gpu libraries'

libdevice-missing:
  summary: >-
    XLA or Numba can't find the toolkit's libdevice bitcode.
  fix: >-
    Install the toolkit's NVVM, and run `export XLA_FLAGS=--xla_gpu_cuda_data_dir=$CUDA_HOME`, where that folder holds nvvm/libdevice.
  patterns:
    - 'libdevice not found'

libaio-missing:
  summary: >-
    libaio or its header is missing, so DeepSpeed's async_io op can't build or load.
  fix: >-
    Install libaio-dev (apt), libaio-devel (dnf) or libaio (conda-forge); outside /usr, name its folders in CFLAGS and LDFLAGS.
  patterns:
    - 'unable to pre-compile async_io'

cufile-missing:
  summary: >-
    cuFile, the GPUDirect Storage library, or its header is missing.
  fix: >-
    Install the toolkit's libcufile and libcufile-dev packages (or the nvidia-cufile wheel), and put the library's folder on the link and load paths.
  patterns:
    - 'cannot find -lcufile'

cufile-link-probe-fails:
  summary: >-
    libcufile is there, but a test program can't be linked against it, so DeepSpeed turns its gds op off.
  fix: >-
    Link with the system's ld in place of conda's compiler_compat/ld, and set `LDFLAGS='-ldl -lrt -lpthread -lstdc++'`; only the gds op needs this.
  patterns:
    - 'libcufile.so: undefined reference'

gds-fallback:
  summary: >-
    cuFile runs in compatibility mode, so data goes through host memory and not straight to the GPU.
  fix: >-
    Ask for the nvidia-fs module on the host, use a file system that supports GDS, and check with `gdscheck -p`.
  patterns:
    - 'running in compatible mode'

extension-abi-mismatch:
  summary: >-
    A compiled extension was built against another version or C++ ABI of the framework.
  fix: >-
    Rebuild the extension against the installed framework with `pip install --force-reinstall --no-deps --no-build-isolation --no-cache-dir NAME`, or install its wheel for that exact version.
  patterns:
    - 'undefined symbol: _zn3c10'

cpu-only-build:
  summary: >-
    The installed framework or extension was built without CUDA.
  fix: >-
    Uninstall it, and install its CUDA build; `cudakiln build` takes the CUDA build of each framework.
  patterns:
    - 'torch not compiled with cuda'

glibc-too-old:
  summary: >-
    A binary needs a newer glibc or libstdc++ than the one that was loaded.
  fix: >-
    Use a newer base, such as `cudakiln build --base rocky9`; for GLIBCXX or CXXABI, put a newer libstdc++ first on the load path.
  patterns:
    - 'version .glibc\S+ not found'

host-environment-leak:
  summary: >-
    Python took packages from the host (~/.local, PYTHONPATH or a bound home folder) in place of the image's own.
  fix: >-
    Run with `--cleanenv --no-home`, or unset PYTHONPATH and PYTHONHOME and set PYTHONNOUSERSITE=1.
  patterns:
    - 'no module named .numpy.core._multiarray_umath'

fakeroot-unavailable:
  summary: >-
    An unprivileged build can't act as root: user namespaces are off, or there is no subuid entry or fakeroot command.
  fix: >-
    Ask for user namespaces (user.max_user_namespaces above 0) and an /etc/subuid entry or the fakeroot command, or build on another host and copy the image.
  patterns:
    - 'fakeroot command not found'

no-space:
  summary: >-
    A disk or a quota is full.
  fix: >-
    Free space (`cudakiln cache prune`), or point CUDAKILN_CACHE_DIR, APPTAINER_TMPDIR, APPTAINER_CACHEDIR and TMPDIR at a larger disk.
  patterns:
    - 'no space left on device'

squashfs-compression-unsupported:
  summary: >-
    The host can't mount the image's squashfs, most often because it lacks that compression.
  fix: >-
    Rebuild with `cudakiln build --compression gzip`; if the image is gzip already, compare its checksum with the original's.
  patterns:
    - 'bad superblock for squashfs'

