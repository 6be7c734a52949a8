{% extends "jobs/batch.sh" %}

{% block start %}
launch_flags=()
{% endblock %}

{% block launch %}
# launch TASKS_PER_NODE CPUS_PER_TASK COMMAND...
launch() {
    # With these, srun would warn that a task asks for more CPUs than the job's own.
    env -u SLURM_CPUS_PER_TASK -u SLURM_TRES_PER_TASK \
        srun --export=ALL --kill-on-bad-exit=1{{ " --mpi=" ~ mpi if mpi else "" }} ${launch_flags[@]+"${launch_flags[@]}"} \
        --ntasks=$((NNODES * $1)) --ntasks-per-node="$1" --cpus-per-task="$2" \
        /bin/bash -c "$(declare -f run_in)"'; run_in "$@"' bash "$image" "${@:3}"
}

# The ranks meet on the first node. Its name in Slurm need not be a name in DNS.
first=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | sed -n 1p)
{% if job.site.address_suffix %}
MASTER_ADDR=${first}{{ job.site.address_suffix }}
{% else %}
MASTER_ADDR=$(scontrol show node "$first" | sed -n 's/.*NodeAddr=\([^ ]*\).*/\1/p') || true
{% endif %}
export MASTER_ADDR=${MASTER_ADDR:-$first} MASTER_PORT=$((20000 + SLURM_JOB_ID % 9000))
export NNODES=$SLURM_JOB_NUM_NODES NPROC_PER_NODE=${SLURM_NTASKS_PER_NODE:-{{ job.ranks }}}
cpus=${SLURM_CPUS_PER_TASK:-{{ job.cpus }}}
{% endblock %}

{% block node_rank %}$SLURM_PROCID{% endblock %}

{% block ranks %}export RANK=$SLURM_PROCID WORLD_SIZE=$SLURM_STEP_NUM_TASKS NODE_RANK=$SLURM_NODEID
export LOCAL_RANK=$SLURM_LOCALID LOCAL_WORLD_SIZE=$NPROC_PER_NODE{% endblock %}
