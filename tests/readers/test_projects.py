"""Projects: folders, other tools' locks, setup files and container files."""

import contextlib
import json
import random
import re
import subprocess

import pytest

from cudakiln.model.errors import Refusal
from cudakiln.model.spec import Copy, Entry
from cudakiln.project.contents import ReadOptions
from cudakiln.project.environment import read_environment
from cudakiln.workflows.environments import load_environment

BUILT = '[build-system]\nrequires = ["setuptools"]\n'
LAB = """\
[project]
name = "lab"
requires-python = ">=3.10"
dependencies = ["lightning", "numpy", "tool"]
[project.optional-dependencies]
gpu = ["apex-like"]
plot = ["tabulate"]
all = ["lab[plot]"]
[dependency-groups]
lint = ["ruff"]
dev = ["pytest", {include-group = "lint"}]
[tool.uv.sources]
tool = {git = "https://example.org/tool.git", branch = "main"}
"""
COMMIT = "0123456789" * 4
PYPI = '{ registry = "https://pypi.org/simple" }'
UV_LOCK = f"""\
version = 1
requires-python = ">=3.10"
[[package]]
name = "lab"
version = "1"
source = {{ editable = "." }}
dependencies = [
  {{ name = "lightning" }},
  {{ name = "numpy", version = "1.26.4", source = {PYPI}, marker = "python_full_version < '3.12'" }},
  {{ name = "numpy", version = "2.1.0", source = {PYPI}, marker = "python_full_version >= '3.12'" }},
  {{ name = "tool" }},
]
[package.optional-dependencies]
plot = [{{ name = "tabulate" }}]
[[package]]
name = "lightning"
version = "2.2.0"
source = {{ registry = "https://pypi.org/simple" }}
sdist = {{ url = "https://example.org/lightning-2.2.0.tar.gz" }}
dependencies = [{{ name = "torch" }}, {{ name = "colorama", marker = "sys_platform == 'win32'" }}]
[[package]]
name = "numpy"
version = "1.26.4"
source = {{ registry = "https://pypi.org/simple" }}
sdist = {{ url = "https://example.org/numpy-1.26.4.tar.gz" }}
[[package]]
name = "numpy"
version = "2.1.0"
source = {{ registry = "https://pypi.org/simple" }}
sdist = {{ url = "https://example.org/numpy-2.1.0.tar.gz" }}
[[package]]
name = "colorama"
version = "0.4.6"
source = {{ registry = "https://pypi.org/simple" }}
sdist = {{ url = "https://example.org/colorama-0.4.6.tar.gz" }}
[[package]]
name = "tabulate"
version = "0.9.0"
source = {{ registry = "https://pypi.org/simple" }}
sdist = {{ url = "https://example.org/tabulate-0.9.0.tar.gz" }}
[[package]]
name = "tool"
version = "1"
source = {{ git = "https://example.org/tool.git?branch=main#{COMMIT}" }}
[[package]]
name = "torch"
version = "2.2.2+cu121"
source = {{ registry = "https://download.pytorch.org/whl/cu121" }}
wheels = [{{ url = "https://example.org/torch-2.2.2%2Bcu121-cp311-cp311-linux_x86_64.whl" }}]
"""
POETRY_LOCK = f"""\
[[package]]
name = "lightning"
version = "2.2.0"
optional = false
python-versions = ">=3.8"
[package.dependencies]
torch = ">=1.13"
numpy = "*"
colorama = {{version = "*", markers = "platform_system == \\"Windows\\""}}
[[package]]
name = "colorama"
version = "0.4.6"
python-versions = "*"
[[package]]
name = "numpy"
version = "1.26.4"
python-versions = ">=3.9"
[[package]]
name = "tool"
version = "1"
python-versions = "*"
[package.source]
type = "git"
url = "https://example.org/tool.git"
reference = "main"
resolved_reference = "{COMMIT}"
[[package]]
name = "torch"
version = "2.2.2+cu121"
python-versions = ">=3.8"
files = [{{file = "torch-2.2.2+cu121-cp311-cp311-linux_x86_64.whl"}}]
[metadata]
lock-version = "2.0"
python-versions = "^3.10"
"""
PYLOCK = f"""\
lock-version = "1.0"
requires-python = ">=3.10"
extras = ["plot"]
[[packages]]
name = "lightning"
version = "2.2.0"
[[packages]]
name = "numpy"
version = "1.26.4"
[[packages]]
name = "tabulate"
version = "0.9.0"
marker = "'plot' in extras"
[[packages]]
name = "tool"
vcs = {{ type = "git", url = "https://example.org/tool.git", commit-id = "{COMMIT}" }}
[[packages]]
name = "torch"
version = "2.2.2+cu121"
wheels = [{{ name = "torch-2.2.2+cu121-cp311-cp311-linux_x86_64.whl" }}]
"""
FORGE = "https://conda.anaconda.org/conda-forge"
ARCHIVES = (
    f"{FORGE}/linux-64/python-3.11.9-h1_0_cpython.conda",
    f"{FORGE}/linux-64/scipy-1.13.1-py311h1_0.conda",
    "https://conda.anaconda.org/pytorch/linux-64/pytorch-2.2.2-py3.11_cuda12.1_cudnn8.9.2_0.tar.bz2",
)
WHEEL = "https://example.org/tqdm-4.66.1-py3-none-any.whl"
PIXI_LOCK = (
    "version: 6\nenvironments:\n  default:\n    packages:\n      linux-64:\n"
    + "".join(f"      - conda: {url}\n" for url in ARCHIVES)
    + f"      - pypi: {WHEEL}\n      osx-arm64:\n      - conda: {FORGE}/osx-arm64/scipy-1.9.0-0.conda\n"
    + f"packages:\n- pypi: {WHEEL}\n  name: tqdm\n  version: 4.66.1\n"
)
CONDA_LOCK = (
    "version: 1\npackage:\n"
    + "".join(f"- name: x\n  manager: conda\n  platform: linux-64\n  url: {url}\n" for url in ARCHIVES)
    + f"- name: scipy\n  manager: conda\n  platform: osx-arm64\n  url: {FORGE}/osx-arm64/scipy-1.9.0-0.conda\n"
    + f"- name: tqdm\n  version: 4.66.1\n  manager: pip\n  platform: linux-64\n  url: {WHEEL}\n"
)
DOCKERFILE = """\
ARG CUDA=11.8.0
FROM golang:1 AS tools
RUN go build
FROM nvidia/cuda:${CUDA}-cudnn8-devel-ubuntu22.04
ARG TORCH=2.1.2
ENV HF_HOME=/data/hf PATH=/opt/tool/bin:/usr/local/cuda/bin:$PATH DEBIAN_FRONTEND=noninteractive
RUN apt-get update && apt-get install -y --no-install-recommends \\
    # a comment
    ffmpeg python3.10 python3-pip && rm -rf /var/lib/apt/lists/*
WORKDIR /app
COPY needs.txt .
COPY --from=tools /go/bin/x /usr/bin/x
RUN pip install --no-cache-dir torch==$TORCH "numpy<2" -r needs.txt && \\
    if [ -f a ]; then echo "a && b"; fi; touch ready-$TORCH
RUN git clone -b v1 https://example.org/ext.git && pip install -e ext
CMD ["python", "serve.py"]
"""
DEFINITION = """\
Bootstrap: docker
From: nvcr.io/nvidia/pytorch:24.03-py3
%post
    apt-get update
    apt-get install -y ffmpeg
    pip install -r /opt/needs.txt
    for name in a b; do
        touch /opt/$name
    done
%files
    needs.txt /opt
%environment
    export HF_HOME=/data/hf
%runscript
    exec python "$@"
"""


