# What a package's own metadata leaves out. `lock` judges a package that is not here by its metadata alone.
# The key is the name on PyPI. probes.yaml has the test of each.
#
# source        where these facts are from
# names         what else people call it
# variants      by CUDA major, the name that it is published under. A name with no CUDA in it gets the image's variant
# cuda          by CUDA major, the releases on PyPI that are built for it. A major that is missing has none
# any_major     it may be installed beside another major's CUDA, as it is only loaded where it fits
# cpu           its variants with no GPU code. One that the user names stays
# needs         by CUDA major, or for `all`, what it loads without asking for it; {major} is filled in
# cudnn         by major of cuDNN, the releases that load it. Where the frameworks have another, conda's is added
# torch         for each range of torch, the releases that go with it
# any_torch     its releases with no compiled code, which are all that goes with a torch that has no range above
# torch_extra   it turns torch off unless its `torch` extra accepts it. Every package that the user names is held to that
# same_version  the package whose version it must have
# compiles      PyPI has only its source, which is compiled against torch
# switches      variables without which its build leaves out its kernels, or downloads a wheel. The spec's own win
# kernels_from  its first release that is meant to be built with its kernels
# slow          how long that takes, where it is more than minutes
# loaded_by     all the modules that load it without asking for it. An export's is compiled only for them or for its own
# prebuilt      where its makers publish wheels: `github` is a repository whose releases have them, `pyg` is PyG's index
# wheels        what the names of those wheels leave out. For some `releases`: the `torch` and the `cuda` majors that
#               they are built for, the `glibc` that they need, and in `new_abi_for` the torch whose wheels for CUDA 12
#               have the C++11 ABI whatever their names say. From each tag's .github/workflows/publish.yml
# tags          by version, a later tag that holds its wheels
# same_cuda     it compiles only with the nvcc of torch's own CUDA release
# git           its repository, if PyPI does not have it
# repository    the name of its repository, where that is not its own
# conda         its names on conda-forge, which has builds with and without CUDA. A CUDA build is taken
# conda_names   what conda calls it, where that is not PyPI's name
# from_pypi     conda's build would bring a second copy of a framework, so a project's file gets PyPI's
# chosen_by_torch  PyPI's torch may want one release, where conda's takes any. An export's pin of it is only preferred
# oldest        the oldest compute capability that it runs on
# system        by package manager, the distribution's packages with libraries that its wheel loads and does not hold
# or_conda      conda's package with those libraries, for a package manager that `system` leaves out

# Serving

vllm:
  source: https://docs.vllm.ai/en/latest/getting_started/installation/gpu.html, and the torch that each wheel pins
  cuda: {11: <0.2.2, 12: ">=0.2.2,<0.20", 13: ">=0.20"}
  oldest: 7.0
sglang:
  source: https://docs.sglang.ai/get_started/install.html, and the cuda-python that each wheel asks for
  cuda: {12: <0.5.11, 13: ">=0.5.11"}
  oldest: 7.5
sgl-kernel:
  source: the sglang releases that pin it
  cuda: {12: ""}
sglang-kernel:
  source: the sglang releases that pin it
  cuda: {12: <0.4.2, 13: ">=0.4.2"}
lmdeploy:
  source: its wheels' metadata
  cuda: {11: <0.3, 12: ">=0.3"}
ctranslate2:
  source: https://github.com/OpenNMT/CTranslate2/blob/master/CHANGELOG.md, 4.0.0 and 4.5.0
  cuda: {11: <4, 12: ">=4"}
  needs: {all: ["nvidia-cublas-cu{major}", "nvidia-cudnn-cu{major}"]}
  cudnn: {8: <4.5, 9: ">=4.5"}
