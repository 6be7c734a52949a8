# Written by `cudakiln lock`.
version: 2
asked:
  cuda: '13.0'
  frameworks:
  - default
chose:
  cuda: '13.0'
  python: '3.12'
  glibc: '2.34'
  toolkit_source: conda-forge
  frameworks:
    torch:
      version: 2.14.1
      source: pypi
      why: built for CUDA 13.0, from pypi
    jax:
      version: 0.12.1
      source: pypi
      why: built for CUDA 13.0, from pypi
    openmm:
      version: 8.6.1
      source: pypi
      why: built for CUDA 13.0, from pypi
    deepspeed:
      version: 0.20.3
      source: pypi
      why: compiles its ops with this toolkit, from pypi
packages:
- {name: micromamba, version: 2.9.0, layer: tools, kind: conda, source: conda-forge, file: linux-64/micromamba-2.9.0-0.tar.bz2, sha256: 8761c382127e6363bd9e0a2451aa3ef90d071a79133f736e2f759a3bf13040dd, size: 6988090}
- {name: uv, version: 0.13.15, layer: tools, kind: pypi, source: pypi, file: uv-0.13.15-py3-none-manylinux2014_x86_64.manylinux_2_17_x86_64.whl, sha256: 58264a947daa2a6da71cd7d63542c0cb3369e70aec905fa13d936d7c67c93b28, size: 18220893}
- {name: cccl, version: 3.0.1, layer: toolkit, kind: conda, source: conda-forge, file: linux-64/cccl-3.0.1-hd4ab2ea_0.conda, sha256: 6fad74f2caeb9224d57349e50118baf4d8e8d00d6837a3767a8c00571f17b7b0, size: 1483021}
- {name: cuda-cccl, version: 13.0.85, layer: toolkit, kind: conda, source: conda-forge, file: linux-64/cuda-cccl-13.0.85-ha770c72_0.conda, sha256: c54ec89f6233f774726d9bc13540adafed94c8470ae52d500092293e2a517dcb, size: 22945}
- {name: cuda-cccl_linux-64, version: 13.0.85, layer: toolkit, kind: conda, source: conda-forge, file: noarch/cuda-cccl_linux-64-13.0.85-ha770c72_0.conda, sha256: a6e372858d440e3adcea6902a013f9e5df5794ac414532bf21340919565406fc, size: 1143068}
- {name: cuda-crt-dev_linux-64, version: 13.0.88, layer: toolkit, kind: conda, source: conda-forge, file: noarch/cuda-crt-dev_linux-64-13.0.88-ha770c72_0.conda, sha256: dff9f97d3c8f47e1e4b6d486401d11a2d8aa9474a07adbd177b042a8cb640e1f, size: 95746}
- {name: cuda-crt-tools, version: 13.0.88, layer: toolkit, kind: conda, source: conda-forge, file: linux-64/cuda-crt-tools-13.0.88-ha770c72_0.conda, sha256: c7fc9f3c3f0c51678dc92b1caa46dbce35a1dc6e6176771f0a87272a22a35256, size: 29931}
- {name: cuda-cudart, version: 13.0.96, layer: toolkit, kind: conda, source: conda-forge, file: linux-64/cuda-cudart-13.0.96-hecca717_0.conda, sha256: 22f6466441812649da65ef47792854e9552e566d7ac6c3682d81dbb480de529c, size: 24027}
- {name: cuda-cudart-dev, version: 13.0.96, layer: toolkit, kind: conda, source: conda-forge, file: linux-64/cuda-cudart-dev-13.0.96-hecca717_0.conda, sha256: 5af0357651051bc0a308eb007955d928dd6d6a5aafdc96e2868526fc2c87bda8, size: 24515}
- {name: cuda-cudart-dev_linux-64, version: 13.0.96, layer: toolkit, kind: conda, source: conda-forge, file: noarch/cuda-cudart-dev_linux-64-13.0.96-h376f20c_0.conda, sha256: 9730992d8a9696cb740420a40340e8ae142e26ec42e0cb3a74c6bfb9f3d43d75, size: 385615}
- {name: cuda-cudart-static, version: 13.0.96, layer: toolkit, kind: conda, source: conda-forge, file: linux-64/cuda-cudart-static-13.0.96-hecca717_0.conda, sha256: c158fb5fdb660181e480d50dcc9df40febeb313a9bbed71954093305373994ba, size: 24031}
- {name: cuda-cudart-static_linux-64, version: 13.0.96, layer: toolkit, kind: conda, source: conda-forge, file: noarch/cuda-cudart-static_linux-64-13.0.96-h376f20c_0.conda, sha256: b1b626540ff0e19f15036433f9c64aad5cc37b503e0cc7cbd4abeef678db63ab, size: 1077227}
- {name: cuda-cudart_linux-64, version: 13.0.96, layer: toolkit, kind: conda, source: conda-forge, file: noarch/cuda-cudart_linux-64-13.0.96-h376f20c_0.conda, sha256: a24fc5d9d229328c4165c1e08a53717a804b70832ef5365ed3071c7e8ef2d72f, size: 185278}
- {name: cuda-cuobjdump, version: 13.0.85, layer: toolkit, kind: conda, source: conda-forge, file: linux-64/cuda-cuobjdump-13.0.85-hffce074_0.conda, sha256: 88053a4b9e33d32be79f772ad290d3fe1d2a0d100814064e924d86cb8ccb298d, size: 273310}
- {name: cuda-driver-dev, version: 13.0.96, layer: toolkit, kind: conda, source: conda-forge, file: linux-64/cuda-driver-dev-13.0.96-hecca717_0.conda, sha256: cab052b146359daf545eb47e859744fd37e3164f261183e66bfc990350c16ba2, size: 23878}
- {name: cuda-driver-dev_linux-64, version: 13.0.96, layer: toolkit, kind: conda, source: conda-forge, file: noarch/cuda-driver-dev_linux-64-13.0.96-h376f20c_0.conda, sha256: 00baf846f6e109df717f8b1602118ad1c46e3ba9b1864d676e420e3544d416ac, size: 38400}
- {name: cuda-nvcc-dev_linux-64, version: 13.0.88, layer: toolkit, kind: conda, source: conda-forge, file: noarch/cuda-nvcc-dev_linux-64-13.0.88-he91c749_0.conda, sha256: 9da527d5f0f4aa801d087def466deecec166fe89713aaccb94ef6dc392fcb912, size: 28946}
- {name: cuda-nvcc-impl, version: 13.0.88, layer: toolkit, kind: conda, source: conda-forge, file: linux-64/cuda-nvcc-impl-13.0.88-h85509e4_0.conda, sha256: 259e1ae6a7729ef77b515e9a491f9f820ef0db1837b43f7156c58161fdb451ed, size: 28077}
- {name: cuda-nvcc-tools, version: 13.0.88, layer: toolkit, kind: conda, source: conda-forge, file: linux-64/cuda-nvcc-tools-13.0.88-he02047a_0.conda, sha256: b9cd738b3bb8eeba112c423acc3a922a6526ed6b7c72d1857cf3ade55073dc76, size: 28824961}
- {name: cuda-nvdisasm, version: 13.0.85, layer: toolkit, kind: conda, source: conda-forge, file: linux-64/cuda-nvdisasm-13.0.85-hffce074_0.conda, sha256: 92f611113585e50fa3277b1f307c13371bae73d51c72581c3464845722f640ef, size: 4170893}
- {name: cuda-nvml-dev, version: 13.1.115, layer: toolkit, kind: conda, source: conda-forge, file: linux-64/cuda-nvml-dev-13.1.115-hffce074_0.conda, sha256: 8fd6a47d61efd61958b38842682d297f1deaad95772d4e41b4d62b5ca73d08bb, size: 151982}
- {name: cuda-nvvm-dev_linux-64, version: 13.0.88, layer: toolkit, kind: conda, source: conda-forge, file: noarch/cuda-nvvm-dev_linux-64-13.0.88-ha770c72_0.conda, sha256: 65b4851cf4ad2fc906875d70ce85faf612d26fc0bb7dfe4266e5cc84994eab23, size: 27954}
- {name: cuda-nvvm-impl, version: 13.0.88, layer: toolkit, kind: conda, source: conda-forge, file: linux-64/cuda-nvvm-impl-13.0.88-h4bc722e_0.conda, sha256: 1972fd15941a0f33c59e1f6b93045945cb1678b6efa0f8101c1cb24112093af5, size: 21662718}
- {name: cuda-nvvm-tools, version: 13.0.88, layer: toolkit, kind: conda, source: conda-forge, file: linux-64/cuda-nvvm-tools-13.0.88-h4bc722e_0.conda, sha256: 248e9c7df5fe8aebe403dadc3ae79ae710d518d760ea9c0e9714c3b5e21800a5, size: 24519392}
- {name: cuda-profiler-api, version: 13.0.85, layer: toolkit, kind: conda, source: conda-forge, file: linux-64/cuda-profiler-api-13.0.85-h7938cbb_0.conda, sha256: 7a364343eb7684421776706c7c76b0fdeb80968ea7fec89d8bc2b096ea279d56, size: 24264}
- {name: libnvptxcompiler-dev, version: 13.0.88, layer: toolkit, kind: conda, source: conda-forge, file: linux-64/libnvptxcompiler-dev-13.0.88-ha770c72_0.conda, sha256: 23990b93978cc18a316e31fe71f7a8bf5e1c54d561c73cad36a583aaef510b44, size: 27918}
- {name: libnvptxcompiler-dev_linux-64, version: 13.0.88, layer: toolkit, kind: conda, source: conda-forge, file: noarch/libnvptxcompiler-dev_linux-64-13.0.88-ha770c72_0.conda, sha256: fa318fe80e61e698db006103e6daaf1b8318db1974f332df8c8e2b698f987cfc, size: 15040180}
- {name: libcufile, version: 1.15.1.6, layer: gds, kind: conda, source: conda-forge, file: linux-64/libcufile-1.15.1.6-hbc026e6_0.conda, sha256: 2cddb2fc468c8469b0dc932cb9792940187f64caacf2a59367a4db86dccbe27e, size: 977986}
- {name: libcufile-dev, version: 1.15.1.6, layer: gds, kind: conda, source: conda-forge, file: linux-64/libcufile-dev-1.15.1.6-hecca717_0.conda, sha256: cd9ca750b5605faf4c7a90f44dc6cf8040188234587e258f2c0d02b1b96df451, size: 40775}
- {name: _openmp_mutex, version: '4.5', layer: conda, kind: conda, source: conda-forge, file: linux-64/_openmp_mutex-4.5-20_gnu.conda, sha256: 1dd3fffd892081df9726d7eb7e0dea6198962ba775bd88842135a4ddb4deb3c9, size: 28948}
- {name: bzip2, version: 1.0.8, layer: conda, kind: conda, source: conda-forge, file: linux-64/bzip2-1.0.8-hda65f42_10.conda, sha256: 1a0d382c515ebf55f8ee1f38c8b81bc95af5c2acc42ad53b66bc5df932032f96, size: 257808}
- {name: ca-certificates, version: 2026.10.18, layer: conda, kind: conda, source: conda-forge, file: noarch/ca-certificates-2026.10.18-hbd8a1cb_0.conda, sha256: d65aa0c8990f34e1e86e6b505c8a149fea6cfbfcccef087a77c0bcb0b4fbe159, size: 129191}
- {name: ld_impl_linux-64, version: 2.46.1, layer: conda, kind: conda, source: conda-forge, file: linux-64/ld_impl_linux-64-2.46.1-default_hbd61a6d_103.conda, sha256: 901649b1edbe841fd4ee7e2d491a05184ed540eb01cdae506872f344babc1d28, size: 742109}
- {name: libexpat, version: 2.8.5, layer: conda, kind: conda, source: conda-forge, file: linux-64/libexpat-2.8.5-hd2095e1_0.conda, sha256: 6de73033a7c5f712c9c5a54124e4581e025691029835e5bceaf10a333a7e7bc0, size: 77893}
- {name: libffi, version: 3.7.0, layer: conda, kind: conda, source: conda-forge, file: linux-64/libffi-3.7.0-h81df57d_1.conda, sha256: c8c7583ef063bc3c430f1d48298e5ad24f796a35c22ed5b14183325825a61106, size: 68004}
- {name: libgcc, version: 16.2.0, layer: conda, kind: conda, source: conda-forge, file: linux-64/libgcc-16.2.0-ha9f2e26_7.conda, sha256: e031634c3a928f9594eba868bc46ef5230d6571a364a0c63215b06c4563bfcea, size: 1058444}
- {name: libgomp, version: 16.2.0, layer: conda, kind: conda, source: conda-forge, file: linux-64/libgomp-16.2.0-he0feb66_7.conda, sha256: 92a0bb350c7be6a4eedcb4e111c60aefd176018e6b1c009a6e025dbe9bbcd758, size: 640566}
- {name: liblzma, version: 5.8.3, layer: conda, kind: conda, source: conda-forge, file: linux-64/liblzma-5.8.3-hb03c661_1.conda, sha256: 9787df8c22a59c9a70d3e5a10db9ad663485e75e9ccc3f09bd092cb7b95e0dab, size: 112995}
- {name: libnsl, version: 2.0.1, layer: conda, kind: conda, source: conda-forge, file: linux-64/libnsl-2.0.1-hb9d3cd8_1.conda, sha256: 927fe72b054277cde6cb82597d0fcf6baf127dcbce2e0a9d8925a68f1265eef5, size: 33731}
- {name: libpython, version: 3.12.15, layer: conda, kind: conda, source: conda-forge, file: linux-64/libpython-3.12.15-ha57cdbe_2_cpython.conda, sha256: 37017ac4a784c50f1fc73c7b0eb090c7f29f4541c9014c4b4e10daa275488fdd, size: 8775924}
- {name: libsqlite, version: 3.54.1, layer: conda, kind: conda, source: conda-forge, file: linux-64/libsqlite-3.54.1-h0737f62_100.conda, sha256: 107ba2f9134b45a6fdaf8d2485f432e3a643fdfaf711a325d0c9139b580b3523, size: 980418}
- {name: libstdcxx, version: 16.2.0, layer: conda, kind: conda, source: conda-forge, file: linux-64/libstdcxx-16.2.0-h934c35e_7.conda, sha256: fa7018298629fc429971fffd6ecba3d27a7b02e4e890d6a93ea01ffebe8cb745, size: 6615436}
- {name: libuuid, version: 2.42.4, layer: conda, kind: conda, source: conda-forge, file: linux-64/libuuid-2.42.4-hcfc3c73_0.conda, sha256: f34b8d1de9a2bf62476d8608057d9b8a918d97444236dc53a47128f2fae79041, size: 34442}
- {name: libxcrypt, version: 4.4.38, layer: conda, kind: conda, source: conda-forge, file: linux-64/libxcrypt-4.4.38-h280c20c_0.conda, sha256: f7e9292dd219a6435bbb1223da9586c3e70d66d169c5a92f08db3f2127df04e9, size: 101957}
- {name: libzlib, version: 1.3.2, layer: conda, kind: conda, source: conda-forge, file: linux-64/libzlib-1.3.2-h25fd6f3_3.conda, sha256: eb8a0db0aa570124f7d2a93d7c7f596e3390df5e047818d873baad32985fc736, size: 63713}
- {name: ncurses, version: '6.6', layer: conda, kind: conda, source: conda-forge, file: linux-64/ncurses-6.6-hdb14827_1.conda, sha256: 5d46557214ed184381dafe835b7c94a474a1c3b307a08a250b1ea4779b44ffb3, size: 911196}
- {name: openssl, version: 3.6.5, layer: conda, kind: conda, source: conda-forge, file: linux-64/openssl-3.6.5-h781a0a9_0.conda, sha256: 9c1533f1cf784f0e250919c0c9762d0b0e6bc727a79290ffb7cea1ceca1d038c, size: 3195299}
- {name: python, version: 3.12.15, layer: conda, kind: conda, source: conda-forge, file: linux-64/python-3.12.15-h5f976f7_2_cpython.conda, sha256: f8a38c33f627c68e35d02cc5a11eff25eadb853791ac40bf9cc569315d25bc54, size: 23065587}
- {name: readline, version: '8.3', layer: conda, kind: conda, source: conda-forge, file: linux-64/readline-8.3-hd6e31c0_1.conda, sha256: 01b3fe073a66e321970d09e04b388708f8cbdca5cdfbfcb7c9eeb470ad10383d, size: 348899}
- {name: tk, version: 8.6.13, layer: conda, kind: conda, source: conda-forge, file: linux-64/tk-8.6.13-noxft_h1df4ec4_4.conda, sha256: a1a241d172c1ccab067ba245206dd048bc3c2d1b84504b53c9468e99adfc16a1, size: 3566806}
- {name: tzdata, version: 2026c, layer: conda, kind: conda, source: conda-forge, file: noarch/tzdata-2026c-h151e31d_0.conda, sha256: b928c30ddcb0e3f544c6eade8352737e6e610e263276b90232db6a578ef899d8, size: 118849}
- {name: zstd, version: 1.5.7, layer: conda, kind: conda, source: conda-forge, file: linux-64/zstd-1.5.7-hb78ec9c_7.conda, sha256: 47d682b9f6d6ec9eb1a6e6c3e75ea6273e899e78fb7fc59f81d39745009fbc60, size: 601301}
- {name: annotated-types, version: 0.8.0, layer: stack, kind: pypi, source: pypi, file: annotated_types-0.8.0-py3-none-any.whl, sha256: f072f4d804ea359e4eaf198b1af7a8b0943881a87f31bb764f8bf219bb9419e0, size: 13427}
- {name: cuda-bindings, version: 13.5.1, layer: stack, kind: pypi, source: pypi, file: cuda_bindings-13.5.1-cp312-cp312-manylinux_2_24_x86_64.manylinux_2_28_x86_64.whl, sha256: fb2dc7ec757658eaa49cabb6cc940fef6c52e896dfd1c26e13f34f389240e31b, size: 8371525}
- {name: cuda-pathfinder, version: 1.10.2, layer: stack, kind: pypi, source: pypi, file: cuda_pathfinder-1.10.2-py3-none-any.whl, sha256: 8852df4715c81592b3eda8aa51dc5c1303116507eda5f4e0250305628ae8c8af, size: 65121}
- {name: cuda-toolkit, version: 13.0.3.0, layer: stack, kind: pypi, source: pypi, file: cuda_toolkit-13.0.3.0-py2.py3-none-any.whl, sha256: d693caaa261214ddd7dbb60d68e71cbed884e68c2be7509778f3051da0b91c3f, size: 2512}
- {name: deepspeed, version: 0.20.3, layer: stack, kind: pypi, source: pypi, file: deepspeed-0.20.3.tar.gz, sha256: b6a69c34d728f1dca755a55607147f3a27704bc1016d6fdb377c6ee4dcfb6130, size: 2380923}
- {name: einops, version: 0.8.2, layer: stack, kind: pypi, source: pypi, file: einops-0.8.2-py3-none-any.whl, sha256: 54058201ac7087911181bfec4af6091bb59380360f069276601256a76af08193, size: 65638}
- {name: filelock, version: 4.7.0, layer: stack, kind: pypi, source: pypi, file: filelock-4.7.0-py3-none-any.whl, sha256: 4683ff145006a0a568ae9ebcacedab5b7c36974ff1852beb8d24eb543b68769b, size: 250968}
- {name: fsspec, version: 2026.9.0, layer: stack, kind: pypi, source: pypi, file: fsspec-2026.9.0-py3-none-any.whl, sha256: 8dd6e646e99ea382bd85f97a45e6b526a442d79423a7dc673f1e2756d05fcb5f, size: 221738}
- {name: hjson, version: 3.1.0, layer: stack, kind: pypi, source: pypi, file: hjson-3.1.0-py3-none-any.whl, sha256: 65713cdcf13214fb554eb8b4ef803419733f4f5e551047c9b711098ab7186b89, size: 54018}
- {name: jax, version: 0.12.1, layer: stack, kind: pypi, source: pypi, file: jax-0.12.1-py3-none-any.whl, sha256: 617d896256e0e3781f5e6b0e5bcdbe49b038d63f69d37dd8de1edf0f1c9f0573, size: 3660228}
- {name: jax-cuda13-pjrt, version: 0.12.1, layer: stack, kind: pypi, source: pypi, file: jax_cuda13_pjrt-0.12.1-py3-none-manylinux_2_27_x86_64.whl, sha256: d98d4a601453f21d3b385daea4a54b0b5b4ee61007c95b2029f7db0b2a7fbe87, size: 128696589}
- {name: jax-cuda13-plugin, version: 0.12.1, layer: stack, kind: pypi, source: pypi, file: jax_cuda13_plugin-0.12.1-cp312-cp312-manylinux_2_27_x86_64.whl, sha256: 837d67f82308a9f1595595839d39c4d4fdc9ec7e826523596e71d8e9b8f00c25, size: 10941484}
- {name: jaxlib, version: 0.12.1, layer: stack, kind: pypi, source: pypi, file: jaxlib-0.12.1-cp312-cp312-manylinux_2_27_x86_64.whl, sha256: 596a8a7772aa92e32c2c40967577c3ffea00645544e2166a54f50208b4003f42, size: 83359059}
- {name: jinja2, version: 3.1.6, layer: stack, kind: pypi, source: pypi, file: jinja2-3.1.6-py3-none-any.whl, sha256: 85ece4451f492d0c13c5dd7c13a64681a86afae63a5f347908daf103ce6d2f67, size: 134899}
- {name: markupsafe, version: 3.0.4, layer: stack, kind: pypi, source: pypi, file: markupsafe-3.0.4-cp312-cp312-manylinux2014_x86_64.manylinux_2_17_x86_64.manylinux_2_28_x86_64.whl, sha256: 8e124f974786f831d6043728e38296969d3579db8896fe004682f5758e613581, size: 22985}
- {name: ml-dtypes, version: 0.7.0, layer: stack, kind: pypi, source: pypi, file: ml_dtypes-0.7.0-cp312-cp312-manylinux_2_27_x86_64.manylinux_2_28_x86_64.whl, sha256: 3c4e47f553a04d33886160a9600e2313e5bee8c1c3da997baa23c8fecbfab189, size: 463670}
- {name: mpmath, version: 1.3.0, layer: stack, kind: pypi, source: pypi, file: mpmath-1.3.0-py3-none-any.whl, sha256: a0b2b9fe80bbcd81a6647ff13108738cfb482d481d826cc0e02f5b35e5c88d2c, size: 536198}
- {name: msgpack, version: 1.2.4, layer: stack, kind: pypi, source: pypi, file: msgpack-1.2.4-cp312-cp312-manylinux2014_x86_64.manylinux_2_17_x86_64.manylinux_2_28_x86_64.whl, sha256: c4d5bbdbea8f5669b3a734d6c226772804fb120848f99cbe63a0ddee63b049c9, size: 475652}
- {name: networkx, version: '3.7', layer: stack, kind: pypi, source: pypi, file: networkx-3.7-py3-none-any.whl, sha256: e3fd2c13a7814cee3746340d8d7f8598a67f16a58bf47fb7f8793fab6efca1b0, size: 2142205}
- {name: ninja, version: 1.13.2, layer: stack, kind: pypi, source: pypi, file: ninja-1.13.2-py3-none-manylinux2014_x86_64.manylinux_2_17_x86_64.whl, sha256: 65a24341b5ac09fcadcc37082660be40a94174e51a937fabf6e2cae26225fa2c, size: 183365}
- {name: numpy, version: 2.5.5, layer: stack, kind: pypi, source: pypi, file: numpy-2.5.5-cp312-cp312-manylinux_2_27_x86_64.manylinux_2_28_x86_64.whl, sha256: 704d819265e5d1064d932968e9ee85fff2103ccc78c05b878c06943ba27b8507, size: 15720599}
- {name: nvidia-cublas, version: 13.1.1.3, layer: stack, kind: pypi, source: pypi, file: nvidia_cublas-13.1.1.3-py3-none-manylinux_2_27_x86_64.whl, sha256: 37936a16db8fe4ac1f065c2139360608a543a09275cb1a1af612e08cfa065436, size: 423138758}
- {name: nvidia-cuda-crt, version: 13.0.88, layer: stack, kind: pypi, source: pypi, file: nvidia_cuda_crt-13.0.88-py3-none-manylinux2014_x86_64.manylinux_2_17_x86_64.whl, sha256: 2c8043c7c9e02492716426e9919fc78d2c5b3b2a7a768a88e952676b08aa55a4, size: 134086}
- {name: nvidia-cuda-cupti, version: 13.0.85, layer: stack, kind: pypi, source: pypi, file: nvidia_cuda_cupti-13.0.85-py3-none-manylinux_2_25_x86_64.whl, sha256: 4eb01c08e859bf924d222250d2e8f8b8ff6d3db4721288cf35d14252a4d933c8, size: 10715597}
- {name: nvidia-cuda-nvcc, version: 13.0.88, layer: stack, kind: pypi, source: pypi, file: nvidia_cuda_nvcc-13.0.88-py3-none-manylinux2014_x86_64.manylinux_2_17_x86_64.whl, sha256: 56fe502eb77625a12f25172caa3cdddb4e4c8ba2c8c17dba44b164761b380f03, size: 37384532}
- {name: nvidia-cuda-nvrtc, version: 13.0.88, layer: stack, kind: pypi, source: pypi, file: nvidia_cuda_nvrtc-13.0.88-py3-none-manylinux2010_x86_64.manylinux_2_12_x86_64.whl, sha256: ad9b6d2ead2435f11cbb6868809d2adeeee302e9bb94bcf0539c7a40d80e8575, size: 90215200}
- {name: nvidia-cuda-runtime, version: 13.0.96, layer: stack, kind: pypi, source: pypi, file: nvidia_cuda_runtime-13.0.96-py3-none-manylinux2014_x86_64.manylinux_2_17_x86_64.whl, sha256: 7f82250d7782aa23b6cfe765ecc7db554bd3c2870c43f3d1821f1d18aebf0548, size: 2243632}
- {name: nvidia-cudnn-cu13, version: 9.24.0.43, layer: stack, kind: pypi, source: pypi, file: nvidia_cudnn_cu13-9.24.0.43-py3-none-manylinux_2_27_x86_64.whl, sha256: 71f181cd810e90f9b6023b01186fe82d13d65f0ec098581ee201d39fad769e4b, size: 553099438}
- {name: nvidia-cufft, version: 12.0.0.61, layer: stack, kind: pypi, source: pypi, file: nvidia_cufft-12.0.0.61-py3-none-manylinux2014_x86_64.manylinux_2_17_x86_64.whl, sha256: 6c44f692dce8fd5ffd3e3df134b6cdb9c2f72d99cf40b62c32dde45eea9ddad3, size: 214085489}
- {name: nvidia-cufile, version: 1.15.1.6, layer: stack, kind: pypi, source: pypi, file: nvidia_cufile-1.15.1.6-py3-none-manylinux2014_x86_64.manylinux_2_17_x86_64.whl, sha256: 08a3ecefae5a01c7f5117351c64f17c7c62efa5fffdbe24fc7d298da19cd0b44, size: 1223672}
- {name: nvidia-curand, version: 10.4.0.35, layer: stack, kind: pypi, source: pypi, file: nvidia_curand-10.4.0.35-py3-none-manylinux_2_27_x86_64.whl, sha256: 1aee33a5da6e1db083fe2b90082def8915f30f3248d5896bcec36a579d941bfc, size: 59544258}
- {name: nvidia-cusolver, version: 12.0.4.66, layer: stack, kind: pypi, source: pypi, file: nvidia_cusolver-12.0.4.66-py3-none-manylinux_2_27_x86_64.whl, sha256: 0a759da5dea5c0ea10fd307de75cdeb59e7ea4fcb8add0924859b944babf1112, size: 200941980}
- {name: nvidia-cusparse, version: 12.6.3.3, layer: stack, kind: pypi, source: pypi, file: nvidia_cusparse-12.6.3.3-py3-none-manylinux2014_x86_64.manylinux_2_17_x86_64.whl, sha256: 2b3c89c88d01ee0e477cb7f82ef60a11a4bcd57b6b87c33f789350b59759360b, size: 145942937}
- {name: nvidia-cusparselt-cu13, version: 0.8.1, layer: stack, kind: pypi, source: pypi, file: nvidia_cusparselt_cu13-0.8.1-py3-none-manylinux2014_x86_64.whl, sha256: 786ce87568c303fadb5afcc7102d454cd3040d75f6f8626f5db460d1871f4dd0, size: 170148586}
- {name: nvidia-nccl-cu13, version: 2.30.7, layer: stack, kind: pypi, source: pypi, file: nvidia_nccl_cu13-2.30.7-py3-none-manylinux_2_18_x86_64.whl, sha256: cefa7fdb9710efd0f39c5f1be1d61ff6fc9a996c451265bd7fbdcf9455ed4b50, size: 215965170}
- {name: nvidia-nvjitlink, version: 13.0.88, layer: stack, kind: pypi, source: pypi, file: nvidia_nvjitlink-13.0.88-py3-none-manylinux2010_x86_64.manylinux_2_12_x86_64.whl, sha256: 13a74f429e23b921c1109976abefacc69835f2f433ebd323d3946e11d804e47b, size: 40713933}
- {name: nvidia-nvshmem-cu13, version: 3.4.5, layer: stack, kind: pypi, source: pypi, file: nvidia_nvshmem_cu13-3.4.5-py3-none-manylinux2014_x86_64.manylinux_2_17_x86_64.whl, sha256: 290f0a2ee94c9f3687a02502f3b9299a9f9fe826e6d0287ee18482e78d495b80, size: 60412546}
- {name: nvidia-nvtx, version: 13.0.85, layer: stack, kind: pypi, source: pypi, file: nvidia_nvtx-13.0.85-py3-none-manylinux1_x86_64.manylinux_2_5_x86_64.whl, sha256: 4936d1d6780fbe68db454f5e72a42ff64d1fd6397df9f363ae786930fd5c1cd4, size: 148047}
- {name: nvidia-nvvm, version: 13.0.88, layer: stack, kind: pypi, source: pypi, file: nvidia_nvvm-13.0.88-py3-none-manylinux2010_x86_64.manylinux_2_12_x86_64.whl, sha256: c5f41ffeb6466944a026dfa5317d7d85355c119bbec279205d22f1869d1054e0, size: 61601415}
- {name: openmm, version: 8.6.1, layer: stack, kind: pypi, source: pypi, file: openmm-8.6.1-cp312-cp312-manylinux_2_34_x86_64.whl, sha256: c198fa3a0cb236ab2e8c6405b59ee8acc4ffb6b1a54d001e29c4afb8419e959b, size: 14413848}
- {name: openmm-cuda-13, version: 8.6.1, layer: stack, kind: pypi, source: pypi, file: openmm_cuda_13-8.6.1-py3-none-manylinux_2_34_x86_64.whl, sha256: 097007eb4b6846ebbd10bec9866edd3a6a708f0593660cc1c6260c1a514cec7c, size: 2289482}
- {name: opt-einsum, version: 3.4.0, layer: stack, kind: pypi, source: pypi, file: opt_einsum-3.4.0-py3-none-any.whl, sha256: 69bb92469f86a1565195ece4ac0323943e83477171b91d24c35afe028a90d7cd, size: 71932}
- {name: packaging, version: '26.4', layer: stack, kind: pypi, source: pypi, file: packaging-26.4-py3-none-any.whl, sha256: 81383611a09c1bc0b08b76e0fd5829d7c6824c65b27a6aee339da133f4233ea2, size: 140049}
- {name: pip, version: 26.3.1, layer: stack, kind: pypi, source: pypi, file: pip-26.3.1-py3-none-any.whl, sha256: 5a08f47025d7d2502ca1434017098ba9ad26ab253cbfde8065aa4accc0d22afb, size: 1951159}
- {name: psutil, version: 7.2.2, layer: stack, kind: pypi, source: pypi, file: psutil-7.2.2-cp36-abi3-manylinux2010_x86_64.manylinux_2_12_x86_64.manylinux_2_28_x86_64.whl, sha256: 076a2d2f923fd4821644f5ba89f059523da90dc9014e85f8e45a5774ca5bc6f9, size: 155560}
- {name: py-cpuinfo, version: 9.0.0, layer: stack, kind: pypi, source: pypi, file: py_cpuinfo-9.0.0-py3-none-any.whl, sha256: 859625bc251f64e21f077d099d4162689c762b5d6a4c3c97553d56241c9674d5, size: 22335}
- {name: pydantic, version: 2.14.4, layer: stack, kind: pypi, source: pypi, file: pydantic-2.14.4-py3-none-any.whl, sha256: 653a2ad9f6d8858529c77c72717d0ea991d6c6837fe683246b2f4b2bbfc3fadc, size: 494865}
- {name: pydantic-core, version: 2.50.5, layer: stack, kind: pypi, source: pypi, file: pydantic_core-2.50.5-cp312-cp312-manylinux2014_x86_64.manylinux_2_17_x86_64.whl, sha256: 470bbc2495367f60d3ca849a8039e4c164701d10637e7743f4427d92651bdb6d, size: 2264846}
- {name: scipy, version: 1.18.1, layer: stack, kind: pypi, source: pypi, file: scipy-1.18.1-cp312-cp312-manylinux_2_27_x86_64.manylinux_2_28_x86_64.whl, sha256: f55fa87b6c612ecd6b058f167c53231b1d14e412efe361d3d6e38b3631c73218, size: 35344199}
- {name: setuptools, version: 84.2.1, layer: stack, kind: pypi, source: pypi, file: setuptools-84.2.1-py3-none-any.whl, sha256: ca140b45d5325a9478f880e351484f62fef15f336462e449ca0c03c873d589c2, size: 876263}
- {name: sympy, version: 1.14.0, layer: stack, kind: pypi, source: pypi, file: sympy-1.14.0-py3-none-any.whl, sha256: e091cc3e99d2141a0ba2847328f5479b05d94a6635cb96148ccb3f34671bd8f5, size: 6299353}
- {name: torch, version: 2.14.1, layer: stack, kind: pypi, source: pypi, file: torch-2.14.1-cp312-cp312-manylinux_2_28_x86_64.whl, sha256: 23011fe29a99b591eabb3a31a25080c62e2c2f0690a3c798744e5489dae50451, size: 554618695}
- {name: tqdm, version: 4.70.2, layer: stack, kind: pypi, source: pypi, file: tqdm-4.70.2-py3-none-any.whl, sha256: 5420da0446299e28e4ffacbf567e78f76c304202c830ce2d8333284137ec592e, size: 80326}
- {name: triton, version: 3.8.0, layer: stack, kind: pypi, source: pypi, file: triton-3.8.0-cp312-cp312-manylinux_2_27_x86_64.manylinux_2_28_x86_64.whl, sha256: e91ffa46d095b252248297292dd22bcbacd53a125a0c2eefbbbf74925a320bc3, size: 247972921}
- {name: typing-extensions, version: 4.16.0, layer: stack, kind: pypi, source: pypi, file: typing_extensions-4.16.0-py3-none-any.whl, sha256: 481caa481374e813c1b176ada14e97f1f67a4539ce9cfeb3f350d78d6370c2e8, size: 45571}
- {name: typing-inspection, version: 0.4.5, layer: stack, kind: pypi, source: pypi, file: typing_inspection-0.4.5-py3-none-any.whl, sha256: bc210535442b39e1bf2805e0c7a17dfd6a4ace760c84c7f7d16245d23a6b1c39, size: 14874}
- {name: wheel, version: 0.48.0, layer: stack, kind: pypi, source: pypi, file: wheel-0.48.0-py3-none-any.whl, sha256: 3217dcc807155e45db462d7ef2431f5ddda0d7273b700d05a67b271ceb1287ab, size: 33320}
- {name: packaging, version: '26.4', layer: stack-build, kind: pypi, source: pypi, file: packaging-26.4-py3-none-any.whl, sha256: 81383611a09c1bc0b08b76e0fd5829d7c6824c65b27a6aee339da133f4233ea2, size: 140049}
- {name: setuptools, version: 84.2.1, layer: stack-build, kind: pypi, source: pypi, file: setuptools-84.2.1-py3-none-any.whl, sha256: ca140b45d5325a9478f880e351484f62fef15f336462e449ca0c03c873d589c2, size: 876263}
- {name: wheel, version: 0.48.0, layer: stack-build, kind: pypi, source: pypi, file: wheel-0.48.0-py3-none-any.whl, sha256: 3217dcc807155e45db462d7ef2431f5ddda0d7273b700d05a67b271ceb1287ab, size: 33320}
