"""Each fault is made in a real virtual environment, with the real compiler, linker and loader.

The packages are miniatures, and nvcc is a script that gives a release number: a toolkit is too large for a quick test.
"""

import os
import shutil
import venv
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pytest
from tiny_libraries import causes_of, cublas, library, write

from cudakiln.diagnose.doctor import cufile as doctor_cufile
from cudakiln.diagnose.doctor import examination as doctor
from cudakiln.diagnose.doctor import toolkit as doctor_toolkit
from cudakiln.host.process import capture
from cudakiln.smoke.node import Node, read_node

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(read_node().has_gpus, reason="this host's own driver would answer for the test's"),
]

TOOLS = ("sh", "gcc", "c++", "as", "ld", "mktemp", "rm", "readlink", "ls", "dd", "base64")
DRIVER = """
#include <string.h>
int cuInit(int flags) { return ERROR; }
int cuDriverGetVersion(int *version) { *version = LEVEL; return 0; }
int cuDeviceGetCount(int *count) { *count = 1; return 0; }
int cuDeviceGet(int *device, int index) { *device = index; return 0; }
int cuDeviceGetName(char *name, int size, int device) { strcpy(name, "Test GPU"); return 0; }
int cuDeviceGetAttribute(int *value, int key, int device) { *value = key == 75 ? 8 : 0; return 0; }
"""


@dataclass
class World:
    top: Path

    @property
    def site(self):
        return next(self.top.glob("env/lib/python*/site-packages"))

    def install(self, name, version, files=()):
        write(self.site / f"{name.replace('-', '_')}-{version}.dist-info/METADATA", f"Name: {name}\n")
        for path, text in dict(files).items():
            write(self.site / path, text)

    def remove(self, pattern):
        for path in self.site.glob(pattern):
            shutil.rmtree(path)

    def nvcc(self, release, more=""):
        script = (
            f'#!/bin/sh\n[ "$1" = -V ] && echo "Cuda compilation tools, release {release}, V{release}.89" && exit\n'
        )
        write(self.top / "cuda/bin/nvcc", f"{script}{more or 'true'}\n", 0o755)

    def imports_torch(self):
        code = f"import ctypes; ctypes.CDLL({str(self.site / 'torch/lib/libtorch_cuda.so')!r})"
        return capture([self.top / "env/bin/python", "-c", code])


@pytest.fixture(scope="module")
def healthy(tmp_path_factory):
    world = World(tmp_path_factory.mktemp("healthy"))
    top = world.top
    venv.create(top / "env", symlinks=True)
    blas = cublas(world.site / "nvidia/cublas/lib", 11)
    torch = world.site / "torch/lib/libtorch_cuda.so"
    library(torch, calls=["cublasCreate"], needs=[blas], runpath="$ORIGIN/../../nvidia/cublas/lib")
    record = "__version__ = '2.0.1'\ncuda: Optional[str] = '11.8'\nhip = None\n"
    world.install("torch", "2.0.1", {"torch/version.py": record, "torch/__init__.py": "raise SystemExit(9)"})
    world.install("nvidia-cublas-cu11", "11.11.3.6")
    world.install("deepspeed", "0.15.1", {"deepspeed/__init__.py": ""})
    world.nvcc("11.8")
    write(top / "cuda/nvvm/libdevice/libdevice.10.bc")
    library(top / "cuda/lib64/stubs/libcuda.so", ["cuInit"], soname="libcuda.so.1", returns=34)
    library(top / "cuda/lib64/libcufile.so", ["cuFileDriverOpen"], soname="libcufile.so.0")
    library(top / "aio/libaio.so", ["io_submit"], soname="libaio.so.1", version=False)
    write(top / "aio/libaio.h", '#ifdef __cplusplus\nextern "C"\n#endif\nint io_submit(int, int, int);\n')
    (top / "tools").mkdir()
    for tool in TOOLS:
        (top / "tools" / tool).symlink_to(shutil.which(tool))
    return top


