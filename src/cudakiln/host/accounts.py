"""The user's account at each cluster. It is theirs alone, so no spec or target has it."""

import re
from pathlib import Path

from cudakiln.formats.documents import dump_yaml, load_yaml
from cudakiln.formats.text import decode
from cudakiln.host.files import read_input, write_text
from cudakiln.host.folders import config_folder
from cudakiln.model.errors import Refusal

ACCOUNT = r"\w[\w.@+-]*"


def accounts_file() -> Path:
    return config_folder() / "accounts.yaml"


def read_accounts() -> dict[str, str]:
    """By the name of a site, or of a saved target that has none."""
    path = accounts_file()
    accounts = (load_yaml(decode(read_input(path)), str(path)) if path.exists() else None) or {}
    if not isinstance(accounts, dict) or not all(_is_account(each) for each in accounts.values()):
        raise Refusal("invalid-input", f"{path} is not a list of accounts.", "Write one `cluster: account` a line.")
    return accounts


def remember_account(cluster: str, account: str) -> bool:
    """Whether that is news."""
    accounts = read_accounts()
    if accounts.get(cluster) == account:
        return False
    write_text(accounts_file(), dump_yaml(accounts | {cluster: account}))
    return True


def _is_account(value: object) -> bool:
    return isinstance(value, str) and bool(re.fullmatch(ACCOUNT, value, re.ASCII))
