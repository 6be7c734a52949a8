"""The manual's offline commands run, its links lead somewhere, and every example plans."""

import re
import shlex

import pytest
from support.building import ROOT

from cudakiln.commands.table import commands

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
OFFLINE = ("plan", "render", "list", "cache", "matrix")
FLAGS = {command.name: {f"--{option.name}" for option in command.all_options} for command in commands()}


def command_lines():
    for page in PAGES:
        for block in re.findall(r"(?s)```(?:sh|console)\n(.*?)```", page.read_text()):
            for line in re.findall(
                r"(?m)(?:^|\$ |&& )(?:\.venv/bin/)?(?:cudakiln|invoke) (.*)", block.replace("\\\n", " ")
            ):
                words = shlex.split(re.split(r" [|>]|\s+# | && ", line)[0])
                if words[0] in FLAGS:
                    yield pytest.param(words, id=f"{page.name}: {' '.join(words)[:60]}")


@pytest.mark.parametrize("words", list(command_lines()))
def test_a_documented_command(kiln, words):
    assert {word for word in words if re.fullmatch(r"--[a-z-]+", word)} <= FLAGS[words[0]]
    needs_more = {"--fetch", "--build", "--lock", "--target", "--upgrade", "--upgrade-system"} & set(words)
    files = [word for word in words if word.endswith((".yaml", ".yml", ".txt"))]
    if words[0] in OFFLINE and not needs_more and all((ROOT / file).exists() for file in files):
        outcome = kiln(*(ROOT / word if word in files else word for word in words))
        assert outcome.code == 0 and outcome.stdout, outcome.stderr


def test_the_readme_shows_real_output(kiln):
    line, shown = re.search(r"(?s)\$ cudakiln (plan .*?)\n(.*?)```", (ROOT / "README.md").read_text()).groups()
    assert kiln(*shlex.split(line)).stdout == shown


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("spec", sorted(ROOT.glob("examples/**/*.yaml")), ids=lambda path: str(path.relative_to(ROOT)))
def test_an_example_plans(kiln, spec):
    outcome = kiln("plan", "--spec", spec, "--json")
    assert outcome.code == 0 and outcome.json["frameworks"], outcome.stderr


def test_the_specs_example_plans(kiln, tmp_path):
    (tmp_path / "spec.yaml").write_text(re.search(r"(?s)```yaml\n(.*?)```", (ROOT / "docs/spec.md").read_text())[1])
    assert kiln("plan", "--spec", "spec.yaml", "--json").json["name"] == "finetune"
