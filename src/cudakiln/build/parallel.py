"""Steps that run side by side, and stop together."""

from collections.abc import Callable
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait

from cudakiln.host import process


def side_by_side(*tasks: Callable[[], object]) -> None:
    """The first failure ends the others, and is the one raised."""
    with ThreadPoolExecutor(len(tasks)) as pool, process.stopping_on_failure():
        futures = [pool.submit(task) for task in tasks]
        for future in wait(futures, return_when=FIRST_EXCEPTION).done:
            future.result()
