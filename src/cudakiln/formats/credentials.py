"""Finding credentials in a text, in its URLs and in its variables, and taking them out."""

import re

# The user that ssh logs in as is no secret.
_LOGIN = re.compile(r"(?<=://)(?!git@)[^/\s]{1,2000}@")
_CONDA_TOKEN = r"(://[^/\s]{1,200}(?:/api/repo)?)/t/%s(?=/)"
_QUERY = re.compile(r"(https?://[^\s?'\"]{1,2000})\?([^\s#'\"]+)")
_SIGNED = re.compile(r"(?:token|sig|signature|key|secret|password|credential|auth)=", re.I)

_USER_PART = re.compile(r"(?<=://)([^/\s?#\"]{1,2000})@(?=[\w\[$])")
# What the shell fills in when a command runs is not stored.
_SHELL_VALUE = re.compile(r"""["']?(?:\$\w+|\$\{[^}]*\}|\$\(.*|`.*)["']?""")
_SECRET_PARAMETER = re.compile(r"(?:.*[_-])?(?:token|sig|signature|secret|password|passwd|credential|api_?key)", re.I)
# These also name harmless things, so their value decides.
_DOUBTFUL_PARAMETER = re.compile(r"(?:.*[_-])?(?:key|auth)", re.I)
_RANDOM_LOOKING = re.compile(r"(?=.*[0-9])(?=.*[A-Za-z])[\w%+=-]*[A-Za-z0-9]{16}[\w%+=-]*")


# What the services that people use on a cluster begin their tokens with.
_TOKEN = re.compile(
    r"(?<![A-Za-z0-9_-])(?:(?:hf|api_org|gh[pousr]|gsk|r8|npm)_[A-Za-z0-9]{20,}|(?:github_pat|wandb_v1)_\w{30,}"
    r"|(?:glpat|xox[abprs]|nvapi)-[\w-]{18,}|pypi-Ag[\w-]{40,}|sk-(?=[\w-]{0,60}[A-Za-z0-9]{16})[\w-]{24,}"
    r"|A[KS]IA[A-Z0-9]{16}\b|AIza[\w-]{35}|eyJ[\w-]{10,2000}\.eyJ[\w-]{10,4000}\.[\w-]+"
    r"|-----BEGIN [A-Z ]{0,30}PRIVATE KEY|hooks\.slack\.com/services/[\w/]{20,})"
)
_SECRET_NAME = re.compile(
    r"(?:^|_)(?:\w*TOKEN|\w*SECRET|\w*PASSW(?:OR)?D|PASS|PASSPHRASE|(?:API|ACCESS|SECRET|PRIVATE|LICENSE)_?KEY"
    r"|CREDENTIALS?|AUTHORIZATION)$"
)
_DOUBTFUL_NAME = re.compile(r"(?:^|_)(?:KEYS?|AUTH|PAT|PWD|TOKENS?|SECRETS?|PASSWORD|DSN)(?:_|$)")
_HARMLESS_NAME = re.compile(r"(?:^|_)(?:EOS|BOS|PAD|UNK|SEP|CLS|MASK|STOP|END|START|GPG|PUB|PUBLIC|CACHE|SORT)(?:_|$)")
# A switch, a count, a path, an address, a model's special token, a reference, or a hint to fill one in.
_HARMLESS_VALUE = re.compile(
    r"(?i)|[0-9]{1,3}|true|false|yes|no|on|off|none|null|empty|auto|(?:\.{0,2}|~)/[\w.~/-]*|\w+://[^@?]*|<.*>|\[.*\]"
    r"|[$`{].*|[\w-]+\.(?:txt|json|pem|key|ya?ml)|(?:your|my)[\w -]*(?:token|key|password|here)|[x*.]+"
)
_ASSIGNMENT = re.compile(r"""(?<![\w-])(?:--)?([A-Za-z_][\w-]{0,80})=("[^"\n]{0,500}"|'[^'\n]{0,500}'|[^\s;&|)]+)""")
_OPTION = re.compile(r"""(?<!\S)--([a-z-]{0,30}(?:token|password|api-key)) +("[^"\n]{0,500}"|[^-\s][^\s;&|)]*)""")
_HEADER = re.compile(r"(?i)(authorization): *(?:bearer|basic|token) +([\w.+/=-]{12,})")
_SETTING = re.compile(r"""([A-Za-z_][\w-]{0,80})["']?[ \t]*[=:][ \t]*("[^"\n]{0,500}"|[^\s,]+)""")


