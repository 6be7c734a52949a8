"""How packages choose a plan: real uv and rattler, on sources of our own that hold only metadata."""

import shutil
import zipfile

import pytest
from support.loopback import serving
from support.package_sources import ON_580, Quiet

from cudakiln.engines.session import open_context
from cudakiln.model.errors import KilnError
from cudakiln.model.lock import Package
from cudakiln.model.requirement import match_spec
from cudakiln.model.spec import Spec
from cudakiln.plan.planner import make_plan
from cudakiln.sources.fetch import fetch
from cudakiln.sources.indexes import Indexes

pytestmark = pytest.mark.slow

CP311, CP312 = (f"{python}-{python}-manylinux_2_17_x86_64" for python in ("cp311", "cp312"))


def also(*values):
    """One more case of a kind, which CI has no time for."""
    return pytest.param(*values, marks=pytest.mark.full)


def test_a_package_gets_its_newest_release_for_the_driver_and_the_torch_that_it_wants(lock, sources):
    sources.sdist("engine", "0.2")
    for version, torch in {"1.0": "2.8.0", "2.0": "2.10.0", "3.0": "2.14.0"}.items():
        sources.wheel("engine", version, f"torch=={torch}", tag=CP312)
    old = lock(frameworks=["torch"], pip=["engine"])
    assert (old.versions["engine"], old.versions["torch"], old.json["cuda"]) == ("2.0", "2.10.0", "12.8")
    assert "3.0 needs torch==2.14.0" in old.warnings["held-back"]
    assert "engine 2.0 needs it" in old.stderr and "Your packages: engine 2.0" in old.stderr

    new = lock("--upgrade", frameworks=["torch"], pip=["engine"], **ON_580)
    assert (new.versions["engine"], new.versions["torch"], new.json["cuda"]) == ("3.0", "2.14.0", "13.0")
    assert not new.warnings


def test_a_framework_that_only_a_package_needs_comes_and_goes_with_it(lock, sources):
    sources.wheel("trainer", "1.0", "helper")
    sources.wheel("helper", "1.0", "torch>=2.9")
    first = lock(pip=["trainer"])
    assert first.json["plan"]["frameworks"] == {"torch": "2.10.0"}
    assert lock("--locked", "--offline", pip=["trainer"]).json["plan"]["frameworks"] == {"torch": "2.10.0"}
    assert "torch" not in lock(pip=["numpy"]).versions


@pytest.mark.parametrize("name", ["models", also("transformers")])
def test_a_torch_extra_counts_though_nobody_asks_for_it(lock, sources, name):
    for version, torch in {"1.0": "2.2", "2.0": "2.4", "3.0": "2.9"}.items():
        sources.wheel(name, version, f"torch>={torch}; extra == 'torch'")
    sources.wheel("tuner", "1.0", name)
    assert lock(frameworks=["torch"], pip=[name]).versions["torch"] == "2.10.0"
    # A listed package is held even where it is not named.
    pinned = lock("--upgrade", frameworks=["torch==2.8.0"], pip=["tuner" if name == "transformers" else name])
    assert pinned.versions[name] == "2.0"


@pytest.mark.parametrize(
    ("name", "needs"),
    [("onnxruntime-gpu", ""), ("runtime", "nvidia-nccl-cu{}"), ("runtime", "nvidia-nccl-cu{}; extra == 'cuda'")],
)
def test_a_release_for_another_cuda_is_passed_over(lock, sources, name, needs):
    for version, major in {"1.26.0": 12, "1.27.0": 13}.items():
        sources.wheel(name, version, *filter(None, [needs.format(major)]))
        sources.wheel(f"nvidia-nccl-cu{major}", "2.0")
    sources.wheel("nvidia-cudnn-cu12", "9.1")
    sources.wheel("cuda-toolkit", "12.8.1")
    outcome = lock(pip=[name])
    assert outcome.versions[name] == "1.26.0" and "CUDA" in outcome.warnings["held-back"]
    assert name == "runtime" or outcome.packages["nvidia-cudnn-cu12"]["layer"] == "stack"


