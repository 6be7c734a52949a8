import json
import shutil
import struct
import subprocess

import pytest
from tiny_libraries import causes_of, cublas, library, write

from cudakiln.build.inputs.build_files import read_build_files
from cudakiln.build.verify.earlier_wheels import first_that
from cudakiln.build.verify.library_audit import audit_image
from cudakiln.diagnose.audit.image import Expected
from cudakiln.diagnose.audit.image import audit as audit_contents
from cudakiln.diagnose.binaries.contents import ImageContents, contents_of
from cudakiln.diagnose.binaries.file_facts import may_have_facts, read_facts
from cudakiln.model.errors import KilnError
from cudakiln.model.finding import WheelTooNew
from cudakiln.model.spec import Spec
from cudakiln.model.target import Gpu
from cudakiln.plan.planner import make_plan

pytestmark = pytest.mark.slow

SITE = "stack/lib/python3.12/site-packages"
EXTRAS = "base/extras/lib/python3.12/site-packages"


@pytest.fixture(scope="module")
def healthy(tmp_path_factory):
    top = tmp_path_factory.mktemp("image")
    blas = cublas(top / SITE / "nvidia/cublas/lib", 12)
    driver = library(top / "toolkit/lib/stubs/libcuda.so", ["cuInit"], soname="libcuda.so.1", returns=34)
    torch = top / SITE / "torch/lib/libtorch_cuda.so"
    library(torch, calls=["cublasCreate"], needs=[blas, driver], runpath="$ORIGIN/../../nvidia/cublas/lib")
    (top / "stack/cuda/lib64").mkdir(parents=True)
    (top / "base").mkdir()
    return top


@pytest.fixture
def image(healthy, tmp_path):
    return shutil.copytree(healthy, tmp_path / "image", symlinks=True)


def contents(image):
    found = contents_of({"/": image / "base", "/toolkit": image / "toolkit", "/stack": image / "stack"})
    # A build keeps the facts as JSON.
    return ImageContents(json.loads(json.dumps(found.facts)), found.links)


def diagnose(image, major=12, gpu=None, **more):
    gpus = [Gpu("card", gpu)] if gpu else []
    return audit_contents(contents(image), Expected(major, ["/stack/cuda/lib64"], "3.12", gpus=gpus, **more))


def audit(image, major=12, **more):
    return diagnose(image, major, **more).findings


def installed(site, name, version="1.0", requires=(), files=()):
    lines = [f"Name: {name}", f"Version: {version}", *(f"Requires-Dist: {line}" for line in requires)]
    write(site / f"{name}-{version}.dist-info/METADATA", "\n".join([*lines, "", "Requires-Dist: only-prose"]))
    write(site / f"{name}-{version}.dist-info/RECORD", "".join(f"{file},,\n" for file in files))


def kernels(path, *codes, size=3000):
    """A library with one fatbin. Each code is sm_80, sm_90a, or with its format's version, as compute_80@8.4."""
    entries = b""
    for code in codes:
        name, _, version = code.partition("@")
        major, minor = map(int, (version or "1.7").split("."))
        ptx = name.startswith("compute")
        flags = {"a": 0x100000, "f": 0x200000}.get(name[-1], 0)
        architecture = int(name.partition("_")[2].rstrip("af"))
        entries += struct.pack("<H2xIQ8xHHI8xQ8xQ8x", 1 if ptx else 2, 64, 8, minor, major, architecture, flags, size)
    data = ",".join(map(str, struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(entries)) + entries))
    return library(path, source=f'const unsigned char fat[] __attribute__((section(".nv_fatbin"))) = {{{data}}};')


def test_a_healthy_image_has_no_finding(image):
    assert audit(image) == []