onnxruntime-gpu:
  source: https://onnxruntime.ai/docs/execution-providers/CUDA-ExecutionProvider.html, and the `cuda` extra of each wheel
  cuda: {11: <1.19, 12: ">=1.19,<1.27", 13: ">=1.27"}
  cpu: [onnxruntime]
  needs:
    11: [nvidia-cudnn-cu11<9]
    12: &onnxruntime ["cuda-toolkit[cublas,cudart,cufft,curand,nvrtc]", "nvidia-cudnn-cu{major}>=9,<10"]
    13: *onnxruntime
tensorrt:
  source: https://docs.nvidia.com/deeplearning/tensorrt/latest/installing-tensorrt/installing.html
  variants: {11: tensorrt-cu11, 12: tensorrt-cu12, 13: tensorrt-cu13}
  oldest: 7.5

# Kernels for torch

flash-attn:
  source: https://github.com/Dao-AILab/flash-attention, README.md and setup.py
  names: [flash-attention]
  repository: flash-attention
  from_pypi: yes
  compiles: yes
  switches: {FLASH_ATTENTION_FORCE_BUILD: "TRUE"}
  slow: hours
  prebuilt: {github: Dao-AILab/flash-attention}
  wheels:
    # glibc: https://github.com/Dao-AILab/flash-attention/issues/1762. The ABI: its issues 1717 and 1783.
    - {releases: ">=2.8", torch: ">=2.4", cuda: [12, 13], glibc: 2.32, new_abi_for: ">=2.6"}
    - {releases: ">=2.7.4,<2.8", torch: ">=2.2,<2.7", cuda: [12]}
    - {releases: ">=2.7.4,<2.8", torch: ">=2.7", cuda: [12], glibc: 2.32}
    - {releases: ">=2.7,<2.7.4", torch: ">=2.1,<2.7"}
    - {releases: ">=2.6,<2.7", torch: ">=2.0,<2.5"}
    - {releases: <2.6, torch: <2.5}
  conda: [flash-attn]
  oldest: 8.0
flashinfer-python:
  source: https://docs.flashinfer.ai/installation.html
  names: [flashinfer]
  cuda: {12: "", 13: ""}
  oldest: 7.5
xformers:
  source: each wheel names its torch, but 0.0.35 takes any from 2.10 on, and links CUDA 12's runtime
  cuda: {11: <0.0.35, 12: "", 13: "!=0.0.35"}
  from_pypi: yes
bitsandbytes:
  source: https://huggingface.co/docs/bitsandbytes/main/en/installation; a wheel has a library for each CUDA release
  cuda: {11: "", 12: ">=0.39", 13: ">=0.48"}
transformer-engine:
  source: https://github.com/NVIDIA/TransformerEngine#installation
  cuda: {12: "", 13: ">=2.9"}
  oldest: 8.0
transformer-engine-core:
  source: transformer_engine/pytorch/setup.py, which asks for the variant of the torch that it is built with
  variants: {12: transformer-engine-cu12, 13: transformer-engine-cu13}
transformer-engine-torch:
  source: https://github.com/NVIDIA/TransformerEngine, transformer_engine/pytorch/setup.py
  compiles: yes
  switches: {NVTE_PYTORCH_FORCE_BUILD: "TRUE"}
apex:
  source: https://github.com/NVIDIA/apex#installation; PyPI's package of that name is something else
  names: [nvidia-apex]
  compiles: yes
  switches: {APEX_CPP_EXT: "1", APEX_CUDA_EXT: "1"}
  slow: about an hour
  same_cuda: yes
  git: https://github.com/NVIDIA/apex
  conda: [nvidia-apex]
mamba-ssm:
  source: https://github.com/state-spaces/mamba, setup.py
  compiles: yes
  switches: {MAMBA_FORCE_BUILD: "TRUE", MAMBA_KEEP_CUDA_BUILD: "TRUE"}
  slow: about an hour
  prebuilt: {github: state-spaces/mamba}
  wheels:
    - {releases: ">=2.3.1", torch: ">=2.6", glibc: 2.32, new_abi_for: ">=2.6"}
    - {releases: ">=2.2.5,<2.3.1", torch: ">=2.4", glibc: 2.32, new_abi_for: ">=2.6"}
    - {releases: ">=2.2.3,<2.2.5", torch: ">=2.1,<2.7"}
    - {releases: ">=2.1,<2.2.3", torch: ">=2.0,<2.5"}
    - {releases: <2.1, torch: <2.5}
  repository: mamba
  conda: [mamba-ssm]
