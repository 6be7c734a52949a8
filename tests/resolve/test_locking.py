"""Real solves, against the package sources that this host is set up for."""

import functools
import json
import subprocess
import zipfile
from http.server import SimpleHTTPRequestHandler

import pytest
from support.building import SMALL_SPEC
from support.loopback import serving

from cudakiln.engines.session import open_context
from cudakiln.formats.spec_file import read_lock
from cudakiln.model.facts import Build
from cudakiln.model.spec import Spec
from cudakiln.plan.planner import make_plan
from cudakiln.solve.locking import Locker, LockPolicy, Session
from cudakiln.sources.indexes import Indexes

pytestmark = pytest.mark.network


@pytest.fixture
def lock(kiln, tmp_path):
    def run(*flags, **keys):
        (tmp_path / "spec.yaml").write_text(json.dumps(SMALL_SPEC | keys))
        outcome = kiln("lock", "--spec", "spec.yaml", "--json", *flags)
        outcome.versions = {
            each["name"]: each["version"] for each in outcome.json.get("packages", []) if "build" not in each["layer"]
        }
        return outcome

    return run


@pytest.mark.parametrize(
    ("cuda", "base"), [("11.8", "rocky8"), ("12.8", "rocky9"), ("12.8", "ubuntu2404"), ("13.0", "ubuntu2204")]
)
def test_the_default_stacks_are_the_shipped_locks(kiln, catalog, cuda, base):
    """If this fails, a change to the plan has left definitions/locks behind: run scripts/shipped_locks.py."""
    plan = make_plan(Spec(cuda=cuda, base=base, toolkit_source="debian" if cuda == "11.8" else None), catalog)
    shipped = read_lock(catalog.find(f"definitions/locks/cuda{cuda[:2]}.yaml").read_text(), "shipped")
    with open_context(catalog, offline=True) as context:
        assert set(Locker(plan, Session(plan, context, None, LockPolicy())).lock().packages) == set(shipped.packages)


@pytest.mark.parametrize("driver", ["510.85.02", "535.104.05", "550.54.15", "580.65.06"])
def test_each_usual_drivers_default_is_a_shipped_lock(kiln, catalog, driver):
    plan = make_plan(Spec(driver=driver, gpu=("A100",)), catalog)
    with open_context(catalog, offline=True) as context:
        assert Locker(plan, Session(plan, context, None, LockPolicy())).shipped_environment()


@pytest.mark.parametrize(
    "cuda",
    [
        "12.1",
        *(pytest.param(cuda, marks=pytest.mark.full) for cuda in ("12.2", "12.4", "12.6", "12.9", "13.1", "13.2")),
    ],
)
def test_the_default_frameworks_of_other_releases_can_be_locked(lock, cuda):
    assert {"torch", "jax", "openmm", "deepspeed"} <= set(lock(cuda=cuda, frameworks=None).versions)


def test_a_lock_is_kept_until_it_has_to_change(lock, tmp_path):
    first = lock(pip=["six==1.15.0"])
    text = (tmp_path / "lock.yaml").read_text()
    assert "://" not in text and first.json["base"]["digest"].startswith("sha256:")
    assert lock("--locked", "--offline", pip=["six==1.15.0"]).code == 0

    refused = lock("--locked", pip=["six", "tabulate"])
    assert (refused.code, refused.json["error"]["cause"]) == (2, "lock-outdated")
    assert (tmp_path / "lock.yaml").read_text() == text

    wider = lock(pip=["six", "tabulate"])
    assert wider.versions["six"] == "1.15.0" and "+ tabulate" in wider.stderr
    assert "~ six 1.15.0 ->" in lock("--upgrade", pip=["six", "tabulate"]).stderr


def test_conda_comes_first_and_pip_builds_on_it(lock):
    packages = lock(conda=["numpy=1.26"], pip=["h5py"]).json["packages"]
    assert [(each["kind"], each["version"][:4]) for each in packages if each["name"] == "numpy"] == [("conda", "1.26")]


def test_a_pip_pin_replaces_what_conda_only_pulled_in(lock):
    packages = lock(conda=["requests"], pip=["urllib3==1.26.16"]).json["packages"]
    assert ("pypi", "stack", "1.26.16") in [(each["kind"], each["layer"], each["version"]) for each in packages]


def test_wheels_are_for_the_targets_cpu_and_python(kiln, catalog):
    plan = make_plan(Spec(arch="aarch64", python="3.10", cuda="12.8", frameworks=("none",)), catalog)
    with open_context(catalog) as context:
        file = Indexes(plan, context).package("extras", "markupsafe", "2.1.5", "pypi").file
    assert "cp310" in file and "manylinux2014_aarch64" in file


