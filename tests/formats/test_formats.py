"""What a release wrote must open in every later one. A new version gets a folder; never edit a released one."""

import json
import runpy
import shutil
from pathlib import Path

import jsonschema
import pytest
import yaml
from support.building import ROOT, SMALL_SPEC

from cudakiln.formats.documents import load_yaml, validate
from cudakiln.formats.spec_file import read_lock, read_spec, spec_text
from cudakiln.model.spec import Entry, Spec

# Written by the commits 3764bf3 and afb515d.
V1, V2 = Path(__file__).with_name("v1"), Path(__file__).with_name("v2")
SCHEMAS = runpy.run_path(str(ROOT / "scripts/schemas.py"))


def test_a_stored_spec_with_every_key_plans(kiln):
    plan = kiln("plan", "--spec", V1 / "spec.yaml", "--json").json
    assert (plan["name"], plan["python"], plan["architectures"]) == ("sample", "3.10", ["8.0", "9.0"])


def test_a_stored_target_plans(kiln):
    plan = kiln("plan", "--target", V1 / "target.yaml", "--json").json
    assert (plan["cuda"], plan["compression"], plan["architectures"]) == ("11.8", "gzip", ["7.0", "8.0"])


def test_a_stored_lock_still_satisfies_its_spec(kiln, tmp_path):
    (tmp_path / "spec.yaml").write_text(json.dumps(SMALL_SPEC))
    shutil.copy(V1 / "lock.yaml", tmp_path)
    outcome = kiln("lock", "--spec", "spec.yaml", "--locked", "--offline", "--json")
    assert len(outcome.json["packages"]) == (V1 / "lock.yaml").read_text().count("sha256: ")


# What v1/project.lock.yaml and v1/flags.lock.yaml were made from.
PROJECT = {
    "spec.yaml": json.dumps(SMALL_SPEC | {"env": "pyproject.toml", "pip": ["./mine"]}),
    "pyproject.toml": '[project]\nname = "lab"\nrequires-python = ">=3.9,<3.12"\ndependencies = ["six", "mine"]\n'
    'optional-dependencies = {gpu = ["idna"]}\n'
    '[tool.uv]\nconstraint-dependencies = ["six<1.16"]\nsources = {mine = {path = "mine"}}\n',
    "mine/pyproject.toml": '[project]\nname = "mine"\nversion = "1"\n[tool.setuptools]\npy-modules = []\n',
    "mine/images/logo.svg": "<svg/>",
}


@pytest.fixture
def project(tmp_path):
    for name, text in PROJECT.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    return tmp_path


def without_its_constraint(project):
    """The first release passed over it, and locked a six that it forbids."""
    (project / "pyproject.toml").write_text(PROJECT["pyproject.toml"].replace('"six<1.16"', ""))


def test_a_first_spec_keeps_its_guessed_extras_and_its_lock(kiln, project):
    shutil.copy(V1 / "project.lock.yaml", project / "lock.yaml")
    refused = kiln("lock", "--spec", "spec.yaml", "--locked", "--offline")
    assert "six<1.16 is asked for, and the lock has 1.17.0" in refused.stderr
    without_its_constraint(project)
    outcome = kiln("lock", "--spec", "spec.yaml", "--locked", "--offline", "--json")
    assert "guesses `extra: [gpu]`" in outcome.stderr
    assert {"idna", "mine", "six"} <= {each["name"] for each in outcome.json["packages"]}
    assert (project / "lock.yaml").read_bytes() == (V1 / "project.lock.yaml").read_bytes()


@pytest.mark.network
def test_a_first_lock_keeps_every_version_that_still_answers(kiln, project):
    shutil.copy(V1 / "project.lock.yaml", project / "lock.yaml")
    assert "Changed:\n  ~ six 1.17.0 -> 1.15.0\n" in kiln("lock", "--spec", "spec.yaml").stderr
    before, after = (read_lock(path.read_text(), "lock") for path in (V1 / "project.lock.yaml", project / "lock.yaml"))
    assert {each.name for each in set(before.without_code().installed) ^ set(after.installed)} == {"six"}


def test_a_lock_that_flags_made_passes_locked(kiln, project):
    (project / "pyproject.toml").write_text(
        PROJECT["pyproject.toml"].partition("[tool.uv]")[0].replace(', "mine"]', "]")
    )
    (project / "out/recipes/lab").mkdir(parents=True)
    shutil.copy(V1 / "flags.lock.yaml", project / "out/recipes/lab/lock.yaml")
    flags = ("lock", "--base=debian12", "--cuda=12.8", "--toolkit=minimal", "--name=lab", "--output=out")
    flags += ("--env=pyproject.toml", "--extra=gpu", "--locked", "--offline")
    assert kiln(*flags).code == 0
    (project / "pyproject.toml").write_text((project / "pyproject.toml").read_text().replace("idna", "rich"))
    assert "rich is asked for, and is not in the lock" in kiln(*flags).stderr


