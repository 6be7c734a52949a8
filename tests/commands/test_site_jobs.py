"""Jobs for other sites' schedulers, engines and fabrics: under real Slurm, and under stand-ins for the rest."""

import json
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from support import stand_ins
from support.building import apptainer, cudakiln, need
from support.slurm import start_slurm
from tiny_libraries import library, write

from cudakiln.catalog import Catalog
from cudakiln.model.site import SITES

pytestmark = pytest.mark.image

SLURM_SITES = {name: site for name, site in Catalog().read(SITES).items() if site.scheduler == "slurm"}
# The README's job, as it is written for no site, with the account and the time that any user would add.
ACCEPT_A_PLAIN_JOB = {"alps", "isambard-ai", "mila", "superpod"}
PLACE = 'echo "rank $RANK/$WORLD_SIZE, $LOCAL_RANK on $NODE_RANK ${NODE:-}, in $(command -v python)"'
ALL_REDUCE = """
import torch, torch.distributed as ranks
ranks.init_process_group("gloo")
value = torch.tensor([ranks.get_rank() + 1.0])
ranks.all_reduce(value)
print(f"rank {ranks.get_rank()} of {ranks.get_world_size()} has {value.item()}", flush=True)
ranks.destroy_process_group()
"""
LIBFABRIC = Path("/usr/lib/x86_64-linux-gnu/libfabric.so.1")
LOADS = """
import ctypes, json, sys
plugin = ctypes.CDLL("libnccl-net.so")
for name in sys.argv[1:]:
    __import__(name)
files = {line.split()[-1] for line in open("/proc/self/maps") if ".so" in line}
print("loaded", json.dumps([plugin.fabric_version() >> 16, sorted(files)]))
"""


@pytest.fixture(scope="module")
def cluster():
    with start_slurm(nodes=2, isolated=True) as slurm:
        yield slurm


@pytest.fixture
def home(tmp_path, monkeypatch):
    """The project is the test's folder, and the user's settings and home are inside it."""
    (tmp_path / "home").mkdir()
    monkeypatch.setenv("CUDAKILN_CONFIG_DIR", str(tmp_path / "home/config"))
    return tmp_path / "home"


def variables(home, *folders, **more):
    return os.environ | {"HOME": str(home), "PATH": ":".join([*map(str, folders), os.environ["PATH"]])} | more


def target(folder, **site):
    return write(folder / "site.yaml", json.dumps({"site": site}))


def qsub(cluster, folder, home, *words):
    """In the cluster's private network, as torch listens on every address."""
    script = write(folder / "job.pbs", cudakiln("job", *words, cwd=folder).stdout)
    return cluster.run("qsub", script, cwd=folder, env=variables(home, stand_ins.pbs(folder)), timeout=900)


def test_each_slurm_site_accepts_its_job_and_refuses_a_plain_one(kiln, small_build, tmp_path):
    rules = Path(__file__).with_name("site_rules.lua").read_text()
    partitions = {site.partition for site in SLURM_SITES.values()} - {None}
    types = ("a100", "a100", "h100", "h100", "gh200", "gh200")
    with start_slurm(nodes=6, gpus=4, types=types, cpus=288, partitions=partitions, rules=rules) as slurm:

        def submit(site, *flags):
            written = kiln("job", small_build, "--nodes=2", "--account=lab", "--command=python train.py", *flags)
            assert written.code == 0, written.stderr
            script = write(tmp_path / "job", written.stdout)
            return slurm.run("sbatch", "--test-only", f"--comment={site}", script)

        plain = write(tmp_path / "plain", "")
        submit("mila", "--gpus-per-node=4", "--time=60")
        shutil.copy(tmp_path / "job", plain)
        for name, site in SLURM_SITES.items():
            flags = ["--site", name, f"--gpus-per-node={(site.gpu_counts or '4')[-1]}"]
            answer = submit(name, *flags, *(["--pushed=example.org/lab:1"] if site.engine == "shifter" else []))
            assert answer.returncode == 0, answer.stderr
            answer = slurm.run("sbatch", "--test-only", f"--comment={name}", plain)
            assert (f"{name} needs" in answer.stderr) == (name not in ACCEPT_A_PLAIN_JOB), (name, answer.stderr)


