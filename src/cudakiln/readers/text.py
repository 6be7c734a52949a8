"""Bytes as people save or paste them, to clean text."""

import codecs
import re

_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def encoding_of(start: bytes) -> str:
    """The encoding of a file, from its first bytes."""
    for mark, encoding in _MARKS:
        if start.startswith(mark):
            return encoding
    sample = start[:400]
    # UTF-16 with no mark: every other byte of ASCII text is zero.
    if sample[1::2].count(0) > len(sample) // 3:
        return "utf-16-le"
    if sample[0::2].count(0) > len(sample) // 3:
        return "utf-16-be"
    return "utf-8-sig"


def decode(data: bytes) -> str:
    """Text with LF line ends, and no byte-order mark, colour codes or no-break spaces."""
    try:
        text = data.decode(encoding_of(data))
    except UnicodeDecodeError:
        text = data.decode("cp1252", errors="replace")
    text = re.sub(r"\r{0,2}\n|\r", "\n", _COLOUR.sub("", text))
    return text.replace("\xa0", " ").replace("\ufeff", "").replace("\u200b", "").rstrip("\x1a")
