"""What `submit` freezes, how a job's results get back, and what a scheduler's answers mean. None needs an image."""

import subprocess
import sys
from pathlib import Path

import pytest
from support.projects import committed, write

from cudakiln.cluster.queues import QUEUES, job_in
from cudakiln.render.submitted import count_tasks, outer_script, recovery_code
from cudakiln.sources.frozen_code import FrozenCode

CODE = [
    "sweeps/a.yaml",
    "train.py",
    "run.sh",
    "local.yaml",
    "configs/a/b.json",
    "lab/__init__.py",
    "lab/data/x.bpe",
    "data/prepare.py",
]
NOT_CODE = ["data/set.json", "data/a.yaml", "metrics.json", "runs1/config.yaml", "runs1/model.pt", "lab/last.ckpt"]
NOT_CODE += [
    "slurm-1.out",
    "wandb/run/code/train.py",
    "env/pyvenv.cfg",
    "env/a.py",
    "ignored/a.py",
    ".env",
    ".ssh/a.sh",
]


@pytest.mark.parametrize("has_git", [True, False])
def test_code_is_frozen_and_data_results_and_credentials_are_not(tmp_path, has_git):
    project = write(
        tmp_path / "p", {".gitignore": "ignored/\nlocal.yaml\n", "prompts/a.txt": "", "data/tracked.csv": ""}
    )
    if has_git:
        committed(write(project, {".env": ""}))
    write(project, dict.fromkeys([*CODE, *NOT_CODE], ""))
    frozen = FrozenCode.of(project, [write(tmp_path / "tool", {"tool.py": ""})])
    tracked = [".gitignore", "prompts/a.txt"] if has_git else []
    assert {name[2:] for name in frozen.files} == {*CODE, *tracked, ".cudakiln-beside/tool/tool.py"}


def prepared(tmp_path, catalog, script):
    """The script starts among the frozen code, as it would in the image."""
    project = write(
        tmp_path / "it's $(a) p", {"train.py": "1", "sub/notes.yaml": "1", "old.txt": "1", "kept.yaml": "1"}
    )
    job = project / ".cudakiln/jobs/1"
    job.mkdir(parents=True)
    FrozenCode.of(project).write(job)
    script = f'#!/bin/bash\ncd "${{0%/*}}/code-0"; project=../../../..\n{script}'
    write(job, {"script.sh": script, "submitted.sh": outer_script(script, "slurm", job, project, 1, catalog)})
    return project, job


def contents(project):
    files = (each for each in project.rglob("*") if not each.is_dir() and ".cudakiln" not in each.parts)
    return {str(each.relative_to(project)): each.read_text() for each in files}


def test_all_that_a_job_writes_reaches_the_project_and_nothing_there_is_lost(tmp_path, catalog):
    script = """echo -n job | tee new 'sub/a b' sub/notes.yaml kept.yaml both > replacing; mv replacing old.txt
    echo -n user | tee $project/both $project/kept.yaml > $project/train.py; exit 3"""
    project, job = prepared(tmp_path, catalog, script)
    subprocess.run(["touch", "-d", "1 hour ago", project / "old.txt"], check=True)
    done = subprocess.run(["bash", job / "submitted.sh"], capture_output=True, text=True)
    assert done.returncode == 3 and (job / "status-0").read_text() == "3\n" and done.stderr.count("Both are kept") == 2
    written = ["new", "sub/a b", "sub/notes.yaml", "kept.yaml", "both", "old.txt"]
    theirs = ["both.~1~", "kept.yaml.~1~", "train.py"]
    assert contents(project) == dict.fromkeys(written, "job") | dict.fromkeys(theirs, "user")
    assert not (job / "code-0").exists()


def test_the_results_of_a_job_whose_node_failed_are_moved_later(tmp_path, catalog):
    project, job = prepared(tmp_path, catalog, "mkdir out; echo -n job > out/a; kill -9 0")
    subprocess.run(["bash", job / "submitted.sh"], start_new_session=True)
    assert "out/a" not in contents(project)
    subprocess.run(["bash", "-c", recovery_code(job, project, catalog)], check=True)
    assert contents(project)["out/a"] == "job" and not (job / "code-0").exists()


@pytest.mark.parametrize("scheduler", list(QUEUES))
def test_the_outer_script_passes_shellcheck(catalog, scheduler):
    script = outer_script("#!/bin/bash\n", scheduler, Path("/a b/job"), Path("/a b"), 2, catalog)
    checked = subprocess.run(
        [Path(sys.executable).with_name("shellcheck"), "-"], input=script, capture_output=True, text=True
    )
    assert checked.stdout == ""


def test_the_schedulers_answers():
    slurm = "7 COMPLETED\n8 FAILED\n8 PENDING\n9_1|COMPLETED\n9_2|CANCELLED by 1000\n70 RUNNING\n"
    assert list(QUEUES["slurm"].states(slurm, list("7896")).values()) == ["completed", "pending", "cancelled", "ended"]
    pbs = "Job Id: 1.s\n job_state = Q\nJob Id: 2[].s\n job_state = B\nJob Id: 3.s\n job_state = F\n Exit_status = -29"
    assert list(QUEUES["pbs"].states(pbs, ["1.s", "2[].s", "3.s"]).values()) == ["pending", "running", "failed"]
    assert [job_in(text) for text in ("Budget: 12\n34;north\n", "5[].pbs-01.site\n", "denied")] == [
        "34",
        "5[].pbs-01.site",
        None,
    ]
    assert [count_tasks(each) for each in (None, "0-9%2", "1,4,7-11:2")] == [1, 10, 5]


def test_a_slip_is_refused_before_any_build(kiln, monkeypatch, tmp_path):
    write(tmp_path, {"cudakiln.yaml": "version: 3\n"})
    monkeypatch.setenv("PATH", "")
    for words, said in (
        (["submit"], "needs one command"),
        (["submit", "true"], "no sbatch"),
        (["submit", "--format=htcondor", "true"], "job --format htcondor"),
        (["jobs", "--cancel=1"], "no jobs"),
        (["target", "--ssh=north"], "--save NAME"),
        (["target", "--ssh=-oProxyCommand=x", "--save=a"], "after `ssh`"),
    ):
        refused = kiln(*words)
        assert refused.code == 2 and said in refused.stderr
