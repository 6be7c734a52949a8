# What makes a toolkit, by source and by layer. `optional` parts are taken where the release has them.

conda-forge:
  toolkit: [cuda-nvcc-impl, cuda-cudart-dev, cuda-driver-dev, cuda-cccl, cuda-profiler-api, cuda-cuobjdump]
  gds: [libcufile-dev]
  optional: [gds-tools]
  # NVML is the driver's library, so its header and stub may be those of another release of the major.
  any_release: [cuda-nvml-dev]
  # The rest of the solution is C and C++ run-time libraries, which the base and the stack give.
  keep: {gds: 'libcufile.*|gds-tools', toolkit: 'cuda-(?!version).*|cccl|libnv.*'}

# Components of https://developer.download.nvidia.com/compute/cuda/redist/redistrib_X.Y.Z.json
# docs/bases.md says which manifests these names were checked against. CUDA 13 splits cuda_crt, libnvvm and cuda_culibos
# off, and 13.3 renames cuda_cccl to cccl.
nvidia:
  url: https://developer.download.nvidia.com/compute/cuda/redist
  platforms: {x86_64: linux-x86_64, aarch64: linux-sbsa}
  toolkit: [cuda_nvcc, cuda_cudart, cuda_profiler_api, cuda_cuobjdump, cuda_nvdisasm, cuda_nvml_dev]
  gds: [libcufile]
  optional: [cuda_cccl, cccl, cuda_crt, libnvvm, cuda_culibos]
  # CUDA 11's libraries come from conda-forge, which has no headers for them.
  headers: [cuda_nvtx]
  # The other libraries' archives are 1.2 GB, so their headers, which serve Arm too, are read out of NVIDIA's wheels on
  # PyPI. The versions are those of redistrib_11.8.0.json. Size and hash are of what sources/wheel_headers.py writes.
  wheel_headers:
    nvidia_cublas_cu11-11.11.3.6-py3-none-manylinux2014_x86_64.whl:
      {size: 481280, sha256: 0482b53f7aef8d9b37926e5ba94db353df8bbf7d597cc07d59ecdd1409dc6262}
    nvidia_cufft_cu11-10.9.0.58-py3-none-manylinux2014_x86_64.whl:
      {size: 112640, sha256: 329571ace213a5c5a2962a3ae8eba1c8e91fd2052da5f48cb1f246c254467b3f}
    nvidia_curand_cu11-10.3.0.86-py3-none-manylinux2014_x86_64.whl:
      {size: 2181120, sha256: d729dc0fa00563511dd378252dcf50a30e885f4ced64c45ba5fb175717f95989}
    nvidia_cusolver_cu11-11.4.1.48-py3-none-manylinux2014_x86_64.whl:
      {size: 317440, sha256: 052ded1e7541eafe8a18ee464f040056b4ef306fefebdcab3addcfa771ca999d}
    nvidia_cusparse_cu11-11.7.5.86-py3-none-manylinux2014_x86_64.whl:
      {size: 409600, sha256: 9417f78e9f08f556897d82ecb7ad164832a8276dd1f23e51483097815fab558d}
    nvidia_cuda_nvrtc_cu11-11.8.89-py3-none-manylinux2014_x86_64.whl:
      {size: 92160, sha256: 3e7bccb4cfe0d1e181ced16dcaf579ca712fba5fb8c2e036426f7dcf0485c309}

# What the spec's `devtools` adds, by the command's name: its package on conda-forge, its component among NVIDIA's
# archives, and a pattern for its path in either. conda's dependencies are those of a window, and are left out unless
# `with_dependencies` says otherwise.
devtools:
  nsys: {conda: nsight-systems, nvidia: nsight_systems, program: "*/nsight?systems*/target-linux-*/nsys"}
  ncu: {conda: nsight-compute, nvidia: nsight_compute, program: "*/target/linux-desktop-*/ncu"}
  compute-sanitizer: {conda: cuda-sanitizer-api, nvidia: cuda_sanitizer_api, program: "*/compute-sanitizer/compute-sanitizer"}
  cuda-gdb: {conda: cuda-gdb, nvidia: cuda_gdb, program: "*/bin/cuda-gdb", with_dependencies: yes}

# From the signed package index of Debian 12 (bookworm, main and non-free), for x86_64.
debian:
  toolkit:
    pool/non-free/n/nvidia-cuda-toolkit/nvidia-cuda-toolkit_11.8.89~11.8.0-5~deb12u1_amd64.deb:
      {size: 83993576, sha256: d1156026e704fe0368b6295db06224ed00a727966fb13454f34e3f3102db0457}
    pool/non-free/n/nvidia-cuda-toolkit/nvidia-cuda-dev_11.8.89~11.8.0-5~deb12u1_amd64.deb:
      {size: 774230656, sha256: dc63bf2fb94aaaf903e9bad0c35f631266077d016b34329ec7af456bd7fed5ec}
    pool/non-free/n/nvidia-cuda-toolkit/libcudart11.0_11.8.89~11.8.0-5~deb12u1_amd64.deb:
      {size: 167360, sha256: 6c0e4052f5cb7ffcd70989110ed51af7c506ff7dc60d49900ae316ac9abaee29}
    pool/non-free/n/nvidia-cuda-toolkit/libnvidia-ml-dev_11.8.86~11.8.0-5~deb12u1_amd64.deb:
      {size: 79152, sha256: de7f0cd8093d3f91cec69ca6ef15ccf577f2ba6538f623f7300f3d5bb0b3a34f}
    pool/main/c/cub/libcub-dev_1.17.2-2_all.deb:
      {size: 244768, sha256: 4a45bb1201d1cb96606574a3175d7bbed8a18f502e5ec679a0684835b74239a0}
    pool/main/libt/libthrust/libthrust-dev_1.17.2-2_all.deb:
      {size: 445120, sha256: 6dfec6791b9e7de6fa556555c9295ccab79efbf02793f78330c818cd84c260ff}
    pool/main/libc/libcudacxx/libcu++-dev_1.8.1-2_all.deb:
      {size: 553648, sha256: 76b27664a8b8c67b660c23056fe838080a8c6bf8725154805676f12d672b31c0}
  gds:
    pool/non-free/n/nvidia-cuda-toolkit/libcufile0_1.4.0.31~11.8.0-5~deb12u1_amd64.deb:
      {size: 463508, sha256: f66799a775303686d1a6690faed6cac675156d308972830127cfa6a9ae4aae8b}
    pool/non-free/n/nvidia-cuda-toolkit/libcufile-dev_1.4.0.31~11.8.0-5~deb12u1_amd64.deb:
      {size: 1111016, sha256: 11397e6e1401342629cd72e69a1021483cbcc198356f4351d08e4bd7961284a1}
    pool/non-free/n/nvidia-cuda-toolkit/gds-tools_1.4.0.31~11.8.0-5~deb12u1_amd64.deb:
      {size: 38676912, sha256: ea41517820124b0503865b0b913dc19f2929be2a8f6be7830ee3af4ee4e194ee}
