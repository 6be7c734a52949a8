{{ common.start("What wheels install beside site-packages, put under Python's own prefix, where programs look for it.") }}

# Programs and libraries find their neighbours from where they really lie, so they are linked. What the stack has stays.
# shellcheck disable=SC2016
place='
    layer=$1 && shift
    for file; do
        shift
        file=${file#./}
        if [ -e "/stack/$file" ] || [ -L "/stack/$file" ]; then continue; fi
        case $file in
            bin/* | */*.so | */*.so.*) mkdir -p "/stack/${file%/*}" && ln -s "$layer/$file" "/stack/$file" || exit ;;
            *) set -- "$@" "$file" ;;
        esac
    done
    [ $# = 0 ] || cp --no-dereference --parents --target-directory /stack -- "$@"
'
for layer in /compiled /extras; do
    [ -d "$layer" ] || continue
    cd "$layer"
    find . -path './lib/python3*' -prune -o ! -type d -exec sh -c "$place" sh "$layer" {} +
done
