"""Work that runs side by side, and stops together."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

from cudakiln.host.process import Children

T = TypeVar("T")


class Tasks:
    """Each task has a thread, as most wait for a program or for each other. The first failure ends them all."""

    def __init__(self, children: Children) -> None:
        self._children = children
        self._threads: list[threading.Thread] = []
        self._failures: list[BaseException] = []
        self._shared: dict[object, Future[Any]] = {}
        self._guard = threading.Lock()

    def __enter__(self) -> "Tasks":
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        if error:
            self._fail(error)
        try:
            self._join()
        except KeyboardInterrupt as interruption:
            self._fail(interruption)
            self._join()
            raise
        # The others failed only because they were stopped.
        if self._failures and self._failures[0] is not error and not isinstance(error, KeyboardInterrupt):
            raise self._failures[0]

    @property
    def first_failure(self) -> BaseException | None:
        return self._failures[0] if self._failures else None

    def start(self, work: Callable[[], T]) -> Future[T]:
        future: Future[T] = Future()

        def run() -> None:
            try:
                future.set_result(work())
            except BaseException as error:
                self._fail(error)
                future.set_exception(error)

        thread = threading.Thread(target=run)
        thread.start()
        self._threads.append(thread)
        return future

    def once(self, name: object, work: Callable[[], T]) -> Future[T]:
        """Started by the first who asks for this name, and shared by all."""
        with self._guard:
            if name not in self._shared:
                self._shared[name] = self.start(work)
            return self._shared[name]

    def _fail(self, error: BaseException) -> None:
        self._failures.append(error)
        self._children.stop()

    def _join(self) -> None:
        # A task may add to the list while we go through it.
        for thread in self._threads:
            thread.join()
