"""From a clone with a poor requirements file to its script running."""

import json
import shutil
import zipfile

import pytest
from support.building import cudakiln, write_spec
from support.checkouts import checkout
from support.projects import write

pytestmark = pytest.mark.image

TRAIN = "import careless, yaml\nprint(yaml.__version__, careless.six.__version__)\n"


# It imports six, and does not ask for it. Python 3.11 refuses its dataclass.
CARELESS = """
import dataclasses, six
@dataclasses.dataclass
class Inner: pass
@dataclasses.dataclass
class Settings:
    inner: Inner = Inner()
"""


def careless_wheel(folder, code="import six", name="careless"):
    info = f"{name}-1.0.dist-info"
    with zipfile.ZipFile(folder / f"{name}-1.0-py3-none-any.whl", "w") as wheel:
        wheel.writestr(f"{name}.py", code)
        wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{info}/RECORD", f"{name}.py,,\n")


def test_a_first_build_mends_the_lock_and_a_later_one_names_what_is_missing(small_build, tmp_path):
    careless_wheel(tmp_path)
    files = {"requirements.txt": f"-f {tmp_path}\ncareless", "train.py": TRAIN, "README.md": "    python train.py"}
    project = checkout(tmp_path / "project", files | {"demo.py": "import unheard_of"}, "2024-01-15")
    keys = {"version": 3, "env": ".", "python": "3.12"}
    write_spec(project, "cudakiln.yaml", **keys)
    built = cudakiln("build", cwd=project).stderr
    assert "Took six" in built and "note: demo.py uses unheard_of" in built
    assert cudakiln("run", "--", "python", "train.py", cwd=project).stdout == "6.0.1 1.16.0\n"

    (project / "train.py").write_text(f"import rare_simulator\n{TRAIN}")
    failed = cudakiln("build", cwd=project, check=False)
    assert failed.returncode == 1 and "train.py can't start" in failed.stderr
    write_spec(project, "cudakiln.yaml", **keys, skip_checks=["project:rare_simulator"])
    assert "project" in cudakiln("build", cwd=project).stderr.partition("Passed:")[2].splitlines()[0]


@pytest.mark.full
def test_a_package_that_a_later_python_refuses_gets_an_earlier_one(small_build, tmp_path):
    careless_wheel(tmp_path, CARELESS)
    files = {"requirements.txt": f"-f {tmp_path}\ncareless", "train.py": TRAIN}
    project = checkout(tmp_path / "project", files, "2024-12-15")
    write_spec(project, "cudakiln.yaml", version=3, env=".")
    assert "Took python<3.11" in cudakiln("build", cwd=project).stderr
    assert cudakiln("run", "--", "python", "train.py", cwd=project).stdout == "6.0.2 1.17.0\n"


@pytest.mark.full
def test_a_package_gets_the_system_library_that_it_loads(small_build, tmp_path):
    careless_wheel(tmp_path, "import ctypes; ctypes.CDLL('libXrender.so.1')")
    write_spec(tmp_path, "cudakiln.yaml", version=3, pip=["careless"], find_links=[str(tmp_path)])
    cudakiln("lock", cwd=tmp_path)
    assert "Took libXrender" in cudakiln("build", cwd=tmp_path).stderr
    assert "is up to date" in cudakiln("build", "--locked", cwd=tmp_path).stderr
    cudakiln("run", "python", "-c", "import careless", cwd=tmp_path)


@pytest.mark.full
@pytest.mark.parametrize(("broken", "builds"), [("plot.py", True), ("train.py", False)])
def test_a_first_build_goes_on_only_without_one_of_many_side_commands(small_build, tmp_path, broken, builds):
    scripts = dict.fromkeys(("demo.py", "train.py", "score.py", "plot.py"), "import yaml")
    readme = "".join(f"    python {name}\n" for name in scripts)
    project = checkout(tmp_path / "project", scripts | {broken: "import unheard_of", "README.md": readme})
    write_spec(project, "cudakiln.yaml", version=3, env=".", python="3.12")
    built = cudakiln("build", cwd=project, check=False)
    assert (built.returncode == 0, "Excused project:plot.py" in built.stderr) == (builds, builds)
    assert f"{broken} uses unheard_of" in built.stderr.rpartition("Looking for a lock")[2]
    (project / "score.py").write_text("import also_unheard_of")
    assert cudakiln("build", cwd=project, check=False).returncode == 1


