{% include "jobs/engines/enroot.sh" %}

launch_flags=(--container-image="$sqsh" --container-mounts="$(IFS=,; echo "${mounts[*]}")" --container-workdir="$PWD"
    --container-env=NVIDIA_VISIBLE_DEVICES --no-container-remap-root{% for flag in site_flags %} {{ flag | quote }}{% endfor %})
