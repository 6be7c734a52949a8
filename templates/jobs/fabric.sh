{# NCCL's plug-in and libfabric, from the host. #}

{% macro on_host() -%}
# The network's libraries, and all that they need, each as a file of its own: a whole folder would hide the image's.
local file name wanted=() search=${LD_LIBRARY_PATH:-} seen=/
{% if fabric.paths %}
# shellcheck disable=SC2043
for file in {{ fabric.paths | join(" ") }}; do
    if [ -e "$file" ]; then wanted+=("$file"); search=${file%/*}${search:+:$search}; fi
done
{% endif %}
# shellcheck disable=SC2043
for name in {{ fabric.names | map("quote") | join(" ") }}; do
    while IFS= read -r -d : folder; do
        if [ -e "$folder/$name" ]; then wanted+=("$folder/$name"); break; fi
    done <<< "$search:/usr/local/lib:/usr/lib64:/usr/lib/$HOSTTYPE-linux-gnu:"
done
if [[ ${wanted[*]:-} != */libnccl-net* ]]; then
    echo "cudakiln: $HOSTNAME has no NCCL plug-in for {{ fabric.title }} where the site's entry says, nor on LD_LIBRARY_PATH." \
        "Give its --module, or its path under plugin.libraries in the target's site. --fabric off accepts TCP." >&2
    exit 1
fi
while read -r folder name file; do
    case $seen in */"$name"/*) continue ;; esac
    case ${name%%.so*} in {{ fabric.from_host | join(" | ") }}) folder=named ;; esac
    seen+=$name/
    mounts+=("$(readlink -f -- "$file"):/site-libraries/$folder/$name:ro")
done < <(
    for file in "${wanted[@]}"; do echo "named ${file##*/} $file"; done
    LD_LIBRARY_PATH=$search ldd "${wanted[@]}" 2> /dev/null | sed -n 's|^\s*\([^ /]*\) => \(/.*\) (0x.*|needed \1 \2|p'
)
{%- endmacro %}

{% macro in_image() -%}
# The host's libraries come last, and of what they need, only what the image lacks.
links=$(mktemp -d -t cudakiln-fabric.XXXXXX 2> /dev/null || mktemp -d /tmp/cudakiln-fabric.XXXXXX) || exit
known=$(/sbin/ldconfig -p)
ln -s /site-libraries/named/* "$links"
for file in /site-libraries/needed/* /site-libraries/named/libnccl-net*; do
    name=${file##*/}
    # NCCL looks for this name alone.
    case $name in libnccl-net*) name=libnccl-net.so ;; esac
    for folder in ${LD_LIBRARY_PATH//:/ } "$links"; do if [ -e "$folder/$name" ]; then continue 2; fi; done
    if [[ $known == *[[:space:]]"$name ("* ]]; then continue; fi
    if [ -e "/stack/lib/$name" ]; then file=/stack/lib/$name; fi
    ln -s "$file" "$links/$name"
done
export LD_LIBRARY_PATH=$LD_LIBRARY_PATH:$links
# Python looks in /stack/lib before any path, and the libfabric that an MPI put there does not know the card.
if [ -e /stack/lib/libfabric.so.1 ] && [ -e "$links/libfabric.so.1" ]; then export LD_PRELOAD=$links/libfabric.so.1; fi
{%- endmacro %}
