"""Writing an edited text back the way its file was saved."""

import codecs
import difflib
import re

import webencodings

from cudakiln.formats.text import decode

_LINE = re.compile(r"[^\r\n]*(?:\r{0,2}\n|\r)|[^\r\n]+")
_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


def as_saved(edited: str, saved: bytes) -> bytes:
    """`edited` is a change to `decode(saved)`. Every other line, and every comment, keeps its very bytes."""
    original, encoding = webencodings.decode(saved, "utf-8", "surrogateescape")
    raw_lines, lines = _LINE.findall(original), _LINE.findall(edited)
    line_end = "\r\n" if "\r\n" in original else "\n"
    matcher = difflib.SequenceMatcher(None, list(map(_key, raw_lines)), list(map(_key, lines)), autojunk=False)
    kept: list[str] = []
    for kind, start, end, new_start, new_end in matcher.get_opcodes():
        if kept and not kept[-1].endswith(("\n", "\r")):
            kept[-1] += line_end
        old = raw_lines[start:end]
        kept += old if kind == "equal" else (_with_comment(line, old) + line_end for line in lines[new_start:new_end])
    mark = next(filter(saved.startswith, _MARKS), b"")
    return mark + "".join(kept).encode(encoding.codec_info.name, "surrogateescape")


def _key(line: str) -> str:
    """As `decode` reads it."""
    return decode(line.encode(errors="surrogateescape")).rstrip("\n")


def _with_comment(line: str, old_lines: list[str]) -> str:
    text = line.rstrip("\n")
    for own in re.finditer(r"[ \t]#", text):
        for old in old_lines:
            comments = (old[found.start() :].rstrip("\r\n") for found in re.finditer(r"[ \t]#", old))
            if same := next((each for each in comments if _key(each) == _key(text[own.start() :])), None):
                return text[: own.start()] + same
    return text
