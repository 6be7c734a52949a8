version: 2
name: everything
base: debian12
from: docker://example.org/site/base:1
cuda: '12.8'
toolkit: minimal
toolkit_source: nvidia
python: '3.12'
python_range: '>=3.10'
frameworks:
- torch
- deepspeed
- openmm
target: cluster
driver: 535.104.05
gpu:
- A100
arch: x86_64
nearest: true
compat: true
engine: docker
compression: gzip
plain: true
output: elsewhere
env: environment.yml
extra:
- train
group:
- dev
infiniband: true
system_packages:
- git
- g++
repositories:
- name: vendor
  url: https://example.org/$releasever
  key: https://example.org/key
  suite: stable
  components:
  - main
conda:
- openbabel
channels:
- https://example.org/channel
pip:
- rich>=13
indexes:
- https://example.org/simple
compiled:
- flash-attn
constraints:
- numpy<3
overrides:
- rich>=12
find_links:
- https://example.org/wheels
prefer:
- rich==13.0.0
prefer_conda:
- openbabel==3.1.1
moved_pins:
- rich==13.0.0
mpi: openmpi
deepspeed_ops:
- async_io
- gds
- cpu_adam
- fused_adam
cpu_baseline: x86-64-v2
files:
  /opt/it's "$HOME" `id` \ ; *: /data/file
exclude:
- '*.ckpt'
variables:
  NOTE: it's "$HOME" `id` \ ; *
  PATH: /opt/my tools
labels:
  org.example.note: it's "$HOME" `id` \ ; *
commands:
- echo it's "$HOME" `id` \ ; *
- 'true

  true'
secrets:
- TOKEN
tests:
- echo it's "$HOME" `id` \ ; *
gpu_tests:
- 'true'
skip_checks:
- cufile
