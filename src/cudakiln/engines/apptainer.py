"""Apptainer and SingularityCE: finding one, and the command lines that work on this host.

spython reads an image's metadata for us. It can't be trusted to build or run: it drops a build's exit status, and
hangs on a full stderr pipe.
"""

import os
import re
import shlex
import stat
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cudakiln.engines.host_tools import fetch_tool, fetched, which
from cudakiln.engines.namespace import AS_ROOT, REAPING
from cudakiln.host.own_files import in_the_way
from cudakiln.host.process import Children, Output
from cudakiln.host.site import PROXY_VARIABLES, exported
from cudakiln.model.errors import KilnError

if TYPE_CHECKING:
    from cudakiln.host.context import Context

UDEV = Path("/run/udev")
# What is fetched for a host that has none: the series that the tests run.
_TESTED = "apptainer 1.4.*"
_CAP_SYS_RESOURCE = 24
_KEPT_VARIABLES = ("HOME", "USER", "TMPDIR", "SSL_CERT_FILE", "SSL_CERT_DIR", "SOURCE_DATE_EPOCH", *PROXY_VARIABLES)


@dataclass(frozen=True)
class Apptainer:
    program: Path
    children: Children = field(default_factory=Children, compare=False)

    @cached_property
    def version(self) -> str:
        """As it prints it, such as "apptainer version 1.4.5"."""
        result = self.children.capture([self.program, "--version"], timeout=60)
        if result.code:
            raise KilnError(
                "engine-unavailable",
                f"{self.program} does not start: {result.stderr.strip()}",
                "Repair it, or take it off PATH.",
            )
        return result.stdout.strip()

    @property
    def release(self) -> tuple[int, ...]:
        return tuple(map(int, re.findall(r"\d+", self.version)[:2]))

    def is_apptainer(self, at_least: tuple[int, int] = (1, 0)) -> bool:
        return "apptainer" in self.version and self.release >= at_least

    @property
    def can_skip_bind_paths(self) -> bool:
        """`--no-mount bind-paths` came in Apptainer 1.2 and SingularityCE 3.11."""
        return self.release >= ((1, 2) if self.is_apptainer() else (3, 11))

    @cached_property
    def helper_folders(self) -> tuple[Path, ...]:
        folder = self.program.resolve().parent
        return (folder.parent / "libexec/apptainer/bin", folder.parent / "libexec/singularity/bin", folder)

    @cached_property
    def is_setuid(self) -> bool:
        starters = (folder / "starter-suid" for folder in self.helper_folders)
        return any(starter.exists() and starter.stat().st_mode & stat.S_ISUID for starter in starters)

    @cached_property
    def can_mount_with_fuse(self) -> bool:
        helper = which("squashfuse_ll", *self.helper_folders) or which("squashfuse", *self.helper_folders)
        return self.is_apptainer((1, 1)) and bool(helper) and os.access("/dev/fuse", os.R_OK | os.W_OK)

    @property
    def can_mount(self) -> bool:
        """Whether this user can run a SIF without unpacking it first."""
        return self.can_mount_with_fuse or self.is_setuid or (os.geteuid() == 0 and not limited_root())

    def environment(self, scratch: Path | None = None) -> dict[str, str]:
        """Only what the engine needs, so that a user's APPTAINER_BIND or the like never reaches a build."""
        variables = {name: value for name, value in self.children.environment.items() if name in _KEPT_VARIABLES}
        variables["PATH"] = os.pathsep.join(
            [str(self.program.parent), os.environ.get("PATH", os.defpath), "/usr/sbin", "/sbin"]
        )
        return variables | (self.settings(TMPDIR=scratch, CACHEDIR=scratch / "engine-cache") if scratch else {})

    def settings(self, **values: object) -> dict[str, str]:
        """The engine's own variables, under the prefix that it reads."""
        prefix = "APPTAINER" if self.is_apptainer() else "SINGULARITY"
        return {f"{prefix}_{name}": str(value) for name, value in values.items()}

    def exec_flags(self, image: Path) -> list[str]:
        """What `exec` needs on this host. Root without all its capabilities can't start a container the usual way."""
        flags = ["--userns"] if limited_root() else []
        return flags + (["--unsquash"] if image.is_file() and not self.can_mount and self.is_apptainer() else [])

    def command_line(self, image: Path) -> str:
        """How the user runs test_cuda on this host."""
        alias = which("singularity")
        on_path = alias is not None and alias.resolve() == self.program.resolve()
        name = "singularity" if on_path or self.program.with_name("singularity").exists() else self.program.name
        prefix = (
            "" if on_path or which(name) == self.program else f'PATH={shlex.quote(str(self.program.parent))}:"$PATH" '
        )
        gpus = ["--nv"] if has_gpus() else []
        # cuFile refuses every file on a disk that udev has no record of.
        udev = ["--bind", f"{UDEV}:{UDEV}:ro"] if UDEV.is_dir() else []
        return prefix + shlex.join([name, "exec", *self.exec_flags(image), *gpus, *udev, str(image), "test_cuda"])

    def labels(self, image: Path) -> dict[str, str]:
        from spython.main import Client

        # spython runs whichever `singularity` is on PATH.
        with exported({"PATH": self.environment()["PATH"]}):
            found: Any = Client.inspect(str(image), quiet=True) if which("singularity") else {}
        return dict(found.get("attributes", {}).get("labels") or {}) if isinstance(found, dict) else {}

    def run_as_root(
        self,
        root: Path,
        command: Sequence[str],
        binds: Sequence[str],
        output: Output,
        *,
        writable: bool,
        scratch: Path,
        label: str,
    ) -> None:
        """Run a layer in a sandbox. The host's home, /tmp and configured binds stay out of it."""
        unmounted = "tmp,cwd,hostfs,bind-paths" if self.can_skip_bind_paths else "tmp,cwd,hostfs"
        flags = ["--userns", "--cleanenv", "--no-home", "--pwd", "/", "--no-mount", unmounted]
        flags += ["--writable"] if writable else []
        # Leaving out the configured binds also leaves out the host's names.
        mounts = [word for bind in ("/etc/hosts:/etc/hosts:ro", *binds) for word in ("--bind", bind)]
        words = [*REAPING, *AS_ROOT, str(self.program), "--quiet", "exec", *flags, *mounts, str(root), *command]
        self.children.stream(words, output, env=self.environment(scratch), cwd=scratch, label=label)

    def build(
        self,
        words: Sequence[str | Path],
        output: Output,
        scratch: Path,
        *,
        as_root: bool,
        cwd: Path | None = None,
        settings: Mapping[str, str] | None = None,
    ) -> None:
        command = [*REAPING, *(AS_ROOT if as_root else ()), self.program, "build", *words]
        self.children.stream(
            command,
            output,
            env=self.environment(scratch) | dict(settings or {}),
            cwd=cwd or scratch,
            label=f"{self.program.name} build",
        )