def test_an_older_library_on_the_load_path_is_named_with_the_one_that_it_hides(image):
    library(image / "toolkit/lib/libcublasLt.so.12", ["cublasLtCreate"])
    (image / "stack/cuda/lib64/libcublasLt.so.12").symlink_to("/toolkit/lib/libcublasLt.so.12")
    [finding] = audit(image)
    assert finding.cause == "library-shadowed"
    for part in ("cublasLtGetStatusString", "/toolkit/lib/libcublasLt.so.12", "nvidia/cublas/lib/libcublasLt.so.12"):
        assert part in finding.evidence


def test_an_older_set_that_is_whole_and_suffices_is_no_fault(image):
    cublas(image / "stack/cuda/lib64", 12, old=True)
    assert audit(image) == []


def test_a_missing_symbol_of_a_library_without_versions(image, tmp_path):
    newer = library(tmp_path / "libnccl.so.2", ["ncclAllReduce", "ncclCommRegister"], version=False)
    library(image / SITE / "torch/lib/libtorch_nccl.so", calls=["ncclCommRegister", "PyList_New"], needs=[newer])
    shutil.copy(newer, image / "stack/cuda/lib64")
    assert audit(image) == []
    library(image / "stack/cuda/lib64/libnccl.so.2", ["ncclAllReduce"], version=False)
    [finding] = audit(image)
    assert (finding.cause, "ncclCommRegister" in finding.evidence) == ("library-shadowed", True)


def test_a_weak_symbol_may_be_absent(image, tmp_path):
    newer = library(tmp_path / "libcublas.so.12", ["cublasCreate", "cublasLater"])
    source = "int cublasLater(void) __attribute__((weak)); void *later = cublasLater;"
    library(image / SITE / "extension/_C.so", needs=[newer], source=source)
    assert audit(image) == []


@pytest.mark.parametrize(
    ("name", "cause"), [("libcudnn.so.9", "cuda-library-missing"), ("libcufile.so.0", "cufile-missing")]
)
def test_a_library_that_a_framework_needs_and_nothing_has(image, tmp_path, name, cause):
    library(image / SITE / "torch/lib/libtorch_more.so", needs=[library(tmp_path / name)])
    assert causes_of(audit(image)) == [cause]


def test_a_library_off_the_load_path_is_missing_unless_python_s_rpath_reaches_it(image):
    fft = library(image / "stack/lib/libcufft.so.11")
    library(image / "stack/lib/plugins/libOpenMMCUDA.so", needs=[fft])
    [finding] = audit(image)
    assert (finding.cause, "Add /stack/lib," in finding.fix) == ("cuda-library-missing", True)
    source = write(image / "stack/bin/main.c", "int main(void) { return 0; }")
    rpath = "-Wl,--disable-new-dtags,-rpath,$ORIGIN/../lib"
    subprocess.run(["gcc", source, rpath, "-o", image / "stack/bin/python"], check=True)
    assert audit(image) == []


def test_a_library_is_of_the_major_in_its_soname_whatever_its_file_is_called(image):
    library(image / "stack/cuda/lib64/libcupti.so.2025.1.1", soname="libcupti.so.12")
    assert audit(image) == []
    library(image / "stack/cuda/lib64/libcupti.so.2022.3.0", soname="libcupti.so.11.8")
    [finding] = audit(image)
    assert "holds libcupti.so.11.8." in finding.evidence


def test_another_major_that_is_needed_or_on_the_load_path(image):
    assert causes_of(audit(image, major=13)) == ["toolkit-framework-mismatch"]
    library(image / "stack/cuda/lib64/libcudart.so.11.0")
    assert causes_of(audit(image)) == ["library-shadowed"]


@pytest.mark.parametrize(
    ("name", "needed", "cause"),
    [("libc.so.6", "GLIBC_2.99", "glibc-too-old"), ("libstdc++.so.6", "GLIBCXX_3.4.99", "glibc-too-old")],
)
def test_a_runtime_that_lacks_a_version(image, tmp_path, name, needed, cause):
    bare = {"flags": ["-nostdlib"]}
    newer = library(tmp_path / name, ["later"], version=needed, **bare)
    shutil.rmtree(image / SITE)
    library(image / SITE / "package/_module.so", calls=["later"], needs=[newer], **bare)
    library(image / "base/usr/lib64" / name, ["earlier"], version="OLD_1", **bare)
    [finding] = audit(image)
    assert (finding.cause, needed in finding.evidence) == (cause, True)
    shutil.copy(newer, image / "stack/cuda/lib64")
    assert audit(image) == []


