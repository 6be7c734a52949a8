"""However a log is saved, decorated or cut into blocks, it gets the same diagnosis."""

import io
import re
import textwrap
import tracemalloc
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cudakiln.catalog import Catalog
from cudakiln.diagnose.causes import causes
from cudakiln.diagnose.logs import text as log_text
from cudakiln.diagnose.logs.explain import explain
from cudakiln.diagnose.logs.rules import Pattern

pytestmark = pytest.mark.slow

CATALOG = Catalog()
EXAMPLES = [(cause, example) for cause, entry in causes(CATALOG).items() for example in entry.examples]
PREFIXES = ["", "[rank3]: ", "12: ", "node07: ", "2025-01-02T03:04:05.678Z ", "#9 1.25 ", "> ", "│ ", "(Worker pid=7) "]
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-32"]


def named(data):
    return [finding.cause for finding in explain(io.BytesIO(data), CATALOG)]


@given(
    example=st.sampled_from(EXAMPLES),
    width=st.integers(20, 120),
    prefix=st.sampled_from(PREFIXES),
    colour=st.sampled_from(["{}", "\x1b[1;31m{}\x1b[0m", "[91m{}[0m"]),
    case=st.sampled_from([str, str.upper, str.lower]),
    line_end=st.sampled_from(["\n", "\r\n", "\r", "\n\n"]),
    encoding=st.sampled_from(ENCODINGS),
)
def test_the_form_of_a_log_does_not_change_its_cause(example, width, prefix, colour, case, line_end, encoding):
    cause, message = example
    lines = textwrap.wrap(case(message), width, break_long_words=False, break_on_hyphens=False)
    text = "".join(prefix + colour.format(line) + line_end for line in lines)
    assert named(text.encode(encoding)) == [cause]


@given(example=st.sampled_from(EXAMPLES), width=st.integers(40, 100), lead=st.integers(0, 100))
def test_a_terminal_may_break_a_line_anywhere(example, width, lead):
    cause, message = example
    lines = f"{'*' * lead} {message}".splitlines()
    rows = [line[at : at + width] for line in lines for at in range(0, len(line), width)]
    assert named("\n".join(rows).encode()) == [cause]


@given(
    example=st.sampled_from([*EXAMPLES, (None, "cannot find -lcudaq"), (None, "inotify: No space left on device")]),
    offset=st.integers(400, 520),
    filler=st.sampled_from(["*", "* ", "*\n"]),
)
def test_a_message_may_lie_across_blocks(example, offset, filler):
    cause, message = example
    text = f"{(filler * 600)[:offset]} {message} {filler * 600}"
    with mock.patch.object(log_text, "BLOCK_BYTES", 512):
        assert named(text.encode()) == ([cause] if cause else [])


@settings(max_examples=40)
@given(noise=st.binary(max_size=300))
def test_stray_bytes_neither_hide_nor_make_a_fault(noise):
    assert named(b"ld: cannot find -lcuda\n" * 20 + noise) == ["libcuda-link-missing"]


EXPRESSIONS = st.recursive(
    st.sampled_from(["a", "b", "ab", "ba", "[ab]", "a?", "b+", "a{0,2}", r"\w", r"\("]),
    lambda inner: st.builds(
        str.format, st.sampled_from(["{}{}", "{}|{}", "({}){}", "(?:{})?{}", "(?!{}){}", "(?:{}|{})"]), inner, inner
    ),
    max_leaves=6,
)


@settings(max_examples=300)
@given(expression=EXPRESSIONS, text=st.text("ab(", min_size=1, max_size=6))
def test_the_quick_test_never_hides_a_match(expression, text):
    starts = {hit.match.start() for hit in Pattern(expression).hits(log_text.Block(0, "", text, ""))}
    expected = [match.start() for match in re.finditer(expression, text) if match.start() < len(text)]
    assert sorted(starts)[:1] == expected[:1]


def test_a_huge_line_is_not_held_in_memory():
    stream = io.BytesIO(b"x" * 2**24 + b" No space left on device")
    tracemalloc.start()
    try:
        found = explain(stream, CATALOG)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert [finding.cause for finding in found] == ["no-space"]
    assert peak < 2**23
