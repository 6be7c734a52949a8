"""Bytes as people save or paste them, to clean text."""

import re

import webencodings

from cudakiln.model.errors import Refusal

# What a byte that is not UTF-8 becomes. It does no harm in a comment, and a reader refuses it in a value.
UNREADABLE = "\ufffd"

_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_CONTROL = re.compile(r"[\x80-\x9f\ufffe\uffff]")


def decode(data: bytes) -> str:
    """From UTF-8, or from UTF-16 with its mark."""
    return cleaned_text(webencodings.decode(data, "utf-8")[0])


def cleaned_text(text: str) -> str:
    """With LF line ends, and no byte-order mark, colour codes or no-break spaces."""
    text = re.sub(r"\r{0,2}\n|\r", "\n", _CONTROL.sub(UNREADABLE, _COLOUR.sub("", text)))
    return text.replace("\xa0", " ").replace("\ufeff", "").replace("\u200b", "").rstrip("\x1a")


def not_text(source: str) -> Refusal:
    """For a file that holds NUL characters."""
    return Refusal("invalid-input", f"{source} is not text, or is UTF-16 with no mark.", "Save it as UTF-8.")
