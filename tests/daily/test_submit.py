"""`submit` and `jobs` under a real Slurm: on its login node, and from elsewhere through a real sshd."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time

import pytest
from support import stand_ins
from support.building import cudakiln, cudakiln_environment
from support.projects import SPEC, committed, edit, pyproject, write
from support.slurm import start_slurm
from support.ssh import start_sshd

from cudakiln.host.claims import is_claimed

pytestmark = pytest.mark.image

TRAIN = """import os, pathlib, sys, time, lab
read = [open(name).read() for name in ("configs/run.yaml", "data/set.txt")]
print("result", lab.LR, *read, "script-1", os.getcwd(), flush=True)
os.makedirs("out/deep", exist_ok=True)
pathlib.Path("out/deep/model.pt").write_text(str(lab.LR))
while "wait" in sys.argv and not os.path.exists("data/go"):
    time.sleep(0.1)
if "fail" in sys.argv:
    print("RuntimeError: CUDA error: no kernel image is available for execution on the device", file=sys.stderr)
    sys.exit(7)
"""
FILES = {"cudakiln.yaml": SPEC, "pyproject.toml": pyproject("lab"), "src/lab/__init__.py": "LR = 1\n"}
FILES |= {"train.py": TRAIN, "configs/run.yaml": "config-1"}
SMALL = ("--gpus-per-node=0", "--no-preflight")


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = committed(write(tmp_path_factory.mktemp("submit") / "lab", FILES))
    cudakiln("build", "--no-smoke", cwd=folder)
    return folder


@pytest.fixture
def lab(built, tmp_path):
    """A copy of the project, with its image."""
    folder = tmp_path / "my lab"
    shutil.copytree(
        built,
        folder,
        symlinks=True,
        copy_function=lambda *both: (os.link if both[0].endswith(".sif") else shutil.copy2)(*both),
    )
    return write(folder, {"data/set.txt": "data-1", ".env": "HF_TOKEN=private"})


def on_login_node(slurm, lab, *words):
    return slurm.run(sys.executable, "-m", "cudakiln", *words, cwd=lab, env=cudakiln_environment())


def edit_everything(lab):
    edit(lab / "src/lab/__init__.py", "2", "3")
    edit(lab / "train.py", "script-1", "script-2")
    (lab / "configs/run.yaml").unlink()


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def test_a_job_runs_the_code_as_it_was_submitted_on_the_data_as_it_is(slurm, lab):
    edit(lab / "src/lab/__init__.py", "1", "2")
    submitted = on_login_node(slurm, lab, "submit", *SMALL, "--directive=hold", "--detach", "--", "python", "train.py")
    number = submitted.stdout.strip()
    assert number.isdigit() and "Building" not in submitted.stderr, submitted.stderr
    edit_everything(lab)
    write(lab, {"data/set.txt": "data-2"})
    (job,) = json.loads(on_login_node(slurm, lab, "jobs", "--json").stdout)["jobs"]
    assert (job["id"], job["state"], job["image"]) == (number, "pending", (lab / "images/lab").resolve().name)
    assert job["commit"].endswith("-dirty") and len(job["code"]) == len(job["lock"]) == 64
    assert is_claimed((lab / "images/lab").resolve())
    slurm.run("scontrol", "release", number)
    followed = on_login_node(slurm, lab, "jobs", "--follow", number)
    assert followed.stdout == f"result 2 config-1 data-2 script-1 {lab}\n" == (lab / f"slurm-{number}.out").read_text()
    assert followed.returncode == 0 and not (lab / "out").is_symlink()
    assert (lab / "out/deep/model.pt").read_text() == "2" and not list(lab.glob(".cudakiln/jobs/*/code-*"))
    assert "script-2" in (lab / "train.py").read_text() and not (lab / "configs/run.yaml").exists()
    assert not is_claimed((lab / "images/lab").resolve())


def test_a_failing_job_ends_with_its_cause_and_its_status(slurm, lab):
    failed = on_login_node(slurm, lab, "submit", *SMALL, "python", "train.py", "fail")
    assert failed.returncode == 7 and "cause:    gpu-arch-unsupported" in failed.stderr, failed.stderr
    assert "failed (7)" in on_login_node(slurm, lab, "jobs").stdout
    refused = on_login_node(slurm, lab, "submit", *SMALL, "--partition=absent", "true")
    assert refused.returncode == 2 and "invalid partition" in refused.stderr
    assert len(list(lab.glob(".cudakiln/jobs/*"))) == 1


@pytest.mark.full
def test_ctrl_c_leaves_the_job_alone_and_a_cancelled_one_keeps_its_results(slurm, lab):
    words = [*slurm.enter, sys.executable, "-m", "cudakiln", "submit", *SMALL, "python", "train.py", "wait"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "start_new_session": True}
    # A shell that starts the tests in the background hands on an ignored SIGINT.
    words = ["env", "--default-signal=INT", *words]
    with subprocess.Popen(words, cwd=lab, env=cudakiln_environment(**slurm.variables), **pipes) as child:
        assert child.stdout.readline().startswith("result 1 ")
        os.killpg(child.pid, signal.SIGINT)
        assert "goes on" in child.communicate()[1] and child.returncode == 130
    assert slurm.run("squeue", "-ho%T").stdout == "RUNNING\n"
    # While it runs.
    wait_until((lab / "out/deep/model.pt").exists)
    assert "is cancelled" in on_login_node(slurm, lab, "jobs", "--cancel", "last").stderr
    followed = on_login_node(slurm, lab, "jobs", "--follow", "last")
    assert followed.returncode and ": cancelled" in followed.stderr
    assert (lab / "out/deep/model.pt").read_text() == "1" and not (lab / "out").is_symlink()


@pytest.mark.full
def test_an_array_from_a_folder_below_with_a_venv_loses_no_tasks_results(slurm, lab):
    write(lab, {"sweep/go.sh": "mkdir -p out; cd out; echo $SLURM_ARRAY_TASK_ID | tee all $SLURM_ARRAY_TASK_ID\n"})
    command = "bash go.sh; python -c 'import sys, lab; print(sys.prefix, lab.LR)'; cat go.sh > ../ran"
    command += '; ! touch ../data/a; ls "$HF_HOME"'
    flags = [
        "--array=1-3",
        "--venv=../env",
        f"--env=HF_HOME={lab}/data/hf",
        "--bind=../data::ro",
        "--directive=hold",
        "--detach",
        f"--command={command}",
    ]
    number = on_login_node(slurm, lab / "sweep", "submit", *SMALL, *flags).stdout.strip()
    write(lab, {"sweep/go.sh": "exit 1"})
    slurm.run("scontrol", "release", number)
    followed = on_login_node(slurm, lab, "jobs", "--follow", number)
    assert followed.returncode == 0 and followed.stdout.count("/env 1\n") == 3, followed.stdout
    assert [(lab / f"sweep/out/{task}").read_text() for task in "123"] == ["1\n", "2\n", "3\n"]
    assert not (lab / "data/a").exists()
    assert "mkdir" in (lab / "ran").read_text() and not list(lab.glob(".cudakiln/jobs/*/code-*"))


@pytest.mark.full
def test_through_ssh_to_a_user_with_no_cudakiln(slurm, lab, tmp_path):
    write(tmp_path, {"north.yaml": "version: 1\ndriver: 570.86.15\ngpus: [A100]\n"})
    with start_sshd(slurm) as far:

        def laptop(*words, check=True):
            return cudakiln(*words, cwd=lab, check=check, CUDAKILN_CONFIG_DIR=tmp_path / "config", **far.variables)

        def submit(*words, check=True):
            return laptop("submit", "--target=north", *SMALL, *words, check=check)

        laptop("target", tmp_path / "north.yaml", "--save=north", "--ssh=north", "--folder=$SCRATCH/my work")
        there = far.home / "scratch/my work/lab"
        theirs = {"data/set.txt": "data-far", "train.py": "theirs", "notes.txt": "theirs"}
        write(there, theirs)
        subprocess.run(["chown", "-R", "--reference", far.home, there], check=True)
        size = (lab / "images/lab/image.sif").stat().st_size

        far.cut_after(size // 2)
        cut = submit("true", check=False)
        assert "error (transfer-failed)" in cut.stderr and not list(there.glob(".cudakiln/images/*/image.sif"))
        wait_until(lambda: list(there.glob(".cudakiln/images/*/.partial/image.sif")))
        edit(lab / "src/lab/__init__.py", "1", "2")
        before = far.connections
        job = json.loads(submit("--directive=hold", "--detach", "--json", "python", "train.py").stdout)
        assert 0.4 * size < job["image_bytes_sent"] < 0.6 * size
        edit_everything(lab)
        slurm.run("scontrol", "release", job["id"])
        assert laptop("jobs", "--follow", job["id"]).stdout == f"result 2 config-1 data-far script-1 {there}\n"
        assert (there / "out/deep/model.pt").read_text() == "2"
        assert (there / "out").owner() == os.environ["CUDAKILN_TEST_USER"]
        assert far.connections == before + 1

        # A cut while the next image travels leaves the first as it is, and costs little.
        write(lab, {"configs/run.yaml": "config-2"})
        laptop("add", "six", "--no-smoke")
        far.cut_after(150_000)
        assert submit("true", check=False).returncode == 1
        # As a cut in the first third would leave it.
        part = there / ".cudakiln/images" / (lab / "images/lab").resolve().name / ".partial/image.sif"
        part.parent.mkdir(exist_ok=True)
        with (lab / "images/lab/image.sif").open("rb") as image:
            part.write_bytes(image.read(size // 3))
        subprocess.run(["chown", "-R", "--reference", far.home, part.parent], check=True)
        failed = submit("--json", "python", "train.py", "fail", check=False)
        assert failed.returncode == 7 and "result 3 config-2 data-far script-2" in failed.stderr, failed.stderr
        job = json.loads(failed.stdout)
        assert job["findings"][0]["cause"] == "gpu-arch-unsupported" and job["image_bytes_sent"] < 0.02 * size
        for build in lab.glob("images/.builds/lab@*"):
            subprocess.run(
                ["cmp", build / "image.sif", there / ".cudakiln/images" / build.name / "image.sif"], check=True
            )

        # The last two images stay, and one that a job waits for. A day on, a broken transfer holds none.
        for file in there.glob(".cudakiln/jobs/*/needs-image"):
            os.utime(file, (1, 1))
        for package in ("roman", "inflection", "semver"):
            laptop("add", package, "--no-smoke")
            submit("--detach", "--directive=hold", "true")
        held = {each["image"] for each in json.loads(laptop("jobs", "--json").stdout)["jobs"][-3:]}
        assert {each.name for each in there.glob(".cudakiln/images/*")} == held

        assert {name: (there / name).read_text() for name in theirs} == theirs
        assert subprocess.run(["grep", "-rqE", "=private|data-1", there / ".cudakiln/jobs"]).returncode == 1
        for file in (lab / "cudakiln.yaml", lab / "cudakiln.lock.yaml", tmp_path / "config/targets/north.yaml"):
            assert "my work" not in file.read_text()


@pytest.mark.full
def test_a_site_that_builds_on_compute_nodes_builds_in_a_job(slurm, lab, tmp_path):
    site = "site: {build: compute, build_directives: [--comment=building]}"
    write(lab, {"north.yaml": f"version: 2\ndriver: 570.86.15\ngpus: [A100]\n{site}\n"})
    write(lab, {"cudakiln.yaml": f"{SPEC}target: north.yaml\n"})
    # The cluster has no network, so this fills the cache.
    assert "builds it" not in cudakiln("build", "--here", "--no-smoke", cwd=lab).stderr
    edit(lab / "src/lab/__init__.py", "1", "2")
    done = on_login_node(slurm, lab, "build", "--offline", "--no-smoke", "--json")
    assert json.loads(done.stdout).get("built") and "Building lab" in done.stderr, done.stderr
    assert "building build-lab COMPLET" in slurm.run("squeue", "-h", "-tall", "-o%k %j %T").stdout
    assert cudakiln("run", "--image-code", "python", "-c", "import lab; print(lab.LR)", cwd=lab).stdout == "2\n"
    write(lab, {"cudakiln.yaml": f"{SPEC}target: north.yaml\ncommands: [exit 3]\n"})
    assert "error (build-failed)" in on_login_node(slurm, lab, "build", "--offline", "--no-smoke").stderr


@pytest.mark.full
def test_under_a_stand_in_for_pbs(lab, tmp_path):
    programs = stand_ins.pbs(tmp_path)
    (programs / "qsub").rename(programs / "run-job")
    queueing = "import subprocess, sys\nsubprocess.Popen(['run-job', sys.argv[1]], stdout=-3, stderr=-3)\n"
    stand_ins.install(programs, qsub=queueing + "print('4711.server')", qstat="print('Job Id: 4711\\n job_state = R')")
    words = ["submit", "--format=pbs", *SMALL, "--json", "python", "train.py"]
    done = cudakiln(*words, cwd=lab, PATH=f"{programs}:{os.environ['PATH']}")
    assert f"result 1 config-1 data-1 script-1 {lab}\n" in done.stderr
    assert [json.loads(done.stdout)[key] for key in ("id", "state")] == ["4711.server", "completed"]
    assert (lab / "out/deep/model.pt").read_text() == "1"


@pytest.mark.full
def test_the_survey_goes_through_ssh(tmp_path):
    with start_slurm(gpus=1, isolated=True) as cluster, start_sshd(cluster) as far:
        write(far.home, {"bin/nvidia-smi": '#!/bin/sh\necho "NVIDIA A100-SXM4-80GB, 535.104.05"\n'})
        (far.home / "bin/nvidia-smi").chmod(0o755)
        words = ["target", "--ssh=north", "--save=north", "--json"]
        done = cudakiln(*words, cwd=tmp_path, CUDAKILN_CONFIG_DIR=tmp_path, **far.variables)
        assert json.loads(done.stdout)["driver"] == "535.104.05" and far.connections == 1
        assert f"folder: {far.home}/cudakiln" in (tmp_path / "logins.yaml").read_text()


@pytest.mark.full
def test_a_requeued_job_goes_on_from_its_checkpoint_with_the_same_code(slurm, lab):
    resuming = """if True:
        import os, signal, sys, lab
        if os.path.exists("saved/state"):
            sys.exit(print("resumed with", lab.LR))
        signal.signal(signal.SIGUSR1, lambda *_: (os.mkdir("saved"), open("saved/state", "w"), sys.exit()))
        open("data/started", "w")
        signal.pause()"""
    words = ["submit", *SMALL, "--requeue", "--time=10", "--detach", "python", "-c", resuming]
    number = on_login_node(slurm, lab, *words).stdout.strip()
    wait_until((lab / "data/started").exists)
    edit(lab / "src/lab/__init__.py", "1", "2")
    slurm.run("scancel", "--batch", "--signal=USR1", number)
    wait_until(lambda: slurm.run("squeue", "-ho%T").stdout == "PENDING\n")
    assert is_claimed((lab / "images/lab").resolve())
    slurm.run("scontrol", "update", f"job={number}", "starttime=now")
    followed = on_login_node(slurm, lab, "jobs", "--follow", number)
    assert followed.returncode == 0 and followed.stdout.endswith("resumed with 1\n"), followed.stdout
