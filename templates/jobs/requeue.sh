{# The end of a Slurm script that is warned before its time limit, and then queues itself again. #}
# Slurm signals every process of a step, and USR1 would kill launchers and the helper that mounts the image. So the
# warning travels as WINCH, which harms none, and this turns it into USR1 for the processes that handle that.
# shellcheck disable=SC2317,SC2329
supervise() {
    local child warned='' told='' members='' shells='' pid caught
    family() {
        echo "$1"
        grep -ls "^PPid:.$1$" /proc/[0-9]*/status | tr -dc '0-9\n' | while read -r pid; do family "$pid"; done
    }
    trap 'warned=yes' WINCH
    trap : USR1 TERM
    "$@" <&0 &
    child=$!
    while kill -0 "$child" 2> /dev/null; do
        if [ -n "$warned" ] && [ -z "$told" ]; then
            members=$(family "$child")
            for pid in $members; do
                caught=$(sed -n 's/^SigCgt:.//p' "/proc/$pid/status" 2> /dev/null)
                if ((16#${caught:-0} >> 25 & 1)) && [[ $(readlink "/proc/$pid/exe") == *sh ]]; then
                    # A shell with a trap on its exit catches every signal, VTALRM too, and most often only to end.
                    shells+=" $pid"
                elif ((16#${caught:-0} >> 9 & 1)); then
                    kill -USR1 "$pid" && told=yes
                fi
            done
            if [ -n "$told" ]; then
                touch -- "$CUDAKILN_HANDLED"
                members=''
            elif [ -n "$shells" ]; then
                for pid in $shells; do kill -USR1 "$pid"; done
            else
                # A command that does not handle it can only start again from its last checkpoint.
                for pid in $members; do kill "$pid" 2> /dev/null; done
            fi
            told=yes
        fi
        wait "$child"
    done
    for pid in $members; do kill "$pid" 2> /dev/null; done
    # After the warning, one rank's failure would end those that are still saving.
    if [ -z "$warned" ]; then wait "$child"; fi
}

# An array's own number would mean all its tasks.
job=${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID}${SLURM_ARRAY_TASK_ID:+_$SLURM_ARRAY_TASK_ID}
# This file counts the starts in a row that got nowhere, and its time is that of this start.
tally=${HOME:-$PWD}/.cudakiln-requeue
if ! { mkdir -p -- "$tally" 2> /dev/null && [ -w "$tally" ]; }; then tally=$PWD; fi
tally+=/.cudakiln-idle-${SLURM_CLUSTER_NAME:-}-$job
idle=0
if [ "${SLURM_RESTART_COUNT:-0}" -gt 0 ] && [ -s "$tally" ]; then idle=$(< "$tally"); fi
echo "$idle" > "$tally"
export CUDAKILN_HANDLED=$tally-handled
rm -f -- "$CUDAKILN_HANDLED"

warned=''
trap 'warned=yes' USR1
launch {{ shape }} bash -c "$(declare -f supervise)"'; supervise "$@"' bash bash -ec "$setup$command" &
step=$!
status=0
wait "$step" || status=$?
if [ -z "$warned" ]; then rm -f -- "$tally"; exit "$status"; fi

echo "cudakiln: warning the command, which has {{ job.warning_seconds - 10 }} s to save its state and exit." >&2
scancel --signal="$(kill -l WINCH)" "$job" || true
SECONDS=0
while kill -0 "$step" 2> /dev/null && [ "$SECONDS" -lt {{ job.warning_seconds - 10 }} ]; do sleep 1; done
{% if job.idle_starts %}

# Slurm's logs and Python's bytecode are no progress. A search that runs out of time gets the benefit of the doubt.
wrote_a_file() {
    local found links=(.) name
    # The project's links may lead to a scratch disk.
    for name in ./*; do if [ -L "$name" ]; then links+=("$name"); fi; done
    found=$(timeout $((SECONDS < {{ job.warning_seconds - 13 }} ? {{ job.warning_seconds - 10 }} - SECONDS : 3)) \
        find -H "${links[@]}" {{ progress_folders | map("quote") | join(" ") }} \
        \( -name .git -o -name __pycache__ -o -name .builds -o -name '.cudakiln-*' \) -prune -o \
        -type f -newer "$tally" {% for name in log_names %}! -name {{ name | quote }} {% endfor %}\
        ! -inum "$(stat -Lc %i /proc/$$/fd/1)" ! -inum "$(stat -Lc %i /proc/$$/fd/2)" -print -quit 2> /dev/null)
    [ $? = 124 ] || [ -n "$found" ]
}
if [ -e "$CUDAKILN_HANDLED" ] || wrote_a_file; then idle=0; else idle=$((idle + 1)); fi
echo "$idle" > "$tally"
if [ "$idle" -ge {{ job.idle_starts }} ]; then
    rm -f -- "$tally"
    echo "cudakiln: in $idle starts in a row the command neither handled SIGUSR1 nor wrote a file, so the job stops here." \
        "Have it save its state, or write the job with --idle-starts 0." >&2
    exit 1
fi
{% endif %}
rm -f -- "$CUDAKILN_HANDLED"
if [ "${SLURM_RESTART_COUNT:-0}" -ge 100 ]; then
    rm -f -- "$tally"
    echo "cudakiln: the job has been requeued 100 times, and stops here." >&2
    exit 1
fi
echo "cudakiln: requeueing job $job." >&2
scontrol requeue "$job"
