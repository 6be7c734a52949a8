"""Changing one list in the text of a spec. All else stays, where a YAML writer would move comments and quotes."""

import json
import re
from typing import Any

import yaml

from cudakiln.formats.documents import load_yaml
from cudakiln.model.errors import Refusal


def items_of(text: str, key: str, source: str) -> list[Any]:
    data = load_yaml(text, source)
    value = (
        next((value for name, value in data.items() if _is_key(name, key)), None) if isinstance(data, dict) else None
    )
    return [value] if isinstance(value, str | dict) else list(value or ())


def requirement_in(item: Any) -> str:
    return str(item.get("package") if isinstance(item, dict) else item)


def with_item(text: str, key: str, index: int, item: str | None, source: str) -> str:
    """Replace the list's item at `index`, add one at its length, or with None remove it."""
    wanted = items_of(text, key, source)
    if item is None:
        del wanted[index]
    else:
        # An entry keeps its other keys.
        is_entry = index < len(wanted) and isinstance(wanted[index], dict)
        wanted[index : index + 1] = [wanted[index] | {"package": item} if is_entry else item]
    try:
        edited = _edited(text if text.endswith("\n") else f"{text}\n", key, index, item)
        if items_of(edited, key, source) == wanted and _others(edited, key, source) == _others(text, key, source):
            return edited
    except (yaml.YAMLError, Refusal, IndexError, StopIteration, AttributeError):
        pass
    raise Refusal(
        "invalid-input",
        f"`{key}` in {source} is written in a way that can't be changed safely, such as through an alias.",
        "Edit the file, and run `cudakiln build`.",
    )


def _is_key(written: str, key: str) -> bool:
    return written.strip().lower().replace("-", "_") == key


def _others(text: str, key: str, source: str) -> dict[str, object]:
    return {name: value for name, value in load_yaml(text, source).items() if not _is_key(name, key)}


def _edited(text: str, key: str, index: int, item: str | None) -> str:
    root = yaml.compose(text, yaml.BaseLoader)
    if not isinstance(root, yaml.MappingNode):
        raise yaml.YAMLError("The file is not a mapping.")
    plain = item and re.fullmatch(r"[A-Za-z_][\w.=<>~!+/-]*", item, re.ASCII) and item != "null"
    # A file that is all in braces may be JSON.
    written = item if item and plain and not root.flow_style else json.dumps(item, ensure_ascii=False)
    entry = next(((name, value) for name, value in root.value if _is_key(name.value, key)), None)
    if entry is None and root.flow_style:
        return _insert(text, root.value[-1][1].end_mark.index, f', "{key}": [{written}]')
    if entry is None:
        margin = " " * root.start_mark.column
        return f"{text}{margin}{key}:\n{margin}  - {written}\n"
    node = entry[1]
    start, end = node.start_mark.index, node.end_mark.index
    if isinstance(node, yaml.ScalarNode):
        is_empty = not node.style and node.value in ("", "~", "null")
        kept = [json.dumps(node.value, ensure_ascii=False)] if index and not is_empty else []
        listed = ", ".join([*kept, *([] if item is None else [written])])
        return f"{text[:start]}{' ' if start == end else ''}[{listed}]{text[end:]}"
    return _without(text, node.value[index]) if item is None else _with(text, node, index, written)


def _with(text: str, node: yaml.SequenceNode, index: int, written: str) -> str:
    if index < len(node.value):
        old = node.value[index]
        if isinstance(old, yaml.MappingNode):
            old = next(value for name, value in old.value if name.value == "package")
        return text[: old.start_mark.index] + written + text[old.end_mark.index :]
    if not node.value:
        return _insert(text, node.start_mark.index + 1, written)
    last = node.value[-1]
    before = text[_line_start(text, last.start_mark.index) : last.start_mark.index]
    if not node.flow_style:
        return _insert(text, _line_end(text, _end_of(last)), f"{before}{written}\n")
    if before.isspace() and re.match(r" *,[^\]\n]*\n", text[_end_of(last) :]):
        return _insert(text, _line_end(text, _end_of(last)), f"{before}{written},\n")
    return _insert(text, _end_of(last), f", {written}")


def _without(text: str, item: yaml.Node) -> str:
    """An item that has a line to itself takes that line's comment with it."""
    start, end = item.start_mark.index, _end_of(item)
    first, last = _line_start(text, start), _line_end(text, end)
    if re.fullmatch(r" *(- +)?", text[first:start]) and re.fullmatch(r" *,? *(#.*)?\n", text[end:last]):
        return text[:first] + text[last:]
    if comma := re.match(r" *, *", text[end:]):
        return text[:start] + text[end + comma.end() :]
    return re.sub(r", *\Z", "", text[:start]) + text[end:]


def _end_of(node: yaml.Node) -> int:
    """A mapping without braces runs on over the comments after it."""
    is_block = isinstance(node, yaml.MappingNode) and not node.flow_style
    return _end_of(node.value[-1][1]) if is_block else int(node.end_mark.index)


def _line_start(text: str, place: int) -> int:
    return text.rfind("\n", 0, place) + 1


def _line_end(text: str, place: int) -> int:
    return text.index("\n", place - 1) + 1


def _insert(text: str, place: int, new: str) -> str:
    return text[:place] + new + text[place:]
