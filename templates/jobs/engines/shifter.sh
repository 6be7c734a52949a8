# run_in IMAGE COMMAND... It looks at the node that it runs on.
run_in() {
    local image=$1 mount flags=(--workdir="$PWD"{% for flag in site_flags %} {{ flag | quote }}{% endfor %})
    shift
    {{ shared.find_mounts(job.gpus > 0) | indent }}
    # Shifter shows the site's file systems where they are. It mounts only folders, and few of the node's own.
    for mount in ${mounts[@]+"${mounts[@]}"}; do
        case ${mount#*:} in
            "${mount%%:*}" | "${mount%%:*}:ro" | /.cudakiln-*) ;;
{% if certificates %}
            {{ certificates.target }}:ro) export {{ certificate_variables | replace(certificates.target, '"${mount%%:*}"') }} ;;
{% endif %}
            *) flags+=(--volume="$mount") ;;
        esac
    done
    {{ shared.enter(sets_environment=true) | indent }}
    exec shifter --image="docker:$image" "${flags[@]}" "$@"
}
