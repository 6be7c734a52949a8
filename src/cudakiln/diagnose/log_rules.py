"""The patterns of definitions/causes.yaml, ready to search a log with."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, groupby
from typing import Any

from cudakiln.catalog import Catalog
from cudakiln.diagnose.causes import bad_entry, causes
from cudakiln.diagnose.log_text import Block, View

STRENGTHS = ("error", "symptom", "warning")

# Alternatives, each a list of words and groups that must all be there.
Needs = list[list["bytes | Needs"]]

_RULE_KEYS = {"match", "strength", "unless", "with", "without", "fix"}
_TERM = re.compile(r"(?<!\?P)<([a-z]+(?:-[a-z]+)+)>")
_TOKEN = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\(\?(?:P<\w+>|P=\w+|<?.)|\{\d*,?\d*\}|.", re.DOTALL)
_CAPITAL = re.compile(r"(?<!\\)(?<!\(\?)[A-Z]")
_LINE_REACH = 400
_REST_REACH = 80
_EVIDENCE_REACH = 200
_EXCEPTION = re.compile(r"(?:import|os|runtime|assertion)error: ")
_PASSWORD = re.compile(r"(?<=://)[^/\s@]+@")


@dataclass(frozen=True)
class Hit:
    view: View
    match: re.Match[str]

    @property
    def values(self) -> dict[str, str]:
        """The named groups, in the log's own letter case."""
        groups = self.match.groupdict()
        return {name: self.view.text[slice(*self.match.span(name))] for name in groups if groups[name]}

    @property
    def lead(self) -> str:
        """What stands before the match on its line."""
        return self.view.lower[max(self.match.start() - _LINE_REACH, 0) : self.match.start()].rpartition("\n")[2]

    @property
    def line(self) -> str:
        """Its line. A paste may have lost the line ends, so an exception's name also starts one."""
        rest = self.view.lower[self.match.end() : self.match.end() + _REST_REACH].partition("\n")[0]
        return _EXCEPTION.split(self.lead)[-1] + self.match[0] + rest

    @property
    def evidence(self) -> str:
        text, (start, end) = self.view.text, self.match.span()
        head = _PASSWORD.sub("", text[start - len(self.lead) : start])
        tail = _PASSWORD.sub("", text[end : end + _LINE_REACH].partition("\n")[0])
        head = head if len(head) <= _EVIDENCE_REACH else f"...{head[-_EVIDENCE_REACH:]}"
        tail = tail if len(tail) <= _EVIDENCE_REACH else f"{tail[:_EVIDENCE_REACH]}..."
        shown = _PASSWORD.sub("", head + text[start:end] + tail)
        return "".join(mark if mark.isprintable() or mark == "\n" else " " for mark in shown).strip()


class Pattern:
    """A regular expression that ignores case, in which a space is any white space or none, and `.` crosses lines."""

    def __init__(self, source: str, terms: Mapping[str, str] | None = None) -> None:
        expanded = _TERM.sub(lambda term: f"(?:{(terms or {})[term[1]]})", source)
        tokens = _TOKEN.findall(_CAPITAL.sub(lambda letter: letter[0].lower(), expanded))
        self.regex = re.compile("".join(r"\s*" if token == " " else token for token in tokens), re.DOTALL)
        self._needs = _needs(iter(tokens))

    def hits(self, block: Block) -> Iterator[Hit]:
        # This quick test spares most blocks of a long log the cleaning and the search.
        if not _met(self._needs, block.vocabulary):
            return
        for view in block.views:
            for match in self.regex.finditer(view.lower, view.start):
                if match.start() >= view.end:
                    break
                yield Hit(view, match)


def _needs(tokens: Iterator[str]) -> Needs:
    """What a match must hold, for the expression that runs to the end of the present group."""
    branches: list[list[bytes | Needs]] = []
    items: list[str | Needs] = []
    for token in chain(tokens, ")"):
        if token in "|)":
            runs = groupby(items, lambda item: isinstance(item, str) and item.isascii() and item.isalpha())
            words = ["".join(map(str, run)).encode() for is_letter, run in runs if is_letter]
            branches.append(
                [*sorted(words, key=len, reverse=True), *(item for item in items if isinstance(item, list))]
            )
            items = []
            if token == ")":
                break
        elif token.startswith("("):
            inner = _needs(tokens)
            items.append(inner if token in ("(", "(?:") or token.startswith("(?P<") else " ")
        elif token[0] in "?*{":
            items[-1:] = " "
        else:
            items.append(token)
    return branches


def _met(needs: Needs, vocabulary: bytes) -> bool:
    return any(
        all(need in vocabulary if isinstance(need, bytes) else _met(need, vocabulary) for need in branch)
        for branch in needs
    )


@dataclass(frozen=True, eq=False)
class Rule:
    cause: str
    pattern: Pattern
    strength: str
    unless: Pattern | None  # on the same line
    needs: str | None  # signs, which may be anywhere in the log
    barred_by: str | None
    fix: str | None


def rules(catalog: Catalog) -> list[Rule]:
    return [
        _rule(cause, written, catalog)
        for cause, entry in causes(catalog).items()
        for written in entry.get("patterns", [])
    ]


def signs(catalog: Catalog) -> dict[str, list[Pattern]]:
    table = catalog.table("explain")
    return {name: [_pattern(name, source, catalog) for source in sources] for name, sources in table["signs"].items()}


def _rule(cause: str, written: Any, catalog: Catalog) -> Rule:
    keys = written if isinstance(written, dict) else {"match": written}
    if "match" not in keys or set(keys) - _RULE_KEYS or not all(isinstance(value, str) for value in keys.values()):
        raise bad_entry(cause, f"{written} is not a pattern", f"Give text, or {', '.join(sorted(_RULE_KEYS))}.")
    known_signs = catalog.table("explain")["signs"]
    for key, choices in (("strength", STRENGTHS), ("with", known_signs), ("without", known_signs)):
        if key in keys and keys[key] not in choices:
            raise bad_entry(cause, f"`{key}` can't be {keys[key]!r}", f"The choices are {', '.join(choices)}.")
    return Rule(
        cause,
        _pattern(cause, keys["match"], catalog),
        keys.get("strength", "error"),
        _pattern(cause, keys["unless"], catalog) if "unless" in keys else None,
        keys.get("with"),
        keys.get("without"),
        keys.get("fix"),
    )


def _pattern(owner: str, source: str, catalog: Catalog) -> Pattern:
    try:
        return Pattern(source, catalog.table("explain")["terms"])
    except KeyError as error:
        raise bad_entry(owner, f"the term {error} is unknown", "Add it to `terms` in explain.yaml.") from error
    except re.error as error:
        raise bad_entry(owner, f"{source!r} is not a regular expression ({error.msg})", "Correct it.") from error
