# The frameworks' builds, for `plan`. `lock` reads package metadata, and has the last word.
#
# A framework has these keys:
#
# default       in the selection of a request that names no frameworks
# aliases       its other names in a request
# packages      its other names among pip's and conda's packages
# parts         packages that stand for it in a project's file that does not list it; they may hold shell wildcards
# cpu_variants  what a user lists to get it without CUDA; a +cpu version counts too
# in_conda      conda-forge's packages of it, which the image's own build stands in for. The first has its version
#
# Each release stands for the versions from its key up to the next key. A build inherits the keys of its release, and
# a release those under `defaults`.
#
# version    what an unpinned request gets
# python     the oldest and newest
# cuda       the release that it was built with; it needs libraries of that major, and at least that new
# source     pypi, conda-forge, or pytorch for PyTorch's own index
# cudnn      for torch, the version that it brings; for the others, the oldest that they accept, of the same major
# code, ptx  the capabilities with machine code, and with PTX for the driver to compile. With no `code`, any GPU from
#            `oldest` on is compiled for at run time
# needs      bounds that its own metadata lacks
# lacks      the wheels of CUDA's math libraries that this torch does not bring, and that a full toolkit has
# tested     in a shipped lock, and so preferred
# arch       the CPUs for which it has CUDA code; both, unless it says otherwise
# glibc      the oldest that it loads on (default: 2.17)
# requirements  what the solver is asked for (default: NAME=={version}); {major} is CUDA's
# toolkit    for a build that has its CUDA runtime linked in, the toolkit that it goes beside
# nvrtc      it makes PTX at run time, which the driver must be able to compile
# on_torch, torch  it runs on torch, and the versions of torch that it accepts
# variables  set in the image; {cuda_home} is filled in. `variables_off_release` are set only where the toolkit is not
#            the release that torch was built with

