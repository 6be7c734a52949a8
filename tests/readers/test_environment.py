import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st
from packaging.requirements import Requirement

from cudakiln.formats.text import decode
from cudakiln.model.errors import Refusal
from cudakiln.model.spec import Entry, text_of
from cudakiln.project.contents import NO_OPTIONS, ProjectFiles, ReadOptions
from cudakiln.project.environment import read_environment

EXPORT = """\
name: lab
channels:
  - pytorch
  - bioconda
  - conda-forge
dependencies:
  - _libgcc_mutex=0.1=main
  - cuda-version=12.6=3
  - gxx_linux-64=11.2.0=h1_0
  - libpng=1.6.39=h1_0
  - librosa=0.10.1=pyh1_0
  - python=3.10.4=h1_0
  - pytorch=2.2.1=py3.10_cuda11.8_cudnn8.7.0_0
  - torchvision=0.17.1=py310_cu118
  - vc=14.2=h1_0
  - pip:
    - deepspeed==0.13.1
    - flash-attn==2.5.6
    - tqdm
"""
PYPROJECT = """\
[project]
name = "lab"
requires-python = ">=3.10,<3.13"
dependencies = ["tool>=1", "numpy<2", "pywin32; sys_platform == 'win32'"]
[project.optional-dependencies]
cpu = ["torch==2.3.0"]
gpu = ["torch>=2.4", "lab[docs]"]
docs = ["sphinx"]
[tool.uv.sources]
tool = {git = "https://example.org/tool.git", tag = "v1"}
[[tool.uv.index]]
url = "https://example.org/whl/cu124"
"""
POETRY = """\
[tool.poetry.dependencies]
python = "3.11.*"
jax = {version = "0.4.30", extras = ["cuda12"]}
flax = "^0.8.5"
rich = "~13.7"
attrs = "*"
numpy = [{version = "^1.21", python = "<3.10"}, {version = ">=2 <3", python = ">=3.10"}]
mine = {path = "../mine"}
"""


def read(text, catalog, options=NO_OPTIONS, **files):
    return read_environment(text, "env", catalog, ProjectFiles(files.get), options)


def conda(*specs):
    return "dependencies:\n" + "".join(f"- {spec}\n" for spec in specs)


def test_an_export_keeps_the_users_pins_and_accounts_for_the_rest(catalog):
    found = read(EXPORT, catalog)
    assert (found.cuda, found.python, found.frameworks) == ("11.8", "3.10", {"torch": "2.2.1", "deepspeed": "0.13.1"})
    assert (found.conda, found.channels) == (("librosa=0.10.1",), ("bioconda",))
    assert (found.pip, found.compiled) == (
        (Entry("torchvision==0.17.*", tested="0.17.1"), "tqdm"),
        ("flash-attn==2.5.6",),
    )
    for name in ("_libgcc_mutex", "cuda-version", "gxx_linux-64", "libpng", "vc=", "the channel pytorch"):
        assert any(line.startswith(f"Left out {name}") for line in found.changes)


def test_a_library_that_somebody_typed_is_kept(catalog):
    assert read(conda("libpng=1.6", "mkl<2024.1", "cudnn"), catalog).conda == ("libpng=1.6", "mkl<2024.1")


def web_page(text):
    lines = [line.strip() for line in text.splitlines()]
    return "\n".join(["Notifications", "env.yml", "19 lines", *map(str, range(1, len(lines) + 1)), *lines])


FRAMES = [
    web_page,
    lambda text: "".join(f"{number:6}\t{line}\n" for number, line in enumerate(text.splitlines(), 1)),
    lambda text: "".join(f"> {line}\n" for line in text.splitlines()),
    lambda text: "".join(f"    {line}  \n\n" for line in text.splitlines()),
    lambda text: f"Here is mine:\n```yaml\n{text}```\nThanks",
    lambda text: f"(base) me@node:~$ cat env\n{text}(base) me@node:~$ ",
]


