"""A stand-in for Ubuntu 22.04: Debian's root and packages, under Ubuntu's suites and a key of the tests' own."""

import shutil

from support.building import need_program
from support.debian_files import publish_root
from support.repositories import run, write

# Debian 12 has the same names for these as Ubuntu 22.04.
_PACKAGES = ("g++-11", "make", "ca-certificates", "libaio-dev", "libnuma1", "liburcu8")
_SUITES = {"jammy": "archive", "jammy-updates": "archive", "jammy-security": "security"}
_COMPONENTS = ("main", "universe")
_SPOOLER = {
    "usr/bin/spooler": "#!/bin/sh\necho spooled\n",
    "DEBIAN/postinst": "#!/bin/sh -e\ngroupadd --system spool\nchgrp spool /usr/bin/spooler\n",
}


def _build(folder, name, header="", files=None, version=1):
    tree = folder / name
    control = f"Package: {name}\nVersion: {version}\nArchitecture: all\nMaintainer: none@example.org\n{header}"
    write(tree / "DEBIAN/control", f"{control}Description: -\n")
    for path, text in (files or {}).items():
        write(tree / path, text, 0o755)
    run("dpkg-deb", "--root-owner-group", "--build", tree, folder / f"{name}.deb", umask=0o022)
    return folder / f"{name}.deb"


def _publish(debs, key, folder, suites=None):
    """Without suites it is a flat repository, as NVIDIA's are."""
    (folder / "pool").mkdir(parents=True)
    for deb in debs:
        shutil.copy(deb, folder / "pool" / deb.name.replace("%", ""))
    packages = run("apt-ftparchive", "packages", "pool", cwd=folder)
    for suite in suites or [None]:
        place = folder / f"dists/{suite}" if suite else folder
        for index in [f"{component}/binary-amd64/Packages" for component in _COMPONENTS] if suite else ["Packages"]:
            write(place / index, "" if index.startswith("universe") else packages)
        fields = {"Suite": suite, "Codename": suite, "Components": " ".join(_COMPONENTS)} if suite else {}
        options = [f"-oAPT::FTPArchive::Release::{name}={value}" for name, value in fields.items()]
        write(place / "Release", run("apt-ftparchive", *options, "release", place))
        key.gpg("--output", place / "InRelease", "--clearsign", place / "Release")


def serve_ubuntu(debian, keys, registry, mirror, folder):
    """Fill the registry and the mirror. Returns the base as a tar file."""
    need_program("apt-ftparchive")
    plain = _build(folder, "plain")
    debs = [
        *(deb for package in _PACKAGES for deb in debian.debs(package)),
        # Empty, to save time. Debian's own packages conflict with early versions of these.
        *(_build(folder, name, version=9999) for name in ("git", "curl", "less", "procps")),
        *(_build(folder, name) for name in ("ibverbs-providers", "ibverbs-utils", "librdmacm1")),
        plain,
        _build(folder, "spooler", "Recommends: unwanted\n", _SPOOLER),
        _build(folder, "unwanted"),
        _build(folder, "viewer", "Depends: gpu-libs\n"),
        _build(folder, "gpu-libs", files={"usr/lib/x86_64-linux-gnu/libcuda.so.1": ""}),
    ]
    _publish(debs, keys["distribution"], mirror.folder / "pub/ubuntu", _SUITES)
    _publish([plain], keys["forger"], mirror.folder / "forged/ubuntu", _SUITES)
    # Its address ends as Ubuntu's own does, and must not be taken for it.
    _publish([_build(folder, "vendor-tool")], keys["vendor"], mirror.folder / "vendor/ubuntu")

    root = debian.copy_root(folder / "root")
    shutil.rmtree(root / "etc/apt/trusted.gpg.d")
    keys["distribution"].export(root / "etc/apt/trusted.gpg.d/ubuntu-keyring-2018-archive.gpg", armor=False)
    write(root / "usr/lib/os-release", 'ID=ubuntu\nVERSION_ID="22.04"\n')
    components = " ".join(_COMPONENTS)
    sources = (f"deb http://{host}.ubuntu.invalid/ubuntu/ {suite} {components}\n" for suite, host in _SUITES.items())
    write(root / "etc/apt/sources.list", "".join(sources))
    return publish_root(root, registry, "library/ubuntu:22.04", groups={"/etc/shadow": 42, "/var/mail": 8})