@pytest.fixture
def second_project(tmp_path):
    """What v2/project.yaml and its lock were made from."""
    (tmp_path / "src/lab").mkdir(parents=True)
    (tmp_path / "src/lab/__init__.py").touch()
    (tmp_path / "pyproject.toml").write_text(
        '[build-system]\nrequires = ["setuptools"]\n[project]\nname = "lab"\nversion = "1"\n'
        'dependencies = ["six", "requests[socks]"]\n'
    )
    shutil.copy(V2 / "project.yaml", tmp_path / "cudakiln.yaml")
    shutil.copy(V2 / "project.lock.yaml", tmp_path / "cudakiln.lock.yaml")
    return tmp_path


def test_a_second_spec_and_its_lock_pass_locked(kiln, second_project):
    outcome = kiln("lock", "--locked", "--offline", "--json")
    assert len(outcome.json["packages"]) == (V2 / "project.lock.yaml").read_text().count("sha256: ")
    assert (second_project / "cudakiln.lock.yaml").read_bytes() == (V2 / "project.lock.yaml").read_bytes()


@pytest.mark.network
def test_a_lock_with_no_request_is_held_to_extras_and_gains_its_request(kiln, second_project):
    pyproject = second_project / "pyproject.toml"
    text = pyproject.read_text()
    pyproject.write_text(text.replace("socks", "socks,use-chardet-on-py3"))
    assert "needs chardet, which is not in the lock" in kiln("lock", "--locked").stderr
    pyproject.write_text(text)
    assert "No package changed" in kiln("lock").stderr
    lock = read_lock((second_project / "cudakiln.lock.yaml").read_text(), "lock")
    assert lock.asked.pip == ("lab from project", "requests[socks]", "six")


@pytest.mark.parametrize("path", [V1 / "spec.yaml", V2 / "spec.yaml", V2 / "imported.yaml", V2 / "project.yaml"])
def test_a_stored_spec_loses_no_key_and_reads_back_in_the_newest_version(path):
    spec = read_spec(path.read_text(), "stored")
    written = yaml.safe_load(spec_text(spec))
    defaults = [key for key, value in vars(spec).items() if value == getattr(Spec(), key)]
    assert set(yaml.safe_load(path.read_text())) - set(written) <= {"moved_pins", *defaults}
    assert (written["version"], read_spec(spec_text(spec), "written")) == (3, spec)


def test_the_importers_notes_become_keys_of_their_entries():
    spec = read_spec((V2 / "imported.yaml").read_text(), "stored")
    assert spec.pip == (Entry("timm==0.9.*", tested="0.9.2"), "six", "requests[socks]", Entry("lab @ .", project=True))


def test_compiled_insists_on_compiling_only_in_version_1():
    specs = [read_spec(f"{version}compiled: [flash-attn]", "spec") for version in ("", "version: 1\n", "version: 2\n")]
    assert [spec.requirements().compiled[0].may_be_prebuilt for spec in specs] == [False, False, True]


def test_a_stored_target_with_partitions_plans(kiln):
    assert kiln("plan", "--target", V2 / "target.yaml", "--json").json["architectures"] == ["8.0", "9.0"]


def test_a_stored_matrix_plans(kiln):
    outcome = kiln("matrix", V1 / "matrix.yaml", "--format", "github")
    assert len(outcome.json["include"]) == 4


def test_stored_settings_open():
    settings = validate(SCHEMAS["MODELS"]["settings"], load_yaml((V1 / "settings.yaml").read_text(), "v1"), "v1")
    assert (settings.keep_builds, settings.login_for("https://mirror.example.org/simple").username) == (5, "reader")


@pytest.mark.parametrize("release", [V1, V2])
def test_a_stored_build_is_listed(kiln, tmp_path, release):
    folder = tmp_path / "images/.builds/old@20261225-040852-92b4"
    folder.mkdir(parents=True)
    shutil.copy(release / "build.json", folder)
    assert "525.60.13" in kiln("list", "--all").stdout


@pytest.mark.parametrize(
    "words",
    [
        ("plan", "--spec", "new.yaml"),
        ("plan", "--target", "new.yaml"),
        ("matrix", "new.yaml"),
        ("lock", "--spec", "spec.yaml"),
    ],
)
def test_a_file_from_a_newer_version_says_so(kiln, tmp_path, words):
    (tmp_path / "spec.yaml").write_text(json.dumps(SMALL_SPEC))
    for name in ("new.yaml", "lock.yaml"):
        (tmp_path / name).write_text("version: 99\ndriver: 535.104.05\nhologram: yes\n")
    outcome = kiln(*words, "--json")
    assert (outcome.code, outcome.json["error"]["cause"]) == (2, "format-too-new")


@pytest.mark.parametrize("name", SCHEMAS["MODELS"])
def test_a_published_schema_is_current_and_tells_good_from_bad(name):
    text = (ROOT / f"schemas/{name}.schema.json").read_text()
    assert text == SCHEMAS["schema_text"](name), "run scripts/generate.py"
    sample = yaml.safe_load((V1 / f"{name}.yaml").read_text())
    jsonschema.validate(sample, json.loads(text))
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(sample | {"misspelt": 1}, json.loads(text))


@pytest.mark.parametrize(
    "wrong", [{"defaults": {"pipp": []}}, {"include": [{"cudda": 12}]}, {"variant": {"a": {"b": 1}}}]
)
def test_the_matrixs_schema_knows_the_specs_keys(wrong):
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(wrong, json.loads((ROOT / "schemas/matrix.schema.json").read_text()))
