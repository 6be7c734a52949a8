# What `import` and --env leave out. packages.yaml says which packages move to `pip` or `compiled`.
# Names are in lower case with dashes, and may hold shell wildcards.
# An overlay adds names as a group of its own, since a list that it gives replaces ours.

# What is left out, and why. `conda` and `pip` name packages of that kind, `both` of either, and `exported` those conda
# packages that are left out of an export alone, where nobody chose them. With `beside`, they stay in a project that
# does not have that framework.
dropped:
  toolkit:
    why: the toolkit layer provides CUDA
    conda: [cuda, cudatoolkit, cudatoolkit-dev, "cuda[0-9]*", "cuda-*", "cudnn*", "libcudnn*", nccl, "nvcc-*",
            "libcublas*", "libcufft*", "libcufile*", "libcurand*", "libcusolver*", "libcusparse*", "libcudss*",
            "libnpp*", "libnvjpeg*", "libnvjitlink*", "libnvfatbin*", "libnvptxcompiler*", "libcuobjclient*",
            gds-tools, "nsight-*", cupti]
    pip: [cuda-toolkit, cudatoolkit, cudnn, nvidia-pyindex]
    both: ["nvidia-cublas*", "nvidia-cuda-*", nvidia-cudnn, "nvidia-cudnn-cu*", "nvidia-cufft*", "nvidia-cufile*",
           "nvidia-curand*", "nvidia-cusolver*", "nvidia-cusparse*", "nvidia-nccl*", "nvidia-nvjitlink*",
           "nvidia-nvtx*", "nvidia-nvshmem*", "nvidia-nvvm*"]
  framework-parts:
    why: the framework's build brings its own
    conda: [pytorch-cuda, pytorch-mutex, torchtriton, libtorch, "libtensorflow*", "magma*", "libmagma*", -tflow-select,
            -pytorch-select]
    both: ["pytorch-triton*", tensorflow-estimator, tensorflow-gpu-estimator]
  torch-parts:
    why: the framework's build brings its own
    beside: torch
    both: [triton]
  cpu-only:
    why: the image has the CUDA builds
    conda: [cpuonly]
  tpu:
    why: it is for TPUs, and the image is for GPUs
    pip: ["libtpu*", cloud-tpu-client]
  compilers:
    why: the base provides compilers that nvcc accepts, and libaio
    conda: [compilers, c-compiler, cxx-compiler, gcc, gxx, "gcc-*linux*", "gxx-*linux*", conda-gcc-specs, "binutils*",
            "ld-impl-*", "sysroot-*", "kernel-headers-*", "libsanitizer*", libaio]
    exported: [fortran-compiler, "gfortran*"]
  runtime:
    why: the stack layer provides Python's runtime
    conda: ["-*", python-abi, cpython, "libgcc*", "libstdcxx*", libgomp, "libgfortran*", ca-certificates]
    both: [pip, wheel]
    exported: [bzip2, expat, ncurses, openssl, readline, sqlite, tk, tzdata, xz, "xz-*", zlib, zlib-ng, zstd]
  conda-itself:
    why: it belongs to conda's own installation
    pip: [conda, "conda-build", "conda-content-trust", "conda-libmamba-solver", "conda-package-*", libmambapy, mamba,
          menuinst, "anaconda-*", navigator-updater, mkl-fft, mkl-random, mkl-service]
    conda: [anaconda, "anaconda-*", navigator-updater, numpy-base, ninja-base]
  distribution:
    why: it belongs to the distribution's Python, and is not on PyPI in that form
    pip: [pkg-resources, python-apt, apturl, command-not-found, distro-info, language-selector, "ubuntu-*", ufw,
          unattended-upgrades, cloud-init]
  standard:
    why: it is part of Python
    pip: [collections, copy, csv, functools, glob, itertools, json, logging, math, multiprocessing, os,
          pdb, pickle, random, re, shutil, subprocess, sys, time, tkinter, urllib, warnings]
  libraries:
    why: the solver brings the libraries that the other packages need
    exported: ["lib*", "xorg-*", "font-*", "fonts-*", "aws-c-*", aws-checksums, aws-crt-cpp, aws-sdk-cpp, "azure-*-cpp",
               blas, blas-devel, mkl, "mkl-*", nomkl, intel-openmp, llvm-openmp, tbb, tbb-devel, aom, brotli-bin, c-ares,
               cairo, cyrus-sasl, dav1d, dbus, fontconfig, freetype, fribidi, gettext, giflib, glib, glib-tools, gmp,
               gnutls, graphite2, gst-plugins-base, gstreamer, harfbuzz, icu, jbig, jpeg, keyutils, krb5, lame, lcms2,
               lerc, lz4-c, mpc, mpfr, nettle, nspr, nss, "ocl-icd*", openh264, openjpeg, pango, pcre, pcre2, pixman,
               pthread-stubs, sleef, x264, x265, yaml, zeromq]
  windows:
    why: it is for Windows
    conda: ["m2-*", "m2w64-*", "msys2-*", vc, "vc1?-*", "vcomp1?", "vs20??-*", ucrt, winpty, icc-rt, console-shortcut,
            powershell-shortcut, libwinpthread, "*-win-64", pthreads-win32]
    both: ["pywin32*", pypiwin32, pywinpty, wincertstore, win-inet-pton, win32-setctime, "pyreadline*", "windows-*",
           win-unicode-console, comtypes, wmi, triton-windows, python-magic-bin, twisted-iocpsupport, "*-directml*"]
  macos:
    why: it is for macOS
    conda: ["*-osx-64", "*-osx-arm64", "libcxx*", cctools, ld64, tapi, sigtool, python-app, tensorflow-deps]
    both: [appnope, appscript, "pyobjc*", applaunchservices, tensorflow-metal, jax-metal]

