{# What `submit` hands to the scheduler. It runs the job's own script on the frozen code, and records how that ended. #}
{% for line in header %}
{{ line }}
{% endfor %}
# Written by `cudakiln submit`. The job itself is script.sh, beside this file.
# shellcheck disable=SC1003,SC2016,SC2317,SC2329
job={{ folder | quote }}
task=${SLURM_ARRAY_TASK_ID:-${PBS_ARRAY_INDEX:-0}}
rm -f -- "$job/status-$task" "$job/stopped-$task"
{% if scheduler == "slurm" %}
ln -sfn -- "$(readlink "/proc/$$/fd/1")" "$job/log-$task"
if [ ! "/proc/$$/fd/2" -ef "/proc/$$/fd/1" ]; then ln -sfn -- "$(readlink "/proc/$$/fd/2")" "$job/log-$task-errors"; fi
{% else %}
# PBS keeps its own log on the node until the end.
exec > >(trap '' TERM; tee -a -- "$job/log-$task") 2>&1
{% endif %}
{% if project %}

project={{ project | quote }}
{% include "jobs/frozen_code.sh" %}

# The engine would mount the working folder over the frozen code.
unmounted=${APPTAINER_NO_MOUNT:-${SINGULARITY_NO_MOUNT:-}}
export APPTAINER_NO_MOUNT=${unmounted:+$unmounted,}cwd SINGULARITY_NO_MOUNT=${unmounted:+$unmounted,}cwd
unpack_code || exit
show_results &
showing=$!
{% endif %}

script=$(< "$job/script.sh")
bash -c "${script//{{ task_mark }}/$task}" "$job/script.sh" <&0 &
child=$!
stopped=''
trap 'stopped=yes; kill -USR1 "$child"' USR1
trap 'stopped=yes; kill "$child" 2> /dev/null' TERM
while true; do
    wait "$child"
    status=$?
    # A signal ends the wait too.
    if ! kill -0 "$child" 2> /dev/null; then break; fi
done
trap '' TERM USR1
{% if project %}
kill "$showing"
wait "$showing" 2> /dev/null
move_results "$code" || echo "cudakiln: some results are still in $code." >&2
{% endif %}
# A job that was stopped may be started again, which only the scheduler knows.
if [ -n "$stopped" ] || [ "$status" -gt 128 ]; then
    echo "$status" > "$job/stopped-$task"
else
    echo "$status" > "$job/status-$task"
    ended=("$job"/status-*)
    if [ "${{ '{#' }}ended[@]}" -ge {{ tasks }} ]; then rm -f -- "$job/needs-image"; fi
fi
exit "$status"