@pytest.fixture
def read(tmp_path, catalog):
    def run(files, name=None, encoding="utf-8", newline="\n", **options):
        for path, text in files.items():
            (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / path).write_text(text, encoding=encoding, newline=newline)
        return load_environment(tmp_path / (name or next(iter(files))), catalog, ReadOptions(**options))

    return run


def said(environment, words):
    return any(words in change for change in environment.changes)


@pytest.mark.parametrize("named", [".", "pyproject.toml", "lock", "lock alone"])
@pytest.mark.parametrize(
    ("name", "text"),
    [("uv.lock", UV_LOCK), ("poetry.lock", POETRY_LOCK), ("pylock.toml", PYLOCK)],
    ids=["uv", "poetry", "pylock"],
)
def test_a_python_lock_gives_its_versions(read, name, text, named):
    files = {name: text} | ({} if named == "lock alone" else {"pyproject.toml": LAB})
    found = read(files, name if named.startswith("lock") else named)
    assert (found.cuda, found.tested_python, found.tested_requests) == ("12.1", "3.11", {"torch": "torch==2.2.2"})
    assert set(found.prefer) == {"lightning==2.2.0", "numpy==1.26.4", "torch==2.2.2"}
    assert set(found.pip) - {"numpy"} == {"lightning", f"tool @ git+https://example.org/tool.git@{COMMIT}"}


