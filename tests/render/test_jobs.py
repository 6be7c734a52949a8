"""The job formats as text, read by the tools that will read them, with no image."""

import json
import re
import subprocess
import sys
from pathlib import Path

import classad2
import htcondor2
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.condor import arguments_of

from cudakiln.host import udev
from cudakiln.model.errors import Refusal
from cudakiln.render import gpu_fit, jobs
from cudakiln.render.job_options import read_options

RECORD = {
    "version": 1,
    "name": "lab",
    "arch": "x86_64",
    "cuda": "12.8",
    "python": "3.12",
    "min_driver": "525.60.13",
    "gpus": [],
    "capabilities": {"min": "7.0", "max": "12.0"},
    "architectures": ["7.0", "8.0", "9.0", "12.0"],
    "frameworks": {"torch": "2.8.0", "deepspeed": "0.20.3"},
    "compat": None,
    "infiniband": True,
    "deepspeed_ops": [],
    "compiled": [],
}
FOR_A100 = {"gpus": [{"name": "A100", "capability": "8.0"}], "architectures": ["8.0"]}
COMPILED = {"architectures": ["8.6", "8.9", "9.0", "12.0"], "compiled": ["flash-attn"]}
BRIDGED = {"cuda": "13.0", "min_driver": "535", "compat": {"release": "13.2", "branches": ["535", "570", "580"]}}
AWKWARD = ["a b", "é", "it's", 'a"b', "$(touch x)", "`touch x`", "{{ 7 * 7 }}", "%post", "a\\b", "*", "#", "{prefix}"]


def options(kind="slurm", **values):
    command = {"command": "true"} if kind in ("slurm", "htcondor") else {}
    named = {name.replace("_", "-"): value for name, value in values.items()}
    return read_options({"format": kind} | command | named, Path("/project"), Path("/home/me"))


def image(path="/images/lab/image.sif", engine=None, **facts):
    return jobs.Image(Path(path), RECORD | facts, engine)


def submit(catalog, target=None, size=10**9, **values):
    return htcondor2.Submit(jobs.condor_file(target or image(), options("htcondor", **values), catalog, 0, size))


@pytest.mark.parametrize(
    ("facts", "capability", "cuda", "name", "accepted"),
    [
        ({}, 8.0, 12000, "A100", True),
        ({}, 7.0, 13000, "V100", True),
        ({}, 12.1, 13000, "GB10", True),
        ({}, 6.0, 12080, "P100", False),
        ({}, 8.0, 11080, "A100", False),
        ({"min_driver": "570.26"}, 8.0, 12060, "A100", False),
        ({"capabilities": {"min": "5.0", "max": "9.0"}}, 10.0, 13000, "B200", False),
        (FOR_A100, 7.5, 12080, "T4", False),
        (FOR_A100, 9.0, 12080, "H100", True),
        (COMPILED, 8.0, 12080, "A100", False),
        (COMPILED, 8.9, 12080, "L40S", True),
        (COMPILED, 9.0, 12080, "H100", True),
        (COMPILED, 10.0, 12080, "B200", False),
        (COMPILED, 12.0, 12080, "RTX 5090", True),
        (BRIDGED, 8.0, 12020, "NVIDIA A100", True),
        (BRIDGED, 8.0, 12040, "NVIDIA A100", False),
        (BRIDGED, 8.6, 12020, "NVIDIA GeForce RTX 3090", False),
        (BRIDGED, 8.6, 13000, "NVIDIA GeForce RTX 3090", True),
    ],
)
def test_htcondor_accepts_only_gpus_that_fit(catalog, facts, capability, cuda, name, accepted):
    gpu = classad2.ClassAd({"Capability": capability, "MaxSupportedVersion": cuda, "DeviceName": name})
    assert classad2.ExprTree(submit(catalog, image(**facts))["require_gpus"]).eval(gpu) is accepted


@pytest.mark.parametrize(("arch", "accepted"), [("X86_64", True), ("aarch64", False)])
def test_htcondor_asks_for_the_images_cpu(catalog, arch, accepted):
    job = classad2.ClassAd({"Requirements": classad2.ExprTree(submit(catalog)["requirements"])})
    assert job.symmetricMatch(classad2.ClassAd({"Arch": arch, "Requirements": True})) is accepted


