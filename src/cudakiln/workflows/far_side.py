"""A cluster that is reached by ssh: its folder, and the images and jobs that we send there."""

import re
import sys
from pathlib import Path
from shlex import quote

from cudakiln.host.login_node import LoginNode, connect
from cudakiln.host.logins import HOST, Login
from cudakiln.host.own_files import FOLDER_IN_PROJECT
from cudakiln.model.errors import Refusal
from cudakiln.render.mounts import plain_path
from cudakiln.workflows.specs import Say

_DEFAULT_FOLDER = "~/cudakiln"
# The one before is kept too, for a rollback.
_IMAGES_KEPT = 2
_MARGIN_BYTES = 2**28
_PROBE = """
mkdir -p -- "$folder" && cd -P -- "$folder" && pwd && printf '%s\\n' "$HOME" || exit
type -P rsync || echo
# Without /dev/fuse or a setuid helper, the engine can't mount a SIF.
engine=$(type -P apptainer || type -P singularity) && [ ! -w /dev/fuse ] &&
    helpers=$("$engine" buildcfg | sed -n 's/^LIBEXECDIR=//p') && [ -d "$helpers" ] &&
    [ -z "$(find "$helpers"/{apptainer,singularity} -name starter-suid -perm -4000 2> /dev/null)" ] && echo --unsquash
true"""


def first_login(host: str, folder: str | None) -> tuple[Login, LoginNode]:
    """`folder` may start with ~ or with a variable of that host's, such as $SCRATCH."""
    if not re.fullmatch(HOST, host):
        raise Refusal("invalid-input", f"--ssh can't be {host[:80]!r}.", "Give what you type after `ssh`.")
    folder = plain_path("--folder", folder or _DEFAULT_FOLDER, "[,:]", "separates the paths in a list")
    start = re.match(r"(?:~|\$(\w+)|\$\{(\w+)\})(?=/|$)", folder)
    word = f'"${{{start[1] or start[2] or "HOME"}:?}}"{quote(folder[start.end() :])}' if start else quote(folder)
    node = connect(host)
    real, home, rsync, flag, *_ = (node.must(f"folder={word}{_PROBE}", f"make {folder}", as_login=True) + "\n").split(
        "\n"
    )
    if not rsync:
        raise Refusal("invalid-input", f"{host} has no rsync, which receives the image.", "Ask the site for it.")
    return Login(host, plain_path("--folder", real, "[,:]", "separates the paths in a list"), home, flag), node


def image_place(project: Path, build: str) -> Path:
    return project / FOLDER_IN_PROJECT / "images" / build / "image.sif"


def send(node: LoginNode, image: Path | None, place: Path, job: Path, far_job: Path, say: Say) -> int:
    """The image unless it is there, and then the job's folder. Returns the bytes of the image that travelled."""
    images, jobs = place.parent.parent, far_job.parent
    listed = node.must(
        f"""mkdir -p -- {quote(str(place.parent))} {quote(str(far_job))} && cd -- {quote(str(images))} || exit
        [ -e ../.gitignore ] || echo '*' > ../.gitignore
        # From now on, no other submit deletes it.
        echo {quote(place.parent.name)} > {quote(str(far_job))}/needs-image
        if [ -e {quote(str(place))} ]; then echo there; else ls -td -- */image.sif 2> /dev/null | sed -n 1p; fi
        echo; cd ../jobs && ls -d -- */code.tar 2> /dev/null | tail -n 1""",
        f"write in {jobs}",
    ).split()
    last_image = next((name for name in listed if name.endswith("/image.sif")), None)
    last_code = next((name for name in listed if name.endswith("/code.tar")), None)
    travelled = 0 if image is None or "there" in listed else _send_image(node, image, place, last_image, say)
    flags = ["--recursive", "--ignore-times", "--exclude=/needs-image"]
    flags += [f"--copy-dest=../{Path(last_code).parent}"] if last_code else []
    node.send(f"{job}/", f"{far_job}/", flags)
    return travelled


def _send_image(node: LoginNode, image: Path, place: Path, last: str | None, say: Say) -> int:
    """Each build has its own file there, so nothing is ever replaced. The last one is what rsync compares with."""
    size, flags = image.stat().st_size, ["--partial-dir=.partial", "--ignore-times"]
    say(f"Sending {place.parent.name} to {node.host}{', less what the last image there holds' if last else ''}.")
    flags += [f"--copy-dest=../{Path(last).parent}"] if last else []
    # After a break, rsync compares with the part that arrived alone. So that gets the last image's rest.
    node.must(
        f"""cd -- {quote(str(place.parent))} && part=.partial/image.sif || exit
        # It may be of a build that another has followed since.
        for old in ../*/$part; do
            [ -f "$old" ] && [ ! "$old" -ef $part ] || continue
            mkdir -p .partial && mv -- "$old" $part && rmdir -- "${{old%/*}}" "${{old%/*/*}}"
        done
        {"" if last else "exit 0"}
        [ -f $part ] && had=$(stat -c %s $part) && [ "$had" -lt {size} ] || exit 0
        tail -c +$((had > {_MARGIN_BYTES} ? had - {_MARGIN_BYTES} : 1)) -- ../{quote(last or "")} >> $part""",
        "resume the transfer",
    )
    travelled = node.send(str(image), str(place), flags, shows_progress=sys.stderr.isatty())
    say(f"{travelled / 1e6:.1f} MB travelled, {100 * travelled / size:.1f}% of the image.")
    node.run(
        f"""cd -- {quote(str(place.parent.parent))} || exit
        needed=$(for file in ../jobs/*/needs-image; do
            # One whose transfer broke off never became a job.
            if [ -e "${{file%/*}}/submitted.sh" ] || [ -n "$(find "$file" -mtime -1)" ]; then cat "$file"; fi
        done)
        for old in $(ls -td -- *@*/image.sif | tail -n +{_IMAGES_KEPT + 1}); do
            grep -qxF -- "${{old%/*}}" <<< "$needed" && continue
            rm -f -- "$old" "${{old%/*}}"/.cudakiln-*.sqsh && rmdir -- "${{old%/*}}"
        done"""
    )
    return travelled
