"""What is looked for in an image once the commands have run: each token and password, and no harmless word."""

import base64
import json
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.building import need_program

from cudakiln.build.inputs.secret_values import values_in
from cudakiln.build.inputs.secrets import write_logins, write_secrets
from cudakiln.model.settings import Login

TOKEN, PASSWORD = "q7Rv2LmZx9Tb4KwYp1Nc", "Winter&Rain#42"
HARMLESS = (
    *("downloads.north-campus.example.org", "margaret.hamilton", "SERVICE_TOKEN", "aws_secret_access_key"),
    *("meta-llama/Llama-3.2-1B-Instruct", "/etc/ssl/certs/ca-certificates.crt", "eu-central-1", "__token__"),
)
HOST, USER = HARMLESS[:2]
AUTH = base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()
FILES = {
    "env": f"# For {HOST}\nexport SERVICE_TOKEN={TOKEN} # new\nDB_PASS='{PASSWORD}'\nDB_USER={USER}\nDB_HOST={HOST}\n"
    f"MODEL={HARMLESS[4]}\nSSL_CERT_FILE={HARMLESS[5]}\n",
    "env with any names": f'FIRST="{TOKEN}"\r\nSECOND={PASSWORD}\r\nMIRROR=https://{HOST}/simple\r\n',
    "netrc": f'machine {HOST} login {USER} password {TOKEN}\ndefault\n  login {USER}\n  password\n  "{PASSWORD}"\n',
    "json": json.dumps({"username": USER, "key": TOKEN, "more": [{"host": HOST, "password": PASSWORD}]}),
    "docker": json.dumps({"auths": {HOST: {"auth": AUTH}, "b": {"identitytoken": TOKEN}}}, indent=2),
    "yaml": f"{HOST}:\n  user: {USER}\n  tokens:\n    - {TOKEN}\n  password: >\n    {PASSWORD}\n",
    "kubernetes": f"env:\n- {{name: SERVICE_TOKEN, value: {TOKEN}}}\n"
    f"data: {{password: {base64.b64encode(PASSWORD.encode()).decode()}}}\n",
    "ini": f"[default]\naws_secret_access_key = {TOKEN}\nregion = eu-central-1\n"
    f"[pypi]\nusername = __token__\npassword: {PASSWORD}\nrepository = https://{HOST}/legacy/\n",
    "toml": f'[registry]\ntoken = "{TOKEN}"\nlogin = {{user = "{USER}", pwd = "{PASSWORD}"}}\n',
    "urls": f"https://{USER}:Winter%26Rain%2342@{HOST}\nhttps://{HOST}/data.tar?expires=5&sig={TOKEN}\n",
    "npmrc": f"//{HOST}/:_authToken={TOKEN}\n_auth={AUTH}\nregistry=https://{HOST}/\n",
    "pgpass": f"{HOST}:5432:*:{USER}:{PASSWORD}\n{USER}:{TOKEN}\n",
    "curlrc": f'user = "{USER}:{PASSWORD}"\nheader = "Authorization: Bearer {TOKEN}"\n',
    "xml": f"<server><id>{HOST}</id><username>{USER}</username>\n<password>{PASSWORD}</password><token>{TOKEN}</token>",
    "connection": f"Server={HOST};User Id={USER};Password={PASSWORD};AccountKey={TOKEN}",
    "lines": f"{USER}\n{PASSWORD}\n{TOKEN}\n",
}


@pytest.fixture
def is_found(tmp_path):
    """Whether the search's own patterns find a file that holds `stored`."""
    made = iter(range(10**6))

    def search(secret, stored):
        folder = tmp_path / str(next(made))
        if isinstance(secret, Login):
            write_logins(folder, {HOST: secret})
        else:
            (tmp_path / "secret").write_bytes(secret if isinstance(secret, bytes) else secret.encode())
            write_secrets(folder, [str(tmp_path / "secret")], {})
        data = stored if isinstance(stored, bytes) else stored.encode()
        script = "tee stored | grep -qFf values/* || grep -qxFf lines/* stored"
        return subprocess.run(["sh", "-c", script], cwd=folder, input=data, env={"LC_ALL": "C"}).returncode == 0

    return search


@pytest.mark.parametrize("form", FILES)
def test_each_token_and_password_is_found_and_no_harmless_word(is_found, form):
    assert is_found(FILES[form], f"a{TOKEN}b") and is_found(FILES[form], f"a{PASSWORD}b")
    assert not is_found(FILES[form], "\n".join([*HARMLESS, f"machine {HOST}", f"https://{HOST}/simple"]))


@pytest.mark.parametrize("stored", [AUTH, "Winter%26Rain%2342", base64.b64encode(f"a:{PASSWORD}".encode())])
def test_an_encoded_password_is_found(is_found, stored):
    assert is_found(f"PASSWORD={PASSWORD}".encode("utf-16"), stored)


@pytest.mark.parametrize("weak", ["pw123", "postgres"])
def test_a_password_that_may_be_a_word_counts_only_where_it_is_one(is_found, weak):
    netrc = f"machine {HOST}\n  login {USER}\n  password {weak}\n"
    assert all(is_found(netrc, stored) for stored in (netrc, weak, f"https://{USER}:{weak}@{HOST}"))
    assert not is_found(netrc, f"import {weak}\nconnect(password={weak})\n")


def test_a_sites_login_is_found(is_found):
    assert is_found(Login(USER, PASSWORD), f"index-url = https://{USER}:Winter%26Rain%2342@{HOST}/simple")
    assert not is_found(Login(USER, PASSWORD), f"index-url = https://{USER}@{HOST}/simple")


def test_a_private_key_is_found_and_neither_its_certificate_nor_another_key(is_found, tmp_path):
    def openssl(words):
        return subprocess.run([need_program("openssl"), *words.split()], cwd=tmp_path, capture_output=True).stdout

    certificate = openssl("req -x509 -newkey rsa:2048 -nodes -keyout key.pem -subj /CN=a").decode()
    key = (tmp_path / "key.pem").read_text()
    for secret in (certificate + key, json.dumps({"type": "service_account", "private_key": key})):
        assert is_found(secret, key) and is_found(secret, json.dumps(key)) and is_found(secret, key.split()[9])
        assert not is_found(secret, certificate + openssl("genpkey -algorithm ed25519").decode())
    binary = openssl("pkey -in key.pem -outform DER")
    assert is_found(binary, binary)


def test_an_ssh_key_is_not_taken_for_another_of_its_kind(is_found):
    def key(seed):
        start = b"openssh-key-v1\0" + b"\0\0\0\4none" * 2 + b"\0\0\0\0\0\0\0\1\0\0\0\x33\0\0\0\x0bssh-ed25519\0\0\0 "
        body = base64.b64encode(start + bytes(seed * number % 251 for number in range(1, 190))).decode()
        lines = [body[place : place + 70] for place in range(0, len(body), 70)]
        return "\n".join([f"-----BEGIN {kind}-----", *lines, f"-----END {kind}-----"])

    kind = "OPENSSH PRIVATE KEY"
    assert is_found(key(3), key(3)) and not is_found(key(3), key(5))


@given(st.lists(st.sampled_from([*"=:\"'\\\n #{}[]<>/@", "password", "a://", "-----BEGIN A-----", TOKEN]) | st.text()))
def test_any_text_gives_values_that_grep_can_take(parts):
    assert all(value and "\n" not in value for value in values_in("".join(parts)))
