# The causes that plan, build, doctor, explain and test_cuda name. After a change, regenerate the manual's page:
#   python -m cudakiln.diagnose.troubleshooting > docs/troubleshooting.md
#
# summary, fix  one line each; the fix stands alone, with no placeholders
# tailored      fixes with {names}; explain takes the first whose values are all in the log, as named groups or facts
# leads_to      causes that this one can produce, and so is reported ahead of
# examples      messages for the manual; the tests check that each gets this cause
# patterns      regular expressions that ignore case. A space is any white space or none, `.` crosses lines, and
#               <two-words> is a term from explain.yaml. Bound every repeat. Either text, or a mapping:
#   match       the expression
#   strength    error (the default); symptom, which has other causes too and yields to any error; or warning, which
#               yields to both, and is dropped when the log shows a fault of the program's own
#   unless      an expression that, on the same line, rules the match out
#   with, without   a sign from explain.yaml that must, or must not, be somewhere in the log
#   fix         tried before `tailored`

driver-too-old:
  summary: The host's driver is older than the CUDA release that the program was built with.
  fix: Use an older CUDA release (`cudakiln build` picks one, given the node's `--driver`), or ask for a newer driver.
  tailored:
    - Driver {driver} can't run CUDA {framework_cuda}. Install a build for an older CUDA (`cudakiln plan --driver {driver}` shows what fits), or ask for a newer driver.
    - Install a build for a CUDA release that driver {driver} runs (`cudakiln plan --driver {driver}` shows what fits), or ask for a newer driver.
    - The driver supports CUDA {driver_cuda}. Install a framework built for {driver_cuda} or older, or ask for a newer driver.
    - The image asks for a driver that supports CUDA {needed}. Use an image of an older CUDA release, or ask for a newer driver.
  leads_to: [ptx-too-new]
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
    - {match: 'cuda (?:runtime )?(?:error|failure)\W{0,3}(?:code\W{0,3})?35\b', strength: symptom}
    - {match: 'undefined symbol\W{1,3}(?:cu(?:getprocaddress|tensormap|launchkernelex|funcset|library|greenctx|multicast|ctxgetid)|nvmldevice)', strength: symptom}
    - {match: 'device kernel image is invalid', strength: symptom}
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
    - cu(?:da|init)[^\n]{0,50}?(?:error|code|returned|failure)\W{0,3}803\b
  sources:
    - https://github.com/easydiffusion/easydiffusion/issues/379
    - https://github.com/zzzhouuu/truenas-nvidia-drivers/issues/19

forward-compat-unsupported:
  summary: A libcuda newer than the kernel module was loaded, on a GPU that has no forward compatibility.
  fix: Take the cuda-compat folder off the load path and use a CUDA release that the driver supports; with no such folder, reboot the node to finish its driver update.
  tailored:
    - Take the cuda-compat folder off the load path, and build for the real driver with `cudakiln build --driver {driver}`; with no such folder, reboot the node to finish its driver update.
  leads_to: [no-driver-visible, driver-too-old]
  examples:
    - 'Error 804: forward compatibility was attempted on non supported HW'
  patterns:
    - forward compatibility was attempted
    - compat_?not_?supported_?on_?device
    - cu(?:da|init)[^\n]{0,50}?(?:error|code|returned|failure)\W{0,3}804\b
  sources:
    - https://github.com/DeepVAC/TorchPod/issues/43

ptx-too-new:
  summary: The driver was asked to compile PTX from a newer toolkit or NVRTC than it knows.
  fix: Use an NVRTC and toolkit no newer than the CUDA version that nvidia-smi shows; `cudakiln build` picks them, given the node's `--driver`.
  tailored:
    - The code is PTX {ptx} and the driver or ptxas reads up to {known_ptx}. Compile with a toolkit no newer than the CUDA version that nvidia-smi shows, and take any older ptxas off PATH.
    - Use an NVRTC and toolkit no newer than driver {driver} knows; `cudakiln build --driver {driver}` picks them.
  examples:
    - 'Error loading CUDA module: CUDA_ERROR_UNSUPPORTED_PTX_VERSION (222)'
    - the provided PTX was compiled with an unsupported toolchain
  patterns:
    - unsupported_?ptx_?version
    - ptx was compiled with an unsupported tool
    - unsupported \.version (?P<ptx>\d+\.\d+)(?:; current version is \W?(?P<known_ptx>\d+\.\d+))?
    - cu(?:da|module|link)[^\n]{0,50}?(?:error|code|returned|failure)\W{0,3}222\b
    - {match: 'cuda_?error_?invalid_?ptx', strength: symptom}
    - {match: 'ptx jit compilation failed', strength: symptom}
  sources:
    - https://github.com/openmm/openmm/issues/4149
    - https://github.com/triton-lang/triton/issues/1246
    - https://github.com/xinzhuma/monodle/issues/23

no-driver-visible:
  summary: The process can see no NVIDIA driver or no GPU.
  fix: Add `--nv` (Apptainer) or `--gpus all` (Docker), ask the scheduler for a GPU, and check that nvidia-smi works on the host.
  leads_to: [driver-too-old]
  examples:
    - 'libcuda.so.1: cannot open shared object file'
    - Found no NVIDIA driver on your system
  patterns:
    - {match: 'lib<driver-name>\.so[.\d]{0,4}\W{1,3}<cannot-open>', unless: <only-a-warning>}
    - {match: 'found no nvidia driver', unless: <only-a-warning>}
    - no cuda gpus are available
    - {match: '<no-device>', unless: '<only-a-warning>|failed call to cuinit'}
    - nvidia driver was not detected
    - nvidia-smi has failed because it couldn\W{0,2}t communicate
    - nvidia-smi couldn\W{0,2}t find libnvidia-ml
    - could not select device driver\W{1,8}(?:nvidia\W{1,5})?with capabilities
    - unknown (?:or invalid runtime name:|runtime specified) nvidia
    - unresolvable cdi devices nvidia
    - failed to discover gpu vendor from cdi
    - {match: 'nvidia-container-cli\S{0,5}: initialization error', unless: mismatch}
    - 'nvml(?: error:|error_) driver not loaded'
    - cuda driver library cannot be found
    # With no driver at all, the CUDA runtime calls it insufficient.
    - {match: 'nvidia-smi\W{1,3}(?:command )?not found', with: driver-insufficient}
    - {match: 'lib<driver-name>\.so[.\d]{0,4}\W{1,3}(?:<cannot-open>|=> not found)', with: driver-insufficient}
    - {match: 'driver (?:api )?version\W{1,3}0(?:\.0{1,2})?(?![.\d])', with: driver-insufficient}
    - {match: 'you might not have a cuda gpu', strength: symptom}
    - {match: 'could not find any (?:nv|nvidia) (?:files|libraries) on this host', strength: symptom}
    - {match: 'nvidia-smi\W{1,3}(?:command not found|not found|executable file not found)', strength: warning}
    - {match: 'nvidia-smi no devices were found', strength: symptom}
    - {match: 'failed to initialize nvml: (?:unknown error|gpu access blocked)', strength: symptom}
    - {match: 'nvml shared library not found', strength: warning}
    - {match: 'found no nvidia driver', strength: warning}
    - {match: '<no-device>', strength: warning, without: gpu-in-use}
    - {match: 'lib<driver-name>\.so[.\d]{0,4}\W{1,3}(?:<cannot-open>|=> not found)', strength: warning, without: gpu-in-use}
    - {match: 'failed call to cuinit[^\n]{0,60}?(?:303|\(-1\))', strength: warning}
    - {match: 'kernel driver does not appear to be running', strength: warning}
    - {match: 'unable to find libcuda\.so', strength: warning}
    - {match: 'could not find cuda drivers on your machine', strength: warning, without: gpu-in-use}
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
    - {match: 'invalid device function', strength: symptom}
    - {match: 'status_arch_mismatch', strength: symptom}
  sources:
    - https://github.com/pytorch/pytorch/issues/36315
    - https://github.com/alievk/avatarify-python/issues/58
    - https://github.com/akiyamalab/MEGADOCK/issues/7

toolkit-too-old-for-gpu:
  summary: The CUDA compiler is older than the GPU that it must compile for.
  fix: Use a toolkit that knows this GPU; `cudakiln build` picks one, given the node's `--gpu`.
  tailored:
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
    - {match: 'cuda (?:runtime )?(?:error|failure)\W{0,3}(?:(?:error )?code\W{0,3})?34\b', strength: symptom}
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
  leads_to: [extension-abi-mismatch, cuda-library-missing]
  examples:
    - Installed CUDA version 12.0 does not match the version torch was compiled with 11.8
  patterns:
    - match: installed cuda version (?P<toolkit>\d+\.\d+) does not match the version torch was compiled with (?P<framework_cuda>\d++\.\d++)(?!.{0,12}but since|.{0,30}ds_skip_cuda_check)
    - 'detected cuda version \((?P<toolkit>[\d.]+)\) mismatches the version(?: that was used to compile pytorch \((?P<framework_cuda>[\d.]+)\))?'
    - compiled with a version of cuda that does not match(?:.{0,120}?compiled with cuda (?P<framework_cuda>\d+\.\d+))?
    - pytorch and (?P<package>\w{1,20}) were compiled with different cuda(?:.{0,40}?pytorch has cuda version\W{1,2}(?P<framework_cuda>\d+\.\d+).{0,40}?has cuda version\W{1,2}(?P<package_cuda>\d+\.\d+))?
    - cuda compiler and cuda toolkit headers are incompatible
    - found two conflicting cuda (?:installs|versions)
    - findcuda says cuda version is
    - {match: 'is only supported on cuda 1\d\.\d and above', strength: symptom}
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
    - {match: 'c\+\+(?:14|17|20) or later compatible compiler is required', strength: symptom}
    - {match: 'may be abi-incompatible with pytorch', strength: warning, with: compile-failed}
  sources:
    - https://github.com/pytorch/pytorch/issues/136556
    - https://github.com/WebODM/OpenSplat/issues/61
    - https://github.com/opencv/opencv/issues/27111

library-shadowed:
  summary: Another copy of a CUDA library is loaded in place of the one that the framework was built against.
  fix: >-
    Keep one copy of each CUDA library: take other toolkits out of LD_LIBRARY_PATH, and install into a fresh environment with one CUDA release.
  tailored:
    - 'Both builds write the same files. Make a fresh environment with one CUDA release, or run `pip uninstall {wheels}` and reinstall the framework with `--force-reinstall`.'
    - '{component} {loaded} was loaded where {built} is needed. Take the folder of the older copy out of LD_LIBRARY_PATH, or upgrade or uninstall the package that holds it.'
    - cuDNN {loaded} was loaded where {built} is needed. Take the folder of the other copy out of LD_LIBRARY_PATH, or upgrade or uninstall the package that holds it.
    - Another {library} is loaded ahead of the framework's own. Take its folder out of LD_LIBRARY_PATH (try `unset LD_LIBRARY_PATH`), or upgrade the package that holds it; `cudakiln doctor` with `--python` names the file.
  leads_to: [cuda-library-missing, cpu-only-build]
  examples:
    - symbol cublasLtGetStatusString, version libcublasLt.so.11 not defined in file libcublasLt.so.11
    - 'Loaded runtime CuDNN library: 8.1.0 but source was compiled with: 8.6.0'
  patterns:
    - symbol.{1,400}?version (?P<library>lib<library-name>\.so[.\d]{0,6}\d)
    - version \W(?P<library>lib<library-name>\.so[.\d]{0,6}\d)\W not found
    - 'undefined symbol\W{1,3}(?:nccl|cublas|cudnn|cusparse|cusolver|cupti|cufft|nvrtc|_*nvjitlink|nvshmem|_zn\d{1,2}(?:cask_)?cudnn)'
    - 'libtorch_\w{1,12}\.so: undefined symbol\W{1,3}cuda'
    - (?:cannot load|undefined) symbol cublas\w
    - 'loaded runtime cudnn library: (?P<loaded>\d[\d.]{0,10}\d).{0,40}?compiled with:? (?P<built>\d[\d.]{0,10}\d)'
    - 'compiled against (?P<built>\([\d, ]{5,14}\)) but (?:found runtime version|linked against) (?P<loaded>\([\d, ]{5,14}\))'
    - cudnn version (?:incompatibility|mismatch)
    - cudnn_status_(?:sublibrary_)?version_mismatch
    - found (?P<component>cu\w{2,8}|nccl) version (?P<loaded>\d{3,8}), but jax was built against version (?P<built>\d{3,8})
    - 'outdated (?P<component>\w{4,8}) installation found(?:.{0,80}?minimum supported: (?P<built>\d{3,8}) installed version: (?P<loaded>\d{3,8}))?'
    - {match: 'lib<library-name>\.so[.\d]{0,8}: undefined (?:symbol|reference)', strength: symptom}
    - {match: 'undefined reference to \W\w{1,80}@lib<library-name>\.so', strength: symptom}
    - {match: 'undefined symbol\W{1,3}_{0,2}cuda[a-z]', strength: symptom}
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
  examples:
    - 'ImportError: libcudnn.so.8: cannot open shared object file'
  patterns:
    - {match: '(?P<library>lib<library-name>\.so[.\d]{0,12})\W{1,3}<cannot-open>', unless: '<only-a-warning>|cupti'}
    - {match: '(?P<library>lib<library-name>\.so[.\d]{0,12})\W{1,3}<cannot-open>', with: gpu-skipped}
    - cannot dlopen some gpu libraries
    - unable to load (?:cu(?:da|blas|dnn|fft|solver|sparse|pti)|nccl)\b(?! driver)
    - unable to load any of \W(?P<library>lib<library-name>\.so[.\d]{0,12})
    - library (?P<library>lib<library-name>\.so[.\d]{0,12}) is not found
    - lib<library-name>\.so[-.*\[\]\d]{0,14} not found in the system path
    - failed to open (?P<library>libnvrtc-builtins\.so[.\d]{0,6}\d)
    - could not (?:locate|load library) <library-name>(?:64)?_\d{1,3}\.dll
    - libnvvm cannot be found
    - <no-library>(?:cudart(?:_static)?|cudadevrt|cublas(?:lt)?|cudnn|curand|cufft|cusolver|cusparse|nccl|nvrtc)\b
    - (?:cublas_v2|cublaslt|cudnn|cusparse|cusolverdn|curand(?:_kernel)?|cufft|nccl|nvrtc)\.h\W{1,3}no such file
    - {match: '(?:importerror|oserror): (?P<library>lib(?:cupti|nvinfer\w{0,8})\.so[.\d]{0,12})\W{1,3}<cannot-open>'}
    - {match: 'dynamic library \(lib<library-name>\.so\) that paddle depends on is not configured'}
    - {match: '(?P<library>lib<library-name>\.so[.\d]{0,12}) => not found', strength: symptom}
    - {match: '(?P<library>lib<library-name>\.so[.\d]{0,12})\W{1,3}<cannot-open>', strength: warning, without: optional-library, unless: 'cupti|image python extension|applied workaround'}
    - {match: 'libcudart\.so not found in any environmental path', strength: warning}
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
    - {match: '<no-library>aio\b', strength: warning, without: training-ran}
    - {match: 'async_io requires the (?:dev libaio|libraries\W{1,5}libaio)', strength: warning, without: training-ran}
    - {match: 'please install the libaio-dev', strength: warning, without: training-ran}
    - {match: 'undefined (?:symbol|reference to)\W{1,3}io_(?:submit|setup|queue_init|p?getevents)\b', strength: warning, without: training-ran}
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
    - {match: '<no-library>cufile\b', strength: warning, without: training-ran}
    - {match: 'libcufile\.so[.\d]{0,8}\W{1,3}<cannot-open>', strength: warning, without: training-ran}
    - {match: 'unable to (?:pre-compile|jit load the) gds', strength: symptom}
  sources:
    - https://github.com/pytorch/pytorch/pull/148137

cufile-link-probe-fails:
  summary: libcufile is there, but a test program can't be linked against it, so DeepSpeed turns its gds op off.
  fix: Link with the system's ld in place of conda's compiler_compat/ld, and set `LDFLAGS='-ldl -lrt -lpthread -lstdc++'`; only the gds op needs this.
  examples:
    - "libcufile.so: undefined reference to `dlopen'"
  patterns:
    - {match: 'libcufile\.so[.\d]{0,8}: undefined reference', with: gds-needed}
    - {match: 'libcufile\.so[.\d]{0,8}: undefined reference', strength: warning, without: training-ran}
    - {match: 'needed by \S{0,200}libcufile\.so[.\d]{0,8}, not found', strength: warning, without: training-ran}
  sources:
    - https://github.com/deepspeedai/DeepSpeed/issues/6565
    - https://github.com/deepspeedai/DeepSpeed/issues/6461

gds-fallback:
  summary: cuFile runs in compatibility mode, so data goes through host memory and not straight to the GPU.
  fix: Ask for the nvidia-fs module on the host, use a file system that supports GDS, and check with `gdscheck -p`.
  examples:
    - NOTICE cufio-drv:720 running in compatible mode
  patterns:
    - 'cufio\S{0,12} running in compatible mode'
    - nvidia-fs(?:\.ko)? (?:driver |module )?(?:is )?not loaded
    - not registered with nvidia-fs
    - cufile (?:posix read/write with )?compat(?:ibility)? mode(?! \W? (?:false|off|disabled))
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
    - {match: 'undefined symbol\W{1,3}<framework-symbol>', unless: '<only-a-warning>|caused by\W{1,4}/|image python extension'}
    - operator torch(?:vision|audio)::\w{1,40} does not exist
    - 'no such operator (?:torchvision|torchaudio|xformers)::'
    - couldn\W{0,2}t load custom c\+\+ ops
    - pytorch version mismatch! deepspeed ops were compiled
    - {match: 'libtorch_cuda_(?:cu|cpp)\.so\W{1,3}<cannot-open>', unless: 'image python extension'}
    - {match: 'compiled using numpy 1\.x cannot be run in numpy 2', strength: warning, without: container}
    - {match: 'can\W{0,2}t load c\+\+/cuda extensions(?:.{0,60}?pytorch (?P<built>\d[\w.+]{2,30}) with cuda \w{1,5} \(you have (?P<installed>\d[\w.+]{2,30})\))?', strength: warning, without: cpu-torch}
    - {match: 'undefined symbol\W{1,3}<framework-symbol>', strength: warning, unless: 'image python extension|tensorflow_io'}
  sources:
    - https://github.com/huggingface/open-r1/issues/684
    - https://github.com/SizheAn/mRI/issues/10
    - https://github.com/huggingface/diffusers/issues/7978

cpu-only-build:
  summary: The installed framework or extension was built without CUDA.
  fix: Uninstall it, and install its CUDA build; `cudakiln build` takes the CUDA build of each framework.
  tailored:
    - Run `pip uninstall {cpu_package}` (or `conda remove`), and install its CUDA build; `cudakiln build` takes the CUDA build of each framework.
  leads_to: [no-driver-visible, cuda-home-invalid, extension-abi-mismatch]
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
    - {match: 'has no attribute \Wgpuallocatorconfig', strength: warning}
    - {match: '(?:compiled|built) without (?:gpu|cuda) support', strength: warning}
    - {match: 'not (?:compiled|built) with (?:gpu|cuda)(?! kernel|\W{0,2}aware)', strength: warning}
    - {match: 'with cuda \d{3,4} \(you have \d[\d.]{2,10}\+cpu', strength: warning}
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
  leads_to: [cuda-library-missing, no-driver-visible, fakeroot-unavailable]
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
  sources:
    - https://github.com/apptainer/apptainer/issues/945
    - https://github.com/openmm/openmm/issues/4011

host-environment-leak:
  summary: Python took packages from the host (~/.local, PYTHONPATH or a bound home folder) in place of the image's own.
  fix: Run with `--cleanenv --no-home`, or unset PYTHONPATH and PYTHONHOME and set PYTHONNOUSERSITE=1.
  leads_to: [extension-abi-mismatch, glibc-too-old, library-shadowed, cuda-library-missing, cpu-only-build]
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
    - match: lib/python(?P<python>\d\.\d++)/[^\n]{1,200}\n(?:from [\w.]{1,80} )?import [^\n]{1,160}\n(?:[~^]{1,160}\n)?file \W[^\n]{1,160}?lib/python(?!(?P=python)/)\d\.\d{1,2}/
      strength: symptom
    - {match: 'file \W<user-site>.{1,1000}?(?:importerror|modulenotfounderror|attributeerror: module|binary incompatibility|versionconflict)', strength: symptom, with: container}
    - {match: 'no module named \Wnumpy\._?core\._multiarray_umath', strength: symptom, without: unpickling}
    - {match: 'from ld_preload cannot be preloaded', strength: warning, with: container, fix: "LD_PRELOAD names a library of the host. Run with `--cleanenv`, or unset LD_PRELOAD."}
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
    - {match: 'failure while writing changes to /etc/(?:group|passwd)', with: container, strength: symptom}
  sources:
    - https://github.com/apptainer/apptainer/issues/2190
    - https://github.com/apptainer/apptainer/issues/2455
    - https://github.com/apptainer/apptainer/issues/2691
    - https://github.com/apptainer/singularity/issues/5240

no-space:
  summary: A disk or a quota is full.
  fix: Free space (`cudakiln cache prune`), or point CUDAKILN_CACHE_DIR, APPTAINER_TMPDIR, APPTAINER_CACHEDIR and TMPDIR at a larger disk.
  leads_to: [squashfs-compression-unsupported]
  examples:
    - Write failed because No space left on device
  patterns:
    - match: (?:semlock.{0,300}?|write to file </torch_[^\n]{0,60}?|/dev/shm[^\n]{0,160}?)no space left on device
      fix: /dev/shm is full. Give the container more shared memory (`--shm-size` or `--ipc=host` in Docker), or use fewer data loader workers.
    - {match: 'no space left on device', unless: 'namespace|unshare|inotify|watch|keyring|semget', without: namespaces-used-up}
    - disk quota exceeded
    - (?:not|don\W{0,2}t have) enough (?:free )?(?:disk space|space in /|space on the disk)
    - more space (?:needed )?on the \S{1,60} filesystem
    - {match: 'failed to write to output filesystem', strength: symptom}
  sources:
    - https://github.com/sylabs/singularity/issues/2030
    - https://github.com/NVIDIA/Megatron-LM/issues/878

squashfs-compression-unsupported:
  summary: The host can't mount the image's squashfs, most often because it lacks that compression.
  fix: Rebuild with `cudakiln build --compression gzip`; if the image is gzip already, compare its checksum with the original's.
  tailored:
    - The host can't read {compression} images. Rebuild with `cudakiln build --compression gzip`, or with `-comp gzip` for mksquashfs.
  examples:
    - kernel reported a bad superblock for squashfs image partition
  patterns:
    - {match: 'image was compressed with (?P<compression>\w{2,5}),', with: mount-failed}
    - bad superblock for squashfs
    - uses \W?(?P<compression>\w{2,5})\W? compression\W{1,3}this (?:is (?:un|not )supported|version supports only)
    - unknown compression algorithm value
    - {match: 'compressor \W?(?P<compression>\w{2,5})\W? is not supported'}
    - {match: 'failed to mount squashfs (?:image|filesystem)[^\n]{0,40}?invalid argument', strength: symptom}
  sources:
    - https://github.com/RosettaCommons/RFdiffusion2/issues/42
    - https://github.com/apptainer/singularity/issues/5466
    - https://github.com/NVIDIA/enroot/issues/6

# Only test_cuda reports these, so they have no patterns.

wrong-result:
  summary: A computation or a round trip ended with other numbers than the CPU's.
  fix: Try another node. If it is wrong there too, build with another release of the framework.

gpu-busy:
  summary: The GPU is out of memory, or another process has it in exclusive mode.
  fix: Free the GPU, or choose another with CUDA_VISIBLE_DEVICES.

ranks-unreachable:
  summary: The ranks of a job did not all meet for the all-reduce.
  fix: Run test_cuda on every rank, and check MASTER_ADDR, MASTER_PORT and GLOO_SOCKET_IFNAME.

nccl-tcp-fallback:
  summary: NCCL used TCP, although the node has an active InfiniBand port and the image has its libraries.
  fix: Pass /dev/infiniband into the container, lift `ulimit -l`, and check NCCL_IB_HCA.

check-crashed:
  summary: A check's process died, and its output names no known cause.
  fix: Run the check alone with --only. If it was killed, give the job more memory.

check-timed-out:
  summary: A check did not end within its limit.
  fix: Run the check alone with --only and a longer --timeout.

check-failed:
  summary: A check failed, and its output names no known cause.
  fix: Save this output and give it to `cudakiln explain`, or run `cudakiln doctor --image IMAGE`.
