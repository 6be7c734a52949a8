"""A project's first lock is fitted to its code."""

import itertools
from pathlib import Path

import pytest
from support.checkouts import checkout
from support.package_sources import TORCHES

from cudakiln.build.failure_mends import lacking_in, missing_bounds, missing_system_libraries
from cudakiln.model.errors import KilnError
from cudakiln.model.modules import MODULES
from cudakiln.model.plan import Request
from cudakiln.plan.builds import admitted_builds
from cudakiln.solve.locking import LockPolicy

PYPROJECT = """
[build-system]
requires = ["setuptools"]
[project]
name = "toy"
version = "1"
dependencies = ["alpha"]
optional-dependencies = {work = ["rare-tool", "its-helper"], web = ["flask"]}
"""


@pytest.fixture
def project(lock, sources):
    for name in ("alpha", "pyyaml", "utils", "rare-tool", "its-helper", "flask", "tqdm"):
        sources.wheel(name, "1.0")
    sources.wheel("rare-tool", "2.0")

    def run(files, *flags, **keys):
        checkout("project", files)
        outcome = lock(*flags, **{"env": "project", "frameworks": None} | keys)
        outcome.mends = [each["package"] for each in outcome.json.get("chose", {}).get("mends", [])]
        return outcome

    return run


def fenced(*lines):
    return "\n".join(["```sh", *lines, "```\n"])


@pytest.mark.parametrize(
    ("files", "mends"),
    [
        ({"train.py": "import yaml, utils, os"}, ["pyyaml"]),
        ({"train.py": "import rare_tool"}, []),
        ({"train.py": "import rare_tool", "README.md": fenced("pip install flask rare-tool==1.0")}, ["rare-tool==1.0"]),
        ({"train.py": "import rare_tool", "README.md": fenced("pip install rare-tool==7")}, ["rare-tool"]),
        ({"train.py": "import rare_tool", "eval/requirements.txt": "flask\nrare_tool"}, ["rare_tool"]),
        ({"toy/__init__.py": "import rare_tool", "pyproject.toml": PYPROJECT}, ["rare-tool", "its-helper"]),
        ({"train.py": "try:\n  import yaml\nexcept ImportError: pass", "old/unused.py": "import tqdm"}, []),
        ({"train.py": "import yaml", "yaml.py": ""}, []),
    ],
)
def test_a_missing_module_comes_from_what_the_project_or_our_table_names(project, files, mends):
    outcome = project({"requirements.txt": "alpha", **files})
    assert outcome.mends == mends and "utils" not in outcome.versions


def test_a_framework_is_added_in_a_build_for_the_target_unless_the_spec_chose(project):
    assert project({"train.py": "import torch"}).json["plan"]["frameworks"] == {"torch": "2.8.0"}
    assert project({}, "--locked", "--offline").versions["torch"] == "2.8.0"
    Path("lock.yaml").unlink()
    assert "torch" not in project({}, frameworks=["none"]).versions


@pytest.mark.parametrize(("code", "is_cut_short"), [("import pandas", False), ("def plot():\n  import pandas", True)])
def test_a_mend_that_may_not_matter_gets_few_trials(project, sources, monkeypatch, code, is_cut_short):
    monkeypatch.setattr("cudakiln.search.mending._TRIALS_IF_UNSURE", 1)
    sources.wheel("pandas", "1.0", "alpha>=9")
    readme = fenced("pip install pandas", "python train.py")
    outcome = project({"requirements.txt": "alpha", "README.md": readme, "train.py": code}, "--verbose")
    assert ("Stopped after 1 trials." in outcome.stderr) == is_cut_short and "project-unmet" in outcome.stderr


def test_a_side_script_gets_its_package_and_not_a_whole_extra(project):
    files = {"pyproject.toml": PYPROJECT, "toy/__init__.py": "", "train.py": "", "export.py": "import rare_tool"}
    assert project(files | {"README.md": fenced("python train.py")}).mends == ["rare-tool"]


def test_a_framework_that_only_the_readmes_extra_brings_is_taken(project):
    files = {"pyproject.toml": PYPROJECT.replace("rare-tool", "torch"), "toy/__init__.py": ""}
    assert project(files | {"README.md": fenced("pip install 'toy[work]'")}).mends == ["torch", "its-helper"]


@pytest.mark.parametrize(
    ("lines", "mends"),
    [
        (["pip install 'toy[web]'", "pip install -e '.[work]'"], ["flask"]),
        (["pip install alpha", "pip install -e .[web,work]"], ["flask", "rare-tool", "its-helper"]),
        (["pip install toy", "pip install toy[web]"], []),
        (["pip install other[web]"], []),
    ],
)
def test_the_extras_of_the_readmes_first_line_for_the_project_are_taken(project, lines, mends):
    files = {"pyproject.toml": PYPROJECT, "toy/__init__.py": "", "README.md": fenced(*lines)}
    assert project(files).mends == mends


@pytest.mark.parametrize(
    ("blocks", "mends"),
    [
        (["lab = toy.Web(data)"], ["flask"]),
        (["pip install toy", "from toy import web"], ["flask"]),
        (["import toy\ntoy.fit()", "toy.Web()"], []),
        (["other.toy.Web()"], []),
    ],
)
def test_an_extra_is_taken_whose_name_the_first_example_uses(project, blocks, mends):
    files = {"pyproject.toml": PYPROJECT, "toy/__init__.py": "", "README.md": "".join(map(fenced, blocks))}
    assert project(files).mends == mends


def test_a_script_of_any_name_that_the_readme_runs_may_install(project):
    files = {"README.md": fenced("sh env.sh"), "env.sh": "pip install rare-tool==1.0", "go.py": "import rare_tool"}
    assert project(files | {"requirements.txt": "alpha"}).mends == ["rare-tool==1.0"]


def test_only_a_first_lock_is_mended_and_it_keeps_its_mends(project):
    first = project({"requirements.txt": "alpha", "train.py": "import yaml"})
    assert "Took pyyaml: the code imports yaml; from our table" in first.stderr
    text = Path("lock.yaml").read_text()
    project({"train.py": "import tqdm"})
    assert Path("lock.yaml").read_text() == text
    assert project({"requirements.txt": "alpha\nflask"}).versions == first.versions | {"flask": "1.0"}
    assert project({}, "--upgrade").mends == ["tqdm"]


def test_a_module_that_only_conda_has_comes_from_there(project, sources):
    sources.conda("ruamel_yaml", "0.15.80", "h0")
    outcome = project({"requirements.txt": "alpha", "train.py": "import ruamel_yaml"})
    assert outcome.mends == ["ruamel_yaml"] and "project-unmet" not in outcome.stderr


@pytest.mark.parametrize(
    ("files", "mends"),
    [
        ({"README.md": "Tested with MuJoCo 2.3.3."}, ["gym", "mujoco", "imageio"]),
        ({"README.md": "For CartPole."}, ["gym"]),
        ({"README.md": "Unlike MuJoCo, it is simple.", "requirements.txt": "gym"}, []),
    ],
)
def test_what_a_package_loads_on_demand_is_taken_if_only_the_readme_says_what_is_needed(project, sources, files, mends):
    for name in ("gym", "mujoco", "imageio"):
        sources.wheel(name, "1.0")
    assert project({"main.py": "import gym", **files}).mends == mends


def test_a_project_with_no_script_at_its_top_is_read_one_folder_down(project):
    files = {"large/run.py": "import yaml", "small/run.py": "import tqdm", "tests/test_it.py": "import flask"}
    assert sorted(project(files).mends) == ["pyyaml", "tqdm"]


@pytest.mark.parametrize("form", ["<pre>{}</pre> ", "Run <code>{}</code>.", "<pre><code class='sh'>{}\n</code></pre>"])
def test_a_readmes_command_may_be_in_html(project, form):
    files = {"requirements.txt": "alpha", "top.py": "", "tools/run.py": "import yaml"}
    assert project(files | {"README.md": form.format("python tools/run.py")}).mends == ["pyyaml"]


