"""Generated jobs, run for real: by Slurm, a Jupyter client and Lmod, in a real image."""

import getpass
import json
import os
import shutil
import signal
import subprocess
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import htcondor2
import pytest
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import KernelManager
from support.building import ROOT, apptainer, cudakiln, in_sif, need, write_spec
from support.condor import arguments_of
from support.slurm import start_slurm

AWKWARD = """é "it's" $(touch broken) {{ x }} {prefix}"""
LMOD = Path("/usr/share/lmod/lmod/init/bash")
ALL_REDUCE = """
import os, torch, torch.distributed as ranks
ranks.init_process_group("gloo")
value = torch.tensor([ranks.get_rank() + 1.0])
ranks.all_reduce(value)
print(f"rank {ranks.get_rank()} of {ranks.get_world_size()} has {value.item()}", flush=True)
ranks.destroy_process_group()
"""


@pytest.fixture(scope="module")
def cluster():
    with start_slurm(nodes=2, gpus=2, isolated=True) as slurm:
        yield slurm


@pytest.fixture
def awkward(tmp_path, small_build):
    """A folder with an awkward name, which holds a file and a link to the build."""
    folder = tmp_path / AWKWARD
    folder.mkdir()
    (folder / "note").write_text("bound")
    (folder / "latest").symlink_to(small_build)
    yield folder
    assert not list(tmp_path.rglob("broken"))


def write_job(folder, image, *flags, **variables):
    path = folder / "job"
    path.write_text(cudakiln("job", image, *flags, cwd=folder, **variables).stdout)
    return path


def with_engine_spy(folder, before):
    """An environment whose `apptainer` runs some shell code, and then the real one."""
    (folder / "bin").mkdir()
    spy = folder / "bin/apptainer"
    spy.write_text(f'#!/bin/bash\n{before}\nexec "{apptainer().program}" "$@"\n')
    spy.chmod(0o755)
    return os.environ | {"PATH": f"{spy.parent}:{apptainer().program.parent}:{os.environ['PATH']}"}


def test_the_example_plans(kiln):
    planned = kiln(
        "plan", "--spec", ROOT / "examples/finetune/spec.yaml", "--driver=535.104.05", "--gpu=A100", "--json"
    )
    assert planned.code == 0, planned.stderr
    assert set(planned.json["frameworks"]) == {"torch", "deepspeed"}


@pytest.mark.parametrize(
    ("image", "named"), [("cudakiln:lab", "Docker tag"), ("gone.sif", "no file"), ("a.txt", "SIF")]
)
def test_only_a_sif_makes_a_job(kiln, image, named):
    Path("a.txt").write_text("text")
    refused = kiln("job", image, "--command", "true", "--json")
    assert refused.code == 2
    assert named in refused.json["error"]["message"]


@pytest.mark.image
def test_a_cpu_job_gives_each_node_its_rank_and_keeps_to_one_image(cluster, awkward, tmp_path):
    command = """echo "rank $RANK/$WORLD_SIZE, $LOCAL_RANK on $NODE_RANK, $MASTER_ADDR, $(cat '/my data/note')"
    if [ $RANK = 1 ]; then touch waiting; sleep 3600; fi
    until [ -e waiting ]; do sleep 0.1; done
    exit 7"""
    flags = ["--nodes", "2", "--gpus-per-node", "0", "--bind", f"{awkward}:/my data:ro", "--command", command]
    script = write_job(tmp_path, awkward / "latest", *flags)
    # As a rebuild would, once the job is under way.
    job = cluster.batch(script, env=with_engine_spy(tmp_path, f"rm -f {tmp_path}/*/latest"))
    assert not (awkward / "latest").is_symlink()
    # One rank's failure ends the other.
    assert job.code != 0
    assert "task 0: Exited with exit code 7" in job.output, job.output
    assert job.output.count(" 0 failed") == 2
    for rank in (0, 1):
        assert f"rank {rank}/2, 0 on {rank}, 127.0.0.1, bound" in job.output


