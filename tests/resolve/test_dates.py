"""A project's first lock takes the releases of its date."""

import datetime
import subprocess
from pathlib import Path

import pytest
from support.checkouts import checkout

DAY = "2023-06-01"


@pytest.fixture
def dated(lock, sources):
    """Locks a project of that day. alpha and helper each have a release before it, on it, and two after it."""
    for version, day in {"1.0": "2022-01-01", "2.0": DAY, "3.0": "2023-06-02", "4.0": "2025-01-01"}.items():
        sources.wheel("alpha", version, "helper", day=day)
        sources.wheel("helper", version, day=day)

    def run(requirements, *flags, files=(), day=DAY, **keys):
        sources.publish_dates()
        if requirements is not None:
            checkout("project", {"requirements.txt": requirements, **dict(files)}, day)
        return lock(*flags, **{"env": "project", "frameworks": None} | keys)

    return run


def test_a_first_lock_is_of_the_last_commit_and_says_so(dated):
    outcome = dated("alpha")
    assert (outcome.versions["alpha"], outcome.versions["helper"], outcome.json["chose"]["python"]) == (
        "2.0",
        "2.0",
        "3.10",
    )
    assert f"releases of {DAY}, from its last commit" in outcome.stderr


@pytest.mark.parametrize(
    ("flags", "keys", "files", "version"),
    [
        (["--as-of", "2022-06-01"], {}, {}, "1.0"),
        (["--as-of", "2022-06-01"], {"as_of": "2024-01-01"}, {}, "1.0"),
        ([], {"as_of": "2024-01-01T00:00:00Z"}, {}, "3.0"),
        ([], {"as_of": "None"}, {}, "4.0"),
        ([], {}, {"pyproject.toml": '[tool.uv]\nexclude-newer = "2024-01-01T00:00:00Z"'}, "3.0"),
    ],
)
def test_another_date_can_be_named(dated, flags, keys, files, version):
    assert dated("alpha", *flags, files=files, python="3.10", **keys).versions["helper"] == version


def test_a_date_that_is_none_is_refused(dated):
    assert "2022-07-10" in dated("alpha", as_of="July", refused=True).error["fix"]


def test_a_pin_or_a_floor_moves_others_no_further_than_it_must(dated, sources):
    sources.wheel("late", "1.0", "helper>=3", day="2024-01-01")
    sources.wheel("late", "2.0", "helper>=4", day="2025-06-01")
    for requirements in ("alpha\nlate==1.0", "alpha\nlate>=0.5"):
        versions = dated(requirements).versions
        assert (versions["late"], versions["helper"], versions["alpha"]) == ("1.0", "3.0", "2.0")
        Path("lock.yaml").unlink()


def test_a_constraint_that_needs_the_newest_release_locks_at_the_first_trial(dated, sources):
    sources.wheel("late", "1.0", day="2020-01-01")
    sources.wheel("late", "2.0", day="2025-06-01")
    outcome = dated("alpha\nlate", "--verbose", constraints=["late>=2.0"])
    assert (outcome.versions["late"], outcome.versions["alpha"]) == ("2.0", "2.0")
    assert ": locks" in outcome.stderr and ": failed" not in outcome.stderr


def test_what_the_user_adds_or_upgrades_is_new_and_the_rest_holds(dated, sources):
    for name in ("beta", "gamma"):
        sources.wheel(name, "1.0", day="2020-01-01")
        sources.wheel(name, "9.0", "helper", day="2026-01-01")
    first = dated("alpha", pip=["beta"]).versions
    assert (first["beta"], first["helper"]) == ("9.0", "2.0")
    assert dated("alpha\ngamma", day="2026-02-01", pip=["beta"]).versions == first | {"gamma": "9.0"}
    assert dated(None, "--upgrade-package", "alpha", pip=["beta"]).versions == first | {"gamma": "9.0", "alpha": "4.0"}


def test_an_upgrade_moves_the_date_to_today_also_in_the_spec(dated, lock):
    today = datetime.date.today().isoformat()
    dated("alpha", as_of=DAY)
    outcome = dated(None, "--upgrade", as_of=DAY)
    assert outcome.versions["helper"] == "4.0" and f"from {DAY} to today, {today}" in outcome.stderr
    assert f'"as_of": "{today}"' in Path("spec.yaml").read_text()
    assert dated(None, "--locked", as_of=today).versions == outcome.versions