def test_htcondor_has_room_to_unpack_the_image(catalog):
    assert submit(catalog, size=6 << 30)["request_disk"] == "28GB"


def test_htcondor_binds_gds_for_gpu_jobs_alone(catalog):
    with_gpus = submit(catalog, bind=["/données:/data:ro"], gpus_per_node="2")
    binds = classad2.ExprTree(with_gpus["MY.SingularityBind"]).eval().split()
    assert binds[0] == "/données:/data:ro"
    assert {"/run/udev:/run/udev:ro", "/dev/nvidia-fs0"} <= set(binds)
    assert with_gpus["request_gpus"] == "2"
    assert re.search("--require-gpu;.*PET_NPROC_PER_NODE=2.*exec torchrun", arguments_of(with_gpus)[1])
    assert not {"request_gpus", "require_gpus", "MY.SingularityBind"} & set(submit(catalog, gpus_per_node="0"))


@settings(max_examples=40)
@given(st.lists(st.sampled_from([*AWKWARD, "\n", "\t", "$$(Name)", "$ENV(HOME)", "$$[1]", "$", "\\\n", "queue"])))
def test_htcondor_hands_bash_the_command_as_it_was_written(catalog, parts):
    text = "".join(parts)
    command = arguments_of(submit(catalog, command=f"cat <<'END'\n{text}\nEND"))[-1]
    assert not re.search(r"\$\$[(\[]", command), "HTCondor would fill this in when it finds a match"
    assert subprocess.run(["bash", "-c", command], capture_output=True, text=True).stdout == text + "\n"


@pytest.mark.parametrize("word", AWKWARD)
def test_paths_reach_the_engine_as_text(catalog, tmp_path, word):
    folder = tmp_path / word
    folder.mkdir()
    (folder / "image.sif").touch()
    engine = folder / "engine"
    engine.write_text('#!/bin/sh\nprintf "%s\\n" "$@"\n')
    engine.chmod(0o755)
    tools = tmp_path / "tools"
    tools.mkdir()
    (tools / "readlink").symlink_to("/bin/readlink")
    target, chosen = image(folder / "image.sif", engine), options("module", bind=[f"{folder}:/in/{word}"])
    wrapper = ["/bin/bash", "-c", jobs.wrappers(target, chosen, catalog)["python"], "python", word]
    kernel = json.loads(jobs.jupyter_kernel(target, chosen, catalog))["argv"]
    assert "{prefix}" not in kernel[2]
    for command, last in ((wrapper, word), ([*kernel[:-1], "/tmp/kernel.json"], "/tmp/kernel.json")):
        done = subprocess.run(command, cwd=tools, env={"PATH": str(tools)}, capture_output=True, text=True)
        words = done.stdout.splitlines()
        assert {f"{folder}:/in/{word}", f"{folder}/image.sif"} <= set(words), done.stderr
        assert words[-1] == last
    assert [path.name for path in tools.iterdir()] == ["readlink"]