causal-conv1d:
  source: https://github.com/Dao-AILab/causal-conv1d, setup.py
  compiles: yes
  switches: {CAUSAL_CONV1D_FORCE_BUILD: "TRUE"}
  prebuilt: {github: Dao-AILab/causal-conv1d}
  wheels:
    - {releases: ">=1.6.1", torch: ">=2.6", glibc: 2.32, new_abi_for: ">=2.6"}
    - {releases: ">=1.5.1,<1.6.1", torch: ">=2.4", glibc: 2.32, new_abi_for: ">=2.6"}
    - {releases: ">=1.5,<1.5.1", torch: ">=2.1,<2.7"}
    - {releases: <1.5, torch: <2.5}
  tags: {1.6.1: v1.6.1.post4}
  conda: [causal-conv1d]
torch-scatter:
  source: &pyg https://pytorch-geometric.readthedocs.io/en/latest/install/installation.html
  compiles: yes
  prebuilt: {pyg: whl}
  # glibc: https://github.com/pyg-team/pytorch_geometric/issues/10448 and /8217, https://github.com/pyg-team/pyg-lib/issues/548
  wheels: &pyg-wheels [{torch: <2.7}, {torch: ">=2.7", glibc: 2.33}]
  loaded_by: &graphs [torch_geometric, torch_sparse, ogb]
  repository: pytorch_scatter
  conda: [pytorch_scatter]
  from_pypi: yes
torch-sparse:
  {source: *pyg, compiles: yes, prebuilt: {pyg: whl}, repository: pytorch_sparse, conda: [pytorch_sparse],
   from_pypi: yes, loaded_by: *graphs,
   wheels: &with-metis [{torch: <2.1}, {torch: ">=2.1,<2.7", glibc: 2.29}, {torch: ">=2.7", glibc: 2.33}]}
torch-cluster:
  {source: *pyg, compiles: yes, prebuilt: {pyg: whl}, repository: pytorch_cluster, conda: [pytorch_cluster],
   from_pypi: yes, loaded_by: *graphs, wheels: *pyg-wheels}
torch-spline-conv:
  {source: *pyg, compiles: yes, prebuilt: {pyg: whl}, repository: pytorch_spline_conv, conda: [pytorch_spline_conv],
   from_pypi: yes, loaded_by: *graphs, wheels: *pyg-wheels}
pyg-lib:
  source: *pyg
  compiles: yes
  prebuilt: {pyg: whl}
  wheels: *with-metis
  git: https://github.com/pyg-team/pyg-lib
  conda: [pyg-lib]
pytorch3d:
  source: https://github.com/facebookresearch/pytorch3d/blob/main/INSTALL.md; PyPI has no wheels for Linux
  compiles: yes
  loaded_by: []
  git: https://github.com/facebookresearch/pytorch3d
  conda: [pytorch3d]
detectron2:
  source: https://detectron2.readthedocs.io/en/latest/tutorials/install.html
  compiles: yes
  git: https://github.com/facebookresearch/detectron2
mmcv:
  source: https://mmcv.readthedocs.io/en/latest/get_started/build.html
  compiles: yes
  loaded_by: &openmmlab [mmaction, mmagic, mmcls, mmdet, mmdet3d, mmedit, mmengine, mmocr, mmpose, mmpretrain, mmseg]
  # Until then mmcv-full had them.
  kernels_from: 2.0
  cpu: [mmcv-lite]
spconv:
  source: https://github.com/traveller59/spconv#install
  variants: {11: spconv-cu118, 12: spconv-cu126}
