"""What a lock says, when it is current, and the rules that hold on every way to one."""

import json
from pathlib import Path

import pytest
import yaml
from packaging.specifiers import SpecifierSet
from support.package_sources import ON_580

from cudakiln.catalog import Catalog

pytestmark = pytest.mark.slow


def overlay(folder, **tables):
    (folder / "site/definitions").mkdir(parents=True)
    for name, table in tables.items():
        (folder / f"site/definitions/{name}.yaml").write_text(json.dumps(table))
    return "--overlay", folder / "site"


def test_a_lock_says_what_it_answers_and_a_small_change_is_a_small_diff(lock, sources):
    for name in ("alpha", "beta", "gamma"):
        sources.wheel(name, "1.0")
    lock(frameworks=["torch"], pip=["gamma>=1", "Alpha"])
    before = Path("lock.yaml").read_text()
    written = yaml.safe_load(before)
    assert written["asked"]["pip"] == ["alpha", "gamma>=1"]
    assert written["chose"]["frameworks"]["torch"]["version"] == "2.8.0"
    lock(frameworks=["torch"], pip=["beta", "alpha", "gamma>=1"])
    lines = Path("lock.yaml").read_text().splitlines()
    assert [line for line in lines if "beta" not in line] == before.splitlines()


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"pip": ["alpha", "beta"]}, "beta is asked for, and is not in the lock"),
        ({"pip": ["alpha>=2"]}, "alpha>=2 is asked for, and the lock has 1.0"),
        ({"pip": ["alpha[more]"]}, "alpha[more] is new"),
        ({"pip": []}, "alpha is no longer under `pip`"),
        ({"constraints": ["alpha<1"]}, "alpha<1 is asked for"),
        ({"python": "3.11"}, "Python 3.11 is needed"),
        ({"cuda": "12.6"}, "CUDA 12.6 is needed"),
        ({"frameworks": ["torch"]}, "torch is asked for"),
        ({"conda": ["zlib"]}, "zlib is asked for"),
    ],
)
def test_locked_names_what_differs(lock, sources, change, words):
    sources.wheel("alpha", "1.0")
    lock(pip=["alpha"])
    assert words in lock("--locked", "--offline", refused=True, **{"pip": ["alpha"]} | change).error["message"]


def test_a_lock_that_still_answers_is_current_whatever_the_words_or_the_definitions(lock, sources, tmp_path):
    sources.wheel("alpha", "1.0")
    first = lock(frameworks=["torch"], pip=["alpha==1.0"])
    site = overlay(tmp_path, frameworks={"torch": {"releases": {"2.8": {"needs": ["numpy<1"]}}}})
    for flags, keys in ((site, {}), ((), {"pip": ["ALPHA>=0.5"], "driver": "570.86.15", "frameworks": ["torch>=2"]})):
        again = lock("--locked", "--offline", *flags, **{"frameworks": ["torch"], "pip": ["alpha==1.0"]} | keys)
        assert again.versions == first.versions


def test_a_companion_goes_with_its_torch_and_a_lock_that_breaks_that_is_moved(lock, sources, tmp_path):
    sources.wheel("torchaudio", "2.8.0", "torch==2.8.0")
    sources.wheel("torchaudio", "2.11.0")
    keys = {"frameworks": ["torch"], "pip": ["torchaudio"]}
    unaware = overlay(tmp_path, packages={"torchaudio": {"torch": {"==2.8.*": ">=2.8"}}})
    assert lock(*unaware, **keys).versions["torchaudio"] == "2.11.0"
    assert (
        "torchaudio 2.11.0 does not load beside torch 2.8.0" in lock("--locked", refused=True, **keys).error["message"]
    )
    assert {"torch": "2.8.0", "torchaudio": "2.8.0"}.items() <= lock(**keys).versions.items()
    sources.wheel("speech", "1.0", "torchaudio")
    sources.wheel("torchaudio", "2.10.0", "torch==2.10.0")
    assert lock("--upgrade", frameworks=["torch"], pip=["speech"]).versions["torchaudio"] == "2.10.0"
    assert lock("--upgrade", pip=["torchaudio==2.11.0"], **ON_580).versions["torch"] == "2.14.1"


