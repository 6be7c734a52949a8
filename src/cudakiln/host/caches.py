"""The caches of one run: the one that it writes to, one for private work if that is shared, and those it only reads."""

import contextlib
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from cudakiln.host.cache_access import private_cache
from cudakiln.host.process import Output
from cudakiln.host.store import Shelf, Store, open_store


class Caches:
    """An entry is private unless its maker says that anyone could have made it from public sources."""

    def __init__(self, main: Store, private: Store, others: Sequence[Shelf]) -> None:
        self.main, self._public, self._private = main, main, private
        self._shelves: list[Shelf] = [*dict.fromkeys([private, main]), *others]

    def get(self, kind: str, key: str, written_after: float = 0) -> Path | None:
        return next(self.get_all(kind, key, written_after), None)

    def get_all(self, kind: str, key: str, written_after: float = 0) -> Iterator[Path]:
        """Each cache's undamaged entry, the user's own first."""
        return filter(None, (shelf.get(kind, key, written_after) for shelf in self._shelves))

    def has(self, kind: str, key: str) -> bool:
        return any(shelf.has(kind, key) for shelf in self._shelves)

    def found_damaged(self, digests: Iterable[str], since: float) -> bool:
        wanted = set(digests)
        return any(shelf.found_damaged(wanted, since) for shelf in self._shelves)

    def temporary(self, is_public: bool = False) -> Path:
        return self._store(is_public).temporary()

    def put(self, kind: str, key: str, file: Path, digest: str | None = None, is_public: bool = False) -> Path:
        return self._store(is_public).put(kind, key, file, digest, is_public)

    def drop(self, kind: str, key: str) -> None:
        for store in {self._public, self._private}:
            store.drop(kind, key)

    def turn(self, key: str) -> AbstractContextManager[None]:
        return self.main.turn(key)

    def write_to(self, folder: Path) -> None:
        """For a build whose new entries would not fit in the cache. They go with that folder."""
        (pins := folder / "pins").mkdir(parents=True, exist_ok=True)
        self._public = self._private = Store(folder, pins, None, None)
        self._shelves.insert(0, self._private)

    def _store(self, is_public: bool) -> Store:
        return self._public if is_public else self._private


@contextlib.contextmanager
def open_caches(root: Path, others: Sequence[str], check: Callable[[], None], say: Output) -> Iterator[Caches]:
    shelves = []
    for folder in map(Path, others):
        if not os.access(folder, os.R_OK | os.X_OK):
            say(f"The settings name the cache {folder}, which is missing or closed to you. Going on without it.")
        elif folder.resolve() != root.resolve():
            shelves.append(Shelf(folder, say))
    with contextlib.ExitStack() as stack:
        main = private = stack.enter_context(open_store(root, check, say))
        if (private_root := private_cache(root)) != root:
            private = stack.enter_context(open_store(private_root, check, say))
        yield Caches(main, private, shelves)
