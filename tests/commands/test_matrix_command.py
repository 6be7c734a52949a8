import json
import signal
import socket
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.building import ROOT

from cudakiln.formats.spec_file import read_spec
from cudakiln.matrix.plans import slurm_array
from cudakiln.matrix.results import junit, markdown
from cudakiln.matrix.run import whole_spec_text
from cudakiln.model.errors import KilnError, Refusal
from cudakiln.model.matrix import CellResult
from cudakiln.model.spec import Spec
from cudakiln.workflows.matrices import load_matrix

SMALL = "cuda: [11.8, 12.8]\ndriver: [510.85.02, 570.86.15, 580.65.06]\ndefaults: {frameworks: none}\n"
TRICKY = st.lists(st.sampled_from([*" '\"`\\é%#\n|<", "$(id)", "{{ x }}", "\r\n", "#SBATCH -N9"]) | st.text(max_size=3))
TRICKY = TRICKY.map("".join)


@pytest.fixture
def matrix(kiln, tmp_path):
    def run(*words, text=SMALL):
        (tmp_path / "site").mkdir(exist_ok=True)
        (tmp_path / "site/m.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return kiln("matrix", "site/m.yaml", *words)

    return run


def test_the_grid_shows_what_fits_and_why_the_rest_does_not(matrix, tmp_path):
    outcome = matrix()
    assert outcome.code == 0
    assert outcome.stdout.splitlines()[:3] == [
        "                 r510.85.02  r570.86.15  r580.65.06",
        "rocky9-cuda11.8  minor       native      =native",
        "rocky9-cuda12.8  no [1]      native      =native",
    ]
    assert "[1] driver-too-old: CUDA 12.8 needs driver 525.60.13" in outcome.stdout
    assert "Cells: 6. Of these 5 fit. Builds: 3." in outcome.stdout
    assert [path.name for path in tmp_path.rglob("*") if path.is_file()] == ["m.yaml"]


def test_a_file_saved_on_windows_gives_the_same_grid(matrix):
    assert matrix(text=SMALL.replace("\n", "\r\n").replace("cuda", "CUDA").encode("utf-16")) == matrix()


@pytest.mark.slow
def test_the_default_matrix_is_wide_and_all_that_fits_renders(kiln):
    listing = kiln("matrix", "--json").json
    plans = {cell["name"]: cell["plan"] for cell in listing["cells"] if cell["fits"]}
    assert {"rocky8", "rocky9", "ubuntu2204", "ubuntu2404"} <= {plan["base"] for plan in plans.values()}
    assert {"11.8", "12.8", "13.0"} <= {plan["cuda"] for plan in plans.values()}
    assert {"rocky9-cuda11.8-r510.85.02", "ubuntu2204-cuda13.0-r580.65.06", "rocky9-cuda12.8-docker"} <= set(plans)
    assert listing["locks"] == str(Path.cwd() / "matrix.locks")
    assert kiln("matrix", "--render").code == 0
    assert {folder.name for folder in Path("images/recipes").iterdir()} == set(plans)
    for name, plan in plans.items():
        spec = read_spec(Path("images/recipes", name, "spec.yaml").read_text(), name)
        assert (spec.base, spec.cuda, spec.engine) == (plan["base"], plan["cuda"], plan["engine"])
        assert "%post" in Path("images/recipes", name, "image.def").read_text()


def test_an_overlays_matrix_replaces_ours_and_keeps_its_locks(kiln, tmp_path):
    (tmp_path / "site/definitions").mkdir(parents=True)
    (tmp_path / "site/definitions/matrix.yaml").write_text("cuda: 12.8")
    listing = kiln("matrix", "--overlay", "site", "--json").json
    assert (listing["builds"], listing["locks"]) == (1, str(tmp_path / "site/definitions/matrix.locks"))


def test_targets_and_environments_are_found_from_the_matrix_file(matrix, kiln, tmp_path):
    (tmp_path / "site").mkdir()
    (tmp_path / "site/old.txt").write_text("name, driver_version\nTesla V100-SXM2-16GB, 510.85.02\n")
    (tmp_path / "new.txt").write_text("name, driver_version\nNVIDIA H100 PCIe, 580.65.06\n")
    (tmp_path / "site/requirements.txt").write_text("torch\nrich\n")
    assert kiln("target", "new.txt", "--save", "hpc").code == 0
    cells = matrix("--json", text="target: [old.txt, hpc]\ndefaults: {env: requirements.txt}").json["cells"]
    found = [(cell["name"], cell["plan"]["architectures"], list(cell["plan"]["frameworks"])) for cell in cells]
    assert found == [("rocky9-old", ["7.0"], ["torch"]), ("rocky9-hpc", ["9.0"], ["torch"])]


def test_a_cell_shows_its_locks_choice_and_shares_no_build_with_one_that_has_another(matrix, tmp_path):
    text = "driver: [570.86.15, 580.65.06]"
    assert matrix("--json", text=text).json["builds"] == 1
    (tmp_path / "site/m.locks").mkdir()
    (tmp_path / "site/m.locks/rocky9-r580.65.06.lock.yaml").write_text(
        (ROOT / "tests/formats/v1/lock.yaml").read_text().replace("12.8", "12.9")
    )
    listing = matrix("--json", text=text).json
    assert ([cell["plan"]["cuda"] for cell in listing["cells"]], listing["builds"]) == (["12.8", "12.9"], 2)


def test_a_mistake_is_never_taken_for_a_cell_that_does_not_fit(matrix):
    text = "base: [rocky9, roky8]\ncuda: 12.8"
    for words in ((), ("--format", "github")):
        outcome = matrix(*words, text=text)
        assert (outcome.code, "Did you mean rocky8?" in outcome.stderr) == (2, True)
    outcome = matrix("--render", "--json", text=text)
    assert (outcome.code, [cell["status"] for cell in outcome.json["cells"]]) == (1, ["rendered", "failed"])


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("--shard 0/2", "no shard"),
        ("--shard 3/2", "no shard"),
        ("--only rocky9-cuda11.8-r510.85.2", "Did you mean rocky9-cuda11.8-r510.85.02?"),
        ("--build --only *12.8-r510*", "No cell fits"),
        ("--build --jobs 0", "--jobs can't be"),
        ("--build --render", "don't go together"),
        ("--upgrade", "Add --build or --lock"),
        ("--build --locked --upgrade", "--locked forbids"),
        ("--format slurm --shard 1/2", "its own shards"),
    ],
)
def test_flags_that_make_no_sense_are_refused(matrix, words, said):
    outcome = matrix(*words.split())
    assert (outcome.code, said in outcome.stderr) == (2, True)


