"""What is read of a project's code and README, none of which is run."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.checkouts import checkout

from cudakiln.model.spec import Spec
from cudakiln.project.code.scanning import scan
from cudakiln.project.environment import Environment
from cudakiln.workflows.project_code import read_code

CODE = """
'a string: import in_string'
'''It's used like this, with a 'quote':
import in_docstring
'''
\"\"\"And so is "this":
from also_in_docstring import name
\"\"\"
import sure, also.inner as short  # import in_comment
from source import (one,
    two as second)
from . import sibling
try:
    import tried
except ImportError:
    import fallback
if TYPE_CHECKING:
    import typed
class Model(sure.Base):
    import in_class
    def forward(self):
        import in_method
        if self.fast:
            import late_and_guarded
            short.in_branch
        second.deep.name = sure.value
        return sure.old if hasattr(sure, "old") else None
def main():
    import late
if __name__ == "__main__":
    import as_script
"""


def test_each_import_is_told_by_when_it_runs():
    found = {f"{each.module} {each.name}".strip(): each.when for each in scan(CODE).imports}
    assert found == {
        **dict.fromkeys(("sure", "also.inner", "source one", "source two", ". sibling", "in_class"), "sure"),
        **dict.fromkeys(("tried", "fallback", "typed", "in_method", "late_and_guarded"), "guarded"),
        "late": "late",
        "as_script": "script",
    }
    attributes = (("sure", "Base"), ("also.inner", "in_branch"), ("source", "two.deep"), ("sure", "value"))
    assert scan(CODE).attributes == attributes


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*CODE.split(" "), '"' * 3, "'", "\\\n", "(", "\t", "\x00"]), max_size=40))
def test_any_text_can_be_scanned(words):
    assert all(each.module for each in scan(" ".join(words)).imports)


@pytest.fixture
def read(tmp_path, catalog):
    def run(files):
        code = read_code(checkout(tmp_path, files), Spec(), Environment(), catalog)
        return {str(use): use.stops for use in code.uses}

    return run


@pytest.mark.parametrize(
    ("line", "command"),
    [
        ("python tools/go.py --data <DATA>", "tools/go.py"),
        ("$ CUDA_VISIBLE_DEVICES=0 python3 -u ./tools/go.py", "tools/go.py"),
        ("torchrun --nproc_per_node 4 \\\n  tools/go.py", "tools/go.py"),
        ("python -m torch.distributed.launch --use_env tools/go.py", "tools/go.py"),
        ("git clone https://example.org/x.git && cd x\ncd tools\npython go.py", "tools/go.py"),
        ("accelerate launch --config_file a.yaml tools/go.py", "tools/go.py"),
        ("bash run.sh", "tools/go.py"),
        ("python -m tools.go", "python -m tools.go"),
    ],
)
def test_what_a_readme_runs_must_start(read, line, command):
    files = {
        "tools/go.py": "import needed",
        "run.sh": "set -e\npython tools/go.py $1\n",
        "README.md": f"```\n{line}\n```",
    }
    assert read(files) == {"needed": (command,)}


@pytest.mark.parametrize(
    "files",
    [
        {"pyproject.toml": '[project.scripts]\ntoy = "toy.cli:main"'},
        {"setup.py": 'setup(entry_points={"console_scripts": [\n"toy = toy.cli:main"]})'},
        {"setup.cfg": "[options.entry_points]\nconsole_scripts =\n    toy = toy.cli:main\n"},
    ],
)
def test_a_console_script_must_start_with_all_that_it_imports(read, files):
    package = {
        "src/toy/__init__.py": "import first",
        "src/toy/cli.py": "from .models import net\nfrom toy import _C\ndef main():\n    import late",
        "src/toy/models/__init__.py": "",
        "src/toy/models/net.py": "from lib.layers import Dense\ndef unused():\n    import never",
        "src/toy/dead.py": "import dead",
        "tests/test_toy.py": "import pytest",
    }
    script = ("toy (toy.cli:main)",)
    assert read(package | files) == {"first": script, "lib.layers.Dense": script, "late": ()}


def test_a_main_block_counts_only_in_the_file_that_is_run(read):
    block = 'if __name__ == "__main__":\n    import {}\n'
    files = {
        "README.md": "    python go.py\n",
        "go.py": "import lib.model\n" + block.format("of_go, lib.steps"),
        "lib/steps.py": "import of_steps",
        "lib/model.py": block.format("of_a_self_test"),
        "lib/cli.py": block.format("of_cli"),
        "pyproject.toml": '[project.scripts]\ntoy = "lib.cli:main"',
    }
    assert read(files) == {"of_go": ("go.py",), "of_steps": ("go.py",), "of_cli": ()}


def test_a_block_for_when_a_file_is_imported_is_no_guard(read):
    model = 'if __name__ != "__main__":\n    import needed\nif __name__ != "__main__" and FAST:\n    import maybe\n'
    go = 'import model\nif DEBUG:\n    pass\nelif __name__ == "__main__":\n    import of_go\n'
    files = {"README.md": "    python go.py\n", "go.py": go, "model.py": model}
    assert read(files) == {"needed": ("go.py",), "of_go": ("go.py",)}


def test_the_main_block_of_a_file_that_is_run_by_its_name_counts(read):
    files = {
        "go.py": "import os\nos.system('python jobs/work.py --fast')",
        "jobs/work.py": 'if __name__ == "__main__":\n    import needed, jobs.part\n',
        "jobs/part.py": "import of_part",
    }
    assert read(files) == {"needed": (), "of_part": ()}


def test_of_the_files_under_tests_only_a_main_script_is_a_command(read):
    files = {"tests/main.py": "import needed", "tests/run_all.py": "import pytest"}
    readme = "    python tests/main.py --env ant\n    python tests/run_all.py\n"
    assert read(files | {"README.md": readme}) == {"needed": ("tests/main.py",)}


def test_a_console_script_that_builds_the_manual_is_no_command(read):
    scripts = '[project.scripts]\nbuild-docs = "docs.make:main"'
    assert read({"pyproject.toml": scripts, "docs/make.py": "import sphinx", "go.py": ""}) == {}


def test_a_command_stays_one_beside_the_word_documentation(read):
    readme = "For the full documentation of the options, run:\n\n    python go.py --help\n"
    assert read({"go.py": "import needed", "README.md": readme}) == {"needed": ("go.py",)}


def test_other_scripts_are_read_and_stop_nothing(read):
    files = {"a.py": "import one", "demo/b.py": "import two", "demo/c.py": "import three"}
    assert read(files | {"README.md": "## Optional\n\n    python demo/b.py\n"}) == {"one": (), "two": ()}


def test_the_projects_own_modules_are_told_from_others_of_their_name(read):
    files = {
        "train.py": "import helper, timm, wandb, datasets.coco, _native",
        "lib/helper.py": "import from_helper",
        "models/timm.py": "",
        "wandb/run-1/code.py": "",
        "datasets/coco.py": "import from_coco",
        "build/_native.cpython-310-x86_64-linux-gnu.so": "",
    }
    assert read(files).keys() == {"from_helper", "timm", "wandb", "from_coco"}


README = """
# Toy
You can pip install the usual way.
```
conda create -n toy python=3.9
conda install pytorch==2.4.1 pytorch-cuda=12.1 -c pytorch
pip install "numpy>=1.20" tiktoken  # the tokenizer
pip install flash-attn git+https://example.org/tool.git <your-wheel>
pip install torch --index-url https://download.pytorch.org/whl/rocm6.0 rocm-thing
touch was-run; pip install $(touch was-run)
```
## Optional
Run `pip install gradio` for the demo.
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_project_with_only_a_readme_takes_its_install_lines(kiln, tmp_path, encoding):
    (tmp_path / "Readme.MD").write_text(README, encoding=encoding, newline="\r\n")
    found = kiln("import", ".", "--json").json
    assert (found["frameworks"], found["pip"]) == ({"torch": "2.4.1"}, ["numpy>=1.20", "tiktoken"])
    assert not (tmp_path / "was-run").exists()