# pytorch/pytorch RELEASE.md, pull requests 164471 and 175253, and the wheels' metadata.
torch:
  default: yes
  aliases: [pytorch]
  parts: [pytorch-gpu]
  cpu_variants: [pytorch-cpu]
  in_conda: [pytorch, libtorch, pytorch-gpu]
  index: https://download.pytorch.org/whl
  # They hold code compiled against one build of torch, so they come from the same place.
  companions: [torchvision, torchaudio, torchcodec, torchtext, xformers]
  conda_companions: [torchvision]
  # PyPI's Arm wheels have no GPU code before 2.11. The Arm builds are from .ci/aarch64_linux/aarch64_ci_build.sh.
  defaults: {arch: [x86_64], requirements: ["torch=={version}", numpy, ninja]}
  releases:
    # Before 1.13 each wheel holds its CUDA runtime, and PyPI's is that of CUDA 10.2. conda-forge's builds for 11.2 run
    # on the libraries of any later 11. The capabilities are from manywheel/ in pytorch/builder's release branches, and
    # from conda-forge/pytorch-cpu-feedstock. The latter's builds also have PTX, for 5.0 or 8.6 by build number, which
    # is not counted on.
    1.9:
      version: 1.9.1
      python: [3.7, 3.9]
      needs: [numpy<2, setuptools<70]
      builds:
        - &conda-cuda112
          cuda: 11.2
          source: conda-forge
          requirements: ["pytorch =={version} cuda112*"]
          cudnn: 8
          code: [3.5, 5.0, 6.0, 6.1, 7.0, 7.5, 8.0, 8.6]
        - &cu111 {cuda: 11.1, source: pytorch, toolkit: 11.8, code: &ampere [3.7, 5.0, 6.0, 7.0, 7.5, 8.0, 8.6]}
        - &cu102 {cuda: 10.2, toolkit: 11.8, code: [3.7, 5.0, 6.0, 7.0]}
    1.10:
      version: 1.10.2
      python: [3.7, 3.9]
      needs: [numpy<2, setuptools<70]
      builds: [*conda-cuda112, *cu111, &cu113 {cuda: 11.3, source: pytorch, toolkit: 11.8, code: *ampere}, *cu102]
    1.11:
      version: 1.11.0
      python: [3.7, 3.10]
      needs: [numpy<2, setuptools<70]
      builds: [*conda-cuda112, *cu113, {cuda: 11.5, source: pytorch, toolkit: 11.8, code: *ampere}, *cu102]
    1.12:
      version: 1.12.1
      python: [3.7, 3.10]
      needs: [numpy<2, setuptools<70]
      builds: [*conda-cuda112, *cu113, &cu116 {cuda: 11.6, source: pytorch, toolkit: 11.8, code: *ampere}, *cu102]
    1.13:
      version: 1.13.1
      python: [3.7, 3.11]
      needs: [numpy<2, setuptools<70]
      builds:
        - cuda: 11.7
          cudnn: 8.5
          code: *ampere
          # The releases that torch 2.0.1 takes for the same CUDA.
          lacks:
            - nvidia-cufft-cu11==10.9.0.58
            - nvidia-curand-cu11==10.2.10.91
            - nvidia-cusolver-cu11==11.4.0.1
            - nvidia-cusparse-cu11==11.7.4.91
        - *cu116
    2.0:
      version: 2.0.1
      python: [3.8, 3.11]
      needs: [numpy<2, setuptools<70]
      builds:
        - {cuda: 11.7, cudnn: 8.5, code: *ampere}
        # Until 2.2 these wheels hold their libraries for themselves; see pytorch/builder's pull request 1533.
        - &whole-cu118
          cuda: 11.8
          source: pytorch
          cudnn: 8.7
          code: &kepler [3.7, 5.0, 6.0, 7.0, 7.5, 8.0, 8.6, 9.0]
          lacks:
            - nvidia-cublas-cu11==11.11.3.6
            - nvidia-cufft-cu11==10.9.0.58
            - nvidia-curand-cu11==10.3.0.86
            - nvidia-cusolver-cu11==11.4.1.48
            - nvidia-cusparse-cu11==11.7.5.86
    2.1:
      version: 2.1.2
      python: [3.8, 3.11]
      needs: [numpy<2, setuptools<70]
      builds: [*whole-cu118, &cu121 {cuda: 12.1, cudnn: 8.9, code: &hopper [5.0, 6.0, 7.0, 7.5, 8.0, 8.6, 9.0]}]
    2.2:
      version: 2.2.2
      python: [3.8, 3.12]
      needs: [numpy<2, setuptools<80]
      builds: [&cu118 {cuda: 11.8, source: pytorch, cudnn: 8.7, code: *kepler}, *cu121]
    2.3:
      version: 2.3.1
      python: [3.8, 3.12]
      needs: [setuptools<80]
      builds:
        - cuda: 11.8
          source: conda-forge
          tested: yes
          requirements: ["pytorch =={version} cuda118*"]
          cudnn: 8.9
          code: [3.5, 5.0, 6.0, 7.0, 7.5, 8.0, 8.6, 8.9]
          ptx: 8.9
        - *cu118
        - *cu121
    2.4:
      version: 2.4.1
      python: [3.8, 3.12]
      needs: [setuptools<80]
      builds:
        - &cu118-cudnn9 {cuda: 11.8, source: pytorch, cudnn: 9.1, code: *kepler}
        - {cuda: 12.1, cudnn: 9.1, code: *hopper}
        - {cuda: 12.4, source: pytorch, cudnn: 9.1, code: *hopper}
    2.5:
      version: 2.5.1
      python: [3.9, 3.13]
      needs: [setuptools<80]
      builds:
        - *cu118-cudnn9
        - {cuda: 12.1, source: pytorch, cudnn: 9.1, code: *hopper}
        - &cu124 {cuda: 12.4, cudnn: 9.1, code: *hopper}
    2.6:
      version: 2.6.0
      python: [3.9, 3.13]
      builds:
        - *cu118-cudnn9
        - *cu124
        - {cuda: 12.6, source: pytorch, cudnn: 9.5, glibc: 2.28, code: *hopper}
        - {arch: aarch64, cuda: 12.6, source: pytorch, toolkit: 12.6, glibc: 2.28, code: [9.0]}
    2.7:
      version: 2.7.1
      python: [3.9, 3.13]
      glibc: 2.28
      builds:
        - *cu118-cudnn9
        - {cuda: 12.6, cudnn: 9.5, code: *hopper}
        - {cuda: 12.8, source: pytorch, cudnn: 9.7, code: &turing [7.5, 8.0, 8.6, 9.0, 10.0, 12.0], ptx: 12.0}
        - {arch: aarch64, cuda: 12.8, source: pytorch, toolkit: 12.8, code: [9.0, 10.0, 12.0]}
    2.8:
      version: 2.8.0
      python: [3.9, 3.13]
      glibc: 2.28
      builds:
        - &cu126 {cuda: 12.6, source: pytorch, cudnn: 9.10, code: *hopper}
        - {cuda: 12.8, tested: yes, cudnn: 9.10, code: &volta [7.0, 7.5, 8.0, 8.6, 9.0, 10.0, 12.0]}
        - {cuda: 12.9, source: pytorch, cudnn: 9.10, code: *volta}
        - {arch: aarch64, cuda: 12.9, source: pytorch, toolkit: 12.9, code: &arm12 [8.0, 9.0, 10.0, 12.0]}
    2.9:
      version: 2.9.1
      python: [3.10, 3.14]
      glibc: 2.28
      builds: &cu128-default
        - *cu126
        - {cuda: 12.8, cudnn: 9.10, code: *volta}
        - {cuda: 13.0, source: pytorch, cudnn: 9.13, code: *turing, ptx: 12.0}
        - &arm126 {arch: aarch64, cuda: 12.6, source: pytorch, cudnn: 9.10, code: [8.0, 9.0]}
        - {arch: aarch64, cuda: 12.8, source: pytorch, cudnn: 9.10, code: *arm12}
        - {arch: aarch64, cuda: 13.0, source: pytorch, cudnn: 9.13, code: &arm13 [8.0, 9.0, 10.0, 11.0, 12.0], ptx: 12.0}
    2.10: {version: 2.10.0, python: [3.10, 3.14], glibc: 2.28, builds: *cu128-default}
    2.11:
      version: 2.11.0
      python: [3.10, 3.14]
      glibc: 2.28
      builds:
        - *cu126
        - {cuda: 12.8, source: pytorch, cudnn: 9.19, code: *turing}
        - {cuda: 13.0, cudnn: 9.19, code: *turing, ptx: 12.0}
        - *arm126
        - {arch: aarch64, cuda: 12.8, source: pytorch, cudnn: 9.19, code: *arm12}
        - {arch: aarch64, cuda: 13.0, cudnn: 9.19, code: *arm13, ptx: 12.0}
    2.12:
      version: 2.12.1
      python: [3.10, 3.14]
      glibc: 2.28
      builds: &cu130-default
        - *cu126
        - {cuda: 13.0, cudnn: 9.20, code: *turing, ptx: 12.0}
        - &cu132-index {cuda: 13.2, source: pytorch, cudnn: 9.20, code: *turing, ptx: 12.0}
        - *arm126
        - &arm130 {arch: aarch64, cuda: 13.0, cudnn: 9.20, code: *arm13, ptx: 12.0}
    2.13: {version: 2.13.0, python: [3.10, 3.14], glibc: 2.28, builds: *cu130-default}
    2.14:
      version: 2.14.1
      python: [3.10, 3.14]
      glibc: 2.28
      builds: [*cu126, {cuda: 13.0, tested: yes, cudnn: 9.20, code: *turing, ptx: 12.0}, *cu132-index, *arm126, *arm130]
    2.15:
      version: 2.15.0
      python: [3.11, 3.15]
      glibc: 2.28
      builds:
        - {cuda: 13.0, source: pytorch, cudnn: 9.20, code: *turing, ptx: 12.0}
        - &cu132 {cuda: 13.2, cudnn: 9.20, code: *turing, ptx: 12.0}
        - &arm132 {arch: aarch64, cuda: 13.2, cudnn: 9.20, code: *arm13, ptx: 12.0}
    2.16: {version: 2.16.0, python: [3.11, 3.15], glibc: 2.28, builds: [*cu132, *arm132]}

