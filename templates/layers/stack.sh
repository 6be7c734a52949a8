{{ common.start("Python, the conda packages, the frameworks and the CUDA libraries that they share.") }}

{{ common.scratch("/stack") }}
{{ common.conda_install("/stack", "conda") }}
rm -rf "$work/mamba"
{{ common.pip_install("stack", "/mnt/inputs/stack/*") }}

{% if plan.held_nvrtc %}
# The target's driver can't compile PTX from a newer NVRTC. Libraries find NVRTC through their own RPATH, so each copy
# is replaced where it lies.
for archive in /mnt/inputs/nvrtc/*; do
    {{ common.conda_unpack("$archive", "$work/nvrtc") }}
done
held=$(dirname "$(find "$work/nvrtc" -name 'libnvrtc.so.*' -type f | head -n 1)")
for folder in $(find /stack -path "$work" -prune -o -name 'libnvrtc.so.*' -printf '%h\n' | sort -u); do
    rm -f "$folder"/libnvrtc.* "$folder"/libnvrtc-builtins.*
    cp -al "$held"/libnvrtc.so* "$held"/libnvrtc-builtins.so* "$folder"
done

{% endif %}
# conda's own linker can't follow the base's libraries, which fails DeepSpeed's probe for cuFile.
rm -f /stack/compiler_compat/ld /stack/share/python_compiler_compat/ld
rm -rf /stack/share/doc /stack/share/man /stack/share/info /stack/man
# Large static libraries that nothing links. The small ones, such as numpy's, are part of their package's interface.
# NVRTC's wheel also holds a second build of itself, which nothing loads.
find /stack -path "$work" -prune -o \( -name '*.a' -size +8M -o -name 'libnvrtc*.alt.so*' \) -exec rm {} +

packages=lib/python{{ plan.python }}/site-packages
printf 'import site; site.addsitedir("/%s")\n' "compiled/$packages" "extras/$packages" > "/stack/$packages/cudakiln.pth"
{{ common.finish_python("/stack") }}
