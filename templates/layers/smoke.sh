{{ common.start("test_cuda, the image's environment, and the record of what it holds.") }}

mkdir -p /cudakiln
cp -r /mnt/inputs/smoke/. /cudakiln
printf '%s\n' '#!/bin/sh' 'exec /stack/bin/python -I -B /cudakiln/smoke/__main__.py "$@"' > /usr/local/bin/test_cuda
chmod 755 /usr/local/bin/test_cuda /cudakiln/entrypoint.sh

# The host wrote the SBOM of the locked packages. Only now are the distribution's known.
{
    cat /cudakiln/sbom.start
    while read -r name version architecture; do
        printf ',\n{"type": "library", "name": "%s", "version": "%s", "purl": "pkg:%s/%s@%s?arch=%s"}' "$name" "$version" \
            {{ ("rpm" if plan.base.manager == "dnf" else "deb") ~ "/" ~ plan.base.name.rstrip("0123456789") }} "$name" "$version" "$architecture"
    done < /cudakiln/packages.txt
    printf '\n]}\n'
} > /cudakiln/sbom.json
rm /cudakiln/sbom.start
