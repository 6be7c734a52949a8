"""Debian's base from its signed archive, for hosts that reach no registry."""

import os
import tempfile
from pathlib import Path

from cudakiln.engines.namespace import obstacle, root_if_possible
from cudakiln.host.context import Context
from cudakiln.host.files import remove_tree
from cudakiln.host.process import Output
from cudakiln.host.site import PROXY_VARIABLES, bare, debian_archive
from cudakiln.host.site_files import apt_auth
from cudakiln.model.errors import KilnError, Refusal
from cudakiln.model.lock import BaseImage
from cudakiln.sources.base import DEBIAN_KEYRING, bootstrap_archive, release_digest

_KEPT_VARIABLES = (*PROXY_VARIABLES, "SOURCE_DATE_EPOCH")
# A user namespace can't make device nodes, so the few that packages need are lent, and taken out again at the end.
_SCRIPT = """
set -e
apt-get -q update --error-on=any
apt-get -q download mmdebstrap
dpkg-deb -x mmdebstrap_*.deb tool
perl tool/usr/bin/mmdebstrap --mode=root --variant=apt --skip=chroot/mount/dev,update \\
    --aptopt="$PWD/options.conf" --dpkgopt=force-unsafe-io --keyring="$2" \\
    --setup-hook='cp -l lists/*_dists_* "$1/var/lib/apt/lists"' \\
    --extract-hook='rm -f "$1/dev/null"; touch "$1/dev/null"; mount --bind /dev/null "$1/dev/null"' \\
    --customize-hook='umount "$1/dev/null"' "$1" root sources.list
# With a mirror, the image gets the public address, from apt's own example.
public=$(grep -om1 'http[^ ]*/debian ' root/usr/share/doc/apt/examples/sources.list)
sed "s#PUBLIC#${public% }#" image-sources.list > root/etc/apt/sources.list
rm -rf root/dev/* root/etc/apt/sources.list.d/*
rm -f root/etc/apt/apt.conf.d/99mmdebstrap root/etc/dpkg/dpkg.cfg.d/99mmdebstrap
: > root/etc/hostname
: > root/etc/resolv.conf
tar --create --sort=name --numeric-owner --file "$3" --directory root .
"""


def bootstrap(base: BaseImage, context: Context, output: Output, force: bool = False) -> Path:
    """The root file system as a tar file, from the cache if it is there."""
    key = f"bootstrap-{base.digest[7:39]}"
    with context.store.turn(key):
        if not force and (cached := context.store.get("layers", key)):
            return cached
        if obstacle() and os.geteuid() != 0:
            raise Refusal(
                "fakeroot-unavailable",
                f"Bootstrapping Debian needs a user namespace, which this user can't have ({obstacle()}).",
                "Take the public image instead, with --from docker://debian:12.",
            )
        archive = bootstrap_archive(context)
        if archive is None:
            raise KilnError(
                "lock-outdated", "The lock's base was bootstrapped, which needs Debian's apt.", "Use --upgrade-system."
            )
        if release_digest(archive, base.reference, context) != base.digest:
            raise KilnError(
                "hash-mismatch",
                f"Debian's {base.reference} does not have the locked digest. A point release changes it.",
                "Take the current one with --upgrade-system, which leaves the frameworks alone.",
            )
        folder, tar = Path(tempfile.mkdtemp(dir=context.scratch)), context.store.temporary(is_public=True)
        variables = _configure(folder, archive, base.reference, context)
        command = [
            *root_if_possible(),
            "unshare",
            "--mount",
            "sh",
            "-c",
            _SCRIPT,
            "sh",
            base.reference,
            str(DEBIAN_KEYRING),
            str(tar),
        ]
        context.children.stream(command, output, env=variables, cwd=folder, label="mmdebstrap")
        remove_tree(folder)
        return context.store.put("layers", key, tar, is_public=True)


def _configure(folder: Path, archive: str, suite: str, context: Context) -> dict[str, str]:
    """A private apt, so that mmdebstrap is fetched and checked like any package and nothing is installed here."""
    settings = context.settings
    own, security = bare(archive), debian_archive(settings, security=True)
    if settings.apt_mirror("debian") and not context.web.request(f"{security}/dists/{suite}-security/InRelease").ok:
        context.progress.say(f"There is no {security} beside the mirror, so the image lacks security updates.")
        security = None
    # With the security updates here, the system step need not install some 25 packages a second time.
    sources = [f"{own} {suite}", *([f"{bare(security)} {suite}-security"] if security else [])]
    (folder / "sources.list").write_text("".join(f"deb [signed-by={DEBIAN_KEYRING}] {each} main\n" for each in sources))
    if settings.apt_mirror("debian"):
        own, security = "PUBLIC", "PUBLIC-security" if security else None
    (folder / "image-sources.list").write_text(
        f"deb {own} {suite} main\n" + (f"deb {bare(security)} {suite}-security main\n" if security else "")
    )
    (folder / "auth.conf").write_text(apt_auth(context.settings))
    options = f'APT::Sandbox::User "root"; Acquire::Retries "3"; Dir::Etc::netrc "{folder}/auth.conf";\n'
    if context.settings.ca_bundle:
        options += f'Acquire::https::CAInfo "{context.settings.ca_bundle}";\n'
    (folder / "options.conf").write_text(options)
    (folder / "lists/partial").mkdir(parents=True)
    (folder / "empty").mkdir()
    (folder / "cache").mkdir()
    places = {
        "Etc::sourcelist": "sources.list",
        "Etc::sourceparts": "empty",
        "Etc::parts": "empty",
        "Etc::preferencesparts": "empty",
        "State::lists": "lists",
        "Cache": "cache",
    }
    private = "".join(f'Dir::{name} "{folder / path}";\n' for name, path in places.items())
    (folder / "apt.conf").write_text(options + private + 'Acquire::Languages "none"; Dir::Cache::srcpkgcache "";\n')
    kept = {name: value for name, value in context.children.environment.items() if name in _KEPT_VARIABLES}
    return kept | {
        "APT_CONFIG": str(folder / "apt.conf"),
        "PATH": "/usr/sbin:/usr/bin:/sbin:/bin",
        "TMPDIR": str(folder),
    }
