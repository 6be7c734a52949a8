import pytest
from hypothesis import given
from hypothesis import strategies as st
from packaging.version import Version as V

from cudakiln.catalog import Catalog
from cudakiln.model.errors import Refusal
from cudakiln.model.spec import Spec
from cudakiln.model.target import Target
from cudakiln.plan.builds import parse_requests
from cudakiln.plan.planner import make_plan

FRAMEWORKS = ("torch", "jax", "tensorflow", "openmm", "deepspeed")

CATALOG = Catalog()


def plan(target=None, **keys):
    keys = {
        key: (value,) if key in ("gpu", "frameworks") and isinstance(value, str) else value
        for key, value in keys.items()
    }
    return make_plan(Spec(**keys), CATALOG, target)


def refusal(**keys):
    with pytest.raises(Refusal) as caught:
        plan(**keys)
    return caught.value


def test_an_old_driver_gets_11_8_with_nvrtc_held_back():
    result = plan(driver="510.85.02", gpu="A100")
    assert (result.cuda, result.compatibility, result.compat, result.held_nvrtc) == (
        "11.8",
        "minor-version",
        None,
        "11.6",
    )
    assert set(result.frameworks) == set(FRAMEWORKS)
    assert result.min_driver == "510.39.01"
    assert not result.warnings


@pytest.mark.parametrize(
    ("keys", "cause", "nearest"),
    [
        ({"cuda": "12.4", "driver": "510.85.02"}, "driver-too-old", "--cuda 11.8"),
        ({"cuda": "11.8", "gpu": "B200"}, "toolkit-too-old-for-gpu", "--cuda 12.8"),
        ({"cuda": "13.0", "gpu": "V100"}, "gpu-arch-unsupported", "--cuda 12.9"),
        ({"cuda": "13.0", "frameworks": "tensorflow"}, "toolkit-framework-mismatch", "--cuda 12.9"),
        ({"cuda": "12.1", "frameworks": "torch==2.8.0"}, "toolkit-framework-mismatch", "--cuda 12.6"),
        ({"cuda": "13.0", "driver": "535.104.05", "gpu": "RTX 4090"}, "driver-too-old", "--cuda 12.9"),
        ({"cuda": "13.0", "base": "rocky8", "frameworks": "openmm"}, "glibc-too-old", "--base"),
        ({"cuda": "11.8", "frameworks": "tensorflow", "python": "3.12"}, "python-unsupported", "3.9 to 3.11"),
        (
            {"cuda": "12.8", "frameworks": "torch==2.10.0+cu128", "gpu": "P100"},
            "gpu-arch-unsupported",
            "==2.10.0+cu126",
        ),
        ({"driver": "418.67"}, "driver-too-old", "Update the driver"),
        ({"cuda": "11.10"}, "invalid-input", "Did you mean 11.8?"),
        ({"cuda": "12.7"}, "invalid-input", "Did you mean 12.6?"),
        ({"cuda": "cu121"}, "invalid-input", "Did you mean 12.1?"),
        ({"base": "rocky"}, "invalid-input", "Did you mean rocky9?"),
        ({"frameworks": "tensorflwo"}, "invalid-input", "Did you mean tensorflow?"),
        ({"driver": "12.2"}, "invalid-input", "Driver Version"),
        ({"cuda": "12.8", "toolkit_source": "debian"}, "invalid-input", "--toolkit-source conda-forge"),
    ],
)
def test_a_refusal_names_its_cause_and_what_works(keys, cause, nearest):
    error = refusal(**keys)
    assert error.cause == cause
    assert nearest in error.fix


