{# What the job formats share. #}
{% import "jobs/fabric.sh" as fabric_code with context %}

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

{% macro load_modules(folders=(), of_site=()) -%}
# Only a login shell is sure to have `module`. Its profile may set PATH anew.
for file in "${MODULESHOME:-}/init/bash" /etc/profile; do
    if ! type module > /dev/null 2>&1 && [ -r "$file" ]; then
        own_path=$PATH
        # shellcheck source=/dev/null
        . "$file"
        if [[ $PATH != *"$own_path"* ]]; then PATH=$own_path:$PATH; fi
    fi
done
{%- for folder in folders %}

module use "{{ folder }}"
{%- endfor %}
{%- for name in of_site %}

module load {{ name }} || echo "cudakiln: going on without the site's module {{ name }}." >&2
{%- endfor %}
{%- for name in job.modules %}

module load {{ name }} || exit
{%- endfor %}
{%- endmacro %}

{# Sets $private, which every node sees. #}
{% macro private_folder() -%}
private=$(mktemp -d "$HOME/.cudakiln-job.XXXXXX") claim=${claim:-}
trap 'rm -rf -- "$private" "$claim" 2> /dev/null || true' EXIT
{%- endmacro %}

{# For any engine: sets `mounts`, and exports the command's variables. `gpus` is true, false, or none for a node that may have some. #}
{% macro find_mounts(gpus, home=false) -%}
local folder project=$PWD
mounts=()
{% if gpus is none %}
if [ -e /dev/nvidiactl ] || [ -e /dev/dxg ]; then
    {{ gds_mounts() | indent }}
fi
{% elif gpus %}
{{ gds_mounts() }}
{% else %}
export CUDA_VISIBLE_DEVICES=
{% endif %}
{% if udev_function %}
{{ udev_function }}
folder=$(mktemp -d "${SLURM_TMPDIR:-${TMPDIR:-/tmp}}/cudakiln-udev.XXXXXX") && make_udev_records "$folder" || exit
mounts+=("$folder:/run/udev:ro")
{% endif %}
{% if certificates %}
if [ -r {{ certificates.source | quote }} ]; then
    mounts+=({{ certificates | string | quote }})
    export {{ certificate_variables }}
fi
{% endif %}
{% for name, value in exports.items() %}
export {{ name }}={{ value | quote }}
{% endfor %}
{{ host_code }}
{% for folder in (["${HOME:-}"] if home else []) + site_folders %}
show "{{ folder }}"
{% endfor %}
for folder in ${shown[@]+"${shown[@]}"}; do mounts+=("$folder:$folder"); done
{%- for bind in binds %}

mounts+=({{ bind }})
{%- endfor %}
{%- if fabric.names +%}
{{ fabric_code.on_host() }}
{%- endif %}
{%- endmacro %}

{% macro gds_mounts() -%}
# For GPUDirect Storage. Its devices come with the node's /dev.
{%- for bind in gds_binds %}

if [ -e {{ bind.source }} ]; then mounts+=({{ bind }}); fi
{%- else %}

:
{%- endfor %}
{%- endmacro %}

{# For any engine: puts what must run in the image before the command, "$@". Apptainer sets the image's variables itself. #}
{% macro enter(sets_environment=false) -%}
{% set inside %}
{% if sets_environment or fabric.wrapper %}
{# A site's wrapper puts its own CUDA and NCCL first. #}
unset TORCH_EXTENSIONS_DIR
. /cudakiln/environment.sh
. /cudakiln/startup.sh
{% endif %}
{% if fabric.names %}
{{ fabric_code.in_image() }}
{% endif %}
{{ setup }}
exec "$@"
{%- endset %}
{% if record.infiniband or fabric.title %}
# A fast network pins memory, and a job inherits the login node's low limit.
ulimit -l "$(ulimit -H -l)"
{% endif %}
# In the image, after it has set its own variables.
set -- {{ '"' ~ fabric.wrapper ~ '" ' if fabric.wrapper else "" }}bash -c {{ inside | quote }} bash "$@"
{%- endmacro %}

{# Apptainer and Singularity. #}
{% macro run_in(gpus, more_flags="") -%}
# run_in IMAGE COMMAND... It looks at the node that it runs on.
run_in() {
    local image=$1 engine mount flags=({{ site_flags | map("quote") | join(" ") }})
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
{% set own_flags = engine_flags | reject("eq", "--unsquash") | join(" ") %}
{% if own_flags and engine and site_modules %}
    # The engine in the site's module needs none of what ours does.
    if [ "$engine" -ef {{ engine | quote }} ]; then flags+=({{ own_flags }}); fi
{% elif own_flags %}
    flags+=({{ own_flags }})
{% endif %}
{% if "--unsquash" in engine_flags and site_modules %}
    if [ "$engine" -ef {{ engine | quote }} ] && [ ! -w /dev/fuse ]; then flags+=(--unsquash); fi
{% elif "--unsquash" in engine_flags %}
    if [ ! -w /dev/fuse ]; then flags+=(--unsquash); fi
{% endif %}
{% if gpus is none %}
    if [ -e /dev/nvidiactl ] || [ -e /dev/dxg ]; then flags+=(--nv); fi
{% elif gpus %}
    flags+=(--nv)
{% endif %}
{% if more_flags %}
    flags+=({{ more_flags }})
{% endif %}
    {{ find_mounts(gpus) | indent }}
    for mount in ${mounts[@]+"${mounts[@]}"}; do flags+=(--bind "$mount"); done
{% if job.shares_mount %}
    {% filter indent %}{% include "jobs/node_container.sh" %}{% endfilter +%}
{% endif %}
    {{ enter() | indent }}
    exec "$engine" --quiet exec ${flags[@]+"${flags[@]}"} "$image" "$@"
}
{%- endmacro %}
