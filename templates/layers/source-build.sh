{{ common.start("Runs a command that builds a package, and refuses its downloads. Usage: source-build.sh ARCHIVE COMMAND...") }}

case $1 in *.whl) shift && exec "$@" ;; esac

# uv installs only the tools that a set-up asks for. The others that it imports are listed beside them.
tools=${1%/*}-build
if [ -f "$tools/${1##*/}.txt" ]; then
    folder=$(mktemp -d)
    /mnt/inputs/tools/uv pip install --quiet --no-config --offline --no-index --python /stack/bin/python \
        --find-links "$tools" --target "$folder" --requirements "$tools/${1##*/}.txt"
    export PYTHONPATH="$folder${PYTHONPATH:+:$PYTHONPATH}"
fi
{% if plan.spec.build_downloads %}

name=$(echo "${1##*/}" | sed -E 's/(-[0-9].*|\.tar.*|\.tgz|\.zip)$//; s/[-_.]+/-/g' | tr '[:upper:]' '[:lower:]')
case $name in
    {{ plan.spec.build_downloads | map("package_key") | join(" | ") }})
        {{ common.site() | indent(8) }}
        shift && exec "$@"
        ;;
esac
{% endif %}

exec /stack/bin/python -I -B - "$@" << 'PYTHON'
{% include "refusing_proxy.py" +%}
PYTHON
