# run_in IMAGE COMMAND... It looks at the node that it runs on.
run_in() {
    local image=$1 mount flags=(--rm --network=host --ipc=host --env-host --entrypoint= --workdir="$PWD")
    shift
    flags+=({{ "--gpu " if job.gpus else "" }}{{ site_flags | map("quote") | join(" ") }})
    {{ shared.find_mounts(job.gpus > 0, home=true) | indent }}
    for mount in "${mounts[@]}"; do flags+=(--volume="$mount"); done
    {{ shared.enter(sets_environment=true) | indent }}
    exec podman-hpc run "${flags[@]}" "$image" "$@"
}