@given(
    st.sampled_from([EXPORT, PYPROJECT, POETRY, "torch==2.1.0+cu121\nnumpy \\\n  --hash=sha256:ab\nrich\n"]),
    st.sampled_from(FRAMES),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_how_it_was_pasted_changes_nothing(catalog, text, frame, ending, encoding):
    assert read(decode(frame(text).replace("\n", ending).encode(encoding)), catalog) == read(text, catalog)


@pytest.mark.parametrize(
    ("text", "cuda"),
    [
        (conda("cudatoolkit=11.3.1"), "11.3"),
        (conda("cudatoolkit>=11.0"), None),
        (conda("cuda-version >=12.0,<13"), "12"),
        (conda("nvidia/label/cuda-12.4.1::cuda-toolkit"), "12.4"),
        (conda("pytorch=2.1=cuda112py310h1_0", "cudatoolkit=11.8"), "11.8"),
        (conda("pytorch=*=cuda126*"), "12.6"),
        (conda("pytorch-cuda=12.1", "cuda-nvcc=12.4"), "12.1"),
        (conda("cudnn=8.9", "libcufft=11.2"), None),
        (conda("pytorch=1.12=py3.9_cuda11.3_0", "pip: [torch==2.4.0+cu124]"), "12.4"),
        ("torch==2.1.0+cu118\nnvidia-cublas-cu12==12.1.3.1", "11.8"),
        ("torch==2.1.0+cu118\njax[cuda12]", None),
        ("nvidia-cudnn-cu11\nnvidia-cudnn-cu12", None),
        ("nvidia-cuda-runtime-cu12==12.1.105\nnvidia-nvjitlink-cu12==12.8.61", "12.1"),
        ("nvidia-cuda-runtime==13.0.48", "13.0"),
        ("jaxlib==0.4.7+cuda11.cudnn86", "11"),
        ("cupy-cuda12x", "12"),
        ("pip install torch --index-url https://example.org/whl/cu126", "12.6"),
        ("https://example.org/torch-2.0.1%2Bcu117-cp310-cp310-linux_x86_64.whl", "11.7"),
        ("torch==2.1.0+cu118; sys_platform == 'win32'\ntorch==2.1.0", None),
        ("torch==2.4.0  # or +cu118", None),
    ],
)
def test_cuda_is_inferred_from_any_evidence(catalog, text, cuda):
    assert read(text, catalog).cuda == cuda


def test_two_majors_are_named(catalog):
    assert (
        "more than one CUDA (11.8 from torch==2.1.0+cu118; 12"
        in read("torch==2.1.0+cu118\njax[cuda12]", catalog).changes[0]
    )


@pytest.mark.parametrize(
    ("text", "frameworks", "requests"),
    [
        ("Torch>=2.1,<3\njax", {"torch": None, "jax": None}, ("torch>=2.1,<3", "jax")),
        (
            conda("pytorch::pytorch=2.2", "openmm 8.1.*"),
            {"torch": "2.2", "openmm": "8.1"},
            ("torch==2.2.*", "openmm==8.1.*"),
        ),
        ("tensorflow-gpu==2.10.0\ntensorflow-hub", {"tensorflow": "2.10.0"}, ("tensorflow==2.10.0",)),
        ("jaxlib==0.4.20\njax==0.4.23", {"jax": "0.4.23"}, ("jax==0.4.23",)),
        ("torch==1.8; python_version<'3.9'\ntorch==2.4; python_version>='3.9'", {"torch": "2.4"}, ("torch==2.4",)),
        ("git+https://example.org/org/DeepSpeed.git@v1", {"deepspeed": None}, ("deepspeed",)),
        ("torch @ file:///opt/pytorch\nrich\njax 0.4.30", {"torch": None, "jax": "0.4.30"}, ("torch", "jax==0.4.30")),
        ("  - pytorch=1.7.1=py3.8_0\n  - pip:\n    - rich", {"torch": "1.7.1"}, ("torch==1.7.1",)),
        ("dependencies = ['torch==2.1.0']", {"torch": "2.1.0"}, ("torch==2.1.0",)),
        ("torchvision\npytorch-lightning", {"torch": None}, ("torch",)),
    ],
)
def test_frameworks(catalog, text, frameworks, requests):
    found = read(text, catalog)
    assert (found.frameworks, found.framework_requests) == (frameworks, requests)


@pytest.mark.parametrize(
    "text",
    [
        "numpy=1.26.4=py311h1_0\npytorch=2.3.1=cuda118_py311\nrich=13.7.1=pypi_0",
        "@EXPLICIT\nhttps://example.org/conda-forge/linux-64/numpy-1.26.4-py311h1_0.conda#ab\n"
        "https://example.org/pytorch/linux-64/pytorch-2.3.1-py3.11_cuda11.8_0.tar.bz2\n"
        "# pip rich @ https://example.org/rich-13.7.1-py3-none-any.whl#sha256=ab",
        "# Name  Version  Build  Channel\nnumpy  1.26.4  py311h1_0\npytorch  2.3.1  py3.11_cuda11.8_0  pytorch\n"
        "rich  13.7.1  pypi_0  pypi",
    ],
)
def test_condas_lists(catalog, text):
    found = read(text, catalog)
    assert (found.cuda, found.python, found.frameworks) == ("11.8", "3.11", {"torch": "2.3.1"})
    assert (found.conda, found.pip, found.channels) == (("numpy=1.26.4",), ("rich==13.7.1",), ())


def test_pyproject_with_its_gpu_extra(catalog):
    found = read(PYPROJECT, catalog, ReadOptions(extras=("gpu",)))
    assert (found.cuda, found.python, found.python_range) == ("12.4", None, ">=3.10,<3.13")
    assert found.framework_requests == ("torch>=2.4",)
    assert found.pip == ("tool @ git+https://example.org/tool.git@v1", "numpy<2", "sphinx")


def test_a_comment_about_conda_does_not_make_a_conda_list(catalog):
    assert read("# conda create -n lab python=3.9\nrich", catalog).pip == ("rich",)


def test_only_extra_indexes_are_kept(catalog):
    text = "-i https://example.org/mirror\n--extra-index-url https://example.org/lab\n-f https://example.org/all\nrich"
    assert read(text, catalog).indexes == ("https://example.org/lab",)


def test_poetry(catalog):
    found = read(POETRY, catalog)
    assert (found.cuda, found.python, found.frameworks) == ("12", "3.11", {"jax": "0.4.30"})
    assert found.pip[:3] == ("flax>=0.8.5,<0.9", "rich>=13.7,<13.8", "attrs")
    assert found.pip[3:] == ('numpy>=2,<3 ; python_version >= "3.10"',)


def test_pip_freeze_loses_only_what_was_on_that_disk(catalog):
    found = read(
        "certifi @ file:///croot/certifi_1/work/certifi\nsix @ file:///tmp/six-1.16.0-py3-none-any.whl\n"
        "-e /home/me/mine\n-e git+https://example.org/tool.git@ab12#egg=tool\ntorchaudio==2.1.0+cu118",
        catalog,
    )
    assert found.pip == ("certifi", "six==1.16.0", "tool @ git+https://example.org/tool.git@ab12", "torchaudio==2.1.0")
    assert any("/home/me/mine" in line for line in found.changes)


def test_includes_are_followed_once_and_constraints_only_narrow(catalog):
    files = {"sub/a": "-r b\nnumpy", "sub/b": "-r a\ntorch", "pins": "torch==2.4.1\nscipy==1.0"}
    found = read("-r sub/a\n-c pins\n-r gone", catalog, **files)
    assert (found.framework_requests, found.pip) == (("torch==2.4.1",), ("numpy",))
    assert any("Could not read gone" in line for line in found.changes)


@given(st.text("abcXYZ019_-", min_size=8, max_size=20))
def test_credentials_go_nowhere(catalog, word):
    secret = f"s3{word}"
    text = conda(f"pip: ['--extra-index-url https://me:{secret}@example.org/simple', '-r more']")
    text += f"channels: [https://example.org/t/{secret}/lab]"
    found = read(text, catalog, more=f"a @ git+https://{secret}@example.org/a\nhttps://example.org/b.zip?key={secret}")
    assert secret not in repr(found)
    assert (found.indexes, found.channels) == (("https://example.org/simple",), ("https://example.org/lab",))


PINS = st.dictionaries(
    st.from_regex(r"zz[a-z]{1,6}(-[a-z]{1,4})?", fullmatch=True),
    st.from_regex(r"(==|>=|<)[1-9]\.[0-9]\.[0-9]", fullmatch=True),
    min_size=1,
)


@given(PINS)
def test_pins_survive_in_every_format(catalog, pins):
    specs = tuple(name + pin for name, pin in pins.items())
    assert read(conda(*specs), catalog).conda == specs
    for text in ("\n".join(specs), conda("pip:", *specs), f"[project]\ndependencies = {list(specs)}"):
        assert read(text, catalog).pip == specs


PIECES = ["\n", "\n- ", " ", "=", "==", ">=", "*", ".", "+cu118", "[", "]", ";", "|", ",", "@", ":", "'", "2", "1.2"]
PIECES += ["torch", "python", "cuda", "pip:", "-r ", "-e ", "x", "https://example.org/a", ".whl", "os_name", "^", "#"]


@given(
    st.sampled_from(["{}", "x=={}", "dependencies:\n- {}", "@EXPLICIT\n{}", "Package Version\n{}"])
    | st.sampled_from(['[tool.poetry.dependencies]\nx = "{}"', '[project]\ndependencies = ["{}"]']),
    st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=10),
)
def test_any_text_gives_valid_requirements_or_is_refused(catalog, frame, pieces):
    with contextlib.suppress(Refusal):
        found = read(frame.format("".join(pieces)), catalog)
        for line in (*found.framework_requests, *map(text_of, (*found.pip, *found.compiled))):
            assert "://" in line or Requirement(line)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "lists no packages"),
        ("Dear all,\nplease see below.", "not an environment file"),
        ("numpy>=>1", "can't read 'numpy>=>1'"),
        (conda("numpy; rm -rf"), "not a conda package"),
        ("[project]\nname = ", "not valid TOML"),
        ("x\0", "not text"),
        (conda("pip:\n    -rich"), "can't read '-rich'"),
        ('[[package]]\nname = "rich"', "incomplete, or not a uv.lock"),
        ("@EXPLICIT\n" + "a\n" * 10_001, "more than 10,000 packages"),
        ("".join(f"-r {number}\n" for number in range(101)), "more than 100 files"),
    ],
    ids=range(10),
)
def test_bad_input_is_refused_by_its_cause(catalog, text, words):
    with pytest.raises(Refusal, match=words):
        read(text, catalog)
