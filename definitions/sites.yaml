# How each cluster wants its jobs written, for `target --site` and `job --site`. No entry has been run at its site.
# Where a source gives no share of a node, it is the published hardware divided by its GPUs.
# A target's `site` takes the same keys. Every key is optional.
#
# title, source     for messages; where the facts are from
# evidence          documents, for the site's own; users, where some of it is from its users' notes and scripts
# note              what `target` and `job` should tell its users
#
# gpus, arch        the cards and the CPU, for a target that is given nothing else
# gpu_counts        the numbers of GPUs that a job may ask of a node
# cpus_per_gpu      a GPU's share of its node; 4 by default
# memory_per_gpu    the same, such as 120G; 32G by default. none asks for no memory
#
# scheduler         slurm (the default), pbs or htcondor
# gpu_request       Slurm's gres (the default), gpus-per-node, or none where a job gets whole nodes
# gpu_type, partition, qos, constraint, time    the defaults of the options with these names. PBS's queue is `partition`
# queues            without `partition`, the first of these whose most `nodes` and `hours` allow the job
# needs             account or qos, where a job must name one; cpus, where it must ask for all of `cpus_per_gpu`
# directives        more lines for the header
# resources         PBS's -l lines. {cpus}, {gpus}, {ranks} and {memory} are a node's, and {total_cpus} and the like the
#                   job's. A part whose value is zero or none is left out
# account_flag      PBS's -A (the default) or -P
# launcher          what starts ranks under PBS: pbsdsh (the default), pals for Cray's mpiexec, or openmpi for mpirun
# address_suffix    added to the first node's name for MASTER_ADDR
#
# engine            apptainer (the default; also Singularity), pyxis, edf, podman-hpc or shifter
# staging           HTCondor takes an image under this folder as a file:// address
# engine_flags, module_paths, modules    the engine's own flags; folders for `module use`; modules to load
# binds             folders that a job sees, where the node has them. They may hold $VARIABLES
# variables         for the job. One that the user has exported wins
#
# fabric            one of fabrics.yaml
# plugin            how NCCL's plug-in for that fabric gets into a container:
#   default         true where the site documents that for containers. Otherwise it takes `--fabric on`
#   libraries       the host's, by path or by a name on its LD_LIBRARY_PATH. They come with all that they need
#   flags           for each engine that brings them in itself, its flags
#   annotations     the same for an environment file
#   wrapper         the same, as a program in the container that every command goes through
#   modules, variables    only for a job that uses the plug-in
#
# build             where an image can be built: login (the default), compute, or elsewhere
# build_directives  more lines for the header of a job that builds
# cache             where cudakiln's cache goes, as the home is small

abci:
  title: ABCI 3.0
  evidence: documents
  source: https://github.com/aistabci/abci-docs, v3/en/docs
  gpus: [H200]
  gpu_counts: [1, 2, 3, 4, 5, 6, 7, 8]
  cpus_per_gpu: 24
  memory_per_gpu: none
  scheduler: pbs
  partition: rt_HF
  time: 1:00:00
  needs: [account]
  account_flag: -P
  # The queue fixes the GPUs and the CPUs.
  resources: ["select={nodes}:mpiprocs={ranks}"]
  launcher: openmpi
  modules: [hpcx/2.20]
  binds: [/groups, $PBS_LOCALDIR]
  fabric: infiniband
  note: The queue rt_HF charges whole nodes. For one GPU, add --partition rt_HG.

alps:
  title: CSCS Alps
  evidence: documents
  source: https://github.com/eth-cscs/cscs-docs, software/container-engine and software/communication
  gpus: [GH200]
  arch: aarch64
  gpu_counts: [1, 2, 3, 4]
  cpus_per_gpu: 72
  memory_per_gpu: none
  gpu_request: gpus-per-node
  needs: [account]
  engine: edf
  binds: [$SCRATCH, /capstor, /iopsstor]
  fabric: slingshot
  plugin:
    default: true
    annotations: {com.hooks.aws_ofi_nccl.enabled: "true", com.hooks.aws_ofi_nccl.variant: cuda-dl}
    variables:
      NCCL_NET: AWS Libfabric
      NCCL_PROTO: ^LL128
      FI_CXI_DEFAULT_CQ_SIZE: 131072
      FI_CXI_DEFAULT_TX_SIZE: 16384
      FI_CXI_RX_MATCH_MODE: software
  build: compute
  cache: $SCRATCH/cudakiln-cache

