"""Pieces in the cache, by name and key."""

import os
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cudakiln.build.sif.start_up import read_at_start
from cudakiln.diagnose.binaries.file_facts import FACTS_VERSION, may_have_facts, read_facts
from cudakiln.host.context import Context
from cudakiln.model.lock import digest_of
from cudakiln.packing.codecs import CODECS, codec_named
from cudakiln.packing.pack import Packer
from cudakiln.packing.piece import VERSION, Piece
from cudakiln.packing.unpack import Unpacked


@dataclass(frozen=True)
class PieceName:
    step: str
    key: str
    # Whether it may be kept in a cache that others read.
    is_public: bool = False

    def entry(self, compression: str) -> str:
        return f"{self.step}-{digest_of(self.key, VERSION, FACTS_VERSION)}-{compression}"


class PieceCache:
    def __init__(self, context: Context, compression: str, pool: Executor) -> None:
        self._store = context.store
        # zstd unpacks so quickly that nothing is worth storing whole.
        uncompressed_in = _read_at_start if compression == "gzip" else None
        self.packer = Packer(codec_named(compression), pool, context.children.check, _facts_of, uncompressed_in)
        # The hashes of all that it has handed out.
        self.used: set[str] = set()

    def has(self, wanted: PieceName) -> bool:
        return any(self._store.has("layers", wanted.entry(compression)) for compression in CODECS)

    def get(self, wanted: PieceName, written_after: float = 0) -> Piece | None:
        """One in the other compression is packed again, as its archive may no longer be in the cache."""
        if path := self._store.get("layers", wanted.entry(self.packer.codec.name), written_after):
            return self._opened(path)
        for compression in CODECS:
            if compression != self.packer.codec.name and (
                path := self._store.get("layers", wanted.entry(compression), written_after)
            ):
                other = Piece(path, codec_named(compression))
                return self._keep(wanted, self.packer.repack(other, self._store.temporary(wanted.is_public)))
        return None

    def put(self, name: PieceName, folder: Path, time: int | None = None, before: Unpacked | None = None) -> Piece:
        """The folder is of no use afterwards."""
        piece = self.packer.pack(folder, self._store.temporary(name.is_public), time=time, before=before, consume=True)
        for compression in CODECS:
            # It would be older than this one, and be taken for the same.
            self._store.drop("layers", name.entry(compression))
        return self._keep(name, piece)

    def get_or_make(self, wanted: PieceName, written_after: float, make: Callable[[], Piece]) -> tuple[Piece, bool]:
        """Waits for another build that is making it. Also says whether it was in the cache."""
        with self._store.turn(wanted.entry(self.packer.codec.name)):
            piece = self.get(wanted, written_after)
            return (piece, True) if piece else (make(), False)

    def _keep(self, name: PieceName, piece: Piece) -> Piece:
        entry = name.entry(piece.codec.name)
        return self._opened(self._store.put("layers", entry, piece.path, piece.sha256, name.is_public))

    def _opened(self, path: Path) -> Piece:
        self.used.add(path.name[-64:])
        return Piece(path, self.packer.codec)


def _facts_of(path: str, mode: int) -> Any:
    facts = read_facts(Path(path)) if may_have_facts(os.path.basename(path), mode) else None
    if facts and (parts := read_at_start(path)):
        facts["read_at_start"] = parts
    return facts


def _read_at_start(facts: Any) -> list[tuple[int, int]]:
    return list(facts.get("read_at_start", ()))