@pytest.mark.parametrize(("returns", "cause"), [(34, "stub-libcuda-at-runtime"), (0, "driver-library-mismatch")])
@pytest.mark.parametrize("place", ["stack/cuda/lib64/libcuda.so", "base/usr/lib64/libcuda.so.1"])
def test_a_stub_or_a_driver_on_the_load_path(image, returns, cause, place):
    library(image / place, ["cuInit"], soname="libcuda.so.1", returns=returns)
    assert causes_of(audit(image)) == [cause]


@pytest.mark.parametrize(
    ("files", "needed"),
    [
        (["flash_attn_2_cuda.so"], "libcublas.so.12"),
        (["torch/lib/libtorch_mpi.so"], "libmpi.so.40"),
        (["tensorflow/libtf2.so"], "libnvinfer.so.8"),
        (["triton/_C/libproton.so"], "libcupti.so.13"),
        (["nvidia/nvshmem/lib/nvshmem_transport_ucx.so.3"], "libcudart.so.13"),
        (["cupy_backends/cuda/libs/cudnn.so"], "libcudnn.so.8"),
        (["cupy_backends/cuda/libs/cusolver.cpython-312-x86_64-linux-gnu.so"], "libcusolver.so.11"),
    ],
)
def test_preloaded_and_optional_libraries_are_no_fault(image, tmp_path, files, needed):
    for name in files:
        library(image / SITE / name, needs=[library(tmp_path / needed)])
    assert audit(image) == []


def test_files_that_only_look_like_libraries_are_passed_over(image):
    write(image / "stack/lib/libscript.so", "INPUT(libother.so.1)")
    write(image / "stack/lib/libcut.so.1").write_bytes(next(image.rglob("libtorch_cuda.so")).read_bytes()[:100])
    assert audit(image) == []


def test_an_optional_module_is_a_note_unless_it_needs_another_major(image, tmp_path):
    module = image / EXTRAS / "cupy_backends/cuda/libs/cutensor.so"
    library(module, needs=[library(tmp_path / "libcutensor.so.2")])
    diagnosis = diagnose(image)
    assert (diagnosis.findings, ["libcutensor.so.2" in note for note in diagnosis.notes]) == ([], [True])
    library(module, needs=[library(tmp_path / "libnppc.so.13")])
    assert causes_of(audit(image)) == ["toolkit-framework-mismatch"]


@pytest.mark.parametrize("place", [f"{EXTRAS}/onnxruntime/capi", "base/compiled/lib", "base/opt/app", "base/usr/lib"])
def test_every_layer_is_held_to_the_image_s_major(image, tmp_path, place):
    library(image / place / "libprovider.so", needs=[library(tmp_path / "libcublas.so.13")])
    assert causes_of(audit(image)) == ["toolkit-framework-mismatch"]


def test_a_program_is_audited_too(image, tmp_path):
    source = write(tmp_path / "main.c", "int main(void) { return 0; }")
    write(image / "base/opt/solver")
    needed = library(tmp_path / "libcufft.so.11")
    subprocess.run(["gcc", source, "-Wl,--no-as-needed", needed, "-o", image / "base/opt/solver"], check=True)
    assert causes_of(audit(image)) == ["cuda-library-missing"]


@pytest.mark.parametrize(("major", "bound"), [(13, "<"), (11, ">")])
def test_the_fix_names_the_distribution(image, tmp_path, major, bound):
    library(image / EXTRAS / "onnxruntime/provider.so", needs=[library(tmp_path / f"libcublas.so.{major}")])
    installed(image / EXTRAS, "onnxruntime_gpu", "1.27.0", files=["onnxruntime/provider.so"])
    [finding] = audit(image)
    assert f"`onnxruntime-gpu{bound}1.27.0`" in finding.fix