@pytest.mark.parametrize(("name", "text"), [("uv.lock", UV_LOCK), ("pylock.toml", PYLOCK)], ids=["uv", "pylock"])
def test_a_lock_follows_the_extra(read, name, text):
    found = read({name: text}, extras=("plot",))
    assert "tabulate" in found.pip and "tabulate==0.9.0" in found.prefer


def test_the_images_own_tools_take_the_locks_versions(read):
    found = read({"uv.lock": UV_LOCK.replace("colorama", "wheel")})
    assert "wheel==0.4.6" in found.prefer and "wheel" not in found.pip


def test_a_lock_follows_the_python(read):
    assert "numpy==2.1.0" in read({"uv.lock": UV_LOCK}, python="3.12").prefer
    assert "numpy==2.1.0" in read({"uv.lock": UV_LOCK, ".python-version": "3.12\n"}).prefer


@pytest.mark.parametrize(
    "files",
    [
        {"pixi.lock": PIXI_LOCK},
        {"conda-lock.yml": CONDA_LOCK},
        {"pixi.toml": '[dependencies]\nscipy = "*"\n[pypi-dependencies]\ntqdm = "*"', "pixi.lock": PIXI_LOCK},
        {"environment.yml": "dependencies: [scipy, pytorch, pip: [tqdm]]", "conda-lock.yml": CONDA_LOCK},
    ],
    ids=lambda files: "+".join(files),
)
def test_a_conda_lock_gives_its_versions(read, files):
    found = read(files)
    assert (found.cuda, found.tested_python, found.tested_requests) == ("12.1", "3.11", {"torch": "torch==2.2.2"})
    assert (found.conda, found.pip, found.channels) == (("scipy",), ("tqdm",), ())
    assert "scipy=1.13.1" in found.prefer_conda and "tqdm==4.66.1" in found.prefer


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("uv.lock", UV_LOCK),
        ("poetry.lock", POETRY_LOCK),
        ("pylock.toml", PYLOCK),
        ("pixi.lock", PIXI_LOCK),
        ("conda-lock.yml", CONDA_LOCK),
        ("Dockerfile", DOCKERFILE),
        ("image.def", DEFINITION),
        ("setup.cfg", "[options]\ninstall_requires =\n    rich\n"),
        ("setup.py", "from setuptools import setup\nsetup(install_requires=['rich'])\n"),
    ],
    ids=lambda value: value[:14],
)
def test_a_pasted_windows_copy_reads_the_same(read, name, text):
    clean = read({name: text})
    assert read({name: f"$ cat {name}\n{text}"}, encoding="utf-16", newline="\r\n") == clean


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"uv.lock": UV_LOCK.replace("version = 1\n", "version = 2\n")}, "format-too-new"),
        ({"uv.lock": UV_LOCK[: UV_LOCK.index('[[package]]\nname = "tool"')]}, "invalid-input"),
        ({"uv.lock": UV_LOCK.replace("{ git =", "{ hg =")}, "invalid-input"),
        ({"poetry.lock": POETRY_LOCK.replace('"git"', '"hg"')}, "invalid-input"),
        ({"poetry.lock": POETRY_LOCK.replace("lightning", "éclair")}, "invalid-input"),
        ({"pixi.lock": PIXI_LOCK.replace("      linux-64:", "      win-64:")}, "invalid-input"),
        ({"pyproject.toml": LAB, "uv.lock": "<<<<<<< HEAD\n" + UV_LOCK}, "invalid-input"),
        ({"Dockerfile": "ARG BASE\nFROM $BASE\n"}, "invalid-input"),
    ],
)
def test_a_file_that_cannot_be_trusted_is_refused(read, files, cause):
    with pytest.raises(Refusal) as caught:
        read(files)
    assert caught.value.cause == cause


