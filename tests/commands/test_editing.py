"""`add`, `remove` and `diff`."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.building import ROOT, cudakiln

from cudakiln.formats.saved_text import as_saved
from cudakiln.formats.spec_edits import items_of, with_item
from cudakiln.formats.spec_file import read_lock
from cudakiln.formats.text import decode
from cudakiln.model.errors import Refusal
from cudakiln.workflows.draft import Draft

BLOCK = """\
# The lab's image.
python: 3.10   # not 3.1
pip:
    - tqdm>=4   # bars
    # For plots.
    - 'matplotlib'

# What apt installs.
system-packages: [jq]
"""
ENTRY = "version: 3\npip:\n  - package: mmcv\n    prebuilt: false\n# The end.\n"
SMALL = """\
version: 3
name: lab
base: debian12
cuda: 12.8
toolkit: minimal
frameworks: [none]
"""


@pytest.mark.parametrize(
    ("text", "action", "package", "key", "expected"),
    [
        (BLOCK, "add", "rich", None, BLOCK.replace("lib'\n", "lib'\n    - rich\n")),
        (BLOCK, "add", "TQDM[a,b]==5", None, BLOCK.replace("tqdm>=4", '"TQDM[a,b]==5"')),
        (BLOCK, "add", "g++", "system_packages", BLOCK.replace("[jq]", "[jq, g++]")),
        (BLOCK, "add", "tqdm", "conda", BLOCK.replace("    - tqdm>=4   # bars\n", "") + "conda:\n  - tqdm\n"),
        (BLOCK, "remove", "Matplotlib", None, BLOCK.replace("    - 'matplotlib'\n", "")),
        (BLOCK, "remove", "jq", None, BLOCK.replace("[jq]", "[]")),
        ("conda: [numpy=1.26]\n", "add", "numpy=2", None, "conda: [numpy=2]\n"),
        ("pip: tqdm  # one\n", "add", "rich", None, 'pip: ["tqdm", rich]  # one\n'),
        ("pip:  # none yet\nname: a", "add", "rich", None, "pip: [rich]  # none yet\nname: a\n"),
        ("pip: [\n  a,  # first\n]\n", "add", "b", None, "pip: [\n  a,  # first\n  b,\n]\n"),
        ('{"name": "a"}', "add", "rich", None, '{"name": "a", "pip": ["rich"]}\n'),
        ("frameworks: [none]\n", "add", "torch==2.8.0", None, "frameworks: [torch==2.8.0]\n"),
        ("frameworks: [torch==2.4.1, jax]\n", "add", "torch", None, "frameworks: [jax, torch]\n"),
        ("frameworks: torch,jax\n", "remove", "pytorch", None, "frameworks: [jax]\n"),
        ("frameworks: [jax]\n", "remove", "jax", None, "frameworks: [none]\n"),
        (ENTRY, "add", "six", None, ENTRY.replace("false\n", "false\n  - six\n")),
        (ENTRY, "add", "mmcv==2.1", None, ENTRY.replace("mmcv", "mmcv==2.1")),
        (ENTRY, "remove", "mmcv", None, "version: 3\npip:\n# The end.\n"),
    ],
    ids=range(18),
)
def test_an_edit_changes_nothing_else(catalog, text, action, package, key, expected):
    draft = Draft(text, "spec", catalog)
    getattr(draft, action)(package, key)
    assert draft.text == expected


def test_removing_one_of_the_usual_frameworks_lists_the_rest(catalog):
    draft = Draft("name: a\n", "spec", catalog)
    draft.remove("tensorflow", None)
    assert items_of(draft.text, "frameworks", "spec") == ["torch", "jax", "openmm", "deepspeed"]


@given(
    st.sampled_from([BLOCK, "pip: []", "  name: a\n", '{"pip": ["a",\n "b"]}', "pip:\n- a\n- b", "PIP: a"]),
    st.lists(st.tuples(st.integers(0, 3), st.none() | st.sampled_from(["b", "a: 'b' #c", "null", "é", "*x", "[y]"]))),
)
def test_any_edits_give_the_list_that_was_asked_for(text, edits):
    wanted, comments = items_of(text, "pip", "spec"), [line for line in text.splitlines() if line.lstrip()[:1] == "#"]
    for index, item in edits:
        index = min(index, len(wanted))
        if item is not None or index < len(wanted):
            wanted[index : index + 1] = [] if item is None else [item]
            text = with_item(text, "pip", index, item, "spec")
    assert items_of(text, "pip", "spec") == wanted
    assert set(comments) <= set(text.splitlines())


def test_a_list_that_another_key_shares_is_not_edited():
    with pytest.raises(Refusal, match="alias"):
        with_item("pip: &both [a]\nconda: *both\n", "pip", 1, "b", "spec")


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("encoding", "comment"),
    [
        *((encoding, "für\xa0日本") for encoding in ("utf-8", "utf-8-sig", "utf-16")),
        *(("cp1252", "für € café"), ("shift_jis", "表の設定"), ("gbk", "训练环境"), ("cp1251", "Настройки")),
    ],
)
def test_a_file_keeps_its_bytes_but_for_the_change(catalog, encoding, comment, line_end):
    def saved(packages):
        return f"# {comment}\npip: [{packages}]  # {comment}\nname: a # {comment}".replace("\n", line_end).encode(
            encoding
        )

    draft = Draft(decode(saved("six")), "spec", catalog)
    draft.add("tqdm", None)
    assert as_saved(draft.text, saved("six")) == saved("six, tqdm")


def test_a_build_that_fails_writes_nothing(kiln):
    Path("cudakiln.yaml").write_text(SMALL)
    before = Path("cudakiln.yaml").stat()
    assert kiln("add", "tqdm", "--offline").code == 2
    assert (Path("cudakiln.yaml").stat().st_mtime_ns, Path("cudakiln.yaml").read_text()) == (before.st_mtime_ns, SMALL)
    assert not Path("cudakiln.lock.yaml").exists()


@pytest.mark.parametrize(
    ("spec", "words", "fix"),
    [
        ("name: a", ["add", "tqdm"], "cudakiln init"),
        ("version: 2\npip: [tqdm]", ["remove", "tqmd"], "Did you mean tqdm?"),
        ("version: 2\nenv: .", ["remove", "tqdm"], "project's own file"),
        ("version: 2", ["add", "a", "--conda", "--system"], "one of"),
        ("version: 2\npipp: [a]", ["add", "a"], "Did you mean pip?"),
        ("version: 2", ["add", "a\nb"], "Give a name"),
    ],
)
def test_a_refusal_leaves_the_spec(kiln, spec, words, fix):
    Path("spec.yaml").write_text(spec)
    outcome = kiln(*words, "--json")
    assert outcome.code == 2 and fix in outcome.json["error"]["fix"]
    assert Path("spec.yaml").read_text() == spec


def test_two_locks_are_compared(kiln):
    old = ROOT / "tests/formats/v1/lock.yaml"
    assert kiln("diff", old, old).stdout.endswith("No package changed.\n")
    first = read_lock(old.read_text(), "lock").installed[0]
    Path("new.lock").write_text(old.read_text().replace(first.sha256, "0" * 64), "utf-16")
    changes = kiln("diff", old, "new.lock", "--json").json["changes"]
    assert changes == {"packages": [f"~ {first.name} {first.version}, another build"]}
    assert "Give two" in kiln("diff", old).stderr


@pytest.mark.image
@pytest.mark.full
def test_add_diff_and_remove_as_a_user_would(tmp_path):
    spec, lock = tmp_path / "cudakiln.yaml", tmp_path / "cudakiln.lock.yaml"
    spec.write_text(SMALL)

    def state():
        return spec.read_bytes(), lock.read_bytes(), (tmp_path / "images/lab").resolve()

    def imports(module):
        return cudakiln("run", "python", "-c", f"import {module}", cwd=tmp_path, check=False).returncode == 0

    cudakiln("add", "six==1.16.0", cwd=tmp_path)
    assert "No build before" in cudakiln("diff", cwd=tmp_path, check=False).stderr
    first = state()
    cudakiln("add", "six==1.17.0", "idna==3.10", cwd=tmp_path)
    assert imports("idna") and spec.read_text() == SMALL + "pip:\n  - six==1.17.0\n  - idna==3.10\n"
    changes = json.loads(cudakiln("diff", "--json", cwd=tmp_path).stdout)["changes"]
    assert changes["packages"] == ["+ idna 3.10", "~ six 1.16.0 -> 1.17.0"]
    assert changes["spec"] == ["- pip: six==1.16.0", "+ pip: six==1.17.0", "+ pip: idna==3.10"]
    (tmp_path / "old.sif").hardlink_to(first[2] / "image.sif")
    assert "+ idna 3.10" in cudakiln("diff", "old.sif", lock, cwd=tmp_path).stdout

    # One fails in the solver, and one in a step of the build.
    before = state()
    for words in (["idna==0.0.0.1"], ["--system", "cudakiln-has-no-such-package"]):
        assert cudakiln("add", *words, cwd=tmp_path, check=False).returncode != 0
        assert state() == before
    cudakiln("remove", "idna", cwd=tmp_path)
    assert not imports("idna") and "idna" not in spec.read_text() + lock.read_text()
    assert not json.loads(cudakiln("build", "--locked", "--json", cwd=tmp_path).stdout)["built"]


@pytest.mark.image
def test_add_keeps_the_last_builds_target_and_what_the_user_edits_meanwhile(tmp_path):
    real, smi = tmp_path / "real.yaml", tmp_path / "smi.txt"
    real.write_text(SMALL)
    (tmp_path / "cudakiln.yaml").symlink_to(real)
    smi.write_text("NVIDIA H100 PCIe, 570.86.15")
    cudakiln("build", "--target", smi, "--no-smoke", cwd=tmp_path)
    smi.unlink()

    def add_while(action, package):
        command = [sys.executable, "-m", "cudakiln", "add", package, "--no-smoke"]
        with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
            assert any(line.startswith("Building") for line in process.stderr)
            action(process)
            process.communicate()
        return process.returncode

    assert add_while(lambda process: process.send_signal(signal.SIGHUP), "six") == 128 + signal.SIGHUP
    assert real.read_text() == SMALL
    assert add_while(lambda _: real.write_text(f"# first\n{SMALL}"), "six==0.0.0.1") == 2
    assert real.read_text() == f"# first\n{SMALL}"
    assert add_while(lambda _: real.write_text(f"# second\n{SMALL}"), "six") == 0
    assert real.read_text() == f"# second\n{SMALL}pip:\n  - six\n"
    assert (tmp_path / "cudakiln.yaml").is_symlink()
    assert json.loads((tmp_path / "images/lab/build.json").read_text())["architectures"] == ["9.0"]
