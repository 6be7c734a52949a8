{{ common.start("libaio, and what cuFile needs from the distribution.") }}
{{ common.site() }}

{{ manager.prepare() }}
{{ manager.install(plan.base.packages.libaio) }}

# Ubuntu 24.04 renamed the library, and binaries built elsewhere ask for the old name.
for library in /usr/lib/*/libaio.so.1t64; do
    if [ -e "$library" ]; then ln -sfn libaio.so.1t64 "${library%t64}"; fi
done

# As in NVIDIA's own file: where GPUDirect Storage is not available, cuFile reads through host memory.
[ -e /etc/cufile.json ] || echo '{"properties": {"allow_compat_mode": true}}' > /etc/cufile.json
