"""`cudakiln explain`: name the cause in a log or a pasted listing."""

import argparse
import io

from cudakiln.commands.table import Command, Option, catalog_of, tell


def run(args: argparse.Namespace) -> int:
    from cudakiln.commands.findings import report_findings
    from cudakiln.diagnose.logs.explain import explain
    from cudakiln.host.files import open_input

    with open_input(args.file) as stream:
        if isinstance(stream, io.BufferedReader) and not stream.peek(1):
            tell("cudakiln: the input is empty. When piping a command in, add `2>&1`.")
        findings = explain(stream, catalog_of(args))
    return report_findings(findings, args.json)


COMMAND = Command(
    "explain",
    "Name the cause of a failure in a log, or in the output of pip list, conda list, collect_env or ds_report.",
    run,
    (Option("file", "the log or listing, of any size; - reads standard input", "argument", "FILE"),),
)
