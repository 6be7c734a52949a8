"""A pass is reused while all that the check used is unchanged, and never after."""

import json
import os
import subprocess
import sys

import pytest
from tiny_libraries import library, write

from cudakiln.build.verify.checking import untraced_steps
from cudakiln.model.spec import Spec
from cudakiln.smoke import reuse
from cudakiln.smoke.registry import Check
from cudakiln.smoke.reuse import Passes

USES_MUCH = """
import ctypes, importlib.metadata, importlib.util, os, shutil, subprocess, sys
import helper
importlib.util.find_spec("optional")
shutil.which("ccache")
importlib.metadata.entry_points(group="torch.backends")
ctypes.CDLL(os.path.join(os.path.dirname(__file__), "native/libnative.so"))
subprocess.run([sys.executable, "-c", "import in_worker"], check=True)
try:
    importlib.metadata.version("asked-about")
except ImportError:
    pass
"""
IMAGE = {"packages": [{"name": "main"}]}


@pytest.fixture
def check(smoke, install, tmp_path):
    install("main", {"main.py": USES_MUCH + "import copied"})
    install("helper", {"helper/__init__.py": "", "helper/data.txt": "1"})
    install("in-worker", {"in_worker.py": ""})
    install("native", {"native/version": "1"})
    library(install.site / "native/libnative.so")
    write(tmp_path / "app/copied.py", "")
    passes = write(tmp_path / "passes.json", json.dumps({"copied": [str(tmp_path / "app")]}))
    variables = install.variables | {"PYTHONPATH": f"{install.site}:{tmp_path}/app"}

    def run(image=IMAGE):
        return smoke("--json", "--only", "packages", "--reuse", passes, image=image, **variables)["packages"]

    assert run()["status"] == "pass"
    return run


@pytest.mark.slow
def test_an_unrelated_package_or_file_changes_nothing(check, install, tmp_path):
    install("unrelated", {"unrelated.py": "", "../../bin/unrelated": ""}, "[pytest11]\nunrelated = unrelated:main")
    write(tmp_path / "app/train.py", "")
    assert check()["reused"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "files", "entry_points"),
    [
        ("main", {"main.py": "# the same version, from another commit"}, ""),
        ("helper", {"helper/__init__.py": "", "helper/data.txt": "2"}, ""),
        ("in-worker", {"in_worker.py": "# changed"}, ""),
        ("native", {"native/version": "2"}, ""),
        ("optional", {"optional.py": ""}, ""),
        ("asked-about", {"other_name.py": ""}, ""),
        ("looked-for", {"../../bin/ccache": ""}, ""),
        ("hides-a-program", {"../../bin/ld": ""}, ""),
        ("starts-with-python", {"hook.pth": ""}, ""),
        ("plugin", {"plugin.py": ""}, "[torch.backends]\nplugin = plugin:load"),
        ("nvidia-cublas", {"nvidia/cublas/lib/libcublas.so.12": ""}, ""),
    ],
)
def test_a_package_that_the_check_could_have_met_runs_it_again(check, install, name, files, entry_points):
    install(name, files, entry_points)
    assert "reused" not in check()


@pytest.mark.slow
def test_a_changed_copied_module_or_probe_runs_it_again_and_a_failure_is_never_kept(check, tmp_path):
    assert check({"packages": [{"name": "main", "cpu": "1 / 0"}]})["status"] == "fail"
    write(tmp_path / "app/copied.py", "1 / 0")
    assert [check()["status"] for _ in range(2)] == ["fail", "fail"]
    write(tmp_path / "app/copied.py", "")
    assert check()["reused"]


def test_a_package_for_printing_reruns_a_quick_check_and_not_a_slow_one(tmp_path, install, monkeypatch):
    monkeypatch.setattr(sys, "path", [str(install.site)])
    file, checks = write(tmp_path / "passes.json", "{}"), [Check("quick", ""), Check("slow", "", slow=True)]
    passes = Passes(file)
    for each in checks:
        passes.keep(each, "it passed", write(tmp_path / "trace", "module:tabulate\nfile:/stack/bin/python"))
    passes.save()
    install("tabulate", {"tabulate.py": ""})
    assert [Passes(file).earlier(each) for each in checks] == [None, "it passed"]


@pytest.mark.parametrize(
    ("keys", "counted"),
    [
        ({"files": {"/opt/app": "."}, "commands": ("apt-get install -y jq",)}, set()),
        ({"files": {"/opt/app": "."}, "variables": {"PYTHONPATH": "/opt/app"}}, set()),
        ({"files": {"/usr/include/libaio.h": "empty"}}, {"files"}),
        ({"files": {"/opt/../usr/bin/gcc": "gcc"}}, {"files"}),
        ({"files": {"/opt/app/bin/nvcc": "nvcc"}, "variables": {"PATH": "/opt/app/bin"}}, {"files"}),
        ({"files": {"/opt/cufile.h": "cufile.h"}, "variables": {"CPATH": "/usr/include:/opt"}}, {"files"}),
        ({"files": {"/opt/app": "."}, "commands": ("ln -sf /opt/app/gcc /usr/local/bin",)}, {"files"}),
        ({"variables": {"LD_LIBRARY_PATH": "/extras/lib"}}, {"extras"}),
    ],
)
def test_a_step_counts_as_a_whole_where_a_check_could_use_it_unseen(keys, counted):
    always = {"system", "conda", "user", "a-later-step"}
    steps = [*always, "stack", "extras", "compiled", "files", "smoke"]
    assert set(untraced_steps(Spec(**keys), steps)) == always | counted


def test_the_tracer_answers_a_search_for_distributions_with_an_iterator(tmp_path):
    code = "import sys; print(next(sys.meta_path[0].find_distributions(), 'nothing'))"
    variables = os.environ | reuse.tracing_variables(tmp_path / "trace")
    assert subprocess.check_output([sys.executable, "-c", code], env=variables, text=True) == "nothing\n"
