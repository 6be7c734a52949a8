"""The site's proxy, certificates and mirrors, as the host's own tools have them configured."""

import configparser
import contextlib
import dataclasses
import hashlib
import os
import re
import ssl
import tomllib
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import unquote, urlsplit

import yaml

from cudakiln.host import process
from cudakiln.host.files import read_input, write_text
from cudakiln.host.folders import cache_folder
from cudakiln.model.settings import Login, Mirror, Settings

PROXY_VARIABLES = ("http_proxy", "https_proxy", "no_proxy", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY")


def complete(settings: Settings, other_urls: Iterable[str] = ()) -> Settings:
    """Fill in from the host what the settings file leaves out, and move credentials out of the URLs.

    The proxy and the certificates also go into our own environment, where every library and child process reads them.
    """
    found: dict[Mirror, str | None] = {"pypi": _python_index(), "conda": _conda_alias()}
    mirrors = {name: url for name, url in found.items() if url and url.startswith("http")} | settings.mirrors
    credentials = dict(settings.credentials)
    proxy = settings.proxy or os.environ.get("https_proxy") or os.environ.get("HTTPS_PROXY")
    for url in (*mirrors.values(), *other_urls, proxy or ""):
        for user, password, host in re.findall(r"https?://([^/\s:@]*)(?::([^/\s]*))?@([^/\s@]+)", url):
            # A token on its own stands where the user would.
            credentials.setdefault(host, Login(unquote(user), unquote(password)))
    if settings.proxy:
        address = settings.proxy if "@" in settings.proxy else settings.with_login(settings.proxy)
        os.environ.update(http_proxy=address, https_proxy=address, HTTP_PROXY=address, HTTPS_PROXY=address)
    if settings.no_proxy:
        os.environ.update(no_proxy=settings.no_proxy, NO_PROXY=settings.no_proxy)
    if bundle := _certificates(settings.ca_bundle):
        os.environ["SSL_CERT_FILE"] = bundle
    return dataclasses.replace(
        settings,
        mirrors={name: bare(url).rstrip("/") for name, url in mirrors.items()},
        credentials=credentials,
        ca_bundle=bundle,
    )


def bare(url: str) -> str:
    """A URL without its user and password."""
    return re.sub(r"(?<=://)[^/\s]*@", "", url, count=1) if url.startswith("http") else url


def _certificates(private: str | None) -> str | None:
    """The host's bundle, with the settings file's added."""
    variables = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "PIP_CERT")
    usual = (_pip_setting("cert"), ssl.get_default_verify_paths().cafile, "/etc/pki/tls/certs/ca-bundle.crt")
    host = next((path for path in (*map(os.environ.get, variables), *usual) if path and os.path.isfile(path)), None)
    if private is None:
        return host
    public, added = Path(host).read_bytes() if host else b"", read_input(private)
    if added in public:
        return host
    joined = cache_folder() / f"certificates-{hashlib.sha256(public + added).hexdigest()[:12]}.pem"
    if not joined.exists():
        write_text(joined, (public + b"\n" + added).decode("ascii", errors="ignore"))
    return str(joined)


def _config_folders() -> list[Path]:
    return [Path(os.environ.get("XDG_CONFIG_HOME") or "~/.config").expanduser(), Path("/etc"), Path("/etc/xdg")]


def _python_index() -> str | None:
    """The main index alone. Wheel folders, extra indexes and constraints are this host's business, not the image's."""
    for name in ("UV_DEFAULT_INDEX", "UV_INDEX_URL", "PIP_INDEX_URL"):
        if os.environ.get(name):
            return os.environ[name]
    for folder in _config_folders():
        with contextlib.suppress(OSError, ValueError, KeyError):
            uv = tomllib.loads((folder / "uv/uv.toml").read_text())
            defaults = [index["url"] for index in uv.get("index", []) if index.get("default")]
            if url := next(iter(defaults), None) or uv.get("index-url") or uv.get("pip", {}).get("index-url"):
                return str(url)
    return _pip_setting("index-url")


def _pip_setting(key: str) -> str | None:
    files = [folder / name for folder in _config_folders() for name in ("pip/pip.conf", "pip.conf")]
    for file in (os.environ.get("PIP_CONFIG_FILE"), Path("~/.pip/pip.conf").expanduser(), *files):
        parser = configparser.RawConfigParser()
        with contextlib.suppress(configparser.Error, ValueError):
            parser.read(file or [])
            for section in ("install", "global"):
                if value := parser.get(section, key, fallback=None):
                    return value
    return None


def _conda_alias() -> str | None:
    if os.environ.get("CONDA_CHANNEL_ALIAS"):
        return os.environ["CONDA_CHANNEL_ALIAS"]
    for file in (
        os.environ.get("CONDARC"),
        "~/.mambarc",
        "~/.condarc",
        "~/.config/conda/.condarc",
        "/etc/conda/.condarc",
    ):
        with contextlib.suppress(OSError, ValueError, AttributeError, TypeError, yaml.YAMLError):
            conda = yaml.safe_load(Path(file or "").expanduser().read_text())
            if alias := conda.get("custom_channels", {}).get("conda-forge") or conda.get("channel_alias"):
                return str(alias)
    return None


def debian_archive(settings: Settings, security: bool = False) -> str | None:
    """The mirror in the settings, or the one that this host's apt uses."""
    suffix = "-security" if security else ""
    if "apt" in settings.mirrors:
        return settings.mirrors["apt"] + suffix
    targets = process.capture(["apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)"])
    urls = (url.rstrip("/") for url in targets.stdout.split() if url.startswith("http"))
    return next((url for url in urls if urlsplit(url).path.endswith(f"/debian{suffix}") and _is_debians(url)), None)


def _is_debians(url: str) -> bool:
    """Other vendors keep packages under a folder called debian too, but deeper down."""
    return not re.search(r"/linux/|/repos?/|/packages/", urlsplit(url).path)
