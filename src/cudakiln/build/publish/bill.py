"""The bill of materials of a build: the packages that its image has, and the licences that they state."""

import re
from collections.abc import Sequence
from dataclasses import replace

from packaging.utils import canonicalize_name, canonicalize_version

from cudakiln.build.inputs.staging import Staging
from cudakiln.build.publish.installed import installed_packages, text_of
from cudakiln.diagnose.binaries.contents import ImageContents
from cudakiln.diagnose.binaries.loader_files import Files
from cudakiln.model.lock import Lock, Package
from cudakiln.render.sbom import InstalledPackage, SystemPackage, sbom_text

_NVIDIA = "NVIDIA CUDA Toolkit End User License Agreement"
_NOT_NVIDIAS = {"cccl": "Apache-2.0 WITH LLVM-exception"}
# Its path under inputs/.
SBOM_INPUT = "smoke/cudakiln/sbom.json"


def stage_sbom(staging: Staging, files: Files, contents: ImageContents, time: int) -> str:
    """Put it among the records. `files` and `contents` are the image's, with every step but the last."""
    locked, added = _against_lock(staging.lock, installed_packages(files, contents))
    return _stage(staging, sbom_text(staging.plan, staging.lock, time, locked, added, _system_packages(files)))


def stage_lock_as_sbom(staging: Staging, time: int) -> None:
    """For an image that we will not see. It says that it lists only what the lock names."""
    locked = dict.fromkeys(staging.lock.installed, ())
    _stage(staging, sbom_text(staging.plan, staging.lock, time, locked, (), None))


def _stage(staging: Staging, text: str) -> str:
    staging.stage(["smoke"])
    file = staging.folder / "inputs" / SBOM_INPUT
    file.write_text(text, encoding="utf-8")
    file.chmod(0o644)
    return text


def _against_lock(
    lock: Lock, installed: list[InstalledPackage]
) -> tuple[dict[Package, Sequence[str]], list[InstalledPackage]]:
    """The locked packages that are still there, each with its licences, and the packages that no lock names."""
    locked: dict[Package, Sequence[str]] = {}
    by_name: dict[str, list[InstalledPackage]] = {}
    for each in installed:
        by_name.setdefault(canonicalize_name(each.name), []).append(each)
    for package in lock.installed:
        namesakes = by_name.get(canonicalize_name(package.name), [])
        if package.layer in ("toolkit", "headers", "gds", "compat", "nvrtc"):
            locked[package] = [_NOT_NVIDIAS.get(package.name, _NVIDIA)]
        elif package.layer == "devtools":
            locked[package] = [_NVIDIA] if package.name.startswith(("cuda", "nsight")) else []
        elif found := next((each for each in namesakes if _is_the_locked_one(each, package)), None):
            # The lock may know a source only by its hash.
            locked[replace(package, version=found.version) if package.kind == "direct" else package] = found.licences
            namesakes.remove(found)
    return locked, [each for namesakes in by_name.values() for each in namesakes]


def _is_the_locked_one(found: InstalledPackage, package: Package) -> bool:
    if package.kind == "conda":
        return (found.kind, found.place, found.version) == ("conda", "/stack", package.version)
    if found.kind != "pypi" or not found.place.startswith(f"/{package.layer}/"):
        return False
    # What is built from source may give itself another version. pip, in a command, installs under /stack alone.
    return package.layer != "stack" or _release(found.version) == _release(package.version)


def _release(version: str) -> str:
    return canonicalize_version(version.partition("+")[0])


def _system_packages(files: Files) -> list[SystemPackage]:
    """rpm states a licence. A Debian package has a copyright file, most often one that a program can read."""
    stated, sources = (_table(files, f"/cudakiln/{name}.txt") for name in ("licenses", "sources"))
    for paragraph in text_of(files, "/var/lib/dpkg/status").split("\n\n"):
        fields = dict(re.findall(r"(?m)^(Package|Source): (.+)$", paragraph))
        if len(fields) == 2:
            sources[fields["Package"]] = re.sub(r" \((.+)\)", r"@\1", fields["Source"])
    packages = []
    for name, version, architecture in map(str.split, text_of(files, "/cudakiln/packages.txt").splitlines()):
        if name in stated:
            licences = [stated[name]]
        else:
            copyright = text_of(files, f"/usr/share/doc/{name}/copyright", 2**17)
            licences = re.findall(r"(?m)^License: *(\S.*?)\s*$", copyright)
            licences = licences or re.findall(r"/usr/share/common-licenses/([\w.+-]*\w)", copyright)
        source = sources.get(name, name)
        packages.append(SystemPackage(name, version, architecture, source, tuple(dict.fromkeys(licences))))
    return packages


def _table(files: Files, path: str) -> dict[str, str]:
    return {name: rest for name, _, rest in (line.partition(" ") for line in text_of(files, path).splitlines())}
