version: 1
driver: 510.85.02
gpus:
  - {name: NVIDIA A100-SXM4-80GB, capability: "8.0"}
  - V100
arch: x86_64
kernel: 3.10.0-1160.el7.x86_64
singularity: singularity-ce version 3.9.5
