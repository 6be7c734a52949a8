"""The site's proxy and certificates, for a command in an image."""

import os
from pathlib import Path

from cudakiln.formats.documents import load_yaml, validate
from cudakiln.formats.text import decode
from cudakiln.host import site
from cudakiln.host.files import read_input
from cudakiln.host.folders import config_folder
from cudakiln.model.settings import Login, Settings


def network_settings() -> Settings:
    """The proxy, its login, and the whole bundle of certificates. The mirrors are a build's business."""
    named = os.environ.get("CUDAKILN_SETTINGS")
    path = Path(named).expanduser() if named else config_folder() / "settings.yaml"
    given = _read(path) if named or path.exists() else Settings()
    private = given.ca_bundle and str(path.parent / os.path.expanduser(given.ca_bundle))
    logins = {host.strip().lower(): login for host, login in given.credentials.items()}
    return Settings(
        proxy=given.proxy, no_proxy=given.no_proxy, ca_bundle=site.certificates(private), credentials=logins
    )


def _read(path: Path) -> Settings:
    """Loading the validator would take most of the time that `run` may add, so a plain file does without it."""
    data = load_yaml(decode(read_input(path)), str(path)) or {}
    try:
        settings = Settings(**data)
        logins = {host: Login(**login) for host, login in data.get("credentials", {}).items()}
        texts = [settings.proxy, settings.no_proxy, settings.ca_bundle]
        texts += [text for login in logins.values() for text in (login.username, login.password)]
        if str(settings.version) == "1" and all(isinstance(text, str | None) for text in texts):
            return Settings(proxy=texts[0], no_proxy=texts[1], ca_bundle=texts[2], credentials=logins)
    except (TypeError, AttributeError):
        pass
    return validate(Settings, data, str(path), secret=True)
