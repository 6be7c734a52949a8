"""The tokens, passwords and keys in a secret's text, without the harmless words beside them.

No format is assumed. Each reader below takes what it understands, so a file may be in any of them, or in a mix.
"""

import base64
import contextlib
import re
from collections.abc import Iterator
from urllib.parse import parse_qsl, unquote

from cudakiln.formats.credentials import is_secret
from cudakiln.formats.documents import load_yaml
from cudakiln.model.errors import Refusal

_PEM = re.compile(r"-----BEGIN ([A-Z0-9 ]+)-----(.*?)-----END \1-----", re.DOTALL)
_URL = re.compile(r"""\b[a-z][a-z0-9+.-]{0,30}://(?:([^\s/"']*)@)?([^\s"'?#<>]*)(?:\?([^\s"'#<>]*))?""", re.IGNORECASE)
_QUOTED = r""""(?:[^"\\]|\\.)*"|'[^']*\'"""
# NAME=VALUE and NAME: VALUE, as env files, INI, TOML, npmrc and connection strings have them.
_SETTING = re.compile(rf"""(?<![\w.-])([\w.-]+)["']?\s*(?:=|:(?=[\s"']))\s*({_QUOTED}|[^\s;,"']+)""")
_NETRC = re.compile(rf"(?:^|\s)(?:password|passwd|account)\s+(?![=:]\s)({_QUOTED}|\S+)")
_ELEMENT = re.compile(r"<([\w.-]+)>\s*([^<>]+?)\s*</\1>")
# USER:PASSWORD, and pgpass's longer form.
_COLON_FIELDS = re.compile(r"""(?:(?:[^\s:="'\\]|\\.)+:)+((?:[^\s:\\]|\\.)+)""")
_BARE_WORD = re.compile(r"""[^\s=:"'<\[{]+=*""")
_PASSWORD_NAME = re.compile(r"(?i).*(pass(wd|word|phrase|code)?|pwd?|secret)[_-]?\d*")
_HARMLESS_NAME = re.compile(
    r"(?i).*(user|name|login|host|server|machine|url|uri|endpoint|mail|region|path|file|dir|port|project|entity"
    r"|database|bucket|version|revision|commit|digest|sha\d*|type|domain|certificate[_-](authority[_-])?data)"
    r"|(.*[_.-])?id|.*(?-i:Id)"
)
_SWITCH_OR_REFERENCE = re.compile(r"(?i)true|false|none|null|\$\{?[A-Z_]+\}?|[|>][+-]?|(~|\.{0,2})(/[a-z_.-]+)+")
# What names are made of, such as Llama, gpu01, 8x7B or 20240101.
_WORD = re.compile(r"[^\W\d]{0,19}\d{0,6}|\w{1,7}|\d{1,14}")


def values_in(text: str) -> set[str]:
    """If nothing in it stands out, its longest line is taken for the secret."""
    text = _with_line_breaks(text)
    found = {line for kind, body in _PEM.findall(text) if "PUBLIC" not in kind for line in _key_lines(kind, body)}
    rest = _PEM.sub("", text)
    found |= set(_in_document(rest))
    found |= set(map(_unquoted, _NETRC.findall(re.sub(r"(?m)^\s*[#;].*", "", rest))))
    for line in filter(None, map(str.strip, rest.splitlines())):
        found |= set(_in_line(line))
    found = {value.strip() for value in found if value.strip() and "\n" not in value.strip()}
    lines = [line.strip() for line in text.splitlines() if not line.lstrip().startswith(("#", "-----"))]
    return found or set(filter(None, [max(lines, key=len, default="")]))


def _with_line_breaks(text: str) -> str:
    """In JSON and in an env file, a key's lines are joined by a backslash and an n."""
    return _PEM.sub(lambda block: block[0].replace("\\r", "").replace("\\n", "\n"), text)


def _key_lines(kind: str, body: str) -> list[str]:
    """Not the lines that every key of its kind has, nor those that its public half has."""
    if "CERTIFICATE" in kind or "PARAMETERS" in kind:
        return []
    lines = [word for word in body.split() if re.fullmatch(r"[A-Za-z0-9+/=]{24,}", word)]
    if kind != "OPENSSH PRIVATE KEY":
        return lines
    start = _decoded("".join(lines))
    # With no passphrase the public key starts here, after its length. With one, the rest is ciphertext anyway.
    public = base64.b64encode(start[43 : 43 + int.from_bytes(start[39:43])]).decode()
    return [line for line in lines[1:] if line not in public]


