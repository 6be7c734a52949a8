{{ common.start("Runs a command that builds a package, and refuses its downloads. Usage: source-build.sh ARCHIVE COMMAND...") }}

case $1 in *.whl) shift && exec "$@" ;; esac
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
