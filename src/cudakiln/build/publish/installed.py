"""The Python and conda packages that an image really has. `commands` may have added to the lock's, or removed some."""

import contextlib
import email.parser
import json
import posixpath
import re

from cudakiln.diagnose.binaries.contents import ImageContents
from cudakiln.diagnose.binaries.loader_files import Files
from cudakiln.render.sbom import InstalledPackage

# A longer one is the licence's text, not its name.
_LONGEST_NAME = 120
# The distribution's own packages, what a package carries inside itself, and the installers' caches.
_NOT_AN_INSTALLATION = re.compile(r"^/usr/lib(64)?/|/(site|dist)-packages/.|/pkgs/|/\.cache/")


def text_of(files: Files, path: str, most: int = 2**24) -> str:
    """Empty if there is no such file."""
    with contextlib.suppress(OSError):
        if real := files.real(path):
            return files.read(real, 0, most).decode(errors="replace")
    return ""


def installed_packages(files: Files, contents: ImageContents) -> list[InstalledPackage]:
    found, from_conda = [], set()
    for prefix in _conda_prefixes(files, contents):
        sites = [
            f"{prefix}/lib/{name}/site-packages" for name in files.names(f"{prefix}/lib") if name.startswith("python")
        ]
        for name in files.names(f"{prefix}/conda-meta"):
            parts = name.removesuffix(".json").rsplit("-", 2)
            if not name.endswith(".json") or len(parts) != 3:
                continue
            # It goes on to list every file, and is too long to be worth parsing.
            record = text_of(files, f"{prefix}/conda-meta/{name}")
            infos = set(re.findall(r'site-packages/([^/"]+\.(?:dist|egg)-info)/', record))
            folders = {f"{site}/{info}" for site in sites for info in infos if files.real(f"{site}/{info}")}
            from_conda |= folders
            # pip removes or replaces conda's package, and leaves conda's record of it.
            if folders or not infos:
                licences = tuple(map(json.loads, re.findall(r'"license": *("(?:[^"\\]|\\.)+")', record)[:1]))
                found.append(InstalledPackage("conda", parts[0], parts[1], prefix, licences))
    for path, facts in contents.of_kind("distribution").items():
        info = posixpath.dirname(path)
        if info not in from_conda and _is_installed(info, files):
            licences = _stated_in(text_of(files, path, 2**17))
            found.append(InstalledPackage("pypi", facts["name"], facts["version"], posixpath.dirname(info), licences))
    return found


def _conda_prefixes(files: Files, contents: ImageContents) -> list[str]:
    """An environment has a program or a library, and `contents` has those."""
    places = {found[1] for path in contents.facts if (found := re.match(r"(.*)/(?:bin|lib)/[^/]+$", path))}
    return sorted(place for place in places | {"/stack"} if files.real(f"{place}/conda-meta"))


def _is_installed(info: str, files: Files) -> bool:
    """In a site folder or, as `pip install --target` leaves it, anywhere with a list of its files."""
    folder = posixpath.dirname(info)
    if _NOT_AN_INSTALLATION.search(folder):
        return False
    if folder.endswith(("/site-packages", "/dist-packages")):
        return True
    return not folder.startswith("/stack/") and bool(files.real(f"{info}/RECORD"))


def _stated_in(metadata: str) -> tuple[str, ...]:
    fields = email.parser.HeaderParser().parsestr(metadata)
    if fields["License-Expression"]:
        return (str(fields["License-Expression"]),)
    stated = str(fields["License"] or "").strip()
    if stated and stated != "UNKNOWN" and "\n" not in stated and len(stated) <= _LONGEST_NAME:
        return (stated,)
    classifiers = [str(each) for each in fields.get_all("Classifier", []) if each.startswith("License ::")]
    names = [each.rpartition("::")[2].strip() for each in classifiers]
    return tuple(name for name in names if name != "OSI Approved")
