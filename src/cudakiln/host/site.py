"""The site's proxy, certificates and mirrors, as the host's own tools have them configured."""

import base64
import configparser
import contextlib
import dataclasses
import json
import netrc
import os
import re
import ssl
import threading
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from urllib.parse import unquote, urlsplit

from cudakiln.formats.text import decode
from cudakiln.host import process
from cudakiln.host.cache_access import private_cache, write_in_cache
from cudakiln.host.cache_marks import certificates_name
from cudakiln.host.files import read_input
from cudakiln.host.folders import cache_folder
from cudakiln.model.errors import Refusal
from cudakiln.model.settings import Login, Mirror, Settings

PROXY_VARIABLES = ("http_proxy", "https_proxy", "no_proxy", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY")
_EXPORTING = threading.Lock()


def complete(settings: Settings, other_urls: Iterable[str] = ()) -> Settings:
    """Fill in from the host what the settings file leaves out, and move credentials out of the URLs."""
    found: dict[Mirror, str | None] = {"pypi": _python_index(), "conda": _conda_alias()}
    mirrors = {name: url for name, url in found.items() if url and url.startswith("http")}
    mirrors |= {name: _checked(url, f"mirrors.{name}", name == "registry") for name, url in settings.mirrors.items()}
    settings = dataclasses.replace(settings, credentials={_host(at): each for at, each in settings.credentials.items()})
    urls = [url if "://" in url else f"https://{url}" for url in mirrors.values()] + list(other_urls)
    proxies = [url for name, url in proxy_variables(settings).items() if name in ("http_proxy", "https_proxy")]
    in_urls = {
        host.lower(): Login(unquote(user), unquote(password))
        for url in (*urls, *proxies)
        for user, password, host in re.findall(r"https?://([^/\s:@]*)(?::([^/\s]*))?@([^/\s@]+)", url)
    }
    given = dataclasses.replace(settings, credentials=in_urls | settings.credentials)
    hosts = {_host(url) for text in urls for url in re.findall(r"(?:https?|oras)://[^\s\[\]]+", text)} | {"docker.io"}
    saved = {host: login for host in hosts if not given.login_for(host) and (login := _saved_login(host))}
    return dataclasses.replace(
        settings,
        mirrors={name: re.sub(r"^((?:\w+://)?)[^/]*@", r"\1", url).rstrip("/") for name, url in mirrors.items()},
        credentials=saved | given.credentials,
        ca_bundle=certificates(settings.ca_bundle),
    )


def site_variables(settings: Settings) -> dict[str, str]:
    """The proxy and the certificates of completed settings, as other programs read them."""
    variables = proxy_variables(settings)
    if settings.ca_bundle:
        variables["SSL_CERT_FILE"] = settings.ca_bundle
        # git's own configuration stands, unless we have an authority to add to the host's.
        if Path(settings.ca_bundle).is_relative_to(private_cache(cache_folder())):
            variables["GIT_SSL_CAINFO"] = settings.ca_bundle
    return variables


@contextlib.contextmanager
def exported(variables: Mapping[str, str]) -> Iterator[None]:
    """For a library that can be configured in no other way. Keep it short, as every thread sees the change."""
    with _EXPORTING:
        before = {name: os.environ.get(name) for name, value in variables.items() if os.environ.get(name) != value}
        os.environ.update({name: variables[name] for name in before})
        try:
            yield
        finally:
            for name, value in before.items():
                if value is None:
                    del os.environ[name]
                else:
                    os.environ[name] = value


def _checked(url: str, key: str, scheme_optional: bool = False) -> str:
    """The error never quotes the value, which may hold a password."""
    url = re.sub(r"^https?://", lambda scheme: scheme[0].lower(), url.strip(), flags=re.IGNORECASE)
    with contextlib.suppress(ValueError):
        parts = urlsplit(url if "://" in url or not scheme_optional else f"https://{url}")
        whole = parts.hostname and parts.port != 0 and not re.search(r"[\s?#]|://[^/]*/.*@", parts.geturl())
        if parts.scheme in ("http", "https") and whole:
            return url
    raise Refusal(
        "invalid-input",
        f"`{key}` in the settings file is not an http:// or https:// address.",
        "Write it like https://mirror.example.org/path, and put a password under `credentials`.",
    )


def _host(url: str) -> str:
    """With its port, if it has one."""
    return url.strip().rpartition("://")[2].partition("/")[0].rpartition("@")[2].lower()


def proxy_variables(settings: Settings) -> dict[str, str]:
    """Each variable in both letter cases and with a scheme: apt reads only lower case, and needs the scheme."""
    proxy = settings.proxy and _checked(settings.proxy, "proxy", scheme_optional=True)
    variables = {}
    for name in ("http_proxy", "https_proxy", "no_proxy"):
        own = settings.no_proxy if name == "no_proxy" else proxy
        value = own or os.environ.get(name) or os.environ.get(name.upper())
        if value and name != "no_proxy":
            value = value if "://" in value else f"http://{value}"
            value = value if "@" in value else settings.with_login(value)
        if value:
            variables[name] = variables[name.upper()] = value
    return variables


def _saved_login(host: str) -> Login | None:
    """What `docker login` or `apptainer registry login` saved for a host, or its own entry in ~/.netrc."""
    names = (host, "index.docker.io") if host == "docker.io" else (host,)
    for file in (f"{os.environ.get('DOCKER_CONFIG') or '~/.docker'}/config.json", "~/.apptainer/docker-config.json"):
        with contextlib.suppress(OSError, ValueError, LookupError, AttributeError, TypeError):
            for name, entry in json.loads(Path(file).expanduser().read_bytes())["auths"].items():
                if _host(name) in names:
                    user, password = base64.b64decode(entry["auth"]).decode().split(":", 1)
                    return Login(user, password)
    with contextlib.suppress(OSError, ValueError, KeyError, netrc.NetrcParseError):
        entries = netrc.netrc(os.path.expanduser(os.environ.get("NETRC") or "~/.netrc")).hosts
        user, _, password = entries[host.partition(":")[0]]
        return Login(user, password or "")
    return None


def bare(url: str) -> str:
    """A URL without its user and password."""
    return re.sub(r"(?<=://)[^/\s]*@", "", url, count=1) if url.startswith("http") else url


def certificates(private: str | None) -> str | None:
    """The host's bundle, with the settings file's added."""
    variables = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "PIP_CERT")
    configured = (_pip_setting("cert"), os.environ.get("CONDA_SSL_VERIFY"), _conda_settings().get("ssl_verify"))
    usual = (ssl.get_default_verify_paths().cafile, "/etc/pki/tls/certs/ca-bundle.crt")
    host = _first_file(*map(os.environ.get, variables), *usual)
    # What pip or conda was told to trust may be the site's authority alone.
    extra = [Path(path).read_text("ascii", "ignore") for path in filter(None, map(_first_file, configured))]
    extra += [_pem(private)] if private else []
    public = Path(host).read_text("ascii", "ignore") if host else ""
    extra = [each for each in extra if each not in public]
    if not extra:
        return host
    text = "\n".join([public, *extra])
    joined = private_cache(cache_folder()) / certificates_name(text)
    if not os.access(joined, os.R_OK):
        write_in_cache(joined, text)
    return str(joined)


