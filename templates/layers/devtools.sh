{{ common.start("Profilers and debuggers.") }}

{{ common.scratch("/toolkit") }}
tools=/toolkit/devtools
mkdir -p "$tools"
{{ common.conda_install("$work/unpacker", "devtools-build") }}
set --
for archive in /mnt/inputs/devtools/*; do
    case $archive in
        *.tar.xz) "$work/unpacker/bin/bsdtar" -xf "$archive" -C "$tools" --no-same-owner ;;
        *) set -- "$@" "$archive" ;;
    esac
done
if [ $# -gt 0 ]; then
    {{ common.conda_archives("$tools/conda", '"$@"') | indent }}
fi
# A report is opened on the user's own machine. nsys keeps its host folder, which finishes its reports.
find "$tools" -type d -path '*/nsight?compute*' \( -name host -o -name docs \) -prune -exec rm -rf {} +

# Each finds its own files from where it really lies.
launcher() {
    program=$(find "$tools" -path "$2" ! -type d | sort | head -n 1)
    if [ -n "$program" ]; then
        rm -f "/toolkit/bin/$1"
        printf '#!/bin/sh\nexec %s "$@"\n' "$program" > "/toolkit/bin/$1"
        chmod +x "/toolkit/bin/$1"
    fi
}
{% for name, tool in devtools.items() %}
launcher {{ name | quote }} {{ tool.program | quote }}
{% endfor %}
rm -rf "$work"