@pytest.fixture
def world(healthy, tmp_path, monkeypatch):
    """A healthy environment for DeepSpeed, which sees none of this host's toolkits or headers."""
    top = shutil.copytree(healthy, tmp_path / "world", symlinks=True)
    for name in list(os.environ):
        if name.startswith(("CUDA_", "XLA_", "LD", "PYTHON")) or name in ("CC", "CXX", "CPATH"):
            monkeypatch.delenv(name)
    monkeypatch.setattr(doctor_toolkit, "SYSTEM_TOOLKIT", str(top / "system-cuda"))
    monkeypatch.setenv("PATH", str(top / "tools"))
    monkeypatch.setenv("CUDA_HOME", str(top / "cuda"))
    monkeypatch.setenv("LIBRARY_PATH", f"{top}/cuda/lib64/stubs:{top}/aio")
    monkeypatch.setenv("CFLAGS", f"-nostdinc -I{top}/aio")
    return World(top)


both_ways = pytest.mark.parametrize("examine", ["python", "image"], indirect=True)


@pytest.fixture
def examine(request, world, kiln, catalog, monkeypatch):
    """The findings for the environment: from the command, or through a shell alone, as an image is read."""

    def by_command():
        outcome = kiln("doctor", "--python", world.top / "env", "--json")
        assert outcome.code == bool(outcome.json["findings"])
        return [doctor.Finding(**finding) for finding in outcome.json["findings"]]

    def by_shell():
        inside = partial(capture, env={**os.environ, "PATH": f"{world.top}/env/bin:{os.environ['PATH']}"})
        return doctor.examine_image(inside, catalog, capture).findings

    return by_shell if getattr(request, "param", None) == "image" else by_command


def snapshot(top):
    return {path: path.lstat().st_mtime_ns for path in top.rglob("*")}


@both_ways
def test_a_healthy_environment_has_no_finding_and_is_not_changed(world, examine, monkeypatch):
    (world.top / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(world.top / "scratch"))
    write(Path("json.py"), "raise SystemExit('the working folder was imported from')")
    before = snapshot(world.top / "env")
    assert world.imports_torch().code == 0
    assert examine() == []
    assert snapshot(world.top / "env") == before
    assert not snapshot(world.top / "scratch")


@both_ways
def test_libcuda_that_does_not_link(world, examine, monkeypatch):
    monkeypatch.setenv("LIBRARY_PATH", f"{world.top}/aio")
    [finding] = examine()
    assert finding.cause == "libcuda-link-missing"
    assert "cannot find -lcuda" in finding.evidence
    assert f"{world.top}/cuda/lib64/stubs to LIBRARY_PATH" in finding.fix
    world.remove("deepspeed*")
    assert examine() == []


@both_ways
def test_cuda_home_without_nvcc(world, examine, monkeypatch):
    (world.top / "empty/bin").mkdir(parents=True)
    monkeypatch.setenv("CUDA_HOME", f"{world.top}/empty/")
    monkeypatch.setenv("PATH", f"{world.top}/cuda/bin:{world.top}/tools")
    [finding] = examine()
    assert finding.cause == "cuda-home-invalid"
    assert f"there is no {world.top}/empty/bin/nvcc" in finding.evidence
    assert f"CUDA_HOME={world.top}/cuda," in finding.fix


def test_no_toolkit_is_a_fault_only_where_something_compiles(world, examine, monkeypatch):
    monkeypatch.delenv("CUDA_HOME")
    assert causes_of(examine()) == ["cuda-home-invalid"]
    world.remove("deepspeed*")
    assert examine() == []


@both_ways
def test_a_toolkit_of_another_major_than_torch(world, examine):
    world.nvcc("11.6")
    assert examine() == []
    world.nvcc("12.0")
    [finding] = examine()
    assert finding.cause == "toolkit-framework-mismatch"
    assert "CUDA 12.0, but torch was built with CUDA 11.8" in finding.evidence
    assert finding.fix.endswith("cudakiln build --frameworks torch,deepspeed --cuda 11.8")


@pytest.mark.parametrize("cuda", ["11.7", "12.1", "13.0"])
def test_the_build_command_is_accepted_and_keeps_the_cuda_major(kiln, cuda):
    python = doctor.Python(imports=["torch", "jax", "openmm", "deepspeed"], records={"torch": f"cuda = '{cuda}'"})
    _, _, *options = doctor.build_command(python, doctor.Driver("")).split()
    assert kiln("plan", *options, "--json").json["cuda"][:2] == cuda[:2]


