"""From a log or a pasted listing to findings, the root cause first."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import BinaryIO

from cudakiln.catalog import Catalog
from cudakiln.diagnose.causes import causes, root_first
from cudakiln.diagnose.listings import Listing
from cudakiln.diagnose.log_rules import Rule, rules, signs
from cudakiln.diagnose.log_text import Block, blocks
from cudakiln.model.finding import Finding

# A traceback quotes source lines, with messages that were never printed.
_QUOTED_CODE = re.compile(r"""(?:\braise [\w.]+\(|\bprint\(|\bmsg \+?= |^(?:-+> |\W )?\d+ +)f?["'][^"']{0,80}$""")
_PLACEHOLDER = re.compile(r"\{(\w+)\}")


@dataclass(frozen=True)
class _Clue:
    cause: str
    strength: str  # a rule's, or "listing"
    evidence: str
    values: Mapping[str, str] = field(default_factory=dict)
    fix: str | None = None
    place: tuple[int, int] = (-1, 0)


def explain(stream: BinaryIO, catalog: Catalog) -> list[Finding]:
    """Reads the stream once, and holds only a block of it and one clue for each rule."""
    all_rules, all_signs, listing = rules(catalog), signs(catalog), Listing()
    matched: dict[Rule, _Clue] = {}
    seen: set[str] = set()
    for block in blocks(stream):
        for rule in all_rules:
            settled = rule in matched and matched[rule].strength == rule.strength
            if not settled and (clue := _clue(rule, block)):
                matched[rule] = clue
        for sign, patterns in all_signs.items():
            if sign not in seen and any(next(pattern.hits(block), None) for pattern in patterns):
                seen.add(sign)
        listing.read(block)

    clues = [_Clue(cause, "listing", evidence, values) for cause, evidence, values in listing.faults(catalog, seen)]
    clues += [clue for rule, clue in matched.items() if rule.needs in {None, *seen} and rule.barred_by not in seen]
    by_cause: dict[str, list[_Clue]] = {}
    for clue in _weigh(sorted(clues, key=lambda clue: clue.place), "own-fault" in seen, catalog):
        by_cause.setdefault(clue.cause, []).append(clue)
    return root_first((_finding(group, listing.facts, catalog) for group in by_cause.values()), catalog)


def _clue(rule: Rule, block: Block) -> _Clue | None:
    clue = None
    for hit in rule.pattern.hits(block):
        if rule.unless and rule.unless.regex.search(hit.line):
            continue
        quoted = _QUOTED_CODE.search(hit.lead)
        if not (quoted and clue):
            strength = "warning" if quoted else rule.strength
            clue = _Clue(rule.cause, strength, hit.evidence, hit.values, rule.fix, (block.number, hit.match.start()))
        if not quoted:
            break
    return clue


def _weigh(clues: list[_Clue], own_fault: bool, catalog: Catalog) -> list[_Clue]:
    """Errors speak for themselves. The rest counts only when nothing stronger is there."""
    errors, listed, symptoms, warnings = (
        [clue for clue in clues if clue.strength == strength] for strength in ("error", "listing", "symptom", "warning")
    )
    if errors:
        table, named = causes(catalog), {clue.cause for clue in errors}
        return errors + [clue for clue in listed if named & {clue.cause, *table[clue.cause].get("leads_to", ())}]
    if symptoms:
        return listed or symptoms[:1]
    return [] if own_fault else listed or warnings


def _finding(clues: list[_Clue], facts: Mapping[str, str], catalog: Catalog) -> Finding:
    first = clues[0]
    values = dict(facts)
    for clue in reversed(clues):
        values |= _readable(clue.values)
    entry = causes(catalog)[first.cause]
    templates = [*([first.fix] if first.fix else []), *entry.get("tailored", ())]
    return Finding(first.cause, first.evidence, _fill(templates, values) or entry["fix"])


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