# jax-ml/jax CHANGELOG.md, https://docs.jax.dev/en/latest/installation.html and the wheels' metadata.
jax:
  default: yes
  parts: [jaxlib, "jax-cuda1?-plugin", "jax-cuda1?-pjrt"]
  cpu_variants: ["jax[cpu]"]
  in_conda: [jax, jaxlib]
  defaults:
    oldest: 5.2
    requirements: ["jax[cuda{major}]=={version}"]
    variables: &xla {XLA_FLAGS: "--xla_gpu_cuda_data_dir={cuda_home}"}
  releases:
    0.4.22:
      version: 0.4.25
      arch: [x86_64]
      python: [3.9, 3.12]
      needs: [numpy<2, scipy<1.13]
      requirements: ["jax=={version}", "jaxlib=={version}", "jax-cuda{major}-plugin=={version}"]
      builds: [{cuda: 11.8, cudnn: 8.6, tested: yes}, {cuda: 12.3, cudnn: 8.9}]
    0.4.26: {version: 0.4.28, python: [3.9, 3.12], needs: [numpy<2], builds: [{cuda: 12.1, cudnn: 8.9}]}
    0.4.29: {version: 0.4.30, python: [3.9, 3.12], builds: &cudnn91 [{cuda: 12.1, cudnn: 9.1}]}
    0.4.31: {version: 0.4.34, python: [3.10, 3.13], builds: *cudnn91}
    # From here on its metadata asks for the ptxas of CUDA 12.6.
    0.4.36: {version: 0.5.3, python: [3.10, 3.13], builds: [{cuda: 12.6, cudnn: 9.1}]}
    0.6: {version: 0.6.2, python: [3.10, 3.13], builds: [{cuda: 12.6, cudnn: 9.8}]}
    0.7:
      version: 0.10.2
      python: [3.11, 3.14]
      glibc: 2.27
      builds: [{cuda: 12.6, cudnn: 9.8}, {cuda: 13.0, cudnn: 9.12, oldest: 7.5}]
    0.11:
      version: 0.12.1
      python: [3.12, 3.15]
      glibc: 2.27
      builds: [{cuda: 12.6, cudnn: 9.10, tested: yes}, {cuda: 13.0, cudnn: 9.12, oldest: 7.5, tested: yes}]

