#!/bin/bash
{% for option, value in directives.items() if value %}
#SBATCH --{{ option }}={{ value }}
{% endfor %}
{% if job.warning_seconds %}
#SBATCH --requeue
{% endif %}
# Written by `cudakiln job`.{% if job.gpus %} The image needs {{ needs }}.{% endif %}

# shellcheck disable=SC1003,SC2016
{% if job.modules %}
{{ shared.load_modules() }}
{% endif %}
set -euo pipefail

{{ shared.find_image() }}
{% if kept %}
# This script names one build, which is kept for {{ kept.days }} days after each start.
touch -d '{{ kept.days - 1 }} days' -- {{ kept.claim | string | quote }} 2> /dev/null || true
{% endif %}

{{ shared.run_in(job.gpus > 0) }}

# launch TASKS_PER_NODE CPUS_PER_TASK COMMAND...
launch() {
    srun --export=ALL --kill-on-bad-exit=1{{ " --mpi=" ~ mpi if mpi else "" }} \
        --ntasks=$((NNODES * $1)) --ntasks-per-node="$1" --cpus-per-task="$2" \
        bash -c "$(declare -f run_in)"'; run_in "$@"' bash "$image" "${@:3}"
}

# The ranks meet on the first node. Its name in Slurm need not be a name in DNS.
first=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | sed -n 1p)
MASTER_ADDR=$(scontrol show node "$first" | sed -n 's/.*NodeAddr=\([^ ]*\).*/\1/p') || true
export MASTER_ADDR=${MASTER_ADDR:-$first} MASTER_PORT=$((20000 + SLURM_JOB_ID % 9000))
export NNODES=$SLURM_JOB_NUM_NODES NPROC_PER_NODE=${SLURM_NTASKS_PER_NODE:-{{ job.ranks }}}
cpus=${SLURM_CPUS_PER_TASK:-{{ job.cpus }}}
export OMP_NUM_THREADS=${OMP_NUM_THREADS:-$cpus}
unset RANK WORLD_SIZE LOCAL_RANK LOCAL_WORLD_SIZE
{% if record.get("mpi") %}
# Each rank has a user namespace of its own, and so may not read another's memory or open its files through /proc.
export OMPI_MCA_smsc=${OMPI_MCA_smsc:-^cma} MPIR_CVAR_CH4_CMA_ENABLE=${MPIR_CVAR_CH4_CMA_ENABLE:-0}
export UCX_TLS=${UCX_TLS:-^cma} UCX_POSIX_USE_PROC_LINK=${UCX_POSIX_USE_PROC_LINK:-n}
{% endif %}

# What depends on the node is checked first. An older image ignores the variable, and runs all its quick checks.
launch "$NPROC_PER_NODE" "$cpus" env CUDAKILN_PREFLIGHT=1 test_cuda --quick{{ " --require-gpu" if job.gpus else "" }}

{% if job.own_launcher %}
# The command runs once a node, and starts that node's ranks. torchrun takes its defaults from the PET_ variables.
setup='export NODE_RANK=$SLURM_PROCID PET_NODE_RANK=$SLURM_PROCID PET_NNODES=$NNODES PET_NPROC_PER_NODE=$NPROC_PER_NODE
export PET_MASTER_ADDR=$MASTER_ADDR PET_MASTER_PORT=$MASTER_PORT
{% if "deepspeed" in record.frameworks %}
deepspeed() {
    local hosts=() status=0 file
    file=$(mktemp)
    printf "node%s slots=$NPROC_PER_NODE\n" $(seq "$NNODES") > "$file"
    if [ "$NNODES" -gt 1 ]; then hosts=(--no_ssh --hostfile "$file" --node_rank "$NODE_RANK" --master_addr "$MASTER_ADDR"); fi
    command deepspeed "${hosts[@]}" --master_port "$MASTER_PORT" "$@" || status=$?
    rm "$file"
    return $status
}
export -f deepspeed
{% endif %}
{% if "accelerate" in job.command or not job.launcher %}
accelerate() {
    if [ "${1:-}" != launch ]; then command accelerate "$@"; return; fi
    shift
    local place=(--num_machines "$NNODES" --machine_rank "$NODE_RANK" --num_processes $((NNODES * NPROC_PER_NODE))
        --main_process_ip "$MASTER_ADDR" --main_process_port "$MASTER_PORT" --deepspeed_multinode_launcher standard)
    # With no configuration, and one GPU on a node, Accelerate would start a single process.
    local chosen=" --(config.file|multi.gpu|cpu|use.deepspeed|use.fsdp|use.megatron.lm)[ =]"
    local saved=${HF_HOME:-${XDG_CACHE_HOME:-$HOME/.cache}/huggingface}/accelerate/default_config.yaml
    if ! [[ " $* " =~ $chosen || -e $saved ]] && [ $((NNODES * NPROC_PER_NODE)) -gt 1 ]; then place+=(--multi_gpu); fi
    command accelerate launch "${place[@]}" "$@"
}
export -f accelerate
{% endif %}
{% if job.launcher == "mpirun" %}
# mpirun starts the ranks of this node itself, and must not take srun for their launcher.
unset "${!PMIX_@}" "${!PMI_@}" SLURM_JOBID SLURM_NODELIST
export HYDRA_LAUNCHER=fork HYDRA_RMK=user
{% endif %}
'
{% else %}
# The command runs once a rank, with the variables that torchrun would set.
setup='export RANK=$SLURM_PROCID WORLD_SIZE=$SLURM_STEP_NUM_TASKS NODE_RANK=$SLURM_NODEID
export LOCAL_RANK=$SLURM_LOCALID LOCAL_WORLD_SIZE=$NPROC_PER_NODE
'
{% endif %}
command={{ job.command | quote }}
{% set shape = '1 $((NPROC_PER_NODE * cpus))' if job.own_launcher else '"$NPROC_PER_NODE" "$cpus"' %}
{% if job.warning_seconds %}

{% include "jobs/requeue.sh" %}
{% else %}
launch {{ shape }} bash -ec "$setup$command"
{% endif %}