def test_job_passes_on_what_slurm_would_say(cluster, small_build, tmp_path):
    def said(*flags):
        return cluster.cudakiln("job", small_build, "--command=true", *flags, cwd=tmp_path).stderr

    assert "would accept" in said("--gpus-per-node=0")
    assert "would refuse this job: invalid partition" in said("--gpus-per-node=0", "--partition=absent")


def test_a_job_follows_the_folders_target_and_the_users_account(kiln, small_build, tmp_path):
    def header(*flags):
        written = kiln("job", small_build, "--command=true", *flags)
        return set(re.findall(r"(?m)^#SBATCH (.*)", written.stdout)), written.stderr

    kiln("target", "--site=leonardo", "--save=north")
    write(tmp_path / "cudakiln.yaml", "version: 3\ntarget: north\n")
    assert "refuses a job with no account" in header()[1]
    assert {"--partition=boost_usr_prod", "--account=first"} <= header("--account=first")[0]
    assert "--account=once" in header("--account=once")[0]
    assert "--account=first" in header()[0]
    assert not any("account" in line for line in header("--site=vista")[0])


def test_a_gpus_share_is_that_of_the_jobs_partition(kiln, small_build, tmp_path):
    big = {"name": "big", "gpus": "H100", "cpus_per_gpu": 24, "megabytes_per_gpu": 102400, "fabric": "infiniband"}
    small = {"name": "small", "gpus": "A100", "cpus_per_gpu": 6, "megabytes_per_gpu": 20480, "fabric": "ethernet"}
    write(tmp_path / "north.yaml", json.dumps({"site": {}, "partitions": [big, small]}))
    flags = ["job", small_build, "--command=true", "--gpus-per-node=2"]
    anywhere, chosen = (kiln(*flags, "--target", name).stdout for name in ("north.yaml", "north.yaml:big"))
    assert "--cpus-per-task=6\n" in anywhere and "--mem=40G\n" in anywhere and "CUDAKILN_FABRIC" not in anywhere
    for line in ("--cpus-per-task=24", "--mem=200G", "--partition=big", "CUDAKILN_FABRIC=infiniband"):
        assert f"{line}\n" in chosen


@pytest.mark.parametrize("launcher", ["pbsdsh", "pals", "openmpi"])
def test_pbs_gives_each_rank_its_place_and_ends_with_its_status(cluster, small_build, tmp_path, home, launcher):
    site = target(tmp_path, scheduler="pbs", launcher=launcher, variables={"NOTE": "a 'b' $c"})
    command = f"""{PLACE}; echo "$NOTE $PBS_ARRAY_INDEX"; touch "ran-$RANK"
    if [ $RANK = 3 ]; then until [ -e ran-0 -a -e ran-1 -a -e ran-2 ]; do sleep 0.1; done; exit 7; fi"""
    flags = ["--nodes=2", "--gpus-per-node=0", "--ranks-per-node=2", "--no-preflight", "--command", command]
    job = qsub(cluster, tmp_path, home, small_build, "--target", site, *flags)
    assert job.returncode == 7, job.stdout + job.stderr
    for rank in range(4):
        assert f"rank {rank}/4, {rank % 2} on {rank // 2} 127.0.0.{rank // 2 + 1}, in /stack/bin/python\n" in job.stdout
    assert job.stdout.count("a 'b' $c") == 4
    assert not list(home.glob(".cudakiln-job*"))
    write(tmp_path / "job.pbs", (tmp_path / "job.pbs").read_text().replace("select=2", "select=1"))
    packed = cluster.run("qsub", tmp_path / "job.pbs", cwd=tmp_path, env=variables(home, tmp_path / "pbs"))
    assert packed.returncode == 1 and "fewer ranks" in packed.stdout


