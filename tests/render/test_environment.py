import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cudakiln.catalog import Catalog
from cudakiln.model.spec import Spec
from cudakiln.plan.planner import make_plan
from cudakiln.render.environment import docker_variables, variables
from cudakiln.render.recipes import render_recipes, render_runtime_scripts

CATALOG = Catalog()


def value_after(script, name, **environment):
    command = ["sh", "-c", f'{script}\nprintf %s "${{{name}:-}}"']
    return subprocess.run(command, env=environment, capture_output=True, check=True).stdout.decode()


def scripts(**keys):
    return render_runtime_scripts(make_plan(Spec(**keys), CATALOG), CATALOG, "abc")


@settings(max_examples=30)
@given(
    st.lists(st.sampled_from(["$(id)", "`id`", "'", '"', "\\", " ", "é", "%post", "{{ x }}", "${HOME}", "#", ";"])).map(
        "".join
    )
)
def test_a_variable_stays_text(value):
    plan = make_plan(Spec(cuda="12.8", variables={"NOTE": value}), CATALOG)
    assert value_after(render_runtime_scripts(plan, CATALOG, "abc")["environment.sh"], "NOTE") == value


def test_the_users_text_never_enters_the_definition_file():
    text = "echo {{ x }}\n%post\nEOF"
    recipes = render_recipes(make_plan(Spec(commands=(text,), files={"/opt/{{ y }} %post": "/x"}), CATALOG), CATALOG)
    assert "{{" not in recipes["image.def"]
    assert recipes["image.def"].count("%post") == 1
    assert text in recipes["layers/user.sh"]


def test_the_users_folders_go_before_the_images_and_the_drivers_stay_last():
    script = scripts(variables={"LD_LIBRARY_PATH": "/opt/lib"})["environment.sh"]
    assert value_after(script, "LD_LIBRARY_PATH", LD_LIBRARY_PATH="/driver") == "/opt/lib:/usr/local/cuda/lib64:/driver"


def test_triton_gets_a_ptxas_that_a_cuda_11_driver_can_load():
    assert variables(make_plan(Spec(cuda="11.8"), CATALOG))["TRITON_PTXAS_PATH"] == "/usr/local/cuda/bin/ptxas"


def test_nvidias_runtime_admits_every_driver_that_works():
    plan = make_plan(Spec(cuda="13.0", driver="535.104.05", gpu=("A100",)), CATALOG)
    assert docker_variables(plan)["NVIDIA_REQUIRE_CUDA"] == "cuda>=13.0 driver>=535,driver<536 driver>=570,driver<571"


def test_compiled_code_goes_to_the_nodes_own_folder(tmp_path):
    script = scripts()["startup.sh"]
    in_condor = value_after(
        script, "TRITON_CACHE_DIR", __exported_env__=f"A=b\n_CONDOR_SCRATCH_DIR={tmp_path}\nC=d", USER="me"
    )
    assert in_condor.startswith(f"{tmp_path}/cudakiln-") and in_condor.endswith("-abc/triton")
    assert value_after(script, "TRITON_CACHE_DIR", TMPDIR="/not/bound").startswith("/tmp/cudakiln-")


@pytest.mark.parametrize(
    ("driver", "model", "used"),
    [
        ("535.104.05", "NVIDIA A100-SXM4-80GB", True),
        ("535.104.05", "NVIDIA GeForce RTX 4090", False),
        ("545.23.08", "NVIDIA A100-SXM4-80GB", False),
        ("580.82.07", "NVIDIA A100-SXM4-80GB", False),
        (None, None, False),
    ],
)
def test_cuda_compat_is_used_only_where_the_host_can_and_must(tmp_path, driver, model, used):
    if driver:
        (tmp_path / "gpus/0000:01:00.0").mkdir(parents=True)
        (tmp_path / "version").write_text(
            f"NVRM version: NVIDIA UNIX x86_64 Kernel Module  {driver}  Sat Aug 19 2023\n"
        )
        (tmp_path / "gpus/0000:01:00.0/information").write_text(f"Model: \t\t {model}\nIRQ: 1\n")
    script = scripts(cuda="13.0", compat=True)["startup.sh"]
    path = value_after(script, "LD_LIBRARY_PATH", CUDAKILN_PROC_NVIDIA=str(tmp_path), LD_LIBRARY_PATH="/libs")
    assert path == ("/toolkit/compat:/libs" if used else "/libs")


@pytest.mark.parametrize(
    ("jax", "driver", "host", "platforms"),
    [
        ("0.4.25", "absent", {}, "cpu"),
        ("0.4.25", ".", {}, ""),
        ("0.4.25", "absent", {"JAX_PLATFORMS": "cuda"}, "cuda"),
        ("0.4.25", "absent", {"__exported_env__": "JAX_PLATFORMS=cuda"}, ""),
        ("0.6.2", "absent", {}, ""),
    ],
)
def test_an_old_jax_runs_on_the_cpu_where_there_is_no_driver(tmp_path, jax, driver, host, platforms):
    script = scripts(frameworks=(f"jax=={jax}",))["startup.sh"]
    assert value_after(script, "JAX_PLATFORMS", CUDAKILN_PROC_NVIDIA=str(tmp_path / driver), **host) == platforms


@pytest.mark.parametrize(
    ("cuda", "gpus", "expected"),
    [("12.8", ("A100",), "80"), ("12.8", ("H100", "V100", "B200"), "70-real;90-real;100"), ("11.8", ("L40",), "89")],
)
def test_cmake_and_nvcc_default_to_the_target_s_gpus(catalog, cuda, gpus, expected):
    assert variables(make_plan(Spec(cuda=cuda, gpu=gpus, frameworks=("none",)), catalog))["CUDAARCHS"] == expected