mmcv-full: {source: &setup its setup.py, compiles: yes, loaded_by: *openmmlab}
openfold: {source: *setup, compiles: yes}
minkowskiengine: {source: *setup, compiles: yes}
tinycudann: {source: *setup, compiles: yes, repository: tiny-cuda-nn}
diff-gaussian-rasterization: {source: *setup, compiles: yes}
simple-knn: {source: *setup, compiles: yes}
grouped-gemm: {source: *setup, compiles: yes}
torchao:
  source: the libcudart that each wheel's extensions need
  cuda: {11: "", 12: <0.17, 13: ""}
transformers:
  source: its `torch` extra, which names the oldest torch that it does not disable
  torch_extra: yes
nvidia-cutlass-dsl:
  source: https://docs.nvidia.com/cutlass/latest/media/docs/pythonDSL/quick_start.html
  needs: {13: ["nvidia-cutlass-dsl[cu13]"]}
nvidia-cutlass-dsl-libs-cu12:
  source: the metadata of nvidia-cutlass-dsl, which installs it for either major
  any_major: yes
cuequivariance-ops-torch:
  source: https://docs.nvidia.com/cuda/cuequivariance/
  variants: {11: cuequivariance-ops-torch-cu11, 12: cuequivariance-ops-torch-cu12, 13: cuequivariance-ops-torch-cu13}
nvidia-dali:
  source: https://docs.nvidia.com/deeplearning/dali/user-guide/docs/installation.html
  variants: {11: nvidia-dali-cuda110, 12: nvidia-dali-cuda120, 13: nvidia-dali-cuda130}

# Research code that only its repository has. An environment's export lists it as if PyPI did.

clip:
  source: https://github.com/openai/CLIP#usage; PyPI's package of that name is a clipboard tool
  git: https://github.com/openai/CLIP
dassl:
  source: https://github.com/KaiyangZhou/Dassl.pytorch#installation
  git: https://github.com/KaiyangZhou/Dassl.pytorch
  repository: dassl-pytorch
nvdiffrast:
  source: https://nvlabs.github.io/nvdiffrast/#installation
  git: https://github.com/NVlabs/nvdiffrast

# torch's companions

torchvision:
  source: &companion the torch that each wheel names. A few name none, or only the oldest
  repository: vision
  conda_names: [torchvision-cpu]
  from_pypi: yes
  torch:
    ==1.9.*: ==0.10.*
    ==1.10.*: ==0.11.*
    ==1.11.*: ==0.12.*
    ==1.12.*: ==0.13.*
    ==1.13.*: ==0.14.*
    ==2.0.*: ==0.15.*
    ==2.1.*: ==0.16.*
    ==2.2.*: ==0.17.*
    ==2.3.*: ==0.18.*
    ==2.4.*: ==0.19.*
    ==2.5.*: ==0.20.*
    ==2.6.*: ==0.21.*
    ==2.7.*: ==0.22.*
    ==2.8.*: ==0.23.*
    ==2.9.*: ==0.24.*
    ==2.10.*: ==0.25.*
    ==2.11.*: ==0.26.*
    ==2.12.*: ==0.27.*
    ==2.13.*: ==0.28.*
    ">=2.14": ">=0.29"
torchaudio:
  source: *companion
  repository: audio
  from_pypi: yes
  torch:
    ==1.9.*: ==0.9.*
    ==1.10.*: ==0.10.*
    ==1.11.*: ==0.11.*
    ==1.12.*: ==0.12.*
    ==1.13.*: ==0.13.*
    ==2.0.*: ==2.0.*
    ==2.1.*: ==2.1.*
    ==2.2.*: ==2.2.*
    ==2.3.*: ==2.3.*
    ==2.4.*: ==2.4.*
    ==2.5.*: ==2.5.*
    ==2.6.*: ==2.6.*
    ==2.7.*: ==2.7.*
    ==2.8.*: ==2.8.*
    ==2.9.*: ==2.9.*
    ==2.10.*: ==2.10.*
    ">=2.11": ">=2.11"
