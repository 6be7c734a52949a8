"""The shell code that puts a user's virtual environment over an image, as a command starts there."""

import shlex
from pathlib import Path

# It holds pip, in a virtual environment, to the image's frameworks.
CONSTRAINTS = "/cudakiln/constraints.txt"
# In the environment: the image's packages when it was last found to fit them.
RECORD = "cudakiln-image.txt"


def venv_code(venv: Path, python: str) -> str:
    """torchrun and the like start the image's own Python, which finds the added packages through PYTHONPATH."""
    site = f"lib/python{python}/site-packages"
    inside = f'PYTHONPATH="${{PYTHONPATH:+$PYTHONPATH:}}$VIRTUAL_ENV/{site}" PYTHON_EXEC="$VIRTUAL_ENV/bin/python"'
    # Jupyter looks under one prefix, which is the image's or the environment's by how it was started.
    for name, folder in (("JUPYTER_PATH", "share/jupyter"), ("JUPYTER_CONFIG_PATH", "etc/jupyter")):
        inside += f' {name}="${{{name}:+${name}:}}$VIRTUAL_ENV/{folder}:/stack/{folder}"'
    # An older image has no such file.
    holding = (
        f'if [ -f {CONSTRAINTS} ]; then export PIP_CONSTRAINT="${{PIP_CONSTRAINT:+$PIP_CONSTRAINT }}{CONSTRAINTS}"; fi'
    )
    exports = f'export VIRTUAL_ENV={shlex.quote(str(venv))}; export PATH="$VIRTUAL_ENV/bin:$PATH" {inside}; {holding}'
    return f'{exports}\n{_CHECK}\ncheck_venv {site} "$@"'


# A job or a kernel follows rebuilds, so this is asked at each start. A release that the user installed over the
# image's own is their choice. One that a later image's release has come to lie beneath is not.
_CHECK = rf"""check_venv() {{
    local record=$VIRTUAL_ENV/{RECORD} now=' ' before each name stale='' own
    if [ ! -d "/stack/$1" ]; then
        echo "cudakiln: $VIRTUAL_ENV is for another Python than the image has now. Name a new folder for --venv." >&2
        exit 2
    fi
    for each in /{{stack,compiled,extras}}/"$1"/*.dist-info; do
        if [ -e "$each" ]; then each=${{each##*/}}; now+="${{each%.dist-info}} "; fi
    done
    now=${{now,,}}
    before=$(cat "$record" 2> /dev/null) || true
    if [ "$before" = "$now" ]; then return; fi
    for each in "$VIRTUAL_ENV/$1"/*.dist-info; do
        own=${{each##*/}}; own=${{own%.dist-info}}; own=${{own,,}}; name=${{own%%-*}}
        if [[ $name == pip || $name == setuptools || $now == *" $own "* ]]; then continue; fi
        if [[ $now =~ \ "$name"-[^\ ]*\  && $before != *"${{BASH_REMATCH[0]}}"* ]]; then
            echo "cudakiln: $own in $VIRTUAL_ENV hides${{BASH_REMATCH[0]% }}, which the image has now." >&2
            stale+=" $name"
        elif [[ $before =~ \ torch-[^\ ]*\  && $now != *"${{BASH_REMATCH[0]}}"* ]] &&
            grep -qs '\.so,' "$each/RECORD" &&
            grep -Eqs '^Requires-Dist: torch *($|[(<>=~!][^;]*$)' "$each/METADATA"; then
            echo "cudakiln: $own in $VIRTUAL_ENV was compiled for${{BASH_REMATCH[0]% }}, which is gone." >&2
            stale+=" $name"
        fi
    done
    if [[ -z $stale || -z $before ]]; then
        {{ printf %s "$now" > "$record"; }} 2> /dev/null || true
    elif [[ ${{2:-}} != pip && ${{3:-}}${{4:-}} != -mpip ]]; then
        echo "fix: cudakiln run --venv $VIRTUAL_ENV -- pip uninstall -y$stale" >&2
        echo "Or, to keep the environment as it is, delete $record." >&2
        exit 2
    fi
}}"""