# Packages that a pattern above would catch by mistake.
kept:
  cuda-for-python: [cuda-python, cuda-bindings, cuda-core, cuda-pathfinder]
  not-c-libraries: [librosa, libcst, libpysal, libsass, libsvm, liblinear, libarchive-c, libtmux, librt]

# Names that people list, or that `conda env export` writes, in place of a package's. PyPI has nothing of that name, or
# a stub that fails.
renamed: {sklearn: scikit-learn, skimage: scikit-image, cv2: opencv-python, pil: pillow, yaml: pyyaml,
          python-graphviz: graphviz}

# Channels, by the first part of their names, whose packages we take from conda-forge, PyPI or the toolkit.
replaced_channels:
  general: [conda-forge, defaults, default, nodefaults, anaconda, main, free, r, pro, msys2, pypi]
  frameworks: [pytorch, pytorch-nightly, pytorch-lts, pytorch-test, nvidia]

# Parts of the addresses of indexes that only serve builds of the frameworks and their extensions.
replaced_indexes:
  torch: ["*download.pytorch.org*", "*/whl/cu[0-9]*", "*/whl/cpu*", "*/whl/torch*", "*/pytorch-wheels/*"]
  jax: ["*/jax-releases/*"]

# What NVIDIA's NGC images hold, from each month on; the last entry is the last month that we know. Their torch is a
# snapshot, for which the release of that number stands, and 1.13 for 1.14, which never came out. From NVIDIA's release
# notes of PyTorch for Jetson, Triton's docs/introduction/compatibility.md, and the images' banners in public logs.
ngc:
  "21.02": {cuda: "11", python: "3.8", torch: "1.8"}
  "21.03": {cuda: "11", python: "3.8", torch: "1.9"}
  "21.07": {cuda: "11", python: "3.8", torch: "1.10"}
  "21.11": {cuda: "11", python: "3.8", torch: "1.11"}
  "22.03": {cuda: "11", python: "3.8", torch: "1.12"}
  "22.06": {cuda: "11", python: "3.8", torch: "1.13"}
  "23.01": {cuda: "12", python: "3.8", torch: "1.13"}
  "23.03": {cuda: "12", python: "3.8", torch: "2.0"}
  "23.04": {cuda: "12", python: "3.8", torch: "2.1"}
  "23.05": {cuda: "12", python: "3.10", torch: "2.0"}
  "23.06": {cuda: "12", python: "3.10", torch: "2.1"}
  "23.11": {cuda: "12", python: "3.10", torch: "2.2"}
  "24.02": {cuda: "12", python: "3.10", torch: "2.3"}
  "24.05": {cuda: "12", python: "3.10", torch: "2.4"}
  "24.08": {cuda: "12", python: "3.10", torch: "2.5"}
  "24.11": {cuda: "12", python: "3.12", torch: "2.6"}
  "25.02": {cuda: "12", python: "3.12", torch: "2.7"}
  "25.05": {cuda: "12", python: "3.12", torch: "2.8"}
  "25.08": {cuda: "13", python: "3.12", torch: "2.8"}
  "25.09": {cuda: "13", python: "3.12", torch: "2.9"}
  "25.11": {cuda: "13", python: "3.12", torch: "2.10"}
  "26.02": {cuda: "13", python: "3.12", torch: "2.11"}
  "26.03": {cuda: "13", python: "3.12", torch: "2.11"}