def test_a_pbs_array_runs_the_preflight_for_each_task(cluster, small_build, tmp_path, home):
    flags = ["--format=pbs", "--gpus-per-node=0", "--array=3-4", "--command=echo task $PBS_ARRAY_INDEX"]
    job = qsub(cluster, tmp_path, home, small_build, *flags)
    assert job.returncode == 0, job.stdout + job.stderr
    assert re.findall(r"0 failed.*\n(task \d)", job.stdout) == ["task 3", "task 4"]


@pytest.mark.full
def test_enroot_jobs_run_in_the_sifs_partition(cluster, small_build, tmp_path, home):
    shutil.copy(small_build / "image.sif", tmp_path / "lab.sif")
    cudakiln("push", small_build, "lab.sqsh", cwd=tmp_path)
    data = write(tmp_path / 'da$ta "1"/note', "bound\n").parent
    command = f'{PLACE}; cat /data/note; echo "$NVIDIA_VISIBLE_DEVICES [$PYTHONHOME]"; nvcc --version'
    flags = ["--nodes=2", "--gpus-per-node=0", "--bind", f"{data}:/data", "--command", command]
    environment = variables(home, stand_ins.pyxis(tmp_path), PYTHONSTARTUP="/host")
    for image, site in (("lab.sif", ["--site=superpod"]), ("lab.sqsh", ["--site=alps", "--fabric=on"])):
        job = cluster.batch(cluster.job_script(tmp_path, image, *site, *flags), env=environment)
        assert job.code == 0, job.output
        assert "rank 0/2, 0 on 0 , in /stack" in job.output and "rank 1/2, 0 on 1 , in /stack" in job.output
        assert [job.output.count(each) for each in (" 0 failed", "bound\n", "void []", "release 12.8")] == [2] * 4
    assert "'aws_ofi_nccl': {'enabled': 'true'" in job.output
    (cut,) = tmp_path.glob(".cudakiln-*.sqsh")
    assert cut.read_bytes().startswith((tmp_path / "lab.sqsh").read_bytes())

    # As `enroot start` would.
    root = tmp_path / "pyxis/root"
    words = ["ch-run", "--no-passwd", root, "--", "/usr/bin/env", "-i", "/bin/sh", "/etc/rc", "/stack/bin/python", "-c"]
    code = "import os; print(os.environ['CUDA_HOME'], os.environ['TRITON_CACHE_DIR'])"
    started = subprocess.run([*words, code], env=environment | {"USER": "me"}, capture_output=True, text=True)
    assert started.stdout.startswith("/usr/local/cuda /tmp/cudakiln-"), started.stderr

    (tmp_path / "lab.sqsh").write_text("saved by enroot")
    assert "changed since" in cudakiln("push", small_build, "lab.sqsh", cwd=tmp_path, check=False).stderr


@pytest.fixture
def plugin(tmp_path):
    """A host's folder with a stand-in for NCCL's plug-in, which links to the host's real libfabric."""
    need(LIBFABRIC.exists(), "libfabric1 is not installed; .ci/run installs it")
    folder = tmp_path.parent / f"{tmp_path.name}-host"
    source = write(folder / "plugin.c", "int fi_version(void); int fabric_version(void) { return fi_version(); }")
    # The host has its own libstdc++, as a Cray does, which must not take the place of the image's.
    library(folder / "libstdc++.so.6")
    needed = ["-Wl,--no-as-needed", LIBFABRIC, folder / "libstdc++.so.6"]
    subprocess.run(["gcc", "-shared", "-fPIC", "-o", folder / "libnccl-net.so", source, *needed], check=True)
    write(tmp_path / "loads.py", LOADS)
    return target(tmp_path, fabric="slingshot", plugin={"libraries": [f"{folder}/libnccl-net.*"]})


def loaded_in(cluster, image, folder, site, *modules):
    flags = [
        "--target",
        site,
        "--gpus-per-node=0",
        "--no-preflight",
        "--command",
        f"python loads.py {' '.join(modules)}",
    ]
    job = cluster.batch(cluster.job_script(folder, image, *flags, "--fabric=on"))
    assert job.code == 0, job.output
    major, files = json.loads(re.search(r"loaded (.*)", job.output)[1])
    assert major == 1 and "/site-libraries/named/libfabric.so.1" in files
    from_host = {Path(file).name.partition(".")[0] for file in files if file.startswith("/site-libraries/")}
    assert not from_host & {"libc", "libstdc++", "libgcc_s", "libibverbs", "libnuma"}
    return files, flags


