#!/bin/bash
#SBATCH --job-name=cudakiln-matrix
#SBATCH --array=1-{{ tasks }}{{ "%" ~ at_once if at_once else "" }}
#SBATCH --output=cudakiln-matrix-%A_%a.log
#SBATCH --time=02:00:00

# Give the partition, account, CPUs and memory to sbatch. Every node must see the folders named here.
set -eu
cd {{ folder | quote }}
{% for name, value in variables.items() %}
export {{ name }}={{ value | quote }}
{% endfor %}
{% if "--upgrade" in command or "--upgrade-system" in command %}
# A base that another task has upgraded since the array was submitted is not upgraded again.
CUDAKILN_UPGRADE_SINCE=$(SLURM_TIME_FORMAT=%s squeue --noheader --jobs "$SLURM_JOB_ID" --format %V | head -n 1)
export CUDAKILN_UPGRADE_SINCE
{% endif %}
exec {{ command | map("quote") | join(" ") }} --shard "$SLURM_ARRAY_TASK_ID/{{ tasks }}"
