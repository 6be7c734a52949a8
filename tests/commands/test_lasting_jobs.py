"""Arrays, modules, MPI and requeueing, under a real Slurm with two node daemons."""

import json
import os
import time
from pathlib import Path

import pytest
from support.building import apptainer, cudakiln, need, write_spec
from support.slurm import start_slurm

LMOD = Path("/usr/share/lmod/lmod")
COUNTER = """
import os, pathlib, signal, subprocess, sys, time
name = f"{os.environ['SLURM_ARRAY_TASK_ID']}-{os.environ['RANK']}"
state = pathlib.Path(f"state-{name}")
if state.exists():
    sys.exit(print(f"{name} resumed from {state.read_text()}"))
# A data loader, say, which USR1 would kill.
helper = subprocess.Popen(["sleep", "600"])
warned = []
signal.signal(signal.SIGUSR1, lambda *_: warned.append(1))
pathlib.Path(f"running-{name}").touch()
while not warned and not os.path.exists("finish"):
    time.sleep(0.1)
if warned:
    # One rank is slower to save, and reads from the image as it does.
    time.sleep(2 * int(os.environ["RANK"]))
    import decimal
    state.write_text(f"{len(warned)} warning, helper {helper.poll()}")
helper.kill()
sys.exit(3 if warned else 0)
"""
REDUCE = """
from mpi4py import MPI
import array, os
world = MPI.COMM_WORLD
# Large enough that ranks of one node would read it from each other's memory.
values = array.array("q", [world.rank + 1]) * 1_000_000
world.Allreduce(MPI.IN_PLACE, values)
(total,) = set(values)
print(f"{world.rank} of {world.size} on {os.environ['SLURMD_NODENAME']} has {total}", flush=True)
"""


@pytest.fixture(scope="module")
def cluster():
    with start_slurm(nodes=2, isolated=True, own_names=True) as slurm:
        yield slurm


def wait_for(condition, folder, seconds=240):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "".join(path.read_text() for path in folder.glob("*.out"))
        time.sleep(0.2)


@pytest.mark.image
def test_an_array_loads_its_modules_and_binds_a_made_up_udev_record(cluster, small_build, tmp_path):
    need(LMOD.exists(), "lmod is not installed; .ci/run installs it")
    (tmp_path / "engine").mkdir()
    (tmp_path / "engine/1.lua").write_text(f'prepend_path("PATH", "{apptainer().program.parent}") setenv("SITE", "a")')
    command = 'echo "task $SLURM_ARRAY_TASK_ID $SITE $(cat /run/udev/data/b* | grep -m1 USAGE)"'
    flags = ["--gpus-per-node=0", "--array=3,5", "--module=engine/1", "--make-udev-record", "--command", command]
    assert "has hung" in cluster.cudakiln("job", small_build, *flags, cwd=tmp_path).stderr
    script = cluster.job_script(tmp_path, small_build, *flags)
    variables = {"PATH": os.defpath, "HOME": str(tmp_path), "MODULESHOME": str(LMOD), "TMPDIR": str(tmp_path)}
    job = cluster.batch(script, env=variables | {"MODULEPATH": str(tmp_path)})
    assert job.code == 0, job.output
    for task in (3, 5):
        assert f"task {task} a E:ID_FS_USAGE=" in job.output


@pytest.mark.image
@pytest.mark.full
def test_a_signalled_job_saves_its_state_is_requeued_and_resumes(cluster, small_build, tmp_path):
    (tmp_path / "count.py").write_text(COUNTER)
    # The shell's trap must not make it a target of the signal, which would end it.
    command = "trap : EXIT; python count.py; echo ended"
    flags = ["--gpus-per-node=0", "--nodes=2", "--array=0-1", "--requeue", "--command", command]
    script = cluster.job_script(tmp_path, small_build, *flags)
    job = cluster.run("sbatch", "--parsable", script, cwd=tmp_path).stdout.strip()
    wait_for(lambda: len(list(tmp_path.glob("running-*"))) == 4, tmp_path)
    # The last task has the array's own number, and the other must not feel this.
    cluster.run("scancel", "--batch", "--signal=USR1", f"{job}_1")
    log = tmp_path / f"slurm-{job}_1.out"
    wait_for(lambda: log.read_text().count("resumed") == 2, tmp_path)
    (tmp_path / "finish").touch()
    wait_for(lambda: not cluster.run("squeue", "-h").stdout, tmp_path)
    for rank in (0, 1):
        assert f"1-{rank} resumed from 1 warning, helper None" in log.read_text()
    assert "requeueing" in log.read_text()
    assert not list(tmp_path.glob("state-0-*"))
    shown = cluster.run("scontrol", "show", "job", job).stdout
    assert (shown.count("JobState=COMPLETED"), shown.count("Restarts=1"), shown.count("Restarts=0")) == (2, 1, 1)


