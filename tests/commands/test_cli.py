import json
import os
import subprocess
import sys

import pytest
from support.building import ROOT

from cudakiln.host.files import MAX_INPUT_BYTES


def test_the_plans_json_keeps_its_contract(kiln):
    plan = kiln("plan", "--json", "--driver", "470.82.01", "--gpu", "K80").json
    assert {
        "name": "rocky9-cuda11.8",
        "base": "rocky9",
        "cuda": "11.8",
        "python": "3.11",
        "compatibility": "minor-version",
    }.items() <= plan.items()
    assert plan["min_driver"] == "470.42.01" and plan["frameworks"]["torch"] == "2.3.1"
    assert all(set(warning) == {"cause", "message"} for warning in plan["warnings"]) and plan["warnings"]


@pytest.mark.parametrize(
    ("words", "fix"),
    [
        (["plan", "--spec", "spek.yaml"], "spec.yaml"),
        (["plan", "--spec", "spec.yaml"], "Did you mean cuda?"),
        (["plan", "--spec", "huge.yaml"], "right file"),
        (["plan", "--cuad", "12.8"], "Did you mean --cuda?"),
        (["plan", "--engine", "dokcer"], "Did you mean docker?"),
        (["biuld"], "Did you mean build?"),
        (["smoke", "absent.sif"], "Check the path"),
        (["smoke", "spec.yaml"], "image.sif"),
        (
            ["build", "--frameworks=none", "--arch", "aarch64" if os.uname().machine == "x86_64" else "x86_64"],
            "cudakiln lock",
        ),
        (["build", "--from", "absent.sif"], "Check the path"),
        (["rollback", "absent"], "--output"),
    ],
)
def test_bad_input_exits_2_with_a_fix(kiln, tmp_path, words, fix):
    (tmp_path / "spec.yaml").write_text("cuad: 12.8\n")
    (tmp_path / "huge.yaml").write_text("#" * (MAX_INPUT_BYTES + 1))
    outcome = kiln(*words, "--json")
    assert outcome.code == 2
    assert set(outcome.json["error"]) == {"cause", "message", "fix"}
    assert fix in outcome.json["error"]["fix"]
    assert len([line for line in outcome.stderr.splitlines() if not line.startswith("Passed over")]) == 2


def test_a_flag_wins_over_the_spec_and_paths_are_the_specs_own(kiln, tmp_path):
    (tmp_path / "project").mkdir()
    (tmp_path / "project/requirements.txt").write_text("torch==2.4.1\ntqdm\n")
    (tmp_path / "project/spec.yaml").write_text("cuda: 12.1\nbase: rocky8\nenv: requirements.txt\n")
    plan = kiln("plan", "--spec", "project/spec.yaml", "--base", "debian12", "--json").json
    assert (plan["name"], plan["frameworks"]) == ("debian12-cuda12.1", {"torch": "2.4.1"})


def test_the_rendered_spec_plans_the_same_image(kiln, tmp_path):
    (tmp_path / "smi.txt").write_text("name, driver_version\nNVIDIA H100 80GB HBM3, 520.61.05\n")
    first = kiln("render", "--target", "smi.txt", "--json").json
    again = kiln("render", "--spec", f"{first['folder']}/spec.yaml", "--json").json
    assert first | {"reasons": None} == again | {"reasons": None}


def test_an_overlay_adds_a_base_and_a_release_with_no_python(kiln, tmp_path):
    definitions = tmp_path / "site/definitions"
    definitions.mkdir(parents=True)
    (definitions / "bases.yaml").write_text(
        "rocky10: {image: 'rockylinux/rockylinux:10', manager: dnf, glibc: 2.39, gcc: 14, gcc_path: '/usr/bin/{}',\n"
        "  packages: {base: [gcc-c++], libaio: [libaio-ten], infiniband: [libibverbs]}}\n"
    )
    (definitions / "cuda.yaml").write_text(
        "releases:\n  13.10: {driver: 650.10, gcc: 16, oldest: 7.5, newest: 12.1, sources: [nvidia]}\n"
    )
    assert kiln("render", "--overlay", "site", "--base", "rocky10", "--cuda", "13.10").code == 0
    folder = tmp_path / "images/recipes/rocky10-cuda13.10"
    assert "From: rockylinux/rockylinux:10" in (folder / "image.def").read_text()
    assert "libaio-ten" in (folder / "layers/libaio.sh").read_text()
    too_new = kiln("plan", "--overlay", "site", "--base", "rocky10", "--cuda", "12.1", "--json")
    assert too_new.json["error"]["cause"] == "host-compiler-unsupported"


def invoke(*words, cwd):
    return subprocess.run([sys.executable, "-m", "invoke", "-r", ROOT, *words], cwd=cwd, capture_output=True, text=True)


def test_invoke_takes_the_same_flags_and_gives_the_same_status(tmp_path):
    done = invoke(
        "plan", "--json", "--gpu", "A100", "--gpu", "H100", "--from", "docker://example.org/base:9", cwd=tmp_path
    )
    assert json.loads(done.stdout)["architectures"] == ["8.0", "9.0"]
    refused = invoke("plan", "--cuda", "11.10", cwd=tmp_path)
    assert refused.returncode == 2 and "'11.10'" in refused.stderr


def test_planning_imports_nothing_heavy(tmp_path):
    script = "import sys; from cudakiln.cli import main; main(['render']); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True
    ).stdout
    assert not {"pydantic", "requests", "docker", "rattler", "rich", "elftools", "spython"} & set(loaded.split())