@pytest.mark.parametrize("name", ["torchvision", "torchaudio", "torchcodec"])
def test_the_table_has_a_row_for_every_torch_that_we_offer(catalog, name):
    torches = [release.version for release in catalog.frameworks["torch"].releases.values()]
    rows = [[row for row in catalog.packages.find(name).torch if torch in SpecifierSet(row)] for torch in torches]
    assert set(map(len, rows)) == {1}


def test_a_refusal_names_the_users_pin_and_offers_one_that_locks(lock, sources):
    sources.wheel("torch", "2.2.2", "nvidia-cuda-runtime-cu12==12.1.105")
    sources.wheel("data", "0.6", "torch==2.2.2")
    sources.wheel("numpy", "2.1")
    error = lock(frameworks=["torch>=2"], pip=["data==0.6", "numpy==2.1"], refused=True).error
    assert "The conflict comes from numpy==2.1" in error["message"]
    assert "torch 2.2.2 works only with numpy<2" in error["message"]
    assert error["fix"] == "It locks with numpy==1.0 in place of numpy==2.1."


def test_explain_shows_each_trial_and_a_later_one_sees_what_an_earlier_did_not_fetch(lock, sources):
    sources.wheel("tool", "2.0", "absent")
    sources.wheel("tool", "1.0", "helper")
    sources.wheel("tool", "0.5")
    sources.wheel("helper", "1.0")
    outcome = lock("--explain", pip=["tool"])
    assert outcome.versions["tool"] == "1.0"
    assert "newest-packages: CUDA 12.2, Python 3.12: failed (unsolvable)" in outcome.stderr
    assert "newest-packages" not in lock("--upgrade", pip=["tool"]).stderr


def test_the_reason_for_a_cuda_is_that_of_the_one_that_was_taken(lock, sources):
    sources.wheel("trainer", "1.0", "torch")
    plan = lock(pip=["trainer"], driver="550.54.15").json["plan"]
    assert (plan["cuda"], plan["compatibility"]) == ("12.8", "minor-version")
    assert "natively" not in plan["reasons"]["cuda"]


def test_a_build_requirement_may_have_an_extra(lock, sources, tmp_path):
    sources.wheel("binder", "1.0", "binder-global; extra == 'global'")
    sources.wheel("binder-global", "1.0")
    (tmp_path / "mine").mkdir()
    project = '[build-system]\nrequires = ["binder[global]"]\n[project]\nname = "mine"\nversion = "1"\n'
    (tmp_path / "mine/pyproject.toml").write_text(project)
    for key, layer in (("pip", "extras-build"), ("compiled", "extras")):
        packages = lock("--upgrade", frameworks=["torch"], **{key: ["./mine"]}).json["packages"]
        assert ("binder-global", layer) in {(each["name"], each["layer"]) for each in packages}


def test_condas_copy_of_a_framework_holds_nothing_back(lock, sources):
    sources.conda("fixer", "1.0", "pyh0", "python", "numpy", "pytorch", subdir="noarch")
    sources.conda("pytorch", "2.8.0", "py312h0", "numpy <2")
    for version in ("1.26.4", "2.4.0"):
        sources.conda("numpy", version, "py312h0")
    outcome = lock(frameworks=["torch"], conda=["fixer"])
    assert (outcome.versions["numpy"], "pytorch" in outcome.versions) == ("2.4.0", False)


def test_compiling_can_be_insisted_on(lock, sources):
    sources.sdist("flash-attn", "2.8.3", "torch")
    needs = ("pytorch >=2.8.0,<2.9", "cuda-version >=12.8,<13", "python_abi 3.12.* *_cp312")
    sources.conda("flash-attn", "2.8.3", "py312h0", *needs)
    assert lock(compiled=["flash-attn"]).packages["flash-attn"]["prebuilt"]
    insisting = {"compiled": [{"package": "flash-attn", "prebuilt": False}]}
    assert "is to be compiled" in lock("--locked", refused=True, **insisting).error["message"]
    assert lock(**insisting).packages["flash-attn"]["layer"] == "compiled"