@pytest.mark.full
def test_a_project_that_shows_no_command_is_mended_by_its_notes_and_builds_where_none_helps(small_build, tmp_path):
    careless_wheel(
        tmp_path, "def __getattr__(name):\n    if name != 'late': raise AttributeError(name)\n    import six"
    )
    files = {"requirements.txt": f"-f {tmp_path}\ncareless", "train.py": "from careless import late"}
    project = checkout(tmp_path / "project", files | {"demo.py": "import unheard_of"}, "2024-01-15")
    write_spec(project, "cudakiln.yaml", version=3, env=".", python="3.12")
    built = cudakiln("build", cwd=project).stderr
    assert "Took six" in built and "note: demo.py uses unheard_of" in built
    cudakiln("run", "python", "train.py", cwd=project)


@pytest.mark.full
@pytest.mark.parametrize(
    ("others", "code", "readme", "builds"),
    [(40, "", "", True), (40, "import careless", "", False), (2, "", "", False), (2, "", "    python train.py", True)],
)
def test_only_an_idle_package_may_be_broken(small_build, tmp_path, others, code, readme, builds):
    names = [f"other{number}" for number in range(others)]
    for name in names:
        careless_wheel(tmp_path, "", name)
    careless_wheel(tmp_path, "raise OSError('no display')")
    files = {"requirements.txt": "\n".join([f"-f {tmp_path}", "careless", *names]), "README.md": readme}
    project = checkout(tmp_path / "project", files | {"train.py": f"import other0\ndef later():\n    {code or 'pass'}"})
    write_spec(project, "cudakiln.yaml", version=3, env=".", python="3.12")
    built = cudakiln("build", cwd=project, check=False)
    assert (built.returncode == 0, "Excused packages:careless" in built.stderr) == (builds, builds)


@pytest.mark.full
def test_an_idle_package_may_be_broken_in_the_version_that_was_tested(small_build, tmp_path):
    careless_wheel(tmp_path, "raise OSError('no display')")
    project = checkout(tmp_path / "project", {"requirements.txt": f"-f {tmp_path}\ncareless", "train.py": "import six"})
    write_spec(project, "cudakiln.yaml", version=3, env=".", python="3.12", prefer=["careless==1.0"])
    assert "Excused packages:careless" in cudakiln("build", cwd=project).stderr


@pytest.mark.full
@pytest.mark.parametrize("command", ["python train.py", ""])
def test_a_package_that_was_added_for_a_side_script_and_breaks_the_build_goes_again(small_build, tmp_path, command):
    careless_wheel(tmp_path, "raise OSError('no display')")
    readme = f"    pip install careless\n    {command}"
    files = {"requirements.txt": f"-f {tmp_path}\nsix", "README.md": readme, "train.py": "import six"}
    project = checkout(tmp_path / "project", files | {"bin/plot": "#!/usr/bin/env python\nimport careless"})
    write_spec(project, "cudakiln.yaml", version=3, env=".", python="3.12")
    assert "Excused project:careless" in cudakiln("build", cwd=project).stderr
    assert "careless-1.0" not in (project / "cudakiln.lock.yaml").read_text()


@pytest.mark.full
def test_a_folder_that_the_set_up_leaves_out_is_not_taken_from_pypi(small_build, tmp_path):
    setup = "from setuptools import setup\nsetup(name='toy', version='1', packages=['toy'])"
    files = {"setup.py": setup, "toy/__init__.py": "import tqdm", "tqdm/__init__.py": "own = True"}
    project = checkout(tmp_path / "project", files | {"train.py": "import toy", "README.md": "    python train.py"})
    write_spec(project, "cudakiln.yaml", version=3, env=".", python="3.12")
    built = cudakiln("build", cwd=project).stderr
    assert "Excused packages:toy" in built and "Took tqdm" not in built
    cudakiln("run", "python", "train.py", cwd=project)


