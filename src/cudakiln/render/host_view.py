"""What a command in an image gets of the host: one model for `run`, `shell`, jobs, kernels and modules.

Much of it is known only on the node, where there may be no cudakiln, so it is shell code. `look_at_host` runs before
the engine, and `setup_code` in the image, after the image has set its own variables.
"""

import os
import re
import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cudakiln.model.errors import Refusal
from cudakiln.render.mounts import IMAGES_OWN, Bind, read_binds, read_venv
from cudakiln.render.venv_setup import venv_code

# The checkout's path, for templates/checkout.py. For a process that has lost its variables, it is also bound here.
CHECKOUT_VARIABLE, CHECKOUT_PLACE = "CUDAKILN_CHECKOUT", "/.cudakiln-checkout"
# The image sets these to a folder on the node. See templates/startup.sh.
COMPILE_CACHES = ("TORCH_EXTENSIONS_DIR", "TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR", "CUDA_CACHE_PATH")
# Each names a folder that a library writes in.
CACHE_VARIABLES = (
    *("HF_HOME", "HF_HUB_CACHE", "HF_DATASETS_CACHE", "HUGGINGFACE_HUB_CACHE", "TRANSFORMERS_CACHE", "TORCH_HOME"),
    *("XDG_CACHE_HOME", "KERAS_HOME", "TFDS_DATA_DIR", "JAX_COMPILATION_CACHE_DIR", "VLLM_CACHE_ROOT"),
    *("CUPY_CACHE_DIR", "NUMBA_CACHE_DIR", "PIP_CACHE_DIR", "WANDB_DIR", "WANDB_CACHE_DIR", "WANDB_DATA_DIR"),
    *COMPILE_CACHES,
)
# What the image sets only as a default. Its other variables name its own programs, which the host's must not replace.
_DEFAULTS = ("TORCH_CUDA_ARCH_LIST", "DS_SKIP_CUDA_CHECK", "OMPI_MCA_opal_cuda_support", "UCX_MEMTYPE_CACHE")
# The node's own disk is the first of these that names a folder.
_SCRATCH_VARIABLES = ("SLURM_TMPDIR", "PBS_JOBFS", "LOCAL_SCRATCH", "_CONDOR_SCRATCH_DIR", "TMPDIR")


@dataclass(frozen=True)
class HostView:
    # The user's own, from the spec and then from --bind. They win over ours.
    binds: tuple[Bind, ...] = ()
    venv: Path | None = None
    # From --env. None stands for the value that the host has when the command starts.
    variables: Mapping[str, str | None] = field(default_factory=dict)
    project: Path | None = None
    # More that the project needs, such as a package of its own that lies beside it.
    folders: tuple[Path, ...] = ()
    # The folder whose code runs, in place of the image's copy.
    checkout: Path | None = None

    @property
    def mounts(self) -> list[Bind]:
        """Those that are known before the command starts, one for each place in the image."""
        is_seen = any(Path(os.path.normpath(self.venv or "/")).is_relative_to(bind.target) for bind in self.binds)
        ours = [Bind(str(self.venv), str(self.venv))] if self.venv and not is_seen else []
        if self.checkout and not re.search("[,:]", str(self.checkout)):
            ours.append(Bind(str(self.checkout), CHECKOUT_PLACE))
        return list({bind.target: bind for bind in (*ours, *self.binds)}.values())

    @property
    def exports(self) -> dict[str, str]:
        """For the engine's environment. --env goes by another name there, as the image would overwrite some."""
        given = {f"CUDAKILN_ENV_{name}": value for name, value in self.variables.items() if value is not None}
        return {CHECKOUT_VARIABLE: str(self.checkout or ""), **given}


def read_view(given: Mapping[str, Any], folder: Path, home: Path) -> HostView:
    """From the command line's values. Relative paths start in `folder`."""
    binds, venv = read_binds(given.get("bind") or (), folder, home), read_venv(given.get("venv"), folder, home)
    return HostView(binds, venv, _read_variables(given.get("env") or ()))


def _read_variables(texts: Iterable[str]) -> dict[str, str | None]:
    variables: dict[str, str | None] = {}
    for text in texts:
        name, equals, value = text.partition("=")
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
            raise Refusal("invalid-input", f"{name[:80]!r} is not a variable's name.", "Give --env NAME[=VALUE].")
        variables[name] = value if equals else None
    return variables


def host_code(view: HostView) -> str:
    """Bash for the host. It sets `shown`, the folders to bind each at its own path, and `scratch`, the node's own."""
    lines = [_LOOK_AT_HOST]
    for name, value in view.variables.items():
        if value is None:
            lines.append(f'export CUDAKILN_ENV_{name}="${{{name}?is not set, and --env names it}}"')
    project = shlex.quote(str(view.project)) if view.project else '"$PWD"'
    lines.append(f"taken={shlex.quote(':'.join(['', *(bind.target for bind in view.mounts), '']))}")
    lines.append(" ".join(["look_at_host", project, *(shlex.quote(str(folder)) for folder in view.folders)]))
    return "\n".join(lines)