def test_an_overlay_alone_adds_a_gpu_package(lock, sources, tmp_path):
    for name in ("fastsort-cu12", "fastsort-cu13", "nvidia-nccl-cu12"):
        sources.wheel(name, "1.0")
    variants = {"12": "fastsort-cu12", "13": "fastsort-cu13"}
    entry = {"variants": variants, "needs": {"all": ["nvidia-nccl-cu{major}"]}, "oldest": "9.0"}
    outcome = lock(*overlay(tmp_path, packages={"fastsort": entry}), pip=["fastsort"])
    assert {"fastsort-cu12", "nvidia-nccl-cu12"} <= set(outcome.versions)
    assert "needs compute capability 9.0" in outcome.warnings["gpu-arch-unsupported"]


def test_an_overlay_alone_adds_a_cuda_major(lock, sources, tmp_path):
    release = {"driver": "700.10", "gcc": "16", "oldest": "8.0", "newest": "13.0", "sources": ["conda-forge"]}
    site = overlay(tmp_path, cuda={"releases": {"14.0": release}}, libraries={"cufft": {"sonames": {"14": "13"}}})
    sources.conda("cuda-version", "14.0", "h0")
    parts = {"cublas": "nvidia-cublas", "cudart": "nvidia-cuda-runtime", "cufft": "nvidia-cufft"}
    sources.wheel("cuda-toolkit", "14.0.0", *(f"{name}; extra == '{extra}'" for extra, name in parts.items()))
    for name in parts.values():
        for version in ("13.0.1", "14.0.1") if name != "nvidia-cufft" else ("13.1",):
            sources.wheel(name, version)
    outcome = lock(*site, toolkit="full", driver="700.10")
    assert (outcome.json["cuda"], outcome.versions["nvidia-cublas"]) == ("14.0", "14.0.1")
    assert {"libcublas.so.14", "libcufft.so.13"} <= set(Catalog([site[1]]).libraries.math_sonames(14))


def test_an_upgrade_moves_what_it_names_and_no_more(lock, sources):
    sources.wheel("alpha", "1.0", "helper")
    sources.wheel("torchvision", "0.23.0", "torch==2.8.0")
    for name in ("beta", "helper"):
        sources.wheel(name, "1.0")
    keys = {"frameworks": ["torch"], "pip": ["alpha", "beta", "torchvision"], "prefer": ["beta==1.0"]}
    versions = lock(**keys).versions
    for name in ("alpha", "beta", "helper", "numpy"):
        sources.wheel(name, "2.0", *(["helper"] if name == "alpha" else []))
    sources.wheel("torchvision", "0.25.0", "torch==2.10.0")
    moves = {name: {name: "2.0"} for name in ("beta", "helper", "numpy")}
    for name, moved in (moves | {"torch": {"torch": "2.10.0", "torchvision": "0.25.0"}}).items():
        versions |= moved
        assert lock("--upgrade-package", name.upper(), **keys).versions == versions
    assert lock(**keys | {"pip": [*keys["pip"], "packaging"]}).versions == versions | {"packaging": "1.0"}
    assert "Did you mean alpha?" in lock("--upgrade-package", "alhpa", refused=True, **keys).error["fix"]


def test_an_upgrade_takes_the_newest_framework_that_fits(lock):
    assert lock(frameworks=["torch"]).versions["torch"] == "2.8.0"
    assert lock("--upgrade", frameworks=["torch"]).versions["torch"] == "2.10.0"
    assert lock("--locked", frameworks=["torch"]).versions["torch"] == "2.10.0"


def test_the_lock_stands_in_for_a_saved_target_that_a_colleague_lacks(lock, kiln, tmp_path):
    Path("smi.txt").write_text("NVIDIA H100 80GB HBM3, 550.54.15\nTesla T4, 550.54.15")
    kiln("target", "smi.txt", "--save", "north")
    keys = {"target": "north", "driver": None, "gpu": [], "frameworks": ["torch"]}
    first = lock(**keys).json["plan"]
    text = Path("lock.yaml").read_text()
    (tmp_path / "config/targets/north.yaml").unlink()
    for flags in (["--locked"], []):
        assert lock(*flags, **keys).json["plan"] | {"reasons": {}} == first | {"reasons": {}}
    assert Path("lock.yaml").read_text() == text
    Path("lock.yaml").unlink()
    assert lock(refused=True, **keys).error["cause"] == "file-missing"