@pytest.mark.full
def test_a_source_package_gets_the_program_that_its_build_runs(small_build, tmp_path):
    setup = """from setuptools import Extension, setup
setup(name="twice", version="1", ext_modules=[Extension("_twice", ["twice.i"])])"""
    interface = "%module twice\n%inline %{\nint twice(int number) { return 2 * number; }\n%}\n"
    write(tmp_path / "twice", {"setup.py": setup, "twice.i": interface, "unused.c": ""})
    write_spec(tmp_path, "cudakiln.yaml", version=3, pip=["./twice"])
    assert "Took swig" in cudakiln("build", cwd=tmp_path).stderr
    assert cudakiln("run", "python", "-c", "import _twice; print(_twice.twice(21))", cwd=tmp_path).stdout == "42\n"


def test_a_git_source_whose_set_up_imports_pkg_resources_locks(tmp_path):
    setup = """import pkg_resources, setuptools
needs = [str(each) for each in pkg_resources.parse_requirements(open("needs.txt"))]
setuptools.setup(name="old-style", version="1", py_modules=[], install_requires=needs)"""
    source = checkout(tmp_path / "old-style", {"setup.py": setup, "needs.txt": "six"}, "2022-01-15")
    write_spec(tmp_path, "cudakiln.yaml", version=3, pip=[f"old-style @ git+file://{source}"])
    assert "six" in {each["name"] for each in json.loads(cudakiln("lock", "--json", cwd=tmp_path).stdout)["packages"]}


OLD_SET_UP = """
import numpy
from Cython.Build import cythonize
from setuptools import setup
setup(name="old-code", version="1", install_requires=["num" + "py"], ext_modules=cythonize("quick.pyx"),
      include_dirs=[numpy.get_include()])
"""


@pytest.mark.full
def test_a_source_gets_the_tools_that_its_set_up_takes_for_granted(small_build, tmp_path):
    pyx = "cimport numpy\ndef length(numpy.ndarray values): return values.shape[0]\n"
    source = checkout(tmp_path / "old-code", {"setup.py": OLD_SET_UP, "quick.pyx": pyx}, "2024-01-01")
    write_spec(tmp_path, "cudakiln.yaml", version=3, pip=[f"git+file://{source}"], as_of="2024-01-15", python="3.12")
    cudakiln("build", cwd=tmp_path)
    program = "import numpy, quick; print(quick.length(numpy.ones(3)))"
    assert cudakiln("run", "--", "python", "-c", program, cwd=tmp_path).stdout == "3\n"


@pytest.mark.full
@pytest.mark.parametrize("six", [{}, {"torch/_six.py": "inf = 'its own'"}])
def test_a_name_that_only_stood_for_another_is_put_back_and_no_pin_moves(small_build, tmp_path, six):
    careless_wheel(tmp_path, "from torch._six import container_abcs, string_classes, inf")
    with zipfile.ZipFile(tmp_path / "careless-1.0-py3-none-any.whl", "a") as wheel:
        for name, code in {"torch/__init__.py": "", **six}.items():
            wheel.writestr(name, code)
    train = "import careless as it\nprint(it.container_abcs.Sized.__name__, isinstance(b'', it.string_classes), it.inf)"
    files = {"requirements.txt": f"-f {tmp_path}\ncareless==1.0", "train.py": train, "README.md": "    python train.py"}
    project = checkout(tmp_path / "project", files, "2024-01-15")
    write_spec(project, "cudakiln.yaml", version=3, env=".")
    assert "Put back old names in torch._six" in cudakiln("build", cwd=project).stderr
    assert "is up to date" in cudakiln("build", "--locked", cwd=project).stderr
    assert cudakiln("run", "python", "train.py", cwd=project).stdout == f"Sized True {'its own' if six else 'inf'}\n"


def test_a_script_in_a_folder_finds_the_modules_at_the_top_and_they_hide_no_package(small_build, tmp_path):
    script = "import six, shapes\nfrom layers.plain import WIDTH\nprint(shapes.DEPTH * WIDTH, hasattr(six, 'PY3'))"
    own = {"shapes.py": "DEPTH = 2", "layers/plain.py": "WIDTH = 3", "six.py": "", "tools/go.py": script}
    project = checkout(tmp_path / "project", own | {"requirements.txt": "six", "README.md": "    python tools/go.py"})
    write_spec(project, "cudakiln.yaml", version=3, env=".", python="3.12")
    assert cudakiln("run", "python", "tools/go.py", cwd=project).stdout == "6 True\n"
    (project / "shapes.py").write_text("DEPTH = 5")
    assert cudakiln("run", "python", "tools/go.py", cwd=project).stdout == "15 True\n"