def test_the_machine_s_own_nvcc_counts_only_where_something_runs_it(world, kiln, monkeypatch):
    world.nvcc("13.0")
    monkeypatch.delenv("CUDA_HOME")
    monkeypatch.setenv("PATH", f"{world.top}/cuda/bin:{world.top}/tools")
    assert "toolkit-framework-mismatch" in kiln("doctor", "--python", world.top / "env").stdout
    world.remove("deepspeed*")
    outcome = kiln("doctor", "--python", world.top / "env")
    assert (outcome.code, "can't build extensions" in outcome.stderr) == (0, True)


@both_ways
def test_an_older_cublaslt_that_shadows_the_right_one(world, examine, monkeypatch):
    library(world.top / "old/libcublasLt.so.11", ["cublasLtCreate"])
    monkeypatch.setenv("LD_LIBRARY_PATH", f"{world.top}/old")
    assert "cublasLtGetStatusString" in world.imports_torch().stderr
    [finding] = examine()
    assert finding.cause == "library-shadowed"
    assert "cublasLtGetStatusString" in finding.evidence
    assert f"Take {world.top}/old out of LD_LIBRARY_PATH" in finding.fix


def test_an_older_library_that_rpath_gets_ahead_of_is_no_fault(world, examine, monkeypatch):
    folder = world.site / "nvidia/cublas/lib"
    first = world.site / "torch/lib/libtorch_global_deps.so"
    library(first, needs=[folder / "libcublasLt.so.11"], rpath="$ORIGIN/../../nvidia/cublas/lib")
    library(world.top / "old/libcublasLt.so.11", ["cublasLtCreate"])
    monkeypatch.setenv("LD_LIBRARY_PATH", f"{world.top}/old")
    assert examine() == []


def test_an_older_cudnn_with_every_symbol(world, examine, monkeypatch):
    cudnn = library(world.site / "nvidia/cudnn/lib/libcudnn.so.8")
    world.install("nvidia-cudnn-cu11", "8.7.0.84")
    library(world.site / "torch/lib/libtorch_dnn.so", needs=[cudnn], runpath="$ORIGIN/../../nvidia/cudnn/lib")
    for release, causes in (("8.9.7", []), ("8.4.1", ["library-shadowed"])):
        other = library(world.top / release / f"libcudnn.so.{release}", soname=cudnn.name)
        other.with_name(cudnn.name).symlink_to(other.name)
        monkeypatch.setenv("LD_LIBRARY_PATH", str(other.parent))
        assert causes_of(examine()) == causes


@pytest.mark.parametrize(("name", "version"), [("nvidia-cublas-cu12", "12.1.3.1"), ("nvidia-cublas", "13.0.0.19")])
def test_wheels_of_two_majors(world, examine, name, version):
    world.install("nvidia-cuda-nvcc-cu12", "12.1.105")
    world.install("nvidia-ml-py", "13.580.65")
    assert examine() == []
    world.install(name, version)
    [finding] = examine()
    assert finding.cause == "library-shadowed"
    assert f"pip uninstall {name}`" in finding.fix


@both_ways
def test_a_wheel_that_was_removed(world, examine):
    world.remove("nvidia")
    assert causes_of(examine()) == ["cuda-library-missing"]


@both_ways
def test_an_extension_for_another_torch(world, examine):
    function = "_ZN3c104cuda9SetDeviceEi"
    c10 = library(world.site / "torch/lib/libc10.so", [function], version=False)
    library(world.site / "fast_attention.so", calls=[function], needs=[c10])
    record = {"fast_attention-2.0.dist-info/RECORD": "fast_attention.so,,\n"}
    world.install("fast-attention", "2.0", record | {"fast_attention-2.0.dist-info/METADATA": "Requires-Dist: torch"})
    assert examine() == []
    library(c10, ["_ZN3c104cuda9SetDeviceEa"], version=False)
    [finding] = examine()
    assert (finding.cause, "which torch 2.0.1 lacks" in finding.evidence) == ("extension-abi-mismatch", True)


def test_packages_in_the_home_folder_that_hide_an_image_s(world, catalog, monkeypatch):
    home = world.top / "home"
    write(home / ".local" / world.site.relative_to(world.top / "env") / "torch-1.9.0.dist-info/METADATA")
    settings = world.top / "env/pyvenv.cfg"
    settings.write_text(settings.read_text().replace("packages = false", "packages = true"))
    monkeypatch.setenv("PATH", f"{world.top}/env/bin:{world.top}/tools")
    assert "host-environment-leak" in causes_of(doctor.examine_image(capture, catalog, capture, home).findings)
    monkeypatch.setenv("PYTHONNOUSERSITE", "1")
    assert "host-environment-leak" not in causes_of(doctor.examine_image(capture, catalog, capture, home).findings)


