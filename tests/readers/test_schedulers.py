"""What Slurm's and HTCondor's tools print, read as a target."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cudakiln.cluster.slurm import mpi_plugins
from cudakiln.cluster.target import dump_target, read_target
from cudakiln.formats.text import decode
from cudakiln.model.errors import Refusal
from cudakiln.workflows.targets import load_targets

SCONTROL = """\
NodeName=a1 Arch=x86_64 CoresPerSocket=16
   AvailableFeatures=intel,ib
   Gres=gpu:tesla_v100-sxm2-32gb:4(S:0-1),nvme:1
   OS=Linux 4.18.0-513.el8.x86_64 #1 SMP
   Partitions=old,short
   CfgTRES=cpu=32,gres/gpu=4

NodeName=g1 Arch=aarch64 CoresPerSocket=72
   AvailableFeatures=CPU_SKU:6426Y,GPU_MEM:96GB,GPU_SKU:GH200
   Gres=gpu:1(S:0)
   OS=Linux 5.14.0-427.el9.aarch64+64k #1 SMP
   Partitions=grace

NodeName=c1 Arch=x86_64 CoresPerSocket=64
   Gres=(null)
   Partitions=cpu,short
"""
SINFO = """\
PARTITION  AVAIL  NODELIST   GRES                           AVAIL_FEATURES
batch*     up     a[10-40]   (null)                         milan
mixed      up     t4         gpu:2080ti:8,gpu:rtx8000:2     intel
mixed      up     n[1,3]     gpu:a100_3g.20gb:4(S:0-1)      milan
dgx-h100   up     k80        gpu:8(S:0-1)                   (null)
radeon     up     r1         gpu:mi250:8                    milan
plain      up     a100       gpu:4                          milan
"""
CONDOR_ROWS = """\
$ condor_status -const 'GPUs > 0' -af GPUs_DeviceName GPUs_Capability GPUs_DriverVersion | sort | uniq -c
      4 NVIDIA GeForce RTX 5090 12.0 12.8
     20 NVIDIA H100 80GB HBM3 9.0 12.4
      1 undefined undefined undefined
"""
CONDOR_ADS = """\
Arch = "X86_64"
GPUs_Capability = 8.9
GPUs_DeviceName = "NVIDIA L40S"
GPUs_DriverVersion = 12.2
GPUs_GPU_1 = [ Id = "GPU-1"; Capability = 8.9; DeviceName = "NVIDIA L40S"; MaxSupportedVersion = 12020 ]

