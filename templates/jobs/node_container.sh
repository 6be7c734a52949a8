{# Part of `run_in`. One task on each node holds an instance, and the ranks join it if it is there. #}
local held=/tmp/cudakiln-$CUDAKILN_CONTAINER-${SLURMD_NODENAME:-}
if [ "$1" = --hold ]; then
    if mkdir -m 700 -- "$held"; then
        export APPTAINER_CONFIGDIR=$held
        trap '"$engine" --quiet instance stop --force node; rm -rf -- "$held"' EXIT
        # With these the engine would move it, and every rank, out of the job's control group.
        unset XDG_RUNTIME_DIR DBUS_SESSION_BUS_ADDRESS
        # An instance with no process of its own ends at any signal, even the one that resumes a suspended job.
        if [[ $("$engine" --version) == apptainer* ]] &&
            "$engine" --quiet instance run ${flags[@]+"${flags[@]}"} "$image" node sleep infinity < /dev/null >&2 &&
            [ "$("$engine" --quiet exec ${flags[@]+"${flags[@]}"} instance://node cat /proc/self/cgroup < /dev/null)" = "$(cat /proc/self/cgroup)" ]
        then
            touch -- "$held/ready"
        fi
    fi
    echo started
    while read -r _; do :; done
    exit 0
fi
if [ -O "$held" ] && [ -e "$held/ready" ]; then
    export APPTAINER_CONFIGDIR=$held
    image=instance://node
fi