@pytest.mark.parametrize(
    "later", [["listener"], ["listener", "onnxruntime"], ["listener", "onnxruntime", "onnxruntime-gpu"]]
)
def test_a_cpu_build_that_only_a_package_asks_for_does_not_overwrite_the_gpus(lock, sources, later):
    sources.wheel("onnxruntime", "1.20.0")
    sources.wheel("onnxruntime-gpu", "1.20.0")
    sources.wheel("nvidia-cudnn-cu12", "9.1")
    sources.wheel("cuda-toolkit", "12.8.1")
    sources.wheel("listener", "1.0", "onnxruntime")
    both = ["listener", "onnxruntime-gpu"]
    first = lock(pip=both)
    assert "onnxruntime" not in first.versions and "onnxruntime-gpu" in first.versions
    assert "Left out onnxruntime: a package asks" in first.stderr
    assert lock("--locked", pip=both).versions == first.versions
    assert "onnxruntime" in lock(pip=later).versions


def test_a_package_for_an_older_major_chooses_that_and_keeps_its_default_name(lock, sources, tmp_path):
    sources.wheel("search", "1.0", "nvidia-cublas-cu12")
    sources.wheel("nvidia-cublas-cu12", "12.8.4")
    (tmp_path / "requirements.txt").write_text("search\n")
    flags = ("--base", "debian12", "--toolkit", "minimal", "--driver", "580.65.06", "--env", "requirements.txt")
    first = lock(*flags, spec=False)
    assert first.json["cuda"].startswith("12.")
    assert lock(*flags, "--locked", "--offline", spec=False).json["path"] == first.json["path"]


def test_a_plain_name_gets_the_variant_and_another_majors_is_refused_with_advice_that_locks(lock, sources):
    sources.wheel("cuda-toolkit", "12.8.1")
    for name in ("cupy-cuda12x", "cupy-cuda13x"):
        sources.wheel(name, "14.0")
    refused = lock(refused=True, cuda="12.8", compat=False, pip=["cupy-cuda13x"])
    assert "cupy-cuda13x" in refused.error["message"]
    assert refused.error["fix"] == "It locks with `cupy` in place of cupy-cuda13x."
    assert {"cupy-cuda12x", "cupy-cuda13x"} & set(lock(pip=["cupy"]).versions) == {"cupy-cuda12x"}


def test_two_majors_are_judged_by_what_loads(lock, sources):
    sources.wheel("dsl", "1.0", "dsl-libs-cu12", "dsl-libs-cu13", "cuda-bindings")
    sources.wheel("stubborn", "1.0", "nvidia-nccl-cu13")
    sources.wheel("wrapper", "1.0", "stubborn")
    for name, version in {"dsl-libs-cu12": "1", "dsl-libs-cu13": "1", "nvidia-nccl-cu13": "2"}.items():
        sources.wheel(name, version)
    for version in ("12.9.0", "13.1.0"):
        sources.wheel("cuda-bindings", version)
    assert lock(pip=["dsl"]).versions["cuda-bindings"] == "12.9.0"

    refused = lock("--upgrade", refused=True, cuda="12.8", pip=["dsl", "wrapper"], **ON_580)
    assert "The conflict comes from wrapper." in refused.error["message"]
    assert refused.error["fix"] == "It locks with --cuda 13.0."
    assert "nvidia-nccl-cu13" in lock(cuda="12.8", pip=["wrapper"], overrides=["nvidia-nccl-cu13"]).versions


def test_constraints_and_overrides(lock, sources):
    sources.wheel("app", "1.0", "library<3", "torch==2.10.0")
    for version in "123":
        sources.wheel("library", version)
    assert lock(pip=["app"], constraints=["library<2"]).versions["library"] == "1"
    versions = lock(pip=["app"], overrides=["library==3", "torch==2.8.0"]).versions
    assert (versions["library"], versions["torch"]) == ("3", "2.8.0")
    fork = sources.wheel("library", "7", folder="forks")
    assert lock(pip=["app"], overrides=[f"library @ {fork}"]).packages["library"]["kind"] == "direct"
    assert "library" not in lock(pip=["app"], overrides=["library ; sys_platform == 'never'"]).versions


@pytest.mark.parametrize("pip", [also(["old==1.0"]), ["app"]])
def test_python_is_one_that_has_the_wheels(lock, sources, pip):
    sources.wheel("old", "1.0", tag=CP311)
    sources.wheel("app", "1.0", "old==1.0")
    assert lock(pip=pip).json["plan"]["python"] == "3.11"
    assert lock(pip=pip, python="3.12", refused=True).error["fix"] == "It locks with --python 3.11."


