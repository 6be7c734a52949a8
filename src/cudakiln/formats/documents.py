"""YAML within stated limits, checked against one of our models."""

import dataclasses
import re
import textwrap
import typing
from typing import TYPE_CHECKING, Any, TypeVar

import yaml

from cudakiln.formats.text import UNREADABLE, not_text
from cudakiln.model.errors import Refusal, suggest

if TYPE_CHECKING:
    from cudakiln.formats.upgrades import Surroundings

MAX_DEPTH = 30
# Counted with aliases expanded, so that a few lines can't stand for millions of values.
MAX_VALUES = 200_000

T = TypeVar("T")

_Loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
# A shell prompt or a Markdown fence, which a paste may have above and below the file.
_FRAME_LINE = re.compile(r"\s*|```\w*|PS .*>.*|(\([\w.-]+\) )?(\[[^]]+\]|[\w.-]+@\S+)?[$%>]( .*)?|\S+@\S+#( .*)?")


def load_yaml(text: str, source: str) -> Any:
    """Parse YAML. Every scalar stays a string, so that 3.10 is never 3.1; an empty or null value is None."""
    if "\0" in text:
        raise not_text(source)
    text = _without_frame(text)
    try:
        _check_limits(text, source)
        return _plain(yaml.compose(text, _Loader), source, text.split("\n"))
    except yaml.YAMLError as error:
        if "nesting depth" in str(error):
            raise _too_deep(source) from error
        mark = getattr(error, "problem_mark", None)
        where = f", line {mark.line + 1}" if mark else ""
        problem = getattr(error, "problem", None) or str(error).splitlines()[0]
        raise Refusal(
            "invalid-input",
            f"{source}{where} is not valid YAML: {problem}.",
            "Indent with spaces, remove any text around the file, and quote values that hold `: `.",
        ) from error


def _without_frame(text: str) -> str:
    """Line numbers stay as they are in the file."""
    lines = text.split("\n")
    for order in (range(len(lines)), reversed(range(len(lines)))):
        for index in order:
            if len(lines[index]) > 300 or not _FRAME_LINE.fullmatch(lines[index]):
                break
            lines[index] = ""
    return textwrap.dedent("\n".join(lines))


def _check_limits(text: str, source: str) -> None:
    opened: list[tuple[str | None, int]] = []
    sizes: dict[str | None, int] = {}
    total = 0
    for event in yaml.parse(text, _Loader):
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, total))
            sizes[event.anchor] = MAX_VALUES  # until it closes, an alias to it is a loop
            total += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            sizes[anchor] = total - before
        elif isinstance(event, yaml.AliasEvent):
            total += sizes.get(event.anchor, 1)
        elif isinstance(event, yaml.ScalarEvent):
            sizes[event.anchor] = 1 + len(event.value) // 100
            total += sizes[event.anchor]
        if len(opened) > MAX_DEPTH:
            raise _too_deep(source)
        if total > MAX_VALUES:
            raise Refusal(
                "input-too-large",
                f"{source} holds more than {MAX_VALUES:,} values, counting what its aliases stand for.",
                "Use fewer entries or aliases.",
            )


def _too_deep(source: str) -> Refusal:
    return Refusal("input-too-large", f"{source} is nested more than {MAX_DEPTH} levels deep.", "Flatten it.")


def _plain(node: yaml.Node | None, source: str, lines: list[str], depth: int = 0) -> Any:
    if depth > MAX_DEPTH:
        raise _too_deep(source)
    if node is None:
        return None
    if tag := _written_tag(node, lines):
        # YAML takes a leading ! for a tag and drops it, which would turn `! grep x` into its opposite.
        if not isinstance(node, yaml.ScalarNode) or node.style:
            where = f"{source}, line {node.start_mark.line + 1}"
            raise Refusal("invalid-input", f"{where}: YAML would drop the leading !.", "Put quotes round the whole.")
        return f"{tag}{node.value}".rstrip()
    if isinstance(node, yaml.ScalarNode):
        if UNREADABLE in node.value:
            where = f"{source}, line {node.start_mark.line + 1}"
            raise Refusal("invalid-input", f"{where} is not UTF-8.", "Save the file as UTF-8.")
        return None if not node.style and node.value in ("", "~", "null") else node.value
    if isinstance(node, yaml.SequenceNode):
        return [_plain(item, source, lines, depth + 1) for item in node.value]
    mapping: dict[str, Any] = {}
    inherited: dict[str, Any] = {}
    for key_node, value_node in node.value:
        key, value = key_node.value, _plain(value_node, source, lines, depth + 1)
        where = f"{source}, line {key_node.start_mark.line + 1}"
        if not isinstance(key, str):
            raise Refusal("invalid-input", f"{where}: a key is not plain text.", "Put quotes round text with { or [.")
        if key == "<<" and isinstance(value, dict):
            inherited |= value
        elif key in mapping:
            raise Refusal("invalid-input", f"{where}: the key {key!r} is given twice.", "Join the two into one.")
        else:
            mapping[key] = value
    return inherited | mapping