@pytest.mark.image
@pytest.mark.parametrize(
    ("flags", "spy", "containers"),
    [((), "", 2), (("--own-mounts",), "", 4), ((), 'if [ "$2" = instance ]; then exit 255; fi', 4)],
    ids=["shared", "asked not to", "an engine with no instances"],
)
def test_a_nodes_ranks_share_one_container_where_they_can(cluster, small_build, tmp_path, flags, spy, containers):
    command = """readlink /proc/self/ns/mnt > seen-$RANK
    until [ -e go ]; do sleep 0.1; done
    python -c "print('rank $RANK has', open('/data/note').read())"
    """
    (tmp_path / "note").write_text("its bind")
    shape = ["--nodes=2", "--gpus-per-node=0", "--ranks-per-node=2", "--bind", f"{tmp_path}:/data"]
    script = write_job(tmp_path, small_build, *shape, *flags, "--command", command)
    with ThreadPoolExecutor() as pool:
        running = pool.submit(cluster.batch, script, env=with_engine_spy(tmp_path, spy))
        while len(list(tmp_path.glob("seen-*"))) < 4 and not running.done():
            time.sleep(0.1)
        # As when Slurm resumes a job that it had suspended.
        for name in ("CONT", "WINCH"):
            cluster.run("scancel", f"--signal={int(signal.Signals[f'SIG{name}'])}", f"--user={getpass.getuser()}")
        time.sleep(0.5)
        (tmp_path / "go").touch()
        job = running.result()
    assert job.code == 0 and "error" not in job.output.lower(), job.output
    assert all(f"rank {rank} has its bind" in job.output for rank in range(4))
    assert len({path.read_text() for path in tmp_path.glob("seen-*")}) == containers
    assert not list(Path("/tmp").glob(f"cudakiln-{job.id}-*-node?"))


@pytest.mark.image
@pytest.mark.full
def test_a_gpu_job_stops_before_the_command_where_no_gpu_works(cluster, small_build, tmp_path):
    if Path("/dev/nvidiactl").exists():
        pytest.skip("this host has a GPU")
    script = write_job(tmp_path, small_build, "--gpu-type", "a100", "--time", "10", "--command", "touch ran")
    job = cluster.batch(script, env=with_engine_spy(tmp_path, 'echo "GPU $SLURM_STEP_GPUS: $*"'))
    assert job.code == 1
    assert "a GPU is required" in job.output
    assert not (tmp_path / "ran").exists()
    (call,) = (line.split() for line in job.output.splitlines() if line.startswith("GPU 0: "))
    assert "--nv" in call
    for path in ("/run/udev", "/etc/cufile.json"):
        assert (f"{path}:{path}:ro" in call) == Path(path).exists()


@pytest.mark.image
def test_slurm_keeps_a_job_off_the_gpus_that_do_not_fit(cluster, small_build, tmp_path):
    # The real cluster, except that node1's card is one that the image can't run on.
    sinfo, real = tmp_path / "sinfo", " ".join([*cluster.enter, shutil.which("sinfo")])
    sinfo.write_text(f'#!/bin/sh\necho "node1 gpu:k80:2(S:0)"; {real} --nodes=node2 "$@"\n')
    sinfo.chmod(0o755)
    path = f"{tmp_path}:{os.environ['PATH']}"
    script = write_job(tmp_path, small_build, "--command", "true", PATH=path, **cluster.variables)
    assert "on nodes node2 " in cluster.run("sbatch", "--test-only", script).stderr


