import itertools
import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cudakiln.matrix.cells import expand, read_matrix
from cudakiln.matrix.groups import plan_cells, select
from cudakiln.model.errors import Refusal
from cudakiln.model.matrix import MAX_CELLS, MAX_EXCLUDES
from cudakiln.plan.planner import make_plan

VALUES = {
    "base": ["rocky8", "rocky9", "ubuntu2204", "debian12"],
    "cuda": ["11.8", "12.4", "12.8", "13.0"],
    "driver": ["510.85.02", "535.104.05", "570.86.15", "580.65.06"],
    "frameworks": ["none", "torch", "jax,openmm"],
    "engine": ["apptainer", "docker"],
}
AXES = st.fixed_dictionaries(
    {axis: st.lists(st.sampled_from(values), min_size=1, max_size=2, unique=True) for axis, values in VALUES.items()}
)


def cells_of(text=None, **keys):
    return {cell.name: cell.spec for cell in expand(read_matrix(text or json.dumps(keys), "m.yaml"), "m.yaml")}


def planned_of(catalog, **keys):
    cells = expand(read_matrix(json.dumps(keys), "m.yaml"), "m.yaml")
    return plan_cells(cells, lambda spec: make_plan(spec, catalog))


def refusal_of(text=None, **keys):
    with pytest.raises(Refusal) as caught:
        cells_of(text, **keys)
    return caught.value


def test_a_name_says_what_the_cell_has_on_each_axis():
    cells = cells_of(
        base="Rocky9",
        cuda="12.10",
        driver="r535",
        target=["hpc", "nodes/gpu 7.txt"],
        frameworks=["all", ["torch==2.4.1", "deepspeed"]],
        engine="Docker",
        variant={"mpi": {"pip": "mpi4py"}},
    )
    assert list(cells) == [
        f"rocky9-cuda12.10{frameworks}-mpi-{machine}-docker"
        for machine in ("r535", "hpc", "gpu-7")
        for frameworks in ("", "-torch2.4.1-deepspeed")
    ]
    assert cells["rocky9-cuda12.10-mpi-hpc-docker"].frameworks is None


def test_a_cell_adds_to_the_defaults_lists_and_mappings_and_replaces_the_rest():
    defaults = {"name": "lab", "pip": "rich", "variables": {"A": "1", "B": "1"}, "gpu": "A100", "toolkit": "minimal"}
    own = {"pip": "tqdm", "variables": {"B": "2"}, "gpu": "H100", "from": "base.sif", "System-Packages": "git"}
    cells = cells_of(defaults=defaults, variant={"plain": None, "more": own}, include={"target": "hpc"})
    more = cells["lab-rocky9-more"]
    assert (more.pip, more.variables, more.gpu) == (("rich", "tqdm"), {"A": "1", "B": "2"}, ("H100",))
    assert (more.toolkit, more.from_image, more.system_packages) == ("minimal", "base.sif", ("git",))
    assert cells["lab-rocky9-plain"].pip == ("rich",)
    assert cells["lab-rocky9-hpc"].gpu == ()


def test_an_exclude_covers_whole_parts_of_a_version_and_never_an_include():
    cells = cells_of(
        cuda=["12.1", "12.10", "13.0"],
        driver=["535.104.05", "580"],
        exclude=[{"cuda": "12.1"}, {"cuda": ["12", "13"], "driver": "535"}],
        include=[{"cuda": "12.1", "driver": "580"}],
    )
    assert list(cells) == ["rocky9-cuda12.10-r580", "rocky9-cuda13.0-r580", "rocky9-cuda12.1-r580"]


def test_excluding_a_driver_leaves_the_targets():
    assert list(cells_of(driver=["535", "580"], target="hpc", exclude={"driver": "535"})) == [
        "rocky9-r580",
        "rocky9-hpc",
    ]


def test_cells_that_differ_out_of_sight_get_their_own_names_and_repeats_are_one():
    names = list(cells_of(cuda=["12.8", "12.8"], include=[{"cuda": "12.8"}, {"cuda": "12.8", "pip": "rich"}]))
    assert len(names) == 2
    assert re.fullmatch(r"rocky9-cuda12\.8 rocky9-cuda12\.8-[0-9a-f]{6}", " ".join(names))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("bases: [rocky9]", "Did you mean base?"),
        ("version: 1", "has no cells"),
        ("cuda: 12.8\nexclude: {cuda: 12}", "has no cells"),
        ("version: 2\nnew-key: 1", "Upgrade cudakiln"),
        ("cuda: 12.8\nengine: podman", "can't be 'podman'"),
        ("cuda: 12.8\ndefaults: {pips: rich}", "defaults has an unknown key 'pips'"),
        ("include: [{cuda: 12.8}, {env: '-'}]", "include 2: cells can't share standard input"),
        ("base: rocky9\nexclude: {base: roky9}", "Did you mean rocky9?"),
        ("base: rocky9\nexclude: {cuda: 12}", "has no axis 'cuda'"),
        ("base: rocky9\nexclude: [{}]", "exclude 1 is empty"),
        ("include: [{name: a, cuda: 12.8}, {name: a, cuda: 13.0}]", "two cells named a"),
    ],
)
def test_a_faulty_file_is_refused_with_its_cause(text, words):
    error = refusal_of(text)
    assert words in f"{error.message} {error.fix}"


