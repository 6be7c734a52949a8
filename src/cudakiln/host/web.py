"""HTTP, with the site's certificates and credentials, and retries."""

import hashlib
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from cudakiln.formats.credentials import without_credentials
from cudakiln.host.process import Children
from cudakiln.host.site import bare, exported, site_variables
from cudakiln.model.errors import KilnError, Refusal
from cudakiln.model.settings import Settings

if TYPE_CHECKING:
    import rattler
    import requests

ATTEMPTS = 4
# To connect, and then between bytes. A caching mirror may be silent while it fetches a large file itself.
_TIMEOUT = (8, 180)
_WORTH_RETRYING = (408, 429, 500, 502, 503, 504)


class Web:
    def __init__(self, settings: Settings, offline: bool = False, children: Children | None = None) -> None:
        self.settings = settings
        self.offline = offline
        self.children = children or Children(site_variables(settings))

    @cached_property
    def _session(self) -> "requests.Session":
        import requests

        proxies_for = self._proxies

        class Session(requests.Session):
            """Chooses the proxy for each hop by the site's settings, where requests would ask the environment."""

            def send(self, request: requests.PreparedRequest, **options: Any) -> requests.Response:
                options["proxies"] = proxies_for(request.url or "")
                return super().send(request, **options)

            def rebuild_proxies(self, prepared_request: requests.PreparedRequest, proxies: Any) -> Any:
                return {}

        return Session()

    def conda_client(self) -> "rattler.Client":
        """rattler takes certificates from the environment alone, and reads them when a client is made."""
        import rattler

        with exported(self.children.variables):
            return rattler.Client.default_client()

    def _proxies(self, url: str) -> dict[str, str]:
        from requests.utils import should_bypass_proxies

        variables = self.children.environment
        if should_bypass_proxies(url, variables.get("no_proxy")):
            return {}
        proxies = {name: variables.get(f"{name}_proxy") for name in ("http", "https", "all")}
        return {name: proxy for name, proxy in proxies.items() if proxy}

    def request(self, url: str, *, attempts: int = ATTEMPTS, **options: Any) -> "requests.Response":
        """A GET that was answered, with any status."""
        import requests

        url = bare(url)
        if self.offline:
            raise Refusal("offline", f"{without_credentials(url)} is not in the cache.", "Run once without --offline.")
        login = self.settings.login_for(url)
        defaults: dict[str, Any] = {
            # As text, requests would send them in Latin-1.
            "auth": (login.username.encode(), login.password.encode()) if login else None,
            "timeout": _TIMEOUT,
            "verify": self.settings.ca_bundle or True,
        }
        for attempt in range(1, attempts + 1):
            try:
                response = self.children.wait_for(partial(self._session.get, url, **(defaults | options)))
                if response.status_code not in _WORTH_RETRYING or attempt == attempts:
                    return response
            except requests.RequestException as error:
                if attempt == attempts or isinstance(error, requests.exceptions.SSLError):
                    raise _unreachable(url, error) from error
            self.children.sleep(0.25 * 2**attempt)
        raise AssertionError

    def get(self, url: str, **options: Any) -> "requests.Response":
        response = self.request(url, **options)
        if response.status_code in (401, 403):
            raise KilnError(
                "login-refused",
                f"{without_credentials(url)} answered {response.status_code} {response.reason}.",
                "Check that host's entry under `credentials` in the settings file.",
            )
        if response.status_code == 429:
            raise KilnError(
                "rate-limited",
                f"{without_credentials(url)} answered 429: this address or login has asked too often.",
                "Wait, or set a mirror or that host's `credentials` in the settings file.",
            )
        if not response.ok:
            raise KilnError(
                "download-failed",
                f"{without_credentials(url)} answered {response.status_code} {response.reason}.",
                "Check the mirror in the settings file. If the file was withdrawn, use --upgrade.",
            )
        return response

    def download(self, url: str, path: Path) -> str:
        """Returns the SHA-256. A dropped transfer goes on from where it stopped, if the server allows."""
        return self.children.wait_for(partial(self._download, url, path))

    def _download(self, url: str, path: Path) -> str:
        import requests

        digest = hashlib.sha256()
        with path.open("wb") as file:
            for attempt in range(1, ATTEMPTS + 1):
                headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={file.tell()}-"} if file.tell() else {})
                with self.get(url, stream=True, headers=headers) as response:
                    if response.status_code != 206:
                        file.seek(0)
                        file.truncate()
                        digest = hashlib.sha256()
                    try:
                        for chunk in response.iter_content(2**20):
                            self.children.check()
                            digest.update(chunk)
                            file.write(chunk)
                        return digest.hexdigest()
                    except requests.RequestException as error:
                        if attempt == ATTEMPTS:
                            raise _unreachable(bare(url), error) from error
        raise AssertionError


def _unreachable(url: str, error: Exception) -> KilnError:
    host, text = urlsplit(url).netloc, str(error)
    if "CERTIFICATE" in text.upper():
        return KilnError(
            "certificate-untrusted",
            f"The certificate of {host} is not trusted.",
            "Name your site's authority in SSL_CERT_FILE, or as `ca_bundle` in the settings file.",
        )
    symptoms = {
        "Proxy": "the proxy failed",
        "NameResolution": "its name does not resolve",
        "refused": "the connection was refused",
        "timed out": "it did not answer",
    }
    why = next((meaning for symptom, meaning in symptoms.items() if symptom in text), "the connection broke")
    return KilnError(
        "network-unreachable", f"Can't reach {host}: {why}.", "Set a proxy or a mirror in the settings file."
    )
