"""No test here gives a task a context that runs anything."""

import functools
import http.server
import json
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml
from invoke import Context, Exit
from packaging.requirements import Requirement
from support.building import ROOT, SHARED_CACHE, SMALL_NAME, SMALL_SPEC, need_program
from support.loopback import serving
from support.registry import registry  # noqa: F401

from cudakiln.host.site import debian_archive
from cudakiln.model.settings import Settings

WORKFLOWS = sorted((ROOT / ".github/workflows").glob("*.yml"))
HOSTED = {"GITHUB_ACTIONS": "true", "RUNNER_ENVIRONMENT": "github-hosted"}
CELL = f"{SMALL_NAME}-r570"


@pytest.fixture
def ci(kiln, monkeypatch, tmp_path):
    """Call a task in an empty folder. It returns the commands that it would have run."""
    monkeypatch.syspath_prepend(ROOT)
    import ci_tasks

    for name in HOSTED:
        monkeypatch.delenv(name, raising=False)
    for name in ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY", "CUDAKILN_MATRIX"):
        monkeypatch.setenv(name, str(tmp_path / name))
    (tmp_path / "CUDAKILN_MATRIX").write_text(json.dumps({"driver": ["510", "570", "580"], "defaults": SMALL_SPEC}))
    (tmp_path / "apparmor_restrict_unprivileged_userns").touch()
    monkeypatch.setattr(ci_tasks, "NAMESPACE_RESTRICTION", tmp_path / "apparmor_restrict_unprivileged_userns")

    def call(name, **flags):
        commands = []

        class Recording(Context):
            def run(self, command, **_):
                commands.append(command)

        ci_tasks.ci[name](Recording(), **flags)
        return commands

    call.tasks = ci_tasks.ci
    return call


def test_the_workflows_pass_actionlint():
    done = subprocess.run([need_program("actionlint"), *WORKFLOWS], cwd=ROOT, capture_output=True, text=True)
    assert (len(WORKFLOWS), done.returncode) == (4, 0), done.stdout + done.stderr


def test_the_workflows_call_tasks_that_exist_and_keep_their_text_out_of_the_shell(ci):
    files = [*WORKFLOWS, ROOT / ".github/actions/setup/action.yml"]
    scripts = [script for file in files for script in re.findall(r"run: (.*)", file.read_text())]
    assert [script for script in scripts if "${{" in script] == []
    calls = re.findall(r'ci\.([\w-]+)((?: --\w+ "\$\w+")*)', "\n".join(scripts))
    assert {name for name, _ in calls} == set(ci.tasks.task_names)
    for name, flags in calls:
        assert set(re.findall(r"--(\w+)", flags)) <= {each.name for each in ci.tasks[name].get_arguments()}


def test_the_headline_build_runs_on_every_push_and_the_scripts_pass_shellcheck():
    workflow = yaml.safe_load((ROOT / ".github/workflows/tests.yml").read_text())
    # YAML reads the key `on` as true.
    assert workflow[True]["push"] is None
    builds = workflow["jobs"]["image"]["strategy"]["matrix"]["include"]
    assert {"base": "rocky9", "cuda": "11.8", "frameworks": ""} in builds
    scripts = [path for path in (ROOT / ".ci").iterdir() if not path.suffix]
    subprocess.run([Path(sys.executable).with_name("shellcheck"), *scripts], check=True)


def test_a_host_that_is_not_debian_is_told_of_its_archive(tmp_path, monkeypatch):
    for folder in ("sources.list.d", "preferences.d"):
        (tmp_path / folder).mkdir()
    (tmp_path / "apt.conf").write_text(f'Dir::Etc "{tmp_path}";')
    monkeypatch.setenv("APT_CONFIG", str(tmp_path / "apt.conf"))
    assert debian_archive(Settings()) is None
    need_program("debootstrap")
    variables = {"PATH": "/usr/sbin:/usr/bin:/bin"}
    subprocess.run([ROOT / ".ci/debian-source", tmp_path], env=variables, check=True)
    assert debian_archive(Settings()).endswith("/debian")
    assert debian_archive(Settings(), security=True).endswith("/debian-security")


def test_only_the_job_that_publishes_may_write_and_it_publishes_only_after_success():
    workflows = [yaml.safe_load(file.read_text()) for file in WORKFLOWS]
    assert all(workflow["permissions"] == {"contents": "read"} for workflow in workflows)
    job, release = [job for workflow in workflows for job in workflow["jobs"].values() if "permissions" in job]
    assert release["permissions"] == {"contents": "write"}
    assert job["permissions"] == {"contents": "read", "packages": "write"}
    steps = {step["run"].split()[1]: step for step in job["steps"] if "run" in step}
    assert list(steps) == ["ci.fits", "ci.build", "ci.publish", "ci.reports"]
    assert not re.search(r"always|cancelled|failure", steps["ci.publish"]["if"])