def test_an_install_script_or_a_file_one_folder_down_will_do(kiln, tmp_path):
    checkout(tmp_path, {"install.sh": "#!/bin/sh\npip install \\\n  einops\n"})
    assert kiln("import", ".", "--json").json["pip"] == ["einops"]
    checkout(tmp_path, {"a/requirements.txt": "tqdm", "b/requirements.txt": "yacs", "README.md": "`cd b`"})
    outcome = kiln("import", ".", "--json")
    assert outcome.json["pip"] == ["yacs"] and "Did not use a/requirements.txt" in outcome.stderr
    checkout(tmp_path, {"train.py": ""})
    assert kiln("import", ".", "--json").json["pip"] == ["einops"]


@pytest.mark.parametrize(("needs", "packages"), [("torch", ["einops"]), ("tqdm", ["tqdm", "einops", "yacs"])])
def test_a_package_one_folder_down_is_installed_and_its_list_counts_as_at_the_top(kiln, tmp_path, needs, packages):
    manifest = f'[build-system]\n[project]\nname = "toy"\nversion = "1"\ndependencies = ["{needs}", "einops"]'
    checkout(tmp_path, {"toy/pyproject.toml": manifest, "toy/requirements.txt": "yacs", "toy/toy/__init__.py": ""})
    outcome = kiln("import", ".", "--json")
    assert [each for each in outcome.json["pip"] if "toy" not in str(each)] == packages
    assert "Installs toy" in outcome.stderr and "is no package" not in outcome.stderr


