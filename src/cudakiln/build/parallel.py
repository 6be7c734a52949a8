"""Steps that run side by side, and stop together."""

from collections.abc import Callable
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait
from typing import Any, TypeVar

from cudakiln.host import process

T = TypeVar("T")


def side_by_side(task: Callable[[], T], other: Callable[[], object]) -> T:
    """Returns what `task` does. The first failure ends the other, and is the one raised."""
    with ThreadPoolExecutor(2) as pool, process.stopping_on_failure():
        futures: list[Future[Any]] = [first := pool.submit(task), pool.submit(other)]
        for future in wait(futures, return_when=FIRST_EXCEPTION).done:
            future.result()
        return first.result()
