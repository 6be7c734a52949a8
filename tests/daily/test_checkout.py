"""The checkout is what runs, in every layout, and `run` and a job see the same of the host."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from support.building import cudakiln, cudakiln_environment
from support.docker_daemon import daemon_address
from support.projects import SPEC, committed, edit, git, pyproject, write

pytestmark = pytest.mark.image

MODULE = """#include <Python.h>
static struct PyModuleDef module = {PyModuleDef_HEAD_INIT, "_fast", "from C"};
PyMODINIT_FUNC PyInit__fast(void) { return PyModule_Create(&module); }
int answer(void) { return 42; }
"""
NATIVE_SETUP = """from setuptools import Extension, setup
open("code/generated.py", "w").write("MADE = 'by the build'")
setup(packages=["native"], package_dir={"native": "code"}, ext_modules=[Extension("native._fast", ["fast.c"])])
"""
BY_PATH = """import ctypes, pathlib
VALUE = 1
def answer():
    return ctypes.CDLL(next(pathlib.Path(__file__).resolve().parent.glob("_fast*.so"))).answer()
"""
MEMBERS = """dependencies = ["flat", "native", "space-a", "space-b", "loose"]
[project.scripts]
lab-rate = "lab.cli:main"
[tool.uv.workspace]
members = ["members/*"]
[tool.uv.sources]
flat = {workspace = true}
native = {workspace = true}
space-a = {workspace = true}
space-b = {workspace = true}
loose = {path = "loose"}
"""
SPACE = '[tool.hatch.build.targets.wheel]\npackages = ["src/space"]\n'
FILES = {
    "pyproject.toml": pyproject("lab", MEMBERS),
    "src/lab/__init__.py": "VALUE = 1\n",
    "src/lab/cli.py": "def main():\n    print('script', 1)\n",
    "src/lab/old.py": "",
    "src/lab/parts/__init__.py": "",
    "src/lone.py": "VALUE = 1\n",
    "src/gone/__init__.py": "",
    "members/flat/pyproject.toml": pyproject("flat", backend="hatchling"),
    "members/flat/flat/__init__.py": "VALUE = 1\n",
    "members/flat/flat/table.txt": "1",
    "members/native/pyproject.toml": pyproject("native"),
    "members/native/setup.py": NATIVE_SETUP,
    "members/native/fast.c": MODULE,
    "members/native/code/__init__.py": BY_PATH,
    # As installed, it has no code. Its makers only ever ran `pip install -e`.
    "loose/setup.py": "from setuptools import setup\nsetup(name='loose', py_modules=['in_place'])\n",
    "loose/in_place/model.py": "RATE = 1\n",
    "members/a/pyproject.toml": pyproject("space-a", SPACE, "hatchling"),
    "members/a/src/space/a.py": "VALUE = 1\n",
    "members/b/pyproject.toml": pyproject("space-b", SPACE, "hatchling"),
    "members/b/src/space/b/__init__.py": "VALUE = 1\n",
}
EDITED = [name for name, text in FILES.items() if "VALUE = 1" in text]
VALUES = "import lab, lone, flat, native, space.a, space.b; print(*(each.VALUE for each in (lab, lone, flat, native, space.a, space.b)))"  # noqa: E501


@pytest.fixture(scope="module", params=["apptainer", pytest.param("docker", marks=pytest.mark.full)])
def lab(request, tmp_path_factory):
    """Built by its first `run`, and then edited everywhere."""
    folder = tmp_path_factory.mktemp("daily") / "my lab"
    spec = f"{SPEC}engine: {request.param}\nvariables: {{XLA_FLAGS: --ours, TORCH_CUDA_ARCH_LIST: '8.0'}}\n"
    committed(write(folder, FILES | {"cudakiln.yaml": spec}))
    with pytest.MonkeyPatch.context() as patch:
        if request.param == "docker":
            patch.setenv("DOCKER_HOST", daemon_address())
        first = cudakiln("run", "python", "-c", VALUES, cwd=folder)
        assert first.stdout == "1 1 1 1 1 1\n" and "has no image yet" in first.stderr
        for name in EDITED:
            edit(folder / name, "VALUE = 1", "VALUE = 2")
        edit(folder / "src/lab/cli.py", "1", "2")
        write(folder, {"src/lab/parts/new.py": "", "src/fresh/__init__.py": "", "members/flat/flat/table.txt": "2"})
        (folder / "src/lab/old.py").unlink()
        shutil.rmtree(folder / "src/gone")
        yield folder


def python(folder, code, *flags, **variables):
    done = cudakiln("run", *flags, "--", "python", "-c", code, cwd=folder, **variables)
    assert "Building" not in done.stderr
    return done.stdout.strip()


def only_sif(lab):
    if not (lab / "images/lab").exists():
        pytest.skip("a job needs a SIF")


def test_each_layout_runs_as_it_is_now(lab):
    assert python(lab / "members", VALUES) == "2 2 2 2 2 2"
    assert cudakiln("run", "lab-rate", cwd=lab).stdout == "script 2\n"
    assert python(lab, "from importlib.resources import files; print((files('flat') / 'table.txt').read_text())") == "2"


def test_new_modules_are_there_and_deleted_ones_are_not(lab):
    names = ["lab.parts.new", "fresh", "lab.old", "gone", "members"]
    code = f"from importlib.util import find_spec; print([name for name in {names} if find_spec(name)])"
    assert python(lab / "src/lab/parts", code) == "['lab.parts.new', 'fresh']"
    assert python(lab / "src/lab/parts", code, "--image-code") == "['lab.old', 'gone']"


def test_a_package_that_works_only_in_place_runs_from_the_checkout_and_from_the_image(lab):
    edit(lab / "loose/in_place/model.py", "1", "2")
    code = "from in_place.model import RATE; print(RATE)"
    assert (python(lab, code), python(lab, code, "--image-code")) == ("2", "1")


def test_what_was_built_comes_from_the_image(lab):
    # As `build_ext --inplace` on the host would leave it.
    stray = lab / "members/native/code/_fast.abi3.so"
    stray.write_text("for another Python")
    code = "import native._fast, native.generated; print(native._fast.__doc__, native.generated.MADE)"
    assert python(lab, code) == "from C by the build"
    stray.unlink()
    assert python(lab, "import native; print(native.answer())") == "42"


def test_child_processes_run_the_checkout_too(lab):
    code = f"""if True:
        import subprocess, sys
        subprocess.run([sys.executable, "-I", "-c", {VALUES!r}])
        subprocess.run([sys.executable, "-c", {VALUES!r}], env={{}}, cwd="/")"""
    assert python(lab, code).splitlines() == ["2 2 2 2 2 2"] * 2


def test_the_image_keeps_its_own_copy(lab):
    assert python(lab, VALUES, "--image-code") == "1 1 1 1 1 1"
    link = next(each for each in (lab / "images").iterdir() if each.is_symlink())
    assert python(lab, VALUES, link.resolve().name) == "1 1 1 1 1 1"
    assert python(lab.parent, VALUES, link) == "2 2 2 2 2 2"


def test_git_sees_nothing_of_ours(lab):
    assert not [line for line in git(lab, "status", "--porcelain").splitlines() if "images" in line or ".so" in line]


def test_an_editor_has_one_python(lab):
    words = [lab / ".cudakiln/bin/python", "-c", VALUES]
    done = subprocess.run(words, cwd="/", env=cudakiln_environment(), capture_output=True, text=True)
    assert done.stdout == "2 2 2 2 2 2\n", done.stderr


SEEN = """import json, os, lab
seen = {name: os.environ.get(name) for name in "XLA_FLAGS PYTHONPATH TRITON_CACHE_DIR TORCH_CUDA_ARCH_LIST A B".split()}
seen["extensions"] = os.path.dirname(os.environ["TORCH_EXTENSIONS_DIR"])
for place in ("../data", os.environ["HF_HOME"], "/shared", "/nvme"):
    open(place + "/seen", "a").write("x")