Arch = "X86_64"
CUDACapability = 13.0
CUDADeviceName = "NVIDIA Z9"
CUDANvidiaDriver = "650.10.02"
"""
CASES = [
    (SCONTROL, {"old": ["7.0"], "short": ["7.0"], "grace": ["9.0"]}),
    (SINFO, {"mixed": ["7.5", "7.5", "8.0"], "dgx-h100": ["9.0"], "plain": [None]}),
    ("gpu:a40:4(S:0-1)\ngpu:l4:2\n(null)\n", {"nodes": ["8.6", "8.9"]}),
    ("milan,v100,nvlink|gpu:4\n", {"nodes": ["7.0"]}),
    ("GRES PARTITION\ngpu:a10 short\n", {"short": [None]}),
    (CONDOR_ROWS, {"rtx-5090-cuda12.8": ["12.0"], "h100-80gb-hbm3-cuda12.4": ["9.0"]}),
    (
        "Quadro RTX 4000 11.4 7.5 7982\nNVIDIA A30 12.0 8.0 24062\n",
        {"quadro-rtx-4000-cuda11.4": ["7.5"], "a30-cuda12.0": ["8.0"]},
    ),
    ("Machine CUDADeviceName CUDAGlobalMemoryMb\nn1.example.org NVIDIA GeForce GTX 1080 8114\n", {"gtx-1080": ["6.1"]}),
    ("Name User GPUs GPU-Memory GPU-Name\nslot1@n1 _ 4 11.9 GB NVIDIA TITAN V\n", {"titan-v": ["7.0"]}),
    (CONDOR_ADS, {"l40s-cuda12.2": ["8.9"], "z9-650.10.02": ["13.0"]}),
    ('[\n{\n "CUDADeviceName": "Tesla T4",\n "CUDADriverVersion": 11.6\n}\n]\n', {"t4-cuda11.6": ["7.5"]}),
]


def read(text, catalog):
    return read_target(text, "text", catalog).target


@pytest.mark.parametrize(("text", "expected"), CASES, ids=range(len(CASES)))
@pytest.mark.parametrize(("margin", "ending", "encoding"), [("", "\n", "utf-8"), ("> ", " \r\n", "utf-16")])
def test_each_partition_has_its_cards_and_reads_back(catalog, text, expected, margin, ending, encoding):
    saved = "".join(margin + line + ending for line in ["me@login:~$ cat out", *text.splitlines()]).encode(encoding)
    target = read(decode(saved), catalog)
    assert {each.name: [gpu.capability for gpu in each.gpus] for each in target.partitions} == expected
    assert read(dump_target(target, catalog), catalog) == target


def test_each_node_keeps_its_own_cpu_and_kernel(catalog):
    old, _, grace = read(SCONTROL, catalog).partitions
    assert (old.arch, old.kernel) == ("x86_64", "4.18.0-513.el8.x86_64")
    assert (grace.arch, grace.kernel) == ("aarch64", "5.14.0-427.el9.aarch64+64k")


@pytest.mark.parametrize(
    "text",
    [
        "$ srun --gres=gpu:a100:1 nvidia-smi -L\nGPU 0: Tesla T4 (UUID: x)",
        "GPU 0: Tesla T4 (UUID: x)\nTensorFlow ran on /GPU:0 and gpu:1",
        "GPU 0: Tesla T4 (UUID: x)\nAn NVIDIA A100 with torch 2.1 and CUDA 11.8",
    ],
)
def test_other_talk_of_gpus_makes_no_partition(catalog, text):
    target = read(text, catalog)
    assert (target.partitions, [gpu.name for gpu in target.gpus]) == ((), ["Tesla T4"])


def test_htcondors_cuda_is_planned_as_the_oldest_driver_that_runs_it(catalog, tmp_path):
    (tmp_path / "pool").write_text(CONDOR_ROWS)
    assert read(CONDOR_ROWS, catalog).driver is None
    assert [each.driver for each in load_targets(str(tmp_path / "pool"), catalog)] == ["570.26", "550.54.14"]


def test_a_typed_file_gives_each_partition_what_it_leaves_out(catalog, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "site.yaml").write_text(
        "version: 2\ndriver: 580.65.06\nmpi: [PMIx]\npartitions:\n"
        "- {name: old, driver: 535.54.03, gpus: [v100]}\n- {name: new, gpu: H100}\n- {name: same, gpu: H100}\n"
        "- {name: grace, gpus: [GH200], arch: arm64}\n"
    )
    found = [(each.name, each.driver, each.arch, each.mpi) for each in load_targets("site.yaml", catalog)]
    assert found == [
        ("site.yaml:old", "535.54.03", "x86_64", ("pmix",)),
        ("site.yaml:new", "580.65.06", "x86_64", ("pmix",)),
        ("site.yaml:grace", "580.65.06", "aarch64", ("pmix",)),
    ]
    (one,) = load_targets(["site.yaml:new"], catalog)
    assert (one.driver, [gpu.name for gpu in one.gpus]) == ("580.65.06", ["H100"])
    with pytest.raises(Refusal) as refusal:
        load_targets("site.yaml:nwe", catalog)
    assert "old, new, same, grace" in refusal.value.fix


@pytest.mark.parametrize(
    ("text", "plugins"),
    [
        (
            "MPI plugin types are...\n\tnone\n\tpmi2\n\tpmix\n"
            "specific pmix plugin versions available: pmix_v3,pmix_v5\n",
            ("pmi2", "pmix", "pmix_v3", "pmix_v5"),
        ),
        ("srun: MPI types are...\nsrun: mvapich\nsrun: pmi2\nsrun: none\n$ module load x\npmix\n", ("pmi2",)),
        ("We use pmix.", ()),
    ],
)
def test_slurms_mpi_plugins(text, plugins):
    assert mpi_plugins(text) == plugins


WORDS = [*(SCONTROL + SINFO + CONDOR_ROWS + CONDOR_ADS).split(" "), "\n", "partitions:", "-"]


@given(st.lists(st.sampled_from(WORDS)))
def test_any_mixture_is_refused_or_reads_back(catalog, words):
    try:
        target = read(" ".join(words), catalog)
    except Refusal:
        return
    assert read(dump_target(target, catalog), catalog).gpus == target.gpus


@pytest.mark.parametrize("text", ["NVIDIA GH200 120GB, 565.57.01", "PARTITION GRES\ngrace gpu:gb200:4"])
def test_a_card_that_comes_with_an_arm_cpu_makes_an_arm_target(catalog, text):
    assert read(text, catalog).arch == "aarch64"
