"""From a log or a pasted listing to findings, the root cause first."""

import re
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import BinaryIO

from cudakiln.catalog import Catalog
from cudakiln.diagnose.causes import causes, root_first
from cudakiln.diagnose.logs.listings import Listing
from cudakiln.diagnose.logs.rules import Hit, Pattern, Rule, cuda_error_rules, loose_rules, messages, rules, signs, term
from cudakiln.diagnose.logs.text import Block, Excerpts, View, blocks
from cudakiln.model.finding import Finding

# A traceback quotes source lines, with messages that were never printed.
_QUOTED_CODE = re.compile(r"""(?:\braise [\w.]+\(|\bprint\(|\bmsg \+?= |^(?:-+> |\W )?\d+ +)f?["'][^"']{0,80}$""")
# Advice names errors that have not happened.
_SUPPOSED = re.compile(r"\b(?:if|in case) you (?:get|see|encounter|hit|run into|are seeing)\b[^.]{0,80}$")
# What stands before a message on its line says whether it ended the job.
_FATAL = re.compile(r"(?:error|exception)\w{0,12}: |\bfatal\b|what\(\):")
_STOPPED = re.compile(r"\w(?:error|exception)\w{0,12}:|exception:|\bfatal\b|what\(\):|cmake error|check failed")
_WARNED = re.compile(r"warning|^w\d{0,4} ")
_ENDED_THE_JOB, _PLAIN, _ONLY_WARNED = range(3)
_TERMS = ("at-work", "install-done", "a-traceback", "any-cuda-error", "a-failure", "no-failure")
_A_GUESS = "Likely, but the message is not one that cudakiln knows."
_PLACEHOLDER = re.compile(r"\{(\w+)\}")


@dataclass(frozen=True)
class _Clue:
    cause: str
    strength: str  # a rule's, "listing" or "hint"
    evidence: str
    values: Mapping[str, str] = field(default_factory=dict)
    fix: str | None = None
    rank: int = _PLAIN
    place: tuple[int, int] = (-1, 0)
    passing: bool = False  # it did no harm if the job then went on
    retried: bool = False  # it did no harm if a download then got through
    before_traceback: bool = False


class _LastSeen:
    """Where in a block a term was last seen. Most blocks have no clue, and are never searched for it."""

    def __init__(self, pattern: Pattern, block: Block) -> None:
        self._pattern, self._block = pattern, block

    @cached_property
    def _last(self) -> dict[View, int]:
        return {hit.view: hit.match.start() for hit in self._pattern.hits(self._block)}

    def follows(self, hit: Hit | None) -> bool:
        return self._last.get(hit.view, -1) >= hit.match.end() if hit else bool(self._last)


@dataclass(frozen=True)
class _Sequel:
    """What a block goes on to show, which says whether a message before it did harm."""

    work: _LastSeen
    download: _LastSeen
    traceback: _LastSeen

    def clears(self, clue: _Clue, hit: Hit | None = None) -> bool:
        """With no hit, the clue is from an earlier block."""
        if (clue.passing or clue.retried) and self.work.follows(hit):
            return True
        return clue.retried and self.download.follows(hit)


class _Reader:
    """What the blocks of a log have shown so far."""

    def __init__(self, catalog: Catalog) -> None:
        self._causes = causes(catalog)
        self._rules, self._coded, self._loose = rules(catalog), cuda_error_rules(catalog), loose_rules(catalog)
        self._signs = signs(catalog)
        self._terms = {name: term(name, catalog) for name in _TERMS}
        self._matched: dict[Rule, _Clue] = {}
        self._hinted: dict[int, _Clue] = {}
        self.seen: set[str] = set()

    def read(self, block: Block) -> None:
        sequel = _Sequel(*(_LastSeen(self._terms[name], block) for name in ("at-work", "install-done", "a-traceback")))
        self._matched = {rule: clue for rule, clue in self._matched.items() if not sequel.clears(clue)}
        if self._hinted and sequel.work.follows(None):
            self._hinted = {}
        self._match(self._rules, block, block.number, sequel)
        if (coded := messages(self._terms["any-cuda-error"].hits(block))).spans:
            self._match(self._coded, coded, block.number, sequel)
        failures = (hit for hit in self._terms["a-failure"].hits(block) if not sequel.work.follows(hit))
        if (failed := messages(failures, self._terms["no-failure"])).spans:
            self._hint(failed)
        for sign, patterns in self._signs.items():
            if sign not in self.seen and any(next(pattern.hits(block), None) for pattern in patterns):
                self.seen.add(sign)

    def clues(self) -> list[_Clue]:
        clues = [
            clue
            for rule, clue in self._matched.items()
            if self.seen.issuperset(rule.written.signs) and self.seen.isdisjoint(rule.written.without)
        ]
        if "bad-tensors" in self.seen or ("exception" in self.seen and "exception-of-set-up" not in self.seen):
            # The job outlived its warnings, and ended in something that they can't explain.
            clues = [clue for clue in clues if clue.rank != _ONLY_WARNED and clue.strength != "warning"]
            if "own-fault" in self.seen:
                clues = [clue for clue in clues if not clue.before_traceback]
        if "program-failed" in self.seen:
            return clues
        hints = [clue for _, clue in sorted(self._hinted.items())]
        if not self.seen.isdisjoint({"own-fault", "job-ran"}):
            # Libraries log what they can do without, so here only what stopped a program counts.
            hints = [clue for clue in hints if clue.rank == _ENDED_THE_JOB]
        return clues + hints[:1]

    def _match(self, some_rules: list[Rule], text: Block | Excerpts, number: int, sequel: _Sequel) -> None:
        for rule in some_rules:
            best = self._matched.get(rule)
            if best and not any(_doubt(best, rule)):
                continue
            # The first match that was really printed, and not as a warning; failing that, the next best.
            for hit in rule.pattern.hits(text):
                clue = self._clue(rule, hit, number)
                if not clue or sequel.clears(clue, hit):
                    continue
                if clue.rank == _PLAIN and sequel.traceback.follows(hit):
                    clue = replace(clue, before_traceback=True)
                if not best or _doubt(clue, rule) < _doubt(best, rule):
                    best = self._matched[rule] = clue
                if not any(_doubt(best, rule)):
                    break

    def _clue(self, rule: Rule, hit: Hit, number: int) -> _Clue | None:
        if _SUPPOSED.search(hit.lead) or (rule.unless and rule.unless.regex.search(hit.line)):
            return None
        strength = "warning" if _QUOTED_CODE.search(hit.lead) else rule.written.strength
        rank = _ONLY_WARNED if _WARNED.search(hit.line) else _ENDED_THE_JOB if _FATAL.search(hit.lead) else _PLAIN
        entry = self._causes[rule.cause]
        passing = rank != _ENDED_THE_JOB and not entry.lasting
        place, fix = (number, hit.match.start()), rule.written.fix
        return _Clue(rule.cause, strength, hit.evidence, hit.values, fix, rank, place, passing, entry.retried)

    def _hint(self, failures: Excerpts) -> None:
        for index, rule in enumerate(self._loose):
            for hit in rule.hits(failures):
                stopped = _STOPPED.search(hit.view.lower, hit.match.pos, hit.match.end())
                rank = _ENDED_THE_JOB if stopped else _PLAIN
                if index not in self._hinted or rank < self._hinted[index].rank:
                    self._hinted[index] = _Clue(rule.cause, "hint", hit.evidence, hit.values, rule.fix, rank)
                if stopped:
                    break


