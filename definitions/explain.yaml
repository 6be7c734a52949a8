# What the patterns in causes.yaml share, CUDA's errors, the hints, and the facts that a listing is checked against.

# Written <like-this> in a pattern.
terms:
  driver-name: cuda|nvidia-ml
  library-name: cu(?:dart|blas(?:lt)?|dnn\w{0,40}|fft|rand|solver(?:mg)?|sparse(?:lt)?|pti|tensor)|n(?:ccl|vrtc(?:-builtins)?|vjitlink|vtoolsext|pp\w{1,5}|vjpeg|vshmem\w{0,8})
  cannot-open: cannot open shared object
  no-library: (?:cannot find|unable to find library|library not found for) -l
  no-device: no cuda.capable device(?:s)? (?:is |are |was )?(?:detected|found)|cuda_?error_?no_?device
  toolkit-header: \b(?:cuda(?:_\w{2,20})?\.h|crt/\w{1,30}\.h|nv/target|thrust/[\w/]{1,40}\.h|cub/cub\.cuh|cuda/std/\w{1,20}|cucomplex\.h|driver_types\.h|vector_types\.h|device_launch_parameters\.h|cooperative_groups\.h)
  unknown-architecture: unsupported gpu architecture \W{0,2}(?:compute|sm)_|nvcc fatal\W{1,6}value \W{1,2}(?:compute|sm)_
  framework-symbol: _z[a-z]{1,5}(?:3c10|4c10d|2at|5torch|6caffe2|10tensorflow|3tsl|3xla|4absl|8pybind11|15stream_executor|6paddle|3phi)|_z\w{1,80}?n(?:2at6tensor|3c10)|thpvariable|thpdtype|thc[a-z_]{3}|aoti_torch_
  user-site: /(?!root/)[\w/.@-]{1,120}/\.local/lib/python
  only-a-warning: warn|dlerror|dso_loader|\bw tensorflow|\[info\]|\binfo\b
  cuda-code: 'cu(?:da|init|module|link|ctx|device|result)(?:(?<=result)|[^\n]{0,50}?(?:err(?:or)?(?:_t)?|code|returned|failure|failed(?: with)?|status|result)(?: is| number)?)\W{0,4}'
  no-cuda-error: exit (?:code|status)|non.zero|errno|http|return code|cuda-(?:toolkit|libraries|repo)|dlerror|\binfo\W(?!.{0,300}(?:init|context) failure)|failed call to cuinit[^\n]{0,30}no_device
  invalid-image: device kernel image is invalid|cuda_error_invalid_image
  torchs-own: /(?:torch/lib/[\w./]{0,40}lib(?:torch|c10|shm|caffe2)\w{0,20}\.so[.\d]{0,4}|torch/_c\.[\w.-]{0,40}so|lib/libtorch_(?:python|cpu|cuda)\.so)
  c-compiler: (?:[\w-]{1,30}-gnu-)?(?:gcc|g\+\+|cc|c\+\+|clang|icc|icx|nvc)(?:-\d{1,2})?
  shared-memory: /dev/shm|shared memory|</?torch_\d|shmem|shm_open
  shm-full: (?:semlock.{0,300}?|(?:file </?torch_|/dev/shm|shared memory|shm\.h|shmutils)[^\n]{0,160}?)no space left on device|no space left on device\W{1,4}/dev/shm
  not-writable: read-only file system|permission denied
  cache-name: cache|\.triton|\.nv\b|\.cupy|\.keras|\.config|\.local\b(?!/lib|/bin)|\.tilelang|\.deep_gemm|torch_extensions|torchinductor|huggingface|flashinfer|\.(?:singularity|apptainer|conda|deepspeed|paddle\w{0,4}|torch|jax|theano|pytensor|vllm|ollama|insightface|modelscope)\b|nltk_data
  no-back-end: (?:none of pytorch|neither pytorch nor|pytorch was not found)[^\n]{0,60}?models won\W{0,2}t be available
  device-uuid: (?:mig-(?:gpu-)?|gpu-)[0-9a-f]{8}
  gpu-gone: gpu has fallen off the bus|gpu is lost|unable to determine the device handle for gpu|gpu requires reset|gpu_?is_?lost
  no-answer: 'i/o timeout|no such host|timed out|timeout exceeded|handshake timeout|deadline exceeded|connection (?:refused|reset|aborted|failed)|network is unreachable|no route to host|name resolution|name or service not known|nodename nor servname|getaddrinfo failed|server misbehaving|dial tcp|proxyconnect|request canceled while waiting|(?:could not|couldn\W{0,2}t|unable to|failure|failed to) (?:resolv|connect|establish)|dns error|tcp connect error|cannot connect to proxy|tunnel connection failed|timeout was reached'
  a-pull: 'docker://|oras://|library://|/v2/|error response from daemon|failed to (?:solve|resolve (?:source|reference)|do request|authorize|pull|copy)|(?:error|while|when) pulling|pinging (?:container|docker) registry|initializing source|reading manifest|conveyor failed|from oci registry|bearer token|auth token'
  a-package-host: 'pypi|pythonhosted|/simple/|anaconda\.(?:org|com)|conda-forge|repodata|pytorch\.org|nvidia\.(?:com|cn)|huggingface\.co|github(?:usercontent)?\.com|ubuntu\.com|debian\.org|googleapis\.com|mirror'
  an-exception: 'error(?<=\werror)(?<!dlerror)(?::|\n|$)|exception(?<=[\n.\w]exception): '
  # explain's code reads the next six. A line that gives a CUDA error by name or number.
  any-cuda-error: error(?:(?<=cudaerror)|(?<=cuda_error))_?[a-z]|cu(?:da|init|module|link|ctx|device|result)(?:(?<=result)|[^\n]{0,50}?(?:err|code|returned|fail|status|result))[^\n]{0,16}?\d|\] call to cu
  # The job is at work or has finished, so it outlived what came before.
  at-work: loss(?:\W{0,2}[:=] | is )\d|startup complete|uvicorn running on|running on local url|training (?:is )?(?:complete|finished)|exits successfully|successfully tagged|build complete|tokens/s|toks/s|tokens per second|ns/day|[\dmu]s/step|epoch [2-9]/\d|test passed|result = pass|server is (?:listening|fired up|ready)
  a-traceback: traceback \(most recent call last
  # A pull or an install has what it went for.
  install-done: successfully (?:installed|built|tagged)|installing collected packages|building wheels? for|executing transaction|installed \d{1,4} packages? in|build complete|writing image sha256|downloaded newer image|creating sif file|setting up \S{1,60} \(\d|naming to \w|\d%\||login succeeded
  # A line that reports a failure, and one that only seems to.
  a-failure: 'error(?<!dlerror)\w{0,12}(?:\s{0,3}:|\]|!| (?:at|in|while|loading|initializing|occurred)\b)|error(?<![a-z]error)\s{1,3}[a-z#(]|failed(?::| with )|inconsistency in user input|exception\w{0,8}:|exception\W[^\n]{0,60}:|fatal|critical\W|what\(\):|panic|systemexit:|check failed|notmet|failed(?<=\nfailed) to|unable(?<=\nunable) to|cannot(?<=\ncannot)|could(?<=\ncould) n'
  no-failure: warn|\binfo\b(?<!=info)(?! about)|level=info|\bdebug\b|^[iw]\d{0,4}\s|dependency resolver|which is incompatible|\[[iw]\W|ignor|fall(?:ing|s)? ?back|optional|non.?fatal|skipping|retrying|will (?:use|try|not be used)|dlerror|factory|backend \W(?:rocm|tpu)|\bhip\b|\bamd gpu|libtpu|^\W{0,6}\d{0,5}\s{0,20}(?:raise|except|assert|class|def|if|return|print|from|import)\b|^(?:logger|logging|log)\.|^f?["']|^\W{0,6}#|^file \W|^--|werror|satisfies the requirement|no matching distribution|locate package|find image

  # For the hints: things, and what can be wrong with them.
  not-there: '\bnot (?:be |been )?(?:found|installed|detected|located|present|loaded|available|set|defined|(?:on|in) (?:the |your )?\W?path)\b|unavailable|missing|no such file|n(?:o|\W{0,2})t exist|(?:cannot|n(?:o|\W{0,2})t(?: able to)?|fail(?:ed|ure)?(?: to)?|unable to|error) (?:be )?(?:find|found|locat|load|open|detect|dlopen|exec)|-notfound|to notfound'
  too-old: too (?:old|low)|out.?(?:of.)?date|older than|lower than|less than|not (?:new|recent) enough|insufficient|at least|or (?:higher|later|newer|above|greater)|and (?:above|later|newer)|minimum|>=|upgrade|update your|newer
  not-supported: (?:un|not |n\W{0,2}t |no longer )support|incompatible|not compatible|only (?:be )?(?:support|available|run|work|implemented)|supported only|requires?\b|must have|needs?\b
  not-the-same: mismatch|n(?:o|\W{0,2})t match|differ|incompatib|not compatible|inconsistent|conflict|(?:compiled|built|linked) (?:against|with|for)[^\n]{0,80}?\bbut\b
  no-contact: refused|timed out|time.?out|no route|unreachable|not reachable|name or service|name resolution|(?:cannot|n(?:o|\W{0,2})t|failed to|unable to) (?:connect|reach|resolve|bind|establish|join|assign)|lost communication|no (?:usable|active messages) transport|connect\w{0,4}\W{0,3}(?:failed|error)
  gpu-library: (?:\blib|(?<![\w/.-]))(?:cudart|cudnn|cublas|cufft|curand|cusolver|cusparse|cutensor|nccl|nvrtc|nvjitlink|nvvm|nvinfer|nvshmem|dnn library)(?:lt)?(?![a-z]|-(?:net|tuner|profiler|env|gin)|_status|\w{0,20}error|\w{0,20}\.(?:cc|cpp|py))
  # A GPU's generation, in any of its names.
  gpu-generation: (?:compute|cuda|device|gpu) capabilit|\bsm[_ ]?\d{2,3}|compute_\d\d|(?:gpu|cuda|device) arch|\b(?:ampere|hopper|turing|volta|pascal|maxwell|kepler|blackwell)\b
  # The word alone, not in a path, a variable or the name of a device.
  a-gpu: (?<![\w/.=-])(?:gpus?|cuda|nvidia)(?![\w/=-]|[.:]\w)

# A sign is seen when any of its patterns is anywhere in the log.
signs:
  # The kernel says this when it allows no more user namespaces.
  namespaces-used-up:
    - 'create container process: no space left on device'
  # The program failed for a reason of its own, so the warnings around it are noise.
  own-fault:
    - out of memory
    - oom when allocating
    - device-side assert
    - illegal memory access
    - shapes cannot be multiplied
    - size mismatch
    - must match the size of
    - expected all tensors to be on the same device
    - collective operation timeout
    - due to time limit
    - 'error(?<=keyerror): '
    - 'error(?:(?<=nameerror)|(?<=typeerror)|(?<=indexerror)|(?<=valueerror)|(?<=syntaxerror)|(?<=attributeerror)|(?<=divisionerror)): '
    - 'filenotfounderror: '
    - 'modulenotfounderror: '
    - 'error(?:(?<=notimplementederror)|(?<=decodeerror)|(?<=validationerror)|(?<=invalidargumenterror)|(?<=httperror)): '
    - 'importerror: cannot import name'
    - oom.kill|keyboardinterrupt
  # These leave all kinds of errors in their wake, so no hint is taken from such a log.
  program-failed:
    - out.of.memory|oom when allocating|oom.kill|alloc_failed|resource.?exhausted
    - device-side assert|illegal memory access|due to time limit|keyboardinterrupt|collective operation timeout
    - shapes cannot be multiplied|size mismatch|must match the size of|to be on the same device|re-initialize cuda in forked
  run-time-fault:
    - out of memory
    - 'runtimeerror: '
    - 'filenotfounderror: '
    - 'syntaxerror: invalid character'
  training-ran:
    - 'loss\W{0,2}[:=] \d'
  # Open MPI looks for the driver on every node, and does without.
  mpi-probed-driver:
    - cuda-aware support is disabled|attempted to open the following supporting cuda
  extension-undefined:
    - name \W_c\W is not defined
  cmake-failed:
    - configuring incomplete|cmake error
  launches-over-ssh:
    - pdsh|mpirun|mpiexec|deepspeed|horovod|hostfile
  no-cudart:
    - no libcudart\.so found|libcudart\.so not found in any environmental path(?!.{0,2000}?runtime path found)
  gpu-too-new:
    - gpu, which is not (?:yet )?supported
  builds-extension:
    - _get_cuda_arch_flags
  builds-in-isolation:
    - pip-build-env|getting requirements to build|get_requires_for_build|build backend returned an error|build-isolation
  jax-started-cudnn:
    - dnn library initialization failed
  little-gpu-memory:
    - 'memory usage: \d{1,9} bytes free'
  # The program got past its imports, so what they printed did not stop it.
  job-ran:
    - 'loss\W{0,2}[:=] \d'
    - '\d (?:it/s|s/it|examples/s|tokens/s|samples/s)'
    - '(?:epoch|step|iter(?:ation)?)\W{1,3}\d'
    - loading checkpoint shards
    - '\d{1,3}%\|'
    - init_distributed|initializing torchbackend|deepspeed info\W
    - (?:runner|launch|engine|comm)\.py:\d{1,5}:\w
    - setting omp_num_threads environment variable
    - \*\*\* running (?:training|evaluation)
    - (?:startup|training|inference) (?:complete|finished)|exits successfully|running on (?:local url|http)
    - traceback \(most recent call last
    - setting ds_accelerator.{1,3000}?setting ds_accelerator
  # DeepSpeed prints this, and its complaints about every op that it can't build, whenever it is imported.
  import-banner:
    - setting ds_accelerator to
  op-report:
    - extension op report
  memory-ran-out:
    - out of memory|out_of_memory
  # One rank's own fault, after which the others lose touch with it.
  rank-died:
    - out of memory|oom.kill|device-side assert|illegal memory access|due to time limit
    - due to node failure|due to preemption|job killed|term_(?:memlimit|runlimit)
    - '(?:key|name|type|index|attribute|filenotfound|modulenotfound)error: '
    - shapes cannot be multiplied|size mismatch|must match the size of|keyboardinterrupt
  # Someone ended the job, and its processes were then killed.
  job-cancelled:
    - cancelled at|job killed|term_[a-z]{4}|job step aborted|scancel|preempt|sigterm
  # NCCL did without the network that failed to start.
  other-network:
    - using network (?:socket|ib)\b
  # The node has a fast network, which NCCL could not use.
  fabric-passed-over:
    - no userspace device-specific driver found|libibverbs\W{1,3}warning\W{1,3}couldn\W{0,2}t (?:load driver|open config)
    - 'net/socket : using [^\n]{0,200}?\](?:ib|hsn)\w{1,12}:'
    - 'net/ofi[^\n]{0,40}?(?:initialization failed|fi_getinfo\(\) call failed|no eligible providers|only efa provider is supported)'
    - 'warn call to ibv_open_device failed|net/ib : unable to open device'
  several-nodes:
    - nnodes[ =]{1,2}(?:[2-9]|[1-9]\d)
  tcp-chosen:
    - nccl_ib_disable (?:set by environment to |=)1|nccl_net (?:set by environment to |=)socket
  distributed:
    - nccl|gloo|c10d
  meeting:
    - tcpstore\(|_create_c10d_store|init_process_group|rendezvous\.py
  mpi-did-not-start:
    - mpi_init
  launched-by-srun:
    - srun|slurmstepd|singularity|apptainer|pyxis|enroot|pmix?\b
  traceback:
    - traceback \(most recent call last
  home-made:
    - makedirs|mkdir
  mig-named:
    - \Wmig-[0-9a-f]{8}
  several-ranks-asked:
    - (?:mpirun|mpiexec|srun)\b[^\n]{0,200}?-(?:np?|-ntasks)[\s=]{0,2}(?:[2-9]|\d\d)
  worker-died-otherwise:
    - killed by signal|freeze_support|segmentation fault|can\W{0,2}t (?:get attribute|pickle)
  runtime-found:
    - cuda runtime path found
  munge:
    - 'component: munge'
  shares-memory:
    - nccl|dataloader|torch[./]distributed|/dev/shm|shm_broadcast
  shm-full:
    - <shm-full>
  writes-cache:
    - triton/runtime/cache|huggingface_hub/|torch/hub\.py|cpp_extension\.py|_inductor/|cache_dir|cache folder|flashinfer/jit|cupy/cuda/compiler
  cache-folder:
    - (?:no space left on device|disk quota exceeded)\W{1,4}\S{0,200}?(?:\.cache|\.triton)/
  triton-cache:
    - <not-writable>\W{1,4}\S{0,200}?triton
    - triton/runtime/cache
  flashinfer-cache:
    - <not-writable>\W{1,4}\S{0,200}?flashinfer
  hub-cache:
    - <not-writable>\W{1,4}\S{0,200}?huggingface
    - huggingface_hub/|transformers_cache
  triton-compiled:
    - triton/(?:backends/nvidia|third_party/cuda|compiler|common/backend)
    - ptxaserror|internal triton ptx|triton error \[cuda|triton only support
  invalid-image:
    - <invalid-image>
  gpus-flag-given:
    - --gpus[\s=]\W?(?:all|device)|(?:docker|podman) run[^\n]{0,300}?--gpus|runtime\W{1,2}nvidia|nvidia\.com/gpu|nvidia-container-cli
  nv-flag-given:
    - --nv\b|--nvccli|could not find any (?:nv|nvidia) (?:files|libraries) on this host
  arm:
    - aarch64|arm64-linux|linux/arm64|\b(?:gh200|gb200|gb10|jetson|dgx spark)\b
  torch-named:
    - torch
  cuda-wheels:
    - nvidia.(?:cudnn|cublas)
  cuda-plugin:
    - jax.cuda\d\d|xla_cuda\d\d|cuinit|cuda_error
  torch-undefined:
    - name \W(?:torch|nn|lrscheduler)\W is not defined
  not-a-number:
    - invalid literal for int
  gpu-gone:
    - <gpu-gone>
  no-gpu-now:
    - no cuda gpus are available|<no-device>
  no-udev:
    - 'udev property not found: id_fs_'
  other-file-system:
    - unsupported (?:block device|file ?system)|raid (?:level|member) not supported
  gpu-in-use:
    - created (?:tensorflow )?device \(?/\S{0,60}gpu:\d
    - physicaldevice\(name=\S{0,30}gpu:\d
    - cudadevice\(id=\d|gpudevice\(id=\d|cuda\(id=\d|gpu\(id=\d
    - '- init complete'
    - \d running on gpu\n|gpu available\W{1,3}true\W[^\n]{0,12}?used\W{1,3}true
  driver-insufficient:
    - driver version is insufficient
    - cuda_?error_?insufficient_?driver
  gpu-skipped:
    - cannot dlopen some gpu libraries
  optional-library:
    - ignore above cudart dlerror
    - cudadevice\(id=\d|gpudevice\(id=\d|cuda\(id=\d|gpu\(id=\d
    - created (?:tensorflow )?device \(?/\S{0,60}gpu:\d
    - 'loss\W{0,2}[:=] \d'
  container:
    - singularity
    - apptainer
    - '\.(?:sif|simg)\b'
    - while performing build
  root-mapped:
    - root-mapped namespace
    - fakeroot command not found
  mount-failed:
    - container creation failed
    - failed to mount
    - while extracting
  nvcc-ran:
    - nvcc
    - \.cu\b
  compile-failed:
    - 'ninja: build stopped'
    - error building extension
    - error compiling objects
    - failed building wheel
    - nvcc fatal
  other-compile-error:
    - 'fatal error: '
  async-io-needed:
    - unable to (?:pre-compile|jit load the) async_io
    - error building extension \Wasync_io
  gds-needed:
    - unable to (?:pre-compile|jit load the) gds
    - error building extension \Wgds
  gds-works:
    - '(?:nvme|nvmeof|scsi|exascaler|scale|nfs|gfs|wekafs|nvmesh|p2pdma) : supported'
  cpu-torch:
    - \d\.\d{1,2}\.\d\+cpu
  unpickling:
    - pickle
  # Where there is an exception and none of them speaks of the set-up, the program ended in a bug of its own.
  exception:
    - <an-exception>
    # A notebook's heading, where the paste ends before the message.
    - (?:value|key|type|index|name)error traceback \(most
  exception-of-set-up:
    - '<an-exception>\s{0,20}[^\n]{0,400}?(?:cuda|gpu|nvidia|nvml|nvcc|nccl|cudnn|cublas|ptx|driver|\.so\b|\.dll|by zero|after \d{1,4} (?:attempts|retries)|name \W(?:torch|nn|_c|lrscheduler)\W|_opnamespace|_array_api)'
    - '<an-exception>(?<!typeerror:)(?<!nameerror:)(?<!uteerror:)(?<!keyerror:)(?<!indexerror:)(?<!shapeerror:)\s{0,20}[^\n]{0,400}?(?:device|librar|symbol|compil|\bbuil[dt]|\bjit\b|backend|platform|provider|accelerator|kernel|worker|signal|exit status|install|\bversion|support|connect|time.?out|timed out|precision|half|float16|[bf][fp]16|initiali[sz]|certificate)'
    - 'importerror: (?!cannot import name)|(?:unknown|internal|unimplemented|childfailed)error:|\bassert [^\n]{0,100}?(?:cuda|gpu|device)'
    - 'line \d{1,6}, in [^\n]{1,80}\n[^\n]{0,160}?(?:nvcc|nvidia.smi|cuda_home|cuda_version|gpus\[)'
  bad-tensors:
    - shapes cannot be multiplied|size mismatch for|must match the size of|incompatible shapes|device-side assert triggered
  job-failed:
    - 'exit(?:ed with)? (?:exit )?(?:code|status)\W{1,3}[1-9]|non-zero|abort|segmentation fault|core dumped|exited on signal|\bhang(?:s|ing)?\b|failed|traceback \(most'
  import-failed:
    - 'importerror: |binary incompatibility|versionconflict'
  pulls-image:
    - '(?:docker|podman|apptainer|singularity|skopeo|nerdctl) (?:pull|push|login|copy)|enroot import|docker://|pinging container registry|querying registry|importing docker image|unable to find image|load metadata for'
  install-failed:
    - no matching distribution|could not find a version|could not install packages|unable to locate package|returned a non-zero code|did not complete successfully|while performing build
  carried-on:
    - loading checkpoint shards|(?:using|use) the (?:latest )?cached|falling back to (?:the )?(?:local|cache)
  no-gpu-listed:
    - '\n\[\]|gpus?[^\n]{0,30}?[:=] (?:\[\]|0\b|false)|is_available\(\)\)?\W{1,6}false|cuda (?:is )?available\W{1,4}false|skipping registering gpu|failed call to cuinit'
  over-https:
    - 'urllib3/(?:util/)?(?:connection|response)|urllib/request|httpsconnection|pip/_vendor|httpcore/'
  builds-image:
    - while performing build|running post scriptlet
  # An installer's log names packages that are no longer there.
  packages-removed:
    - uninstalled

# Errors of the CUDA runtime and driver, by number. `name` stands for cudaErrorStubLibrary, CUDA_ERROR_STUB_LIBRARY and
# the like. Their text is among the patterns of causes.yaml. Before CUDA 10.1 the runtime had 38 for 100 and 48 for 209.
cuda_errors:
  34: {cause: stub-libcuda-at-runtime, name: stub library}
  35: {cause: driver-too-old, name: insufficient driver}
  36: {cause: driver-too-old, name: call requires newer driver}
  38: {cause: no-driver-visible, name: no device}
  46: {cause: gpu-busy, name: devices unavailable}
  48: {cause: gpu-arch-unsupported, name: no kernel image for device}
  98: {cause: gpu-arch-unsupported, name: invalid device function}
  100: {cause: no-driver-visible, name: no device}
  101: {cause: rank-gpu-binding, name: invalid device}
  200: {cause: driver-too-old, name: invalid kernel image}
  209: {cause: gpu-arch-unsupported, name: no binary for gpu}
  214: {cause: gpu-hardware-fault, name: ecc uncorrectable}
  216: {cause: gpu-busy, name: device already in use}
  217: {cause: peer-access-unsupported, name: peer access unsupported}
  218: {cause: ptx-too-new, name: invalid ptx}
  220: {cause: gpu-hardware-fault, name: nvlink uncorrectable}
  221: {cause: no-driver-visible, name: jit compiler not found}
  222: {cause: ptx-too-new, name: unsupported ptx version, strength: error}
  802: {cause: fabric-manager-not-ready, name: system not ready, strength: error}
  803: {cause: driver-library-mismatch, name: system driver mismatch, strength: error}
  804: {cause: forward-compat-unsupported, name: compat not supported on device, strength: error}

# For a failure in words that no pattern knows. Only lines that report a failure are searched, and only those after the
# job was last at work. The first hint that fits is taken, so the specific ones come first. It yields to any error,
# symptom or listing. In a log with a traceback, progress or a fault of the program's own, only an exception or a fatal
# line counts.
#   match   the subject
#   near    what is wrong with it, within 80 characters and in the same sentence
#   unless  an expression that, anywhere in the message, rules the hint out
#   fix     tried before the cause's own
hints:
  - {cause: fabric-manager-not-ready, match: 'fabric.?manager|nvswitch|nvlsm|nvlink fabric'}
  - {cause: stub-libcuda-at-runtime, match: '\bstubs?\b(?!\.)', near: 'libcuda|driver|nvml|nvidia-ml', unless: 'undefined reference|\bld\W'}
  - {cause: container-toolkit-missing, match: 'nvidia.(?:container|cdi|ctk|docker)|\bcdi\b|nvidia\W{0,3}runtime|runtime\W{1,4}nvidia|98-nvidia|nvidia\.com/gpu', unless: insufficient nvidia}
  - {cause: mig-uuid-in-visible-devices, match: '\bmig-|\buuids?\b|<device-uuid>', near: 'visible_devices|\bint\b|integer|pars(?:e|ing)\W[^\n]{0,30}(?:gpu|device|mig)|device (?:id|index)|\bstoi'}
  - {cause: driver-library-mismatch, match: 'kernel (?:module|mode driver|driver)|\bnvml|libcuda\.so|libnvidia-ml|user.?(?:space|mode) driver', near: <not-the-same>}
  - {cause: ptx-too-new, match: '\bptx\b', near: 'version|\bisa\b|toolchain|\bjit\b'}
  - {cause: driver-too-old, match: '(?:nvidia|cuda|gpu|display|graphics|installed|host|current|your) drivers?\b|driver (?:version|release|\d{3}|api)', near: '<too-old>|<not-supported>|<not-the-same>', unless: '\bno (?:\w{1,10} )?driver|not found|not installed|not loaded|(?:odbc|jdbc|chrome|storage|database|spark) driver|webdriver'}
  - {cause: toolkit-too-old-for-gpu, match: '<gpu-generation>', near: '(?:nvcc|ptxas|nvrtc|nvvm|toolkit|llvm)\b[^\n]{0,80}?(?:support|unknown|invalid|recogni|too old)|(?:support|unknown|invalid|recogni)[^\n]{0,80}?(?:nvcc|ptxas|nvrtc|nvvm|toolkit)\b|cuda (?:toolkit |version )?(?:>= )?1\d\.\d|unknown (?:cuda|gpu) arch|nvvmsupporterror', unless: bf16}
  - {cause: gpu-arch-unsupported, match: '<gpu-generation>', near: '<not-supported>|<too-old>|not (?:compiled|built)|\bno (?:\w{1,12} )?(?:kernel|code|binary|cubin|image)', unless: 'cannot use fa version|shared memory'}
  - {cause: gpu-arch-unsupported, match: '(?:your|this|current|the) (?:gpu|graphics card|cuda device)(?: model)?(?: \([^)\n]{1,60}\))? (?:is |does )?(?:too old|(?:un|not |n\W{0,2}t |no longer )support|not compatible|incompatible)|(?:(?:\bun|not |n\W{0,2}t )supported (?:on|by|for)|compatible with) (?:your|this|the current) (?:gpu|graphics card|cuda device)|unsupported (?:nvidia )?gpu|is_sm\d\d[^\n]{0,40}?to be true'}
  - {cause: libdevice-missing, match: 'libdevice(?!\.[a-z]{3}|\W{1,3}has no)', near: <not-there>}
  - {cause: libaio-missing, match: 'libaio|async_io', near: '<not-there>|<not-supported>'}
  - {cause: cufile-missing, match: 'libcufile|cufile\.h|cufile librar', near: <not-there>}
  - {cause: gds-fallback, match: 'nvidia.fs\b|\bnvfs\b|gpudirect storage|\bgds\b(?![/_])', near: '<not-there>|<not-supported>|not enabled|disabled', unless: pmix}
  - {cause: host-compiler-unsupported, match: '\bgcc\b|\bg\+\+|\bclang\b|(?:host|c\+\+|gnu|your) compiler|compiler (?:\W\w{1,10}\W )?version', near: '<too-old>|too new|(?:\bun|not |n\W{0,2}t )support|incompatible|not compatible|(?:later|greater|higher) than', unless: 'returned non-zero|failed with exit|update your path'}
  - {cause: c-compiler-missing, match: '(?<![\w/.-])(?:gcc|g\+\+|cc|c\+\+|clang|cl\.exe)(?![\w/.+-]|: (?:fatal )?error)|\b(?:c|c\+\+|cxx|cpp|host|suitable|working) compiler|cmake_c(?:xx)?_compiler|execute \W(?:as|ld)\W', near: '<not-there>|\bno (?:\w{1,10} )?(?:c|c\+\+|cxx|host|suitable|working) compiler|is required|unknown compiler', unless: 'returned non-zero|failed with exit|\.(?:c|cc|cpp|cu|o|h)\b'}
  - {cause: libcuda-link-missing, match: 'cuda_driver_lib|cuda_cuda_lib|-lcuda\b|cuda::cuda_driver', near: <not-there>}
  - {cause: cuda-home-invalid, match: '\bnvcc\b(?! fatal|\W{1,4}(?:-(?!-?v)|fatal|error))|cuda_?(?:home|path|root|dir|toolkit_?root\w{0,4}|install_path)\b|cudacxx|cuda[ _]?toolkit|cuda[ _](?:compiler|environment|installation|sdk|headers?|include\w{0,6}|root|home|path)|cuda_runtime\.h|\bptxas\b(?! fatal| error)|cuobjdump|nvdisasm|fatbinary|\bnvlink\b(?=\W{1,3}n)', near: '<not-there>|(?:please|must|need to) (?:be )?(?:set|specify|install)|is required|is none|invalid|permission denied|\bno (?:\w{1,10} )?(?:nvcc|cuda)|is unknown|not a full path', unless: 'returned non-zero|failed with exit'}
  - {cause: cpu-only-build, match: '(?:not|n\W{0,2}t|never) (?:been )?(?:compiled?|built|configured|installed|linked) (?:with|for|against)|(?:compiled|built|configured|installed) without|not (?:enabled|included|available|supported) in this (?:build|binary|wheel)|cpu.only|cpu (?:version|build)|(?:re-?compile|rebuild|re-?install)[^\n]{0,40}? with|(?:support|cuda|gpu) (?:is |was )?not enabled|support (?:is |was )?disabled|install the (?:cuda|gpu) (?:version|build)', near: 'cuda|gpu|nccl', unless: 'cuda.aware|tensors?\b'}
  - {cause: cpu-only-build, match: 'no (?:cuda|gpu) support|without (?:cuda|gpu) support|(?:cuda|gpu) support (?:is )?(?:not available|missing|required)', unless: cuda.aware}
  - {cause: library-shadowed, match: <gpu-library>, near: '<not-the-same>|too old|older than|newer version|(?:multiple|two) (?:copies|versions)|(?:undefined|missing) symbol|version[^\n]{0,40}?(?:required|at least|or (?:higher|later|newer|above))', unless: '_status_|shape|dtype|tensor\b|dimension|collective|\brank|size|non-contiguous'}
  - {cause: toolkit-framework-mismatch, match: '(?:cuda|nvcc|toolkit) (?:toolkit |runtime |major )?(?:versions?|release|v?(?:>= )?\d\d\.\d)', near: '<not-the-same>|<too-old>|<not-supported>'}
  - {cause: cuda-library-missing, match: '<gpu-library>|cuda (?:runtime|(?:shared |dynamic )?librar)|cudadevrt|cuda::(?:cu|nv)\w{2,20}|cuda_(?:cu|nv|npp)\w{2,20}_library', near: <not-there>, unless: 'algorithm|engine|execution plan|kernel|cuda runtime error|nccl_\w{1,30}=|nccl error|nccl warn|communicator|\bkey\b|attribute|no module named|real path'}
  - {cause: extension-abi-mismatch, match: '\b(?:py)?torch(?:vision|audio)?(?![./_\w])|\btensorflow(?![./_\w])|\bjaxlib(?![./_\w])', near: '\babi\b|installed with version[^\n]{0,30}?but found|incompatible with jax|(?:compiled|built) (?:against|with|for) (?:a |an )?(?:differ|other|incompatible|older|newer)|(?:compiled|built) (?:against|with|for)[^\n]{0,80}?\bbut\b|versions? (?:mismatch|(?:is|are) incompatible|do(?:es)? not match)'}
  - {cause: extension-abi-mismatch, match: '(?:custom|c\+\+|cuda|compiled|native|common)[ _](?:ops|operators?|extensions?|kernels)\b', near: '(?:cannot|n(?:o|\W{0,2})t|failed to|unable to) (?:be )?(?:load|import)'}
  - {cause: glibc-too-old, match: 'glibc|libstdc\+\+|cxxabi_', near: '<too-old>|not found|<not-supported>', unless: 'use_cxx11_abi|double free|corrupt'}
  - {cause: shm-too-small, match: '/dev/shm|\bshm\b|shm.size|shared.memory (?:segment|region|file|object|pool|key)|shmget|shm_open', near: 'space|small|insufficient|not enough|exceed|increas|allocat|\bfull\b|bus error|truncate|resize|extend|requested size|--shm-size', unless: 'hardware limit|block size|permission denied|too many open'}
  - {cause: no-space, match: '\bdisk\b|quota|enospc|storage space|free space', near: '\bfull\b|exceeded|insufficient|not enough|out of|enospc|at least[^\n]{0,30}?space', unless: 'api|token|request|gpu|cpu|inotify|watch'}
  - {cause: cache-read-only, match: 'read.?only file ?system|erofs', unless: '/(?:sys|proc|dev)/|remount|cgroup'}
  - {cause: cache-read-only, match: 'cache|home dir', near: 'permission denied|permissionerror|n(?:o|\W{0,2})t writ(?:e)?able|read.only|(?:cannot|n(?:o|\W{0,2})t|failed to|unable to) (?:create|write to)[^\n]{0,30}?(?:dir|folder)', unless: 'kv.cache|matplotlib|fontconfig|apt'}
  - {cause: cache-read-only, match: notwritableerror}
  - {cause: memlock-too-low, match: 'memlock|locked memory|ulimit -l'}
  - {cause: rank-gpu-binding, match: 'local.?rank|world.?size|nproc|\branks\b|(?:processes|tasks|workers) per node|tensor.parallel|number of (?:processes|tasks|ranks)', near: '(?:exceed|greater than|larger than|more than|out of (?:range|bounds)|only|not enough|fewer|less than)[^\n]{0,60}?(?:gpus?|devices?)\b|(?:gpus?|devices?)\b[^\n]{0,60}?(?:exceed|out of (?:range|bounds)|less than|fewer)|(?:same|share a) (?:gpu|cuda device)'}
  - {cause: rank-gpu-binding, match: '(?:gpu|device) (?:id|index|ordinal|number)s?\b|(?:cuda device|gpu) \W?[1-9]\b', near: 'out of (?:range|bounds)|invalid|n(?:o|\W{0,2})t exist|exceed|not (?:available|found|visible|valid)', unless: 'audio|camera|usb|sound'}
  - {cause: rank-gpu-binding, match: '(?:requested|requires|asked for|specified|needs) \d{1,3} (?:gpus|devices)', near: 'only[^\n]{0,20}?[1-9]'}
  - {cause: pmix-mismatch, match: '(?<![a-z])pmi[x12]?(?![a-z])', near: 'fail|<not-there>|<not-supported>|<not-the-same>|unable|invalid|unreach', unless: 'abort|finalize|spawn|gds_ds|unreachable in file \S{0,200}server'}
  - {cause: ranks-unreachable, match: '\bnccl|gloo|c10d|tcpstore|rendezvous|rdzv|master.(?:addr|port|node)|\bucx\b|coordinat(?:or|ion service)|\b(?:orted?|prted?)\b|hydra_|bstrap_proxy|head node|\bgcs\b|(?:remote|peer) (?:rank|process|node|daemon)', near: <no-contact>, unless: 'watchdog|collective|heartbeat|by peer|worknccl|recv operation|send operation|barrier|http|\b(?:uds|ipc):|thread'}
  - {cause: ranks-unreachable, match: '_socket_ifname|network interface|_if_include', near: '<not-there>|\bno (?:\w{1,10} )?network interface|invalid'}
  - {cause: fakeroot-unavailable, match: 'fakeroot|user.?(?:ns|namespace)|sub[ug]id|new[ug]idmap|[ug]id.map|\bunshare|clone_newuser|setgroups|lchown|set effective uid'}
  - {cause: engine-unavailable, match: 'loop dev|/dev/fuse|fusermount|squashfuse not found|(?:mk|un)squashfs\W{1,6}(?:executable file |command )?not found', fix: "This host can't mount or unpack the image. Add `--unsquash`, or ask an administrator for squashfs-tools, squashfuse, /dev/fuse or loop devices."}
  - {cause: squashfs-compression-unsupported, match: 'squashfs|squashfuse', near: 'compress|superblock|(?:failed to|cannot|can\W{0,2}t|unable to) (?:mount|read)|corrupt|exited with', unless: 'mksquashfs|permission denied|not permitted'}
  - {cause: cpu-unsupported, match: '\bavx\w{0,6}|\bsse4|x86-64-v\d|instruction set', near: '<not-supported>|not available|lacks|missing', unless: '\.h\W'}
  - {cause: gpu-hardware-fault, match: '\bxid\b|\becc\b|row.remap', near: 'uncorrect|double.bit|nvrm|fail'}
  - {cause: gpu-busy, match: '<a-gpu>', near: 'exclusive|is busy|(?:in use|used) by another'}
  - {cause: framework-disabled, match: 'requires? (?:the )?(?:py)?torch(?![\w.])|(?:py)?torch (?:is |was )?not (?:installed|found|available)|(?:py)?torch (?:needs to|must|should) be installed', near: 'librar|backend|model|pipeline|tensor|environment'}
  - {cause: no-driver-visible, match: '(?:nvidia|cuda|gpu|display) drivers?\b|libcuda\.|libnvidia-ml|nvidia-smi|/dev/nvidia|\bnvml\b|nvcuda\.dll|nvidia (?:kernel )?module|cuinit', near: '<not-there>|\bno (?:\w{1,10} )?(?:nvidia|cuda|gpu) driver|not running|(?:cannot|n(?:o|\W{0,2})t|failed to|unable to) (?:init|communicate)|init\w{0,10} (?:failed|error)', unless: failed call to cuinit}
  - {cause: no-driver-visible, match: '\b(?:no|0|zero|any|one|a) (?:(?:supported|usable|available|compatible|visible|suitable|valid|physical|nvidia|cuda|capable|enabled)[ -]{1,2}){0,3}(?:gpus?\b|cuda.(?:capable |enabled )?devices?)', near: '(?:\bno|\b0|zero) [^\n]{0,40}?(?:gpu|device)s?\W{0,3}(?:or [\w ]{1,14} found|$|(?:devices? |hardware )?(?:is |are |was |were |could be )?(?:found|available|detected|present|visible))|(?:found|detected|has|sees) (?:no|0|zero)\b|(?:n(?:o|\W{0,2})t|unable to|failed to) (?:find|detect|see|access)|(?:requires?|needs?) (?:at least )?(?:a|one)\b|is required|none (?:is|are|was|were) (?:available|found)', unless: 'tensors?\b|kernel|memory|input|implementation|gpu rank|per process|\bgot\b'}
  - {cause: no-driver-visible, match: '<a-gpu>', near: '(?:cuda|gpus?)\W{0,2}(?:devices? |backend |platform )?(?:is |are |was |were )?(?:not |un)(?:available|found|detected|accessible)|(?:cuda|gpu) (?:is )?required|cuda must be available|(?:cannot|n(?:o|\W{0,2})t(?: able to)?|failed to|unable to) (?:use|access|detect|find|initiali[sz]e) (?:the |any )?(?:cuda|gpu)s?\b(?! (?:in|with|tensor|graph|kernel))|accelerator is not available|cuda device could not be loaded|(?:gpu|cuda) (?:detection|initiali[sz]ation) fail', unless: 'fork|tensors?\b|gpu rank|memory|\bkernel|factory'}
  - {cause: library-shadowed, match: dnn library initialization failed, fix: "cuDNN did not start. Most often it is not the copy that JAX was built for, so unset LD_LIBRARY_PATH and reinstall `jax[cuda12]`; failing that, the GPU's memory is full or the driver is too old."}
  # A program's first call to CUDA failed.
  - {cause: no-driver-visible, match: 'cudagetdevicecount|cudevicegetcount|cudaaccelerator|initialize accelerator|/dev/nvidia\w{0,10}\W{1,4}no such', unless: 'fork|memory|no error'}

# Releases older than those of cuda.yaml, with the same keys, for listings only. A release that is left out is like the
# one before. From the toolkit's release notes and nixpkgs' cuda-modules; before 11.0, from memory.
older_releases:
  9.0: {driver: 384.81, oldest: 3.0, newest: 7.0}
  9.2: {driver: 396.26, oldest: 3.0, newest: 7.0}
  10.0: {driver: 410.48, oldest: 3.0, newest: 7.5}
  10.1: {driver: 418.39, oldest: 3.0, newest: 7.5}
  10.2: {driver: 440.33, oldest: 3.0, newest: 7.5}
  11.0: {driver: 450.51.05, oldest: 3.5, newest: 8.0}
