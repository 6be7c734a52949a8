{# What the job formats share. #}

{% macro find_image() -%}
# A rebuild moves the image's link. Following it once keeps all of this run on one file.
link={{ image | quote }}
image=$(readlink -e -- "$link") || { echo "cudakiln: there is no image at $link" >&2; exit 1; }
{%- if claim_function +%}
{{ claim_function }}
claim_build "${image%/*}" $$
trap 'rm -f -- "$claim" 2> /dev/null || true' EXIT
{%- endif %}
{%- if built_from +%}
if changed=$(cd -- {{ built_from[0] | string | quote }} && LC_ALL=C sha256sum --check --quiet {{ built_from[1] | string | quote }} 2> /dev/null |
    sed -n '1,3s/: FAILED.*//p' | tr '\n' ' ' || true) && [ -n "$changed" ]; then
    echo "cudakiln: the image $link is stale. Changed since its build: ${changed% }. Run cudakiln build." >&2
fi
{%- endif %}
{%- endmacro %}

{% macro load_modules() -%}
# Only a login shell is sure to have `module`.
for file in "${MODULESHOME:-}/init/bash" /etc/profile; do
    # shellcheck source=/dev/null
    if ! type module > /dev/null 2>&1 && [ -r "$file" ]; then . "$file"; fi
done
{%- for name in job.modules %}

module load {{ name }} || exit
{%- endfor %}
{%- endmacro %}

{# `gpus` is true, false, or none for a node that may have some. #}
{% macro run_in(gpus, more_flags="") -%}
# run_in IMAGE COMMAND... It looks at the node that it runs on.
run_in() {
    local image=$1 engine folder flags=({{ engine_flags | reject("eq", "--unsquash") | join(" ") }})
    shift
    if ! engine=$(type -P apptainer || type -P singularity); then
{% if engine %}
        engine={{ engine | quote }}
        PATH=${engine%/*}:$PATH
    fi
    if [ ! -x "$engine" ]; then
{% endif %}
        echo "cudakiln: $HOSTNAME has no apptainer or singularity on PATH. Load its module first." >&2
        exit 127
    fi
{% if "--unsquash" in engine_flags %}
    if [ ! -w /dev/fuse ]; then flags+=(--unsquash); fi
{% endif %}
{% if gpus is none %}
    if [ -e /dev/nvidiactl ] || [ -e /dev/dxg ]; then
        {{ gpu_flags() | indent(8) }}
    fi
{% elif gpus %}
    {{ gpu_flags() | indent }}
{% else %}
    export CUDA_VISIBLE_DEVICES=
{% endif %}
{% if more_flags %}
    flags+=({{ more_flags }})
{% endif %}
{% if udev_function %}
    {{ udev_function | indent }}
    local udev
    udev=$(mktemp -d "${SLURM_TMPDIR:-${TMPDIR:-/tmp}}/cudakiln-udev.XXXXXX") && make_udev_records "$udev" || exit
    flags+=(--bind "$udev:/run/udev:ro")
{% endif %}
{% if certificates %}
    if [ -r {{ certificates.source | quote }} ]; then
        flags+=(--bind {{ certificates | string | quote }})
        export {{ certificate_variables }}
    fi
{% endif %}
{% for name, value in exports.items() %}
    export {{ name }}={{ value | quote }}
{% endfor %}
    {{ host_code | indent }}
    for folder in ${shown[@]+"${shown[@]}"}; do flags+=(--bind "$folder"); done
{% for bind in binds %}
    flags+=(--bind {{ bind }})
{% endfor %}
{% if record.infiniband %}
    # InfiniBand pins memory, and a job inherits the login node's low limit.
    ulimit -l "$(ulimit -H -l)"
{% endif %}
    # In the image, after it has set its own variables.
    set -- bash -c {{ (setup ~ '\nexec "$@"') | quote | indent }} bash "$@"
    exec "$engine" --quiet exec ${flags[@]+"${flags[@]}"} "$image" "$@"
}
{%- endmacro %}

{% macro gpu_flags() -%}
flags+=(--nv)
# For GPUDirect Storage. Its devices come with the node's /dev.
{%- for bind in gds_binds %}

if [ -e {{ bind.source }} ]; then flags+=(--bind {{ bind }}); fi
{%- endfor %}
{%- endmacro %}