print("seen", json.dumps(seen | {"value": lab.VALUE}))
"""


@pytest.mark.parametrize("way", ["run", "job"])
def test_run_and_a_job_get_the_same_of_the_host(lab, tmp_path, request, way):
    places = {name: tmp_path / name for name in ("disk", "hf", "shared", "local")}
    for name in ("disk", "shared", "local"):
        places[name].mkdir()
    spec = (lab / "cudakiln.yaml").read_text()
    write(lab, {"jobs/seen.py": SEEN, "cudakiln.yaml": f"{spec}binds: [{places['shared']}:/shared]\n"})
    request.addfinalizer(lambda: write(lab, {"cudakiln.yaml": spec}))
    (lab / "data").unlink(missing_ok=True)
    (lab / "data").symlink_to(places["disk"])
    # As on a cluster, where the engine binds neither the scratch disk nor the project.
    host = {"APPTAINER_NO_MOUNT": "tmp", "HF_HOME": str(places["hf"]), "SLURM_TMPDIR": str(places["local"])}
    host |= {"XLA_FLAGS": "--mine --xla_gpu_cuda_data_dir=/host", "PYTHONPATH": f"/usr/lib:{lab}/jobs", "B": "b"}
    host |= {"TRITON_CACHE_DIR": f"{tmp_path}/triton", "TORCH_EXTENSIONS_DIR": f"{tmp_path}/built"}
    host |= {"TORCH_CUDA_ARCH_LIST": "9.0"}
    flags = ["--bind", "node-scratch:/nvme", "--env", "A=$(a) 'b'", "--env", "B"]
    builds = os.listdir(lab / "images/.builds")
    if way == "run":
        output = cudakiln("run", *flags, "python", "seen.py", cwd=lab / "jobs", **host).stdout
    else:
        only_sif(lab)
        cluster = request.getfixturevalue("slurm")
        script = cluster.job_script(lab / "jobs", *flags, "--gpus-per-node=0", "--command=python seen.py")
        # What counts is the environment in which it starts.
        host["LOCAL_SCRATCH"] = host.pop("SLURM_TMPDIR")
        output = cluster.batch(script, env=os.environ | host).output
    assert "seen {" in output, output
    assert json.loads(output.rpartition("seen ")[2]) == {
        "XLA_FLAGS": "--ours --mine ",
        "PYTHONPATH": f"{lab}/jobs",
        "TRITON_CACHE_DIR": f"{tmp_path}/triton",
        "TORCH_CUDA_ARCH_LIST": "9.0",
        "A": "$(a) 'b'",
        "B": "b",
        "extensions": f"{tmp_path}/built",
        "value": 2,
    }
    assert all((place / "seen").read_text() == "x" for place in places.values())
    # The image does not depend on `binds`.
    assert {name for name in os.listdir(lab / "images/.builds") if name.startswith("lab")} <= set(builds)


@pytest.mark.full
def test_a_kernel_and_a_module_run_the_checkout(lab, tmp_path):
    only_sif(lab)
    files = json.loads(cudakiln("job", "--format=module", f"--prefix={tmp_path}", "--json", cwd=lab).stdout)["files"]
    wrapper = next(file for file in files if file.endswith("/python"))
    assert subprocess.run([wrapper, "-c", VALUES], cwd="/", capture_output=True, text=True).stdout == "2 2 2 2 2 2\n"
    argv = json.loads(cudakiln("job", "--format=jupyter", cwd=lab).stdout)["argv"]
    write(tmp_path, {"ipykernel_launcher.py": VALUES, "connection": ""})
    started = subprocess.run([*argv[:-1], tmp_path / "connection"], cwd=tmp_path, capture_output=True, text=True)
    assert started.stdout == "2 2 2 2 2 2\n", started.stderr


@pytest.mark.full
def test_a_venv_never_hides_a_later_images_package_in_silence(lab, tmp_path):
    venv = tmp_path / "env"
    assert python(lab, VALUES, "--venv", venv) == "2 2 2 2 2 2"
    (site,) = venv.glob("lib/*/site-packages")
    write(site, {"flat-0.5.dist-info/METADATA": "Name: flat\nVersion: 0.5\n", "flat-0.5.dist-info/RECORD": ""})
    # Installed over this very image, it is the user's choice.
    assert cudakiln("run", "--venv", venv, "true", cwd=lab).stderr == ""
    edit(venv / "cudakiln-image.txt", " flat-1 ", " ")
    refused = cudakiln("run", "--venv", venv, "true", cwd=lab, check=False)
    assert refused.returncode == 2 and "flat-0.5 in" in refused.stderr and "hides flat-1," in refused.stderr
    assert "pip uninstall -y flat" in refused.stderr
    cudakiln("run", "--venv", venv, "pip", "--version", cwd=lab)
    shutil.rmtree(Path(site, "flat-0.5.dist-info"))
    assert cudakiln("run", "--venv", venv, "true", cwd=lab).stderr == ""
