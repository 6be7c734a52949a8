"""What became of a matrix's cells: for the terminal, in Markdown and as JUnit."""

import html
import re
from collections import Counter
from collections.abc import Sequence
from xml.etree import ElementTree

from cudakiln.model.errors import KilnError
from cudakiln.model.matrix import CellResult
from cudakiln.render.columns import columns

_MOST_CHANGES = 25


def totals(results: Sequence[CellResult]) -> str:
    counts = Counter(result.status for result in results)
    return ", ".join(f"{count} {status}" for status, count in counts.items()) or "No cells"


def terminal(results: Sequence[CellResult]) -> str:
    parts = [columns([("CELL", "RESULT", "TIME", "NOTE"), *map(_row, results)])]
    parts += ["\n  ".join([f"{result.name}:", *lines]) for result in results if (lines := _details(result))]
    return "\n\n".join([*parts, f"{totals(results)}."])


def markdown(results: Sequence[CellResult], title: str) -> str:
    lines = [f"## {_plain(title)}", "", f"{totals(results)}.", "", "| Cell | Result | Time | Note |", "|---" * 4 + "|"]
    lines += [f"| {' | '.join(map(_plain, _row(result)))} |" for result in results]
    for result in results:
        if details := _details(result):
            lines += ["", f"### {_plain(result.name)}", "", *(f"    {line}" for line in details)]
    return "\n".join(lines) + "\n"


def junit(results: Sequence[CellResult], title: str) -> str:
    counts = Counter(result.status for result in results)
    sums = {"tests": len(results), "failures": counts["failed"], "errors": 0, "skipped": counts["unfit"]}
    suites = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(suites, "testsuite", {name: str(count) for name, count in sums.items()})
    suite.set("name", _printable(title))
    for result in results:
        names = {"classname": _printable(title), "name": _printable(result.name), "time": f"{result.seconds:.2f}"}
        case = ElementTree.SubElement(suite, "testcase", names)
        if result.error:
            tag, message = "failure" if result.status == "failed" else "skipped", _printable(result.error.message)
            outcome = ElementTree.SubElement(case, tag, message=f"{result.error.cause}: {message}".partition("\n")[0])
            outcome.text = _printable(_explained(result.error))
        else:
            ElementTree.SubElement(case, "system-out").text = _printable("\n".join([result.status, *result.changes]))
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(suites, encoding="unicode")}\n'


def _row(result: CellResult) -> tuple[str, str, str, str]:
    notes = (
        result.same_as and f"same plan as {result.same_as}",
        result.error and result.error.cause,
        result.changes and f"changes: {len(result.changes)}",
    )
    time = f"{result.seconds:.1f} s" if result.seconds else ""
    return result.name, result.status, time, "; ".join(note for note in notes if isinstance(note, str))


def _details(result: CellResult) -> list[str]:
    if result.status == "failed" and result.error and not result.same_as:
        return _printable(_explained(result.error)).splitlines()
    more = len(result.changes) - _MOST_CHANGES
    return [*result.changes[:_MOST_CHANGES], *([f"and {more} more"] if more > 0 else [])]


def _explained(error: KilnError) -> str:
    return error.message + (f"\nfix: {error.fix}" if error.fix else "")


def _printable(text: str) -> str:
    """A log's colours and control codes, which XML can't hold, are dropped."""
    return "".join(each for each in re.sub(r"\x1b\[[0-9;]*m", "", text) if each.isprintable() or each in "\n\t")


def _plain(text: str) -> str:
    return re.sub(r"[\\`*_\[\]|]", r"\\\g<0>", html.escape(" ".join(text.split()), quote=False))
