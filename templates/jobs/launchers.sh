{# Part of batch.sh. Programs on PATH, as a shell function alone is lost to `exec`, to sh and to Python's subprocess. #}
# Left to itself, a launcher would start a separate training on each node. This stands in for it, in any script too.
placed_launcher() {
    local name=${0##*/} place=() total=$((NNODES * NPROC_PER_NODE))
    PATH=${PATH//"${0%/*}:"/}
    unset -f deepspeed accelerate torchrun
    if [ "$name" = accelerate ] && [ "${1:-}" != launch ]; then exec "$name" "$@"; fi
{% if not job.own_launcher %}
    if [[ " $* " =~ \ --(node.rank|machine.rank|hostfile|standalone|rdzv|num.processes|help) ]]; then exec "$name" "$@"; fi
    if [ "$NPROC_PER_NODE" -gt 1 ]; then
        echo "cudakiln: each rank called $name, which starts ranks itself. Write the job with --launch node." >&2
        exit 2
    fi
    export PET_NODE_RANK=$NODE_RANK PET_NNODES=$NNODES PET_MASTER_ADDR=$MASTER_ADDR PET_MASTER_PORT=$MASTER_PORT
{% endif %}
    if [ "$name" = deepspeed ]; then
        place=(--master_port "$MASTER_PORT")
        if [ "$NNODES" -gt 1 ]; then
            seq -f "node%g slots=$NPROC_PER_NODE" "$NNODES" > "${0%/*}/hosts"
            place+=(--no_ssh --hostfile "${0%/*}/hosts" --node_rank "$NODE_RANK" --master_addr "$MASTER_ADDR")
        fi
    elif [ "$name" = accelerate ]; then
        place=("$1" --num_machines "$NNODES" --machine_rank "$NODE_RANK" --num_processes "$total"
            --main_process_ip "$MASTER_ADDR" --main_process_port "$MASTER_PORT" --deepspeed_multinode_launcher standard)
        shift
        # With no configuration, and one GPU on a node, Accelerate would start a single process.
        local chosen=' --(config.file|multi.gpu|cpu|use.deepspeed|use.fsdp|use.megatron.lm)[ =]'
        local saved=${HF_HOME:-${XDG_CACHE_HOME:-$HOME/.cache}/huggingface}/accelerate/default_config.yaml
        if ! [[ " $* " =~ $chosen || -e $saved ]] && [ "$total" -gt 1 ]; then place+=(--multi_gpu); fi
    fi
    exec "$name" "${place[@]}" "$@"
}
put_launchers_on_path() {
    local folder name
    # A node may let no program run from its /tmp.
    for folder in "${TMPDIR:-/tmp}" /tmp /dev/shm "$PWD"; do
        CUDAKILN_LAUNCHERS=$(mktemp -d "$folder/.cudakiln-launchers.XXXXXX" 2> /dev/null) || continue
        printf '#!/bin/bash\n%s\nplaced_launcher "$@"\n' "$(declare -f placed_launcher)" > "$CUDAKILN_LAUNCHERS/any"
        if chmod +x "$CUDAKILN_LAUNCHERS/any" && [ -x "$CUDAKILN_LAUNCHERS/any" ]; then break; fi
        rm -r "$CUDAKILN_LAUNCHERS"
    done
    if [ ! -x "$CUDAKILN_LAUNCHERS/any" ]; then echo "cudakiln: no folder here lets a program run. Set TMPDIR." >&2; exit 1; fi
    for name in deepspeed accelerate{{ "" if job.own_launcher else " torchrun" }}; do
        type -P "$name" > /dev/null || continue
        ln -s any "$CUDAKILN_LAUNCHERS/$name"
        # For a script that puts another folder first on PATH.
        eval "$name() { \"\$CUDAKILN_LAUNCHERS/$name\" \"\$@\"; }; export -f $name"
    done
    export CUDAKILN_LAUNCHERS PATH=$CUDAKILN_LAUNCHERS:$PATH
}
setup+="$(declare -f placed_launcher put_launchers_on_path)"$'\nput_launchers_on_path\n'
