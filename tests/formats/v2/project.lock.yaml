# Written by `cudakiln lock`.
version: 1
cuda: '12.8'
glibc: '2.36'
base:
  kind: bootstrap
  reference: bookworm
  digest: sha256:77737fa4b34f2693e982cc9ee35736816c35a7778fc2d326cc1bbf5b301fe1aa
requests:
  tools: a73decfa7d8ea976e9c760750bd45bef
  toolkit: fffff9c5cd0b292935328dbdc27b9bcb
  conda: 7e8faf4e78cb43a1c5b2196535871d4e
  stack: 90aa592ab207bcff169c26023e93b628
  extras: de846e81046aa1e1b9d3e6c3a1d77248
packages:
- {name: micromamba, version: 2.9.0, layer: tools, kind: conda, source: conda-forge, file: linux-64/micromamba-2.9.0-0.tar.bz2, sha256: 8761c382127e6363bd9e0a2451aa3ef90d071a79133f736e2f759a3bf13040dd, size: 6988090}
- {name: uv, version: 0.13.15, layer: tools, kind: pypi, source: pypi, file: uv-0.13.15-py3-none-manylinux2014_x86_64.manylinux_2_17_x86_64.whl, sha256: 58264a947daa2a6da71cd7d63542c0cb3369e70aec905fa13d936d7c67c93b28, size: 18220893}
- {name: gds-tools, version: 1.13.1.3, layer: gds, kind: conda, source: conda-forge, file: linux-64/gds-tools-1.13.1.3-h5888daf_1.conda, sha256: 01ccddb610f778e6a57fefc4cb276f5b1cbe4aaf53284f81e8c61be2e3d654c8, size: 39630386}
- {name: libcufile, version: 1.13.1.3, layer: gds, kind: conda, source: conda-forge, file: linux-64/libcufile-1.13.1.3-h628e99a_1.conda, sha256: 213f5df6ed25d19c4390666708a32ea457b1dcda64aca121f861b94671e2ed63, size: 960749}
- {name: libcufile-dev, version: 1.13.1.3, layer: gds, kind: conda, source: conda-forge, file: linux-64/libcufile-dev-1.13.1.3-h5888daf_1.conda, sha256: 2ae87005e291fffbcbce7c9cf65062ae464030072d5eaea4f1f18ae19e6a5a90, size: 35023}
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
- {name: cuda-nvvm-dev_linux-64, version: 12.8.93, layer: toolkit, kind: conda, source: conda-forge, file: noarch/cuda-nvvm-dev_linux-64-12.8.93-ha770c72_3.conda, sha256: 24c6d5931c98f1b2b780a982bc366553bc2077b95f8e96ad5b7cc89dfe905e8f, size: 26128}
- {name: cuda-nvvm-impl, version: 12.8.93, layer: toolkit, kind: conda, source: conda-forge, file: linux-64/cuda-nvvm-impl-12.8.93-he02047a_3.conda, sha256: 84f57701cb23d07b4da310cf37d389ce255748e3d3246ef0eac3014e05195a3e, size: 21755778}
- {name: cuda-nvvm-tools, version: 12.8.93, layer: toolkit, kind: conda, source: conda-forge, file: linux-64/cuda-nvvm-tools-12.8.93-he02047a_3.conda, sha256: 11ea6ad293b37d6cf0847ee337cc27c2939befb9b0275b54353083a2a3d44a56, size: 24620959}
- {name: cuda-profiler-api, version: 12.8.90, layer: toolkit, kind: conda, source: conda-forge, file: linux-64/cuda-profiler-api-12.8.90-h7938cbb_1.conda, sha256: b0c53d54a1c072b7fde87fdf6913477122b87d25a5b45da5d707c1dcbf742d64, size: 23418}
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
- {name: certifi, version: 2026.10.19.post1, layer: extras, kind: pypi, source: pypi, file: certifi-2026.10.19.post1-py3-none-any.whl, sha256: 1324c476b4811eff41a8bc2122cd0bbd4d9c7234c725446d99ab1612b3a7fdd2, size: 134047}
- {name: charset-normalizer, version: 3.5.3, layer: extras, kind: pypi, source: pypi, file: charset_normalizer-3.5.3-cp312-cp312-manylinux1_x86_64.manylinux_2_28_x86_64.manylinux_2_5_x86_64.whl, sha256: e5e4785d8a0adeadfbdf75f4efc357911842674651cbafd7e97f69b11ec3cbc6, size: 257134}
- {name: idna, version: '3.22', layer: extras, kind: pypi, source: pypi, file: idna-3.22-py3-none-any.whl, sha256: 31a31af1332d71003834bba75d6ace36b5c68932a27e803d745d3fb0e78988e4, size: 70668}
- {name: lab, version: '1', layer: extras, kind: direct, source: local, file: lab.tar.gz, sha256: bac12c00d8a8446ac0796ac4e3b12fa574613e3080c80640fb3d817027238365, size: 10263}
- {name: packaging, version: '26.4', layer: stack, kind: pypi, source: pypi, file: packaging-26.4-py3-none-any.whl, sha256: 81383611a09c1bc0b08b76e0fd5829d7c6824c65b27a6aee339da133f4233ea2, size: 140049}
- {name: pip, version: 26.3.1, layer: stack, kind: pypi, source: pypi, file: pip-26.3.1-py3-none-any.whl, sha256: 5a08f47025d7d2502ca1434017098ba9ad26ab253cbfde8065aa4accc0d22afb, size: 1951159}
- {name: pysocks, version: 1.7.1, layer: extras, kind: pypi, source: pypi, file: PySocks-1.7.1-py3-none-any.whl, sha256: 2725bd0a9925919b9b51739eea5f9e2bae91e83288108a9ad338b2e3a4435ee5, size: 16725}
- {name: requests, version: 2.34.2, layer: extras, kind: pypi, source: pypi, file: requests-2.34.2-py3-none-any.whl, sha256: 2a0d60c172f83ac6ab31e4554906c0f3b3588d37b5cb939b1c061f4907e278e0, size: 73075}
- {name: setuptools, version: 84.2.1, layer: stack, kind: pypi, source: pypi, file: setuptools-84.2.1-py3-none-any.whl, sha256: ca140b45d5325a9478f880e351484f62fef15f336462e449ca0c03c873d589c2, size: 876263}
- {name: six, version: 1.17.0, layer: extras, kind: pypi, source: pypi, file: six-1.17.0-py2.py3-none-any.whl, sha256: 4721f391ed90541fddacab5acf947aa0d3dc7d27b2e1e8eda2be8970586c3274, size: 11050}
- {name: urllib3, version: 2.8.1, layer: extras, kind: pypi, source: pypi, file: urllib3-2.8.1-py3-none-any.whl, sha256: 12e17a1ecf5a4b92c85b50e43c624b039033bf0ffadb98f77cd8e53fa57b0435, size: 137362}
- {name: wheel, version: 0.48.0, layer: stack, kind: pypi, source: pypi, file: wheel-0.48.0-py3-none-any.whl, sha256: 3217dcc807155e45db462d7ef2431f5ddda0d7273b700d05a67b271ceb1287ab, size: 33320}
- {name: packaging, version: '26.4', layer: extras-build, kind: pypi, source: pypi, file: packaging-26.4-py3-none-any.whl, sha256: 81383611a09c1bc0b08b76e0fd5829d7c6824c65b27a6aee339da133f4233ea2, size: 140049}
- {name: setuptools, version: 84.2.1, layer: extras-build, kind: pypi, source: pypi, file: setuptools-84.2.1-py3-none-any.whl, sha256: ca140b45d5325a9478f880e351484f62fef15f336462e449ca0c03c873d589c2, size: 876263}
- {name: wheel, version: 0.48.0, layer: extras-build, kind: pypi, source: pypi, file: wheel-0.48.0-py3-none-any.whl, sha256: 3217dcc807155e45db462d7ef2431f5ddda0d7273b700d05a67b271ceb1287ab, size: 33320}
