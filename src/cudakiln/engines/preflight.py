"""Can this host build and run images? Asked before a build, and by `doctor`."""

import os
import platform
import re
import shutil
from pathlib import Path

from cudakiln.engines import namespace
from cudakiln.engines.apptainer import Apptainer, find_apptainer, limited_root
from cudakiln.host.disks import mount_of
from cudakiln.host.folders import cache_folder, scratch_folder
from cudakiln.model.errors import Refusal
from cudakiln.model.finding import Finding
from cudakiln.plan.compression import zstd_obstacle

# A root file system can't be unpacked on these from a user namespace, or only very slowly.
_UNFIT = re.compile(r"nfs\d?|lustre|gpfs|panfs|beegfs|cifs|smb3|vfat|exfat|ntfs3?|fuse\.sshfs|afs")
_FALLBACK_SCRATCH = (Path("/var/tmp"), Path("/tmp"))
_SMALLEST_BUILD = 3 * 10**9


def host_findings() -> tuple[list[Finding], list[str]]:
    """The faults, and some plain facts."""
    engine = find_apptainer()
    notes = [
        f"engine: {engine.version} at {engine.program}" if engine else "engine: none; the first build fetches Apptainer"
    ]
    findings = []
    try:
        how = (
            "in a user namespace, with the layer cache"
            if uses_own_namespace(engine)
            else "with the engine's fakeroot, without the layer cache"
        )
        notes.append(f"builds: {how}")
    except Refusal as refusal:
        findings.append(Finding(refusal.cause, refusal.message, refusal.fix))
    try:
        notes.append(f"scratch folder: {choose_scratch(_SMALLEST_BUILD)}; cache: {cache_folder()}")
    except Refusal as refusal:
        findings.append(Finding(refusal.cause, refusal.message, refusal.fix))
    if engine:
        notes.append(
            "SIF files: "
            + ("can be mounted" if engine.can_mount else "are unpacked at each start, as this user can't mount one")
        )
        notes.append(f"compression: gzip by default; {_zstd_note(engine)}")
    return findings, notes


def _zstd_note(engine: Apptainer) -> str:
    obstacle = host_zstd_obstacle(engine)
    return f"not zstd here, as {obstacle}" if obstacle else "this host also opens zstd"


def host_zstd_obstacle(engine: Apptainer) -> str | None:
    # With FUSE the engine brings its own decompressor, and the kernel's does not matter.
    kernel = None if engine.can_mount_with_fuse and not engine.is_setuid else platform.release()
    return zstd_obstacle(kernel, engine.version)


def uses_own_namespace(engine: Apptainer | None) -> bool:
    """False where only the engine itself may be root, which leaves the plain build. Refuses where nothing may."""
    obstacle = namespace.obstacle()
    if obstacle is None:
        return True
    restricted = _setting("/proc/sys/kernel/apparmor_restrict_unprivileged_userns") == "1"
    has_profile = (
        engine
        and restricted
        and any(Path("/etc/apparmor.d").glob("*apptainer*"))
        and cache_folder() not in engine.program.parents
    )
    if engine and (engine.is_setuid or has_profile or (os.geteuid() == 0 and not limited_root())):
        return False
    setting = "kernel.apparmor_restrict_unprivileged_userns=0" if restricted else "user.max_user_namespaces=15000"
    raise Refusal(
        "fakeroot-unavailable",
        f"User namespaces are off for this user ({obstacle}), and a build without root needs them.",
        f"Ask an administrator for `sysctl {setting}` or a setuid Apptainer. Or use --engine docker.",
    )


def choose_scratch(needed: int) -> Path:
    """The folder that the user chose or, if that won't do, a usual one that will."""
    problems = []
    for folder in dict.fromkeys((scratch_folder(), *_FALLBACK_SCRATCH, cache_folder())):
        problem = scratch_problem(folder, needed)
        if problem is None:
            return folder
        problems.append(f"{folder} {problem}")
    raise Refusal(
        "no-space",
        f"No folder will do for the build's {needed / 1e9:.1f} GB of temporary files: {'; '.join(problems)}.",
        "Set CUDAKILN_TMPDIR to a folder on a local disk with that much room.",
    )


def scratch_problem(folder: Path, needed: int, mounts: str | None = None) -> str | None:
    if not (folder.is_dir() and os.access(folder, os.W_OK | os.X_OK)):
        return "is not a writable folder"
    if re.search(r"[:,]", str(folder)):
        return "has a colon or a comma in its path, which the engines' mount options can't hold"
    mount = mount_of(folder, mounts)
    if _UNFIT.fullmatch(mount.kind):
        return f"is on {mount.kind}"
    if "noexec" in mount.options:
        return "is mounted noexec"
    free = shutil.disk_usage(folder).free
    return f"has {free / 1e9:.1f} GB free" if free < needed else None


def _setting(path: str) -> str:
    return Path(path).read_text().strip() if os.path.exists(path) else ""
