"""Binds and the other paths of the host that a user names, checked."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from cudakiln.model.errors import Refusal


@dataclass(frozen=True)
class Bind:
    source: str
    target: str
    read_only: bool = False

    def __str__(self) -> str:
        return f"{self.source}:{self.target}" + (":ro" if self.read_only else "")


# cuFile finds block devices through udev, even when it falls back to ordinary reads.
GDS_BINDS = (
    Bind("/run/udev", "/run/udev", read_only=True),
    Bind("/etc/cufile.json", "/etc/cufile.json", read_only=True),
)
# At the top of the image, where an engine with no overlay file system makes a mount point most cheaply.
CERTIFICATES = "/site-certificates.pem"
# OpenSSL and httpx, requests, curl, git and pip each read their own.
CERTIFICATE_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "PIP_CERT")
# As the source of a bind, it stands for the scratch folder of whichever node the command runs on.
NODE_SCRATCH = "node-scratch"
# A host's folder at one of these paths would hide the image's own. Both Python and bash read this pattern.
IMAGES_OWN = (
    r"/|/usr(/local)?|/(usr/(local/)?)?(s?bin|lib(32|64|x32|exec)?|include|share)(/.*)?|/usr/local/cuda(/.*)?|/var|/run|/opt"
    r"|/(etc|dev|proc|sys|stack|toolkit|extras|compiled|cudakiln)(/.*)?"
)


def bad_value(option: str, value: str, fix: str) -> Refusal:
    return Refusal("invalid-input", f"--{option} can't be {value[:200]!r}.", fix)


def plain_path(what: str, path: str | Path, forbidden: str = "", reason: str = "") -> str:
    """No format has a safe place for a line break or a byte that is not text. `forbidden` is a pattern for more."""
    text = str(path)
    if found := re.search(r"[\x00-\x1f\x7f\x85\u2028\u2029\ud800-\udfff]", text):
        reason = "a job file can't hold"
    elif not (forbidden and (found := re.search(forbidden, text))):
        return text
    raise Refusal(
        "invalid-input",
        f"The path {text!r} of {what} has {found[0]!r}, which {reason}.",
        "Rename it, or give a link to it whose path has none.",
    )


def mountable(option: str, text: str, folder: Path, home: Path) -> Path:
    if not text:
        raise bad_value(option, text, "Give a path.")
    path = home / text[2:] if text == "~" or text.startswith("~/") else folder / text
    return Path(plain_path(f"--{option}", path, "[,:]", "separates the paths in a list"))


def read_venv(text: str | None, folder: Path, home: Path) -> Path | None:
    if text is None:
        return None
    path = mountable("venv", text, folder, home)
    return Path(plain_path("--venv", path, r"""[$`"'\\;&|<>()*?]""", "pip would write into its scripts as shell code"))


def read_binds(texts: Iterable[str], folder: Path, home: Path) -> tuple[Bind, ...]:
    """As the engine takes them: SOURCE[:TARGET[:ro]], and several with commas."""
    fix = "Give SOURCE[:TARGET[:ro]], with an absolute TARGET. A path can't hold a comma or a colon."
    binds = []
    for text in texts:
        for index, part in enumerate(text.split(",")):
            found = re.fullmatch(r"([^:]+)(?::(/[^:]*)?(?::(r[ow]))?)?", part)
            if found is None or (index and not part.startswith(("/", "~", "."))):
                raise bad_value("bind", text, fix)
            if found[1] == NODE_SCRATCH and not found[2]:
                raise bad_value("bind", text, f"Give it a place in the image, as in {NODE_SCRATCH}:/local.")
            source = NODE_SCRATCH if found[1] == NODE_SCRATCH else mountable("bind", found[1], folder, home)
            target = plain_path("--bind", Path(found[2] or source))
            binds.append(Bind(str(source), target, found[3] == "ro"))
    return tuple(binds)