@pytest.mark.image
def test_htcondors_arguments_run_in_the_image(small_build, tmp_path):
    (tmp_path / "train.py").write_text("import sys; print(sys.prefix, sys.argv[1])")
    command = """word=$(echo "it's")\npython train.py "$word" """
    flags = ["--format", "htcondor", "--gpus-per-node", "0", "--transfer", "train.py", "--bind", f"{tmp_path}:/data"]
    submit = htcondor2.Submit(write_job(tmp_path, small_build, *flags, "--command", command).read_text())
    assert submit["transfer_input_files"] == "train.py"
    assert int(submit["request_disk"].removesuffix("GB")) << 30 > 4 * (small_build / "image.sif").stat().st_size

    def start(*binds):
        # As HTCondor's starter does.
        flags = ["-C", "--no-home", "-B", tmp_path, "--pwd", tmp_path, "--env", f"_CONDOR_SCRATCH_DIR={tmp_path}"]
        return in_sif(submit["container_image"], submit["executable"], *arguments_of(submit), flags=[*flags, *binds])

    done = start("-B", json.loads(submit["MY.SingularityBind"]))
    assert done.returncode == 0, done.stderr
    assert done.stdout.endswith(" skipped\n/stack it's\n")
    assert "did not bind" in start().stderr


@pytest.mark.image
@pytest.mark.full
def test_a_jupyter_client_runs_a_cell_in_the_image(awkward, tmp_path):
    assert "needs ipykernel" in cudakiln("job", awkward / "latest", "--format", "jupyter", cwd=tmp_path).stderr
    spec = write_spec(tmp_path, pip=["ipykernel"])
    cudakiln("build", "--spec", spec, "--name", "Notes", "--no-smoke", cwd=tmp_path)
    flags = ["--format", "jupyter", "--bind", f"{awkward}:/data", "--install"]
    assert "warning" not in cudakiln("job", "Notes", *flags, cwd=tmp_path, JUPYTER_DATA_DIR=tmp_path / "jupyter").stderr
    kernels = KernelSpecManager(kernel_dirs=[str(tmp_path / "jupyter/kernels")])
    manager = KernelManager(kernel_name="notes", kernel_spec_manager=kernels)
    manager.start_kernel()
    client, printed = manager.client(), []
    try:
        client.start_channels()
        client.wait_for_ready(120)

        def run(cell, hook):
            return client.execute_interactive(cell, timeout=60, output_hook=hook)["content"]

        def interrupt_once_running(message):
            if message["msg_type"] == "stream":
                manager.interrupt_kernel()

        stopped = run("import time; print('running', flush=True); time.sleep(600)", interrupt_once_running)
        assert stopped["ename"] == "KeyboardInterrupt"
        cell = "import sys; print(sys.prefix, open('/data/note').read())"
        run(cell, lambda message: printed.append(message["content"].get("text", "")))
    finally:
        client.stop_channels()
        manager.shutdown_kernel()
    assert "".join(printed) == "/stack bound\n"