def test_torchvision_matches_torch_and_the_cuda_wheels_are_of_one_release(lock):
    versions = lock(cuda="12.1", frameworks=["torch==2.4.1"], pip=["torchvision"]).versions
    assert versions["torchvision"] == "0.19.1"
    assert versions["nvidia-nvjitlink-cu12"].startswith("12.1.")


def test_torch_1_13_gets_the_libraries_that_it_lacks_and_its_older_lock_holds_until_an_upgrade(lock, monkeypatch):
    keys = {"cuda": "11.8", "toolkit": "full", "frameworks": ["torch==1.13.1"]}
    libraries = {f"nvidia-{name}-cu11" for name in ("cublas", "cufft", "curand", "cusolver", "cusparse")}
    with monkeypatch.context() as earlier:
        earlier.setattr(Build, "lacks", property(lambda _: (), lambda *_: None))
        assert libraries & lock(**keys).versions.keys() == {"nvidia-cublas-cu11"}
    assert lock("--locked", **keys).code == 0
    assert libraries <= lock("--upgrade", **keys).versions.keys()


@pytest.fixture
def pytorch_index(tmp_path):
    """PyTorch's index is out of our reach. This has its layout, with wheels that are only metadata."""
    needs = {"torch-2.4.1": "nvidia-cuda-runtime-cu11==11.8.89", "torchvision-0.19.1": "torch==2.4.1+cu118"}
    for release, requirement in needs.items():
        name, version = release.split("-")
        (folder := tmp_path / "index/cu118" / name).mkdir(parents=True)
        with zipfile.ZipFile(folder / f"{release}+cu118-cp311-cp311-linux_x86_64.whl", "w") as wheel:
            metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}+cu118\nRequires-Dist: {requirement}\n"
            wheel.writestr(f"{release}+cu118.dist-info/METADATA", metadata)
    handler = functools.partial(SimpleHTTPRequestHandler, directory=tmp_path / "index")
    with serving(handler) as server:
        (tmp_path / "config").mkdir()
        (tmp_path / "config/settings.yaml").write_text(f"mirrors: {{pytorch: '{server.url}'}}")
        yield


def test_only_torch_and_its_companions_come_from_pytorchs_index(lock, pytorch_index):
    # It is this package that asks for torchvision.
    outcome = lock(cuda="11.8", frameworks=["torch==2.4.1"], pip=["timm==0.6.5"])
    sources = {each["name"]: each["source"] for each in outcome.json["packages"]}
    assert (sources["torch"], sources["torchvision"]) == ("pytorch-cu118", "pytorch-cu118")
    assert (sources["nvidia-cuda-runtime-cu11"], sources["timm"]) == ("pypi", "pypi")


def test_a_git_source_stays_at_its_commit(lock, tmp_path):
    repository = tmp_path / "greeter"
    repository.mkdir()

    def commit(version):
        (repository / "pyproject.toml").write_text(
            f'[project]\nname = "greeter"\nversion = "{version}"\ndependencies = ["six"]\n'
        )
        for words in (
            ["init", "-q"],
            ["add", "."],
            ["-c", "user.name=t", "-c", "user.email=t@example.org", "commit", "-qm", version],
        ):
            subprocess.run(["git", *words], cwd=repository, check=True)

    commit("1.0")
    source = f"greeter @ git+file://{repository}"
    assert {"greeter", "six"} <= set(lock(pip=[source]).versions)
    commit("2.0")
    assert lock(pip=[source, "tabulate"]).versions["greeter"] == "1.0"
    assert lock("--upgrade", pip=[source]).versions["greeter"] == "2.0"


def test_a_signed_url_is_used_and_kept_nowhere(lock, tmp_path):
    with zipfile.ZipFile(tmp_path / "greeter-1.0-py3-none-any.whl", "w") as wheel:
        wheel.writestr("greeter-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: greeter\nVersion: 1.0\n")
    with serving(functools.partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        url = f"{server.url}/greeter-1.0-py3-none-any.whl"
        assert lock(pip=[f"{url}?token=hunter2"]).versions["greeter"] == "1.0"
        # The spec that an image keeps has no token, and must still satisfy the lock.
        assert lock("--locked", pip=[url]).code == 0
        gone = lock(pip=[f"{server.url}/gone-1.0-py3-none-any.whl?token=hunter2"])
    assert gone.json["error"]["cause"] == "download-failed"
    assert "hunter2" not in gone.json["error"]["message"] + (tmp_path / "lock.yaml").read_text()


def test_packages_that_cannot_fit_are_refused(lock):
    for keys in ({"pip": ["six==1.15.0", "six==1.16.0"]}, {"conda": ["numpy<0.1"]}):
        outcome = lock(**keys)
        assert (outcome.code, outcome.json["error"]["cause"]) == (2, "unsolvable")