def find_apptainer(children: Children | None = None) -> Apptainer | None:
    """The host's own first."""
    program = which("apptainer") or which("singularity") or which("apptainer", fetched("apptainer"))
    return Apptainer(program, children or Children()) if program else None


def get_apptainer(context: "Context") -> Apptainer:
    found = find_apptainer(context.children)
    # The one in the cache writes into images too, so it is checked like all else there.
    if found and found.program.parent != fetched("apptainer") and not _crashes_here(found):
        return found
    folder = fetch_tool("apptainer", context, _TESTED)
    if not which("apptainer", folder):
        raise in_the_way(folder.parent, "set CUDAKILN_CACHE_DIR to another folder")
    return Apptainer(folder / "apptainer", context.children)


def _crashes_here(engine: Apptainer) -> bool:
    """1.5.0 can't enter a writable root where resolv.conf is a link into /run, as with systemd-resolved."""
    resolver = "/etc/resolv.conf"
    is_linked = os.path.islink(resolver) and os.readlink(resolver).startswith("/run/")
    return is_linked and bool(re.search(r"apptainer version 1\.5\.0\b", engine.version))


def limited_root() -> bool:
    """Root in a container, as in many CI systems."""
    if os.geteuid() != 0:
        return False
    capabilities = re.search(r"CapEff:\s*(\w+)", Path("/proc/self/status").read_text())
    return not (capabilities and int(capabilities[1], 16) >> _CAP_SYS_RESOURCE & 1)


def has_gpus() -> bool:
    return os.path.exists("/dev/nvidiactl") or os.path.exists("/dev/dxg")
