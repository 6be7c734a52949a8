"""The manual's offline commands run, its links lead somewhere, and every example plans."""

import os
import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from support.building import ROOT, cudakiln_environment
from support.slurm import start_slurm

from cudakiln import __version__
from cudakiln.cluster.target import read_target
from cudakiln.commands.table import commands
from cudakiln.model.site import SITES
from cudakiln.model.spec import Spec
from cudakiln.search.moves import MOVES

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
OFFLINE = ("plan", "render", "list", "cache", "matrix")
FLAGS = {command.name: {f"--{option.name}" for option in command.all_options} for command in commands()}


def command_lines():
    for page in PAGES:
        for block in re.findall(r"(?s)```(?:sh|console)\n(.*?)```", page.read_text()):
            shown = r"(?m)(?:^|\$ |&& )(?:\.venv/bin/)?(?:cudakiln|invoke) (.*)(?:\nerror \(([a-z-]+)\))?"
            for line, cause in re.findall(shown, block.replace("\\\n", " ")):
                words = shlex.split(re.split(r" [|>]|\s+# | && ", line)[0])
                if words[0] in FLAGS:
                    yield pytest.param(words, cause, id=f"{page.name}: {' '.join(words)[:60]}")


@pytest.mark.parametrize(("words", "cause"), list(command_lines()))
def test_a_documented_command(kiln, words, cause):
    ours = words[: words.index("--")] if "--" in words else words
    assert {word for word in ours if re.fullmatch(r"--[a-z-]+", word)} <= FLAGS[words[0]]
    needs_more = {"--fetch", "--build", "--lock", "--target", "--upgrade", "--upgrade-system"} & set(words)
    files = [word for word in words if word.endswith((".yaml", ".yml", ".txt"))]
    if words[0] in OFFLINE and not needs_more and all((ROOT / file).exists() for file in files):
        outcome = kiln(*(ROOT / word if word in files else word for word in words))
        if cause:
            assert f"error ({cause})" in outcome.stderr
        else:
            assert outcome.code == 0 and outcome.stdout, outcome.stderr


def test_the_readme_shows_real_output(kiln):
    line, shown = re.search(r"(?s)\$ cudakiln (plan .*?)\n(.*?)```", (ROOT / "README.md").read_text()).groups()
    assert kiln(*shlex.split(line)).stdout == shown


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md", ROOT / "CONTRIBUTING.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#([^)]+)", page.read_text()):
        headings = re.findall(r"(?m)^#+ (.*)", (page.parent / target if target else page).read_text())
        assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_generated_files_are_current():
    for path, text in runpy.run_path(str(ROOT / "scripts/generate.py"))["generated"]().items():
        assert (ROOT / path).read_text() == text, "run scripts/generate.py"


def test_the_changelog_has_this_version():
    assert f"\n## {__version__}\n" in (ROOT / "CHANGELOG.md").read_text()


def test_every_move_and_key_is_described():
    architecture, spec = ((ROOT / f"docs/{name}.md").read_text() for name in ("architecture", "spec"))
    assert [move for move in MOVES if f"`{move.__name__.replace('_', '-')}`" not in architecture] == []
    assert [key for key in vars(Spec()) if not re.search(f"`{key.removesuffix('_image')}[`:]", spec)] == []


@pytest.mark.parametrize("spec", sorted(ROOT.glob("examples/**/*.yaml")), ids=lambda path: str(path.relative_to(ROOT)))
def test_an_example_plans(kiln, spec):
    outcome = kiln("plan", "--spec", spec, "--json")
    assert outcome.code == 0 and outcome.json["frameworks"], outcome.stderr


def test_the_specs_example_plans(kiln, tmp_path):
    (tmp_path / "spec.yaml").write_text(re.search(r"(?s)```yaml\n(.*?)```", (ROOT / "docs/spec.md").read_text())[1])
    assert kiln("plan", "--spec", "spec.yaml", "--json").json["name"] == "finetune"


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\]\(docs/([^)#]+)", (ROOT / "README.md").read_text()))
    assert listed == {page.name for page in PAGES[1:]}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_line_that_passes_gpus_in_also_binds_udev(page):
    lines = re.findall(r".*(?:exec .*--nv|docker run .*--gpus).*", page.read_text().replace("\\\n", " "))
    assert [line for line in lines if "/run/udev" not in line] == []


def test_the_targets_examples_are_read(catalog):
    examples = re.findall(r"(?s)```yaml\n(.*?)```", (ROOT / "docs/targets.md").read_text())
    targets = [read_target(text, "the page", catalog).target for text in examples]
    assert [(len(each.gpus), len(each.partitions)) for each in targets] == [(3, 0), (3, 3), (1, 0)]
    listed = re.findall(
        r"`([\w-]+)`(\\\*)?", re.search(r"(?s)\| Scheduler and.*?\n\n", (ROOT / "docs/targets.md").read_text())[0]
    )
    sites = catalog.read(SITES)
    assert {name: bool(star) for name, star in listed} == {name: sites[name].evidence == "users" for name in sites}


@pytest.mark.image
@pytest.mark.full
def test_the_readmes_four_commands_take_a_project_to_a_job(tmp_path):
    lines = re.search(r"(?s)```sh\n(cudakiln target .*?)```", (ROOT / "README.md").read_text())[1].splitlines()
    assert [line.split()[1] for line in lines] == ["target", "init", "run", "submit"]
    project, tools = tmp_path / "greeter", tmp_path / "tools"
    project.mkdir()
    (project / "requirements.txt").write_text("six==1.17.0\n")
    (project / "train.py").write_text("import os, six\nprint('rank', os.environ.get('RANK'), 'has', six.__version__)\n")
    # Slurm is real, and its GPUs are only names.
    tools.mkdir()
    (tools / "nvidia-smi").write_text('#!/bin/sh\necho "NVIDIA A100-SXM4-80GB, 570.86.15"\n')
    (tools / "nvidia-smi").chmod(0o755)
    path = f"{tools}:{Path(sys.executable).parent}:{os.environ['PATH']}"
    variables = cudakiln_environment(PATH=path, CUDAKILN_CONFIG_DIR=tmp_path / "config")
    with start_slurm(nodes=2, gpus=4, isolated=True) as cluster:

        def typed(line):
            done = cluster.run("bash", "-c", line, cwd=project, env=variables)
            assert done.returncode == 0, done.stderr
            return done.stdout

        typed(lines[0])
        typed(lines[1].replace("init", "init --base debian12 --toolkit minimal"))
        # Outside the cluster, which has no network.
        assert (
            subprocess.check_output(["bash", "-c", lines[2]], cwd=project, env=variables) == b"rank None has 1.17.0\n"
        )
        if not Path("/dev/nvidiactl").exists():
            job = cluster.run("bash", "-c", lines[3], cwd=project, env=variables, timeout=600)
            assert job.returncode and "cause:    no-driver-visible" in job.stderr and "has 1.17.0" not in job.stdout
        output = typed(lines[3].replace("--gpus-per-node 4", "--gpus-per-node 0"))
        assert "rank 0 has 1.17.0" in output and "rank 1 has 1.17.0" in output
