import pytest

from cudakiln.catalog import Catalog
from cudakiln.model.errors import Refusal
from cudakiln.model.lock import Chose, ChosenBuild, Lock
from cudakiln.model.spec import Spec
from cudakiln.plan.choices import nearest_on_pypi, replan, runnable_builds
from cudakiln.plan.kept import as_kept
from cudakiln.plan.planner import make_plan
from cudakiln.render.environment import variables

CATALOG = Catalog()
OLD = {"cuda": "11.6", "python": "3.7.13", "pip": ("torchvision==0.13.1", "torchaudio==0.12.1", "tqdm==4.64.1")}


def plan(torch, gpu, driver="580", **keys):
    return make_plan(Spec(frameworks=(torch,), gpu=(gpu,), driver=driver, **keys), CATALOG)


def test_old_pins_are_built_as_they_are_on_the_11_8_toolkit():
    result = plan("torch==1.12.1", "A100", **OLD)
    torch = result.builds["torch"]
    assert (result.cuda, result.python_version, result.spec.pip) == ("11.8", "3.7.13", OLD["pip"])
    assert (torch.version, torch.cuda, torch.own_runtime, result.libraries) == ("1.12.1", "11.6", True, "11.8")
    assert not result.warnings


@pytest.mark.parametrize("pin", ["torch==1.9.*", "torch==1.10.0", "torch==1.11.0", "torch==1.12.1"])
def test_pypis_build_for_cuda_10_is_the_last_resort_and_never_for_ampere(pin):
    assert plan(pin, "V100").builds["torch"].source == "conda-forge"
    assert runnable_builds(plan(pin, "V100"), CATALOG, "torch")[-1].cuda == "10.2"
    assert "10.2" not in {build.cuda for build in runnable_builds(plan(pin, "A100"), CATALOG, "torch")}


def test_torch_1_compiles_extensions_for_a_capability_that_it_knows():
    assert variables(plan("torch==1.12.1", "L40S"))["TORCH_CUDA_ARCH_LIST"] == "8.6+PTX"


@pytest.mark.parametrize(
    ("gpu", "torch", "cuda", "python"), [("H100", "2.1.2", "12.1", "3.8"), ("B200", "2.8.0", "12.8", "3.9")]
)
def test_where_the_gpu_rules_them_out_the_smallest_move_is_offered_and_taken(gpu, torch, cuda, python):
    with pytest.raises(Refusal) as caught:
        plan("torch==1.12.1", gpu, **OLD)
    assert "--nearest" in caught.value.fix and f"torch=={torch}" in caught.value.fix
    moved = plan("torch==1.12.1", gpu, nearest=True, **OLD)
    assert (moved.frameworks["torch"], moved.cuda, moved.python) == (torch, cuda, python)
    assert tuple(map(str, moved.packages.pip)) == ("torchvision", "torchaudio", "tqdm==4.64.1")
    (warning,) = replan(moved, CATALOG).warnings
    assert all(old in warning.message for old in ("1.12.1", "11.6", "3.7.13", "torchvision"))


@pytest.mark.parametrize(
    ("torch", "gpu", "driver", "said"),
    [
        ("torch==1.12.1", "H100", "580", "torch 1.12.1 has no code for the H100"),
        ("torch==1.12.1", "B200", "580", "needs CUDA 11. CUDA 11.8 is too old for the B200"),
        ("torch>=2.9", "T4", "510", "needs CUDA 12. CUDA 12.0 needs driver 525.60.13"),
    ],
)
def test_the_refusal_names_the_real_obstacle(torch, gpu, driver, said):
    with pytest.raises(Refusal, match=said):
        plan(torch, gpu, driver)


def test_the_move_may_be_to_an_older_version():
    assert plan("torch==2.8.0", "RTX 3090", driver="510", nearest=True).frameworks == {"torch": "2.7.1"}


def test_a_version_from_before_the_definitions_moves_to_the_first():
    assert plan("torch==1.7.1", "V100", nearest=True).frameworks == {"torch": "1.9.1"}


def test_a_pin_whose_sources_are_out_of_reach_has_a_nearest_on_pypi_which_its_lock_keeps():
    pinned = plan("torch==1.12.1", "A100", nearest=True, **OLD)
    moved, words = nearest_on_pypi(pinned, CATALOG)
    assert (moved.frameworks, moved.builds["torch"].source, moved.python) == ({"torch": "1.13.1"}, "pypi", "3.7")
    assert words.startswith("torch==1.13.1 for torch==1.12.1")
    lock = Lock(chose=Chose("11.8", frameworks={"torch": ChosenBuild("1.13.1", "pypi")}))
    assert as_kept(pinned, lock, CATALOG).frameworks == {"torch": "1.13.1"}
    assert as_kept(plan("torch==1.12.1", "A100", **OLD), lock, CATALOG).frameworks == {"torch": "1.12.1"}
    assert nearest_on_pypi(plan("torch==2.4.1", "A100"), CATALOG) is None


def test_pins_that_work_do_not_move():
    result = plan("torch==1.12.1", "A100", nearest=True, **OLD)
    assert (result.frameworks, result.spec.pip, result.warnings) == ({"torch": "1.12.1"}, OLD["pip"], ())