def test_optional_sets_are_chosen_and_never_guessed(read):
    plain = read({"pyproject.toml": LAB})
    assert "apex-like" not in plain.pip and said(plain, "gpu, plot, all: choose with --extra")
    chosen = read({"pyproject.toml": LAB}, extras=("ALL",), groups=("dev",))
    assert set(chosen.pip) - set(plain.pip) == {"tabulate", "pytest", "ruff"}
    for options, fix in (({"extras": ("plto",)}, "Did you mean plot?"), ({"extras": ("dev",)}, "--group")):
        with pytest.raises(Refusal) as caught:
            read({"pyproject.toml": LAB}, **options)
        assert fix in caught.value.fix


def test_an_index_counts_only_for_the_extra_that_uses_it(read):
    text = """[project]\nname = "a"\ndependencies = ["torch"]
optional-dependencies = {old = ["torch"], new = ["torch"]}
[tool.uv]
sources = {torch = [{index = "a", extra = "old"}, {index = "b", extra = "new"}]}
index = [{name = "a", url = "https://download.pytorch.org/whl/cu118", explicit = true},
         {name = "b", url = "https://download.pytorch.org/whl/cu128", explicit = true}]"""
    assert [read({"pyproject.toml": text}, extras=names).cuda for names in ((), ("old",), ("new",))] == [
        None,
        "11.8",
        "12.8",
    ]


def test_all_that_a_requirements_file_says(read):
    found = read(
        {
            "r.txt": '-c c.txt\n-r "more needs.txt"\n-f https://example.org/links\n-f wheels\n'
            "torch>=2.0\ntorch<2.5\nnumpy",
            "c.txt": 'numpy<2 ; python_version >= "3.9"\nurllib3<2\ntorch!=2.2.0',
            "more needs.txt": "rich",
            "wheels/README": "",
        }
    )
    assert found.framework_requests == ("torch>=2.0,!=2.2.0,<2.5",)
    assert (found.pip, found.find_links) == (("rich", "numpy"), ("https://example.org/links", "./wheels"))
    assert found.constraints == ('numpy<2 ; python_version >= "3.9"', "urllib3<2")


def test_uvs_limits_and_pixis_variables(read):
    limits = '[tool.uv]\nconstraint-dependencies = ["pytz<2024"]\noverride-dependencies = ["numpy==1.26.4"]\n'
    found = read({"pyproject.toml": f'[project]\nname = "a"\ndependencies = ["pandas"]\n{limits}'})
    assert (found.constraints, found.overrides) == (("pytz<2024",), ("numpy==1.26.4",))
    text = '[dependencies]\ngit = "*"\n[feature.gpu.dependencies]\ncupy = "*"\n'
    text += '[activation.env]\nA = "$CONDA_PREFIX/a"\nB = "$PWD"'
    found = read({"pixi.toml": text})
    assert (found.conda, found.variables) == (("git",), {"A": "/stack/a"}) and said(found, "the variable B")


@pytest.mark.parametrize(
    "line",
    [
        "https://example.org/flash_attn-2.5.6%2Bcu118torch2.1cxx11abiFALSE-cp310-cp310-linux_x86_64.whl",
        "torch-scatter==2.1.2+pt21cu118",
        "-f https://data.pyg.org/whl/torch-2.1.0+cu118.html\ntorch-scatter",
    ],
)
def test_a_wheel_for_one_torch_pins_it(read, line):
    found = read({"r.txt": f"torch>=1.13\n{line}"})
    assert (found.cuda, found.framework_requests) == ("11.8", ("torch==2.1.*,>=1.13",))


def test_an_environment_yml_survives_an_odd_entry_and_a_pin_that_pypi_lacks(read):
    found = read(
        {
            "e.yml": "dependencies:\n- pytorch=2.0.0\n- run_constrained:\n- torchvision=0.15.0\n"
            "- tensorflow-cpu\nvariables: {A: b}"
        }
    )
    assert found.pip == (Entry("torchvision==0.15.*", tested="0.15.0"), "tensorflow-cpu")
    assert said(found, "run_constrained") and found.variables == {"A": "b"} and list(found.frameworks) == ["torch"]