aws:
  title: AWS ParallelCluster
  evidence: documents
  source: https://github.com/aws-samples/awsome-distributed-training, micro-benchmarks/nccl-tests
  # Slurm there does not schedule memory unless it is told to.
  memory_per_gpu: none
  gpu_request: gpus-per-node
  engine: pyxis
  binds: [/fsx]
  fabric: efa
  note: The job binds the node's EFA libraries; AWS's samples install them in the image. On a HyperPod that has no GRES, add --gpu-request none.

chtc:
  title: UW-Madison CHTC
  evidence: documents
  source: https://github.com/CHTC/chtc-website-source, apptainer-htc.md
  scheduler: htcondor
  staging: /staging
  build: compute
  note: Keep the image under /staging, and build only in an interactive job that has `+IsBuildJob = true`.

delta:
  title: NCSA Delta
  evidence: documents
  source: https://github.com/ncsa/Delta_doc
  gpus: [A100]
  gpu_counts: [1, 2, 3, 4]
  cpus_per_gpu: 16
  memory_per_gpu: 52G
  gpu_request: gpus-per-node
  partition: gpuA100x4
  needs: [account]
  binds: [/projects, /work]
  variables: {NCCL_SOCKET_IFNAME: hsn}
  fabric: slingshot
  plugin: {modules: [nccl]}

derecho:
  title: NCAR Derecho
  evidence: documents
  source: https://github.com/NCAR/HPC-Docs, pbs/job-scripts and containers
  gpus: [A100]
  gpu_counts: [1, 2, 3, 4]
  cpus_per_gpu: 16
  memory_per_gpu: none
  scheduler: pbs
  partition: main
  time: 1:00:00
  needs: [account]
  resources: ["select={nodes}:ncpus={cpus}:mpiprocs={ranks}:ngpus={gpus}:mem={memory}"]
  launcher: pals
  modules: [apptainer]
  binds: [/glade/work, /glade/campaign, /glade/derecho/scratch]
  variables: {NCCL_SOCKET_IFNAME: hsn}
  fabric: slingshot
  cache: /glade/derecho/scratch/$USER/cudakiln-cache
  note: NCAR names no NCCL plug-in. With --fabric on, give --module for one that puts libnccl-net.so on LD_LIBRARY_PATH.

fir:
  title: Alliance Fir
  evidence: documents
  source: https://docs.alliancecan.ca, Using GPUs with Slurm and Apptainer
  gpus: [H100]
  gpu_counts: [1, 2, 3, 4]
  cpus_per_gpu: 12
  gpu_request: gpus-per-node
  gpu_type: h100
  time: 1:00:00
  modules: [apptainer]
  binds: [/project, /scratch, $SLURM_TMPDIR]
  fabric: infiniband
  cache: $SCRATCH/cudakiln-cache

gadi:
  title: NCI Gadi
  evidence: users
  source: https://opus.nci.org.au, Queue Structure; users' scripts for -P, pbsdsh and the module
  gpus: [V100]
  gpu_counts: [1, 2, 3, 4]
  cpus_per_gpu: 12
  memory_per_gpu: 90G
  scheduler: pbs
  partition: gpuvolta
  time: 1:00:00
  needs: [account, cpus]
  account_flag: -P
  resources: ["ncpus={total_cpus}", "ngpus={total_gpus}", "mem={total_memory}"]
  modules: [singularity]
  binds: [/scratch, /g/data]
  fabric: infiniband
  build: elsewhere
  cache: /scratch/$PROJECT/$USER/cudakiln-cache
  note: A job of several nodes must ask for all 4 GPUs of each. Name other projects' folders with --directive='-l storage=gdata/PROJECT'.

isambard-ai:
  title: Isambard-AI
  evidence: documents
  source: https://docs.isambard.ac.uk, the guides to NCCL and containers
  gpus: [GH200]
  arch: aarch64
  gpu_counts: [1, 2, 3, 4]
  cpus_per_gpu: 72
  memory_per_gpu: none
  gpu_request: gpus-per-node
  binds: [$SCRATCH, $PROJECTDIR]
  variables: {NCCL_SOCKET_IFNAME: hsn}
  fabric: slingshot
  plugin:
    default: true
    modules: [brics/apptainer-multi-node]
    wrapper: /host/adapt.sh
    variables: {NCCL_NET: AWS Libfabric, FI_CXI_DEFAULT_CQ_SIZE: 131072}
  cache: $SCRATCH/cudakiln-cache

