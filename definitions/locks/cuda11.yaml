# Written by `cudakiln lock`.
version: 2
asked:
  cuda: '11.8'
  frameworks:
  - default
chose:
  cuda: '11.8'
  python: '3.11'
  glibc: '2.28'
  toolkit_source: debian
  frameworks:
    torch:
      version: 2.3.1
      source: conda-forge
      why: built for CUDA 11.8, from conda-forge
    jax:
      version: 0.4.25
      source: pypi
      why: built for CUDA 11.8, from pypi
    tensorflow:
      version: 2.14.1
      source: pypi
      why: built for CUDA 11.8, from pypi
    openmm:
      version: 8.2.0
      source: conda-forge
      why: built for CUDA 11.2, from conda-forge
    deepspeed:
      version: 0.20.3
      source: pypi
      why: compiles its ops with this toolkit, from pypi
packages:
- {name: micromamba, version: 2.9.0, layer: tools, kind: conda, source: conda-forge, file: linux-64/micromamba-2.9.0-0.tar.bz2, sha256: 8761c382127e6363bd9e0a2451aa3ef90d071a79133f736e2f759a3bf13040dd, size: 6988090}
- {name: uv, version: 0.13.15, layer: tools, kind: pypi, source: pypi, file: uv-0.13.15-py3-none-manylinux2014_x86_64.manylinux_2_17_x86_64.whl, sha256: 58264a947daa2a6da71cd7d63542c0cb3369e70aec905fa13d936d7c67c93b28, size: 18220893}
- {name: _openmp_mutex, version: '4.5', layer: unpacker, kind: conda, source: conda-forge, file: linux-64/_openmp_mutex-4.5-20_gnu.conda, sha256: 1dd3fffd892081df9726d7eb7e0dea6198962ba775bd88842135a4ddb4deb3c9, size: 28948}
- {name: bzip2, version: 1.0.8, layer: unpacker, kind: conda, source: conda-forge, file: linux-64/bzip2-1.0.8-hda65f42_10.conda, sha256: 1a0d382c515ebf55f8ee1f38c8b81bc95af5c2acc42ad53b66bc5df932032f96, size: 257808}
- {name: ca-certificates, version: 2026.10.18, layer: unpacker, kind: conda, source: conda-forge, file: noarch/ca-certificates-2026.10.18-hbd8a1cb_0.conda, sha256: d65aa0c8990f34e1e86e6b505c8a149fea6cfbfcccef087a77c0bcb0b4fbe159, size: 129191}
- {name: icu, version: '78.3', layer: unpacker, kind: conda, source: conda-forge, file: linux-64/icu-78.3-py310h44b86e0_2.conda, sha256: 9f07834f0c546ab14d885ce0366285f61f44e326c0edd1fc63b8294e113ae432, size: 14459115}
- {name: libarchive, version: 3.8.9, layer: unpacker, kind: conda, source: conda-forge, file: linux-64/libarchive-3.8.9-gpl_h3152399_101.conda, sha256: bfae027a67d02325cd6b75edd60beb67cf24483af9df0ae9ef74d4438e41c806, size: 875346}
- {name: libgcc, version: 16.2.0, layer: unpacker, kind: conda, source: conda-forge, file: linux-64/libgcc-16.2.0-ha9f2e26_7.conda, sha256: e031634c3a928f9594eba868bc46ef5230d6571a364a0c63215b06c4563bfcea, size: 1058444}
- {name: libgomp, version: 16.2.0, layer: unpacker, kind: conda, source: conda-forge, file: linux-64/libgomp-16.2.0-he0feb66_7.conda, sha256: 92a0bb350c7be6a4eedcb4e111c60aefd176018e6b1c009a6e025dbe9bbcd758, size: 640566}
- {name: libiconv, version: '1.18', layer: unpacker, kind: conda, source: conda-forge, file: linux-64/libiconv-1.18-h0cb94f2_3.conda, sha256: f943117edb9cd4d9c61cc972eee5a34291dc55ea7a6e9e38da104995841cbcb6, size: 789471}
- {name: liblzma, version: 5.8.3, layer: unpacker, kind: conda, source: conda-forge, file: linux-64/liblzma-5.8.3-hb03c661_1.conda, sha256: 9787df8c22a59c9a70d3e5a10db9ad663485e75e9ccc3f09bd092cb7b95e0dab, size: 112995}
- {name: libstdcxx, version: 16.2.0, layer: unpacker, kind: conda, source: conda-forge, file: linux-64/libstdcxx-16.2.0-h934c35e_7.conda, sha256: fa7018298629fc429971fffd6ecba3d27a7b02e4e890d6a93ea01ffebe8cb745, size: 6615436}
- {name: libxml2, version: 2.15.4, layer: unpacker, kind: conda, source: conda-forge, file: linux-64/libxml2-2.15.4-h7df9aa5_1.conda, sha256: 8c32be9e8720bc413d2b4267517459d7d71fad4a5f398a2aa8319b6d7b8a00e6, size: 46570}
- {name: libxml2-16, version: 2.15.4, layer: unpacker, kind: conda, source: conda-forge, file: linux-64/libxml2-16-2.15.4-hf3af7cc_1.conda, sha256: d1906463070c21f3215cd5de93164f31c44d5bac6ae9b5d8f5adf42b1e304039, size: 569062}
- {name: libzlib, version: 1.3.2, layer: unpacker, kind: conda, source: conda-forge, file: linux-64/libzlib-1.3.2-h25fd6f3_3.conda, sha256: eb8a0db0aa570124f7d2a93d7c7f596e3390df5e047818d873baad32985fc736, size: 63713}
- {name: lz4-c, version: 1.10.0, layer: unpacker, kind: conda, source: conda-forge, file: linux-64/lz4-c-1.10.0-hee9eb32_2.conda, sha256: b8c0e930183e6b7f83cd35ace102f2b8c2f0faae41dc05255dc72f247dfc556a, size: 181812}
- {name: lzo, version: '2.10', layer: unpacker, kind: conda, source: conda-forge, file: linux-64/lzo-2.10-hebe6cf0_1003.conda, sha256: a0a1400198e5302d8367f2ed53437ee3cc41dbc463cb481921ce765578780b7a, size: 191573}
- {name: openssl, version: 3.6.5, layer: unpacker, kind: conda, source: conda-forge, file: linux-64/openssl-3.6.5-h781a0a9_0.conda, sha256: 9c1533f1cf784f0e250919c0c9762d0b0e6bc727a79290ffb7cea1ceca1d038c, size: 3195299}
- {name: zstd, version: 1.5.7, layer: unpacker, kind: conda, source: conda-forge, file: linux-64/zstd-1.5.7-hb78ec9c_7.conda, sha256: 47d682b9f6d6ec9eb1a6e6c3e75ea6273e899e78fb7fc59f81d39745009fbc60, size: 601301}
- {name: libcu++-dev, version: 1.8.1-2, layer: toolkit, kind: debian, source: debian, file: pool/main/libc/libcudacxx/libcu++-dev_1.8.1-2_all.deb, sha256: 76b27664a8b8c67b660c23056fe838080a8c6bf8725154805676f12d672b31c0, size: 553648}
- {name: libcub-dev, version: 1.17.2-2, layer: toolkit, kind: debian, source: debian, file: pool/main/c/cub/libcub-dev_1.17.2-2_all.deb, sha256: 4a45bb1201d1cb96606574a3175d7bbed8a18f502e5ec679a0684835b74239a0, size: 244768}
- {name: libcudart11.0, version: 11.8.89~11.8.0-5~deb12u1, layer: toolkit, kind: debian, source: debian, file: pool/non-free/n/nvidia-cuda-toolkit/libcudart11.0_11.8.89~11.8.0-5~deb12u1_amd64.deb, sha256: 6c0e4052f5cb7ffcd70989110ed51af7c506ff7dc60d49900ae316ac9abaee29, size: 167360}
- {name: libnvidia-ml-dev, version: 11.8.86~11.8.0-5~deb12u1, layer: toolkit, kind: debian, source: debian, file: pool/non-free/n/nvidia-cuda-toolkit/libnvidia-ml-dev_11.8.86~11.8.0-5~deb12u1_amd64.deb, sha256: de7f0cd8093d3f91cec69ca6ef15ccf577f2ba6538f623f7300f3d5bb0b3a34f, size: 79152}
- {name: libthrust-dev, version: 1.17.2-2, layer: toolkit, kind: debian, source: debian, file: pool/main/libt/libthrust/libthrust-dev_1.17.2-2_all.deb, sha256: 6dfec6791b9e7de6fa556555c9295ccab79efbf02793f78330c818cd84c260ff, size: 445120}
- {name: nvidia-cuda-dev, version: 11.8.89~11.8.0-5~deb12u1, layer: toolkit, kind: debian, source: debian, file: pool/non-free/n/nvidia-cuda-toolkit/nvidia-cuda-dev_11.8.89~11.8.0-5~deb12u1_amd64.deb, sha256: dc63bf2fb94aaaf903e9bad0c35f631266077d016b34329ec7af456bd7fed5ec, size: 774230656}
- {name: nvidia-cuda-toolkit, version: 11.8.89~11.8.0-5~deb12u1, layer: toolkit, kind: debian, source: debian, file: pool/non-free/n/nvidia-cuda-toolkit/nvidia-cuda-toolkit_11.8.89~11.8.0-5~deb12u1_amd64.deb, sha256: d1156026e704fe0368b6295db06224ed00a727966fb13454f34e3f3102db0457, size: 83993576}
- {name: gds-tools, version: 1.4.0.31~11.8.0-5~deb12u1, layer: gds, kind: debian, source: debian, file: pool/non-free/n/nvidia-cuda-toolkit/gds-tools_1.4.0.31~11.8.0-5~deb12u1_amd64.deb, sha256: ea41517820124b0503865b0b913dc19f2929be2a8f6be7830ee3af4ee4e194ee, size: 38676912}
- {name: libcufile-dev, version: 1.4.0.31~11.8.0-5~deb12u1, layer: gds, kind: debian, source: debian, file: pool/non-free/n/nvidia-cuda-toolkit/libcufile-dev_1.4.0.31~11.8.0-5~deb12u1_amd64.deb, sha256: 11397e6e1401342629cd72e69a1021483cbcc198356f4351d08e4bd7961284a1, size: 1111016}
- {name: libcufile0, version: 1.4.0.31~11.8.0-5~deb12u1, layer: gds, kind: debian, source: debian, file: pool/non-free/n/nvidia-cuda-toolkit/libcufile0_1.4.0.31~11.8.0-5~deb12u1_amd64.deb, sha256: f66799a775303686d1a6690faed6cac675156d308972830127cfa6a9ae4aae8b, size: 463508}
- {name: _openmp_mutex, version: '4.5', layer: conda, kind: conda, source: conda-forge, file: linux-64/_openmp_mutex-4.5-8_kmp_llvm.conda, sha256: b8de006376660eb12c7fc40803c97e1480bf4bc1253f0d59694b12f81b52fe14, size: 8050}
- {name: bzip2, version: 1.0.8, layer: conda, kind: conda, source: conda-forge, file: linux-64/bzip2-1.0.8-hda65f42_10.conda, sha256: 1a0d382c515ebf55f8ee1f38c8b81bc95af5c2acc42ad53b66bc5df932032f96, size: 257808}
- {name: ca-certificates, version: 2026.10.18, layer: conda, kind: conda, source: conda-forge, file: noarch/ca-certificates-2026.10.18-hbd8a1cb_0.conda, sha256: d65aa0c8990f34e1e86e6b505c8a149fea6cfbfcccef087a77c0bcb0b4fbe159, size: 129191}
- {name: cpython, version: 3.11.17, layer: conda, kind: conda, source: conda-forge, file: noarch/cpython-3.11.17-py311hd8ed1ab_2.conda, sha256: 1c59629c8936b9f8d619e97bcc55515326faadcc831d5183fb95c7ce427ca68e, size: 49151}
- {name: cuda-version, version: '11.8', layer: conda, kind: conda, source: conda-forge, file: noarch/cuda-version-11.8-h70ddcb2_3.conda, sha256: 53e0ffc14ea2f2b8c12320fd2aa38b01112763eba851336ff5953b436ae61259, size: 21043}
- {name: cudatoolkit, version: 11.8.0, layer: conda, kind: conda, source: conda-forge, file: linux-64/cudatoolkit-11.8.0-h4ba93d1_13.conda, sha256: 1797bacaf5350f272413c7f50787c01aef0e8eb955df0f0db144b10be2819752, size: 715605660}
- {name: cudnn, version: 8.9.7.29, layer: conda, kind: conda, source: conda-forge, file: linux-64/cudnn-8.9.7.29-hbc23b4c_3.conda, sha256: c553234d447d9938556f067aba7a4686c8e5427e03e740e67199da3782cc420c, size: 465458543}
- {name: filelock, version: 4.2.0, layer: conda, kind: conda, source: conda-forge, file: noarch/filelock-4.2.0-pyhd8ed1ab_0.conda, sha256: d403ff057b7b3368008636a2695b579a6e3afbfc6c08af62fe3bf33394a212ce, size: 103837}
- {name: fsspec, version: 2026.9.0, layer: conda, kind: conda, source: conda-forge, file: noarch/fsspec-2026.9.0-pyhd8ed1ab_0.conda, sha256: 7d17272012e7479ba58f8a72b522d3e88e6837a04a111a278ff417aa82364255, size: 163722}
- {name: gmp, version: 6.3.0, layer: conda, kind: conda, source: conda-forge, file: linux-64/gmp-6.3.0-hfd2156b_3.conda, sha256: f36c336efc874f346a53a9011f67e997f9faac505562cc18c13b6d399cfe61c7, size: 493498}
- {name: gmpy2, version: 2.3.2, layer: conda, kind: conda, source: conda-forge, file: linux-64/gmpy2-2.3.2-py311hbc40be8_0.conda, sha256: 56f42751a9d9bdeae4873d16b12ba7eb66ec81275c9ba6e59fd6f9cfa9831318, size: 312799}
- {name: jinja2, version: 3.1.6, layer: conda, kind: conda, source: conda-forge, file: noarch/jinja2-3.1.6-pyhcf101f3_1.conda, sha256: fc9ca7348a4f25fed2079f2153ecdcf5f9cf2a0bc36c4172420ca09e1849df7b, size: 120685}
- {name: kernel-headers_linux-64, version: 4.18.0, layer: conda, kind: conda, source: conda-forge, file: noarch/kernel-headers_linux-64-4.18.0-he073ed8_9.conda, sha256: 41557eeadf641de6aeae49486cef30d02a6912d8da98585d687894afd65b356a, size: 1278712}
- {name: ld_impl_linux-64, version: 2.46.1, layer: conda, kind: conda, source: conda-forge, file: linux-64/ld_impl_linux-64-2.46.1-default_hbd61a6d_103.conda, sha256: 901649b1edbe841fd4ee7e2d491a05184ed540eb01cdae506872f344babc1d28, size: 742109}
- {name: libabseil, version: '20240116.2', layer: conda, kind: conda, source: conda-forge, file: linux-64/libabseil-20240116.2-cxx17_he02047a_1.conda, sha256: 945396726cadae174a661ce006e3f74d71dbd719219faf7cc74696b267f7b0b5, size: 1264712}
- {name: libblas, version: 3.11.0, layer: conda, kind: conda, source: conda-forge, file: linux-64/libblas-3.11.0-11_h4a7cf45_openblas.conda, sha256: d942e0c820d60a613a6f786d074f0820fb6343e3f1ccfb110b1d98b44fb75968, size: 18246}
- {name: libcblas, version: 3.11.0, layer: conda, kind: conda, source: conda-forge, file: linux-64/libcblas-3.11.0-11_h0358290_openblas.conda, sha256: f7d1bbdea61cf94ba219d17b2cb571a29830f8025385af799bff5a7ad1ef45e6, size: 18196}
- {name: libexpat, version: 2.8.5, layer: conda, kind: conda, source: conda-forge, file: linux-64/libexpat-2.8.5-hd2095e1_0.conda, sha256: 6de73033a7c5f712c9c5a54124e4581e025691029835e5bceaf10a333a7e7bc0, size: 77893}
- {name: libffi, version: 3.7.0, layer: conda, kind: conda, source: conda-forge, file: linux-64/libffi-3.7.0-h81df57d_1.conda, sha256: c8c7583ef063bc3c430f1d48298e5ad24f796a35c22ed5b14183325825a61106, size: 68004}
- {name: libgcc, version: 16.2.0, layer: conda, kind: conda, source: conda-forge, file: linux-64/libgcc-16.2.0-ha9f2e26_7.conda, sha256: e031634c3a928f9594eba868bc46ef5230d6571a364a0c63215b06c4563bfcea, size: 1058444}
- {name: libgcc-ng, version: 16.2.0, layer: conda, kind: conda, source: conda-forge, file: linux-64/libgcc-ng-16.2.0-h69a702a_7.conda, sha256: 03b54d7008de080a17cc2174b0e4acd6d06e1c981b2eb19846f46d8f59966034, size: 28616}
- {name: libgfortran, version: 16.2.0, layer: conda, kind: conda, source: conda-forge, file: linux-64/libgfortran-16.2.0-h69a702a_7.conda, sha256: 9682ae4dd11487e10b904b3cb3ab6379cad25233d45fdfdf90d54349df244494, size: 28571}
- {name: libgfortran-ng, version: 16.2.0, layer: conda, kind: conda, source: conda-forge, file: linux-64/libgfortran-ng-16.2.0-h69a702a_7.conda, sha256: d5c80029e15b2e4c404a9a7189b607be566c7ea6142d43291c81648958ffe1f0, size: 28630}
- {name: libgfortran5, version: 16.2.0, layer: conda, kind: conda, source: conda-forge, file: linux-64/libgfortran5-16.2.0-h6b99dfc_7.conda, sha256: 04dbab12c925b92977bb835dd2f5eda413607afa79f95a554e5a04b07a380322, size: 2528180}
- {name: libhwloc, version: 2.13.0, layer: conda, kind: conda, source: conda-forge, file: linux-64/libhwloc-2.13.0-default_he001693_1000.conda, sha256: 5041d295813dfb84652557839825880aae296222ab725972285c5abe3b6e4288, size: 2436378}
- {name: libiconv, version: '1.18', layer: conda, kind: conda, source: conda-forge, file: linux-64/libiconv-1.18-h0cb94f2_3.conda, sha256: f943117edb9cd4d9c61cc972eee5a34291dc55ea7a6e9e38da104995841cbcb6, size: 789471}
- {name: liblapack, version: 3.11.0, layer: conda, kind: conda, source: conda-forge, file: linux-64/liblapack-3.11.0-11_h47877c9_openblas.conda, sha256: 1ad3f43c9319ef398a8ef45989f4903a06e3965b51e77fc669a4c894168a8411, size: 18227}
- {name: liblzma, version: 5.8.3, layer: conda, kind: conda, source: conda-forge, file: linux-64/liblzma-5.8.3-hb03c661_1.conda, sha256: 9787df8c22a59c9a70d3e5a10db9ad663485e75e9ccc3f09bd092cb7b95e0dab, size: 112995}
- {name: libmagma, version: 2.7.2, layer: conda, kind: conda, source: conda-forge, file: linux-64/libmagma-2.7.2-h09b5827_2.conda, sha256: 4dd54775f2cfa9c09f4b4cc58a6db00bad50b30e65adf62ffe4213a30d962766, size: 278669562}
- {name: libmagma_sparse, version: 2.7.2, layer: conda, kind: conda, source: conda-forge, file: linux-64/libmagma_sparse-2.7.2-h09b5827_3.conda, sha256: ee4a2367446763e6a4ef6d2fa5aea06adfd4ff44853f7390a02b0da77c6f129c, size: 7485685}
- {name: libnsl, version: 2.0.1, layer: conda, kind: conda, source: conda-forge, file: linux-64/libnsl-2.0.1-hb9d3cd8_1.conda, sha256: 927fe72b054277cde6cb82597d0fcf6baf127dcbce2e0a9d8925a68f1265eef5, size: 33731}
- {name: libopenblas, version: 0.3.34, layer: conda, kind: conda, source: conda-forge, file: linux-64/libopenblas-0.3.34-pthreads_hf13c14d_2.conda, sha256: 69a722751e14eab2eb3bfdcb9acb1187afbd962b0c49b48d829341e0f6787f60, size: 6845411}
- {name: libprotobuf, version: 4.25.3, layer: conda, kind: conda, source: conda-forge, file: linux-64/libprotobuf-4.25.3-hd5b35b9_1.conda, sha256: 8b5e4e31ed93bf36fd14e9cf10cd3af78bb9184d0f1f87878b8d28c0374aa4dc, size: 2883090}
- {name: libpython, version: 3.11.17, layer: conda, kind: conda, source: conda-forge, file: linux-64/libpython-3.11.17-ha57cdbe_2_cpython.conda, sha256: 0ea77899926834769e1878e319615d1af1735127941456a646aa255f0b09043b, size: 7820542}
- {name: libsqlite, version: 3.54.1, layer: conda, kind: conda, source: conda-forge, file: linux-64/libsqlite-3.54.1-h0737f62_100.conda, sha256: 107ba2f9134b45a6fdaf8d2485f432e3a643fdfaf711a325d0c9139b580b3523, size: 980418}
- {name: libstdcxx, version: 16.2.0, layer: conda, kind: conda, source: conda-forge, file: linux-64/libstdcxx-16.2.0-h934c35e_7.conda, sha256: fa7018298629fc429971fffd6ecba3d27a7b02e4e890d6a93ea01ffebe8cb745, size: 6615436}
- {name: libstdcxx-ng, version: 16.2.0, layer: conda, kind: conda, source: conda-forge, file: linux-64/libstdcxx-ng-16.2.0-hdf11a46_7.conda, sha256: 337f481db36cc357884f05f404ccd1b3a7e0fc1ee48ec5c884e4281d213bc863, size: 28665}
- {name: libtorch, version: 2.3.1, layer: conda, kind: conda, source: conda-forge, file: linux-64/libtorch-2.3.1-cuda118_h7aef8b2_300.conda, sha256: 2e6d8c159adf92e79e15754bd788125b5ee22128cf8c5d7660cb6c8cc55707dc, size: 477456230}
- {name: libuuid, version: 2.42.4, layer: conda, kind: conda, source: conda-forge, file: linux-64/libuuid-2.42.4-hcfc3c73_0.conda, sha256: f34b8d1de9a2bf62476d8608057d9b8a918d97444236dc53a47128f2fae79041, size: 34442}
- {name: libuv, version: 1.52.1, layer: conda, kind: conda, source: conda-forge, file: linux-64/libuv-1.52.1-h280c20c_1.conda, sha256: 67761d0206f84140047a367eaf9befe03a7e157a29ee25aee0047b40801cc6b6, size: 420040}
- {name: libxcrypt, version: 4.4.38, layer: conda, kind: conda, source: conda-forge, file: linux-64/libxcrypt-4.4.38-h280c20c_0.conda, sha256: f7e9292dd219a6435bbb1223da9586c3e70d66d169c5a92f08db3f2127df04e9, size: 101957}
- {name: libxml2, version: 2.15.4, layer: conda, kind: conda, source: conda-forge, file: linux-64/libxml2-2.15.4-ha7a5771_1.conda, sha256: ef0f51a53d5f5d8a0aa8a71115a36b1bb3cd3ac95d65ced2cbfec7f1f08229b0, size: 46856}
- {name: libxml2-16, version: 2.15.4, layer: conda, kind: conda, source: conda-forge, file: linux-64/libxml2-16-2.15.4-hbdfff7e_1.conda, sha256: 642d5d650a5f877a13ca60b720ae88643a145a30fb7a1065fd96c370595a5e2c, size: 566161}
- {name: libzlib, version: 1.3.2, layer: conda, kind: conda, source: conda-forge, file: linux-64/libzlib-1.3.2-h25fd6f3_3.conda, sha256: eb8a0db0aa570124f7d2a93d7c7f596e3390df5e047818d873baad32985fc736, size: 63713}
- {name: llvm-openmp, version: 23.1.3, layer: conda, kind: conda, source: conda-forge, file: linux-64/llvm-openmp-23.1.3-h7148c6a_1.conda, sha256: 250d9e8413c3e45a97626e03125fcce2c172b41bcb8e6226717c467d6e9327c9, size: 6121536}
- {name: markupsafe, version: 3.0.4, layer: conda, kind: conda, source: conda-forge, file: linux-64/markupsafe-3.0.4-py311h364832d_1.conda, sha256: b751f3c1f1a562eaf7a5896c3789be96e5dd30384cf2b8bcbf9f4a76941eb1a6, size: 28475}
- {name: mkl, version: 2023.2.0, layer: conda, kind: conda, source: conda-forge, file: linux-64/mkl-2023.2.0-ha770c72_50498.conda, sha256: cafca5b96c1431757909fa11942cb57056870d3fede2eb6bbc138f5ed86679a4, size: 163765767}
- {name: mpc, version: 1.4.0, layer: conda, kind: conda, source: conda-forge, file: linux-64/mpc-1.4.0-ha2cb11d_1.conda, sha256: 3d56733fe0f44159787ad086d5e7bdab8b69e6a5a9b6b873a8beb3519f3d8d07, size: 101074}
- {name: mpfr, version: 4.2.2, layer: conda, kind: conda, source: conda-forge, file: linux-64/mpfr-4.2.2-ha2cb11d_1.conda, sha256: 0be79ef2ee536e0c5d3ddb4a52bbae9f26d08560623299f33db2f4c4a17c525a, size: 730409}
- {name: mpmath, version: 1.4.1, layer: conda, kind: conda, source: conda-forge, file: noarch/mpmath-1.4.1-pyhd8ed1ab_0.conda, sha256: 5bbf2f8179ec43d34d67ca8e4989d216c1bdb4b749fe6cb40e86ebf88c1b5300, size: 464918}
- {name: nccl, version: 2.27.3.1, layer: conda, kind: conda, source: conda-forge, file: linux-64/nccl-2.27.3.1-h03a54cd_0.conda, sha256: d1fcac66ab796a5a437de88282e0a72fb444d42554a6e409e9eac531db599ca2, size: 132559137}
- {name: ncurses, version: '6.6', layer: conda, kind: conda, source: conda-forge, file: linux-64/ncurses-6.6-hdb14827_1.conda, sha256: 5d46557214ed184381dafe835b7c94a474a1c3b307a08a250b1ea4779b44ffb3, size: 911196}
- {name: networkx, version: 3.6.1, layer: conda, kind: conda, source: conda-forge, file: noarch/networkx-3.6.1-pyhcf101f3_0.conda, sha256: f6a82172afc50e54741f6f84527ef10424326611503c64e359e25a19a8e4c1c6, size: 1587439}
- {name: numpy, version: 1.26.4, layer: conda, kind: conda, source: conda-forge, file: linux-64/numpy-1.26.4-py311h64a7726_0.conda, sha256: 3f4365e11b28e244c95ba8579942b0802761ba7bb31c026f50d1a9ea9c728149, size: 8065890}
- {name: ocl-icd, version: 2.3.4, layer: conda, kind: conda, source: conda-forge, file: linux-64/ocl-icd-2.3.4-hb03c661_1.conda, sha256: 75f3bf733523a338f73d6c276c4a26634877cd970edb558f2769d9fa52b100a9, size: 109598}
- {name: ocl-icd-system, version: 1.0.0, layer: conda, kind: conda, source: conda-forge, file: linux-64/ocl-icd-system-1.0.0-1.tar.bz2, sha256: cb0ce5ce5ede1be2fd9edf88abd3ce3e6c2b7397c0283d623e4d8ccf96a1ed09, size: 4253}
- {name: opencl-headers, version: 2025.06.13, layer: conda, kind: conda, source: conda-forge, file: linux-64/opencl-headers-2025.06.13-hecca717_0.conda, sha256: 8de2f0cd8a659b01abf86e7fbb8cea4f28ada62fd288429a2bbc040db1b98dd0, size: 55754}
- {name: openmm, version: 8.2.0, layer: conda, kind: conda, source: conda-forge, file: linux-64/openmm-8.2.0-py311h57c58ca_3.conda, sha256: 232b597a1d133ef3b9386c96d4e04078d2e6d19ebf4bd20867255ea4e6cbd783, size: 11854451}
- {name: openssl, version: 3.6.5, layer: conda, kind: conda, source: conda-forge, file: linux-64/openssl-3.6.5-h781a0a9_0.conda, sha256: 9c1533f1cf784f0e250919c0c9762d0b0e6bc727a79290ffb7cea1ceca1d038c, size: 3195299}
- {name: python, version: 3.11.17, layer: conda, kind: conda, source: conda-forge, file: linux-64/python-3.11.17-h5f976f7_2_cpython.conda, sha256: 4429baf50718406938c256b8b65bc4fbbaeb9b1513ba161f618908f302cc03e3, size: 23328011}
- {name: python_abi, version: '3.11', layer: conda, kind: conda, source: conda-forge, file: noarch/python_abi-3.11-9_cp311.conda, sha256: bcfbad269758f4617035314fe379ee655bc2d9db5282e7a00d61450b7cefa3cf, size: 6770}
- {name: pytorch, version: 2.3.1, layer: conda, kind: conda, source: conda-forge, file: linux-64/pytorch-2.3.1-cuda118_py311h0047a46_300.conda, sha256: 64545e425e366818a6ffca45894b1d0dad8de3e1440bc5bcb3e1d62a5dd5df43, size: 33729096}
- {name: readline, version: '8.3', layer: conda, kind: conda, source: conda-forge, file: linux-64/readline-8.3-hd6e31c0_1.conda, sha256: 01b3fe073a66e321970d09e04b388708f8cbdca5cdfbfcb7c9eeb470ad10383d, size: 348899}
- {name: scipy, version: 1.12.0, layer: conda, kind: conda, source: conda-forge, file: linux-64/scipy-1.12.0-py311h64a7726_2.conda, sha256: e5aca4c5e63314848600d6da7360e0701c512f70d1783610eed5c1f7ecf58a57, size: 17270207}
- {name: sleef, version: 3.9.0, layer: conda, kind: conda, source: conda-forge, file: linux-64/sleef-3.9.0-ha0421bc_0.conda, sha256: 57afc2ab5bdb24cf979964018dddbc5dfaee130b415e6863765e45aed2175ee4, size: 1951720}
- {name: sympy, version: 1.14.0, layer: conda, kind: conda, source: conda-forge, file: noarch/sympy-1.14.0-pyh2585a3b_106.conda, sha256: 1c8057e6875eba958aa8b3c1a072dc9a75d013f209c26fd8125a5ebd3abbec0c, size: 4661767}
- {name: sysroot_linux-64, version: '2.28', layer: conda, kind: conda, source: conda-forge, file: noarch/sysroot_linux-64-2.28-h4ee821c_9.conda, sha256: c47299fe37aebb0fcf674b3be588e67e4afb86225be4b0d452c7eb75c086b851, size: 24008591}
- {name: tbb, version: 2021.13.0, layer: conda, kind: conda, source: conda-forge, file: linux-64/tbb-2021.13.0-hb700be7_6.conda, sha256: b3960446ee3d63106807c7fd7681ee9b19bc416aabd199e2a4b96fe89714c3bb, size: 171819}
- {name: tk, version: 8.6.13, layer: conda, kind: conda, source: conda-forge, file: linux-64/tk-8.6.13-noxft_h1df4ec4_4.conda, sha256: a1a241d172c1ccab067ba245206dd048bc3c2d1b84504b53c9468e99adfc16a1, size: 3566806}
- {name: typing_extensions, version: 4.16.0, layer: conda, kind: conda, source: conda-forge, file: noarch/typing_extensions-4.16.0-pyhcf101f3_0.conda, sha256: 2d888f90af0686044882c74193ec80a90ec1943145d94a7b1b048958acda1848, size: 52631}
- {name: tzdata, version: 2026c, layer: conda, kind: conda, source: conda-forge, file: noarch/tzdata-2026c-h151e31d_0.conda, sha256: b928c30ddcb0e3f544c6eade8352737e6e610e263276b90232db6a578ef899d8, size: 118849}
- {name: zstd, version: 1.5.7, layer: conda, kind: conda, source: conda-forge, file: linux-64/zstd-1.5.7-hb78ec9c_7.conda, sha256: 47d682b9f6d6ec9eb1a6e6c3e75ea6273e899e78fb7fc59f81d39745009fbc60, size: 601301}
- {name: absl-py, version: 2.5.1, layer: stack, kind: pypi, source: pypi, file: absl_py-2.5.1-py3-none-any.whl, sha256: 721200f2f0e9960f2ca9dc3a2a706b201f5f75d812c158f059cbbe29eeafbdb8, size: 137673}
- {name: annotated-types, version: 0.8.0, layer: stack, kind: pypi, source: pypi, file: annotated_types-0.8.0-py3-none-any.whl, sha256: f072f4d804ea359e4eaf198b1af7a8b0943881a87f31bb764f8bf219bb9419e0, size: 13427}
- {name: astunparse, version: 1.6.3, layer: stack, kind: pypi, source: pypi, file: astunparse-1.6.3-py2.py3-none-any.whl, sha256: c2652417f2c8b5bb325c885ae329bdf3f86424075c4fd1a128674bc6fba4b8e8, size: 12732}
- {name: certifi, version: 2026.10.19.post1, layer: stack, kind: pypi, source: pypi, file: certifi-2026.10.19.post1-py3-none-any.whl, sha256: 1324c476b4811eff41a8bc2122cd0bbd4d9c7234c725446d99ab1612b3a7fdd2, size: 134047}
- {name: cffi, version: 2.1.1, layer: stack, kind: pypi, source: pypi, file: cffi-2.1.1-cp311-cp311-manylinux2014_x86_64.manylinux_2_17_x86_64.whl, sha256: 34e261f78cb6ceaaa36f42f2613f4380d94d9c759a9c73c769ee6e0247364632, size: 217807}
- {name: charset-normalizer, version: 3.5.3, layer: stack, kind: pypi, source: pypi, file: charset_normalizer-3.5.3-cp311-cp311-manylinux1_x86_64.manylinux_2_28_x86_64.manylinux_2_5_x86_64.whl, sha256: 2a6f937e0b70133d1f826d0a253331b6fe1a4c874808cc12e16f2fb8177042f4, size: 263382}
- {name: cryptography, version: 51.0.1, layer: stack, kind: pypi, source: pypi, file: cryptography-51.0.1-cp311-abi3-manylinux_2_28_x86_64.whl, sha256: da039a0be9bf0d9f45d9993dc73335791f254049fb0acedf83b8af86d6dd99d4, size: 4923092}
- {name: deepspeed, version: 0.20.3, layer: stack, kind: pypi, source: pypi, file: deepspeed-0.20.3.tar.gz, sha256: b6a69c34d728f1dca755a55607147f3a27704bc1016d6fdb377c6ee4dcfb6130, size: 2380923}
- {name: einops, version: 0.8.2, layer: stack, kind: pypi, source: pypi, file: einops-0.8.2-py3-none-any.whl, sha256: 54058201ac7087911181bfec4af6091bb59380360f069276601256a76af08193, size: 65638}
- {name: flatbuffers, version: 26.12.11, layer: stack, kind: pypi, source: pypi, file: flatbuffers-26.12.11-py3-none-any.whl, sha256: d66fbef33012bcb895eed8254f91ced8c3d5ef4ed6019ae3fe96195edd53e6b3, size: 30962}
- {name: gast, version: 0.7.0, layer: stack, kind: pypi, source: pypi, file: gast-0.7.0-py3-none-any.whl, sha256: 99cbf1365633a74099f69c59bd650476b96baa5ef196fec88032b00b31ba36f7, size: 22966}
- {name: google-auth, version: 2.63.7, layer: stack, kind: pypi, source: pypi, file: google_auth-2.63.7-py3-none-any.whl, sha256: f16b9bebc3ce358cbc1196d2ce052c8aad0742a0ab869ec07f85de586abb6058, size: 283441}
- {name: google-auth-oauthlib, version: 1.0.0, layer: stack, kind: pypi, source: pypi, file: google_auth_oauthlib-1.0.0-py2.py3-none-any.whl, sha256: 95880ca704928c300f48194d1770cf5b1462835b6e49db61445a520f793fd5fb, size: 18926}
- {name: google-pasta, version: 0.2.0, layer: stack, kind: pypi, source: pypi, file: google_pasta-0.2.0-py3-none-any.whl, sha256: b32482794a366b5366a32c92a9a9201b107821889935a02b3e51f6b432ea84ed, size: 57471}
- {name: grpcio, version: 1.86.1, layer: stack, kind: pypi, source: pypi, file: grpcio-1.86.1-cp311-cp311-manylinux2014_x86_64.manylinux_2_17_x86_64.whl, sha256: 2b1e31093e4eeab549316de186392c2c7a88fe93d62b394ebe27db2a3a6af3a6, size: 7414287}
- {name: h5py, version: 3.16.0, layer: stack, kind: pypi, source: pypi, file: h5py-3.16.0-cp311-cp311-manylinux_2_28_x86_64.whl, sha256: fb1720028d99040792bb2fb31facb8da44a6f29df7697e0b84f0d79aff2e9bd3, size: 5027150}
- {name: hjson, version: 3.1.0, layer: stack, kind: pypi, source: pypi, file: hjson-3.1.0-py3-none-any.whl, sha256: 65713cdcf13214fb554eb8b4ef803419733f4f5e551047c9b711098ab7186b89, size: 54018}
- {name: idna, version: '3.22', layer: stack, kind: pypi, source: pypi, file: idna-3.22-py3-none-any.whl, sha256: 31a31af1332d71003834bba75d6ace36b5c68932a27e803d745d3fb0e78988e4, size: 70668}
- {name: jax, version: 0.4.25, layer: stack, kind: pypi, source: pypi, file: jax-0.4.25-py3-none-any.whl, sha256: 8158c837e5ecc195074b421609e85329a962785b36f9fe5ff53e844e8ad87dbc, size: 1812358}
- {name: jax-cuda11-pjrt, version: 0.4.25, layer: stack, kind: pypi, source: pypi, file: jax_cuda11_pjrt-0.4.25-py3-none-manylinux2014_x86_64.whl, sha256: bf00aaff5d8f5c8f5f1c684f4b1050e26fa93fde1138d00381c8a3b55d00aab3, size: 71709162}
- {name: jax-cuda11-plugin, version: 0.4.25, layer: stack, kind: pypi, source: pypi, file: jax_cuda11_plugin-0.4.25-cp311-cp311-manylinux2014_x86_64.whl, sha256: a20ca0817fe4b0d0a79a281dd7b2e2c783f698ad2e2bbf77365a1e3f507c3d7e, size: 12365571}
- {name: jaxlib, version: 0.4.25, layer: stack, kind: pypi, source: pypi, file: jaxlib-0.4.25-cp311-cp311-manylinux2014_x86_64.whl, sha256: a0dd09cbb62583941872b6a198894e87a1b64d8e4dd6b53946dbb41d642b8f5f, size: 79180594}
- {name: keras, version: 2.14.0, layer: stack, kind: pypi, source: pypi, file: keras-2.14.0-py3-none-any.whl, sha256: d7429d1d2131cc7eb1f2ea2ec330227c7d9d38dab3dfdf2e78defee4ecc43fcd, size: 1709236}
- {name: libclang, version: 18.1.1, layer: stack, kind: pypi, source: pypi, file: libclang-18.1.1-py2.py3-none-manylinux2010_x86_64.whl, sha256: c533091d8a3bbf7460a00cb6c1a71da93bffe148f172c7d03b1c31fbf8aa2a0b, size: 24515943}
- {name: markdown, version: 3.11.4, layer: stack, kind: pypi, source: pypi, file: markdown-3.11.4-py3-none-any.whl, sha256: 2e30b19cead1968f391206e184ca67dfe6805c2eb8f383fb07b4dc90f8288075, size: 119551}
- {name: ml-dtypes, version: 0.2.0, layer: stack, kind: pypi, source: pypi, file: ml_dtypes-0.2.0-cp311-cp311-manylinux_2_17_x86_64.manylinux2014_x86_64.whl, sha256: e85ba8e24cf48d456e564688e981cf379d4c8e644db0a2f719b78de281bac2ca, size: 1017764}
- {name: msgpack, version: 1.2.4, layer: stack, kind: pypi, source: pypi, file: msgpack-1.2.4-cp311-cp311-manylinux2014_x86_64.manylinux_2_17_x86_64.manylinux_2_28_x86_64.whl, sha256: a45ceb5f199d5e388f28b550ba881096a3740d4bda10e661d77f59d9a2e8187a, size: 480247}
- {name: ninja, version: 1.13.2, layer: stack, kind: pypi, source: pypi, file: ninja-1.13.2-py3-none-manylinux2014_x86_64.manylinux_2_17_x86_64.whl, sha256: 65a24341b5ac09fcadcc37082660be40a94174e51a937fabf6e2cae26225fa2c, size: 183365}
- {name: oauthlib, version: 4.0.1, layer: stack, kind: pypi, source: pypi, file: oauthlib-4.0.1-py3-none-any.whl, sha256: 498a298876e996301950a5b053d12c31628bb7b895db03666430c69ce182eb61, size: 161934}
- {name: opt-einsum, version: 3.4.0, layer: stack, kind: pypi, source: pypi, file: opt_einsum-3.4.0-py3-none-any.whl, sha256: 69bb92469f86a1565195ece4ac0323943e83477171b91d24c35afe028a90d7cd, size: 71932}
- {name: packaging, version: '26.4', layer: stack, kind: pypi, source: pypi, file: packaging-26.4-py3-none-any.whl, sha256: 81383611a09c1bc0b08b76e0fd5829d7c6824c65b27a6aee339da133f4233ea2, size: 140049}
- {name: pip, version: 26.3.1, layer: stack, kind: pypi, source: pypi, file: pip-26.3.1-py3-none-any.whl, sha256: 5a08f47025d7d2502ca1434017098ba9ad26ab253cbfde8065aa4accc0d22afb, size: 1951159}
- {name: protobuf, version: 4.25.9, layer: stack, kind: pypi, source: pypi, file: protobuf-4.25.9-cp37-abi3-manylinux2014_x86_64.whl, sha256: 438c636de8fb706a0de94a12a268ef1ae8f5ba5ae655a7671fcda5968ba3c9be, size: 295178}
- {name: psutil, version: 7.2.2, layer: stack, kind: pypi, source: pypi, file: psutil-7.2.2-cp36-abi3-manylinux2010_x86_64.manylinux_2_12_x86_64.manylinux_2_28_x86_64.whl, sha256: 076a2d2f923fd4821644f5ba89f059523da90dc9014e85f8e45a5774ca5bc6f9, size: 155560}
- {name: py-cpuinfo, version: 9.0.0, layer: stack, kind: pypi, source: pypi, file: py_cpuinfo-9.0.0-py3-none-any.whl, sha256: 859625bc251f64e21f077d099d4162689c762b5d6a4c3c97553d56241c9674d5, size: 22335}
- {name: pyasn1, version: 0.6.5, layer: stack, kind: pypi, source: pypi, file: pyasn1-0.6.5-py3-none-any.whl, sha256: 4017b0fce125096b8573b39c989fdb1a4b19cf761e683398184550fea0e66587, size: 84807}
- {name: pyasn1-modules, version: 0.4.2, layer: stack, kind: pypi, source: pypi, file: pyasn1_modules-0.4.2-py3-none-any.whl, sha256: 29253a9207ce32b64c3ac6600edc75368f98473906e8fd1043bd6b5b1de2c14a, size: 181259}
- {name: pycparser, version: '3.12', layer: stack, kind: pypi, source: pypi, file: pycparser-3.12-py3-none-any.whl, sha256: a076f3f489b39b43ed13563a1dafe42447445bec2e294154ec5c57fcdda4c85e, size: 62600}
- {name: pydantic, version: 2.14.4, layer: stack, kind: pypi, source: pypi, file: pydantic-2.14.4-py3-none-any.whl, sha256: 653a2ad9f6d8858529c77c72717d0ea991d6c6837fe683246b2f4b2bbfc3fadc, size: 494865}
- {name: pydantic-core, version: 2.50.5, layer: stack, kind: pypi, source: pypi, file: pydantic_core-2.50.5-cp311-cp311-manylinux2014_x86_64.manylinux_2_17_x86_64.whl, sha256: 488319076ec92908b91fc6265ce761f1d78748f69f85518564fd16bf333e1b70, size: 2257712}
- {name: requests, version: 2.34.2, layer: stack, kind: pypi, source: pypi, file: requests-2.34.2-py3-none-any.whl, sha256: 2a0d60c172f83ac6ab31e4554906c0f3b3588d37b5cb939b1c061f4907e278e0, size: 73075}
- {name: requests-oauthlib, version: 2.0.0, layer: stack, kind: pypi, source: pypi, file: requests_oauthlib-2.0.0-py2.py3-none-any.whl, sha256: 7dd8a5c40426b779b0868c404bdef9768deccf22749cde15852df527e6269b36, size: 24179}
- {name: setuptools, version: 79.0.1, layer: stack, kind: pypi, source: pypi, file: setuptools-79.0.1-py3-none-any.whl, sha256: e147c0549f27767ba362f9da434eab9c5dc0045d5304feb602a0af001089fc51, size: 1256281}
- {name: six, version: 1.17.0, layer: stack, kind: pypi, source: pypi, file: six-1.17.0-py2.py3-none-any.whl, sha256: 4721f391ed90541fddacab5acf947aa0d3dc7d27b2e1e8eda2be8970586c3274, size: 11050}
- {name: tensorboard, version: 2.14.1, layer: stack, kind: pypi, source: pypi, file: tensorboard-2.14.1-py3-none-any.whl, sha256: 3db108fb58f023b6439880e177743c5f1e703e9eeb5fb7d597871f949f85fd58, size: 5508920}
- {name: tensorboard-data-server, version: 0.7.2, layer: stack, kind: pypi, source: pypi, file: tensorboard_data_server-0.7.2-py3-none-any.whl, sha256: 7e0610d205889588983836ec05dc098e80f97b7e7bbff7e994ebb78f578d0ddb, size: 2356}
- {name: tensorflow, version: 2.14.1, layer: stack, kind: pypi, source: pypi, file: tensorflow-2.14.1-cp311-cp311-manylinux_2_17_x86_64.manylinux2014_x86_64.whl, sha256: c9aa05a98450fa5bc4efd529383b7d15c10ec12b0238a6744baa1508c4bfa4d5, size: 489904758}
- {name: tensorflow-estimator, version: 2.14.0, layer: stack, kind: pypi, source: pypi, file: tensorflow_estimator-2.14.0-py2.py3-none-any.whl, sha256: 820bf57c24aa631abb1bbe4371739ed77edb11361d61381fd8e790115ac0fd57, size: 440664}
- {name: tensorflow-io-gcs-filesystem, version: 0.37.1, layer: stack, kind: pypi, source: pypi, file: tensorflow_io_gcs_filesystem-0.37.1-cp311-cp311-manylinux_2_17_x86_64.manylinux2014_x86_64.whl, sha256: ee7c8ee5fe2fd8cb6392669ef16e71841133041fee8a330eff519ad9b36e4556, size: 5085736}
- {name: termcolor, version: 3.4.0, layer: stack, kind: pypi, source: pypi, file: termcolor-3.4.0-py3-none-any.whl, sha256: eacb73868bc126e423bce347b91a8bbe437851dd2ac6adaf917bfcb087b44d76, size: 11620}
- {name: tqdm, version: 4.70.2, layer: stack, kind: pypi, source: pypi, file: tqdm-4.70.2-py3-none-any.whl, sha256: 5420da0446299e28e4ffacbf567e78f76c304202c830ce2d8333284137ec592e, size: 80326}
- {name: typing-inspection, version: 0.4.5, layer: stack, kind: pypi, source: pypi, file: typing_inspection-0.4.5-py3-none-any.whl, sha256: bc210535442b39e1bf2805e0c7a17dfd6a4ace760c84c7f7d16245d23a6b1c39, size: 14874}
- {name: urllib3, version: 2.8.1, layer: stack, kind: pypi, source: pypi, file: urllib3-2.8.1-py3-none-any.whl, sha256: 12e17a1ecf5a4b92c85b50e43c624b039033bf0ffadb98f77cd8e53fa57b0435, size: 137362}
- {name: werkzeug, version: 3.1.9, layer: stack, kind: pypi, source: pypi, file: werkzeug-3.1.9-py3-none-any.whl, sha256: 6392e50c78460ba618e5b21f08a71f59c99ce99cdc6cf6e3dd7e6ccca8754fab, size: 228700}
- {name: wheel, version: 0.48.0, layer: stack, kind: pypi, source: pypi, file: wheel-0.48.0-py3-none-any.whl, sha256: 3217dcc807155e45db462d7ef2431f5ddda0d7273b700d05a67b271ceb1287ab, size: 33320}
- {name: wrapt, version: 1.14.2, layer: stack, kind: pypi, source: pypi, file: wrapt-1.14.2-cp311-cp311-manylinux1_x86_64.manylinux_2_28_x86_64.manylinux_2_5_x86_64.whl, sha256: 122015da6e0a1d09e1f9fbb8c756b9a8802e6cb01138f5256c121602bc7c7399, size: 77384}
- {name: packaging, version: '26.4', layer: stack-build, kind: pypi, source: pypi, file: packaging-26.4-py3-none-any.whl, sha256: 81383611a09c1bc0b08b76e0fd5829d7c6824c65b27a6aee339da133f4233ea2, size: 140049}
- {name: setuptools, version: 79.0.1, layer: stack-build, kind: pypi, source: pypi, file: setuptools-79.0.1-py3-none-any.whl, sha256: e147c0549f27767ba362f9da434eab9c5dc0045d5304feb602a0af001089fc51, size: 1256281}
- {name: wheel, version: 0.48.0, layer: stack-build, kind: pypi, source: pypi, file: wheel-0.48.0-py3-none-any.whl, sha256: 3217dcc807155e45db462d7ef2431f5ddda0d7273b700d05a67b271ceb1287ab, size: 33320}
