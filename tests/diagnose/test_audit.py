import shutil
import subprocess

import pytest
from tiny_libraries import causes_of, cublas, library, write

from cudakiln.diagnose.audit import audit_tree

SITE = "stack/lib/python3.12/site-packages"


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


def audit(image, major=12):
    mounts = {"/": image / "base", "/toolkit": image / "toolkit", "/stack": image / "stack"}
    return audit_tree(mounts, ["/stack"], ["/stack/cuda/lib64"], major)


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
    assert causes_of(audit(image, major=13)) == ["toolkit-framework-mismatch"] * 2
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
        (["bitsandbytes/libbitsandbytes_cuda118.so", "bitsandbytes/libbitsandbytes_cuda130.so"], "libcudart.so.11.0"),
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
