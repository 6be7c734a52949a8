"""A log of any size, as overlapping blocks of clean text."""

import html
import re
import string
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import pairwise
from typing import BinaryIO, NamedTuple

import webencodings

from cudakiln.model.errors import Refusal

BLOCK_BYTES = 2**18
# A block also sees this much of each neighbour, so that no message is lost or misread at a cut.
MARGIN = 4096

_PACKED = {b"\x1f\x8b": "gzip", b"\xfd7zXZ": "xz", b"\x28\xb5\x2f\xfd": "zstd", b"PK\x03\x04": "zip"}
_ESCAPE = re.compile(r"\x1b\[[0-9;?]{0,30}[A-Za-z]")
# What is left of a colour code once a paste has lost or spelled out its escape character.
_COLOUR_REMAINS = re.compile(r"\[[0-9;]{1,20}m")
_SPELLED_ESCAPES = ("\\u001b", "\\x1b", "\\033", "^[")
# JSON, a notebook, Markdown and a web page each spell some characters out. A letter after \n may be a Windows path.
_SPELLED_LINE_END = re.compile(r"\\{1,8}n(?![a-z])")
_SPELLED_MARK = re.compile(r"""\\{1,8}(?=["'_*\[\]])""")
_ENTITY = re.compile(r"&(?:quot|apos|amp|lt|gt|nbsp|#3[49]|#x2[27]);")
# Lower case has to keep the length of the text, which it doesn't for the dotted capital I.
_STAND_INS = {
    "\xa0": " ",
    "\ufffd": " ",
    "\ufeff": "",
    "\u200b": "",
    "\u0130": "I",
    "\u2502": " ",
    "\u2503": " ",
}
# Not possessive: Python before 3.11.5 then drops the letter that a failed look-ahead stood on.
_PREFIXES = re.compile(
    r"""\n(?:\s+
    | \[\d{1,5},\d{1,5}\]<std(?:err|out)>:                          # mpirun --tag-output
    | [a-z]{3}\ {1,2}\d\d?\ \d\d:\d\d:\d\d\ [\w.-]{1,60}\ [\w.-]{1,40}\[\d{1,8}\]:  # journalctl
    | \[(?!errno|\d+\]\ call)(?=[^\]\n]{0,80}\d)[^\]\n]{1,80}\]:?   # [rank0]: and [2024-01-01 10:00:00]
    | \([\w .=,-]{0,60}pid=[\w .=,]{1,40}\)                          # Ray and vLLM workers
    | \d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d{1,9})?Z?:?
    | \d\d:\d\d:\d\d(?:[.,]\d{1,9})?(?=\s)
    | (?:ERROR|WARNING|INFO)\ \d\d-\d\d\ [\d:]{8}\ \[?[\w./]{1,60}:\d+\]
    | (?:[a-z][a-z_-]{0,20}\d{1,5}|[\d.]{1,15}):(?=\s)               # srun --label, pdsh
    | \#\d{1,4}\ \d{1,5}\.\d{1,3} | \d{1,3}\.\d{2,3}(?=\ +[a-z])     # BuildKit
    | [\w-]{1,40}[-_]\d{1,3}\ {1,20}\|                               # Compose
    | E(?=\ {3})                                                     # pytest
    | [>\#](?=\s)
    )+""",
    re.VERBOSE | re.IGNORECASE,
)
_PADDING = re.compile(r"        +")
_LETTERS = bytes(ord(chr(code).lower()) if chr(code) in string.ascii_letters else 32 for code in range(256))


class View:
    """Text to search. Only a match that starts from `start` and before `end` belongs to this block."""

    def __init__(self, before: str, body: str, after: str) -> None:
        self.text = before + body + after
        self.lower = self.text.lower()
        self.start = len(before)
        self.end = len(before) + len(body)


class Span(NamedTuple):
    view: View
    start: int
    end: int


class Words(dict[bytes, bool]):
    """Whether a text has a run of letters. Many patterns ask for the same one, so the answers are kept."""

    def __init__(self, text: str) -> None:
        letters = text.encode("ascii", "replace").translate(_LETTERS, b"\n")
        # Each run once, with lines joined so that a word which a terminal broke is whole.
        self._runs = b" ".join(set(letters.split()))

    def __missing__(self, word: bytes) -> bool:
        self[word] = word in self._runs
        return self[word]


class Excerpts:
    """Some lines of a block, to be searched without the rest."""

    def __init__(self, spans: Iterable[Span]) -> None:
        self.spans = list(spans)
        self.words = Words(" ".join(view.lower[start:end] for view, start, end in self.spans))


class Block:
    def __init__(self, number: int, before: str, body: str, after: str) -> None:
        self.number = number
        self._parts = (before, body, after)
        self.words = Words("".join(self._parts))

    @cached_property
    def spans(self) -> list[Span]:
        return [Span(view, view.start, len(view.text)) for view in self.views]

    @cached_property
    def views(self) -> list[View]:
        """The text without line prefixes, and again with its lines rejoined if a terminal seems to have broken them."""
        widths = _wrap_widths("".join(self._parts))
        forms = [self._parts, tuple(_rejoin(part, widths) for part in self._parts)] if widths else [self._parts]
        return [View(*map(_without_prefixes, parts)) for parts in forms]


def blocks(stream: BinaryIO) -> Iterator[Block]:
    pieces = _pieces(stream)
    before, body, number = "", next(pieces, ""), 0
    while body:
        following = next(pieces, "")
        yield Block(number, before, body, following[:MARGIN])
        before, body, number = body[-MARGIN:], following, number + 1


def _pieces(stream: BinaryIO) -> Iterator[str]:
    """Plain text in pieces, each cut before a line end or else a space, so that no colour code is split."""
    data = stream.read(BLOCK_BYTES)
    for magic, kind in _PACKED.items():
        if data.startswith(magic):
            raise Refusal("invalid-input", f"The input is a {kind} file.", "Unpack it into `cudakiln explain -`.")
    decoder = webencodings.IncrementalDecoder("utf-8")
    held = "\n"
    while data:
        data, read = stream.read(BLOCK_BYTES), data
        held += decoder.decode(read, final=not data)
        cut = len(held)
        if data:
            cut = next((at for mark in "\n \x1b" if (at := held.rfind(mark, cut // 2)) > 0), cut)
        if piece := _plain(held[:cut]):
            yield piece
        held = held[cut:]


def _plain(text: str) -> str:
    # NFS leaves runs of these in a log that several nodes write.
    text = text.replace("\0", "")
    if "\x1b" in text:
        text = _ESCAPE.sub("", text)
    text, remains = _COLOUR_REMAINS.subn("", text)
    for escape in _SPELLED_ESCAPES if remains else ():
        text = text.replace(escape, "")
    if "\\" in text:
        text = _SPELLED_MARK.sub("", _SPELLED_LINE_END.sub("\n", text))
    if "&" in text:
        text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
    for character, stand_in in _STAND_INS.items():
        text = text.replace(character, stand_in)
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _wrap_widths(text: str) -> set[int]:
    lengths = [len(line) for line in text.split("\n")]
    widths = {max(lengths)} | {one for one, other in pairwise(lengths) if one == other}
    return {width for width in widths if 40 <= width <= 400}


def _rejoin(text: str, widths: set[int]) -> str:
    return "".join(line if len(line) in widths else f"{line}\n" for line in text.split("\n")).removesuffix("\n")


def _without_prefixes(text: str) -> str:
    return _PADDING.sub(" ", _PREFIXES.sub("\n", text.replace("\t", " ")))
