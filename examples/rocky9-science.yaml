# Rocky 9 with X11, Fortran, Open Babel and four frameworks, for A100s on driver 510.
#     cudakiln build --spec examples/rocky9-science.yaml
version: 3
name: rocky9-science
base: rocky9
cuda: 11.8
driver: 510.85.02
gpu: [A100]
# CentOS 7 nodes can't mount zstd.
compression: gzip
frameworks: [torch, jax, tensorflow, openmm]
pip: [ipykernel]
repositories: [epel]  # for openbabel; it switches crb on too
system_packages: [
  xterm, xorg-x11-server-Xorg, xorg-x11-server-utils, xorg-x11-xauth, libXrender, libvdpau,
  gcc-gfortran, autoconf, automake, libtool, libibverbs-devel,
  openbabel, expat,
  git-core, nano, cpio, lsof, wget, curl, pciutils,
]
commands:
  - echo 'export PS1="[\u@\h \W]\$ "' >> /etc/bashrc