def names_a_secret(name: str) -> bool:
    return bool(_SECRET_NAME.search(_as_variable(name)))


def is_secret(name: str, value: str) -> bool:
    """By the value as well as the name: MAX_TOKENS=512, HF_TOKEN_PATH=/run/token and PAD_TOKEN=<pad> are none."""
    if _TOKEN.search(value) or find_login(value):
        return True
    variable, value = _as_variable(name), value.strip("\"' ")[:500]
    if _HARMLESS_VALUE.fullmatch(value) or _HARMLESS_NAME.search(variable):
        return False
    if variable.endswith("TOKEN"):
        return bool(re.fullmatch(r"[\w.+/=~:-]{8,}", value))
    return bool(_SECRET_NAME.search(variable) or (_DOUBTFUL_NAME.search(variable) and _looks_random(value)))


def find_secret(text: str) -> str | None:
    """The kind of credential that a command spells out. It never quotes the secret."""
    if kind := find_login(text):
        return kind
    if _TOKEN.search(text):
        return "a token"
    pairs = (pair for form in (_ASSIGNMENT, _OPTION, _HEADER) for pair in form.findall(text))
    return next((f"the value of {name}" for name, value in pairs if is_secret(name, value)), None)


def is_secret_text(text: str) -> bool:
    """For a file of settings, or one that holds a key and nothing else."""
    if find_login(text) or _TOKEN.search(text) or _HEADER.search(text) or _looks_random(text.strip()):
        return True
    return any(names_a_secret(name) and is_secret(name, value) for name, value in _SETTING.findall(text))


def without_secrets(text: str) -> str:
    """For a message that quotes the user's text."""

    def hidden(found: re.Match[str]) -> str:
        return found[0].replace(found[2], "***") if is_secret(found[1], found[2]) else found[0]

    for form in (_ASSIGNMENT, _OPTION, _HEADER):
        text = form.sub(hidden, text)
    return _TOKEN.sub("***", without_credentials(text) if find_login(text) else text)


def _looks_random(value: str) -> bool:
    return len(value) <= 500 and bool(_RANDOM_LOOKING.fullmatch(value.replace("/", "")))


def _as_variable(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[-.]", "_", name[-100:]).upper()


def find_login(text: str) -> str | None:
    """The kind of credential that a URL in free text spells out, such as "a password". It never quotes the secret.

    A user's name alone, a shell variable and a query such as ?key=dataset1 are no credentials.
    """
    for user_part in _USER_PART.findall(text):
        user, _, password = user_part.partition(":")
        if password and not _SHELL_VALUE.fullmatch(password) and not _SHELL_VALUE.fullmatch(user_part):
            return "a password"
        if _RANDOM_LOOKING.fullmatch(user):
            return "a token"
    if re.search(_CONDA_TOKEN % r"(?=[\w-]*[0-9])[\w-]{12,200}", text) and re.search(r"conda|/t/\w\w-", text):
        return "a conda token"
    for _, query in _QUERY.findall(text):
        for name, _, value in (parameter.partition("=") for parameter in query.split("&")):
            if not value or _SHELL_VALUE.match(value):
                continue
            if _SECRET_PARAMETER.fullmatch(name) or (
                _DOUBTFUL_PARAMETER.fullmatch(name) and _RANDOM_LOOKING.fullmatch(value)
            ):
                return f"a signed query ({name}=)"
    return None


def without_credentials(text: str) -> str:
    """For the address of a source: drop each login, conda token and query that may be signed."""
    text = re.sub(_CONDA_TOKEN % r"[\w-]{12,200}", r"\1", _LOGIN.sub("", text))
    return _QUERY.sub(lambda url: url[1] if _SIGNED.search(url[2]) else url[0], text)


def without_possible_credentials(text: str) -> str:
    """For a list of packages, where nothing else has the form of a token or a query."""
    return _QUERY.sub(r"\1", re.sub(_CONDA_TOKEN % r"[^/\s]{1,200}", r"\1", _LOGIN.sub("", text)))
