"""Well-known GPU packages, locked from the real indexes. test_search.py has each kind of case on sources of our own."""

import json

import pytest
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from cudakiln.catalog import Catalog
from cudakiln.engines.session import open_context
from cudakiln.model.spec import Spec
from cudakiln.plan.planner import make_plan
from cudakiln.search.inquiry import Inquiry
from cudakiln.search.loop import Search
from cudakiln.search.moves import MOVES
from cudakiln.solve.locking import LockPolicy, Session

pytestmark = [pytest.mark.network, pytest.mark.full]

ON_535 = {"driver": "535.104.05", "gpu": ["A100"]}
ON_580 = {"driver": "580.65.06", "gpu": ["H100"]}
TORCH, NONE = {"frameworks": ["torch"]}, {"frameworks": ["none"]}


@pytest.fixture
def lock(kiln, tmp_path):
    def run(keys):
        (tmp_path / "spec.yaml").write_text(json.dumps({"base": "debian12", **keys}))
        outcome = kiln("lock", "--spec", "spec.yaml", "--json")
        assert outcome.code == 0, outcome.stderr
        assert kiln("lock", "--spec", "spec.yaml", "--locked", "--offline").code == 0
        packages = {each["name"]: each for each in outcome.json["packages"] if "build" not in each["layer"]}
        return packages | {"cuda": {"version": outcome.json["cuda"]}}

    return run


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        (ON_535 | {"frameworks": ["torch>=2.6"]}, {"cuda": "==12.*", "torch": ">=2.8"}),
        (ON_535 | TORCH | {"pip": ["transformers"]}, {"transformers": ">=5", "torch": ">=2.8"}),
        (ON_535 | TORCH | {"pip": ["vllm"]}, {"vllm": "==0.19.*", "torch": "==2.10.0"}),
        (ON_535 | {"frameworks": ["torch==2.10.0"], "pip": ["vllm"]}, {"vllm": "==0.19.*", "cuda-bindings": "==12.*"}),
        (ON_580 | TORCH | {"pip": ["vllm"]}, {"vllm": ">=0.35", "cuda": "==13.*"}),
        (ON_580 | TORCH | {"pip": ["sglang"]}, {"sglang": ">=0.5.23", "cuda": "==13.*"}),
        (ON_535 | TORCH | {"pip": ["mamba-ssm"]}, {"mamba-ssm": ">=2.3", "cuda": "==12.*"}),
        (ON_535 | TORCH | {"pip": ["transformer-engine[pytorch]"]}, {"transformer-engine-cu12": ">=2"}),
        (ON_535 | NONE | {"pip": ["onnxruntime-gpu"]}, {"onnxruntime-gpu": "==1.26.*", "nvidia-cudnn-cu12": "==9.*"}),
        (ON_580 | NONE | {"pip": ["cupy", "tensorrt"]}, {"cupy-cuda13x": "", "tensorrt-cu13": ""}),
        (ON_535 | NONE | {"pip": ["cudf", "cuml"]}, {"cudf-cu12": ">=26", "cuml-cu12": ">=26"}),
        (ON_535 | {"frameworks": ["openmm"], "conda": ["pdbfixer"]}, {"pdbfixer": "", "openmm-cuda-12": ""}),
        (ON_535 | NONE | {"pip": ["openmm[cuda12]==8.2.0"]}, {"openmm-cuda-12": "==8.2.0"}),
        (ON_535 | NONE | {"pip": ["numpy==1.24.3", "tensorflow-cpu==2.16.1"]}, {"python": "==3.11.*"}),
    ],
    ids=lambda value: " ".join(value.get("pip", value)),
)
def test_the_versions(lock, keys, expected):
    packages = lock(keys)
    for name, bounds in expected.items():
        assert SpecifierSet(bounds).contains(packages[name]["version"]), (name, packages[name]["version"])


def test_gromacs_has_cuda_and_the_specs_mpi(lock):
    assert "mpi_openmpi_cuda" in lock(ON_535 | NONE | {"conda": ["gromacs"], "mpi": "openmpi"})["gromacs"]["file"]


@pytest.mark.parametrize("mpi", ["openmpi", "mpich"])
def test_mpi_comes_with_mpi4py_and_ucx(lock, mpi):
    assert {mpi, "mpi4py", "ucx"} <= set(lock(ON_535 | NONE | {"toolkit": "minimal", "mpi": mpi}))


def test_the_torch_that_a_package_brings_to_arm_has_cuda(kiln, catalog):
    spec = Spec(base="debian12", arch="aarch64", driver="580.65.06", frameworks=("none",), pip=("torchvision",))
    plan = make_plan(spec, catalog)
    with open_context(catalog) as context:
        outcome = Search(plan, None, Inquiry(Session(plan, context, None, LockPolicy()))).run(MOVES).outcome
    files = {each.name: each.file for each in outcome.environment.python}
    assert "aarch64" in files["torch"] and "nvidia-cublas" in files


@pytest.mark.parametrize("torch", [each.version for each in Catalog().frameworks["torch"].releases.values()])
def test_each_torch_gets_the_companions_that_were_built_for_it(kiln, tmp_path, catalog, torch):
    spec = {"version": 3, "base": "debian12", "toolkit": "minimal", "driver": "620.70.06"}
    spec["gpu"] = ["V100"] if Version(torch) < Version("1.13") else ["A100"]
    names = ["torchvision", "torchaudio", *(["torchcodec"] if Version(torch) >= Version("2.5") else [])]
    (tmp_path / "config").mkdir()
    (tmp_path / "config/settings.yaml").write_text("mirrors: {pytorch: 'http://127.0.0.1:9'}")
    (tmp_path / "cudakiln.yaml").write_text(json.dumps(spec | {"frameworks": [f"torch=={torch}"], "pip": names}))
    outcome = kiln("lock", "--json")
    assert outcome.code == 0, outcome.stderr
    locked = {each["name"]: Version(each["version"]) for each in outcome.json["packages"] if each["name"] in names}
    major, minor = Version(torch).release[:2]
    assert locked["torchvision"].minor >= (minor + 1 if major == 1 else min(minor + 15, 29))
    audio = (0, minor) if major == 1 else (2, min(minor, 11))
    assert locked["torchaudio"].release[:2] == audio or (minor >= 11 and major == 2 and locked["torchaudio"].minor > 11)
    assert all(catalog.packages.find(name).goes_with(str(version), torch) for name, version in locked.items())
