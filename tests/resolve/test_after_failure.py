"""After a project's first build has failed, the next lock takes other releases of what is not pinned."""

import itertools

import pytest
from support.checkouts import checkout

from cudakiln.build.failure_mends import failed_audit, lacking_in, missing_tools, modules_at_odds, unbuilt_sources
from cudakiln.model.errors import KilnError, Refusal
from cudakiln.model.lock import Lock, Mend
from cudakiln.model.mendable import Mendable
from cudakiln.model.project_code import Use
from cudakiln.search import settling
from cudakiln.search.after_failure import wider_policies


@pytest.fixture
def next_lock(lock, sources, monkeypatch):
    """The versions of the first other lock that such a failure leads to, or else those of the lock that failed."""
    settle = settling.settle_request

    def run(requirements, keys=(), code="", files=(), audit=None, **signs):
        def settle_again(plan, context, previous, policy):
            first = settle(plan, context, previous, policy)
            failure = failed_audit(audit, first.plan) if audit else Mendable(KilnError("package-broken", ""), **signs)
            for wider in wider_policies(policy, failure, first.plan, first.lock, context):
                try:
                    return settle(plan, context, previous, wider)
                except Refusal:
                    continue
            return first

        monkeypatch.setattr(settling, "settle_request", settle_again)
        sources.publish_dates()
        checkout("project", {"requirements.txt": requirements, "train.py": code, **dict(files)}, "2025-06-01")
        return lock(env="project", frameworks=None, **dict(keys)).versions

    return run


@pytest.mark.parametrize(
    ("requirements", "modules", "tuner", "hub"),
    [
        ("tuner\nhub==1.0", ("tuner", "hub"), "1.0", "1.0"),
        ("tuner\nhub==2.0", ("tuner",), "2.0", "2.0"),
        ("tuner==1.0", ("tuner",), "1.0", "2.0"),
        ("tuner==3.0\nhub==1.0", ("tuner", "hub"), "3.0", "1.0"),
        ("tuner", ("tuner", "hub"), "2.0", "3.0"),
        ("tuner>=2\nhub==1.0", ("tuner", "hub"), "2.0", "1.0"),
    ],
)
def test_packages_at_odds_go_back_to_when_the_oldest_was_current(next_lock, sources, requirements, modules, tuner, hub):
    for major in (1, 2, 3):
        sources.wheel("hub", f"{major}.0", day=f"202{major}-01-01")
        sources.wheel("tuner", f"{major}.0", "hub", day=f"202{major}-06-01")
    versions = next_lock(requirements, at_odds=[modules])
    assert (versions["tuner"], versions["hub"]) == (tuner, hub)


@pytest.mark.parametrize(
    ("gpu", "modules", "layers"),
    [
        ("B200", ("layers", "torch"), "2.0"),
        ("B200", ("layers",), "2.0"),
        ("B200", ("layers", "numpy"), "1.0"),
        ("A100", ("layers", "torch"), "1.0"),
    ],
)
def test_a_pin_follows_only_the_framework_that_nearest_moved_and_that_it_fails_in(
    next_lock, sources, gpu, modules, layers
):
    sources.wheel("torch", "2.8.0", "nvidia-cuda-runtime-cu12==12.8.90", day="2022-12-01")
    for major in (1, 2, 3):
        sources.wheel("layers", f"{major}.0", "torch", day=f"202{major}-06-01")
    keys = {"nearest": True, "driver": "570.86.15", "gpu": [gpu]}
    assert next_lock("torch==2.4.1\nlayers==1.0", keys, at_odds=[modules])["layers"] == layers


@pytest.mark.parametrize(
    ("requirements", "keys", "version"),
    [
        ("listener", {}, "12.0"),
        ("listener\nvideo==10.0", {}, "10.0"),
        ("video==10.0", {"nearest": True}, "12.0"),
        ("video", {"prefer": ["video==10.0"]}, "12.0"),
    ],
)
def test_a_source_that_does_not_build_gives_way_to_a_wheel_unless_it_is_pinned(
    next_lock, sources, requirements, keys, version
):
    sources.wheel("listener", "1.0", "video==10.*")
    sources.sdist("video", "10.0", setup="from setuptools import setup\nsetup(name='video', version='10.0')")
    for each in ("8.0", "12.0", "13.0"):
        sources.wheel("video", each)
    output = "error: Failed to build `video @ file:///mnt/inputs/extras/video-10.0.tar.gz`"
    assert next_lock(requirements, keys, unbuilt=unbuilt_sources(output))["video"] == version


