import re
from pathlib import Path

import pytest

from cudakiln import smoke
from cudakiln.catalog import Catalog
from cudakiln.diagnose.causes import causes, fixes, root_first
from cudakiln.diagnose.troubleshooting import REGENERATE, page
from cudakiln.model.finding import Finding
from cudakiln.smoke.causes import _PATTERNS, UNKNOWN

ENTRIES = causes(Catalog())


def test_the_troubleshooting_page_is_current(catalog):
    written = (Path(__file__).parents[2] / "docs" / "troubleshooting.md").read_text()
    assert written == page(catalog), f"Run: {REGENERATE}"


def test_every_fix_is_one_plain_line(catalog):
    assert [fix for fix in fixes(catalog).values() if re.search(r"[{}\n]", fix)] == []


@pytest.mark.parametrize("cause", ENTRIES)
def test_every_entry_is_complete(cause):
    entry = ENTRIES[cause]
    assert len({bool(entry.get(key)) for key in ("examples", "patterns", "sources")}) == 1
    assert set(entry.get("leads_to", ())) <= set(ENTRIES)


def test_test_cuda_names_no_cause_outside_the_list():
    source = "".join(path.read_text() for path in Path(smoke.__file__).parent.rglob("*.py"))
    named = set(re.findall(r'Failure\(.*, "([a-z]+(?:-[a-z]+)+)"[,)]', source)) | {name for name, _ in _PATTERNS}
    assert "ranks-unreachable" in named and named | {UNKNOWN} <= set(ENTRIES)


def ordered(names, catalog):
    return [finding.cause for finding in root_first([Finding(name, "", "") for name in names], catalog)]


def test_a_cause_moves_ahead_of_its_effects(catalog):
    given = ["no-space", "driver-too-old", "no-driver-visible", "stub-libcuda-at-runtime"]
    assert ordered(given, catalog) == ["no-space", "stub-libcuda-at-runtime", "no-driver-visible", "driver-too-old"]


def test_unrelated_unknown_and_repeated_causes_keep_their_order(catalog):
    given = ["libaio-missing", "site-rule", "no-space", "libaio-missing"]
    assert ordered(given, catalog) == given
