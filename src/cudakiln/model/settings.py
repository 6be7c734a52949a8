"""A site's settings. docs/sites.md describes each key."""

from dataclasses import dataclass, field
from typing import ClassVar, Literal
from urllib.parse import quote, urlsplit

Mirror = Literal["apt", "dnf", "conda", "pypi", "pytorch", "nvidia", "registry"]


@dataclass(frozen=True)
class Login:
    __pydantic_config__: ClassVar = {"extra": "forbid"}

    username: str
    password: str = field(repr=False)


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

    def login_for(self, url: str) -> Login | None:
        parts = urlsplit(url if "://" in url else f"//{url}")
        return self.credentials.get(parts.netloc) or self.credentials.get(parts.hostname or "")

    def with_login(self, url: str) -> str:
        """For the tools that take credentials in no other way."""
        login = self.login_for(url)
        if login is None:
            return url
        return url.replace("://", f"://{quote(login.username, safe='')}:{quote(login.password, safe='')}@", 1)

    def redact(self, text: str) -> str:
        for login in self.credentials.values():
            for secret in filter(None, {login.password, quote(login.password, safe="")}):
                text = text.replace(secret, "***")
        return text