def _in_document(text: str) -> Iterator[str]:
    """JSON and YAML, where a value may be escaped, be in a list, or stand on the line after its name."""

    def within(name: str, node: object) -> Iterator[str]:
        if isinstance(node, dict):
            for key, value in node.items():
                # Kubernetes lists variables as {name, value}.
                yield from within(str(node.get("name", key) if key == "value" else key), value)
        elif isinstance(node, list):
            for value in node:
                yield from within(name.removesuffix("s"), value)
        elif isinstance(node, str) and name:
            for line in node.splitlines():
                yield from _in_urls(line)
                yield from _in_setting(name, _URL.sub("", line).strip())

    with contextlib.suppress(Refusal):
        yield from within("", load_yaml(text, "a secret"))


def _in_line(line: str) -> Iterator[str]:
    yield from _in_urls(line)
    line = _URL.sub('""', line)
    for name, value in _ELEMENT.findall(line):
        yield from _in_setting(name, value)
    for setting in _SETTING.finditer(line):
        name, value = setting.groups()
        yield from _in_setting(name, _unquoted(value))
        if value[0] not in "\"'" and _is_named_secret(name, value):
            # With no quotes, a password may go on past a space or a comma.
            yield re.sub(r"\s+#.*", "", line[setting.start(2) :])
    yield from re.findall(r"(?i)\b(?:bearer|basic)\s+((?=\S*\d)[\w.+/=~-]{8,}|[\w.+/=~-]{16,})", line)
    if line.startswith(("#", ";")):
        return
    if fields := _COLON_FIELDS.fullmatch(line):
        yield re.sub(r"\\(.)", r"\1", fields[1])
    elif _BARE_WORD.fullmatch(line) and not _is_name(line):
        yield line
    yield from (word for word in re.findall(r"[\w.-]{20,}", line) if is_secret("", word) and "=" not in line)


def _in_urls(line: str) -> Iterator[str]:
    for url in _URL.finditer(line):
        user, _, password = (url[1] or "").partition(":")
        for part in filter(None, [password, user if not _is_ordinary(user) else ""]):
            if part != "x-oauth-basic":
                yield from (part, unquote(part))
        for name, value in parse_qsl(url[3] or ""):
            yield from _in_setting(name, value)
        # A webhook's address, or a conda channel's, has its token in the path.
        if not url[1] and not url[3] and is_secret("", url[0]):
            yield max(url[2].split("/")[1:], key=len, default="")


def _in_setting(name: str, value: str) -> Iterator[str]:
    stands_out = " " not in value and not _is_ordinary(value)
    if _is_named_secret(name, value) or (stands_out and not _HARMLESS_NAME.fullmatch(name)):
        yield value
    elif name == "user" and ":" in value:
        # curl's own form.
        yield value.partition(":")[2]
    # Docker, npm and Kubernetes keep a login or a password in base64.
    decoded = _decoded(value).decode(errors="replace") if len(value) % 4 == 0 else ""
    if re.search(r"(?i)auth|pass|token|secret", name) and re.fullmatch(r"[!-~]{6,}\n?", decoded):
        yield from (value, decoded.partition(":")[2] or decoded)


def _is_named_secret(name: str, value: str) -> bool:
    if not value or _SWITCH_OR_REFERENCE.fullmatch(value):
        return False
    # An access key's id names an account, as a user's name does.
    if _HARMLESS_NAME.fullmatch(name):
        return is_secret("", value) and not name.lower().endswith("id")
    return bool(_PASSWORD_NAME.fullmatch(name)) or is_secret(name, value)


def _is_ordinary(value: str) -> bool:
    """Made of words and numbers, as the name of a host, a model or a file is."""
    if re.fullmatch(r"(?=.*\d)(?=.*[a-f])[0-9a-f-]{16,}", value):
        return False
    words = re.split(r"[-_./:@,+~=${}\[\]()]", value)
    return all(_WORD.fullmatch(word) and len(re.findall(r"[a-z][A-Z]", word)) < 4 for word in words)


def _is_name(line: str) -> bool:
    """Alone on a line, beside a password, such as a user's or a host's."""
    return _is_ordinary(line) and line == line.lower()


def _unquoted(value: str) -> str:
    if value.startswith('"') and value.endswith('"'):
        return re.sub(r"\\(.)", r"\1", value[1:-1])
    return value[1:-1] if value.startswith("'") and value.endswith("'") else value


def _decoded(text: str) -> bytes:
    try:
        return base64.b64decode(text[: len(text) // 4 * 4], validate=True)
    except ValueError:
        return b""
