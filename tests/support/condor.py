"""HTCondor's bindings expand a submit file's macros, but split its arguments only when they talk to a pool."""

import re


def arguments_of(submit):
    """For a line in which every word is quoted."""
    line = submit.expand("arguments")[1:-1].replace('""', '"')
    return [word.replace("''", "'") for word in re.findall(r"'((?:[^']|'')*)'", line)]