def test_a_toolkit_without_libdevice(world, examine):
    shutil.rmtree(world.top / "cuda/nvvm")
    assert causes_of(examine()) == ["libdevice-missing"]


@both_ways
def test_xla_does_not_look_for_libdevice_in_cuda_home(world, examine, monkeypatch):
    world.install("jax-cuda11-plugin", "0.4.25")
    [finding] = examine()
    assert finding.cause == "libdevice-missing"
    monkeypatch.setenv("XLA_FLAGS", finding.fix.partition("XLA_FLAGS=")[2].partition(".\n")[0])
    assert examine() == []
    monkeypatch.delenv("XLA_FLAGS")
    write(world.site / "nvidia/cuda_nvcc/nvvm/libdevice/libdevice.10.bc")
    assert examine() == []


def test_tensorflow_is_for_the_cpu_until_it_has_a_cuda_runtime(world, examine):
    record = "build_info = collections.OrderedDict([('cuda_version', '99.8'), ('cudnn_version', '98')])"
    world.install("tensorflow", "2.14.1", {"tensorflow/python/platform/build_info.py": record})
    assert examine() == []
    library(world.site / "nvidia/cuda_runtime/lib/libcudart.so.99")
    assert causes_of(examine()) == ["cuda-library-missing", "libdevice-missing"]


@pytest.mark.parametrize("copied", [False, True])
@both_ways
def test_a_stub_on_the_load_path(world, examine, monkeypatch, copied):
    folder = world.top / "cuda/lib64/stubs"
    if copied:
        shutil.copy(folder / "libcuda.so", world.top / "aio/libcuda.so.1")
        folder = world.top / "aio"
    monkeypatch.setenv("LD_LIBRARY_PATH", str(folder))
    [finding] = examine()
    assert finding.cause == "stub-libcuda-at-runtime"
    assert str(folder) in finding.fix


@both_ways
def test_no_libaio(world, examine):
    (world.top / "aio/libaio.h").unlink()
    [finding] = examine()
    assert (finding.cause, "libaio.h" in finding.evidence) == ("libaio-missing", True)


def test_a_cufile_that_is_there_and_does_not_link(world, examine, monkeypatch):
    monkeypatch.setenv("CC", "gcc")
    assert examine() == []
    library(world.top / "cuda/lib64/libcufile.so", ["cuFileDriverOpen"], calls=["not_anywhere"])
    assert causes_of(examine()) == ["cufile-link-probe-fails"]


def test_a_compiler_that_nvcc_refuses(world, examine):
    world.nvcc(
        "11.8", "echo '#error -- unsupported GNU version! gcc versions later than 11 are not supported!'; exit 1"
    )
    [finding] = examine()
    assert (finding.cause, "later than 11" in finding.evidence) == ("host-compiler-unsupported", True)


def driver(world, monkeypatch, level=11080, error=0):
    path = world.top / "driver/libcuda.so.470.57.02"
    library(path, soname="libcuda.so.1", source=DRIVER, flags=[f"-DLEVEL={level}", f"-DERROR={error}"])
    path.with_name("libcuda.so.1").symlink_to(path.name)
    monkeypatch.setenv("LD_LIBRARY_PATH", str(path.parent))


@pytest.mark.parametrize(
    ("level", "error", "causes"),
    [
        (11040, 0, []),
        (11040, 100, []),
        (10020, 0, ["driver-too-old"]),
        (11040, 803, ["driver-library-mismatch"]),
        (11040, 804, ["forward-compat-unsupported"]),
        (11040, "*(volatile int *)0", ["no-driver-visible"]),
    ],
)
def test_the_driver_s_state(world, catalog, monkeypatch, level, error, causes):
    driver(world, monkeypatch, level, error)
    findings = doctor.examine_python(capture, f"{world.top}/env/bin/python", catalog).findings
    assert causes_of(findings) == causes
    if causes == ["driver-too-old"]:
        assert findings[0].fix.endswith("--driver 470.57.02")
    else:
        assert causes_of(doctor.examine_driver(capture, catalog).findings) == causes


