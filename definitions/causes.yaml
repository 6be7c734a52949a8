# Every cause that cudakiln names. After a change, regenerate the manual's page:
#   python -m cudakiln.diagnose.logs.troubleshooting > docs/troubleshooting.md
#
# summary, fix  one line each; the fix stands alone, with no placeholders
# check_fix     what test_cuda says in place of `fix`
# tailored      fixes with {names}; explain takes the first whose values are all in the log, as named groups or facts.
#               Either text, or a mapping of `fix` and `with`, the signs that the log must show
# leads_to      causes that this one can produce, and so is reported ahead of
# lasting       true where a job can run on and still suffer. Other causes' messages are dropped if it then did work
# retried       true where a tool tries again or does without. The message is dropped if a pull or an install then got on
# examples      messages for the manual; the tests check that each gets this cause
# patterns      regular expressions that ignore case. A space is any white space or none, `.` crosses lines, and
#               <two-words> is a term from explain.yaml. Bound every repeat. test_cuda uses them too, so keep to what
#               Python 3.7 reads. Either text, or a mapping:
#   match       the expression
#   strength    error (the default); symptom, which has other causes too and yields to any error; warning, which
#               yields to both, and is dropped when the log shows a fault of the program's own; or check, which counts
#               only in the output of a check that failed
#   unless      an expression that, on the same line, rules the match out
#   with, without   a sign from explain.yaml, or a list of them, that must, or must not, be somewhere in the log
#   fix         tried before `tailored`
#
# explain.yaml has two more ways to a cause: CUDA's errors by name and number, and hints for wordings not listed here.

