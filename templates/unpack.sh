{# Unpack a layer's archives, wherever they came from, into NVIDIA's layout under /toolkit. #}

{# NVIDIA's terms must go wherever its files do. `files` is a shell pattern. #}
{% macro keep_licenses(files, name) -%}
for license in {{ files }}; do
    if [ -f "$license" ]; then install -D -m 644 "$license" "/toolkit/licenses/{{ name }}/${license##*/}"; fi
done
{%- endmacro %}

{% macro unpack(layer) -%}
{{ common.scratch("/toolkit") }}
unpacked=$work/unpacked
mkdir -p "$unpacked" /toolkit/bin /toolkit/include /toolkit/lib64 /toolkit/nvvm/bin /toolkit/gds/tools

# Move the contents of a folder, if there is one, into the toolkit.
take() {
    if [ -d "$unpacked/$1" ]; then
        mkdir -p "/toolkit/$2"
        cp -alf "$unpacked/$1/." "/toolkit/$2"
    fi
}

{% if plan.toolkit_source == "conda-forge" %}
for archive in /mnt/inputs/{{ layer }}/*; do
    {{ common.conda_unpack("$archive", "$work/package") }}
    {{ keep_licenses('"$work"/package/info/licenses/*', '$(basename "$archive" .conda)') | indent }}
    cp -alf "$work/package/." "$unpacked"
    rm -rf "$work/package"
done
target=targets/{{ "sbsa" if plan.target.arch == "aarch64" else plan.target.arch }}-linux
take bin bin
take nvvm nvvm
take gds gds
take "$target/include" include
take "$target/lib" lib64
{% else %}
# The base may have no tar or xz.
{{ common.conda_install("$work/unpacker", "unpacker") }}
bsdtar=$work/unpacker/bin/bsdtar
{% endif %}
{% if plan.toolkit_source == "nvidia" %}
for archive in /mnt/inputs/{{ layer }}/*; do
    "$bsdtar" -xf "$archive" -C "$unpacked" --no-same-owner --strip-components 1
    {{ keep_licenses('"$unpacked"/LICENSE*', '$(basename "$archive" -archive.tar.xz)') | indent }}
    rm -f "$unpacked"/LICENSE*
done
take bin bin
take nvvm nvvm
take tools gds/tools
take include include
take lib lib64
{% elif plan.toolkit_source == "debian" %}
for archive in /mnt/inputs/{{ layer }}/*; do
    "$bsdtar" -xOf "$archive" 'data.tar.*' | "$bsdtar" -xf - -C "$unpacked" --no-same-owner \
        --exclude 'libcu[bfs]*_static*.a' --exclude 'libcurand_static.a' --exclude 'libnpp*.a'
    {{ keep_licenses('"$unpacked"/usr/share/doc/*/copyright', '$(basename "${archive%%_*}")') | indent }}
    rm -rf "${unpacked:?}/usr/share"
done
# Debian splits the toolkit up, and wraps nvcc and the host compiler in scripts.
(
    cd "$unpacked/usr"
    private=lib/nvidia-cuda-toolkit
    if [ -d "$private" ]; then
        mv "$private/bin/cicc" /toolkit/nvvm/bin
        mv "$private/bin/nvcc" "$private/bin/crt" bin
    fi
)
take usr/bin bin
take usr/lib/nvidia-cuda-toolkit/libdevice nvvm/libdevice
take usr/libexec/gds gds
take usr/include include
take usr/lib/x86_64-linux-gnu lib64
{% endif %}
{%- endmacro %}

{% macro trim() -%}
rm -rf "$work" /toolkit/bin/nvcc.profile /toolkit/lib64/pkgconfig /toolkit/lib64/cuda-gdb
# nvcc links these three by itself. The other static libraries are large, and nothing here uses them.
find /toolkit -name '*.a' ! -name libcudart_static.a ! -name libcudadevrt.a ! -name libculibos.a -delete
# A stub of anything but the driver would link, and then be missing at run time.
find /toolkit/lib64 -path '*/stubs/*' ! -name libcuda.so ! -name libnvidia-ml.so -delete
find /toolkit -xtype l -delete
{%- endmacro %}
