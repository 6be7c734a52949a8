"""The SSH host and folder of each saved target. They are one person's, so no target's file has them."""

import re
from dataclasses import asdict, dataclass
from pathlib import Path

from cudakiln.formats.documents import dump_yaml, load_yaml
from cudakiln.formats.text import decode
from cudakiln.host.files import read_input, write_text
from cudakiln.host.folders import config_folder
from cudakiln.model.errors import Refusal

HOST = r"[\w\[][\w.@:%+\[\]-]*"


@dataclass(frozen=True)
class Login:
    host: str
    # Both as that host's own real paths.
    folder: str
    home: str = ""
    # What its engine needs, such as --unsquash.
    engine_flag: str = ""

    def folder_of(self, project: str) -> Path:
        folder = Path(self.folder)
        return folder if folder.name == project else folder / project


def logins_file() -> Path:
    return config_folder() / "logins.yaml"


def read_logins() -> dict[str, Login]:
    path = logins_file()
    data = (load_yaml(decode(read_input(path)), str(path)) if path.exists() else None) or {}
    try:
        logins = {name: Login(**keys) for name, keys in data.items()}
        is_sound = all(
            re.fullmatch(HOST, each.host)
            and each.folder.startswith("/")
            and re.fullmatch(r"(--\w+)?", each.engine_flag)
            for each in logins.values()
        )
    except (TypeError, AttributeError):
        is_sound = False
    if not is_sound:
        fix = "Write `NAME: {host: HOST, folder: /PATH}` for each, or delete it and run `cudakiln target --ssh` again."
        raise Refusal("invalid-input", f"{path} is not a list of logins.", fix)
    return logins


def keep_login(target: str, login: Login | None) -> None:
    logins = read_logins() | {target: login}
    written = {
        name: {key: value for key, value in asdict(each).items() if value} for name, each in logins.items() if each
    }
    write_text(logins_file(), dump_yaml(written))