@pytest.mark.parametrize(
    ("requirement", "as_of", "layers"),
    [("layers", "2021-07-01", "2.0"), ("layers<2", "2021-07-01", "1.0"), ("layers", "2023-01-01", "2.0")],
)
def test_a_package_that_fails_in_a_framework_from_after_the_date_follows_it_no_further_than_its_day(
    next_lock, sources, requirement, as_of, layers
):
    sources.wheel("torch", "2.8.0", "nvidia-cuda-runtime-cu12==12.8.90", day="2022-12-01")
    for major in (1, 2, 3):
        sources.wheel("layers", f"{major}.0", "torch", day=f"202{major}-06-01")
    assert next_lock(f"torch==2.8.0\n{requirement}", {"as_of": as_of}, at_odds=[("layers",)])["layers"] == layers


def test_a_source_from_a_folder_of_links_does_not_give_way_to_pypis_package_of_its_name(next_lock, sources, tmp_path):
    sources.sdist("video", "10.0", setup="from setuptools import setup; setup(name='video', version='10.0')")
    (tmp_path / "links").mkdir()
    (sources.root / "pypi/video/video-10.0.tar.gz").rename(tmp_path / "links/video-10.0.tar.gz")
    sources.wheel("video", "0.1")
    assert next_lock(f"-f {tmp_path}/links\nvideo", code="import video", unbuilt=["video"])["video"] == "10.0"


def test_each_failed_import_names_the_modules_that_had_a_part_in_it():
    packages = """reward: import Reward: in peft, ImportError: cannot import name 'Bad' from 'hub.errors' (/x.py)
peft: import peft: ImportError: cannot import name 'Bad' from 'hub.errors' (/x.py)
drift: import drift: in odds, ImportError: This version requires TensorFlow version >= 2.18
diffuser: import diffuser: RuntimeError: Failed to load a part:
module 'torch.utils' has no attribute 'register'"""
    project = "main.py can't start.\nmain.py uses flax.linen: in chex, TypeError: no such argument"
    failed = [{"name": "packages", "detail": packages}, {"name": "project", "detail": project}]
    assert modules_at_odds(failed) == [("peft", "hub"), ("odds", "tensorflow"), ("diffuser", "torch"), ("chex", "flax")]


def test_what_a_package_tries_to_install_as_it_is_imported_is_lacking():
    words = (
        "import slim: CalledProcessError: Command '['python', '-m', 'pip', 'install', '--user', 'runtime']' returned 1"
    )
    assert [use.module for use in lacking_in([{"name": "packages", "detail": words}])] == ["runtime"]


@pytest.mark.parametrize(
    ("code", "keys", "stays"),
    [
        ("import hub", {}, False),
        ("import hub\ndef load():\n    import columns", {}, True),
        ("import hub", {"pip": ["columns"]}, True),
    ],
)
def test_a_source_that_does_not_build_goes_if_the_code_never_names_it(next_lock, sources, code, keys, stays):
    sources.wheel("hub", "1.0")
    sources.sdist("columns", "1.0", setup="")
    versions = next_lock("hub" if keys else "hub\ncolumns", keys, code, unbuilt=["columns"])
    assert ("columns" in versions) == stays and "hub" in versions


def test_the_pins_beside_a_projects_loose_requirements_are_tried_where_an_import_fails(next_lock, sources):
    for name, version in itertools.product(("hub", "tuner", "plots"), ("1.0", "2.0", "3.0")):
        sources.wheel(name, version)
    files = {
        "pyproject.toml": '[project]\nname = "toy"\nversion = "1"\ndependencies = ["torch", "hub", "tuner", "plots>=3"]'
    }
    versions = next_lock("hub==1.0\ntuner==2.0\nplots==1.0", files=files, at_odds=[("tuner",)])
    assert [versions[name] for name in ("hub", "tuner", "plots")] == ["1.0", "2.0", "3.0"]


@pytest.mark.parametrize(("signs", "version"), [({}, "1.0"), ({"at_odds": [("other",)]}, "2.0")])
def test_a_readmes_pin_gives_way_where_nothing_else_mends_the_build(next_lock, sources, signs, version):
    sources.wheel("kit", "1.0")
    sources.wheel("kit", "2.0")
    assert next_lock("kit", files={"README.md": "    pip install kit==1.0"}, **signs)["kit"] == version


@pytest.mark.parametrize(("requirement", "version"), [("arrays", "0.6.2"), ("arrays==0.7.0", "0.7.0")])
def test_of_packages_that_are_all_the_newest_the_latest_goes_back_one_series(next_lock, sources, requirement, version):
    sources.wheel("odds", "1.0", "arrays", day="2024-01-01")
    for each, day in (("0.5.0", "2025-01-01"), ("0.6.2", "2025-03-01"), ("0.7.0", "2025-05-20")):
        sources.wheel("arrays", each, day=day)
    assert next_lock(f"odds\n{requirement}", at_odds=[("arrays", "odds")])["arrays"] == version


