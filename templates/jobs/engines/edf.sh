{% include "jobs/engines/enroot.sh" %}

# The environment file. Its reader fills in variables, so a dollar is doubled.
toml() { printf '"%s"' "$(sed 's/["\\]/\\&/g; s/[$]/$$/g' <<< "$1")"; }
{{ shared.private_folder() }}
{
    echo "image = $(toml "$sqsh")"
    echo "workdir = $(toml "$PWD")"
    echo "mounts = [$(for mount in "${mounts[@]}"; do echo "$(toml "$mount"),"; done)]"
    echo "[env]"
    echo "NVIDIA_VISIBLE_DEVICES = $(toml "$NVIDIA_VISIBLE_DEVICES")"
{% if fabric.annotations %}
    echo "[annotations]"
{% for name, value in fabric.annotations.items() %}
    echo '{{ name }} = "{{ value }}"'
{% endfor %}
{% endif %}
} > "$private/job.toml"
launch_flags=(--environment="$private/job.toml"{% for flag in site_flags %} {{ flag | quote }}{% endfor %})
