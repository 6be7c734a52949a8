{# Functions for a job that runs frozen code. They need $job, $task and $project. #}
# In the image, the frozen code lies where the project does, with links to all else that the project holds. What the
# job makes beside the code is linked from the project while it runs, and moved there when it ends.
code=$job/code-$task

unpack_code() {
    local folder link
    # From an earlier start, whose node failed.
    move_results "$code" && mkdir -- "$code" && tar -xmf "$job/code.tar" -C "$code" --no-same-owner || return
    touch -- "$code.started"
    while IFS= read -r folder; do
        [ -d "$project/$folder" ] || continue
        # The project's own links may lead out of it by a relative path.
        while IFS= read -r -d '' link; do
            [ -e "$code/$folder/${link##*/}" ] || cp -P -- "$link" "$code/$folder/" 2> /dev/null
        done < <(find "$project/$folder/" -mindepth 1 -maxdepth 1 -type l ! -lname '*.cudakiln/jobs/*' ! -name '*.py' -print0)
        # ln passes over the names that are taken.
        (cd -- "$project" && find "$folder" -mindepth 1 -maxdepth 1 ! -name '*.py' ! -name __pycache__ -printf '{{ live }}/%p\0') |
            xargs -0r ln -s -t "$code/$folder" 2> /dev/null
    done < "$job/folders.txt"
    return 0
}

show_results() {
    local pause=1 name folders
    mapfile -t folders < "$job/folders.txt"
    cd -- "$code" || return
    trap 'kill $! 2> /dev/null; exit' TERM
    while true; do
        sleep "$pause" &
        wait $!
        pause=$((pause < 30 ? 2 * pause : 60))
        find "${folders[@]}" -mindepth 1 -maxdepth 1 ! -type l ! -name __pycache__ ! -name '.*' 2> /dev/null |
            grep -vxFf <(cut -c 67- "$job/code.sha256"; cat "$job/folders.txt") |
            while IFS= read -r name; do
                [ -L "$project/$name" ] || [ -e "$project/$name" ] ||
                    { mkdir -p -- "$project/${name%/*}" && ln -srT -- "$code/$name" "$project/$name"; } 2> /dev/null
            done
    done
}

# move_results CODE: all that is not the frozen code as it was, nor a link of ours.
move_results() {
    local code=$1 name
    [ -d "$code" ] || return 0
    (cd -- "$code" && LC_ALL=C sha256sum --check "$job/code.sha256" 2> /dev/null | sed -n 's/: OK$//p' | xargs -rd '\n' rm -f --)
    # Deepest first, so that a folder which held only code goes too.
    while IFS= read -r name; do
        [ -d "$code/$name" ] || continue
        rm -rf -- "${code:?}/$name/__pycache__"
        find "$code/$name" -mindepth 1 -maxdepth 1 \( -lname '{{ live }}/*' -o -lname '/compiled/lib/*' -o -lname '/extras/lib/*' \) -delete
        rmdir -- "$code/$name" 2> /dev/null
    done < <(LC_ALL=C sort -r "$job/folders.txt")
    move_into . "$code"
    # Another job may have made a folder of the same name in that moment.
    move_into . "$code"
    # A link to what the job deleted again.
    while IFS= read -r name; do
        find "$project/$name/" -mindepth 1 -maxdepth 1 -lname "*/${job##*/}/${code##*/}/*" -xtype l -delete 2> /dev/null
    done < "$job/folders.txt"
    rm -f -- "$code.started"
    [ ! -e "$code" ]
}

# has_changed NAME CODE: whether the project's file is another than the job started with.
has_changed() {
    if grep -qxF -- "$1" <(cut -c 67- "$job/code.sha256"); then
        ! grep -qxF -- "$(cd -- "$project" && sha256sum -- "$1")" "$job/code.sha256"
    else
        [ -L "$project/$1" ] || [ ! "$project/$1" -ot "$2.started" ]
    fi
}

# move_into FOLDER CODE
move_into() {
    local code=$2 name from to
    while IFS= read -r -d '' name; do
        name=$1/$name
        from=$code/$name to=$project/$name
        mkdir -p -- "$project/$1"
        if [ -L "$from" ] && [ "$(readlink -- "$from")" = "$(readlink -- "$to")" ]; then
            rm -- "$from"
        elif [ -L "$to" ] && [ "$to" -ef "$from" ]; then
            rm -- "$to" && mv -T -- "$from" "$to"
        elif [ -d "$to" ] && [ -d "$from" ] && [ ! -L "$from" ]; then
            move_into "$name" "$code"
        elif [ -f "$to" ] && has_changed "$name" "$code"; then
            echo "cudakiln: the job wrote $name, and so did someone else. Both are kept, one as $name.~*~." >&2
            # It may be another job's, and still in use.
            if [ -L "$to" ]; then mv -T -- "$from" "$to.~${job##*/}-${code##*-}~"; else mv -T --backup=numbered -- "$from" "$to"; fi
        else
            mv -T -- "$from" "$to"
        fi
    done < <(find "$code/$1" -mindepth 1 -maxdepth 1 -printf '%f\0' 2> /dev/null)
    rmdir -- "${code}${1#.}" 2> /dev/null
}
