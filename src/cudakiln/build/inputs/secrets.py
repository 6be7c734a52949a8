"""The spec's `secrets`: variables and files that its commands can read under /mnt/site, which no image keeps.

Beside them lies what layers/user.sh looks for once the commands have run, one file for each secret or login:
under values/ the texts that no file may hold, and under lines/ those that no small file may have as a whole line.
"""

import base64
import codecs
import json
import os
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from urllib.parse import quote

from cudakiln.build.inputs.secret_values import values_in
from cudakiln.formats.text import decode
from cudakiln.host.files import read_input
from cudakiln.model.errors import Refusal
from cudakiln.model.settings import Login

# A shorter text would be found in the image, and hidden in the log, where it is no secret.
_SHORTEST, _SHORTEST_LINE = 8, 4
# So would one that may be a word, such as postgres.
_MAY_BE_A_WORD = re.compile(r"[A-Za-z][a-z]{0,9}")


def write_secrets(folder: Path, secrets: Iterable[str], environment: Mapping[str, str]) -> list[str]:
    """Returns the texts that must not reach a log."""
    (folder / "files").mkdir(parents=True)
    exports, hidden = [], []
    for secret in secrets:
        name = os.path.basename(secret)
        if os.path.isabs(secret):
            if (folder / "files" / name).exists():
                raise Refusal("invalid-input", f"Two files under `secrets` are named {name}.", "Rename one.")
            (folder / "files" / name).write_bytes(data := read_input(secret))
            text, values = _read_secret(data)
        elif re.fullmatch(r"[A-Za-z_]\w*", secret, re.ASCII) and secret in environment:
            text = environment[secret]
            values = _read_secret(os.fsencode(text))[1]
            exports.append(f"export {secret}={shlex.quote(text)}\n")
        else:
            fix = f"Export it before the build. For a file, write ./{secret}."
            raise Refusal("invalid-input", f"The secret {secret!r} is not a variable that is set here.", fix)
        lines = [line.strip() for line in text.splitlines() if line.strip()]
        if len(lines) == 1 and not os.path.isabs(secret):
            values.add(lines[0])
            hidden.append(lines[0])
        _write_traces(folder, name, values, text)
        words = [*lines, *re.split(r"[\s=:@\"']+", text)]
        hidden += [word for word in words if len(word) >= _SHORTEST]
        hidden += [form for value in values if len(value) >= _SHORTEST_LINE for form in (value, *_forms_of(value))]
    (folder / "variables.sh").write_bytes(os.fsencode("".join(exports)))
    return hidden


def write_logins(folder: Path, logins: Mapping[str, Login]) -> None:
    """The commands get the site's logins too, in the proxy's and the mirrors' addresses."""
    for host, login in logins.items():
        _write_traces(folder, f"login-for-{quote(host, safe=':')}", login.secrets, "")


def _read_secret(data: bytes) -> tuple[str, set[str]]:
    """A file's text and the values in it. Of a binary one, such as a key in DER, the longest run that grep can take."""
    if re.search(rb"[\x00-\x08\x0e-\x19]", data) and not data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "", {os.fsdecode(max(re.split(rb"[\0\n]", data), key=len))}
    return decode(data), values_in(decode(data))


def _write_traces(folder: Path, name: str, values: set[str], text: str) -> None:
    distinct = {value for value in values if len(value) >= _SHORTEST and not _MAY_BE_A_WORD.fullmatch(value)}
    common = {value for value in values - distinct if len(value) >= _SHORTEST_LINE}
    anywhere = {form for value in distinct for form in (value, *_forms_of(value))} | {f":{each}@" for each in common}
    whole_lines = common | {line for line in text.splitlines() if any(value in line for value in common)}
    for kind, traces in (("values", anywhere), ("lines", whole_lines)):
        (folder / kind).mkdir(parents=True, exist_ok=True)
        with (folder / kind / name).open("ab") as file:
            file.writelines(os.fsencode(trace) + b"\n" for trace in sorted(traces) if "\n" not in trace)


def _forms_of(value: str) -> Iterator[str]:
    """As a URL and JSON have it, and in base64 wherever in a group of three bytes it starts."""
    data = os.fsencode(value)
    yield from (quote(data, safe=""), json.dumps(value)[1:-1])
    for skipped in range(3):
        whole_groups = data[skipped:][: (len(data) - skipped) // 3 * 3]
        if len(whole_groups) >= 6 and len(data) >= _SHORTEST:
            yield base64.b64encode(whole_groups).decode()
