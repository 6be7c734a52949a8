{% extends "jobs/batch.sh" %}

{% block start %}
cd -- "$PBS_O_WORKDIR"
{% endblock %}

{% block launch %}
# The ranks meet on the first node. A node may have several lines in the list.
mapfile -t hosts < <(awk '!seen[$1]++ { print $1 }' "$PBS_NODEFILE")
number=${PBS_JOBID%%[!0-9]*}
export MASTER_ADDR=${hosts[0]}{{ job.site.address_suffix or "" }} MASTER_PORT=$((20000 + (number + ${PBS_ARRAY_INDEX:-0}) % 9000))
export NNODES={{ '${#hosts[@]}' }} NPROC_PER_NODE={{ job.ranks }}
cpus={{ job.cpus }}
{% if job.nodes > 1 %}
if [ "$NNODES" -lt {{ job.nodes }} ]; then
    echo "cudakiln: PBS packed the job onto $NNODES node(s), where fewer ranks would start. Ask for whole nodes." >&2
    exit 1
fi
{% endif %}

# Not every launcher passes variables and quoted words on, so each task reads them from a private file.
{{ shared.private_folder() }}
# task FOLDER TASKS_PER_NODE NUMBER COMMAND...
task() {
    local folder=$1 each=$2 number=$3
    shift 3
    export CUDAKILN_TASK=$number CUDAKILN_LOCAL_TASK=$((number % each)) CUDAKILN_NODE=$((number / each))
    # The first node's GPUs are those that PBS gave this script. Their ids mean nothing on another node.
    if [[ $CUDAKILN_NODE == 0 && -n $first_gpus ]]; then
        export CUDA_VISIBLE_DEVICES=$first_gpus
    elif [[ $first_gpus == GPU-* && ${CUDA_VISIBLE_DEVICES:-} == "$first_gpus" ]]; then
        unset CUDA_VISIBLE_DEVICES
    fi
{% if job.site.launcher == "pbsdsh" %}
    # pbsdsh ends with 0 whatever its task did.
    (run_in "$image" "$@")
    echo $? > "$folder/status-$number"
{% else %}
{% if record.get("mpi") %}
    export PMI_SIZE=$((NNODES * each)) MPI_LOCALRANKID=$CUDAKILN_LOCAL_TASK MPI_LOCALNRANKS=$each
{% endif %}
    run_in "$image" "$@"
{% endif %}
}
# launch TASKS_PER_NODE CPUS_PER_TASK COMMAND...
launch() {
    local folder name first_gpus=${CUDA_VISIBLE_DEVICES:-}
    folder=$(mktemp -d "$private/step.XXXXXX")
    {
        for name in $(compgen -e); do
            case $name in
                PBS_NODENUM | PBS_TASKNUM | PBS_VNODENUM | PBS_MOMPORT | CUDA_VISIBLE_DEVICES | HOSTNAME | SHELLOPTS | BASHOPTS) ;;
                *) printf 'export %s=%q\n' "$name" "${!name}" ;;
            esac
        done
        printf 'image=%q first_gpus=%q\ncd -- %q || exit\n' "$image" "$first_gpus" "$PWD"
        declare -f run_in task
        printf 'task %q %q "%s"' "$folder" "$1" {{ {"pbsdsh": "'$1'", "pals": "'${PALS_RANKID:-$PMI_RANK}'", "openmpi": "'$OMPI_COMM_WORLD_RANK'"}[job.site.launcher] }}
        printf ' %q' "${@:3}"
    } > "$folder/task"
{% if job.site.launcher == "pals" %}
    mpiexec -n $((NNODES * $1)) --ppn "$1" --depth "$2" --cpu-bind depth /bin/bash "$folder/task"
{% elif job.site.launcher == "openmpi" %}
    mpirun -np $((NNODES * $1)) --map-by "ppr:$1:node" --bind-to none --hostfile "$PBS_NODEFILE" /bin/bash "$folder/task"
{% else %}
    local task line status
    for ((task = 0; task < NNODES * $1; task++)); do
        line=$(awk -v host="${hosts[task / $1]}" '$1 == host { print NR - 1; exit }' "$PBS_NODEFILE")
        {
            pbsdsh -n "$line" -- /bin/bash "$folder/task" "$task" || true
            status=$(cat "$folder/status-$task" || echo 1)
            if [ "$status" != 0 ]; then ln -s "$status" "$folder/failed" 2> /dev/null; fi
        } &
    done
    # One task's failure ends the job, and PBS then ends the rest.
    while [ -n "$(jobs -rp)" ] && [ ! -L "$folder/failed" ]; do sleep 1; done
    return "$(readlink "$folder/failed" || echo 0)"
{% endif %}
}
{% endblock %}

{# An image's MPI must see the launcher's own variables. #}
{% block before_preflight %}{% if not mpi %}bash -c '{{ self.ranks() }}; exec "$@"' bash {% endif %}{% endblock %}

{% block node_rank %}$CUDAKILN_NODE{% endblock %}

{% block ranks %}export RANK=$CUDAKILN_TASK WORLD_SIZE=$((NNODES * NPROC_PER_NODE)) NODE_RANK=$CUDAKILN_NODE
export LOCAL_RANK=$CUDAKILN_LOCAL_TASK LOCAL_WORLD_SIZE=$NPROC_PER_NODE{% endblock %}