def test_torch_chooses_an_exports_sympy(read):
    found = read({"e.yml": "dependencies: [tk=8.6.13, pytorch=2.6.0, sympy=1.13.3]"})
    assert (found.conda, found.pip, found.prefer) == ((), ("sympy",), ("sympy==1.13.3",))


def test_the_images_own_tools_take_poetrys_versions(read):
    tool = '[[package]]\nname = "setuptools"\nversion = "75.1.0"\noptional = true\n'
    found = read({"poetry.lock": tool + POETRY_LOCK})
    assert "setuptools==75.1.0" in found.prefer and "setuptools" not in found.pip


def test_setup_cfg(read):
    text = "[metadata]\nname = a\nversion = 1\n[options]\npython_requires = >=3.8\n"
    text += "install_requires =\n  torch>=1.12\n  ase  # atoms\n"
    found = read(
        {"setup.cfg": text + "[options.extras_require]\nlog = wandb; rich\n[flake8]\nignore = E1"}, extras=("log",)
    )
    assert (found.python_range, found.framework_requests, found.pip) == (
        ">=3.8",
        ("torch>=1.12",),
        ("ase", "wandb", "rich"),
    )


def test_a_folder_installs_the_project_its_members_and_what_compiles(read):
    members = '[tool.uv]\nworkspace = {members = ["libs/*"]}\nsources = {client = {workspace = true}}\n'
    compiles = "from setuptools import setup\nfrom torch.utils.cpp_extension import CUDAExtension\nsetup(name='knn')"
    found = read(
        {
            "pyproject.toml": f'{BUILT}[project]\nname = "lab"\ndependencies = ["client[fast]", "carried"]\n{members}',
            "src/lab.py": "",
            "libs/c/pyproject.toml": '[project]\nname = "client"\noptional-dependencies = {fast = ["orjson"]}',
            "third/x/setup.py": "from setuptools import setup\nsetup(name='carried', install_requires=['six'])",
            ".gitmodules": "[submodule]\n\tpath = sub/knn\n",
            "sub/knn/setup.py": compiles,
        },
        ".",
    )
    assert set(found.pip) == {
        "orjson",
        "six",
        Entry("lab @ .", project=True),
        Entry("client @ ./libs/c", project=True),
        Entry("carried @ ./third/x", project=True),
    }
    assert (found.compiled, found.framework_requests) == ((Entry("knn @ ./sub/knn", project=True),), ("torch",))


def built_with(backend, settings=""):
    project = '[project]\nname = "My-Lab"\ndependencies = ["rich"]\n'
    return {"pyproject.toml": f'[build-system]\nbuild-backend = "{backend}"\n{project}{settings}'}


SETUPTOOLS, HATCH, POETRY = "setuptools.build_meta", "hatchling.build", "poetry.core.masonry.api"
SETUP_PY = "from setuptools import setup\nsetup(name='my-lab', install_requires=['rich']%s)"


@pytest.mark.parametrize(
    ("files", "paths", "installed"),
    [
        (built_with(SETUPTOOLS), "models/a.py layers/a.py", False),
        # A folder with no code is not packed, so setuptools sees one folder.
        (built_with(SETUPTOOLS), "models/a.py data/a.csv", True),
        (built_with(SETUPTOOLS), "train.py detect.py tests/a.py", False),
        (built_with(SETUPTOOLS), "models/a.py utils/a.py my-data/a train.py detect.py", True),
        (built_with(SETUPTOOLS), "src/a/b.py models/a.py layers/a.py", True),
        (built_with(SETUPTOOLS, "[tool.setuptools.packages.find]"), "models/a.py layers/a.py", True),
        (built_with(SETUPTOOLS) | {"setup.cfg": "[options]\npackages = find:"}, "models/a.py layers/a.py", True),
        (built_with(SETUPTOOLS, "[tool.uv]\npackage = false"), "my_lab/__init__.py", False),
        (built_with(SETUPTOOLS, "[tool.setuptools]\npy-modules = ['run']"), "run.py my_lab/__init__.py", False),
        (built_with(SETUPTOOLS, "[tool.setuptools]\npy-modules = ['run']"), "run.py models/a.py layers/a.py", True),
        ({"setup.py": SETUP_PY % ""}, "models/a.py layers/a.py", False),
        ({"setup.py": SETUP_PY % ", packages=['models']"}, "models/a.py layers/a.py", True),
        ({"pyproject.toml": '[project]\nname = "my-lab"\ndependencies = ["rich"]'}, "my_lab/__init__.py", False),
        (built_with(HATCH), "models/__init__.py", False),
        (built_with(HATCH), "space/my_lab/__init__.py", True),
        (built_with(HATCH, "[tool.hatch.build.targets.wheel]\npackages = ['models']"), "models/a.py", True),
        (built_with("flit_core.buildapi"), "train.py", False),
        (built_with("flit_core.buildapi"), "my_lab.py", True),
        (built_with(POETRY), "models/a.py", False),
        (built_with(POETRY), "src/my_lab/a.py", True),
        (built_with(POETRY, "[tool.poetry]\npackage-mode = false"), "my_lab/a.py", False),
        (built_with("uv_build"), "my_lab/__init__.py", False),
        (built_with("uv_build"), "src/my_lab/__init__.py", True),
        (built_with("mesonpy"), "models/a.py layers/a.py", True),
    ],
)
def test_a_project_that_cannot_be_built_gives_only_its_requirements(read, files, paths, installed):
    found = read(files | dict.fromkeys(paths.split(), ""), ".")
    assert found.pip == (("rich", Entry("my-lab @ .", project=True)) if installed else ("rich",))
    assert said(found, "run it from") != installed


