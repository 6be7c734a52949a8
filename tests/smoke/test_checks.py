import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from tiny_libraries import library, write

from cudakiln.smoke import frameworks, libraries, scratch, single_unit
from cudakiln.smoke.checks import jax, mpi, storage
from cudakiln.smoke.checks.distributed import transports
from cudakiln.smoke.launcher import find_rank, first_host
from cudakiln.smoke.outcome import Failure

pytestmark = pytest.mark.slow

TORCH = {"frameworks": {"torch": "2.4.1"}}


def script(path, body):
    return write(path, f"#!/bin/sh\n{body}\n", 0o755)


@pytest.fixture
def toolkit(tmp_path, driver_library):
    """A toolkit's layout, and the variables that an image sets for it."""
    home = tmp_path / "cuda"
    script(home / "bin/nvcc", "echo 'Cuda compilation tools, release 12.1, V12.1.105'")
    headers = [f"include/{name}.h" for name in ("cuda", "cuda_runtime", "cufile")]
    for name in ("bin/ptxas", "nvvm/libdevice/libdevice.10.bc", "lib64/libcufile.so", "lib64/libcudart.so", *headers):
        script(home / name, "")
    library(home / "lib64/libcudart.so.12")
    (home / "lib64/stubs").mkdir()
    shutil.copy(driver_library, home / "lib64/stubs/libcuda.so")
    return {"PATH": f"{home}/bin:/usr/bin:/bin", "LD_LIBRARY_PATH": home / "lib64"}


@pytest.mark.parametrize(
    ("removed", "cause"),
    [
        (None, None),
        ("bin/nvcc", "cuda-home-invalid"),
        ("lib64/stubs/libcuda.so", "libcuda-link-missing"),
        ("nvvm/libdevice/libdevice.10.bc", "libdevice-missing"),
        ("lib64/libcufile.so", "cufile-missing"),
        ("lib64/libcudart.so.12", "cuda-library-missing"),
    ],
)
def test_toolkit_names_the_missing_part(smoke, toolkit, tmp_path, no_gpu, removed, cause):
    if removed:
        (tmp_path / "cuda" / removed).unlink()
    assert smoke("--json", "--only", "toolkit", **toolkit)["toolkit"].get("cause") == cause


def test_toolkit_compares_nvcc_with_the_image(smoke, toolkit):
    check = smoke("--json", "--only", "toolkit", image={"cuda": "12.8"}, **toolkit)["toolkit"]
    assert check["cause"] == "toolkit-framework-mismatch"


def test_toolkit_finds_a_copy_of_the_stub_on_the_load_path(smoke, toolkit, tmp_path):
    shutil.copy(tmp_path / "cuda/lib64/stubs/libcuda.so", tmp_path / "cuda/lib64/libcuda.so.1")
    assert smoke("--json", "--only", "toolkit", **toolkit)["toolkit"]["cause"] == "stub-libcuda-at-runtime"


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import numpy_of_another_python", "host-environment-leak"),
        ("__version__ = '1.13.0'", "host-environment-leak"),
        ("__version__ = '2.4.1'\nclass version: cuda = None", "cpu-only-build"),
        ("__version__ = '2.4.1'\nclass version: cuda = '11.8'", "toolkit-framework-mismatch"),
        ("import ctypes; ctypes.string_at(0)", "check-crashed"),
        ("import os; os._exit(0)", "check-crashed"),
    ],
)
def test_a_broken_framework_fails_alone(smoke, tmp_path, source, cause):
    (tmp_path / "torch.py").write_text(source)
    run = smoke("--json", "--only", "torch,jax", image=TORCH, PYTHONPATH=tmp_path)
    assert (run["torch"]["cause"], run["jax"]["status"]) == (cause, "skip")


@pytest.mark.parametrize(("calls", "cause"), [([], None), (["_ZN3c105ErrorC2Ev"], "extension-abi-mismatch")])
def test_a_compiled_package_is_imported_with_its_binaries(smoke, toolkit, tmp_path, calls, cause):
    site = tmp_path / "site"
    library(site / "tiny/kernels.so", calls=calls)
    (site / "tiny/__init__.py").touch()
    (site / "tiny-1.0.dist-info").mkdir()
    (site / "tiny-1.0.dist-info/METADATA").write_text("Metadata-Version: 2.1\nName: tiny\nVersion: 1.0\n")
    (site / "tiny-1.0.dist-info/RECORD").write_text("tiny/__init__.py,,\ntiny/kernels.so,,\n")
    run = smoke("--json", "--only", "compiled", image={"compiled": ["tiny"]}, PYTHONPATH=site, **toolkit)
    assert run["compiled"].get("cause") == cause


