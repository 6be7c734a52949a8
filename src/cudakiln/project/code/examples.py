"""The code that a project shows rather than ships: its README's example, and its notebooks."""

import json
import re
import textwrap

from cudakiln.project.code.modules import OwnModules
from cudakiln.project.code.scanning import scan
from cudakiln.project.contents import ProjectFiles

_FENCED = re.compile(r"(?ms)^[> \t]*```[^`\n]*\n(.*?)^[> \t]*```")
_PROMPT = re.compile(r"(?m)^[ \t]*(?:>>>|\.\.\.|>) ?")


def code_of(path: str, files: ProjectFiles, modules: OwnModules) -> str:
    """Of a README, that is its first block which imports the project. Later ones show it with other tools.

    A project with no module, such as the page of a model, is what its first block with an import does.
    """
    text = files.read_any(path)
    if path.endswith(".py") or is_python_program(text):
        return text
    if path.endswith(".ipynb"):
        return _cells(text)
    blocks = (textwrap.dedent(_PROMPT.sub("", block)) for block in _FENCED.findall(text))

    def shows_project(block: str) -> bool:
        return any(not modules.paths or modules.find(each.module, ".") for each in scan(block).imports)

    return next(filter(shows_project, blocks), "")


def parts_shown(readme: str, module: str) -> list[str]:
    """What the first block that uses a module takes from it, as `tune` in `ray.tune` or `from ray import tune`."""
    part = re.compile(rf"(?<![\w./]){re.escape(module)}(?:\.| import )(\w+)")
    return next(filter(None, map(part.findall, _FENCED.findall(readme))), [])


def is_python_program(text: str) -> bool:
    return bool(re.match(r"#!.*\bpython", text))


def _cells(notebook: str) -> str:
    try:
        cells = json.loads(notebook)["cells"]
        return "\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")
    except (ValueError, KeyError, TypeError, RecursionError):
        return ""
