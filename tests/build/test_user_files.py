"""What `files`, a COPY and a local package take along from a folder."""

import io
import os
import subprocess
import tarfile

import pytest
from support.docker_daemon import docker_command, docker_daemon  # noqa: F401

from cudakiln.build.inputs.user_files import list_user_files
from cudakiln.formats.credentials import is_secret
from cudakiln.model.spec import Copy, Spec
from cudakiln.sources.local_source import SourceFolder

KEY = "0123456789abcdef" * 2 + "madeUp42"
CREDENTIALS = {
    ".env": "A=1",
    "conf/prod.env": "A=1",
    ".env.local": "A=1",
    ".netrc": "machine a",
    ".ssh/deploy": "x",
    "keys/id_ed25519": "x",
    ".aws/credentials": "x",
    ".cache/huggingface/token": "x",
    "server.pem": "-----BEGIN EC PRIVATE KEY-----",
    ".git/config": "[remote]\nurl = https://me:madeUp@example.org/r.git",
    "secrets.yaml": "db:\n  password: madeUp",
    "wandb_key.txt": KEY,
    ".npmrc": f"//example.org/:_authToken={KEY}",
}
HARMLESS = {
    ".env.example": "HF_TOKEN=",
    "authority.pem": "-----BEGIN CERTIFICATE-----",
    "id_ed25519.pub": "ssh-ed25519 x",
    "model/tokenizer_config.json": '{"image_token": "image_placeholder", "word_delimiter_token": "|"}',
    "model/added_tokens.json": '{"<pad>": 1, "mask_token": "masked_word"}',
    "secrets.py": f"password = '{KEY}'",
    "lib/.git/config": "[remote]\nurl = git@example.org:r.git",
    "environment.yml": "dependencies: []",
}


def make(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root


def copied(source, **keys):
    listed = list_user_files(Spec(files={"/app": source}, **keys))
    return {entry.name.split("/", 2)[-1]: entry for entry in listed.entries[1:] if not entry.is_folder}, listed.left_out


def test_a_folder_leaves_its_credentials_out_and_names_them(tmp_path):
    project = make(tmp_path / "project", CREDENTIALS | HARMLESS)
    home = make(tmp_path / "home", {".ssh/cluster": "x", "netrc": "x", "notes.txt": "x"})
    for name, target in {"deploy": ".ssh/cluster", "login": "netrc", "notes": "notes.txt"}.items():
        (project / name).symlink_to(home / target)
    names, left_out = copied(str(project))
    assert names.keys() == {*HARMLESS, "notes"}
    assert len(left_out) == len(CREDENTIALS) + 2 and all("(credentials)" in each for each in left_out)
    assert set(SourceFolder.scan(project).files) == {*HARMLESS, "notes"} - {"lib/.git/config"}


def test_a_file_that_the_spec_names_is_copied(tmp_path):
    assert list(copied(str(make(tmp_path, CREDENTIALS) / ".env"))[0]) == [".env"]


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        *((name, KEY, True) for name in ("HF_TOKEN", "WANDB_API_KEY", "AWS_SECRET_ACCESS_KEY", "my_key", "PGPASSWORD")),
        ("DB_PASSWORD", "hunter2", True),
        ("HF_TOKEN_PATH", f"hf_{KEY}", True),
        ("ANYTHING", f"ghp_{KEY}", True),
        ("DATABASE", "postgres://me:madeUp@db/x", True),
        ("TOKENIZERS_PARALLELISM", "false", False),
        ("MAX_TOKENS", "100000000", False),
        ("HF_TOKEN_PATH", "/run/hf/token", False),
        ("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1", False),
        ("GOOGLE_APPLICATION_CREDENTIALS", "/etc/google.json", False),
        ("EOS_TOKEN", "<|endoftext|>", False),
        ("SORT_KEY", "name", False),
        ("GIT_COMMIT", KEY, False),
        ("HF_TOKEN", "", False),
    ],
)
def test_a_variable_is_judged_by_its_name_and_its_value(kiln, tmp_path, name, value, expected):
    assert is_secret(name, value) == expected
    (tmp_path / "own.yaml").write_text(f"frameworks: none\nvariables: {{{name}: '{value}'}}")
    outcome = kiln("plan", "--spec", "own.yaml")
    assert (outcome.code, "`secrets`" in outcome.stderr) == ((2, True) if expected else (0, False))
    assert not (expected and value in outcome.stderr)


@pytest.mark.parametrize("git", ["absent", "refuses", "works"])
def test_gitignore_holds_whether_or_not_git_can_be_asked(tmp_path, monkeypatch, git):
    kept = {
        ".gitignore": "ckpt/\n*.py\n!keep.py\n/top\n\\",
        "a/.gitignore": "!b.py\nown",
        "a/b.py": "",
        "a/top": "",
    }
    make(tmp_path, kept | {"keep.py": "", "ckpt/m.pt": "", "x.py": "", "top": "", "a/own": ""})
    if git == "works":
        subprocess.run(
            "git init -q && touch ckpt/forced && git add -f ckpt/forced", shell=True, cwd=tmp_path, check=True
        )
    elif git == "refuses":
        (tmp_path / ".git").write_text("gitdir: /absent")
    else:
        monkeypatch.setenv("PATH", "")
    forced = ["ckpt/forced"] if git == "works" else []
    assert set(SourceFolder.scan(tmp_path, as_project=True).files) == {*kept, "keep.py", *forced}


def test_a_copy_takes_its_own_exclusions_and_mode(tmp_path):
    make(tmp_path, {"a/run.sh": "", "a/x.md": "", "a/in/y.md": "", "a/big": "", ".dockerignore": "a/big"})
    names, _ = copied(Copy(str(tmp_path / "a"), str(tmp_path), exclude=("*.md",), chmod="u+x,o-r"))
    assert {name: oct(entry.mode) for name, entry in names.items()} == {"run.sh": "0o740", "in/y.md": "0o740"}


IGNORE_LISTS = [
    "# a comment\ndata/\n/top.txt\n*.log\nCaps\n",
    "**/*.log\n!src/keep.log\nsrc/**/deep\n ./link \n",
    "*\n!src\nsrc/[^k]*.log\n!data/small*\n",
    "data\n!data/small.csv\n?op.txt\r\n",
]


@pytest.mark.parametrize("ignored", IGNORE_LISTS, ids=range(4))
def test_a_context_gives_what_docker_copies(docker_daemon, tmp_path, ignored):  # noqa: F811
    names = (
        "top.txt a.log caps/x data/big.csv data/small.csv src/top.txt src/b.log src/keep.log src/a/deep/x src/data/y"
    )
    make(tmp_path, dict.fromkeys(names.split(), "x") | {".dockerignore": ignored})
    (tmp_path / "Dockerfile").write_text("FROM scratch\nCOPY . /app\n")
    (tmp_path / "link").symlink_to("/etc/hostname")
    image = docker_command("build", "--quiet", tmp_path, env=os.environ | {"DOCKER_BUILDKIT": "0"}).stdout.strip()
    container = docker_command("create", image, "none").stdout.strip()
    docker_command("export", "--output", tmp_path.parent / "exported.tar", container)
    docker_command("rm", container)
    docker_command("rmi", image)
    with tarfile.open(fileobj=io.BytesIO((tmp_path.parent / "exported.tar").read_bytes())) as archive:
        members = [each for each in archive if each.name.startswith("app/") and not each.isdir()]
    ours, _ = copied(Copy(str(tmp_path), context=str(tmp_path)))
    assert {name: each.link for name, each in ours.items()} == {
        each.name[4:]: each.linkname or None for each in members
    }