juwels:
  title: JUWELS Booster
  evidence: users
  source: users' scripts and course material; https://github.com/ecmwf/WeatherGenerator/issues/2190
  gpus: [A100]
  gpu_counts: [1, 2, 3, 4]
  cpus_per_gpu: 12
  memory_per_gpu: none
  partition: booster
  needs: [account]
  address_suffix: i
  binds: [/p/project, /p/project1, /p/scratch]
  variables: {NCCL_SOCKET_IFNAME: ib0, GLOO_SOCKET_IFNAME: ib0}
  fabric: infiniband
  cache: $SCRATCH/$USER/cudakiln-cache
  note: Apptainer runs only for members of the group `container`.

leonardo:
  title: CINECA Leonardo
  evidence: users
  source: two users' notes that cite https://docs.hpc.cineca.it
  gpus: [A100]
  gpu_counts: [1, 2, 3, 4]
  cpus_per_gpu: 8
  memory_per_gpu: 120G
  partition: boost_usr_prod
  needs: [account]
  binds: [$WORK, $CINECA_SCRATCH]
  fabric: infiniband
  build: elsewhere
  cache: $CINECA_SCRATCH/cudakiln-cache

marenostrum5:
  title: BSC MareNostrum 5
  evidence: users
  source: one user's notes, and a course's script
  gpus: [H100]
  gpu_counts: [1, 2, 3, 4]
  cpus_per_gpu: 20
  # Memory comes with the CPUs.
  memory_per_gpu: none
  needs: [account, qos, cpus]
  qos: acc_debug
  time: 1:00:00
  modules: [singularity]
  binds: [/gpfs/projects, /gpfs/scratch]
  fabric: infiniband
  build: elsewhere
  note: The QOS acc_debug is for short jobs. For others, give your project's with --qos.

mila:
  title: Mila
  evidence: documents
  source: https://github.com/mila-iqia/mila-docs
  modules: [singularity]
  binds: [$SCRATCH, $SLURM_TMPDIR]
  cache: $SCRATCH/cudakiln-cache

narval:
  title: Alliance Narval
  evidence: documents
  source: https://docs.alliancecan.ca, Using GPUs with Slurm and Apptainer
  gpus: [A100]
  gpu_counts: [1, 2, 3, 4]
  cpus_per_gpu: 12
  gpu_request: gpus-per-node
  gpu_type: a100
  time: 1:00:00
  modules: [apptainer]
  binds: [/project, /scratch, $SLURM_TMPDIR]
  fabric: infiniband
  cache: $SCRATCH/cudakiln-cache

perlmutter:
  title: NERSC Perlmutter
  evidence: users
  source: https://nersc.gitlab.io/development/containers, https://github.com/NERSC/podman-hpc; users' scripts for the header
  gpus: [A100]
  gpu_counts: [1, 2, 3, 4]
  cpus_per_gpu: 32
  memory_per_gpu: none
  gpu_request: gpus-per-node
  constraint: gpu
  qos: regular
  time: 1:00:00
  needs: [account]
  engine: shifter
  binds: [$PSCRATCH, $CFS]
  variables: {NCCL_SOCKET_IFNAME: hsn}
  fabric: slingshot
  plugin:
    default: true
    flags: {shifter: ["--module=gpu,nccl-plugin"], podman-hpc: [--nccl]}
    # For Apptainer, the files that Podman-HPC's module copies.
    libraries: [/global/common/software/nersc9/nccl/2.19/plugin/lib/libnccl-net.so]
  cache: $PSCRATCH/cudakiln-cache
  note: The QOS regular charges whole nodes. For one or two GPUs, add --qos shared.