torchtext:
  source: https://github.com/pytorch/text#installation. It ended with torch 2.3, and does not load beside a later one
  repository: text
  from_pypi: yes
  any_torch: <0.7
  torch:
    ==1.9.*: ==0.10.*
    ==1.10.*: ==0.11.*
    ==1.11.*: ==0.12.*
    ==1.12.*: ==0.13.*
    ==1.13.*: ==0.14.*
    ==2.0.*: ==0.15.*
    ==2.1.*: ==0.16.*
    ==2.2.*: ==0.17.*
    ==2.3.*: ==0.18.*
torchcodec:
  source: https://github.com/meta-pytorch/torchcodec#installing-torchcodec, the table of versions
  from_pypi: yes
  # Rocky has no FFmpeg, and that of EPEL 9 can't decode H.264. Every release of torchcodec loads 4 to 7.
  system: {apt: [ffmpeg]}
  or_conda: ffmpeg >=4,<8
  torch:
    <2.4: <0
    ==2.4.*: ==0.0.*
    ==2.5.*: ==0.1.*
    ==2.6.*: ==0.2.*
    ==2.7.*: ">=0.3,<0.6"
    ==2.8.*: ">=0.6,<0.8"
    ==2.9.*: ">=0.8,<0.10"
    ==2.10.*: ==0.10.*
    ">=2.11": ">=0.11"

# Arrays and data

cupy:
  source: https://docs.cupy.dev/en/stable/install.html
  variants: {11: cupy-cuda11x, 12: cupy-cuda12x, 13: cupy-cuda13x}
  needs: {12: &math ["cuda-toolkit[cublas,cudart,cufft,curand,cusolver,cusparse,nvrtc]"], 13: *math}
numba-cuda:
  source: https://nvidia.github.io/numba-cuda/user/installation.html
  needs: {12: &numba ["numba-cuda[cu{major}]"], 13: *numba}
cudf:
  source: &rapids https://docs.rapids.ai/install/
  variants: {11: cudf-cu11, 12: cudf-cu12, 13: cudf-cu13}
  oldest: 7.0
dask-cudf: {source: *rapids, oldest: 7.0, variants: {11: dask-cudf-cu11, 12: dask-cudf-cu12, 13: dask-cudf-cu13}}
cuml: {source: *rapids, oldest: 7.0, variants: {11: cuml-cu11, 12: cuml-cu12, 13: cuml-cu13}}
cugraph: {source: *rapids, oldest: 7.0, variants: {11: cugraph-cu11, 12: cugraph-cu12, 13: cugraph-cu13}}
cuvs: {source: *rapids, oldest: 7.0, variants: {11: cuvs-cu11, 12: cuvs-cu12, 13: cuvs-cu13}}
rmm: {source: *rapids, oldest: 7.0, variants: {11: rmm-cu11, 12: rmm-cu12, 13: rmm-cu13}}
kvikio: {source: *rapids, oldest: 7.0, variants: {11: kvikio-cu11, 12: kvikio-cu12, 13: kvikio-cu13}}
cucim: {source: *rapids, oldest: 7.0, variants: {11: cucim-cu11, 12: cucim-cu12, 13: cucim-cu13}}
cuquantum-python:
  source: https://docs.nvidia.com/cuda/cuquantum/latest/getting-started/index.html
  variants: {11: cuquantum-python-cu11, 12: cuquantum-python-cu12, 13: cuquantum-python-cu13}
faiss-gpu:
  source: https://github.com/facebookresearch/faiss/blob/main/INSTALL.md, and the wheels' metadata
  names: [faiss]
  cuda: {11: <1.8, 12: ">=1.8"}
  cpu: [faiss-cpu]
  conda: [faiss, libfaiss]
xgboost:
  source: https://xgboost.readthedocs.io/en/stable/install.html; each wheel names the NCCL of its CUDA
  cpu: [xgboost-cpu]
  conda: [xgboost, py-xgboost, libxgboost]