@pytest.mark.parametrize(
    ("kind", "values", "named"),
    [
        ("slurm", {"command": " "}, "--command"),
        ("slurm", {"command": "x" * 40_000}, "32000 bytes"),
        ("slurm", {"command": "/stack/bin/accelerate launch train.py", "nodes": "2"}, "accelerate"),
        ("slurm", {"command": "accelerate launch train.py", "nodes": "2", "launch": "rank"}, "accelerate"),
        ("slurm", {"array": "0-9\n#SBATCH --exclusive"}, "--array"),
        ("slurm", {"module": ["a; touch x"]}, "--module"),
        ("slurm", {"mpi": "pmix $(x)"}, "--mpi"),
        ("slurm", {"warning": "60"}, "--warning"),
        ("slurm", {"requeue": True, "time": "3"}, "--time"),
        ("slurm", {"requeue": True, "warning": "3600", "time": "0-1"}, "--time"),
        ("module", {"module_version": "../1"}, "--module-version"),
        ("htcondor", {"make_udev_record": True}, "--make-udev-record"),
        ("slurm", {"nodes": "0"}, "--nodes"),
        ("slurm", {"gpus_per_node": "-1"}, "--gpus-per-node"),
        ("slurm", {"gpus_per_node": "two"}, "--gpus-per-node"),
        ("slurm", {"gpus_per_node": "0", "gpu_type": "a100"}, "--gpu-type"),
        ("slurm", {"memory": "64"}, "--memory"),
        ("slurm", {"name": "my job"}, "--name"),
        ("slurm", {"partition": "gpu\n#SBATCH --exclusive"}, "--partition"),
        ("slurm", {"account": "lab\n"}, "--account"),
        ("slurm", {"time": "1h"}, "--time"),
        ("slurm", {"bind": ["/a\nb"]}, "--bind"),
        ("slurm", {"bind": ["/a:/b\nc"]}, "--bind"),
        ("slurm", {"bind": ["/a,b"]}, "--bind"),
        ("slurm", {"bind": ["/a:b"]}, "--bind"),
        ("slurm", {"bind": ["/caf\udce9"]}, "--bind"),
        ("slurm", {"bind": [""]}, "--bind"),
        ("slurm", {"venv": "$(touch x) y"}, "--venv"),
        ("slurm", {"install": True}, "--install"),
        ("module", {"name": "../lab"}, "--name"),
        ("jupyter", {"command": "true"}, "--command"),
        ("htcondor", {"partition": "gpu"}, "--partition"),
        ("htcondor", {"nodes": "2"}, "one node"),
        ("htcondor", {"bind": ["/a b"]}, "--bind"),
        ("htcondor", {"bind": ["/$ENV(HOME)"]}, "--bind"),
        ("htcondor", {"transfer": ["$(Cluster).txt"]}, "--transfer"),
        ("htcondor", {"transfer": ["a,b"]}, "--transfer"),
    ],
)
def test_what_a_format_cannot_carry_is_refused_by_name(catalog, kind, values, named):
    with pytest.raises(Refusal) as refusal:
        submit(catalog, **values) if kind == "htcondor" else options(kind, **values)
    assert named in refusal.value.message
    assert refusal.value.fix


def test_an_image_path_that_htcondor_would_expand_is_refused(catalog):
    with pytest.raises(Refusal, match="of the image"):
        submit(catalog, image("/$(Cluster)/image.sif"))


def test_binds_are_read_as_the_engine_reads_them():
    binds = options(bind=["data", "~/x:/y:ro,/a::ro", "/b:/c:rw"]).view.binds
    assert list(map(str, binds)) == ["/project/data:/project/data", "/home/me/x:/y:ro", "/a:/a:ro", "/b:/c"]


def test_a_pasted_command_loses_its_dos_line_breaks():
    assert options(command="\ufeffcd a\r\npython b.py\r\n").command == "cd a\npython b.py"


@pytest.mark.parametrize(
    ("command", "once_a_node"),
    [
        ("python train.py --deepspeed zero.json", False),
        ("python train.py --backend deepspeed --fast", False),
        ("python deepspeed.py", False),
        ("torchrun train.py", True),
        ("cd src && A=1 /stack/bin/torchrun train.py", True),
        ("python -m torch.distributed.run train.py", True),
        ("echo start\ndeepspeed train.py", True),
    ],
)
def test_a_launcher_runs_once_a_node(command, once_a_node):
    assert options(command=command).own_launcher is once_a_node
    assert options(command=command, launch="node").own_launcher
    assert not options(command=command, launch="rank").own_launcher


def test_nodes_are_sorted_by_the_sites_names_for_their_gpus(catalog):
    listing = (
        "cpu[01-20] (null)\nold[1-2,5] gpu:tesla_p100:4(S:0-1)\nbig1 gpu:a100_80gb:8,nvme:1\n"
        "mixed gpu:a100:1(S:0),gpu:k80:2(S:1)\nplain gpu:4\nodd gpu:fast:2\n"
    )
    assert gpu_fit.sort_nodes(listing, RECORD, catalog) == (["big1", "plain", "odd"], ["old[1-2,5]", "mixed"])


