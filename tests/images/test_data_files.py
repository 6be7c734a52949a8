"""What a wheel installs beside site-packages. test_cached_equals_plain.py and test_docker.py have whole builds."""

import os

import pytest
from support.building import cudakiln, in_sif, write_spec
from support.changed_packages import write_wheel

from cudakiln.model.spec import Spec
from cudakiln.plan.planner import make_plan
from cudakiln.render.recipes import render_recipes, render_runtime_scripts
from cudakiln.smoke.distributions import Distribution
from cudakiln.smoke.reuse import _keys_of


def write(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)


def test_both_layers_files_are_placed_and_none_of_the_stacks_is_replaced(small_build, catalog, tmp_path):
    for name in ("stack/bin/ninja", "stack/share/a/theme", "extras/bin/ninja", "extras/share/a/theme"):
        write(tmp_path / name, name)
    for name in ("extras/lib/libtbb.so.12", "extras/lib/python3.12/site-packages/a.py", "extras/-x"):
        write(tmp_path / name, name)
    for name in ("compiled/bin/it's", "compiled/share/a/kernel.cu", "compiled/include/op.h"):
        write(tmp_path / name, name)
    script = render_recipes(make_plan(Spec(pip=("six",)), catalog), catalog)["layers/data.sh"]
    binds = ",".join(f"{tmp_path / name}:/{name}" for name in ("stack", "extras", "compiled"))
    done = in_sif(small_build / "image.sif", "sh", "-c", script, flags=["--bind", binds])
    assert done.returncode == 0, done.stderr
    files = [path for path in (tmp_path / "stack").rglob("*") if path.is_symlink() or path.is_file()]
    assert {os.readlink(path) if path.is_symlink() else path.read_text() for path in files} == {
        *("stack/bin/ninja", "stack/share/a/theme", "/extras/lib/libtbb.so.12", "extras/-x"),
        *("/compiled/bin/it's", "compiled/share/a/kernel.cu", "compiled/include/op.h"),
    }


def test_a_scripts_own_link_does_not_make_every_check_run_again(tmp_path, monkeypatch):
    write(tmp_path / "extras/lib/python/site-packages/a-1.dist-info/RECORD", "../../../bin/tool,,\n")
    write(tmp_path / "extras/bin/tool")
    (tmp_path / "stack").mkdir()
    (tmp_path / "stack/tool").symlink_to(tmp_path / "extras/bin/tool")
    monkeypatch.setenv("PATH", f"{tmp_path}/stack:{tmp_path}/extras/bin:{tmp_path}/usr")
    distribution = Distribution(next(tmp_path.rglob("a-1.dist-info")))
    assert "*" not in _keys_of(distribution)
    write(tmp_path / "usr/tool")
    assert "*" in _keys_of(distribution)


def test_a_venv_shows_jupyter_both_prefixes_and_holds_pip_to_the_images_frameworks(small_build, catalog, tmp_path):
    plan = make_plan(Spec(cuda="12.8", frameworks=("torch==2.8.0",)), catalog)
    write(tmp_path / "held.txt", render_runtime_scripts(plan, catalog, "0")["constraints.txt"])
    write(tmp_path / "env/pyvenv.cfg", "home = /stack/bin\nversion = 3.12.1\ninclude-system-site-packages = true\n")
    script = "echo $JUPYTER_PATH; pip install --dry-run --no-index --find-links . torch"
    for version in ("2.8.0.post300", "2.9.0"):
        write_wheel(tmp_path, "torch", version, with_data=False)
    flags = ["--venv=env", "--bind=held.txt:/cudakiln/constraints.txt"]
    host = {name: "" for name in os.environ if name.startswith("PIP_") and "CERT" not in name}
    shown = cudakiln("run", small_build, *flags, "--", "sh", "-c", script, cwd=tmp_path, **host, JUPYTER_PATH="/mine")
    assert shown.stdout.startswith(f"/mine:{tmp_path}/env/share/jupyter:/stack/share/jupyter\n")
    assert "Would install torch-2.8.0.post300" in shown.stdout


@pytest.mark.full
def test_nbconvert_has_its_templates(small_build, tmp_path):
    write_spec(tmp_path, pip=["nbconvert"])
    cudakiln("build", "--spec", "spec.yaml", cwd=tmp_path)
    write(tmp_path / "empty.ipynb", '{"cells": [], "metadata": {}, "nbformat": 4, "nbformat_minor": 5}')
    for flags in ([], ["--venv=env"]):
        words = ["python", "-m", "nbconvert", "--to=html", "--stdout", "empty.ipynb"]
        assert "<html" in cudakiln("run", *flags, "--", *words, cwd=tmp_path, JUPYTER_DATA_DIR=tmp_path / "none").stdout
