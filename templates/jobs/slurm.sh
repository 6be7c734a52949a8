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
{% if job.shares_mount %}

# Each node mounts the image once, for the preflight and all ranks. Before 22.05, that step would block the others.
export CUDAKILN_CONTAINER=$SLURM_JOB_ID-$RANDOM$RANDOM
if [[ $(srun --version) =~ ([0-9]+)\.([0-9]+) ]] && [ "${BASH_REMATCH[1]}${BASH_REMATCH[2]}" -ge 2205 ]; then
    coproc holders { launch_flags+=(--overlap); launch 1 $((NPROC_PER_NODE * cpus)) --hold 2> /dev/null; }
    # shellcheck disable=SC2154
    holding=$holders_PID to_holders=${holders[1]:-}
    # They end with their input.
    # shellcheck disable=SC2154
    trap 'if [ -n "$to_holders" ]; then exec {to_holders}>&-; fi; wait "$holding" || true; rm -f -- "${claim:-}" 2> /dev/null || true' EXIT
    for ((node = 0; node < NNODES; node++)); do read -r -t 120 -u "${holders[0]:-}" _ 2> /dev/null || break; done
fi
{% endif %}
{% endblock %}

{% block node_rank %}$SLURM_PROCID{% endblock %}

{% block ranks %}export RANK=$SLURM_PROCID WORLD_SIZE=$SLURM_STEP_NUM_TASKS NODE_RANK=$SLURM_NODEID
export LOCAL_RANK=$SLURM_LOCALID LOCAL_WORLD_SIZE=$NPROC_PER_NODE{% endblock %}
