"""The site's settings as the files that layers find under /mnt/site. They are never part of an image."""

import contextlib
import os
import shlex
import shutil
from pathlib import Path

from cudakiln.host.site import PROXY_VARIABLES
from cudakiln.model.settings import Settings


def write_site_folder(folder: Path, settings: Settings) -> None:
    folder.mkdir()
    variables = {name: os.environ[name] for name in PROXY_VARIABLES if name in os.environ}
    if settings.ca_bundle:
        shutil.copyfile(settings.ca_bundle, folder / "ca.pem")
        readers = ("SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "PIP_CERT", "GIT_SSL_CAINFO")
        variables |= dict.fromkeys(readers, "/mnt/site/ca.pem")
    if "dnf" in settings.mirrors:
        variables["CUDAKILN_DNF_MIRROR"] = settings.with_login(settings.mirrors["dnf"])
    if "pypi" in settings.mirrors:
        variables["PIP_INDEX_URL"] = settings.with_login(settings.mirrors["pypi"])
    variables["PIP_NO_CACHE_DIR"] = "1"
    lines = [f"export {name}={shlex.quote(value)}\n" for name, value in variables.items()]
    for test, mirror in (("!", settings.apt_mirror("debian")), ("", settings.apt_mirror("ubuntu"))):
        if mirror:
            # In the address, because apt's password file can't hold a space.
            export = f"export CUDAKILN_APT_MIRROR={shlex.quote(settings.with_login(mirror))}"
            lines.append(f"if {test} grep -qs '^ID=.*ubuntu' /etc/os-release; then {export}; fi\n")
    (folder / "variables.sh").write_text("".join(lines), encoding="utf-8")
    (folder / "apt-auth.conf").write_text(apt_auth(settings), encoding="utf-8")
    if limit := _memory_limit():
        (folder / "memory-limit").write_text(str(limit))


def apt_auth(settings: Settings) -> str:
    """apt sends a password over plain HTTP only if the entry names that scheme."""
    plain = {url.split("/")[2] for url in settings.mirrors.values() if url.startswith("http://")}
    return "".join(
        f'machine {scheme}{host} login "{login.username}" password "{login.password}"\n'
        for host, login in settings.credentials.items()
        if not host.endswith("docker.io")
        for scheme in ("", *(["http://"] if any(host in (each, each.partition(":")[0]) for each in plain) else []))
    )


def _memory_limit() -> int | None:
    """The tightest limit on this process's control groups, which a container can't see from inside."""
    limits = []
    with contextlib.suppress(OSError):
        for line in Path("/proc/self/cgroup").read_text().splitlines():
            group = Path(line.split(":", 2)[2])
            for folder in (group, *group.parents):
                for file in (
                    f"/sys/fs/cgroup{folder}/memory.max",
                    f"/sys/fs/cgroup/memory{folder}/memory.limit_in_bytes",
                ):
                    with contextlib.suppress(OSError, ValueError):
                        limits.append(int(Path(file).read_text()))
    return min(limits, default=None)
