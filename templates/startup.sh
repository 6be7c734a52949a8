# shellcheck shell=sh
# What depends on the node. Apptainer runs this in its own interpreter at every start, so it uses built-ins alone.

# Code compiled at run time goes to a folder on this node, for this user and this image. In a shared home, jobs would
# wait on each other's lock files, and load what another image compiled.
# The engine hides the host's variables from this script, and keeps them one a line in __exported_env__.
cudakiln_break='
'
cudakiln_host="$cudakiln_break${__exported_env__:-TMPDIR=${TMPDIR:-}}$cudakiln_break"
for cudakiln_name in _CONDOR_SCRATCH_DIR SLURM_TMPDIR TMPDIR; do
    cudakiln_folder=${cudakiln_host#*"$cudakiln_break$cudakiln_name="}
    cudakiln_folder=${cudakiln_folder%%"$cudakiln_break"*}
    # To that interpreter, `-w` is false of every folder.
    if [ -d "$cudakiln_folder" ]; then break; fi
    cudakiln_folder=/tmp
done
# shellcheck disable=SC3028
cudakiln_folder=$cudakiln_folder/cudakiln-${UID:-${USER:-user}}-{{ image_id }}
export TORCH_EXTENSIONS_DIR="${TORCH_EXTENSIONS_DIR:-$cudakiln_folder/torch-extensions}"
export TORCHINDUCTOR_CACHE_DIR="${TORCHINDUCTOR_CACHE_DIR:-$cudakiln_folder/inductor}"
export TRITON_CACHE_DIR="${TRITON_CACHE_DIR:-$cudakiln_folder/triton}"
export CUDA_CACHE_PATH="${CUDA_CACHE_PATH:-$cudakiln_folder/driver}"
unset cudakiln_folder

# The host's language seldom has a locale here. Bash and Perl would warn of that at each start, and setlocale() fail.
if [ ! -f /usr/lib/locale/locale-archive ]; then
    for cudakiln_name in LANG LC_ALL LC_ADDRESS LC_COLLATE LC_CTYPE LC_IDENTIFICATION LC_MEASUREMENT LC_MESSAGES \
        LC_MONETARY LC_NAME LC_NUMERIC LC_PAPER LC_TELEPHONE LC_TIME; do
        cudakiln_locale=${cudakiln_host#*"$cudakiln_break$cudakiln_name="}
        eval "cudakiln_locale=\${$cudakiln_name:-\${cudakiln_locale%%\"\$cudakiln_break\"*}}"
        case $cudakiln_locale in '' | C | C.* | POSIX) continue ;; esac
        if [ ! -d "/usr/lib/locale/${cudakiln_locale%%.*}.utf8" ]; then export "$cudakiln_name=C.UTF-8"; fi
    done
fi
unset cudakiln_locale cudakiln_name

# The prompt names the image. A bashrc sets PS1 anew, so bash puts ours back before its first prompt.
# shellcheck disable=SC2016
CUDAKILN_PROMPT={{ ("(" ~ plan.name ~ ") \\w \\$ ") | quote }}
# shellcheck disable=SC2016
export CUDAKILN_PROMPT PS1="$CUDAKILN_PROMPT" PROMPT_COMMAND='PS1=$CUDAKILN_PROMPT; unset PROMPT_COMMAND'
{% if jax_needs_a_gpu %}

# On a host with no NVIDIA driver this JAX raises an error, where later ones run on the CPU.
if [ ! -e "${CUDAKILN_PROC_NVIDIA:-/proc/driver/nvidia}" ] && [ ! -e /dev/dxg ]; then
    case $cudakiln_host in
        *"${cudakiln_break}JAX_PLATFORMS="*) ;;
        *) export JAX_PLATFORMS="${JAX_PLATFORMS:-cpu}" ;;
    esac
fi
{% endif %}
{% if plan.compat %}

# cuda-compat helps only where the host's driver is older than this CUDA, on a branch and a GPU that it serves.
cudakiln_proc=${CUDAKILN_PROC_NVIDIA:-/proc/driver/nvidia}
cudakiln_line=
cudakiln_compat=
if [ -r "$cudakiln_proc/version" ]; then read -r cudakiln_line < "$cudakiln_proc/version"; fi
for cudakiln_branch in {{ compat_branches | join(" ") }}; do
    case $cudakiln_line in *" $cudakiln_branch."*) cudakiln_compat=yes ;; esac
done
for cudakiln_gpu in "$cudakiln_proc"/gpus/*/information; do
    if [ -r "$cudakiln_gpu" ]; then read -r cudakiln_line < "$cudakiln_gpu"; fi
    case $cudakiln_line in *GeForce* | *TITAN*) cudakiln_compat= ;; esac
done
case ${CUDAKILN_COMPAT:-}$cudakiln_host in off* | *"${cudakiln_break}CUDAKILN_COMPAT=off"*) cudakiln_compat= ;; esac
if [ -n "$cudakiln_compat" ]; then
    export LD_LIBRARY_PATH="/toolkit/compat:$LD_LIBRARY_PATH"
fi
unset cudakiln_proc cudakiln_line cudakiln_compat cudakiln_branch cudakiln_gpu
{% endif %}
unset cudakiln_break cudakiln_host
