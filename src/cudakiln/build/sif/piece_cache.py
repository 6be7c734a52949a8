"""Pieces in the cache, by name and key."""

import os
from collections.abc import Callable
from concurrent.futures import Executor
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


class PieceCache:
    def __init__(self, context: Context, compression: str, pool: Executor) -> None:
        self._store = context.store
        # zstd unpacks so quickly that nothing is worth storing whole.
        uncompressed_in = _read_at_start if compression == "gzip" else None
        self.packer = Packer(codec_named(compression), pool, context.children.check, _facts_of, uncompressed_in)
        # The hashes of all that it has handed out.
        self.used: set[str] = set()

    def has(self, name: str, key: str) -> bool:
        return any(self._store.has("layers", _entry(name, key, compression)) for compression in CODECS)

    def get(self, name: str, key: str, written_after: float = 0) -> Piece | None:
        """One in the other compression is packed again, as its archive may no longer be in the cache."""
        if path := self._store.get("layers", _entry(name, key, self.packer.codec.name), written_after):
            return self._opened(path)
        for compression in CODECS:
            if path := self._store.get("layers", _entry(name, key, compression), written_after):
                other = Piece(path, codec_named(compression))
                return self._keep(name, key, self.packer.repack(other, self._store.temporary()))
        return None

    def put(self, name: str, key: str, folder: Path, time: int | None = None, before: Unpacked | None = None) -> Piece:
        """The folder is of no use afterwards."""
        piece = self.packer.pack(folder, self._store.temporary(), time=time, before=before, consume=True)
        for compression in CODECS:
            # It would be older than this one, and be taken for the same.
            self._store.drop("layers", _entry(name, key, compression))
        return self._keep(name, key, piece)

    def get_or_make(self, name: str, key: str, written_after: float, make: Callable[[], Piece]) -> tuple[Piece, bool]:
        """Waits for another build that is making it. Also says whether it was in the cache."""
        with self._store.turn(_entry(name, key, self.packer.codec.name)):
            piece = self.get(name, key, written_after)
            return (piece, True) if piece else (make(), False)

    def _keep(self, name: str, key: str, piece: Piece) -> Piece:
        entry = _entry(name, key, piece.codec.name)
        return self._opened(self._store.put("layers", entry, piece.path, piece.sha256))

    def _opened(self, path: Path) -> Piece:
        self.used.add(path.name[-64:])
        return Piece(path, self.packer.codec)


def _entry(name: str, key: str, compression: str) -> str:
    return f"{name}-{digest_of(key, VERSION, FACTS_VERSION)}-{compression}"


def _facts_of(path: str, mode: int) -> Any:
    facts = read_facts(Path(path)) if may_have_facts(os.path.basename(path), mode) else None
    if facts and (parts := read_at_start(path)):
        facts["read_at_start"] = parts
    return facts


def _read_at_start(facts: Any) -> list[tuple[int, int]]:
    return list(facts.get("read_at_start", ()))