def test_a_changed_pin_moves_what_must_move_and_nothing_else(lock, sources):
    sources.wheel("models", "4.1", "hub")
    sources.wheel("models", "4.57", "hub<1")
    sources.wheel("models", "5.0", "hub>=1")
    for name, version in (("hub", "0.9"), ("hub", "1.0"), ("other", "1.0")):
        sources.wheel(name, version)
    lock(pip=["models", "other"])
    sources.wheel("other", "2.0")
    versions = lock(pip=["models<5", "other"]).versions
    assert (versions["models"], versions["hub"], versions["other"]) == ("4.57", "0.9", "1.0")


def test_a_hold_names_the_package_that_causes_it(lock, sources):
    sources.wheel("app", "1.0", "library<2")
    for version in "12":
        sources.wheel("library", version)
    assert "app 1.0 needs library<2" in lock(pip=["app", "library"]).warnings["held-back"]


def test_a_package_does_not_go_far_back_to_escape_its_own_cap(lock, sources):
    sources.wheel("viewer", "1.0", "schema")
    for version in range(2, 6):
        sources.wheel("viewer", f"{version}.0", "schema<=1.0")
    for version in ("1.0", "1.1"):
        sources.wheel("schema", version)
    versions = lock(pip=["schema", "viewer"]).versions
    assert (versions["viewer"], versions["schema"]) == ("5.0", "1.0")


def test_a_plug_in_has_its_hosts_version(lock, sources):
    for version in ("8.2.0", "8.6.1"):
        sources.wheel("openmm", version, "openmm-cuda-12; extra == 'cuda12'")
        sources.wheel("openmm-cuda-12", version)
    sources.wheel("cuda-toolkit", "12.8.1")
    assert lock(cuda="12.8", pip=["openmm[cuda12]==8.2.0"]).versions["openmm-cuda-12"] == "8.2.0"


def test_pytorchs_index_is_used_for_a_torch_that_only_it_has(lock, sources):
    sources.wheel("modern", "1.0", "torch>=2.14")
    sources.wheel("nvidia-cuda-runtime-cu12", "12.6.77")
    sources.wheel("torch", "2.14.1+cu126", "nvidia-cuda-runtime-cu12==12.6.77", folder="pytorch/cu126/torch")
    assert lock(pip=["modern"]).packages["torch"]["source"] == "pytorch-cu126"


@pytest.mark.parametrize("pip", [also(["kernels"]), ["app"]])
def test_a_package_that_builds_against_torch_moves_to_compiled(lock, sources, pip):
    sources.sdist("kernels", "1.0", "torch", "helper")
    sources.wheel("helper", "1.0")
    sources.wheel("app", "1.0", "kernels")
    outcome = lock(pip=pip)
    assert outcome.packages["kernels"]["layer"] == "compiled" and {"helper", "torch", "ninja"} <= set(outcome.versions)
    assert "will be compiled against torch 2.8.0" in outcome.warnings["from-source"]


def test_a_source_archive_gets_the_variant_of_our_cuda(lock, sources):
    sources.sdist("transformer-engine-torch", "2.21.0", "transformer_engine_cu13==2.21.0")
    sources.wheel("transformer-engine", "2.21.0", "transformer-engine-torch; extra == 'pytorch'")
    sources.wheel("transformer-engine-cu12", "2.21.0")
    assert "transformer-engine-cu12" in lock(pip=["transformer-engine[pytorch]"]).versions


@pytest.mark.parametrize(
    ("name", "repository"),
    [
        ("flash-attn", "Dao-AILab/flash-attention"),
        also("mamba-ssm", "state-spaces/mamba"),
        also("causal-conv1d", "Dao-AILab/causal-conv1d"),
    ],
)
def test_a_makers_wheel_is_taken_and_chooses_torch(lock, sources, name, repository):
    for version in ("2.8.3", "2.8.3.post2"):
        sources.sdist(name, version, "torch")
    folder = f"github/{repository}/releases/download/v2.8.3"
    wheel = sources.wheel(name, "2.8.3+cu12torch2.9cxx11abiTRUE", tag="cp312-cp312-linux_x86_64", folder=folder)
    outcome = lock(pip=[name])
    package = outcome.packages[name]
    assert (package["source"], package["layer"], package["size"]) == ("github", "extras", wheel.stat().st_size)
    assert outcome.versions["torch"] == "2.9.1" and not outcome.warnings