def _doubt(clue: _Clue, rule: Rule) -> tuple[bool, bool, bool]:
    return clue.strength != rule.written.strength, clue.rank == _ONLY_WARNED, clue.passing


def explain(stream: BinaryIO, catalog: Catalog) -> list[Finding]:
    """Reads the stream once, and holds only a block of it and one clue for each rule."""
    reader, listing = _Reader(catalog), Listing()
    for block in blocks(stream):
        reader.read(block)
        listing.read(block)

    seen = reader.seen
    clues = [_Clue(cause, "listing", evidence, values) for cause, evidence, values in listing.faults(catalog, seen)]
    clues += reader.clues()
    by_cause: dict[str, list[_Clue]] = {}
    for clue in _weigh(sorted(clues, key=lambda clue: (clue.rank, clue.place)), "own-fault" in seen, catalog):
        by_cause.setdefault(clue.cause, []).append(clue)
    return root_first((_finding(group, listing.facts, seen, catalog) for group in by_cause.values()), catalog)


def _weigh(clues: list[_Clue], own_fault: bool, catalog: Catalog) -> list[_Clue]:
    """Errors speak for themselves. The rest counts only when nothing stronger is there."""
    errors, listed, symptoms, hints, warnings = (
        [clue for clue in clues if clue.strength == strength]
        for strength in ("error", "listing", "symptom", "hint", "warning")
    )
    table = causes(catalog)

    def explains(clue: _Clue, others: list[_Clue]) -> bool:
        return any(other.cause in (clue.cause, *table[clue.cause].leads_to) for other in others)

    if errors and all(clue.rank == _ONLY_WARNED for clue in errors):
        # The job went on after these, so what did end it comes first, unless one of them explains it.
        last = [clue for clue in symptoms[:1] if clue.rank == _ENDED_THE_JOB]
        errors = errors if any(explains(clue, last) for clue in errors) else last + errors
    if errors:
        return errors + [clue for clue in listed if explains(clue, errors)]
    if symptoms:
        root = symptoms[0]
        for clue in symptoms[1:] * 2:  # twice, as the cause of a cause may stand before it
            if clue.cause != root.cause and explains(clue, [root]):
                root = clue
        return listed or [root]
    if hints:
        return listed or [clue for clue in warnings if explains(clue, hints)] or hints
    return [] if own_fault else listed or warnings


def _finding(clues: list[_Clue], facts: Mapping[str, str], seen: Set[str], catalog: Catalog) -> Finding:
    first = clues[0]
    values = dict(facts)
    for clue in reversed(clues):
        values |= _readable(clue.values)
    entry = causes(catalog)[first.cause]
    templates = [first.fix] if first.fix else []
    templates += [tailored.fix for tailored in entry.tailored if set(tailored.signs) <= seen]
    fix = _fill(templates, values) or entry.fix
    return Finding(first.cause, first.evidence, f"{_A_GUESS} {fix}" if first.strength == "hint" else fix)


def _readable(values: Mapping[str, str]) -> dict[str, str]:
    """Messages give CUDA 11.4 as 11040, and capability 8.9 as 89."""
    readable = dict(values)
    if code := readable.get("driver_cuda_code"):
        readable["driver_cuda"] = f"{int(code) // 1000}.{int(code) % 1000 // 10}"
    if code := readable.get("capability_code"):
        readable["capability"] = f"{code[:-1]}.{code[-1]}"
    return readable


def _fill(templates: Iterable[str], values: Mapping[str, str]) -> str | None:
    """The first template for which the log gave every value."""
    for template in templates:
        if set(_PLACEHOLDER.findall(template)) <= set(values):
            return _PLACEHOLDER.sub(lambda placeholder: values[placeholder[1]], template)
    return None
