"""The checks of what the user brought: packages, tests, and an overlay's framework."""

import dataclasses
import time

import pytest
from tiny_libraries import library, write

from cudakiln.build.failure_mends import lacking_in
from cudakiln.model.probes import PROBES
from cudakiln.smoke.checks.packages import main_modules


def packages(*names, **probe):
    return {"packages": [{"name": name, **probe} for name in names]}


def parts(check):
    return {part["name"]: part["status"] for part in check["parts"]}


@pytest.mark.parametrize(
    ("name", "files", "modules"),
    [
        ("Foo-Bar", ["foo_bar/__init__.py", "foo_bar/a.py", "helpers/__init__.py"], ["foo_bar"]),
        ("pyyaml", ["_yaml/__init__.py", "yaml/__init__.py", "tests/test_a.py", "../../bin/x.py"], ["yaml"]),
        ("protobuf", ["google/protobuf/__init__.py", "google/protobuf/a.py", "google/_upb/m.so"], ["google.protobuf"]),
        ("pillow", ["PIL/__init__.py", "pillow.libs/libz-1.so", "pillow-1.dist-info/x.py"], ["PIL"]),
        ("reader-ocr", ["app.py", "reader/__init__.py"], ["reader", "app"]),
        ("axpy", ["axpy.cpython-312-x86_64-linux-gnu.so"], ["axpy"]),
        ("nvidia-nccl-cu12", ["nvidia/nccl/lib/libnccl.so.2"], []),
    ],
)
def test_the_module_of_a_package_is_found_from_its_files(name, files, modules):
    assert main_modules(name, files) == modules


FETCHES = "import urllib.request as web; web.build_opener(web.ProxyHandler({})).open('http://127.0.0.1:9/weights')"


@pytest.mark.slow
def test_each_package_passes_fails_or_skips_by_itself(smoke, install, no_gpu):
    install("sound", {"sound.py": ""})
    install("crashing", {"crashing.py": "import ctypes; ctypes.string_at(0)"})
    install("lacking", {"lacking.py": "import not_installed"})
    install("driverless", {"driverless.py": "import ctypes; ctypes.CDLL('libcuda.so.1')"})
    install("unlinked", {"unlinked.py": "import ctypes; ctypes.CDLL('libcublas.so.99')"})
    install("program", {"../../bin/program": ""})
    install("fetching", {"fetching.py": FETCHES})
    install("masked", {"masked.py": "import sys; sys.modules[__name__] = object()"})
    install("locked", {"locked.py": "raise OSError('Could not find an API key in ~/.config')"})
    install("keyless", {"keyless.py": "from os import credentials"})
    install("clicker", {"clicker.py": "import os; os.environ.pop('DISPLAY', None); os.environ['DISPLAY']"})
    install("wordy", {"wordy.py": "raise LookupError('No stopwords.\\n  Please use the NLTK Downloader')"})
    names = ("lacking", "sound", "crashing", "driverless", "unlinked", "program", "fetching", "masked", "wordy")
    image = packages(*names, "locked", "keyless", "clicker")
    run = smoke("--json", "--only", "packages", image=image, **install.variables)
    outcomes = {part["name"]: part.get("cause", part["status"]) for part in run["packages"]["parts"]}
    assert outcomes == {
        "lacking": "package-broken",
        "clicker": "skip",
        "sound": "pass",
        "crashing": "check-crashed",
        "driverless": "skip",
        "unlinked": "cuda-library-missing",
        "program": "skip",
        "fetching": "skip",
        "wordy": "skip",
        "masked": "pass",
        "locked": "skip",
        "keyless": "package-broken",
    }
    assert (run.code, run["packages"]["cause"]) == (1, "package-broken")
    assert "lacking: import lacking: ModuleNotFoundError" in run["packages"]["detail"]
    assert "without a GPU and its driver" in run["packages"]["parts"][3]["detail"]


def probed(catalog, name):
    return {"packages": [dataclasses.asdict(catalog.read(PROBES)[name])]}


def test_transformers_fails_where_it_has_turned_torch_off(smoke, install, catalog):
    install("torch", {"torch.py": "__version__ = '2.4.1'"})
    install("transformers", {"transformers.py": "__version__ = '5.17.0'\ndef is_torch_available(): return False"})
    check = smoke("--json", "--only", "packages", image=probed(catalog, "transformers"), **install.variables)[
        "packages"
    ]
    assert (check["cause"], "lock --upgrade" in check["fix"]) == ("framework-disabled", True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("needed", "present", "cause"),
    [("12", True, None), ("12", False, "cuda-library-missing"), ("13", True, "toolkit-framework-mismatch")],
)
def test_onnxruntimes_provider_must_find_this_cudas_libraries(
    smoke, install, catalog, tmp_path, needed, present, cause
):
    source = "def get_available_providers(): return ['CUDAExecutionProvider']"
    install("onnxruntime-gpu", {"onnxruntime/__init__.py": source})
    cublas = library(tmp_path / f"lib/libcublas.so.{needed}")
    library(install.site / "onnxruntime/capi/libonnxruntime_providers_cuda.so", needs=[cublas])
    variables = install.variables | {"LD_LIBRARY_PATH": cublas.parent if present else ""}
    run = smoke("--json", "--only", "packages", image=probed(catalog, "onnxruntime-gpu"), **variables)
    assert run["packages"].get("cause") == cause