def test_an_excused_module_is_not_installed(project):
    assert project({"train.py": "import yaml, tqdm"}, skip_checks=["project:yaml"]).mends == ["tqdm"]


@pytest.fixture
def hub(sources):
    """`old` went in 5.0, and `new` came in 3.0. Like the real one, it loads its names late."""
    for major in range(1, 9):
        names = [*(["old"] if major < 5 else []), *(["new"] if major >= 3 else []), *(["newest"] if major == 8 else [])]
        files = {
            "hub/__init__.py": "def __getattr__(name): ...",
            "hub/api.py": "".join(f"def {each}(): ...\n" for each in names),
            "hub/dummy_pt_objects.py": "class old: ..." if major < 7 else "",
        }
        sources.wheel("hub", f"{major}.0", files=files, day=f"{2016 + major}-01-01")


@pytest.mark.parametrize(
    ("requirement", "code", "version"),
    [
        ("hub", "from hub import old", "4.0"),
        ("hub", "import hub as h\ndef main():\n    h.old()", "4.0"),
        ("hub", "from hub.api import new, old", "4.0"),
        ("hub", "from hub import old, newest", "8.0"),
        ("hub", "import hub\nif hasattr(hub, 'old'):\n    hub.old()", "8.0"),
        ("hub", "from hub import never", "8.0"),
        ("hub==7.0", "from hub import old", "7.0"),
    ],
)
def test_a_missing_name_moves_its_package_to_the_nearest_release_that_has_it(project, hub, requirement, code, version):
    assert project({"requirements.txt": requirement, "train.py": code}).versions["hub"] == version


@pytest.mark.parametrize("code", ["from kit.old.helpers import pair", "from kit.old import moved"])
def test_a_name_that_moved_within_its_package_counts_as_missing(project, sources, code):
    shared = {"kit/__init__.py": "", "kit/old/core.py": "size = 1", "kit/helpers.py": "pair = 1\nmoved = 2"}
    before = {"kit/old/__init__.py": "from .helpers import *", "kit/old/helpers.py": "pair = 1\nmoved = 2"}
    after = {"kit/old/__init__.py": "from .core import *\nfrom kit.helpers import pair"}
    sources.wheel("kit", "1.0", files=shared | before)
    sources.wheel("kit", "2.0", files=shared | after)
    assert project({"requirements.txt": "kit", "train.py": "from kit.old import pair"}).versions["kit"] == "2.0"
    assert project({"train.py": code}, "--upgrade").versions["kit"] == "1.0"


def test_a_source_out_of_reach_is_excused_only_if_most_commands_do_without(project):
    files = {"requirements.txt": "alpha", "a.py": "", "b.py": "", "score.py": "import scorer"}
    install = "pip install git+http://127.0.0.1:9/scorer.git"
    readme = fenced(install, "python a.py", "python b.py", "python score.py")
    assert project(files | {"README.md": readme}).mends == ["project:scorer"]
    outcome = project({"README.md": fenced(install, "python score.py")}, "--upgrade")
    assert outcome.mends == [] and "scorer" in outcome.warnings["project-unmet"]


def test_a_name_that_came_after_the_date_moves_its_package_on(project, hub, sources):
    sources.publish_dates()
    files = {"requirements.txt": "hub", "train.py": "from hub import new"}
    assert project(files, as_of="2017-06-01", python="3.10").versions["hub"] == "3.0"


def test_a_name_that_only_the_image_showed_to_be_missing_is_mended_once(project, hub, monkeypatch):
    report = [{"name": "packages", "detail": "import alpha: ImportError: cannot import name 'old' from 'hub' (/x.py)"}]
    assert project({"requirements.txt": "hub"}).mends == []
    policy = LockPolicy(lacking=lacking_in(report))
    monkeypatch.setattr("cudakiln.commands.lock_command.policy_of", lambda _: policy)
    assert project({"train.py": "import yaml"}).mends == ["hub<=4.0"]


def test_a_name_that_no_release_has_does_not_keep_a_compiled_package_from_moving(project, sources, monkeypatch):
    for version, text in (("1.0", "def old(): ..."), ("2.0", "")):
        sources.wheel("fast", version, files={"fast/__init__.py": text}, tag="py3-none-manylinux2014_x86_64")
    report = [{"name": "project", "detail": "AttributeError: module 'fast' has no attribute 'old'"}]
    policy = LockPolicy(lacking=lacking_in(report))
    monkeypatch.setattr("cudakiln.commands.lock_command.policy_of", lambda _: policy)
    files = {"requirements.txt": "fast", "train.py": "from fast import old\nimport fast\nfast.never()"}
    assert project(files).mends == ["fast<=1.0"]


def test_condas_library_of_a_modules_name_is_not_taken_for_it(project, sources):
    sources.conda("yaml", "0.2.5", "h0")
    assert project({"train.py": "import yaml"}, conda=["yaml"]).mends == ["pyyaml"]


def test_the_table_knows_the_names_that_compiled_packages_lost(project, sources):
    for version in ("1.23.5", "2.0"):
        sources.wheel("numpy", version)
    files = {"requirements.txt": "numpy", "train.py": "import numpy as np\nnp.zeros(3, np.int32)"}
    assert project(files).versions["numpy"] == "2.0"
    assert project({"train.py": "import numpy as np\nnp.zeros(3, np.int)"}, "--upgrade").versions["numpy"] == "1.23.5"
    assert project({}, "--upgrade-package", "numpy").versions["numpy"] == "2.0"
    assert (
        "train.py uses numpy.int" in project({"requirements.txt": "numpy==2.0"}, "--upgrade").warnings["project-unmet"]
    )


def test_an_old_package_gets_the_bound_that_it_did_not_know_it_needed(project, sources):
    sources.wheel("board", "1.0", "protobuf", day="2020-01-01")
    sources.wheel("board", "2.0", "protobuf", day="2024-01-01")
    for version in ("3.20.3", "5.0"):
        sources.wheel("protobuf", version, day="2024-01-01")
    sources.publish_dates()
    assert project({"requirements.txt": "board"}).versions["protobuf"] == "5.0"
    assert project({"requirements.txt": "board==1.0"}, "--upgrade").versions["protobuf"] == "3.20.3"


def test_hours_of_compiling_are_spent_only_for_the_main_commands(project, sources):
    sources.sdist("flash-attn", "2.8.0", "torch")
    files = {"requirements.txt": "torch", "a.py": "", "b.py": "", "fast.py": "import flash_attn"}
    readme = fenced("python a.py", "python b.py", "python fast.py")
    assert project(files | {"README.md": readme}).mends == ["project:flash_attn"]
    assert project({"README.md": fenced("python fast.py")}, "--upgrade").packages["flash-attn"]["layer"] == "compiled"


KERNELS = """from setuptools import setup
from torch.utils import cpp_extension
setup(name="%s", ext_modules=[cpp_extension.CUDAExtension("%s", ["kernel.cu"])])
"""


@pytest.mark.parametrize("script", ["toy/setup_cuda.py", "setup_cuda.py", "toy/kernels/setup_kernel.py"])
def test_kernels_whose_set_up_has_another_name_are_compiled(project, script):
    files = {"requirements.txt": "torch", "go.py": "import quant_cuda", script: KERNELS % ("quant_cuda", "quant_cuda")}
    assert project(files).packages["quant-cuda"]["layer"] == "compiled"


@pytest.mark.parametrize(("title", "is_taken"), [("# FaceKit: faces in 2D and 3D", True), ("# Experiments", False)])
def test_the_inner_package_that_has_the_projects_name_is_compiled_even_for_an_example(project, title, is_taken):
    files = {
        "requirements.txt": "torch",
        "README.md": f"{title}\nSee examples/demo.py.",
        "examples/demo.py": "import facekit",
        "package/setup.py": KERNELS % ("facekit", "facekit.mesh"),
    }
    assert ("facekit" in project(files).packages) == is_taken


