{#
A batch job. Three parts make it, and none knows the others:
  the scheduler (slurm.sh or pbs.sh, which extend this) writes the header, `launch`, and where each task stands;
  the engine (engines/) writes `run_in`, and `launch_flags` if the scheduler starts the container;
  the fabric (fabric.sh) adds mounts and variables, which shared.sh hands to the engine.
#}
#!/bin/bash
{% for line in header %}
{{ line }}
{% endfor %}
# Written by `cudakiln job`{{ " for " ~ job.site.name if job.site.name else "" }}.{% if job.gpus %} The image needs {{ needs }}.{% endif %}

# shellcheck disable=SC1003,SC2016,SC2054,SC2317,SC2329
{% if job.modules or site_modules or job.site.module_paths %}
{{ shared.load_modules(job.site.module_paths, site_modules) }}
{% endif %}
set -euo pipefail
{% block start %}{% endblock %}

{% if pushed %}
image={{ pushed | quote }}
{% else %}
{{ shared.find_image() }}
{% endif %}
{% if kept %}
# This script names one build, which is kept for {{ kept.days }} days after each start.
touch -d '{{ kept.days - 1 }} days' -- {{ kept.claim | string | quote }} 2> /dev/null || true
{% endif %}
{% if defaults %}

# For this site and its network. What you have exported wins.
{% for name, value in defaults.items() %}
[ -n "${{ '{' }}{{ name }}:-}" ] || export {{ name }}={{ value | quote }}
{% endfor %}
{% endif %}
{% for name, value in fabric.variables.items() %}
export {{ name }}={{ value | quote }}
{% endfor %}

{% include "jobs/engines/" ~ job.engine ~ ".sh" %}


{% block launch %}{% endblock %}
export OMP_NUM_THREADS=${OMP_NUM_THREADS:-$cpus}
unset RANK WORLD_SIZE LOCAL_RANK LOCAL_WORLD_SIZE
{% if record.get("mpi") %}
# Each rank has a user namespace of its own, and so may not read another's memory or open its files through /proc.
export OMPI_MCA_smsc=${OMPI_MCA_smsc:-^cma} MPIR_CVAR_CH4_CMA_ENABLE=${MPIR_CVAR_CH4_CMA_ENABLE:-0}
export UCX_TLS=${UCX_TLS:-^cma} UCX_POSIX_USE_PROC_LINK=${UCX_POSIX_USE_PROC_LINK:-n}
{% endif %}
{% if job.preflight %}

# What depends on the node is checked first. An older image ignores the variable, and runs all its quick checks.
launch "$NPROC_PER_NODE" "$cpus" {% block before_preflight %}{% endblock %}env CUDAKILN_PREFLIGHT=1 test_cuda --quick{{ " --require-gpu" if job.gpus else "" }}
{% endif %}

{% if job.own_launcher %}
# The command runs once a node, and starts that node's ranks. torchrun takes its defaults from the PET_ variables.
setup='export NODE_RANK={% block node_rank %}{% endblock %} PET_NODE_RANK={{ self.node_rank() }} PET_NNODES=$NNODES PET_NPROC_PER_NODE=$NPROC_PER_NODE
export PET_MASTER_ADDR=$MASTER_ADDR PET_MASTER_PORT=$MASTER_PORT
{% if job.launcher == "mpirun" %}
# mpirun starts the ranks of this node itself, and must not take the scheduler for their launcher.
unset "${!PMIX_@}" "${!PMI_@}" SLURM_JOBID SLURM_NODELIST PBS_JOBID PBS_NODEFILE PBS_ENVIRONMENT
export HYDRA_LAUNCHER=fork HYDRA_RMK=user
{% endif %}
'
{% else %}
# The command runs once a rank, with the variables that torchrun would set.
setup='{% block ranks %}{% endblock %}

'
{% endif %}
{% if job.own_launcher or job.nodes > 1 %}
{% include "jobs/launchers.sh" %}


{% endif %}
command={{ job.command | quote }}
{% set shape = '1 $((NPROC_PER_NODE * cpus))' if job.own_launcher else '"$NPROC_PER_NODE" "$cpus"' %}
{% if job.warning_seconds %}

{% include "jobs/requeue.sh" %}
{% else %}
launch {{ shape }} bash -ec "$setup$command"
{% endif %}
