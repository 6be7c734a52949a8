"""What packages.yaml and toolkits.yaml know and no metadata says: real uv and rattler, on sources of our own."""

import json

import pytest

from cudakiln.model.spec import Spec
from cudakiln.plan.planner import make_plan
from cudakiln.sources.prebuilt import makers_wheels

pytestmark = pytest.mark.slow

LINUX = "cp312-cp312-linux_x86_64"


@pytest.mark.parametrize(
    ("name", "torch", "glibc", "newest"),
    [
        ("flash-attn", "2.8.0", "2.34", ">=2.8"),
        ("flash-attn", "2.8.0", "2.31", None),
        ("flash-attn", "2.6.0", "2.34", "<2.8,>=2.7.4"),
        ("flash-attn", "2.6.0+cu126", "2.34", ">=2.8"),
        ("flash-attn", "2.5.1", "2.28", "<2.8,>=2.7.4"),
        ("flash-attn", "2.4.1+cu118", "2.34", "<2.7.4,>=2.7"),
        ("mamba-ssm", "2.6.0", "2.34", "<2.2.5,>=2.2.3"),
        ("torch-sparse", "2.5.1", "2.28", None),
        ("torch-scatter", "2.5.1", "2.28", ""),
        ("torch-scatter", "2.8.0", "2.31", None),
    ],
)
def test_only_makers_wheels_that_load_are_looked_for(catalog, name, torch, glibc, newest):
    build = make_plan(Spec(frameworks=(f"torch=={torch}",)), catalog).builds["torch"]
    rows = makers_wheels(catalog.packages.find(name), build, glibc)
    assert (",".join(sorted(rows[0].releases.split(","))) if rows else None) == newest


def test_a_maker_s_last_wheel_for_an_old_base_is_found_however_far_back(lock, sources):
    for version in ("2.7.4.post1", "2.8.0", "2.8.1", "2.8.2", "2.8.3"):
        sources.sdist("flash-attn", version, "torch")
        folder = f"github/Dao-AILab/flash-attention/releases/download/v{version}"
        sources.wheel("flash-attn", f"{version}+cu12torch2.4cxx11abiFALSE", tag=LINUX, folder=folder)
    locked = lock(base="rocky8", frameworks=["torch==2.4.1"], pip=["flash-attn"]).packages["flash-attn"]
    assert (locked["version"], locked["source"]) == ("2.7.4.post1", "github")


def test_wheels_under_a_later_tag_are_found(lock, sources):
    sources.sdist("causal-conv1d", "1.6.1", "torch")
    folder = "github/Dao-AILab/causal-conv1d/releases/download/v1.6.1.post4"
    sources.wheel("causal-conv1d", "1.6.1+cu12torch2.8cxx11abiTRUE", tag=LINUX, folder=folder)
    assert lock(frameworks=["torch==2.8.0"], pip=["causal-conv1d"]).packages["causal-conv1d"]["source"] == "github"


@pytest.mark.parametrize(("pin", "cudnn"), [("==4.4.0", "8.9.7"), pytest.param("", "9.10.2", marks=pytest.mark.full)])
def test_ctranslate2_gets_the_cudnn_that_it_loads(lock, sources, pin, cudnn):
    for name, version in (("ctranslate2", "4.4.0"), ("ctranslate2", "4.6.0"), ("nvidia-cublas-cu12", "12.8.4")):
        sources.wheel(name, version)
    for version in ("8.9.7", "9.10.2"):
        sources.wheel("nvidia-cudnn-cu12", version)
    assert lock(cuda="12.8", pip=[f"ctranslate2{pin}"]).versions["nvidia-cudnn-cu12"] == cudnn


def test_apex_is_refused_beside_another_nvcc_than_torch_s(lock, sources):
    sources.sdist("apex", "0.1", "torch")
    keys = {"frameworks": ["torch==2.8.0"], "compiled": [f"apex @ {sources.url}/pypi/apex/apex-0.1.tar.gz"]}
    assert "nvcc of torch's own CUDA" in lock(cuda="12.9", refused=True, **keys).error["message"]


def test_each_devtool_comes_from_the_source_that_has_it(lock, sources):
    for version, release in (("2025.1.1", "12.8"), ("2025.2.1", "12.9")):
        sources.conda("nsight-compute", version, "h0", f"cuda-version >={release},<{release}.99", "a-window")
    sources.conda("libarchive", "3.8", "h0")
    file = {"relative_path": "nsys.tar.xz", "sha256": "0" * 64, "size": "1"}
    (sources.root / "nvidia").mkdir()
    manifest = {"nsight_systems": {"version": "2024.6", "linux-x86_64": file}}
    (sources.root / "nvidia/redistrib_12.8.1.json").write_text(json.dumps(manifest))
    keys = {"cuda": "12.8", "mirrors": {"nvidia": f"{sources.url}/nvidia"}}
    outcome = lock(devtools=True, **keys)
    tools = {name: each["version"] for name, each in outcome.packages.items() if each["layer"] == "devtools"}
    assert tools == {"nsight-compute": "2025.1.1", "nsight_systems": "2024.6"}
    assert "no compute-sanitizer or cuda-gdb" in outcome.stderr
    assert "`devtools` has changed" in lock("--locked", refused=True, **keys).error["message"]


def test_torchcodec_gets_ffmpeg_from_conda_where_the_base_has_none(lock, sources):
    sources.wheel("torchcodec", "0.7.0")
    for version in ("7.1", "8.0"):
        sources.conda("ffmpeg", version, "h0")
    keys = {"frameworks": ["torch==2.8.0"], "pip": ["torchcodec"]}
    assert lock(base="rocky9", **keys).versions["ffmpeg"] == "7.1"
    assert lock("--locked", base="rocky9", **keys).versions["ffmpeg"] == "7.1"
    on_debian = lock("--upgrade", **keys)
    assert "ffmpeg" not in on_debian.versions and "system packages ffmpeg" in on_debian.stderr


def test_an_old_ctranslate2_gets_its_cudnn_beside_torch_s(lock, sources):
    sources.wheel("torch", "2.8.0", "nvidia-cuda-runtime-cu12==12.8.90", "nvidia-cudnn-cu12==9.10.2")
    for name, version in (("ctranslate2", "4.4.0"), ("nvidia-cublas-cu12", "12.8.4"), ("nvidia-cudnn-cu12", "9.10.2")):
        sources.wheel(name, version)
    sources.conda("cudnn", "8.9.7", "h0")
    versions = lock(frameworks=["torch==2.8.0"], pip=["ctranslate2==4.4.0"]).versions
    assert (versions["cudnn"], versions["nvidia-cudnn-cu12"]) == ("8.9.7", "9.10.2")
