import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cudakiln.cluster.target import dump_target, read_target
from cudakiln.formats.text import decode
from cudakiln.model.errors import Refusal
from cudakiln.model.target import Gpu, Target

TABLE = """\
| NVIDIA-SMI 500.11.01    Driver Version: {driver}    CUDA Version: 12.2     |
| GPU  Name        Persistence-M| Bus-Id        Disp.A | Volatile Uncorr. ECC |
|   0  {name}   On  | 00000000:3B:00.0 Off |                    0 |
| N/A   31C    P0    N/A /  N/A |      4MiB / 40960MiB |      0%      Default |
|   1  {name}   Off | 00000000:5E:00.0 Off |                    0 |
|    0   N/A  N/A        77      C   python                           N/A     |
"""
LAYOUTS = {
    "table": TABLE,
    "table from 610 on": TABLE.replace("Driver Version", "KMD Version").replace("CUDA Version", "CUDA UMD Version"),
    "table on Windows": TABLE.replace(" On ", " WDDM ").replace("  Off ", " TCC "),
    "table on one line": " ".join(TABLE.split()),
    "table without bars": TABLE.replace("|", " "),
    "csv": "index, name, driver_version\n0, {name}, {driver}\n",
    "csv after its command": "$ nvidia-smi --query-gpu=power.limit,driver_version,name\n412.50, {driver}, {name}\n",
    "bare csv": "{name}, P4, 400.00, {driver}, 40960 MiB\n",
    "query": "Driver Version   : {driver}\nGPU 00000000:3B:00.0\n    Product Name   : {name}\n    Product Brand : T",
    "xml": "<driver_version>{driver}</driver_version>\n<product_name>{name}</product_name>",
    "proc and -L": "NVRM version: NVIDIA UNIX x86_64 Kernel Module  {driver}  Tue\nGCC version: 11.4.1\n"
    "GPU 0: {name} (UUID: GPU-1)\n  MIG 1g.5gb Device 0: (UUID: MIG-2)",
    "proc": "NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  {driver}  Release\nModel: \t\t {name}\nIRQ: 9",
    "collect_env": "CUDA runtime version: 12.1.105\nGPU models and configuration: GPU 0: {name}\n"
    "Nvidia driver version: {driver}\nModel name: Xeon\nModel: 85",
}
GPUS = [Gpu("Tesla T4", "7.5"), Gpu("NVIDIA H100 80GB HBM3", "9.0"), Gpu("NVIDIA TITAN X (Pascal)", "6.1")]
DRIVERS = st.from_regex(r"[4-6][0-9]{2}\.[1-9][0-9]{1,2}(\.[0-9]{2})?", fullmatch=True)


def read(text, catalog):
    return read_target(text, "cluster", catalog).target


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout(catalog, layout):
    text = LAYOUTS[layout].format(driver="535.54.03", name="NVIDIA A100-SXM4-40GB")
    assert read(text, catalog) == Target(driver="535.54.03", gpus=(Gpu("NVIDIA A100-SXM4-40GB", "8.0"),))


@given(
    st.sampled_from(list(LAYOUTS.values())),
    DRIVERS,
    st.sampled_from(GPUS),
    st.sampled_from(["", "> ", "    "]),
    st.sampled_from(["\n", "\r\n", "  \n\n"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_how_it_was_pasted_changes_nothing(catalog, layout, driver, gpu, margin, ending, encoding):
    lines = ["me@node:~$ nvidia-smi", *layout.format(driver=driver, name=gpu.name).splitlines()]
    saved = "".join(margin + line + ending for line in lines).encode(encoding)
    assert read(decode(saved), catalog) == Target(driver=driver, gpus=(gpu,))


@given(st.lists(st.sampled_from([*TABLE.split(), "driver:", "gpus:", "- ", "\n", ",", "[", "{", "name"]) | st.text()))
def test_any_text_is_read_or_refused(catalog, words):
    with contextlib.suppress(Refusal):
        assert isinstance(read(" ".join(words), catalog), Target)


@given(DRIVERS, st.lists(st.sampled_from([*GPUS, Gpu("NVIDIA GeForce ...")]), unique=True), st.booleans())
def test_a_saved_target_reads_back(catalog, driver, gpus, arm):
    target = Target(2, driver, tuple(gpus), "aarch64" if arm else "x86_64", "5.10", "apptainer version 1.3.4-1.el9")
    assert read(dump_target(target, catalog), catalog) == target


def test_a_printed_capability_serves_for_an_unknown_card(catalog):
    assert read("name, compute_cap\nNVIDIA Z9, 13.0", catalog).gpus == (Gpu("NVIDIA Z9", "13.0"),)


def test_a_full_name_replaces_the_truncated_one(catalog):
    text = TABLE.format(driver="470.42.01", name="NVIDIA GeForce ...") + "GPU 0: NVIDIA GeForce RTX 3090 (UUID: x)"
    assert read(text, catalog).gpus == (Gpu("NVIDIA GeForce RTX 3090", "8.6"),)


def test_of_several_nodes_the_oldest_driver_counts(catalog):
    reading = read_target("Tesla T4, 550.54.15\nNVIDIA L4, 535.54.03\n", "cluster", catalog)
    assert (reading.target.driver, len(reading.target.gpus)) == ("535.54.03", 2)
    assert "550.54.15" in reading.notes[0]


@pytest.mark.parametrize(
    ("lines", "arch", "kernel", "singularity"),
    [
        ("Linux n1 5.14.0-362.el9.aarch64 #1 SMP aarch64 GNU/Linux", "aarch64", "5.14.0-362.el9.aarch64", None),
        ("3.10.0-1160.el7\nsingularity-ce version 3.9.5", "x86_64", "3.10.0-1160.el7", "singularity-ce version 3.9.5"),
        ("$ uname -r\n6.6.1\n$ singularity --version\n2.6.1-dist", "x86_64", "6.6.1", "singularity version 2.6.1-dist"),
    ],
)
def test_the_host_is_read_beside_the_gpus(catalog, lines, arch, kernel, singularity):
    assert read(f"Driver Version: 535.54.03\n{lines}", catalog) == Target(2, "535.54.03", (), arch, kernel, singularity)


def test_a_file_lists_gpus_in_any_form(catalog):
    text = "version: 1\ndriver: 510.80  # Driver Version: 1\ngpus: [v100, 8.6, {name: Z9, capability: 9.0}]"
    assert read(text, catalog) == Target(2, "510.80", (Gpu("V100", "7.0"), Gpu("sm_86", "8.6"), Gpu("Z9", "9.0")))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("version: 3\ngpus: [Z9]", "format version 3"),
        ("driver: 12.2", "driver can't be"),
        ("drivr: 535.54.03\ngpus: [A100]", "drivr"),
        ("gpus: [Z9]", "no GPU 'Z9'"),
        ("gpus: [{name: Z9, capability: eight}]", "capability can't be"),
        ("CUDA Version: 12.2", "names no NVIDIA driver"),
        ("\n" * 60_000, "more than 50,000 lines"),
    ],
    ids=range(7),
)
def test_bad_input_is_refused_by_its_cause(catalog, text, words):
    with pytest.raises(Refusal, match=words):
        read(text, catalog)
