"""The files in which people usually keep credentials. A folder that is copied or packed leaves them out."""

import re
from collections.abc import Callable

from cudakiln.formats.credentials import is_secret_text

_BY_NAME = re.compile(
    r"(?:.*/)?(?:"
    r"\.ssh|\.gnupg|\.password-store|\.aws|\.azure|\.kube|\.globus|\.kaggle|\.secrets|\.config/(?:gcloud|gh|rclone)"
    r"|[._]?netrc|\.git-credentials|\.pypirc|\.pgpass|\.s3cfg|\.boto|\.vault-token|\.htpasswd|\.cdsapirc|\.dockercfg"
    r"|\.env|\.envrc|\.env\.[\w.-]+|[\w.-]+\.env|\.docker/config\.json|\.?huggingface/(?:token|stored_tokens)"
    r"|id_(?:rsa|dsa|ecdsa|ed25519)(?:_sk)?|[^/]+\.(?:p12|pfx|ppk|jks|keytab|kdbx)|x509up_u\d+|krb5cc_\w+"
    r"|kaggle\.json|rclone\.conf|client_secrets?[\w.-]*\.json|\.streamlit/secrets\.toml|\.(?:bash|zsh)_history"
    r")",
    re.I,
)
_SAMPLE = re.compile(r"(?i).*(?:example|sample|template|\.dist|defaults?)[^/]*")
# Settings that are harmless unless a login is written in them, and files that hold a key only sometimes.
_BY_CONTENTS = re.compile(
    r"(?:.*/)?(?:\.git/(?:.*/)?(?:config|FETCH_HEAD)|\.gitconfig|\.npmrc|\.yarnrc(?:\.yml)?|\.condarc|\.mambarc"
    r"|pip\.(?:conf|ini)|uv\.toml|auth\.(?:toml|json)|\.comet\.config|\.(?:bash|zsh)rc|\.(?:bash_)?profile"
    r"|[^/]*\.(?:pem|key)|id_\w+|[^/]*(?:secret|credential|token(?!iz|s_map)|passw|api[_-]?key|service[_-]?account|[_-]key)[^/]*)",
    re.I,
)
_CODE = re.compile(r"(?i).*\.(?:py[cix]?|ipynb|c|cc|cpp|cu|h|hpp|rs|go|js|ts|java|md|rst|html|so)")


def is_credential_file(path: str, start_of_file: Callable[[], str]) -> bool:
    """`path` has the folders above it too. `start_of_file` is called only where the name leaves it open."""
    name = path.rpartition("/")[2]
    # The last folders are enough, and keep the patterns quick.
    tail = "/".join(path.split("/")[-6:])
    if _BY_NAME.fullmatch(tail) and not _SAMPLE.fullmatch(name):
        return True
    if _CODE.fullmatch(name) or not _BY_CONTENTS.fullmatch(tail):
        return False
    return is_secret_text(start_of_file())
