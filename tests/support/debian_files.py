"""Debian's root and packages, which the stand-in bases are made of."""

import contextlib
import gzip
import subprocess
import tarfile
from dataclasses import dataclass
from pathlib import Path

import pytest
from support.building import SHARED_CACHE
from support.repositories import run

from cudakiln.catalog import Catalog
from cudakiln.engines.bootstrap import bootstrap
from cudakiln.engines.session import open_context
from cudakiln.formats.spec_file import read_lock
from cudakiln.host.files import sha256

_UNUSED = ("./usr/share/doc", "./usr/share/locale", "./usr/share/man", "lto1", "*lto-dump*", "lib*san.*", "*-ld.gold")


@contextlib.contextmanager
def shared_context():
    """The product's own way to the network and to the cache that the tests share."""
    with contextlib.ExitStack() as stack:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("CUDAKILN_CACHE_DIR", str(SHARED_CACHE))
            context = stack.enter_context(open_context(Catalog()))
        yield context


@dataclass(frozen=True)
class Debian:
    folder: Path

    @classmethod
    def beneath(cls, build, folder):
        """From the base of a debian12 build."""
        debian = cls(folder)
        debian.root.mkdir()
        with shared_context() as context:
            tar = bootstrap(read_lock((build / "lock.yaml").read_text(), "lock.yaml").base, context, print)
            run("tar", "--extract", "--preserve-permissions", "--no-same-owner", "--file", tar, "-C", debian.root)
        (folder / "lists/partial").mkdir(parents=True)
        debian._apt("update", "--error-on=any")
        return debian

    @property
    def root(self):
        return self.folder / "root"

    def copy_root(self, folder):
        """Hard links, so replace a file in it and never write to one."""
        run("cp", "-al", self.root, folder)
        return folder

    def debs(self, package):
        """The package, and all that it needs beyond the root."""
        archives = self.folder / "debs" / package
        if not archives.exists():
            (archives / "partial").mkdir(parents=True)
            self._apt("install", "--download-only", "--yes", "-o", f"Dir::Cache::archives={archives}", package)
        return sorted(archives.glob("*.deb"))

    def unpack(self, package, tree):
        """Its files, as they lie on a system whose /bin and /lib are links."""
        merge = r"--transform=s,^\./\(s\?bin\|lib\|lib64\)\(/\|$\),./usr/\1\2,S"
        tree.mkdir(parents=True, exist_ok=True)
        for deb in self.debs(package):
            untar_deb(deb, tree, merge, *(f"--exclude={pattern}" for pattern in _UNUSED))

    def _apt(self, *words):
        options = {
            "Dir::Etc::sourcelist": self.root / "etc/apt/sources.list",
            "Dir::Etc::sourceparts": "-",
            "Dir::Etc::preferencesparts": "-",
            "Dir::State::status": self.root / "var/lib/dpkg/status",
            "Dir::State::lists": self.folder / "lists",
            "Dir::Cache": self.folder,
            "Dir::Cache::pkgcache": self.folder / "pkgcache.bin",
            "APT::Install-Recommends": "false",
            "APT::Sandbox::User": "root",
            "Acquire::Languages": "none",
            "Debug::NoLocking": "true",
        }
        # The host's hooks would act on the host's own cache.
        (self.folder / "apt.conf").write_text(
            "#clear APT::Update::Post-Invoke; #clear APT::Update::Post-Invoke-Success;"
        )
        settings = [f"-o{name}={value}" for name, value in options.items()]
        run("apt-get", "-q", "-c", self.folder / "apt.conf", *settings, *words)


def untar_deb(deb, tree, *options):
    with subprocess.Popen(["dpkg-deb", "--fsys-tarfile", deb], stdout=subprocess.PIPE) as data:
        run("tar", "--extract", "--no-same-owner", *options, "-C", tree, stdin=data.stdout)
    assert data.returncode == 0


def publish_root(root, registry, image, modes=None, groups=None):
    """Push a root as `image`. `modes` and `groups` are by path, for what a test's own user could not work with."""

    def as_published(member):
        path = member.name.removeprefix(".") or "/"
        member.uid, member.gid, member.uname, member.gname = 0, (groups or {}).get(path, 0), "", ""
        member.mode = (modes or {}).get(path, member.mode)
        return member

    tar, layer = root.with_suffix(".tar"), root.with_suffix(".tar.gz")
    with tarfile.open(tar, "w") as archive:
        archive.add(root, ".", filter=as_published)
    layer.write_bytes(gzip.compress(tar.read_bytes(), 0))
    registry.push_root(*image.split(":"), layer, sha256(tar))
    layer.unlink()
    return tar