def _written_tag(node: yaml.Node, lines: list[str]) -> str:
    """With the spaces after it. YAML's own tags, such as !!str, do not count."""
    mark = node.start_mark
    if mark.line >= len(lines) or not lines[mark.line].startswith("!", mark.column):
        return ""
    found = re.match(r"!(?!!)[^\s,\]}]*[ \t]*", lines[mark.line][mark.column :])
    return found[0] if found else ""


class _Dumper(yaml.SafeDumper):
    def represent_str(self, data: str) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", data, style="|" if "\n" in data else None)


_Dumper.add_representer(str, _Dumper.represent_str)


def dump_yaml(data: Any) -> str:
    """Accents are written as they are, unless there is an invisible character that would not read back."""
    text = yaml.dump(data, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=1000)
    return text if text.replace("\n", "").isprintable() else yaml.safe_dump(data, sort_keys=False, width=1000)


def validate(
    model: type[T], data: Any, source: str, *, secret: bool = False, surroundings: "Surroundings | None" = None
) -> T:
    """Turn a mapping of any version that we have written into a dataclass of ours.

    With `secret`, an error never quotes a value.
    """
    from pydantic import TypeAdapter, ValidationError

    from cudakiln.formats.upgrades import Surroundings, upgraded

    if not isinstance(data, dict):
        raise Refusal("invalid-input", f"{source} holds no `key: value` lines.", "Check that it is the right file.")
    fields = {field.name: field for field in dataclasses.fields(model)}  # type: ignore[arg-type]
    hints = typing.get_type_hints(model)
    values: dict[str, Any] = {}
    for written, value in data.items():
        key = written.strip().lower().replace("-", "_")
        key = "from_image" if key == "from" else key
        if key in values:
            raise Refusal("invalid-input", f"{source}: the key {written!r} is given twice.", "Join the two into one.")
        if value is not None or key not in fields:
            values[key] = _tidy(value, str(hints.get(key, "")))
    values = upgraded(model, values, source, surroundings or Surroundings())
    try:
        return TypeAdapter(model).validate_python(values)
    except ValidationError as error:
        problem = _most_telling(error.errors())
        if secret and problem["type"] != "literal_error":
            problem["input"] = "what is there"
        raise _refusal(problem, [name.replace("from_image", "from") for name in fields], source) from None


def _tidy(value: Any, hint: str) -> Any:
    """Accept one item where a list is due, and a fixed choice in any letter case."""
    from cudakiln.model.spec import ARCH_NAMES

    if hint.startswith("tuple[") and isinstance(value, str | dict):
        value = [value]
    if "Literal[" in hint and isinstance(value, str):
        choice = value.strip().lower()
        return ARCH_NAMES.get(choice, choice) if "aarch64" in hint else choice
    return value


def _most_telling(problems: list[Any]) -> dict[str, Any]:
    """Where a value may be a text or a mapping, pydantic first says that a mapping is no text."""
    alike = [each for each in problems if each["loc"][:2] == problems[0]["loc"][:2]]
    problem = dict(max(alike, key=lambda each: len(each["loc"])))
    # It also names the member of the union that it tried.
    problem["loc"] = [
        step for step in problem["loc"] if not re.fullmatch(r"str|Entry|Copy|Repository|tuple\[.*", str(step))
    ]
    return problem


def _refusal(problem: Any, keys: list[str], source: str) -> Refusal:
    place = ".".join(str(part) for part in problem["loc"])
    if problem["type"] == "unexpected_keyword_argument":
        fix = suggest(place, keys) if len(problem["loc"]) == 1 else "Remove it, or correct its spelling."
        return Refusal("invalid-input", f"{source} has an unknown key {place!r}.", fix)
    given = str(problem["input"])[:80]
    if problem["type"] == "literal_error":
        choices = re.findall(r"'([^']+)'", problem["ctx"]["expected"])
        return Refusal("invalid-input", f"{source}: {place} can't be {given!r}.", suggest(given, choices))
    message = problem["msg"].replace("tuple", "list").replace("dictionary", "mapping").lower()
    return Refusal(
        "invalid-input",
        f"{source}: {place}: {message}, not {given}.",
        "Correct that value. Text that holds `: ` needs quotes round it.",
    )