def test_a_folder_that_is_not_packed_does_not_count_against_a_project(read, tmp_path):
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    files = built_with(SETUPTOOLS) | {"lab/a.py": "", "runs/a.log": "", ".gitignore": "runs"}
    assert Entry("my-lab @ .", project=True) in read(files, ".").pip


def test_a_listed_folder_that_cannot_be_built_gives_only_its_requirements(read):
    files = {"needs.txt": "-e ./lab", "lab/pyproject.toml": built_with(HATCH)["pyproject.toml"]}
    assert read(files).pip == ("rich",)


@pytest.mark.parametrize(
    ("month", "python", "torch"), [("23.04", "3.8", "2.1"), ("23.05", "3.10", "2.0"), ("26.01", "3.12", "2.10")]
)
def test_an_ngc_month_gives_its_python_and_torch(read, month, python, torch):
    found = read({"Dockerfile": f"FROM nvcr.io/nvidia/pytorch:{month}-py3"})
    assert (found.tested_python, found.tested_requests) == (python, {"torch": f"torch=={torch}.*"})


def test_a_folder_takes_the_best_file_and_names_the_rest(read):
    conda = "channels: [conda-forge]\ndependencies: [%s]"
    files = {
        "env/cpu.yml": conda % "a",
        "env/lab.yml": conda % "b",
        "requirements.txt": "c",
        "Dockerfile": "FROM ubuntu",
    }
    found = read(files | {"pyproject.toml": "[tool.ruff]"}, ".")
    assert (found.used, found.conda, found.pip) == (("env/lab.yml",), ("b",), ())
    assert said(found, "Did not use requirements.txt, Dockerfile") and said(found, "no package")


def test_a_submodule_that_was_not_fetched_is_refused(read, tmp_path):
    (tmp_path / "sub/knn").mkdir(parents=True)
    with pytest.raises(Refusal) as caught:
        read({"e.yml": "dependencies: [pip: [sub/knn]]"})
    assert "git submodule update" in caught.value.fix


def test_a_dockerfile(read):
    found = read({"Dockerfile": DOCKERFILE, "needs.txt": "rich"})
    assert (found.base, found.cuda, found.python, found.framework_requests) == (
        "ubuntu2204",
        "11.8",
        "3.10",
        ("torch==2.1.2",),
    )
    assert found.pip == ("numpy<2", "rich", "ext @ git+https://example.org/ext.git@v1")
    assert (found.system_packages, found.files) == (("ffmpeg",), {"/app/needs.txt": Copy("./needs.txt", ".")})
    assert found.variables == {"HF_HOME": "/data/hf", "PATH": "/opt/tool/bin"}
    assert found.commands[0].splitlines() == [
        "export TORCH=2.1.2",
        "mkdir -p /app && cd /app",
        "set +e",
        'if [ -f a ]; then echo "a && b"; fi',
        "touch ready-$TORCH",
    ]
    assert said(found, "COPY --from=tools") and said(found, "CMD") and "go build" not in json.dumps(found.commands)