driver-too-old:
  summary: The host's driver is older than the CUDA release that the program was built with.
  fix: Use an older CUDA release (`cudakiln build` picks one, given the node's `--driver`), or ask for a newer driver.
  tailored:
    - with: [triton-compiled, invalid-image]
      fix: Triton's own ptxas is of a newer CUDA than the driver loads. Set TRITON_PTXAS_PATH to the ptxas of a toolkit that the driver runs, such as $CUDA_HOME/bin/ptxas, and empty ~/.triton/cache.
    - Driver {driver} can't run CUDA {framework_cuda}. Install a build for an older CUDA (`cudakiln plan --driver {driver}` shows what fits), or ask for a newer driver.
    - Install a build for a CUDA release that driver {driver} runs (`cudakiln plan --driver {driver}` shows what fits), or ask for a newer driver.
    - The driver supports CUDA {driver_cuda}. Install a framework built for {driver_cuda} or older, or ask for a newer driver.
    - The image asks for a driver that supports CUDA {needed}. Use an image of an older CUDA release, or ask for a newer driver.
  leads_to: [ptx-too-new, cuda-library-missing, library-shadowed, unsolvable]
  lasting: true
  examples:
    - The NVIDIA driver on your system is too old (found version 11040)
    - CUDA driver version is insufficient for CUDA runtime version
  patterns:
    - 'driver on your system is too old(?: \(found version (?P<driver_cuda_code>\d{4,5})\))?'
    - driver version is insufficient
    - cuda_?error_?insufficient_?driver
    - 'unsatisfied condition: (?:cuda >= (?P<needed>\d+\.\d+)|brand =|driver [<>])'
    - 'driver(?: version| release)? (?:\(?[\d.]{3,12}\)? )?is (?:too old|not (?:new|recent) enough)'
    - requires? a newer (?:nvidia |cuda )?driver
    - call is not supported in the installed cuda driver
    - cuda_?error_?call_?requires_?newer_?driver
    - container was built for nvidia driver release.{0,200}?compatibility mode is unavailable
    - insufficient (?:cuda|nvidia) driver
    - {match: 'undefined symbol\W{1,3}(?:cu(?:getprocaddress|tensormap|launchkernelex|func|library|greenctx|multicast|ctx|mem|stream|graph|kernel|module|device|occupancy)|nvml)', strength: symptom}
    - {match: '<invalid-image>', strength: symptom}
    - incompatible_?cuda_?driver
    - (?:cudnn|cublas|nccl|cusolver)[^\n]{0,80}?(?:insufficient|outdated) (?:cuda )?driver(?! version:)
    - driver does not support the required nvenc
    - (?:minimum|minimal) required (?:nvidia |cuda )?driver (?:version )?(?:for \w{1,20} )?is
    - (?:upgrade|update) (?:your|the) (?:nvidia |gpu |cuda )?driver to (?:a newer|at least|version)
    # XLA adds this guess to any failure of cuDNN to start.
    - {match: 'possibly insufficient driver version', strength: symptom, without: memory-ran-out}
    - {match: 'driver [^\n]{0,80}?too old', strength: check}
    - (?:cuda|nvidia) driver[^\n]{0,60}?(?:is insufficient|is outdated|must be (?:at least|>=|updated))
    - {match: 'cuda (?:driver )?(?:version )?[\d.]{3,6} is (?:below|lower than|less than) (?:the )?(?:minimum|required)', strength: symptom}
    - please update your gpu driver by downloading
    - {match: 'cuda toolkit is newer than cuda driver|requires minor version compatibility, which is not yet supported', strength: warning, without: job-ran}
    - {match: 'driver missing function|(?:symbol|function|entry point) \W?cu[a-z_\d]{4,40}\W? (?:was )?not found in (?:the )?(?:libcuda|(?:cuda )?driver)', strength: symptom}
    - {match: 'cuda driver\W{1,3}(?P<driver_cuda>\d\d?\.\d)\d? cuda runtime\W{1,3}(?:n/a|0\.0)', strength: symptom}
    - cuda driver version found is \d{4,5}\W{1,3}minimum requirement
    - {match: 'nvmlerror_?functionnotfound', strength: symptom, unless: <only-a-warning>}
    - {match: '(?:requires|nothing provides) __cuda >= \d', strength: symptom}
  sources:
    - https://github.com/wuhuikai/FastFCN/issues/37
    - https://github.com/NVIDIA/nvidia-docker/issues/1442
    - https://github.com/pytorch/pytorch/issues/119054

driver-library-mismatch:
  summary: The driver's libraries and its kernel module are different versions.
  fix: Take any libcuda, libnvidia-ml or cuda-compat folder of your own off LD_LIBRARY_PATH; if the host's nvidia-smi fails too, the node needs a reboot after its driver update.
  tailored:
    - The kernel module is {kernel} and the loaded library is {library}. Take the folder of that libcuda off LD_LIBRARY_PATH; if the host's nvidia-smi fails too, the node needs a reboot.
    - The driver's library is {library} and its kernel module is not. Reboot the node to finish its driver update; in a container, remove the image's own copy of the driver.
  leads_to: [no-driver-visible, driver-too-old]
  lasting: true
  examples:
    - 'Failed to initialize NVML: Driver/library version mismatch'
    - 'Error 803: system has unsupported display driver / cuda driver combination'
  patterns:
    - 'driver / library version mismatch(?: nvml library version: (?P<library>\d+\.[\d.]+))?'
    - unsupported display driver
    - system_?driver_?mismatch
    - kernel version (?P<kernel>[\d.]{3,15}) does not match dso version (?P<library>\d[\d.]{1,12}\d)
    - 'api mismatch: the client.{0,60}?has the version (?P<library>\d[\d.]{1,12}\d).{0,120}?module has the version (?P<kernel>\d[\d.]{1,12}\d)'
    - 'nvrm: api mismatch'
    - lib_?rm_?version_?mismatch
    - rm has detected an nvml/rm version mismatch
    - nvml\w{0,10}\W[^\n]{0,40}?(?:returned|error code|failed with)\W{1,3}18\b
  sources:
    - https://github.com/easydiffusion/easydiffusion/issues/379
    - https://github.com/zzzhouuu/truenas-nvidia-drivers/issues/19

forward-compat-unsupported:
  summary: A libcuda newer than the kernel module was loaded, on a GPU that has no forward compatibility.
  fix: Take the cuda-compat folder off the load path and use a CUDA release that the driver supports; with no such folder, reboot the node to finish its driver update.
  tailored:
    - Take the cuda-compat folder off the load path, and build for the real driver with `cudakiln build --driver {driver}`; with no such folder, reboot the node to finish its driver update.
  leads_to: [no-driver-visible, driver-too-old]
  lasting: true
  examples:
    - 'Error 804: forward compatibility was attempted on non supported HW'
  patterns:
    - forward compatibility was attempted
    - compat_?not_?supported_?on_?device
  sources:
    - https://github.com/DeepVAC/TorchPod/issues/43

ptx-too-new:
  summary: The driver was asked to compile PTX from a newer toolkit or NVRTC than it knows.
  fix: Use an NVRTC and toolkit no newer than the CUDA version that nvidia-smi shows; `cudakiln build` picks them, given the node's `--driver`.
  tailored:
    - with: triton-compiled
      fix: Triton wrote newer PTX than its ptxas or the driver reads. Set TRITON_PTXAS_PATH to the ptxas of the CUDA release that torch was built with, and empty ~/.triton/cache.
    - The code is PTX {ptx} and the driver or ptxas reads up to {known_ptx}. Compile with a toolkit no newer than the CUDA version that nvidia-smi shows, and take any older ptxas off PATH.
    - Use an NVRTC and toolkit no newer than driver {driver} knows; `cudakiln build --driver {driver}` picks them.
  examples:
    - 'Error loading CUDA module: CUDA_ERROR_UNSUPPORTED_PTX_VERSION (222)'
    - the provided PTX was compiled with an unsupported toolchain
  patterns:
    - unsupported_?ptx_?version
    - ptx was compiled with an unsupported tool
    - unsupported \.version (?P<ptx>\d+\.\d+)(?:; current version is \W?(?P<known_ptx>\d+\.\d+))?
    - {match: 'ptx jit compilation failed', strength: symptom}
  sources:
    - https://github.com/openmm/openmm/issues/4149
    - https://github.com/triton-lang/triton/issues/1246
    - https://github.com/xinzhuma/monodle/issues/23

no-driver-visible:
  summary: The process can see no NVIDIA driver or no GPU.
  fix: Add `--nv` (Apptainer) or `--gpus all` (Docker), ask the scheduler for a GPU, and check that nvidia-smi works on the host.
  tailored:
    - with: builds-extension
      fix: The extension's build asks the GPU for its architecture, and there is none, as in any image build. Name it in TORCH_CUDA_ARCH_LIST (9.0 for an H100), and set FORCE_CUDA=1.
    - with: gpus-flag-given
      fix: The container was asked for a GPU, so the fault is on the host. Check that nvidia-smi works there; if it does, check that NVIDIA_VISIBLE_DEVICES and CUDA_VISIBLE_DEVICES are not empty, and that the Docker in use is not Docker Desktop's or the snap.
    - with: nv-flag-given
      fix: The container was asked for the host's driver, so check the host. Run on a GPU node, ask the scheduler for a GPU (`--gres=gpu:1`), and check that nvidia-smi works there and that CUDA_VISIBLE_DEVICES is not empty.
    - with: container
      fix: Add `--nv` to the apptainer or singularity command, and ask the scheduler for a GPU (`--gres=gpu:1`).
  leads_to: [driver-too-old]
  lasting: true
  examples:
    - 'libcuda.so.1: cannot open shared object file'
    - Found no NVIDIA driver on your system
  patterns:
    - {match: 'lib<driver-name>\.so[.\d]{0,4}\W{1,3}<cannot-open>', unless: <only-a-warning>, without: mpi-probed-driver}
    - '(?:importerror|oserror|shared libraries): lib<driver-name>\.so[.\d]{0,4}\W{1,3}<cannot-open>'
    - {match: 'found no nvidia driver', unless: <only-a-warning>}
    - no cuda gpus are available
    - a gpu is required, but there is no nvidia gpu or driver here
    - {match: '<no-device>', unless: '<only-a-warning>|failed call to cuinit'}
    - nvidia driver was not detected
    - nvidia-smi has failed because it couldn\W{0,2}t communicate
    - nvidia-smi couldn\W{0,2}t find libnvidia-ml
    - {match: 'nvidia-container-cli\S{0,5}: initialization error', unless: mismatch}
    - 'nvml(?: error:|error_) driver not loaded'
    - cuda driver library cannot be found
    # With no driver at all, the CUDA runtime calls it insufficient.
    - {match: 'nvidia-smi\W{1,3}(?:command )?not found', with: driver-insufficient}
    - {match: 'lib<driver-name>\.so[.\d]{0,4}\W{1,3}(?:<cannot-open>|=> not found)', with: driver-insufficient}
    - {match: 'driver (?:api )?version\W{1,3}0(?:\.0{1,2})?(?![.\d])', with: driver-insufficient}
    - installed cuda driver version is 0\.0
    - {match: 'you might not have a cuda gpu', strength: symptom}
    - {match: 'could not find any (?:nv|nvidia) (?:files|libraries) on this host', strength: symptom, without: training-ran}
    - {match: 'nvidia-smi\W{1,3}(?:command not found|not found|executable file not found)', strength: warning}
    - {match: 'nvidia-smi no devices were found', strength: symptom}
    - {match: 'failed to initialize nvml: (?:gpu access blocked|insufficient permissions)', strength: symptom}
    - {match: 'nvml shared library not found', strength: warning}
    - {match: 'found no nvidia driver', strength: warning}
    - {match: '<no-device>', strength: warning, without: gpu-in-use}
    - {match: 'lib<driver-name>\.so[.\d]{0,4}\W{1,3}(?:<cannot-open>|=> not found)', strength: warning, without: [gpu-in-use, mpi-probed-driver]}
    - {match: 'failed call to cuinit[^\n]{0,60}?(?:303|\(-1\))', strength: warning, without: gpu-in-use}
    - {match: 'kernel driver does not appear to be running', strength: warning}
    - {match: 'unable to find libcuda\.so', strength: warning}
    # Some releases of TensorFlow say this on every import, and then use the GPU.
    - {match: 'could not find cuda drivers on your machine', strength: warning, with: no-gpu-listed, without: [gpu-in-use, training-ran]}
    - match: cuda unknown error - this may be due to an incorrectly set up environment|\[999\] call to cuinit|(?:failed call to cuinit|cuinit\(0\) failed)\W{1,3}(?:\w{1,12}\W{1,3}){0,4}?cuda_error_unknown
      strength: symptom
      fix: The driver is there and did not start. On the host, load its nvidia_uvm module (`nvidia-modprobe -u -c0`; after a suspend, unload it first), check that /dev/nvidia-uvm exists, and start the container anew.
    - {match: 'cuda driver initialization failed', strength: symptom}
    - {match: 'failed to infer device type', strength: symptom, without: cpu-torch}
    - {match: 'processgroupnccl is only supported with gpus, no gpus found', strength: symptom}
    - {match: 'no supported gpu backend found|no visible gpu devices', strength: symptom}
    - {match: 'deserialize object on a cuda device but torch\.cuda\.is_available\(\) is false', strength: symptom, without: cpu-torch}
    - {match: 'nvmlerror_?(?:librarynotfound|drivernotloaded)', strength: symptom, unless: <only-a-warning>}
    - {match: 'but your machine only has\W{1,3}\[\]', strength: symptom}
    - {match: '(?:error|exception)\w{0,12}: [^\n]{0,120}?(?:no (?:cuda |nvidia |compatible |usable )?(?:gpus?|cuda devices?) (?:devices? )?(?:is |are |was |were )?(?:found|available|detected)|cuda (?:is )?(?:not |un)available|torch\.cuda\.is_available\(\) should be true|invalid cuda \Wdevice=)', strength: symptom, without: cpu-torch}
    - {match: 'cannot run[^\n]{0,80}?on a gpu because no gpu is detected|no compatible cuda device is available', strength: symptom}
    - {match: 'nvidia-container-cli\S{0,5}: device error', strength: symptom}
    - {match: 'no gpu/tpu found, falling back to cpu', strength: warning}
    - {match: 'cudagetdevicecount\W{0,2} (?:call )?(?:failed|returned)[^\n]{0,30}?initialization error', strength: symptom}
    - {match: 'no nvidia (?:devices?|gpus?) (?:were |was )?(?:found|detected)', strength: symptom, with: traceback, unless: <only-a-warning>}
    - {match: '(?:cannot|can\W{0,2}t|could not|couldn\W{0,2}t|failed to|unable to) (?:load|open|dlopen|locate) (?:the )?(?:library )?\W?lib<driver-name>\.so', strength: symptom, unless: <only-a-warning>, without: gpu-in-use}
    - {match: '(?:error|exception|fatal)[^\n]{0,160}?(?:\b(?:0|zero) (?:visible|available) (?:cuda |gpu )?(?:devices|gpus)|\b(?:found|detected) 0 (?:cuda devices|gpus)|(?:cuda|gpu)[^\n]{0,40}?\bno (?:\w{1,10} )?devices? (?:were |was )?(?:found|available))', strength: symptom, unless: <only-a-warning>, without: [cpu-torch, gpu-in-use]}
    - {match: 'arch_list\[-1\] \+= \W\+ptx.{0,120}?indexerror', strength: symptom}
    - match: unknown compute capability\W{1,3}specify the target|cuda_architectures is set to \Wnative\W{1,3}but no (?:nvidia )?gpu|unsupported gpu architecture \Wcompute_(?:native)?\W
      strength: symptom
      fix: The build asks the GPU for its architecture, and there is none, as in any image build. Name it in the variable that the build reads, such as CMAKE_CUDA_ARCHITECTURES or TCNN_CUDA_ARCHITECTURES.
    - {match: '0 active drivers \(\[\]\)|no supported gpu\W{0,3}s?\W{0,2} detected|torch is not able to use gpu', strength: symptom, without: [cpu-torch, gpu-too-new, training-ran]}
    - {match: 'no platform detected, vllm is running on unspecifiedplatform', strength: symptom, with: traceback, without: cpu-torch}
    - {match: 'device string must not be empty', strength: symptom, without: cpu-torch}
    - {match: 'ptx jit compiler library not found|libnvidia-ptxjitcompiler\.so[.\d]{0,12}\W{1,3}<cannot-open>', strength: symptom, fix: "Only part of the driver is in the container. Start it with `--nv` or `--gpus`, in place of binding single libraries, and have `compute` in NVIDIA_DRIVER_CAPABILITIES."}
    - {match: 'lib<driver-name>\.so[.\d]{0,12}: (?:file too short|invalid elf header)', strength: symptom, fix: "The image holds an empty placeholder for the driver, as one saved from a GPU container does. Delete its libcuda and libnvidia-* files, and run it with `--nv` or `--gpus all`."}
    - {match: 'no cuda devices found|no nvidia gpu (?:device )?(?:detected|is present)|no compatible gpus were discovered|no usable gpu found', strength: warning, without: [gpu-in-use, training-ran]}
    - {match: 'cuda device requested but no devices found', strength: symptom}
    - {match: 'can\W{0,2}t initialize nvml', strength: warning, with: no-gpu-listed}
  sources:
    - https://github.com/apptainer/singularity/issues/5337
    - https://github.com/apptainer/singularity/issues/4687
    - https://github.com/sylabs/singularity/issues/776
    - https://github.com/sylabs/singularity/issues/523

gpu-arch-unsupported:
  summary: The framework or extension holds no code for this GPU.
  fix: Install a build that covers this GPU's compute capability; `cudakiln build` picks one, given the node's `--gpu`.
  tailored:
    - Install a build with code for compute capability {capability}; `cudakiln build --gpu {capability}` picks one. For an extension, rebuild with TORCH_CUDA_ARCH_LIST={capability}.
  examples:
    - no kernel image is available for execution on the device
    - NVIDIA H100 with CUDA capability sm_90 is not compatible with the current PyTorch installation
  patterns:
    - with cuda capability sm_(?P<capability_code>\d{2,3})\w? is not compatible
    - no kernel image is available
    - no_?kernel_?image_?for_?device
    - no_?binary_?for_?gpu
    - capability (?P<capability>\d+\.\d)\W{0,2} (?:pytorch no longer supports|minimum and maximum cuda capability)
    - no longer supports this gpu
    - which is of compute capability \(cc\) (?P<capability>\d+\.\d)
    - ignoring visible gpu device.{0,200}?minimum required cuda capability
    - not compiled for (?:your|this) gpu arch
    - 'kernel \S{1,120} (?:is for|was built for) sm\d+[-\w]{0,8}, but was built for sm'
    - has no device code compatible with cuda arch
    - tf_gpu_runtime_wrappers[^\n]{0,100}?cuda_error_invalid_ptx
    - match: <unknown-architecture>(?P<capability_code>[2-6]\d|70)\b
      fix: This toolkit no longer compiles for compute capability {capability}. Remove it from the build's list of architectures, or use an older toolkit if you have such a GPU.
    - {match: 'not built with cuda kernel binaries compatible with compute capability (?P<capability>\d+\.\d)', strength: warning}
    - {match: 'invalid device function', strength: symptom, unless: hip error}
    - {match: 'status_(?:not_supported_)?arch_mismatch', strength: symptom}
    - flashattention only supports (?:ampere|turing|hopper)
    - {match: 'only supported on gpus with compute capability', unless: <only-a-warning>}
    - 'is not supported for the current gpu\W{1,3}minimum capability'
    - {match: 'requires (?:a )?(?:gpus? (?:with|of) )?(?:compute capability|sm_?)\W{0,4}\d[\d.]{1,3}\+? (?:or (?:higher|above|later|newer)|and above)', unless: <only-a-warning>}
    - too old to be supported by the triton gpu compiler
    - {match: 'requires \.target sm_\d{2,3}\w? or higher', strength: symptom}
    - {match: 'sm \d{1,3} is not supported by this tensorrt|unsupported sm: 0x', strength: symptom}
    - (?:kokkos|running kernels)[^\n]{0,80}?compiled for compute capability[^\n]{0,80}?is not supported
    - (?:binary|gromacs)[^\n]{0,80}?does not include (?:support|code) for the cuda architecture
    - requires device with capability [<>]
    - {match: 'named symbol not found|current device does not support this kernel|no kernel found to launch', strength: symptom, unless: 'warning|\binfo\b'}
    - {match: 'engine plan file is generated on an incompatible device', strength: symptom, fix: "A TensorRT engine runs only on the kind of GPU that built it. Build the engine again on this one."}
    - {match: 'arch conditional mma instruction used without targeting', strength: symptom}
    - gpu, which is not (?:yet )?supported (?:in|by) this (?:version of the )?container
  sources:
    - https://github.com/pytorch/pytorch/issues/36315
    - https://github.com/alievk/avatarify-python/issues/58
    - https://github.com/akiyamalab/MEGADOCK/issues/7

toolkit-too-old-for-gpu:
  summary: The CUDA compiler is older than the GPU that it must compile for.
  fix: Use a toolkit that knows this GPU; `cudakiln build` picks one, given the node's `--gpu`.
  tailored:
    - with: triton-compiled
      fix: Triton's own ptxas does not know this GPU. Set TRITON_PTXAS_PATH to the ptxas of a toolkit that does, such as /usr/local/cuda/bin/ptxas, or install a newer Triton.
    - Use a toolkit that knows compute capability {capability}; `cudakiln build --gpu {capability}` picks one.
  leads_to: [gpu-arch-unsupported]
  examples:
    - "nvcc fatal : Unsupported gpu architecture 'compute_89'"
    - 'nvrtc: error: invalid value for --gpu-architecture (-arch)'
  patterns:
    - <unknown-architecture>(?P<capability_code>7[2-9]|[89]\d|1\d\d)(?!\d)
    - value \W{1,2}sm_(?P<capability_code>7[2-9]|[89]\d|1\d\d)[af]?\W{1,2} is not defined for option
    - value \W{1,2}compute_(?P<capability_code>7[2-9]|[89]\d|1\d\d)[af]?\W{1,2} is not defined for option
    - invalid value for --gpu-architecture
    - unknown cuda arch(?:itecture name)? \(?(?P<capability>\d+\.\d)
    - does not support \W?(?:\.target \W?sm_|cc )\d
    - ptxas (?:is )?too old
    - sm version specified by \.target is higher than default sm version
    - {match: 'unsupported gpu architecture(?! \W{0,2}(?:compute|sm)_\d)', strength: symptom, with: compile-failed}
    - {match: 'is not a recognized processor for this target', strength: warning, unless: 'gfx|x86|znver'}
    - triton only support cuda 10\.0 or higher, but got cuda version
    - {match: 'llvm error: cannot select: intrinsic %llvm\.nvvm', strength: symptom}
    - {match: 'unsupported gpu architecture|is not defined for option', strength: check}
    - {match: 'ptxas[^\n]{0,60}?--gpu-name=sm_(?P<capability_code>1\d\d)[^\n]{0,200}?returned non-zero exit status 255', strength: symptom}
    - ptxas does not support (?:sm_|cc )
    - sm 12\.x requires cuda >=
    - {match: 'computecapability not supported', strength: symptom}
  sources:
    - https://github.com/deepspeedai/DeepSpeed/issues/3299
    - https://github.com/inducer/pycuda/issues/437
    - https://github.com/openmm/openmm/issues/3756

stub-libcuda-at-runtime:
  summary: The toolkit's stub libcuda, which is for linking only, was loaded in place of the driver.
  fix: Take the stubs folder out of LD_LIBRARY_PATH and ld.so.conf, and keep it in LIBRARY_PATH only.
  tailored:
    - Take {folder} out of LD_LIBRARY_PATH and ld.so.conf, and keep it in LIBRARY_PATH only.
  leads_to: [no-driver-visible, driver-too-old, driver-library-mismatch]
  lasting: true
  examples:
    - CUDA driver is a stub library
  patterns:
    - driver is a stub library
    - error_?stub_?library
    - '(?<![\w/.+-])(?P<folder>[\w/.+-]{0,200}/stubs)/libcuda\.so[.\d]{0,4}: (?:undefined symbol|no version information|file too short)'
    - libcuda\.so[.\d]{0,4} => (?P<folder>\S{0,200}/stubs)/libcuda
    - 'mapped libcuda\.so paths: (?P<folder>\S{0,200}/stubs)/libcuda'
    - libnvidia-ml\.so in gdk package is a stub
    - linked to libnvidia-ml library at wrong path
    - failed call to cuinit[^\n]{0,60}?\(34\)
    - '34\] call to cu'
  sources:
    - https://github.com/numba/numba/issues/8985
    - https://github.com/numba/numba/issues/9732
    - https://github.com/xmake-io/xmake/issues/4686
    - https://github.com/rigelminer/rigel/issues/153

libcuda-link-missing:
  summary: The linker can't find libcuda.so, which the toolkit keeps in its stubs folder.
  fix: Run `export LIBRARY_PATH=$CUDA_HOME/lib64/stubs:$LIBRARY_PATH` (lib/stubs in a conda environment), and keep that folder out of LD_LIBRARY_PATH.
  examples:
    - 'ld: cannot find -lcuda'
  patterns:
    - <no-library>cuda\b
    - <no-library>:libcuda\.so
    - <no-library>nvidia-ml\b
    - 'library not found: cuda\b'
    - libcuda\.so cannot (?:be )?found
    - libcuda\.so\.1, needed by \S{1,300} not found
    - cuda_(?:cuda|driver)_library(?:-notfound| \(advanced\))
    - cuda::cuda_driver but the target was not found
    - {match: 'undefined reference to \Wcu(?:init|mem|ctx|device|module|launch|geterror|tensormap)', strength: symptom}
    - {match: '-lcuda\W[^\n]{0,900}?returned non-zero exit status', strength: symptom, without: other-compile-error}
    - {match: 'error: unsloth: cuda is not linked properly', strength: symptom}
  sources:
    - https://github.com/JIA-Lab-research/Seg-Zero/issues/63
    - https://github.com/MAGICS-LAB/DNABERT_2/issues/56
    - https://github.com/pytorch/pytorch/issues/103417

cuda-home-invalid:
  summary: CUDA_HOME is unset, or names a folder without a complete toolkit.
  fix: Install a full toolkit and set CUDA_HOME to the folder that holds bin/nvcc and include/cuda_runtime.h.
  tailored:
    - There is no nvcc under {home}. Install a full toolkit, and set CUDA_HOME to the one folder that holds bin/nvcc.
  examples:
    - CUDA_HOME does not exist, unable to compile CUDA op(s)
    - "No such file or directory: '/usr/lib/cuda/bin/nvcc'"
  patterns:
    - {match: 'cuda_home (?:environment variable |env )?(?:does not exist|is not set|not set|is none|not found)', unless: <only-a-warning>}
    - '(?:no such file or|not a) directory: \W(?P<home>[^\s"'']{1,200}?)/+bin/nvcc'
    - 'no such file or directory: \Wnvcc'
    - {match: 'nvcc\W{1,3}(?:command not found|not found|no such file)', unless: <only-a-warning>}
    - command \Wnvcc\W not found
    - 'nvcc(?: binary| executable| compiler)? (?:could not be|cannot be) (?:located|found)'
    - (?:could not|cannot|failed to|unable to) (?:find|locate) \W?nvcc
    - no cmake_cuda_compiler could be found
    - cmake_cuda_compiler-notfound
    - cuda_toolkit_root_dir not found or specified
    - specify cuda_toolkit_root_dir
    - fail\W{1,3}nvcc missing
    - {match: 'could not find cuda(?:toolkit)? \(missing', strength: symptom}
    - cannot find the cuda libraries\. please set the proper cuda
    - {match: 'no cuda toolset found', strength: symptom}
    - <toolkit-header>\W{1,3}no such file
    - cannot open (?:source|include) file\W{1,3}<toolkit-header>
    - {match: 'nvcc was not found', strength: symptom}
    - {match: 'cicc: (?:command )?not found', strength: symptom}
    - {match: '(?:couldn\W{0,2}t|could not|cannot) (?:find|invoke) (?:a suitable version of )?ptxas', strength: warning}
    - {match: 'no ptx compilation provider is available', strength: symptom}
    - {match: 'cannot find ptxas', with: triton-compiled, fix: "Set TRITON_PTXAS_PATH to a toolkit's bin/ptxas."}
    - {match: 'no such file[^\n]{0,200}?bin/nvcc', strength: check}
    - {match: 'cuda compiler identification is unknown|failed to detect a default cuda architecture|cmake_cuda_architectures must be (?:valid|non-empty) if set', strength: symptom}
    - {match: 'cmake_cuda_compiler\W.{0,200}?is not a full path', strength: symptom}
    - {match: 'name \Wbare_metal_version\W is not defined|cuda_home \+ \W/bin/nvcc.{0,300}?nonetype', strength: symptom}
    - {match: 'nvcc not in path', strength: warning, with: compile-failed}
  sources:
    - https://github.com/CCmahua/ChatTTS-Enhanced/issues/3
    - https://github.com/NVIDIA/MinkowskiEngine/issues/223
    - https://github.com/MhLiao/DB/issues/21

toolkit-framework-mismatch:
  summary: The toolkit, or a companion package, is for another CUDA release than the framework.
  fix: Use a toolkit and packages of the CUDA release that the framework was built with; `cudakiln build` keeps them matched.
  tailored:
    - The toolkit is CUDA {toolkit} and torch was built with {framework_cuda}. Point CUDA_HOME at a CUDA {framework_cuda} toolkit, or install a torch built for {toolkit}; `cudakiln build` keeps them matched.
    - torch was built with CUDA {framework_cuda} and {package} with {package_cuda}. Reinstall both from the same index, in one command.
    - torch was built with CUDA {framework_cuda}. Point CUDA_HOME at a CUDA {framework_cuda} toolkit; `cudakiln build` keeps them matched.
  leads_to: [extension-abi-mismatch, cuda-library-missing, cpu-only-build]
  examples:
    - Installed CUDA version 12.0 does not match the version torch was compiled with 11.8
  patterns:
    - match: installed cuda version (?P<toolkit>\d+\.\d+) does not match the version torch was compiled with (?P<framework_cuda>\d+\.\d+)\b(?!.{0,12}but since|.{0,30}ds_skip_cuda_check)
    - 'detected cuda version \((?P<toolkit>[\d.]+)\) mismatches the version(?: that was used to compile pytorch \((?P<framework_cuda>[\d.]+)\))?'
    - mismatches the version that was used to compile
    - compiled with a version of cuda that does not match(?:.{0,120}?compiled with cuda (?P<framework_cuda>\d+\.\d+))?
    - pytorch and (?P<package>\w{1,20}) were compiled with different cuda(?:.{0,40}?pytorch has cuda version\W{1,2}(?P<framework_cuda>\d+\.\d+).{0,40}?has cuda version\W{1,2}(?P<package_cuda>\d+\.\d+))?
    - cuda compiler and cuda toolkit headers are incompatible
    - found two conflicting cuda (?:installs|versions)
    - findcuda says cuda version is
    - {match: 'is only supported on cuda 1\d\.\d and above', strength: symptom}
    - match: (?:could not find the bitsandbytes cuda binary|configured cuda binary not found) at[^\n]{0,300}?libbitsandbytes_cuda\d{2,3}
      strength: symptom
      fix: This bitsandbytes has no build for torch's CUDA release. Upgrade it, or set BNB_CUDA_VERSION to a build of the same major that it has.
    - {match: 'required library version not found: libs?bitsandbytes_cuda\d{2,3}', strength: symptom}
    - {match: 'cudamismatchexception', strength: check}
    - match: 'nvcc fatal\W{1,6}(?:value \Wc\+\+\d\d\W is not defined for option|unknown option \W{1,3}(?:std|threads|generate-dependencies-with-compile|compress-mode|static-global-template-stub))|identifier \W(?:cu(?:da|blas|dnn|sparse|solver|tensormap|mem)\w{2,60}|cu_\w{3,60}|__(?:nv_|cvta_)\w{2,40})\W is undefined|\W(?:cu(?:da|blas|dnn|sparse|solver)_[a-z\d_]{4,60})\W was not declared in this scope'
      strength: symptom
      fix: The source was written for another CUDA release than this nvcc's, most often a newer one. Check `nvcc --version`, and point CUDA_HOME and PATH at the toolkit that the package asks for.
    - match: cuda setup failed despite (?:gpu|cuda) being available
      strength: symptom
      without: no-cudart
      fix: bitsandbytes found no build of its own for this CUDA release, or not that release's libraries. Upgrade it, and run `python -m bitsandbytes` for the details.
    - {match: 'nvlink fatal\W{1,6}input file[^\n]{0,200}?newer than toolkit', strength: symptom}
  sources:
    - https://github.com/NVIDIA/apex/issues/1748
    - https://github.com/NVIDIA/apex/issues/955

host-compiler-unsupported:
  summary: The C++ compiler is a version that nvcc or the framework's headers don't accept.
  fix: Install a GCC that this toolkit accepts (GCC 11 suits CUDA 11.8 and later), and name it in CC, CXX and NVCC_CCBIN.
  tailored:
    - This toolkit takes GCC {newest} at most. Install it, and run `export CC=gcc-{newest} CXX=g++-{newest} NVCC_PREPEND_FLAGS='-ccbin g++-{newest}'`.
    - The compiler is too old. Install GCC {oldest} or later, and name it in CC and CXX.
  examples:
    - unsupported GNU version! gcc versions later than 11 are not supported!
  patterns:
    - gcc versions? later than (?P<newest>\d+(?:\.\d)?) (?:is|are) not supported
    - unsupported (?:gnu|clang|microsoft visual studio) version
    - (?:greater|less) than the (?:maximum|minimum) required version by cuda
    - too old version of gcc(?:\W{1,3}we need gcc (?P<oldest>\d+))?
    - 'bits/std_function\.h[:\d]{1,12} error: parameter packs not expanded'
    - {match: 'c\+\+/[\w./]{1,40}[:\d]{1,12} error: parameter packs not expanded', with: nvcc-ran}
    - identifier \W{1,2}(?:_float(?:16|32|64|128)x?|__builtin_(?:ia32_\w{1,40}|dynamic_object_size)|__is_\w{3,30})\W{1,2} is undefined
    - flag is not supported with the configured host compiler
    - match: mathcalls\.h\W[^\n]{0,20}exception specification is incompatible
      fix: The system's C headers (glibc 2.41 or later) are newer than this toolkit accepts. Compile on an older base, such as `cudakiln build --base rocky9`.
    - {match: 'unrecognized command.line option \W{1,3}std=(?:c|gnu)\+\+(?:14|17|20)', strength: symptom}
    - match: 'c\+\+(?:14|17|20) or later compatible compiler is required'
      strength: symptom
      fix: Either the package's setup.py asks for an older C++ standard than this torch needs, so take a later release of it or an earlier torch; or the compiler is too old, so name GCC 9 or later in CC and CXX.
    - {match: 'may be abi-incompatible with pytorch', strength: warning, with: compile-failed}
    # nvcc gives a line as (12), and GCC as :12. Where nvcc fails in the compiler's own headers, the two don't go together.
    - {match: 'include/(?:c\+\+/[\w./+-]{1,60}|(?:[\w-]{1,30}/)?bits/[\w-]{1,30}\.h|\w{1,30}intrin\.h)\(\d{1,6}\): error(?!: (?:static assertion|no (?:instance|operator|suitable)|function \W|calling a))', strength: symptom}
    - {match: 'fatal error: (?:filesystem|optional|variant|string_view|charconv|span|concepts|version): no such file', strength: symptom}
    - {match: 'unrecognized command.line option \W{1,3}(?:mavx512|mamx|fcf-protection|fstack-clash)|requires the language dialect \W(?:cxx|cuda)\d\d', strength: symptom}
    - {match: 'requires compiler and library support for the iso c\+\+ 20\d\d', strength: symptom}
    - {match: 'pybind11/[\w./]{0,40}cast\.h[:\d]{1,12} error: expected template-name', strength: symptom}
  sources:
    - https://github.com/pytorch/pytorch/issues/136556
    - https://github.com/WebODM/OpenSplat/issues/61
    - https://github.com/opencv/opencv/issues/27111

library-shadowed:
  summary: Another copy of a CUDA library, or of the framework's own (as when two torch installs are mixed), is loaded in place of the one that the framework was built against.
  fix: >-
    Keep one copy of each CUDA library: take other toolkits out of LD_LIBRARY_PATH, and install into a fresh environment with one CUDA release.
  tailored:
    - pip's torch {pip_torch} was installed over conda's pytorch {conda_torch}, and their files are mixed. Make a fresh environment that takes torch from one of the two.
    - 'Both builds write the same files. Make a fresh environment with one CUDA release, or run `pip uninstall {wheels}` and reinstall the framework with `--force-reinstall`.'
    - '{component} {loaded} was loaded where {built} is needed. Take the folder of the older copy out of LD_LIBRARY_PATH, or upgrade or uninstall the package that holds it.'
    - cuDNN {loaded} was loaded where {built} is needed. Take the folder of the other copy out of LD_LIBRARY_PATH, or upgrade or uninstall the package that holds it.
    - Another {library} is loaded ahead of the framework's own. Take its folder out of LD_LIBRARY_PATH (try `unset LD_LIBRARY_PATH`), or upgrade the package that holds it; `cudakiln doctor` with `--python` names the file.
  leads_to: [cuda-library-missing, cpu-only-build, extension-abi-mismatch]
  examples:
    - symbol cublasLtGetStatusString, version libcublasLt.so.11 not defined in file libcublasLt.so.11
    - 'Loaded runtime CuDNN library: 8.1.0 but source was compiled with: 8.6.0'
  patterns:
    - symbol.{1,400}?version (?P<library>lib<library-name>\.so[.\d]{0,6}\d)
    - version \W(?P<library>lib<library-name>\.so[.\d]{0,6}\d)\W not found
    - 'undefined symbol\W{1,3}(?:nccl|cublas|cudnn|cusparse|cusolver|cupti|cufft|nvrtc|_*nvjitlink|nvshmem|_zn\d{1,2}(?:cask_)?cudnn)'
    - 'libtorch_\w{1,12}\.so: undefined symbol\W{1,3}cuda'
    - (?:cannot load|undefined) symbol cublas\w
    - 'loaded runtime cudnn library: (?P<loaded>\d[\d.]{0,10}\d).{0,60}?compiled with:? (?P<built>\d[\d.]{0,10}\d)'
    - 'compiled against (?P<built>\([\d, ]{5,14}\)) but (?:found runtime version|linked against) (?P<loaded>\([\d, ]{5,14}\))'
    - cudnn version (?:incompatibility|mismatch)
    - cudnn_status_(?:sublibrary_)?version_mismatch
    - found (?P<component>cu\w{2,8}|nccl) version (?P<loaded>\d{3,8}), but jax was built against version (?P<built>\d{3,8})
    - 'outdated (?P<component>\w{4,8}) installation found(?:.{0,80}?minimum supported: (?P<built>\d{3,8}) installed version: (?P<loaded>\d{3,8}))?'
    - {match: 'lib<library-name>\.so[.\d]{0,8}: undefined (?:symbol|reference)', strength: symptom}
    - {match: 'undefined reference to \W\w{1,80}@lib<library-name>\.so', strength: symptom}
    - {match: 'undefined symbol\W{1,3}_{0,2}cuda[a-z]', strength: symptom}
    - match: '<torchs-own>: undefined symbol\W{1,3}(?:_z(?!n\d{1,2}(?:cask_)?cudnn)|th[a-z])|key already registered with the same priority'
      fix: &two-torches Files of two torch installs are mixed, as when pip's goes over conda's, or another libtorch is on LD_LIBRARY_PATH. Make a fresh environment that takes torch from one source, and unset LD_LIBRARY_PATH.
    - {match: 'pytorch has loaded the \Wtorch/_c\W folder', strength: symptom, fix: *two-torches}
    - {match: 'cudnn_status_sublibrary_loading_failed', strength: symptom}
    - {match: 'undefined symbol: _*(?:cu|nv|nccl)|not defined in file lib(?:cu|nv)', strength: check}
    - {match: 'may need newer version of nvjitlink', strength: symptom}
    - {match: 'module \Wtorch\._c\W has no attribute \W(?!_cuda|_xpu)|cannot import name \W\w{1,60}\W from \Wtorch\._c\W|function \W\w{1,60}\W already has a docstring|generic_type: type \W\w{1,40}\W is already registered', strength: symptom, with: torch-named, fix: *two-torches}
    - match: could not create cudnn handle\W{1,3}cudnn_status_internal_error
      strength: symptom
      with: jax-started-cudnn
      without: [memory-ran-out, little-gpu-memory]
      fix: cuDNN did not start, although the GPU has memory free. Most often it is not the copy that JAX was built for, so unset LD_LIBRARY_PATH and reinstall `jax[cuda12]` in a fresh environment; failing that, the driver is too old for it.
    - {match: 'multiple cupy packages are installed', strength: warning}
    - {match: '/torch/(?:lib/lib\w{1,30}|_c[\w.-]{0,40}?)\.so[.\d]{0,4}: undefined symbol', strength: symptom, unless: <only-a-warning>, fix: *two-torches}
    - {match: 'version \W?(?:openssl|libffi_base)_\d[\w.]{0,12}\W{0,2} not (?:found|defined)|undefined symbol: \w{1,60}, version (?:openssl|libffi)_', strength: symptom, unless: <only-a-warning>, fix: "The system's OpenSSL or libffi is mixed with an environment's. Unset LD_LIBRARY_PATH and LD_PRELOAD."}
  sources:
    - https://github.com/pytorch/pytorch/issues/131312
    - https://github.com/pytorch/pytorch/issues/119932
    - https://github.com/jax-ml/jax/issues/15361
    - https://github.com/jax-ml/jax/issues/18027
    - https://github.com/andimarafioti/florence2-finetuning/issues/2

cuda-library-missing:
  summary: A CUDA library that the program needs is not installed, or not on the load path.
  fix: Install the library for the CUDA release that the framework was built with, and put its folder on LD_LIBRARY_PATH.
  tailored:
    - Install the package that holds {library}, with that exact version in its name, and put its folder on LD_LIBRARY_PATH; a library of another CUDA major won't do.
  leads_to: [cpu-only-build]
  lasting: true
  examples:
    - 'ImportError: libcudnn.so.8: cannot open shared object file'
  patterns:
    - {match: '(?P<library>lib<library-name>\.so[.\d]{0,12})\W{1,3}<cannot-open>', unless: '<only-a-warning>|cupti'}
    - {match: '(?P<library>lib<library-name>\.so[.\d]{0,12})\W{1,3}<cannot-open>', with: gpu-skipped, without: gpu-in-use}
    # TensorFlow often only loads the data for another framework.
    - {match: 'cannot dlopen some gpu libraries', without: gpu-in-use}
    - unable to load (?:cu(?:da|blas|dnn|fft|solver|sparse|pti)|nccl)\b(?! driver| management|-)
    - unable to load any of \W(?P<library>lib<library-name>\.so[.\d]{0,12})
    - library (?P<library>lib<library-name>\.so[.\d]{0,12}) is not found
    - lib<library-name>\.so[-.*\[\]\d]{0,14} not found in the system path
    - failed to open (?P<library>libnvrtc-builtins\.so[.\d]{0,6}\d)
    - could not (?:locate|load library) <library-name>(?:64)?_\d{1,3}\.dll|library <library-name>(?:64)?_\d{1,3}\.dll is not found
    - libnvvm cannot be found
    - <no-library>(?:cudart(?:_static)?|cudadevrt|cublas(?:lt)?|cudnn|curand|cufft|cusolver|cusparse|nccl|nvrtc)\b
    - (?:cublas_v2|cublaslt|cudnn|cusparse|cusolverdn|curand(?:_kernel)?|cufft|nccl|nvrtc)\.h\W{1,3}no such file
    - {match: '(?:importerror|oserror): (?P<library>lib(?:cupti|nvinfer\w{0,8})\.so[.\d]{0,12})\W{1,3}<cannot-open>'}
    - {match: 'dynamic library \(lib<library-name>\.so\) that paddle depends on is not configured'}
    - {match: '(?P<library>lib<library-name>\.so[.\d]{0,12}) => not found', strength: symptom}
    - {match: '(?P<library>lib<library-name>\.so[.\d]{0,12})\W{1,3}<cannot-open>', strength: warning, without: optional-library, unless: 'cupti|libnvinfer|image python extension|applied workaround'}
    - {match: 'libcudart\.so not found in any environmental path', strength: warning, without: [runtime-found, job-ran]}
    - {match: 'failed to create cudaexecutionprovider', strength: warning}
    - {match: 'cudageterrorstring symbol not found', strength: symptom}
    - {match: 'failure finding \Wlib<library-name>\.so', strength: symptom}
    - {match: 'lib(?:cu|nv|nccl)\S{0,60}: cannot open|cannot find -l(?:cu|nv)|\b(?:cu|nv)\w{1,40}\.h: no such|open libnvrtc-builtins', strength: check, unless: cufile}
    - {match: '(?P<library>lib(?:cu(?:df|ml|vs|graph|dss|statevec|tensornet|gra)\w{0,8}|rmm|raft|kvikio|nvcomp|nvonnxparser|nvvm|nvfatbin)\+{0,2}\.so[.\d]{0,12})\W{1,3}<cannot-open>', strength: symptom, unless: <only-a-warning>}
    - {match: 'cannot load symbol cudnn\w|cuda wasn\W{0,2}t able to be loaded|failed to load library \S{0,200}?onnxruntime_providers_cuda', strength: symptom, unless: <only-a-warning>}
    - {match: 'cuda setup failed despite (?:gpu|cuda) being available', strength: symptom, with: no-cudart}
    - {match: 'failed to import cupy', strength: symptom, with: traceback, unless: <only-a-warning>}
    - {match: 'could not find (?:cudnn|nccl|cublas) \(missing', strength: symptom, with: cmake-failed}
    - {match: 'loadlibrary failed with error 126[^\n]{0,300}?onnxruntime_providers_cuda|nvrtc: error: failed to (?:load|open) (?:lib)?(?:nvrtc-)?builtins|could not load library (?:lib)?cudnn', strength: symptom}
  sources:
    - https://github.com/JdeRobot/BehaviorMetrics/issues/385
    - https://github.com/jax-ml/jax/issues/30050
    - https://github.com/numba/numba/issues/9216

libdevice-missing:
  summary: XLA or Numba can't find the toolkit's libdevice bitcode.
  fix: Install the toolkit's NVVM, and run `export XLA_FLAGS=--xla_gpu_cuda_data_dir=$CUDA_HOME`, where that folder holds nvvm/libdevice.
  examples:
    - libdevice not found at ./libdevice.10.bc
  patterns:
    - libdevice (?:is required by this hlo module but was )?not found
    - missing libdevice file
    - path to libdevice library not specified
    - (?:no such file or directory|could not open|cannot open)\W{1,4}\S{0,200}libdevice\.[\w.]{1,16}bc
    - cannot find libdevice
    - {match: 'can\W{0,2}t find libdevice', strength: warning}
    - {match: 'can\W{0,2}t find libdevice|libdevice\S{0,20}: no such file', strength: check}
  sources:
    - https://github.com/tensorflow/tensorflow/issues/60790

libaio-missing:
  summary: libaio or its header is missing, so DeepSpeed's async_io op can't build or load.
  fix: Install libaio-dev (apt), libaio-devel (dnf) or libaio (conda-forge); outside /usr, name its folders in CFLAGS and LDFLAGS.
  examples:
    - async_io requires the dev libaio .so object and headers but these were not found
    - 'fatal error: libaio.h: No such file or directory'
  patterns:
    - libaio\.h\W{1,3}(?:no such file|file not found)
    - 'libaio\.so[.\w]{0,8}\W{1,3}<cannot-open>'
    - {match: 'unable to (?:pre-compile|jit load the) async_io', strength: symptom}
    - {match: '<no-library>aio\b', with: async-io-needed}
    - {match: 'async_io requires the (?:dev libaio|libraries\W{1,5}libaio)', with: async-io-needed}
    - {match: '<no-library>aio\b', strength: warning, without: job-ran}
    - {match: 'async_io requires the (?:dev libaio|libraries\W{1,5}libaio)', strength: warning, without: [job-ran, import-banner]}
    - {match: 'please install the libaio-dev', strength: warning, without: [job-ran, import-banner]}
    - {match: 'async_io requires the (?:dev libaio|libraries\W{1,5}libaio)', strength: warning, with: op-report, without: job-ran}
    - {match: 'undefined (?:symbol|reference to)\W{1,3}io_(?:submit|setup|queue_init|p?getevents)\b', strength: warning, without: job-ran}
    - {match: '<no-library>aio\b|undefined symbol: io_', strength: check}
  sources:
    - https://github.com/deepspeedai/DeepSpeed/issues/1401
    - https://github.com/deepspeedai/DeepSpeed/issues/1126
    - https://github.com/deepspeedai/DeepSpeed/issues/6972

cufile-missing:
  summary: cuFile, the GPUDirect Storage library, or its header is missing.
  fix: Install the toolkit's libcufile and libcufile-dev packages (or the nvidia-cufile wheel), and put the library's folder on the link and load paths.
  examples:
    - 'ImportError: libcufile.so.0: cannot open shared object file'
  patterns:
    - {match: 'libcufile\.so[.\d]{0,8}\W{1,3}<cannot-open>', unless: <only-a-warning>}
    - cufile\.h\W{1,3}(?:no such file|file not found)
    - cuda::cufile but the target was not found
    - {match: 'libcufile\.so[-.*\[\]\d]{0,14} (?:=> )?not found', strength: symptom}
    - {match: '<no-library>cufile\b', with: gds-needed}
    - {match: '<no-library>cufile\b', strength: warning, without: job-ran}
    - {match: 'libcufile\.so[.\d]{0,8}\W{1,3}<cannot-open>', strength: warning, without: job-ran}
    - {match: 'unable to (?:pre-compile|jit load the) gds', strength: symptom}
    - {match: '<no-library>cufile\b', strength: check}
  sources:
    - https://github.com/pytorch/pytorch/pull/148137

cufile-link-probe-fails:
  summary: libcufile is there, but a test program can't be linked against it, so DeepSpeed turns its gds op off.
  fix: Link with the system's ld in place of conda's compiler_compat/ld, and set `LDFLAGS='-ldl -lrt -lpthread -lstdc++'`; only the gds op needs this.
  examples:
    - "libcufile.so: undefined reference to `dlopen'"
  patterns:
    - {match: 'libcufile\.so[.\d]{0,8}: undefined reference', with: gds-needed}
    - {match: 'libcufile\.so[.\d]{0,8}: undefined reference', strength: warning, without: job-ran}
    - {match: 'needed by \S{0,200}libcufile\.so[.\d]{0,8}, not found', strength: warning, without: job-ran}
    - {match: 'libcufile\.so\S{0,10}: undefined reference|needed by \S{0,200}libcufile', strength: check}
  sources:
    - https://github.com/deepspeedai/DeepSpeed/issues/6565
    - https://github.com/deepspeedai/DeepSpeed/issues/6461

cufile-no-udev:
  summary: cuFile refuses every file on a disk of which /run/udev has no record, even in compatibility mode.
  fix: Add `--bind /run/udev:/run/udev:ro` (in Docker, `-v /run/udev:/run/udev:ro`). If the host has no record either, `cudakiln run --make-udev-record` binds one made from the mount table; ZeRO's `use_gds` has hung with that, so turn it off there.
  leads_to: [gds-fallback, cufile-refused]
  lasting: true
  examples:
    - 'cufio-udev:67 udev property not found: ID_FS_USAGE vda'
    - 'file register error:file descriptor is not registered'
  patterns:
    - 'udev property not found: id_fs_'
    - {match: '(?:error getting|unable to get) volume attributes', without: other-file-system}
    - {match: 'file descriptor is not registered', strength: symptom, without: other-file-system}
  sources:
    - https://docs.nvidia.com/gpudirect-storage/troubleshooting-guide/index.html

cufile-refused:
  summary: cuFile would not open its driver or a file, and udev is not the reason.
  fix: Use a folder on ext4, XFS or a parallel file system that takes O_DIRECT; cufile.log gives the reason.

gds-fallback:
  summary: cuFile runs in compatibility mode, so data goes through host memory and not straight to the GPU.
  fix: Ask for the nvidia-fs module on the host, use a file system that supports GDS, and check with `gdscheck -p`.
  lasting: true
  examples:
    - NOTICE cufio-drv:720 running in compatible mode
  patterns:
    - {match: 'cufio\S{0,12} running in compatible mode', without: no-udev}
    - nvidia-fs(?:\.ko)? (?:driver |module )?(?:is )?not loaded
    - not registered with nvidia-fs
    - {match: 'cufile (?:posix read/write with )?compat(?:ibility)? mode(?! \W? (?:false|off|disabled))', without: no-udev}
    - gds driver\W{1,20}n/a \(compatibility mode
    - gpudirect storage not supported on current
    - nvfs driver initialization error
    - kvikio running in compatibility mode
    - {match: 'nvme : unsupported nvmeof : unsupported', strength: warning, without: gds-works}
    - {match: 'use_compat_mode : true', strength: warning, without: gds-works}
  sources:
    - https://github.com/NVIDIA/gds-nvidia-fs/issues/31
    - https://github.com/NVIDIA/gds-nvidia-fs/issues/62
    - https://github.com/rapidsai/kvikio/issues/283
    - https://github.com/NVIDIA/DALI/issues/4771

extension-abi-mismatch:
  summary: A compiled extension was built against another version or C++ ABI of the framework.
  fix: Rebuild the extension against the installed framework (pip's `--force-reinstall --no-deps --no-build-isolation --no-cache-dir`), or install its wheel for that exact version.
  tailored:
    - The extension was built for torch {built}, and {installed} is installed. Rebuild it with `pip install --no-build-isolation --no-cache-dir`, or install its wheel for torch {installed}.
  examples:
    - 'ops.so: undefined symbol: _ZN3c104cuda9SetDeviceEi'
    - operator torchvision::nms does not exist
  patterns:
    - {match: 'undefined symbol\W{1,5}<framework-symbol>', unless: '<only-a-warning>|caused by\W{1,4}/|image python extension|<torchs-own>: undefined'}
    - operator torch(?:vision|audio)::\w{1,40} does not exist
    - 'no such operator (?:torchvision|torchaudio|xformers)::'
    - couldn\W{0,2}t load custom c\+\+ ops
    - pytorch version mismatch! deepspeed ops were compiled
    - {match: 'libtorch_cuda_(?:cu|cpp)\.so\W{1,3}<cannot-open>', unless: 'image python extension'}
    - {match: 'compiled using numpy 1\.x cannot be run in numpy 2', strength: warning, without: container}
    - {match: 'can\W{0,2}t load c\+\+/cuda extensions(?:.{0,60}?pytorch (?P<built>\d[\w.+]{2,30}) with cuda \w{1,5} \(you have (?P<installed>\d[\w.+]{2,30})\))?', strength: warning, without: cpu-torch}
    - {match: 'undefined symbol\W{1,3}<framework-symbol>', strength: warning, unless: 'image python extension|tensorflow_io'}
    - {match: 'numpy\.dtype size changed, may indicate binary incompatibility\W{1,3}expected 96', strength: symptom, without: container, fix: "A package was compiled for NumPy 1. Upgrade it, or install `numpy<2`."}
    - {match: 'importerror: libtorch_cpu\.so\W{1,3}<cannot-open>|module \Wtorch\.library\W has no attribute \Wregister_fake', strength: symptom}
    - {match: '_opnamespace\W{1,3}(?:_c\w{0,12}|_moe_c|torchvision|torchaudio|torch_\w{1,20}|sgl_kernel|xformers|fbgemm)\W object has no attribute|operator (?:_c\w{0,12}|fbgemm|xformers|torchao)::\w{1,60} does not exist|partially initialized module \Wtorchvision\W has no attribute \Wextension', strength: symptom}
    - {match: '(?:importerror|oserror): lib(?:torch(?:_python)?|c10)\.so\W{1,3}<cannot-open>', strength: symptom, fix: "Import torch before the extension. If that does not help, rebuild the extension against the installed torch, with pip's `--no-build-isolation --no-cache-dir`."}
    - {match: 'module compiled against (?:api|abi) version 0x\w{1,8} but this version of numpy', strength: symptom, fix: "A package was compiled for another NumPy. Install both afresh in one command, and check that ~/.local holds no second NumPy."}
    - {match: 'fatal error: thc/thc\w{0,20}\.h', strength: symptom, fix: "The extension was written for torch 1.10 or older. Use a release of it for this torch, or that older torch."}
  sources:
    - https://github.com/huggingface/open-r1/issues/684
    - https://github.com/SizheAn/mRI/issues/10
    - https://github.com/huggingface/diffusers/issues/7978

cpu-only-build:
  summary: The installed framework or extension was built without CUDA.
  fix: Uninstall it, and install its CUDA build; `cudakiln build` takes the CUDA build of each framework.
  tailored:
    - with: [arm, torch-named]
      fix: On Arm, PyPI's torch had no CUDA before 2.11. Install 2.11 or later, or take it from PyTorch's index (`--index-url https://download.pytorch.org/whl/cu128`).
    - Run `pip uninstall {cpu_package}` (or `conda remove`), and install its CUDA build; `cudakiln build` takes the CUDA build of each framework.
  leads_to: [no-driver-visible, cuda-home-invalid, extension-abi-mismatch]
  lasting: true
  examples:
    - Torch not compiled with CUDA enabled
    - An NVIDIA GPU may be present on this machine, but a CUDA-enabled jaxlib is not installed
  patterns:
    - torch not compiled with cuda
    - {match: 'not (?:compiled|built) with (?:gpu|cuda) support', unless: <only-a-warning>}
    - pytorch is not linked with support for cuda
    - cannot initialize cuda without aten_cuda
    - module \Wtorch\._c\W has no attribute \W_cuda_
    - could not run \W[\w:.]{1,60}\W with arguments from the \Wcuda\W backend(?=.{0,600}?only available for these backends\W{1,4}cpu(?:\]|, (?:meta|quantizedcpu|mkldnncpu|sparsecpu|backendselect)))
    - cannot use gpu because you have installed cpu version
    - implementation for device cuda:\d{1,2} not found
    - {match: 'libbitsandbytes_cpu\.so: undefined symbol', strength: symptom}
    - {match: 'lib(?:c10_cuda|torch_cuda)\.so\W{1,3}<cannot-open>', strength: symptom, unless: 'image python extension'}
    - {match: 'no registered platform called \W{1,2}cuda', strength: symptom}
    - {match: 'cuda-enabled (?P<cpu_package>jaxlib) is not installed', strength: warning}
    - {match: 'has no attribute \Wgpuallocatorconfig', strength: warning, unless: 'backend \Wrocm'}
    - {match: '(?:compiled|built) without (?:gpu|cuda) support', strength: warning}
    - {match: 'not (?:compiled|built) with (?:gpu|cuda)(?! kernel|\W{0,2}aware)', strength: warning}
    - {match: 'with cuda \d{3,4} \(you have \d[\d.]{2,10}\+cpu', strength: warning}
    - {match: 'distributed package doesn\W{0,2}t have nccl built in', strength: symptom}
    - {match: 'unknown backend\W{1,3}(?:gpu|cuda)\b', strength: symptom, without: cuda-plugin}
    - {match: 'backend \Wcuda\W is not in the list of known backends', strength: symptom}
    - {match: 'specified provider \Wcudaexecutionprovider\W is not in available provider', strength: warning, fix: "Uninstall onnxruntime and onnxruntime-gpu, then install onnxruntime-gpu alone: both write the same files."}
    - {match: 'failed to infer device type|deserialize object on a cuda device|no supported gpu backend', strength: symptom, with: cpu-torch}
    - {match: '(?:available|is_available\(\)\)?)\W{1,6}false', strength: warning, with: [cpu-torch, arm]}
    # The wheels that have CUDA for Arm are several times this size, or bring NVIDIA's.
    - {match: '\btorch-[\d.]{5,8}-[\w.-]{1,60}aarch64\.whl \((?:\d\d|1[0-4]\d)\.\d mb\)', strength: warning, without: cuda-wheels}
    - {match: 'not compiled with cuda', strength: check}
    - (?:gpu|cuda) tree learner was not enabled
    - {match: 'module \Wfaiss\W has no attribute \W(?:standardgpuresources|gpu\w{1,30}|index_cpu_to)|no cuda support\W{1,3}the library is compiled without|package gpu command without gpu package|cannot use -kokkos on without kokkos|cannot use gpu in cpu-only', strength: symptom}
    - {match: 'pytorch was compiled without cuda|target \Wcuda\W is not enabled|compile with use_cuda=1', strength: symptom, unless: <only-a-warning>}
    - {match: 'failed to load custom c\+\+ ops\W{1,3}running on cpu', strength: symptom, with: extension-undefined, fix: "The package was built without its CUDA extension. Set CUDA_HOME and TORCH_CUDA_ARCH_LIST, and install it again with `--no-build-isolation`."}
  sources:
    - https://github.com/facebookresearch/detectron2/issues/460
    - https://github.com/jax-ml/jax/issues/29068
    - https://github.com/open-mmlab/PIA/issues/30

glibc-too-old:
  summary: A binary needs a newer glibc or libstdc++ than the one that was loaded.
  fix: Use a newer base, such as `cudakiln build --base rocky9`; for GLIBCXX or CXXABI, put a newer libstdc++ first on the load path.
  tailored:
    - Use a base with glibc {glibc} or later (`cudakiln build --base`), or a build of that binary for an older system.
    - Put a libstdc++ that has {symbols} first on the load path; in a conda environment, install conda-forge's libstdcxx-ng and put `$CONDA_PREFIX/lib` first in LD_LIBRARY_PATH.
  leads_to: [cuda-library-missing, no-driver-visible, fakeroot-unavailable, unsolvable]
  examples:
    - "libc.so.6: version `GLIBC_2.28' not found"
    - "libstdc++.so.6: version `GLIBCXX_3.4.30' not found"
  patterns:
    - match: glibc_(?P<glibc>2[\d.]{2,6})\W{1,2} not found \(required by /\.singularity\.d/libs/(?:lib)?fake
      fix: The host's fakeroot needs glibc {glibc}, which the image lacks. Use a base with glibc {glibc} or later, or build with `--ignore-fakeroot-command`.
    - match: glibc_(?P<glibc>2[\d.]{2,6})\W{1,2} not found \(required by /\.singularity\.d/libs
      fix: '`--nv` binds host libraries that need glibc {glibc}. Use a base with glibc {glibc} or later (`cudakiln build --base`), or have the GL libraries taken out of nvliblist.conf.'
    - glibc_(?P<glibc>2[\d.]{2,6})\W{0,2} not (?:found|defined)
    - (?P<symbols>(?:glibcxx|cxxabi)_[\d.]{3,8})\W{0,2} not (?:found|defined)
    - installer requires glibc >= (?P<glibc>2\.\d+)
    - {match: '(?:nothing provides|requires) __glibc >= (?P<glibc>2\.\d+)', strength: symptom}
    - {match: 'undefined reference to \W[^\n]{1,200}?@glibc(?:xx_3\.4\.[23]\d|_2\.[23]\d)', strength: symptom, unless: libcufile}
    - {match: 'fatal: kernel too old', strength: symptom, fix: "The image's glibc needs a newer kernel than the host has. Use an older base, such as `cudakiln build --base rocky8`."}
    - {match: 'no wheels with a matching platform tag \(e\.g\., \Wmanylinux_2_(?:5|12|17)_', strength: symptom}
    - {match: 'manylinux_2_(?:2[4-9]|3\d)_\w{1,10}\.whl is not a supported wheel', strength: symptom, fix: "The wheel's name gives the glibc that it needs, and the Python. If the Python is right, use a newer base, such as `cudakiln build --base rocky9`."}
    - {match: 'undefined symbol\W{1,4}(?:_z(?:nk?)?st(?:7__cxx11|28__throw_bad_array|10filesystem|15__exception_ptr)|__cxa_call_terminate|__libc_single_threaded|__isoc23_)', strength: symptom}
    - {match: 'glibc_(?:private|abi_\w{1,12})\W{0,2} not (?:found|defined)|undefined symbol: \w{1,60}, version glibc_private', strength: symptom, fix: "Parts of two glibcs are loaded together. Take the host's system folders, such as /lib64, out of the binds and LD_LIBRARY_PATH."}
  sources:
    - https://github.com/apptainer/apptainer/issues/945
    - https://github.com/openmm/openmm/issues/4011

host-environment-leak:
  summary: Python took packages from the host (~/.local, PYTHONPATH or a bound home folder) in place of the image's own.
  fix: Run with `--cleanenv --no-home`, or unset PYTHONPATH and PYTHONHOME and set PYTHONNOUSERSITE=1.
  leads_to: [extension-abi-mismatch, glibc-too-old, library-shadowed, cuda-library-missing, cpu-only-build, system-library-missing, mkl-mismatch, packages-incompatible, toolkit-framework-mismatch]
  examples:
    - "Fatal Python error: init_fs_encoding: failed to get the Python codec of the filesystem encoding"
  patterns:
    - {match: 'importerror: (?:[^\n]{0,200}?(?:from|required by)[^\n]{1,80}?)?<user-site>', with: container}
    - {match: 'fatal python error: (?:init_?fs_?encoding|py_initialize: unable to get the locale)', strength: symptom}
    - {match: 'no module named \W?(?:encodings|site)\b(?![-.])', strength: symptom}
    - {match: 'sre module mismatch', strength: symptom}
    # Installed code imports a package, and gets the copy in a home folder.
    - match: file \W/(?:opt|root/(?!\.local)|app|usr/local|usr/lib/python3/dist-packages)[^\n]{1,200}\n(?:from [\w.]{1,80} )?import [^\n]{1,160}\n(?:[~^]{1,160}\n)?file \W<user-site>
      strength: symptom
      without: run-time-fault
    # One traceback passes through the packages of two Pythons.
    - match: lib/python(?P<python>\d\.\d+)/[^\n]{1,200}\n(?:from [\w.]{1,80} )?import [^\n]{1,160}\n(?:[~^]{1,160}\n)?file \W[^\n]{1,160}?lib/python(?!(?P=python)/)\d\.\d{1,2}/
      strength: symptom
    - {match: 'file \W<user-site>.{1,1000}?(?:importerror|modulenotfounderror|attributeerror: module|binary incompatibility|versionconflict)', strength: symptom, with: container}
    # The program lies outside the home folder, and the numpy that fails to load lies in it.
    - match: 'file \W/(?:opt|app|usr|tmp)/[^\n]{1,200}\n[^\n]{1,200}\n(?:[~^]{1,160}\n)?file \W<user-site>.{1,2000}?importing the (?:multiarray )?numpy[^\n]{1,30}failed'
      strength: symptom
    - {match: 'no module named \Wnumpy\._?core\._multiarray_umath', strength: symptom, without: unpickling}
    - {match: 'from ld_preload cannot be preloaded', strength: warning, with: [container, traceback], fix: "LD_PRELOAD names a library of the host. Run with `--cleanenv`, or unset LD_PRELOAD."}
    - {match: 'file \W/(?:usr|opt)/[^\n]{1,200}\n[^\n]{1,200}\n(?:[~^]{1,160}\n)?file \W/home/[^\n]{1,200}?-packages/.{1,1500}?(?:importerror|versionconflict|binary incompatibility)', strength: symptom, with: container}
    - {match: '(?:<user-site>|/home/[\w/.@-]{1,120}?conda\d?/)[^\n]{0,200}?\.so[.\d]{0,8}(?:: undefined symbol|\W{1,3}version)', strength: symptom, with: container}
    - match: file \W/opt/(?:conda|venv|miniconda3?|miniforge3?)/[^\n]{1,200}\n(?:from [\w.]{1,80} )?import [^\n]{1,160}\n(?:[~^]{1,160}\n)?file \W<user-site>
      with: import-failed
    - {match: 'module compiled against (?:api|abi) version 0x|numpy\.\w{1,10} size changed|compiled using numpy 1\.x cannot be run', strength: symptom, with: container, without: [training-ran, builds-image], unless: runtimewarning}
  sources:
    - https://github.com/nipreps/mriqc/issues/292
    - https://github.com/google/deepvariant/issues/795
    - https://github.com/AI-Planning/planutils/issues/46

fakeroot-unavailable:
  summary: >-
    An unprivileged build can't act as root: user namespaces are off, or there is no subuid entry or fakeroot command.
  fix: Ask for user namespaces (user.max_user_namespaces above 0) and an /etc/subuid entry or the fakeroot command, or build on another host and copy the image.
  examples:
    - 'could not use fakeroot: no mapping entry found in /etc/subuid'
    - 'Failed to create container process: No space left on device'
  patterns:
    - could not use fakeroot
    - no (?:valid )?mapping entry found
    - failed to create (?:container process|container namespaces|(?:user|mount) namespace)
    - could not write info to (?:setgroups|[ug]id_map)
    - waiting event for user namespace mappings
    - 'new[ug]idmap(?: was)? not found in'
    - 'new[ug]idmap: (?:write to [ug]id_map failed|target \w{1,10} is owned)'
    - {match: 'user namespaces? (?:is |are )?(?:not supported|not enabled|disabled|not available)', unless: 'debug|verbose|info:'}
    - requires (?:unprivileged )?user namespaces
    - requires to set /proc/sys/kernel/unprivileged_userns_clone
    - you must be the root user
    - building from a definition file requires root
    - --remote, --fakeroot, or the proot command are required
    - fakeroot requires
    - no subuid ranges found for user
    - insufficient uids or gids available in user namespace
    - 'unshare(?: failed|\(clone_newuser\)): (?:operation not permitted|no space left|invalid argument)'
    - set(?:groups|e[ug]id) \d{1,5} failed
    - {match: '(?:fatal|chown|mknod|ownership|cpio|dpkg)[^\n]{0,300}?(?:operation not permitted|invalid argument|chown failed)', with: root-mapped}
    - {match: 'cpio: (?:chown|cap_set_file)', with: container}
    - {match: 'libs/(?:faked|fakeroot|libfakeroot\.so)\W[^\n]{0,40}?(?:doesn\Wt exist|not found|no such file)|fakeroot: (?:preload library|error while starting the)', strength: symptom}
    - {match: 'failure while writing changes to /etc/(?:group|passwd|shadow)|failed to mount proc filesystem: operation not permitted|cannot change ownership to uid[^\n]{0,40}?invalid argument|lchown \S{1,200} invalid argument|cannot clone: (?:operation not permitted|invalid argument|no space)|no permissions to creat\w{1,3} (?:a )?new namespace', strength: symptom}
    - {match: 'requested operation requires superuser privilege|this command has to be run with superuser privileges', strength: symptom, with: container}
  sources:
    - https://github.com/apptainer/apptainer/issues/2190
    - https://github.com/apptainer/apptainer/issues/2455
    - https://github.com/apptainer/apptainer/issues/2691
    - https://github.com/apptainer/singularity/issues/5240

no-space:
  summary: A disk or a quota is full.
  fix: Free space (`cudakiln cache prune`), or point CUDAKILN_CACHE_DIR, APPTAINER_TMPDIR, APPTAINER_CACHEDIR and TMPDIR at a larger disk.
  tailored:
    - with: cache-folder
      fix: A cache filled its disk or quota. Point XDG_CACHE_HOME, HF_HOME, TRITON_CACHE_DIR and APPTAINER_CACHEDIR at a larger disk.
  check_fix: Set TMPDIR to a folder that has room and allows programs to run, and bind it into the container.
  leads_to: [squashfs-compression-unsupported, download-failed]
  lasting: true
  examples:
    - Write failed because No space left on device
  patterns:
    - {match: 'no space left on device', unless: 'namespace|unshare|inotify|watch|keyring|semget|<shared-memory>', without: [namespaces-used-up, shm-full]}
    - disk quota exceeded
    - (?:not|don\W{0,2}t have) enough (?:free )?(?:disk space|space in /|space on the disk)
    - more space (?:needed )?on the \S{1,60} filesystem
    - {match: 'failed to write to output filesystem', strength: symptom}
    - {match: 'pytorchstreamwriter failed writing file[^\n]{0,60}?file write failed', strength: symptom}
    - {match: 'nospacelefterror|not enough (?:space|storage) (?:left )?on (?:the )?device|errno 122\W|disk usage exceeded|ephemeral.storage[^\n]{0,60}?exceed|low on resource: ephemeral', strength: symptom, unless: <only-a-warning>}
  sources:
    - https://github.com/sylabs/singularity/issues/2030
    - https://github.com/NVIDIA/Megatron-LM/issues/878

squashfs-compression-unsupported:
  summary: The engine or the kernel can't read the image's squashfs, most often for its compression. No SingularityCE up to 4.5 takes zstd, and Apptainer does only from 1.4.
  fix: Rebuild with `cudakiln build --compression gzip`; if the image is gzip already, compare its checksum with the original's.
  tailored:
    - The host can't read {compression} images. Rebuild with `cudakiln build --compression gzip`, or with `-comp gzip` for mksquashfs.
  examples:
    - kernel reported a bad superblock for squashfs image partition
    - 'corrupted image: unknown compression algorithm value 6'
  patterns:
    - {match: 'image was compressed with (?P<compression>\w{2,5}),', with: mount-failed}
    - bad superblock for squashfs
    - uses \W?(?P<compression>\w{2,5})\W? compression\W{1,3}this (?:is (?:un|not )supported|version supports only)
    - match: unknown compression algorithm value 6\b
      fix: The image is zstd, which no SingularityCE up to 4.5 opens, and Apptainer only from 1.4. Rebuild with `cudakiln build --compression gzip`, or with `-comp gzip` for mksquashfs.
    - unknown compression algorithm value
    - {match: 'compressor \W?(?P<compression>\w{2,5})\W? is not supported'}
    - {match: 'failed to mount squashfs (?:image|filesystem)[^\n]{0,40}?invalid argument', strength: symptom}
    - {match: 'went wrong trying to read the squashfs image', strength: symptom}
  sources:
    - https://github.com/RosettaCommons/RFdiffusion2/issues/42
    - https://github.com/apptainer/singularity/issues/5466
    - https://github.com/NVIDIA/enroot/issues/6

fabric-manager-not-ready:
  summary: The GPUs are joined by NVSwitch, and the node's Fabric Manager is not running, is of another version than the driver, or has not finished.
  fix: Only an administrator can mend it, by starting nvidia-fabricmanager at exactly the driver's version; `nvidia-smi -q` then shows the fabric's state as Completed. Meanwhile exclude this node.
  leads_to: [no-driver-visible, ranks-unreachable]
  lasting: true
  examples:
    - 'Error 802: system not yet initialized'
  patterns:
    - system not yet initiali[sz]ed
    - error_?system_?not_?ready
    - fabric manager[^\n]{0,80}?(?:don\W{0,2}t|does not|doesn\W{0,2}t) match with (?:the )?driver
    - failed to start (?:nvidia.fabricmanager\S{0,10} - )?nvidia fabric manager
    - match: failed to bind nvlink sharp
      strength: symptom
      fix: NVSwitch's multicast is not working. Have nvidia-fabricmanager restarted and the GPUs reset; meanwhile set NCCL_NVLS_ENABLE=0.
    - nvidia.fabricmanager(?:\.service)?\W{0,3}(?:failed|main process exited)
    - fabric.?manager (?:is )?not (?:running|installed|started|ready)
    - request to query nvswitch device information from nvswitch driver failed
    - {match: 'fabric state : (?:in progress|not started)', strength: symptom}
    - {match: 'transport/nvls\.cc:\d{1,5} nccl warn cuda failure', strength: symptom, unless: out of memory, fix: "NVSwitch's multicast is not working. Have nvidia-fabricmanager restarted and the GPUs reset; meanwhile set NCCL_NVLS_ENABLE=0."}
    - {match: 'fabric manager[^\n]{0,80}?(?:invalid value|failed|aborting)|nv-fabricmanager\W[^\n]{0,120}?failed', strength: symptom}
  sources:
    - https://github.com/gpustack/gpustack/issues/4154
    - https://github.com/haotian-liu/LLaVA/issues/683

container-toolkit-missing:
  summary: The engine was asked for a GPU, and NVIDIA's Container Toolkit is not installed or not registered with it.
  fix: On the host, install nvidia-container-toolkit, run `nvidia-ctk runtime configure --runtime=docker` and restart Docker. Apptainer's `--nv` needs none of this.
  leads_to: [no-driver-visible]
  examples:
    - 'could not select device driver "" with capabilities: [[gpu]]'
  patterns:
    - could not select device driver\W{1,8}(?:nvidia\W{1,5})?with capabilities
    - unknown (?:or invalid runtime name:|runtime specified) nvidia
    - match: unresolvable cdi devices\W{0,3}nvidia|failed to discover gpu vendor from cdi|stat nvidia\.com/gpu|failed to (?:stat cdi host device|inject (?:cdi )?devices)|no known gpu vendor found
      fix: On the host, install nvidia-container-toolkit and run `nvidia-ctk cdi generate --output=/etc/cdi/nvidia.yaml`, again after each change of driver. Podman reads that from 4.1.
    - nvidia-container-(?:runtime(?:-hook)?|cli|toolkit)\W{1,5}(?:executable file not found|no such file|(?:command )?not found)
    - no runtime for \W{1,2}nvidia\W{1,2} is configured
    - oci runtime \W{1,2}nvidia\W{1,2} not found
    - command not found\W{1,3}nvidia-container-cli
    - match: invoking the nvidia container runtime hook directly
      fix: The toolkit is in CDI or CSV mode, which `--gpus` alone does not reach. Add `--runtime=nvidia`, or use `--device nvidia.com/gpu=all`.
    - (?:runtimehandler|runtime handler|runtimeclass|runtime name)\W{1,4}nvidia\W{1,4}(?:is )?not (?:supported|found)
    - failed to find runtime handler nvidia
    - (?:could not|cannot|failed to|unable to) find\W{1,3}nvidia-container-(?:cli|runtime)
    - nvidia-docker\W{1,3}(?:command )?not found
    - could not select device driver \W{0,3}(?:nvidia|cdi)
    - match: 'nvidia-container-cli\S{0,5}: (?:ldcache|mount|container|detection) error'
      strength: symptom
      fix: The toolkit's hook failed on the host. Upgrade nvidia-container-toolkit, check /etc/nvidia-container-runtime/config.toml, or use CDI (`nvidia-ctk cdi generate`, then `--device nvidia.com/gpu=all`).
    - {match: 'error (?:executing|running) (?:\w{1,20} )?hook[^\n]{0,80}?nvidia-c|unable to retrieve oci runtime error[^\n]{0,400}?nvidia-container', strength: symptom, unless: device error, fix: "The toolkit's hook failed on the host. Upgrade nvidia-container-toolkit, and run `nvidia-ctk cdi generate --output=/etc/cdi/nvidia.yaml` again if the driver has changed."}
  sources:
    - https://github.com/OpenBMB/XAgent/issues/273
    - https://github.com/NVIDIA/nvidia-docker/issues/958

container-lost-gpu:
  summary: A running container lost its access to the GPU, as happens when systemd reloads its control groups.
  fix: Restart the container. To keep it from happening again, ask for the GPU through CDI (`--device nvidia.com/gpu=all`), pass each /dev/nvidia* with `--device`, or have Docker use the cgroupfs driver.
  leads_to: [no-driver-visible]
  lasting: true
  examples:
    - 'Failed to initialize NVML: Unknown Error'
  patterns:
    - (?:init\w{0,10} nvml|nvml init\w{0,10} failed)\W{1,3}unknown
    - {match: 'nvmlerror_unknown\W', strength: symptom, without: gpu-gone}
    - {match: 'can\W{0,2}t initialize nvml', with: [no-gpu-now, job-ran]}
    - {match: 'nvml[^\n]{0,60}?(?:failed|error)[^\n]{0,20}?(?:unknown error|\b999\b)', strength: symptom, without: gpu-gone}
    - {match: '/dev/nvidia(?:ctl|\d)[^\n]{0,60}?operation not permitted', strength: symptom}
  sources:
    - https://github.com/NVIDIA/nvidia-docker/issues/1671
    - https://github.com/NVIDIA/nvidia-container-toolkit/issues/1397

gpu-hardware-fault:
  summary: The GPU fell off the bus, or its memory or a link is failing.
  fix: Exclude this node, and send its administrator the Xid lines of `dmesg`. The GPU needs a reset or a repair.
  leads_to: [no-driver-visible, container-lost-gpu, ranks-unreachable, gpu-busy, node-failed]
  lasting: true
  examples:
    - 'CUDA error: uncorrectable ECC error encountered'
  patterns:
    - uncorrectable (?:ecc|nvlink) error (?:encountered|detected)
    - cuda_?error_?(?:ecc|nvlink)_?uncorrectable
    - <gpu-gone>
    - installed in this system has (?:\S{0,20} )?(?:nvrm\W )?fallen off the bus|fallen off the bus and is not responding
    - {match: 'nvrm: xid \(\S{1,30} (?:48|64|74|79|94|95|119|120)\b|rminitadapter failed', strength: symptom}
  sources:
    - https://docs.nvidia.com/deploy/xid-errors/index.html

gpu-busy:
  summary: Another process has the GPU in exclusive mode, or has taken its memory.
  fix: Free the GPU, or choose another with CUDA_VISIBLE_DEVICES. Where `nvidia-smi` shows the mode as E. Process, run one process on each GPU.
  examples:
    - 'CUDA error: CUDA-capable device(s) is/are busy or unavailable'
  patterns:
    - {match: 'busy or unavailable|cuda_?error_?devices?_?unavailable', strength: symptom}
    - {match: 'cuda.{0,12}out.of.memory|alloc_failed', strength: check}
    - {match: 'exclusive.thread device already in use', strength: symptom}
    - match: 'free memory on device[^\n]{0,60}? on startup is less than desired'
      strength: symptom
      fix: Another process holds some of the GPU's memory; `nvidia-smi` shows which. End it, choose another GPU, or lower --gpu-memory-utilization.
  sources:
    - https://github.com/broadinstitute/CellBender/issues/127

c-compiler-missing:
  summary: Triton, torch.compile or an extension compiles at run time, and there is no C compiler or no Python.h.
  fix: Install gcc and g++ in the image (build-essential, or gcc-c++), and check that CC and CXX name programs that are in it. Every image that cudakiln builds has them.
  leads_to: [libcuda-link-missing]
  examples:
    - Failed to find C compiler. Please specify via CC environment variable.
  patterns:
    - failed to find c compiler
    - no working c\+\+ compiler found
    - 'compiler: \S{1,80} is not found'
    - 'no such file or directory: \W(?:\S{0,200}/)?<c-compiler>\W(?![\w/])'
    - '(?:command|execute) \W(?:\S{0,200}/)?<c-compiler>\W(?: failed)?\W{1,3}no such file'
    - '(?<![\w.-])<c-compiler>: (?:command not found|not found|no such file)'
    - command \W{1,2}which\W{1,4}(?:\S{0,200}/)?<c-compiler>\W{1,4}returned non-zero
    - (?:cannot execute|error trying to exec) \W{1,2}cc1(?:plus)?\W
    - no cmake_(?:c|cxx)_compiler could be found
    - no acceptable c compiler found
    - linker \Wcc\W not found
    - failed to preprocess host compiler properties
    - match: \bpython\.h\W{1,3}(?:no such file|file not found)
      fix: The compiler is there, and Python's headers are not. Install the package that has them for this Python, such as python3-dev or python3-devel.
    - match: 'fatal error: (?:stdlib|stdio|stddef|assert)\.h\W{1,3}no such file'
      unless: 'include/c\+\+'
      fix: The compiler is there, and the C library's headers are not. Install build-essential, or glibc-devel.
    - could not find compiler set in environment variable c(?:c|xx)
    - (?:unable to|could not|cannot|can\W{0,2}t) (?:find|locate) (?:a |the |any )?(?:working |suitable |host )?c(?:\+\+)? compiler
    - {match: 'g\+\+ not (?:detected|available)', strength: warning}
    - {match: 'ninja is required to load c\+\+ extensions', strength: symptom, fix: "Extensions are built with ninja. Install it, and check that its folder is on PATH."}
    - {match: 'invalidcxxcompiler|(?:c|cxx) compiler identification is unknown|cmake_(?:c|cxx)_compiler\W.{0,200}?is not a full path|c compiler cannot create executables|cannot find (?:crt[1in]|scrt1)\.o', strength: symptom}
    - {match: 'error checking compiler version for \S{1,100} \[(?:errno|winerror) 2\]', strength: symptom, with: compile-failed}
  sources:
    - https://github.com/apple/ml-cross-entropy/issues/5

shm-too-small:
  summary: /dev/shm, through which data loader workers and NCCL's ranks share memory, is too small. Docker's default is 64 MB.
  fix: Give the container more, with Docker's `--shm-size=16g` or `--ipc=host`, or in Kubernetes a Memory emptyDir at /dev/shm. Under Slurm it counts against `--mem`. Fewer data loader workers also need less.
  tailored:
    - with: container
      fix: Apptainer shares the host's /dev/shm, which counts against the job's memory, so raise `--mem` or use fewer data loader workers. With `--contain`, add `--bind /dev/shm`.
  leads_to: [no-space, ranks-unreachable]
  examples:
    - Unexpected bus error encountered in worker. This might be caused by insufficient shared memory (shm).
  patterns:
    - insufficient shared memory \(shm
    - workers are out of shared memory
    - <shm-full>
    - error while creating shared memory segment
    - failed to extend /dev/shm
    - (?:not enough|insufficient) (?:free )?(?:space|room) (?:in|on|for) /dev/shm
    - 'dataloader worker \(pid[^\n]{1,40}? is killed by signal: bus error'
    - unable to (?:write to|resize) file </?torch_
    - {match: 'bus error|signal 7 \(sigbus\)|exitcode\W{1,3}-7\b', strength: symptom, with: shares-memory}
    - (?:posix_fallocate|ftruncate|shm_open|ncclshm\w{1,10})\W[^\n]{0,60}?failed\W[^\n]{0,40}?no space left
    - unable to allocate shared memory\W
    - (?:not enough|insufficient) (?:space for |available )?shared memory (?:space|region|available|in /dev)|failed to increase the shared memory pool size
    - not enough space for \S{0,200}?(?:shm|vader_segment|sm_segment)
    - {match: 'exits with return code = -7\b', strength: symptom}
    - {match: 'size exceeds /dev/shm size|/dev/shm has only \d', strength: warning, without: job-ran}
    # This also follows when the kernel kills a worker, or a worker has a fault of its own.
    - {match: 'dataloader worker \(pid[^\n]{1,60}? exited unexpectedly', strength: warning, without: worker-died-otherwise}
    - {match: 'unable to (?:mmap|open shared memory)[^\n]{0,60}?</?torch_[^\n]{0,80}?cannot allocate memory|error while attaching to shared memory segment|(?:shmem|shm_size|shm-size)[^\n]{0,60}?(?:too small|insufficient)', strength: symptom, without: training-ran, unless: 'may be insufficient'}
  sources:
    - https://github.com/pytorch/pytorch/issues/5040
    - https://github.com/pytorch/tutorials/pull/2475

cache-shared-by-ranks:
  summary: Ranks on several nodes compile into one folder on shared storage, and replace each other's files.
  fix: Point TRITON_CACHE_DIR, TORCHINDUCTOR_CACHE_DIR and TORCH_EXTENSIONS_DIR at each node's own disk, such as a folder in /tmp.
  examples:
    - 'ImportError: /home/user/.triton/cache/K4/launcher.so: cannot read file data: Stale file handle'
  patterns:
    - {match: '(?:triton|torchinductor|torch_extensions|torch_compile_cache)[^\n]{0,300}?(?: cannot read file data: )?stale file handle', strength: symptom, unless: <only-a-warning>}
    - {match: 'stale file handle\W{1,4}[^\s"'']{0,200}?(?:triton|torchinductor|torch_extensions|torch_compile_cache)', strength: symptom, unless: <only-a-warning>}
  sources:
    - https://github.com/pytorch/pytorch/issues/173679

cache-read-only:
  summary: A library writes compiled kernels or downloads to a folder that can't be written from the container.
  fix: Bind a writable folder, and point HOME or XDG_CACHE_HOME at it, and TRITON_CACHE_DIR, TORCH_EXTENSIONS_DIR, NUMBA_CACHE_DIR or HF_HOME where they are set.
  tailored:
    - {with: triton-cache, fix: "{folder} can't be written. Bind a writable folder, and point TRITON_CACHE_DIR at it."}
    - {with: flashinfer-cache, fix: "{folder} can't be written. Bind it writable, or point FLASHINFER_WORKSPACE_BASE at a folder that is."}
    - {with: hub-cache, fix: "{folder} can't be written. Bind a writable folder, and point HF_HOME at it."}
    - "{folder} can't be written. Bind it writable, or point HOME and XDG_CACHE_HOME, or the variable that names it, at a folder that is."
  examples:
    - "OSError: [Errno 30] Read-only file system: '/home/user/.triton'"
  patterns:
    - {match: '<not-writable>\W{1,4}(?P<folder>(?:[/~.][^\s"'']{0,200}?)?<cache-name>[^\s"'']{0,200})', unless: '<only-a-warning>|matplotlib|ignor'}
    - {match: '<not-writable>\W{1,4}(?P<folder>[^\s"'']{0,200}?<cache-name>[^\s"'']{0,200})', strength: symptom, with: traceback, without: training-ran, unless: '<only-a-warning>|matplotlib'}
    - {match: '(?:create|mkdir|open|write)[^\n]{0,60}?(?P<folder>/[^\s"'']{0,200}?<cache-name>[^\s"'':]{0,200})\W{1,4}<not-writable>', unless: '<only-a-warning>|matplotlib|ignor|fontconfig', strength: symptom}
    - match: cannot cache function[^\n]{1,200}?no locator available
      fix: Numba can write neither beside the package nor under HOME. Set NUMBA_CACHE_DIR to a writable folder, such as /tmp/numba.
    - {match: 'error: \[errno (?:13|30)\] <not-writable>\W{1,4}(?P<folder>/[^\s"'']{0,200})', strength: symptom, with: writes-cache, unless: '<only-a-warning>|matplotlib'}
    - {match: 'permissionerror at (?P<folder>\S{1,200}) when downloading', strength: symptom}
    - {match: 'problem when trying to write in your cache folder \((?P<folder>[^)\n]{1,200})', strength: warning, without: job-ran}
    - {match: 'read-only file system\W{1,4}(?P<folder>/(?:home|root|users?)\b[^\s"'']{0,200})', strength: symptom, with: home-made, unless: '<only-a-warning>|matplotlib'}
    - {match: 'cache (?:dir\w{0,6}|folder|path)[^\n]{0,200}?is not writ(?:e)?able', strength: symptom, unless: '<only-a-warning>|matplotlib|pip|kernel caching'}
    - {match: 'failed to initialize cache at\W{1,3}(?P<folder>/[^\s`]{0,200})', strength: symptom}
    - {match: 'error: \[errno 13\] permission denied\W{1,4}(?P<folder>/tmp/(?:triton|numba|cupy|jax|vllm)[^\s"'']{0,200})', strength: symptom, unless: <only-a-warning>}
    - {match: 'error: \[errno 30\] read-only file system\W{1,4}(?P<folder>/nonexistent|/[^\s"'']{0,200}?(?<=/)\.[a-z]\w{1,30})', strength: symptom, unless: '<only-a-warning>|matplotlib'}
    - match: 'error: \[errno 30\] read-only file system\W{1,4}(?P<folder>/[^\s"'']{0,200}?-packages/[^\s"'']{0,200})'
      strength: symptom
      unless: <only-a-warning>
      fix: "The package writes into its own folder, {folder}, and the image is read-only. Bind a writable folder there, or add `--writable-tmpfs`."
    - {match: 'error: \[errno 13\] permission denied\W{1,4}(?P<folder>/(?:\.\w{1,30}|root|nonexistent|home/[\w.-]{1,40}))["'']', strength: symptom, unless: '<only-a-warning>|matplotlib'}
    - {match: 'could not install packages due to an \w{1,20}: \[errno (?:13|30)\]', strength: symptom, fix: "The environment can't be written. Add the package to the image, or install into a virtual environment on a writable disk."}
  sources:
    - https://github.com/Center-for-AI-Innovation/LLMFlux/issues/124
    - https://github.com/nf-core/proteinfold/issues/463
    - https://github.com/foundation-model-stack/fms-hf-tuning/issues/367

framework-disabled:
  summary: transformers, or a library like it, found no torch that it accepts, and went on without one.
  fix: Install a torch that this release of the library accepts, or pin the library to a release that accepts your torch.
  tailored:
    - This release needs torch {needed} or later, and {installed} is installed. Upgrade torch, or pin the library (`transformers<5`, for one) to a release of that torch's time.
  examples:
    - Disabling PyTorch because PyTorch >= 2.4 is required but found 2.3.1
  patterns:
    - disabling pytorch because pytorch >= (?P<needed>\d[\d.]{1,8}) is required but found (?P<installed>\d[\w.+]{1,20})
    - requires the (?:pytorch|tensorflow|flax|torch) library but it was not found
    - at least one of tensorflow 2\.0 or pytorch should be installed
    - unable to convert output to pytorch tensors format, pytorch is not installed
    - {match: '<no-back-end>', with: torch-undefined}
    # A program that only tokenizes prints this too, so it counts only where something then failed.
    - {match: '<no-back-end>|disabling pytorch because', strength: warning, with: traceback, without: training-ran}
    - {match: '<no-back-end>|disabling pytorch because', strength: check}
    - disabling pytorch because use_tf is set.{0,2000}?(?:error|exception)
    - you need to install pytorch to use|(?:pipeline|model)[^\n]{0,60}?requires pytorch[^\n]{0,40}?(?:not installed|not found)
  sources:
    - https://github.com/LargeWorldModel/LWM/issues/49
    - https://github.com/huggingface/transformers/issues/14303

mig-uuid-in-visible-devices:
  summary: CUDA_VISIBLE_DEVICES holds the UUID of a GPU or a MIG slice, and the program takes each entry for a number.
  fix: Where the scheduler confines the job to its own devices, set CUDA_VISIBLE_DEVICES=0 (0,1 for two) inside the job. Otherwise upgrade the program to a release that takes UUIDs.
  leads_to: [no-driver-visible, rank-gpu-binding]
  examples:
    - "ValueError: invalid literal for int() with base 10: 'MIG-4c60d78c-506f-5593-938d-a136eaa1fa52'"
  patterns:
    - (?:invalid literal for int\(\)|could not convert|invalid (?:int|device|gpu)|not a valid|cannot parse|failed to parse).{0,60}?\W<device-uuid>
    - <device-uuid>[\w/-]{0,40}\W{1,3}(?:is not (?:in list|a valid|an int)|invalid syntax)
    - {match: 'cuda_visible_devices[^\n]{0,40}?\Wmig-', strength: symptom, with: not-a-number}
    - (?:valueerror|keyerror|typeerror)\W[^\n]{0,100}?\W<device-uuid>
    - {match: 'nvmlerror_?(?:invalidargument|notfound|nopermission)', strength: symptom, with: mig-named}
  sources:
    - https://github.com/vllm-project/vllm/pull/46132

rank-gpu-binding:
  summary: Two ranks took the same GPU, or a rank asked for one that it can't see.
  fix: Start no more ranks on a node than it has GPUs, and have each call `torch.cuda.set_device(LOCAL_RANK)`. Under Slurm ask with `--gpus-per-node`, as `--gpus-per-task` shows each task one GPU, numbered 0.
  leads_to: [ranks-unreachable, gpu-busy]
  examples:
    - 'Duplicate GPU detected : rank 1 and rank 0 both on CUDA device 1000'
    - 'CUDA error: invalid device ordinal'
  patterns:
    - duplicate gpu detected
    - multiple ranks detected using the same gpu
    - {match: 'invalid device ordinal', strength: symptom}
    - {match: 'device >= 0 && device < num_gpus', strength: symptom}
    - {match: 'you requested gpus?: \[[^\n]{1,60} but your machine only has: \[\d', strength: symptom}
    - {match: 'local.rank \d{1,3} is out of (?:bounds|range)|device_id cuda:\d{1,2} is out of range', strength: symptom}
    - {match: '(?:error: |\n)invalid device id\b', strength: symptom}
    - {match: 'more (?:processes|ranks|tasks|workers) than (?:available |visible )?(?:gpus|devices)|number of required gpus exceeds the total number', strength: symptom}
    - {match: 'world.size \(?\d{1,3}\)? is (?:larger|greater) than the number of available gpus', strength: symptom}
    - {match: 'visible_device_list\W listed an invalid (?:gpu|device) id', strength: symptom}
    - {match: '(?:gpus|devices|device_ids|gpu_ids)\[[\w.]{0,30}local_rank(?:\(\))?\].{0,160}?indexerror', strength: symptom}
    - {match: 'attempting to deserialize object on cuda device \d{1,2} but torch\.cuda\.device_count\(\) is [1-9]', strength: symptom, fix: "The checkpoint names a GPU that this process can't see. Load it with `map_location`."}
    - {match: 'no slot \W\d{1,3}\W specified on host|gpu tasks found on node[^\n]{0,80}?but \d{1,3} gpus were available', strength: symptom}
  sources:
    - https://github.com/ACEsuit/mace/issues/435
    - https://github.com/pytorch/ignite/issues/3259

ranks-unreachable:
  summary: The ranks of a job can't reach each other.
  fix: Check that every rank started, that MASTER_ADDR names the first node and MASTER_PORT is open, and set NCCL_SOCKET_IFNAME and GLOO_SOCKET_IFNAME to an interface that every node has (`ip -br address`).
  check_fix: Run test_cuda on every rank, and check MASTER_ADDR and MASTER_PORT. If the job needs no such meeting, write it with `--no-preflight`.
  tailored:
    - The job was told to use the interface {interface}. Check with `ip -br address` that every node has it and reaches the others through it, or name another in NCCL_SOCKET_IFNAME and GLOO_SOCKET_IFNAME.
  examples:
    - '[c10d] The client socket has timed out after 900s while trying to connect to (node01, 29500)'
    - 'NCCL WARN Bootstrap : no socket interface found'
  patterns:
    - no socket interface found
    - is neither af_inet\(2\) nor af_inet6
    - 'unable to find (?:address|interface) for: (?P<interface>[\w.-]{1,20})'
    - 'no interface found matching|net/socket : no interface found'
    # Each of these also follows when another rank has died.
    - {match: 'client socket has (?:timed out|failed to connect to any network address)', strength: symptom, without: rank-died}
    - {match: 'client socket has failed to connect to[^\n]{1,120}?(?:timed out|no route to host|unreachable)', strength: symptom, without: rank-died}
    - {match: 'timed out (?:initializing process group|after \d{1,6} seconds waiting for clients)', strength: symptom, without: rank-died}
    - {match: 'rendezvous(?:connection|timeout)error', strength: symptom, without: [rank-died, training-ran]}
    - {match: '(?:socket(?:start|poll|progress|finalize)?connect|connect (?:to \S{1,60} )?(?:failed|returned))[^\n]{0,120}?(?:refused|timed out|no route|unreachable|connection abort)', strength: symptom, with: distributed, without: rank-died}
    - {match: 'connectfullmesh failed|gloo/transport/tcp/\S{1,30} (?:connect(?!ion (?:closed|reset))|socketerror)', strength: symptom, without: rank-died}
    - {match: 'socket timeout|connect\(\) timed out|connection (?:refused|timed out)|no route to host|network is unreachable|name or service not known', strength: symptom, with: meeting, without: [rank-died, training-ran], unless: '<only-a-warning>|\[w\d{0,4} |http|gai error'}
    - {match: 'failed to connect to (?:the )?coordinat|barrier timed out[^\n]{0,60}?(?:pjrt_client_connect|wait_for_all_tasks)', strength: symptom, without: rank-died}
    - {match: 'unable to (?:reach|complete a tcp connection to) (?:each other|another)', strength: symptom}
    - match: 'got (?:completion|cqe with error)[^\n]{0,160}?(?:error|status=) ?(?:1[23]\b|ibv_wc_(?:rnr_)?retry_exc_err)|call to ibv_modify_qp failed'
      strength: symptom
      without: rank-died
      fix: The ranks met, and can't reach each other over InfiniBand or RoCE. Check NCCL_IB_HCA and NCCL_IB_GID_INDEX; NCCL_IB_DISABLE=1 falls back to TCP.
    - match: 'net/ib[^\n]{0,40}?async (?:fatal )?event[^\n]{0,60}?(?:port error|catastrophic error)'
      strength: symptom
      without: rank-died
      fix: An InfiniBand or RoCE link or card of the node that says this has failed. Exclude that node, and tell the site.
    - match: 'net/ib[^\n]{0,40}?(?:async (?:fatal )?event[^\n]{0,80}?work queue error|got completion[^\n]{0,100}?(?:error |status=)(?:(?:4|9|10|11)\b|ibv_wc_(?:loc_prot|rem_)))'
      strength: symptom
      without: rank-died
      fix: The card refused a transfer. Try NCCL_NET_GDR_LEVEL=0, as ACS or an IOMMU can block GPUDirect, and check that every node has the same NCCL and NCCL_ variables.
    - match: 'net/ofi[^\n]{0,60}?request[^\n]{0,30}?completed with error|unreachable remote|unresponsive receiver|transport retry count(?:er)? exceeded|retry exceeded error|cxi[^\n]{0,120}?(?:undeliverable|vni_not_found|pte_not_found)'
      strength: symptom
      without: rank-died
      fix: The ranks met, and the fast network then lost messages between them. On EFA, the security group must allow all traffic to and from itself. On Slingshot, set the site's FI_CXI_ variables, as `cudakiln job --site` does. If one node is always named, exclude it.
    - {match: 'warn socket creation failed|warn call to (?:bind|connect|getaddrinfo) failed', strength: symptom, without: rank-died}
    - {match: 'setting up nccl communicator and retrieving nccluniqueid[^\n]{0,200}?(?:timeout|timed out)', strength: symptom, without: [rank-died, training-ran]}
    - {match: 'diststoreerror: (?:timed out|wait timeout|socket timeout)|distnetworkerror: (?:the client socket|failed to connect|connection (?:refused|timed out))', strength: symptom, without: [rank-died, training-ran]}
    - {match: 'gloo[^\n]{0,120}?(?:connection refused|no route to host|connect timeout|unable to connect|network is unreachable)', strength: symptom, without: rank-died}
    - {match: 'network addresses of \([^\n]{1,100} cannot be retrieved', strength: symptom, with: traceback, without: [rank-died, training-ran], unless: ipv6}
    - match: received unexpected process identifier|cannot find a corresponding process entry|(?:orte|prte) has lost communication with a remote daemon|tcp connect\(\) to a peer mpi process|at least one pair of mpi processes are unable to reach|(?:orte|prte) (?:was unable to reliably start|does not know how to route)
      strength: symptom
      fix: Open MPI chose an interface that does not join the nodes, such as docker0. Name one that does in OMPI_MCA_btl_tcp_if_include and OMPI_MCA_oob_tcp_if_include.
    - {match: 'ucx error[^\n]{0,200}?(?:destination is unreachable|no route to host)', strength: symptom, without: rank-died}
    - {match: 'waitforinput: socket[^\n]{0,200}?timed out after', strength: symptom, with: traceback, without: [rank-died, training-ran]}
    - {match: 'nccl warn[^\n]{0,120}?(?:connection timed out|no route to host|network is unreachable|wrong (?:type|magic)|no usable listening interface)', strength: symptom, without: rank-died}
    - {match: 'ssh: (?:connect to host \S{1,80} port \d{1,5}|could not resolve hostname)|host key verification failed', strength: symptom, with: launches-over-ssh, fix: "The launcher starts its ranks over ssh, and can't. Check the host file and that ssh to each node needs no password, or start the ranks with srun."}
    - {match: 'distnetworkerror: (?:connection reset|failed to recv|broken pipe)', strength: symptom, with: meeting, without: [rank-died, training-ran]}
    - {match: 'progressing operation=connect, res=3', strength: symptom, without: rank-died}
  sources:
    - https://github.com/NVIDIA/nccl/issues/1837

port-in-use:
  summary: Another process on the node already listens on the port that the program wants.
  fix: Choose another port, such as MASTER_PORT=$((20000 + SLURM_JOB_ID % 9000)), and start only one launcher on each node. If an earlier run of yours still holds the port, end it.
  tailored:
    - Port {port} is taken, by another job on the node, an earlier run of yours, or a second launcher of this job. Choose another, such as MASTER_PORT=$((20000 + SLURM_JOB_ID % 9000)), and start only one launcher on each node.
  leads_to: [ranks-unreachable]
  examples:
    - 'The server socket has failed to listen on any local network address. port: 29500, useIpv6: 0, code: -98, name: EADDRINUSE'
  patterns:
    - {match: 'server socket has failed to listen on any local network address(?:\. port: (?P<port>\d{1,5}))?', strength: symptom, unless: permission denied|eacces}
    - {match: 'server socket has failed to (?:bind to|listen on) \S{1,60}:(?P<port>\d{1,5}) \(errno: 98', strength: symptom, without: training-ran}
    - {match: 'eaddrinuse|address (?:is )?already in use|port is already allocated|port \W?\d{2,5}\W? is (?:already )?in use', strength: symptom, unless: '<only-a-warning>|\[w\d{0,4} |trying|retry|instead'}
  sources:
    - https://github.com/hunto/DIST_KD/issues/10

fabric-unavailable:
  summary: NCCL or MPI was told to use the fast network, and its plug-in, library or device does not work in the container.
  fix: Bring in the host's plug-in and libfabric, as `cudakiln job --site NAME --fabric on` does, and let the container see /dev/infiniband or /dev/cxi0. To run over TCP instead, set NCCL_NET=Socket.
  leads_to: [ranks-unreachable, nccl-tcp-fallback]
  examples:
    - 'NCCL WARN Error: network AWS Libfabric not found.'
  patterns:
    - match: 'error: network (?P<network>[\w\s-]{1,30}?) not found'
      fix: NCCL_NET asks for {network}, which NCCL could not load in the container. A module of the host may have set it. Bring in the host's plug-in, as `cudakiln job --site NAME --fabric on` does, or unset NCCL_NET to let NCCL choose.
    - nccl warn failed to initialize any net plugin
    - match: 'net/ofi couldn\W{0,2}t open a fabric access domain[^\n]{0,40}?function not implemented|cxil_alloc_lni[^\n]{0,80}?(?:fail|not permitted)|failed to find valid default rgroup and vni'
      strength: symptom
      without: training-ran
      fix: The job has no access to Slingshot's cards. Start it through srun or mpiexec, which grant that; on one node add `--network=single_node_vni`, or set NCCL_NET=Socket.
    - {match: 'warn net/ofi[^\n]{0,40}?(?:couldn\W{0,2}t (?:open|create|allocate|enable|bind)|creating new endpoint[^\n]{0,60}?failed)', strength: symptom, unless: cannot allocate memory, without: [training-ran, other-network]}
    - {match: 'net/ofi[^\n]{0,40}?(?:initialization failed|fi_getinfo\(\) call failed|no eligible providers|unable to find a protocol that worked|only efa provider is supported)', strength: symptom, without: [training-ran, other-network]}
    - {match: 'fi_getinfo\W{1,4}(?:-61|failed)|ofi (?:addrinfo\(\)|fi_getinfo\(\)|fi_open domain) failed', strength: symptom, unless: 'net/ofi|<only-a-warning>', without: [training-ran, other-network]}
    - {match: 'warn call to ibv_(?:open_device|alloc_pd|create_qp|create_cq|reg_mr\w{0,10}) failed[^\n]{0,20}?(?:invalid argument|not supported|not permitted|no such|permission denied|bad address)', strength: symptom, without: [training-ran, other-network], fix: "NCCL can't use the InfiniBand or RoCE card that it chose. Let the container see /dev/infiniband, name the right cards in NCCL_IB_HCA, and try NCCL_NET_GDR_LEVEL=0, which does without GPUDirect. NCCL_IB_DISABLE=1 falls back to TCP."}
  sources:
    - https://github.com/aws/aws-ofi-nccl/issues/801
    - https://github.com/aws/aws-ofi-nccl/issues/1020

pmix-mismatch:
  summary: The MPI in the image can't speak to the launcher outside it, as their PMI or PMIx versions or plug-ins differ.
  fix: Start it with the plug-in that the image's MPI has, `srun --mpi=pmix` for Open MPI or `--mpi=pmi2` for MPICH (`srun --mpi=list` shows the cluster's). With PMIx, also set PMIX_MCA_psec=native and PMIX_MCA_gds=hash.
  tailored:
    - with: munge
      fix: The image's PMIx lacks the host's munge plug-in. Set PMIX_MCA_psec=native, and PMIX_MCA_gds=hash, in the container.
  leads_to: [ranks-unreachable]
  examples:
    - OMPI was not built with SLURM's PMI support and therefore cannot execute
  patterns:
    - not built with slurm\W{0,2}s? pmi
    - appears to have been direct launched using
    - pmix_init failed
    - 'framework: (?:psec|gds|ptl|pmix)\s|component: (?:pmi[x2]?|ext\dx)\s'
    - pmix stopped checking at the first component
    - 'pmi2?_init (?:failed|returned)'
    - 'opal error: (?:not initialized|unreachable|error) in file \S{0,100}?(?:pmix|ext\dx)'
    - no pmix server was reachable
    - (?:couldn\W{0,2}t|cannot) (?:find|load) (?:the specified plugin name for mpi/pmi|mpi plugin for mpi/pmi|pmix library)
    - invalid mpi type \Wpmi|mpi/pmix\w{0,4}\W[^\n]{0,80}?(?:can not load|incorrect) pmix library
    - 'error: mpi/pmi2: (?:request|invalid|no value|value not|failed to (?:read|send) pmi1|full request|unsupported)'
    - pmii_singinit|pmi server not found|runtime environment uses unsupported pmi version
    - {match: 'pmix error: [\w -]{1,40}? in file', strength: symptom, with: mpi-did-not-start}
    # Jobs that run well print these too.
    - {match: 'pmix error: [\w -]{1,40}? in file', strength: warning, with: job-failed, without: job-ran, unless: 'gds_ds|dstore|unreachable in file \S{0,200}server'}
    - {match: '(?:ompi|orte|opal)_(?:rte_init|ess_init|pmix_base_select) failed', strength: symptom}
    - {match: 'libpmi[x2]?\.so[.\d]{0,6}\W{1,3}<cannot-open>', strength: symptom, unless: ignored}
    - {match: 'error occurred in mpi_init|(?:fatal error in|abort[^\n]{0,60}?) p?mpi_init|mpi_init failed for some reason', strength: symptom, with: launched-by-srun}
    - {match: 'mpir?_pmi_init\W[^\n]{0,80}?(?:returned|failed)|pmi2?_\w{3,20} (?:returned -?[1-9]|failed)|pmix_init returned|write_line error; fd=-1', strength: symptom}
    - {match: 'listener thread failed to start|(?:unpack-(?:inadequate-space|past-end|failure)|pack-mismatch|invalid-cred\w{0,8}) in file', strength: symptom, without: training-ran}
    - {match: 'mpi/pmix\w{0,4}\W[^\n]{0,160}?(?:init failed|pmixp_\w{1,30}\(\) failed)', strength: symptom, without: [rank-died, training-ran]}
    - match: slurm process starter for openmpi was unable to locate|(?:not found in file|- error) \S{0,60}?plm_slurm_module
      fix: mpirun in the container tries to start its ranks with srun, which is not in there. Run `srun --mpi=pmix` outside the container, or on one node give mpirun `--mca plm ^slurm`.
    - match: (?:rank|process) 0 (?:out )?of 1\b
      strength: warning
      with: several-ranks-asked
      fix: Each rank believes that it is alone, so the launcher does not reach the image's MPI. Leave out `--cleanenv`, and use `srun --mpi=pmix` for Open MPI or `--mpi=pmi2` for MPICH.
    - {match: 'error: mpi/pmix\w{0,4}\W[^\n]{0,160}?(?:unexpected contrib|bad collective seq|unexpected \w{1,12} message)', strength: symptom, without: [rank-died, training-ran]}
    - match: selected pml \w{1,10}, but peer
      strength: symptom
      fix: The ranks chose different transports, so their MPI or its plug-ins differ. Run one image on every node, and name the transport in OMPI_MCA_pml.
    - {match: 'invalid host/port description in business card|(?:unable|failed) to (?:write to|read from) pmi_fd', strength: symptom}
  sources:
    - https://github.com/NVIDIA/pyxis/issues/139
    - https://github.com/open-mpi/ompi/issues/6095

memlock-too-low:
  summary: The fast network can't pin memory, as the limit on locked memory is too low.
  fix: Lift it with `ulimit -l unlimited` in the job, Docker's `--ulimit memlock=-1`, or Slurm's `--propagate=NONE` where the login node's limit is the low one.
  leads_to: [ranks-unreachable, fabric-unavailable]
  examples:
    - NCCL WARN Call to ibv_reg_mr failed with error Cannot allocate memory
  patterns:
    - ibv_(?:reg_mr|create_cq|create_qp)\w{0,10}\W.{0,120}?cannot allocate memory
    - 'net/ofi[^\n]{0,20}?(?:unable to|couldn\W{0,2}t|could not) (?:register|create|enable|allocate)[^\n]{0,100}?cannot allocate memory'
    - 'ucx error[^\n]{0,200}?(?:max locked memory|ulimit -l)|openib btl failed to initialize while trying to\s+allocate some locked memory'
    - {match: 'call to ibv_(?:reg_mr|create_cq)\w{0,10} failed\s{0,3}(?:\n|$)', strength: symptom}
    - set max locked memory \(ulimit -l\) to
    - {match: 'rlimit_memlock is \d{1,6} bytes', strength: warning, without: job-ran}
  sources:
    - https://docs.nvidia.com/deeplearning/nccl/user-guide/docs/troubleshooting.html

cpu-unsupported:
  summary: The image or a binary in it is for another kind of CPU, or uses instructions that this one lacks.
  fix: Build for the node's CPU, with `--arch` and, for compiled packages, a lower `cpu_baseline`.
  leads_to: [file-missing]
  examples:
    - "FATAL: the image's architecture (amd64) could not run on the host's (arm64)"
  patterns:
    - image\W{0,2}s architecture \(\w{1,10}\) could not run on the host
    - image targets \W\w{1,10}\W{1,3}cannot run on
    - cpu does not support x86-64-v\d
    - compiled to use \w{3,10} instructions, but these aren\W{0,2}t available
    - jaxlib was built using avx instructions
    - {match: 'exec /\S{1,200}: exec format error', strength: symptom}
    - {match: 'illegal instruction \(core dumped\)', strength: symptom}
    - {match: 'fatal python error: illegal instruction|signal(?: 4)?\W{1,3}(?:illegal instruction|sigill)|cannot execute binary file: exec format error|exec user process caused\W{1,3}exec format|no matching manifest for linux/', strength: symptom}
    - {match: 'no match for platform in manifest|no image found in (?:manifest list|image index) for architecture|no child with platform linux/|\[errno 8\] exec format error', strength: symptom}
  sources:
    - https://developers.redhat.com/blog/2021/01/05/building-red-hat-enterprise-linux-9-for-the-x86-64-v2-microarchitecture-level

peer-access-unsupported:
  summary: Two GPUs of the node can't reach each other's memory, as with GeForce cards and many virtual machines.
  fix: Set NCCL_P2P_DISABLE=1, so that NCCL goes through host memory, and give vLLM `--disable-custom-all-reduce`.
  examples:
    - 'peer access is not supported between these two devices'
  patterns:
    - {match: 'peer access is not supported between|series doesn\W{0,2}t support faster communication broadband via p2p', strength: symptom, unless: 'warning|\binfo\b'}
  sources:
    - https://github.com/ray-project/ray_lightning/issues/24

system-library-missing:
  summary: A library of the operating system that a package loads is not in the image.
  fix: Install the system package that holds it (`apt-file search` or `dnf provides` names it).
  tailored:
    - Install the system package that holds {system_library} (`apt-file search {system_library}` or `dnf provides '*/{system_library}'` names it).
  examples:
    - 'ImportError: libGL.so.1: cannot open shared object file'
  patterns:
    - match: '(?:importerror|oserror|while loading shared libraries): (?P<system_library>lib(?!cu|nv|nccl|npp|torch|c10|caffe2|aio|pmi|bitsandbytes|rmm|raft|kvikio)[\w+.-]{1,40}?\.so[.\d]{0,12})\W{1,3}<cannot-open>'
      strength: symptom
      unless: <only-a-warning>
    - match: '(?P<system_library>lib(?:mpi|sndfile|gl|egl|glib-2\.0|gomp|numa|x11|xext|xrender|sm|xcb|ssl|crypto|ffi|gfortran|openblas|python3[.\d]{0,4}m?)\.so[.\d]{0,12})\W{1,3}<cannot-open>'
      strength: symptom
      without: training-ran
      unless: '<only-a-warning>|ignor'
    - {match: 'oserror: sndfile library not found|fatal error: (?:mpi|zlib|ffi|numa|openssl/\w{1,20}|gl/\w{1,10}|egl/egl|x11/\w{1,20}|infiniband/verbs)\.h: no such file', strength: symptom}
  sources:
    - https://github.com/huggingface/text-generation-inference/issues/3082

user-unknown:
  summary: The container runs under a user id that its /etc/passwd lacks, and a library asks for the user's name.
  fix: Set USER to any name and HOME to a writable folder, or bind the host's /etc/passwd read-only.
  examples:
    - "KeyError: 'getpwuid(): uid not found: 1000'"
  patterns:
    - {match: 'getpwuid\(\): uid not found|no username set in the environment', strength: symptom, unless: <only-a-warning>}
  sources:
    - https://github.com/HabanaAI/vllm-fork/issues/929

bind-path-missing:
  summary: A folder that is to be bound into the container is not on the host, or has no place to go in the image.
  fix: Create it on the host, or correct `--bind` and APPTAINER_BIND. With `--writable`, the folder must also exist in the image.
  examples:
    - "FATAL: container creation failed: mount source /scratch doesn't exist"
  patterns:
    - {match: '(?:mount source|destination) /\S{0,200} doesn\W{0,2}t exist|bind source path does not exist', strength: symptom, unless: 'warning|skipping|squashfuse|/\.singularity\.d/libs'}
    - {match: 'container creation failed: [^\n]{0,300}?no such file or directory|error while creating mount source path|error: statfs \S{1,200} no such file|enroot-mount: failed to mount[^\n]{0,300}?no such file', strength: symptom, unless: 'loop|fuse|squashfs|/\.singularity\.d/libs'}
  sources:
    - https://github.com/apptainer/apptainer/issues/728

windows-line-ends:
  summary: A script was saved with Windows line ends, which shells and sbatch don't read.
  fix: Run `sed -i 's/\r$//' SCRIPT`, and have git keep them out with `git config core.autocrlf input`.
  examples:
    - "run.sh: line 2: $'\\r': command not found"
    - "sbatch: error: Batch script contains DOS line breaks (\\r\\n)"
    - "bash: ./run.sh: /bin/bash^M: bad interpreter: No such file or directory"
  patterns:
    - '\$\W[^\n]{0,40}?\\r\W{1,3}(?:command not found|no such file)'
    - near unexpected token \W\$\W[^\n]{0,10}?\\r
    - script contains dos line breaks
    - '\^m: bad interpreter'
    - env\W{1,4}\w{1,12}\\r\W{1,3}no such file
  sources:
    - https://github.com/earthlab/rslurm/issues/84
    - https://github.com/milvus-io/knowhere/issues/164

build-isolated:
  summary: A package imports torch while it builds, and pip or uv builds it in an environment of its own, which has none.
  fix: Install torch first, then the package with `--no-build-isolation`.
  examples:
    - "Getting requirements to build wheel: ModuleNotFoundError: No module named 'torch'"
  patterns:
    - {match: 'no module named \Wtorch(?![\w.])', strength: symptom, with: builds-in-isolation}
  sources:
    - https://github.com/Dao-AILab/flash-attention/issues/1421

rate-limited:
  summary: A registry or an index has had too many requests from this address or login.
  fix: Wait, log in under `credentials`, set a mirror, or give the base with --from.
  leads_to: [download-failed, login-refused, network-unreachable, registry-unreachable]
  retried: true
  examples:
    - 'toomanyrequests: You have reached your pull rate limit'
  patterns:
    - reached your (?:unauthenticated )?pull rate limit
    - {match: 'toomanyrequests|429 (?:client error: |\W)?too many requests|http error 429', strength: symptom, unless: '<only-a-warning>|retry(?:ing)? in|thrown while|openai', without: training-ran}
  sources:
    - https://docs.docker.com/docker-hub/usage/

mkl-mismatch:
  summary: Intel's MKL is not the release that torch or NumPy was built for, or can't load its parts.
  fix: Run `conda install 'mkl<2024.1'`, or take torch and NumPy from PyPI or from conda-forge alone.
  leads_to: [system-library-missing]
  examples:
    - 'libtorch_cpu.so: undefined symbol: iJIT_NotifyEvent'
  patterns:
    - undefined symbol\W{1,3}ijit_
    - undefined reference to \Wijit_
    - 'mkl fatal error\W{1,3}cannot load'
    - 'libmkl_\w{1,30}\.so[.\d]{0,4}: undefined symbol|undefined symbol\W{1,3}mkl_'
    - match: mkl_threading_layer=intel is incompatible with
      strength: symptom
      fix: MKL's threads clash with GCC's OpenMP. Set MKL_THREADING_LAYER=GNU, or import numpy before torch.
  sources:
    - https://github.com/conda/conda/issues/13812

openmp-duplicate:
  summary: Two copies of the OpenMP runtime were loaded, and the second stopped the program.
  fix: Take the numerical packages from one source, such as conda-forge or PyPI alone. KMP_DUPLICATE_LIB_OK=TRUE lets the program run, at the risk of wrong results.
  examples:
    - 'OMP: Error #15: Initializing libiomp5.so, but found libomp.so already initialized.'
  patterns:
    - 'omp: error #15'
  sources:
    - https://github.com/HiLab-git/MIDeepSeg/issues/4

library-unloadable:
  summary: A library is there, and the loader can't map it, for want of static TLS or because the system forbids it.
  fix: Import that package first, or name its library in LD_PRELOAD.
  leads_to: [cuda-library-missing]
  examples:
    - 'ImportError: libgomp.so.1: cannot allocate memory in static TLS block'
  patterns:
    - {match: 'cannot allocate memory in static tls block|cannot load any more object with static tls', strength: symptom, unless: <only-a-warning>}
    - {match: 'cannot enable executable stack as shared object requires', strength: symptom, unless: <only-a-warning>, fix: "glibc 2.41 and later refuse a library that asks for an executable stack. Upgrade the package, run `patchelf --clear-execstack` on the file, or use an older base."}
    - {match: 'failed to map segment from shared object', strength: symptom, unless: <only-a-warning>, fix: "The library is on a disk that is mounted noexec, or `ulimit -v` is too low. Point TMPDIR and the caches at a disk that lets programs run, or raise the limit."}
  sources:
    - https://github.com/dmlc/xgboost/issues/8488

packages-incompatible:
  summary: Two installed Python packages are of releases that don't work together.
  fix: Install them afresh in one command, so that the installer sees every requirement; `cudakiln lock` does so. `pip check` lists what is at odds.
  examples:
    - 'TypeError: Descriptors cannot be created directly.'
  patterns:
    - {match: 'descriptors cannot (?:not )?be created directly|detected (?:incompatible|mismatched) protobuf gencode', strength: symptom, unless: <only-a-warning>, fix: "A package was generated for another protobuf. Upgrade that package, or install the protobuf that it asks for, often `protobuf<3.21`."}
    - {match: 'is required for a normal functioning of this module, but found', strength: symptom}
    - {match: 'version of keras is keras 3, but this is not yet supported', strength: symptom, fix: "Install tf-keras, or set USE_TF=0 if the program needs only torch."}
    - {match: 'no module named \Wtorchvision\.transforms\.functional_tensor', strength: symptom, fix: "The package needs a torchvision before 0.17. Upgrade the package, or install that torchvision with its torch."}
    - {match: 'you need flash_attn package version|requires the latest version of bitsandbytes|(?:importerror|runtimeerror): [^\n]{0,120}?requires \W?(?:accelerate|transformers|peft|tokenizers|safetensors|huggingface.hub)\W? [<>]=|we now require users to upgrade torch', strength: symptom}
  sources:
    - https://github.com/hiyouga/LlamaFactory/issues/3464

process-limit-low:
  summary: The job reached a limit on open files or on threads.
  fix: Raise it with `ulimit -n` or Docker's `--ulimit nofile=65536`, or use fewer data loader workers.
  leads_to: [shm-too-small]
  examples:
    - 'RuntimeError: received 0 items of ancdata'
  patterns:
    - {match: 'received 0 items of ancdata|too many open files', strength: symptom, unless: '<only-a-warning>|inotify|watch'}
    - match: 'blas_thread_init: pthread_create[^\n]{0,60}?(?:not permitted|temporarily unavailable)|libgomp: thread creation failed'
      strength: symptom
      fix: Set OMP_NUM_THREADS and OPENBLAS_NUM_THREADS to the job's cores, or raise `ulimit -u`. If the message is "not permitted", upgrade Docker, as releases before 20.10.10 forbid a newer glibc's threads.
  sources:
    - https://github.com/pytorch/pytorch/issues/973

compiler-killed:
  summary: The system killed a compiler, most often because too many ran at once for the memory.
  fix: Set MAX_JOBS=2 and NVCC_THREADS=1, give the build more memory, or install a wheel.
  leads_to: [host-out-of-memory]
  examples:
    - 'c++: fatal error: Killed signal terminated program cc1plus'
  patterns:
    - 'killed signal terminated program|internal compiler error: killed|cc1(?:plus)?: out of memory'
    - '(?:cicc|ptxas|cudafe\+\+)\W{1,3}died due to signal 9'
    - {match: '\nkilled\n', strength: symptom, with: [compile-failed, nvcc-ran]}
  sources:
    - https://github.com/PaddlePaddle/Serving/issues/1160

repository-key-missing:
  summary: apt or dnf lacks the key that signs a repository, as in CUDA images from before NVIDIA changed its key in 2022.
  fix: Use a newer base image, or install the repository's present key (NVIDIA's is in cuda-keyring). If the build needs nothing from there, delete its file in /etc/apt/sources.list.d.
  leads_to: [download-failed, unsolvable]
  retried: true
  examples:
    - "The following signatures couldn't be verified because the public key is not available: NO_PUBKEY A4B469963BF863CC"
  patterns:
    - {match: 'no_pubkey [0-9a-f]{8}|expkeysig [0-9a-f]{8}|gpg check failed|public key for \S{1,100} is not installed', strength: symptom}
  sources:
    - https://github.com/NVlabs/nvdiffrast/pull/113

scheduler-refused:
  summary: The scheduler refused the job, as no node or partition offers what it asks for.
  fix: Compare the request with `sinfo -o '%P %G %c %m %l'`, and correct the partition, the account, `--gres` or the limits.
  examples:
    - 'sbatch: error: Batch job submission failed: Requested node configuration is not available'
  patterns:
    - {match: 'invalid generic resource \(gres\) specification|(?:submission failed|unable to allocate resources): (?:requested (?:node|partition|time)|invalid (?:account|partition|qos|feature)|job violates|node count|more processors)', strength: symptom}
    - {match: 'sbatch: error: (?!spank)|(?:srun|salloc): error: (?:unable to allocate resources|job submit/allocate failed)', strength: symptom, unless: 'timed out|unable to contact'}
    - {match: 'qsub: (?:job (?:violates|rejected|exceeds)|unknown (?:queue|resource)|illegal attribute|request rejected|access to queue is denied|invalid account|error:)|can never run: ', strength: symptom, fix: "Compare the request with `qstat -Qf` and `pbsnodes -aSj`, and correct the queue, the project or the resources."}
    - {match: '(?:bad resource requirement syntax|no such queue|cannot exceed queue\W{0,2}s hard limit|request aborted by esub)[^\n]{0,20}?job not submitted', strength: symptom, fix: "Compare the request with `bqueues -l`, and correct the queue, the project or the resources."}
  sources:
    - https://github.com/FNNDSC/pman/issues/200

host-out-of-memory:
  summary: The job used more of the node's memory than it had asked for, and was killed. This is not the GPU's memory.
  fix: Ask for more, with `cudakiln job --memory`, Slurm's `--mem`, PBS's `mem=` or LSF's `-M`. Or use fewer data loader workers; files in /dev/shm count too.
  leads_to: [ranks-unreachable, pmix-mismatch, time-limit]
  lasting: true
  examples:
    - 'slurmstepd: error: Detected 1 oom_kill event in StepId=1000.batch. Some of the step tasks have been OOM Killed.'
    - '=>> PBS: job killed: mem 38427376kb exceeded limit 33554432kb'
    - 'TERM_MEMLIMIT: job killed after reaching LSF memory usage limit.'
  patterns:
    # Slurm
    - detected \d{1,6} oom.kill event|tasks? [\d,-]{1,40}\W out of memory|killed by the cgroup out-of-memory handler
    - exceeded (?:job|step) memory limit(?! at some point)|(?:job|step|stepid=)\W?[\w.]{1,24} exceeded (?:virtual )?memory limit
    - {match: 'exceeded (?:job|step) memory limit at some point', strength: symptom, with: job-failed}
    - 'state\W{1,3}out_of_memory|\sout_of_me(?:mory|\+)[ |]{1,40}0:125|(?:ended|failed), run time \S{1,16} out_of_memory'
    # PBS, LSF, Grid Engine and HTCondor
    - 'job killed: p?v?mem (?:job total )?\d{1,20} \w{0,3} exceeded limit|cgroup mem(?:sw|ory)? limit exceeded|job exceeded a memory resource limit|job \S{1,40} (?:has )?exceeded (?:its )?memory allocation'
    - term_(?:memlimit|swap)\b|exceeds job (?:hard|master) limit \W(?:h_vmem|h_rss)|job has gone over (?:cgroup )?memory limit
    # The kernel, and those that watch it
    - 'out of memory: kill(?:ed)? process \d|invoked oom-killer|oom-kill:constraint|reason\W{1,4}oomkilled|oomkilled\W{1,4}true|killed due to the node running low on memory'
    - {match: 'defaultcpuallocator: (?:can\W{0,2}t allocate|not enough) memory', strength: symptom}
    # Other things send this signal too, and seldom do.
    - match: 'is killed by signal: killed|signal 9 \(sigkill\) received|exitcode: -9\)|exits with return code = -9\b|line \d{1,5}: \d{1,8} killed\s'
      strength: symptom
      without: [job-cancelled, compile-failed, own-fault]
      fix: A process was killed from outside, most often for want of the node's memory; `sacct -j JOB -o State,MaxRSS` or `dmesg` would confirm it. Ask for more, or use fewer data loader workers.
  sources:
    - https://github.com/marbl/canu/issues/530
    - https://github.com/nf-core/sarek/issues/541

time-limit:
  summary: The job reached its time limit, and the scheduler ended it.
  fix: Ask for more time, or save checkpoints and use `cudakiln job --requeue`. If the log went quiet long before the end, the job hung, and its last lines say where.
  leads_to: [ranks-unreachable, pmix-mismatch]
  lasting: true
  examples:
    - 'slurmstepd: error: *** JOB 1000 ON node1 CANCELLED AT 2025-01-01T12:00:00 DUE TO TIME LIMIT ***'
    - '=>> PBS: job killed: walltime 3625 exceeded limit 3600'
    - 'TERM_RUNLIMIT: job killed after reaching LSF run time limit.'
  patterns:
    # A job that hangs for another cause ends this way too.
    - {match: 'cancelled at \S{1,30} due to time limit|due to time limit \*\*\*|has exceeded its time limit|state\W{1,3}timeout \(exit code|jobstate=timeout|failed, run time \S{1,16} timeout|\.?\d[ |][^\n]{0,100}?[ |]timeout[ |]{1,40}\d:\d', strength: symptom}
    - {match: 'job killed: (?:walltime|p?cput) (?:job total )?\d{1,12} (?:secs )?exceeded limit|job exceeded (?:its )?wall(?:time|clock) limit|exceeded resource walltime', strength: symptom}
    - {match: 'term_(?:runlimit|cpulimit|deadline)\b|exceeded hard wallclock time|qmaster enforced h_rt|job exceeded allowed (?:job|execute) duration', strength: symptom}
  sources:
    - https://github.com/cBio/cbio-cluster/issues/256

node-failed:
  summary: One of the job's nodes crashed or stopped answering, and the scheduler ended the job.
  fix: Submit it again from its last checkpoint. If the same node fails twice, exclude it and tell the site.
  tailored:
    - Submit it again from its last checkpoint, without {node} (`--exclude={node}` under Slurm), and tell the site.
  leads_to: [ranks-unreachable, pmix-mismatch, fabric-unavailable, time-limit]
  lasting: true
  examples:
    - 'srun: error: Node failure on node37'
    - "=>> PBS: job killed: node 3 (n04) requested job die, code 15009"
    - 'TERM_REMOVE_HUNG_JOB: job removed from the LSF system.'
  patterns:
    - 'error: node failure on (?P<node>[\w.-]{1,60}(?:\[[\d,-]{1,60}\])?)'
    - 'due to node failure|(?:state\W{1,3}|[ |,] ?)node_fail(?:[ |,]|\n|$)|killing jobid=\d{1,12} on failed node|(?:requeued|killed) due to (?:failure of node|node fail)'
    - 'job killed: node \d{1,5} \((?P<node>[\w.-]{1,60})\) requested job (?:die|terminate).{0,80}?(?:code 1099|code 15009|eof|internal or network failure)'
    - 'job (?:deleted|requeued), execution node (?P<node>[\w.-]{1,60}) down|lost (?:communication|contact) with (?:sister|mother superior|ms\b)|sister \S{1,80} (?:could not communicate|timed out)|node_fail_requeue\W{1,3}job'
    - 'term_(?:remove_hung_job|zombie|host_fail\w{0,4}|rc_recall)\b|unable to reach the execution host|job requeued because (?:the |its )?execution host (?:is |became )?unavail|host \S{1,80} (?:is|became) unavailable[^\n]{0,60}?(?:job|task)s? (?:is |will be )?(?:killed|terminated|requeued)'
  sources:
    - https://slurm.schedmd.com/job_state_codes.html

overlay-in-use:
  summary: Another process has the container's writable overlay open. One process may write it, or many may read it.
  fix: Mount it read-only, as `--overlay FILE:ro`, in every job and rank, and end the session that writes it. If none is left, copy the file to a new name to lose the stale lock.
  examples:
    - "FATAL: while loading overlay images: can't open overlay.img for writing, currently in use by another process"
  patterns:
    - currently in use (?:for writing )?by another process
    - 'while locking ext3 partition[^\n]{0,300}?(?:in use|temporarily unavailable)|failed to open overlay image[^\n]{0,300}?(?:in use|resource busy|temporarily unavailable)'
  sources:
    - https://github.com/apptainer/singularity/issues/6196

# From test_cuda.

wrong-result:
  summary: A computation or a round trip ended with other numbers than the CPU's.
  fix: Try another node. If it is wrong there too, build with another release of the framework.
  patterns:
    - {match: 'error: wrong result', strength: check}

nccl-tcp-fallback:
  summary: NCCL joined the nodes over TCP, although they have a fast network. That can be twenty times slower.
  fix: On InfiniBand and RoCE the image needs the verbs libraries, and the container /dev/infiniband. On Slingshot and EFA it needs the host's plug-in, which `cudakiln job --fabric on` brings in. `--fabric off` accepts TCP.
  lasting: true
  examples:
    - "libibverbs: Warning: no userspace device-specific driver found\nNCCL INFO Channel 00/0 : 1[0] -> 0[0] [receive] via NET/Socket/0"
  patterns:
    - {match: '\[(?:send|receive)\] via net/socket', strength: warning, with: fabric-passed-over, without: tcp-chosen}
    - {match: 'using network socket', strength: warning, with: [fabric-passed-over, several-nodes], without: tcp-chosen}
    - {match: 'cause: nccl-tcp-fallback'}
  sources:
    - https://github.com/NVIDIA/nccl/issues/229

package-broken:
  summary: A package that the spec names does not import, or fails its probe.
  fix: Add what it lacks to the spec, or pin another release. With `packages:NAME` in `skip_checks` the image ships as it is.

project-unmet:
  summary: The project's code imports a module or a name that the image lacks.
  fix: >-
    Add the package, or the version, that has it with `cudakiln add`. With `project:MODULE` in `skip_checks` the image
    ships without it.

no-upload-times:
  summary: The package index does not say when its files were uploaded, so releases after the project's date can't be hidden.
  fix: Lock once against an index that gives upload times, as PyPI does. The lock then builds behind any mirror.

test-failed:
  summary: A command under `tests` or `gpu_tests` failed.
  fix: Run the command with `cudakiln run`, and mend it or the spec.

check-crashed:
  summary: A check's process died, and its output names no known cause.
  fix: Run the check alone with --only. If it was killed, give the job more memory.

check-timed-out:
  summary: A check did not end within its limit.
  fix: Run the check alone with --only and a longer --timeout.

check-failed:
  summary: A check failed, and its output names no known cause.
  fix: Save this output and give it to `cudakiln explain`, or run `cudakiln doctor --image IMAGE`.

# From the other commands, whose messages give the details and a fix for the case at hand.

invalid-input:
  summary: A flag, a key or a file can't be understood, or asks for two things that don't go together.
  fix: Correct what the message names.

input-too-large:
  summary: A file is past a stated limit of size, depth or count.
  fix: Split it, or give the file that was meant.

file-missing:
  summary: A file, a folder or an image that was named is not there.
  fix: Check the path. One in a spec is relative to the spec.
  retried: true
  examples:
    - 'manifest for nvidia/cuda:11.0-base not found: manifest unknown'
  patterns:
    - {match: 'manifest unknown|manifest for \S{1,200} not found|(?:resolve source metadata for|failed to resolve reference|failed to solve:) \S{1,200} (?:\S{1,200} )?not found|/manifests/\S{1,100} returned error code: 404', strength: symptom, fix: "The registry has no image with that name and tag. Check both; NVIDIA deletes old CUDA tags, and has no `latest`."}
    - {match: 'could not open image \S{1,300} [^\n]{0,400}?no such file|could not open requirements file|environmentfilenotfound|failed to read dockerfile|copy failed: (?:file not found|stat )|failed to (?:compute cache key|calculate checksum)[^\n]{0,300}?not found', strength: symptom}
  sources:
    - https://github.com/caracal-pipeline/caracal/issues/1378

format-too-new:
  summary: A newer cudakiln wrote the file.
  fix: Upgrade cudakiln.

unknown-gpu:
  summary: The GPU is not in the definitions, so nothing was checked against it.
  fix: Give its compute capability with --gpu.

unknown-version:
  summary: A framework's release is newer than the definitions, and is taken to be like the newest one there.
  fix: Nothing, if the lock and the checks pass. An overlay can describe the release.

ptx-only:
  summary: A framework has no machine code for the GPU, so the driver compiles its PTX on first use, which takes minutes.
  fix: Use a newer build of the framework, or keep CUDA_CACHE_PATH on a lasting disk and raise CUDA_CACHE_MAXSIZE.

pins-moved:
  summary: The versions that were asked for can't run on the target, so --nearest took others.
  fix: Check that the project works with the versions that the message lists, or leave out --nearest.

python-unsupported:
  summary: No build of a framework or a package exists for the Python that was asked for.
  fix: Choose a --python that the message lists, or leave it out.
  leads_to: [unsolvable]
  examples:
    - "ERROR: Package 'jax' requires a different Python: 3.8.10 not in '>=3.10'"
  patterns:
    - {match: 'requires a different python:|requires python \W?[<>=][^\n]{1,40}? but the running python is|cannot install on python version|no wheels with a matching python (?:abi|version|implementation) tag|only has wheels with the following python (?:abi|version|implementation) tag|(?:current|requested) python version \([^)\n]{1,30}\) does not satisfy|current project\W{0,2}s (?:supported )?python|incompatible with the existing python installation|is not supported by the project \(|dynamo is not supported on python|python 3\.\d\d\+? not yet supported|torch\.compile is not supported on python', strength: symptom, unless: <only-a-warning>}
    # pip lists these for old releases too, so they count only when it is left with none.
    - {match: 'require a different python version.{0,6000}?\(from versions: none\)', strength: symptom}
    - {match: 'satisfies the requirement (?:torch|tensorflow|jaxlib|onnxruntime(?:-gpu)?)(?:[=<>~][^\s(]{1,30})? \(from versions: none\)', strength: symptom, fix: "The index has no wheel at all for this Python and platform. Use a 64-bit Python that the package supports, and check the index's address."}
    - {match: 'file matching specified python version|(?:error|exception)\w{0,12}: [^\n]{0,120}?(?:requires python (?:version )?[<>=\d]|python (?:version )?[>= ]{0,3}3\.\d[^\n]{0,30}?(?:is required|is not supported|or (?:higher|later|newer))|unsupported python version)|incompatible python version|python version mismatch: module was compiled for', strength: symptom, unless: '<only-a-warning>|ignored the following'}
    - {match: 'pkgutil\W has no attribute \Wimpimporter|no module named \W(?:distutils|imp)\W(?!\w)', strength: symptom, fix: "The package is from before Python 3.12, which removed what it uses. Upgrade it, or use Python 3.11."}
    - {match: '-cp\d{2,3}m?-(?:many)?linux(?:1|20\d\d|_2_17)?_\w{1,10}\.whl is not a supported wheel', strength: symptom, fix: "The wheel's name gives its Python (cp310 is 3.10) and its CPU. Take the wheel that suits both."}
  sources:
    - https://github.com/alan-turing-institute/AIrsenal/issues/741

held-back:
  summary: A package that was asked for is locked behind its newest release, which can't work with the rest or on the target.
  fix: Nothing, unless you need the newer one. Then loosen what the message names as holding it.

from-source:
  summary: A package has no wheel that fits, so the build compiles it.
  fix: Allow for the time, choose a torch and Python for which its makers publish a wheel, or name a page of wheels in `find_links`.

unsolvable:
  summary: No set of releases meets all the requirements.
  fix: Loosen a pin that the message names, or choose another --cuda or --python. A version such as `+cu121` is only on its maker's index.
  examples:
    - 'ERROR: ResolutionImpossible'
  patterns:
    - {match: 'resolutionimpossible|have conflicting dependencies|no solution found when resolving|unsatisfiableerror|could not solve for environment specs|encountered problems while solving|resolvepackagenotfound|packagesnotfounderror|version solving failed|unable to find installation candidates|resolution.?too.?deep|found conflicts! looking for incompatible', strength: symptom}
    - {match: 'no matching distribution found for|could not find a version that satisfies the requirement', strength: symptom}
    - {match: 'e: (?:unable to locate package|unable to correct problems|version \S{1,60} for \S{1,60} was not found|package \S{1,60} has no installation candidate)|the following packages have unmet dependencies|error: unable to find a match:', strength: symptom, fix: "The system's repositories lack that package or version. Update their lists first, and check the name against this release of the base."}
  sources:
    - https://github.com/mhpi/hydroDL/issues/24

lock-outdated:
  summary: The lock does not match the spec, and --locked forbids changing it.
  fix: Run `cudakiln lock`, or build without --locked.

offline:
  summary: Something is not in the cache, and --offline forbids fetching it.
  fix: Run once without --offline.

certificate-untrusted:
  summary: A server's certificate is from an authority that this host does not know.
  fix: Name your site's authority as `ca_bundle` in the settings file. Other tools read it from SSL_CERT_FILE, REQUESTS_CA_BUNDLE, PIP_CERT or CONDA_SSL_VERIFY, and Docker from /etc/docker/certs.d.
  leads_to: [network-unreachable, registry-unreachable, download-failed, unsolvable, python-unsupported]
  retried: true
  examples:
    - 'x509: certificate signed by unknown authority'
  patterns:
    - match: 'certificate signed by unknown authority|x509: (?:certificate|failed to load system roots|cannot validate)|failed to verify certificate|certificate.verify.failed|ssl certificate problem|curl: \((?:60|77)\)|invalid peer certificate|certificate verification failed|unable to get local issuer|self.signed certificate in|cannot verify \S{1,80} certificate|certificate (?:issuer )?(?:of \S{1,80} )?is not (?:trusted|recognized)|condasslerror|problem with the ssl ca cert|error setting certificate|could not find a suitable tls ca|ssl peer certificate or ssh remote key was not ok'
      strength: symptom
      without: training-ran
  sources:
    - https://github.com/docker-library/hello-world/issues/86

network-unreachable:
  summary: An index, a channel or another server with files does not answer.
  fix: Set a proxy, a CA or a mirror in the settings file; other tools read HTTPS_PROXY. Compute nodes often have no way out, so download on a login node first.
  leads_to: [unsolvable, download-failed, python-unsupported]
  retried: true
  examples:
    - 'CondaHTTPError: HTTP 000 CONNECTION FAILED for url'
  patterns:
    - {match: 'http 000 connection failed|condaproxyerror|proxyerror: conda cannot', strength: symptom}
    - {match: 'connection broken by \W{1,2}(?:newconnection|connecttimeout|readtimeout|proxy|protocol|nameresolution)error', strength: symptom, without: [training-ran, carried-on]}
    - {match: 'connectionpool\(host=\W[\w.-]{0,60}?<a-package-host>[^\n]{0,500}?<no-answer>', strength: symptom, unless: '<only-a-warning>|thrown while', without: [training-ran, carried-on]}
    - {match: '<no-answer>[^\n]{0,300}?thrown while requesting', strength: symptom, with: traceback, without: [training-ran, carried-on, own-fault], fix: "The node can't reach the model hub. Download on a login node into HF_HOME and set HF_HUB_OFFLINE=1 in the job, or set HTTPS_PROXY."}
    - {match: 'urlerror: <urlopen error [^\n]{0,40}?<no-answer>', strength: symptom, without: training-ran}
    - {match: '(?:failed to (?:fetch|download)|error sending request for url|request failed after \d{1,2} retries).{0,600}?<no-answer>', strength: symptom, unless: '<a-pull>|userwarning', without: [training-ran, carried-on]}
    - {match: 'temporary failure resolving|(?:could not|couldn\W{0,2}t) resolve (?:host(?!name)|proxy|\W[\w.-]{1,60}\.(?:com|org)\W)|unable to resolve host address|curl(?::| error) \((?:5|6|7|28)\)|download error \((?:5|6|7|28)\)|fatal: unable to access [^\n]{0,200}?<no-answer>|(?:could not|unable to) connect to [\w.-]{0,60}?<a-package-host>', strength: symptom, unless: 'localhost|127\.0\.0\.1|0\.0\.0\.0', without: [training-ran, pulls-image]}
    - {match: 'temporary failure resolving|could not resolve host(?!name)', strength: symptom, with: install-failed}
    - {match: 'we couldn\W{0,2}t connect to \Whttps://|connectionerror: couldn\W{0,2}t reach|localentrynotfounderror: (?:connection error|an error happened)', strength: symptom, unless: <only-a-warning>, fix: "The node can't reach the model hub. Download on a login node into HF_HOME and set HF_HUB_OFFLINE=1 in the job, or set HTTPS_PROXY."}
    - {match: '(?:error|timeout|exception): [^\n]{0,400}?<no-answer>', strength: symptom, with: over-https, without: [meeting, training-ran, carried-on], unless: '<only-a-warning>|localhost|127\.0\.0\.1|0\.0\.0\.0|nccl|gloo|refused|reset|aborted|c10d'}
    - {match: 'connection error, and we cannot find the requested files|url fetch failure on [^\n]{0,300}?<no-answer>|connecting to \S{1,200}(?: \S{1,200})? failed: <no-answer>', strength: symptom}
    - {match: 'due to network timeout|could not install packages due to an \w{1,20}: [^\n]{0,400}?<no-answer>', strength: symptom}
  sources:
    - https://github.com/Turoad/lanedet/issues/86

registry-unreachable:
  summary: The registry that holds the image does not answer.
  fix: Set a proxy or a mirror in the settings file, or give the base with --from. Apptainer, Podman and enroot read HTTPS_PROXY, and Docker needs it in its daemon's settings.
  leads_to: [network-unreachable]
  retried: true
  examples:
    - 'pinging container registry registry-1.docker.io: dial tcp: i/o timeout'
  patterns:
    - {match: '<a-pull>[^\n]{0,600}?<no-answer>', strength: symptom, unless: 'process \W/bin|docker\.sock|nvidia-container|oci runtime|localhost:8|grpc', without: training-ran}
    - {match: 'dial tcp\W|tls handshake timeout|curl: \((?:5|6|7|28|35)\)|server gave http response to https client|/v2/\W{1,4}(?:eof|service unavailable|bad gateway|forbidden)', strength: symptom, with: pulls-image, without: install-failed}
    - {match: '/v2/\S{0,300}: (?:eof|service unavailable|bad gateway)|sylabs\.io[^\n]{0,200}?<no-answer>', strength: symptom}
    - {match: 'reading blob sha256:\w{1,64}: get \Whttps', strength: symptom, unless: 'x509|tls: '}
  sources:
    - https://github.com/taw10/crystfel/issues/17

login-refused:
  summary: A server wants a login, or refused the one that it was given.
  fix: Check the name that was asked for, and give that host's login under `credentials` in the settings file. Other tools take it from `docker login`, `apptainer registry login` or enroot's .credentials file.
  leads_to: [unsolvable, download-failed, file-missing, network-unreachable]
  retried: true
  examples:
    - 'Error response from daemon: unauthorized: authentication required'
  patterns:
    - {match: 'unauthorized: (?:authentication|incorrect|access|unauthorized|invalid|the client|http basic|not authorized|<html)|pull access denied|requested access to the resource is denied|no basic auth credentials|denied: (?:access forbidden|denied|permission|unauthenticated|your authorization)|insufficient_scope|invalid username/password|incorrect username or password', strength: symptom}
    - {match: '<a-pull>[^\n]{0,500}?(?:unauthorized|authentication required|403 \W?forbidden|(?:code|status|registry)\W{1,3}40[13]\b|\bdenied: |: denied\b|access denied)', strength: symptom, unless: 'permission denied|response status|\bdebug\b'}
    - {match: 'http (?:error )?401[^\n]{0,40}?(?:for url|while getting)|401 error, credentials not correct|lack of valid authentication credentials|http status client error \(401|fatal: (?:authentication failed|could not read username)|git@\S{1,60} permission denied \(publickey', strength: symptom}
    - {match: 'gatedrepoerror|you are trying to access a gated repo|cannot access gated repo', strength: symptom, without: training-ran, fix: "The model is gated. Accept its terms on the hub, and pass HF_TOKEN into the container."}
    - {match: 'requesting bearer token: invalid status code(?![^\n]{0,30}?\b(?:429|5\d\d))|unable to retrieve auth token|could not process json input|failed to fetch (?:anonymous|oauth) token[^\n]{0,300}?\b40[13]', strength: symptom, with: pulls-image}
  sources:
    - https://github.com/apptainer/apptainer/issues/2230
    - https://github.com/NVIDIA/pyxis/issues/70

download-failed:
  summary: A server answered, and not with the file that was asked for.
  fix: Try again, and check the address, the mirror and the proxy.
  leads_to: [unsolvable]
  retried: true
  examples:
    - 'CondaHTTPError: HTTP 404 NOT FOUND for url'
  patterns:
    - {match: 'condahttperror: http [45]\d\d|unavailableinvalidchannel|http error [45]\d\d while getting|http status (?:client|server) error \([45]|curl: \((?:18|22|56|92)\)|/v2/\S{1,300} returned error code: [45]|downloaded bytes did not match content-length|incomplete-download|error: wheel \S{1,100} located at \S{1,300} is invalid', strength: symptom}
    - {match: '(?:e: failed to fetch|err:\d{1,3} http)[^\n]{0,300}?\s{1,4}(?:40[34]|50\d) [a-z]|(?:no longer has|does not have) a release file|failed to download metadata for repo|cannot find a valid baseurl', strength: symptom}
    - {match: '<a-pull>[^\n]{0,500}?(?:unexpected eof|unexpected (?:http )?status(?: code)?[^\n]{0,200}?\b50\d\b|blob unknown|stream error)', strength: symptom}
    - {match: 'connection broken: incompleteread|awaiting response\W{1,5}[45]\d\d [^\n]{1,40}\n[^\n]{0,30}error [45]', strength: symptom, unless: <only-a-warning>, without: training-ran}
    - {match: 'blob unknown to registry|cannot determine archive format of|did not get a valid response|invalid tar header', strength: symptom}
    - {match: 'invalidarchiveerror', strength: symptom, fix: "A package's archive is damaged. Run `conda clean --all`, check the disk's space, and try again."}
  sources:
    - https://github.com/conda/conda/issues/10475

unlocked-download:
  summary: A package that is built from source needs a download, and no lock holds that.
  fix: Take a release that has a wheel, or name the package under `build_downloads` in the spec, which lets its build use the network.
  leads_to: [download-failed, network-unreachable, login-refused, build-failed]
  examples:
    - The build of fastkernels needs a download that is in no lock, from github.com:443.
  patterns:
    - needs a download that is in no lock
  sources:
    - https://github.com/NVIDIA/TransformerEngine/blob/v2.8/transformer_engine/pytorch/setup.py

rust-missing:
  summary: A package that is built from source is written in Rust, and there is no Rust compiler.
  fix: Take a release or a Python that has a wheel. Or add `rust` under `conda` in the spec, and the package under `build_downloads`, as cargo fetches what it needs.
  leads_to: [build-failed]
  examples:
    - "error: can't find Rust compiler"
    - "Caused by: Cargo metadata failed. Do you have cargo in your PATH?"
  patterns:
    - {match: '(?:can\W{0,2}t|can not) find rust compiler|do you have cargo in your path|the rust package manager, is not installed'}
  sources:
    - https://github.com/huggingface/tokenizers/issues/1050

hash-mismatch:
  summary: A file does not have the hash that the lock or the index gives it.
  fix: Empty the installer's cache and try again, as the download may have been cut short. If the file has changed and you trust it, lock again with --upgrade.
  leads_to: [download-failed, unsolvable]
  retried: true
  examples:
    - THESE PACKAGES DO NOT MATCH THE HASHES FROM THE REQUIREMENTS FILE
  patterns:
    - {match: 'do not match the hashes from|hash mismatch for|checksummismatcherror|hash sum mismatch|file has unexpected size|md5mismatcherror|sha256 (?:sum |validation )?(?:doesn\W{0,2}t match|error)|layer verification failed for digest|digest did not match|unexpected commit digest|computed checksums? did not match|hash for \S{1,80} [^\n]{0,200}?not found in known hashes', strength: symptom}
  sources:
    - https://github.com/docker/build-push-action/issues/933

foreign-architecture:
  summary: The target has another kind of CPU than this host, or the targets are of two kinds.
  fix: Build one image for each kind, on a machine of that kind. `cudakiln lock` works anywhere.

engine-unavailable:
  summary: Apptainer, Docker or a tool that they need is missing or does not start.
  fix: Run `cudakiln doctor`, which says what this host lacks.
  examples:
    - 'while mounting image /proc/self/fd/3: squashfuse not found'
  patterns:
    - match: '(?:while mounting|can\W{0,2}t mount) image \S{1,200} (?:squashfuse not found|[^\n]{0,120}?(?:fuse: (?:device not found|failed to open /dev/fuse)|could not (?:attach|find) (?:image file to )?loop|failed to find loop device))'
      fix: This host can't mount the image, for want of squashfuse, /dev/fuse or a loop device. Add `--unsquash`, or ask an administrator for them.
    - {match: 'only (?:users|members) (?:in|of) (?:the )?(?:group )?\W?container\b|(?:not|to be|must be) (?:a member of|part of|in) (?:the )?(?:group \W?container\b|\W?container\W? group)|you are not allowed to (?:run|use) (?:singularity|apptainer)', strength: symptom, fix: "This site lets only the members of one group run containers. Ask to join it, and log in again."}
    - {match: 'srun: unrecognized option \W{1,3}container-(?:image|mounts)', strength: symptom, fix: "This cluster's Slurm has no Pyxis. Write the job with `--engine apptainer`."}
    - {match: '(?:apptainer|singularity)\W{1,3}command not found', strength: symptom, fix: "The engine is not on PATH on this node. Load its module in the job."}
    - {match: 'cannot connect to the docker daemon|permission denied while trying to connect to the docker', strength: symptom}
    - {match: 'is the docker daemon running|(?:cannot|failed to|unable to) connect to (?:podman|the docker api)|error while fetching server api version|docker\.sock: connect: |failed to start docker application container engine|(?<![\w-])(?:docker|podman|enroot)\W{1,3}(?:command not found|executable file not found)|(?:apptainer|singularity|mksquashfs|unsquashfs)\W{1,3}(?:executable file not found|not found)|env: \W?(?:singularity|apptainer)\W{1,3}no such file|enroot-\w{1,20}: command not found|buildx component is missing', strength: symptom, unless: <only-a-warning>}
  sources:
    - https://github.com/biocorecrg/MOP2/issues/49

image-unreadable:
  summary: The image does not start on this host, or has no shell with which to look inside it.
  fix: Check that the engine runs it, and that it has /bin/sh and coreutils or BusyBox.
  examples:
    - 'FATAL: could not open image a.sif: image format not recognized'
  patterns:
    - {match: 'failed to execute: /bin/(?:ba)?sh: no such file|no /bin/sh found inside container|exec: \W{1,2}/bin/(?:ba)?sh\W{1,3}stat /bin', strength: symptom}
    - {match: 'image format not recognized|unknown image format/type|sif image \S{1,200} is corrupted|invalid sif (?:magic|version)', strength: symptom, fix: "The file is not a whole image. Pull or copy it again, and compare its checksum with the original's."}
  sources:
    - https://github.com/NVIDIA/pyxis/issues/61

build-failed:
  summary: A step of the build failed, and its output names no known cause.
  fix: Read the end of build.log, whose path the message gives.

smoke-failed:
  summary: The image was built and failed a check, so it was not published.
  fix: Read smoke.json, beside build.log.

image-untested:
  summary: The image has not passed its checks, so it is not pushed.
  fix: Build it with its tests, or add --force.

ssh-failed:
  summary: ssh could not log in to the target's host, or lost the connection. A job that was submitted goes on.
  fix: Check that `ssh HOST` works, and run the command again.

transfer-failed:
  summary: The image or the code did not reach the cluster whole. Nothing there was replaced.
  fix: Run the command again. It goes on from where it stopped.

upload-failed:
  summary: The registry did not take the image.
  fix: Push again. If it fails again, ask whether the registry limits an image's size.

signing-failed:
  summary: The key is not a usable private key, its password is wrong, or the registry refused the signature.
  fix: Check the key. For an encrypted cosign key, set COSIGN_PASSWORD.

signature-invalid:
  summary: The image has no signature by that key, or it changed after it was signed.
  fix: Do not run it. Check that the key is the signer's, and fetch the image again.

system-error:
  summary: The system refused to read or write a file.
  fix: Check that path and its permissions.

internal-error:
  summary: A fault in cudakiln itself.
  fix: Run again with --traceback, and report it.
