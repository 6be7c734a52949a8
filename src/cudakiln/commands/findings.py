"""Printing a diagnosis, for `explain` and `doctor`."""

import dataclasses
import textwrap
from collections.abc import Sequence

from cudakiln.commands.table import print_json
from cudakiln.model.finding import Finding


def report_findings(findings: Sequence[Finding], as_json: bool) -> int:
    """Print the findings in the order given, and return the exit status: 1 when there is one."""
    if as_json:
        print_json({"findings": [dataclasses.asdict(finding) for finding in findings]})
    else:
        print("\n\n".join(map(paragraph, findings)) or "No known fault found.")
    return 1 if findings else 0


def paragraph(finding: Finding) -> str:
    rows = (("cause:", finding.cause), ("evidence:", finding.evidence), ("fix:", finding.fix))
    return "\n".join(f"{label:<10}{textwrap.indent(text, ' ' * 10).lstrip()}" for label, text in rows)