def test_a_source_that_only_tries_torch_is_compiled_against_it_if_it_has_kernels(project, sources):
    setup = "try:\n    from torch.utils.cpp_extension import CUDAExtension\nexcept ImportError: pass\n"
    setup += "from setuptools import setup\nsetup()"
    sources.sdist("fused", "1.0", setup=f"KERNELS = ['csrc/step.cu']\n{setup}", files={"csrc/step.cu": ""})
    asked = setup.replace("try:", "if 'WITH_KERNELS' in __import__('os').environ:").replace(
        "except ImportError: pass", ""
    )
    sources.sdist("modest", "1.0", setup=asked, files={"csrc/step.cu": ""})
    sources.sdist("partial", "1.0", setup=f"KERNELS = ['csrc/absent.cu']\n{setup}", files={"csrc/step.cu": ""})
    outcome = project({"requirements.txt": "fused\nmodest\npartial"})
    assert outcome.packages["modest"]["layer"] == outcome.packages["partial"]["layer"] == "extras"
    assert outcome.packages["fused"]["layer"] == "compiled" and "torch" in outcome.versions


@pytest.mark.parametrize(
    ("setup", "files"),
    [
        ("try: import x\nexcept ImportError: EARLY = ['tqdm>=1']\nif not EARLY: setup(setup_requires=EARLY)", {}),
        ("", {"setup.cfg": "[options]\nsetup_requires =\n    tqdm\nzip_safe = 0\n"}),
    ],
)
def test_what_a_source_would_download_to_set_itself_up_is_locked(project, sources, setup, files):
    sources.sdist("early", "1.0", setup=f"from setuptools import setup\n{setup}\nsetup()", files=files)
    packages = project({"requirements.txt": "early"}).json["packages"]
    assert [each["layer"] for each in packages if each["name"] == "tqdm"] == ["extras-build"]


def package(folder, name, *needs):
    text = f'[project]\nname = "{name}"\nversion = "1.0"\ndependencies = {list(needs)!r}'
    return f"git+file://{checkout(folder, {'pyproject.toml': text}, '2020-01-01')}"


def test_a_git_source_may_have_another_name_and_a_source_of_its_own(project):
    outer = package("some-repository", "outer", f"inner @ {package('inner', 'inner', 'alpha')}")
    outcome = project({}, env=None, frameworks=["none"], pip=[outer])
    assert {"outer": "1.0", "inner": "1.0", "alpha": "1.0"}.items() <= outcome.versions.items()
    assert project({}, "--locked", env=None, frameworks=["none"], pip=[outer]).versions == outcome.versions


def test_a_second_framework_stays_on_the_cpu_at_its_pin(project, sources):
    sources.wheel("tensorflow", "2.18.0")
    files = {
        "requirements.txt": "torch==2.4.1\ntensorflow==2.18.0",
        "train.py": "import torch, data",
        "data.py": "import tensorflow, torch",
    }
    outcome = project(files)
    assert outcome.json["plan"]["frameworks"] == {"torch": "2.4.1"} and outcome.versions["tensorflow"] == "2.18.0"
    files = {"train.py": "import tensorflow, data", "data.py": "import tensorflow"}
    assert project(files, "--upgrade", refused=True).error["cause"] == "toolkit-framework-mismatch"


def test_nearest_lets_go_of_the_pins_in_its_way_and_is_offered_only_where_it_locks(lock, sources):
    sources.wheel("torch", "2.8.0", "nvidia-cuda-runtime-cu12==12.8.90", "helper>=2")
    keys = {"frameworks": ["torch==2.4.1"], "pip": ["helper==1.0"], "driver": "570.86.15", "gpu": ["B200"]}
    sources.wheel("helper", "1.0")
    assert "--nearest" not in lock(refused=True, **keys).error["fix"]
    sources.wheel("helper", "2.0")
    assert "--nearest" in lock(refused=True, **keys).error["fix"]
    outcome = lock("--nearest", **keys)
    assert (outcome.versions["torch"], outcome.versions["helper"]) == ("2.8.0", "2.0")
    assert "Let go of helper==1.0" in outcome.stderr
    assert lock("--nearest", "--locked", **keys).versions == outcome.versions


@pytest.mark.parametrize(
    ("code", "keys", "python"),
    [
        ("import collections, inspect\ncollections.OrderedDict", {}, "3.12"),
        ("import imp", {}, "3.11"),
        ("import inspect\ndef old():\n    inspect.getargspec(old)", {}, "3.10"),
        ("import imp", {"python": "3.12"}, "3.12"),
    ],
)
def test_a_name_that_python_removed_takes_the_last_python_with_it(project, code, keys, python):
    files = {"requirements.txt": "alpha", "train.py": code}
    assert project(files, as_of="none", **keys).json["plan"]["python"] == python
    assert project({}, "--locked", as_of="none", **keys).json["plan"]["python"] == python


def test_a_conda_pin_that_conda_forge_lacks_comes_from_pypi_if_the_package_is_well_known(project, sources):
    sources.conda("tqdm", "2.0", "h0")
    sources.wheel("tqdm", "2.0")
    environment = "name: toy\ndependencies:\n  - tqdm=1.0\n  - pip: [tqdm]\n"
    outcome = project({"environment.yml": environment, "train.py": "import tqdm"})
    assert (outcome.packages["tqdm"]["kind"], outcome.versions["tqdm"]) == ("pypi", "1.0")
    assert "Left out tqdm" in outcome.stderr and project({}, "--locked").versions == outcome.versions
    Path("lock.yaml").unlink()
    refused = project({"environment.yml": environment.replace("tqdm=", "utils=")}, refused=True)
    assert refused.error["cause"] == "unsolvable"


@pytest.mark.parametrize(("condas", "pypis"), [("pytables", "tables"), ("faiss-gpu", "faiss-gpu")])
def test_pypis_stand_in_may_have_another_name_and_is_no_cpu_build(project, sources, condas, pypis):
    for name in ("pytables", "tables", "faiss-cpu", "faiss-gpu"):
        sources.wheel(name, "1.9")
    outcome = project({"environment.yml": f"name: toy\ndependencies:\n  - {condas}\n", "train.py": ""})
    assert outcome.mends == [condas, pypis]


def test_a_conda_package_that_only_a_readme_names_may_be_absent(project):
    outcome = project(
        {"train.py": "", "README.md": fenced("conda install blas-headers -c anaconda", "pip install alpha")}
    )
    assert "Left out blas-headers" in outcome.stderr and "alpha" in outcome.versions


def test_a_module_that_is_listed_for_its_package_gets_that_package(project, sources):
    sources.wheel("scikit-learn", "1.0")
    outcome = project({"requirements.txt": "sklearn==0.0\nYAML\npickle"})
    assert {"scikit-learn", "pyyaml"} <= outcome.versions.keys()


def test_two_builds_of_opencv_are_of_one_release(project, sources):
    for name, version in itertools.product(("opencv-python", "opencv-python-headless"), ("4.1", "4.6")):
        sources.wheel(name, version)
    sources.wheel("augmenter", "1.0", "opencv-python-headless")
    assert project({"requirements.txt": "opencv-python==4.1\naugmenter"}).versions["opencv-python-headless"] == "4.1"


def test_a_wheel_is_worth_an_older_release_of_what_it_needs(project, sources):
    sources.wheel("sound", "1.0", "arrays", "jit")
    for version in ("1.0", "2.0"):
        sources.wheel("arrays", version)
    sources.sdist("jit", "0.1", "arrays", setup="raise SystemExit('this Python is too new')")
    sources.wheel("jit", "5.0", "arrays<2", tag="py3-none-manylinux2014_x86_64")
    versions = project({"requirements.txt": "arrays\nsound"}).versions
    assert (versions["jit"], versions["arrays"]) == ("5.0", "1.0")


