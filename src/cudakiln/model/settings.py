"""A site's settings. docs/sites.md describes each key."""

import base64
from dataclasses import dataclass, field
from typing import ClassVar, Literal
from urllib.parse import quote, urlsplit

Mirror = Literal["apt", "debian", "ubuntu", "dnf", "conda", "pypi", "pytorch", "nvidia", "registry", "github", "pyg"]


@dataclass(frozen=True)
class Login:
    __pydantic_config__: ClassVar = {"extra": "forbid"}

    username: str
    password: str = field(default="", repr=False)

    @property
    def secrets(self) -> set[str]:
        """As they are typed, in a URL and in a header. A token on its own stands where the user would."""
        # A short one is a name, such as git.
        secret = self.password or (self.username if len(self.username) >= 12 else "")
        header = base64.b64encode(f"{self.username}:{self.password}".encode()).decode()
        return {secret, quote(secret, safe=""), header} if secret else set()


@dataclass(frozen=True)
class Settings:
    __pydantic_config__: ClassVar = {"extra": "forbid"}

    version: int = 1
    proxy: str | None = None
    no_proxy: str | None = None
    ca_bundle: str | None = None
    mirrors: dict[Mirror, str] = field(default_factory=dict)
    # By host, or by host:port.
    credentials: dict[str, Login] = field(default_factory=dict)
    keep_builds: int = 3
    # A build ends by pruning the cache to this many gigabytes, less what it used itself. 0 is no limit.
    cache_limit_gb: int | None = None
    # Further caches, which are trusted, and only read.
    caches: tuple[str, ...] = ()
    # Whether an archive stays in the cache once its files are there as a piece.
    keep_downloads: bool = False

    def apt_mirror(self, distribution: Literal["debian", "ubuntu"]) -> str | None:
        return self.mirrors.get(distribution) or self.mirrors.get("apt")

    def login_for(self, url: str) -> Login | None:
        parts = urlsplit(url if "://" in url else f"//{url}")
        return self.credentials.get(parts.netloc.lower()) or self.credentials.get(parts.hostname or "")

    def with_login(self, url: str) -> str:
        """For the tools that take credentials in no other way."""
        login = self.login_for(url)
        if login is None:
            return url
        return url.replace("://", f"://{quote(login.username, safe='')}:{quote(login.password, safe='')}@", 1)

    def redact(self, text: str) -> str:
        secrets = {secret for login in self.credentials.values() for secret in login.secrets}
        # The longest first, as one may hold another.
        for secret in sorted(secrets, key=len, reverse=True):
            text = text.replace(secret, "***")
        return text