@pytest.mark.parametrize(("support", "cause"), [("CUDA", None), ("OpenCL", "cpu-only-build")])
def test_gromacs_must_report_cuda(smoke, install, catalog, support, cause):
    install("gromacs", {"../../bin/gmx": f"#!/bin/sh\necho 'GPU support:         {support}'"})
    run = smoke("--json", "--only", "packages", image=probed(catalog, "gromacs"), **install.variables)
    assert run["packages"].get("cause") == cause


@pytest.mark.slow
def test_a_gpu_probe_runs_only_on_a_gpu(smoke, install, driver, no_gpu):
    image = packages("tiny", gpu="compare({'sum': [2]}, {'sum': [3]}, context.gpus[0]['name'])")
    assert smoke("--json", "--only", "packages-gpu", image=image)["packages-gpu"]["status"] == "skip"
    check = smoke("--json", "--only", "packages-gpu", image=image, **driver())["packages-gpu"]
    assert (check["cause"], "on NVIDIA A100" in check["detail"]) == ("wrong-result", True)


def test_tests_run_in_order_in_one_folder_until_one_fails(smoke, tmp_path):
    commands = ["echo a > file", "sleep 50 &", "cat file; false | true", f"touch {tmp_path}/reached"]
    check = smoke("--json", "--only", "tests", image={"tests": commands})["tests"]
    assert (check["cause"], check["detail"]) == ("test-failed", "`cat file; false | true` exited with status 1\na")
    assert not (tmp_path / "reached").exists()


@pytest.mark.slow
def test_gpu_tests_wait_for_a_gpu(smoke, driver, no_gpu):
    image = {"gpu_tests": ["false"]}
    assert smoke("--only", "tests,tests-gpu", image=image).code == 0
    assert smoke("--json", "--only", "tests-gpu", image=image, **driver())["tests-gpu"]["cause"] == "test-failed"


@pytest.mark.slow
def test_a_waived_check_skips_with_that_reason_unless_it_is_asked_for(smoke, install):
    install("sound", {"sound.py": ""})
    install("broken", {"broken.py": "1 / 0"})
    waived = ["toolkit", "link", "cmake", "libaio", "cufile", "driver", "tests", "packages:broken"]
    image = packages("sound", "broken") | {"tests": ["false"], "skip_checks": waived}
    run = smoke("--json", "--skip", "link-gpu,cufile-gpu", image=image, **install.variables)
    assert (run.code, parts(run["packages"])) == (0, {"sound": "pass", "broken": "skip"})
    assert "skip_checks" in run["tests"]["detail"] and "skipped broken" in run["packages"]["detail"]
    assert smoke("--only", "packages:broken", image=image, **install.variables).code == 1


@pytest.fixture
def with_module(installed, tmp_path):
    """Runs a copy of test_cuda that has one more check module, for the framework `my-lib`."""

    def add(source):
        write(installed.parent / "checks/my_lib.py", source)

    yield add
    (installed.parent / "checks/my_lib.py").unlink()


def test_a_framework_with_a_module_gets_its_two_checks(smoke, with_module, no_gpu):
    with_module("def on_cpu(context): return context.frameworks['my-lib']")
    run = smoke("--json", "--only", "my-lib,my-lib-gpu", image={"frameworks": {"my-lib": "1.5"}})
    assert (run["my-lib"]["detail"], run["my-lib-gpu"]["status"]) == ("1.5", "skip")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("work", "cause", "told"),
    [
        ("ctypes.PyDLL(None).sleep(50)", "check-timed-out", r'my_lib.py", line 4 in on_cpu'),
        ("ctypes.CDLL(None).exit(1)", "check-crashed", "exited with status 1"),
    ],
)
def test_the_guard_ends_a_hang_in_native_code_and_says_where(smoke, with_module, work, cause, told):
    with_module(f"import ctypes\nfrom ..child import guard\ndef on_cpu(context):\n    with guard(1, 'a swap'): {work}")
    started = time.monotonic()
    check = smoke("--json", "--only", "my-lib", image={"frameworks": {"my-lib": "1"}})["my-lib"]
    assert (check["cause"], told in check["detail"]) == (cause, True)
    assert time.monotonic() - started < 40


def test_an_import_that_asserts_a_gpu_is_skipped_without_one(smoke, install, no_gpu):
    install("eager", {"eager.py": "class cuda: is_available = lambda: False\nassert cuda.is_available(), 'Buy one.'"})
    install("strict", {"strict.py": "assert 1 > 2"})
    run = smoke("--json", "--only", "packages", image=packages("eager", "strict"), **install.variables)
    assert {part["name"]: part["status"] for part in run["packages"]["parts"]} == {"eager": "skip", "strict": "fail"}


def test_a_failure_names_the_module_that_a_package_reports_in_its_own_words(smoke, install):
    wrapped = (
        "try:\n    import its_runtime\nexcept ImportError:\n    raise ImportError('Unable to import a dependency.')"
    )
    install("faces", {"faces.py": wrapped})
    check = smoke("--json", "--only", "packages", image=packages("faces"), **install.variables)["packages"]
    assert [use.module for use in lacking_in([check])] == ["its_runtime"]