@pytest.mark.parametrize(
    ("needs", "day", "version"),
    [("arrays", "2025-05-20", "2.4.0"), ("arrays", "2025-02-20", "2.5.0"), ("arrays>=2.5", "2025-05-20", "2.5.0")],
)
def test_a_series_of_the_last_weeks_goes_back_though_no_error_names_it(next_lock, sources, needs, day, version):
    sources.wheel("shapes", "1.0", day="2025-01-01")
    sources.wheel("layers", "1.0", needs, day="2025-01-01")
    sources.wheel("arrays", "2.4.0", day="2025-01-01")
    sources.wheel("arrays", "2.5.0", day=day)
    assert next_lock("shapes\nlayers", at_odds=[("shapes",)])["arrays"] == version


def test_nothing_goes_back_on_a_guess_for_a_package_that_the_project_can_do_without(next_lock, sources):
    sources.wheel("shapes", "1.0", day="2025-01-01")
    sources.wheel("arrays", "2.4.0", day="2025-01-01")
    sources.wheel("arrays", "2.5.0", day="2025-05-20")
    excuses = [Mend("skip_checks", "packages:shapes", "the code does not name it")]
    assert next_lock("shapes\narrays", at_odds=[("shapes",)], excuses=excuses)["arrays"] == "2.5.0"


@pytest.mark.parametrize(
    ("header", "packages"), [("portaudio.h", ["portaudio"]), ("gsl/gsl_rng.h", ["gsl"]), ("own/api.h", [])]
)
def test_a_missing_header_names_its_package(catalog, header, packages):
    error = KilnError("build-failed", f"src/a.c:9:10: fatal error: {header}: No such file or directory")
    assert [mend.package for mend in missing_tools(error, Lock(packages=()), catalog)] == packages


@pytest.mark.parametrize("excuses", [[], [Mend("skip_checks", "project:detector", "it is for a side script")]])
def test_a_missing_module_is_compiled_only_if_the_main_commands_need_it(next_lock, sources, excuses):
    sources.sdist("mmcv", "2.2.0")
    versions = next_lock("torch", lacking=[Use("mmcv", "", "the image", ("the build",))], excuses=excuses)
    assert ("mmcv" in versions) == (not excuses)


@pytest.mark.parametrize(("requirement", "version"), [("", "2.4.1"), ("arrays==2.5.0", "2.5.0")])
def test_what_a_package_that_fails_by_itself_depends_on_goes_back_to_its_day(next_lock, sources, requirement, version):
    sources.wheel("player", "1.0", "arrays", "colors", day="2025-02-01")
    for each, day in (("2.4.0", "2024-12-01"), ("2.4.1", "2025-01-10"), ("2.5.0", "2025-05-20")):
        sources.wheel("arrays", each, day=day)
        sources.wheel("colors", f"1.0.{each[2]}{each[4]}", day=day)
    versions = next_lock(f"player\n{requirement}", at_odds=[("player",)])
    assert (versions["arrays"], versions["colors"]) == (version, "1.0.50")


@pytest.mark.parametrize(
    ("export_size", "code", "stays"), [(2, "import hub", False), (2, "import old_maps", True), (40, "import hub", True)]
)
def test_an_exports_idle_package_goes_if_it_fails_the_audit(next_lock, sources, monkeypatch, export_size, code, stays):
    monkeypatch.setattr("cudakiln.model.requirement._WHOLE_ENVIRONMENT", export_size)
    sources.wheel("hub", "1.0")
    sources.wheel("old-maps", "1.0")
    error = KilnError("toolkit-framework-mismatch", "/extras/lib/python3.8/site-packages/old_maps/a.so needs CUDA 10")
    assert ("old-maps" in next_lock("hub==1.0\nold-maps==1.0", code=code, audit=error)) == stays


def test_a_package_with_no_earlier_series_is_not_lost_to_a_bound(next_lock, sources):
    sources.wheel("odds", "1.0", day="2024-01-01")
    sources.wheel("tqdm", "1.1", day="2025-01-01")
    assert next_lock("odds", code="import tqdm", at_odds=[("tqdm", "odds")])["tqdm"] == "1.1"


def test_torch_does_not_go_back_for_an_old_name_that_only_a_package_uses(next_lock, sources):
    for vision, torch in (("0.16.2", "2.1.2"), ("0.23.0", "2.8.0")):
        sources.wheel("torchvision", vision, f"torch=={torch}")
    sources.wheel("torch", "2.1.2", "nvidia-cuda-runtime-cu12==12.1.105")
    lacking = [Use("torchvision.transforms.functional_tensor", "", "the image", ("the build",))]
    assert next_lock("torchvision", keys={"as_of": "2025-09-01"}, lacking=lacking)["torchvision"] == "0.23.0"