@pytest.mark.parametrize(
    ("keys", "cuda", "mode"),
    [
        ({"driver": "570.124.06", "gpu": "H100"}, "12.8", "native"),
        ({"driver": "535.104.05", "gpu": "A100"}, "12.8", "minor-version"),
        ({"driver": "535.104.05", "gpu": "A100", "frameworks": "torch>=2.6"}, "12.8", "minor-version"),
        ({"driver": "550.54.15", "gpu": "H100"}, "12.8", "minor-version"),
        # TensorFlow has no build for CUDA 13, and more working frameworks come before being newer.
        ({"driver": "580.82.07", "gpu": "H100"}, "12.8", "native"),
        ({"driver": "580.82.07", "frameworks": "torch"}, "13.0", "native"),
        # The shipped lock counts as the newest of its major.
        ({"driver": "610.43.02", "frameworks": "torch"}, "13.0", "native"),
        ({"driver": "580.82.07", "frameworks": "torch", "gpu": "V100"}, "12.8", "native"),
        # The toolkit is torch's own release, though an older and a newer one would do.
        ({"driver": "575.57.08", "frameworks": "torch==2.5.1"}, "12.4", "native"),
        ({"driver": "550.54.15", "frameworks": "openmm"}, "12.4", "native"),
        # Forward compatibility comes after even PyTorch's own index.
        ({"driver": "470.82.01", "gpu": "A100", "frameworks": "torch>=2.6"}, "11.8", "minor-version"),
        ({"driver": "525", "cuda": "12", "frameworks": "none"}, "12.0", "native"),
        ({"driver": "535.104.05", "cuda": "13.0", "gpu": "A100"}, "13.0", "forward"),
        ({"driver": "535.104.05", "cuda": "12.8", "compat": True}, "12.8", "forward"),
        ({"cuda": "12.1.1"}, "12.1", None),
    ],
)
def test_the_ranking(keys, cuda, mode):
    result = plan(**keys)
    assert (result.cuda, result.compatibility) == (cuda, mode)
    assert (result.compat is not None) == (mode == "forward")


def test_a_default_selection_leaves_out_what_has_no_build():
    result = plan(cuda="13.0")
    assert set(result.frameworks) == set(FRAMEWORKS) - {"tensorflow"}
    assert [(limit.cause, limit.framework) for limit in result.warnings] == [
        ("toolkit-framework-mismatch", "tensorflow")
    ]


def test_a_framework_that_cannot_use_the_gpu_is_kept_with_a_warning():
    result = plan(driver="470.82.01", gpu="K80")
    assert "jax" in result.frameworks
    assert {(limit.cause, limit.framework) for limit in result.warnings} == {
        ("gpu-arch-unsupported", "jax"),
        ("gds-fallback", None),
    }


def test_an_older_glibc_gets_an_older_wheel():
    assert plan(cuda="12.8", base="rocky8").frameworks["openmm"] == "8.3.1"
    assert plan(cuda="12.8", base="rocky9").frameworks["openmm"] == "8.6.1"


def test_cudnn_is_capped_for_old_gpus():
    assert plan(cuda="12.8", frameworks="jax", gpu="V100").cudnn == ">=9.10,<9.11"
    assert plan(cuda="12.8", frameworks="jax", gpu="A100").cudnn == ">=9.10,<10"


def test_old_deepspeed_gets_a_torch_that_it_imports_beside():
    assert plan(cuda="12.8", frameworks="deepspeed==0.16.3").frameworks["torch"] == "2.5.1"


def test_a_version_newer_than_the_definitions_is_planned_with_a_warning():
    result = plan(frameworks="torch==2.99.0")
    assert result.frameworks == {"torch": "2.99.0"}
    assert [limit.cause for limit in result.warnings] == ["unknown-version"]


def test_a_framework_among_the_packages_is_planned_as_one():
    result = plan(cuda="12.1", frameworks="none", pip=("torch==2.4.1", "tqdm"))
    assert (result.frameworks, tuple(map(str, result.packages.pip))) == ({"torch": "2.4.1"}, ("tqdm",))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("torch>=2.1,<2.5,jax", ["torch>=2.1,<2.5", "jax"]),
        ("PyTorch=2.3, TF", ["torch==2.3.*", "tensorflow"]),
        ("deepspeed", ["torch", "deepspeed"]),
        ("torch==2.4.1+cu118", ["torch==2.4.1+cu118"]),
        ("None", []),
    ],
)
def test_lists_of_frameworks(text, expected):
    assert [str(request) for request in parse_requests((text,)).values()] == expected


