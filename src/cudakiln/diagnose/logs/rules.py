"""The patterns of definitions/causes.yaml, ready to search a log with."""

import heapq
import re
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import chain, groupby

from cudakiln.catalog import Catalog
from cudakiln.diagnose.causes import VOCABULARY, WrittenRule, bad_entry, causes, root_first
from cudakiln.diagnose.logs.text import Block, Excerpts, Span, View, Words
from cudakiln.model.errors import suggest
from cudakiln.model.finding import Finding

# Alternatives, each a list of words and groups that must all be there.
Needs = list[list["bytes | Needs"]]

_TERM = re.compile(r"(?<!\?P)<([a-z]+(?:-[a-z]+)+)>")
_TOKEN = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\(\?(?:P<\w+>|P=\w+|<?.)|\{\d*,?\d*\}|.", re.DOTALL)
_CAPITAL = re.compile(r"(?<!\\)(?<!\(\?)[A-Z]")
_LINE_REACH = 400
_REST_REACH = 80
_EVIDENCE_REACH = 200
_MAX_HITS = 500
_LONG_NUMBER = re.compile(r"\d{4,}")
_NEAR = 80
_SENTENCE_END = re.compile(r"(?<=[^.])[.!]\s")
# The rest of a line, with the lines that a colon announces or that go on in lower case.
_MESSAGE = re.compile(r"[^\n]{0,600}(?:(?:(?<=:)|(?<=: ))\n[^\n]{0,300}|\n[a-z][^\n]{0,200}){0,3}")
_EXCEPTION = re.compile(r"(?:import|os|runtime|assertion|permission)error: ")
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

    def __init__(self, source: str) -> None:
        self._source = source

    @cached_property
    def _branches(self) -> list["_Branch"]:
        return [_Branch(tokens) for tokens in _alternatives(_split(self._source))]

    @cached_property
    def regex(self) -> re.Pattern[str]:
        return re.compile(_expression(_split(self._source)), re.DOTALL)

    def may_be_in(self, text: Block | Excerpts) -> bool:
        return any(_met(branch.needs, text.words) for branch in self._branches)

    def hits(self, text: Block | Excerpts) -> Iterator[Hit]:
        # This quick test spares most blocks of a long log the cleaning and the search.
        if not (branches := [branch for branch in self._branches if _met(branch.needs, text.words)]):
            return
        for view, start, end in text.spans:
            searches = (branch.regex.finditer(view.lower, start, end) for branch in branches)
            for match in heapq.merge(*searches, key=lambda match: match.start()):
                if match.start() >= view.end:
                    break
                yield Hit(view, match)


class _Branch:
    """One alternative of a pattern. `re` skips ahead to the first word of one, and can't do so for several."""

    def __init__(self, tokens: list[str]) -> None:
        self._tokens = tokens
        self.needs = _needs(iter(tokens))

    @cached_property
    def regex(self) -> re.Pattern[str]:
        """Compiled late, as a log has the words of only a few patterns."""
        return re.compile(_expression(self._tokens), re.DOTALL)


def _alternatives(tokens: list[str]) -> list[list[str]]:
    alternatives: list[list[str]] = [[]]
    depth = 0
    for token in tokens:
        depth += token.startswith("(") - (token == ")")
        if token == "|" and not depth:
            alternatives.append([])
        else:
            alternatives[-1].append(token)
    return alternatives


def _split(source: str) -> list[str]:
    return _TOKEN.findall(_CAPITAL.sub(lambda letter: letter[0].lower(), source))


def _expression(tokens: list[str]) -> str:
    return "".join(r"\s*" if token == " " else token for token in tokens)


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


def _met(needs: Needs, words: Words) -> bool:
    # Plain loops, as this runs for every pattern in every block.
    for branch in needs:
        for need in branch:
            if not (words[need] if isinstance(need, bytes) else _met(need, words)):
                break
        else:
            return True
    return False


def messages(hits: Iterable[Hit], unless: Pattern | None = None) -> Excerpts:
    """The lines that hold these hits. Of very many, the last are kept, as those end a job."""
    spans: dict[str, Span] = {}
    for hit in deque(hits, _MAX_HITS):
        view, start = hit.view, hit.match.start() - len(hit.lead)
        rest = _MESSAGE.match(view.text, hit.match.end())
        end = rest.end() if rest else hit.match.end()
        # A line that comes again with another process id or step is searched once.
        spans.setdefault(_LONG_NUMBER.sub("0", view.lower[start:end]), Span(view, start, end))
    first_lines = {span: text.partition("\n")[0] for text, span in spans.items()}
    return Excerpts(span for span, line in first_lines.items() if not (unless and unless.regex.search(line)))


@dataclass(frozen=True, eq=False)
class Rule:
    cause: str
    written: WrittenRule
    pattern: Pattern
    unless: Pattern | None  # on the same line


@dataclass(frozen=True)
class LooseRule:
    """A hint of explain.yaml: a subject, and near it what is wrong with it."""

    cause: str
    subject: Pattern
    trouble: Pattern | None
    unless: Pattern | None
    fix: str | None

    def hits(self, failures: Excerpts) -> Iterator[Hit]:
        if self.trouble and not self.trouble.may_be_in(failures):
            return
        for hit in self.subject.hits(failures):
            start, end = hit.match.span()
            # The search ended where the message does.
            before = _SENTENCE_END.split(hit.view.lower[max(start - _NEAR, hit.match.pos) : start])[-1]
            after = _SENTENCE_END.split(hit.view.lower[end : min(end + _NEAR, hit.match.endpos)])[0]
            if self.trouble and not self.trouble.regex.search(before + hit.match[0] + after):
                continue
            if not (self.unless and self.unless.regex.search(hit.view.lower, hit.match.pos, hit.match.endpos)):
                yield hit


def rules(catalog: Catalog) -> list[Rule]:
    """Those that apply to a whole log."""
    return [
        _rule(cause, written, catalog)
        for cause, entry in causes(catalog).items()
        for written in entry.patterns
        if written.strength != "check"
    ]


def cuda_error_rules(catalog: Catalog) -> list[Rule]:
    """Those that know a CUDA error by its name or its number alone."""
    return [_rule(cause, written, catalog) for cause, written in _cuda_errors(catalog)]


def _cuda_errors(catalog: Catalog) -> Iterator[tuple[str, WrittenRule]]:
    for code, error in catalog.read(VOCABULARY).cuda_errors.items():
        name = "_?".join(error.name.split())
        match = rf"error(?<!hiperror)_?{name}(?![a-z_])|<cuda-code>{code}(?![\w%]|\.\d)|\[{code}\] call to cu"
        without = ("gpu-in-use",) if error.cause == "no-driver-visible" else ()
        yield _known(error.cause, catalog), WrittenRule(match, error.strength, "<no-cuda-error>", without=without)


def loose_rules(catalog: Catalog) -> list[LooseRule]:
    def optional(owner: str, source: str | None) -> Pattern | None:
        return _pattern(owner, source, catalog) if source else None

    return [
        LooseRule(
            _known(hint.cause, catalog),
            _pattern(hint.cause, hint.match, catalog),
            optional(hint.cause, hint.near),
            optional(hint.cause, hint.unless),
            hint.fix,
        )
        for hint in catalog.read(VOCABULARY).hints
    ]


def term(name: str, catalog: Catalog) -> Pattern:
    return _pattern(name, catalog.read(VOCABULARY).terms[name], catalog)


def _known(cause: str, catalog: Catalog) -> str:
    if cause not in causes(catalog):
        raise bad_entry(cause, "it is not a cause", suggest(cause, causes(catalog)))
    return cause


def signs(catalog: Catalog) -> dict[str, list[Pattern]]:
    written = catalog.read(VOCABULARY).signs
    return {name: [_pattern(name, source, catalog) for source in sources] for name, sources in written.items()}


def recognisers(catalog: Catalog) -> list[dict[str, str]]:
    """The rules for test_cuda, best first, as plain expressions to search lower-case text with under DOTALL.

    The output of one check is short, so a rule that needs a sign from elsewhere in a log is left out.
    """
    table = causes(catalog)
    roots_first = [finding.cause for finding in root_first((Finding(name, "", "") for name in table), catalog)]
    coded = list(_cuda_errors(catalog))
    rows = []
    for strengths in (("error",), ("check", "symptom")):
        for cause in roots_first:
            for rule in (*table[cause].patterns, *(rule for owner, rule in coded if owner == cause)):
                if rule.strength in strengths and not rule.signs:
                    row = {"cause": cause, "match": _expression(_tokens(cause, rule.match, catalog))}
                    if rule.unless:
                        row["unless"] = _expression(_tokens(cause, rule.unless, catalog))
                    rows.append(row)
    return rows


def _rule(cause: str, written: WrittenRule, catalog: Catalog) -> Rule:
    known = catalog.read(VOCABULARY).signs
    for sign in (*written.signs, *written.without):
        if sign not in known:
            raise bad_entry(cause, f"the sign {sign!r} is unknown", suggest(sign, known))
    unless = _pattern(cause, written.unless, catalog) if written.unless else None
    return Rule(cause, written, _pattern(cause, written.match, catalog), unless)


def _tokens(owner: str, source: str, catalog: Catalog) -> list[str]:
    return _split(_expanded(owner, source, catalog))


def _expanded(owner: str, source: str, catalog: Catalog) -> str:
    terms = catalog.read(VOCABULARY).terms
    try:
        return _TERM.sub(lambda term: f"(?:{terms[term[1]]})", source)
    except KeyError as error:
        raise bad_entry(owner, f"the term {error} is unknown", "Add it to `terms` in explain.yaml.") from error


def _pattern(owner: str, source: str, catalog: Catalog) -> Pattern:
    pattern = _shared_pattern(_expanded(owner, source, catalog))
    try:
        # A test proves our own patterns, and an overlay's are proved here.
        if len(catalog.roots) > 1:
            _ = pattern.regex
    except re.error as error:
        raise bad_entry(owner, f"{source!r} is not a regular expression ({error.msg})", "Correct it.") from error
    return pattern


@cache
def _shared_pattern(source: str) -> Pattern:
    return Pattern(source)