def test_a_definition_file(read):
    found = read({"image.def": DEFINITION, "needs.txt": "rich"})
    assert (found.cuda, found.tested_python, found.tested_requests) == ("12", "3.10", {"torch": "torch==2.3.*"})
    assert (found.pip, found.system_packages, found.variables) == (
        ("torchvision", "rich"),
        ("ffmpeg",),
        {"HF_HOME": "/data/hf"},
    )
    assert [" ".join(command.split()) for command in found.commands] == [
        "unset HF_HOME for name in a b; do touch /opt/$name done"
    ]
    assert said(found, "%runscript") and said(found, "apex")


def test_a_dockerfile_in_a_subfolder_that_copies_a_builders_packages(read):
    text = """FROM nvidia/cuda:12.4.1-devel-rockylinux9 AS builder
COPY needs.txt /tmp/
RUN dnf install -y cmake cuda-nvtx-$(echo 12-4) && pip install -r /tmp/needs.txt git+https://example.org/a#egg=b
FROM nvidia/cuda:12.4.1-runtime-rockylinux9
COPY --from=builder /opt/venv /opt/venv
"""
    found = read({"docker/gpu/Dockerfile": text, "needs.txt": "rich"})
    assert (found.base, found.pip, found.system_packages) == ("rocky9", ("rich", "b @ git+https://example.org/a"), ())


def test_a_pin_that_the_project_has_outgrown_gives_way(read):
    setup = "from setuptools import setup\nsetup(name='lab', install_requires=['rich>=13', 'six>=1'])"
    found = read({"environment.yml": "dependencies:\n- python\n- pip: [rich==11.0, six==1.15]", "setup.py": setup}, ".")
    assert found.pip == ("six==1.15", "rich>=13", "six>=1", Entry("lab @ .", project=True)) and said(
        found, "needs rich>=13"
    )


@pytest.mark.parametrize(
    "text", [UV_LOCK, POETRY_LOCK, PYLOCK, PIXI_LOCK, CONDA_LOCK, DOCKERFILE, DEFINITION, LAB], ids=range(8)
)
def test_a_damaged_file_is_read_or_refused(catalog, text):
    chance, pieces = random.Random(1), re.findall(r'"[^"\n]*"|\w+|.|\n', text)
    for _ in range(40):
        damaged = list(pieces)
        place = chance.randrange(len(pieces))
        damaged[place : place + chance.choice((1, 1, 3))] = [
            chance.choice(("", "[]", "1", '""', chance.choice(pieces)))
        ]
        with contextlib.suppress(Refusal):
            read_environment("".join(damaged), "file", catalog, options=ReadOptions())


def test_pixis_platform_with_cuda_is_taken_under_its_own_name(read):
    described = """platforms:
- {name: linux-64}
- {name: p1, subdir: linux-64, virtual-packages: [__cuda=12]}
environments:"""
    lock = PIXI_LOCK.replace("environments:", described, 1).replace("linux-64:", "linux-64: []\n      p1:", 1)
    manifest = """[workspace]
platforms = ["linux-64", {name = "gpu", platform = "linux-64", cuda = "12"}]
[target.gpu.dependencies]
scipy = "*"
"""
    found = read({"pixi.toml": manifest, "pixi.lock": lock})
    assert (found.conda, found.tested_requests) == (("scipy",), {"torch": "torch==2.2.2"})


@pytest.mark.parametrize(
    ("group", "priority", "is_kept"),
    [("tpu", "supplemental", False), ("main", "explicit", True), ("tpu", "primary", True)],
)
def test_an_index_for_one_of_poetrys_other_groups_is_not_asked(read, group, priority, is_kept):
    url = "https://example.org/simple"
    project = '[tool.poetry.dependencies]\nsix = "*"\n[[tool.poetry.source]]\n'
    project += f'name = "own"\nurl = "{url}"\npriority = "{priority}"'
    chip = f'[[package]]\nname = "chip"\nversion = "1"\ngroups = ["{group}"]\nfiles = []\n'
    chip += f'[package.source]\ntype = "legacy"\nurl = "{url}"\nreference = "own"\n'
    assert (url in read({"pyproject.toml": project, "poetry.lock": chip + POETRY_LOCK}).indexes) == is_kept
