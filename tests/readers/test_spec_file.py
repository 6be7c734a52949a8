import codecs

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cudakiln.formats.spec_file import lock_text, read_lock, read_spec, refuse_stored_logins, spec_text
from cudakiln.formats.text import decode
from cudakiln.model.errors import Refusal
from cudakiln.model.lock import Lock, Package
from cudakiln.model.spec import Spec

CLEAN = "cuda: 12.10\npython: 3.10\nfrom: site.sif\ntoolkit: minimal\nsystem_packages: [git]\nlabels: {owner: Zoë}\n"
EXPECTED = Spec(
    cuda="12.10",
    python="3.10",
    from_image="site.sif",
    toolkit="minimal",
    system_packages=("git",),
    labels={"owner": "Zoë"},
)


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.encode(),
        codecs.BOM_UTF8 + CLEAN.encode(),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.encode("utf-16"),
        "# für\n".encode("cp1252") + CLEAN.encode(),
        CLEAN.replace("\n", "\n\n").encode(),
        CLEAN.replace("system_packages: [git]", "System-Packages: git").replace("minimal", "Minimal").encode(),
        b"$ cat spec.yaml\n" + CLEAN.encode(),
        b"(base) [me@login1 ~]$ cat spec.yaml\n" + CLEAN.encode() + b"(base) [me@login1 ~]$ ",
        b"```yaml\n" + CLEAN.encode() + b"```\n",
        "".join(f"    {line}\n" for line in CLEAN.splitlines()).encode(),
    ],
)
def test_a_spec_as_people_save_it(data):
    assert read_spec(decode(data), "spec.yaml") == EXPECTED


@pytest.mark.parametrize(
    ("text", "cause", "words"),
    [
        ("framworks: [torch]", "invalid-input", "Did you mean frameworks?"),
        ("toolkit: minimum", "invalid-input", "Did you mean minimal?"),
        ("pip: [a]\npip: [b]", "invalid-input", "line 2"),
        ("pip:\n\t- a", "invalid-input", "line 2"),
        ("commands:\n- echo a: b", "invalid-input", "quotes"),
        ("", "invalid-input", "no `key: value`"),
        ("dependencies: [numpy]", "invalid-input", "--env"),
        ("version: 4\nnew_key: 1", "format-too-new", "Upgrade cudakiln"),
        ("pip: " + "[" * 100_000, "input-too-large", "nested"),
        ("a: &a [*a]", "input-too-large", "aliases"),
        (
            "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(25)),
            "input-too-large",
            "aliases",
        ),
    ],
    ids=range(11),
)
def test_a_bad_spec_names_the_cause(text, cause, words):
    with pytest.raises(Refusal) as caught:
        read_spec(text, "spec.yaml")
    assert caught.value.cause == cause
    assert words in caught.value.message + caught.value.fix


# U+FFFD is the mark of a file in another encoding, which is refused.
LETTERS = st.characters(exclude_categories=["Cs", "Cc", "Zl", "Zp"], exclude_characters="\ufffd")
TEXT = st.text(LETTERS | st.sampled_from("\n'\"$#:{}%` "), max_size=30)


@given(commands=st.lists(TEXT, max_size=3), variables=st.dictionaries(st.sampled_from(["A", "null", "on"]), TEXT))
def test_a_written_spec_reads_back_the_same(commands, variables):
    spec = Spec(commands=tuple(commands), variables=variables, compat=False)
    assert read_spec(spec_text(spec), "spec.yaml") == spec


@given(st.text("abc:-[]{}&*!|>'\" \n#,?<%", max_size=40) | st.binary(max_size=40).map(decode))
def test_any_text_is_read_or_refused(text):
    for reader, kind in ((read_spec, Spec), (read_lock, Lock)):
        try:
            assert isinstance(reader(text, "file"), kind)
        except Refusal as error:
            assert "file" in error.message


def test_a_written_spec_holds_no_credentials():
    spec = Spec(indexes=("https://me:secret@example.org/simple",), pip=("a @ git+https://token@example.org/a.git@v1",))
    assert read_spec(spec_text(spec), "spec.yaml") == Spec(
        indexes=("https://example.org/simple",), pip=("a @ git+https://example.org/a.git@v1",)
    )


