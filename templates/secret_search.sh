{# The end of layers/user.sh. build/inputs/secrets.py says what lies under /mnt/site/secrets. #}
# find, over what the commands wrote that stays in the image. Where one of the last two is mounted, it is the host's.
written() {
    for folder in /mnt /var/tmp; do
        if grep -qs "^[^ ]* [^ ]* [^ ]* [^ ]* $folder " /proc/self/mountinfo; then set -- -path "$folder" -prune -o "$@"; fi
    done
    find / \( -path /proc -o -path /sys -o -path /dev -o -path /tmp -o -path /mnt/site \) -prune -o "$@"
}

# holder_of NAME...: the first file that holds one of those secrets, or has it in its name.
holder_of() (
    export LC_ALL=C
    traces=$(mktemp -d)
    (cd /mnt/site/secrets/values && cat -- "$@") > "$traces/values"
    (cd /mnt/site/secrets/lines && cat -- "$@") > "$traces/lines"
    {
        written -type f -cnewer "$started" -exec grep -lFf "$traces/values" {} +
        written -type f -cnewer "$started" -size -5k -exec grep -lxFf "$traces/lines" {} +
        written -cnewer "$started" -printf '%p %l\n' | grep -Ff "$traces/values"
    } | head -n 1
    rm -r "$traces"
)

if [ -d /mnt/site/secrets/values ]; then
    # A command may have emptied /tmp.
    [ -e "$started" ] || started=/mnt/site/secrets/values
    cd /mnt/site/secrets/values
    set --
    for secret in * .*; do
        if [ -f "$secret" ]; then set -- "$@" "$secret"; fi
    done
    # All at once first, as the commands may have written gigabytes.
    [ -n "$(holder_of "$@")" ] || set --
    for secret; do
        holder=$(holder_of "$secret")
        if [ -n "$holder" ]; then
            echo "A command wrote the secret $secret to $holder, where it would stay in the image. Delete it in a later command." >&2
            exit 1
        fi
    done
fi