@pytest.mark.image
@pytest.mark.full
def test_the_time_limit_warns_a_command_that_has_no_handler_and_a_failure_is_final(cluster, small_build, tmp_path):
    command = 'if [ -n "${SLURM_RESTART_COUNT:-}" ]; then exit 7; fi; sleep 600'
    flags = ["--gpus-per-node=0", "--requeue", "--warning=20", "--time=2", "--command", command]
    job = cluster.batch(cluster.job_script(tmp_path, small_build, *flags))
    assert (job.code, job.output.count("cudakiln: requeueing")) == (7, 1), job.output


@pytest.mark.image
@pytest.mark.full
def test_requeueing_stops_after_starts_in_a_row_that_got_nowhere(cluster, small_build, tmp_path):
    # The second start writes a file, and the fourth handles the warning. A trap on the exit is no handler.
    command = """start=${SLURM_RESTART_COUNT:-0}; trap : EXIT
    if [ $start = 1 ]; then touch checkpoint; fi
    handler="import signal; signal.signal(signal.SIGUSR1, print); print('start 3', flush=True); signal.pause()"
    if [ $start = 3 ]; then exec python -c "$handler"; fi
    echo start $start; sleep 600"""
    flags = ["--gpus-per-node=0", "--no-preflight", "--requeue", "--idle-starts=2", "--warning=20", "--log=logs/%j.out"]
    script = cluster.job_script(tmp_path, small_build, *flags, "--command", command)
    job = cluster.run("sbatch", "--parsable", script, cwd=tmp_path, env=os.environ | {"HOME": str(tmp_path)})
    job = job.stdout.strip()
    log = tmp_path / f"logs/{job}.out"
    for start in range(6):
        wait_for(lambda: log.exists() and f"start {start}" in log.read_text(), log.parent)  # noqa: B023
        cluster.run("scancel", "--batch", "--signal=USR1", job)
    wait_for(lambda: not cluster.run("squeue", "-h").stdout, log.parent)
    assert (log.read_text().count("requeueing"), "in 2 starts in a row" in log.read_text()) == (5, True)
    assert not list(tmp_path.glob(".cudakiln-requeue/.*"))


@pytest.mark.full
@pytest.mark.parametrize(("mpi", "plugin"), [("openmpi", "pmix"), ("mpich", "pmi2")])
def test_two_mpi_ranks_on_two_nodes_reduce(cluster, tmp_path, mpi, plugin):
    offered = cluster.run("srun", "--mpi=list")
    (tmp_path / "north.txt").write_text(f"Driver Version: 570.86.15\n{offered.stdout}{offered.stderr}")
    spec = write_spec(tmp_path, mpi=mpi, target="north.txt")
    image = json.loads(cudakiln("build", "--spec", spec, "--json", cwd=tmp_path).stdout)["image"]
    (tmp_path / "reduce.py").write_text(REDUCE)
    flags = [image, "--gpus-per-node=0", "--command=python reduce.py"]

    script = cluster.job_script(tmp_path, *flags, "--nodes=2")
    assert f"--mpi={plugin} " in script.read_text()
    # Open MPI leaves loopback out, and these nodes have nothing else.
    variables = os.environ | {"OMPI_MCA_btl_tcp_if_include": "lo"}
    job = cluster.batch(script, env=variables)
    assert job.code == 0, job.output
    assert "0 of 2 on node1 has 3" in job.output and "1 of 2 on node2 has 3" in job.output

    alone = cluster.batch(cluster.job_script(tmp_path, *flags, "--nodes=2", "--mpi=none"))
    assert alone.code != 0 and " on node" not in alone.output, alone.output
    assert "pmix-mismatch" in alone.output

    # Here the preflight's two ranks share a node, each in a container of its own.
    flags = [image, "--gpus-per-node=0", "--ranks-per-node=2", "--command=mpiexec -n 2 python reduce.py"]
    as_root = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
    own = cluster.batch(cluster.job_script(tmp_path, *flags), env=os.environ | as_root)
    assert (own.code, own.output.count(" of 2 on node1 has 3")) == (0, 2), own.output