@pytest.mark.parametrize("form", ["bnb/libbnb_cuda{}0.so", "core/cu{}/_core.so", "nixl_cu{}/_x.so", "one/lib{}.so"])
def test_a_build_for_each_major_is_sound_only_if_one_is_for_the_image_s(image, tmp_path, form):
    for major in (11, 13):
        library(image / EXTRAS / form.format(major), needs=[library(tmp_path / f"libcublas.so.{major}")])
    assert set(causes_of(audit(image))) == {"toolkit-framework-mismatch"}
    library(image / EXTRAS / form.format(12), needs=[library(tmp_path / "libcublas.so.12")])
    assert audit(image) == []


@pytest.mark.parametrize(("major", "driver", "faults"), [(11, None, 0), (13, "13.0", 0), (13, "12.4", 1)])
def test_a_package_may_bring_another_major_that_the_driver_runs(image, major, driver, faults):
    own = library(image / EXTRAS / f"nvidia/other/lib/libcublas.so.{major}")
    library(image / EXTRAS / "ctranslate2/_ext.so", needs=[own])
    diagnosis = diagnose(image, driver_cuda=driver)
    assert (len(diagnosis.findings), len(diagnosis.notes)) == (faults, 1 - faults)


def test_an_extension_for_another_torch(image, tmp_path):
    old, new = "_ZN3c103oldEv", "_ZN3c103newEv"
    torch = library(image / SITE / "torch/lib/libc10.so", [old], version=False)
    installed(image / EXTRAS, "flash_attn", files=["flash.so"])
    library(image / EXTRAS / "flash.so", calls=[old], needs=[torch])
    assert audit(image) == []
    library(image / EXTRAS / "flash.so", calls=[new], needs=[torch])
    assert causes_of(audit(image)) == ["extension-abi-mismatch"]
    installed(image / EXTRAS, "trainer", requires=["flash-attn"])
    assert (audit(image), len(diagnose(image).notes)) == ([], 1)
    assert causes_of(audit(image, named=["Flash_Attn>=1"])) == ["extension-abi-mismatch"]


@pytest.mark.parametrize(("made_for", "causes"), [("1.12.0", []), ("2.1.0", ["extension-abi-mismatch"])])
def test_of_a_library_for_each_torch_only_the_installed_ones_counts(image, made_for, causes):
    torch = library(image / SITE / "torch/lib/libc10.so", ["_ZN3c103oldEv"], version=False)
    installed(image / SITE, "torch", "2.1.0")
    installed(image / EXTRAS, "graphs", files=[f"libgraphs_pytorch_{made_for}.so"])
    library(image / EXTRAS / f"libgraphs_pytorch_{made_for}.so", calls=["_ZN3c103newEv"], needs=[torch])
    assert causes_of(audit(image)) == causes


def test_a_symbol_may_be_in_any_library_that_torch_ships(image):
    torch = library(image / SITE / "torch/lib/libc10.so", ["_ZN3c103oldEv"], version=False)
    fuser = library(image / SITE / "torch/lib/libnvfuser_codegen.so", ["_ZN5torch3ValEv"], needs=[torch], version=False)
    installed(image / SITE, "torch", "2.1.0", files=["nvfuser/_C.so"])
    library(image / SITE / "nvfuser/_C.so", calls=["_ZN5torch3ValEv"], needs=[torch, fuser])
    assert (audit(image), diagnose(image).notes) == ([], [])


