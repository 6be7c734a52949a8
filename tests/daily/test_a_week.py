"""One project with a CUDA extension, from its first run to a colleague's clone."""

import json
import os
import pwd
import subprocess

import pytest
from support.borrowing import PORTABLE, borrow
from support.building import cudakiln, need
from support.projects import SPEC, committed, edit, git, pyproject, write

pytestmark = [pytest.mark.image, pytest.mark.full]

# The same function runs in the kernel and, where there is no GPU, on the host.
KERNEL = """#include <Python.h>
__host__ __device__ long scale(long x) { return 2 * x; }
__global__ void scale_all(long* values) { values[threadIdx.x] = scale(values[threadIdx.x]); }
static PyObject* call(PyObject*, PyObject* x) { return PyLong_FromLong(scale(PyLong_AsLong(x))); }
static PyMethodDef methods[] = {{"scale", call, METH_O, ""}, {}};
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "_kernel", "", -1, methods};
PyMODINIT_FUNC PyInit__kernel() { return PyModule_Create(&module); }
"""
SETUP = """import os, subprocess, sysconfig
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

class WithNvcc(build_ext):
    def build_extension(self, extension):
        path = self.get_ext_fullpath(extension.name)
        os.makedirs(os.path.dirname(path), exist_ok=True)
        flags = ["-arch=sm_80", "--shared", "-Xcompiler=-fPIC", "-I", sysconfig.get_path("include")]
        subprocess.run(["nvcc", *flags, *extension.sources, "-o", path], check=True)

setup(ext_modules=[Extension("lab._kernel", ["csrc/kernel.cu"])], cmdclass={"build_ext": WithNvcc})
"""
TRAIN = "import six, lab, lab._kernel\nprint('result', lab.LR, lab._kernel.scale(10), six.__version__)\n"


def test_a_week(public_folder, from_wheel, slurm, tmp_path):
    need(os.geteuid() == 0, "a second user needs root")
    lab, mine = public_folder / "week/lab", {"CUDAKILN_CONFIG_DIR": tmp_path / "config"}
    files = {"pyproject.toml": pyproject("lab", 'dependencies = ["six==1.16.0"]\n'), "setup.py": SETUP}
    write(lab, files | {"csrc/kernel.cu": KERNEL, "src/lab/__init__.py": "LR = 0.1\n", "train.py": TRAIN})
    write(tmp_path, {"north.yaml": "version: 1\ndriver: 550.54.15\ngpus: [A100]\n"})
    cudakiln("target", tmp_path / "north.yaml", "--save=north", cwd=lab, **mine)
    small = ["--base=debian12", "--cuda=12.8", "--frameworks=none", "--toolkit=minimal"]
    cudakiln("init", "--target=north", *small, cwd=committed(lab), **mine)

    def train(*flags, builds=False, **variables):
        before = os.path.realpath(lab / "images/lab")
        done = cudakiln("run", *flags, "--", "python", "train.py", cwd=lab, **mine, **variables)
        assert ("Building" in done.stderr) == builds == (os.path.realpath(lab / "images/lab") != before), done.stderr
        return done

    assert train(builds=True).stdout == "result 0.1 20 1.16.0\n"
    lock = (lab / "cudakiln.lock.yaml").read_text()

    edit(lab / "src/lab/__init__.py", "0.1", "0.0003")
    assert train().stdout == "result 0.0003 20 1.16.0\n"

    write(lab, {"src/lab/rates.py": "LR = 0.5\n", "src/lab/__init__.py": "from lab.rates import LR\n"})
    committed(lab)
    assert train().stdout == "result 0.5 20 1.16.0\n"
    assert (lab / "cudakiln.lock.yaml").read_text() == lock

    edit(lab / "pyproject.toml", "1.16.0", "1.17.0")
    for held in (train("--no-build"), train("lab"), train(SLURM_JOB_ID=1)):
        assert held.stdout == "result 0.5 20 1.16.0\n" and "lab is stale: pyproject.toml" in held.stderr
    assert train(builds=True).stdout == "result 0.5 20 1.17.0\n"
    lock = (lab / "cudakiln.lock.yaml").read_text()
    script = slurm.job_script(lab, "--gpus-per-node=0", "--command=python train.py", **mine)

    edit(lab / "csrc/kernel.cu", "2 * x", "3 * x")
    assert "is stale. Changed since its build: csrc/kernel.cu" in slurm.batch(script).output
    assert train(builds=True).stdout == "result 0.5 30 1.17.0\n"

    cudakiln("rollback", "lab", cwd=lab)
    assert train().stdout == "result 0.5 20 1.17.0\n"
    cudakiln("build", cwd=lab, **mine)
    write(lab, {"runs/1/model.safetensors": "weights", "slurm-1.out": "loss", "src/lab/last.ckpt": "weights"})
    assert train().stdout == "result 0.5 30 1.17.0\n"
    assert not json.loads(cudakiln("build", "--json", cwd=lab, **mine).stdout)["built"]

    edit(lab / "src/lab/rates.py", "0.5", "0.25")
    job = slurm.batch(script)
    assert "result 0.25 30 1.17.0" in job.output and "stale" not in job.output
    assert train("--image-code").stdout == "result 0.5 30 1.17.0\n"
    cudakiln("push", "lab", tmp_path / "lab.sif", cwd=lab, **mine)
    assert train(tmp_path / "lab.sif").stdout == "result 0.25 30 1.17.0\n"
    assert (lab / "cudakiln.lock.yaml").read_text() == lock

    git(lab, "add", "--update")
    git(lab, "commit", "-qm", "week")
    assert "images/" not in git(lab, "ls-files") + git(lab, "status", "--porcelain")
    assert as_a_colleague(lab, from_wheel) == "result 0.25 30 1.17.0\n"


