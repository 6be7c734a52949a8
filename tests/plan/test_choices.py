import pytest

from cudakiln.catalog import SHIPPED, Catalog
from cudakiln.formats.spec_file import read_lock
from cudakiln.model.errors import Refusal
from cudakiln.model.plan import Fixed, Request
from cudakiln.model.spec import Spec
from cudakiln.plan.choices import candidates, pythons, replan, runnable_builds
from cudakiln.plan.kept import as_kept
from cudakiln.plan.planner import make_plan

CATALOG = Catalog()


def plan(*frameworks, **keys):
    return make_plan(Spec(frameworks=frameworks or None, **{"driver": "535", "gpu": ("A100",)} | keys), CATALOG)


@pytest.fixture(scope="module")
def old_lock():
    """What driver 535 got while native compatibility ranked first."""
    return read_lock((SHIPPED / "definitions/locks/cuda11.yaml").read_text(), "lock")


def test_candidates_begin_with_the_plan_and_end_with_forward_compatibility():
    first = plan("torch")
    ranked = candidates(first, CATALOG)
    assert ranked[0] == first
    assert list(dict.fromkeys(each.release.major for each in ranked)) == [12, 11, 13]
    assert {each.compatibility for each in ranked if each.release.major == 13} == {"forward"}
    assert candidates(first, CATALOG, Fixed("", cuda="11", python="3.14")) == []


def test_a_package_can_bring_a_torch_that_the_spec_does_not_name():
    first = plan("none")
    fixed = Fixed("vllm needs it", python="3.11", frameworks=(Request("torch", "==2.9.0", source="pypi"),))
    second = replan(first, CATALOG, fixed)
    assert (second.cuda, second.python, second.frameworks) == ("12.8", "3.11", {"torch": "2.9.0"})
    assert second.name == "rocky9-cuda12.8"
    assert "vllm needs it" in second.reasons["torch"] and second.reasons["python"] == "vllm needs it"
    assert second.spec == first.spec
    assert replan(second, CATALOG) == first


def test_a_torch_newer_than_the_definitions_takes_the_cuda_that_its_metadata_gives():
    fixed = Fixed("", frameworks=(Request("torch", "==2.40.0", "13.4", "pypi"),))
    result = replan(plan("none", driver="615"), CATALOG, fixed)
    assert (result.cuda, result.libraries, result.builds["torch"].source) == ("13.4", "13.4", "pypi")


@pytest.mark.parametrize(
    ("keys", "fixed"),
    [
        ({"cuda": "12.8"}, Fixed("", cuda="11")),
        ({"python": "3.11"}, Fixed("", python="3.12")),
        ({}, Fixed("", frameworks=(Request("torch", "==2.4.1"),))),
        ({"gpu": ("RTX 4090",)}, Fixed("", cuda="13")),
    ],
)
def test_nothing_fixed_overrules_the_user_or_the_target(keys, fixed):
    with pytest.raises(Refusal):
        replan(plan("torch>=2.6", **keys), CATALOG, fixed)


def test_only_a_default_framework_can_be_left_out():
    fixed = Fixed("vllm needs another protobuf", without=("tensorflow",))
    result = replan(plan(), CATALOG, fixed)
    assert "tensorflow" not in result.builds and "another protobuf" in result.warnings[0].message
    assert "tensorflow" in replan(plan("tensorflow"), CATALOG, fixed).builds


def test_runnable_builds_suit_the_gpu_and_put_pypi_first():
    builds = runnable_builds(plan("none", gpu=("RTX 5090",), driver="570"), CATALOG, "torch")
    assert {build.cuda for build in builds} == {"12.8", "12.9"}
    sources = [build.source for build in builds]
    assert sources == sorted(sources) and set(sources) == {"pypi", "pytorch"}


def test_the_pythons_to_try():
    assert pythons(plan("torch"), CATALOG)[:2] == ("3.12", "3.11")
    assert pythons(plan("torch", python="3.10.4"), CATALOG) == ("3.10",)


def test_a_lock_keeps_its_cuda_python_and_versions(old_lock):
    kept = as_kept(plan(), old_lock, CATALOG)
    assert (kept.cuda, kept.python, kept.frameworks["torch"]) == ("11.8", "3.11", "2.3.1")
    assert "--upgrade" in kept.reasons["cuda"]


def test_a_lock_gives_way_only_where_it_must(old_lock):
    kept = as_kept(plan("torch==2.5.1"), old_lock, CATALOG)
    assert (kept.cuda, kept.python, kept.frameworks) == ("11.8", "3.11", {"torch": "2.5.1"})
    assert as_kept(plan("torch", driver="570", gpu=("B200",)), old_lock, CATALOG).cuda == "12.8"


def test_a_lock_brings_unnamed_frameworks_only_to_its_own_request(old_lock):
    assert not as_kept(plan("none"), old_lock, CATALOG).builds
    assert as_kept(plan("none"), old_lock, CATALOG, same_frameworks=True).frameworks["torch"] == "2.3.1"