NOTEBOOK = json.dumps(
    {
        "cells": [
            {"cell_type": "markdown", "source": ["import prose"]},
            {"cell_type": "code", "source": ["!pip list\n", "from toy.extra import draw\n", "import jax, widgets"]},
        ]
    }
)
LIBRARY = {"setup.py": "", "toy/__init__.py": "", "toy/extra.py": "import needed"}


@pytest.mark.parametrize("link", ["demos/a.ipynb", "https://colab.example/github/who/toy/blob/main/demos/a.ipynb"])
def test_a_notebook_counts_where_the_readme_has_no_command(read, link):
    files = LIBRARY | {
        "demos/a.ipynb": NOTEBOOK,
        "demos/b.ipynb": "{",
        "README.md": f"[It]({link}), demos/b.ipynb.",
    }
    assert read(files) == {"needed": (), "widgets": ()}
    assert read({"go.py": "", "README.md": f"See {link}\n\n    python go.py"}) == {}


@pytest.mark.parametrize("files", [{"examples/first.py": "import toy.extra"}, {"First look.ipynb": NOTEBOOK}])
def test_examples_that_nothing_names_count_where_the_readme_shows_nothing(read, files):
    assert read(LIBRARY | files | {"README.md": "A toy."})["needed"] == ()
    assert read(LIBRARY | files | {"README.md": "```\nimport toy\n```"}) == {}


def test_a_project_with_no_module_is_what_it_shows(read):
    readme = "```\npip install six\n```\n```\nimport torch\n```\n```\nimport later\n```\n"
    assert read({"README.md": readme}) == {"torch": ()}
    assert read({"README.md": "See a.ipynb.", "a.ipynb": NOTEBOOK}).keys() >= {"jax", "widgets"}


def test_the_readmes_first_example_of_the_project_counts(read):
    blocks = ["import unrelated", ">>> import toy, plotting, vllm", "import toy, another_tool"]
    assert read(LIBRARY | {"README.md": "".join(f"```python\n{each}\n```\n" for each in blocks)}) == {"plotting": ()}


@pytest.mark.parametrize(
    "files",
    [
        {"conf/net.yaml": "model:\n  _target_: nets.big.Net\n  loss: {target: torch.nn.L1Loss}"},
        {"train.py": "import importlib\nimportlib.import_module(f'nets.{name}')"},
        {"train.py": "import importlib\nname = 'nets.' + choice\nimportlib.import_module(name)"},
        {"train.py": "from nets import *", "nets/__init__.py": "__all__ = glob.glob(dirname(__file__) + '/*.py')"},
        {"README.md": "See [here](docs/TRAINING.md).", "docs/TRAINING.md": "    python nets/big.py"},
        {"README.md": "The model is in `nets/big.py`."},
        {"train.py": "import runpy, os\nrunpy.run_path(os.path.join('nets', 'big.py'))"},
        {"nets/README.md": "One of our experiments."},
    ],
)
def test_code_that_no_import_leads_to_is_read_and_stops_nothing(read, files):
    assert read({"train.py": "", "nets/big.py": "import needed", "old/dead.py": "import dead"}) == {}
    assert read(files) == {"needed": ()}


