"""The `project` check."""

import pytest

pytestmark = pytest.mark.slow

STOPS, OTHER = ["net.py", "train.py"], ["demo.py"]


@pytest.fixture
def check(smoke, install, no_gpu):
    install("lib", {"lib/__init__.py": "class Net: pass", "lib/inner.py": "size = 1", "lib/broken.py": "import gone"})
    install("crashing", {"crashing.py": "import ctypes; ctypes.string_at(0)"})
    install("driverless", {"driverless.py": "import ctypes; ctypes.CDLL('libcuda.so.1')"})

    def run(modules, **image):
        project = [{"module": module, "names": names} for module, names in modules.items()]
        return smoke("--json", "--only", "project", image={"project": project, **image}, **install.variables)["project"]

    return run


def test_what_no_command_needs_is_only_a_note(check):
    names = {"Net.anything": STOPS, "inner.size": STOPS, "inner.lost": OTHER}
    result = check({"crashing": {"": OTHER}, "absent": {"": OTHER}, "lib": names, "driverless": {"": STOPS}})
    assert result["status"] == "pass"
    assert [line.split(":")[0] for line in result["detail"].splitlines()[1:]] == [
        f"demo.py uses {name}" for name in ("lib.inner.lost", "crashing", "absent")
    ]


@pytest.mark.parametrize(
    ("module", "name", "error"),
    [
        ("absent", "Net", "No module named 'absent'"),
        ("lib", "Lost", "module 'lib' has no attribute 'Lost'"),
        ("lib", "broken", "No module named 'gone'"),
        ("crashing", "", "SIGSEGV"),
    ],
)
def test_what_a_command_needs_fails_and_says_how_to_excuse_it(check, module, name, error):
    result = check({module: {name: STOPS}})
    assert (result["status"], result["cause"]) == ("fail", "project-unmet")
    assert "train.py can't start" in result["detail"] and error in result["detail"]
    assert f"[project:{module}]" in result["fix"]


def test_with_an_older_lock_it_fails_only_if_no_command_can_start(check):
    assert check({"absent": {"": STOPS}}, project_commands=["train.py", "eval.py"])["status"] == "pass"
    assert check({"absent": {"": STOPS}}, project_commands=["train.py"])["status"] == "fail"


def test_a_crash_that_only_our_order_of_imports_causes_is_no_fault(check, install):
    install("touchy", {"touchy.py": "import os, sys\nif 'lib' in sys.modules: os.abort()"})
    result = check({"lib": {"Net": STOPS}, "touchy": {"": STOPS}, "absent": {"": OTHER}})
    assert result["status"] == "pass" and "touchy" not in result["detail"] and "absent" in result["detail"]
