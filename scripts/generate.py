"""Write the files that are made from the code: the schemas, the command reference and the troubleshooting page."""

import runpy
from pathlib import Path

from cudakiln.catalog import SHIPPED, Catalog
from cudakiln.commands.table import EVERYWHERE, Command, Option, commands
from cudakiln.diagnose.logs import troubleshooting

_INTRODUCTION = """\
# Commands

<!-- Written by `python scripts/generate.py`. Edit the options under src/cudakiln/commands/. -->

In a checkout, `invoke X` is the same as `cudakiln X`, and takes an argument as a flag: `invoke target --file smi.txt`.
[The spec](spec.md#output-and-exit-status) has the exit statuses and the JSON. Every command takes these:
"""


def generated() -> dict[str, str]:
    """Each file's text, by its path in the checkout."""
    schemas = runpy.run_path(str(Path(__file__).with_name("schemas.py")))
    return {
        **{f"schemas/{name}.schema.json": schemas["schema_text"](name) for name in schemas["MODELS"]},
        "docs/commands.md": "\n".join([_INTRODUCTION, _table(EVERYWHERE), *map(_section, commands())]),
        "docs/troubleshooting.md": troubleshooting.page(Catalog()),
    }


def _section(command: Command) -> str:
    usage = ["cudakiln", command.name, *(_usage(each) for each in command.options if not each.is_flag)]
    return f"## {command.name}\n\n    {' '.join(usage)}\n\n{command.help}\n\n{_table(command.options)}"


def _usage(option: Option) -> str:
    name = option.placeholder
    forms = {"argument": name, "optional-argument": f"[{name}]", "arguments": f"{name}...", "rest": f"-- {name}..."}
    return forms[option.kind]


def _table(options: tuple[Option, ...]) -> str:
    def written(option: Option) -> str:
        value = "" if option.kind == "switch" else option.placeholder
        return (f"--{option.name} {value}" if option.is_flag else value).strip().replace("|", "\\|")

    rows = "".join(f"| `{written(option)}` | {option.help} |\n" for option in options)
    return f"| Option | Meaning |\n|---|---|\n{rows}" if rows else ""


if __name__ == "__main__":
    for path, text in generated().items():
        (SHIPPED / path).write_text(text, encoding="utf-8")