paddlepaddle-gpu:
  source: https://www.paddlepaddle.org.cn/documentation/docs/en/install/pip/linux-pip_en.html
  cuda: {11: ""}
  cpu: [paddlepaddle]
tensorflow:
  source: https://www.tensorflow.org/install/pip; frameworks.yaml has its builds
  cpu: [tensorflow-cpu]

# Images

opencv-python:
  source: &wheel the libraries that the files in its wheel name as needed
  conda_names: [py-opencv]
  system: &opencv
    apt: [libgl1, libglib2.0-0, libsm6, libxext6]
    dnf: [libglvnd-glx, glib2, libSM, libXext]
opencv-contrib-python: {source: *wheel, system: *opencv}

# Qt. Without these libraries, what uses Qt says only that it finds no bindings.

pyqt5:
  source: *wheel
  system: &qt5
    apt: [libgl1, libglib2.0-0, libdbus-1-3]
    dnf: [libglvnd-glx, glib2, dbus-libs]
pyside2: {source: PyQt5's wheel holds the same Qt, system: *qt5}
pyqt6:
  source: *wheel
  system: &qt6
    apt: [libgl1, libegl1, libglib2.0-0, libdbus-1-3, libfontconfig1, libxkbcommon0]
    dnf: [libglvnd-glx, libglvnd-egl, glib2, dbus-libs, fontconfig, libxkbcommon]
pyside6-essentials: {source: *wheel, system: *qt6}

# Simulation

openmm-cuda:
  source: the metadata of openmm 8.2 and 8.3, which take a plug-in of any version
  variants: {12: openmm-cuda-12, 13: openmm-cuda-13}
  same_version: openmm
gromacs:
  source: https://github.com/conda-forge/gromacs-feedstock
  conda: [gromacs]
lammps:
  source: https://github.com/conda-forge/lammps-feedstock
  conda: [lammps]
hoomd:
  source: https://github.com/conda-forge/hoomd-feedstock
  conda: [hoomd]
ambertools:
  source: https://github.com/conda-forge/ambertools-feedstock
  conda: [ambertools]

# Packages that run on a framework. Their conda recipes are the source.

torchdata: {from_pypi: yes}
torchmetrics: {from_pypi: yes}
torchinfo: {from_pypi: yes}
pytorch-lightning: {from_pypi: yes}
lightning: {from_pypi: yes}
accelerate: {from_pypi: yes}
peft: {from_pypi: yes}
timm: {from_pypi: yes}
kornia: {from_pypi: yes}
captum: {from_pypi: yes}
gpytorch: {from_pypi: yes}
botorch: {from_pypi: yes}
e3nn: {from_pypi: yes}
sentence-transformers: {from_pypi: yes}
chex: {from_pypi: yes}
optax: {from_pypi: yes}
flax: {from_pypi: yes}
dm-haiku: {from_pypi: yes}
equinox: {from_pypi: yes}
numpyro: {from_pypi: yes}
keras: {from_pypi: yes}
tensorflow-cpu: {from_pypi: yes}
tensorflow-probability: {from_pypi: yes}
pytorch-ignite: {from_pypi: yes, conda_names: [ignite]}
torch-geometric: {from_pypi: yes, conda_names: [pyg, pytorch_geometric]}
sympy: {chosen_by_torch: yes}

# Packages that conda-forge names otherwise

torch: {conda_names: [pytorch], repository: pytorch}
msgpack: {conda_names: [msgpack-python]}
flatbuffers: {conda_names: [python-flatbuffers]}
tzdata: {conda_names: [python-tzdata]}
xxhash: {conda_names: [python-xxhash]}
fastjsonschema: {conda_names: [python-fastjsonschema]}
graphviz: {conda_names: [python-graphviz]}
tables: {conda_names: [pytables]}
brotli: {conda_names: [brotli-python]}
dask: {conda_names: [dask-core]}