@pytest.mark.parametrize(("tag", "winner"), [("runpath", "path"), ("rpath", "own")])
def test_libraries_are_looked_for_in_the_loaders_order(tmp_path, monkeypatch, tag, winner):
    name = f"libcu{winner}.so.1"
    for folder in ("own", "path"):
        library(tmp_path / folder / name)
    user = library(tmp_path / "user.so", **{tag: "$ORIGIN/own"})
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path / "path"))
    assert Path(libraries.path_of(*libraries.load_as(user, [name]))).parent.name == winner
    with pytest.raises(Failure, match=r"user\.so needs libcuabsent"):
        libraries.load_as(user, ["libcuabsent.so.1"])


@pytest.mark.parametrize(("number", "release"), [(8907, (8, 9, 7)), (90100, (9, 1, 0)), (91002, (9, 10, 2))])
def test_cudnn_numbers(number, release):
    assert libraries.cudnn_release(number) == release


@pytest.mark.parametrize("wrong", [[[1.0, 2.1]], [[1.0, float("nan")]], [[1.0]], [[0, 0]]])
def test_a_wrong_number_fails(wrong):
    frameworks.compare({"sum": [[1.0, 2.001]]}, {"sum": [1, 2]}, "cpu")
    with pytest.raises(Failure) as caught:
        frameworks.compare({"sum": wrong}, {"sum": [1, 2]}, "cpu")
    assert caught.value.cause == "wrong-result"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("/usr/bin/ld: cannot find -lcuda: No such file or directory", "libcuda-link-missing"),
        ("/usr/bin/ld: cannot find -lcudart", "cuda-library-missing"),
        ("aio.c:3:10: fatal error: libaio.h: No such file or directory", "libaio-missing"),
        ("Error loading CUDA module: CUDA_ERROR_UNSUPPORTED_PTX_VERSION (222)", "ptx-too-new"),
        ("libcublas.so.11: undefined symbol: cublasLtGetStatusString", "library-shadowed"),
        ("error: wrong result at 3: 1.0 in place of 2.0", "wrong-result"),
        ("libstdc++.so.6: version `GLIBCXX_3.4.30' not found", "glibc-too-old"),
        ("ValueError: shapes differ", "check-failed"),
    ],
)
def test_a_tools_words_get_the_cause_that_explain_gives(smoke, tmp_path, text, cause):
    script(tmp_path / "cuda/bin/nvcc", f"echo {shlex.quote(text)}; exit 1")
    assert smoke("--json", "--only", "toolkit")["toolkit"]["cause"] == cause


@pytest.mark.parametrize(
    ("records", "call", "cause", "fix"),
    [
        ({}, "cuFileHandleRegister", "cufile-no-udev", "--bind /run/udev"),
        ({"b1:1": "E:ID_FS_USAGE=filesystem"}, "cuFileHandleRegister", "cufile-no-udev", "host's udev has none"),
        ({"own": "E:ID_FS_USAGE=filesystem"}, "cuFileHandleRegister", "cufile-refused", ""),
        ({}, "cuFileDriverOpen", "cufile-refused", ""),
    ],
)
def test_a_refusal_by_cufile_is_put_down_to_udev_only_without_the_disks_record(
    tmp_path, monkeypatch, records, call, cause, fix
):
    monkeypatch.chdir(tmp_path)
    device = tmp_path.stat().st_dev
    if not os.major(device):
        pytest.skip("the temporary folder is not on a disk")
    for name, text in records.items():
        write(tmp_path / "udev/data" / name.replace("own", f"b{os.major(device)}:{os.minor(device)}"), text)
    failure = storage.explained(Failure(f"error: {call}: internal error"), ".", tmp_path / "udev")
    assert failure.cause == cause and fix in (failure.fix or "")


@pytest.mark.parametrize(
    ("log", "found"),
    [
        ("  on-host:  all connections are sm\n  off-host: all connections are n/a", ["sm"]),
        (
            "on-host: all connections are ucx\nucp_context_0 self cfg#0 tag(self/memory)\n"
            "ucp_context_0 inter-node cfg#1 tag(rc_mlx5/mlx5_0:1 tcp/ib0)  rma(rc_mlx5/mlx5_0:1)",
            ["ucx/rc_mlx5", "ucx/tcp"],
        ),
    ],
)
def test_mpis_transport_is_read_from_its_log(log, found):
    assert mpi.transports(log) == found