def test_the_hosts_libfabric_loads_beside_the_images_own_libraries(cluster, small_build, tmp_path, plugin):
    _, flags = loaded_in(cluster, small_build, tmp_path, plugin)
    assert "libnccl-net.so: cannot open" in cluster.batch(cluster.job_script(tmp_path, small_build, *flags)).output
    next(tmp_path.parent.glob(f"{tmp_path.name}-host/libnccl*")).unlink()
    job = cluster.batch(cluster.job_script(tmp_path, small_build, *flags, "--fabric=on"))
    assert job.code == 1 and "has no NCCL plug-in for Slingshot" in job.output


def test_a_sites_wrapper_does_not_hide_the_images_libraries(cluster, small_build, tmp_path):
    code = '#!/bin/sh\nexport LD_LIBRARY_PATH=/host/lib:$LD_LIBRARY_PATH CUDA_HOME=/host\nexec "$@"\n'
    wrapper = write(tmp_path / "adapt.sh", code, 0o755)
    site = target(tmp_path, fabric="slingshot", plugin={"wrapper": str(wrapper)})
    flags = ["--gpus-per-node=0", "--no-preflight", "--command=echo $CUDA_HOME $NCCL_CROSS_NIC $LD_LIBRARY_PATH"]
    job = cluster.batch(cluster.job_script(tmp_path, small_build, "--target", site, "--fabric=on", *flags))
    assert "/usr/local/cuda 1 /usr/local/cuda/lib64:/host/lib:" in job.output


@pytest.mark.parametrize("engine", ["shifter", "podman-hpc"])
def test_an_engine_that_pulls_gets_the_pushed_image_and_the_sites_plugin(cluster, small_build, tmp_path, home, engine):
    site = target(tmp_path, name="perlmutter", qos="", engine=engine)
    flags = [
        small_build,
        "--target",
        site,
        "--gpus-per-node=0",
        "--fabric=on",
        f"--bind={home}:/data",
        "--command=true",
    ]
    assert "--pushed" in cudakiln("job", *flags, cwd=tmp_path, check=False).stderr
    spy = stand_ins.install(tmp_path / "bin", **{engine: "import sys; print(*sys.argv[1:sys.argv.index('-c')])"})
    script = cluster.job_script(tmp_path, *flags, "--pushed=example.org/lab:1")
    job = cluster.batch(script, env=variables(home, spy))
    assert job.code == 0, job.output
    words = set(job.output.split())
    expected = {
        "shifter": {"--image=docker:example.org/lab:1", "--module=gpu,nccl-plugin"},
        "podman-hpc": {"run", "--nccl", "--env-host", "example.org/lab:1", f"--volume={tmp_path}:{tmp_path}"},
    }
    assert words >= expected[engine] | {f"--volume={home}:/data", f"--workdir={tmp_path}"}


def test_a_launcher_in_a_script_of_the_users_never_trains_alone(cluster, small_build, tmp_path):
    write(tmp_path / "env/bin/deepspeed", '#!/bin/sh\necho "deepspeed $*"\n', 0o755)
    write(tmp_path / "train.sh", "#!/bin/sh\n# torchrun is not used\nexec deepspeed train.py\n")
    write(tmp_path / "start.py", "import subprocess; subprocess.run(['deepspeed', 'train.py'], check=True)")
    path = f"--env=PATH={tmp_path}/env/bin:/stack/bin:/usr/bin:/bin"

    def run(command, ranks):
        flags = ["--nodes=2", "--gpus-per-node=0", f"--ranks-per-node={ranks}", "--no-preflight", path]
        job = cluster.batch(cluster.job_script(tmp_path, small_build, *flags, "--command", command))
        return sorted(re.findall(r"deepspeed .*--no_ssh .*--node_rank (\d) .*train.py", job.output)), job

    assert run("sh train.sh", 2)[0] == ["0", "1"]
    assert run("python start.py", 1)[0] == ["0", "1"]
    started, job = run("python start.py", 2)
    assert job.code != 0 and "--launch node" in job.output and "deepspeed train.py" not in job.output and not started


