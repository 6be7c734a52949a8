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
  driver-insufficient:
    - driver version is insufficient
    - cuda_?error_?insufficient_?driver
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

# Releases older than those of cuda.yaml, with the same keys, for listings only. A release that is left out is like the
# one before. From the toolkit's release notes and nixpkgs' cuda-modules; before 11.0, from memory.
older_releases:
  9.0: {driver: 384.81, oldest: 3.0, newest: 7.0}
  9.2: {driver: 396.26, oldest: 3.0, newest: 7.0}
  10.0: {driver: 410.48, oldest: 3.0, newest: 7.5}
  10.1: {driver: 418.39, oldest: 3.0, newest: 7.5}
  10.2: {driver: 440.33, oldest: 3.0, newest: 7.5}
  11.0: {driver: 450.51.05, oldest: 3.5, newest: 8.0}
