import ast
import re
from pathlib import Path

import pytest

import cudakiln
from cudakiln.catalog import Catalog
from cudakiln.diagnose.causes import VOCABULARY, causes, fixes, root_first
from cudakiln.diagnose.logs.rules import cuda_error_rules, loose_rules, recognisers, rules, signs
from cudakiln.model.finding import Finding

ENTRIES = causes(Catalog())
CAUSE_POSITIONS = {
    "KilnError": 0,
    "Refusal": 0,
    "Finding": 0,
    "PlanWarning": 0,
    "Fault": 0,
    "__init__": 0,
    "Failure": 1,
}
CAUSE_LIKE = re.compile(r"[a-z]+(-[a-z0-9]+)+|offline|unsolvable")


def test_every_fix_is_one_plain_line(catalog):
    assert [fix for fix in fixes(catalog).values() if re.search(r"[{}\n]", fix)] == []


@pytest.mark.parametrize("cause", ENTRIES)
def test_every_entry_is_complete(cause):
    entry = ENTRIES[cause]
    in_logs = any(rule.strength != "check" for rule in entry.patterns)
    assert bool(entry.examples) == bool(entry.sources) == in_logs
    assert set(entry.leads_to) <= set(ENTRIES)
    assert {sign for tailored in entry.tailored for sign in tailored.signs} <= set(Catalog().read(VOCABULARY).signs)


def test_every_pattern_compiles(catalog):
    exact = [*rules(catalog), *cuda_error_rules(catalog)]
    patterns = [pattern for rule in exact for pattern in (rule.pattern, rule.unless) if pattern]
    patterns += [one for rule in loose_rules(catalog) for one in (rule.subject, rule.trouble, rule.unless) if one]
    patterns += [pattern for of_sign in signs(catalog).values() for pattern in of_sign]
    assert [pattern.regex.pattern for pattern in patterns if pattern.regex.fullmatch("")] == []


def causes_in(source):
    """The words that a module gives as a cause: to an error or a finding, or through a name that says so."""
    tree = ast.parse(source)
    constants = {
        target.id: node.value
        for node in tree.body
        if isinstance(node, ast.Assign)
        for target in node.targets
        if isinstance(target, ast.Name)
    }
    places = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Call):
            called = ast.unparse(node.func).rpartition(".")[2]
            position = CAUSE_POSITIONS.get(called)
            places += node.args[position : position + 1] if position is not None else []
            places += [keyword.value for keyword in node.keywords if keyword.arg in ("cause", "otherwise")]
        elif isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
            target = ast.unparse(node.targets[0] if isinstance(node, ast.Assign) else node.target)
            places += [node.value] if re.search(r"(?i)\bcauses?\b", target) else []
    # A cause may also be looked up in a table of the module's.
    places += [
        constants[node.id] for place in places for node in ast.walk(place) if getattr(node, "id", 0) in constants
    ]
    words = (node.value for place in places for node in ast.walk(place) if isinstance(node, ast.Constant))
    return {word for word in words if isinstance(word, str) and CAUSE_LIKE.fullmatch(word)}


def test_the_scan_finds_a_cause_however_it_is_given():
    source = """
TABLE = (("pattern", "from-table"),)
raise Refusal("offline", "not-this")
Failure("not-this", "one-way" if a else "other-way")
cause, fix = next(row for row in TABLE)
replace(finding, cause="by-keyword")
"""
    assert causes_in(source) == {"offline", "one-way", "other-way", "from-table", "by-keyword"}


@pytest.mark.slow
def test_the_code_names_no_cause_outside_the_list():
    named = {
        (word, path.name)
        for path in Path(cudakiln.__file__).parent.rglob("*.py")
        for word in causes_in(path.read_text())
    }
    assert {"lock-outdated", "ranks-unreachable", "certificate-untrusted"} <= {word for word, _ in named}
    assert sorted((word, file) for word, file in named if word not in ENTRIES) == []


def recognised(text, rows):
    for row in rows:
        if re.search(row["match"], text.lower(), re.DOTALL) and not re.search(row.get("unless", "$^"), text.lower()):
            return row["cause"]
    return None


def test_test_cuda_gets_the_same_causes_in_expressions_that_an_old_python_reads(catalog):
    rows = recognisers(catalog)
    assert [row for row in rows if re.search(r"(?<!\\)[*+?}]\+|\(\?>", row["match"] + row.get("unless", ""))] == []
    for cause, entry in ENTRIES.items():
        assert {recognised(example, rows) for example in entry.examples} <= {cause, None}
    for cause, text in {
        "glibc-too-old": "libstdc++.so.6: version `GLIBCXX_3.4.30' not found",
        "wrong-result": "error: wrong result",
        "gpu-busy": "CUDA out of memory",
        "libaio-missing": "ld: cannot find -laio",
        "cufile-missing": "ld: cannot find -lcufile",
        "cufile-link-probe-fails": "libcufile.so: undefined reference to `dlopen'",
        "libdevice-missing": "Can't find libdevice",
    }.items():
        assert recognised(text, rows) == cause


def ordered(names, catalog):
    return [finding.cause for finding in root_first([Finding(name, "", "") for name in names], catalog)]


def test_a_cause_moves_ahead_of_its_effects(catalog):
    given = ["no-space", "driver-too-old", "no-driver-visible", "stub-libcuda-at-runtime"]
    assert ordered(given, catalog) == ["no-space", "stub-libcuda-at-runtime", "no-driver-visible", "driver-too-old"]


def test_unrelated_unknown_and_repeated_causes_keep_their_order(catalog):
    given = ["libaio-missing", "site-rule", "no-space", "libaio-missing"]
    assert ordered(given, catalog) == given
