{{ common.start("CUDA_HOME: the toolkit and the stack's libraries as one folder of links, so that each exists once.") }}

home=/stack/cuda
packages=/stack/lib/python{{ plan.python }}/site-packages
mkdir "$home"
cp -Rs /toolkit/. "$home"

# Compilers follow links to find their neighbours, so nvcc and the headers are copies. squashfs stores them once.
rm -r "$home/include" "$home/bin/nvcc"
cp -R /toolkit/include "$home"
cp /toolkit/bin/nvcc "$home/bin"
for headers in "$packages"/nvidia/*/include; do
    if [ -d "$headers" ]; then cp -Rn "$headers/." "$home/include" || true; fi
done
find "$home/include" \( -name __pycache__ -o -name __init__.py \) -prune -exec rm -rf {} +

# _AMXTILEINTRIN_H_INCLUDED keeps from nvcc a header of late GCC point releases that it can't parse.
cat > "$home/bin/nvcc.profile" << 'PROFILE'
TOP = $(_HERE_)/..
CICC_PATH = $(TOP)/nvvm/bin
NVVMIR_LIBRARY_DIR = $(TOP)/nvvm/libdevice
PATH += $(CICC_PATH):$(_HERE_):
INCLUDES += "-I$(TOP)/include" -D_AMXTILEINTRIN_H_INCLUDED $(_SPACE_)
{% if plan.release.major >= 13 %}
SYSTEM_INCLUDES += "-isystem" "$(TOP)/include/cccl" $(_SPACE_)
{% endif %}
LIBRARIES =+ $(_SPACE_) "-L$(TOP)/lib64" "-L$(TOP)/lib64/stubs"
PROFILE

# Later ones win. A framework finds the stack's copy through its RPATH, so everything else must find that one too. The
# same goes for libstdc++, where the base's is older than conda's packages need.
for library in \
    /stack/lib/libstdc++.so.6 /stack/lib/libgcc_s.so.1 \
    /stack/lib/libcublas*.so.* /stack/lib/libcudart.so.* /stack/lib/libcudnn*.so.* /stack/lib/libcufft*.so.* \
    /stack/lib/libcupti.so.* /stack/lib/libcurand.so.* /stack/lib/libcusolver*.so.* /stack/lib/libcusparse*.so.* \
    /stack/lib/libnccl.so.* /stack/lib/libnvrtc*.so.* /stack/lib/libnvJitLink.so.* /stack/lib/libnvToolsExt.so.* \
    "$packages"/nvidia/*/lib/lib*.so* "$packages"/cusparselt/lib/lib*.so*; do
    [ -e "$library" ] || continue
    name=${library##*/}
    ln -sfn "$library" "$home/lib64/$name"
    case $name in
        libstdc++* | libgcc_s*) ;;
        *.so.*) ln -sfn "$name" "$home/lib64/${name%%.so.*}.so" ;;
    esac
done
ln -s lib64 "$home/lib"
