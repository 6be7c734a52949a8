"""The plans that most users get are the ones that were tested."""

import pytest

from cudakiln.catalog import SHIPPED, Catalog
from cudakiln.formats.spec_file import read_lock
from cudakiln.model.plan import Fixed, Request
from cudakiln.model.spec import Spec
from cudakiln.plan.choices import replan
from cudakiln.plan.kept import as_kept
from cudakiln.plan.notes import notes_on
from cudakiln.plan.planner import make_plan
from cudakiln.workflows.matrices import load_matrix

CATALOG = Catalog()
DRIVERS = ("510.85.02", "535.104.05", "550.54.15", "570.86.15", "580.65.06")


def plan(driver, *frameworks, **keys):
    return make_plan(Spec(driver=driver, frameworks=frameworks or None, **keys), CATALOG)


@pytest.fixture(scope="module")
def shipped():
    paths = {major: SHIPPED / f"definitions/locks/cuda{major}.yaml" for major in (11, 12, 13)}
    return {major: read_lock(path.read_text(), path.name) for major, path in paths.items()}


@pytest.mark.parametrize("frameworks", [(), ("torch",), ("torch", "deepspeed"), ("torch", "jax")])
@pytest.mark.parametrize("driver", DRIVERS)
def test_the_default_is_a_shipped_lock(shipped, driver, frameworks):
    result = plan(driver, *frameworks, gpu=("A100",))
    lock = shipped[result.release.major]
    versions = {CATALOG.framework_of(package.name): package.version for package in lock.installed}
    assert result.cuda == lock.chose.cuda
    assert result.frameworks.items() <= versions.items()
    assert result.python == as_kept(result, lock, CATALOG).python


def test_the_default_matrix_holds_each_drivers_default_plan():
    planned = load_matrix(None, CATALOG).planned
    cells = [each for group in planned.groups for each in group.plans if each.base.name == "rocky9"]
    chosen = [(each.target.driver, each.cuda, each.frameworks) for each in cells]
    for driver in DRIVERS:
        assert (driver, plan(driver).cuda, plan(driver).frameworks) in chosen


def test_a_plan_with_packages_says_that_the_lock_may_differ():
    with_packages = plan("580", "torch", pip=("vllm",), python="3.12")
    assert notes_on(with_packages, CATALOG, locked=False) == [
        "The lock may differ: it lets your packages choose CUDA and the frameworks' builds."
    ]
    assert notes_on(with_packages, CATALOG, locked=True) == notes_on(plan("580", "torch"), CATALOG, locked=False) == []


@pytest.mark.parametrize(
    ("driver", "gpu", "offer"),
    [
        ("535", "A100", "torch==2.14.1+cu126"),
        ("510", "T4", "torch==2.7.1+cu118"),
        ("570", "B200", "torch==2.11.0+cu128"),
    ],
)
def test_a_newer_torch_on_pytorchs_index_is_named_and_can_be_had(driver, gpu, offer):
    (note,) = notes_on(plan(driver, "torch", gpu=(gpu,)), CATALOG, locked=False)
    assert offer in note
    assert not plan(driver, offer, gpu=(gpu,)).unusable


def test_no_newer_torch_is_offered_against_a_pin_or_for_one_that_a_package_brought():
    assert not notes_on(plan("535", "torch==2.8.0"), CATALOG, locked=False)
    brought = replan(plan("535", "none"), CATALOG, Fixed("vllm needs it", frameworks=(Request("torch", "==2.9.1"),)))
    assert not notes_on(brought, CATALOG, locked=True)