@pytest.mark.image
def test_lmod_runs_python_in_the_image_with_one_more_package(awkward, tmp_path):
    need(LMOD.exists(), "lmod is not installed; .ci/run installs it")
    with zipfile.ZipFile(tmp_path / "added-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("added.py", "")
        wheel.writestr("added-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: added\nVersion: 1\n")
        wheel.writestr("added-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr("added-1.dist-info/RECORD", "")
    venv = tmp_path / "my énv"
    flags = ["--format", "module", "--name", "lab", "--prefix", awkward]
    cudakiln("job", awkward / "latest", *flags, "--venv", venv, cwd=tmp_path)
    session = f"""
    . {LMOD}; set -e
    module load lab
    pip --isolated --quiet install --no-index added-1-py3-none-any.whl
    env python -c 'import added, sys; print(added.__file__); print(sys.argv[1])' '$(a "b")'
    # torchrun and deepspeed start this Python.
    in-image /stack/bin/python -c 'import added; print("also the stack")'
    python -c 'import sys; print(any(path.startswith("/extras/") for path in sys.path))'
    python -c 'exit(3)' || echo status $?
    module unload lab
    type -P in-image || echo unloaded
    """
    (tmp_path / "modules").symlink_to(awkward / "share/cudakiln/modulefiles")
    variables = {"PATH": os.defpath, "HOME": str(tmp_path), "MODULEPATH": str(tmp_path / "modules")}
    done = subprocess.run(["bash", "-c", session], cwd=tmp_path, env=variables, capture_output=True, text=True)
    added = str(venv / "lib/python3.12/site-packages/added.py")
    assert done.stdout.splitlines() == [added, '$(a "b")', "also the stack", "True", "status 3", "unloaded"], (
        done.stderr
    )

    # A second job takes the environment as it is, and one for another Python is turned down.
    assert (
        "Making"
        not in cudakiln(
            "job", awkward / "latest", "--command=true", "--gpus-per-node=0", "--venv", venv, cwd=tmp_path
        ).stderr
    )
    for settings, fault in (("/stack/bin\nversion = 3.1.2", "Python 3.1.2"), ("/usr/bin", "over the Python in")):
        (venv / "pyvenv.cfg").write_text(f"home = {settings}\n")
        refused = cudakiln("job", awkward / "latest", *flags, "--venv", venv, cwd=tmp_path, check=False)
        assert refused.returncode == 2
        assert fault in refused.stderr
    assert Path(added).exists()


@pytest.mark.full
@pytest.mark.parametrize(("program", "nodes"), [("python", 1), ("torchrun", 2), ("deepspeed", 2)])
def test_two_ranks_do_an_all_reduce(cluster, torch_image, tmp_path, program, nodes):
    (tmp_path / "reduce.py").write_text(ALL_REDUCE)
    flags = ["--nodes", nodes, "--ranks-per-node", 2 // nodes, "--gpus-per-node", 0]
    script = write_job(tmp_path, torch_image, *flags, "--command", f"{program} reduce.py")
    job = cluster.batch(script, env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"}, timeout=1200)
    assert job.code == 0, job.output
    assert job.output.count("under srun: gloo over TCP") == 2
    assert "rank 0 of 2 has 3.0" in job.output
    assert "rank 1 of 2 has 3.0" in job.output


@pytest.mark.full
def test_accelerate_launches_one_training_across_nodes(cluster, torch_image, tmp_path):
    cudakiln("run", torch_image, "--venv=env", "--", "pip", "install", "--quiet", "accelerate", cwd=tmp_path)
    (tmp_path / "reduce.py").write_text(ALL_REDUCE)
    flags = ["--nodes=2", "--gpus-per-node=0", "--venv=env", "--command=accelerate launch reduce.py"]
    script = cluster.job_script(tmp_path, torch_image, *flags)
    job = cluster.batch(script, env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"}, timeout=1200)
    assert job.code == 0, job.output
    assert "rank 0 of 2 has 3.0" in job.output
    assert "rank 1 of 2 has 3.0" in job.output


@pytest.mark.image
def test_a_module_version_keeps_its_build(small_build, tmp_path):
    need(LMOD.exists(), "lmod is not installed; .ci/run installs it")
    shutil.copy(small_build / "image.sif", tmp_path / "lab.sif")
    flags = ["lab.sif", "--format=module", "--name=lab", "--prefix=site", "--module=engine"]
    for version in ("1.9", "1.9", "1.10"):
        cudakiln("job", *flags, "--module-version", version, cwd=tmp_path)
    # As a rebuild would: the name stays, and the file is another.
    (tmp_path / "lab.sif").unlink()
    (tmp_path / "lab.sif").write_bytes((small_build / "image.sif").read_bytes() + b"\0")
    refused = cudakiln("job", *flags, "--module-version=1.9", cwd=tmp_path, check=False)
    assert "lab/1.9 is another build" in refused.stderr
    (tmp_path / "lab.sif").unlink()

    modules = tmp_path / "site/share/cudakiln/modulefiles"
    (modules / "engine.lua").write_text("")
    session = f""". {LMOD}; module load lab; echo $LOADEDMODULES
    module load lab/1.9; python -c 'import os; print(os.environ["APPTAINER_CONTAINER"])'"""
    variables = {"PATH": os.defpath, "HOME": str(tmp_path), "MODULEPATH": str(modules)}
    done = subprocess.run(["bash", "-c", session], cwd=tmp_path, env=variables, capture_output=True, text=True)
    assert done.stdout.split() == ["engine:lab/1.10", f"{tmp_path}/site/share/cudakiln/images/lab/1.9.sif"], done.stderr