@pytest.mark.parametrize(
    ("words", "bounds"),
    [
        ("import transformers: InvalidVersion: Invalid version: '0.10.1,<0.11'", ["packaging<22"]),
        ("net.py uses torch._six: ImportError: cannot import name 'container_abcs' from 'torch._six'", []),
        ("import jax: ImportError: numpy.core.umath failed to import", ["numpy<2"]),
        ("TypeError: unsupported operand type(s) for |: 'type' and 'NoneType'", ["python>=3.10"]),
    ],
)
def test_a_failed_import_tells_which_bound_it_lacks(catalog, words, bounds):
    assert [mend.package for mend in missing_bounds(KilnError("package-broken", words), catalog)] == bounds


COPY = {"copy-1.0/pyproject.toml": '[project]\nname = "tqdm"\nversion = "0.9"', "copy-1.0/tqdm.py": ""}


@pytest.mark.parametrize("listed", ["alpha", "tqdm==1.0"])
@pytest.mark.parametrize(
    "line", ["pip install -e copy-1.0", "pip install ./copy-1.0[all]", "cd copy-1.0 && python setup.py develop"]
)
def test_the_copy_of_a_package_that_the_readme_installs_wins_over_pypis(project, listed, line):
    files = {"requirements.txt": listed, "train.py": "import tqdm", "README.md": fenced(line)}
    assert project(COPY | files).versions["tqdm"] == "local"
    assert project({}, "--locked").versions["tqdm"] == "local"


@pytest.mark.parametrize(
    "files",
    [
        {"third_party/kit/requirements.txt": "tqdm==0.1"},
        {"kit/setup.py": "", "kit/examples/requirements.txt": "tqdm==0.1"},
        {"eval/requirements.txt": "tqdm==0.1; sys_platform == 'darwin'"},
        {"README.md": fenced("pip install tqdm"), "tqdm/pyproject.toml": COPY["copy-1.0/pyproject.toml"]},
    ],
)
def test_a_pin_of_another_project_or_machine_is_not_taken(project, sources, files):
    sources.wheel("tqdm", "0.1")
    assert project({"requirements.txt": "alpha", "train.py": "import tqdm", **files}).versions["tqdm"] == "1.0"


@pytest.mark.parametrize(
    ("readme", "mends"),
    [
        (fenced("pip install rare-tool flask"), ["rare-tool"]),
        ("## Optional\n" + fenced("pip install rare-tool"), []),
        (fenced("pip install flask"), []),
    ],
)
def test_an_import_in_a_function_gets_its_package_if_the_readme_has_everyone_install_it(project, readme, mends):
    code = "def score():\n    import rare_tool, yaml"
    assert project({"requirements.txt": "alpha", "train.py": code, "README.md": readme}).mends == mends


@pytest.mark.parametrize("install", ["pip install -v --no-cache-dir ./", "python setup.py install"])
def test_a_repository_that_the_readme_clones_and_installs_is_taken_for_its_module(project, monkeypatch, install):
    address = "http://127.0.0.1:9/lab/scorer.git"
    monkeypatch.setenv("GIT_CONFIG_KEY_0", f"url.{package('scorer', 'scorer').removeprefix('git+')}.insteadOf")
    monkeypatch.setenv("GIT_CONFIG_VALUE_0", address)
    monkeypatch.setenv("GIT_CONFIG_COUNT", "1")
    readme = fenced(
        "git clone http://127.0.0.1:9/lab/toy", "cd toy", install, f"git clone {address}", "cd scorer", install
    )
    outcome = project({"requirements.txt": "alpha", "train.py": "import scorer", "README.md": readme})
    assert outcome.versions["scorer"] == "1.0" and "toy" not in outcome.versions


def test_an_extra_of_poetrys_has_a_missing_module(project):
    pyproject = """[tool.poetry]
name = "toy"
version = "1"
packages = [{include = "toy"}]
extras = {work = ["rare-tool"]}
dependencies = {alpha = "*", rare-tool = {version = "1.0", optional = true}}"""
    assert project({"pyproject.toml": pyproject, "toy/__init__.py": "import rare_tool"}).versions["rare-tool"] == "1.0"


def test_a_later_release_is_not_worth_an_earlier_framework(project, sources):
    sources.wheel("kit", "1.0", "torch", files={"kit.py": ""}, day="2020-01-01")
    sources.wheel("kit", "2.0", "torch<2.5", files={"kit.py": "new = 1"}, day="2026-01-01")
    sources.publish_dates()
    outcome = project({"requirements.txt": "kit", "train.py": "from kit import new"}, as_of="2025-10-01")
    assert (outcome.versions["kit"], outcome.versions["torch"]) == ("1.0", "2.8.0")


@pytest.mark.parametrize(
    ("version", "code", "mends"),
    [
        ("4.30", "from transformers import Trainer", ["accelerate"]),
        ("4.20", "from transformers import Trainer", []),
        ("4.30", "import transformers\ntry:\n    transformers.Trainer.train\nexcept OSError: pass", ["accelerate"]),
        ("4.30", "def fit():\n    from transformers import Trainer", ["accelerate"]),
        ("4.30", "from transformers import TrainerCallback", []),
    ],
)
def test_what_a_name_loads_when_it_is_called_is_taken(project, sources, version, code, mends):
    sources.wheel("transformers", version, files={"transformers.py": "Trainer = TrainerCallback = None"})
    sources.wheel("accelerate", "1.0")
    assert project({"requirements.txt": "transformers", "train.py": code}).mends == mends


@pytest.mark.parametrize(("subdir", "is_listed"), [("noarch", False), ("noarch", True), ("linux-64", False)])
def test_pip_replaces_only_the_plain_python_that_conda_brought_unasked(project, sources, subdir, is_listed):
    sources.conda("helper", "5.0", "pyh0_0", subdir=subdir)
    sources.conda("lab", "1.0", "pyh0_0", "helper", subdir="noarch")
    sources.wheel("helper", "4.0")
    sources.wheel("movies", "1.0", "helper<5")
    listed = "lab, helper=5.0" if is_listed else "lab"
    files = {"environment.yml": f"name: toy\ndependencies: [{listed}, pip: [movies]]\n", "train.py": ""}
    if is_listed or subdir != "noarch":
        assert "conda gives helper 5.0" in project(files, refused=True).error["fix"]
        return
    outcome = project(files)
    replacement = [each for each in outcome.json["packages"] if (each["name"], each["kind"]) == ("helper", "pypi")]
    assert [(each["version"], each["layer"]) for each in replacement] == [("4.0", "stack")]
    assert project({}, "--locked").json["packages"] == project({}).json["packages"] == outcome.json["packages"]


def test_pip_replaces_a_numpy_that_conda_brought_unasked(project, sources):
    sources.conda("numpy", "5.0", "py312h0_0")
    sources.conda("lab", "1.0", "pyh0_0", "numpy", subdir="noarch")
    sources.wheel("movies", "1.0", "numpy<5")
    outcome = project({"environment.yml": "dependencies: [lab, pip: [movies]]\n", "train.py": ""})
    assert ("numpy", "pypi", "1.0") in [
        (each["name"], each["kind"], each["version"]) for each in outcome.json["packages"]
    ]


def test_of_two_pins_at_odds_the_advice_moves_the_one_that_the_code_does_not_import(project, sources):
    for version in ("1.0", "2.0"):
        sources.wheel("alpha-core", version)
        sources.wheel("alpha", version, f"alpha-core=={version}")
    files = {"requirements.txt": "alpha==2.0\nalpha-core==1.0", "train.py": "import alpha"}
    assert project(files, refused=True).error["fix"] == "It locks with alpha-core==2.0 in place of alpha-core==1.0."