def as_a_colleague(lab, programs):
    user, home = pwd.getpwnam("nobody"), lab.parent / "colleague"
    git(lab.parent, "clone", "-q", lab, home / "clone")
    borrow(home / ".cache/cudakiln", ["base", *PORTABLE], copy=True)
    subprocess.run(["chown", "-R", f"{user.pw_uid}:{user.pw_gid}", home], check=True)
    variables = {name: value for name, value in os.environ.items() if "SSL_CERT" in name or "_proxy" in name.lower()}
    variables |= {"HOME": str(home), "PATH": f"{programs}:/usr/bin:/bin"}
    variables |= {name: os.environ[name] for name in ("CUDAKILN_SETTINGS",) if name in os.environ}
    line = "cudakiln build --locked >&2 && git diff --exit-code && cudakiln run python train.py"
    identity = {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}
    done = subprocess.run(
        line, shell=True, cwd=home / "clone", env=variables, capture_output=True, text=True, **identity
    )
    assert done.returncode == 0 and done.stderr.count("Building") == 1, done.stderr[-3000:]
    return done.stdout


SWEEP = """import hydra, sys, lab

@hydra.main(version_base=None)
def main(settings):
    open(f"result-{settings.rate}", "w").write(f"{sys.prefix} {lab.LR * settings.rate}")

main()
"""
DRIVER = """import os, submitit, lab
executor = submitit.AutoExecutor("logs", cluster="slurm")
job = executor.submit(lambda: (os.environ["SLURM_JOB_ID"], os.path.isdir("/stack"), lab.LR))
print(job.result() == (job.job_id, True, 2))
"""


def test_submitit_and_hydra_launch_jobs_that_run_the_checkout_in_the_image(slurm, tmp_path):
    project = pyproject("lab", 'dependencies = ["hydra-submitit-launcher"]\n')
    write(tmp_path, {"cudakiln.yaml": SPEC, "pyproject.toml": project, "src/lab/__init__.py": "LR = 1\n"})
    cudakiln("build", "--no-smoke", cwd=tmp_path)
    write(tmp_path, {"src/lab/__init__.py": "LR = 2\n", "sweep.py": SWEEP, "driver.py": DRIVER})
    assert slurm.cudakiln("run", "--slurm", "python", "driver.py", cwd=tmp_path).stdout.endswith("True\n")
    sweep = ["python", "sweep.py", "--multirun", "hydra/launcher=submitit_slurm", "+rate=3,5"]
    slurm.cudakiln("run", "--slurm", *sweep, cwd=tmp_path)
    assert [(tmp_path / f"result-{rate}").read_text() for rate in (3, 5)] == ["/stack 6", "/stack 10"]
