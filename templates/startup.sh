# shellcheck shell=sh
# What depends on the node. Apptainer runs this in its own interpreter at every start, so it uses built-ins alone.

# Code compiled at run time goes to a folder on this node, for this user and this image. In a shared home, jobs would
# wait on each other's lock files, and load what another image compiled.
for cudakiln_folder in "${_CONDOR_SCRATCH_DIR:-}" "${SLURM_TMPDIR:-}" "${TMPDIR:-}" /tmp; do
    if [ -d "$cudakiln_folder" ] && [ -w "$cudakiln_folder" ]; then break; fi
done
# shellcheck disable=SC3028
cudakiln_folder=$cudakiln_folder/cudakiln-${UID:-${USER:-user}}-{{ image_id }}
export TORCH_EXTENSIONS_DIR="${TORCH_EXTENSIONS_DIR:-$cudakiln_folder/torch-extensions}"
export TORCHINDUCTOR_CACHE_DIR="${TORCHINDUCTOR_CACHE_DIR:-$cudakiln_folder/inductor}"
export TRITON_CACHE_DIR="${TRITON_CACHE_DIR:-$cudakiln_folder/triton}"
export CUDA_CACHE_PATH="${CUDA_CACHE_PATH:-$cudakiln_folder/driver}"
unset cudakiln_folder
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
if [ -n "$cudakiln_compat" ] && [ "${CUDAKILN_COMPAT:-}" != off ]; then
    export LD_LIBRARY_PATH="/toolkit/compat:$LD_LIBRARY_PATH"
fi
unset cudakiln_proc cudakiln_line cudakiln_compat cudakiln_branch cudakiln_gpu
{% endif %}