def test_a_lock_holds_against_a_later_commit_or_a_new_date_but_not_a_changed_one(dated):
    dated("alpha", as_of="none")
    assert dated(None, "--locked", as_of=DAY).versions["alpha"] == "4.0"
    Path("lock.yaml").unlink()
    dated(None)
    assert dated("alpha\n", "--locked", day="2026-01-01").versions["alpha"] == "2.0"
    assert f"as of {DAY}" in dated(None, "--locked", as_of="2024-01-01", refused=True).error["message"]
    assert dated(None, as_of="2024-01-01").versions["alpha"] == "3.0"


def test_a_branch_is_taken_as_it_was_and_a_tag_is_a_pin(dated, tmp_path):
    for version, day in (("1.0", "2023-01-01"), ("2.0", "2024-01-01")):
        tool = checkout("tool", {"pyproject.toml": f'[project]\nname = "tool"\nversion = "{version}"'}, day)
    subprocess.run(["git", "tag", "v2"], cwd=tool, check=True)
    for reference, version in (("", "1.0"), ("@main", "1.0"), ("@v2", "2.0")):
        Path("lock.yaml").unlink(missing_ok=True)
        outcome = dated(None, env=None, frameworks=["none"], as_of=DAY, pip=[f"tool @ git+file://{tool}{reference}"])
        assert outcome.versions["tool"] == version


def test_condas_python_packages_are_dated_and_its_libraries_are_not(dated, sources):
    for version, year in (("1.0", 2022), ("2.0", 2025)):
        stamp = int(datetime.datetime(year, 1, 1).timestamp() * 1000)
        sources.conda("viewer", version, "py_0", "python", "arrays", "libz", timestamp=stamp)
        sources.conda("arrays", version, "py_0", "python", timestamp=stamp)
        sources.conda("libz", version, "h0", timestamp=stamp)
    versions = dated("", files={"environment.yml": "channels: [conda-forge]\ndependencies: [viewer]"}).versions
    assert (versions["viewer"], versions["arrays"], versions["libz"]) == ("1.0", "1.0", "2.0")


def test_an_index_with_no_dates_still_locks_and_is_named(lock, sources):
    sources.wheel("alpha", "4.0")
    checkout("project", {"requirements.txt": "alpha"}, DAY)
    outcome = lock(env="project", frameworks=None, python="3.10")
    assert outcome.versions["alpha"] == "4.0" and "no-upload-times" in outcome.stderr


@pytest.mark.parametrize(
    ("day", "machine", "planned"),
    [
        ("2023-10-20", ("550.54.15", "A100"), ("2.1.0", "12.1", "3.10")),
        ("2023-06-01", ("550.54.15", "A100"), ("2.0.1", "11.8", "3.10")),
        ("2024-06-01", ("550.54.15", "A100"), ("2.3.0", "12.1", "3.11")),
        ("2022-07-10", ("550.54.15", "H100"), ("2.1.2", "12.1", "3.9")),
        ("2023-10-20", ("570.86.15", "B200"), ("2.8.0", "12.8", "3.10")),
        ("2026-10-01", ("550.54.15", "A100"), ("2.10.0", "12.8", "3.12")),
    ],
)
def test_the_frameworks_move_as_little_as_the_target_needs(kiln, day, machine, planned):
    plan = kiln(
        "plan", "--json", "--frameworks", "torch", "--as-of", day, "--driver", machine[0], "--gpu", machine[1]
    ).json
    assert (plan["frameworks"]["torch"], plan["cuda"], plan["python"]) == planned


def test_init_writes_the_date_down(kiln):
    checkout(".", {"requirements.txt": "torch"}, DAY)
    assert kiln("init").code == 0
    assert f"as_of: '{DAY}'" in Path("cudakiln.yaml").read_text()


def test_two_newest_that_do_not_fit_each_other_do_not_pass_the_date(dated, sources):
    sources.wheel("strict", "1.0", "helper<2", day="2023-01-01")
    sources.wheel("strict", "2.0", "helper", day="2025-01-01")
    versions = dated("helper\nstrict").versions
    assert (versions["helper"], versions["strict"]) == ("1.0", "1.0")
