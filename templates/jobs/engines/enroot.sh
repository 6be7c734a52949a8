{# What Pyxis and an environment file share: Slurm starts the container, so `run_in` is in it already. #}
{% if image.endswith(".sqsh") %}
sqsh=$image
{% else %}
# Enroot takes the SIF's partition alone. The first job copies that out, and it goes when the build does.
sqsh=${image%/*}/.cudakiln-$(stat -c %s-%Y -- "$image").sqsh
if [ ! -e "$sqsh" ]; then
    offset=$(LC_ALL=C grep -abo -m 9 hsqs < <(head -c 4M -- "$image") | awk -F : '$1 % 4096 == 0 && !found++ { print $1 }')
    partial=${sqsh%.sqsh}-$SLURM_JOB_ID.sqsh
    if ! { dd if="$image" of="$partial" bs=4M iflag=skip_bytes skip="$offset" status=none && mv -- "$partial" "$sqsh"; }; then
        rm -f -- "$partial"
        echo "cudakiln: could not write $sqsh. Make one with cudakiln push IMAGE FILE.sqsh, and write the job for that." >&2
        exit 1
    fi
fi
{% endif %}
# Enroot's hook adds the driver only if these say so.
export NVIDIA_VISIBLE_DEVICES={{ "all" if job.gpus else "void" }} NVIDIA_DRIVER_CAPABILITIES=compute,utility
# The first node's folders stand for every node's.
find_mounts() {
    {{ shared.find_mounts(job.gpus > 0, home=true) | indent }}
}
find_mounts
run_in() {
    shift
    {{ shared.enter(sets_environment=true) | indent }}
    exec "$@"
}