def setup_code(view: HostView, python: str, *, takes_hosts: bool = True) -> str:
    """Bash for the image, before the command, whose words are "$@". `python` is the image's release."""
    parts = [_TAKE_HOSTS_VARIABLES] if takes_hosts else []
    for name in view.variables:
        # Without the image's flag, XLA does not find the toolkit.
        ours = "${XLA_FLAGS:+$XLA_FLAGS }" if name == "XLA_FLAGS" else ""
        parts.append(f'export {name}="{ours}$CUDAKILN_ENV_{name}"; unset CUDAKILN_ENV_{name}')
    if view.venv:
        parts.append(venv_code(view.venv, python))
    return "\n".join(parts)


_LOOK_AT_HOST = rf"""# show FOLDER: the image sees it, unless that would hide the image's own files.
show() {{
    local real place above own={shlex.quote(f"^({IMAGES_OWN}|/tmp)$")}
    real=$(cd -P -- "$1" 2> /dev/null && pwd) || return 0
    for place in "$real" "${{1%/}}"; do
        # A link in the home folder or the project is seen already.
        case $place in "$real") ;; "${{HOME:-}}"/* | "$project"/* | */.. | */../* | [!/]*) continue ;; esac
        if [[ -z $place || $place =~ $own || $place == *[,:$'\n']* ]]; then continue; fi
        above=$place
        while [[ -n $above && $taken != *":$above:"* ]]; do above=${{above%/*}}; done
        if [ -n "$above" ]; then continue; fi
        taken+=$place:
        shown+=("$place")
    done
}}
# look_at_host PROJECT FOLDER...
look_at_host() {{
    local project=$1 name place last='' entries=() kept=''
    shown=() scratch=''
    for place in "$@" "$PWD"; do show "$place"; done
    while IFS= read -r -d '' place; do
        case $place in /*) ;; *) place=$project/$place ;; esac
        if [ -f "$place" ]; then place=${{place%/*}}; fi
        if [ "$place" != "$last" ]; then show "$place"; fi
        last=$place
    done < <(find "$project/" -mindepth 1 -maxdepth 1 -type l -exec readlink {{}} + 2> /dev/null | tr '\n' '\0')
    for place in "${{HOME:-}}"/.cache{{,/huggingface,/torch}}; do
        if [ -L "$place" ]; then show "$place"; fi
    done
    for name in {" ".join(CACHE_VARIABLES)}; do
        place=CUDAKILN_ENV_$name
        place=${{!place:-${{!name:-}}}}
        if [[ $place == /* ]] && {{ [ -d "$place" ] || mkdir -p -- "$place" 2> /dev/null; }}; then show "$place"; fi
    done
    for name in {" ".join(_SCRATCH_VARIABLES)}; do
        if [ -d "${{!name:-}}" ]; then show "${{!name}}"; scratch=${{scratch:-${{!name}}}}; fi
    done
    scratch=${{scratch:-/tmp}}

    for name in XLA_FLAGS {" ".join((*_DEFAULTS, *COMPILE_CACHES))}; do
        if [ -n "${{!name:-}}" ]; then export "CUDAKILN_HOST_$name=${{!name}}"; fi
    done
    # Of PYTHONPATH, only the project's own code fits the image's Python.
    IFS=: read -r -a entries <<< "${{PYTHONPATH:-}}"
    for place in ${{entries[@]+"${{entries[@]}}"}}; do
        place=$(cd -P -- "${{place:-.}}" 2> /dev/null && pwd) || continue
        case $place/ in */site-packages/*) ;; "$(cd -P -- "$project" && pwd)"/*) kept+=${{kept:+:}}$place ;; esac
    done
    if [ -n "$kept" ]; then export CUDAKILN_HOST_PYTHONPATH=$kept; fi
}}"""

_TAKE_HOSTS_VARIABLES = r"""for name in ${!CUDAKILN_HOST_@}; do
    value=${!name}
    unset "$name"
    name=${name#CUDAKILN_HOST_}
    case $name in
        PYTHONPATH) value+=${PYTHONPATH:+:$PYTHONPATH} ;;
        XLA_FLAGS) if [ "${XLA_FLAGS:-$value}" != "$value" ]; then
            # The toolkit is the one in the image.
            if [[ $value =~ --xla_gpu_cuda_data_dir=[^\ ]* ]]; then value=${value/"${BASH_REMATCH[0]}"/}; fi
            value="$XLA_FLAGS $value"
        fi ;;
        # torch would load what another image compiled, so each has a folder of its own.
        TORCH_EXTENSIONS_DIR) if [[ ${TORCH_EXTENSIONS_DIR:-} =~ (/cudakiln-[^/]*)/torch-extensions$ ]]; then
            value+=${BASH_REMATCH[1]}
        fi ;;
    esac
    export "$name=$value"
done"""