def test_a_prebuilt_torch_that_conflicts_gives_way_to_the_next(lock, sources):
    sources.sdist("mamba-ssm", "2.3", "torch", "helper")
    sources.wheel("helper", "1.0", "torch>=2.9")
    for torch in ("2.8", "2.9"):
        folder = "github/state-spaces/mamba/releases/download/v2.3"
        sources.wheel("mamba-ssm", f"2.3+cu12torch{torch}cxx11abiTRUE", tag="cp312-cp312-linux_x86_64", folder=folder)
    assert "torch2.9" in lock(pip=["mamba-ssm"]).packages["mamba-ssm"]["file"]


def test_an_unreachable_maker_means_compiling_and_a_warning(lock, sources):
    sources.sdist("flash-attn", "2.8.3", "torch")
    with serving(Quiet) as gone:
        pass
    warning = lock(pip=["flash-attn"], mirrors={"github": gone.url}).warnings["from-source"]
    assert "can't be reached" in warning and "hours" in warning


def pyg_page(sources):
    folder, tag = "pyg/whl/torch-2.8.0+cu128", "cp312-cp312-linux_x86_64"
    wheels = [sources.wheel(name, "2.1.2+pt28cu128", tag=tag, folder=folder) for name in ("torch-scatter", "pyg-lib")]
    links = (f'<a href="torch-2.8.0%2Bcu128/{each.name.replace("+", "%2B")}">{each.name}</a>' for each in wheels)
    (sources.root / f"{folder}.html").write_text("".join(links))


def test_pygs_wheels_are_found_unasked_even_one_that_pypi_lacks(lock, sources):
    sources.sdist("torch-scatter", "2.1.2")
    pyg_page(sources)
    packages = lock(pip=["torch-scatter", "pyg-lib"]).packages
    assert {packages[name]["source"] for name in ("torch-scatter", "pyg-lib")} == {"pyg"}


def test_find_links_may_be_a_page_or_a_folder(lock, sources):
    pyg_page(sources)
    folder = sources.wheel("private", "1.0", folder="wheels").parent
    links = ["https://data.pyg.org/whl/torch-2.8.0+cu128.html", str(folder)]
    packages = lock(pip=["torch-scatter==2.1.2+pt28cu128", "private"], find_links=links).packages
    assert (packages["torch-scatter"]["source"], packages["private"]["source"]) == ("links-1", "links-2")


def test_makers_wheels_and_linked_ones_are_fetched_again_by_hash(lock, sources, tmp_path, catalog):
    pyg_page(sources)
    private = sources.wheel("private", "1.0", folder="wheels")
    packages = lock(pip=["pyg-lib", "private"], find_links=[str(private.parent)]).packages
    shutil.rmtree(tmp_path / "cache/downloads")
    with open_context(catalog) as context:
        indexes = Indexes(make_plan(Spec(find_links=(str(private.parent),)), catalog), context)
        assert zipfile.is_zipfile(fetch(Package(**packages["pyg-lib"]), indexes))
        private.write_bytes(b"changed")
        with pytest.raises(KilnError, match="SHA-256"):
            fetch(Package(**packages["private"]), indexes)


def test_conda_forges_build_of_an_extension_is_taken_without_its_torch(lock, sources):
    sources.sdist("flash-attn", "2.8.3", "torch")
    needs = ("cuda-version >=12.9,<13", "pytorch >=2.10.0,<2.11.0a0", "pytorch * cuda*", "python_abi 3.12.* *_cp312")
    sources.conda("flash-attn", "2.8.3", "py312h0_1", *needs)
    outcome = lock(pip=["flash-attn"])
    assert (outcome.packages["flash-attn"]["layer"], outcome.versions["torch"]) == ("conda", "2.10.0")
    assert lock("--locked", "--offline", pip=["flash-attn"]).packages == outcome.packages
    assert "flash-attn" not in lock(pip=["numpy"]).versions