# https://www.tensorflow.org/install/source#gpu, and tf.sysconfig.get_build_info() of 2.14 and 2.20.
tensorflow:
  default: yes
  aliases: [tf, tensorflow-gpu]
  parts: [tensorflow-base, tensorflow-macos, tensorflow-intel, tensorflow-aarch64, tensorflow-rocm, tf-nightly,
          tf-nightly-gpu]
  cpu_variants: [tensorflow-cpu, tf-nightly-cpu]
  in_conda: [tensorflow, tensorflow-base]
  # The and-cuda extra would pin a second set of CUDA libraries, so the shared set serves instead. Its Arm
  # wheels have no GPU code.
  defaults: {arch: [x86_64], variables: *xla}
  releases:
    # These are built for CUDA 11.2, and run on the libraries of any later 11. Their generated code predates
    # protobuf 3.21, and until 2.9 they use the aliases that numpy 1.24 removed.
    2.5:
      version: 2.6.5
      python: [3.7, 3.9]
      needs: [numpy<1.24, protobuf<3.21]
      builds: &tf112 [{cuda: 11.2, cudnn: 8.1, code: [3.5, 5.0, 6.0, 7.0, 7.5, 8.0], ptx: 8.0}]
    2.7: {version: 2.7.4, python: [3.7, 3.9], needs: [numpy<1.24, protobuf<3.21], builds: *tf112}
    2.8: {version: 2.8.4, python: [3.7, 3.10], needs: [numpy<1.24, protobuf<3.21], builds: *tf112}
    2.9: {version: 2.11.1, python: [3.7, 3.10], needs: [numpy<2, protobuf<3.21], builds: *tf112}
    2.12:
      version: 2.13.1
      python: [3.8, 3.11]
      builds: [{cuda: 11.8, cudnn: 8.6, code: [3.5, 5.0, 6.0, 7.0, 7.5, 8.0], ptx: 8.0}]
    2.14:
      version: 2.14.1
      python: [3.9, 3.11]
      needs: [numpy<2]
      builds: [{cuda: 11.8, cudnn: 8.7, tested: yes, code: [3.5, 5.0, 6.0, 7.0, 7.5, 8.0], ptx: 8.0}]
    2.15:
      version: 2.15.1
      python: [3.9, 3.11]
      builds: [{cuda: 12.2, cudnn: 8.9, code: [5.0, 6.0, 7.0, 7.5, 8.0], ptx: 8.0}]
    2.16:
      version: 2.17.1
      python: [3.9, 3.12]
      builds: [{cuda: 12.3, cudnn: 8.9, code: &tensorflow [6.0, 7.0, 8.0, 8.9, 9.0], ptx: 9.0}]
    2.18: {version: 2.19.1, python: [3.9, 3.12], builds: &tf125 [{cuda: 12.5, cudnn: 9.3, code: *tensorflow, ptx: 9.0}]}
    2.20: {version: 2.20.0, python: [3.9, 3.13], tested: yes, builds: *tf125}
    2.21: {version: 2.21.0, python: [3.10, 3.13], glibc: 2.27, builds: *tf125}
    # From its metadata. It no longer records its capabilities, which are taken to be those of 2.20.
    2.22:
      version: 2.22.0
      python: [3.10, 3.14]
      glibc: 2.27
      builds: [{cuda: 12.5, cudnn: 9.10, code: *tensorflow, ptx: 9.0}]