def test_a_gpu_type_that_does_not_fit_is_refused(catalog):
    assert "#SBATCH --gres=gpu:h100:1\n" in jobs.slurm_script(image(**FOR_A100), options(gpu_type="h100"), catalog)
    with pytest.raises(Refusal) as refusal:
        jobs.slurm_script(image(**FOR_A100), options(gpu_type="v100"), catalog)
    assert refusal.value.cause == "gpu-arch-unsupported"


@pytest.mark.parametrize(
    ("mpi", "offered", "values", "expected"),
    [
        (None, ["pmix"], {}, None),
        ("openmpi", ["pmi2", "pmix", "pmix_v4"], {}, "pmix"),
        ("openmpi", ["pmi2", "pmix_v3", "pmix_v5"], {}, "pmix_v5"),
        ("openmpi", [], {}, "pmix"),
        ("openmpi", ["pmi2"], {}, "none"),
        ("openmpi", ["pmi2"], {"nodes": "2", "mpi": "pmix"}, "pmix"),
        ("mpich", ["pmi2", "pmix"], {"nodes": "2"}, "pmi2"),
    ],
)
def test_srun_gets_the_plugin_that_the_images_mpi_speaks(catalog, mpi, offered, values, expected):
    script = jobs.slurm_script(image(mpi=mpi), options(**values), catalog, jobs.Cluster(mpi=offered))
    assert re.findall(r"--mpi=(\w+)", script) == ([expected] if expected else [])


def test_ranks_that_would_each_be_alone_are_refused(catalog):
    with pytest.raises(Refusal) as refusal:
        jobs.slurm_script(image(mpi="openmpi"), options(nodes="2"), catalog, jobs.Cluster(mpi=["pmi2"]))
    assert (refusal.value.cause, "`mpi: mpich`" in refusal.value.fix) == ("pmix-mismatch", True)
    with pytest.raises(Refusal, match="other nodes"):
        jobs.slurm_script(image(mpi="mpich"), options(nodes="2", command="mpirun a"), catalog)


def test_the_scripts_pass_shellcheck(catalog, tmp_path):
    target = jobs.Image(Path("/it's/image.sif"), RECORD, Path("/opt/apptainer"), ("--userns", "--unsquash"))
    common = {"bind": ["/$(x)"], "venv": "env"}
    scripts = {
        "ranks": jobs.slurm_script(target, options(nodes="2", command="echo $RANK", **common), catalog),
        "one mount": jobs.slurm_script(target, options(gpus_per_node="4", **common), catalog),
        "launcher": jobs.slurm_script(image(), options(command="torchrun a.py", gpus_per_node="0"), catalog),
        "lasting": jobs.slurm_script(
            image(mpi="mpich"),
            options(command="accelerate launch a.py", requeue=True, module=["a/1"], make_udev_record=True),
            catalog,
            jobs.Cluster(udev_function=udev.SHELL_FUNCTION),
        ),
        "kernel": json.loads(jobs.jupyter_kernel(target, options("jupyter", **common), catalog))["argv"][2],
        **jobs.wrappers(target, options("module", **common), catalog),
    }
    for name, text in scripts.items():
        (tmp_path / name).write_text(text)
    shellcheck = Path(sys.executable).with_name("shellcheck")
    done = subprocess.run([shellcheck, *scripts], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize("start", ["exec ./", "cd src && /stack/bin/"])
def test_deepspeed_is_refused_where_each_node_would_train_alone(start):
    def read(command, nodes="2"):
        return read_options({"command": command, "nodes": nodes}, Path("/"), Path("/"))

    with pytest.raises(Refusal, match="separate training"):
        read(f"{start}deepspeed train.py")
    assert read(f"{start}deepspeed train.py", nodes="1").own_launcher
    assert read(f"{start}deepspeed --no_ssh --node_rank $NODE_RANK train.py").own_launcher
    assert read("deepspeed train.py --output runs/deepspeed --steps 2").own_launcher