@pytest.mark.parametrize("name", [also("lammps"), "unlisted"])
def test_a_conda_package_gets_its_cuda_build_and_the_release_and_python_for_it(lock, sources, name):
    sources.conda(name, "2025", "cpu_py312_0", "python >=3.12,<3.13.0a0", build_number=100)
    sources.conda(name, "2025", "cuda129_py313_0", "python >=3.13,<3.14.0a0", "cuda-version >=12.9,<13", "__cuda")
    outcome = lock(conda=[name])
    assert "cuda129" in outcome.packages[name]["file"] and outcome.json["cuda"] == "12.9"
    pinned = lock("--upgrade", conda=[name], cuda="12.8")
    assert "cuda-version >=12.9,<13" in pinned.warnings["cpu-only-build"]
    assert not lock("--upgrade", conda=[f"{name} * cpu*"]).warnings


def test_a_conda_package_runs_on_pypis_framework(lock, sources):
    sources.conda("lightning", "2.0", "pyh0_0", "pytorch >=2.1", subdir="noarch")
    sources.conda("pytorch", "2.8.0", "cpu_py312_0", "mkl")
    sources.conda("mkl", "1", "h0")
    outcome = lock(conda=["lightning"])
    assert outcome.packages["torch"]["kind"] == "pypi" and not {"pytorch", "mkl"} & set(outcome.versions)


def test_compiled_conda_code_gets_condas_openmm(lock, sources):
    sources.wheel("cuda-toolkit", "12.8.1")
    sources.conda("openmm", "8.6.0", "py312h0_0")
    sources.conda("openmm-plumed", "2.0", "py312h0_0", "openmm >=8.6.0,<8.7.0a0")
    keys = {"cuda": "12.8", "frameworks": ["openmm"], "conda": ["openmm-plumed"]}
    outcome = lock(**keys)
    assert outcome.packages["openmm"]["kind"] == "conda" and outcome.json["plan"]["frameworks"] == {"openmm": "8.6.0"}
    assert lock("--locked", **keys).code == 0


def test_tested_versions_stay_and_each_change_is_listed(lock, sources):
    sources.wheel("app", "1.0", "library", "cuda-bindings")
    for name, version in (("app", "9.0"), ("library", "1"), ("library", "2")):
        sources.wheel(name, version)
    for version in ("12.9.0", "13.1.0"):
        sources.wheel("cuda-bindings", version)
        sources.conda("tool", version, "h0")
    prefer = ["app==1.0", "library==1", "library==2 ; sys_platform == 'win32'", "cuda-bindings==13.1.0"]
    outcome = lock(pip=["app"], conda=["tool"], prefer=prefer, prefer_conda=["tool=12.9.0"])
    assert [outcome.versions[name] for name in ("app", "library", "tool")] == ["1.0", "1", "12.9.0"]
    assert [line for line in outcome.stderr.splitlines() if " -> " in line] == ["  cuda-bindings 13.1.0 -> 12.9.0"]
    assert not outcome.warnings


def test_a_tested_pre_release_stays(lock, sources):
    for version in ("1.0", "2.0a4", "3.0"):
        sources.wheel("app", version, "library")
        sources.wheel("library", version)
    versions = lock(pip=["app"], prefer=["app==2.0a4", "library==2.0a4"]).versions
    assert (versions["app"], versions["library"]) == ("2.0a4", "2.0a4")


def test_a_series_in_pips_words_is_a_series_for_conda():
    assert str(match_spec("torchvision ==0.13.* cuda*").version) == "0.13.*"


def test_a_tested_linker_may_be_newer_than_torchs_libraries(lock, sources):
    sources.wheel("app", "1.0", "nvidia-nvjitlink-cu12")
    for version in ("12.8.93", "12.9.41", "12.9.86"):
        sources.wheel("nvidia-nvjitlink-cu12", version)
    keys = {"frameworks": ["torch"], "pip": ["app"]}
    assert lock(**keys).versions["nvidia-nvjitlink-cu12"] == "12.8.93"
    assert lock(**keys, prefer=["nvidia-nvjitlink-cu12==12.9.41"]).versions["nvidia-nvjitlink-cu12"] == "12.9.41"


def test_a_channel_that_gives_no_index_is_named(lock):
    error = lock(conda=["graphs"], channels=["lab"], refused=True).error
    assert error["cause"] == "network-unreachable" and "lab" in error["message"]


