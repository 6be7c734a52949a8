"""The search's moves, with no server: the real planner, and a stand-in for the indexes and the solvers."""

from types import SimpleNamespace

import pytest
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from cudakiln.model.errors import KilnError, NoSolution, Refusal
from cudakiln.model.plan import Fixed, Request
from cudakiln.model.spec import Spec
from cudakiln.plan.choices import replan, runnable_builds
from cudakiln.plan.planner import make_plan
from cudakiln.search.advice import failure_of
from cudakiln.search.demands import Demand
from cudakiln.search.loop import Search
from cudakiln.search.moves import MOVES
from cudakiln.solve.coherence import FrameworkNeeded
from cudakiln.solve.outcome import Outcome
from cudakiln.solve.status import HeldBackReason, Merit, PackageStatus
from cudakiln.solve.uv_solver import Conflict, Problem, Solution

NO = Refusal("unsolvable", "no")
NEWEST = PackageStatus("tool", Version("3.0"))


def behind(**hold):
    return PackageStatus("tool", Version("1.0"), (Version("2.0"), Version("3.0")), hold=HeldBackReason("held", **hold))


class Answers:
    """`locks` gets a plan and the limits, and gives an error to raise or the packages' statuses."""

    previous = None

    def __init__(self, catalog, locks, probed=NO, demands=(), index_failure=None):
        self.catalog, self._locks, self._probed = catalog, locks, probed
        self.demands = lambda _: list(demands)
        self.own_index_failure = lambda *_: index_failure
        self.named = self.best_case = lambda _: []
        self.solve_conda = self.complete = lambda _: None

    def builds_on_pypi(self, framework, plan):
        builds = runnable_builds(plan, self.catalog, framework)
        return [build for build in builds if build.source == "pypi" and build.cuda[:2] == plan.cuda[:2]]

    def probe(self, _):
        if isinstance(self._probed, Exception):
            raise self._probed
        return Solution(self._probed, {name: set() for name in self._probed}, lost_extras=False)

    def lock(self, plan, limits):
        answer = self._locks(plan, limits)
        if isinstance(answer, Exception):
            raise answer
        return Outcome(SimpleNamespace(plan=plan, indexes=None), SimpleNamespace(python=[]), statuses=answer)


@pytest.fixture
def search(catalog):
    def search(locks, *, kept=None, budget=60, spec=(), **answers):
        keys = {"driver": "580.65.06", "gpu": ("A100",), "frameworks": ("torch",)} | dict(spec)
        plan = make_plan(Spec(**keys), catalog)
        found = Search(plan, kept and replan(plan, catalog, kept), Answers(catalog, locks, **answers))
        best = found.run(MOVES, budget)
        moves = [each.move for each in found.history.results]
        return SimpleNamespace(plan=best and best.trial.plan, moves=moves, search=found)

    return search


def test_what_locks_at_once_takes_two_trials(search):
    assert search(lambda *_: [NEWEST]).moves == ["best-major", "newest-packages"]


def test_the_newest_packages_choose_the_torch_that_they_name(search):
    demand = Demand("torch", SpecifierSet("==2.12.*"), "tool 3.0")
    found = search(lambda *_: [NEWEST], demands=[demand])
    assert found.plan.frameworks == {"torch": "2.12.1"}
    assert "tool 3.0 needs it" in found.plan.reasons["torch"]


def test_a_framework_that_a_package_needs_is_added(search):
    needed = FrameworkNeeded(Request("jax"), "tool needs it")
    found = search(lambda plan, _: [] if "jax" in plan.builds else needed)
    assert (found.moves[-1], list(found.plan.builds)) == ("add-framework", ["torch", "jax"])


def test_after_a_conflict_the_frameworks_are_those_of_a_probe(search):
    found = search(lambda plan, _: [] if plan.frameworks["torch"] == "2.11.0" else NO, probed={"torch": "2.11.0"})
    assert found.moves[2:] == ["free-frameworks", "frameworks-as-probed"]


