{{ common.start("CUDA_HOME: the toolkit and the stack's libraries as one folder of links, so that each exists once.") }}

home=/stack/cuda
packages=/stack/lib/python{{ plan.python }}/site-packages
mkdir "$home"
cp -Rs /toolkit/. "$home"
rm -rf "$home/devtools"

# Compilers follow links to find their neighbours, so nvcc and the headers are copies. squashfs stores them once.
rm -r "$home/include" "$home/bin/nvcc"
cp -R /toolkit/include "$home"
cp /toolkit/bin/nvcc "$home/bin/nvcc.real"
cat > "$home/bin/nvcc" << 'NVCC'
{% include "nvcc.sh" +%}
NVCC
chmod +x "$home/bin/nvcc"

# Earlier ones win. conda keeps the toolkit's parts under targets/, and cuDNN, NCCL and the like beside all its others.
for headers in "$packages"/nvidia/*/include /stack/targets/*/include; do
    if [ -d "$headers" ]; then cp -Rn "$headers/." "$home/include" || true; fi
done
for header in {{ conda_headers | join(" ") }}; do
    if [ -e "$header" ]; then cp -Rn "$header" "$home/include" || true; fi
done
find "$home/include" \( -name __pycache__ -o -name __init__.py \) -prune -exec rm -rf {} +

cat > "$home/bin/nvcc.profile" << 'PROFILE'
TOP = $(_HERE_)/..
CICC_PATH = $(TOP)/nvvm/bin
NVVMIR_LIBRARY_DIR = $(TOP)/nvvm/libdevice
PATH += $(CICC_PATH):$(_HERE_):
INCLUDES += "-I$(TOP)/include" $(_SPACE_)
{% if plan.release.major >= 13 %}
SYSTEM_INCLUDES += "-isystem" "$(TOP)/include/cccl" $(_SPACE_)
{% endif %}
LIBRARIES =+ $(_SPACE_) "-L$(TOP)/lib64" "-L$(TOP)/lib64/stubs"
PROFILE

# Later ones win. A framework finds the stack's copy through its RPATH, so everything else must find that one too. The
# same goes for libstdc++, where the base's is older than conda's packages need.
for library in \
    /stack/lib/libstdc++.so.6 /stack/lib/libgcc_s.so.1 \
    /stack/targets/*/lib/lib*.so* \
{% for row in library_files | batch(4) %}
    {% for file in row %}/stack/lib/lib{{ file }}*.so.* {% endfor %}\
{% endfor %}
    "$packages"/nvidia/*/lib/lib*.so* "$packages"/cusparselt/lib/lib*.so*; do
    [ -e "$library" ] || continue
    name=${library##*/}
    ln -sfn "$library" "$home/lib64/$name"
    case $name in
        libstdc++* | libgcc_s*) ;;
        *.so.*) ln -sfn "$name" "$home/lib64/${name%%.so.*}.so" ;;
    esac
done

# The rest of what the spec's conda packages add to a toolkit: static libraries, NVML's stub and programs.
add() {
    if [ -e "$1" ] && [ ! -e "$home/$2/${1##*/}" ]; then ln -s "$1" "$home/$2"; fi
}
for library in /stack/targets/*/lib/lib*.a; do add "$library" lib64; done
for library in /stack/targets/*/lib/stubs/libnvidia-ml.so; do add "$library" lib64/stubs; done
for program in {{ conda_programs | join(" ") }}; do add "$program" bin; done

# Build files count on these other names in NVIDIA's own layout.
ln -s lib64 "$home/lib"
target=$home/targets/{{ "sbsa" if plan.target.arch == "aarch64" else plan.target.arch }}-linux
mkdir -p "$target" "$home/extras/CUPTI"
ln -s ../../include "$target/include"
ln -s ../../lib64 "$target/lib"
ln -s ../../include ../../lib64 "$home/extras/CUPTI"