def test_an_unreachable_index_does_not_hide_another_failure(lock, sources):
    shutil.copytree(sources.root / "conda/conda-forge", sources.root / "conda/lab")
    keys = {"frameworks": ["torch==2.8.0+cu126"], "conda": ["graphs"], "channels": ["lab"]}
    with serving(Quiet) as gone:
        pass
    error = lock(**keys, mirrors={"pytorch": gone.url}, refused=True).error
    assert error["cause"] == "network-unreachable"
    assert all(words in error["message"] for words in ("PyTorch's own index", "found for graphs", "conda-forge, lab."))


def test_a_pin_that_moved_from_conda_holds_where_pypi_has_it(lock, sources, tmp_path):
    for name in ("timm", "kornia", "peft"):
        sources.wheel(name, "0.9.1", "torch==2.4.1" if name == "peft" else "torch")
        sources.wheel(name, "0.9.5", "torch")
    (tmp_path / "e.yml").write_text("dependencies: [python=3.11, pytorch=2.8.0, timm=0.9.1, kornia=0.9.0, peft=0.9.1]")
    outcome = lock(version=2, env="e.yml", frameworks=None)
    assert [outcome.versions[name] for name in ("timm", "kornia", "peft")] == ["0.9.1", "0.9.5", "0.9.5"]
    assert "kornia 0.9.0 -> 0.9.5 (PyPI does not have conda's 0.9.0)" in outcome.stderr
    assert "(PyPI's 0.9.1 needs torch==2.4.1)" in outcome.stderr and "3.11: it follows from e.yml" in outcome.stderr


@pytest.mark.parametrize(("pin", "words"), [("0.9.1", "timm==0.9.1"), also("0.8.0", "nor another of that series")])
def test_a_moved_pin_that_cannot_be_met_is_refused(lock, sources, pin, words):
    for version in ("0.9.1", "0.9.5"):
        sources.wheel("timm", version)
    sources.wheel("picky", "1.0", "timm>=0.9.5")
    keys = {"pip": [{"package": f"timm=={pin[:3]}.*", "tested": pin}, "picky"]}
    assert words in lock(**keys, refused=True).error["message"]


def test_a_wheels_system_libraries_are_added(lock, kiln, sources, tmp_path):
    sources.wheel("app", "1.0", "opencv-python")
    sources.wheel("opencv-python", "4.0")
    assert "libgl1" in lock(pip=["app"]).stderr
    assert "libgl1" in lock("--locked", pip=["app"]).stderr
    kiln("render", "--spec", "spec.yaml")
    assert any("libgl1" in path.read_text() for path in (tmp_path / "images").rglob("packages.sh"))


def test_a_marker_that_does_not_hold_installs_nothing(lock, sources):
    assert lock(pip=["absent ; sys_platform == 'win32'", "numpy ; sys_platform == 'linux'"]).code == 0
    assert lock(pip=["absent"], refused=True).error["message"] == "No index has a package called absent."


@pytest.mark.parametrize(
    ("status", "cause"), [(401, "login-refused"), also(403, "login-refused"), (200, "download-failed")]
)
@pytest.mark.parametrize("pip", [[], also(["numpy"])])
def test_a_refused_login_or_a_proxys_page_is_not_a_conflict(lock, status, cause, pip):
    class Portal(Quiet):
        def do_GET(self):
            self.send_response(status)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(b'<html><form action="/login"></form><a href="/help">Help</a></html>')

    with serving(Portal) as server:
        assert lock(pip=pip, mirrors={"pypi": server.url}, refused=True).error["cause"] == cause


def test_an_unreachable_index_does_not_keep_another_python_from_being_tried(lock, sources):
    for python in ("3.8", "3.9"):
        sources.conda("python", f"{python}.5", "h0_cpython")
    sources.conda("pytorch", "1.9.1", "cuda112py38h0_0", "python >=3.8,<3.9.0a0")
    sources.conda("nccl", "2.0", "h0")
    sources.conda("cudnn", "8.9", "h0")
    sources.conda("cudatoolkit", "11.8.0", "h0")
    with serving(Quiet) as gone:
        pass
    outcome = lock(cuda="11.8", frameworks=["torch==1.9.1"], mirrors={"pytorch": gone.url})
    assert (outcome.versions["python"], outcome.versions["pytorch"]) == ("3.8.5", "1.9.1")