polaris:
  title: ALCF Polaris
  evidence: documents
  source: https://github.com/argonne-lcf/user-guides, polaris/containers, running-jobs and libraries/nccl.md
  gpus: [A100]
  gpu_counts: [1, 2, 3, 4]
  cpus_per_gpu: 16
  memory_per_gpu: none
  scheduler: pbs
  queues:
    - {name: debug, nodes: 2, hours: 1}
    - {name: debug-scaling, nodes: 10, hours: 1}
    - {name: capacity, nodes: 4, hours: 168}
    - {name: preemptable, nodes: 9, hours: 72}
    - {name: prod, nodes: 496, hours: 24}
  time: 1:00:00
  needs: [account]
  resources: ["select={nodes}:system=polaris", place=scatter, "filesystems=home:eagle"]
  launcher: pals
  engine_flags: [--fakeroot]
  module_paths: [/soft/modulefiles]
  modules: [spack-pe-base, apptainer]
  binds: [/eagle, /lus/eagle, /local/scratch, /soft]
  variables:
    http_proxy: http://proxy.alcf.anl.gov:3128
    https_proxy: http://proxy.alcf.anl.gov:3128
  fabric: slingshot
  # Documented for the host alone. It has hung Megatron-DeepSpeed.
  plugin:
    libraries: [/soft/libraries/aws-ofi-nccl/v1.9.1-aws/lib/libnccl-net.so, /soft/libraries/hwloc/lib/libhwloc.so.*]
    variables: {NCCL_NET: AWS Libfabric, NCCL_COLLNET_ENABLE: 1, FI_CXI_DEFAULT_CQ_SIZE: 131072}
  build: compute
  build_directives: [-l singularity_fakeroot=true]

roihu:
  title: CSC Roihu
  evidence: documents
  source: https://github.com/CSCfi/csc-user-guide, systems-roihu.md and creating-job-scripts-roihu.md
  gpus: [GH200]
  arch: aarch64
  gpu_counts: [1, 2, 3, 4]
  cpus_per_gpu: 72
  memory_per_gpu: none
  gpu_type: gh200
  partition: gpumedium
  time: 1:00:00
  needs: [account]
  binds: [/projappl, /scratch]
  fabric: infiniband
  note: It has no user namespaces, so build with --plain, on the Arm login node.

rorqual:
  title: Alliance Rorqual
  evidence: documents
  source: https://docs.alliancecan.ca, Using GPUs with Slurm and Apptainer
  gpus: [H100]
  gpu_counts: [1, 2, 3, 4]
  cpus_per_gpu: 16
  gpu_request: gpus-per-node
  gpu_type: h100
  time: 1:00:00
  modules: [apptainer]
  binds: [/project, /scratch, $SLURM_TMPDIR]
  fabric: infiniband
  cache: $SCRATCH/cudakiln-cache

sherlock:
  title: Stanford Sherlock
  evidence: documents
  source: https://github.com/stanford-rc/www.sherlock.stanford.edu
  gpu_request: gpus-per-node
  partition: gpu
  binds: [$SCRATCH, $GROUP_HOME]
  fabric: infiniband
  cache: $SCRATCH/cudakiln-cache

superpod:
  title: A DGX SuperPOD
  evidence: documents
  source: https://github.com/NVIDIA/pyxis and https://github.com/NVIDIA/enroot; no one site's guide
  memory_per_gpu: none
  gpu_request: gpus-per-node
  engine: pyxis
  fabric: infiniband

trillium:
  title: Alliance Trillium
  evidence: documents
  source: https://docs.alliancecan.ca, Trillium Quickstart
  gpus: [H100]
  gpu_counts: [1, 4]
  cpus_per_gpu: 24
  memory_per_gpu: none
  gpu_request: gpus-per-node
  time: 1:00:00
  modules: [apptainer]
  binds: [$SCRATCH]
  fabric: infiniband
  cache: $SCRATCH/cudakiln-cache
  note: Submit from $SCRATCH, as the home is read-only in a job.

vista:
  title: TACC Vista
  evidence: documents
  source: https://github.com/TACC/TACC-Docs, hpc/vista.md and aiml/containers.md
  gpus: [GH200]
  arch: aarch64
  gpu_counts: [1]
  cpus_per_gpu: 72
  memory_per_gpu: none
  gpu_request: none
  partition: gh
  time: 1:00:00
  modules: [tacc-apptainer]
  binds: [$SCRATCH, $WORK]
  fabric: infiniband
  build: compute
  cache: $SCRATCH/cudakiln-cache
