{# Runs in the image, with the user's command as $1. The lines are joined with semicolons. #}
{% for bind in job.view.binds %}
[ -e {{ bind.target | quote }} ] || { echo cudakiln: this node did not bind {{ bind.source | quote }} >&2; exit 1; }
{% endfor %}
{% if setup %}
{{ setup }}
{% endif %}
{% if not job.gpus %}
export CUDA_VISIBLE_DEVICES=
{% endif %}
{% if job.preflight %}
CUDAKILN_PREFLIGHT=1 test_cuda --quick{{ " --require-gpu" if job.gpus else "" }}
{% endif %}
{% if spawns or job.own_launcher %}
export PET_STANDALONE=1 PET_NPROC_PER_NODE={{ job.ranks }} OMP_NUM_THREADS={{ job.cpus }}
{% endif %}
exec {{ "torchrun --no_python " if spawns else "" }}bash -ec "$1"
