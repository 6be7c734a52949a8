{# What the layers share. Every layer finds its files under /mnt/inputs, and a site's settings under /mnt/site. #}

{% macro start(purpose) -%}
#!/bin/sh
# {{ purpose }}
set -eu
umask 022
export LC_ALL=C.UTF-8
{%- endmacro %}

{% macro site() -%}
# The site's proxy, certificates and mirrors, for this build only.
# shellcheck source=/dev/null
if [ -f /mnt/site/variables.sh ]; then . /mnt/site/variables.sh; fi
{%- endmacro %}

{# Scratch space lies inside the layer's own folder: installers can then link instead of copy, and /tmp is the host's. #}
{% macro scratch(folder) -%}
work={{ folder }}/.work
mkdir -p "$work/tmp"
export HOME="$work" TMPDIR="$work/tmp" MAMBA_ROOT_PREFIX="$work/mamba" UV_CACHE_DIR="$work/uv"
{%- endmacro %}

{% macro conda_install(prefix, folder) -%}
mkdir -p "{{ prefix }}/conda-meta"
: > "{{ prefix }}/conda-meta/history"
{ echo @EXPLICIT; for archive in /mnt/inputs/{{ folder }}/*; do echo "file://$archive"; done; } > "$work/conda.txt"
/mnt/inputs/tools/micromamba install --no-rc --offline --yes --quiet --no-pyc --prefix "{{ prefix }}" --file "$work/conda.txt"
: > "{{ prefix }}/conda-meta/history"
{%- endmacro %}

{% macro conda_unpack(archive, folder) -%}
/mnt/inputs/tools/micromamba package extract --no-rc "{{ archive }}" "{{ folder }}" > /dev/null
{%- endmacro %}

{# `archives` is a shell pattern. Source archives build with the locked tools in inputs/LAYER-build. #}
{% macro pip_install(layer, archives, options="") -%}
UV_NO_INSTALLER_METADATA=1 /mnt/inputs/tools/uv pip install --no-config --offline --no-index --no-deps \
    --python /stack/bin/python --find-links /mnt/inputs/{{ layer }}-build {{ options }} {{ archives }}
{%- endmacro %}

{% macro finish_python(folder) -%}
rm -rf "$work" &
removal=$!
# A SIF is read-only, so what is not compiled now is compiled at every import. Bytecode holds its source's time, which
# is why that is the time that the packed image gives every file. Some packages ship files that are not valid Python.
for folder in {{ folder }}/*; do
    find "$folder" -name __pycache__ -type d -prune -exec rm -rf {} + -o -name '*.py' -type f -exec touch -d @{{ file_time }} {} +
done
/stack/bin/python -I -B -W ignore -m compileall -qq -j "$(nproc)" --invalidation-mode timestamp -x '/tests?/' {{ folder }}/lib/python{{ plan.python }} || true
wait "$removal"
{%- endmacro %}

{% macro exports() -%}
{% for name, value in variables.items() %}
{% if name in plan.spec.variables %}
# shellcheck disable=SC1003,SC2016
{% endif %}
{% if name in search_paths %}
export {{ name }}={{ value | quote }}"${{ '{' }}{{ name }}:+:${{ name }}}"
{% else %}
export {{ name }}={{ value | quote }}
{% endif %}
{% endfor %}
{%- endmacro %}