def test_inconsistent_requirements_are_notes(image):
    installed(image / SITE, "numpy", "2.1")
    installed(image / EXTRAS, "numpy", "1.26")
    requires = ["numpy<2", "absent", "numpy>=1", "pytest; extra == 'test'", "pywin32; os_name == 'nt'", "bad >= >"]
    installed(image / EXTRAS, "app", requires=requires)
    diagnosis = diagnose(image)
    assert diagnosis.findings == []
    assert diagnosis.notes == [
        "app 1.0 requires numpy<2, and the image has 2.1.",
        "app 1.0 requires absent, and it is not installed.",
        f"numpy 2.1 in /{SITE} hides 1.26 in {EXTRAS.removeprefix('base')}.",
    ]


@pytest.mark.parametrize(
    ("codes", "gpu", "driver", "cause"),
    [
        (["sm_80"], "9.0", "12.8", "gpu-arch-unsupported"),
        (["sm_80"], "8.9", "12.8", None),
        (["sm_86"], "8.0", "12.8", "gpu-arch-unsupported"),
        (["sm_80", "compute_80@8.7"], "9.0", "12.8", None),
        (["sm_80", "compute_80@8.7"], "9.0", None, None),
        (["sm_80", "compute_80@8.7"], "9.0", "12.7", "ptx-too-new"),
        (["compute_80@8.5"], "9.0", "12.5", None),
        (["compute_90@8.0"], "8.0", "12.8", "gpu-arch-unsupported"),
        (["sm_90a", "compute_90a@8.0"], "10.0", "12.8", "gpu-arch-unsupported"),
        (["sm_100f"], "10.3", "13.0", None),
        (["compute_100f@8.8"], "12.0", "13.0", "gpu-arch-unsupported"),
        (["sm_80"], None, None, None),
    ],
)
def test_gpu_code_against_the_target(image, codes, gpu, driver, cause):
    kernels(image / "base/opt/app/ext.so", *codes)
    assert causes_of(audit(image, gpu=gpu, driver_cuda=driver)) == ([cause] if cause else [])


@pytest.mark.parametrize(
    ("files", "faults", "notes"),
    [
        ({"vllm/_C.so": "sm_80", "vllm/_flashmla_C.so": "sm_90a"}, 0, 0),
        ({"kernel/sm75/ops.so": "sm_75", "kernel/sm80/ops.so": "sm_80"}, 0, 0),
        ({"tcnn_75_C.so": "sm_75", "tcnn_80_C.so": "sm_80"}, 0, 0),
        ({"kernel/main.so": "sm_80", "kernel/legacy.so": "sm_70"}, 0, 1),
        ({"torchao/_C_cutlass.so": "sm_90a"}, 0, 1),
        ({"nvidia/cusparselt/lib/libcusparseLt.so.0": "sm_90"}, 0, 0),
        ({"kernel/main.so": "sm_70"}, 1, 0),
    ],
)
def test_a_package_may_keep_kernels_for_other_gpus(image, files, faults, notes):
    for name, code in files.items():
        kernels(image / EXTRAS / name, code)
    diagnosis = diagnose(image, gpu="8.0")
    assert (len(diagnosis.findings), len(diagnosis.notes)) == (faults, notes)


def wheel_with(image, name, files, **more):
    installed(image / EXTRAS, name, "2.0", files=list(files), **more)
    for file, codes in files.items():
        kernels(image / EXTRAS / file, *codes)


@pytest.mark.parametrize(
    ("files", "driver", "is_refused"),
    [
        ({"sim/sim.so": ["sm_80", "compute_75@9.4"]}, "12.4", True),
        ({"sim/sim.so": ["sm_80@1.8"]}, "12.4", True),
        ({"sim/sim.so": ["sm_80@1.8"]}, None, True),
        ({"sim/sim.so": ["sm_80@1.8"]}, "13.0", False),
        ({"sim/sim.so": ["sm_80", "sm_100@1.8", "compute_80@8.8"]}, "12.4", False),
        ({"sim/sim.so": ["sm_80", "sm_100@1.8"]}, "11.8", True),
        ({"sim/lib_cuda128.so": ["sm_80"], "sim/lib_cuda130.so": ["sm_80@1.8"]}, "12.4", False),
        ({"sim/lib_cuda130.so": ["sm_80@1.8"], "sim/lib_cuda132.so": ["sm_80@1.8"]}, "12.4", True),
    ],
)
@pytest.mark.parametrize("gpu", [None, "8.0"])
def test_a_wheel_that_carries_a_later_cuda_than_the_driver_s(image, files, driver, is_refused, gpu):
    wheel_with(image, "sim", files)
    found = [(each.cause, each.package, each.version) for each in audit(image, gpu=gpu, driver_cuda=driver)]
    assert found == ([("driver-too-old", "sim", "2.0")] if is_refused else [])