def test_the_aims_are_let_go_one_at_a_time(search):
    found = search(lambda _, limits: [] if limits and limits.newer_linker else NO, probed={})
    assert found.moves[3:] == ["frameworks-as-probed", "newer-linker"]
    found = search(lambda _, limits: [] if limits and not (limits.newer_linker or limits.prebuilt) else NO, probed={})
    assert found.moves[-1] == "any-versions"


def test_without_torch_a_later_cudas_libraries_are_tried(search):
    spec = {"frameworks": ("none",), "driver": "535.104.05"}
    found = search(lambda plan, _: [] if plan.cuda == "12.9" else NO, probed={}, spec=spec)
    assert found.moves[-1] == "later-libraries"


def test_a_torch_that_only_its_own_index_has_is_the_last_resort(search):
    conflict = Conflict("Because tool depends on torch==2.12.1 we fail", Problem([]), 12)
    keys = {"probed": conflict, "spec": {"driver": "570.86.15"}}

    def locks(plan, _):
        return [] if plan.frameworks["torch"] == "2.12.1" else NO

    assert search(locks, **keys).plan.builds["torch"].source == "pytorch"
    unreachable = KilnError("network-unreachable", "PyTorch's index is out of reach.")
    failed = search(locks, index_failure=unreachable, **keys)
    assert (failed.plan, failure_of(failed.search).cause) == (None, "network-unreachable")


def test_condas_torch_gives_way_to_another_source(search):
    found = search(lambda plan, _: [] if plan.builds["torch"].source == "pypi" else NO, spec={"driver": "510.85.02"})
    assert "other-torch-source" in found.moves
    assert found.plan.builds["torch"].source == "pypi"


@pytest.mark.parametrize("blames_python", [True, False])
def test_another_python_is_tried_only_where_the_solver_blames_it(search, blames_python):
    failure = NoSolution("no", "", [], blames_python=blames_python)
    found = search(lambda plan, _: [] if plan.python == "3.10" else failure, probed=failure)
    assert ("other-python" in found.moves, bool(found.plan)) == (blames_python, blames_python)


def test_another_major_is_tried_where_the_best_fails_or_holds_a_package_back(search):
    assert search(lambda plan, _: [] if plan.release.major == 12 else NO).plan.release.major == 12
    held = search(lambda plan, _: [NEWEST if plan.release.major == 12 else behind(majors=frozenset({12}))])
    assert held.plan.release.major == 12
    assert search(lambda *_: [behind(majors=frozenset())]).moves == ["best-major", "newest-packages"]


def test_a_locks_choices_stay_unless_they_fail_a_package(search):
    kept = Fixed("kept", cuda="12.6", python="3.11")
    stays = search(lambda *_: [NEWEST], kept=kept)
    assert (stays.moves, stays.plan.cuda) == (["keep-lock", "newest-packages"], "12.6")
    moved = search(lambda plan, _: NO if plan.cuda == "12.6" else [NEWEST], kept=kept)
    assert (moved.moves[-2], moved.plan.release.major) == ("move-within-major", 12)


def test_the_default_frameworks_give_way_last(search):
    found = search(lambda plan, _: NO if plan.builds else [], spec={"frameworks": None})
    assert (found.moves[-2], found.plan.builds) == ("drop-defaults", {})


def test_a_network_that_fails_does_not_choose_another_cuda(search):
    down = KilnError("network-unreachable", "down")
    found = search(lambda plan, _: down if plan.release.major == 13 else [])
    assert (found.plan, failure_of(found.search)) == (None, down)


def test_the_budget_ends_a_search(search):
    assert len(search(lambda *_: NO, probed={}, budget=4).moves) == 4


def test_merit_weighs_what_works_before_what_is_fresh():
    works, compiled, cpu = (
        behind(),
        PackageStatus("a", Version("3"), from_source=True),
        PackageStatus("a", Version("3"), (), False),
    )
    missing = PackageStatus("a", None)
    merits = [Merit.of([each]) for each in (NEWEST, works, compiled, cpu, missing)]
    assert merits == sorted(set(merits))
    assert merits[0].is_fresher_than(merits[1])
    assert not merits[2].is_fresher_than(merits[1])