@pytest.mark.parametrize(
    ("kernel", "runtime", "compression"),
    [
        ("3.10.0-1160.el7.x86_64", None, "gzip"),
        ("5.14.0-427.el9", "singularity-ce version 3.9.5", "gzip"),
        ("5.14.0-427.el9", "apptainer version 1.3.6-1.el9", "gzip"),
        ("5.14.0-427.el9", "singularity-ce version 4.5.0", "gzip"),
        ("5.14.0-427.el9", "singularity-ce version 4.6.0", "gzip"),
        ("5.14.0-427.el9", "apptainer version 1.4.0-1.el9", "zstd"),
        ("4.18.0-553.el8", "apptainer version 1.4.0-1.el8", "gzip"),
        (None, "apptainer version 1.4.0", "gzip"),
        (None, None, "gzip"),
    ],
)
def test_the_target_decides_the_compression(kernel, runtime, compression):
    assert plan(Target(kernel=kernel, singularity=runtime)).compression == compression


def test_zstd_is_refused_for_a_target_that_cannot_mount_it():
    assert refusal(target=Target(kernel="3.10.0"), compression="zstd").cause == "squashfs-compression-unsupported"


FLOORS = {11: "450.80.02", 12: "525.60.13", 13: "580.65.06"}
CARDS = {
    "K80": "3.7",
    "P100": "6.0",
    "V100": "7.0",
    "T4": "7.5",
    "A100": "8.0",
    "RTX 4090": "8.9",
    "H100": "9.0",
    "B200": "10.0",
}
RELEASES = CATALOG.table("cuda")["releases"]


@given(
    cuda=st.none() | st.sampled_from(list(RELEASES)),
    driver=st.none()
    | st.builds(
        "{}.{}.07".format, st.sampled_from([418, 450, 470, 510, 525, 535, 550, 570, 580, 615]), st.integers(20, 200)
    ),
    gpus=st.lists(st.sampled_from(list(CARDS)), max_size=2, unique=True),
    frameworks=st.none() | st.lists(st.sampled_from(FRAMEWORKS), min_size=1, unique=True).map(tuple),
    base=st.sampled_from(list(CATALOG.table("bases"))),
)
def test_no_plan_breaks_the_rules(cuda, driver, gpus, frameworks, base):
    try:
        result = plan(cuda=cuda, driver=driver, gpu=tuple(gpus), frameworks=frameworks, base=base)
    except Refusal as error:
        assert error.cause != "invalid-input" and error.fix
        return
    release, warned = RELEASES[result.cuda], {limit.framework for limit in result.warnings}
    assert cuda in (None, result.cuda)
    assert set(frameworks or ()) <= set(result.frameworks)
    assert all(V(release["oldest"]) <= V(CARDS[gpu]) <= V(release["newest"]) for gpu in gpus)
    if result.compatibility == "forward":
        assert driver[:3] in result.compat.branches and gpus and "RTX 4090" not in gpus
    elif driver:
        assert V(driver) >= V(FLOORS[V(result.cuda).major])
        assert (result.compatibility == "native") == (int(driver[:3]) >= V(release["driver"]).major)
    if result.compatibility == "minor-version" and "openmm" in set(result.builds) - warned:
        assert V(result.held_nvrtc or result.libraries) <= V(result.driver_cuda)
    assert len({V(build.cudnn).major for build in result.builds.values() if build.cudnn}) <= 1
    for name, build in result.builds.items():
        assert V(build.cuda).major == V(result.cuda).major and V(build.cuda) <= V(result.libraries) <= V(result.cuda)
        assert V(build.glibc) <= V(result.base.glibc)
        assert V(build.python[0]) <= V(result.python) <= V(build.python[1])
        assert name in warned or all(build.has_code_for(CARDS[gpu]) for gpu in gpus)


@given(st.text(max_size=12), st.sampled_from(["cuda", "base", "driver", "python", "frameworks", "gpu", "name"]))
def test_any_text_gives_a_plan_or_a_refusal(text, key):
    try:
        assert plan(**{key: text}).cuda in RELEASES
    except Refusal as error:
        assert error.message and error.fix