def test_a_side_scripts_tensorflow_stays_on_the_cpu_rather_than_take_torch_back(project, sources):
    sources.wheel("tensorflow", "2.14.1")
    sources.wheel("tensorflow-cpu", "2.14.1")
    files = {
        "requirements.txt": "torch",
        "README.md": fenced("python train.py", "python sample.py", "python score/fid.py"),
        "train.py": "import torch",
        "sample.py": "import torch",
        "score/fid.py": "import tensorflow",
        "score/requirements.txt": "tensorflow<2.15",
    }
    outcome = project(files)
    assert (outcome.mends, outcome.json["plan"]["frameworks"]) == (["tensorflow-cpu<2.15"], {"torch": "2.8.0"})


def test_an_exports_package_that_no_index_has_is_left_out(project, sources, monkeypatch):
    monkeypatch.setattr("cudakiln.model.requirement._WHOLE_ENVIRONMENT", 4)
    pins = [f"part{count}==1.0" for count in range(3)]
    for pin in pins:
        sources.wheel(*pin.split("=="))
    files = {"requirements.txt": "\n".join([*pins, "home-made==0.1"]), "train.py": "import part1"}
    refused = project(files, pip=["mistyped"], as_of="none", refused=True)
    assert "No index has a package called" in refused.error["message"]
    outcome = project(files)
    assert "Left out home-made==0.1: no index has" in outcome.stderr and outcome.versions["part2"] == "1.0"
    assert project({}, "--locked").versions == outcome.versions
    Path("lock.yaml").unlink()
    short = project({"requirements.txt": "part1==1.0\nhome-made==0.1"}, refused=True)
    assert short.error["message"] == "No index has a package called home-made."


def test_one_module_that_can_not_be_had_does_not_use_up_the_locks_of_the_others(project, sources, monkeypatch):
    monkeypatch.setattr("cudakiln.search.mending._MOST_LOCKS", 2)
    modules = ["addict", "click", "dill", "easydict", "fire", "gdown", "joblib", "loguru", "munch", "natsort", "rich"]
    for name in modules:
        sources.wheel(name, "1.0")
    outcome = project({"requirements.txt": "alpha", "train.py": f"import aiofiles, {', '.join(modules)}"})
    assert sorted(outcome.mends) == modules and "aiofiles" in outcome.warnings["project-unmet"]


def test_the_last_locks_go_to_what_most_files_import(project, monkeypatch):
    monkeypatch.setattr("cudakiln.search.mending._MOST_LOCKS", 2)
    files = {"requirements.txt": "alpha", "a.py": "import aiofiles, flask, tqdm", "b.py": "import tqdm, tkinter"}
    assert project(files).mends == ["tqdm", "libX11"]


@pytest.mark.parametrize(
    ("requirements", "models", "hub"), [("models\nhub", "4.0", "1.0"), ("models\nhub>=2", "5.0rc1", "2.0")]
)
def test_the_newest_of_one_package_is_not_worth_a_release_candidate_of_another(
    project, sources, requirements, models, hub
):
    sources.wheel("hub", "1.0")
    sources.wheel("hub", "2.0")
    sources.wheel("models", "4.0", "hub<2")
    sources.wheel("models", "5.0rc1", "hub>=2")
    versions = project({"requirements.txt": requirements}).versions
    assert (versions["models"], versions["hub"]) == (models, hub)


LOADS_LATE = "NAMES = %s\ndef __getattr__(name): ..."


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"kit.py": "old = 1"}, {"kit.py": ""}),
        [{"kit/__init__.py": LOADS_LATE % names, "kit/inner.py": "old = 1"} for names in (["old"], [])],
    ],
)
def test_a_name_that_the_image_lacked_is_worth_holding_others_back(project, sources, monkeypatch, before, after):
    sources.wheel("kit", "1.0", "core<2", files=before)
    sources.wheel("kit", "2.0", "core", files=after)
    for version in ("1.0", "9.0"):
        sources.wheel("core", version)
    files = {"requirements.txt": "kit\ncore", "side.py": "from kit import old"}
    assert project(files, as_of="none").versions["kit"] == "2.0"
    Path("lock.yaml").unlink()
    report = [{"name": "packages", "detail": "import toy: ImportError: cannot import name 'old' from 'kit' (/x.py)"}]
    monkeypatch.setattr("cudakiln.commands.lock_command.policy_of", lambda _: LockPolicy(lacking=lacking_in(report)))
    assert project({}, as_of="none").versions["kit"] == "1.0"


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_readmes_shell_script_with_windows_line_ends_is_named(project, line_end):
    Path("project").mkdir()
    Path("project/go.sh").write_text("set -e\npython go.py\n", newline=line_end)
    outcome = project({"requirements.txt": "alpha", "go.py": "import yaml", "README.md": fenced("sh ./go.sh")})
    assert outcome.mends == ["pyyaml"]
    assert ("go.sh has Windows line ends" in outcome.stderr) == (line_end != "\n")


def test_no_old_numpy_is_compiled_on_the_host_to_read_a_source_archive(project, sources, tmp_path):
    set_up = '[build-system]\nrequires = [{}]\nbuild-backend = "own"\nbackend-path = ["."]\n'
    compiled = tmp_path / "compiled"
    sources.sdist("numpy", "1.19", files={"pyproject.toml": set_up.format(""), "own.py": f"open('{compiled}', 'w')"})
    sources.wheel("numpy", "1.19", tag="cp310-cp310-manylinux2014_x86_64")
    sources.sdist("columns", "1.0", "tqdm", setup="", files={"pyproject.toml": set_up.format('"numpy==1.19"')})
    assert project({"requirements.txt": "columns"}, python="3.10").versions.keys() >= {"columns", "tqdm"}
    assert not compiled.exists()


@pytest.mark.parametrize("others", [3, 40])
def test_an_exports_pins_hold_over_what_its_packages_ask_of_each_other(project, sources, others):
    sources.wheel("simulator", "1.0", "rare-tool>=2", "alpha")
    for number in range(others):
        sources.wheel(f"other{number}", "1.0")
    listed = ["simulator==1.0", "rare-tool==1.0", "alpha==1.0", *(f"other{number}==1.0" for number in range(others))]
    outcome = project({"requirements.txt": "\n".join(listed), "train.py": ""}, refused=others < 40)
    if others < 40:
        assert "simulator==1.0, rare-tool==1.0" in outcome.error["message"]
    else:
        assert outcome.mends == ["rare-tool==1.0"] and outcome.versions["rare-tool"] == "1.0"
        assert "beside simulator 1.0, which asks for rare-tool>=2" in outcome.stderr
        assert project({}, "--locked").versions == outcome.versions
        edited = "\n".join(listed).replace("rare-tool==1.0", "rare-tool==2.0")
        assert project({"requirements.txt": edited}).versions["rare-tool"] == "2.0"


@pytest.mark.parametrize(
    ("files", "mends"),
    [
        ({"go.py": "import subprocess\nsubprocess.run([\n  'ffmpeg',\n  '-version'])"}, ["ffmpeg"]),
        ({"go.py": "import os\ncall = f'sox -r 16k {name}'\nos.system(call)\nos.system('rare -x')"}, ["sox"]),
        ({"go.py": "print('ffmpeg -i would do')"}, []),
        ({"go.py": "import pydub"}, ["pydub", "ffmpeg"]),
        ({"go.py": "from tkinter import _flatten"}, ["libX11"]),
        ({"go.py": "", "requirements.txt": "pydub"}, ["ffmpeg"]),
        ({"go.py": "", "README.md": fenced("conda install -c conda-forge ffmpeg cudatoolkit")}, ["ffmpeg"]),
        ({"go.py": "", "README.md": fenced("sudo apt-get -y install libsndfile1 nvidia-driver-535")}, ["libsndfile"]),
        ({"go.py": "", "README.md": "## Optional\n" + fenced("apt install ffmpeg")}, []),
    ],
)
def test_a_well_known_program_that_the_project_runs_is_installed(project, sources, files, mends):
    sources.wheel("pydub", "1.0")
    assert project({"requirements.txt": "alpha", **files}).mends == mends


