# `cudakiln build` in this folder builds this image. Commit this file, and the lock that appears beside it.
version: 2
name: lab

# The packages come from pyproject.toml. Each build reads the project's files again.
env: .
cuda: '12.8'
base: debian12
frameworks:
- none
toolkit: minimal
driver: 550.54.15
gpu:
- A100

# extra: [plot]  # optional sets: plot
# target: north  # a cluster that `cudakiln target FILE --save north` has saved
# pip: [wandb]  # packages beside the project's own
# system_packages: [ffmpeg]  # from dnf or apt
# tests: [python train.py --help]  # must pass in the image