def test_the_settings_of_a_part_count_only_if_it_is_run(read):
    files = {
        "lib.py": "",
        "examples/art/go.py": "",
        "examples/art/conf/a.yaml": "target: nets.Net\nloss:\n  target: main.Loss",
        "examples/art/nets.py": "import for_art, datasets",
        "examples/art/datasets.py": "",
        "examples/other/main.py": "import for_other",
    }
    assert read(files) == {}
    assert "for_art" in (uses := read({"README.md": "    python examples/art/go.py\n"})) and "datasets" not in uses


@pytest.mark.parametrize(
    ("more", "stops"),
    [
        ({}, ("code/main.py",)),
        ({"README.md": "    python main.py\n    python train.py", "train.py": ""}, ()),
        ({"other/main.py": ""}, ()),
    ],
)
def test_a_script_that_the_readme_runs_with_no_cd_is_found_by_its_name(read, more, stops):
    assert read({"README.md": "    python main.py", "code/main.py": "import needed"} | more)["needed"] == stops


def test_a_name_that_is_assigned_to_needs_only_what_holds_it(read):
    code = "import hub\nhub.models.Attention.forward = hub.new\nhub.flag = True\nhub.size == 1"
    assert set(read({"patch.py": code})) == {"hub", "hub.models.Attention", "hub.new", "hub.size"}


@pytest.mark.parametrize(
    ("page", "command", "is_read"),
    [("docs/speech.md", "", True), ("docs/speech.md", "    python a.py", False), ("CONTRIBUTING.md", "", False)],
)
def test_any_page_may_show_the_commands_of_a_readme_that_has_none(read, page, command, is_read):
    files = {"README.md": f"[More]({page})\n\n{command}", page: "    python demo/x/go.py", "a.py": ""}
    assert ("needed" in read(files | {"demo/x/go.py": "import needed"})) == is_read


@pytest.mark.parametrize(
    "line", ["sh jobs/all.sh", "sh jobs/*/fit.sh", "bash jobs/{data}/fit.sh", "sh jobs/<SET>/fit.sh"]
)
def test_a_shell_script_may_be_run_by_another_or_named_with_a_blank(read, line):
    scripts = {"jobs/all.sh": "sh jobs/all.sh\nsh jobs/faces/fit.sh", "jobs/faces/fit.sh": "python tools/fit.py"}
    assert read(scripts | {"tools/fit.py": "import needed", "README.md": f"    {line}"}) == {
        "needed": ("tools/fit.py",)
    }


def test_a_python_program_in_bin_is_read_whatever_its_ending(read, tmp_path):
    files = {"bin/fit": "#!/usr/bin/env python3\nimport needed", "bin/shot": "#!/bin/sh\nimport screen", "bin/a/b": ""}
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/tool").write_bytes(b"\x7fELF\xff\0" * 2_000_000)
    assert read(files) == {"needed": ()}


def test_a_program_in_bin_does_not_hide_the_scripts_one_folder_down(read):
    files = {"bin/fetch": "#!/usr/bin/env python3\nimport fetcher", "vision/fit.py": "import needed"}
    assert read(files) == {"fetcher": (), "needed": ()}


def test_pushd_and_popd_change_the_folder_of_a_readmes_commands(read):
    readme = "    pushd part\n    python fit.py\n    popd\n    python plot.py"
    files = {"part/fit.py": "import inner", "fit.py": "", "part/plot.py": "", "plot.py": "import outer"}
    assert read(files | {"README.md": readme}) == {"inner": ("part/fit.py",), "outer": ("plot.py",)}