@pytest.mark.parametrize("kind", ["pypi", "conda"])
def test_an_old_jax_on_the_cpu_gets_its_jaxlib(project, sources, kind):
    sources.wheel("jax", "0.4.3")
    sources.wheel("jaxlib", "0.4.3" if kind == "pypi" else "0.4.18")
    for version in ("0.4.3", "0.4.4"):
        sources.conda("jaxlib", version, "cpu_py312h0_0")
    files = {"requirements.txt": "torch==2.4.1\njax==0.4.3\njaxlib==0.4.3", "go.py": "import torch, jax"}
    jaxlib = project(files).packages["jaxlib"]
    assert (jaxlib["version"], jaxlib["kind"]) == ("0.4.3", kind)


def test_a_pin_from_between_two_releases_takes_the_release_that_it_led_to(project, sources):
    sources.wheel("rare-tool", "3.0")
    files = {"requirements.txt": "rare-tool==2.0.dev0", "train.py": ""}
    assert project(files).versions["rare-tool"] == project({}, "--locked").versions["rare-tool"] == "2.0"
    assert project({"requirements.txt": "rare-tool==1.0"}).versions["rare-tool"] == "1.0"
    Path("lock.yaml").unlink()
    assert project({"requirements.txt": "rare-tool==2.5"}, refused=True).error["cause"] == "unsolvable"


@pytest.mark.parametrize(
    ("on_conda", "code", "expected"),
    [("1.0", "", ("pypi", "2.0")), ("3.0", "import tqdm", ("pypi", "2.0")), ("3.0", "", ("conda", "3.0"))],
)
def test_an_exports_version_that_conda_forge_lacks_comes_from_pypi(project, sources, on_conda, code, expected):
    sources.conda("tqdm", on_conda, "pyh0_0", subdir="noarch")
    sources.wheel("tqdm", "2.0")
    export = (
        "channels: [defaults]\ndependencies: [ca-certificates=2021.7.5=h1_0, _libgcc_mutex=0.1, tqdm=2.0=py312h1_0]"
    )
    outcome = project({"environment.yml": export, "train.py": code})
    assert (outcome.packages["tqdm"]["kind"], outcome.versions["tqdm"]) == expected
    assert project({}, "--locked").versions == outcome.versions


@pytest.mark.parametrize(
    ("item", "mends"),
    [
        ("* tqdm 0.9.1", ["tqdm==0.9.1"]),
        ("- [tqdm](https://example.org/tqdm)==0.9.1", ["tqdm==0.9.1"]),
        ("- **Tqdm**: v0.9", ["tqdm==0.9.*"]),
        ("* tqdm 0.9.1 was too slow", ["tqdm"]),
        ("* tqdm >= 0.9.1", ["tqdm"]),
        ("* rare-tool 1.0", ["tqdm"]),
    ],
)
def test_a_version_in_a_readmes_list_counts_for_a_well_known_package(project, sources, item, mends):
    sources.wheel("tqdm", "0.9.1")
    files = {"requirements.txt": "alpha", "go.py": "import tqdm, rare_tool", "README.md": f"# Needs\n{item}\n"}
    assert project(files).mends == mends


@pytest.mark.parametrize(("code", "is_installed"), [("import vision", True), ("", False)])
def test_an_inner_package_that_a_readmes_script_installs_is_taken_if_the_code_imports_it(project, code, is_installed):
    files = {
        "requirements.txt": "alpha",
        "README.md": fenced("cd parts", "bash setup.sh"),
        "parts/setup.sh": "cd Vision\npip install -e .",
        "parts/Vision/pyproject.toml": PYPROJECT.replace('"toy"', '"vision"'),
        "parts/Vision/vision/__init__.py": "",
        "go.py": code,
    }
    assert ("vision" in project(files).packages) == is_installed


@pytest.mark.parametrize(("tag", "locks"), [("py3-none-any", True), ("cp312-cp312-manylinux2014_x86_64", False)])
def test_a_plain_package_may_go_back_to_a_release_that_has_only_source(project, sources, tag, locks):
    sources.wheel("embedder", "2.0", "rare-tool>=2", tag=tag)
    sources.sdist("embedder", "1.0", "rare-tool", setup="")
    outcome = project({"requirements.txt": "embedder\nrare-tool==1.0"}, refused=not locks, python="3.12")
    assert not locks or outcome.versions["embedder"] == "1.0"


@pytest.mark.parametrize(
    ("listed", "readme", "version"),
    [
        ("rare-tool", fenced("pip install rare-tool==1.0", "pip install rare-tool==2.0"), "1.0"),
        ("user", fenced("pip install rare-tool==1.0"), "1.0"),
        ("rare-tool==2.0", fenced("pip install rare-tool==1.0"), "2.0"),
        ("rare-tool", "It was tested with `rare-tool==1.0`.", "1.0"),
        ("rare-tool", "Don't use `rare-tool==1.0`.", "2.0"),
        ("rare-tool>1", fenced("pip install rare-tool==1.0"), "2.0"),
        ("rare-tool", "# Optional\n" + fenced("pip install rare-tool==1.0"), "2.0"),
    ],
)
def test_the_readmes_pin_holds_for_a_package_that_the_list_leaves_open(project, sources, listed, readme, version):
    sources.wheel("user", "1.0", "rare-tool")
    assert project({"requirements.txt": listed, "train.py": "", "README.md": readme}).versions["rare-tool"] == version


def test_a_mentioned_version_is_not_taken_for_a_variable(project, sources):
    sources.wheel("alpha", "2.0")
    assert project({"requirements.txt": "alpha", "README.md": "We used `alpha==1.0`."}).versions["alpha"] == "1.0"


def test_the_readmes_framework_is_taken_where_the_list_leaves_it_open(project):
    readme = fenced("pip install torch==2.4.1 torchvision==0.19.1", "pip install -r requirements.txt")
    outcome = project({"requirements.txt": "torch", "train.py": "import torch", "README.md": readme})
    assert outcome.mends == ["torch==2.4.1"] and outcome.json["plan"]["frameworks"] == {"torch": "2.4.1"}


@pytest.mark.parametrize(("command", "version"), [("app.py", "1.0"), ("other.py", "2.0")])
def test_a_name_in_a_commands_own_file_is_worth_holding_others_back(project, sources, command, version):
    sources.wheel("board", "1.0", "alpha<2", files={"board.py": "class Box: pass"})
    sources.wheel("board", "2.0", files={"board.py": ""})
    sources.wheel("alpha", "2.0")
    files = {"requirements.txt": "board\nalpha", "app.py": "import board\nwith board.Box(): pass", "other.py": ""}
    assert project(files | {"README.md": fenced(f"python {command}")}).versions["board"] == version


@pytest.mark.parametrize(("on_pypi", "locks"), [(("1.0", "2.0", "3.0", "4.0"), True), (("1.0", "2.0", "7.0"), False)])
def test_a_conda_pin_comes_from_pypi_if_the_two_have_had_the_same_releases(project, sources, on_pypi, locks):
    for version in ("2.0", "3.0", "4.0"):
        sources.conda("robots", version, "py_0", subdir="noarch", noarch="python")
    for version in on_pypi:
        sources.wheel("robots", version)
    outcome = project({"environment.yml": "name: toy\ndependencies: [robots=1.0]\n", "train.py": ""}, refused=not locks)
    assert outcome.versions["robots"] == "1.0" if locks else outcome.error["cause"] == "unsolvable"