@pytest.mark.full
def test_a_source_package_gets_the_header_that_it_includes(small_build, tmp_path):
    write_spec(tmp_path, "cudakiln.yaml", version=3, pip=["pyaudio==0.2.14"])
    assert "Took portaudio" in cudakiln("build", cwd=tmp_path).stderr
    shown = cudakiln("run", "python", "-c", "import pyaudio; print(pyaudio.get_portaudio_version_text())", cwd=tmp_path)
    assert shown.stdout.startswith("PortAudio V19")


@pytest.mark.full
def test_an_idle_source_is_left_out_however_much_its_build_prints(small_build, tmp_path):
    setup = "import os, sys\nif os.path.isdir('/stack'):\n    print('line\\n' * 200, file=sys.stderr); sys.exit(1)\n"
    setup += "from setuptools import setup\nsetup(name='wordy_kiln_toy', version='1')"
    write(tmp_path / "tree/wordy_kiln_toy-1", {"setup.py": setup})
    shutil.make_archive(tmp_path / "wordy_kiln_toy-1", "gztar", tmp_path / "tree")
    files = {"requirements.txt": f"-f {tmp_path}\nwordy_kiln_toy\nsix", "train.py": "import six"}
    project = checkout(tmp_path / "project", files)
    write_spec(project, "cudakiln.yaml", version=3, env=".", python="3.12")
    assert "Left out wordy" in cudakiln("build", cwd=project).stderr


@pytest.mark.full
def test_an_inner_package_may_import_a_module_from_the_projects_top(small_build, tmp_path):
    setup = "from setuptools import setup\nsetup(name='pyyaml', version='1', packages=['yaml'])"
    files = {"copy/setup.py": setup, "copy/yaml/__init__.py": "from settings import SIZE", "settings.py": "SIZE = 7"}
    files |= {"train.py": "import yaml; print(yaml.SIZE)", "README.md": "    pip install ./copy\n    python train.py"}
    project = checkout(tmp_path / "project", files)
    write_spec(project, "cudakiln.yaml", version=3, env=".", python="3.12")
    assert "project:yaml: it imports the project's settings" in cudakiln("build", cwd=project).stderr
    assert cudakiln("run", "python", "train.py", cwd=project).stdout == "7\n"


@pytest.mark.full
@pytest.mark.parametrize(("broken", "builds"), [("fit", False), ("plot", True)])
def test_of_many_console_scripts_only_the_first_must_start(small_build, tmp_path, broken, builds):
    names = ("fit", "score", "plot")
    scripts = {"console_scripts": [f"toy-{name} = toy.{name}:go" for name in names]}
    setup = f"from setuptools import setup\nsetup(name='toy', packages=['toy'], entry_points={scripts})"
    files = {f"toy/{name}.py": f"import {'unheard_of' if name == broken else 'six'}" for name in names}
    project = checkout(tmp_path / "project", files | {"setup.py": setup, "toy/__init__.py": ""})
    write_spec(project, "cudakiln.yaml", version=3, env=".", python="3.12")
    built = cudakiln("build", cwd=project, check=False)
    assert (built.returncode == 0, "Excused project:toy-plot" in built.stderr) == (builds, builds)


@pytest.mark.full
def test_numpys_old_names_are_put_back_where_python_is_too_new_for_them(small_build, tmp_path):
    train = "import numpy as np\nkind = np.ones(2, np.float).dtype\nprint(np.__version__[0], kind, np.Inf)"
    files = {"requirements.txt": "numpy>=2", "train.py": train, "README.md": "    python train.py"}
    project = checkout(tmp_path / "project", files, "2024-12-15")
    write_spec(project, "cudakiln.yaml", version=3, env=".", python="3.12")
    cudakiln("build", cwd=project)
    ran = cudakiln("run", "python", "-W", "error", "train.py", cwd=project)
    assert ran.stdout == "2 float64 inf\n"
