import pytest

from cudakiln.catalog import Catalog
from cudakiln.model.errors import Refusal
from cudakiln.model.plan import Fixed
from cudakiln.model.spec import Spec
from cudakiln.plan.choices import replan
from cudakiln.plan.planner import make_plan

CATALOG = Catalog()


def plan(*pip, frameworks=("none",), **keys):
    return make_plan(Spec(pip=pip, frameworks=frameworks, **keys), CATALOG)


@pytest.mark.parametrize(
    ("pip", "version"),
    [
        (['torch==2.5.1; sys_platform == "linux"', 'torch==2.2.2 ; sys_platform == "darwin"'], "2.5.1"),
        (["torch==2.4.1;platform_machine=='x86_64'", "torch==2.9.1;platform_machine=='aarch64'"], "2.4.1"),
        (["torch>=2.0", "torch<2.5"], "2.4.1"),
        (["Torch >= 2.0, != 2.4.*", "torch (<2.5)"], "2.3.1"),
        (["torch[optree,opt-einsum]~=2.6.0"], "2.6.0"),
        (['torch==2.1.2; python_version < "3.12"', 'torch==2.6.0; python_version >= "3.12"'], "2.6.0"),
        (['torch; sys_platform == "win32"'], None),
    ],
)
def test_markers_and_bounds_on_a_framework(pip, version):
    result = plan(*pip, "tqdm")
    assert (result.frameworks.get("torch"), tuple(map(str, result.packages.pip))) == (version, ("tqdm",))


def test_a_marker_follows_the_python_that_is_chosen():
    pip = ('torch==2.1.2; python_version < "3.12"', 'torch==2.6.0; python_version >= "3.12"')
    result = plan(*pip, python_range="<3.12")
    assert (result.python, result.frameworks["torch"]) == ("3.11", "2.1.2")
    with pytest.raises(Refusal):
        replan(result, CATALOG, Fixed("", python="3.12"))


def test_a_marker_that_cannot_be_read_is_refused():
    with pytest.raises(Refusal, match="not a pip requirement"):
        plan("torch; linux")


def test_a_package_whose_name_only_starts_like_a_framework_is_not_one():
    pip = ("torch-geometric", "torch_scatter", "torch.redstone", "jaxtyping", "tensorflow-probability")
    assert plan(*pip).spec.pip == pip


@pytest.mark.parametrize(
    ("pip", "gone"),
    [
        (("tensorflow-cpu",), {"tensorflow"}),
        (("tensorflow_cpu==2.20.0",), {"tensorflow"}),
        (("jax[cpu]", "jax<0.9"), {"jax"}),
        (("torch==2.8.0+cpu",), {"torch", "deepspeed"}),
    ],
)
def test_a_cpu_variant_stays_one(pip, gone):
    result = plan(*pip, frameworks=None, driver="535")
    assert result.spec.pip == pip
    assert set(CATALOG.frameworks) - set(result.builds) == gone
    assert not result.warnings


def test_a_cpu_variant_beside_its_named_framework_is_refused():
    with pytest.raises(Refusal, match="tensorflow-cpu is a CPU build"):
        plan("tensorflow-cpu", frameworks=("tensorflow",))


def test_pinning_one_default_framework_leaves_the_others_optional():
    result = plan("torch==2.14.1+cu130", frameworks=None)
    assert (result.cuda, result.unusable) == ("13.0", {"tensorflow"})


def test_a_compiled_package_brings_torch():
    assert list(plan(compiled=("flash-attn",)).builds) == ["torch"]


@pytest.mark.parametrize(
    ("bounds", "python"),
    [(">=3.9", "3.12"), (">=3.9,<3.11", "3.10"), (">=3.13", "3.13"), ("<3.8", "3.7"), ("==3.9.7", "3.9")],
)
def test_a_python_range_bounds_the_choice(bounds, python):
    assert plan("torch", python_range=bounds).python == python


@pytest.mark.parametrize("bounds", ["3.9 or later", "<3.6"])
def test_a_python_range_with_nothing_in_it_is_refused(bounds):
    with pytest.raises(Refusal) as caught:
        plan(python_range=bounds)
    assert "python_range" in caught.value.fix
