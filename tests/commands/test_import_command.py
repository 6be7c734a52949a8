from cudakiln.formats.documents import load_yaml, validate
from cudakiln.model.spec import Spec


def spec_of(outcome):
    return validate(Spec, load_yaml(outcome.stdout, "stdout"), "stdout")


def test_stdout_is_a_spec_and_the_changes_go_to_stderr(kiln, tmp_path):
    (tmp_path / "app").mkdir()
    (tmp_path / "app/env.yml").write_text("dependencies: [python=3.10, cudnn, git, pip: [-r more.txt]]")
    (tmp_path / "app/more.txt").write_text("torch>=2.1\r\njax[cuda12]\r\nflash-attn\r\nrich", encoding="utf-16")
    outcome = kiln("import", "app/env.yml")
    assert spec_of(outcome) == Spec(
        cuda="12",
        python="3.10",
        frameworks=("torch>=2.1", "jax"),
        conda=("git",),
        pip=("rich",),
        compiled=("flash-attn",),
    )
    assert "Left out cudnn" in outcome.stderr
    found = kiln("import", "app/env.yml", "--json").json
    assert (found["frameworks"], found["pip"]) == ({"torch": None, "jax": None}, ["rich", "flash-attn"])


def test_no_framework_is_said_outright(kiln, tmp_path):
    (tmp_path / "requirements.txt").write_text("numpy")
    assert spec_of(kiln("import", "requirements.txt")).frameworks == ("none",)


def test_a_missing_file_is_refused(kiln):
    outcome = kiln("import", "absent.yml", "--json")
    assert (outcome.code, outcome.json["error"]["cause"]) == (2, "file-missing")