@pytest.mark.parametrize(("needs", "locks"), [('"robots"', True), ("", False)])
def test_a_conda_package_comes_from_pypi_if_the_project_asks_pip_for_it_too(project, sources, needs, locks):
    sources.conda("robots", "1.0", "py_0", subdir="noarch", noarch="python")
    for version in ("1.5", "2.0"):
        sources.wheel("robots", version)
    files = {
        "environment.yml": "name: toy\ndependencies: [robots>=2]\n",
        "pyproject.toml": f'[build-system]\n[project]\nname = "toy"\nversion = "1"\ndependencies = [{needs}]',
        "toy/__init__.py": "",
    }
    outcome = project(files, refused=not locks)
    assert outcome.versions["robots"] == "2.0" if locks else outcome.error["cause"] == "unsolvable"


def test_a_yanked_release_that_a_package_pins_is_taken_as_with_pip(project, sources):
    sources.wheel("helper", "1.0")
    sources.wheel("helper", "2.0", "rare-tool==1.0")
    sources.publish_dates()
    page = sources.root / "pypi/rare-tool/index.html"
    page.write_text(page.read_text().replace('<a href="rare_tool-1.0', '<a data-yanked="" href="rare_tool-1.0'))
    versions = project({"requirements.txt": "helper", "train.py": ""}).versions
    assert (versions["helper"], versions["rare-tool"]) == ("2.0", "1.0")


def test_a_source_archive_with_a_dash_in_its_version_is_no_later_release(project, sources):
    (sources.root / "pypi/alpha/alpha-0.1-421392844089.tar.gz").write_text("")
    assert "421392844089" not in project({"requirements.txt": "alpha", "train.py": ""}).stderr


def test_an_extra_for_the_cpu_is_the_last_to_give_a_module(project):
    extras = PYPROJECT.replace('web = ["flask"]', 'cpu = ["rare-tool==1.0"]')
    assert project({"pyproject.toml": extras, "toy/__init__.py": "import rare_tool"}).versions["rare-tool"] == "2.0"


@pytest.mark.parametrize(("day", "python"), [("2021-07-01", "3.10"), ("2023-02-01", "3.11")])
def test_a_package_that_a_later_python_is_known_to_refuse_gets_an_earlier_one(project, sources, day, python):
    sources.wheel("hydra-core", "1.0", day=day)
    sources.publish_dates()
    outcome = project({"requirements.txt": "hydra-core", "train.py": ""}, as_of="2024-06-01")
    assert outcome.json["plan"]["python"] == python


def test_a_package_that_rules_out_only_the_first_patch_of_a_python_is_taken(project, sources):
    page = sources.root / "pypi/rare-tool/index.html"
    sources.publish_dates()
    page.write_text(page.read_text().replace("<a ", '<a data-requires-python="&gt;=3.11.1" '))
    assert project({"requirements.txt": "rare-tool", "train.py": ""}, python="3.11").versions["rare-tool"] == "2.0"


@pytest.mark.parametrize(
    ("listed", "code", "keys", "stays"),
    [
        (4, "", {}, False),
        (4, "def later():\n    import mmcv", {}, True),
        (4, "try:\n    import mmdet\nexcept ImportError: pass", {}, True),
        (4, "", {"compiled": ["mmcv-full"]}, True),
        (40, "", {}, True),
    ],
)
def test_an_exports_package_is_not_compiled_for_nothing(project, sources, monkeypatch, listed, code, keys, stays):
    monkeypatch.setattr("cudakiln.model.requirement._WHOLE_ENVIRONMENT", listed)
    sources.sdist("mmcv-full", "1.7.1")
    files = {"requirements.txt": "torch\nalpha\nflask\ntqdm\nmmcv-full==1.7.1", "train.py": code}
    assert ("mmcv-full" in project(files | {"README.md": fenced("python train.py")}, **keys).versions) == stays
    if not stays:
        assert project({}, compiled=["mmcv-full==1.7.1"]).versions["mmcv-full"] == "1.7.1"


@pytest.mark.parametrize(("script", "is_compiled"), [("import torch", False), ("import torch, mmcv", True)])
def test_nothing_is_compiled_for_a_notebook(project, sources, script, is_compiled):
    sources.sdist("mmcv", "2.2.0")
    notebook = '{"cells": [{"cell_type": "code", "source": ["import mmcv, yaml"]}]}'
    files = {"requirements.txt": "torch", "model.py": script, "show.ipynb": notebook, "README.md": "See show.ipynb"}
    versions = project(files).versions
    assert ("mmcv" in versions) == is_compiled and "pyyaml" in versions


@pytest.mark.parametrize(
    ("code", "readme", "added"),
    [
        ("import torch", "", ["torchvision", "pyyaml"]),
        ("import alpha", "", ["pyyaml"]),
        ("import torch", fenced("python model.py"), []),
    ],
)
def test_an_example_that_the_readme_links_to_gets_all_but_a_framework(project, sources, code, readme, added):
    sources.wheel("torchvision", "0.23.0", "torch==2.8.0")
    link = "See [this](https://github.com/toy/toy/tree/main/examples/digits.py).\n"
    files = {"requirements.txt": code.split()[1], "model.py": code, "README.md": link + readme}
    assert project(files | {"examples/digits.py": "import torchvision, jax, yaml"}).mends == added


def test_a_project_whose_scripts_lie_two_folders_down_is_read_there(project):
    files = {
        "pose/tools/fit.py": "import yaml",
        "pose/kit/__init__.py": "import tqdm",
        "pose/tests/a.py": "import flask",
    }
    assert project(files).mends == ["pyyaml"]


@pytest.mark.parametrize(
    ("loading", "is_compiled"),
    [
        ("import glob\n__all__ = [name[:-3] for name in glob.glob(dirname(__file__) + '/*.py')]", True),
        ("import importlib\ndef load(name):\n    importlib.import_module(f'layers.{name}')", False),
    ],
)
def test_a_package_is_compiled_for_a_folder_that_a_command_loads_whole(project, sources, loading, is_compiled):
    sources.sdist("mmcv", "2.2.0")
    files = {"requirements.txt": "torch", "train.py": "import layers", "README.md": fenced("python train.py")}
    files |= {"layers/__init__.py": loading, "layers/fast.py": "import mmcv"}
    assert ("mmcv" in project(files).versions) == is_compiled


@pytest.mark.parametrize(("extra", "mends"), [("torch", ["torch", "its-helper"]), ("work", [])])
def test_a_library_with_no_framework_takes_the_extra_that_is_named_after_one(project, extra, mends):
    pyproject = PYPROJECT.replace("rare-tool", "torch").replace("work", extra)
    assert project({"pyproject.toml": pyproject, "toy/__init__.py": ""}).mends == mends


def test_a_missing_second_framework_comes_for_the_cpu_where_no_cuda_fits_both(project, sources):
    sources.wheel("jax", "0.1.0")
    sources.wheel("jaxlib", "0.1.0")
    files = {
        "requirements.txt": "torch==2.4.1",
        "train.py": "import torch, jax",
        "README.md": fenced("python train.py"),
    }
    outcome = project(files, constraints=["jax<0.2"])
    assert outcome.json["plan"]["frameworks"] == {"torch": "2.4.1"} and outcome.versions["jax"] == "0.1.0"
    assert project({}, "--locked", constraints=["jax<0.2"]).versions == outcome.versions


def test_a_name_is_put_back_where_no_release_that_has_it_fits(project, sources):
    for version in ("1.23.5", "2.0"):
        sources.wheel("numpy", version)
    sources.wheel("modern", "1.0", "numpy>=2")
    outcome = project({"requirements.txt": "modern\nnumpy", "train.py": "import numpy as np\nnp.zeros(3, np.float)"})
    assert "Put back old names in numpy" in outcome.stderr and "project-unmet" not in outcome.warnings


def test_hours_of_compiling_are_spent_for_training_though_most_commands_do_without(project, sources):
    sources.sdist("flash-attn", "2.8.0", "torch")
    files = {"requirements.txt": "torch", "a.py": "", "b.py": "", "train.py": "import flash_attn"}
    assert project(files | {"README.md": fenced("python a.py", "python b.py", "python train.py")}).mends == [
        "flash-attn"
    ]