@pytest.mark.parametrize(
    ("query", "kept"),
    [("?token=secret", ""), ("?a=1&X-Amz-Signature=secret", ""), ("?sv=1&sig=secret", ""), ("?raw=true", "?raw=true")],
)
def test_a_written_spec_keeps_a_query_unless_it_is_signed(query, kept):
    written = spec_text(Spec(pip=(f"a @ https://example.org/a.zip{query}",)))
    assert read_spec(written, "spec.yaml").pip == (f"a @ https://example.org/a.zip{kept}",)


@pytest.mark.parametrize("file", ["../../etc/passwd", "/etc/passwd", "a b.whl", "$(id).whl"])
def test_a_lock_cannot_name_a_file_outside_its_folder(file):
    lock = Lock(packages=(Package("a", "1", "stack", "pypi", "pypi", file, "0" * 64),))
    with pytest.raises(Refusal, match="not a plain package"):
        read_lock(lock_text(lock), "lock.yaml")


@pytest.mark.parametrize(
    ("text", "place"),
    [
        ("commands: [ls, 'git clone https://bob:SEKRET@h.example/r.git']", "Entry 2 of `commands`"),
        ("commands: ['git clone https://ghp_SEKRET0123456789abcdef@h.example/r.git']", "Entry 1 of `commands`"),
        ("tests: ['curl \"https://h.example/a?v=1&X-Amz-Signature=SEKRET\"']", "Entry 1 of `tests`"),
        ("gpu_tests: ['curl https://h.example/a?key=SEKRET0123456789abcdef']", "Entry 1 of `gpu_tests`"),
        ("labels: {src: 'https://bob:SEKRET@h.example/r.git'}", "src under `labels`"),
        ("variables: {DB: 'postgres://bob:SEKRET@db/runs'}", "DB under `variables`"),
        ("variables: {C: 'https://conda.example/t/ab-SEKRET-0123456789/lab'}", "C under `variables`"),
        ("repositories: [{name: lab, url: 'https://h.example/el9?token=SEKRET', key: k}]", "repository lab"),
    ],
)
def test_a_login_that_would_be_stored_is_refused_by_name(text, place):
    with pytest.raises(Refusal) as caught:
        refuse_stored_logins(read_spec(text, "spec.yaml"))
    assert place in caught.value.message
    assert "SEKRET" not in caught.value.message + caught.value.fix


@pytest.mark.parametrize(
    "command",
    [
        'echo "https://h.example/get?key=dataset1&v=2"',
        "git clone https://bob:$TOKEN@h.example/r.git && git clone https://${TOKEN}@h.example/s.git",
        'curl "https://h.example/a?token=${TOKEN}" https://h.example:8443/users/a@b.example',
        "git clone ssh://deploy@h.example/r.git",
        "echo https://forum.example/t/how-to-install-cuda-12/345",
    ],
)
def test_harmless_text_is_neither_refused_nor_scrubbed(command):
    spec = Spec(commands=(command,), variables={"NOTE": command}, labels={"note": command})
    refuse_stored_logins(spec)
    assert read_spec(spec_text(spec), "kept") == spec


def test_a_signing_keys_login_is_only_sent():
    spec = read_spec("repositories: [{name: a, url: 'https://h.example/a', key: 'https://u:SEKRET@h.example/k'}]", "s")
    refuse_stored_logins(spec)
    assert "SEKRET" not in spec_text(spec)


def test_a_leading_exclamation_mark_is_kept_or_refused():
    spec = read_spec("commands:\n- ! grep -q x é\n- !true\nexclude:\n- '*.pt'\n- !keep.pt\narch: AMD64", "spec.yaml")
    assert (spec.commands, spec.exclude, spec.arch) == (("! grep -q x é", "!true"), ("*.pt", "!keep.pt"), "x86_64")
    for command in ('! "$check"', "! [ -f x ]"):
        with pytest.raises(Refusal, match="line 2: YAML would drop"):
            read_spec(f"commands:\n- {command}", "spec.yaml")


@pytest.mark.parametrize("encoding", ["utf-16-le", "cp1252"])
def test_a_value_in_another_encoding_is_refused_and_never_guessed(encoding):
    with pytest.raises(Refusal) as caught:
        read_spec(decode(CLEAN.encode(encoding)), "spec.yaml")
    assert "UTF-8" in caught.value.fix
