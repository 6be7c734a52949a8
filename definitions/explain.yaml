# What the patterns in causes.yaml share, and the facts that explain checks a listing against.

# Written <like-this> in a pattern.
terms:
  driver-name: cuda|nvidia-ml
  library-name: cu(?:dart|blas(?:lt)?|dnn\w{0,40}|fft|rand|solver(?:mg)?|sparse(?:lt)?|pti|tensor)|n(?:ccl|vrtc(?:-builtins)?|vjitlink|vtoolsext|pp\w{1,5}|vjpeg|vshmem\w{0,8})
  cannot-open: cannot open shared object
  no-library: (?:cannot find|unable to find library|library not found for) -l
  no-device: no cuda.capable device(?:s)? (?:is |are |was )?(?:detected|found)|cuda_?error_?no_?device
  toolkit-header: \b(?:cuda(?:_runtime(?:_api)?|_fp16|_bf16)?\.h|crt/host_(?:config|defines)\.h|nv/target|thrust/\w{1,20}\.h)
  unknown-architecture: unsupported gpu architecture \W{0,2}(?:compute|sm)_|nvcc fatal\W{1,6}value \W{1,2}(?:compute|sm)_
  framework-symbol: _z[a-z]{1,5}(?:3c10|2at|5torch|6caffe2|10tensorflow|3tsl|4absl|8pybind11)|thpvariable|thc[a-z_]{3}
  user-site: /(?!root/)[\w/.@-]{1,120}/\.local/lib/python
  only-a-warning: warn|dlerror|dso_loader|\bw tensorflow|\[info\]|\binfo\b

# A sign is seen when any of its patterns is anywhere in the log.
signs:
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
  run-time-fault:
    - out of memory
    - 'runtimeerror: '
    - 'filenotfounderror: '
    - 'syntaxerror: invalid character'
  training-ran:
    - 'loss\W{0,2}[:=] \d'
  gpu-in-use:
    - created (?:tensorflow )?device \(?/\S{0,60}gpu:\d
    - physicaldevice\(name=\S{0,30}gpu:\d
  gpu-skipped:
    - cannot dlopen some gpu libraries
  optional-library:
    - ignore above cudart dlerror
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
    - you have \d[\d.]{2,10}\+cpu
  unpickling:
    - pickle
  # An installer's log names packages that are no longer there.
  packages-removed:
    - uninstalled

# For each CUDA release that changed them: the oldest driver branch that runs it, and the range of compute capabilities
# that its machine code can run on. From the toolkit's release notes and nixpkgs' cuda-modules; before 11.0, from memory.
releases:
  "9.0": {branch: "384", oldest_gpu: "3.0", newest_gpu: "7.5"}
  "9.2": {branch: "396", oldest_gpu: "3.0", newest_gpu: "7.5"}
  "10.0": {branch: "410", oldest_gpu: "3.0", newest_gpu: "7.5"}
  "10.1": {branch: "418", oldest_gpu: "3.0", newest_gpu: "7.5"}
  "10.2": {branch: "440", oldest_gpu: "3.0", newest_gpu: "7.5"}
  "11.0": {branch: "450", oldest_gpu: "3.5", newest_gpu: "8.9"}
  "11.8": {branch: "450", oldest_gpu: "3.5", newest_gpu: "9.0"}
  "12.0": {branch: "525", oldest_gpu: "5.0", newest_gpu: "9.0"}
  "12.8": {branch: "525", oldest_gpu: "5.0", newest_gpu: "12.1"}
  "13.0": {branch: "580", oldest_gpu: "7.5", newest_gpu: "12.1"}