def test_only_a_wheel_that_has_moved_past_the_gpu_is_stepped_back_from(image):
    wheel_with(image, "sim", {"sim/sim.so": ["sm_80"]})
    assert [[isinstance(each, WheelTooNew) for each in audit(image, gpu=gpu)] for gpu in ("7.0", "9.0")] == [
        [True],
        [False],
    ]


@pytest.mark.parametrize("first", range(10))
def test_the_newest_release_that_loads_is_found_in_few_downloads(first):
    tried = []
    found = first_that(lambda version: tried.append(version) or version >= first, list(range(9)))
    assert found == (first if first < 9 else None)
    assert len(tried) == len(set(tried)) <= 6


def test_a_compiled_package_must_have_the_kernels_of_its_sources(image):
    site = image / "base/compiled/lib/python3.12/site-packages"
    kernels(site / "other/_C.so", "sm_80")
    installed(site, "ops", files=["ops/_C.so"])
    library(site / "ops/_C.so")
    assert (audit(image), causes_of(audit(image, with_kernels=["ops"]))) == ([], ["cpu-only-build"])
    kernels(site / "ops/_C.so", "sm_80")
    assert audit(image, with_kernels=["ops"]) == []


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"setup.py": "CUDAExtension", "csrc/a.cu": "__global__ void f() {}"}, True),
        ({"CMakeLists.txt": "project(a LANGUAGES CXX CUDA)", "build_ops/a.cuh": "f<<<1, 1>>>();"}, True),
        ({"setup.py": "CUDAExtension", "csrc/a.cu": "cublasSgemm();"}, False),
        ({"setup.py": "CppExtension", "jit/a.cu": "__global__ void f() {}"}, False),
        ({"setup.py": "CUDAExtension", "third_party/cutlass/a.cu": "__global__ void f() {}"}, False),
    ],
)
def test_which_sources_should_give_kernels(tmp_path, files, expected):
    for name, text in files.items():
        write(tmp_path / "tree/ops-1.0" / name, text)
    archive = shutil.make_archive(tmp_path / "ops", "gztar", tmp_path / "tree")
    assert read_build_files(archive).has_kernels == expected


@pytest.mark.parametrize(("lead", "waits"), [("", False), ("if os.getenv('EXT'): ", True)])
def test_a_set_up_may_build_its_kernels_only_on_request(tmp_path, lead, waits):
    write(tmp_path / "tree/ops-1.0/setup.py", f"{lead}from torch.utils.cpp_extension import CUDAExtension")
    archive = shutil.make_archive(tmp_path / "ops", "gztar", tmp_path / "tree")
    assert read_build_files(archive).waits_to_be_asked == waits