@pytest.mark.parametrize(
    "variables", [{}, HOSTED | {"GITHUB_ACTIONS": "false"}, HOSTED | {"RUNNER_ENVIRONMENT": "self-hosted"}, HOSTED]
)
def test_only_githubs_own_runners_are_changed(ci, monkeypatch, variables):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    started = [command[:60] for command in ci("free-disk") + ci("allow-namespaces")]
    expected = [
        "sudo rm -rf /usr/local/lib/android /usr/share/dotnet /usr/lo",
        "sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=",
    ]
    assert started == (expected if variables == HOSTED else [])


def test_the_cells_become_the_next_jobs_matrix(ci):
    ci("cells", only="*")
    name, _, value = Path("GITHUB_OUTPUT").read_text().partition("=")
    assert (name, [job["name"] for job in json.loads(value)["include"]]) == ("matrix", [CELL])
    with pytest.raises(Exit):
        ci("cells", only="*-r510")


@pytest.mark.image
def test_a_cell_goes_from_its_lock_to_the_registry(ci, registry, monkeypatch):  # noqa: F811
    monkeypatch.setenv("CUDAKILN_CACHE_DIR", str(SHARED_CACHE))
    with monkeypatch.context() as small, pytest.raises(Exit, match=r"needs about \d\.\d GB, and 2\.0 GB are free"):
        small.setattr("ci_tasks.shutil", SimpleNamespace(disk_usage=lambda _: SimpleNamespace(free=2 * 10**9)))
        ci("fits", cell=CELL)
    ci("fits", cell=CELL)
    with pytest.raises(Exit):
        ci("publish", cell=CELL, repository=f"{registry.address}/Lab/Images")
    ci("build", cell=CELL)
    ci("publish", cell=CELL, repository=f"{registry.address}/Lab/Images")
    assert sorted(registry.request("GET", "lab/images/tags/list").json()["tags"]) == [CELL, f"{SMALL_NAME}-r580"]
    ci("reports")
    assert "1 built, 1 shared." in Path("GITHUB_STEP_SUMMARY").read_text()
    assert {"smoke.json", "lock.yaml", "sbom.json"} <= {file.name for file in Path("reports").glob(f"{CELL}@*/*")}
    shutil.rmtree("images")


def test_the_gpu_job_tests_every_cell_and_fails_if_one_does(ci, monkeypatch):
    Path("CUDAKILN_MATRIX").write_text("cuda: [11.8, 12.8]")
    asked = []
    monkeypatch.setattr("ci_tasks.main", lambda words: asked.append(words) or int(len(asked) == 1))
    with pytest.raises(Exit):
        ci("gpu", cell="*")
    assert [(words[1], words[-1]) for words in asked] == [
        ("--require-gpu", f"images/rocky9-cuda{release}") for release in ("11.8", "12.8")
    ]


@pytest.fixture
def publish_index(tmp_path, monkeypatch):
    """A conda channel and a simple index on loopback, as the site's mirrors."""
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "index")

    def publish(cuda, anchors):
        record = {"name": "cuda-version", "version": cuda, "build": "0", "build_number": 0, "depends": []}
        files = {f"simple/{name}/index.html": text for name, text in anchors.items()}
        files["conda-forge/noarch/repodata.json"] = json.dumps({"packages": {f"cuda-version-{cuda}-0.tar.bz2": record}})
        files["conda-forge/linux-64/repodata.json"] = '{"packages": {}}'
        for name, text in files.items():
            (tmp_path / "index" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "index" / name).write_text(text)

    with serving(handler) as server:
        url = server.url
        (tmp_path / "settings.yaml").write_text(json.dumps({"mirrors": {"conda": url, "pypi": f"{url}/simple"}}))
        monkeypatch.setenv("CUDAKILN_SETTINGS", str(tmp_path / "settings.yaml"))
        yield publish


def test_definitions_trail_only_a_final_release_that_is_newer(ci, publish_index):
    old = {name: f'<a href="{name}-0.1.tar.gz"></a>' for name in ("torch", "jax", "tensorflow", "openmm", "deepspeed")}
    not_final = '<a href="jax-99.0rc1.tar.gz"></a><a href="jax-98.0.tar.gz" data-yanked></a>'
    publish_index("12.8", old | {"jax": old["jax"] + not_final})
    ci("outdated")
    publish_index("99.1", {"torch": old["torch"] + '<a href="torch-99.0-py3-none-any.whl"></a>'})
    with pytest.raises(Exit, match=r"for cuda, torch\.$"):
        ci("outdated")
    assert "| 99.0 | trails |" in Path("GITHUB_STEP_SUMMARY").read_text()
    publish_index("12.8", {"openmm": '<a href="openmm-99.0rc1.tar.gz"></a>'})
    with pytest.raises(Exit, match="no release of openmm"):
        ci("outdated")


def test_every_tool_that_ci_installs_is_pinned_with_no_address():
    pins = [line for line in (ROOT / ".ci/pins.txt").read_text().splitlines() if not line.startswith("#")]
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    needed = {
        Requirement(line).name.lower() for line in project["dependencies"] + project["optional-dependencies"]["dev"]
    }
    assert all(re.fullmatch(r"[a-z0-9-]+==[\w.]+", pin) for pin in pins)
    assert needed <= {pin.partition("==")[0] for pin in pins}
