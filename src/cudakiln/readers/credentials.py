"""Taking credentials out of the URLs in a text."""

import re

# The user that ssh logs in as is no secret.
_LOGIN = re.compile(r"(?<=://)(?!git@)[^/\s]{1,2000}@")
_CONDA_TOKEN = r"(://[^/\s]{1,200}(?:/api/repo)?)/t/%s(?=/)"
_QUERY = re.compile(r"(https?://[^\s?'\"]{1,2000})\?([^\s#'\"]+)")
_SIGNED = re.compile(r"(?:token|sig|signature|key|secret|password|credential|auth)=", re.I)


def without_credentials(text: str) -> str:
    """Drop each login, conda token and signed query. The rest of the text may be the user's code, and stays."""
    text = re.sub(_CONDA_TOKEN % r"[\w-]{12,200}", r"\1", _LOGIN.sub("", text))
    return _QUERY.sub(lambda url: url[1] if _SIGNED.search(url[2]) else url[0], text)


def without_possible_credentials(text: str) -> str:
    """For a list of packages, where nothing else has the form of a token or a query."""
    return _QUERY.sub(r"\1", re.sub(_CONDA_TOKEN % r"[^/\s]{1,200}", r"\1", _LOGIN.sub("", text)))
