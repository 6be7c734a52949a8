"""The tables of pyproject.toml, pixi.toml and Pipfile."""

import re
import textwrap
import tomllib
from typing import Any

from cudakiln.model.errors import Refusal
from cudakiln.model.requirement import Requirement, key_of
from cudakiln.project.conda_files import add_conda_spec
from cudakiln.project.contents import Contents, pip_constraint
from cudakiln.project.pip_files import add_location, add_requirement

Table = dict[str, Any]

OTHER_GROUP = re.compile(r"cpu|rocm|xpu|tpu|mps|metal|mac|win|test|dev|doc|lint", re.I)


def load_toml(text: str, source: str) -> Table:
    try:
        return tomllib.loads(textwrap.dedent(text))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise Refusal("invalid-input", f"{source} is not valid TOML: {error}.", "Correct the file.") from None


def add_conda_table(table: Table, contents: Contents) -> None:
    for name, entry in table.items():
        details = entry if isinstance(entry, dict) else {"version": entry}
        channel = f"{details['channel']}::" if "channel" in details else ""
        if details.keys() & {"path", "git", "url"}:
            contents.leave_out(name, "conda packages come from channels alone")
        else:
            add_conda_spec(contents, f"{channel}{name} {details.get('version', '*')} {details.get('build', '')}")


def add_table(table: Table, contents: Contents) -> None:
    """Entries of the form `name = "constraint"` or `name = {version = ...}`, or a list of those."""
    for name, entries in table.items():
        for entry in entries if isinstance(entries, list) else [entries]:
            details = entry if isinstance(entry, dict) else {"version": entry}
            version = str(details.get("version", "*"))
            if name.lower() == "python":
                plain = re.fullmatch(r"[0-9.*]+", version)
                add_conda_spec(contents, f"python {version if plain else poetry_constraint(version)}")
            elif path := details.get("path") or details.get("file"):
                named = (*re.findall(r"[\w.-]+", name)[1:], *items_at(details, "extras", str))
                package = Requirement("pip", name.partition("[")[0], extras=named, marker=_marker(details))
                add_location(contents, str(path), package)
            elif "workspace" in details:
                contents.leave_out(name, "it is no member of the workspace")
            else:
                extras = f"[{','.join(listed)}]" if (listed := items_at(details, "extras", str)) else ""
                line = f"{name}{extras}{_location(details) or poetry_constraint(version)}"
                add_requirement(contents, " ; ".join(filter(None, (line, _marker(details)))))


def _location(details: Table) -> str:
    if "git" not in details:
        return f" @ {details['url']}" if "url" in details else ""
    address = re.sub(r"^git@([\w.-]+):", r"ssh://git@\1/", str(details["git"]).removeprefix("git+"))
    revision = next((f"@{details[key]}" for key in ("rev", "tag", "branch", "ref") if key in details), "")
    folder = f"#subdirectory={details['subdirectory']}" if "subdirectory" in details else ""
    return f" @ git+{address}{revision}{folder}"


def _marker(details: Table) -> str:
    terms = [f"({details[key]})" for key in ("markers", "marker") if key in details]
    if "platform" in details:
        terms.append(f"sys_platform == '{details['platform']}'")
    limits = re.findall(r"([<>=!~]+)([0-9.*]+)", poetry_constraint(str(details.get("python", ""))))
    terms += [f"python_version {operator} '{version}'" for operator, version in limits]
    return " and ".join(terms)


def poetry_constraint(text: str) -> str:
    """Poetry's carets, tildes and bare versions, in pip's terms."""
    parts = []
    for part in re.findall(r"[<>=!~^]*\s*[^\s,<>=!~^]+", text[:500].split("|")[-1]):
        part = "".join(part.split())
        if loose := re.fullmatch(r"([~^])([0-9]+(?:\.[0-9]+)*)(.*)", part):
            numbers = [int(number) for number in loose[2].split(".")]
            first_not_zero = next((index for index, number in enumerate(numbers) if number), len(numbers) - 1)
            place = first_not_zero if loose[1] == "^" else min(1, len(numbers) - 1)
            part = f">={loose[2]}{loose[3]},<{'.'.join(map(str, [*numbers[:place], numbers[place] + 1]))}"
        elif part[0].isdigit():
            part = f"=={part}"
        parts.append(part)
    return pip_constraint(",".join(parts))


def name_in(line: str) -> str:
    return key_of(re.split(r"[^\w.-]", line.strip())[0])


def table_at(table: Any, *keys: str) -> Table:
    for key in keys:
        table = table.get(key) if isinstance(table, dict) else None
    return table if isinstance(table, dict) else {}


def items_at(table: Table, key: str, kind: type) -> list[Any]:
    value = table.get(key)
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, kind)]
