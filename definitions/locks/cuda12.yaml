# Written by `cudakiln lock`.
version: 2
asked:
  cuda: '12.8'
  frameworks:
  - default
chose:
  cuda: '12.8'
  python: '3.12'
  glibc: '2.34'
  toolkit_source: conda-forge
  frameworks:
    torch:
      version: 2.8.0
      source: pypi
      why: built for CUDA 12.8, from pypi
    jax:
      version: 0.12.1
      source: pypi
      why: built for CUDA 12.6, from pypi
    tensorflow:
      version: 2.20.0
      source: pypi
      why: built for CUDA 12.5, from pypi
    openmm:
      version: 8.6.1
      source: pypi
      why: built for CUDA 12.0, from pypi
    deepspeed:
      version: 0.20.3
      source: pypi
      why: compiles its ops with this toolkit, from pypi
packages:
- {name: micromamba, version: 2.9.0, layer: tools, kind: conda, source: conda-forge, file: linux-64/micromamba-2.9.0-0.tar.bz2, sha256: 8761c382127e6363bd9e0a2451aa3ef90d071a79133f736e2f759a3bf13040dd, size: 6988090}
- {name: uv, version: 0.13.15, layer: tools, kind: pypi, source: pypi, file: uv-0.13.15-py3-none-manylinux2014_x86_64.manylinux_2_17_x86_64.whl, sha256: 58264a947daa2a6da71cd7d63542c0cb3369e70aec905fa13d936d7c67c93b28, size: 18220893}
- {name: cccl, version: 2.7.0, layer: toolkit, kind: conda, source: conda-forge, file: linux-64/cccl-2.7.0-h7ab4013_0.conda, sha256: 3200c494edd8e60b262f7c06baebc07b63127798be4489d46cb00387c66ee41e, size: 1052998}
- {name: cuda-cccl, version: 12.8.90, layer: toolkit, kind: conda, source: conda-forge, file: linux-64/cuda-cccl-12.8.90-ha770c72_1.conda, sha256: 42f4f5ea9f9ad7aafe597686bdc34b06b51f653eae38532ace24ea82bac75122, size: 21584}
- {name: cuda-cccl_linux-64, version: 12.8.90, layer: toolkit, kind: conda, source: conda-forge, file: noarch/cuda-cccl_linux-64-12.8.90-ha770c72_1.conda, sha256: 43b572b5d0c912b5be6c581846443ce24dfb7b6f6013365808cd88d11b8d4391, size: 1064204}
- {name: cuda-crt-dev_linux-64, version: 12.8.93, layer: toolkit, kind: conda, source: conda-forge, file: noarch/cuda-crt-dev_linux-64-12.8.93-ha770c72_3.conda, sha256: cc09a43373a0e0677051fc6821d797b89ed9d96119d95e342e94f704fc9a5338, size: 93330}
- {name: cuda-crt-tools, version: 12.8.93, layer: toolkit, kind: conda, source: conda-forge, file: linux-64/cuda-crt-tools-12.8.93-ha770c72_3.conda, sha256: 8d17500d74992372e3d4929c056ca16a89026ec6b9c9147fcc3c67c54d3a8cac, size: 28081}
- {name: cuda-cudart, version: 12.8.90, layer: toolkit, kind: conda, source: conda-forge, file: linux-64/cuda-cudart-12.8.90-h5888daf_1.conda, sha256: 294b789d6bce9944fc5987c86dc1cdcdbc4eb965f559b81749dbf03b43e6c135, size: 22751}
- {name: cuda-cudart-dev, version: 12.8.90, layer: toolkit, kind: conda, source: conda-forge, file: linux-64/cuda-cudart-dev-12.8.90-h5888daf_1.conda, sha256: a25c9ff8aac4aebac31885ff9e00fd196a0695f13f435de1d8dbc2ec8d438043, size: 23184}
- {name: cuda-cudart-dev_linux-64, version: 12.8.90, layer: toolkit, kind: conda, source: conda-forge, file: noarch/cuda-cudart-dev_linux-64-12.8.90-h3f2d84a_1.conda, sha256: 04284c4e1f1bbc0625c24a806a4c2680de7b8b079d81cd7fe4f7bc1e1e1ddf66, size: 385560}
- {name: cuda-cudart-static, version: 12.8.90, layer: toolkit, kind: conda, source: conda-forge, file: linux-64/cuda-cudart-static-12.8.90-h5888daf_1.conda, sha256: ed45add3d27d5dd2c5706a7d78eff00ee862327f6c026373861d8089286d3375, size: 22779}
- {name: cuda-cudart-static_linux-64, version: 12.8.90, layer: toolkit, kind: conda, source: conda-forge, file: noarch/cuda-cudart-static_linux-64-12.8.90-h3f2d84a_1.conda, sha256: 517dfb4b562c9dbdd3f05c35af7f0d0eaa40d204d4a1a373c674e93ed130227d, size: 987272}
- {name: cuda-cudart_linux-64, version: 12.8.90, layer: toolkit, kind: conda, source: conda-forge, file: noarch/cuda-cudart_linux-64-12.8.90-h3f2d84a_1.conda, sha256: b8b307d03eb16aa111d244004ac48d1e0d0592ade846566bb392f75c54b6828f, size: 192766}
- {name: cuda-cuobjdump, version: 12.8.90, layer: toolkit, kind: conda, source: conda-forge, file: linux-64/cuda-cuobjdump-12.8.90-hbd13f7d_1.conda, sha256: 262fbee5daf766777cdc924e40d982ceff9358d8316faa683d6496e402f79b0a, size: 232426}
- {name: cuda-driver-dev, version: 12.8.90, layer: toolkit, kind: conda, source: conda-forge, file: linux-64/cuda-driver-dev-12.8.90-h5888daf_1.conda, sha256: d0e1932d2a0b2308f1d522103031d5a2bd2f44ff6e164011a337a7ce20e5b758, size: 22553}
- {name: cuda-driver-dev_linux-64, version: 12.8.90, layer: toolkit, kind: conda, source: conda-forge, file: noarch/cuda-driver-dev_linux-64-12.8.90-h3f2d84a_1.conda, sha256: d5f86e98c79149e6ef8a5a0062a6757a1d17966af26c653ff11e8295ba27f76b, size: 36985}
- {name: cuda-nvcc-dev_linux-64, version: 12.8.93, layer: toolkit, kind: conda, source: conda-forge, file: noarch/cuda-nvcc-dev_linux-64-12.8.93-he91c749_3.conda, sha256: 47bf6a1b54a06f1888ad81a0f0527ca778fa5c945e50ec687d7a452d5f56e2a3, size: 13298256}
- {name: cuda-nvcc-impl, version: 12.8.93, layer: toolkit, kind: conda, source: conda-forge, file: linux-64/cuda-nvcc-impl-12.8.93-h85509e4_3.conda, sha256: 7013b68277642b5a38f4a46c5c47d160d91461e13cc766219010d3be5b4f516e, size: 26416}
- {name: cuda-nvcc-tools, version: 12.8.93, layer: toolkit, kind: conda, source: conda-forge, file: linux-64/cuda-nvcc-tools-12.8.93-he02047a_3.conda, sha256: 0de99bd6972c805b5aeebcc7d1a9ffa1855accbe823daf3f6e12b27b14e6efca, size: 25644307}
- {name: cuda-nvdisasm, version: 12.8.90, layer: toolkit, kind: conda, source: conda-forge, file: linux-64/cuda-nvdisasm-12.8.90-hbd13f7d_1.conda, sha256: b8db8c6a1dd658ad66739f473df8c16a35143d8058f1bc7e66d221691dcbb737, size: 5124390}
- {name: cuda-nvml-dev, version: 12.8.90, layer: toolkit, kind: conda, source: conda-forge, file: linux-64/cuda-nvml-dev-12.8.90-hbd13f7d_1.conda, sha256: d6ae399ed51822a44ab33d212f1dca8516e408f35206b26432c31768b73a7cb0, size: 138296}
- {name: cuda-nvvm-dev_linux-64, version: 12.8.93, layer: toolkit, kind: conda, source: conda-forge, file: noarch/cuda-nvvm-dev_linux-64-12.8.93-ha770c72_3.conda, sha256: 24c6d5931c98f1b2b780a982bc366553bc2077b95f8e96ad5b7cc89dfe905e8f, size: 26128}
- {name: cuda-nvvm-impl, version: 12.8.93, layer: toolkit, kind: conda, source: conda-forge, file: linux-64/cuda-nvvm-impl-12.8.93-he02047a_3.conda, sha256: 84f57701cb23d07b4da310cf37d389ce255748e3d3246ef0eac3014e05195a3e, size: 21755778}
- {name: cuda-nvvm-tools, version: 12.8.93, layer: toolkit, kind: conda, source: conda-forge, file: linux-64/cuda-nvvm-tools-12.8.93-he02047a_3.conda, sha256: 11ea6ad293b37d6cf0847ee337cc27c2939befb9b0275b54353083a2a3d44a56, size: 24620959}
- {name: cuda-profiler-api, version: 12.8.90, layer: toolkit, kind: conda, source: conda-forge, file: linux-64/cuda-profiler-api-12.8.90-h7938cbb_1.conda, sha256: b0c53d54a1c072b7fde87fdf6913477122b87d25a5b45da5d707c1dcbf742d64, size: 23418}
- {name: gds-tools, version: 1.13.1.3, layer: gds, kind: conda, source: conda-forge, file: linux-64/gds-tools-1.13.1.3-h5888daf_1.conda, sha256: 01ccddb610f778e6a57fefc4cb276f5b1cbe4aaf53284f81e8c61be2e3d654c8, size: 39630386}
- {name: libcufile, version: 1.13.1.3, layer: gds, kind: conda, source: conda-forge, file: linux-64/libcufile-1.13.1.3-h628e99a_1.conda, sha256: 213f5df6ed25d19c4390666708a32ea457b1dcda64aca121f861b94671e2ed63, size: 960749}
- {name: libcufile-dev, version: 1.13.1.3, layer: gds, kind: conda, source: conda-forge, file: linux-64/libcufile-dev-1.13.1.3-h5888daf_1.conda, sha256: 2ae87005e291fffbcbce7c9cf65062ae464030072d5eaea4f1f18ae19e6a5a90, size: 35023}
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
- {name: absl-py, version: 2.5.1, layer: stack, kind: pypi, source: pypi, file: absl_py-2.5.1-py3-none-any.whl, sha256: 721200f2f0e9960f2ca9dc3a2a706b201f5f75d812c158f059cbbe29eeafbdb8, size: 137673}
- {name: annotated-types, version: 0.8.0, layer: stack, kind: pypi, source: pypi, file: annotated_types-0.8.0-py3-none-any.whl, sha256: f072f4d804ea359e4eaf198b1af7a8b0943881a87f31bb764f8bf219bb9419e0, size: 13427}
- {name: astunparse, version: 1.6.3, layer: stack, kind: pypi, source: pypi, file: astunparse-1.6.3-py2.py3-none-any.whl, sha256: c2652417f2c8b5bb325c885ae329bdf3f86424075c4fd1a128674bc6fba4b8e8, size: 12732}
- {name: certifi, version: 2026.10.19.post1, layer: stack, kind: pypi, source: pypi, file: certifi-2026.10.19.post1-py3-none-any.whl, sha256: 1324c476b4811eff41a8bc2122cd0bbd4d9c7234c725446d99ab1612b3a7fdd2, size: 134047}
- {name: charset-normalizer, version: 3.5.3, layer: stack, kind: pypi, source: pypi, file: charset_normalizer-3.5.3-cp312-cp312-manylinux1_x86_64.manylinux_2_28_x86_64.manylinux_2_5_x86_64.whl, sha256: e5e4785d8a0adeadfbdf75f4efc357911842674651cbafd7e97f69b11ec3cbc6, size: 257134}
- {name: deepspeed, version: 0.20.3, layer: stack, kind: pypi, source: pypi, file: deepspeed-0.20.3.tar.gz, sha256: b6a69c34d728f1dca755a55607147f3a27704bc1016d6fdb377c6ee4dcfb6130, size: 2380923}
- {name: einops, version: 0.8.2, layer: stack, kind: pypi, source: pypi, file: einops-0.8.2-py3-none-any.whl, sha256: 54058201ac7087911181bfec4af6091bb59380360f069276601256a76af08193, size: 65638}
- {name: filelock, version: 4.7.0, layer: stack, kind: pypi, source: pypi, file: filelock-4.7.0-py3-none-any.whl, sha256: 4683ff145006a0a568ae9ebcacedab5b7c36974ff1852beb8d24eb543b68769b, size: 250968}
- {name: flatbuffers, version: 26.12.11, layer: stack, kind: pypi, source: pypi, file: flatbuffers-26.12.11-py3-none-any.whl, sha256: d66fbef33012bcb895eed8254f91ced8c3d5ef4ed6019ae3fe96195edd53e6b3, size: 30962}
- {name: fsspec, version: 2026.9.0, layer: stack, kind: pypi, source: pypi, file: fsspec-2026.9.0-py3-none-any.whl, sha256: 8dd6e646e99ea382bd85f97a45e6b526a442d79423a7dc673f1e2756d05fcb5f, size: 221738}
- {name: gast, version: 0.7.0, layer: stack, kind: pypi, source: pypi, file: gast-0.7.0-py3-none-any.whl, sha256: 99cbf1365633a74099f69c59bd650476b96baa5ef196fec88032b00b31ba36f7, size: 22966}
- {name: google-pasta, version: 0.2.0, layer: stack, kind: pypi, source: pypi, file: google_pasta-0.2.0-py3-none-any.whl, sha256: b32482794a366b5366a32c92a9a9201b107821889935a02b3e51f6b432ea84ed, size: 57471}
- {name: grpcio, version: 1.86.1, layer: stack, kind: pypi, source: pypi, file: grpcio-1.86.1-cp312-cp312-manylinux2014_x86_64.manylinux_2_17_x86_64.whl, sha256: 9c0c24336610a4a02607336b73ddd12d8751cbff6fb1d6e3ba937ef30a3bffb5, size: 7389901}
- {name: h5py, version: 3.16.0, layer: stack, kind: pypi, source: pypi, file: h5py-3.16.0-cp312-cp312-manylinux_2_28_x86_64.whl, sha256: dfc21898ff025f1e8e67e194965a95a8d4754f452f83454538f98f8a3fcb207e, size: 5405250}
- {name: hjson, version: 3.1.0, layer: stack, kind: pypi, source: pypi, file: hjson-3.1.0-py3-none-any.whl, sha256: 65713cdcf13214fb554eb8b4ef803419733f4f5e551047c9b711098ab7186b89, size: 54018}
- {name: idna, version: '3.22', layer: stack, kind: pypi, source: pypi, file: idna-3.22-py3-none-any.whl, sha256: 31a31af1332d71003834bba75d6ace36b5c68932a27e803d745d3fb0e78988e4, size: 70668}
- {name: jax, version: 0.12.1, layer: stack, kind: pypi, source: pypi, file: jax-0.12.1-py3-none-any.whl, sha256: 617d896256e0e3781f5e6b0e5bcdbe49b038d63f69d37dd8de1edf0f1c9f0573, size: 3660228}
- {name: jax-cuda12-pjrt, version: 0.12.1, layer: stack, kind: pypi, source: pypi, file: jax_cuda12_pjrt-0.12.1-py3-none-manylinux_2_27_x86_64.whl, sha256: 37e8f85c75dff29d5626e4a3a57124e2afdb641f79111fc4e462ecf66bbd1342, size: 190054460}
- {name: jax-cuda12-plugin, version: 0.12.1, layer: stack, kind: pypi, source: pypi, file: jax_cuda12_plugin-0.12.1-cp312-cp312-manylinux_2_27_x86_64.whl, sha256: 0099c2db385c02969531a93b9b775e593227cc615cbcf0333511a5330fa34b91, size: 11810537}
- {name: jaxlib, version: 0.12.1, layer: stack, kind: pypi, source: pypi, file: jaxlib-0.12.1-cp312-cp312-manylinux_2_27_x86_64.whl, sha256: 596a8a7772aa92e32c2c40967577c3ffea00645544e2166a54f50208b4003f42, size: 83359059}
- {name: jinja2, version: 3.1.6, layer: stack, kind: pypi, source: pypi, file: jinja2-3.1.6-py3-none-any.whl, sha256: 85ece4451f492d0c13c5dd7c13a64681a86afae63a5f347908daf103ce6d2f67, size: 134899}
- {name: keras, version: 3.16.0, layer: stack, kind: pypi, source: pypi, file: keras-3.16.0-py3-none-any.whl, sha256: f79877ec97dd8c654dd1ac35f8ed4fa28f0bd35997789ee34d16543457089f88, size: 1730660}
- {name: libclang, version: 18.1.1, layer: stack, kind: pypi, source: pypi, file: libclang-18.1.1-py2.py3-none-manylinux2010_x86_64.whl, sha256: c533091d8a3bbf7460a00cb6c1a71da93bffe148f172c7d03b1c31fbf8aa2a0b, size: 24515943}
- {name: markdown, version: 3.11.4, layer: stack, kind: pypi, source: pypi, file: markdown-3.11.4-py3-none-any.whl, sha256: 2e30b19cead1968f391206e184ca67dfe6805c2eb8f383fb07b4dc90f8288075, size: 119551}
- {name: markdown-it-py, version: 4.4.0, layer: stack, kind: pypi, source: pypi, file: markdown_it_py-4.4.0-py3-none-any.whl, sha256: 54aabf22be5c222fb6267aa11bed4c616658c7cee1ba0dc9bd87a1e3258395ad, size: 100181}
- {name: markupsafe, version: 3.0.4, layer: stack, kind: pypi, source: pypi, file: markupsafe-3.0.4-cp312-cp312-manylinux2014_x86_64.manylinux_2_17_x86_64.manylinux_2_28_x86_64.whl, sha256: 8e124f974786f831d6043728e38296969d3579db8896fe004682f5758e613581, size: 22985}
- {name: mdurl, version: 0.1.2, layer: stack, kind: pypi, source: pypi, file: mdurl-0.1.2-py3-none-any.whl, sha256: 84008a41e51615a49fc9966191ff91509e3c40b939176e643fd50a5c2196b8f8, size: 9979}
- {name: ml-dtypes, version: 0.7.0, layer: stack, kind: pypi, source: pypi, file: ml_dtypes-0.7.0-cp312-cp312-manylinux_2_27_x86_64.manylinux_2_28_x86_64.whl, sha256: 3c4e47f553a04d33886160a9600e2313e5bee8c1c3da997baa23c8fecbfab189, size: 463670}
- {name: mpmath, version: 1.3.0, layer: stack, kind: pypi, source: pypi, file: mpmath-1.3.0-py3-none-any.whl, sha256: a0b2b9fe80bbcd81a6647ff13108738cfb482d481d826cc0e02f5b35e5c88d2c, size: 536198}
- {name: msgpack, version: 1.2.4, layer: stack, kind: pypi, source: pypi, file: msgpack-1.2.4-cp312-cp312-manylinux2014_x86_64.manylinux_2_17_x86_64.manylinux_2_28_x86_64.whl, sha256: c4d5bbdbea8f5669b3a734d6c226772804fb120848f99cbe63a0ddee63b049c9, size: 475652}
- {name: namex, version: 0.1.0, layer: stack, kind: pypi, source: pypi, file: namex-0.1.0-py3-none-any.whl, sha256: e2012a474502f1e2251267062aae3114611f07df4224b6e06334c57b0f2ce87c, size: 5905}
- {name: networkx, version: '3.7', layer: stack, kind: pypi, source: pypi, file: networkx-3.7-py3-none-any.whl, sha256: e3fd2c13a7814cee3746340d8d7f8598a67f16a58bf47fb7f8793fab6efca1b0, size: 2142205}
- {name: ninja, version: 1.13.2, layer: stack, kind: pypi, source: pypi, file: ninja-1.13.2-py3-none-manylinux2014_x86_64.manylinux_2_17_x86_64.whl, sha256: 65a24341b5ac09fcadcc37082660be40a94174e51a937fabf6e2cae26225fa2c, size: 183365}
- {name: numpy, version: 2.5.5, layer: stack, kind: pypi, source: pypi, file: numpy-2.5.5-cp312-cp312-manylinux_2_27_x86_64.manylinux_2_28_x86_64.whl, sha256: 704d819265e5d1064d932968e9ee85fff2103ccc78c05b878c06943ba27b8507, size: 15720599}
- {name: nvidia-cublas-cu12, version: 12.8.4.1, layer: stack, kind: pypi, source: pypi, file: nvidia_cublas_cu12-12.8.4.1-py3-none-manylinux_2_27_x86_64.whl, sha256: 8ac4e771d5a348c551b2a426eda6193c19aa630236b418086020df5ba9667142, size: 594346921}
- {name: nvidia-cuda-cccl-cu12, version: 12.8.90, layer: stack, kind: pypi, source: pypi, file: nvidia_cuda_cccl_cu12-12.8.90-py3-none-manylinux2014_x86_64.manylinux_2_17_x86_64.whl, sha256: 575bc5cfb0fe4a1956c539215c0f1e6718821b95a68ef6b7abf226aa87e3a5ad, size: 2939012}
- {name: nvidia-cuda-cupti-cu12, version: 12.8.90, layer: stack, kind: pypi, source: pypi, file: nvidia_cuda_cupti_cu12-12.8.90-py3-none-manylinux2014_x86_64.manylinux_2_17_x86_64.whl, sha256: ea0cb07ebda26bb9b29ba82cda34849e73c166c18162d3913575b0c9db9a6182, size: 10248621}
- {name: nvidia-cuda-nvcc-cu12, version: 12.8.93, layer: stack, kind: pypi, source: pypi, file: nvidia_cuda_nvcc_cu12-12.8.93-py3-none-manylinux2010_x86_64.manylinux_2_12_x86_64.whl, sha256: 2d6dc36fb7cb5ac9c0b8825bc13d193c35487a315664007287d0126531238011, size: 40128098}
- {name: nvidia-cuda-nvrtc-cu12, version: 12.8.93, layer: stack, kind: pypi, source: pypi, file: nvidia_cuda_nvrtc_cu12-12.8.93-py3-none-manylinux2010_x86_64.manylinux_2_12_x86_64.whl, sha256: a7756528852ef889772a84c6cd89d41dfa74667e24cca16bb31f8f061e3e9994, size: 88040029}
- {name: nvidia-cuda-runtime-cu12, version: 12.8.90, layer: stack, kind: pypi, source: pypi, file: nvidia_cuda_runtime_cu12-12.8.90-py3-none-manylinux2014_x86_64.manylinux_2_17_x86_64.whl, sha256: adade8dcbd0edf427b7204d480d6066d33902cab2a4707dcfc48a2d0fd44ab90, size: 954765}
- {name: nvidia-cudnn-cu12, version: 9.10.2.21, layer: stack, kind: pypi, source: pypi, file: nvidia_cudnn_cu12-9.10.2.21-py3-none-manylinux_2_27_x86_64.whl, sha256: 949452be657fa16687d0930933f032835951ef0892b37d2d53824d1a84dc97a8, size: 706758467}
- {name: nvidia-cufft-cu12, version: 11.3.3.83, layer: stack, kind: pypi, source: pypi, file: nvidia_cufft_cu12-11.3.3.83-py3-none-manylinux2014_x86_64.manylinux_2_17_x86_64.whl, sha256: 4d2dd21ec0b88cf61b62e6b43564355e5222e4a3fb394cac0db101f2dd0d4f74, size: 193118695}
- {name: nvidia-cufile-cu12, version: 1.13.1.3, layer: stack, kind: pypi, source: pypi, file: nvidia_cufile_cu12-1.13.1.3-py3-none-manylinux2014_x86_64.manylinux_2_17_x86_64.whl, sha256: 1d069003be650e131b21c932ec3d8969c1715379251f8d23a1860554b1cb24fc, size: 1197834}
- {name: nvidia-curand-cu12, version: 10.3.9.90, layer: stack, kind: pypi, source: pypi, file: nvidia_curand_cu12-10.3.9.90-py3-none-manylinux_2_27_x86_64.whl, sha256: b32331d4f4df5d6eefa0554c565b626c7216f87a06a4f56fab27c3b68a830ec9, size: 63619976}
- {name: nvidia-cusolver-cu12, version: 11.7.3.90, layer: stack, kind: pypi, source: pypi, file: nvidia_cusolver_cu12-11.7.3.90-py3-none-manylinux_2_27_x86_64.whl, sha256: 4376c11ad263152bd50ea295c05370360776f8c3427b30991df774f9fb26c450, size: 267506905}
- {name: nvidia-cusparse-cu12, version: 12.5.8.93, layer: stack, kind: pypi, source: pypi, file: nvidia_cusparse_cu12-12.5.8.93-py3-none-manylinux2014_x86_64.manylinux_2_17_x86_64.whl, sha256: 1ec05d76bbbd8b61b06a80e1eaf8cf4959c3d4ce8e711b65ebd0443bb0ebb13b, size: 288216466}
- {name: nvidia-cusparselt-cu12, version: 0.7.1, layer: stack, kind: pypi, source: pypi, file: nvidia_cusparselt_cu12-0.7.1-py3-none-manylinux2014_x86_64.whl, sha256: f1bb701d6b930d5a7cea44c19ceb973311500847f81b634d802b7b539dc55623, size: 287193691}
- {name: nvidia-nccl-cu12, version: 2.27.3, layer: stack, kind: pypi, source: pypi, file: nvidia_nccl_cu12-2.27.3-py3-none-manylinux2014_x86_64.manylinux_2_17_x86_64.whl, sha256: adf27ccf4238253e0b826bce3ff5fa532d65fc42322c8bfdfaf28024c0fbe039, size: 322364134}
- {name: nvidia-nvjitlink-cu12, version: 12.8.93, layer: stack, kind: pypi, source: pypi, file: nvidia_nvjitlink_cu12-12.8.93-py3-none-manylinux2010_x86_64.manylinux_2_12_x86_64.whl, sha256: 81ff63371a7ebd6e6451970684f916be2eab07321b73c9d244dc2b4da7f73b88, size: 39254836}
- {name: nvidia-nvshmem-cu12, version: 3.9.1, layer: stack, kind: pypi, source: pypi, file: nvidia_nvshmem_cu12-3.9.1-py3-none-manylinux_2_27_x86_64.whl, sha256: 635eadd36bc4ccb77e083fffd21944ff116d0185fdb6bea080b7797983fd6655, size: 684458496}
- {name: nvidia-nvtx-cu12, version: 12.8.90, layer: stack, kind: pypi, source: pypi, file: nvidia_nvtx_cu12-12.8.90-py3-none-manylinux2014_x86_64.manylinux_2_17_x86_64.whl, sha256: 5b17e2001cc0d751a5bc2c6ec6d26ad95913324a4adb86788c944f8ce9ba441f, size: 89954}
- {name: openmm, version: 8.6.1, layer: stack, kind: pypi, source: pypi, file: openmm-8.6.1-cp312-cp312-manylinux_2_34_x86_64.whl, sha256: c198fa3a0cb236ab2e8c6405b59ee8acc4ffb6b1a54d001e29c4afb8419e959b, size: 14413848}
- {name: openmm-cuda-12, version: 8.6.1, layer: stack, kind: pypi, source: pypi, file: openmm_cuda_12-8.6.1-py3-none-manylinux_2_34_x86_64.whl, sha256: 7338c20f052bff983da8715a740b8191502283cbc7020382c1c60b4c572b7da8, size: 2289533}
- {name: opt-einsum, version: 3.4.0, layer: stack, kind: pypi, source: pypi, file: opt_einsum-3.4.0-py3-none-any.whl, sha256: 69bb92469f86a1565195ece4ac0323943e83477171b91d24c35afe028a90d7cd, size: 71932}
- {name: optree, version: 0.20.0, layer: stack, kind: pypi, source: pypi, file: optree-0.20.0-cp312-cp312-manylinux_2_27_x86_64.manylinux_2_28_x86_64.whl, sha256: 5c4ed341ea1ee7eb04eff01527b88a868cb19aac672a667e0aefadf7d14c0260, size: 488981}
- {name: packaging, version: '26.4', layer: stack, kind: pypi, source: pypi, file: packaging-26.4-py3-none-any.whl, sha256: 81383611a09c1bc0b08b76e0fd5829d7c6824c65b27a6aee339da133f4233ea2, size: 140049}
- {name: pillow, version: 13.0.0, layer: stack, kind: pypi, source: pypi, file: pillow-13.0.0-cp312-cp312-manylinux_2_27_x86_64.manylinux_2_28_x86_64.whl, sha256: 42d63be3af4f9b951b199b0a9d23365d37ab14687e6d77b74940432c8515c4ca, size: 7144542}
- {name: pip, version: 26.3.1, layer: stack, kind: pypi, source: pypi, file: pip-26.3.1-py3-none-any.whl, sha256: 5a08f47025d7d2502ca1434017098ba9ad26ab253cbfde8065aa4accc0d22afb, size: 1951159}
- {name: protobuf, version: 7.37.1, layer: stack, kind: pypi, source: pypi, file: protobuf-7.37.1-cp310-abi3-manylinux2014_x86_64.whl, sha256: bd78ca54d30a0569dafd4230d20891906145c06a98343e83bf71b186fca81417, size: 360691}
- {name: psutil, version: 7.2.2, layer: stack, kind: pypi, source: pypi, file: psutil-7.2.2-cp36-abi3-manylinux2010_x86_64.manylinux_2_12_x86_64.manylinux_2_28_x86_64.whl, sha256: 076a2d2f923fd4821644f5ba89f059523da90dc9014e85f8e45a5774ca5bc6f9, size: 155560}
- {name: py-cpuinfo, version: 9.0.0, layer: stack, kind: pypi, source: pypi, file: py_cpuinfo-9.0.0-py3-none-any.whl, sha256: 859625bc251f64e21f077d099d4162689c762b5d6a4c3c97553d56241c9674d5, size: 22335}
- {name: pydantic, version: 2.14.4, layer: stack, kind: pypi, source: pypi, file: pydantic-2.14.4-py3-none-any.whl, sha256: 653a2ad9f6d8858529c77c72717d0ea991d6c6837fe683246b2f4b2bbfc3fadc, size: 494865}
- {name: pydantic-core, version: 2.50.5, layer: stack, kind: pypi, source: pypi, file: pydantic_core-2.50.5-cp312-cp312-manylinux2014_x86_64.manylinux_2_17_x86_64.whl, sha256: 470bbc2495367f60d3ca849a8039e4c164701d10637e7743f4427d92651bdb6d, size: 2264846}
- {name: pygments, version: 2.21.1, layer: stack, kind: pypi, source: pypi, file: pygments-2.21.1-py3-none-any.whl, sha256: 25abec17e464ad42ce80606a0f2f9d9097c59868e168ec41f28620c1d74f15e6, size: 1256096}
- {name: requests, version: 2.34.2, layer: stack, kind: pypi, source: pypi, file: requests-2.34.2-py3-none-any.whl, sha256: 2a0d60c172f83ac6ab31e4554906c0f3b3588d37b5cb939b1c061f4907e278e0, size: 73075}
- {name: rich, version: 15.0.0, layer: stack, kind: pypi, source: pypi, file: rich-15.0.0-py3-none-any.whl, sha256: 33bd4ef74232fb73fe9279a257718407f169c09b78a87ad3d296f548e27de0bb, size: 310654}
- {name: scipy, version: 1.18.1, layer: stack, kind: pypi, source: pypi, file: scipy-1.18.1-cp312-cp312-manylinux_2_27_x86_64.manylinux_2_28_x86_64.whl, sha256: f55fa87b6c612ecd6b058f167c53231b1d14e412efe361d3d6e38b3631c73218, size: 35344199}
- {name: setuptools, version: 84.2.1, layer: stack, kind: pypi, source: pypi, file: setuptools-84.2.1-py3-none-any.whl, sha256: ca140b45d5325a9478f880e351484f62fef15f336462e449ca0c03c873d589c2, size: 876263}
- {name: six, version: 1.17.0, layer: stack, kind: pypi, source: pypi, file: six-1.17.0-py2.py3-none-any.whl, sha256: 4721f391ed90541fddacab5acf947aa0d3dc7d27b2e1e8eda2be8970586c3274, size: 11050}
- {name: sympy, version: 1.14.0, layer: stack, kind: pypi, source: pypi, file: sympy-1.14.0-py3-none-any.whl, sha256: e091cc3e99d2141a0ba2847328f5479b05d94a6635cb96148ccb3f34671bd8f5, size: 6299353}
- {name: tensorboard, version: 2.20.0, layer: stack, kind: pypi, source: pypi, file: tensorboard-2.20.0-py3-none-any.whl, sha256: 9dc9f978cb84c0723acf9a345d96c184f0293d18f166bb8d59ee098e6cfaaba6, size: 5525680}
- {name: tensorboard-data-server, version: 0.7.2, layer: stack, kind: pypi, source: pypi, file: tensorboard_data_server-0.7.2-py3-none-manylinux_2_31_x86_64.whl, sha256: ef687163c24185ae9754ed5650eb5bc4d84ff257aabdc33f0cc6f74d8ba54530, size: 6590363}
- {name: tensorflow, version: 2.20.0, layer: stack, kind: pypi, source: pypi, file: tensorflow-2.20.0-cp312-cp312-manylinux_2_17_x86_64.manylinux2014_x86_64.whl, sha256: 25265b0bc527e0d54b1e9cc60c44a24f44a809fe27666b905f0466471f9c52ec, size: 620682547}
- {name: termcolor, version: 3.4.0, layer: stack, kind: pypi, source: pypi, file: termcolor-3.4.0-py3-none-any.whl, sha256: eacb73868bc126e423bce347b91a8bbe437851dd2ac6adaf917bfcb087b44d76, size: 11620}
- {name: torch, version: 2.8.0, layer: stack, kind: pypi, source: pypi, file: torch-2.8.0-cp312-cp312-manylinux_2_28_x86_64.whl, sha256: b2aca0939fb7e4d842561febbd4ffda67a8e958ff725c1c27e244e85e982173c, size: 887913624}
- {name: tqdm, version: 4.70.2, layer: stack, kind: pypi, source: pypi, file: tqdm-4.70.2-py3-none-any.whl, sha256: 5420da0446299e28e4ffacbf567e78f76c304202c830ce2d8333284137ec592e, size: 80326}
- {name: triton, version: 3.4.0, layer: stack, kind: pypi, source: pypi, file: triton-3.4.0-cp312-cp312-manylinux_2_27_x86_64.manylinux_2_28_x86_64.whl, sha256: 31c1d84a5c0ec2c0f8e8a072d7fd150cab84a9c239eaddc6706c081bfae4eb04, size: 155560068}
- {name: typing-extensions, version: 4.16.0, layer: stack, kind: pypi, source: pypi, file: typing_extensions-4.16.0-py3-none-any.whl, sha256: 481caa481374e813c1b176ada14e97f1f67a4539ce9cfeb3f350d78d6370c2e8, size: 45571}
- {name: typing-inspection, version: 0.4.5, layer: stack, kind: pypi, source: pypi, file: typing_inspection-0.4.5-py3-none-any.whl, sha256: bc210535442b39e1bf2805e0c7a17dfd6a4ace760c84c7f7d16245d23a6b1c39, size: 14874}
- {name: urllib3, version: 2.8.1, layer: stack, kind: pypi, source: pypi, file: urllib3-2.8.1-py3-none-any.whl, sha256: 12e17a1ecf5a4b92c85b50e43c624b039033bf0ffadb98f77cd8e53fa57b0435, size: 137362}
- {name: werkzeug, version: 3.1.9, layer: stack, kind: pypi, source: pypi, file: werkzeug-3.1.9-py3-none-any.whl, sha256: 6392e50c78460ba618e5b21f08a71f59c99ce99cdc6cf6e3dd7e6ccca8754fab, size: 228700}
- {name: wheel, version: 0.48.0, layer: stack, kind: pypi, source: pypi, file: wheel-0.48.0-py3-none-any.whl, sha256: 3217dcc807155e45db462d7ef2431f5ddda0d7273b700d05a67b271ceb1287ab, size: 33320}
- {name: wrapt, version: 2.5.2, layer: stack, kind: pypi, source: pypi, file: wrapt-2.5.2-cp312-cp312-manylinux1_x86_64.manylinux_2_28_x86_64.manylinux_2_5_x86_64.whl, sha256: 092472b7b1494deef40dac5e9f6295013a9d51b112b5fbc4350f64dc2574e46a, size: 250614}
- {name: packaging, version: '26.4', layer: stack-build, kind: pypi, source: pypi, file: packaging-26.4-py3-none-any.whl, sha256: 81383611a09c1bc0b08b76e0fd5829d7c6824c65b27a6aee339da133f4233ea2, size: 140049}
- {name: setuptools, version: 84.2.1, layer: stack-build, kind: pypi, source: pypi, file: setuptools-84.2.1-py3-none-any.whl, sha256: ca140b45d5325a9478f880e351484f62fef15f336462e449ca0c03c873d589c2, size: 876263}
- {name: wheel, version: 0.48.0, layer: stack-build, kind: pypi, source: pypi, file: wheel-0.48.0-py3-none-any.whl, sha256: 3217dcc807155e45db462d7ef2431f5ddda0d7273b700d05a67b271ceb1287ab, size: 33320}
