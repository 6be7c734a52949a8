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
{{ conda_archives(prefix, "/mnt/inputs/" ~ folder ~ "/*") }}
{%- endmacro %}

{# `archives` is a shell pattern. #}
{% macro conda_archives(prefix, archives, options="") -%}
mkdir -p "{{ prefix }}/conda-meta"
: > "{{ prefix }}/conda-meta/history"
{ echo @EXPLICIT; printf 'file://%s\n' {{ archives }}; } > "$work/conda.txt"
/mnt/inputs/tools/micromamba install --no-rc --offline --yes --quiet --no-pyc --prefix "{{ prefix }}" {{ options }} --file "$work/conda.txt"
: > "{{ prefix }}/conda-meta/history"
{%- endmacro %}

{% macro conda_unpack(archive, folder) -%}
/mnt/inputs/tools/micromamba package extract --no-rc "{{ archive }}" "{{ folder }}" > /dev/null
{%- endmacro %}

{# `archives` is a shell word for one archive. Source archives build with the locked tools in inputs/LAYER-build. #}
{% macro pip_install(layer, archives, prefix) -%}
UV_NO_INSTALLER_METADATA=1 sh /mnt/layers/source-build.sh {{ archives }} \
    /mnt/inputs/tools/uv pip install --no-config --offline --no-index --no-deps \
    --python /stack/bin/python --find-links /mnt/inputs/{{ layer }}-build --prefix "{{ prefix }}" {{ archives }}
rm -f "{{ prefix }}/.lock"
{%- endmacro %}

{# Defines record_sources ARCHIVE PREFIX, to be called as soon as the archive is installed there. #}
{% macro record_sources() -%}
record_sources() {
    case $1 in *.tar.gz) ;; *) return 0 ;; esac
    /stack/bin/python -I -B - "$@" << 'PYTHON'
{% include "record_sources.py" +%}
PYTHON
}
{%- endmacro %}

{# The caller's lines install "$archive" in "$prefix". Afterwards the arguments are the prefixes. #}
{% macro for_each_archive(layer, folder) -%}
# A cached build stages only the archives that it lacks, and has each installed under a root of its own, to pack it.
{{ scratch('"${CUDAKILN_PIECES:-' ~ folder ~ '}"') }}
set --
for archive in /mnt/inputs/{{ layer }}/*; do
    [ -e "$archive" ] || continue
    prefix=${CUDAKILN_PIECES:+$CUDAKILN_PIECES/${archive##*/}}{{ folder }}
    {{ caller() | trim | indent }}
    [ "${1:-}" = "$prefix" ] || set -- "$@" "$prefix"
done
{%- endmacro %}

{# `prefixes` are shell words. conda has CUDA's static libraries under targets/, and only where one was asked for. #}
{% macro trim_stack(prefixes) -%}
for prefix in {{ prefixes }}; do
    # conda's own linker can't follow the base's libraries, which fails DeepSpeed's probe for cuFile.
    rm -f "$prefix/compiler_compat/ld" "$prefix/share/python_compiler_compat/ld"
    rm -rf "$prefix/share/doc" "$prefix/share/man" "$prefix/share/info" "$prefix/man"
    # Large static libraries that nothing links. The small ones, such as numpy's, are part of their package's
    # interface. NVRTC's wheel also holds a second build of itself, which nothing loads.
    find "$prefix" -path "$work" -prune -o \( -name '*.a' ! -path '*/stack/targets/*' -size +8M -o -name 'libnvrtc*.alt.so*' \) -exec rm {} +
done
{%- endmacro %}

{# `prefixes` are shell words for what will be `folder` in the image. #}
{% macro finish_python(folder, prefixes) -%}
rm -rf "$work" &
removal=$!
/stack/bin/python -I -B -W ignore - {{ folder }} {{ prefixes }} << 'PYTHON'
{% include "bytecode.py" +%}
PYTHON
wait "$removal"
{%- endmacro %}

{# They are in a file of their own, so that a package is compiled again only for a variable that it can read. #}
{% macro build_variables() -%}
# shellcheck source=/dev/null
. /mnt/layers/variables.sh
{%- endmacro %}

{# `copies` are a step's. #}
{% macro copy(copies) -%}
{% for source, destination in copies.items() %}
# shellcheck disable=SC1003,SC2016
source={{ ("/mnt/inputs/" ~ source) | quote }} destination={{ destination | quote }}
if [ -d "$source" ]; then
    # With no mask, each copy gets its source's mode, and a folder that is there keeps its own.
    mkdir -p "$destination" && (umask 0 && cp -R --remove-destination "$source/." "$destination")
else
    mkdir -p "${destination%/*}/" && (umask 0 && cp --remove-destination "$source" "$destination")
fi
{% endfor %}
{%- endmacro %}

{% macro exports(values=variables) -%}
{% for name, value in values.items() %}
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
