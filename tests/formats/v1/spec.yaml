version: 1
name: sample
base: rocky9
from: docker://registry.example.org/site/rocky:9
cuda: 12.1
toolkit: full
toolkit_source: nvidia
python: 3.10
frameworks: [torch==2.4.1, deepspeed==0.15.1]
target: target.yaml
driver: 535.104.05
gpu: [A100, 9.0]
arch: x86_64
compat: false
engine: apptainer
compression: gzip
plain: false
output: images
env: requirements.txt
infiniband: true
system_packages: [git-core]
repositories:
  - epel
  - {name: site, url: "https://example.org/rpm", key: "https://example.org/key", suite: stable, components: [main]}
conda: [rdkit]
channels: [bioconda]
pip: [transformers>=4.40]
indexes: ["https://example.org/simple"]
compiled: [flash-attn==2.6.3]
deepspeed_ops: [cpu_adam]
cpu_baseline: x86-64-v2
files: {/opt/requirements.txt: requirements.txt}
variables: {HF_HOME: /scratch/models}
labels: {owner: lab}
commands: [mkdir /scratch]