@pytest.mark.full
def test_torch_keeps_its_own_libraries_beside_the_hosts_libfabric(cluster, torch_image, tmp_path, plugin):
    files, _ = loaded_in(cluster, torch_image, tmp_path, plugin, "torch")
    for name in ("libstdc++", "libnccl.", "libcudart", "libtorch_cuda."):
        (file,) = (file for file in files if Path(file).name.startswith(name))
        assert file.startswith("/stack/")


@pytest.mark.full
@pytest.mark.parametrize(("site", "program"), [("derecho", "python"), ("abci", "torchrun"), (None, "python")])
def test_two_ranks_reduce_under_pbs(cluster, torch_image, tmp_path, home, site, program):
    write(tmp_path / "reduce.py", ALL_REDUCE)
    flags = ["--nodes=2", "--gpus-per-node=0", "--env=GLOO_SOCKET_IFNAME=lo", f"--command={program} reduce.py"]
    job = qsub(cluster, tmp_path, home, torch_image, f"--site={site}" if site else "--format=pbs", *flags)
    assert job.returncode == 0, job.stdout + job.stderr
    assert job.stdout.count("under PBS: gloo over TCP") == 2
    assert "rank 0 of 2 has 3.0" in job.stdout and "rank 1 of 2 has 3.0" in job.stdout


@pytest.mark.full
def test_two_ranks_reduce_from_the_unpacked_sqsh(cluster, torch_image, tmp_path, home):
    write(tmp_path / "reduce.py", ALL_REDUCE)
    cudakiln("push", torch_image, "lab.sqsh", "--force", cwd=tmp_path)
    flags = ["--site=superpod", "--nodes=2", "--gpus-per-node=0", "--command=python reduce.py"]
    environment = variables(home, stand_ins.pyxis(tmp_path), GLOO_SOCKET_IFNAME="lo")
    job = cluster.batch(cluster.job_script(tmp_path, "lab.sqsh", *flags), env=environment, timeout=1200)
    shutil.rmtree(tmp_path / "pyxis/root")
    (tmp_path / "lab.sqsh").unlink()
    assert job.code == 0, job.output
    assert job.output.count("under srun: gloo over TCP") == 2
    assert "rank 0 of 2 has 3.0" in job.output and "rank 1 of 2 has 3.0" in job.output


@pytest.mark.full
def test_the_ranks_meet_where_each_nodes_name_is_its_loopback(torch_image, tmp_path):
    """Two private networks joined by a cable, with the /etc/hosts that Debian writes."""
    need(os.geteuid() == 0, "a network namespace needs root")
    write(tmp_path / "hosts0", "127.0.1.1 n0\n192.0.2.2 n1\n")
    write(tmp_path / "hosts1", "127.0.1.1 n1\n192.0.2.1 n0\n")
    engine, image = apptainer(), torch_image / "image.sif"
    check = shlex.join(map(str, [engine.program, "exec", *engine.exec_flags(image), image, "test_cuda"]))
    node = f"""ip link set lo up; until ip address add 192.0.2.$(($1 + 1))/24 dev end$1; do sleep 0.1; done
    ip link set end$1 up; hostname n$1; mount --bind hosts$1 /etc/hosts
    RANK=$1 WORLD_SIZE=2 MASTER_ADDR=n0 MASTER_PORT=23456 {check} --only all-reduce"""
    write(tmp_path / "node", node)
    script = """unshare --net --uts --mount sh node 1 & sleep 1
    ip link add end0 type veth peer name end1 netns $!; sh node 0; wait"""
    words = ["unshare", "--net", "--uts", "--mount", "sh", "-c", script]
    path = {"PATH": f"{engine.program.parent}:/usr/sbin:{os.defpath}"}
    done = subprocess.run(words, cwd=tmp_path, env=path, capture_output=True, text=True, timeout=900)
    assert len(re.findall(r"pass .* on 2 node.*bus bandwidth", done.stdout)) == 2, done.stdout + done.stderr
