"""What is built from source downloads nothing unasked, and has its kernels."""

import functools
import json

import pytest
from support.building import cudakiln, in_sif, write_spec
from support.loopback import serving
from support.package_sources import Quiet

from cudakiln.model.spec import Spec
from cudakiln.plan.planner import make_plan
from cudakiln.render.recipes import render_recipes

pytestmark = pytest.mark.image

ON_550 = {"driver": "550.54.15", "gpu": ["A100"]}


@pytest.fixture
def server(tmp_path):
    class Noting(Quiet):
        def log_request(self, *_):
            self.server.served.append(self.path)

    (tmp_path / "blob").write_text("prebuilt")
    with serving(functools.partial(Noting, directory=tmp_path)) as running:
        yield running


def test_a_build_s_downloads_are_refused_unless_the_spec_allows_them(small_build, catalog, tmp_path, server):
    plan = make_plan(Spec(pip=("six",), build_downloads=("Trusted.Ops",)), catalog)
    (tmp_path / "guard.sh").write_text(render_recipes(plan, catalog)["layers/source-build.sh"])
    host = server.url.removeprefix("http://")
    script = f"""export no_proxy=127.0.0.1; get='curl -fsS http://me:secret@{host}/blob?token=secret'
        sh /mnt/guard.sh /in/ops-1.0.tar.gz $get; echo "needs $?"
        sh /mnt/guard.sh /in/ops.tar.gz sh -c "$get || true"; echo "hopes $?"
        sh /mnt/guard.sh /in/trusted_ops-1.0.tar.gz $get; echo " allowed $?"
    """
    done = in_sif(small_build / "image.sif", "sh", "-c", script, flags=["--bind", f"{tmp_path}:/mnt"])
    assert (done.stdout, len(server.served)) == ("needs 1\nhopes 0\nprebuilt allowed 0\n", 1)
    assert f"The build of ops needs a download that is in no lock, from {host}." in done.stderr
    assert "was built without it" in done.stderr and "secret" not in done.stderr


def error_of(folder, **keys):
    done = cudakiln("build", "--spec", write_spec(folder, **keys), "--json", cwd=folder, check=False)
    return json.loads(done.stdout).get("error")


@pytest.mark.full
def test_a_package_that_needs_a_download_stops_the_build_and_names_the_key(tmp_path, server):
    (tmp_path / "ops").mkdir()
    (tmp_path / "ops/ops.py").touch()
    (tmp_path / "ops/setup.py").write_text(
        "import sys, urllib.request, setuptools\n"
        f"if sys.prefix.startswith(('/stack', '/mnt', '/extras')): urllib.request.urlopen('{server.url}/blob')\n"
        "setuptools.setup(name='ops', version='1.0', py_modules=['ops'])\n"
    )
    error = error_of(tmp_path, pip=["./ops"])
    assert (error["cause"], "build_downloads" in error["fix"], server.served) == ("unlocked-download", True, [])
    assert error_of(tmp_path, pip=["./ops"], build_downloads=["ops"]) is None and server.served


@pytest.mark.full
def test_a_real_extension_without_its_kernels_stops_the_build(tmp_path):
    compiled = [{"package": "causal-conv1d==1.5.2", "prebuilt": False}]
    variables = {"CAUSAL_CONV1D_SKIP_CUDA_BUILD": "TRUE"}
    error = error_of(tmp_path, frameworks=["torch==2.8.0"], compiled=compiled, variables=variables, **ON_550)
    assert (error["cause"], "causal-conv1d 1.5.2 has CUDA kernels" in error["message"]) == ("cpu-only-build", True)


@pytest.mark.full
def test_a_set_up_that_asks_torch_for_a_gpu_gets_its_kernels(tmp_path):
    (tmp_path / "ops").mkdir()
    (tmp_path / "ops/fill.cu").write_text(
        "#include <Python.h>\n__global__ void fill(int *a) { a[threadIdx.x] = 1; }\n"
        "void run(int *a) { fill<<<1, 32>>>(a); }\n"
        'static PyModuleDef module = {PyModuleDef_HEAD_INIT, "ops"};\n'
        "PyMODINIT_FUNC PyInit_ops() { return PyModule_Create(&module); }\n"
    )
    (tmp_path / "ops/setup.py").write_text(
        "import setuptools, torch\nfrom torch.utils.cpp_extension import BuildExtension, CUDAExtension\n"
        "has_gpu = torch.cuda.is_available() and torch.cuda.get_device_capability() == (8, 0)\n"
        "modules = [CUDAExtension('ops', ['fill.cu'])] if has_gpu else []\n"
        "setuptools.setup(name='ops', version='1.0', ext_modules=modules, cmdclass={'build_ext': BuildExtension})\n"
    )
    assert error_of(tmp_path, frameworks=["torch==2.8.0"], compiled=["./ops"], **ON_550) is None


@pytest.mark.full
def test_a_set_up_whose_kernels_were_deleted_gets_its_own_flag_for_that(tmp_path):
    (tmp_path / "fork").mkdir()
    (tmp_path / "fork/restorer.py").touch()
    (tmp_path / "fork/setup.py").write_text(
        "import setuptools, sys\nfrom torch.utils.cpp_extension import CUDAExtension\n"
        "modules = [] if '--no_cuda_ext' in sys.argv else [CUDAExtension('ops', ['gone.cu'])]\n"
        "sys.argv = [word for word in sys.argv if word != '--no_cuda_ext']\n"
        "setuptools.setup(name='restorer', version='1.0', py_modules=['restorer'], ext_modules=modules)\n"
    )
    assert error_of(tmp_path, frameworks=["torch==2.8.0"], compiled=["./fork"], **ON_550) is None