def test_the_limits_are_checked_before_anything_is_crossed():
    many = [str(number) for number in range(5000)]
    error = refusal_of(base=many, cuda=many, driver=many)
    assert (error.cause, f"the limit is {MAX_CELLS:,}" in error.message) == ("input-too-large", True)
    assert refusal_of(base="a", exclude=[{"base": "b"}] * (MAX_EXCLUDES + 1)).cause == "input-too-large"
    at_limit = {"base": many[:50], "cuda": many[: MAX_CELLS // 50]}
    assert len(cells_of(**at_limit)) == MAX_CELLS
    assert refusal_of(**at_limit, include={"name": "one-more"}).cause == "input-too-large"


@pytest.mark.slow
@settings(max_examples=30)
@given(AXES, st.data())
def test_the_cells_are_the_product_less_the_excludes(axes, data):
    rule = st.fixed_dictionaries({}, optional={axis: st.sampled_from(values) for axis, values in axes.items()})
    excludes = data.draw(st.lists(rule.filter(bool), max_size=3))
    product = (dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values()))
    kept = [cell for cell in product if not any(rule.items() <= cell.items() for rule in excludes)]
    cells = cells_of(**axes, exclude=excludes, include={"name": "other"})
    del cells["other"]
    found = [
        {axis: getattr(spec, axis) for axis in axes} | {"frameworks": spec.frameworks[0]} for spec in cells.values()
    ]
    assert sorted(map(str, found)) == sorted(map(str, kept))
    # The locks are committed by name, so a name must outlast any change to the axes.
    assert cells.items() <= WHOLE.items()


WHOLE = cells_of(**VALUES)
JUNK = st.recursive(
    st.none() | st.text(max_size=6) | st.sampled_from(["rocky9", "12.8", "docker", "all", "../x"]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from([*VALUES, "name", "variant", "pip", "files"]), inner, max_size=3)
    ),
    max_leaves=6,
)


@given(
    st.dictionaries(st.sampled_from([*VALUES, "target", "variant", "defaults", "include", "exclude"]), JUNK, max_size=3)
)
def test_any_file_is_read_or_refused_and_no_name_that_is_planned_leaves_its_folder(catalog, keys):
    try:
        planned = planned_of(catalog, **keys)
    except Refusal:
        return
    for group in planned.groups:
        for cell, plan in zip(group.cells, group.plans, strict=True):
            assert cell.name == plan.link_name
            assert re.fullmatch(r"[A-Za-z0-9][\w.-]*", cell.name, re.ASCII)


def test_cells_whose_packages_may_choose_another_cuda_do_not_share_a_build(catalog):
    keys = {"driver": ["580.65.06", "570.86.15"], "frameworks": "torch==2.8.0"}
    assert len(planned_of(catalog, **keys).groups) == 1
    assert len(planned_of(catalog, **keys, defaults={"pip": "vllm"}).groups) == 2
    assert len(planned_of(catalog, **keys, defaults={"pip": "vllm"}, cuda="12.8").groups) == 1


def test_a_cell_may_have_several_targets():
    assert list(cells_of(include=[{"target": ["old", "nodes/new.txt"]}])) == ["rocky9-old-new"]


def test_only_cells_that_make_the_same_image_share_a_build(catalog):
    planned = planned_of(
        catalog,
        cuda="12.8",
        driver=["510", "535", "550", "570.86.15", "580"],
        defaults={"frameworks": "none"},
        include=[
            {"name": "spelt-out", "cuda": "12.8.1", "driver": "575", "base": "ROCKY9"},
            {"name": "variable", "cuda": "12.8", "driver": "580", "variables": {"A": "1"}},
            {"name": "gpu", "cuda": "12.8", "driver": "580", "gpu": "A100"},
            {"name": "other", "cuda": "12.8", "driver": "580", "engine": "docker"},
        ],
    )
    groups = [[cell.name.removeprefix("rocky9-cuda12.8-") for cell in group.cells] for group in planned.groups]
    assert groups == [["r535"], ["r550"], ["r570.86.15", "r580", "spelt-out"], ["variable"], ["gpu"], ["other-docker"]]
    assert [(each.error.cause, each.is_mistake) for each in planned.refused] == [("driver-too-old", False)]
    assert [group.name for group in select(planned, ["spelt-*,gpu"], None).groups] == [
        "rocky9-cuda12.8-r570.86.15",
        "gpu",
    ]


@pytest.mark.slow
@settings(max_examples=20)
@given(AXES, st.integers(1, 7))
def test_shards_share_out_every_cell_once_and_the_builds_evenly(catalog, axes, count):
    planned = planned_of(catalog, **axes)
    shards = [select(planned, (), f"{index}/{count}") for index in range(1, count + 1)]
    assert sorted(cell.name for shard in shards for cell in shard.cells) == sorted(cell.name for cell in planned.cells)
    sizes = [len(shard.groups) for shard in shards]
    assert (sum(sizes), max(sizes) - min(sizes) <= 1) == (len(planned.groups), True)