@pytest.mark.parametrize(
    ("variable", "default", "is_the_switch"),
    [
        ("BUILD_OPS", "0", True),
        ("TOY_EXT", None, True),
        ("TOY_EXT", "", True),
        ("CUDA_HOME", None, False),
        ("WITH_CUDA", None, False),
        ("TOY_WITH_CUDA", "false", True),
        ("BUILD_TOY", "0", True),
        ("TOY_BUILD_CUDA", "1", False),
        ("FORCE_CUDA", "0", False),
        ("TOY_SKIP_CUDA_BUILD", "FALSE", False),
        ("BUILD_DOCS", "0", False),
    ],
)
def test_a_variable_that_is_off_may_be_what_asks_for_the_kernels(tmp_path, variable, default, is_the_switch):
    asked = repr(variable) if default is None else f"{variable!r}, {default!r}"
    script = f"from torch.utils import cpp_extension\nos.getenv({asked})\nCUDAExtension('toy._C')"
    write(tmp_path / "tree/toy-1.0/setup.py", script)
    archive = shutil.make_archive(tmp_path / "toy", "gztar", tmp_path / "tree")
    assert read_build_files(archive).switch == (variable if is_the_switch else None)


def test_a_fatbin_without_kernels_is_no_code(image):
    kernels(image / "base/opt/libhost.so", "sm_52", size=900)
    assert audit(image, gpu="9.0") == []


def test_a_damaged_file_never_stops_the_reading(tmp_path):
    data = kernels(tmp_path / "ext.so", "sm_80", "compute_80@8.4").read_bytes()
    assert read_facts(tmp_path / "ext.so")["code"] == ["compute_80@8.4", "sm_80"]
    fatbin = data.index(struct.pack("<I", 0xBA55ED50))
    for at in (*range(16, 64), *range(fatbin, fatbin + 96), *range(len(data) - 256, len(data), 3)):
        (tmp_path / "ext.so").write_bytes(data[:at] + b"\xff" + data[at + 1 :])
        json.dumps(read_facts(tmp_path / "ext.so"))


def test_skip_checks_waives_a_fault_and_the_record_says_so(image, catalog):
    kernels(image / "base/opt/app/ext.so", "sm_80")

    def run(*skips):
        spec = Spec(base="debian12", cuda="12.8", frameworks=("none",), gpu=("H100",), skip_checks=skips)
        return audit_image(contents(image), make_plan(spec, catalog))

    for skips in ((), ("audit:library-shadowed",)):
        with pytest.raises(KilnError, match=r"sm_80, and none that runs on the .*H100") as stopped:
            run(*skips)
        assert stopped.value.cause == "gpu-arch-unsupported"
    for skip in ("audit", "audit:gpu-arch-unsupported"):
        assert [fault["cause"] for fault in run(skip).as_json()["skipped"]] == ["gpu-arch-unsupported"]


def test_an_extension_that_its_package_only_tries_is_a_note(image, tmp_path):
    library(image / EXTRAS / "torchao/_C.abi3.so", needs=[library(tmp_path / "libcudart.so.13")])
    assert (audit(image), len(diagnose(image).notes)) == ([], 1)


def test_open3d_runs_without_its_cuda_module_and_its_ops_for_torch(image, tmp_path):
    torch = library(image / SITE / "torch/lib/libc10.so", ["_ZN3c103oldEv"], version=False)
    installed(image / EXTRAS, "open3d", files=["open3d/cpu/pybind.so"])
    library(image / EXTRAS / "open3d/cpu/open3d_torch_ops.so", calls=["_ZN3c103newEv"], needs=[torch])
    old = [library(tmp_path / name) for name in ("libcudart.so.11.0", "libcublas.so.11", "libcusolver.so.10")]
    library(image / EXTRAS / "open3d/cuda/pybind.so", needs=old)
    assert audit(image) == [] and len(diagnose(image).notes) == 2
    library(image / EXTRAS / "open3d/cpu/pybind.so", needs=old)
    assert "toolkit-framework-mismatch" in causes_of(audit(image))


def test_a_package_with_an_egg_info_folder_counts_as_installed(tmp_path):
    (file := tmp_path / "tool-2.0-py3.9.egg-info/PKG-INFO").parent.mkdir()
    file.write_text("Metadata-Version: 2.1\nName: tool\nVersion: 2.0\n")
    assert may_have_facts(file.name, 0o644)
    assert [read_facts(file)[key] for key in ("kind", "name", "version")] == ["distribution", "tool", "2.0"]