@pytest.mark.parametrize(("newest", "version"), [("1.26.4", "1.23.5"), ("2.0", "2.0")])
def test_a_name_that_came_back_moves_only_the_releases_that_lack_it(project, sources, newest, version):
    for each in ("1.23.5", newest):
        sources.wheel("numpy", each)
    files = {"requirements.txt": "numpy", "train.py": "import numpy as np\nnp.zeros(3, np.bool)"}
    assert project(files).versions["numpy"] == version


@pytest.mark.parametrize(("first_line", "version"), [("from pkg_resources import parse_version", "80.0"), ("", "82.0")])
def test_what_is_compiled_gets_the_setuptools_that_its_set_up_needs(lock, sources, first_line, version):
    for each in ("80.0", "82.0"):
        sources.wheel("setuptools", each)
    sources.sdist("mmcv", "2.2.0", setup=f"{first_line}\nfrom setuptools import setup\nsetup(name='mmcv')")
    assert lock(compiled=["mmcv"]).versions["setuptools"] == version


def test_each_package_of_a_namespace_is_added(project, sources):
    sources.wheel("protobuf", "5.0")
    sources.wheel("google-genai", "1.0")
    outcome = project({"train.py": "import google.protobuf\nfrom google import genai"})
    assert sorted(outcome.mends) == ["google-genai", "protobuf"]


@pytest.mark.parametrize(("code", "package"), [("import mmcv", "mmcv"), ("import mmcv, mmcv.runner", "mmcv-full")])
def test_a_module_that_only_the_old_mmcv_has_brings_that_one(project, sources, code, package):
    sources.sdist("mmcv", "2.2.0")
    sources.sdist("mmcv-full", "1.7.2")
    assert project({"requirements.txt": "torch", "train.py": code}).mends == [package]


def test_a_parts_readme_says_where_its_missing_module_comes_from_and_pins_nothing_else(project):
    readme = fenced("pip install torch==1.7.0 rare-tool==1.0 flask")
    outcome = project({"convert.py": "", "vision/README.md": readme, "vision/fit.py": "import rare_tool, torch"})
    assert sorted(outcome.mends) == ["rare-tool==1.0", "torch"]


@pytest.mark.parametrize(
    ("requirements", "torch"),
    [("torch\nmmcv-full==1.6.2", "2.4.1"), ("torch\nmmcv-full", "2.8.0"), ("torch==2.8.0\nmmcv-full==1.6.2", "2.8.0")],
)
def test_an_old_release_is_compiled_against_a_torch_of_its_time(project, sources, requirements, torch):
    for version, runtime in TORCHES.items():
        sources.wheel(
            "torch", version, runtime, day={"2.4.1": "2024-09-04", "2.8.0": "2025-08-06"}.get(version, "2026-01-01")
        )
    sources.sdist("mmcv-full", "1.6.2", day="2024-01-01")
    sources.sdist("mmcv-full", "1.7.0", day="2024-04-01")
    sources.publish_dates()
    assert project({"requirements.txt": requirements, "train.py": ""}, as_of="2025-09-01").versions["torch"] == torch


@pytest.mark.parametrize(("gpu", "mends"), [("A100", []), ("B200", ["torch._six"])])
def test_a_name_is_put_back_in_a_pinned_framework_only_if_nearest_has_moved_it(project, gpu, mends):
    files = {"requirements.txt": "torch==2.4.1", "train.py": "from torch._six import inf"}
    assert project(files, nearest=True, driver="570.86.15", gpu=[gpu]).mends == mends


def test_only_a_dropped_name_or_module_is_put_back_and_never_a_whole_package(catalog):
    names = ("jax", "jax.jit", "jax.tree_multimap", "jax.random.KeyArray", "torch._six")
    assert list(map(catalog.read(MODULES).aliased_in, names)) == [None, None, "jax", "jax.random", "torch._six"]


@pytest.fixture
def old_torch(sources, catalog):
    runtime = "nvidia-cuda-runtime-cu11==11.7.99"
    sources.wheel("torch", "1.13.1", runtime)
    build = next(each for each in admitted_builds(Request("torch", "==1.13.1"), catalog) if each.source == "pypi")
    for library in (runtime, *build.lacks):
        sources.wheel(*library.split("=="))


def test_a_bound_on_a_framework_takes_cuda_and_python_back_with_it(project, old_torch):
    files = {"train.py": "from torch._six import inf", "README.md": fenced("python train.py")}
    plan = project(files, as_of="2025-12-01").json["plan"]
    assert (plan["frameworks"], plan["cuda"]) == ({"torch": "1.13.1"}, "11.8")


LAUNCH = "python -m torch.distributed.launch --nproc_per_node=2"
TAKES_RANK = "parser.add_argument('--local_rank')"


@pytest.mark.parametrize(
    ("lines", "code", "is_old"),
    [
        ([f"{LAUNCH} train.py"], TAKES_RANK, True),
        ([f"{LAUNCH} train.py", "python train.py"], "import options", True),
        ([f"{LAUNCH} --use_env train.py"], TAKES_RANK, False),
        (["torchrun train.py"], TAKES_RANK, False),
        ([f"{LAUNCH} train.py"], "import options\nparser.add_argument('--local_rank', '--local-rank')", False),
        ([f"{LAUNCH} train.py"], f"{TAKES_RANK}\nparser.parse_known_args()", False),
    ],
)
def test_a_script_that_knows_only_the_old_launchers_option_gets_torch_1(project, old_torch, lines, code, is_old):
    files = {"train.py": f"import torch\n{code}", "options.py": TAKES_RANK, "README.md": fenced(*lines)}
    assert (project(files).versions["torch"] == "1.13.1") == is_old


@pytest.mark.parametrize(("marker", "mends"), [("", ["flask"]), ("; sys_platform == 'darwin'", [])])
def test_the_extras_within_the_one_that_the_readme_installs_are_taken(project, marker, mends):
    pyproject = PYPROJECT.replace("web =", f'all = ["toy[core]"], core = ["toy[all]", "toy[web]{marker}"], web =')
    files = {"pyproject.toml": pyproject, "toy/__init__.py": "", "README.md": fenced("pip install 'toy[all]'")}
    assert project(files).mends == mends


@pytest.mark.parametrize(
    ("words", "library"),
    [
        ("AttributeError: 'NoneType' object has no attribute 'eglQueryString'", "libEGL"),
        ("AttributeError: 'NoneType' object has no attribute 'glGetError'", "libOSMesa"),
        ('ImportError: Library "GLU" not found.', "libGLU"),
    ],
)
def test_a_library_is_known_by_an_error_that_does_not_name_its_file(catalog, words, library):
    assert [each.package for each in missing_system_libraries(KilnError("package-broken", words), catalog)] == [library]


def test_two_builds_of_tensorflow_are_of_the_release_that_a_package_needs(project, sources):
    for name, version in itertools.product(("tensorflow", "tensorflow-cpu"), ("2.19.0", "2.20.0")):
        sources.wheel(name, version)
    sources.wheel("text-ops", "1.0", "tensorflow<2.20")
    versions = project({"requirements.txt": "tensorflow-cpu\ntext-ops"}).versions
    assert versions["tensorflow"] == versions["tensorflow-cpu"] == "2.19.0"


def test_the_repositorys_own_package_comes_before_an_examples_pin_of_it(project):
    files = {
        "requirements.txt": "alpha",
        "train.py": "import tqdm",
        "framework/pyproject.toml": PYPROJECT.replace('"toy"', '"tqdm"'),
        "framework/py/tqdm/__init__.py": "",
        "examples/old/requirements.txt": "tqdm==1.0",
    }
    assert project(files).mends == ["tqdm @ ./framework"]