def test_a_cpu_torch_is_a_fault_only_beside_a_gpu(world, catalog, monkeypatch):
    write(world.site / "torch/version.py", "__version__ = '2.0.1+cpu'\ncuda = None\nhip = None\n")
    examine = partial(doctor.examine_python, capture, f"{world.top}/env/bin/python", catalog)
    assert examine().findings == []
    driver(world, monkeypatch)
    assert causes_of(examine().findings) == ["cpu-only-build"]


def test_a_host_needs_a_driver_only_if_it_has_a_gpu(world, catalog, monkeypatch):
    assert doctor.examine_driver(capture, catalog).findings == []
    monkeypatch.setattr(doctor, "read_node", lambda: Node(has_gpus=True))
    assert causes_of(doctor.examine_driver(capture, catalog).findings) == ["no-driver-visible"]


def test_an_image_with_a_driver_of_its_own(world, catalog, monkeypatch):
    on_host = partial(capture, env=dict(os.environ))
    driver(world, monkeypatch)
    assert causes_of(doctor.examine_image(capture, catalog, on_host).findings) == ["driver-library-mismatch"]


def test_an_image_with_neither_python_nor_a_compiler(world, catalog, monkeypatch):
    cublas(world.top / "new", 11)
    library(world.top / "old/libcublasLt.so.11", ["cublasLtCreate"])
    for tool in ("gcc", "c++"):
        (world.top / "tools" / tool).unlink()
    for folders, causes in ((["new", "old"], []), (["old", "new"], ["library-shadowed"])):
        monkeypatch.setenv("LD_LIBRARY_PATH", ":".join(str(world.top / name) for name in folders))
        diagnosis = doctor.examine_image(capture, catalog, capture)
        assert causes_of(diagnosis.findings) == causes
        assert {"No Python.", "Not checked: compiling and linking, as there is no compiler"} <= set(diagnosis.notes)


@pytest.mark.parametrize("form", ["env", "env/", "env/bin", "env/bin/python"])
def test_an_environment_is_named_by_its_folder_or_its_python(world, kiln, form):
    outcome = kiln("doctor", "--python", f"world/{form}")
    assert (outcome.code, "torch 2.0.1, deepspeed 0.15.1" in outcome.stderr) == (0, True)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--python", "world/evn"], "Did you mean world/env?"),
        (["--python", "world/cuda"], "has no working bin/python"),
        (["--python", "world/aio/libaio.h"], "does not run as Python"),
        (["--python", "world/tools/ls"], "does not run as Python"),
        (["--python", ""], "empty value"),
        (["--python", "world/env", "--image", "some.sif"], "don't go together"),
    ],
)
def test_bad_input_is_refused(world, kiln, words, message):
    outcome = kiln("doctor", *words)
    assert (outcome.code, message in outcome.stderr) == (2, True)


def test_a_disk_without_a_udev_record_is_a_fault_only_where_cufile_is_in_use(world, kiln, tmp_path, monkeypatch):
    monkeypatch.setattr(doctor_cufile, "NVIDIA_FS", tmp_path / "nvidia-fs")
    monkeypatch.setattr(doctor_cufile.udev, "has_record", lambda *_: False)

    def examined():
        outcome = kiln("doctor", "--python", world.top / "env", "--json")
        return [finding["cause"] for finding in outcome.json["findings"]], "cufile-no-udev" in outcome.stderr

    assert examined() == ([], True)
    log = write(tmp_path / "cufile.log", "ERROR cufio-udev:67 udev property not found: ID_FS_USAGE vda")
    assert examined() == (["cufile-no-udev"], False)
    log.unlink()
    (tmp_path / "nvidia-fs").mkdir()
    assert examined() == (["cufile-no-udev"], False)
    monkeypatch.setattr(doctor_cufile.udev, "has_record", lambda *_: True)
    assert examined() == ([], False)


@both_ways
def test_an_optional_module_is_no_fault_unless_it_needs_a_major_that_is_not_there(world, examine, tmp_path):
    module = "cupy_backends/cuda/libs/cutensor.so"
    world.install("cupy-cuda11x", "13.0", {"cupy_cuda11x-13.0.dist-info/RECORD": f"{module},,\n"})
    library(world.site / module, needs=[library(tmp_path / "libcutensor.so.2")])
    assert examine() == []
    library(world.site / module, needs=[library(tmp_path / "libnppc.so.12")])
    assert causes_of(examine()) == ["cuda-library-missing"]