def _first_file(*paths: object) -> str | None:
    named = (os.path.abspath(os.path.expanduser(path)) for path in paths if path and isinstance(path, str))
    return next(filter(os.path.isfile, named), None)


def _pem(path: str) -> str:
    """The certificates in a file, PEM in any encoding or DER, and nothing else: a key beside them stays behind."""
    data = read_input(path)
    with contextlib.suppress(ValueError, ssl.SSLError, Refusal):
        if data.startswith(b"\x30\x82"):
            certificates = [data]
        else:
            bodies = re.findall(r"-----BEGIN CERTIFICATE-----(.+?)-----END", decode(data), re.DOTALL)
            certificates = [base64.b64decode(body) for body in bodies]
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=b"".join(certificates))
        return "".join(map(ssl.DER_cert_to_PEM_cert, certificates))
    raise Refusal("invalid-input", f"{path} holds no certificate.", "Give the authority's certificate, as PEM or DER.")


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
    for file in (os.environ.get("PIP_CONFIG_FILE"), files[0], Path("~/.pip/pip.conf").expanduser(), *files[1:]):
        parser = configparser.RawConfigParser()
        with contextlib.suppress(configparser.Error, ValueError):
            parser.read(file or [], encoding="utf-8-sig")
            for section in ("install", "global"):
                if value := parser.get(section, key, fallback=None):
                    return value
    return None


def _conda_alias() -> str | None:
    conda = _conda_settings()
    custom = conda.get("custom_channels")
    alias = (custom.get("conda-forge") if isinstance(custom, dict) else None) or conda.get("channel_alias")
    return os.environ.get("CONDA_CHANNEL_ALIAS") or (str(alias) if alias else None)


def _conda_settings() -> dict[str, object]:
    import yaml

    settings: dict[str, object] = {}
    for file in (
        "/etc/conda/.condarc",
        "~/.config/conda/.condarc",
        "~/.condarc",
        "~/.mambarc",
        os.environ.get("CONDARC"),
    ):
        with contextlib.suppress(OSError, ValueError, TypeError, yaml.YAMLError):
            settings |= yaml.safe_load(Path(file or "").expanduser().read_bytes())
    return settings


def debian_archive(settings: Settings, security: bool = False) -> str | None:
    """The mirror in the settings, or the one that this host's apt uses."""
    suffix = "-security" if security else ""
    if mirror := settings.apt_mirror("debian"):
        return mirror + suffix
    # With no lists to read it answers at once.
    no_lists = ["-o", "Dir::State::lists=/nonexistent", "-o", "Dir::State::status=/dev/null"]
    targets = process.capture(["apt-get", "indextargets", "--no-release-info", *no_lists, "--format", "$(REPO_URI)"])
    urls = (url.rstrip("/") for url in targets.stdout.split() if url.startswith("http"))
    return next((url for url in urls if urlsplit(url).path.endswith(f"/debian{suffix}") and _is_debians(url)), None)


def _is_debians(url: str) -> bool:
    """Other vendors keep packages under a folder called debian too, but deeper down."""
    return not re.search(r"/linux/|/repos?/|/packages/", urlsplit(url).path)
