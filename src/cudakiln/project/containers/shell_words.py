"""Quotes and variables in words, which a shell command and a Dockerfile's ENV, COPY and ARG write alike."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from cudakiln.model.errors import Refusal

_MOST_EXPANDED = 100_000
_REFERENCE = r"\$\w+|\$\{[^{}]*(?:\{[^{}]*\}[^{}]*)?\}"
_PART = re.compile(rf"""'[^']*'|"(?>(?:\\.|[^"\\])*)"|\\.|{_REFERENCE}|\s+|[^\s'"\\$]+|.""", re.S)
_IN_QUOTES = re.compile(rf"""\\["\\$`\n]|{_REFERENCE}""")
_FORM = re.compile(r"\$(?:(?P<bare>\w+)|\{(?P<name>\w+)(?:(?P<operator>:?[-+]|//?|##?|%%?)(?P<operand>.*))?\})", re.S)


@dataclass(frozen=True)
class Word:
    text: str
    # If not, it refers to a variable with no value here, and that reference stands in the text as it was written.
    is_known: bool = True


def split_words(text: str, values: Mapping[str, str], split_values: bool = True) -> list[Word]:
    """`split_values`: a value with spaces becomes several words unless it is quoted, as in a shell."""
    expansion = _Expansion(values)
    words: list[list[Word]] = [[]]
    for part in _PART.findall(text):
        if part.isspace():
            words.append([])
        elif part[0] == "$" and len(part) > 1:
            value = expansion.of(part)
            pieces = re.split(r"\s+", value.text) if split_values and value.is_known else [value.text]
            for place, piece in enumerate(pieces):
                if place:
                    words.append([])
                if piece:
                    words[-1].append(Word(piece, value.is_known))
        elif part != "\\\n":
            words[-1].append(expansion.unquoted(part))
    return [
        Word("".join(part.text for part in parts), all(part.is_known for part in parts)) for parts in words if parts
    ]


def outside_quotes(text: str) -> str:
    """The text with all that is quoted blanked out, but for a quoted name such as that of a here-document."""
    return "".join(
        "_" if part[0] in "'\"" and not re.fullmatch(r".[\w.-]+.", part) else part for part in _PART.findall(text)
    )


def variables_in(text: str) -> set[str]:
    return set(re.findall(r"\$\{?([A-Za-z_]\w*)", text))


class _Expansion:
    def __init__(self, values: Mapping[str, str]) -> None:
        self._values, self._added = values, 0

    def unquoted(self, part: str) -> Word:
        if len(part) > 1 and part[0] == "'":
            return Word(part[1:-1])
        if len(part) > 1 and part[0] == '"':
            return self._in_quotes(part[1:-1])
        return Word(part[1:] if len(part) == 2 and part[0] == "\\" else part)

    def of(self, reference: str) -> Word:
        form = _FORM.fullmatch(reference)
        value = self._value(form) if form else None
        if value is None or not value.is_known:
            return Word(reference, is_known=False)
        self._added += len(value.text)
        if self._added > _MOST_EXPANDED:
            message = f"The variables of one line stand for more than {_MOST_EXPANDED:,} characters."
            raise Refusal("input-too-large", message, "Check that it is the right file.")
        return value

    def _value(self, form: re.Match[str]) -> Word | None:
        value, operator = self._values.get(form["bare"] or form["name"]), form["operator"]
        if operator is None:
            return None if value is None else Word(value)
        operand = self._in_quotes(form["operand"].replace('"', ""))
        is_set = bool(value) or (value is not None and ":" not in operator)
        if operator.endswith("-"):
            return Word(str(value)) if is_set else operand
        if value is None or not operand.is_known:
            return None
        if operator.endswith("+"):
            return operand if is_set else Word("")
        return _edited(value, operator, operand.text)

    def _in_quotes(self, text: str) -> Word:
        unknown = []

        def filled(found: re.Match[str]) -> str:
            if found[0][0] == "\\":
                return found[0][1:].strip("\n")
            value = self.of(found[0])
            if not value.is_known:
                unknown.append(value)
            return value.text

        return Word(_IN_QUOTES.sub(filled, text), not unknown)


def _edited(value: str, operator: str, pattern: str) -> Word | None:
    """The forms that turn a version into a tag or a series, as ${CUDA//./} and ${CUDA%.*} do."""
    if (operator, pattern) == ("%", ".*"):
        return Word(value.rpartition(".")[0] or value)
    if (operator, pattern) == ("%%", ".*"):
        return Word(value.partition(".")[0])
    if not re.fullmatch(r"[\w.-]+(?:/[\w.-]?)?", pattern):
        return None
    if operator[0] == "/":
        old, _, new = pattern.partition("/")
        return Word(value.replace(old, new, 1 if operator == "/" else -1))
    return Word(value.removeprefix(pattern) if operator[0] == "#" else value.removesuffix(pattern))
