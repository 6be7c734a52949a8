# CUDA's libraries, and the wheels that go with a CUDA release. From NVIDIA's redistrib manifests, and the file names in
# each major's wheels. A new major needs an entry only under the `sonames` of those that are numbered their own way.
#
# wheel       its name on PyPI, less the -cuNN
# plain_from  the first major whose wheel has no -cuNN
# conda       its name on conda-forge
# files       NAME in libNAME.so. With a *, they are known, and no check asks for them
# numbered    its version, and the number in its soname, is CUDA's `release`, only CUDA's `major`, or its `own`
# sonames     by major, the number in its soname, where that is not the major
# role        `math` is in every full toolkit, and checked. Any CUDA program may count on those and on `core`. Packages
#             load an `add-on` on request. A `tool` may be newer than the libraries. `bindings` hold no library

cudart: {wheel: nvidia-cuda-runtime, plain_from: 13, conda: cuda-cudart, files: [cudart], numbered: release,
         sonames: {11: "11.0"}, role: math}
cublas: {wheel: nvidia-cublas, plain_from: 13, conda: libcublas, files: [cublasLt, cublas], numbered: major, role: math}
cufft: {wheel: nvidia-cufft, plain_from: 13, conda: libcufft, files: [cufft, cufftw*],
        sonames: {11: 10, 12: 11, 13: 12}, role: math}
cusparse: {wheel: nvidia-cusparse, plain_from: 13, conda: libcusparse, files: [cusparse],
           sonames: {11: 11, 12: 12, 13: 12}, role: math}
cusolver: {wheel: nvidia-cusolver, plain_from: 13, conda: libcusolver, files: [cusolver, cusolverMg*],
           sonames: {11: 11, 12: 11, 13: 12}, role: math}
curand: {wheel: nvidia-curand, plain_from: 13, conda: libcurand, files: [curand], role: core}
nvrtc: {wheel: nvidia-cuda-nvrtc, plain_from: 13, conda: cuda-nvrtc, files: [nvrtc], numbered: release, role: core}
nvjitlink: {wheel: nvidia-nvjitlink, plain_from: 13, conda: libnvjitlink, files: [nvJitLink], numbered: release,
            role: tool}

cupti: {wheel: nvidia-cuda-cupti, plain_from: 13, conda: cuda-cupti, files: [cupti], numbered: release}
cufile: {wheel: nvidia-cufile, plain_from: 13, conda: libcufile, files: [cufile]}
nvtx: {wheel: nvidia-nvtx, plain_from: 13, conda: cuda-nvtx, files: [nvToolsExt]}
cudnn: {wheel: nvidia-cudnn, conda: cudnn, files: [cudnn*]}
nccl: {wheel: nvidia-nccl, conda: nccl, files: [nccl]}
nvshmem: {wheel: nvidia-nvshmem, files: [nvshmem_host]}
cusparselt: {wheel: nvidia-cusparselt, files: [cusparseLt]}
nvjpeg: {conda: libnvjpeg, files: [nvjpeg], numbered: major}
npp: {conda: libnpp, files: [npp*], numbered: major}
cudss: {conda: libcudss, files: [cudss]}
cutensor: {files: [cutensor, cutensorMg]}

nvcc: {wheel: nvidia-cuda-nvcc, plain_from: 13, conda: cuda-nvcc, numbered: release, role: tool}
cccl: {wheel: nvidia-cuda-cccl, plain_from: 13, conda: cuda-cccl, numbered: release, role: tool}
crt: {wheel: nvidia-cuda-crt, plain_from: 13, numbered: release, role: tool}
nvvm: {wheel: nvidia-nvvm, plain_from: 13, numbered: release, role: tool}

toolkit: {wheel: cuda-toolkit, numbered: major, role: bindings}
bindings: {wheel: cuda-bindings, numbered: major, role: bindings}
python: {wheel: cuda-python, numbered: major, role: bindings}