# The wheels' names, conda-forge/openmm-feedstock, and https://github.com/openmm/openmm/issues/3585 for NVRTC.
openmm:
  default: yes
  parts: ["openmm-cuda-1?"]
  in_conda: [openmm]
  defaults: {arch: [x86_64], glibc: 2.28, nvrtc: yes, requirements: ["openmm[cuda{major}]=={version}"]}
  releases:
    7.7:
      version: 8.1.2
      python: [3.8, 3.12]
      builds:
        - &openmm-conda {cuda: 11.2, source: conda-forge, glibc: 2.17, requirements: ["openmm =={version}"]}
    8.2: {version: 8.2.0, python: [3.10, 3.13], builds: [*openmm-conda, {cuda: 12.0}]}
    8.3: {version: 8.3.1, python: [3.10, 3.13], builds: [{cuda: 12.0}]}
    8.4: {version: 8.4.0, python: [3.10, 3.14], glibc: 2.34, builds: &openmm-both [{cuda: 12.0}, {cuda: 13.0}]}
    8.5: {version: 8.6.1, python: [3.10, 3.14], glibc: 2.34, arch: [x86_64, aarch64], tested: yes, builds: *openmm-both}

# It compiles its ops with the image's toolkit, so what limits it is the torch beside it. With no GPU, releases before
# 0.16.4 crash on import beside Triton 3.2, which torch 2.6 brings: https://github.com/deepspeedai/DeepSpeed/issues/7028
deepspeed:
  default: yes
  defaults:
    on_torch: yes
    # Older releases refuse a minor release of CUDA that is not on their list.
    variables_off_release: {DS_SKIP_CUDA_CHECK: 1}
    python: [3.8, 3.15]
    builds: [{cuda: 11.0}, {cuda: 12.0}]
  releases:
    0.6: {version: 0.14.3, torch: <2.4, needs: [numpy<2]}
    0.14.4: {version: 0.16.3, torch: <2.6}
    0.16.4: {version: 0.17.6, torch: ""}
    0.18:
      version: 0.20.3
      python: [3.10, 3.15]
      torch: ">=2.3"
      tested: yes
      builds: [{cuda: 11.0}, {cuda: 12.0}, {cuda: 13.0}]