def test_scratch_goes_to_the_first_folder_with_room_or_else_the_roomiest(tmp_path, monkeypatch):
    free = {"small": 64, "medium": 500, "large": 900}
    for name in free:
        (tmp_path / name).mkdir()
    (tmp_path / "file").touch()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(shutil, "disk_usage", lambda name: SimpleNamespace(free=free.get(name, 9999)))
    chosen = [scratch.make_scratch(["file", *free], room).parent.name for room in (10, 200, 2000)]
    assert chosen == ["small", "medium", "large"]
    with pytest.raises(Failure, match="file: Not a directory"):
        scratch.make_scratch(["file"], 1)


@pytest.mark.parametrize(
    ("strict_status", "direct", "verdict"),
    [(0, "yes", "used real GDS"), (1, "yes", "fell back"), (0, "no", "fell back")],
)
def test_gds_is_real_only_if_it_works_with_the_fallback_forbidden(
    tmp_path, monkeypatch, strict_status, direct, verdict
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CUFILE_ENV_PATH_JSON", str(tmp_path / "site.json"))
    (tmp_path / "site.json").write_text('// ours\n{"properties": {"allow_compat_mode" : true}}')
    body = f'echo direct={direct}; if grep -q false "$CUFILE_ENV_PATH_JSON"; then exit {strict_status}; fi'
    assert verdict in storage.gds_round_trip(script(tmp_path / "gds", body), ".", 1)


def test_nccls_transport_is_read_from_its_log():
    log = """n1:7:9 [0] NCCL INFO Channel 00/0 : 0[0] -> 1[1] via P2P/CUMEM/read
n1:7:9 [0] NCCL INFO Channel 01/0 : 3[1] -> 0[0] [receive] via NET/IB/2/GDRDMA
n1:7:9 [0] NCCL INFO Channel 02/0 : 1[1] -> 2[0] [send] via NET/Socket/0"""
    assert transports(log) == ["NET/IB/GDRDMA", "NET/Socket", "P2P"]


@pytest.mark.parametrize(
    ("nodes", "host"), [("gpu[03-05,09],big1", "gpu03"), ("a1,b[2-3]", "a1"), ("r[1-2]n[07,09]", "r1n07")]
)
def test_first_host(nodes, host):
    assert first_host(nodes) == host


def test_ranks():
    batch = {"SLURM_PROCID": "1", "SLURM_NTASKS": "2", "SLURM_JOB_ID": "7"}
    step = {**batch, "SLURM_STEP_NUM_TASKS": "2", "SLURM_STEP_NUM_NODES": "2", "SLURM_STEP_NODELIST": "n[4-5]"}
    assert find_rank(batch) is None
    assert (find_rank(step).index, find_rank(step).address) == (1, "n4")
    assert find_rank(step).port != find_rank({**step, "SLURM_JOB_ID": "8"}).port
    inner = find_rank({**step, "RANK": "5", "WORLD_SIZE": "8", "LOCAL_RANK": "1", "MASTER_ADDR": "head"})
    assert (inner.launcher, inner.index, inner.local_index, inner.address) == ("torchrun", 5, 1, "head")


@pytest.mark.skipif(not shutil.which("g++"), reason="needs g++")
@pytest.mark.parametrize(("last", "told"), [("limit", None), ("no_such", "b.cpp:4")])
def test_joined_sources_keep_their_constants_and_line_numbers(tmp_path, last, told):
    write(tmp_path / "common/pair.h", "struct pair { int a; };\nint first();\n")
    sources = [
        write(tmp_path / "a.cpp", "#include <pair.h>\nconst int limit = 1;\nint first() { return limit; }"),
        write(
            tmp_path / "b.cpp", f'#include "pair.h"\nconst int limit = 2;\nint main() {{\nreturn first() + {last}; }}'
        ),
    ]
    joined = write(tmp_path / "joined.cpp", single_unit.join(sources, [tmp_path / "common"]))
    built = subprocess.run(["g++", joined, "-o", tmp_path / "program"], capture_output=True, text=True)
    if told:
        assert told in built.stderr
    else:
        assert subprocess.call([tmp_path / "program"]) == 3


def test_jaxs_own_check_is_run_only_in_the_module_that_has_it(monkeypatch):
    def refuse():
        raise RuntimeError("Outdated cuDNN installation found.")

    versions = SimpleNamespace(cuda_runtime_get_version=lambda: 12060)
    # As in JAX 0.6.1 and 0.6.2.
    monkeypatch.setitem(sys.modules, "jax._src.xla_bridge", SimpleNamespace(cuda_versions=versions))
    plugin = SimpleNamespace(cuda_versions=versions, _check_cuda_versions=refuse)
    monkeypatch.setitem(sys.modules, "jax_plugins.xla_cuda12", plugin)
    with pytest.raises(Failure, match="Outdated cuDNN"):
        jax._run_own_check(versions)