def test_locked_needs_the_committed_lock_and_a_shard_may_be_empty(matrix):
    outcome = matrix("--build", "--locked", "--shard", "1/3", "--json")
    assert (outcome.code, outcome.json["cells"][0]["error"]["cause"]) == (1, "lock-outdated")
    assert outcome.json["junit"] == "images/m-1-of-3.summary.xml"
    assert matrix("--build", "--shard", "9/9").code == 0


@pytest.mark.slow
def test_a_stopped_matrix_lets_its_builds_clear_up_and_starts_no_more(kiln, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent_registry:
        silent_registry.settimeout(120)
        defaults = {"from": f"docker://127.0.0.1:{silent_registry.getsockname()[1]}/base", "engine": "docker"}
        (tmp_path / "m.yaml").write_text(json.dumps({"cuda": ["11.8", "12.8"], "defaults": defaults}))
        command = [sys.executable, "-m", "cudakiln", "matrix", "m.yaml", "--build"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as run, silent_registry.accept()[0]:
            assert len(list(Path("images/.builds").iterdir())) == 1
            run.terminate()
            said = run.communicate()[1]
    assert (run.returncode, "[1/2]" in said, "[2/2]" in said) == (128 + signal.SIGTERM, True, False)
    assert list(Path("images/.builds").iterdir()) == []


def test_github_gets_one_line_with_a_job_for_each_build(matrix):
    (line,) = matrix("--format", "github").stdout.splitlines()
    jobs = json.loads(line)["include"]
    assert [(job["cuda"], job["driver"]) for job in jobs] == [
        ("11.8", "510.85.02"),
        ("11.8", "570.86.15"),
        ("12.8", "570.86.15"),
    ]
    assert matrix("--format", "github", "--only", jobs[2]["name"]).json == {"include": jobs[2:]}


@pytest.mark.slow
def test_more_jobs_than_github_runs_are_refused(matrix):
    variants = {f"v{place}": {"labels": {"place": place}} for place in range(257)}
    text = json.dumps({"cuda": "12.8", "frameworks": "none", "variant": variants})
    assert matrix("--format", "github", "--json", text=text).json["error"]["cause"] == "input-too-large"


def test_the_job_array_passes_shellcheck_and_hands_on_the_flags(matrix):
    script = matrix("--format", "slurm", "--jobs", "2", "--upgrade-system", "--only", "*", "--output", "a b").stdout
    assert "#SBATCH --array=1-3%2\n" in script
    assert "--build --upgrade-system '--only=*' '--output=a b' --shard \"$SLURM_ARRAY_TASK_ID/3\"" in script
    subprocess.run([Path(sys.executable).with_name("shellcheck"), "-"], input=script, text=True, check=True)


@settings(max_examples=50)
@given(TRICKY)
def test_text_stays_text_in_the_job_array(catalog, text):
    command = ["sh", "-c", 'printf "%s|%s" "$0" "$KEPT"', text]
    try:
        script = slurm_array(1, None, command, "/", {"KEPT": text}, catalog)
    except Refusal:
        assert not text.isprintable()
        return
    assert sum(line.startswith("#SBATCH") for line in script.split("\n")) == 4
    done = subprocess.run(["bash", "-c", script], capture_output=True, env={"SLURM_ARRAY_TASK_ID": "1"}, check=True)
    assert done.stdout.decode() == f"{text}|{text}"


@given(TRICKY)
def test_a_cells_build_gets_its_spec_as_it_was(text):
    spec = Spec(from_image="a.sif", indexes=("https://me:secret@example.org",), commands=(text,), variables={"A": text})
    assert read_spec(whole_spec_text(spec), "spec.yaml") == spec


@given(TRICKY)
def test_no_text_breaks_a_report(text):
    results = [CellResult(text, "failed", error=KilnError("no-space", f"\x1b[31m{text}", text))]
    suite = ElementTree.fromstring(junit(results, text).encode())[0]
    assert (suite.get("failures"), suite.find("*/failure").get("message")[:9]) == ("1", "no-space:")
    rows = [line for line in markdown(results, text).splitlines() if line.startswith("|")]
    assert [row.replace("\\\\", "").replace("\\|", "").count("|") for row in rows] == [5, 5, 5]


def test_standard_input_is_refused_as_it_has_no_folder(catalog):
    with pytest.raises(Refusal, match="locks go beside it"):
        load_matrix("-", catalog)
